-- name: BALANCE
CALL onceward_exact_balance_with($1, JSON_OBJECT('unit', CONVERT($2 USING utf8mb4)))

-- fragment: OPEN_LOTS
onceward_lots AS l FORCE INDEX (open_lots) WHERE l.is_open = TRUE AND l.account = b.account AND l.unit = b.unit

-- fragment: OWN_ENTRIES
onceward_entries AS e FORCE INDEX (by_account) WHERE e.account = b.account AND e.unit = b.unit AND NOT e.refused

-- fragment: AFTER_BALANCE
(account > $1 OR (account = $1 AND unit > $2))

-- name: BALANCES
SELECT account, unit, decimals,
    balance - IF(next_expiry <= @NOW, (SELECT coalesce(sum(remaining), 0) FROM @OPEN_LOTS AND expires_at <= @NOW), 0) AS balance
FROM onceward_balances AS b WHERE account = $1 ORDER BY unit LIMIT $2

-- name: BALANCES_AT
-- With no time, now.
SELECT account, unit, decimals, balance
    - IF($3 IS NULL, 0, (SELECT coalesce(sum(amount), 0) FROM @OWN_ENTRIES AND created_at > $3))
    - IF(next_expiry IS NULL, 0, (SELECT coalesce(sum(remaining), 0) FROM @OPEN_LOTS AND expires_at <= coalesce($3, @NOW))) AS balance
FROM onceward_balances AS b WHERE @AFTER_BALANCE ORDER BY account, unit LIMIT $4

-- name: HAS_EXPIRED
SELECT 1 FROM onceward_balances WHERE account = $1 AND unit = $2 AND next_expiry <= @NOW

-- name: UNITS
SELECT unit, decimals FROM onceward_units

-- fragment: ENTRY_RECORD
e.id, e.created_at, e.account, e.unit, e.amount, coalesce(e.shown_as, e.origin) AS origin, nullif(e.type, '') AS type,
    IF(e.type = '', NULL, e.event_id) AS event_id, e.subject, e.run, b.decimals, b.balance, e.expires_at, e.counterpart, e.memo,
    e.of_type, e.of_event_id

-- fragment: WITH_BALANCE
STRAIGHT_JOIN onceward_balances AS b ON b.account = e.account AND b.unit = e.unit WHERE NOT e.refused

-- name: ENTRIES
SELECT @ENTRY_RECORD FROM onceward_entries AS e FORCE INDEX (by_account) @WITH_BALANCE
    AND e.account = $1 AND e.unit = $2 AND e.id > $3 ORDER BY e.id LIMIT $4

-- name: ENTRIES_BACK
SELECT @ENTRY_RECORD FROM onceward_entries AS e FORCE INDEX (by_account) @WITH_BALANCE
    AND e.account = $1 AND e.unit = $2 AND e.id < $3 ORDER BY e.id DESC LIMIT $4

-- name: ALL_ENTRIES
SELECT @ENTRY_RECORD FROM onceward_entries AS e FORCE INDEX (by_id) @WITH_BALANCE AND e.id > $1 ORDER BY e.id LIMIT $2

-- name: LOT_MOVES
-- batch: entry_id
SELECT m.entry_id, l.expires_at, sum(m.amount) AS amount
FROM onceward_entries AS e FORCE INDEX (by_id)
STRAIGHT_JOIN onceward_lot_moves AS m ON m.account = e.account AND m.unit = e.unit AND m.entry_id = e.id
STRAIGHT_JOIN onceward_lots AS l ON l.id = m.lot_id
WHERE e.id IN ({$entry_id}) GROUP BY m.entry_id, l.expires_at ORDER BY m.entry_id, l.expires_at

-- name: LOT
SELECT account, unit, expires_at FROM onceward_lots WHERE id = $1

-- name: LOTS
-- $1 to $4 are the last lot so far, and $5 is the last account that may be listed.
SELECT id, account, unit, expires_at, remaining,
    (SELECT decimals FROM onceward_balances AS b WHERE b.account = l.account AND b.unit = l.unit) AS decimals
