-- name: LOCK_DUE
SELECT q.*, k.key, k.event_id, k.recipient, k.traceparent, k.tracestate, k.payload::text AS payload,
    q.ordering_key IS NOT NULL AND (
        EXISTS (SELECT 1 FROM onceward.effect_queue AS o WHERE o.ordering_key = q.ordering_key AND o.id < q.id)
        -- A forced resend returns to the queue ahead of a later effect, which may already be sending.
        OR (q.forced AND EXISTS (
            SELECT 1 FROM onceward.effect_queue AS o WHERE o.ordering_key = q.ordering_key AND o.state || '' = 'sending'
        ))
    ) AS blocked
FROM onceward.effect_queue AS q CROSS JOIN onceward.effect_keys AS k
WHERE k.id = ANY (ARRAY[q.id]) AND q.type = $1 AND q.state = $2 AND q.due_at <= onceward.now_ms()
    AND ($2 = 'sending' OR $1 NOT IN (SELECT type FROM onceward.paused_types))
    AND (q.due_at, q.id + 0) > ($4, $5)
ORDER BY q.due_at, q.id + 0 LIMIT $3
FOR UPDATE OF q SKIP LOCKED

-- name: HASTEN_LEAST_TRIED
UPDATE onceward.effect_queue SET due_at = 0
WHERE id = (
    SELECT id FROM onceward.effect_queue AS q
    WHERE type = $1 AND state = 'pending' AND due_at IS NOT NULL
        AND (due_at <= onceward.now_ms() OR ($2 AND sent_at IS NOT NULL))
        AND $1 NOT IN (SELECT type FROM onceward.paused_types)
        AND (
            SELECT 1 FROM onceward.effect_queue AS o WHERE o.ordering_key = q.ordering_key AND o.id < q.id LIMIT 1
        ) IS NULL
    ORDER BY attempts, id DESC LIMIT 1 FOR UPDATE OF q SKIP LOCKED
)

-- name: LOCK_PAST_KEY_WINDOW
SELECT q.*, k.key, k.event_id, k.recipient, k.traceparent, k.tracestate, k.payload::text AS payload
FROM onceward.effect_queue AS q CROSS JOIN onceward.effect_keys AS k
WHERE k.id = ANY (ARRAY[q.id]) AND q.type = $1 AND q.state = 'pending' AND q.doubt_until IS NOT NULL
    AND q.keyed_at <= onceward.now_ms() - $2
ORDER BY q.keyed_at LIMIT $3
FOR UPDATE OF q SKIP LOCKED

-- name: LOCK_OPEN
-- batch: effect
SELECT q.*, k.key, k.event_id, k.recipient, k.traceparent, k.tracestate, k.payload::text AS payload
FROM batch CROSS JOIN onceward.effect_queue AS q CROSS JOIN onceward.effect_keys AS k
WHERE q.id = ANY (ARRAY[batch.effect]) AND k.id = ANY (ARRAY[batch.effect])
ORDER BY batch.effect
FOR UPDATE OF q

-- name: LOCK_CLOSED
-- batch: effect
SELECT q.*, k.ordering_key, k.key, k.event_id, k.recipient, k.traceparent, k.tracestate, k.payload::text AS payload
FROM batch CROSS JOIN onceward.effect_results AS q CROSS JOIN onceward.effect_keys AS k
WHERE q.id = ANY (ARRAY[batch.effect]) AND k.id = ANY (ARRAY[batch.effect])
ORDER BY batch.effect
FOR UPDATE OF q

-- name: NEXT_DUE
-- Hops from one type to the next along the index, so types with nothing in the queue cost nothing.
WITH RECURSIVE types(name) AS (
    SELECT (SELECT type FROM onceward.effect_queue ORDER BY type LIMIT 1)
    UNION ALL
    SELECT (SELECT type FROM onceward.effect_queue WHERE type > name ORDER BY type LIMIT 1) FROM types WHERE name IS NOT NULL
), states(name) AS (VALUES ('sending'), ('unknown'), ('pending'))
SELECT types.name AS type, states.name AS state, onceward.now_ms() AS now, (
    SELECT q.due_at FROM onceward.effect_queue AS q
    WHERE q.type = types.name AND q.state = states.name AND q.due_at IS NOT NULL
    ORDER BY q.due_at LIMIT 1
) AS due_at
FROM types CROSS JOIN states
WHERE types.name IS NOT NULL AND (states.name = 'sending' OR types.name NOT IN (SELECT type FROM onceward.paused_types))

