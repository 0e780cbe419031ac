package dev.onceward.spring.inbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceward.Effects;
import dev.onceward.Ledger;
import dev.onceward.spring.EnqueueListener;
import io.micrometer.tracing.Span;
import io.micrometer.tracing.TraceContext;
import io.micrometer.tracing.Tracer;
import io.micrometer.tracing.propagation.Propagator;
import io.micrometer.tracing.test.simple.SimpleTracer;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/** {@code Effects} and {@code Ledger} in Spring's transactions, without {@code @Once}. */
class SpringTransactionTest extends ShopTest {
    private static final GivePoint POINT = new GivePoint(1);

    @Test
    void onlyAWritableTransactionOfTheDataSourceWillDo() {
        // With autocommit off in the pool, the connection itself gives no sign.
        app().withPropertyValues("spring.datasource.hikari.auto-commit=false").run(app -> {
            Runnable enqueue = () -> app.getBean(Effects.class).enqueue("e-1", POINT);
            assertThatThrownBy(enqueue::run).hasMessageContaining("none is open");

            new TransactionTemplate(new JdbcTransactionManager(db.dataSource())).executeWithoutResult(status -> {
                app.getBean(JdbcTemplate.class).execute("SELECT 1");
                assertThatThrownBy(enqueue::run).hasMessageContaining("none is open");
            });

            TransactionTemplate own = app.getBean(TransactionTemplate.class);
            assertThatThrownBy(() -> own.executeWithoutResult(status ->
                            TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                                @Override
                                public void afterCommit() {
                                    enqueue.run();
                                }
                            })))
                    .hasMessageContaining("none is open");

            own.setReadOnly(true);
            own.executeWithoutResult(status -> {
                assertThatThrownBy(enqueue::run).hasMessageContaining("Onceward cannot write in a read-only");
                assertThat(app.getBean(Ledger.class).balance("ana")).isZero();
            });
            assertThat(db.count("onceward.effects")).isZero();
        });
    }

    @Test
    void listenersHearOnceOfEachCommitThatEnqueued() {
        List<Long> visible = new ArrayList<>();
        EnqueueListener listener = () -> {
            visible.add(db.count("onceward.effects"));
            throw new IllegalStateException("only logged");
        };
        app().withBean(EnqueueListener.class, () -> listener).run(app -> {
            Effects effects = app.getBean(Effects.class);
            for (boolean commits : List.of(false, true, true)) {
                app.getBean(TransactionTemplate.class).executeWithoutResult(status -> {
                    effects.enqueue(1, POINT);
                    effects.enqueue(2, POINT);
                    if (!commits) {
                        status.setRollbackOnly();
                    }
                });
            }
            assertThat(visible).containsExactly(2L);
        });
    }

    @Test
    void anEffectHasTheTraceAndTheApplicationsJson() {
        SimpleTracer tracer = new SimpleTracer();
        Propagator propagator = new Propagator() {
            @Override
            public List<String> fields() {
                return List.of("tracestate");
            }

            @Override
            public <C> void inject(TraceContext context, C carrier, Setter<C> setter) {
                setter.set(carrier, "tracestate", "vendor=a1");
            }

            @Override
            public <C> Span.Builder extract(C carrier, Getter<C> getter) {
                return Span.Builder.NOOP;
            }
        };
        app().withBean(Tracer.class, () -> tracer)
                .withBean(Propagator.class, () -> propagator)
                .withPropertyValues("spring.jackson.property-naming-strategy=UPPER_CAMEL_CASE")
                .run(app -> {
                    Span span = tracer.nextSpan().start();
                    Tracer.SpanInScope scope = tracer.withSpan(span);
                    app.getBean(TransactionTemplate.class)
                            .execute(status -> app.getBean(Effects.class).enqueue(1, POINT));
                    scope.close();
                    assertThat(db.rows("SELECT payload, traceparent, tracestate FROM onceward.effect_keys"))
                            .singleElement()
                            .asString()
                            .startsWith("{\"Points\": 1}|00-")
                            .endsWith("|vendor=a1")
                            .contains(span.context().traceId() + "-"
                                    + span.context().spanId());
                });
    }
}
