
-- With the id, a worker can resume a backlog where it left off. While an old snapshot is open, the entries before that
-- place cannot be removed, and every claim would read them all. With a bare `id`, a plan that was made for an empty
-- queue would read this whole index to find an id.
DROP INDEX onceward.effects_due;
CREATE INDEX effects_due ON onceward.effect_queue (type, state, due_at, (id + 0));
-- Each claim adds a second entry for its effect, which would otherwise split a full page.
ALTER INDEX onceward.effect_queue_pkey SET (fillfactor = 45);
-- An effect that is being sent has a `doubt_until` too, and needs no entry here.
DROP INDEX onceward.effects_in_doubt;
CREATE INDEX effects_in_doubt ON onceward.effect_queue (type, state, keyed_at)
WHERE state = 'pending' AND doubt_until IS NOT NULL;

ALTER TABLE onceward.effect_keys ADD COLUMN tracestate text;
CREATE INDEX effects_by_recipient ON onceward.effect_keys (recipient, id) WHERE recipient <> '';
CREATE INDEX effects_by_trace ON onceward.effect_keys (substr(traceparent, 4, 32))
WHERE substr(traceparent, 4, 32) IS NOT NULL;

-- An effect that was applied in part is stored as unknown with no doubt, so that release 0.1 also leaves it for an
-- operator.
CREATE VIEW onceward.open_effects AS
SELECT id, type, waiting_since, due_at, generation, attempts, forced, provider_key, last_error, response,
    CASE WHEN state = 'unknown' AND doubt_until IS NULL AND NOT earlier_doubt THEN 'partial' ELSE state END AS state,
    state = 'sending' OR doubt_until IS NOT NULL OR earlier_doubt AS in_doubt
FROM onceward.effect_queue;

CREATE VIEW onceward.effect_records AS
SELECT k.id, k.key, k.type, k.event_id, k.recipient, k.ordering_key, k.created_at, k.payload::text AS payload,
    coalesce(q.state, r.state) AS state, coalesce(q.generation, r.generation) AS generation,
    coalesce(q.attempts, r.attempts) AS attempts, coalesce(q.last_error, r.last_error) AS last_error,
    coalesce(q.response, r.response) AS response, q.due_at, r.finished_at, q.provider_key,
    coalesce(q.in_doubt, false) AS in_doubt, substr(k.traceparent, 4, 32) AS trace_id
FROM onceward.effect_keys AS k
LEFT JOIN onceward.open_effects AS q ON q.id = k.id
LEFT JOIN onceward.effect_results AS r ON r.id = k.id;

CREATE OR REPLACE VIEW onceward.effects AS
SELECT id, key, type, event_id, recipient, ordering_key, state, generation, attempts, last_error,
    to_timestamp(created_at / 1000.0) AS created_at, to_timestamp(due_at / 1000.0) AS due_at,
    to_timestamp(finished_at / 1000.0) AS finished_at, payload::jsonb AS payload, response::json AS response
FROM onceward.effect_records;

-- Inserting a row locks its key until the commit, when a trigger deletes the row. Unlike advisory locks, of which the
-- server has a few thousand, these locks have no limit.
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

ALTER FUNCTION onceward.enqueue RENAME TO old_enqueue;

CREATE FUNCTION onceward.enqueue(
    type text, event_id text, payload jsonb,
    recipient text DEFAULT '', ordering_key text DEFAULT NULL, not_before timestamptz DEFAULT NULL,
    traceparent text DEFAULT NULL, tracestate text DEFAULT NULL
) RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digest bytea := onceward.payload_digest(payload);
    now bigint := onceward.now_ms();
    due bigint := now;
    effect_key text := onceward.key_part(onceward.checked('effect type', type, 100)) || ':'
        || onceward.key_part(onceward.checked('event id', event_id, 500));
    effect_id bigint;
BEGIN
    IF recipient <> '' THEN
        effect_key := effect_key || ':' || onceward.key_part(onceward.checked('recipient', recipient, 255));
    END IF;
    IF ordering_key IS NOT NULL THEN
        PERFORM onceward.lock_ordering_key(onceward.checked('ordering key', ordering_key, 255));
    END IF;
    IF not_before IS NOT NULL THEN
        due := greatest(now, (date_part('epoch', not_before) * 1000)::bigint);
    END IF;
    IF traceparent IS NOT NULL THEN
        traceparent := substring(traceparent FROM '^00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$');
    END IF;
    IF tracestate IS NOT NULL
        AND (traceparent IS NULL OR octet_length(tracestate) > 512 OR tracestate COLLATE "C" !~ '^[ -~]+$')
    THEN
        tracestate := NULL;
    END IF;

    INSERT INTO onceward.effect_keys
        (key, type, event_id, recipient, ordering_key, payload, payload_digest, created_at, traceparent, tracestate)
    VALUES (effect_key, enqueue.type, enqueue.event_id, coalesce(enqueue.recipient, ''), enqueue.ordering_key,
        enqueue.payload, digest, now, enqueue.traceparent, enqueue.tracestate)
    ON CONFLICT DO NOTHING
    RETURNING id INTO effect_id;
    IF FOUND THEN
        INSERT INTO onceward.effect_queue (id, type, ordering_key, due_at, waiting_since)
        VALUES (effect_id, enqueue.type, enqueue.ordering_key, due, due);
        RETURN 'created';
    ELSIF digest <> (SELECT k.payload_digest FROM onceward.effect_keys AS k WHERE k.key = effect_key) THEN
        RETURN 'conflict';
    END IF;
    INSERT INTO onceward.tallies (name, label) VALUES ('duplicate_effects', enqueue.type);
    RETURN 'duplicate';
END $$;

CALL onceward.replace_function('onceward.old_enqueue', 'onceward.enqueue');
