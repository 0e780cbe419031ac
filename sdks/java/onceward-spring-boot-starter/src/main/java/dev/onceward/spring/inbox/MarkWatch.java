package dev.onceward.spring.inbox;

import dev.onceward.OncewardException;
import dev.onceward.sql.Dialect;
import dev.onceward.sql.Routine;
import java.sql.Connection;
import java.sql.SQLException;
import org.springframework.transaction.support.TransactionSynchronization;

/** On MySQL, DDL commits an event's mark before its method has ended. This sees to it that someone is told. */
final class MarkWatch implements TransactionSynchronization {
    private final Connection connection;
    private final boolean ddlCommits;
    private final String consumer;
    private final String eventId;
    private boolean hasSurvived;

    MarkWatch(Connection connection, String consumer, String eventId) throws SQLException {
        this.connection = connection;
        this.ddlCommits = Dialect.of(connection) == Dialect.MYSQL;
        this.consumer = consumer;
        this.eventId = eventId;
    }

    void beforeMethod() throws SQLException {
        if (ddlCommits) {
            call("watch");
            Dialect.MYSQL.openBracket(connection, Dialect.Bracket.EVENT);
        }
    }

    /** Throws if the transaction is no longer the one that the method began in. */
    void afterMethod() {
        try {
            if (ddlCommits) {
                Dialect.MYSQL.closeBracket(connection, Dialect.Bracket.EVENT);
                call("unwatch");
            }
        } catch (SQLException e) {
            throw new OncewardException("The event's transaction did not last until its method returned.", e);
        }
    }

    /** Whether the mark has outlived a rollback. */
    boolean hasSurvived() {
        return hasSurvived;
    }

    /** The connection is not yet back in its pool, and only it can tell its own mark from a rival's. */
    @Override
    public void afterCompletion(int status) {
        try {
            if (ddlCommits && status != STATUS_COMMITTED) {
                rollBack();
                call("confirm");
                hasSurvived = true;
                rollBack();
            }
        } catch (SQLException e) {
            // The mark has gone, as it should, or else the connection has.
        }
    }

    private void call(String procedure) throws SQLException {
        Dialect.MYSQL.call(connection, new Routine(procedure, consumer, eventId), row -> null);
    }

    private void rollBack() throws SQLException {
        if (!connection.getAutoCommit()) {
            connection.rollback();
        }
    }
}
