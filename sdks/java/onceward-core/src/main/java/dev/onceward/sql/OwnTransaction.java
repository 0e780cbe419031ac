package dev.onceward.sql;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;

/** A transaction of Onceward's own, under READ COMMITTED, so that whoever waited for a lock sees what its holder did. */
public final class OwnTransaction {
    /** A frozen process must not keep its locks. */
    private static final Duration IDLE_LIMIT = Duration.ofSeconds(15);

    public interface Work<T> {
        T in(Connection transaction) throws SQLException;
    }

    private OwnTransaction() {}

    /** Runs the work, again if it loses a race, and commits. The connection is left as it was found. */
    public static <T> T run(Connection connection, Duration lockWait, Work<T> work) throws SQLException {
        Contention contention = new Contention();
        while (true) {
            try {
                return attempt(connection, lockWait, work);
            } catch (SQLException e) {
                if (!SqlErrors.isContention(e) || !contention.mayTryAgain()) {
                    throw e;
                }
            }
        }
    }

    @SuppressWarnings("try") // The two Undos are there only to be closed.
    private static <T> T attempt(Connection connection, Duration lockWait, Work<T> work) throws SQLException {
        Dialect dialect = Dialect.of(connection);
        boolean autoCommit = connection.getAutoCommit();
        connection.setAutoCommit(false);
        try (Statement sql = connection.createStatement();
                Dialect.Undo transaction = () -> end(connection, autoCommit);
                Dialect.Undo settings = dialect.configure(sql, lockWait, IDLE_LIMIT)) {
            T result = work.in(connection);
            connection.commit();
            return result;
        }
    }

    /** After a lock timeout, MySQL has undone only one statement, and going back to autocommit would commit the rest. */
    private static void end(Connection connection, boolean autoCommit) throws SQLException {
        connection.rollback();
        connection.setAutoCommit(autoCommit);
    }
}
