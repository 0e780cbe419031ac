-- Every call of the ledger, on any account. `ledger.sql` has the quicker way for plain posts.

-- The result for a call whose type and event id `first` has used. NULL if `first` is an early reversal.
CREATE FUNCTION onceward.result_of_repeat(
    first onceward.entries, account text, unit text, amount numeric, undoes bigint DEFAULT NULL, counterpart text DEFAULT NULL
) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    d onceward.entry_details;
BEGIN
    SELECT * INTO d FROM onceward.entry_details WHERE id = first.id;
    RETURN CASE
        WHEN first.account = '' THEN NULL
        WHEN (first.account, first.unit, coalesce(d.undone, first.amount), d.undoes, d.counterpart)
            IS DISTINCT FROM (account, unit, amount, undoes, counterpart) THEN 'conflict'
        WHEN first.refused THEN 'refused'
        ELSE 'duplicate'
    END;
END $$;

CREATE FUNCTION onceward.posted(type text, event_id text, origin text DEFAULT 'post') RETURNS onceward.entries
LANGUAGE sql STABLE AS $$
    SELECT * FROM onceward.entries AS e WHERE e.type = $1 AND e.event_id = $2 AND e.origin = $3
$$;

CREATE FUNCTION onceward.details(memo text, expires_at timestamptz) RETURNS onceward.entry_details LANGUAGE plpgsql STABLE AS $$
DECLARE
    d onceward.entry_details;
BEGIN
    IF memo <> '' THEN
        d.memo := onceward.checked('memo', memo, 1000);
    END IF;
    IF expires_at NOT BETWEEN '2000-01-01Z' AND '9999-12-30Z' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'expires_at must be in the years 2000 to 9999; leave it out for never';
    END IF;
    d.expires_at := floor(extract(epoch FROM expires_at) * 1000);
    RETURN d;
END $$;

-- Appends an entry, and leaves the balance to its caller. Returns its id, or NULL if its name is taken.
CREATE FUNCTION onceward.append(
    a onceward.balances, origin text, type text, event_id text, amount bigint, d onceward.entry_details, now bigint,
    refused boolean DEFAULT false
) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    d.id := NULL;
    INSERT INTO onceward.entries (origin, type, event_id, account, unit, amount, refused, created_at)
    VALUES ($2, onceward.checked('entry type', $3, 100), onceward.checked('event id', $4, 500), a.account, a.unit, $5, $8, now)
    ON CONFLICT DO NOTHING RETURNING id INTO d.id;
    IF FOUND AND coalesce(d.shown_as, d.memo, d.expires_at::text) IS NOT NULL THEN
        INSERT INTO onceward.entry_details SELECT d.*;
    END IF;
    RETURN d.id;
END $$;

-- Appends a call's first entry. `result` is NULL if the call goes on to move the points.
CREATE FUNCTION onceward.begin_call(
    a onceward.balances, type text, event_id text, amount bigint, d onceward.entry_details, now bigint, is_refused boolean,
    OUT entry bigint, OUT result text
) LANGUAGE plpgsql AS $$
DECLARE
    first onceward.entries;
BEGIN
    LOOP
        entry := onceward.append(a, 'post', type, event_id, amount, d, now, is_refused);
        EXIT WHEN entry IS NOT NULL;
        first := onceward.posted(type, event_id);
        IF first.account <> '' THEN
            result := onceward.result_of_repeat(first, a.account, a.unit, coalesce(d.undone, amount), d.undoes, d.counterpart);
            RETURN;
        END IF;
        DELETE FROM onceward.entries WHERE id = first.id;
        IF FOUND THEN
            result := 'reversed';
            -- A refund cannot be reversed, so one that was cancelled beforehand is refused.
            is_refused := is_refused OR d.undoes IS NOT NULL;
        END IF;
    END LOOP;
    IF is_refused THEN
        result := 'refused';
    END IF;
END $$;

