-- name: REGISTER
CALL onceward__register_type($1, $2, $3)

-- name: UNREGISTER
SELECT provider, policy FROM onceward_effect_types WHERE type = $1 FOR UPDATE;
DELETE FROM onceward_effect_types WHERE type = $1

-- name: POLICY
SELECT policy FROM onceward_effect_types WHERE type = $1

-- name: SET_PAUSED
INSERT INTO onceward_providers (name, paused) VALUES ($1, $2) ON DUPLICATE KEY UPDATE paused = $2

-- name: PROVIDERS
SELECT t.provider, t.type, coalesce(p.paused, FALSE) AS paused
FROM onceward_effect_types AS t LEFT JOIN onceward_providers AS p ON p.name = t.provider
ORDER BY t.provider, t.type
