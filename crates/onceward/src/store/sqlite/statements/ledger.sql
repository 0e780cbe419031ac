-- name: LATEST_RUN
SELECT run, total FROM onceward_subjects WHERE account = $1 AND unit = $2 AND subject = $3

-- name: BALANCE
SELECT coalesce((SELECT balance FROM onceward_balances WHERE account = $1 AND unit = $2), 0) AS balance

-- name: ENTRIES
SELECT * FROM onceward_entries WHERE account = $1 AND unit = $2 AND id > $3 AND NOT refused ORDER BY id LIMIT $4

-- name: ENTRIES_BACK
SELECT * FROM onceward_entries WHERE account = $1 AND unit = $2 AND id < $3 AND NOT refused ORDER BY id DESC LIMIT $4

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
-- One statement sees a balance and its entries at one moment.
SELECT account, unit, balance, (
    SELECT CAST(coalesce(sum(amount), 0) AS bigint) FROM onceward_entries AS e
    WHERE e.account = b.account AND e.unit = b.unit AND NOT refused
) AS sum
FROM onceward_balances AS b WHERE (account, unit) > ($1, $2) ORDER BY account, unit LIMIT $3
