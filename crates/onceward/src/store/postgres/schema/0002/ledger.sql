-- Every writer of an entry has created its balance, and checking that costs a query for each row.
ALTER TABLE onceward.entries DROP CONSTRAINT entries_account_unit_fkey;

-- Plain posts: whole amounts with no expiry or memo, on accounts with no lots or decimal places. `post` writes one and
-- `post_all` writes many, each with the fewest statements that it can.
CREATE FUNCTION onceward.overdraws(balance numeric, amount numeric) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT amount < 0 AND balance + amount < 0
$$;

ALTER FUNCTION onceward.post RENAME TO old_post;

-- It looks for an earlier entry only after the insert has met one. A read of the index would make serializable
-- transactions with different event ids conflict.
CREATE FUNCTION onceward.post(
    type text, event_id text, account text, amount numeric, unit text DEFAULT 'points',
    expires_at timestamptz DEFAULT NULL, memo text DEFAULT NULL
) RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    change bigint := CASE WHEN scale(amount) = 0 AND abs(amount) <= 9223372036854775807 THEN amount END;
    held bigint;
    is_new boolean;
    is_refused boolean;
    result text;
BEGIN
    IF change IS NOT NULL AND expires_at IS NULL AND memo IS NULL THEN
        -- Most entries are posted, so the write that locks the balance also adds the amount, if the sum fits.
        INSERT INTO onceward.balances AS b (account, unit, balance)
        VALUES (onceward.checked('account', post.account, 255), onceward.checked('unit', post.unit, 100), change)
        ON CONFLICT ON CONSTRAINT balances_pkey DO UPDATE SET balance = b.balance + change
        WHERE b.checked_balance IS NULL AND b.balance + amount BETWEEN -9223372036854775808 AND 9223372036854775807
        RETURNING b.balance - change, xmax = 0 INTO held, is_new;
    END IF;
    -- Only a new balance has to ask for its unit's decimal places.
    IF is_new THEN
        IF EXISTS (SELECT FROM onceward.units AS u WHERE u.unit = post.unit) THEN
            DELETE FROM onceward.balances AS b WHERE b.account = post.account AND b.unit = post.unit;
            held := NULL;
        END IF;
    END IF;
    IF held IS NOT NULL THEN
        is_refused := onceward.overdraws(held, amount);
        INSERT INTO onceward.entries (origin, type, event_id, account, unit, amount, refused)
        VALUES (
            'post', onceward.checked('entry type', post.type, 100), onceward.checked('event id', post.event_id, 500),
            post.account, post.unit, change, is_refused
        )
        ON CONFLICT DO NOTHING;
        IF FOUND AND NOT is_refused THEN
            RETURN 'posted';
        END IF;
        result := CASE WHEN FOUND THEN 'refused' END;
        UPDATE onceward.balances AS b SET balance = held WHERE b.account = post.account AND b.unit = post.unit;
        result := coalesce(result, (
            SELECT onceward.result_of_repeat(e, post.account, post.unit, post.amount) FROM onceward.entries AS e
            WHERE e.type = post.type AND e.event_id = post.event_id AND e.origin = 'post'
        ));
    END IF;
    RETURN coalesce(result, onceward.post_entry(type, event_id, account, amount, unit, expires_at, memo, false));
END $$;

CALL onceward.replace_function('onceward.old_post', 'onceward.post');

-- Posts entries in order, and returns the result of each. The entries of a group are posted together or not at all:
-- if one is refused or in conflict, the others get NULL, and nothing of the group is stored. `group_starts` holds the
-- place of each group's first entry. It returns NULL, and posts nothing, if any entry turns out not to be plain.
--
-- `accounts` and `units` list each balance once, sorted so that two batches cannot deadlock. `slots` holds the place
-- in that list of each entry's balance. `expected_changes` is a guess for each balance, which saves a write if it is
-- right and is corrected if it is not.
CREATE FUNCTION onceward.post_all(
    accounts text[], units text[], expected_changes bigint[],
    group_starts bigint[], types text[], event_ids text[], slots bigint[], amounts bigint[], may_overdraw boolean[]
) RETURNS text[] LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    written bigint[];
    held numeric[];
    results text[];
    stopped_group bigint;
    new_slots bigint[];
