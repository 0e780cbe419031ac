package dev.onceward;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceward.FailedEvent.State;
import dev.onceward.fixtures.Server;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

@ParameterizedClass
@MethodSource(Server.ALL)
class InboxTest extends InTransaction {
    private final Inbox inbox = new Inbox(() -> connection);

    @Test
    void anIdIsNewOnceOrUntilItExpires() throws SQLException {
        assertThat(inbox.receive("a", 1)).isTrue();
        assertThat(inbox.receive("a", "1")).isFalse();
        assertThat(inbox.receive("b", 1, Duration.ofDays(400))).isTrue();
        connection.commit();
        assertThat(
                        db.rows(
                                "SELECT expires_at - accepted_at FROM onceward.event_marks WHERE event_id = '1' ORDER BY consumer"))
                .containsExactly("null", String.valueOf(Duration.ofDays(400).toMillis()));
    }

    @Test
    void confirmFailsAfterARollback() throws SQLException {
        inbox.receive("a", "undone");
        connection.rollback();
        assertThatThrownBy(() -> inbox.confirm("a", "undone")).hasMessageContaining("not marked");
    }

    @Test
    void theBinaryShowsAnEventThatWasSetAsideUntilItSucceeds() throws Exception {
        Map<String, String> headers = Map.of("Content-Type", "a\0b", "X-Session", "hush", "ce_authtoken", "hush");
        FailedEvent event =
                new FailedEvent("shown", "e-1", State.REJECTED, "why\0", headers, "{\"a\":1}".getBytes(UTF_8));
        inbox.setAside(event, null);
        inbox.setAside(event, null);
        connection.commit();

        assertThat(Binary.run("events", "list", "--consumer", "shown", "--database", db.url()))
                .contains("e-1", "rejected", "why");
        assertThat(Binary.run("events", "show", "e-1", "--database", db.url()))
                .contains("content-type", "ce_authtoken");
        assertThat(Binary.run("events", "show", "e-1", "--body", "--database", db.url()))
                .isEqualTo("{\"a\":1}");
        assertThat(db.count("onceward.events_set_aside WHERE headers LIKE '%hush%'"))
                .isZero();

        assertThat(inbox.receive("shown", "e-1")).isTrue();
        inbox.confirm("shown", "e-1");
        assertThat(inbox.setAside(event, null))
                .as("a failure that lost the race")
                .isFalse();
        connection.commit();
        assertThat(db.rows("SELECT state, deliveries FROM onceward.events_set_aside WHERE consumer = 'shown'"))
                .containsExactly("retried|2");
    }

    @Test
    void aRefusalStandsUntilAnOperatorForgetsIt() throws SQLException {
        inbox.setAside(new FailedEvent("a", "poor", State.REFUSED, "why", Map.of(), new byte[0]), null);
        assertThat(inbox.receive("a", "poor")).isFalse();
        connection.commit();

        String forget =
                (db.isPostgres() ? "SELECT" : "CALL") + " onceward.forget_refusal('a', 'poor', 'mina', 'topped up')";
        db.execute(forget);
        assertThat(inbox.receive("a", "poor")).isTrue();
        connection.commit();
        assertThat(db.rows("SELECT operator, target FROM onceward.audit_log")).containsExactly("mina|poor");
        assertThatThrownBy(() -> db.execute(forget)).cause().hasMessageContaining("has not refused");
    }
}
