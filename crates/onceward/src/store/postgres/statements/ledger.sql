-- name: BALANCE
SELECT onceward.exact_balance($1, $2)::text AS result

-- fragment: EXPIRED_BY_NOW
(
    SELECT CAST(coalesce(sum(remaining), 0) AS bigint) FROM onceward.lots AS l
    WHERE l.account = b.account AND l.unit = b.unit AND remaining > 0 AND expires_at BETWEEN b.next_expiry AND onceward.now_ms()
)

-- name: BALANCES
SELECT account, unit, balance - @EXPIRED_BY_NOW AS balance, decimals FROM onceward.balances AS b
WHERE account = $1 ORDER BY unit LIMIT $2

-- name: BALANCES_AT
-- With no time, now.
SELECT account, unit, decimals, CAST(balance - (
    SELECT coalesce(sum(amount), 0) FROM onceward.entries AS e
    WHERE CAST($3 AS bigint) IS NOT NULL AND e.account = b.account AND e.unit = b.unit AND NOT refused AND created_at > $3
) - (
    SELECT coalesce(sum(remaining), 0) FROM onceward.lots AS l
    WHERE l.account = b.account AND l.unit = b.unit AND remaining > 0 AND expires_at BETWEEN b.next_expiry AND coalesce($3, onceward.now_ms())
) AS bigint) AS balance
FROM onceward.balances AS b WHERE (account, unit) > ($1, $2) ORDER BY account, unit LIMIT $4

-- name: HAS_EXPIRED
SELECT 1 FROM onceward.balances WHERE account = $1 AND unit = $2 AND next_expiry <= onceward.now_ms()

-- name: UNITS
SELECT unit, decimals FROM onceward.units

-- name: ENTRIES
SELECT * FROM onceward.entry_records WHERE account = $1 AND unit = $2 AND id > $3 ORDER BY id LIMIT $4

-- name: ENTRIES_BACK
SELECT *, (SELECT balance FROM onceward.balances WHERE account = $1 AND unit = $2) AS balance
FROM onceward.entry_records WHERE account = $1 AND unit = $2 AND id < $3 ORDER BY id DESC LIMIT $4

-- name: ALL_ENTRIES
SELECT * FROM onceward.entry_records WHERE id > $1 ORDER BY id LIMIT $2

-- name: LOT_MOVES
-- batch: entry_id
SELECT m.entry_id, l.expires_at, CAST(sum(m.amount) AS bigint) AS amount
FROM batch CROSS JOIN onceward.lot_moves AS m CROSS JOIN onceward.lots AS l WHERE m.entry_id = batch.entry_id AND l.id = m.lot_id
GROUP BY m.entry_id, l.expires_at ORDER BY m.entry_id, l.expires_at

-- name: LOT
SELECT account, unit, expires_at FROM onceward.lots WHERE id = $1

-- name: LOTS
-- $1 to $4 are the last lot so far, and $5 is the last account that may be listed.
SELECT id, account, unit, expires_at, remaining,
    (SELECT decimals FROM onceward.balances AS b WHERE b.account = l.account AND b.unit = l.unit) AS decimals
FROM onceward.lots AS l
WHERE remaining > 0 AND (account, unit, expires_at, id) > ($1, $2, $3, $4) AND account <= $5 AND unit = coalesce($6, unit)
    AND expires_at > onceward.now_ms() AND expires_at <= coalesce(onceward.now_ms() + $7, expires_at)
ORDER BY account, unit, expires_at, id LIMIT $8

-- name: EARLY_REVERSALS
SELECT id, created_at, type, event_id FROM onceward.entries WHERE account = '' AND unit = '' AND id > $1 ORDER BY id LIMIT $2

-- name: WITHDRAW_REVERSAL
DELETE FROM onceward.entries WHERE type = $1 AND event_id = $2 AND origin = 'post' AND account = '' RETURNING id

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
-- One statement sees a balance, its entries and its lots at one moment.
SELECT account, unit, balance, decimals, (
    SELECT CAST(coalesce(sum(amount), 0) AS bigint) FROM onceward.entries AS e
    WHERE e.account = b.account AND e.unit = b.unit AND NOT refused
) AS sum, NOT EXISTS (
    SELECT 1 FROM (
        SELECT m.lot_id, m.amount FROM onceward.entries AS e CROSS JOIN onceward.lot_moves AS m
        WHERE e.account = b.account AND e.unit = b.unit AND m.entry_id = e.id
        UNION ALL
        SELECT id, -remaining FROM onceward.lots AS l WHERE l.account = b.account AND l.unit = b.unit AND remaining > 0
    ) AS moves GROUP BY lot_id HAVING sum(amount) <> 0
) AND (
    SELECT count(*) = 0 OR (sum(remaining) <= b.balance AND coalesce(min(expires_at) >= b.next_expiry, false))
    FROM onceward.lots AS l WHERE l.account = b.account AND l.unit = b.unit AND remaining > 0
) AS lots_agree
FROM onceward.balances AS b WHERE (account, unit) > ($1, $2) ORDER BY account, unit LIMIT $3

-- name: OPEN_BALANCES
-- batch: account, unit
INSERT INTO onceward.balances AS b (account, unit, decimals)
SELECT account, unit, coalesce((SELECT decimals FROM onceward.units AS u WHERE u.unit = batch.unit), 0) FROM batch WHERE true
ON CONFLICT (account, unit) DO UPDATE SET balance = b.balance
RETURNING account, unit, balance, decimals, next_expiry, next_lot

-- name: CLOSE_BALANCES
-- batch: account, unit, balance
UPDATE onceward.balances AS b
SET balance = batch.balance, checked_balance = CASE WHEN next_expiry IS NOT NULL OR decimals > 0 THEN batch.balance END
FROM batch WHERE b.account = ANY (ARRAY[batch.account]) AND b.unit = batch.unit

-- name: LATEST_RUNS
-- batch: place, account, unit, subject
SELECT place, run, total FROM batch, LATERAL (
    SELECT * FROM onceward.subjects AS s WHERE s.account = batch.account AND s.unit = batch.unit AND s.subject = batch.subject LIMIT 1
) AS latest

-- name: SAVE_RUNS
-- batch: account, unit, subject, run, total
INSERT INTO onceward.subjects (account, unit, subject, run, total) SELECT account, unit, subject, run, total FROM batch WHERE true
ON CONFLICT (account, unit, subject) DO UPDATE SET run = excluded.run, total = excluded.total

-- name: APPEND_DIFFERENCES
-- batch: account, unit, subject, run, amount
INSERT INTO onceward.entries (origin, account, unit, subject, run, amount, refused, created_at)
SELECT 'recompute', account, unit, subject, run, amount, false, onceward.now_ms() FROM batch
RETURNING id