BEGIN
    IF EXISTS (SELECT FROM onceward.units AS u WHERE u.unit = ANY (post_all.units)) THEN
        RETURN NULL;
    END IF;
    -- Creates or locks each balance, and adds the expected change in the same write. Only a row that was just inserted
    -- has no xmax. FULL rules out a nested loop.
    WITH locked AS (
        INSERT INTO onceward.balances AS b (account, unit, balance) SELECT * FROM unnest(accounts, units, expected_changes)
        ON CONFLICT (account, unit) DO UPDATE SET balance = b.balance + excluded.balance WHERE b.checked_balance IS NULL
        RETURNING account, unit, balance, xmax = 0 AS is_new
    )
    SELECT array_agg(balance ORDER BY slot), array_agg(balance - change ORDER BY slot), array_agg(slot) FILTER (WHERE is_new)
    INTO written, held, new_slots
    FROM locked FULL JOIN unnest(accounts, units, expected_changes) WITH ORDINALITY AS given(account, unit, change, slot)
        USING (account, unit);

    results := ARRAY(
        SELECT (
            SELECT coalesce(onceward.result_of_repeat(e, accounts[slots[place]], units[slots[place]], amounts[place]), 'reversed')
            FROM onceward.entries AS e WHERE type = types[place] AND event_id = event_ids[place] AND origin = 'post'
        )
        FROM generate_subscripts(types, 1) AS place
    );

    IF array_position(written, NULL) IS NOT NULL OR 'reversed' = ANY (results) THEN
        UPDATE onceward.balances SET balance = held[slot] FROM generate_subscripts(accounts, 1) AS slot
        WHERE written[slot] <> held[slot] AND account = ANY (ARRAY[accounts[slot]]) AND unit = units[slot];
        RETURN NULL;
    END IF;

    FOR n IN 1..cardinality(types) LOOP
        IF group_starts[n] = stopped_group THEN
            results[n] := NULL;
        ELSIF results[n] IS NULL AND NOT may_overdraw[n] AND onceward.overdraws(held[slots[n]], amounts[n]) THEN
            results[n] := 'refused';
        ELSIF results[n] IS NULL THEN
            results[n] := 'posted';
            held[slots[n]] := onceward.whole('balance', held[slots[n]] + amounts[n]);
        END IF;
        IF results[n] IN ('refused', 'conflict') THEN
            stopped_group := group_starts[n];
            FOR earlier IN stopped_group..n - 1 LOOP
                IF results[earlier] = 'posted' THEN
                    held[slots[earlier]] := held[slots[earlier]] - amounts[earlier];
                END IF;
                results[earlier] := NULL;
            END LOOP;
        END IF;
    END LOOP;

    -- This fails if another transaction has just posted one of the entries to another account.
    INSERT INTO onceward.entries (origin, type, event_id, account, unit, amount)
    SELECT 'post', types[place], event_ids[place], accounts[slots[place]], units[slots[place]], amounts[place]
    FROM unnest(array_positions(results, 'posted')) AS place;
    UPDATE onceward.balances SET balance = held[slot] FROM generate_subscripts(accounts, 1) AS slot
    WHERE written[slot] <> held[slot] AND account = ANY (ARRAY[accounts[slot]]) AND unit = units[slot];

    -- A group that was stopped leaves no new account behind. No other transaction has seen these rows.
    IF stopped_group IS NOT NULL THEN
        DELETE FROM onceward.balances AS b USING unnest(new_slots) AS slot
        WHERE b.account = ANY (ARRAY[accounts[slot]]) AND b.unit = units[slot]
            AND (SELECT true FROM onceward.entries AS e WHERE e.account = b.account AND e.unit = b.unit LIMIT 1) IS NULL;
    END IF;
    RETURN results;
END $$;