CREATE FUNCTION onceward.post_entry(
    type text, event_id text, account text, amount numeric, unit text, expires_at timestamptz, memo text, may_overdraw boolean
) RETURNS text LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    d onceward.entry_details := onceward.details(memo, expires_at);
    a onceward.balances := onceward.lock_account(account, unit);
    change bigint := onceward.steps(a, 'amount', amount);
    now bigint := onceward.clock_ms();
    call record;
BEGIN
    IF change < 0 AND expires_at IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'only a credit or a refund can have an expires_at';
    END IF;
    a := onceward.expire(a, now);
    call := onceward.begin_call(a, type, event_id, change, d, now, NOT may_overdraw AND onceward.overdraws(a.balance, change));
    IF call.result = 'reversed' THEN
        PERFORM onceward.append(a, 'reversal', type, event_id, onceward.whole('amount', -change::numeric), NULL, now);
    ELSIF call.result IS NULL AND change < 0 THEN
        a := onceward.spend(a, call.entry, -change::numeric);
    ELSIF call.result IS NULL THEN
        a := onceward.earn(a, call.entry, change, d.expires_at, now);
    END IF;
    PERFORM onceward.save_account(a);
    RETURN coalesce(call.result, 'posted');
END $$;

-- Locks one balance, or two in the order of their names, so that crossing transfers cannot deadlock.
CREATE FUNCTION onceward.lock_sides(account text, other_account text, unit text) RETURNS onceward.balances[]
LANGUAGE plpgsql AS $$
DECLARE
    sides onceward.balances[];
BEGIN
    IF other_account COLLATE "C" < account THEN
        sides[2] := onceward.lock_account(other_account, unit);
    END IF;
    sides[1] := onceward.lock_account(account, unit);
    IF other_account COLLATE "C" > account THEN
        sides[2] := onceward.lock_account(other_account, unit);
    END IF;
    RETURN sides;
END $$;

CREATE FUNCTION onceward.positive(amount numeric) RETURNS numeric LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF amount IS NULL OR amount <= 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('the amount must be positive, but is %s', coalesce(amount::text, 'NULL'));
    END IF;
    RETURN amount;
END $$;

CREATE FUNCTION onceward.transfer(
    type text, event_id text, from_account text, to_account text, amount numeric, unit text DEFAULT 'points', memo text DEFAULT NULL
) RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    d onceward.entry_details := onceward.details(memo, NULL);
    sides onceward.balances[] := onceward.lock_sides(from_account, onceward.checked('account', to_account, 255), unit);
    now bigint := onceward.clock_ms();
    giver onceward.balances := onceward.expire(sides[1], now);
    taker onceward.balances := onceward.expire(sides[2], now);
    moved bigint := onceward.steps(giver, 'amount', onceward.positive(amount));
    call record;
    entry bigint;
    part record;
BEGIN
    IF from_account = to_account THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a transfer needs two different accounts';
    ELSIF giver.decimals <> taker.decimals THEN
        RAISE invalid_parameter_value USING MESSAGE = 'one of the accounts was opened before its unit had decimal places';
    END IF;
    d.shown_as := 'transfer';
    d.counterpart := to_account;
    call := onceward.begin_call(giver, type, event_id, -moved, d, now, onceward.overdraws(giver.balance, -moved));
    d.counterpart := from_account;
    IF call.result = 'reversed' THEN
        PERFORM onceward.append(taker, 'post 2', type, event_id, moved, d, now);
        d.shown_as := 'reversal';
        d.memo := NULL;
        PERFORM onceward.append(taker, 'reversal 2', type, event_id, -moved, d, now);
        d.counterpart := to_account;
        PERFORM onceward.append(giver, 'reversal', type, event_id, moved, d, now);
    ELSIF call.result IS NULL THEN
        giver := onceward.spend(giver, call.entry, moved);
        entry := onceward.append(taker, 'post 2', type, event_id, moved, d, now);
        FOR part IN
            SELECT l.expires_at, sum(-m.amount)::bigint AS amount
            FROM onceward.lot_moves AS m JOIN onceward.lots AS l ON l.id = m.lot_id
            WHERE m.entry_id = call.entry GROUP BY 1 ORDER BY 1
        LOOP
            taker := onceward.earn(taker, entry, part.amount, part.expires_at, now);
            moved := moved - part.amount;
        END LOOP;
        taker := onceward.add_lasting(taker, moved);
    END IF;
    PERFORM onceward.save_account(giver), onceward.save_account(taker);
    RETURN coalesce(call.result, 'posted');
