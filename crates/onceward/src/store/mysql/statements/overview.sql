-- name: OPEN_EFFECTS
SELECT type, @OPEN_STATE AS state, count(*) AS count, min(waiting_since) AS waiting_since,
    count(last_error) AS with_errors, sum(forced) AS resends
FROM onceward_effect_queue AS q GROUP BY 1, 2

-- name: ERRORS
-- The $1 most common errors of each provider and state, with the total of all its errors.
SELECT * FROM (
    SELECT counted.*, row_number() OVER (PARTITION BY provider, state ORDER BY count DESC) AS place,
        sum(count) OVER (PARTITION BY provider, state) AS total
    FROM (
        SELECT t.provider, @OPEN_STATE AS state, CAST(LEFT(CONVERT(q.last_error USING utf8mb4), 200) AS BINARY) AS error,
            count(*) AS count, min(q.waiting_since) AS since
        FROM onceward_effect_queue AS q JOIN onceward_effect_types AS t ON t.type = q.type
        WHERE q.last_error IS NOT NULL GROUP BY 1, 2, 3
    ) AS counted
) AS errors WHERE place <= $1 ORDER BY place

-- name: FAILED_CALLS
-- The calls of a type that have failed since its last success, which is looked for among its last 100 results.
SELECT a.error, a.finished_at, latest.calls, latest.since FROM (
    SELECT a.effect_id, a.number, count(*) OVER () AS calls, min(a.started_at) OVER () AS since
    FROM onceward_effect_queue AS q STRAIGHT_JOIN onceward_effect_attempts AS a ON a.effect_id = q.id
    WHERE q.type = $1 AND q.attempts > 0 AND a.outcome IN ('not_applied', 'unknown') AND a.finished_at > (
        SELECT coalesce(max(finished_at), 0) FROM (
            SELECT finished_at, state FROM onceward_effect_results FORCE INDEX (to_clear)
            WHERE type = $1 AND cleared = FALSE ORDER BY finished_at DESC LIMIT 100
        ) AS results WHERE state = 'succeeded'
    )
    ORDER BY a.finished_at DESC LIMIT 1
) AS latest STRAIGHT_JOIN onceward_effect_attempts AS a ON a.effect_id = latest.effect_id AND a.number = latest.number

-- name: BLOCKED
-- For each type, the effects that wait behind one that needs a person, and the oldest effect that they wait for.
SELECT type, count, (SELECT `key` FROM onceward_effect_keys WHERE id = blocked.blocker) AS blocker FROM (
    SELECT later.type, count(*) AS count, min(head.id) AS blocker
    FROM onceward_effect_queue AS head
    STRAIGHT_JOIN onceward_effect_queue AS later FORCE INDEX (in_order) ON later.ordering_key = head.ordering_key
    WHERE head.state IN ('failed', 'unknown') AND later.state = 'pending' AND head.id = (
        SELECT id FROM onceward_effect_queue AS o FORCE INDEX (in_order) WHERE o.ordering_key = head.ordering_key ORDER BY o.ordering_key, id LIMIT 1
    )
    GROUP BY later.type
) AS blocked

-- name: SET_ASIDE
SELECT state, count(*) AS count FROM onceward_events_set_aside WHERE state IN ('rejected', 'refused', 'conflict') GROUP BY state

-- name: ARRIVALS
-- Hops from one consumer to the next along the primary key, so that marks need no second index.
SELECT DISTINCT consumer FROM onceward_event_marks FORCE INDEX (PRIMARY)
-- then read
SELECT * FROM onceward_event_marks FORCE INDEX (PRIMARY) WHERE consumer IN ({$consumer}) AND event_id = $1 LIMIT $2

-- fragment: ENTRY_TYPES
SELECT DISTINCT type FROM onceward_entries FORCE INDEX (PRIMARY)

-- name: ENTRIES_OF_EVENT
@ENTRY_TYPES
-- then read
SELECT @ENTRY_RECORD FROM onceward_entries AS e FORCE INDEX (PRIMARY) @WITH_BALANCE
    AND e.type IN ({$type}) AND e.type <> '' AND e.event_id = $1 ORDER BY e.id LIMIT $2

-- name: EVENT_IDS_BETWEEN
(@ENTRY_TYPES) UNION (SELECT x'')
-- then read
SELECT event_id FROM onceward_entries FORCE INDEX (PRIMARY) WHERE type IN ({$type}) AND type <> '' AND event_id > $1 AND event_id < $2
UNION
SELECT event_id FROM onceward_effect_keys FORCE INDEX (by_event) WHERE event_id > $1 AND event_id < $2
ORDER BY 1 DESC LIMIT $3
