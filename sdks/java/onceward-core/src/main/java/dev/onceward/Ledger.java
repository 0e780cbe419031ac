package dev.onceward;

import dev.onceward.sql.Routine;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.Objects;

/**
 * Changes balances in the application's transaction. Event ids, accounts and subjects are each a {@code String}, a
 * {@code UUID} or an exact number. Every method throws {@code IllegalStateException} outside a transaction.
 */
public final class Ledger {
    /** How a {@link #recompute} ended. */
    public enum Recomputed {
        /** The difference from the subject's last total was appended. */
        POSTED,
        /** The subject already has this total. */
        UNCHANGED,
        /** Nothing changed, because the subject has been recomputed under a higher run number. */
        STALE
    }

    /** How a {@link #reverse} ended. */
    public enum Reversed {
        /** What was left of the entry has been undone. */
        POSTED,
        /** The entry was reversed before. */
        DUPLICATE,
        /** The entry was refused, or has not come. If it comes after this transaction commits, it will move nothing. */
        MISSING
    }

    private final CurrentTransaction transaction;
    private final String unit;
    private final Instant expiresAt;
    private final String memo;

    /** A ledger in the unit {@code points}. */
    public Ledger(CurrentTransaction transaction) {
        this(transaction, "points", null, null);
    }

    private Ledger(CurrentTransaction transaction, String unit, Instant expiresAt, String memo) {
        this.transaction = transaction;
        this.unit = unit;
        this.expiresAt = expiresAt;
        this.memo = memo;
    }

    /** The same ledger in another unit, such as {@code "cents"}. */
    public Ledger in(String unit) {
        return new Ledger(transaction, Text.id("unit", unit), expiresAt, memo);
    }

    /** A ledger whose credits expire at this time. For a refund, it is the new expiry of points that have expired. */
    public Ledger expiringAt(Instant time) {
        return new Ledger(transaction, unit, Objects.requireNonNull(time), memo);
    }

    /** A ledger whose entries have this note, for statements. */
    public Ledger withMemo(String memo) {
        return new Ledger(transaction, unit, expiresAt, Text.storable("memo", memo));
    }

    /** Gives this ledger's unit from 1 to 9 decimal places, before it is used. Declaring the same again does nothing. */
    public void declareDecimals(int decimals) {
        call(new Routine("declare_unit", unit, decimals));
    }

    /** See {@link #post(String, Object, Object, BigDecimal)}. */
    public boolean post(String type, Object eventId, Object account, long amount) {
        return post(type, eventId, account, BigDecimal.valueOf(amount));
    }

    /**
     * Adds an amount to an account, once for each type and event id.
     *
     * @return false if the same entry was posted before, or its reversal came first
     * @throws RefusedException if the entry would overdraw the account, or was refused before
     * @throws ConflictException if the type and event id were used with another account, unit or amount
     */
    public boolean post(String type, Object eventId, Object account, BigDecimal amount) {
        String id = Text.id("event id", eventId);
        String owner = Text.id("account", account);
        String result = call(new Routine("post", Text.id("entry type", type), id, owner, amount)
                .with("unit", unit)
                .with("expires_at", expiresAt)
                .with("memo", memo));
        return isPosted(
                result, entry(type, id), "%s %s would overdraw %s".formatted(amount.toPlainString(), unit, owner));
    }

    /** See {@link #transfer(String, Object, Object, Object, BigDecimal)}. */
    public boolean transfer(String type, Object eventId, Object from, Object to, long amount) {
        return transfer(type, eventId, from, to, BigDecimal.valueOf(amount));
    }

    /** Moves a positive amount, whose points keep their expiry. It ends as a {@link #post} does. */
    public boolean transfer(String type, Object eventId, Object from, Object to, BigDecimal amount) {
        if (expiresAt != null) {
            throw new IllegalStateException("The points of a transfer keep their expiry, so it cannot have a new one.");
        }
        String id = Text.id("event id", eventId);
        String giver = Text.id("account", from);
        String result =
                call(new Routine("transfer", Text.id("entry type", type), id, giver, Text.id("account", to), amount)
                        .with("unit", unit)
                        .with("memo", memo));
        return isPosted(
                result, entry(type, id), "%s %s would overdraw %s".formatted(amount.toPlainString(), unit, giver));
    }

