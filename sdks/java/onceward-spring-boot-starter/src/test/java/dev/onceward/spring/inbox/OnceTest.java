package dev.onceward.spring.inbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceward.Effects;
import dev.onceward.Ledger;
import dev.onceward.RefusedException;
import dev.onceward.spring.Once;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.Id;
import java.io.IOException;
import java.time.DayOfWeek;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.orm.jpa.SharedEntityManagerCreator;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Calls a {@code @Once} method directly, under JDBC's transaction manager and under JPA's. */
class OnceTest extends ShopTest {
    interface Work {
        void run() throws Exception;
    }

    static class Settlements {
        @Once(consumer = "${name:settlement}", id = "#paid.eventId")
        public void on(Paid paid, Work work) throws Exception {
            work.run();
        }

        @Once(consumer = "settlement", id = "#paid.eventId + ':' + #paid.amount", keepFor = "2h")
        @Transactional(isolation = Isolation.SERIALIZABLE)
        public void serializably(Paid paid, Work work) throws Exception {
            work.run();
        }

        @Once(consumer = "settlement", id = "('order:' + #order).toLowerCase()")
        public void byOrder(Object order, Work work) throws Exception {
            work.run();
        }
    }

    @Entity(name = "settlement")
    static class Settlement {
        @Id
        UUID id = UUID.randomUUID();

        String eventId = "entity";
        long amount;
    }

    private static final Paid PAID = new Paid("e-1", 100);

    @Override
    ApplicationContextRunner app() {
        return super.app().withBean(Settlements.class);
    }

    ApplicationContextRunner jpaApp() {
        return withJpa(app());
    }

    static ApplicationContextRunner withJpa(ApplicationContextRunner app) {
        return app.withConfiguration(AutoConfigurations.of(HibernateJpaAutoConfiguration.class))
                .withBean(PersistenceManagedTypes.class, () -> PersistenceManagedTypes.of(Settlement.class.getName()));
    }

    Stream<Named<ApplicationContextRunner>> apps() {
        return Stream.of(Named.of("JDBC", app()), Named.of("JPA", jpaApp()));
    }

    @ParameterizedTest
    @MethodSource("apps")
    void racingDeliveriesRunOnce(ApplicationContextRunner runner) {
        runner.run(app -> {
            Callable<Void> deliver = () -> {
                app.getBean(Settlements.class).on(PAID, () -> {
                    settle(app, PAID);
                    app.getBean(Effects.class).enqueue(PAID.eventId(), new GivePoint(1));
                });
                return null;
            };
            ExecutorService threads = Executors.newFixedThreadPool(8);
            for (Future<Void> delivered : threads.invokeAll(Collections.nCopies(20, deliver))) {
                delivered.get();
            }
            threads.shutdown();
            assertThat(settled()).containsExactly("e-1");
            assertThat(db.rows("SELECT key FROM onceward.effects")).containsExactly("point:e-1");
            assertThat(List.of(counted(app, "processed"), counted(app, "duplicate")))
                    .containsExactly(1.0, 19.0);
        });
    }

    @ParameterizedTest
    @MethodSource("apps")
    void noFailurePassesForASuccess(ApplicationContextRunner runner) {
        runner.run(app -> {
            Work swallowError = () ->
                    assertThatThrownBy(() -> settle(app, new Paid("e-1", 13))).isNotNull();
            Map<String, Work> failures = Map.of(
                    "checked",
                            () -> {
                                throw new IOException("checked");
                            },
                    "transaction is aborted", swallowError,
                    "is aborted", () -> beforeCommit(swallowError),
                    "rollback-only",
                            () -> app.getBean(TransactionTemplate.class)
                                    .executeWithoutResult(TransactionStatus::setRollbackOnly));
            Settlements settlements = app.getBean(Settlements.class);
            failures.forEach((message, failure) -> assertThatThrownBy(() -> settlements.on(PAID, () -> {
                        settle(app, PAID);
                        failure.run();
                    }))
                    .hasMessageContaining(message));
            assertThat(settled()).isEmpty();
            assertThat(db.rows("SELECT state, deliveries, convert_from(body, 'UTF8') FROM onceward.events_set_aside"))
                    .containsExactly("rejected|4|{\"eventId\":\"e-1\",\"amount\":100}");

            settlements.on(PAID, () -> settle(app, PAID));
            assertThat(settled()).containsExactly("e-1");
            assertThat(setAside()).containsExactly("e-1|retried");
        });
    }

    @ParameterizedTest
    @MethodSource("apps")
    void sqlThatMakesThePoolCloseItsConnectionIsNoOutage(ApplicationContextRunner runner) {
        runner.run(app -> {
            Work unsupported =
                    () -> app.getBean(JdbcTemplate.class).execute("SELECT count(*) FROM settlement FOR UPDATE");
            assertThatThrownBy(() -> app.getBean(Settlements.class).on(PAID, unsupported))
                    .hasMessageContaining("0A000");
            assertThat(setAside()).containsExactly("e-1|rejected");
        });
    }

