
-- An effect that was applied in part is stored as unknown with no doubt, so that version 1 holds it for a person too.
CREATE VIEW onceward.open_effects AS
SELECT id, type, waiting_since, due_at, generation, attempts, provider_key, last_error, response,
    CASE WHEN state = 'unknown' AND doubt_until IS NULL AND NOT earlier_doubt THEN 'partial' ELSE state END AS state,
    state = 'sending' OR doubt_until IS NOT NULL OR earlier_doubt AS in_doubt
FROM onceward.effect_queue;

CREATE VIEW onceward.effect_records AS
SELECT k.id, k.key, k.type, k.event_id, k.recipient, k.ordering_key, k.created_at, k.payload::text AS payload,
    coalesce(q.state, r.state) AS state, coalesce(q.generation, r.generation) AS generation,
    coalesce(q.attempts, r.attempts) AS attempts, coalesce(q.last_error, r.last_error) AS last_error,
    coalesce(q.response, r.response) AS response, q.due_at, r.finished_at, q.provider_key,
    coalesce(q.in_doubt, false) AS in_doubt
FROM onceward.effect_keys AS k
LEFT JOIN onceward.open_effects AS q ON q.id = k.id
LEFT JOIN onceward.effect_results AS r ON r.id = k.id;

CREATE OR REPLACE VIEW onceward.effects AS
SELECT id, key, type, event_id, recipient, ordering_key, state, generation, attempts, last_error,
    to_timestamp(created_at / 1000.0) AS created_at, to_timestamp(due_at / 1000.0) AS due_at,
    to_timestamp(finished_at / 1000.0) AS finished_at, payload::jsonb AS payload, response::json AS response
FROM onceward.effect_records;

-- A row locks its key from its insert until the commit, which deletes it. Unlike advisory locks, of which
-- the server has a few thousand, these have no limit.
CREATE UNLOGGED TABLE onceward.ordering_locks (
    key text COLLATE "C" PRIMARY KEY
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);

CREATE OR REPLACE FUNCTION onceward.lock_ordering_key(ordering_key text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO onceward.ordering_locks VALUES (ordering_key) ON CONFLICT DO NOTHING;
END $$;

CREATE FUNCTION onceward.unlock_ordering_key() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
    -- Reading the index would make serializable transactions with different keys conflict.
    DELETE FROM onceward.ordering_locks WHERE ctid = NEW.ctid;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER unlock AFTER INSERT ON onceward.ordering_locks
    DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION onceward.unlock_ordering_key();
-- Bulk loaders turn ordinary triggers off, and a row that stayed would never lock its key again.
ALTER TABLE onceward.ordering_locks ENABLE ALWAYS TRIGGER unlock;

-- Enqueues effects in order, and returns the result of each. An effect is due at `not_befores` or after `delays`,
-- whichever is later.
CREATE FUNCTION onceward.enqueue_all(
    types text[], event_ids text[], payloads jsonb[], recipients text[], ordering_keys text[],
    not_befores bigint[], delays bigint[], traceparents text[], keys text[]
) RETURNS text[] LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    -- NULL for an effect whose key was taken.
    ids bigint[] := array_fill(NULL::bigint, ARRAY[cardinality(keys)]);
    results text[] := array_fill('created'::text, ARRAY[cardinality(keys)]);
    added record;
    n integer := 1;
BEGIN
    IF array_remove(ordering_keys, NULL) <> '{}' THEN
        -- In sorted order, so that two batches cannot deadlock.
        PERFORM onceward.lock_ordering_key(key)
        FROM (SELECT DISTINCT key COLLATE "C" FROM unnest(ordering_keys) AS key WHERE key IS NOT NULL ORDER BY 1) AS sorted;
    END IF;

    FOR added IN
        INSERT INTO onceward.effect_keys
            (key, type, event_id, recipient, ordering_key, traceparent, payload, payload_digest, created_at)
        SELECT batch.*, onceward.payload_digest(payload), onceward.now_ms()
        FROM unnest(keys, types, event_ids, recipients, ordering_keys, traceparents, payloads)
            AS batch(key, type, event_id, recipient, ordering_key, traceparent, payload)
        ON CONFLICT DO NOTHING
        RETURNING id, key
    LOOP
        -- The new rows come back in the order of the batch.
        WHILE keys[n] <> added.key LOOP
            n := n + 1;
        END LOOP;
        ids[n] := added.id;
    END LOOP;

    INSERT INTO onceward.effect_queue (id, type, ordering_key, due_at, waiting_since)
    SELECT id, type, ordering_key, greatest(not_before, onceward.now_ms() + delay), greatest(not_before, onceward.now_ms() + delay)
    FROM unnest(ids, types, ordering_keys, not_befores, delays) AS batch(id, type, ordering_key, not_before, delay)
    WHERE id IS NOT NULL;

    FOREACH n IN ARRAY array_positions(ids, NULL) LOOP
        IF onceward.payload_digest(payloads[n]) <> (SELECT payload_digest FROM onceward.effect_keys WHERE key = keys[n]) THEN
            results[n] := 'conflict';
        ELSE
            results[n] := 'duplicate';
            INSERT INTO onceward.tallies (name, label) VALUES ('duplicate_effects', types[n]);
        END IF;
    END LOOP;
    RETURN results;
END $$;

CREATE OR REPLACE FUNCTION onceward.enqueue(
    type text, event_id text, payload jsonb,
    recipient text DEFAULT '', ordering_key text DEFAULT NULL, not_before timestamptz DEFAULT NULL,
    traceparent text DEFAULT NULL
) RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    effect_key text;
BEGIN
    PERFORM onceward.check_text('effect type', type, 100), onceward.check_text('event id', event_id, 500);
    effect_key := onceward.key_part(type) || ':' || onceward.key_part(event_id);
    IF recipient <> '' THEN
        PERFORM onceward.check_text('recipient', recipient, 255);
        effect_key := effect_key || ':' || onceward.key_part(recipient);
    END IF;
    IF ordering_key IS NOT NULL THEN
        PERFORM onceward.check_text('ordering key', ordering_key, 255);
    END IF;
    RETURN (onceward.enqueue_all(
        ARRAY[type], ARRAY[event_id], ARRAY[payload], ARRAY[coalesce(recipient, '')], ARRAY[ordering_key],
        ARRAY[(date_part('epoch', not_before) * 1000)::bigint], '{0}',
        ARRAY[substring(traceparent FROM '^00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$')], ARRAY[effect_key]
    ))[1];
END $$;
