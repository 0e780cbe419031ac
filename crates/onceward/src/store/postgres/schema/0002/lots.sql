-- Lots, and what else an entry may have. `store/sqlite/ledger/` has the same rules in Rust.

-- `decimals` is fixed when the balance is created, and gives the scale of its entries and lots.
-- No lot with points left comes before (next_expiry, next_lot), so a search for one skips the spent lots.
-- A balance that has lots or decimals repeats its value in `checked_balance`. A plain write does not, and so fails.
ALTER TABLE onceward.balances
    ADD decimals bigint NOT NULL DEFAULT 0, ADD next_expiry bigint, ADD next_lot bigint, ADD checked_balance bigint,
    ADD CONSTRAINT this_account_needs_a_newer_onceward CHECK (checked_balance = balance) NOT VALID;

CREATE TABLE onceward.units (
    decimals bigint NOT NULL,
    unit     text COLLATE "C" PRIMARY KEY
);

-- Refunds and transfers are stored with the origin 'post', so that one unique index decides every race on a type and
-- event id. A transfer's other side has its origin followed by ' 2'. `shown_as` is the origin that users see.
-- `undone` is what a refund asked for: it moves less if some of the points have expired.
CREATE TABLE onceward.entry_details (
    id          bigint PRIMARY KEY,
    expires_at  bigint,
    undoes      bigint,
    undone      bigint,
    shown_as    text,
    counterpart text COLLATE "C",
    memo        text
);
CREATE INDEX refunds ON onceward.entry_details (undoes) WHERE undoes IS NOT NULL;

-- Only points that expire are in lots. An account in debt has none left in any.
-- `expired` have expired and have not been set against a refund. `owed` were taken back after they had been spent, and
-- `owed_until` is the latest expiry of the points that were taken in their place; the largest number is never.
CREATE TABLE onceward.lots (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    entry_id   bigint NOT NULL,
    expires_at bigint NOT NULL,
    amount     bigint NOT NULL,
    remaining  bigint NOT NULL DEFAULT 0 CHECK (remaining >= 0),
    expired    bigint NOT NULL DEFAULT 0,
    owed       bigint NOT NULL DEFAULT 0,
    owed_until bigint NOT NULL DEFAULT 0,
    account    text COLLATE "C" NOT NULL,
    unit       text COLLATE "C" NOT NULL
);
CREATE INDEX lots_by_entry ON onceward.lots (entry_id);
CREATE INDEX open_lots ON onceward.lots (account, unit, expires_at, id) WHERE remaining > 0;
CREATE INDEX lots_to_expire ON onceward.lots (expires_at) WHERE remaining > 0;

CREATE TABLE onceward.lot_moves (
    entry_id bigint NOT NULL,
    lot_id   bigint NOT NULL,
    amount   bigint NOT NULL
);
CREATE INDEX lot_moves_by_entry ON onceward.lot_moves (entry_id);

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON onceward.entry_details
    FOR EACH STATEMENT EXECUTE FUNCTION onceward.refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON onceward.lot_moves
    FOR EACH STATEMENT EXECUTE FUNCTION onceward.refuse_change();

-- A reversal that comes before its post holds the post's place in the unique index, as a refused row with no account.
-- So they cannot miss each other at any isolation level, and other posts pay nothing. Only such a row can be deleted.
DROP TRIGGER append_only ON onceward.entries;
CREATE TRIGGER append_only BEFORE UPDATE OR TRUNCATE ON onceward.entries
    FOR EACH STATEMENT EXECUTE FUNCTION onceward.refuse_change();
CREATE TRIGGER keep_entries BEFORE DELETE ON onceward.entries
    FOR EACH ROW WHEN (OLD.account <> '') EXECUTE FUNCTION onceward.refuse_change();
CREATE TRIGGER commit_synchronously AFTER DELETE ON onceward.entries
    FOR EACH STATEMENT WHEN (current_setting('synchronous_commit') = 'off') EXECUTE FUNCTION onceward.commit_synchronously();

