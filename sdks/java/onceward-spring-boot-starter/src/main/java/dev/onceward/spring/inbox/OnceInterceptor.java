package dev.onceward.spring.inbox;

import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.aopalliance.intercept.MethodInvocation;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.support.AopUtils;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.kafka.support.KafkaUtils;
import org.springframework.util.ClassUtils;

/** Runs a call to a {@code @Once} method, and sees to its failure unless a guarded Kafka container will. */
final class OnceInterceptor implements ApplicationListener<ContextClosedEvent> {
    private static final Log LOG = LogFactory.getLog(OnceInterceptor.class);
    private static final boolean HAS_KAFKA = ClassUtils.isPresent(
            "org.springframework.kafka.support.KafkaUtils", OnceInterceptor.class.getClassLoader());

    private final OnceMethods methods;
    private final EventTransactions transactions;
    private final Bodies bodies;
    private final Duration backoff;
    private final ApplicationContext context;
    private final CountDownLatch closing = new CountDownLatch(1);

    OnceInterceptor(
            OnceMethods methods,
            EventTransactions transactions,
            Bodies bodies,
            Duration backoff,
            ApplicationContext context) {
        this.methods = methods;
        this.transactions = transactions;
        this.bodies = bodies;
        this.backoff = backoff;
        this.context = context;
    }

    Object invoke(MethodInvocation invocation) throws Throwable {
        OnceMethod method = methods.get(invocation.getMethod(), AopUtils.getTargetClass(invocation.getThis()));
        while (true) {
            Optional<Delivery> guarded = Delivery.take();
            Optional<Failure> result;
            try {
                result = transactions.attempt(method, (ProxyMethodInvocation) invocation);
            } finally {
                guarded.ifPresent(Delivery::putBack);
            }
            guarded.ifPresent(delivery -> delivery.attempted(result));
            if (result.isEmpty()) {
                return null;
            }
            Failure failure = result.get();
            if (guarded.isPresent() || setAside(failure, invocation.getArguments()) || !waitOnKafkaThread(failure)) {
                throw failure.cause();
            }
        }
    }

    @Override
    public void onApplicationEvent(ContextClosedEvent event) {
        if (event.getApplicationContext() == context) {
            closing.countDown();
        }
    }

    /** An unknown caller may never try again, so its first failure is kept. A later success closes the record. */
    private boolean setAside(Failure failure, Object[] arguments) {
        if (failure.kind() == Failure.Kind.OUTAGE) {
            return false;
        }
        try {
            transactions.setAside(
                    failure, Map.of(), bodies.ofArguments(failure.method().method(), arguments));
            return true;
        } catch (RuntimeException e) {
            failure.cause().addSuppressed(e);
            return false;
        }
    }

    /** A listener with no {@code @Once} of its own has called the method, and its container may skip what fails. */
    private boolean waitOnKafkaThread(Failure failure) {
        if (!HAS_KAFKA || KafkaUtils.getConsumerGroupId() == null) {
            return false;
        }
        LOG.warn(failure.method().consumer() + " waits for the database: " + failure.summary());
        try {
            if (!closing.await(backoff.toMillis(), TimeUnit.MILLISECONDS)) {
                return true;
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        throw new Stopping(failure);
    }

    /** An exception could be caught or skipped. After an {@code Error}, the container stops and commits no offset. */
    private static final class Stopping extends Error {
        private static final long serialVersionUID = 1;

        Stopping(Failure failure) {
            super(
                    "The application is stopping during a database outage. The record stays in its topic.",
                    failure.loggable());
        }
    }
}
