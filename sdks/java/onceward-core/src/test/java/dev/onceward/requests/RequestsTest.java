package dev.onceward.requests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceward.InTransaction;
import dev.onceward.fixtures.Server;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

@ParameterizedClass
@MethodSource(Server.ALL)
class RequestsTest extends InTransaction {
    private static final Duration LONG = Duration.ofMinutes(10);
    private static final Answer ANSWER =
            new Answer(201, Map.of("x-bytes", List.of("\u00ff'\\", "")), new byte[] {0, -1, '\'', '\\'});

    private Requests requests;

    @BeforeEach
    void open() {
        requests = new Requests(db.dataSource(), new Requests.Timing(LONG, LONG, LONG));
    }

    @AfterEach
    void close() {
        requests.close();
    }

    @Test
    void anAnswerCommitsWithItsTransactionAndIsReplayedByteForByte() throws SQLException {
        Claim claim = (Claim) claim("saved", true);
        claim.beginIn(connection);
        assertThat(claim.completeIn(connection, ANSWER)).isEqualTo(Ending.SAVED);
        expectProblem("saved", Problem.IN_FLIGHT);
        connection.commit();

        Answer replay = (Answer) claim("saved", true);
        assertThat(replay.status()).isEqualTo(201);
        assertThat(replay.headers()).containsAllEntriesOf(ANSWER.headers());
        assertThat(replay.body()).isEqualTo(ANSWER.body());
        assertThat(claim("SAVED", true)).isInstanceOf(Claim.class);
    }

    @Test
    void aKeyIsReleasedOrLeftUnknownOrAnsweredWithoutABody() {
        ((Claim) claim("unknown", false)).release();
        assertThat(((Claim) claim("unknown", false)).complete(ANSWER, true)).isEqualTo(Ending.UNKNOWN);
        expectProblem("unknown", Problem.OUTCOME_UNKNOWN);

        ((Claim) claim("large", false)).complete(new Answer(200, Map.of(), null), false);
        expectProblem("large", Problem.ALREADY_DONE);
    }

    private Admission claim(String key, boolean transactional) {
        byte[] fingerprint = new Fingerprint("POST", "/", null, null).withBody(new byte[0]);
        return requests.claim(new KeyedRequest(key, "", "mina", fingerprint, "POST /", null, transactional));
    }

    private void expectProblem(String key, Problem problem) {
        assertThatThrownBy(() -> claim(key, false)).extracting("problem").isEqualTo(problem);
    }
}
