-- name: OPEN_EFFECTS
SELECT type, state, count(*) AS count, min(waiting_since) AS waiting_since
FROM onceward.open_effects GROUP BY type, state

-- name: ERRORS
SELECT t.provider, q.state, substr(q.last_error, 1, 200) AS error, count(*) AS count, min(q.waiting_since) AS since
FROM onceward.open_effects AS q JOIN onceward.effect_types AS t ON t.type = q.type
WHERE q.last_error IS NOT NULL
GROUP BY 1, 2, 3 ORDER BY 4 DESC LIMIT 100

-- name: SET_ASIDE
SELECT state, count(*) AS count FROM onceward.events_set_aside
WHERE state IN ('rejected', 'refused', 'conflict') GROUP BY state

-- name: ARRIVALS
-- Hops from one consumer to the next along the primary key, so that marks need no second index.
WITH RECURSIVE consumers(name) AS (
    SELECT min(consumer) FROM onceward.event_marks
    UNION ALL
    SELECT (SELECT min(consumer) FROM onceward.event_marks WHERE consumer > name) FROM consumers WHERE name IS NOT NULL
)
SELECT m.* FROM consumers CROSS JOIN onceward.event_marks AS m WHERE m.consumer = name AND m.event_id = $1 LIMIT $2

-- name: ENTRIES_OF_EVENT
WITH RECURSIVE types(name) AS (
    SELECT min(type) FROM onceward.entries
    UNION ALL
    SELECT (SELECT min(type) FROM onceward.entries WHERE type > name) FROM types WHERE name IS NOT NULL
)
SELECT e.* FROM types CROSS JOIN onceward.entries AS e WHERE e.type = name AND e.event_id = $1 AND NOT e.refused LIMIT $2

-- name: BALANCES
SELECT account, unit, balance FROM onceward.balances WHERE account = $1 ORDER BY unit LIMIT $2
