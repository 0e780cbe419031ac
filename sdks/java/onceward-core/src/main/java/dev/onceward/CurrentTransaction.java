package dev.onceward;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;

/** The application's transaction, in which Onceward's calls run. With plain JDBC, it is {@code () -> connection}. */
@FunctionalInterface
public interface CurrentTransaction {
    /** The transaction's connection, which Onceward neither commits nor closes. */
    Connection connection() throws SQLException;

    /** The same for a call that only reads. */
    default Connection connectionToRead() throws SQLException {
        return connection();
    }

    /** Keeps the transaction's writes from committing. Called when a write has failed on MySQL, which undoes only that. */
    default void abort() throws SQLException {
        connection().rollback();
    }

    /** The W3C {@code traceparent} and {@code tracestate}, by those names, to store with the effects that are enqueued now. */
    default Map<String, String> traceContext() {
        return Map.of();
    }

    /** Called after a new effect has been written in the transaction. */
    default void enqueued() {}
}
