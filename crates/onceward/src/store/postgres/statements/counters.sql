-- name: COUNT
-- batch: name, label, amount
INSERT INTO onceward.tallies (name, label, amount) SELECT name, label, amount FROM batch

-- name: TAKE
DELETE FROM onceward.tallies
WHERE id IN (SELECT id FROM onceward.tallies ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED)
RETURNING name, label, amount

-- name: ADD_TO_TOTALS
-- batch: name, label, amount
INSERT INTO onceward.tally_totals AS t (name, label, total)
SELECT name, label, amount FROM batch
ON CONFLICT (name, label) DO UPDATE SET total = t.total + excluded.total

-- name: ADD_TO_MINUTE
-- batch: name, amount
INSERT INTO onceward.tally_minutes AS t (minute, name, total)
SELECT onceward.now_ms() / 60000 * 60000, name, amount FROM batch
ON CONFLICT (minute, name) DO UPDATE SET total = t.total + excluded.total

-- name: FORGET_MINUTES
DELETE FROM onceward.tally_minutes WHERE minute < onceward.now_ms() - $1

-- name: TOTALS
SELECT name, label, CAST(sum(total) AS bigint) AS total
FROM (
    SELECT name, label, total FROM onceward.tally_totals
    UNION ALL
    SELECT name, label, amount FROM onceward.tallies
) AS parts
GROUP BY name, label

-- name: MINUTES
SELECT minute, name, total FROM onceward.tally_minutes WHERE minute > onceward.now_ms() - $1 - 60000 ORDER BY minute
