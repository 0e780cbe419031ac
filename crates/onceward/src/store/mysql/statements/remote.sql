-- name: DECLARE
INSERT INTO onceward_declared_types (type, provider, policy, concurrency, interval_nanos) VALUES ($1, $2, $3, $4, $5)
ON DUPLICATE KEY UPDATE provider = $2, policy = $3, concurrency = $4, interval_nanos = $5

-- name: UNDECLARE
DELETE FROM onceward_declared_types WHERE type = $1

-- name: DECLARATIONS
SELECT type, provider, policy, concurrency, interval_nanos FROM onceward_declared_types ORDER BY type

-- name: MARK_POLLED
UPDATE onceward_declared_types SET polled_at = @NOW WHERE type = $1

-- name: DECLARED_HEALTH
-- While an effect is sending, doubt_until is when its call's timeout ends.
SELECT d.type, coalesce(d.polled_at > @NOW - $1, FALSE) AS is_polled, (
    SELECT count(*) FROM onceward_effect_queue AS q WHERE q.type = d.type AND q.state = 'sending' AND q.doubt_until < @NOW AND q.due_at > @NOW
) AS overdue
FROM onceward_declared_types AS d

-- name: SAVE_POLL
INSERT INTO onceward_polls (id, calls, saved_at, expires_at) VALUES ($1, '', 0, 0) ON DUPLICATE KEY UPDATE id = id;
SELECT id FROM onceward_polls WHERE id = $1 AND calls = '' AND (saved_at = 0 OR saved_at < @NOW - $3)
-- then write
UPDATE onceward_polls SET calls = $2, saved_at = @NOW, expires_at = @NOW + $4 WHERE id = $1

-- name: POLL
SELECT calls FROM onceward_polls WHERE id = $1 AND (calls <> '' OR saved_at >= @NOW - $2)

-- name: SWEEP_POLLS
SELECT id FROM onceward_polls FORCE INDEX (by_expiry) WHERE expires_at <= @NOW LIMIT $1 FOR UPDATE SKIP LOCKED
-- then write
DELETE p FROM onceward_polls AS p FORCE INDEX (PRIMARY) WHERE id IN ({$id}) AND saved_at IS NOT NULL

-- name: CALL_STATES
-- batch: effect, attempt
SELECT effect, attempt, q.state, q.token, coalesce(q.due_at <= @NOW, FALSE) AS is_due, a.outcome, a.error
FROM ({SELECT $effect AS effect, $attempt AS attempt | UNION ALL}) AS batch
LEFT JOIN onceward_effect_queue AS q ON q.id = effect
LEFT JOIN onceward_effect_attempts AS a ON a.effect_id = effect AND a.number = attempt