-- Not the statement's time: a debit that has waited for the account's lock must not spend what expired meanwhile.
CREATE FUNCTION onceward.clock_ms() RETURNS bigint LANGUAGE sql VOLATILE AS $$
    SELECT floor(date_part('epoch', clock_timestamp()) * 1000)::bigint
$$;

-- An amount in a unit's smallest steps: 1.5 with one decimal place is 15.
CREATE FUNCTION onceward.steps(a onceward.balances, what text, amount numeric) RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF a.decimals = 0 AND amount <> trunc(amount) THEN
        RAISE invalid_parameter_value USING MESSAGE =
            format('the %s is %s, which is not a whole number; round it, or use a unit with decimal places', what, amount);
    ELSIF amount <> trunc(amount, a.decimals::integer) THEN
        RAISE invalid_parameter_value
        USING MESSAGE = format('the %s is %s, but the decimal places of %s are %s', what, amount, a.unit, a.decimals);
    END IF;
    RETURN onceward.whole(what, trim_scale(amount * trunc(10::numeric ^ a.decimals)));
END $$;

CREATE FUNCTION onceward.in_units(steps numeric, decimals bigint) RETURNS numeric LANGUAGE sql IMMUTABLE AS $$
    SELECT trim_scale(steps * ('1e-' || decimals)::numeric)
$$;

-- The functions below work on `a`, a locked balance, and return it changed. `save_account` then stores it.

CREATE FUNCTION onceward.open_lots(a onceward.balances) RETURNS SETOF onceward.lots LANGUAGE sql STABLE AS $$
    SELECT * FROM onceward.lots AS l
    WHERE l.account = a.account AND l.unit = a.unit AND l.remaining > 0 AND (l.expires_at, l.id) >= (a.next_expiry, a.next_lot)
    ORDER BY l.expires_at, l.id
$$;

CREATE FUNCTION onceward.move_lot(entry bigint, lot bigint, change bigint, expiring bigint DEFAULT 0) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE onceward.lots SET remaining = remaining + change, expired = expired + expiring WHERE id = lot;
    INSERT INTO onceward.lot_moves VALUES (entry, lot, change);
END $$;

-- Expires each lot that is due. Its entry has the lot's time, or `not_before` if that is later.
CREATE FUNCTION onceward.expire(INOUT a onceward.balances, now bigint, not_before bigint DEFAULT 0) LANGUAGE plpgsql AS $$
DECLARE
    lot onceward.lots;
    entry bigint;
BEGIN
    IF a.next_expiry IS NULL OR a.next_expiry > now THEN
        RETURN;
    END IF;
    FOR lot IN SELECT * FROM onceward.open_lots(a) LOOP
        a.next_expiry := lot.expires_at;
        a.next_lot := lot.id;
        IF lot.expires_at > now THEN
            RETURN;
        END IF;
        INSERT INTO onceward.entries (origin, account, unit, amount, created_at)
        VALUES ('expiry', a.account, a.unit, -lot.remaining, greatest(lot.expires_at, not_before)) RETURNING id INTO entry;
        PERFORM onceward.move_lot(entry, lot.id, -lot.remaining, lot.remaining);
        a.balance := a.balance - lot.remaining;
    END LOOP;
    a.next_expiry := NULL;
END $$;

CREATE FUNCTION onceward.lock_account(account text, unit text) RETURNS onceward.balances LANGUAGE sql AS $$
    INSERT INTO onceward.balances AS b (account, unit, decimals)
    VALUES (
        onceward.checked('account', $1, 255), onceward.checked('unit', $2, 100),
        coalesce((SELECT u.decimals FROM onceward.units AS u WHERE u.unit = $2), 0)
    )
    ON CONFLICT ON CONSTRAINT balances_pkey DO UPDATE SET balance = b.balance
    RETURNING b.*
$$;

CREATE FUNCTION onceward.save_account(a onceward.balances) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE onceward.balances AS b SET balance = a.balance, next_expiry = a.next_expiry, next_lot = a.next_lot,
        checked_balance = CASE WHEN a.next_expiry IS NOT NULL OR a.decimals > 0 THEN a.balance END
    WHERE b.account = a.account AND b.unit = a.unit;
