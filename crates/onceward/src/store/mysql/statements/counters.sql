-- name: COUNT
-- batch: name, label, amount
INSERT INTO onceward_tallies (name, label, amount) VALUES {($name, $label, $amount)}

-- name: TAKE
SELECT id, name, label, amount FROM onceward_tallies ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED
-- then write
DELETE t FROM onceward_tallies AS t FORCE INDEX (PRIMARY) WHERE id IN ({$id}) AND amount IS NOT NULL

-- name: ADD_TO_TOTALS
-- batch: name, label, amount
INSERT INTO onceward_tally_totals (name, label, total) VALUES {($name, $label, $amount)}
ON DUPLICATE KEY UPDATE total = total + VALUES(total)

-- name: ADD_TO_MINUTE
-- batch: name, amount
INSERT INTO onceward_tally_minutes (minute, name, total) VALUES {(@NOW DIV 60000 * 60000, $name, $amount)}
ON DUPLICATE KEY UPDATE total = total + VALUES(total)

-- name: FORGET_MINUTES
SELECT minute, name FROM onceward_tally_minutes WHERE minute < @NOW - $1 FOR UPDATE SKIP LOCKED
-- then write
DELETE t FROM onceward_tally_minutes AS t FORCE INDEX (PRIMARY) WHERE $ROWS(minute, name) AND total IS NOT NULL

-- name: TOTALS
SELECT name, label, sum(total) AS total
FROM (
    SELECT name, label, total FROM onceward_tally_totals
    UNION ALL
    SELECT name, label, amount FROM onceward_tallies
) AS parts
GROUP BY name, label

-- name: MINUTES
SELECT minute, name, total FROM onceward_tally_minutes WHERE minute > @NOW - $1 - 60000 ORDER BY minute