-- name: SAVE
-- batch: id, state, generation, attempts, failures, due_at, waiting_since, token, sent_at, provider_key, request, keyed_at, doubt_attempt, doubt_until, earlier_doubt, forced, cancel_asked, key_spent, last_error, response
UPDATE onceward.effect_queue AS q
SET state = batch.state, generation = batch.generation, attempts = batch.attempts,
    failures = batch.failures, due_at = batch.due_at, waiting_since = batch.waiting_since,
    token = batch.token, sent_at = batch.sent_at, provider_key = batch.provider_key,
    request = batch.request, keyed_at = batch.keyed_at, doubt_attempt = batch.doubt_attempt,
    doubt_until = batch.doubt_until, earlier_doubt = batch.earlier_doubt, forced = batch.forced,
    cancel_asked = batch.cancel_asked, key_spent = batch.key_spent, last_error = batch.last_error,
    response = batch.response
FROM batch WHERE q.id = ANY (ARRAY[batch.id])

-- name: DEQUEUE
-- batch: effect
DELETE FROM onceward.effect_queue WHERE id = ANY (ARRAY(SELECT effect FROM batch))

-- name: DEQUEUE_HELD
-- batch: effect, holder
DELETE FROM onceward.effect_queue USING batch
WHERE id = ANY (ARRAY[effect]) AND token = holder AND state || '' = 'sending'
RETURNING id

-- name: CLOSE
-- batch: id, type, state, generation, attempts, forced, last_error, response
INSERT INTO onceward.effect_results (id, type, state, generation, attempts, forced, last_error, response, finished_at)
SELECT id, type, state, generation, attempts, forced, last_error, response, onceward.now_ms() FROM batch

-- name: FORGET_RESULT
-- batch: effect
DELETE FROM onceward.effect_results WHERE id = ANY (ARRAY(SELECT effect FROM batch))

-- name: REOPEN
-- batch: effect
INSERT INTO onceward.effect_queue (id, type, ordering_key, waiting_since)
SELECT id, type, ordering_key, onceward.now_ms() FROM onceward.effect_keys WHERE id = ANY (ARRAY(SELECT effect FROM batch))

-- name: SAVE_ATTEMPT
-- batch: effect_id, number, generation, started_at, outcome, key_seen, error, response
-- A late report replaces the row that recovery wrote when the call's lease ran out.
INSERT INTO onceward.effect_attempts
    (effect_id, number, generation, started_at, outcome, key_seen, error, response, finished_at)
SELECT effect_id, number, generation, started_at, outcome, key_seen, error, response, onceward.now_ms()
FROM batch
ON CONFLICT (effect_id, number) DO UPDATE
SET outcome = excluded.outcome, key_seen = excluded.key_seen, error = excluded.error,
    response = excluded.response, finished_at = excluded.finished_at

-- name: WAKE_NEXT
-- batch: ordering_key
UPDATE onceward.effect_queue SET due_at = onceward.now_ms()
WHERE id = ANY (ARRAY(
    SELECT id FROM onceward.effect_queue
    WHERE state || '' = 'pending' AND due_at + 0 IS NULL AND id = ANY (ARRAY(
        SELECT (SELECT id FROM onceward.effect_queue AS o WHERE o.ordering_key = batch.ordering_key ORDER BY id LIMIT 1)
        FROM batch
    ))
    FOR UPDATE SKIP LOCKED
))
RETURNING type

-- name: ANY_WAITING
SELECT 1 FROM onceward.effect_types AS t
WHERE t.type NOT IN (SELECT type FROM onceward.paused_types) AND (
    SELECT 1 FROM onceward.effect_queue AS q WHERE q.type = t.type AND q.state = 'pending' AND q.due_at IS NULL LIMIT 1
) IS NOT NULL
LIMIT 1

-- name: STRANDED
SELECT ordering_key FROM onceward.effect_queue
WHERE state = 'pending' AND due_at IS NULL AND id IN (
    SELECT min(id) FROM onceward.effect_queue WHERE ordering_key IS NOT NULL GROUP BY ordering_key
)
LIMIT $1

-- name: SKIP_WAITS
UPDATE onceward.effect_queue SET due_at = onceward.now_ms()
WHERE type = $1 AND state = 'pending' AND due_at > onceward.now_ms()
