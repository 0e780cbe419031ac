-- name: APPEND
INSERT INTO onceward.audit (at, operator, action, target, reason, detail)
VALUES (onceward.now_ms(), $1, $2, $3, $4, $5)

-- name: LIST
SELECT * FROM onceward.audit WHERE id > $1 AND ($3 IS NULL OR at >= onceward.now_ms() - $3)
ORDER BY id LIMIT $2

-- name: LIST_BACK
SELECT * FROM onceward.audit WHERE id < $1 AND ($3 IS NULL OR at >= onceward.now_ms() - $3)
ORDER BY id DESC LIMIT $2

-- name: LATEST
SELECT * FROM onceward.audit WHERE target = $1 AND action = $2 ORDER BY id DESC LIMIT $3

-- name: LIST_OF_EFFECT
-- A ledger entry's target can look like an effect's key.
SELECT * FROM onceward.audit WHERE target = $1 AND action LIKE 'effects.%' ORDER BY id LIMIT $2
