package dev.onceward;

import dev.onceward.sql.Dialect;
import dev.onceward.sql.OwnTransaction;
import dev.onceward.sql.Routine;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import javax.sql.DataSource;

/** Onceward's schema in the application's database. Each method runs in a transaction of its own. */
public final class Schema {
    private static final Duration LOCK_WAIT = Duration.ofMinutes(2);

    private final DataSource dataSource;

    public Schema(DataSource dataSource) {
        this.dataSource = dataSource;
    }

    /** Brings the schema up to date. Many processes may do so at once. A schema that is current is only read. */
    @SuppressWarnings("try") // The lock is there only to be closed.
    public void migrate() {
        inTransaction("migrate", (dialect, sql) -> {
            List<String> migrations = dialect.migrations();
            if (version(dialect, sql) < migrations.size()) {
                try (Dialect.Undo lock = dialect.lockSchema(sql)) {
                    for (int installed = version(dialect, sql); installed < migrations.size(); installed++) {
                        dialect.migrate(sql, migrations.get(installed));
                    }
                }
            }
            return null;
        });
    }

    /** Throws unless this library can use the schema as it is. */
    public void check() {
        inTransaction("check", (dialect, sql) -> {
            int installed = version(dialect, sql);
            int needed = dialect.migrations().size();
            if (installed < needed) {
                String state = installed == 0 ? "missing" : "version " + installed;
                String arguments = (dialect == Dialect.MYSQL ? "--mysql " : "") + installed;
                throw new OncewardException(
                        ("Onceward's schema is %s, and this library needs version %d. Let it migrate,"
                                        + " or apply the SQL that `java -cp onceward-core.jar dev.onceward.Migrations %s` prints.")
                                .formatted(state, needed, arguments));
            }
            return null;
        });
    }

    /**
     * Removes up to 1,000 rows of each kind that has expired. Call it now and then if no server uses the database.
     *
     * @return whether there may be more to remove
     */
    public boolean sweep() {
        return inTransaction(
                "sweep",
                (dialect, sql) -> dialect.call(sql.getConnection(), new Routine("sweep"), row -> row.getBoolean(1)));
    }

    /** Migrations only add, so a later version will do, unless it says that this library is too old to read it. */
    private static int version(Dialect dialect, Statement sql) throws SQLException {
        if (!dialect.hasSchema(sql)) {
            return 0;
        }
        ResultSet row =
                sql.executeQuery("SELECT max(version), max(oldest_reader) FROM " + dialect.qualified("migrations"));
        row.next();
        int known = dialect.migrations().size();
        if (row.getInt(2) > known) {
            throw new OncewardException(
                    "Onceward's schema is version %d, which this library (version %d) is too old for. Upgrade it."
                            .formatted(row.getInt(1), known));
        }
        return row.getInt(1);
    }

    private <T> T inTransaction(String verb, Work<T> work) {
        try (Connection connection = dataSource.getConnection();
                Statement sql = connection.createStatement()) {
            return OwnTransaction.run(connection, LOCK_WAIT, transaction -> work.run(Dialect.of(transaction), sql));
        } catch (SQLException e) {
            throw new OncewardException("Cannot " + verb + " Onceward's schema: " + e.getMessage(), e);
        }
    }

    private interface Work<T> {
        T run(Dialect dialect, Statement sql) throws SQLException;
    }
}
