-- name: ENQUEUE (postgres)
SELECT onceward.enqueue($1, $2, $3::jsonb, $4, $5, to_timestamp(greatest($6, onceward.now_ms() + $7) / 1000.0), $8)
    AS result

-- name: ENQUEUE (sqlite)
-- A trigger adds the row in the queue, so that the two cannot be parted.
INSERT INTO onceward.effect_keys
    (type, event_id, payload, recipient, ordering_key, not_before, traceparent, key, payload_digest, created_at)
VALUES ($1, $2, $3, $4, $5, max(coalesce($6, 0), onceward.now_ms() + $7), $8, $9, $10, onceward.now_ms())
ON CONFLICT DO NOTHING
RETURNING id

-- name: FIRST_DIGEST (sqlite)
SELECT payload_digest FROM onceward.effect_keys WHERE key = $1

-- name: FIND
SELECT * FROM onceward.effect_states WHERE key = $1

-- name: FILTER
($3 IS NULL OR state = $3)
    AND ($4 IS NULL OR type = $4)
    AND ($5 IS NULL OR type IN (SELECT type FROM onceward.effect_types WHERE provider = $5))
    AND ($6 IS NULL OR created_at >= onceward.now_ms() - $6)
    AND ($7 IS NULL OR lower(last_error) LIKE lower($7) ESCAPE '\')
    AND ($8 IS NULL OR event_id = $8)
    AND ($9 IS NULL OR recipient = $9)

-- name: LIST
SELECT * FROM onceward.effect_states WHERE id > $1
AND @FILTER ORDER BY id LIMIT $2

-- name: LIST_BACK
SELECT * FROM onceward.effect_states WHERE id < $1
AND @FILTER ORDER BY id DESC LIMIT $2

-- name: LIST_OPEN
-- Led by the small queue, and not by history.
SELECT * FROM onceward.effect_states WHERE id IN (SELECT id FROM onceward.effect_queue WHERE id > $1 AND state = $3)
AND @FILTER ORDER BY id LIMIT $2

-- name: LIST_OPEN_BACK
SELECT * FROM onceward.effect_states WHERE id IN (SELECT id FROM onceward.effect_queue WHERE id < $1 AND state = $3)
AND @FILTER ORDER BY id DESC LIMIT $2

-- name: LIST_CANCELLED
SELECT * FROM onceward.effect_states
WHERE id IN (SELECT id FROM onceward.effect_results WHERE id > $1 AND state = 'cancelled')
AND @FILTER ORDER BY id LIMIT $2

-- name: LIST_CANCELLED_BACK
SELECT * FROM onceward.effect_states
WHERE id IN (SELECT id FROM onceward.effect_results WHERE id < $1 AND state = 'cancelled')
AND @FILTER ORDER BY id DESC LIMIT $2

-- name: LIST_OF_EVENT
-- The sums keep the planner from walking history in the order of ids.
SELECT * FROM onceward.effect_states WHERE event_id = $8 AND id + 0 > $1
AND @FILTER ORDER BY id + 0 LIMIT $2

-- name: LIST_OF_EVENT_BACK
SELECT * FROM onceward.effect_states WHERE event_id = $8 AND id + 0 < $1
AND @FILTER ORDER BY id + 0 DESC LIMIT $2

-- name: ATTEMPTS
SELECT * FROM onceward.effect_attempts WHERE effect_id = $1 ORDER BY number

-- name: REGISTER
INSERT INTO onceward.effect_types (type, provider, policy) VALUES ($1, $2, $3)
ON CONFLICT (type) DO UPDATE SET provider = excluded.provider, policy = excluded.policy

-- name: UNREGISTER
DELETE FROM onceward.effect_types WHERE type = $1 RETURNING provider, policy

-- name: POLICY
SELECT policy FROM onceward.effect_types WHERE type = $1

-- name: SET_PAUSED
INSERT INTO onceward.providers (name, paused) VALUES ($1, $2)
ON CONFLICT (name) DO UPDATE SET paused = excluded.paused

-- name: PROVIDERS
SELECT t.provider, t.type, coalesce(p.paused, false) AS paused
FROM onceward.effect_types AS t LEFT JOIN onceward.providers AS p ON p.name = t.provider
ORDER BY t.provider, t.type

-- name: CLEAR_RESULTS
UPDATE onceward.effect_results SET response = NULL, cleared = true
WHERE id IN (
    SELECT id FROM onceward.effect_results
    WHERE type = $1 AND finished_at <= onceward.now_ms() - $2 AND NOT cleared
    LIMIT $3 FOR UPDATE SKIP LOCKED
)
RETURNING id

-- name: CLEAR_PAYLOADS
-- batch: effect
UPDATE onceward.effect_keys SET payload = NULL WHERE id IN (SELECT effect FROM batch)

-- name: CLEAR_ATTEMPTS
-- batch: effect
UPDATE onceward.effect_attempts SET response = NULL WHERE effect_id IN (SELECT effect FROM batch)
