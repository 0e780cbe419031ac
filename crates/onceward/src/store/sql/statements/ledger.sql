-- name: POST (postgres)
SELECT onceward.post($1, $2, $3, $4, $5) AS result

-- name: OPEN_ACCOUNT (sqlite)
INSERT INTO onceward.balances (account, unit) VALUES ($1, $2) ON CONFLICT DO NOTHING

-- name: FIRST_ENTRY (sqlite)
SELECT account, unit, amount, refused FROM onceward.entries WHERE type = $1 AND event_id = $2

-- name: APPEND (sqlite)
INSERT INTO onceward.entries (type, event_id, account, unit, amount, refused, created_at)
VALUES ($1, $2, $3, $4, $5, $6, onceward.now_ms())

-- name: BALANCE (postgres)
SELECT onceward.balance($1, $2) AS balance

-- name: BALANCE (sqlite)
SELECT coalesce((SELECT balance FROM onceward.balances WHERE account = $1 AND unit = $2), 0) AS balance
