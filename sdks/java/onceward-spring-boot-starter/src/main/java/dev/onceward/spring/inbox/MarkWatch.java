package dev.onceward.spring.inbox;

import dev.onceward.sql.Dialect;
import dev.onceward.sql.Routine;
import java.sql.Connection;
import java.sql.SQLException;
import org.springframework.transaction.support.TransactionSynchronization;

/** Finds out whether an event's mark has outlived a rollback, as it does on MySQL after DDL. */
final class MarkWatch implements TransactionSynchronization {
    private final Connection connection;
    private final Routine confirm;
    private boolean hasSurvived;

    MarkWatch(Connection connection, String consumer, String eventId) {
        this.connection = connection;
        this.confirm = new Routine("confirm", consumer, eventId);
    }

    boolean hasSurvived() {
        return hasSurvived;
    }

    /** The connection is not yet back in its pool, and only it can tell its own mark from a rival's. */
    @Override
    public void afterCompletion(int status) {
        try {
            if (status != STATUS_COMMITTED && Dialect.of(connection) == Dialect.MYSQL) {
                rollBack();
                hasSurvived = Dialect.MYSQL.call(connection, confirm, row -> true);
                rollBack();
            }
        } catch (SQLException e) {
            // The mark has gone, as it should, or else the connection has.
        }
    }

    private void rollBack() throws SQLException {
        if (!connection.getAutoCommit()) {
            connection.rollback();
        }
    }
}
