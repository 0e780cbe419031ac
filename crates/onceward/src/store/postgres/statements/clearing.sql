-- name: RENEW_RETENTION
INSERT INTO onceward.retentions (retention, seen_at) VALUES ($1, onceward.now_ms())
ON CONFLICT (retention) DO UPDATE SET seen_at = excluded.seen_at

-- name: LONGER_RETENTION
SELECT 1 FROM onceward.retentions WHERE retention > $1 AND seen_at > onceward.now_ms() - $2 LIMIT 1

-- name: TYPES_TO_CLEAR
-- Hops from one type to the next along the index.
WITH RECURSIVE types(name) AS (
    SELECT (SELECT type FROM onceward.effect_results WHERE NOT cleared ORDER BY type LIMIT 1)
    UNION ALL
    SELECT (SELECT type FROM onceward.effect_results WHERE NOT cleared AND type > name ORDER BY type LIMIT 1)
    FROM types WHERE name IS NOT NULL
)
SELECT name AS type FROM types WHERE (
    SELECT finished_at FROM onceward.effect_results WHERE type = name AND NOT cleared ORDER BY finished_at LIMIT 1
) <= onceward.now_ms() - $1

-- name: ANY_EXPIRED_EVENT
SELECT 1 FROM onceward.closed_events WHERE closed_at <= onceward.now_ms() - $1 LIMIT 1

-- name: EXPIRED_EFFECTS
SELECT id FROM onceward.effect_results WHERE type = $1 AND finished_at <= onceward.now_ms() - $2 AND NOT cleared
LIMIT $3 FOR UPDATE SKIP LOCKED

-- name: EXPIRED_EVENTS
SELECT id FROM onceward.closed_events WHERE closed_at <= onceward.now_ms() - $1 ORDER BY closed_at, id LIMIT $2

-- name: CLEAR_RESULTS
-- batch: effect
UPDATE onceward.effect_results SET response = NULL, last_error = NULL, cleared = true
WHERE id = ANY (ARRAY(SELECT effect FROM batch))
RETURNING id

-- name: CLEAR_PAYLOADS
-- batch: effect
UPDATE onceward.effect_keys SET payload = NULL WHERE id = ANY (ARRAY(SELECT effect FROM batch))

-- name: CLEAR_ATTEMPTS
-- batch: effect
UPDATE onceward.effect_attempts SET response = NULL, error = NULL WHERE effect_id = ANY (ARRAY(SELECT effect FROM batch))

-- name: CLEAR_EVENTS
-- batch: record
-- With another digest, the record cannot be reopened without its body: a redelivery gets a new one. A conflict keeps
-- its digest, since its redelivery must stay closed.
UPDATE onceward.events_set_aside AS e
SET headers = '', body = '', reason = '', digest = CASE
    WHEN (SELECT was_conflict FROM onceward.closed_events AS c WHERE c.id = e.id) THEN digest
    ELSE int8send(id)
END
WHERE id = ANY (ARRAY(SELECT record FROM batch)) AND state || '' IN ('retried', 'dismissed') AND headers <> ''
RETURNING id

-- name: FORGET_CLOSINGS
-- batch: record
DELETE FROM onceward.closed_events WHERE id = ANY (ARRAY(SELECT record FROM batch))

-- name: END_OF_EFFECTS
SELECT max(id) AS id FROM (SELECT id FROM onceward.effect_keys WHERE id > $1 ORDER BY id LIMIT $2) AS page

-- name: CONTENTS_OF_EFFECTS
SELECT id, convert_to(payload::text, 'UTF8') AS first, NULL::bytea AS second, NULL::bytea AS third
FROM onceward.effect_keys WHERE id > $1 AND id <= $2
UNION ALL
SELECT id, convert_to(response, 'UTF8'), convert_to(last_error, 'UTF8'), request FROM onceward.effect_queue WHERE id > $1 AND id <= $2
UNION ALL
SELECT id, convert_to(response, 'UTF8'), convert_to(last_error, 'UTF8'), NULL FROM onceward.effect_results WHERE id > $1 AND id <= $2
UNION ALL
SELECT effect_id, convert_to(response, 'UTF8'), convert_to(error, 'UTF8'), NULL
FROM onceward.effect_attempts WHERE effect_id > $1 AND effect_id <= $2

-- name: CONTENTS_OF_EVENTS
SELECT id, body AS first, convert_to(headers, 'UTF8') AS second, convert_to(reason, 'UTF8') AS third
FROM onceward.events_set_aside WHERE id > $1 ORDER BY id LIMIT $2
