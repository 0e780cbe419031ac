package dev.onceward.spring;

import dev.onceward.CurrentTransaction;
import dev.onceward.EffectTypes;
import dev.onceward.Effects;
import dev.onceward.Inbox;
import dev.onceward.Ledger;
import dev.onceward.Schema;
import io.micrometer.tracing.TraceContext;
import io.micrometer.tracing.Tracer;
import io.micrometer.tracing.propagation.Propagator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.sql.init.dependency.DependsOnDatabaseInitialization;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.util.function.SingletonSupplier;
import tools.jackson.databind.json.JsonMapper;

/** The schema, {@link Inbox}, {@link Effects} and {@link Ledger}, on the application's primary {@code DataSource}. */
@AutoConfiguration
@EnableConfigurationProperties(OncewardProperties.class)
public final class OncewardAutoConfiguration {
    OncewardAutoConfiguration() {}

    /** Every bean that uses the schema depends on this one, so none can run before the schema is ready. */
    @Bean
    @DependsOnDatabaseInitialization
    Schema oncewardSchema(DataSource dataSource, OncewardProperties properties) {
        Schema schema = new Schema(dataSource);
        if (properties.migrate()) {
            schema.migrate();
        } else {
            schema.check();
        }
        return schema;
    }

    @Bean
    Sweeper oncewardSweeper(Schema schema, OncewardProperties properties) {
        return new Sweeper(schema, properties.sweepEvery());
    }

    @Bean
    TransactionManagers oncewardTransactionManagers(
            DataSource dataSource, ObjectProvider<PlatformTransactionManager> managers) {
        return new TransactionManagers(dataSource, managers);
    }

    @Bean
    CurrentTransaction oncewardTransaction(
            Schema ready,
            TransactionManagers managers,
            ObjectProvider<EnqueueListener> listeners,
            ObjectProvider<CurrentTrace> trace) {
        return new SpringTransaction(managers, listeners, trace.getIfAvailable(() -> Map::of));
    }

    @Bean
    @ConditionalOnMissingBean
    Inbox oncewardInbox(CurrentTransaction transaction) {
        return new Inbox(transaction);
    }

    @Bean
    @ConditionalOnMissingBean
    Ledger oncewardLedger(CurrentTransaction transaction) {
        return new Ledger(transaction);
    }

    @Bean
    @ConditionalOnMissingBean
    Effects oncewardEffects(CurrentTransaction transaction, JsonMapper mapper, ObjectProvider<EffectTypes> types) {
        // Looked up on first use, because the beans that handle effects may also enqueue them.
        Supplier<List<EffectTypes>> all =
                SingletonSupplier.of(() -> types.orderedStream().toList());
        return new Effects(
                transaction,
                mapper,
                payload -> all.get().stream()
                        .flatMap(each -> each.typeOf(payload).stream())
                        .findFirst());
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(Tracer.class)
    static class Tracing {
        @Bean
        CurrentTrace oncewardCurrentTrace(ObjectProvider<Tracer> tracers, ObjectProvider<Propagator> propagators) {
            Tracer tracer = tracers.getIfUnique(() -> Tracer.NOOP);
            Propagator propagator = propagators.getIfUnique(() -> Propagator.NOOP);
            return () -> Optional.ofNullable(tracer.currentSpan())
                    .map(span -> span.context())
                    .filter(context -> !context.traceId().isEmpty())
                    .map(context -> headers(context, propagator))
                    .orElseGet(Map::of);
        }

        /** Only a propagator knows the tracestate. It may write B3 headers instead of a traceparent. */
        private static Map<String, String> headers(TraceContext context, Propagator propagator) {
            Map<String, String> headers = new HashMap<>();
            propagator.inject(context, headers, Map::put);
            String flags = Boolean.TRUE.equals(context.sampled()) ? "01" : "00";
            // Brave's trace ids may have 64 bits.
            headers.put(
                    "traceparent",
                    "00-%32s-%s-%s"
                            .formatted(context.traceId(), context.spanId(), flags)
                            .replace(' ', '0'));
            return headers;
        }
    }
}
