-- fragment: OPEN_STATE
IF(q.state = 'unknown' AND q.doubt_until IS NULL AND NOT q.earlier_doubt, 'partial', q.state)

-- fragment: IN_DOUBT
coalesce(q.state = 'sending' OR q.doubt_until IS NOT NULL OR q.earlier_doubt, FALSE)

-- fragment: WITH_PROGRESS
LEFT JOIN onceward_effect_queue AS q ON q.id = k.id LEFT JOIN onceward_effect_results AS r ON r.id = k.id

-- fragment: EFFECT_RECORD
k.id, k.`key`, k.type, k.event_id, k.recipient, k.ordering_key, k.created_at, k.payload, k.trace_id,
    coalesce(@OPEN_STATE, r.state) AS state, coalesce(q.generation, r.generation) AS generation,
    coalesce(q.attempts, r.attempts) AS attempts, coalesce(q.last_error, r.last_error) AS last_error,
    coalesce(q.response, r.response) AS response, q.due_at, r.finished_at, q.provider_key, @IN_DOUBT AS in_doubt

-- name: FIND
SELECT @EFFECT_RECORD FROM onceward_effect_keys AS k @WITH_PROGRESS WHERE k.`key` = $1

-- name: READ
-- batch: effect
SELECT @EFFECT_RECORD FROM onceward_effect_keys AS k FORCE INDEX (by_id) @WITH_PROGRESS WHERE k.id IN ({$effect})

-- fragment: FILTER
($3 IS NULL OR coalesce(@OPEN_STATE, r.state) = $3)
    AND ($4 IS NULL OR k.type = $4)
    AND ($5 IS NULL OR k.type IN (SELECT type FROM onceward_effect_types WHERE provider = $5))
    AND ($6 IS NULL OR k.created_at >= @NOW - $6)
    AND ($7 IS NULL OR lower(CONVERT(coalesce(q.last_error, r.last_error) USING utf8mb4)) COLLATE utf8mb4_bin
        LIKE lower(CONVERT($7 USING utf8mb4)))
    AND ($8 IS NULL OR k.event_id = $8)
    AND ($9 IS NULL OR k.recipient = $9)
    AND (NOT $10 OR @IN_DOUBT)

-- fragment: OPEN_FIRST
onceward_effect_queue AS q FORCE INDEX (PRIMARY) STRAIGHT_JOIN onceward_effect_keys AS k FORCE INDEX (by_id) ON k.id = q.id
LEFT JOIN onceward_effect_results AS r ON r.id = q.id

-- fragment: RESULTS_FIRST
onceward_effect_results AS r FORCE INDEX (by_state) STRAIGHT_JOIN onceward_effect_keys AS k FORCE INDEX (by_id) ON k.id = r.id
LEFT JOIN onceward_effect_queue AS q ON q.id = r.id

-- name: LIST
SELECT k.id FROM onceward_effect_keys AS k FORCE INDEX (by_id) @WITH_PROGRESS
WHERE k.id > $1 AND @FILTER ORDER BY k.id LIMIT $2

-- name: LIST_BACK
SELECT k.id FROM onceward_effect_keys AS k FORCE INDEX (by_id) @WITH_PROGRESS
WHERE k.id < $1 AND @FILTER ORDER BY k.id DESC LIMIT $2

-- name: LIST_OPEN
SELECT k.id FROM @OPEN_FIRST
WHERE q.id > $1 AND @FILTER ORDER BY q.id LIMIT $2

-- name: LIST_OPEN_BACK
SELECT k.id FROM @OPEN_FIRST
WHERE q.id < $1 AND @FILTER ORDER BY q.id DESC LIMIT $2

-- name: LIST_CANCELLED
SELECT k.id FROM @RESULTS_FIRST
WHERE r.state = 'cancelled' AND r.id > $1 AND @FILTER ORDER BY r.id LIMIT $2

-- name: LIST_CANCELLED_BACK
SELECT k.id FROM @RESULTS_FIRST
WHERE r.state = 'cancelled' AND r.id < $1 AND @FILTER ORDER BY r.id DESC LIMIT $2

-- name: LIST_OF_EVENT
SELECT k.id FROM onceward_effect_keys AS k FORCE INDEX (by_event) @WITH_PROGRESS
WHERE k.event_id = $8 AND k.id > $1 AND @FILTER ORDER BY k.id LIMIT $2

-- name: LIST_OF_EVENT_BACK
SELECT k.id FROM onceward_effect_keys AS k FORCE INDEX (by_event) @WITH_PROGRESS
WHERE k.event_id = $8 AND k.id < $1 AND @FILTER ORDER BY k.id DESC LIMIT $2

-- name: LIST_OF_RECIPIENT
SELECT k.id FROM onceward_effect_keys AS k FORCE INDEX (by_recipient) @WITH_PROGRESS
WHERE k.recipient = $9 AND k.id > $1 AND @FILTER ORDER BY k.id LIMIT $2

-- name: LIST_OF_RECIPIENT_BACK
SELECT k.id FROM onceward_effect_keys AS k FORCE INDEX (by_recipient) @WITH_PROGRESS
WHERE k.recipient = $9 AND k.id < $1 AND @FILTER ORDER BY k.id DESC LIMIT $2

-- name: LIST_OF_TRACE
SELECT k.id FROM onceward_effect_keys AS k FORCE INDEX (by_trace) @WITH_PROGRESS
WHERE k.trace_id = $11 AND k.id > $1 AND @FILTER ORDER BY k.id LIMIT $2

-- name: LIST_OF_TRACE_BACK
SELECT k.id FROM onceward_effect_keys AS k FORCE INDEX (by_trace) @WITH_PROGRESS
WHERE k.trace_id = $11 AND k.id < $1 AND @FILTER ORDER BY k.id DESC LIMIT $2

-- name: OPEN_PROGRESS
SELECT * FROM onceward_effect_queue WHERE id = $1

-- name: CLOSED_PROGRESS
SELECT * FROM onceward_effect_results WHERE id = $1

-- name: FIRST_IN_ORDER
SELECT `key` FROM onceward_effect_keys WHERE id = (
    SELECT id FROM onceward_effect_queue FORCE INDEX (in_order) WHERE ordering_key = $1 AND id < $2 ORDER BY id LIMIT 1
)

-- name: ATTEMPTS
SELECT number, generation, started_at, finished_at, outcome, key_seen, error, IF(bytes_so_far <= $2, response, NULL) AS response
FROM (
    SELECT number, sum(LENGTH(response)) OVER (ORDER BY number DESC) AS bytes_so_far FROM onceward_effect_attempts WHERE effect_id = $1
) AS sizes JOIN onceward_effect_attempts USING (number)
WHERE effect_id = $1 ORDER BY number