    @Test
    void entitiesCommitWithTheMarkOrNotAtAll() {
        jpaApp().run(app -> {
            EntityManager entities =
                    SharedEntityManagerCreator.createSharedEntityManager(app.getBean(EntityManagerFactory.class));
            Settlement failsWhenFlushed = new Settlement();
            failsWhenFlushed.amount = 13;
            Settlements settlements = app.getBean(Settlements.class);
            assertThatThrownBy(() -> settlements.on(PAID, () -> entities.persist(failsWhenFlushed)))
                    .hasMessageContaining("check constraint");
            settlements.on(PAID, () -> entities.persist(new Settlement()));
            settlements.on(PAID, () -> entities.persist(new Settlement()));
            assertThat(settled()).containsExactly("entity");
        });
    }

    @Test
    void aRefusalUndoesTheWorkAndStandsAfterATopUp() {
        app().run(app -> {
            Ledger ledger = app.getBean(Ledger.class);
            Settlements settlements = app.getBean(Settlements.class);
            Work spend = () -> {
                settle(app, PAID);
                ledger.post("spend", "e-1", "ana", -100);
            };
            assertThatThrownBy(() -> settlements.on(PAID, spend)).isInstanceOf(RefusedException.class);
            settlements.on(new Paid("e-2", 0), () -> ledger.post("top-up", "e-2", "ana", 500));
            settlements.on(PAID, spend);
            assertThat(settled()).isEmpty();
            assertThat(setAside()).containsExactly("e-1|refused");
            assertThat(db.rows("SELECT onceward.balance('ana')")).containsExactly("500");
        });
    }

    @Test
    void aReasonHasOnlyOncewardsOwnMessages() {
        app().run(app -> {
            Work wrapped = () -> {
                throw new IllegalStateException("s3cret", new IOException("https://kim:s3cret@pay"));
            };
            // The database's complaint quotes the row, and Onceward's exception repeats it.
            db.execute("ALTER TABLE onceward.effect_keys ADD CHECK (event_id <> 's3cret')");
            Work quoted = () -> app.getBean(Effects.class).enqueue("s3cret", new GivePoint(1));
            Work refused = () -> app.getBean(Ledger.class).post("overdraw", "e-2", "broke", -100);
            List<Work> failures = List.of(wrapped, quoted, refused);
            for (Work work : failures) {
                Paid paid = new Paid("e-" + failures.indexOf(work), 1);
                assertThatThrownBy(() -> app.getBean(Settlements.class).on(paid, work))
                        .hasMessageContaining(work == refused ? "broke" : "s3cret");
            }
            assertThat(db.rows("SELECT reason FROM onceward.events_set_aside ORDER BY id"))
                    .satisfiesExactly(
                            it -> assertThat(it)
                                    .isEqualTo("java.lang.IllegalStateException, caused by java.io.IOException"),
                            it -> assertThat(it).contains("PSQLException").doesNotContain("s3cret"),
                            it -> assertThat(it).contains("RefusedException: ", "broke"));
        });
    }

    @Test
    void transactionalJoinsAndGivesItsIsolation() {
        app().run(app -> {
            app.getBean(Settlements.class)
                    .serializably(
                            PAID,
                            () -> app.getBean(JdbcTemplate.class)
                                    .update(
                                            "INSERT INTO settlement (event_id) VALUES (current_setting('transaction_isolation'))"));
            assertThat(settled()).containsExactly("serializable");
            assertThat(
                            db.rows(
                                    "SELECT event_id, expires_at - accepted_at, m.xmin = (SELECT xmin FROM settlement) FROM onceward.event_marks AS m"))
                    .containsExactly("e-1:100|7200000|t");
        });
    }

    @Test
    void aMissingIdOrPartOfOneIsRejected() {
        app().run(app -> {
            Settlements settlements = app.getBean(Settlements.class);
            Work work = () -> settle(app, PAID);
            assertThatThrownBy(() -> settlements.on(new Paid(null, 1), work)).hasMessageContaining("event id is null");
            assertThatThrownBy(() -> settlements.serializably(new Paid(null, 2), work))
                    .hasMessageContaining("#paid.eventId is null");
            assertThat(settled()).isEmpty();
            assertThat(setAside()).containsExactly("null|rejected", "null|rejected");
        });
    }

    @Test
    void aPartThatWouldNotIdentifyItsEventIsRejected() {
        app().run(app -> {
            Settlements settlements = app.getBean(Settlements.class);
            Work work = () -> settle(app, PAID);
            for (Object part : Arrays.asList(new Object() {}, null, Optional.empty())) {
                assertThatThrownBy(() -> settlements.byOrder(part, work), "%s", part)
                        .hasMessageContaining("#order");
            }
            assertThat(settled()).isEmpty();

            for (Object part : List.of(7, DayOfWeek.MONDAY, PAID, new byte[] {1, 2}, new byte[] {1, 2})) {
                settlements.byOrder(part, work);
            }
            assertThat(settled()).hasSize(4);
        });
    }

    @Test
    void aCallersTransactionIsRefused() {
        app().run(app -> app.getBean(TransactionTemplate.class)
                .executeWithoutResult(status -> assertThatThrownBy(
                                () -> app.getBean(Settlements.class).on(PAID, () -> {}))
                        .hasMessageContaining("its caller has one open")));
    }

    static void beforeCommit(Work work) {
        TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
            @Override
            public void beforeCommit(boolean readOnly) {
                Assertions.assertDoesNotThrow(work::run);
            }
        });
    }
}
