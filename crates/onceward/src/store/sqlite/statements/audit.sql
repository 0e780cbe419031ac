-- name: APPEND
INSERT INTO onceward_audit (at, operator, action, target, reason, detail)
VALUES (@NOW, $1, $2, $3, $4, $5)

-- name: LIST
SELECT * FROM onceward_audit WHERE id > $1 AND ($3 IS NULL OR at >= @NOW - $3)
ORDER BY id LIMIT $2

-- name: LIST_BACK
SELECT * FROM onceward_audit WHERE id < $1 AND ($3 IS NULL OR at >= @NOW - $3)
ORDER BY id DESC LIMIT $2

-- name: LATEST
SELECT * FROM onceward_audit WHERE target = $1 AND action = $2 ORDER BY id DESC LIMIT $3

-- name: LIST_OF_EFFECT
-- A ledger entry's target can look like an effect's key.
SELECT * FROM onceward_audit WHERE target = $1 AND action LIKE 'effects.%' ORDER BY id LIMIT $2
