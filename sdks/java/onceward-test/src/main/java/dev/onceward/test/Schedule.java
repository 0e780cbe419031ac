package dev.onceward.test;

import dev.onceward.sql.Dialect;
import dev.onceward.worker.Attempt;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import javax.sql.DataSource;
import org.springframework.jdbc.core.ConnectionCallback;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionTemplate;

/** Moves the times of some types' effects. It changes no state, so what follows is still for Onceward to decide. */
final class Schedule {
    /** No real wait is half as long. On MySQL, the views can show no time after the year 9999. */
    private static final long PARKED = Duration.ofDays(5_000 * 365).toMillis();

    private final JdbcClient jdbc;
    private final TransactionTemplate transaction;
    private final List<String> types;
    private final Dialect dialect;
    private final String queue;

    Schedule(DataSource database, List<String> types) {
        this.jdbc = JdbcClient.create(database);
        this.transaction = new TransactionTemplate(new DataSourceTransactionManager(database));
        // Under MySQL's default, these updates would lock every row that they read.
        this.transaction.setIsolationLevel(TransactionDefinition.ISOLATION_READ_COMMITTED);
        this.types = types;
        this.dialect = new JdbcTemplate(database).execute((ConnectionCallback<Dialect>) Dialect::of);
        this.queue = dialect.qualified("effect_queue");
    }

    /** Ages each effect by what remains of its wait. */
    void skipWaits() {
        unpark(); // In case an earlier run was killed.
        // MySQL assigns from left to right, so due_at comes last.
        update(jdbc.sql("""
                        UPDATE %s
                        SET sent_at = sent_at - (due_at - :now), keyed_at = keyed_at - (due_at - :now),
                            doubt_until = doubt_until - (due_at - :now), due_at = :now
                        WHERE state <> 'sending' AND due_at > :now AND type IN (:types)
                        """.formatted(queue)).param("now", now()).param("types", types));
    }

    /** Puts off the effect's next call until {@link #unpark}, since a random backoff can be as short as nothing. */
    void park(Attempt made) {
        update(jdbc.sql("""
                        UPDATE %s SET due_at = due_at + ?
                        WHERE id IN (SELECT id FROM %s WHERE type = ? AND event_id = ? AND recipient = ?)
                        """.formatted(queue, dialect.qualified("effect_keys")))
                .params(PARKED, made.type(), made.eventId(), Objects.toString(made.recipient(), "")));
    }

    void unpark() {
        update(jdbc.sql("UPDATE " + queue + " SET due_at = due_at - ? WHERE due_at > ?")
                .params(PARKED, PARKED / 2));
    }

    boolean anyDue() {
        return jdbc.sql("SELECT EXISTS (SELECT 1 FROM " + queue + " WHERE due_at <= :now AND type IN (:types))")
                .param("now", now())
                .param("types", types)
                .query(Boolean.class)
                .single();
    }

    private long now() {
        return jdbc.sql("SELECT " + dialect.clock()).query(Long.class).single();
    }

    private void update(JdbcClient.StatementSpec statement) {
        transaction.executeWithoutResult(status -> statement.update());
    }
}
