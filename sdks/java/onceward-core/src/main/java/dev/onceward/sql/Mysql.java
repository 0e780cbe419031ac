package dev.onceward.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Procedures with the prefix {@code onceward_}. One whose name ends in {@code _with} also takes options, as JSON. */
final class Mysql extends Dialect {
    /** Locks belong to the whole server, and their names may have only 64 characters. */
    private static final String SCHEMA_LOCK = "CONCAT('onceward.', LEFT(SHA2(DATABASE(), 256), 40))";

    @Override
    public String qualified(String name) {
        return "onceward_" + name;
    }

    @Override
    public String clock() {
        return "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000";
    }

    @Override
    public Routine.Headers headers(ResultSet row, String column) throws SQLException {
        ByteBuffer fields = ByteBuffer.wrap(row.getBytes(column));
        List<String> flat = new ArrayList<>();
        while (fields.hasRemaining()) {
            byte[] field = new byte[fields.getInt()];
            fields.get(field);
            flat.add(new String(field, ISO_8859_1));
        }
        return new Routine.Headers(flat);
    }

    @Override
    public boolean abortsOnError() {
        return false;
    }

    @Override
    public void openBracket(Connection transaction, Bracket bracket) throws SQLException {
        execute(transaction, "SAVEPOINT ONCEWARD_" + bracket);
    }

    /** Connector/J has had releases whose own {@code releaseSavepoint} does nothing. */
    @Override
    public void closeBracket(Connection transaction, Bracket bracket) throws SQLException {
        execute(transaction, "RELEASE SAVEPOINT ONCEWARD_" + bracket);
    }

    @Override
    public List<String> migrations() {
        return List.of(SchemaFiles.read(
                "mysql/0001",
                "begin tables views calls guards inbox outbox lots entries ledger request_rules requests sweep"
                        + " access end"));
    }

    @Override
    public boolean hasSchema(Statement sql) throws SQLException {
        return sql.executeQuery("SELECT 1 FROM information_schema.tables"
                        + " WHERE table_schema = DATABASE() AND table_name = 'onceward_migrations'")
                .next();
    }

    @Override
    public Undo lockSchema(Statement sql) throws SQLException {
        // A transaction that has read a table would block the holder's changes to it.
        sql.getConnection().commit();
        ResultSet row = sql.executeQuery("SELECT GET_LOCK(" + SCHEMA_LOCK + ", @@innodb_lock_wait_timeout)");
        if (!row.next() || !row.getBoolean(1)) {
            throw new SQLTimeoutException("another process has been migrating it for too long");
        }
        return () -> sql.execute("DO RELEASE_LOCK(" + SCHEMA_LOCK + ")");
    }

    /** The drivers take one statement at a time, and {@code DELIMITER} is known only to the command-line client. */
    @Override
    public void migrate(Statement sql, String migration) throws SQLException {
        String delimiter = ";";
        StringBuilder statement = new StringBuilder();
        for (String line : migration.lines().filter(it -> !it.startsWith("--")).toList()) {
            if (line.startsWith("DELIMITER ")) {
                delimiter = line.substring("DELIMITER ".length());
            } else if (line.endsWith(delimiter)) {
                sql.execute(statement
                        .append(line, 0, line.length() - delimiter.length())
                        .toString()
                        .strip());
                statement.setLength(0);
            } else {
                statement.append(line).append('\n');
            }
        }
        // The next holder of the lock must see the new version.
        sql.getConnection().commit();
    }

    /** These limits belong to the session, which the application may use next. */
    @Override
    Undo configure(Statement sql, Duration lockWait, Duration idle) throws SQLException {
        sql.execute(("SET @onceward_lock_wait = @@innodb_lock_wait_timeout, @onceward_idle = @@wait_timeout,"
                        + " innodb_lock_wait_timeout = %s, wait_timeout = %s")
                .formatted(lockWait.toSeconds(), idle.toSeconds()));
        sql.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED");
        return () -> sql.execute("SET innodb_lock_wait_timeout = @onceward_lock_wait, wait_timeout = @onceward_idle");
    }

    @Override
    Sql sql(Routine routine) {
        List<Object> parameters = new ArrayList<>();
        routine.required.forEach(value -> parameters.add(parameter(value)));
        String name = qualified(routine.name());
        if (!routine.optional.isEmpty()) {
            name += "_with";
            parameters.add(options(routine.optional));
        }
        String placeholders = String.join(", ", Collections.nCopies(parameters.size(), "?"));
        return new Sql("CALL " + name + "(" + placeholders + ")", parameters);
    }

    /** Text goes as bytes. A connection's character set would turn what it lacks into "?", and so merge different ids. */
    private static Object parameter(Object value) {
        if (value instanceof String text) {
            return text.getBytes(UTF_8);
        } else if (value instanceof Routine.Json json) {
            return json.text().getBytes(UTF_8);
        } else if (value instanceof BigDecimal number) {
            return number.toPlainString();
        } else if (value instanceof Routine.Headers headers) {
            return fields(headers.namesAndValues());
        }
        return value;
    }

    private static byte[] options(Map<String, Object> optional) {
        ObjectNode options = JsonMapper.shared().createObjectNode();
        optional.forEach((name, value) -> {
            if (value instanceof Duration duration) {
                options.put(name + "_ms", duration.toMillis());
            } else if (value instanceof Instant time) {
                options.put(name + "_ms", time.toEpochMilli());
            } else if (value instanceof Routine.Json json) {
                options.set(name, JsonMapper.shared().readTree(json.text()));
            } else {
                options.putPOJO(name, value);
            }
        });
        return JsonMapper.shared().writeValueAsString(options).getBytes(UTF_8);
    }

    /** Each after four bytes of length. */
    private static byte[] fields(List<String> texts) {
        ByteBuffer fields = ByteBuffer.allocate(
                texts.stream().mapToInt(text -> Integer.BYTES + text.length()).sum());
        texts.forEach(text -> fields.putInt(text.length()).put(text.getBytes(ISO_8859_1)));
        return fields.array();
    }

    private static void execute(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }
}
