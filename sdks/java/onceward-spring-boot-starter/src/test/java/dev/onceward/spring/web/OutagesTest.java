package dev.onceward.spring.web;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.http.HttpResponse;
import java.sql.Connection;
import java.sql.Statement;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class OutagesTest extends ShopTestBase {
    @AfterEach
    void endOutage() {
        restoreDatabase();
    }

    @Test
    void aRequestIsNotRunWithoutTheDatabase() throws Exception {
        relay.cut();
        HttpResponse<String> refused = send(post("/charge"));

        assertThat(summary(refused)).isEqualTo("503 store_unavailable");
        assertThat(refused.body()).doesNotContain("127.0.0.1");
        restoreDatabase();
        assertThat(ask(post("/charge"))).isEqualTo("201");
        assertThat(orders()).isOne();
    }

    @Test
    void anAnswerThatCouldNotBeSavedIsSentAndSavedLater() throws Exception {
        expectAnswerSavedAfterAnOutage();
    }

    @Test
    void aFailureThatCouldNotBeRecordedIsUnknown() throws Exception {
        var first = startAndPause("/charge", (order, response) -> {
            throw new ShopController.Mapped(500);
        });
        relay.cut();
        resume.countDown();

        assertThat(summary(first.join())).isEqualTo("502 outcome_unknown");
    }

    @Test
    void aTransactionThatLostItsConnectionLeavesNothing() throws Exception {
        var first = startAndPause("/order", (order, response) -> order);
        relay.cut();
        restoreDatabase();
        resume.countDown();

        assertThat(first.join().statusCode()).isGreaterThanOrEqualTo(500);
        assertThat(orders()).isZero();
        until(() -> ask(post("/order")).equals("201"));
        assertThat(orders()).isOne();
    }

    @Test
    void nothingIsSentBeforeTheCommitAndARetryLearnsOfOneThatWasNotConfirmed() throws Exception {
        db.execute("""
                CREATE FUNCTION wait_for_test() RETURNS trigger LANGUAGE plpgsql AS
                    'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END';
                CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON orders INITIALLY DEFERRED
                    FOR EACH ROW WHEN (NEW.item = '%s') EXECUTE FUNCTION wait_for_test()""".formatted(key));
        then((order, response) -> {
            response.getOutputStream().write(new byte[50_000]);
            response.flushBuffer();
            return null;
        });
        try (Connection holder = db.dataSource().getConnection();
                Statement sql = holder.createStatement()) {
            sql.execute("SELECT pg_advisory_lock(7)");
            var first = start(post("/order"));
            until(() ->
                    db.count("pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'") == 1);
            assertThat(ask(post("/order"))).isEqualTo("409 in_flight");
            relay.cut();

            assertThat(summary(first.join())).isEqualTo("502 outcome_unknown");
            assertThat(header(first.join(), "Retry-After")).isEqualTo("1");
        }
        restoreDatabase();
        until(() -> ask(post("/order")).equals("201 replayed"));
        assertThat(orders()).isOne();
    }
}
