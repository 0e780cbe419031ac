package dev.onceward.spring;

import dev.onceward.CurrentTransaction;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.function.SingletonSupplier;

/** The transaction that Spring has open on this thread. */
final class SpringTransaction implements CurrentTransaction {
    private static final Log LOG = LogFactory.getLog(SpringTransaction.class);

    private final TransactionManagers managers;
    private final CurrentTrace trace;
    private final TransactionSynchronization notification;

    SpringTransaction(TransactionManagers managers, ObjectProvider<EnqueueListener> listeners, CurrentTrace trace) {
        this.managers = managers;
        this.trace = trace;
        // Looking beans up by type on every commit would be slow.
        Supplier<List<EnqueueListener>> all =
                SingletonSupplier.of(() -> listeners.orderedStream().toList());
        this.notification = new TransactionSynchronization() {
            @Override
            public void afterCommit() {
                all.get().forEach(SpringTransaction::tell);
            }
        };
    }

    @Override
    public Connection connection() {
        Connection connection = connectionToRead();
        if (TransactionSynchronizationManager.isCurrentTransactionReadOnly()) {
            throw new IllegalStateException("Onceward cannot write in a read-only transaction.");
        }
        return connection;
    }

    @Override
    public Connection connectionToRead() {
        return managers.connection()
                .orElseThrow(() -> new IllegalStateException("Onceward must be called in a transaction of its"
                        + " DataSource, and none is open. Use @Once, or @Transactional with that DataSource's"
                        + " transaction manager."));
    }

    /** After a plain rollback, the writes that follow would commit. */
    @Override
    public void abort() {
        managers.markRollbackOnly();
    }

    @Override
    public Map<String, String> traceContext() {
        return trace.context();
    }

    @Override
    public void enqueued() {
        // Synchronizations are a set, so a transaction with many effects notifies once.
        TransactionSynchronizationManager.registerSynchronization(notification);
    }

    /** The caller must not take a listener's failure for a failed commit. */
    private static void tell(EnqueueListener listener) {
        try {
            listener.committed();
        } catch (RuntimeException e) {
            LOG.warn("An EnqueueListener failed", e);
        }
    }
}
