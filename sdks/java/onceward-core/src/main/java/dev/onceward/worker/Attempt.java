package dev.onceward.worker;

import java.time.Duration;

/**
 * One call for an effect.
 *
 * @param kind whether the call applies the effect or looks it up
 * @param key the idempotency key to give the provider, which is the same for every attempt of a generation
 * @param type the effect's type
 * @param eventId the id of the event that caused the effect
 * @param recipient as it was enqueued, or null
 * @param orderingKey as it was enqueued, or null
 * @param traceparent the W3C trace context of the enqueue, or null
 * @param tracestate the vendors' part of that context, or null
 * @param generation starts at 1, and grows when an operator retries or resends the effect
 * @param number the number of the attempt, from 1
 * @param inDoubt whether an earlier send under this key may have been applied
 * @param timeout how long the provider may be at work on the call; nothing interrupts a handler, so give it to your
 *     client
 */
public record Attempt(
        Kind kind,
        String key,
        String type,
        String eventId,
        String recipient,
        String orderingKey,
        String traceparent,
        String tracestate,
        long generation,
        long number,
        boolean inDoubt,
        Duration timeout) {

    /** What a call is for. */
    public enum Kind {
        /** Applies the effect. */
        SEND,
        /** Asks the provider whether the effect was applied. */
        LOOKUP
    }
}
