package dev.onceward.spring;

import static org.springframework.transaction.support.TransactionSynchronizationManager.getResource;
import static org.springframework.transaction.support.TransactionSynchronizationManager.getSynchronizations;
import static org.springframework.transaction.support.TransactionSynchronizationManager.isSynchronizationActive;
import static org.springframework.transaction.support.TransactionSynchronizationManager.registerSynchronization;

import java.sql.Connection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.transaction.IllegalTransactionStateException;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.DefaultTransactionDefinition;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.util.ClassUtils;
import org.springframework.util.function.SingletonSupplier;

/**
 * The transaction managers of Onceward's {@code DataSource}. An application may have others, such as Kafka's, whose
 * transactions do not cover Onceward's writes. This is for the starter's own packages.
 */
public final class TransactionManagers implements SmartInitializingSingleton {
    private static final boolean HAS_JPA = ClassUtils.isPresent(
            "org.springframework.orm.jpa.JpaTransactionManager", TransactionManagers.class.getClassLoader());
    private static final TransactionDefinition MANDATORY =
            new DefaultTransactionDefinition(TransactionDefinition.PROPAGATION_MANDATORY);

    private final DataSource dataSource;
    private final Supplier<List<AbstractPlatformTransactionManager>> own;

    TransactionManagers(DataSource dataSource, ObjectProvider<PlatformTransactionManager> all) {
        // Managers bind their connections to the proxy's target.
        this.dataSource =
                dataSource instanceof TransactionAwareDataSourceProxy proxy ? proxy.getTargetDataSource() : dataSource;
        this.own = SingletonSupplier.of(() -> adopt(all));
    }

    @Override
    public void afterSingletonsInstantiated() {
        own.get();
    }

    /** The manager to begin transactions with. JPA's is preferred, because it covers JDBC too. */
    public PlatformTransactionManager preferred() {
        if (own.get().isEmpty()) {
            throw new IllegalStateException(
                    "Onceward needs a JDBC or JPA transaction manager for the primary DataSource, and there is none.");
        }
        return own.get().get(0);
    }

    /** Whether {@code manager} is for Onceward's {@code DataSource}. */
    public boolean isOwn(Object manager) {
        return dataSourceOf(manager) == dataSource;
    }

    /** Whether {@code manager} is for any database. */
    public static boolean isForDatabase(Object manager) {
        return dataSourceOf(manager) != null;
    }

    /** Whether this thread has a transaction on Onceward's {@code DataSource} that can still commit. */
    public boolean isOpen() {
        // Callbacks after a commit still find the connection bound, but nothing would commit their writes.
        return isSynchronizationActive()
                && !getSynchronizations().contains(Ended.MARK)
                && own.get().stream().anyMatch(TransactionManagers::hasTransaction);
    }

    public Optional<Connection> connection() {
        return isOpen() && getResource(dataSource) instanceof ConnectionHolder holder
                ? Optional.of(holder.getConnection())
                : Optional.empty();
    }

    void markRollbackOnly() {
        // Rolling back a transaction that was only joined marks it.
        own.get().stream()
                .filter(TransactionManagers::hasTransaction)
                .forEach(manager -> manager.rollback(manager.getTransaction(MANDATORY)));
    }

    private List<AbstractPlatformTransactionManager> adopt(ObjectProvider<PlatformTransactionManager> all) {
        // Spring Boot makes no JDBC manager once there is one for Kafka.
        boolean onlyKafkas =
                all.stream().allMatch(it -> it.getClass().getName().startsWith("org.springframework.kafka."));
        Stream<PlatformTransactionManager> candidates =
                onlyKafkas ? Stream.of(new JdbcTransactionManager(dataSource)) : all.orderedStream();
        List<AbstractPlatformTransactionManager> managers = candidates
                .filter(this::isOwn)
                .map(AbstractPlatformTransactionManager.class::cast)
                .sorted(Comparator.comparing(manager -> manager instanceof DataSourceTransactionManager))
                .toList();
        managers.forEach(manager -> manager.addListener(Ended.MARK));
        return managers;
    }

    private static boolean hasTransaction(PlatformTransactionManager manager) {
        try {
            // This only joins the transaction, so there is nothing to commit.
            return manager.getTransaction(MANDATORY).hasTransaction();
        } catch (IllegalTransactionStateException none) {
            return false;
        }
    }

    private static DataSource dataSourceOf(Object manager) {
        if (manager instanceof DataSourceTransactionManager jdbc) {
            return jdbc.getDataSource();
        }
        return HAS_JPA && manager instanceof JpaTransactionManager jpa ? jpa.getDataSource() : null;
    }

    /** Joins a transaction's synchronizations as it commits. A new transaction in a callback starts without it. */
    private enum Ended implements TransactionExecutionListener, TransactionSynchronization {
        MARK;

        @Override
        public void beforeCommit(TransactionExecution transaction) {
            if (!transaction.isNested() && isSynchronizationActive()) {
                registerSynchronization(this);
            }
        }
    }
}
