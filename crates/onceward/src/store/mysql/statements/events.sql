-- name: READ_MARKS
-- batch: consumer, event_id
SELECT event_id, refused, accepted_at, rules, writes FROM onceward_event_marks WHERE consumer = $consumer AND event_id IN ({$event_id})

-- name: ANY_MARK
SELECT event_id FROM onceward_event_marks WHERE consumer = $1 LIMIT 1

-- name: SET_INTENT
UPDATE onceward_event_marks SET rules = $3, writes = $4 WHERE consumer = $1 AND event_id = $2

-- name: MARK_REFUSED
UPDATE onceward_event_marks SET refused = TRUE WHERE consumer = $1 AND event_id = $2

-- name: FORGET_REFUSAL
DELETE FROM onceward_event_marks WHERE consumer = $1 AND event_id = $2 AND refused

-- name: SWEEP_MARKS
SELECT consumer, event_id FROM onceward_event_marks FORCE INDEX (by_expiry) WHERE expires_at <= @NOW LIMIT $1 FOR UPDATE SKIP LOCKED
-- then write
DELETE m FROM onceward_event_marks AS m FORCE INDEX (PRIMARY) WHERE $ROWS(consumer, event_id) AND deliveries IS NOT NULL

-- name: SET_ASIDE
-- A cleared conflict gets its contents back only if it is reopened. An assignment sees those before it, so `headers` is last.
INSERT INTO onceward_events_set_aside (consumer, digest, event_id, state, was_conflict, reason, headers, body, received_at)
VALUES ($1, $2, $3, $4, $4 = 'conflict', $5, $6, $7, @NOW)
ON DUPLICATE KEY UPDATE state = IF($8, $4, state), closed_at = IF($8, NULL, closed_at), deliveries = deliveries + 1,
    reason = IF($8 OR headers <> '', VALUES(reason), reason),
    body = IF($8 AND headers = '', VALUES(body), body),
    headers = IF($8 AND headers = '', VALUES(headers), headers)

-- fragment: CLOSE_FOUND_EVENTS
UPDATE onceward_events_set_aside SET closed_at = IF(headers = '', NULL, @NOW)

-- fragment: IS_PARTLY_COMMITTED
(digest >= x'ff')

-- name: MARK_RETRIED
-- A retry would take a partly committed event for a duplicate. See `onceward_watch`.
-- The record is found with a plain read, since a locking one at REPEATABLE READ would lock the gap after its id.
SELECT consumer, digest FROM onceward_events_set_aside FORCE INDEX (by_id)
WHERE id = $1 AND consumer = $2 AND NOT @IS_PARTLY_COMMITTED
-- then read
SELECT 1 FROM onceward_events_set_aside WHERE consumer = $consumer AND digest = $digest AND state <> 'retried' FOR UPDATE;
@CLOSE_FOUND_EVENTS, state = 'retried' WHERE consumer = $consumer AND digest = $digest AND state <> 'retried'

-- name: DISMISS
SELECT consumer, digest FROM onceward_events_set_aside FORCE INDEX (by_id)
WHERE id = $1 AND state IN ('rejected', 'refused', 'conflict') FOR UPDATE
-- then write
@CLOSE_FOUND_EVENTS, state = 'dismissed' WHERE consumer = $consumer AND digest = $digest

-- name: SUPERSEDE
-- A conflict is a different event with the same id, so only a delivery with the same body closes it.
SELECT digest FROM onceward_events_set_aside FORCE INDEX (by_event)
WHERE event_id = $2 AND consumer = $1 AND state <> 'retried' AND (state <> 'conflict' OR body = $3)
    AND NOT @IS_PARTLY_COMMITTED
-- then write
@CLOSE_FOUND_EVENTS, state = 'retried' WHERE consumer = $1 AND digest IN ({$digest})

-- fragment: EVENT_RECORD
id, received_at, deliveries, consumer, event_id, state, reason, headers = '' AS cleared

-- name: FIND
SELECT @EVENT_RECORD, headers, body FROM onceward_events_set_aside WHERE id = $1

-- name: LIST_WITH_ID
SELECT @EVENT_RECORD FROM onceward_events_set_aside FORCE INDEX (by_event) WHERE event_id = $1 ORDER BY id DESC LIMIT $2

-- name: LIST
SELECT @EVENT_RECORD FROM onceward_events_set_aside
WHERE id > $1
    AND (state = $3 OR ($3 IS NULL AND state IN ('rejected', 'refused', 'conflict')))
    AND ($4 IS NULL OR consumer = $4)
    AND ($5 IS NULL OR event_id = $5)
    AND ($6 IS NULL OR received_at >= @NOW - $6)
    AND ($7 IS NULL OR LOCATE(lower(CONVERT($7 USING utf8mb4)), lower(CONVERT(reason USING utf8mb4)) COLLATE utf8mb4_bin))
ORDER BY id LIMIT $2

-- name: REPORT_STUCK
INSERT INTO onceward_stuck_consumers (process, consumer, reason, since, seen_at) VALUES ($1, $2, $3, @NOW, @NOW)
ON DUPLICATE KEY UPDATE reason = $3, seen_at = @NOW

-- name: FORGET_STUCK
DELETE FROM onceward_stuck_consumers WHERE process = $1 OR seen_at < @NOW - $2

-- name: LIST_STUCK
SELECT consumer, reason, since FROM onceward_stuck_consumers WHERE seen_at >= @NOW - $1 ORDER BY consumer, since
