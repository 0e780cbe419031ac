package dev.onceward;

import dev.onceward.fixtures.Server;
import dev.onceward.fixtures.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;

/**
 * Gives each test a transaction in a migrated database, and rolls back what it leaves. A subclass is a
 * {@code @ParameterizedClass} of {@link Server}s.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class InTransaction {
    @Parameter
    protected Server server;

    protected TestDatabase db;
    protected Connection connection;

    @BeforeParameterizedClassInvocation
    protected void migrate(Server next) {
        db = new TestDatabase(next);
        new Schema(db.dataSource()).migrate();
    }

    @AfterParameterizedClassInvocation
    protected void drop() {
        db.close();
    }

    @BeforeEach
    protected void begin() throws SQLException {
        connection = db.dataSource().getConnection();
        connection.setAutoCommit(false);
    }

    @AfterEach
    protected void end() throws SQLException {
        connection.close();
    }

    /** Runs a statement in the test's transaction. */
    protected void execute(String sql) {
        try (var statement = connection.createStatement()) {
            statement.execute(sql);
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }
}
