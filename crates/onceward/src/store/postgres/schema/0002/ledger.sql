-- Posts entries in order, and returns the result of each. The entries of a group are posted together or not at all:
-- if one is refused or in conflict, the others get NULL. `group_starts` holds the place of each group's first entry.
--
-- Without `look_first`, an earlier entry is looked for only after the insert has met one. That spares a lone entry a
-- read of the index, which would make serializable transactions with different event ids conflict.
CREATE FUNCTION onceward.post_all(
    group_starts bigint[], types text[], event_ids text[], accounts text[], units text[], amounts bigint[],
    keep_refusals boolean, look_first boolean
) RETURNS text[] LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    -- An account's running balance is in `held`, at the place of its first entry. `slots` gives that place.
    slots bigint[];
    held numeric[];
    results text[];
    to_append boolean[] := array_fill(false, ARRAY[cardinality(types)]);
    stopped_group bigint;
    highest numeric := 0;
    appended bigint;
BEGIN
    -- Creates or locks each balance, in sorted order so that two batches cannot deadlock.
    INSERT INTO onceward.balances AS b (account, unit)
    SELECT DISTINCT account COLLATE "C", unit COLLATE "C" FROM unnest(accounts, units) AS batch(account, unit) ORDER BY 1, 2
    ON CONFLICT (account, unit) DO UPDATE SET balance = b.balance WHERE false;

    SELECT array_agg(slot), array_agg(balance), array_agg(result) INTO slots, held, results FROM (
        SELECT min(place) OVER (PARTITION BY account COLLATE "C", unit COLLATE "C") AS slot,
            (SELECT b.balance FROM onceward.balances AS b WHERE b.account = batch.account AND b.unit = batch.unit),
            CASE WHEN look_first THEN (
                SELECT CASE
                    WHEN (e.account, e.unit, e.amount) <> (batch.account, batch.unit, batch.amount) THEN 'conflict'
                    WHEN e.refused THEN 'refused'
                    ELSE 'duplicate'
                END
                FROM onceward.entries AS e WHERE e.type = batch.type AND e.event_id = batch.event_id AND e.origin = 'post'
            ) END AS result
        FROM unnest(types, event_ids, accounts, units, amounts)
            WITH ORDINALITY AS batch(type, event_id, account, unit, amount, place)
        ORDER BY place
    ) AS known;

    FOR n IN 1..cardinality(types) LOOP
        IF group_starts[n] = stopped_group THEN
            results[n] := NULL;
        ELSIF results[n] IS NULL AND amounts[n] < 0 AND held[slots[n]] + amounts[n] < 0 THEN
            results[n] := 'refused';
            to_append[n] := keep_refusals;
        ELSIF results[n] IS NULL THEN
            results[n] := 'posted';
            to_append[n] := true;
            held[slots[n]] := held[slots[n]] + amounts[n];
            highest := greatest(highest, held[slots[n]]);
        END IF;
        IF results[n] IN ('refused', 'conflict') THEN
            stopped_group := group_starts[n];
            FOR earlier IN stopped_group..n - 1 LOOP
                IF to_append[earlier] THEN
                    held[slots[earlier]] := held[slots[earlier]] - amounts[earlier];
                END IF;
                results[earlier] := NULL;
                to_append[earlier] := false;
            END LOOP;
        END IF;
    END LOOP;

    INSERT INTO onceward.entries (origin, type, event_id, account, unit, amount, refused)
    SELECT 'post', type, event_id, account, unit, amount, result = 'refused'
    FROM unnest(types, event_ids, accounts, units, amounts, results, to_append)
        AS batch(type, event_id, account, unit, amount, result, is_appended)
    WHERE is_appended
    ON CONFLICT DO NOTHING;
    GET DIAGNOSTICS appended = ROW_COUNT;
    IF appended < cardinality(array_remove(to_append, false)) THEN
        IF appended > 0 OR look_first THEN
            RAISE serialization_failure USING MESSAGE = 'another transaction has just posted one of these entries';
        END IF;
        RETURN onceward.post_all(group_starts, types, event_ids, accounts, units, amounts, keep_refusals, true);
    END IF;

    highest := onceward.whole('balance', highest);
    UPDATE onceward.balances AS b SET balance = batch.balance
    FROM unnest(accounts, units, held, slots) WITH ORDINALITY AS batch(account, unit, balance, slot, place)
    WHERE slot = place AND b.account = ANY (ARRAY[batch.account]) AND b.unit = batch.unit AND b.balance <> batch.balance;
    RETURN results;
END $$;

CREATE OR REPLACE FUNCTION onceward.post(type text, event_id text, account text, amount numeric, unit text DEFAULT 'points')
RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM onceward.check_text('entry type', type, 100), onceward.check_text('event id', event_id, 500),
        onceward.whole('amount', amount), onceward.check_text('account', account, 255), onceward.check_text('unit', unit, 100);
    RETURN (onceward.post_all(
        '{1}', ARRAY[type], ARRAY[event_id], ARRAY[account], ARRAY[unit], ARRAY[amount::bigint],
        keep_refusals => true, look_first => false
    ))[1];
END $$;

