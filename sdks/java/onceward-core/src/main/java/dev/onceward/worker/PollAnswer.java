package dev.onceward.worker;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.databind.node.ObjectNode;

/** Reads the calls in a poll's answer. Payloads are cut out as text, so that their numbers keep every digit. */
final class PollAnswer {
    private PollAnswer() {}

    /** Leases count from {@code sentAt}, since this process may have been paused before it saw the answer. */
    static List<Call> read(byte[] answer, long sentAt) {
        try (JsonParser parser = Json.MAPPER.createParser(answer)) {
            parser.nextToken();
            for (String name; (name = parser.nextName()) != null; parser.skipChildren()) {
                if (parser.nextToken() == JsonToken.START_ARRAY && name.equals("calls")) {
                    List<Call> calls = new ArrayList<>();
                    while (parser.nextToken() == JsonToken.START_OBJECT) {
                        calls.add(call(parser, answer, sentAt));
                    }
                    return calls;
                }
            }
        }
        throw new IllegalArgumentException("it has no calls");
    }

    private static Call call(JsonParser parser, byte[] answer, long sentAt) {
        ObjectNode call = Json.MAPPER.createObjectNode();
        String payload = "null";
        for (String name; (name = parser.nextName()) != null; ) {
            parser.nextToken();
            if (name.equals("payload")) {
                payload = cutValue(parser, answer);
            } else {
                call.set(name, Json.MAPPER.readTree(parser));
            }
        }
        String recipient = call.path("recipient").stringValue("");
        Attempt attempt = new Attempt(
                Attempt.Kind.valueOf(call.required("kind").asString().toUpperCase(Locale.ROOT)),
                call.required("key").asString(),
                call.required("type").asString(),
                call.required("event_id").asString(),
                recipient.isEmpty() ? null : recipient,
                call.path("ordering_key").stringValue(null),
                call.path("traceparent").stringValue(null),
                call.path("tracestate").stringValue(null),
                call.required("generation").asLong(),
                call.required("attempt").asLong(),
                call.required("in_doubt").asBoolean(),
                Duration.ofMillis(call.required("timeout_ms").asLong()));
        long millis =
                call.required("waited_ms").asLong() + call.required("lease_ms").asLong();
        return new Call(
                call.required("token").asString(), attempt, payload, sentAt + TimeUnit.MILLISECONDS.toNanos(millis));
    }

    private static String cutValue(JsonParser parser, byte[] answer) {
        int start = (int) parser.currentTokenLocation().getByteOffset();
        parser.skipChildren().finishToken();
        return new String(answer, start, (int) parser.currentLocation().getByteOffset() - start, UTF_8);
    }
}