END $$;

-- Adds points that never expire, or with a negative amount takes points that are in no lot.
CREATE FUNCTION onceward.add_lasting(INOUT a onceward.balances, amount numeric) LANGUAGE plpgsql AS $$
BEGIN
    a.balance := onceward.whole('balance', a.balance + amount);
END $$;

-- Takes from the lots that expire soonest, then from the points that never expire, and then leaves a debt.
CREATE FUNCTION onceward.spend(INOUT a onceward.balances, entry bigint, amount numeric) LANGUAGE plpgsql AS $$
DECLARE
    lot onceward.lots;
    part bigint;
BEGIN
    a := onceward.add_lasting(a, -amount);
    IF a.next_expiry IS NULL THEN
        RETURN;
    END IF;
    FOR lot IN SELECT * FROM onceward.open_lots(a) LOOP
        a.next_expiry := lot.expires_at;
        a.next_lot := lot.id;
        part := least(amount, lot.remaining);
        IF part > 0 THEN
            PERFORM onceward.move_lot(entry, lot.id, -part);
        END IF;
        IF part < lot.remaining THEN
            RETURN;
        END IF;
        amount := amount - part;
    END LOOP;
    a.next_expiry := NULL;
END $$;

-- Puts points into a lot. They repay a debt first, unless the lot has expired: then they expire at once.
CREATE FUNCTION onceward.fill_lot(INOUT a onceward.balances, entry bigint, lot onceward.lots, amount bigint, now bigint)
LANGUAGE plpgsql AS $$
DECLARE
    kept bigint := CASE WHEN lot.expires_at > now THEN amount + least(a.balance, 0) ELSE amount END;
BEGIN
    a := onceward.add_lasting(a, amount);
    IF kept > 0 THEN
        PERFORM onceward.move_lot(entry, lot.id, kept);
        IF a.next_expiry IS NULL OR (lot.expires_at, lot.id) < (a.next_expiry, a.next_lot) THEN
            a.next_expiry := lot.expires_at;
            a.next_lot := lot.id;
        END IF;
        a := onceward.expire(a, now, now);
    END IF;
END $$;

-- Adds new points, which with a NULL `expires_at` never expire.
CREATE FUNCTION onceward.earn(INOUT a onceward.balances, entry bigint, amount bigint, expires_at bigint, now bigint)
LANGUAGE plpgsql AS $$
DECLARE
    lot onceward.lots;
BEGIN
    IF expires_at IS NULL OR amount = 0 THEN
        a := onceward.add_lasting(a, amount);
        RETURN;
    END IF;
    INSERT INTO onceward.lots (entry_id, account, unit, expires_at, amount)
    VALUES (entry, a.account, a.unit, earn.expires_at, earn.amount) RETURNING * INTO lot;
    a := onceward.fill_lot(a, entry, lot, amount, now);
END $$;

-- The part of each lot in undoing `amount` of an entry, of which `undone` is undone already. The points that expire
-- last are undone first, so that what stays is what a smaller entry would have done. The rest never expire.
CREATE FUNCTION onceward.parts_to_undo(e onceward.entries, undone numeric, amount numeric)
RETURNS TABLE (lot onceward.lots, part bigint) LANGUAGE sql STABLE AS $$
    SELECT l, part::bigint FROM (
        SELECT l, size, sum(size) OVER (ORDER BY (l).expires_at, (l).id) AS upto FROM (
            SELECT l, l.amount AS size FROM onceward.lots AS l WHERE l.entry_id = e.id AND e.amount > 0
            UNION ALL
            SELECT l, -m.amount FROM onceward.lot_moves AS m JOIN onceward.lots AS l ON l.id = m.lot_id
            WHERE m.entry_id = e.id AND e.amount < 0
        ) AS sizes
    ) AS running, LATERAL (SELECT abs(e.amount::numeric) - $2 AS top) AS t,
        LATERAL (SELECT least(upto, top) - greatest(upto - size, top - $3) AS part) AS p
    WHERE part > 0 ORDER BY upto
