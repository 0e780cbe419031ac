package dev.onceward.spring.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceward.CurrentTransaction;
import dev.onceward.fixtures.Deadlock;
import java.net.http.HttpRequest;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.test.context.TestPropertySource;

/** What the conformance suite does not try on MySQL. */
@TestPropertySource(properties = "shop.on-mysql=true")
class MysqlTest extends ShopTestBase {
    @Autowired
    CurrentTransaction transaction;

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void whatFollowsASwallowedDeadlockDoesNotCommit(boolean hasKey) {
        // The order is written at the flush, after the deadlock has undone its effect.
        then((order, response) -> {
            assertThatThrownBy(() -> Deadlock.lose(db, transaction.connection()))
                    .hasMessageContaining("Deadlock");
            return order;
        });
        HttpRequest.Builder request = hasKey ? post("/order") : unkeyed("/order");

        assertThat(ask(request)).isEqualTo("500 handler_failed");
        assertThat(List.of(orders(), effects())).containsOnly(0L);
        assertThat(ask(request)).isEqualTo("201");
        assertThat(List.of(orders(), effects())).containsOnly(1L);
    }

    @Test
    void anAnswerThatCouldNotBeSavedIsSavedAfterTheOutage() throws Exception {
        expectAnswerSavedAfterAnOutage();
    }
}
