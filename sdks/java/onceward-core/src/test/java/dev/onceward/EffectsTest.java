package dev.onceward;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.InstanceOfAssertFactories.STRING;

import dev.onceward.fixtures.Server;
import java.math.BigDecimal;
import java.sql.SQLException;
import java.time.Instant;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;
import tools.jackson.databind.json.JsonMapper;

@ParameterizedClass
@MethodSource(Server.ALL)
class EffectsTest extends InTransaction {
    record Point(BigDecimal amount, long member) {}

    @EffectType("mail")
    record Mail(String to) {}

    private final Effects effects = new Effects(
            () -> connection,
            JsonMapper.shared(),
            type -> type == Point.class ? Optional.of("point") : Optional.empty());

    @Test
    void anEffectIsEnqueuedOnceWithEveryDigit() throws SQLException {
        Point point = new Point(new BigDecimal("12345678901234567890.1234567890120"), Long.MAX_VALUE);
        assertThat(effects.enqueue(7, point)).isTrue();
        assertThat(effects.enqueue("7", point)).isFalse();
        assertThat(effects.enqueue(new BigDecimal("7.0"), point)).isFalse();
        assertThatThrownBy(() -> effects.enqueue(7L, new Point(BigDecimal.ONE, 1)))
                .isInstanceOf(ConflictException.class);
        assertThat(db.count("onceward.effects WHERE type = 'point'")).isZero();
        connection.commit();
        assertThat(db.rows("SELECT e.key, payload FROM onceward.effects e WHERE type = 'point'"))
                .singleElement(STRING)
                .startsWith("point:7|")
                .contains("12345678901234567890.1234567890120", "9223372036854775807");
    }

    @Test
    void theTypeComesFromTheEffectOrElseItsPayload() throws SQLException {
        UUID id = UUID.randomUUID();
        effects.enqueue(id, new Mail("민아'; --"));
        effects.enqueue(Effect.of(id, new Mail("b"))
                .withType("letter")
                .withRecipient(5)
                .withOrderingKey("m-1")
                .withNotBefore(Instant.parse("2099-01-02T03:04:05Z")));
        connection.commit();
        String rows = """
                SELECT k.type, recipient, k.ordering_key, replace(concat(payload), ': ', ':'), nullif(due_at - created_at, 0) + created_at
                FROM onceward.effect_keys k JOIN onceward.effect_queue USING (id) WHERE event_id = ? ORDER BY id""";
        assertThat(db.rows(rows, id.toString()))
                .containsExactly("mail||null|{\"to\":\"민아'; --\"}|null", "letter|5|m-1|{\"to\":\"b\"}|4071006245000");
        assertThatThrownBy(() -> effects.enqueue(id, Map.of())).hasMessageContaining("No effect type is known");
    }

    @Test
    void idsThatCouldCollideAreRefused() {
        for (Object id : Arrays.asList(
                null, " ", 0.1, new byte[1], "a\0", "a\uD800", "é".repeat(251), new BigDecimal("1e999999999"))) {
            assertThatThrownBy(() -> effects.enqueue(id, new Mail("a")))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageStartingWith("The event id ");
        }
    }

    @Test
    void autocommitIsRefused() throws SQLException {
        connection.setAutoCommit(true);
        assertThatThrownBy(() -> effects.enqueue("alone", new Mail("a"))).hasMessageContaining("autocommit");
        assertThat(db.count("onceward.effects WHERE event_id = 'alone'")).isZero();
    }
}
