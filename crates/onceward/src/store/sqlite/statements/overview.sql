-- name: OPEN_EFFECTS
SELECT type, state, count(*) AS count, min(waiting_since) AS waiting_since,
    count(last_error) AS with_errors, count(*) FILTER (WHERE forced) AS resends
FROM onceward_open_effects GROUP BY type, state

-- name: ERRORS
-- The $1 most common errors of each provider and state, with the total of all its errors.
SELECT * FROM (
    SELECT t.provider, q.state, substr(q.last_error, 1, 200) AS error, count(*) AS count, min(q.waiting_since) AS since,
        row_number() OVER (PARTITION BY t.provider, q.state ORDER BY count(*) DESC) AS place,
        CAST(sum(count(*)) OVER (PARTITION BY t.provider, q.state) AS bigint) AS total
    FROM onceward_open_effects AS q JOIN onceward_effect_types AS t ON t.type = q.type
    WHERE q.last_error IS NOT NULL
    GROUP BY 1, 2, 3
) AS errors WHERE place <= $1

-- name: FAILED_CALLS
-- The calls of a type that have failed since its last success, which is looked for among its last 100 results.
SELECT a.error, a.finished_at, count(*) OVER () AS calls, min(a.started_at) OVER () AS since
FROM onceward_effect_queue AS q CROSS JOIN onceward_effect_attempts AS a
WHERE q.type = $1 AND q.attempts > 0 AND a.effect_id = q.id
    AND a.outcome IN ('not_applied', 'unknown') AND a.finished_at > (
        SELECT coalesce(max(finished_at), 0) FROM (
            SELECT finished_at, state FROM onceward_effect_results
            WHERE type = $1 AND NOT cleared ORDER BY finished_at DESC LIMIT 100
        ) AS latest WHERE state = 'succeeded'
    )
ORDER BY a.finished_at DESC LIMIT 1

-- name: BLOCKED
-- For each type, the effects that wait behind one that needs a person, and the oldest effect that they wait for.
SELECT type, count, (SELECT key FROM onceward_effect_keys WHERE id = blocker) AS blocker FROM (
    SELECT later.type, count(*) AS count, min(head.id) AS blocker
    FROM onceward_effect_queue AS head CROSS JOIN onceward_effect_queue AS later
    WHERE head.state IN ('failed', 'unknown') AND head.ordering_key IS NOT NULL
        AND (SELECT 1 FROM onceward_effect_queue AS o WHERE o.ordering_key = head.ordering_key AND o.id < head.id LIMIT 1) IS NULL
        AND later.ordering_key = head.ordering_key AND later.state || '' = 'pending'
    GROUP BY later.type
) AS blocked

-- name: SET_ASIDE
SELECT state, count(*) AS count FROM onceward_events_set_aside
WHERE state IN ('rejected', 'refused', 'conflict') GROUP BY state

-- name: ARRIVALS
-- Hops from one consumer to the next along the primary key, so that marks need no second index.
WITH RECURSIVE consumers(name) AS (
    SELECT min(consumer) FROM onceward_event_marks
    UNION ALL
    SELECT (SELECT min(consumer) FROM onceward_event_marks WHERE consumer > name) FROM consumers WHERE name IS NOT NULL
)
SELECT m.* FROM consumers CROSS JOIN onceward_event_marks AS m WHERE m.consumer = name AND m.event_id = $1 LIMIT $2

-- name: ENTRIES_OF_EVENT
WITH RECURSIVE types(name) AS (
    SELECT min(type) FROM onceward_entries
    UNION ALL
    SELECT (SELECT min(type) FROM onceward_entries WHERE type > name) FROM types WHERE name IS NOT NULL
)
SELECT e.* FROM types CROSS JOIN onceward_entry_records AS e WHERE e.type = name AND e.event_id = $1 LIMIT $2

-- name: EVENT_IDS_BETWEEN
WITH RECURSIVE types(name) AS (
    SELECT min(type) FROM onceward_entries
    UNION ALL
    SELECT (SELECT min(type) FROM onceward_entries WHERE type > name) FROM types WHERE name IS NOT NULL
)
SELECT e.event_id FROM types CROSS JOIN onceward_entries AS e
WHERE e.type = name AND e.event_id > $1 AND e.event_id < $2
UNION
SELECT event_id FROM onceward_effect_keys WHERE event_id > $1 AND event_id < $2
ORDER BY 1 DESC LIMIT $3
