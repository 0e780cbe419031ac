package dev.onceward.spring.web;

import dev.onceward.CurrentTransaction;
import dev.onceward.requests.Answer;
import dev.onceward.requests.Claim;
import dev.onceward.requests.Ending;
import dev.onceward.requests.Problem;
import dev.onceward.requests.ProblemException;
import dev.onceward.sql.Dialect;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.support.DefaultTransactionDefinition;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The transaction that a handler runs in, and that commits only together with its answer. */
final class HandlerTransaction {
    private static final Log LOG = LogFactory.getLog(HandlerTransaction.class);

    private final PlatformTransactionManager manager;
    private final CurrentTransaction current;
    private final TransactionStatus status;
    private final long deadline;

    HandlerTransaction(
            PlatformTransactionManager manager, CurrentTransaction current, Isolation isolation, Duration timeout) {
        var definition = new DefaultTransactionDefinition(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
        definition.setIsolationLevel(isolation.value());
        definition.setTimeout((int) Math.min(timeout.plusMillis(999).toSeconds(), Integer.MAX_VALUE));
        this.manager = manager;
        this.current = current;
        this.deadline = System.nanoTime() + timeout.toNanos();
        this.status = manager.getTransaction(definition);
    }

    /**
     * Lets {@link #commit} notice a deadlock that the handler swallowed.
     *
     * @param claim null for a request with no key
     */
    void watch(Claim claim) {
        try {
            Connection connection = current.connection();
            if (claim != null) {
                claim.beginIn(connection);
            } else {
                Dialect.of(connection).openBracket(connection, Dialect.Bracket.REQUEST);
            }
        } catch (SQLException e) {
            rollBack();
            throw ProblemException.storeUnavailable(e);
        }
    }

    void flush() {
        if (!status.isCompleted() && !status.isRollbackOnly()) {
            status.flush();
        }
    }

    void rollBack() {
        try {
            if (!status.isCompleted()) {
                manager.rollback(status);
            }
        } catch (RuntimeException e) {
            // The connection is broken, so the database rolls back by itself.
            LOG.warn("Cannot roll back the transaction of an @Idempotent handler: " + e);
        }
    }

    /**
     * Commits the handler's work with its answer, or else releases the key.
     *
     * @param claim null for a request with no key
     * @return whether it committed. An answer may itself say that nothing was done
     * @throws ProblemException if the client must not get the answer
     */
    boolean commit(Claim claim, Answer answer) {
        LastStatement last = new LastStatement(claim, answer);
        try {
            TransactionSynchronizationManager.registerSynchronization(last);
            manager.commit(status);
        } catch (RuntimeException e) {
            if (last.problem == null && (last.ending == null || last.ending == Ending.SAVED)) {
                LOG.error(last.committed ? "A callback failed after the commit" : "The handler's commit failed", e);
            }
        } finally {
            rollBack();
            // This does nothing if the commit went through after all, so a retry learns the truth.
            if (!last.committed && claim != null) {
                claim.release();
            }
        }
        if (!last.committed && last.ending != Ending.RELEASED) {
            throw last.whyNot();
        }
        return last.committed;
    }

    /** Registered last, so that it runs after the application's own callbacks, which may swallow a SQL error too. */
    private final class LastStatement implements TransactionSynchronization {
        private final Claim claim;
        private final Answer answer;
        private Ending ending;
        private ProblemException problem;
        private boolean committed;

        LastStatement(Claim claim, Answer answer) {
            this.claim = claim;
            this.answer = answer;
        }

        @Override
        public void beforeCommit(boolean readOnly) {
            if (status.isRollbackOnly() || System.nanoTime() - deadline > 0) {
                throw new IllegalStateException("The transaction has timed out, or is marked rollback-only.");
            }
            try {
                ending = run(current.connection());
            } catch (ProblemException e) {
                problem = e;
            } catch (SQLException e) {
                throw new IllegalStateException("The handler went on after a SQL error.", e);
            }
            if (ending != Ending.SAVED) {
                throw new IllegalStateException("The answer was not saved.");
            }
        }

        @Override
        public void afterCompletion(int completion) {
            committed = completion == STATUS_COMMITTED && ending == Ending.SAVED;
        }

        private Ending run(Connection connection) throws SQLException {
            if (claim != null) {
                return claim.completeIn(connection, answer);
            }
            try (Statement statement = connection.createStatement()) {
                statement.execute("SELECT 1");
                Dialect.of(connection).closeBracket(connection, Dialect.Bracket.REQUEST);
                return Ending.SAVED;
            }
        }

        ProblemException whyNot() {
            if (ending == Ending.SAVED) {
                ProblemException unknown = Problem.OUTCOME_UNKNOWN.because("The commit was not confirmed.");
                return claim == null ? unknown : unknown.withRetry();
            } else if (ending == Ending.LOST) {
                return Problem.IN_FLIGHT.because("A retry took this key over, and this attempt was undone.");
            }
            return problem != null
                    ? problem
                    : Problem.HANDLER_FAILED.because("The handler's transaction could not commit, and was undone.");
        }
    }
}
