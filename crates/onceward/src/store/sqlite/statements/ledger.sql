-- name: BALANCE
SELECT NULL AS result, balance - @EXPIRED_BY_NOW AS balance, decimals FROM onceward_balances AS b WHERE account = $1 AND unit = $2

-- fragment: EXPIRED_BY_NOW
(
    SELECT CAST(coalesce(sum(remaining), 0) AS bigint) FROM onceward_lots AS l
    WHERE l.account = b.account AND l.unit = b.unit AND remaining > 0 AND expires_at BETWEEN b.next_expiry AND @NOW
)

-- name: BALANCES
SELECT account, unit, balance - @EXPIRED_BY_NOW AS balance, decimals FROM onceward_balances AS b
WHERE account = $1 ORDER BY unit LIMIT $2

-- name: BALANCES_AT
-- With no time, now.
SELECT account, unit, decimals, CAST(balance - (
    SELECT coalesce(sum(amount), 0) FROM onceward_entries AS e
    WHERE CAST($3 AS bigint) IS NOT NULL AND e.account = b.account AND e.unit = b.unit AND NOT refused AND created_at > $3
) - (
    SELECT coalesce(sum(remaining), 0) FROM onceward_lots AS l
    WHERE l.account = b.account AND l.unit = b.unit AND remaining > 0 AND expires_at BETWEEN b.next_expiry AND coalesce($3, @NOW)
) AS bigint) AS balance
FROM onceward_balances AS b WHERE (account, unit) > ($1, $2) ORDER BY account, unit LIMIT $4

-- name: HAS_EXPIRED
SELECT 1 FROM onceward_balances WHERE account = $1 AND unit = $2 AND next_expiry <= @NOW

-- name: UNITS
SELECT unit, decimals FROM onceward_units

-- name: ENTRIES
SELECT * FROM onceward_entry_records WHERE account = $1 AND unit = $2 AND id > $3 ORDER BY id LIMIT $4

-- name: ENTRIES_BACK
SELECT *, (SELECT balance FROM onceward_balances WHERE account = $1 AND unit = $2) AS balance
FROM onceward_entry_records WHERE account = $1 AND unit = $2 AND id < $3 ORDER BY id DESC LIMIT $4

-- name: ALL_ENTRIES
SELECT * FROM onceward_entry_records WHERE id > $1 ORDER BY id LIMIT $2

-- name: LOT_MOVES
-- batch: entry_id
SELECT m.entry_id, l.expires_at, CAST(sum(m.amount) AS bigint) AS amount
FROM batch CROSS JOIN onceward_lot_moves AS m CROSS JOIN onceward_lots AS l WHERE m.entry_id = batch.entry_id AND l.id = m.lot_id
GROUP BY m.entry_id, l.expires_at ORDER BY m.entry_id, l.expires_at

-- name: LOT
SELECT account, unit, expires_at FROM onceward_lots WHERE id = $1

-- name: LOTS
-- $1 to $4 are the last lot so far, and $5 is the last account that may be listed.
SELECT id, account, unit, expires_at, remaining,
    (SELECT decimals FROM onceward_balances AS b WHERE b.account = l.account AND b.unit = l.unit) AS decimals
FROM onceward_lots AS l
WHERE remaining > 0 AND (account, unit, expires_at, id) > ($1, $2, $3, $4) AND account <= $5 AND unit = coalesce($6, unit)
    AND expires_at > @NOW AND expires_at <= coalesce(@NOW + $7, expires_at)
ORDER BY account, unit, expires_at, id LIMIT $8

-- name: EARLY_REVERSALS
SELECT id, created_at, type, event_id FROM onceward_entries WHERE account = '' AND unit = '' AND id > $1 ORDER BY id LIMIT $2

-- name: WITHDRAW_REVERSAL
DELETE FROM onceward_entries WHERE type = $1 AND event_id = $2 AND origin = 'post' AND account = '' RETURNING id

-- name: LEDGER_NAMES
-- A balance has the empty subject, which sorts before its real ones.
SELECT * FROM (
    SELECT account, unit, '' AS subject FROM onceward_balances
    WHERE (account, unit) > ($1, $2) ORDER BY account, unit LIMIT $4
) AS b UNION ALL SELECT * FROM (
    SELECT account, unit, subject FROM onceward_subjects
    WHERE (account, unit, subject) > ($1, $2, $3) ORDER BY account, unit, subject LIMIT $4
) AS s ORDER BY account, unit, subject LIMIT $4

-- name: SUMS
-- One statement sees a balance, its entries and its lots at one moment.
SELECT account, unit, balance, decimals, (
    SELECT CAST(coalesce(sum(amount), 0) AS bigint) FROM onceward_entries AS e
    WHERE e.account = b.account AND e.unit = b.unit AND NOT refused
) AS sum, NOT EXISTS (
    SELECT 1 FROM (
        SELECT m.lot_id, m.amount FROM onceward_entries AS e CROSS JOIN onceward_lot_moves AS m
        WHERE e.account = b.account AND e.unit = b.unit AND m.entry_id = e.id
        UNION ALL
        SELECT id, -remaining FROM onceward_lots AS l WHERE l.account = b.account AND l.unit = b.unit AND remaining > 0
    ) AS moves GROUP BY lot_id HAVING sum(amount) <> 0
) AND (
    SELECT count(*) = 0 OR (sum(remaining) <= b.balance AND coalesce(min(expires_at) >= b.next_expiry, false))
    FROM onceward_lots AS l WHERE l.account = b.account AND l.unit = b.unit AND remaining > 0
) AS lots_agree
FROM onceward_balances AS b WHERE (account, unit) > ($1, $2) ORDER BY account, unit LIMIT $3

-- name: OPEN_BALANCES
-- batch: account, unit
INSERT INTO onceward_balances AS b (account, unit, decimals, changing)
SELECT account, unit, coalesce((SELECT decimals FROM onceward_units AS u WHERE u.unit = batch.unit), 0), -1 FROM batch WHERE true
ON CONFLICT (account, unit) DO UPDATE SET changing = -1
RETURNING account, unit, balance, decimals, next_expiry, next_lot, @NOW AS now

-- name: CLOSE_BALANCES
-- batch: account, unit, balance
-- A trigger has moved each balance.
UPDATE onceward_balances SET changing = NULL WHERE (account, unit) IN (SELECT account, unit FROM batch)

-- name: LATEST_RUNS
-- batch: place, account, unit, subject
SELECT place, run, total FROM batch CROSS JOIN onceward_subjects AS s
WHERE s.account = batch.account AND s.unit = batch.unit AND s.subject = batch.subject

-- name: SAVE_RUNS
-- batch: account, unit, subject, run, total
INSERT INTO onceward_subjects (account, unit, subject, run, total) SELECT account, unit, subject, run, total FROM batch WHERE true
ON CONFLICT (account, unit, subject) DO UPDATE SET run = excluded.run, total = excluded.total

-- name: APPEND_DIFFERENCES
-- batch: account, unit, subject, run, amount
INSERT INTO onceward_entries (origin, account, unit, subject, run, amount, refused, created_at)
SELECT 'recompute', account, unit, subject, run, amount, false, @NOW FROM batch
RETURNING id
