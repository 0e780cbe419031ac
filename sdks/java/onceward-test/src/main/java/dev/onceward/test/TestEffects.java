package dev.onceward.test;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceward.Effect;
import dev.onceward.Effects;
import dev.onceward.sql.Dialect;
import dev.onceward.worker.Attempt;
import dev.onceward.worker.Outcome;
import dev.onceward.worker.Result;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import javax.sql.DataSource;
import org.springframework.jdbc.core.ConnectionCallback;
import org.springframework.jdbc.core.JdbcTemplate;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.ObjectReader;
import tools.jackson.databind.json.JsonMapper;

/**
 * Shows what the application enqueued, and runs it when the test says so. Autowire it in a {@code @SpringBootTest}.
 * Reads join the test's transaction, if it has one.
 */
public final class TestEffects {
    private static final int MAX_LISTED = 100_000;
    private static final int MAX_QUOTED = 20;

    private final JdbcTemplate jdbc;
    private final JsonMapper mapper;
    private final Effects effects;
    private final DueCalls due;

    TestEffects(DataSource database, JsonMapper mapper, Effects effects, DueCalls due) {
        this.jdbc = new JdbcTemplate(database);
        this.mapper = mapper;
        this.effects = effects;
        this.due = due;
    }

    /** The effects of a type in any state, oldest first, up to 100,000. */
    public List<EnqueuedEffect> enqueued(String type) {
        return select("type = ?", type);
    }

    /** Takes what {@code Effects.enqueue} takes. See {@link #assertEnqueued(Effect)}. */
    public EnqueuedEffect assertEnqueued(Object eventId, Object payload) {
        return assertEnqueued(Effect.of(eventId, payload));
    }

    /** Fails unless there is an effect with this key, payload and ordering key. Returns it as it is now. */
    public EnqueuedEffect assertEnqueued(Effect expected) {
        EnqueuedEffect found = find(expected).orElseThrow(() -> missing(expected));
        String payload = mapper.writeValueAsString(expected.payload());
        if (found.payload() == null || !isSameJson(payload, found.payload())) {
            throw new AssertionError(found.key() + " has the payload " + found.payload() + ", not " + payload);
        }
        if (!Objects.equals(found.orderingKey(), expected.orderingKey())) {
            throw new AssertionError(
                    found.key() + " has the ordering key " + found.orderingKey() + ", not " + expected.orderingKey());
        }
        return found;
    }

    /** Fails if the event has an effect of this type, with any recipient or payload. */
    public void assertNotEnqueued(String type, Object eventId) {
        for (EnqueuedEffect found : ofEvent(type, Effect.of(eventId, "any payload"))) {
            throw new AssertionError(found.key() + " was enqueued with the payload " + found.payload());
        }
    }

    /**
     * Skips every delay, backoff and lookup's wait, and makes the next call of each effect that has a handler here, one
     * at a time. Effects that those calls enqueue or unblock are run too. An effect's retry or lookup takes another
     * run.
     *
     * @return the calls that were made, in order, all of them recorded
     */
    public List<Attempt> runDue() {
        return due.run((attempt, call) -> call.get());
    }

    /** As {@link #runDue}, but Onceward never hears how a send ended: each handler runs, and its effect is in doubt. */
    public List<Attempt> runDueLosingAnswers() {
        return due.run((attempt, call) -> {
            Result result = call.get();
            return attempt.kind() == Attempt.Kind.SEND ? Outcome.unknown("the test lost the answer") : result;
        });
    }

    private Optional<EnqueuedEffect> find(Effect effect) {
        return ofEvent(effects.typeOf(effect), effect).stream()
                .filter(found -> Objects.equals(found.recipient(), effect.recipient()))
                .findFirst();
    }

    private List<EnqueuedEffect> ofEvent(String type, Effect effect) {
        return select("type = ? AND event_id = ?", type, effect.eventId());
    }

    private AssertionError missing(Effect expected) {
        String type = effects.typeOf(expected);
        List<String> others = enqueued(type).stream()
                .limit(MAX_QUOTED)
                .map(EnqueuedEffect::key)
                .toList();
        String recipient = expected.recipient() == null ? "" : " for " + expected.recipient();
        return new AssertionError("The event %s enqueued no %s%s. Of that type there are %s"
                .formatted(expected.eventId(), type, recipient, others));
    }

    private List<EnqueuedEffect> select(String condition, Object... arguments) {
        String view = jdbc.execute((ConnectionCallback<Dialect>) Dialect::of).qualified("effects");
        return jdbc.query(
                "SELECT * FROM %s WHERE %s ORDER BY id LIMIT %s".formatted(view, condition, MAX_LISTED),
                (row, number) -> read(row),
                arguments);
    }

    private static EnqueuedEffect read(ResultSet row) throws SQLException {
        String recipient = id(row, "recipient");
        return new EnqueuedEffect(
                id(row, "key"),
                id(row, "type"),
                id(row, "event_id"),
                recipient.isEmpty() ? null : recipient,
                id(row, "ordering_key"),
                EnqueuedEffect.State.valueOf(row.getString("state").toUpperCase(Locale.ROOT)),
                row.getLong("attempts"),
                row.getString("last_error"),
                row.getString("payload"),
                row.getString("response"));
    }

    /** MySQL keeps ids as bytes. */
    private static String id(ResultSet row, String column) throws SQLException {
        Object id = row.getObject(column);
        return id instanceof byte[] bytes ? new String(bytes, UTF_8) : (String) id;
    }

    /** Whatever the order of the members, and however a number is written. */
    private static boolean isSameJson(String one, String other) {
        ObjectReader exact = JsonMapper.shared().reader(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);
        Comparator<JsonNode> byValue = (a, b) ->
                a.isNumber() && b.isNumber() ? a.decimalValue().compareTo(b.decimalValue()) : a.equals(b) ? 0 : 1;
        return exact.readTree(one).equals(byValue, exact.readTree(other));
    }
}
