-- name: LOCK_DUE
SELECT q.*, k.key, k.event_id, k.recipient, k.traceparent, k.tracestate, k.payload,
    q.ordering_key IS NOT NULL AND (
        EXISTS (SELECT 1 FROM onceward_effect_queue AS o WHERE o.ordering_key = q.ordering_key AND o.id < q.id)
        -- A forced resend returns to the queue ahead of a later effect, which may already be sending.
        OR (q.forced AND EXISTS (
            SELECT 1 FROM onceward_effect_queue AS o WHERE o.ordering_key = q.ordering_key AND o.state = 'sending'
        ))
    ) AS blocked
FROM onceward_effect_queue AS q CROSS JOIN onceward_effect_keys AS k
WHERE k.id = q.id AND q.type = $1 AND q.state = $2 AND q.due_at <= @NOW
    AND ($2 = 'sending' OR $1 NOT IN (SELECT type FROM onceward_paused_types))
    AND (q.due_at, q.id) > ($4, $5)
ORDER BY q.due_at, q.id LIMIT $3

-- name: HASTEN_LEAST_TRIED
UPDATE onceward_effect_queue SET due_at = 0
WHERE id IN (
    SELECT id FROM onceward_effect_queue AS q
    WHERE type = $1 AND state = 'pending' AND due_at IS NOT NULL
        AND (due_at <= @NOW OR ($2 AND sent_at IS NOT NULL))
        AND $1 NOT IN (SELECT type FROM onceward_paused_types)
        AND NOT EXISTS (SELECT 1 FROM onceward_effect_queue AS o WHERE o.ordering_key = q.ordering_key AND o.id < q.id)
    ORDER BY attempts, id DESC LIMIT 1
)

-- name: LOCK_PAST_KEY_WINDOW
SELECT q.*, k.key, k.event_id, k.recipient, k.traceparent, k.tracestate, k.payload
FROM onceward_effect_queue AS q CROSS JOIN onceward_effect_keys AS k
WHERE k.id = q.id AND q.type = $1 AND q.state = 'pending' AND q.doubt_until IS NOT NULL
    AND q.keyed_at <= @NOW - $2
LIMIT $3

-- name: LOCK_OPEN
-- batch: effect
SELECT q.*, k.key, k.event_id, k.recipient, k.traceparent, k.tracestate, k.payload
FROM batch CROSS JOIN onceward_effect_queue AS q CROSS JOIN onceward_effect_keys AS k
WHERE q.id = batch.effect AND k.id = batch.effect
ORDER BY batch.effect

-- name: LOCK_CLOSED
-- batch: effect
SELECT q.*, k.ordering_key, k.key, k.event_id, k.recipient, k.traceparent, k.tracestate, k.payload
FROM batch CROSS JOIN onceward_effect_results AS q CROSS JOIN onceward_effect_keys AS k
WHERE q.id = batch.effect AND k.id = batch.effect
ORDER BY batch.effect

-- name: NEXT_DUE
-- Hops from one type to the next along the index, so types with nothing in the queue cost nothing.
WITH RECURSIVE types(name) AS (
    SELECT (SELECT type FROM onceward_effect_queue ORDER BY type LIMIT 1)
    UNION ALL
    SELECT (SELECT type FROM onceward_effect_queue WHERE type > name ORDER BY type LIMIT 1) FROM types WHERE name IS NOT NULL
), states(name) AS (VALUES ('sending'), ('unknown'), ('pending'))
SELECT types.name AS type, states.name AS state, @NOW AS now, (
    SELECT q.due_at FROM onceward_effect_queue AS q
    WHERE q.type = types.name AND q.state = states.name AND q.due_at IS NOT NULL
    ORDER BY q.due_at LIMIT 1
) AS due_at
FROM types CROSS JOIN states
WHERE types.name IS NOT NULL AND (states.name = 'sending' OR types.name NOT IN (SELECT type FROM onceward_paused_types))

