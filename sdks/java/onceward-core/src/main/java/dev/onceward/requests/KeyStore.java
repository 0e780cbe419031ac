package dev.onceward.requests;

import dev.onceward.sql.OwnTransaction;
import dev.onceward.sql.OwnTransaction.Work;
import dev.onceward.sql.SqlErrors;
import java.lang.System.Logger.Level;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import javax.sql.DataSource;

/** Writes to request keys that are no part of a handler's transaction: now, repeatedly, or until they succeed. */
final class KeyStore implements AutoCloseable {
    private static final System.Logger LOG = System.getLogger(KeyStore.class.getName());
    private static final Duration LOCK_WAIT = Duration.ofSeconds(5);
    private static final int NETWORK_TIMEOUT_MILLIS = 10_000;
    private static final Duration RETRY_FOR = Duration.ofHours(1);

    private final DataSource dataSource;
    // Apart, so that a backlog of retries cannot delay a renewal.
    private final ScheduledThreadPoolExecutor renewals = scheduler("onceward-request-renewals");
    private final ScheduledThreadPoolExecutor retries = scheduler("onceward-request-retries");

    KeyStore(DataSource dataSource) {
        this.dataSource = dataSource;
    }

    /** In a transaction, because a statement under autocommit may commit long after its sender has given up. */
    <T> T write(Work<T> write) throws SQLException {
        try (Connection connection = dataSource.getConnection()) {
            int networkTimeout = connection.getNetworkTimeout();
            connection.setNetworkTimeout(Runnable::run, NETWORK_TIMEOUT_MILLIS);
            try {
                return OwnTransaction.run(connection, LOCK_WAIT, write);
            } finally {
                if (!connection.isClosed()) {
                    connection.setNetworkTimeout(Runnable::run, networkTimeout);
                }
            }
        }
    }

    /** Empty if the write failed. It is then retried in the background. */
    <T> Optional<T> writeOrRetry(Object request, Work<T> write) {
        try {
            return Optional.of(write(write));
        } catch (SQLException e) {
            LOG.log(Level.WARNING, "Cannot record the result of {0} yet: {1}", request, e.toString());
            retry(request, write);
            return Optional.empty();
        }
    }

    /** No claim succeeds in an outage, so only requests that were running when it began can be waiting here. */
    void retry(Object request, Work<?> write) {
        retryUntil(System.nanoTime() + RETRY_FOR.toNanos(), request, write);
    }

    Future<?> repeat(Duration period, Object request, Work<?> renewal) {
        Runnable once = () -> {
            try {
                write(renewal);
            } catch (SQLException e) {
                LOG.log(Level.WARNING, "Cannot renew the lease of {0}: {1}", request, e.toString());
            }
        };
        return renewals.scheduleWithFixedDelay(once, period.toNanos(), period.toNanos(), TimeUnit.NANOSECONDS);
    }

    @Override
    public void close() {
        renewals.shutdownNow();
        retries.shutdownNow();
    }

    private void retryUntil(long giveUpAt, Object request, Work<?> write) {
        Runnable once = () -> {
            try {
                write(write);
            } catch (SQLException e) {
                if ((SqlErrors.isOutage(e) || SqlErrors.isContention(e)) && System.nanoTime() - giveUpAt < 0) {
                    retryUntil(giveUpAt, request, write);
                } else {
                    LOG.log(Level.ERROR, "Gave up recording the result of " + request + "; it may show as unknown", e);
                }
            }
        };
        retries.schedule(once, 500, TimeUnit.MILLISECONDS);
    }

    private static ScheduledThreadPoolExecutor scheduler(String name) {
        ScheduledThreadPoolExecutor scheduler = new ScheduledThreadPoolExecutor(2, work -> {
            Thread thread = new Thread(work, name);
            thread.setDaemon(true);
            return thread;
        });
        scheduler.setRemoveOnCancelPolicy(true);
        // After close(), a key is left to its lease, as after a crash.
        scheduler.setRejectedExecutionHandler(new ThreadPoolExecutor.DiscardPolicy());
        return scheduler;
    }
}
