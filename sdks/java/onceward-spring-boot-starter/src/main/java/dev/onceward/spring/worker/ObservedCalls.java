package dev.onceward.spring.worker;

import dev.onceward.worker.Attempt;
import dev.onceward.worker.Interceptor;
import dev.onceward.worker.Result;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.observation.transport.ReceiverContext;
import java.util.Locale;
import java.util.function.Supplier;

/** Times each call, and runs it in a span whose parent is the span that enqueued the effect. */
record ObservedCalls(ObservationRegistry registry) implements Interceptor {
    @Override
    public Result around(Attempt attempt, Supplier<Result> call) {
        String kind = attempt.kind().name().toLowerCase(Locale.ROOT);
        Observation observation = Observation.createNotStarted("onceward.call", () -> context(attempt), registry)
                .contextualName(kind + " " + attempt.type())
                .lowCardinalityKeyValue("type", attempt.type())
                .lowCardinalityKeyValue("kind", kind)
                .highCardinalityKeyValue("key", attempt.key());
        return observation.observe(() -> {
            Result result = call.get();
            result.exception().ifPresent(observation::error);
            observation.lowCardinalityKeyValue("outcome", result.name());
            return result;
        });
    }

    private static ReceiverContext<Attempt> context(Attempt attempt) {
        ReceiverContext<Attempt> context = new ReceiverContext<>((carrier, name) -> switch (name) {
            case "traceparent" -> carrier.traceparent();
            case "tracestate" -> carrier.tracestate();
            default -> null;
        });
        context.setCarrier(attempt);
        return context;
    }
}
