-- name: READ_MARKS
-- batch: consumer, event_id
SELECT m.event_id, m.refused, m.accepted_at, m.rules, m.writes FROM batch CROSS JOIN onceward_event_marks AS m
WHERE m.consumer = batch.consumer AND m.event_id = batch.event_id

-- name: ANY_MARK
SELECT event_id FROM onceward_event_marks WHERE consumer = $1 ORDER BY event_id LIMIT 1

-- name: SET_INTENT
UPDATE onceward_event_marks SET rules = $3, writes = $4 WHERE consumer = $1 AND event_id = $2

-- name: MARK_REFUSED
UPDATE onceward_event_marks SET refused = true WHERE consumer = $1 AND event_id = $2

-- name: FORGET_REFUSAL
DELETE FROM onceward_event_marks WHERE consumer = $1 AND event_id = $2 AND refused

-- name: SWEEP_MARKS
DELETE FROM onceward_event_marks WHERE (consumer, event_id) IN (
    SELECT consumer, event_id FROM onceward_event_marks WHERE expires_at <= @NOW
    LIMIT $1
)
RETURNING 1

-- name: SET_ASIDE
INSERT INTO onceward_events_set_aside AS e (consumer, digest, event_id, state, reason, headers, body, received_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, @NOW)
ON CONFLICT (consumer, digest) DO UPDATE
SET state = CASE WHEN $8 THEN excluded.state ELSE e.state END, deliveries = e.deliveries + 1,
    -- A cleared conflict gets its contents back only if it is reopened.
    reason = CASE WHEN $8 OR e.headers <> '' THEN excluded.reason ELSE e.reason END,
    headers = CASE WHEN $8 AND e.headers = '' THEN excluded.headers ELSE e.headers END,
    body = CASE WHEN $8 AND e.headers = '' THEN excluded.body ELSE e.body END

-- name: MARK_RETRIED
UPDATE onceward_events_set_aside SET state = 'retried' WHERE id = $1 AND consumer = $2 AND state <> 'retried'
RETURNING id

-- name: DISMISS
UPDATE onceward_events_set_aside SET state = 'dismissed'
WHERE id = $1 AND state IN ('rejected', 'refused', 'conflict')
RETURNING id

-- name: SUPERSEDE
-- A conflict is a different event with the same id, so only a delivery with the same body closes it.
UPDATE onceward_events_set_aside SET state = 'retried'
WHERE event_id = $2 AND consumer = $1 AND state <> 'retried' AND (state <> 'conflict' OR body = $3)
RETURNING id

-- fragment: EVENT_RECORD
id, received_at, deliveries, consumer, event_id, state, reason, headers = '' AS cleared

-- name: FIND
SELECT @EVENT_RECORD, headers, body FROM onceward_events_set_aside WHERE id = $1

-- name: LIST_WITH_ID
SELECT @EVENT_RECORD FROM onceward_events_set_aside WHERE event_id = $1 ORDER BY id + 0 DESC LIMIT $2

-- name: LIST
SELECT @EVENT_RECORD FROM onceward_events_set_aside
WHERE id > $1
    AND (state = $3 OR ($3 IS NULL AND state IN ('rejected', 'refused', 'conflict')))
    AND ($4 IS NULL OR consumer = $4)
    AND ($5 IS NULL OR event_id = $5)
    AND ($6 IS NULL OR received_at >= @NOW - $6)
    AND ($7 IS NULL OR replace(lower(reason), lower($7), '') <> lower(reason))
ORDER BY id LIMIT $2

-- name: REPORT_STUCK
INSERT INTO onceward_stuck_consumers (process, consumer, reason, since, seen_at)
VALUES ($1, $2, $3, @NOW, @NOW)
ON CONFLICT (process) DO UPDATE SET reason = excluded.reason, seen_at = excluded.seen_at

-- name: FORGET_STUCK
DELETE FROM onceward_stuck_consumers WHERE process = $1 OR seen_at < @NOW - $2

-- name: LIST_STUCK
SELECT consumer, reason, since FROM onceward_stuck_consumers WHERE seen_at >= @NOW - $1
ORDER BY consumer, since
