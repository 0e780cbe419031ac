package dev.onceward.spring.inbox;

import dev.onceward.ConflictException;
import dev.onceward.OncewardException;
import dev.onceward.RefusedException;
import dev.onceward.sql.SqlErrors;
import java.sql.SQLException;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.transaction.CannotCreateTransactionException;

/**
 * Why an event was not processed.
 *
 * @param eventId null if it is not known
 */
record Failure(Kind kind, OnceMethod method, String eventId, Throwable cause) {
    enum Kind {
        /** Not the event's fault, so it must be tried again however long that takes. */
        OUTAGE,
        /** It may succeed if it is tried again. */
        FAILED,
        /** It would fail in the same way again. */
        REJECTED,
        /** The ledger refused one of its entries. */
        REFUSED
    }

    /** How Spring's messages and Kafka's records print their headers, any of which may be a credential. */
    private static final Pattern QUOTED_HEADERS = Pattern.compile("(?s)headers(=\\{| = RecordHeaders).*");

    private static final int MAX_CAUSES = 32;

    static Failure of(OnceMethod method, String eventId, Throwable cause) {
        Kind kind;
        if (causes(cause).anyMatch(Failure::isOutage)) {
            kind = Kind.OUTAGE;
        } else if (eventId != null && causes(cause).anyMatch(RefusedException.class::isInstance)) {
            kind = Kind.REFUSED;
        } else {
            kind = causes(cause).anyMatch(ConflictException.class::isInstance) ? Kind.REJECTED : Kind.FAILED;
        }
        return new Failure(kind, method, eventId, cause);
    }

    /** {@code thrown} and its causes, which may run in a circle. */
    static Stream<Throwable> causes(Throwable thrown) {
        return Stream.iterate(thrown, Objects::nonNull, Throwable::getCause).limit(MAX_CAUSES);
    }

    /** Hikari closes a healthy connection after this error, so a rollback that fails is then no sign of an outage. */
    static boolean isUnsupportedSql(Throwable thrown) {
        return causes(thrown).anyMatch(it -> it instanceof SQLException sql && "0A000".equals(sql.getSQLState()));
    }

    static boolean isContention(Throwable thrown) {
        return causes(thrown).anyMatch(it -> it instanceof SQLException sql && SqlErrors.isContention(sql));
    }

    boolean isPartial() {
        return cause instanceof PartialCommitException;
    }

    /** The text that is stored. It has only Onceward's own messages, since others quote URLs and SQL parameters. */
    String reason() {
        return causes(cause)
                .map(it -> hasOwnMessage(it) ? it.toString() : it.getClass().getName())
                .collect(Collectors.joining(", caused by "));
    }

    /** For the log only. */
    String summary() {
        Throwable root = causes(cause).reduce((outer, inner) -> inner).orElseThrow();
        return root == cause ? describe(cause) : describe(cause) + "\nCaused by: " + describe(root);
    }

    /** The cause, or a stand-in with its stack trace if it quotes headers. */
    Throwable loggable() {
        if (causes(cause).noneMatch(it -> QUOTED_HEADERS.matcher(it.toString()).find())) {
            return cause;
        }
        Throwable standIn = new Throwable(summary());
        standIn.setStackTrace(cause.getStackTrace());
        return standIn;
    }

    /** One that wraps the database's error repeats its message. */
    private static boolean hasOwnMessage(Throwable thrown) {
        return thrown instanceof PartialCommitException
                || thrown instanceof OncewardException && thrown.getCause() == null;
    }

    private static String describe(Throwable thrown) {
        return QUOTED_HEADERS.matcher(thrown.toString()).replaceFirst("headers left out");
    }

    private static boolean isOutage(Throwable thrown) {
        return thrown instanceof CannotCreateTransactionException
                || thrown instanceof SQLException sql && (SqlErrors.isOutage(sql) || SqlErrors.isContention(sql));
    }
}
