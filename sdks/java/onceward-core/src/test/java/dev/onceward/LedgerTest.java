package dev.onceward;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceward.fixtures.Server;
import java.math.BigDecimal;
import java.sql.SQLException;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

@ParameterizedClass
@MethodSource(Server.ALL)
class LedgerTest extends InTransaction {
    private final Ledger ledger = new Ledger(() -> connection);

    @Test
    void anEntryIsPostedAndReversedOnce() {
        assertThat(ledger.post("earn", 1, "ana", Long.MAX_VALUE)).isTrue();
        assertThat(ledger.post("earn", 1, "ana", Long.MAX_VALUE)).isFalse();
        assertThatThrownBy(() -> ledger.post("earn", 1, "ana", 5)).isInstanceOf(ConflictException.class);
        assertThat(ledger.balance("ana")).isEqualTo(Long.MAX_VALUE);
        assertThat(ledger.in("days").balance("ana")).isZero();

        assertThat(ledger.reverse("earn", 1)).isEqualTo(Ledger.Reversed.POSTED);
        assertThat(ledger.reverse("earn", 1)).isEqualTo(Ledger.Reversed.DUPLICATE);
        assertThat(ledger.reverse("earn", 2)).isEqualTo(Ledger.Reversed.MISSING);
        assertThat(ledger.post("earn", 2, "ana", 5)).isFalse();
        assertThat(ledger.balance("ana")).isZero();
    }

    @Test
    void aRefusalThatIsCommittedStandsAfterATopUp() throws SQLException {
        assertThatThrownBy(() -> ledger.post("spend", 1, "bo", -5)).isInstanceOf(RefusedException.class);
        connection.commit();
        ledger.post("top-up", 1, "bo", 10);
        assertThatThrownBy(() -> ledger.post("spend", 1, "bo", -5)).isInstanceOf(RefusedException.class);
        assertThat(ledger.balance("bo")).isEqualTo(10);
    }

    @Test
    void halfDaysExpireAndAreGivenAndRefunded() {
        Ledger leave = ledger.in("leave");
        leave.declareDecimals(1);
        leave.expiringAt(Instant.now().minusSeconds(60)).post("grant", "last year", "di", 3);
        leave.expiringAt(Instant.now().plusSeconds(3600)).withMemo("2027").post("grant", "this year", "di", 15);
        assertThat(leave.transfer("gift", 1, "di", "ed", new BigDecimal("1.5"))).isTrue();
        assertThat(leave.refund("back", 1, "gift", 1, 1)).isTrue();
        assertThatThrownBy(() -> leave.refund("back", 2, "gift", 1, 1)).isInstanceOf(RefusedException.class);
        assertThatThrownBy(() -> leave.refund("back", 3, "gift", 9, 1)).isInstanceOf(MissingEntryException.class);
        assertThat(leave.exactBalance("di")).isEqualTo("14.5");
    }

    @Test
    void aRecomputeAppendsTheDifference() {
        Ledger days = ledger.in("days");
        assertThat(days.recompute("cy", "leave", 2, 15)).isEqualTo(Ledger.Recomputed.POSTED);
        assertThat(days.recompute("cy", "leave", 2, 15)).isEqualTo(Ledger.Recomputed.UNCHANGED);
        assertThat(days.recompute("cy", "leave", 1, 9)).isEqualTo(Ledger.Recomputed.STALE);
        assertThatThrownBy(() -> days.recompute("cy", "leave", 2, 16)).isInstanceOf(ConflictException.class);
        days.recompute("cy", "leave", 3, 16);
        assertThat(days.balance("cy")).isEqualTo(16);
    }
}
