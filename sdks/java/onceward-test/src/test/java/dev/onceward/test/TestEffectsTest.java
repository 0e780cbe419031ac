package dev.onceward.test;

import static dev.onceward.test.EnqueuedEffect.State.PENDING;
import static dev.onceward.test.EnqueuedEffect.State.SUCCEEDED;
import static dev.onceward.test.EnqueuedEffect.State.UNKNOWN;
import static dev.onceward.worker.Attempt.Kind.LOOKUP;
import static dev.onceward.worker.Attempt.Kind.SEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceward.Effect;
import dev.onceward.Effects;
import dev.onceward.fixtures.Sandbox;
import dev.onceward.fixtures.Server;
import dev.onceward.fixtures.TestDatabase;
import dev.onceward.spring.EffectHandler;
import dev.onceward.spring.EffectLookup;
import dev.onceward.worker.Attempt;
import dev.onceward.worker.Finding;
import dev.onceward.worker.Outcome;
import java.time.Duration;
import java.time.Instant;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistrar;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;

@SpringBootTest(classes = TestEffectsTest.Shop.class, properties = "spring.datasource.hikari.maximum-pool-size=3")
@DirtiesContext
class TestEffectsTest {
    @Autowired
    Sandbox sandbox;

    @Autowired
    TestEffects onceward;

    @Autowired
    Effects effects;

    @Autowired
    TransactionTemplate transaction;

    record Point(long amount) {}

    record Sms(boolean arrives) {}

    record Mail(int failures) {}

    static class Servers {
        @Bean
        Sandbox sandbox() {
            return new Sandbox();
        }

        @Bean
        TestDatabase database(@Value("${shop.on-mysql:false}") boolean onMysql) {
            return new TestDatabase(onMysql ? Server.mysqlAndMariadb().get(0) : Server.POSTGRES);
        }

        @Bean
        DynamicPropertyRegistrar url(TestDatabase database) {
            return properties -> properties.add("spring.datasource.url", database::jdbcUrl);
        }
    }

    @SpringBootConfiguration
    @EnableAutoConfiguration
    @Import(Servers.class)
    static class Shop {
        @Autowired
        Sandbox sandbox;

        @EffectHandler(type = "point", keyTtl = "24h", rate = "10/s")
        Object give(Point point, Attempt attempt) throws Exception {
            return sandbox.actOnce(attempt.key());
        }

        @EffectHandler(type = "sms")
        void text(Sms sms, Attempt attempt) throws Exception {
            if (sms.arrives() || attempt.number() > 1) {
                sandbox.act(attempt.key());
            }
        }

        @EffectLookup(type = "sms", after = "1h")
        Finding find(Sms sms, Attempt attempt) throws Exception {
            return sandbox.acts(attempt.key()).isEmpty() ? Finding.absent() : Finding.found();
        }

        @EffectHandler(type = "mail", retryBase = "1ms")
        Outcome mail(Mail mail, Attempt attempt) {
            return attempt.number() > mail.failures() ? Outcome.applied() : Outcome.notApplied("busy");
        }
    }

    @Test
    @Transactional
    void assertionsSeeTheTestsTransactionAndSayWhatDiffers() {
        Effect point = Effect.of(7, new Point(12)).withRecipient("kim").withOrderingKey("kim");
        effects.enqueue(point);

        assertThat(onceward.assertEnqueued(point).state()).isEqualTo(PENDING);
        onceward.assertNotEnqueued("point", 8);
        assertThatThrownBy(() -> onceward.assertNotEnqueued("point", 7)).hasMessageContaining("point:7:kim was");
        assertThatThrownBy(() -> onceward.assertEnqueued(7, new Point(12)))
                .hasMessageContainingAll("enqueued no point", "point:7:kim");
        assertThatThrownBy(() ->
                        onceward.assertEnqueued(Effect.of(7, new Point(13)).withRecipient("kim")))
                .hasMessageContainingAll("12", "13");
        assertThatThrownBy(() -> onceward.assertEnqueued(point.withOrderingKey("lee")))
                .hasMessageContaining("ordering key kim");
        assertThatIllegalStateException().isThrownBy(onceward::runDue).withMessageContaining("transaction");
    }

    @Test
    void aRunSkipsDelaysAndFollowsOrderAndRate() throws Exception {
        Instant tomorrow = Instant.now().plus(Duration.ofDays(1));
        commit(
                Effect.of("order-1", new Point(1)).withOrderingKey("o").withNotBefore(tomorrow),
                Effect.of("order-2", new Point(2)).withOrderingKey("o"),
                Effect.of("order-3", new Point(3)).withOrderingKey("o"));

        assertThat(onceward.runDue()).hasSize(3);
        assertThat(sandbox.acts("point:order")).containsExactly("point:order-1", "point:order-2", "point:order-3");
        assertThat(onceward.runDue()).isEmpty();
    }

    @Test
    void eachRunMakesOneAttempt() {
        Effect mail = Effect.of("retried", new Mail(2));
        commit(mail);

        for (long attempt = 1; attempt <= 3; attempt++) {
            assertThat(onceward.runDue()).extracting(Attempt::number).containsExactly(attempt);
        }
        assertThat(onceward.assertEnqueued(mail).state()).isEqualTo(SUCCEEDED);
    }

    @Test
    void aLostAnswerIsRepeatedUnderItsKey() throws Exception {
        Effect point = Effect.of("lost", new Point(1));
        commit(point);

        onceward.runDueLosingAnswers();
        assertThat(onceward.runDue()).extracting(Attempt::inDoubt).containsExactly(true);
        assertThat(onceward.assertEnqueued(point).state()).isEqualTo(SUCCEEDED);
        assertThat(sandbox.acts("point:lost")).hasSize(1);
    }

    @Test
    void aLostAnswerWithoutAKeyIsLookedUp() throws Exception {
        commit(Effect.of("arrived", new Sms(true)), Effect.of("vanished", new Sms(false)));

        onceward.runDueLosingAnswers();
        assertThat(onceward.enqueued("sms")).extracting(EnqueuedEffect::state).containsExactly(UNKNOWN, UNKNOWN);
        assertThat(onceward.runDue()).extracting(Attempt::kind).containsExactly(LOOKUP, LOOKUP);
        assertThat(onceward.enqueued("sms")).extracting(EnqueuedEffect::state).containsExactly(SUCCEEDED, PENDING);
        assertThat(onceward.runDue()).extracting(Attempt::kind).containsExactly(SEND);
        assertThat(sandbox.acts("sms:")).containsExactly("sms:arrived", "sms:vanished");
    }

    private void commit(Effect... all) {
        transaction.executeWithoutResult(status -> Stream.of(all).forEach(effects::enqueue));
    }
}