-- name: SAVE
-- batch: id, state, generation, attempts, failures, due_at, waiting_since, token, sent_at, provider_key, request, keyed_at, doubt_attempt, doubt_until, earlier_doubt, forced, cancel_asked, key_spent, last_error, response
UPDATE onceward_effect_queue AS q
SET state = batch.state, generation = batch.generation, attempts = batch.attempts,
    failures = batch.failures, due_at = batch.due_at, waiting_since = batch.waiting_since,
    token = batch.token, sent_at = batch.sent_at, provider_key = batch.provider_key,
    request = batch.request, keyed_at = batch.keyed_at, doubt_attempt = batch.doubt_attempt,
    doubt_until = batch.doubt_until, earlier_doubt = batch.earlier_doubt, forced = batch.forced,
    cancel_asked = batch.cancel_asked, key_spent = batch.key_spent, last_error = batch.last_error,
    response = batch.response
FROM batch WHERE q.id = batch.id

-- name: DEQUEUE
-- batch: effect
DELETE FROM onceward_effect_queue WHERE id IN (SELECT effect FROM batch)

-- name: DEQUEUE_HELD
-- batch: effect, holder
DELETE FROM onceward_effect_queue
WHERE id IN (
    SELECT q.id FROM batch CROSS JOIN onceward_effect_queue AS q
    WHERE q.id = effect AND q.token = holder AND q.state = 'sending'
)
RETURNING id

-- name: CLOSE
-- batch: id, type, state, generation, attempts, forced, last_error, response
INSERT INTO onceward_effect_results (id, type, state, generation, attempts, forced, last_error, response, finished_at)
SELECT id, type, state, generation, attempts, forced, last_error, response, @NOW FROM batch

-- name: FORGET_RESULT
-- batch: effect
DELETE FROM onceward_effect_results WHERE id IN (SELECT effect FROM batch)

-- name: REOPEN
-- batch: effect
INSERT INTO onceward_effect_queue (id, type, ordering_key, waiting_since)
SELECT id, type, ordering_key, @NOW FROM onceward_effect_keys WHERE id IN (SELECT effect FROM batch)

-- name: SAVE_ATTEMPT
-- batch: effect_id, number, generation, started_at, outcome, key_seen, error, response
-- A late report replaces the row that recovery wrote when the call's lease ran out.
INSERT INTO onceward_effect_attempts
    (effect_id, number, generation, started_at, outcome, key_seen, error, response, finished_at)
SELECT effect_id, number, generation, started_at, outcome, key_seen, error, response, @NOW
FROM batch WHERE true
ON CONFLICT (effect_id, number) DO UPDATE
SET outcome = excluded.outcome, key_seen = excluded.key_seen, error = excluded.error,
    response = excluded.response, finished_at = excluded.finished_at

-- name: WAKE_NEXT
-- batch: ordering_key
UPDATE onceward_effect_queue SET due_at = @NOW
WHERE id IN (
    SELECT id FROM onceward_effect_queue
    WHERE state = 'pending' AND due_at IS NULL AND id IN (
        SELECT (SELECT min(id) FROM onceward_effect_queue AS o WHERE o.ordering_key = batch.ordering_key) FROM batch
    )
)
RETURNING type

-- name: ANY_WAITING
SELECT 1 FROM onceward_effect_types AS t
WHERE t.type NOT IN (SELECT type FROM onceward_paused_types) AND (
    SELECT 1 FROM onceward_effect_queue AS q WHERE q.type = t.type AND q.state = 'pending' AND q.due_at IS NULL LIMIT 1
) IS NOT NULL
LIMIT 1

-- name: STRANDED
SELECT ordering_key FROM onceward_effect_queue
WHERE state = 'pending' AND due_at IS NULL AND id IN (
    SELECT min(id) FROM onceward_effect_queue WHERE ordering_key IS NOT NULL GROUP BY ordering_key
)
LIMIT $1

-- name: SKIP_WAITS
UPDATE onceward_effect_queue SET due_at = @NOW
WHERE type = $1 AND state = 'pending' AND due_at > @NOW
