package dev.onceward;

import dev.onceward.sql.Dialect;
import dev.onceward.sql.Routine;
import java.sql.Connection;
import java.sql.SQLException;

/** Calls the schema's SQL functions in the application's transaction. */
final class Functions {
    private Functions() {}

    /** A write that fails takes its transaction with it, even if the application swallows the exception. */
    static <T> T write(CurrentTransaction transaction, Routine routine, Dialect.Reader<T> reader) {
        try {
            Connection connection = inTransaction(transaction.connection(), routine.name());
            Dialect dialect = Dialect.of(connection);
            try {
                return dialect.call(connection, routine, reader);
            } catch (SQLException e) {
                if (!dialect.abortsOnError()) {
                    abort(transaction, e);
                }
                throw e;
            }
        } catch (SQLException e) {
            throw failed(routine.name(), e);
        }
    }

    static <T> T read(CurrentTransaction transaction, Routine routine, Dialect.Reader<T> reader) {
        try {
            Connection connection = inTransaction(transaction.connectionToRead(), routine.name());
            return Dialect.of(connection).call(connection, routine, reader);
        } catch (SQLException e) {
            throw failed(routine.name(), e);
        }
    }

    /** For a result that a later version of the schema has added. */
    static OncewardException unexpected(String result) {
        return new OncewardException("The database answered \"" + result + "\", which this library does not know.");
    }

    private static Connection inTransaction(Connection connection, String name) throws SQLException {
        if (connection.getAutoCommit()) {
            throw new IllegalStateException("Onceward's " + name + " must commit together with your own writes, but the"
                    + " connection is in autocommit mode. Begin a transaction first.");
        }
        return connection;
    }

    private static void abort(CurrentTransaction transaction, SQLException why) {
        try {
            transaction.abort();
        } catch (SQLException e) {
            why.addSuppressed(e);
        }
    }

    private static OncewardException failed(String name, SQLException e) {
        return new OncewardException("Onceward's " + name + " failed: " + e.getMessage(), e);
    }
}
