package dev.onceward.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.fasterxml.jackson.annotation.JsonRawValue;
import java.io.IOException;
import java.math.BigDecimal;
import java.net.ConnectException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** What Onceward records for each thing that a handler can do. */
class ResultsTest extends WithNode {
    record Point(long amount) {}

    record Raw(@JsonRawValue String text) {}

    static class Declined extends IOException {
        private static final long serialVersionUID = 1;
    }

    static final class Busy extends Declined {
        private static final long serialVersionUID = 1;
    }

    static final class Blocked extends Declined {
        private static final long serialVersionUID = 1;
    }

    public static final class Unwritable {
        public String getValue() {
            throw new StackOverflowError();
        }
    }

    ResultsTest() {
        super("");
    }

    @Test
    void anExceptionIsUnknownUnlessItsOwnClassIsMapped() throws Exception {
        Map<String, Throwable> thrown = Map.of(
                "plain", new IllegalStateException("GET /pay?api_key=hunter2"),
                "error", new OutOfMemoryError(),
                "wrapped", new RuntimeException(new Declined()),
                "subclass", new Blocked(),
                "nearer", new Busy());
        start(Handler.of("throws", Object.class, (payload, attempt) -> {
                    throw thrown.get(attempt.eventId());
                })
                .refusedOn(Declined.class)
                .notAppliedOn(Busy.class)
                .retryAttempts(2)
                .retryBase(Duration.ofMillis(1)));

        // One at a time, with the refusal in the middle, because five failures in a row would open the circuit.
        outbox.enqueue("throws", "plain", "{}");
        outbox.await("throws:plain", "state, attempts, last_error", "unknown|1|java.lang.IllegalStateException");
        outbox.enqueue("throws", "error", "{}");
        outbox.await("throws:error", "state, attempts", "unknown|1");
        outbox.enqueue("throws", "subclass", "{}");
        outbox.await("throws:subclass", "state, attempts", "failed|1");
        outbox.enqueue("throws", "wrapped", "{}");
        outbox.await("throws:wrapped", "state, attempts", "unknown|1");
        outbox.enqueue("throws", "nearer", "{}");
        outbox.await("throws:nearer", "state, attempts", "failed|2");
    }