    /** See {@link #refund(String, Object, String, Object, BigDecimal)}. */
    public boolean refund(String type, Object eventId, String ofType, Object ofEventId, long amount) {
        return refund(type, eventId, ofType, ofEventId, BigDecimal.valueOf(amount));
    }

    /**
     * Undoes a positive amount of an earlier entry, in that entry's unit. It ends as a {@link #post} does.
     *
     * @throws RefusedException if that is more than is left of the entry
     * @throws MissingEntryException if the entry has not been posted
     */
    public boolean refund(String type, Object eventId, String ofType, Object ofEventId, BigDecimal amount) {
        String id = Text.id("event id", eventId);
        String ofId = Text.id("event id", ofEventId);
        String result =
                call(new Routine("refund", Text.id("entry type", type), id, Text.id("entry type", ofType), ofId, amount)
                        .with("expires_at", expiresAt)
                        .with("memo", memo));
        if (result.equals("missing")) {
            throw new MissingEntryException(entry(ofType, ofId) + " has not been posted.");
        }
        return isPosted(result, entry(type, id), "it is for more than is left of its entry");
    }

    /** Undoes what is left of a post or a transfer, once, whatever its unit. */
    public Reversed reverse(String type, Object eventId) {
        String result = call(new Routine("reverse", Text.id("entry type", type), Text.id("event id", eventId)));
        return switch (result) {
            case "posted" -> Reversed.POSTED;
            case "duplicate" -> Reversed.DUPLICATE;
            // An exception would roll the transaction back, and the reversal would be forgotten.
            case "missing" -> Reversed.MISSING;
            default -> throw Functions.unexpected(result);
        };
    }

    /** See {@link #recompute(Object, Object, long, BigDecimal)}. */
    public Recomputed recompute(Object account, Object subject, long run, long total) {
        return recompute(account, subject, run, BigDecimal.valueOf(total));
    }

    /**
     * States the total of a subject, which is a named part of the account's balance, as of a run.
     *
     * @throws ConflictException if the same run gave the subject another total
     */
    public Recomputed recompute(Object account, Object subject, long run, BigDecimal total) {
        String result =
                call(new Routine("recompute", Text.id("account", account), Text.id("subject", subject), run, total)
                        .with("unit", unit));
        return switch (result) {
            case "posted" -> Recomputed.POSTED;
            case "unchanged" -> Recomputed.UNCHANGED;
            case "stale" -> Recomputed.STALE;
            case "conflict" ->
                throw new ConflictException(
                        "Run %d gave the subject %s of %s another total.".formatted(run, subject, account));
            default -> throw Functions.unexpected(result);
        };
    }

    /** The balance, which is 0 for an account with no entries. A read-only transaction will do. */
    public long balance(Object account) {
        Routine balance = new Routine("balance", Text.id("account", account)).with("unit", unit);
        return Functions.read(transaction, balance, row -> row.getLong(1));
    }

    /** The {@link #balance}, for a unit with decimal places. */
    public BigDecimal exactBalance(Object account) {
        Routine balance = new Routine("exact_balance", Text.id("account", account)).with("unit", unit);
        return Functions.read(transaction, balance, row -> row.getBigDecimal(1));
    }

    private static boolean isPosted(String result, String entry, String whyRefused) {
        return switch (result) {
            case "posted" -> true;
            case "duplicate", "reversed" -> false;
            case "refused" -> throw new RefusedException(entry + " was refused: " + whyRefused + ".");
            case "conflict" -> throw new ConflictException(entry + " was posted with another account, unit or amount.");
            default -> throw Functions.unexpected(result);
        };
    }

    private String call(Routine routine) {
        return Functions.write(transaction, routine, row -> row.getString(1));
    }

    private static String entry(String type, String eventId) {
        return "The entry " + type + " of the event " + eventId;
    }
}
