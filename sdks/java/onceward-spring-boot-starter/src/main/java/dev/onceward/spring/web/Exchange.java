package dev.onceward.spring.web;

import dev.onceward.requests.Admission;
import dev.onceward.requests.Answer;
import dev.onceward.requests.Claim;
import dev.onceward.requests.Ending;
import dev.onceward.requests.Problem;
import dev.onceward.requests.ProblemException;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import java.io.IOException;
import java.util.Optional;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.web.filter.ServerHttpObservationFilter;

/** One guarded request from start to end: read it, admit it, let its handler run, record how it ended, and answer. */
final class Exchange {
    private static final Log LOG = LogFactory.getLog(Exchange.class);
    private static final String ATTRIBUTE = Exchange.class.getName();

    private enum Stage {
        WAITING,
        RUNNING,
        ENDED
    }

    private final Guard guard;
    private final Route route;
    private final HeldRequest request;
    private final HeldResponse response;
    private Stage stage = Stage.WAITING;
    private byte[] fingerprint;
    /** Null unless the request has won a key. */
    private Claim claim;
    /** Null unless the handler has been given a transaction. */
    private HandlerTransaction transaction;

    private boolean threw;
    /** A replay or a problem, which the client gets in place of anything that the application wrote. */
    private Answer substitute;
    /** For the counter. Null if the application turned the request away before it was admitted. */
    private String outcome;

    Exchange(Guard guard, Route route, HeldRequest request, HeldResponse response) {
        this.guard = guard;
        this.route = route;
        this.request = request;
        this.response = response;
        request.hold();
        response.hold(guard.properties().maxResponse().toBytes());
        request.setAttribute(ATTRIBUTE, this);
    }

    static Optional<Exchange> of(ServletRequest request) {
        return Optional.ofNullable((Exchange) request.getAttribute(ATTRIBUTE));
    }

    Route route() {
        return route;
    }

    /** Reads the content of a keyed request. False if that is the end of it. */
    boolean read(boolean isSplit) throws ServletException {
        try {
            fingerprint = new RequestContent(request, guard.properties()).fingerprint(isSplit);
        } catch (ProblemException problem) {
            answerWith(problem);
        }
        return substitute == null;
    }

    /** Claims the key and begins the transaction. False if the handler must not run. */
    boolean admit() {
        if (stage != Stage.WAITING) {
            return stage == Stage.RUNNING;
        }
        stage = Stage.ENDED;
        try {
            Admission admission = guard.claim(route, request, fingerprint).orElse(null);
            if (admission instanceof Answer replay) {
                substitute = replay;
                outcome = "replayed";
                return false;
            }
            claim = (Claim) admission;
            transaction = route.settings().transactional() ? guard.begin(route, claim) : null;
            stage = Stage.RUNNING;
            outcome = "ran";
            return true;
        } catch (ProblemException problem) {
            answerWith(problem);
            return false;
        } finally {
            if (stage != Stage.RUNNING && claim != null) {
                claim.release();
            }
        }
    }

    /** Writes JPA's pending changes while the application can still turn a violated constraint into its own answer. */
    void flush() {
        try {
            if (transaction != null && response.getStatus() < 400) {
                transaction.flush();
            }
        } catch (RuntimeException e) {
            response.discard();
            throw e;
        }
    }

    /** An exception undoes the handler's work, whatever answer the application makes of it. */
    void fail() {
        threw = true;
        if (transaction != null) {
            transaction.rollBack();
        }
    }

    /** Records how the request ended. {@code unhandled} is null if the application has answered. */
    void finish(Exception unhandled) {
        if (stage != Stage.RUNNING) {
            return;
        }
        stage = Stage.ENDED;
        try {
            if (unhandled == null) {
                record(response.answer());
            } else if (Denials.isDenial(unhandled)) {
                // Spring Security will answer 401 or 403, and those release a key.
                fail();
                Optional.ofNullable(claim).ifPresent(Claim::release);
            } else {
                recordFailure(unhandled);
            }
        } catch (IOException incomplete) {
            recordFailure(incomplete);
        }
    }

    boolean hasSubstitute() {
        return substitute != null;
    }

    void send() throws IOException {
        if (outcome != null) {
            guard.outcomes().count(outcome);
        }
        if (substitute != null) {
            response.send(substitute);
        } else {
            response.send();
        }
    }

    private void recordFailure(Exception failure) {
        LOG.error("The handler of " + request.getMethod() + " " + request.getRequestURI() + " failed", failure);
        ServerHttpObservationFilter.findObservationContext(request).ifPresent(context -> context.setError(failure));
        fail();
        answerWith(Problem.HANDLER_FAILED.because("The handler failed, and its work was undone."));
        record(substitute);
    }

    private void record(Answer answer) {
        boolean isSaved = false;
        try {
            if (transaction != null && !threw && answer.status() < 400) {
                isSaved = transaction.commit(claim, answer) && claim != null;
            } else {
                isSaved = recordAlone(answer);
            }
        } catch (ProblemException problem) {
            answerWith(problem);
        }
        if (isSaved && response.awaitsErrorPage()) {
            new ErrorPage(claim, answer, guard.properties().maxResponse().toBytes()).expectIn(request);
        }
    }

    private boolean recordAlone(Answer answer) {
        if (transaction != null) {
            transaction.rollBack();
        }
        if (claim == null) {
            return false;
        }
        Ending ending = claim.complete(answer, threw);
        // If the database has not said what a failure means, the client must not take it for "not run".
        boolean isUnexplained = (ending == Ending.LOST || ending == Ending.NOT_RECORDED)
                && transaction == null
                && (threw || answer.status() >= 500);
        if (ending == Ending.UNKNOWN || isUnexplained) {
            throw Problem.OUTCOME_UNKNOWN.because("The handler failed, and may have done its work."
                    + " Do not use a new key: keep this one until the outcome has been settled.");
        }
        return ending == Ending.SAVED;
    }

    private void answerWith(ProblemException problem) {
        substitute = problem.answer();
        outcome = problem.problem().code();
    }
}