FROM onceward_lots AS l FORCE INDEX (open_lots)
WHERE is_open = TRUE AND account <= $5 AND ($6 IS NULL OR unit = $6)
    AND (@AFTER_BALANCE OR (account = $1 AND unit = $2 AND (expires_at > $3 OR (expires_at = $3 AND id > $4))))
    AND expires_at > @NOW AND ($7 IS NULL OR expires_at <= @NOW + $7)
ORDER BY account, unit, expires_at, id LIMIT $8

-- name: EARLY_REVERSALS
SELECT id, created_at, type, event_id FROM onceward_entries FORCE INDEX (by_account)
WHERE account = '' AND unit = '' AND id > $1 ORDER BY id LIMIT $2

-- name: WITHDRAW_REVERSAL
CALL onceward__withdraw_reversal($1, $2)

-- name: LEDGER_NAMES
-- A balance has the empty subject, which sorts before its real ones.
(SELECT account, unit, x'' AS subject FROM onceward_balances WHERE @AFTER_BALANCE ORDER BY account, unit LIMIT $4)
UNION ALL
(
    SELECT account, unit, subject FROM onceward_subjects WHERE @AFTER_BALANCE OR (account = $1 AND unit = $2 AND subject > $3)
    ORDER BY account, unit, subject LIMIT $4
)
ORDER BY account, unit, subject LIMIT $4

-- name: SUMS
-- One statement sees a balance, its entries and its lots at one moment.
SELECT account, unit, balance, decimals, (SELECT coalesce(sum(amount), 0) FROM @OWN_ENTRIES) AS sum,
    NOT EXISTS (
        SELECT 1 FROM onceward_lot_moves AS m STRAIGHT_JOIN onceward_lots AS l ON l.id = m.lot_id
        WHERE m.account = b.account AND m.unit = b.unit GROUP BY l.id HAVING sum(m.amount) <> max(l.remaining)
    )
    AND in_lots = (SELECT coalesce(sum(amount), 0) FROM onceward_lot_moves AS m WHERE m.account = b.account AND m.unit = b.unit)
    AND in_lots = (SELECT coalesce(sum(remaining), 0) FROM @OPEN_LOTS AND l.expires_at >= b.next_expiry)
    AND in_lots = (SELECT coalesce(sum(remaining), 0) FROM @OPEN_LOTS)
    AND in_lots <= greatest(balance, 0) AS lots_agree
FROM onceward_balances AS b WHERE @AFTER_BALANCE ORDER BY account, unit LIMIT $3

-- fragment: NAMED_BALANCES
$ROWS(account, unit)

-- fragment: LOCK_BALANCES
SELECT account, unit, balance, decimals, next_expiry FROM onceward_balances FORCE INDEX (PRIMARY) WHERE @NAMED_BALANCES FOR UPDATE

-- name: OPEN_BALANCES
-- batch: account, unit
INSERT INTO onceward_balances (account, unit, decimals)
VALUES {($account, $unit, coalesce((SELECT u.decimals FROM onceward_units AS u WHERE u.unit = $unit), 0))}
ON DUPLICATE KEY UPDATE balance = balance;
@LOCK_BALANCES

-- name: CLOSE_BALANCES
-- batch: account, unit, balance
INSERT INTO onceward_balances (account, unit, balance) VALUES {($account, $unit, $balance)}
ON DUPLICATE KEY UPDATE balance = VALUES(balance)

-- name: LATEST_RUNS
-- batch: place, account, unit, subject
{SELECT $place AS place, run, total FROM onceward_subjects WHERE account = $account AND unit = $unit AND subject = $subject | UNION ALL}

-- name: SAVE_RUNS
-- batch: account, unit, subject, run, total
INSERT INTO onceward_subjects (account, unit, subject, run, total) VALUES {($account, $unit, $subject, $run, $total)}
ON DUPLICATE KEY UPDATE run = VALUES(run), total = VALUES(total)

-- name: APPEND_DIFFERENCES
-- batch: account, unit, subject, run, amount
-- It returns no ids, which only SQLite's lots need.
INSERT INTO onceward_entries (type, event_id, origin, account, unit, subject, run, amount, created_at)
VALUES {('', UUID(), 'recompute', $account, $unit, $subject, $run, $amount, @NOW)}
