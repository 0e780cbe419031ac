package dev.onceward;

import dev.onceward.sql.Routine;
import java.time.Duration;
import java.util.Locale;
import tools.jackson.databind.json.JsonMapper;

/**
 * Marks events as processed in the application's transaction. An event id is a {@code String}, a {@code UUID} or an
 * exact number. Every call to the database throws {@code IllegalStateException} outside a transaction.
 */
public final class Inbox {
    private final CurrentTransaction transaction;

    public Inbox(CurrentTransaction transaction) {
        this.transaction = transaction;
    }

    /**
     * An event id as it is stored.
     *
     * @throws IllegalArgumentException if it cannot be an id
     */
    public static String idOf(Object eventId) {
        return Text.id("event id", eventId);
    }

    /**
     * Marks an event for ever. A concurrent duplicate waits until the first transaction has ended.
     *
     * @return true the first time, and false for a duplicate, whose work you must skip
     */
    public boolean receive(String consumer, Object eventId) {
        return receive(consumer, eventId, null);
    }

    /** Like {@link #receive(String, Object)}, but the id is forgotten after {@code keepFor}, unless that is null. */
    public boolean receive(String consumer, Object eventId, Duration keepFor) {
        Routine receive = new Routine("receive", consumer, idOf(eventId)).with("keep_for", keepFor);
        return Functions.write(transaction, receive, row -> row.getBoolean(1));
    }

    /**
     * Call this last before the commit of a new event. It closes the event's record if it was set aside before. It
     * throws if the transaction has failed, where PostgreSQL would silently turn the commit into a rollback, and MySQL
     * would commit what followed a deadlock.
     */
    public void confirm(String consumer, Object eventId) {
        Functions.write(transaction, new Routine("confirm", consumer, idOf(eventId)), row -> null);
    }

    /**
     * Keeps an event for an operator. Roll back the failed attempt first, and call this in a new transaction.
     *
     * @param keepFor how long a refusal stands, or null for ever
     * @return false if another delivery has marked the event meanwhile, so that nothing was kept
     */
    public boolean setAside(FailedEvent event, Duration keepFor) {
        String state = event.state().name().toLowerCase(Locale.ROOT);
        String reason = event.reason().replace('\0', '\uFFFD');
        String headers = JsonMapper.shared().writeValueAsString(StoredHeaders.of(event.headers()));
        Routine setAside = new Routine("set_aside", event.consumer(), event.eventId(), state, reason, event.body())
                .with("headers", new Routine.Json(headers))
                .with("keep_for", keepFor);
        return Functions.write(transaction, setAside, row -> row.getBoolean(1));
    }
}
