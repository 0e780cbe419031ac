package dev.onceward;

import static dev.onceward.fixtures.Outbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceward.fixtures.Deadlock;
import dev.onceward.fixtures.Server;
import dev.onceward.requests.Answer;
import dev.onceward.requests.Claim;
import dev.onceward.requests.Ending;
import dev.onceward.requests.Fingerprint;
import dev.onceward.requests.KeyedRequest;
import dev.onceward.requests.Requests;
import dev.onceward.sql.OwnTransaction;
import dev.onceward.sql.SqlErrors;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.json.JsonMapper;

/** What MySQL and its drivers do differently from PostgreSQL. */
@ParameterizedClass
@MethodSource(Server.MYSQL_AND_MARIADB)
class MysqlTrapsTest extends InTransaction {
    private static final Duration SECOND = Duration.ofSeconds(1);

    private final Inbox inbox = new Inbox(() -> connection);
    private final Ledger ledger = new Ledger(() -> connection);
    private final Effects effects = new Effects(() -> connection, JsonMapper.shared(), type -> Optional.of("point"));

    @ParameterizedTest
    @ValueSource(
            strings = {
                "useAffectedRows=false",
                "useAffectedRows=true",
                "useServerPrepStmts=true",
                "characterEncoding=latin1",
                "sessionVariables=sql_mode=NO_BACKSLASH_ESCAPES",
                "sessionVariables=sql_mode=''",
                "connectionTimeZone=-05:00&forceConnectionTimeZoneToSession=true"
            })
    void noSettingOfTheConnectionChangesAnIdOrATime(String settings) throws SQLException {
        connection.close();
        connection = db.dataSource(settings).getConnection();
        connection.setAutoCommit(false);
        List<String> ids = List.of("EVT_A", "evt_a", "évt_a", "evt_a ", "민", "아", "??", "😀", "😁", "\\'", "'");
        assertThat(ids).allMatch(id -> inbox.receive(settings, id)).noneMatch(id -> inbox.receive(settings, id));

        Instant due = Instant.parse("2099-01-02T03:04:05Z");
        effects.enqueue(Effect.of(settings, "😀\\").withRecipient("민\\").withNotBefore(due));
        connection.commit();
        assertThat(db.rows("SELECT event_id FROM onceward.event_marks WHERE consumer = ?", settings))
                .containsExactlyInAnyOrderElementsOf(ids);
        assertThat(db.rows(
                        "SELECT recipient, payload FROM onceward.effects WHERE event_id = ? AND due_at = '2099-01-02 03:04:05'",
                        settings))
                .containsExactly("민\\|\"😀\\\\\"");
    }

    @Test
    void confirmFailsAfterASwallowedDeadlockEvenIfARivalHasMarkedTheEvent() throws SQLException {
        inbox.receive("a", "raced");
        swallowDeadlock();
        try (Connection rival = db.dataSource().getConnection()) {
            rival.setAutoCommit(false);
            assertThat(new Inbox(() -> rival).receive("a", "raced")).isTrue();
            rival.commit();
        }
        ledger.post("earn", "raced", "ana", 5);

        assertThatThrownBy(() -> inbox.confirm("a", "raced")).hasMessageContaining("not marked");
        connection.commit();
        assertThat(ledger.balance("ana")).isZero();
    }

    @Test
    void confirmFailsIfAnExpiredMarkHasComeBack() throws Exception {
        inbox.receive("a", "expired", Duration.ofMillis(1));
        inbox.confirm("a", "expired");
        connection.commit();
        Thread.sleep(5);
        assertThat(inbox.receive("a", "expired", Duration.ofDays(1))).isTrue();
        swallowDeadlock();

        assertThatThrownBy(() -> inbox.confirm("a", "expired")).hasMessageContaining("not marked");
    }