$$;

-- What undoing moves. Points of a credit that have expired are not taken back again.
CREATE FUNCTION onceward.change_of_undoing(e onceward.entries, undone numeric, amount numeric) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT onceward.whole('amount', CASE WHEN e.amount < 0 THEN $3 ELSE (
        SELECT coalesce(sum(least(greatest(part - (lot).remaining, 0), (lot).expired)), 0) - $3
        FROM onceward.parts_to_undo(e, $2, $3)
    ) END)
$$;

-- Takes back points that never expire. Those that are spent are taken like a debit.
CREATE FUNCTION onceward.take_back_lasting(INOUT a onceward.balances, entry bigint, amount numeric) LANGUAGE plpgsql AS $$
DECLARE
    unspent numeric := least(amount, greatest(a.balance - (SELECT coalesce(sum(remaining), 0) FROM onceward.open_lots(a)), 0));
BEGIN
    a := onceward.spend(onceward.add_lasting(a, -unspent), entry, amount - unspent);
END $$;

-- Undoes part of the credit `e`. Of each lot it takes what is left, then forgives what has expired, and then takes what
-- was spent like a debit.
CREATE FUNCTION onceward.take_back(INOUT a onceward.balances, entry bigint, e onceward.entries, undone numeric, amount numeric)
LANGUAGE plpgsql AS $$
DECLARE
    share record;
    unspent bigint;
    forgiven bigint;
    lasting numeric := amount;
    spent numeric := 0;
    spent_lots bigint[];
BEGIN
    FOR share IN SELECT * FROM onceward.parts_to_undo(e, undone, amount) LOOP
        unspent := least(share.part, (share.lot).remaining);
        forgiven := least(share.part - unspent, (share.lot).expired);
        UPDATE onceward.lots SET expired = expired - forgiven, owed = owed + share.part - unspent - forgiven
        WHERE id = (share.lot).id;
        IF unspent > 0 THEN
            PERFORM onceward.move_lot(entry, (share.lot).id, -unspent);
        END IF;
        IF share.part > unspent + forgiven THEN
            spent_lots := spent_lots || (share.lot).id;
        END IF;
        a.balance := a.balance - unspent;
        spent := spent + share.part - unspent - forgiven;
        lasting := lasting - share.part;
    END LOOP;
    IF lasting > 0 THEN
        a := onceward.take_back_lasting(a, entry, lasting);
    END IF;
    UPDATE onceward.lots SET owed_until = greatest(owed_until, coalesce((
        SELECT expires_at FROM (SELECT expires_at, sum(remaining) OVER (ORDER BY expires_at) AS upto FROM onceward.open_lots(a)) AS l
        WHERE upto >= spent LIMIT 1
    ), 9223372036854775807)) WHERE id = ANY (spent_lots);
    a := onceward.spend(a, entry, spent);
END $$;

-- Undoes part of the debit `e`: its points return to their lots. Where other points have been taken back in their place,
-- they replace those. Points that have expired meanwhile expire at once, unless they get a new `expires_at`.
CREATE FUNCTION onceward.give_back(
    INOUT a onceward.balances, entry bigint, e onceward.entries, undone numeric, amount numeric, expires_at bigint, now bigint
) LANGUAGE plpgsql AS $$
DECLARE
    share record;
    repaid bigint;
    lasting numeric := amount;
    renewed bigint := 0;
BEGIN
    FOR share IN SELECT * FROM onceward.parts_to_undo(e, undone, amount) LOOP
        repaid := least(share.part, (share.lot).owed);
        UPDATE onceward.lots SET owed = owed - repaid, owed_until = CASE WHEN owed > repaid THEN owed_until ELSE 0 END
        WHERE id = (share.lot).id AND repaid > 0;
        lasting := lasting - share.part;
        IF (share.lot).owed_until = 9223372036854775807 THEN
            lasting := lasting + repaid;
        ELSIF (share.lot).owed_until <= now AND expires_at IS NOT NULL THEN
            renewed := renewed + repaid;
        ELSE
            a := onceward.earn(a, entry, repaid, (share.lot).owed_until, now);
        END IF;
        IF (share.lot).expires_at <= now AND expires_at IS NOT NULL THEN
            renewed := renewed + share.part - repaid;
        ELSE
            a := onceward.fill_lot(a, entry, share.lot, share.part - repaid, now);
        END IF;
    END LOOP;
    a := onceward.add_lasting(onceward.earn(a, entry, renewed, expires_at, now), lasting);
