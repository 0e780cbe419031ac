package dev.onceward.spring.inbox;

import dev.onceward.OncewardException;

/** An event failed, but its mark had committed. */
final class PartialCommitException extends OncewardException {
    private static final long serialVersionUID = 1;

    PartialCommitException(String consumer, String eventId, Throwable cause) {
        super(
                "The event " + eventId + " of " + consumer + " was partly committed by DDL, TRUNCATE or a COMMIT in its"
                        + " method. Its later writes were rolled back, and it now counts as a duplicate, so finish it"
                        + " by hand.",
                cause);
    }
}
