package dev.onceward.spring.inbox;

import dev.onceward.FailedEvent;
import dev.onceward.Inbox;
import dev.onceward.spring.TransactionManagers;
import dev.onceward.sql.Contention;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.annotation.BeanFactoryAnnotationUtils;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.StringUtils;

/** The transactions of {@code @Once}: one for each attempt at an event, and one to set the event aside. */
final class EventTransactions implements SmartInitializingSingleton {
    private static final Log LOG = LogFactory.getLog(EventTransactions.class);

    private final Inbox inbox;
    private final TransactionManagers managers;
    private final OnceMethods methods;
    private final BeanFactory beans;
    private final EventCounter counter;

    EventTransactions(
            Inbox inbox, TransactionManagers managers, OnceMethods methods, BeanFactory beans, EventCounter counter) {
        this.inbox = inbox;
        this.managers = managers;
        this.methods = methods;
        this.beans = beans;
        this.counter = counter;
    }

    @Override
    public void afterSingletonsInstantiated() {
        methods.all().forEach(this::managerOf);
    }

    /** Runs the method unless the event is a duplicate, and again after a deadlock. Empty if it committed. */
    Optional<Failure> attempt(OnceMethod method, ProxyMethodInvocation invocation) {
        if (managers.isOpen()) {
            throw OnceMethod.misused(
                    method.method(),
                    "it owns its transaction, but its caller has one open. There, call Inbox.receive instead",
                    null);
        }
        Contention contention = new Contention();
        Failure failure;
        do {
            failure = run(method, invocation);
            if (failure == null) {
                return Optional.empty();
            }
            counter.count(method.consumer(), failure.kind() == Failure.Kind.OUTAGE ? "unavailable" : "failed");
        } while (!failure.isPartial() && Failure.isContention(failure.cause()) && contention.mayTryAgain());
        return Optional.of(failure);
    }

    /** Throws if the event could not be stored, in which case it must not be acknowledged. */
    void setAside(Failure failure, Map<String, String> headers, byte[] body) {
        OnceMethod method = failure.method();
        FailedEvent.State state =
                failure.kind() == Failure.Kind.REFUSED ? FailedEvent.State.REFUSED : FailedEvent.State.REJECTED;
        FailedEvent event =
                new FailedEvent(method.consumer(), failure.eventId(), state, failure.reason(), headers, body);
        if (store(method, event)) {
            String result = state.name().toLowerCase(Locale.ROOT);
            counter.count(method.consumer(), result);
            LOG.warn(
                    "%s set the event %s aside as %s".formatted(method.consumer(), failure.eventId(), result),
                    failure.loggable());
        }
    }

    private boolean store(OnceMethod method, FailedEvent event) {
        TransactionTemplate transaction = new TransactionTemplate(managerOf(method), method.transaction());
        Contention contention = new Contention();
        while (true) {
            try {
                return transaction.execute(status -> inbox.setAside(event, method.keepFor()));
            } catch (RuntimeException e) {
                if (!Failure.isContention(e) || !contention.mayTryAgain()) {
                    throw e;
                }
            }
        }
    }

    private Failure run(OnceMethod method, ProxyMethodInvocation invocation) {
        String id;
        try {
            id = method.id().evaluate(invocation.getArguments());
        } catch (RuntimeException e) {
            return new Failure(Failure.Kind.REJECTED, method, null, e);
        }
        PlatformTransactionManager manager = managerOf(method);
        TransactionStatus transaction = null;
        boolean isMethodCalled = false;
        MarkWatch mark = null;
        try {
            transaction = manager.getTransaction(method.transaction());
            if (inbox.receive(method.consumer(), id, method.keepFor())) {
                mark = new MarkWatch(managers.connection().orElseThrow(), method.consumer(), id);
                TransactionSynchronizationManager.registerSynchronization(mark);
                mark.beforeMethod();
                isMethodCalled = true;
                invocation.invocableClone().proceed();
                confirmLast(method, id, mark);
            }
            manager.commit(transaction);
            counter.count(method.consumer(), isMethodCalled ? "processed" : "duplicate");
            return null;
        } catch (Throwable thrown) {
            // The event is not to blame if its method never ran, or if the connection has gone.
            boolean mayBeItsFault =
                    (rollBack(manager, transaction, thrown) || Failure.isUnsupportedSql(thrown)) && isMethodCalled;
            if (mark != null && mark.hasSurvived()) {
                PartialCommitException partial = new PartialCommitException(method.consumer(), id, thrown);
                LOG.error(partial.getMessage());
                return new Failure(Failure.Kind.REJECTED, method, id, partial);
            }
            return mayBeItsFault
                    ? Failure.of(method, id, thrown)
                    : new Failure(Failure.Kind.OUTAGE, method, id, thrown);
        }
    }

    /** After a SQL error that was swallowed, COMMIT may do less than it says. One more statement fails aloud. */
    private void confirmLast(OnceMethod method, String id, MarkWatch mark) {
        // Having no order and being registered last, this follows the application's own callbacks.
        TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
            @Override
            public void beforeCommit(boolean readOnly) {
                inbox.confirm(method.consumer(), id);
                mark.afterMethod();
            }
        });
    }

    private static boolean rollBack(PlatformTransactionManager manager, TransactionStatus transaction, Throwable why) {
        try {
            if (transaction != null && !transaction.isCompleted()) {
                manager.rollback(transaction);
            }
            return true;
        } catch (RuntimeException e) {
            why.addSuppressed(e);
            return false;
        }
    }

    /** A {@code @Transactional} that names Kafka's manager runs inside the database's transaction. */
    private PlatformTransactionManager managerOf(OnceMethod method) {
        String qualifier = method.transaction().getQualifier();
        if (StringUtils.hasText(qualifier)) {
            PlatformTransactionManager named =
                    BeanFactoryAnnotationUtils.qualifiedBeanOfType(beans, PlatformTransactionManager.class, qualifier);
            if (managers.isOwn(named)) {
                return named;
            } else if (TransactionManagers.isForDatabase(named)) {
                throw OnceMethod.misused(
                        method.method(),
                        "events are marked in the primary DataSource, and " + qualifier + " is for another",
                        null);
            }
        }
        return managers.preferred();
    }
}
