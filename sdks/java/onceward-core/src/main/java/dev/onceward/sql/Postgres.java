package dev.onceward.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Stream;

/** SQL functions in the schema {@code onceward}. */
final class Postgres extends Dialect {
    @Override
    public String qualified(String name) {
        return "onceward." + name;
    }

    @Override
    public String clock() {
        return "onceward.now_ms()";
    }

    @Override
    public Routine.Headers headers(ResultSet row, String column) throws SQLException {
        byte[][] flat = (byte[][]) row.getArray(column).getArray();
        return new Routine.Headers(
                Stream.of(flat).map(bytes -> new String(bytes, ISO_8859_1)).toList());
    }

    @Override
    public boolean abortsOnError() {
        return true;
    }

    /** Nothing is needed, because every statement after an error fails. */
    @Override
    public void openBracket(Connection transaction, Bracket bracket) {}

    @Override
    public void closeBracket(Connection transaction, Bracket bracket) {}

    @Override
    public List<String> migrations() {
        return List.of(
                SchemaFiles.read("postgres/0001", "core requests inbox ledger outbox access"),
                SchemaFiles.read(
                        "postgres/0002",
                        "durability core requests inbox lots ledger_calls ledger jobs names outbox remote"
                                + " retention set_aside sweep request_rules request_functions access"));
    }

    @Override
    public boolean hasSchema(Statement sql) throws SQLException {
        return sql.executeQuery("SELECT FROM pg_tables WHERE schemaname = 'onceward' AND tablename = 'migrations'")
                .next();
    }

    @Override
    public Undo lockSchema(Statement sql) throws SQLException {
        // The number is "onceward" in ASCII.
        sql.execute("SELECT pg_advisory_xact_lock(8029464473093894756)");
        return () -> {};
    }

    @Override
    public void migrate(Statement sql, String migration) throws SQLException {
        sql.execute(migration);
    }

    @Override
    Undo configure(Statement sql, Duration lockWait, Duration idle) throws SQLException {
        sql.execute(("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = %s;"
                        + " SET LOCAL idle_in_transaction_session_timeout = %s")
                .formatted(lockWait.toMillis(), idle.toMillis()));
        return () -> {};
    }

    @Override
    Sql sql(Routine routine) {
        List<Object> parameters = new ArrayList<>();
        StringJoiner text = new StringJoiner(", ", "SELECT * FROM " + qualified(routine.name()) + "(", ")");
        routine.required.forEach(value -> text.add(bind(value, parameters)));
        routine.optional.forEach((name, value) -> text.add(name + " => " + bind(value, parameters)));
        return new Sql(text.toString(), parameters);
    }

    /** Returns the value's placeholder. */
    private static String bind(Object value, List<Object> parameters) {
        if (value instanceof Duration duration) {
            parameters.add(duration.toMillis() + " milliseconds");
            return "?::interval";
        } else if (value instanceof Instant time) {
            parameters.add(time.atOffset(ZoneOffset.UTC));
        } else if (value instanceof Routine.Json json) {
            parameters.add(json.text());
            return "?::jsonb";
        } else if (value instanceof Routine.Headers headers) {
            parameters.add(headers.namesAndValues().stream()
                    .map(text -> text.getBytes(ISO_8859_1))
                    .toArray(byte[][]::new));
        } else {
            parameters.add(value);
        }
        return "?";
    }
}
