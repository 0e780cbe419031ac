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

-- name: TYPES_TO_CLEAR
-- batch: type, retention
SELECT type FROM batch WHERE (
    SELECT finished_at FROM onceward.effect_results AS r WHERE r.type = batch.type AND NOT cleared ORDER BY finished_at LIMIT 1
) <= onceward.now_ms() - retention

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
