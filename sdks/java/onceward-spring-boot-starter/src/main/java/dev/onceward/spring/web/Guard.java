package dev.onceward.spring.web;

import dev.onceward.CurrentTransaction;
import dev.onceward.requests.Admission;
import dev.onceward.requests.Claim;
import dev.onceward.requests.KeyedRequest;
import dev.onceward.requests.Problem;
import dev.onceward.requests.ProblemException;
import dev.onceward.requests.RequestKey;
import dev.onceward.requests.Requests;
import dev.onceward.spring.Idempotent;
import dev.onceward.spring.RequestCaller;
import dev.onceward.spring.TransactionManagers;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Collections;
import java.util.Optional;
import org.springframework.transaction.TransactionException;
import org.springframework.util.StringUtils;

/** What every guarded request shares, and the two things that it needs before its handler may run. */
record Guard(
        Requests requests,
        RequestCaller callers,
        TransactionManagers managers,
        CurrentTransaction current,
        RequestProperties properties,
        Outcomes outcomes) {

    /** Counts how requests were answered. */
    interface Outcomes {
        void count(String outcome);
    }

    /** Empty if the request has no key, and needs none. */
    Optional<Admission> claim(Route route, HttpServletRequest request, byte[] fingerprint) {
        Idempotent settings = route.settings();
        Optional<String> key = RequestKey.find(name -> Collections.list(request.getHeaders(name)));
        if (key.isEmpty()) {
            if (settings.required()) {
                throw Problem.KEY_MISSING.because("This request needs a key in the idempotency-key header.");
            }
            return Optional.empty();
        }
        String caller = callers.identify(request);
        if (!StringUtils.hasLength(caller)) {
            throw Problem.CALLER_MISSING.because("A request with a key needs a known caller: an authenticated user,"
                    + " or one that the application's RequestCaller names.");
        }
        return Optional.of(requests.claim(new KeyedRequest(
                key.get(),
                route.scope(),
                caller,
                fingerprint,
                request.getMethod() + " " + request.getRequestURI(),
                request.getServerName(),
                settings.transactional())));
    }

    HandlerTransaction begin(Route route, Claim claim) {
        try {
            var transaction =
                    new HandlerTransaction(managers.preferred(), current, route.isolation(), properties.timeout());
            transaction.watch(claim);
            return transaction;
        } catch (TransactionException e) {
            throw ProblemException.storeUnavailable(e);
        }
    }
}
