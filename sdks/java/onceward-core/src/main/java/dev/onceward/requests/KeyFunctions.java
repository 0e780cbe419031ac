package dev.onceward.requests;

import dev.onceward.sql.Dialect;
import dev.onceward.sql.Routine;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The SQL functions for request keys, bound to one claim's record and token. */
final class KeyFunctions {
    private static final Pattern HEADER_NAME = Pattern.compile("[-!#$%&'*+.^_`|~\\w]+");
    private static final Pattern HEADER_VALUE = Pattern.compile("[\\t -~\\x80-\\xff]*");

    private final KeyedRequest request;
    private final Object[] holder;

    KeyFunctions(KeyedRequest request, long token) {
        this.request = request;
        this.holder = new Object[] {
            request.key(),
            request.scope(),
            new Digest("caller").add(request.caller()).finish(),
            token
        };
    }

    /** Empty if the claim won. */
    Optional<Answer> claim(Connection connection, Requests.Timing timing) throws SQLException {
        Routine claim = new Routine("claim_request", holder)
                .and(request.fingerprint(), request.summary(), request.host(), request.transactional())
                .with("lease", timing.lease())
                .with("timeout", timing.timeout())
                .with("ttl", timing.ttl());
        Dialect dialect = Dialect.of(connection);
        return dialect.call(connection, claim, row -> {
            String outcome = row.getString("outcome");
            return switch (outcome) {
                case "run" -> Optional.empty();
                case "replayed" ->
                    Optional.of(new Answer(
                            row.getInt("status"), byName(dialect.headers(row, "headers")), row.getBytes("body")));
                default ->
                    throw Problem.valueOf(outcome.toUpperCase(Locale.ROOT)).because(row.getString("detail"));
            };
        });
    }

    boolean renew(Connection connection, Duration lease) throws SQLException {
        Routine renew = new Routine("renew_request", holder).with("lease", lease);
        return Dialect.of(connection).call(connection, renew, row -> row.getBoolean(1));
    }

    boolean release(Connection connection) throws SQLException {
        return Dialect.of(connection)
                .call(connection, new Routine("release_request", holder), row -> row.getBoolean(1));
    }

    Ending complete(Connection connection, Answer answer, boolean threw) throws SQLException {
        Routine complete = new Routine("complete_request", holder)
                .and(answer.status(), flatten(answer.headers()), answer.body())
                .with("threw", threw);
        String ending = Dialect.of(connection).call(connection, complete, row -> row.getString(1));
        return Ending.valueOf(ending.toUpperCase(Locale.ROOT));
    }

    @Override
    public String toString() {
        return request.toString();
    }

    /** Leaves out what HTTP cannot carry, and cookies, which the database would drop but might log. */
    private static Routine.Headers flatten(Map<String, List<String>> headers) {
        return new Routine.Headers(headers.entrySet().stream()
                .filter(header -> HEADER_NAME.matcher(header.getKey()).matches())
                .filter(header -> !header.getKey().equalsIgnoreCase("set-cookie"))
                .flatMap(header -> header.getValue().stream()
                        .filter(HEADER_VALUE.asMatchPredicate())
                        .flatMap(value -> Stream.of(header.getKey(), value)))
                .toList());
    }

    private static Map<String, List<String>> byName(Routine.Headers stored) {
        List<String> flat = stored.namesAndValues();
        Map<String, List<String>> headers = new LinkedHashMap<>();
        for (int at = 0; at < flat.size(); at += 2) {
            headers.computeIfAbsent(flat.get(at), name -> new ArrayList<>()).add(flat.get(at + 1));
        }
        return headers;
    }
}