END $$;

-- Undoes `amount` of `first`, or with NULL all that is left of it, as a reversal. A transfer is undone on both sides.
CREATE FUNCTION onceward.undo(first onceward.entries, type text, event_id text, amount numeric, d onceward.entry_details)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    was onceward.entry_details := (SELECT x FROM onceward.entry_details AS x WHERE x.id = first.id);
    sides onceward.balances[] := onceward.lock_sides(first.account, was.counterpart, first.unit);
    now bigint := onceward.clock_ms();
    origin text := CASE WHEN amount IS NULL THEN 'reversal' ELSE 'post' END;
    is_reversed boolean := (onceward.posted(first.type, first.event_id, 'reversal')).id IS NOT NULL;
    undone numeric := (
        SELECT coalesce(sum(x.undone), 0) FROM onceward.entry_details AS x JOIN onceward.entries AS e USING (id)
        WHERE x.undoes = first.id AND e.origin = 'post' AND NOT e.refused
    );
    rest numeric := abs(first.amount::numeric) - undone;
    side onceward.entries := first;
    a onceward.balances;
    entry bigint;
    result text;
BEGIN
    IF was.undoes IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a refund cannot be undone; post its amount again';
    ELSIF amount IS NULL AND is_reversed THEN
        RETURN 'duplicate';
    ELSIF amount IS NOT NULL THEN
        d.undoes := first.id;
        d.undone := onceward.steps(sides[1], 'amount', amount);
    END IF;
    amount := coalesce(d.undone, rest);
    d.shown_as := CASE WHEN d.undoes IS NOT NULL THEN 'refund' WHEN was.counterpart IS NOT NULL THEN 'reversal' END;
    d.counterpart := was.counterpart;
    -- Taking points back gives them no expiry.
    d.expires_at := CASE WHEN first.amount < 0 THEN d.expires_at END;
    FOREACH a IN ARRAY sides LOOP
        a := onceward.expire(a, now);
        IF origin = 'post' THEN
            SELECT * INTO entry, result FROM onceward.begin_call(
                a, type, event_id, onceward.change_of_undoing(side, undone, amount), d, now, is_reversed OR amount > rest
            );
        ELSE
            entry := onceward.append(a, origin, type, event_id, onceward.change_of_undoing(side, undone, amount), d, now);
        END IF;
        IF result IS NULL AND side.amount < 0 THEN
            a := onceward.give_back(a, entry, side, undone, amount, d.expires_at, now);
        ELSIF result IS NULL THEN
            a := onceward.take_back(a, entry, side, undone, amount);
        END IF;
        PERFORM onceward.save_account(a);
        EXIT WHEN result IS NOT NULL OR was.counterpart IS NULL;
        side := onceward.posted(first.type, first.event_id, 'post 2');
        origin := origin || ' 2';
        d.counterpart := first.account;
    END LOOP;
    RETURN coalesce(result, 'posted');
END $$;

CREATE FUNCTION onceward.refund(
    type text, event_id text, of_type text, of_event_id text, amount numeric,
    expires_at timestamptz DEFAULT NULL, memo text DEFAULT NULL
) RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    d onceward.entry_details := onceward.details(memo, expires_at);
    first onceward.entries :=
        onceward.posted(onceward.checked('entry type', of_type, 100), onceward.checked('event id', of_event_id, 500));
BEGIN
    PERFORM onceward.check_text('entry type', type, 100), onceward.check_text('event id', event_id, 500), onceward.positive(amount);
    IF first.refused IS FALSE THEN
        RETURN onceward.undo(first, type, event_id, amount, d);
    END IF;
    RETURN CASE WHEN (onceward.posted(type, event_id)).account <> '' THEN 'conflict' ELSE 'missing' END;
