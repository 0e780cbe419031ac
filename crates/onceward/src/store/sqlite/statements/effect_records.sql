-- name: FIND
SELECT * FROM onceward_effect_records WHERE key = $1

-- name: READ
-- batch: effect
SELECT e.* FROM batch CROSS JOIN onceward_effect_records AS e WHERE e.id = batch.effect

-- fragment: FILTER
($3 IS NULL OR state = $3)
    AND ($4 IS NULL OR type = $4)
    AND ($5 IS NULL OR type IN (SELECT type FROM onceward_effect_types WHERE provider = $5))
    AND ($6 IS NULL OR created_at >= @NOW - $6)
    AND ($7 IS NULL OR lower(last_error) LIKE lower($7) ESCAPE '\')
    AND ($8 IS NULL OR event_id = $8)
    AND ($9 IS NULL OR recipient = $9)
    AND (NOT $10 OR in_doubt)

-- name: LIST
SELECT id FROM onceward_effect_records WHERE id > $1
AND @FILTER ORDER BY id LIMIT $2

-- name: LIST_BACK
SELECT id FROM onceward_effect_records WHERE id < $1
AND @FILTER ORDER BY id DESC LIMIT $2

-- name: LIST_OPEN
-- Starts from the queue, which is small, and not from the history of all effects.
SELECT id FROM (
    SELECT q.*, k.created_at, k.event_id, k.recipient
    FROM onceward_open_effects AS q CROSS JOIN onceward_effect_keys AS k WHERE k.id = q.id
) AS e
WHERE id > $1 AND @FILTER ORDER BY id LIMIT $2

-- name: LIST_OPEN_BACK
SELECT id FROM (
    SELECT q.*, k.created_at, k.event_id, k.recipient
    FROM onceward_open_effects AS q CROSS JOIN onceward_effect_keys AS k WHERE k.id = q.id
) AS e
WHERE id < $1 AND @FILTER ORDER BY id DESC LIMIT $2

-- name: LIST_CANCELLED
SELECT id FROM (
    SELECT r.*, false AS in_doubt, k.created_at, k.event_id, k.recipient
    FROM onceward_effect_results AS r CROSS JOIN onceward_effect_keys AS k
    WHERE k.id = r.id AND r.state = 'cancelled'
) AS e
WHERE id > $1 AND @FILTER ORDER BY id LIMIT $2

-- name: LIST_CANCELLED_BACK
SELECT id FROM (
    SELECT r.*, false AS in_doubt, k.created_at, k.event_id, k.recipient
    FROM onceward_effect_results AS r CROSS JOIN onceward_effect_keys AS k
    WHERE k.id = r.id AND r.state = 'cancelled'
) AS e
WHERE id < $1 AND @FILTER ORDER BY id DESC LIMIT $2

-- name: LIST_OF_EVENT
-- The `+ 0` keeps the planner from scanning all effects in the order of their ids.
SELECT id FROM onceward_effect_records WHERE event_id = $8 AND id + 0 > $1
AND @FILTER ORDER BY id + 0 LIMIT $2

-- name: LIST_OF_EVENT_BACK
SELECT id FROM onceward_effect_records WHERE event_id = $8 AND id + 0 < $1
AND @FILTER ORDER BY id + 0 DESC LIMIT $2

-- name: LIST_OF_RECIPIENT
SELECT id FROM onceward_effect_records WHERE recipient = $9 AND recipient <> '' AND id > $1
AND @FILTER ORDER BY recipient, id LIMIT $2

-- name: LIST_OF_RECIPIENT_BACK
SELECT id FROM onceward_effect_records WHERE recipient = $9 AND recipient <> '' AND id < $1
AND @FILTER ORDER BY recipient DESC, id DESC LIMIT $2

-- name: LIST_OF_TRACE
SELECT id FROM onceward_effect_records WHERE trace_id = $11 AND id + 0 > $1
AND @FILTER ORDER BY id + 0 LIMIT $2

-- name: LIST_OF_TRACE_BACK
SELECT id FROM onceward_effect_records WHERE trace_id = $11 AND id + 0 < $1
AND @FILTER ORDER BY id + 0 DESC LIMIT $2

-- name: OPEN_PROGRESS
SELECT * FROM onceward_effect_queue WHERE id = $1

-- name: CLOSED_PROGRESS
SELECT * FROM onceward_effect_results WHERE id = $1

-- name: FIRST_IN_ORDER
SELECT key FROM onceward_effect_keys WHERE id = (
    SELECT id FROM onceward_effect_queue WHERE ordering_key = $1 AND id < $2 ORDER BY ordering_key, id LIMIT 1
)

-- name: ATTEMPTS
SELECT number, generation, started_at, finished_at, outcome, key_seen, error,
    CASE WHEN sum(octet_length(response)) OVER (ORDER BY number DESC) <= $2 THEN response END AS response
FROM onceward_effect_attempts WHERE effect_id = $1 ORDER BY number
