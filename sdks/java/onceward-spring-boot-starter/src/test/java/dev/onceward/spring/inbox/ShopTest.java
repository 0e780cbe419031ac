package dev.onceward.spring.inbox;

import dev.onceward.EffectType;
import dev.onceward.Schema;
import dev.onceward.fixtures.TestDatabase;
import dev.onceward.spring.OncewardAutoConfiguration;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.aop.AopAutoConfiguration;
import org.springframework.boot.jackson.autoconfigure.JacksonAutoConfiguration;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.boot.jdbc.autoconfigure.DataSourceTransactionManagerAutoConfiguration;
import org.springframework.boot.jdbc.autoconfigure.JdbcTemplateAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.transaction.autoconfigure.TransactionAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;

/** A migrated database with a table of settlements, and applications that have the starter's inbox. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class ShopTest {
    static final Duration PATIENCE = Duration.ofSeconds(60);

    record Paid(String eventId, long amount) {}

    @EffectType("point")
    record GivePoint(long points) {}

    @AutoClose
    final TestDatabase db = new TestDatabase();

    @BeforeAll
    void createTables() {
        new Schema(db.dataSource()).migrate();
        // With no unique key, so that a duplicate would show.
        db.execute(
                "CREATE TABLE settlement (id uuid DEFAULT gen_random_uuid(), n serial, event_id text, amount bigint CHECK (amount <> 13))");
    }

    @BeforeEach
    void emptyTables() {
        db.execute(
                "TRUNCATE settlement, onceward.event_marks, onceward.events_set_aside, onceward.effect_keys, onceward.effect_queue");
    }

    ApplicationContextRunner app() {
        return appOn(db);
    }

    static ApplicationContextRunner appOn(TestDatabase db) {
        return new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(
                        AopAutoConfiguration.class,
                        DataSourceAutoConfiguration.class,
                        DataSourceTransactionManagerAutoConfiguration.class,
                        JdbcTemplateAutoConfiguration.class,
                        TransactionAutoConfiguration.class,
                        JacksonAutoConfiguration.class,
                        OncewardAutoConfiguration.class,
                        InboxAutoConfiguration.class))
                .withBean(SimpleMeterRegistry.class)
                .withPropertyValues(
                        "spring.datasource.url=" + db.jdbcUrl(),
                        "spring.datasource.hikari.minimum-idle=0",
                        "onceward.inbox.backoff=10ms");
    }

    List<String> settled() {
        return db.rows("SELECT event_id FROM settlement ORDER BY n");
    }

    List<String> setAside() {
        return db.rows("SELECT event_id, state FROM onceward.events_set_aside ORDER BY id");
    }

    static double counted(ApplicationContext app, String result) {
        return app.getBean(MeterRegistry.class)
                .counter("onceward.events", "consumer", "settlement", "result", result)
                .count();
    }

    static void settle(ApplicationContext app, Paid paid) {
        app.getBean(JdbcTemplate.class)
                .update("INSERT INTO settlement (event_id, amount) VALUES (?, ?)", paid.eventId(), paid.amount());
    }
}
