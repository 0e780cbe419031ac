-- name: COUNT
INSERT INTO onceward.tallies (name, label) VALUES ($1, $2)

-- name: TAKE
DELETE FROM onceward.tallies
WHERE id IN (SELECT id FROM onceward.tallies ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED)
RETURNING name, label, amount

-- name: ADD_TO_TOTALS
-- batch: name, label, amount
INSERT INTO onceward.tally_totals AS t (name, label, total)
SELECT name, label, amount FROM batch WHERE true
ON CONFLICT (name, label) DO UPDATE SET total = t.total + excluded.total

-- name: TOTALS
SELECT label, CAST(sum(total) AS bigint) AS total
FROM (
    SELECT label, total FROM onceward.tally_totals WHERE name = $1
    UNION ALL
    SELECT label, amount FROM onceward.tallies WHERE name = $1
) AS parts
GROUP BY label
