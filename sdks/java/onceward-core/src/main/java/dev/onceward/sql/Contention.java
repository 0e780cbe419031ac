package dev.onceward.sql;

import java.util.concurrent.ThreadLocalRandom;

/** Paces the tries of a transaction that keeps losing races. On MySQL, even three inserts of one key can deadlock. */
public final class Contention {
    private static final int MAX_TRIES = 10;
    private static final long PAUSE_STEP_MILLIS = 10;

    private int tries = 1;

    /** Pauses for a random time, so that the losers do not meet again. False if it is time to give up. */
    public boolean mayTryAgain() {
        if (tries == MAX_TRIES) {
            return false;
        }
        try {
            Thread.sleep(ThreadLocalRandom.current().nextLong(PAUSE_STEP_MILLIS * tries++));
            return true;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }
}
