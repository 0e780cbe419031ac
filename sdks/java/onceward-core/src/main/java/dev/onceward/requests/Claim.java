package dev.onceward.requests;

import dev.onceward.sql.Dialect;
import dev.onceward.sql.SqlErrors;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.Future;

/** A running request's hold on its key. The lease is renewed until the request is completed or released. */
public final class Claim implements Admission {
    private final KeyStore store;
    private final KeyFunctions key;
    private final Future<?> renewing;

    Claim(KeyStore store, KeyFunctions key, Duration lease) {
        this.store = store;
        this.key = key;
        this.renewing = store.repeat(lease.dividedBy(3), key, connection -> key.renew(connection, lease));
    }

    /** Call this first in the handler's transaction. On MySQL, {@link #completeIn} fails without it. */
    public void beginIn(Connection transaction) throws SQLException {
        Dialect.of(transaction).openBracket(transaction, Dialect.Bracket.REQUEST);
    }

    /**
     * Saves a 2xx or 3xx answer in the handler's transaction. Make this its last statement, because PostgreSQL answers
     * the COMMIT of a failed transaction as if it had worked, and MySQL commits what followed a deadlock. Commit only on
     * {@link Ending#SAVED}, and call {@link #release} unless the commit is confirmed.
     *
     * @throws ProblemException if the database is unavailable
     * @throws SQLException if the transaction has failed
     */
    public Ending completeIn(Connection transaction, Answer answer) throws SQLException {
        renewing.cancel(false);
        try {
            Ending ending = key.complete(transaction, answer, false);
            Dialect.of(transaction).closeBracket(transaction, Dialect.Bracket.REQUEST);
            return ending;
        } catch (SQLException e) {
            if (SqlErrors.isOutage(e)) {
                throw ProblemException.storeUnavailable(e);
            }
            throw e;
        }
    }

    /**
     * Records the answer of a request that had no transaction, or whose transaction has been rolled back. A saved
     * answer can be replaced by calling this again.
     *
     * @param threw whether the answer was made from an exception
     */
    public Ending complete(Answer answer, boolean threw) {
        renewing.cancel(false);
        return store.writeOrRetry(key, connection -> key.complete(connection, answer, threw))
                .orElse(Ending.NOT_RECORDED);
    }

    /** Frees the key of a request that did nothing. This leaves a saved answer alone. */
    public void release() {
        renewing.cancel(false);
        store.writeOrRetry(key, key::release);
    }
}
