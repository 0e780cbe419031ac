-- name: POST (postgres)
SELECT onceward.post($1, $2, $3, $4, $5) AS result

-- name: REVERSE (postgres)
SELECT onceward.reverse($1, $2) AS result

-- name: RECOMPUTE (postgres)
SELECT onceward.recompute($1, $2, $3, $4, $5) AS result

-- name: OPEN_ACCOUNT (sqlite)
INSERT INTO onceward.balances (account, unit) VALUES ($1, $2) ON CONFLICT DO NOTHING

-- name: TAKE_WRITE_LOCK (sqlite)
UPDATE onceward.balances SET balance = balance WHERE false

-- name: FIND_ENTRY (sqlite)
SELECT account, unit, amount, refused FROM onceward.entries WHERE type = $1 AND event_id = $2 AND origin = $3

-- name: APPEND (sqlite)
INSERT INTO onceward.entries (origin, type, event_id, account, unit, amount, refused, created_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, onceward.now_ms())

-- name: APPEND_DIFFERENCE (sqlite)
INSERT INTO onceward.entries (origin, account, unit, subject, run, amount, refused, created_at)
VALUES ('recompute', $1, $2, $3, $4, $5, false, onceward.now_ms())

-- name: LATEST_RUN
SELECT run, total FROM onceward.subjects WHERE account = $1 AND unit = $2 AND subject = $3

-- name: SAVE_RUN (sqlite)
INSERT INTO onceward.subjects (account, unit, subject, run, total) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT DO UPDATE SET run = excluded.run, total = excluded.total

-- name: BALANCE (postgres)
SELECT onceward.balance($1, $2) AS balance

-- name: BALANCE (sqlite)
SELECT coalesce((SELECT balance FROM onceward.balances WHERE account = $1 AND unit = $2), 0) AS balance

-- name: ENTRIES
SELECT * FROM onceward.entries WHERE account = $1 AND unit = $2 AND id > $3 AND NOT refused ORDER BY id LIMIT $4

-- name: LEDGER_NAMES
-- A balance has the empty subject, which sorts before its real ones.
SELECT * FROM (
    SELECT account, unit, '' AS subject FROM onceward.balances
    WHERE (account, unit) > ($1, $2) ORDER BY account, unit LIMIT $4
) AS b UNION ALL SELECT * FROM (
    SELECT account, unit, subject FROM onceward.subjects
    WHERE (account, unit, subject) > ($1, $2, $3) ORDER BY account, unit, subject LIMIT $4
) AS s ORDER BY account, unit, subject LIMIT $4

-- name: SUMS
-- One statement sees a balance and its entries at one moment.
SELECT account, unit, balance, (
    SELECT CAST(coalesce(sum(amount), 0) AS bigint) FROM onceward.entries AS e
    WHERE e.account = b.account AND e.unit = b.unit AND NOT refused
) AS sum
FROM onceward.balances AS b WHERE (account, unit) > ($1, $2) ORDER BY account, unit LIMIT $3
