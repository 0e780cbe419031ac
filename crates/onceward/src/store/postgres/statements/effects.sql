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