    @Test
    void aCallThatTimesOutTakesItsTransactionWithIt() throws SQLException {
        execute("SET innodb_lock_wait_timeout = 1");
        try (Connection holder = db.dataSource().getConnection()) {
            holder.setAutoCommit(false);
            new Ledger(() -> holder).post("hold", 1, "held", 1);
            inbox.receive("a", "slow");
            assertThatThrownBy(() -> ledger.post("earn", "slow", "held", 5)).hasMessageContaining("Lock wait timeout");
        }
        connection.commit();
        assertThat(inbox.receive("a", "slow")).isTrue();
    }

    @Test
    void ourOwnTransactionIsRunAgainAfterADeadlock() throws SQLException {
        AtomicInteger tries = new AtomicInteger();
        OwnTransaction.run(connection, Duration.ofMinutes(1), same -> {
            assertThat(inbox.receive("a", "again")).isTrue();
            if (tries.incrementAndGet() == 1) {
                Deadlock.lose(db, same);
            }
            return null;
        });
        assertThat(tries).hasValue(2);
        assertThat(db.count("onceward.event_marks WHERE event_id = 'again'")).isOne();
    }

    @Test
    void ourOwnTransactionLeavesNothingAfterALockTimeoutAndRestoresTheSession() throws SQLException {
        db.execute("CREATE TABLE notes (id int PRIMARY KEY)");
        connection.setAutoCommit(true);
        execute("SET innodb_lock_wait_timeout = 77, wait_timeout = 88");
        try (Connection holder = db.dataSource().getConnection()) {
            holder.setAutoCommit(false);
            holder.createStatement().execute("INSERT INTO notes VALUES (2)");
            assertThatThrownBy(() -> OwnTransaction.run(connection, SECOND, same -> {
                        execute("INSERT INTO notes VALUES (1)");
                        return same.createStatement().execute("INSERT INTO notes VALUES (2)");
                    }))
                    .hasMessageContaining("Lock wait timeout");
        }
        assertThat(db.count("notes")).isZero();
        ResultSet row = connection
                .createStatement()
                .executeQuery("SELECT concat_ws(' ', @@innodb_lock_wait_timeout, @@wait_timeout, @@autocommit + 0)");
        row.next();
        assertThat(row.getString(1)).isEqualTo("77 88 1");
    }

    @Test
    void aRenewalDoesNotFailTheHandlersCommit() throws SQLException {
        if (server == Server.MARIADB) {
            execute("SET innodb_snapshot_isolation = ON"); // The default from version 11.6.
        }
        byte[] fingerprint = new Fingerprint("POST", "/", null, null).withBody(new byte[0]);
        Duration minute = Duration.ofMinutes(1);
        try (Requests requests = new Requests(db.dataSource(), new Requests.Timing(SECOND, minute, minute))) {
            Claim claim = (Claim) requests.claim(new KeyedRequest("k", "", "mina", fingerprint, "POST /", null, true));
            claim.beginIn(connection);
            ledger.balance("this read takes the snapshot");
            String lease = "SELECT lease_until FROM onceward.request_keys";
            List<String> before = db.rows(lease);
            eventually().until(() -> !db.rows(lease).equals(before));

            assertThat(claim.completeIn(connection, new Answer(200, Map.of(), new byte[0])))
                    .isEqualTo(Ending.SAVED);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "40001, 1213, false, true",
        "HY000, 1020, false, true",
        "HY000, 1205, true, false",
        "HY000, 1290, true, false",
        "55000, 1644, true, false",
        "45000, 1644, false, false",
        "23000, 1062, false, false"
    })
    void anErrorMeansTheSameWithEitherDriver(String state, int number, boolean isOutage, boolean isContention) {
        assertThatThrownBy(() -> execute("SIGNAL SQLSTATE '%s' SET MYSQL_ERRNO = %s".formatted(state, number)))
                .cause()
                .isInstanceOfSatisfying(
                        SQLException.class,
                        e -> assertThat(List.of(SqlErrors.isOutage(e), SqlErrors.isContention(e)))
                                .containsExactly(isOutage, isContention));
    }

    private void swallowDeadlock() {
        assertThatThrownBy(() -> Deadlock.lose(db, connection)).hasMessageContaining("Deadlock");
    }
}
