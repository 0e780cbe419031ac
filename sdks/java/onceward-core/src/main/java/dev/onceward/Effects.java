package dev.onceward;

import dev.onceward.sql.Routine;
import java.util.Map;
import tools.jackson.databind.ObjectMapper;

/** Enqueues effects in the application's transaction. They are applied after it commits, and never if it does not. */
public final class Effects {
    private final CurrentTransaction transaction;
    private final ObjectMapper mapper;
    private final EffectTypes types;

    /** {@code types} is asked about payload classes that have no {@link EffectType}. */
    public Effects(CurrentTransaction transaction, ObjectMapper mapper, EffectTypes types) {
        this.transaction = transaction;
        this.mapper = mapper;
        this.types = types;
    }

    /** Enqueues an effect of the type that the payload's class stands for. See {@link #enqueue(Effect)}. */
    public boolean enqueue(Object eventId, Object payload) {
        return enqueue(Effect.of(eventId, payload));
    }

    /**
     * Enqueues an effect, once for each key.
     *
     * @return false if the same effect was enqueued before
     * @throws ConflictException if the key was enqueued with another payload
     * @throws IllegalStateException outside a transaction
     */
    public boolean enqueue(Effect effect) {
        String type = typeOf(effect);
        Map<String, String> trace = transaction.traceContext();
        String payload = Text.storable("payload", mapper.writeValueAsString(effect.payload()));
        Routine enqueue = new Routine("enqueue", type, effect.eventId(), new Routine.Json(payload))
                .with("recipient", effect.recipient())
                .with("ordering_key", effect.orderingKey())
                .with("not_before", effect.notBefore())
                .with("traceparent", trace.get("traceparent"))
                .with("tracestate", trace.get("tracestate"));
        String result = Functions.write(transaction, enqueue, row -> row.getString(1));
        return switch (result) {
            case "created" -> {
                transaction.enqueued();
                yield true;
            }
            case "duplicate" -> false;
            case "conflict" ->
                throw new ConflictException("The effect " + type + " of the event " + effect.eventId()
                        + " was enqueued with another payload. If the event makes several, give each a recipient.");
            default -> throw Functions.unexpected(result);
        };
    }

    /**
     * The type that {@link #enqueue(Effect)} gives an effect. This needs no transaction.
     *
     * @throws IllegalArgumentException if none is known
     */
    public String typeOf(Effect effect) {
        if (effect.type() != null) {
            return effect.type();
        }
        Class<?> payloadClass = effect.payload().getClass();
        EffectType declared = payloadClass.getAnnotation(EffectType.class);
        if (declared != null) {
            return declared.value();
        }
        return types.typeOf(payloadClass)
                .orElseThrow(() -> new IllegalArgumentException("No effect type is known for " + payloadClass.getName()
                        + ". Write an @EffectHandler that takes it, put @EffectType on it, or use Effect.withType."));
    }
}