END $$;

-- Expires the due lots of up to `most` accounts, and returns how many accounts that was.
CREATE FUNCTION onceward.expire_accounts(most bigint) RETURNS bigint LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    now bigint := onceward.clock_ms();
    a onceward.balances;
    done bigint := 0;
BEGIN
    FOR a IN
        SELECT * FROM onceward.balances WHERE (account, unit) IN (
            SELECT account, unit FROM onceward.lots WHERE remaining > 0 AND expires_at <= now ORDER BY expires_at LIMIT most
        ) FOR UPDATE SKIP LOCKED
    LOOP
        PERFORM onceward.save_account(onceward.expire(a, now));
        done := done + 1;
    END LOOP;
    RETURN done;
END $$;

-- A balance without the lots that have expired by `now`, whether or not their entries are written yet.
CREATE FUNCTION onceward.unexpired(a onceward.balances, now bigint) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT a.balance - CASE
        WHEN a.next_expiry <= now THEN (SELECT coalesce(sum(remaining), 0)::bigint FROM onceward.open_lots(a) WHERE expires_at <= now)
        ELSE 0
    END
$$;

CREATE OR REPLACE FUNCTION onceward.balance(account text, unit text DEFAULT 'points') RETURNS bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    exact numeric := onceward.exact_balance(account, unit);
BEGIN
    IF scale(exact) > 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('the balance is %s %s; read it with exact_balance', exact, unit);
    END IF;
    RETURN exact;
END $$;

CREATE FUNCTION onceward.exact_balance(account text, unit text DEFAULT 'points') RETURNS numeric
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN coalesce((
        SELECT onceward.in_units(onceward.unexpired(b, onceward.clock_ms()), b.decimals) FROM onceward.balances AS b
        WHERE b.account = onceward.checked('account', $1, 255) AND b.unit = onceward.checked('unit', $2, 100)
    ), 0);
END $$;

CREATE VIEW onceward.entry_records AS
SELECT e.id, e.created_at, e.account, e.unit, e.amount, coalesce(d.shown_as, e.origin) AS origin, e.type, e.event_id,
    e.subject, e.run, (SELECT b.decimals FROM onceward.balances AS b WHERE b.account = e.account AND b.unit = e.unit),
    d.expires_at, d.counterpart, d.memo, undone.type AS of_type, undone.event_id AS of_event_id
FROM onceward.entries AS e LEFT JOIN onceward.entry_details AS d USING (id)
    LEFT JOIN onceward.entries AS undone ON undone.id = d.undoes
WHERE NOT e.refused;

-- `amount` cannot change its type, so it is NULL where it would be wrong.
CREATE OR REPLACE VIEW onceward.ledger_entries AS
SELECT id, to_timestamp(created_at / 1000.0) AS created_at, account, unit,
    CASE WHEN decimals = 0 THEN amount END AS amount, origin COLLATE "C", type, event_id, subject, run,
    trim_scale(amount * ('1e-' || decimals)::numeric) AS exact_amount, to_timestamp(expires_at / 1000.0) AS expires_at,
    memo, counterpart, of_type, of_event_id
FROM onceward.entry_records;

CREATE VIEW onceward.ledger_lots AS
SELECT l.id, l.entry_id, account, unit, to_timestamp(l.expires_at / 1000.0) AS expires_at,
    trim_scale(l.remaining * ('1e-' || b.decimals)::numeric) AS remaining
FROM onceward.lots AS l JOIN onceward.balances AS b USING (account, unit)
WHERE l.remaining > 0 AND l.expires_at > date_part('epoch', statement_timestamp()) * 1000;