END $$;

CREATE FUNCTION onceward.reverse_entry(type text, event_id text, remembers boolean) RETURNS text
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    first onceward.entries;
BEGIN
    PERFORM onceward.check_text('entry type', type, 100), onceward.check_text('event id', event_id, 500);
    IF remembers THEN
        IF current_setting('synchronous_commit') = 'off' THEN
            PERFORM set_config('synchronous_commit', 'on', true);
        END IF;
        INSERT INTO onceward.entries (origin, type, event_id, account, unit, amount, refused)
        VALUES ('post', $1, $2, '', '', 0, true) ON CONFLICT DO NOTHING;
    END IF;
    first := onceward.posted(type, event_id);
    RETURN CASE WHEN first.refused IS FALSE THEN onceward.undo(first, type, event_id, NULL, NULL) ELSE 'missing' END;
END $$;

CREATE OR REPLACE FUNCTION onceward.reverse(type text, event_id text)
RETURNS text LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT onceward.reverse_entry(type, event_id, true)
$$;

CREATE OR REPLACE FUNCTION onceward.recompute(account text, subject text, run numeric, total numeric, unit text DEFAULT 'points')
RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    a onceward.balances := onceward.lock_account(account, unit);
    now bigint := onceward.clock_ms();
    latest onceward.subjects;
    difference bigint;
    entry bigint;
BEGIN
    PERFORM onceward.check_text('subject', subject, 255), onceward.whole('run', run);
    total := onceward.steps(a, 'total', total);
    SELECT * INTO latest FROM onceward.subjects AS s WHERE s.account = $1 AND s.unit = $5 AND s.subject = $2;
    IF run < latest.run THEN
        RETURN 'stale';
    ELSIF run = latest.run THEN
        RETURN CASE WHEN total = latest.total THEN 'unchanged' ELSE 'conflict' END;
    END IF;
    INSERT INTO onceward.subjects (account, unit, subject, run, total) VALUES ($1, $5, $2, $3, $4)
    ON CONFLICT ON CONSTRAINT subjects_pkey DO UPDATE SET run = excluded.run, total = excluded.total;
    difference := onceward.whole('difference', total - coalesce(latest.total, 0));
    a := onceward.expire(a, now);
    IF difference <> 0 THEN
        INSERT INTO onceward.entries (origin, account, unit, subject, run, amount, created_at)
        VALUES ('recompute', $1, $5, $2, $3, difference, now) RETURNING id INTO entry;
        a := CASE WHEN difference > 0 THEN onceward.add_lasting(a, difference)
            ELSE onceward.take_back_lasting(a, entry, -difference::numeric) END;
    END IF;
    PERFORM onceward.save_account(a);
    RETURN CASE WHEN difference = 0 THEN 'unchanged' ELSE 'posted' END;
END $$;

-- Declaring the same again is no error, so an application can do this at each start.
CREATE FUNCTION onceward.declare_unit(unit text, decimals bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    declared bigint;
BEGIN
    IF decimals IS NULL OR decimals NOT BETWEEN 1 AND 9 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a unit may have from 1 to 9 decimal places';
    END IF;
    INSERT INTO onceward.units (unit, decimals) VALUES (onceward.checked('unit', $1, 100), $2) ON CONFLICT DO NOTHING;
    IF FOUND THEN
        declared := CASE WHEN EXISTS (SELECT FROM onceward.balances AS b WHERE b.unit = $1) THEN 0 ELSE $2 END;
    ELSE
        SELECT u.decimals INTO declared FROM onceward.units AS u WHERE u.unit = $1;
    END IF;
    IF declared <> decimals THEN
        RAISE invalid_parameter_value
        USING MESSAGE = format('the unit %s is in use, and its decimal places are %s; choose another name', unit, declared);
    END IF;
END $$;

DROP FUNCTION onceward.lock_balance, onceward.set_balance;