    @Test
    void aMappingThatCoversTimeoutsIsRefused() {
        for (Class<? extends Exception> broad :
                List.of(Exception.class, RuntimeException.class, IOException.class, SocketTimeoutException.class)) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> acting("broad").notAppliedOn(broad))
                    .withMessageContaining("cannot prove");
        }
        assertThatIllegalArgumentException()
                .isThrownBy(() ->
                        acting("both").notAppliedOn(ConnectException.class).refusedOn(ConnectException.class))
                .withMessageContaining("in both");
    }

    @Test
    void eachOutcomeIsRecorded() throws Exception {
        Map<String, Outcome> outcomes = Map.of(
                "partial", Outcome.partial("one of two", List.of(1)),
                "refused", Outcome.refused("no\0\uD800" + "x".repeat(3 << 20)),
                "later", Outcome.notApplied("busy", Duration.ofSeconds(Long.MAX_VALUE)));
        start(Handler.of("returns", Object.class, (payload, attempt) -> outcomes.get(attempt.eventId())));
        List.of("partial", "refused", "later", "null").forEach(id -> outbox.enqueue("returns", id, "{}"));

        outbox.await("returns:partial", "state, last_error, response", "partial|one of two|[1]");
        outbox.await("returns:refused", "state", "failed");
        outbox.await("returns:later", "state, due_at > now() + '50 minutes'", "pending|t");
        outbox.await("returns:null", "state", "unknown");
    }

    @Test
    void anEffectIsAppliedWhateverItsResponse() throws Exception {
        Map<String, Object> responses = Map.of(
                "unwritable",
                new Unwritable(),
                "malformed",
                new Raw("{"),
                "surrogate",
                "\0\uD800",
                "deep",
                new Raw("[".repeat(300) + "]".repeat(300)),
                "huge",
                "가".repeat(1 << 20),
                "exact",
                new BigDecimal("0.12345678901234567890123"));
        start(Handler.of(
                "answers", Object.class, (payload, attempt) -> Outcome.applied(responses.get(attempt.eventId()))));
        responses.keySet().forEach(id -> outbox.enqueue("answers", id, "{}"));

        outbox.awaitSucceeded("answers", responses.size());
        assertThat(outbox.read("answers:unwritable", "response")).contains("unserializable");
        assertThat(outbox.read("answers:huge", "response")).contains("truncated", "가가");
        assertThat(outbox.read("answers:exact", "response")).isEqualTo("0.12345678901234567890123");
    }

    @Test
    void aPayloadThatCannotBeReadExactlyNeverRuns() throws Exception {
        List<Point> seen = new CopyOnWriteArrayList<>();
        Map<String, String> amounts =
                Map.of("text", "\"many\"", "fraction", "12.9", "long", "9".repeat(5000), "good", "12");
        amounts.forEach((id, amount) -> outbox.enqueue("reads", id, "{\"amount\": " + amount + "}"));
        start(Handler.of("reads", Point.class, (point, attempt) -> Outcome.applied(seen.add(point)))
                .retryAttempts(1));

        for (String id : List.of("text", "fraction", "long")) {
            outbox.await("reads:" + id, "state, last_error LIKE 'the payload cannot be read as%'", "failed|t");
        }
        outbox.awaitSucceeded("reads", 1);
        assertThat(seen).containsExactly(new Point(12));
    }

    @Test
    void payloadsAndAttemptsArriveWhole() throws Exception {
        Map<String, Object> seen = new ConcurrentHashMap<>();
        List<Attempt> attempts = new CopyOnWriteArrayList<>();
        String type = "한 글/+?";
        start(Handler.of(type, Object.class, (payload, attempt) -> {
                    seen.put(attempt.eventId(), payload);
                    attempts.add(attempt);
                    return Outcome.applied();
                })
                .timeout(Duration.ofSeconds(7)));
        outbox.enqueue(type, "number", "0.12345678901234567890123");
        outbox.enqueue(type, "text", "\"é\\\"😀\"");
        outbox.enqueue(type, "flag", "true");
        outbox.awaitSucceeded(type, 3);
        database.rows("SELECT onceward.enqueue(?, 'list', '[[], {}]', recipient => 'r', ordering_key => 'o')", type);

        outbox.awaitSucceeded(type, 4);
        assertThat(seen)
                .containsEntry("number", new BigDecimal("0.12345678901234567890123"))
                .containsEntry("text", "é\"😀")
                .containsEntry("flag", true)
                .containsEntry("list", List.of(List.of(), Map.of()));
        String key = "%ED%95%9C%20%EA%B8%80%2F%2B%3F:list:r";
        assertThat(attempts.get(0).recipient()).isNull();
        assertThat(attempts.get(3))
                .isEqualTo(new Attempt(
                        Attempt.Kind.SEND,
                        key,
                        type,
                        "list",
                        "r",
                        "o",
                        null,
                        null,
                        1,
                        1,
                        false,
                        Duration.ofSeconds(7)));
    }

    @Test
    void aLostAnswerIsRepeatedUnderItsKey() throws Exception {
        List<Boolean> doubts = new CopyOnWriteArrayList<>();
        sandbox.loseAnswer("keyed:1");
        start(Handler.of("keyed", Object.class, (payload, attempt) -> {
                    doubts.add(attempt.inDoubt());
                    return Outcome.applied(sandbox.actOnce(attempt.key()));
                })
                .keyTtl(Duration.ofHours(1))
                .retryBase(Duration.ofMillis(1)));
        outbox.enqueue("keyed", 1);

        outbox.awaitSucceeded("keyed", 1);
        assertThat(doubts).containsExactly(false, true);
        assertThat(sandbox.acts("keyed:")).hasSize(1);
    }

    @Test
    void aLookupThatThrowsOrGivesNullProvesNothing() throws Exception {
        AtomicInteger lookups = new AtomicInteger();
        sandbox.loseAnswer("sought:1");
        start(acting("sought")
                .timeout(Duration.ofMillis(100))
                .notAppliedOn(Declined.class)
                .lookup(Duration.ofMillis(100), true, (payload, attempt) -> switch (lookups.incrementAndGet()) {
                    case 1 -> null;
                    case 2 -> throw new Declined();
                    default -> Finding.found(sandbox.acts(attempt.key()).size());
                }));
        outbox.enqueue("sought", 1);

        outbox.await("sought:1", "state, attempts, response", "succeeded|1|1");
        assertThat(lookups).hasValue(3);
    }
}
