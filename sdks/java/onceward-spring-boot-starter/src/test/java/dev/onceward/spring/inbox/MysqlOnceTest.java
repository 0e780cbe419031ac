package dev.onceward.spring.inbox;

import static dev.onceward.fixtures.Outbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceward.CurrentTransaction;
import dev.onceward.Effect;
import dev.onceward.Effects;
import dev.onceward.Inbox;
import dev.onceward.fixtures.Deadlock;
import dev.onceward.fixtures.Server;
import dev.onceward.fixtures.TestDatabase;
import dev.onceward.spring.inbox.OnceTest.Settlements;
import dev.onceward.spring.inbox.OnceTest.Work;
import dev.onceward.spring.inbox.ShopTest.GivePoint;
import dev.onceward.spring.inbox.ShopTest.Paid;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.UnexpectedRollbackException;
import org.springframework.transaction.support.TransactionTemplate;

/** {@code @Once} among MySQL's traps. */
@ParameterizedClass
@MethodSource(Server.MYSQL_AND_MARIADB)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class MysqlOnceTest {
    @Parameter
    Server server;

    private TestDatabase db;
    private Paid paid;

    @BeforeParameterizedClassInvocation
    void createTables(Server next) {
        db = new TestDatabase(next);
        db.execute("CREATE TABLE settlement (event_id text, amount bigint)");
    }

    @AfterParameterizedClassInvocation
    void drop() {
        db.close();
    }

    @BeforeEach
    void newEvent() {
        paid = new Paid(UUID.randomUUID().toString(), 100);
    }

    @Test
    void threeRacersSucceedThoughTheFirstRollsBack() {
        app().run(app -> {
            ExecutorService threads = Executors.newCachedThreadPool();
            Callable<Void> deliver = () -> deliver(app, () -> {});
            List<Future<Void>> racers;
            try (Connection first = db.dataSource().getConnection()) {
                first.setAutoCommit(false);
                new Inbox(() -> first).receive("settlement", paid.eventId());
                racers = List.of(threads.submit(deliver), threads.submit(deliver));
                String marking = "information_schema.processlist WHERE db = DATABASE() AND time > 0"
                        + " AND info LIKE 'INSERT INTO onceward.event_marks%'";
                eventually().until(() -> db.count(marking) == 2);
                first.rollback();
            }
            for (Future<Void> racer : racers) {
                racer.get();
            }
            threads.shutdown();
            assertThat(settled()).isOne();
        });
    }

    @Test
    void aDeadlockRunsTheMethodAgainUnlessItWasSwallowed() {
        for (ApplicationContextRunner runner : List.of(app(), jpaApp())) {
            newEvent();
            runner.run(app -> {
                Work swallow = () -> {
                    assertThatThrownBy(() -> loseDeadlock(app)).hasMessageContaining("Deadlock");
                    ShopTest.settle(app, paid);
                };
                assertThatThrownBy(() -> deliver(app, swallow)).hasMessageContaining("not marked");
                assertThat(settled()).isZero();
                assertThat(setAside()).containsExactly("rejected");

                AtomicInteger runs = new AtomicInteger();
                deliver(app, () -> {
                    if (runs.incrementAndGet() == 1) {
                        loseDeadlock(app);
                    }
                });
                assertThat(runs).hasValue(2);
                assertThat(settled()).isOne();
                assertThat(setAside()).containsExactly("retried");
            });
        }
    }

    @Test
    void aConflictOfSnapshotsIsRetriedOnlySoOften() {
        app().run(app -> {
            AtomicInteger runs = new AtomicInteger();
            Work conflict = () -> {
                runs.incrementAndGet();
                app.getBean(JdbcTemplate.class).execute("SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1020");
            };
            assertThatThrownBy(() -> deliver(app, conflict)).hasMessageContaining("1020");
            assertThat(runs).hasValue(10);
            assertThat(setAside()).isEmpty();
        });
    }

    @Test
    void aLockTimeoutUndoesEverythingAndIsNotTheEventsFault() {
        app().withPropertyValues("spring.datasource.hikari.connection-init-sql=SET innodb_lock_wait_timeout = 1")
                .run(app -> {
                    db.execute("CREATE TABLE held (id int PRIMARY KEY)");
                    try (Connection holder = db.dataSource().getConnection()) {
                        holder.setAutoCommit(false);
                        holder.createStatement().execute("INSERT INTO held VALUES (1)");
                        Work wait = () -> app.getBean(JdbcTemplate.class).execute("INSERT INTO held VALUES (1)");
                        assertThatThrownBy(() -> deliver(app, wait)).hasMessageContaining("Lock wait timeout");
                    }
                    assertThat(setAside()).isEmpty();
                    deliver(app, () -> {});
                    assertThat(settled()).isOne();
                });
    }

    @Test
    void anErrorThatATriggerMightRaiseIsTheEventsFault() {
        app().run(app -> {
            Work refuse = () -> app.getBean(JdbcTemplate.class).execute("SIGNAL SQLSTATE '45000'");
            assertThatThrownBy(() -> deliver(app, refuse)).hasMessageContaining("45000");
            assertThat(setAside()).containsExactly("rejected");
        });
    }

    @Test
    void nothingCommitsAroundAFailedCallThatWasSwallowed() {
        Stream.of(app(), jpaApp())
                .forEach(runner -> runner.run(app -> {
                    Effect unstorable =
                            Effect.of(paid.eventId(), new GivePoint(1)).withRecipient("x".repeat(256));
                    assertThatThrownBy(() -> app.getBean(TransactionTemplate.class)
                                    .executeWithoutResult(status -> {
                                        ShopTest.settle(app, paid);
                                        assertThatThrownBy(() -> app.getBean(Effects.class)
                                                        .enqueue(unstorable))
                                                .hasMessageContaining("the limit is 255");
                                        ShopTest.settle(app, paid);
                                    }))
                            .isInstanceOf(UnexpectedRollbackException.class);
                    assertThat(settled()).isZero();
                }));
    }

    @Test
    void aFailureAfterDdlIsKeptForAnOperator() {
        db.execute("CREATE TABLE scratch (id int)");
        for (ApplicationContextRunner runner : List.of(app(), jpaApp())) {
            runner.run(app -> {
                JdbcTemplate jdbc = app.getBean(JdbcTemplate.class);
                Work error = () -> jdbc.execute("SIGNAL SQLSTATE '45000'");
                Work atCommit = () -> OnceTest.beforeCommit(error);
                Work swallowed =
                        () -> assertThatThrownBy(() -> loseDeadlock(app)).hasMessageContaining("Deadlock");
                for (Work failure : List.<Work>of(() -> loseDeadlock(app), error, atCommit, swallowed, () -> {})) {
                    newEvent();
                    assertThatThrownBy(() -> deliver(app, () -> {
                                jdbc.execute("TRUNCATE scratch");
                                ShopTest.settle(app, paid);
                                failure.run();
                            }))
                            .hasMessageContaining("partly committed");
                    deliver(app, () -> {});
                    assertThat(settled()).isOne();
                    String kept = "onceward.events_set_aside WHERE state = 'rejected' AND reason LIKE ?";
                    assertThat(db.count(kept, "%" + paid.eventId() + "%TRUNCATE%"))
                            .isOne();
                    assertThat(setAside()).containsExactly("rejected");
                }
                newEvent();
                assertThatThrownBy(() -> deliver(app, () -> {
                            jdbc.execute("TRUNCATE scratch");
                            jdbc.execute("KILL CONNECTION_ID()");
                        }))
                        .hasMessageContaining("KILL");
                assertThat(setAside()).containsExactly("rejected");
            });
        }
    }

    private ApplicationContextRunner app() {
        return ShopTest.appOn(db).withBean(Settlements.class);
    }

    private ApplicationContextRunner jpaApp() {
        return OnceTest.withJpa(app());
    }

    private Void deliver(ApplicationContext app, Work afterSettling) throws Exception {
        app.getBean(Settlements.class).on(paid, () -> {
            ShopTest.settle(app, paid);
            afterSettling.run();
        });
        return null;
    }

    private void loseDeadlock(ApplicationContext app) throws SQLException {
        Deadlock.lose(db, app.getBean(CurrentTransaction.class).connection());
    }

    private long settled() {
        return db.count("settlement WHERE event_id = ?", paid.eventId());
    }

    private List<String> setAside() {
        return db.rows("SELECT state FROM onceward.events_set_aside WHERE event_id = ?", paid.eventId());
    }
}
