
-- An effect that was applied in part is stored as unknown with no doubt, so that release 0.1 also leaves it for an
-- operator.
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
