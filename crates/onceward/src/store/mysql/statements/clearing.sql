-- name: RENEW_RETENTION
INSERT INTO onceward_retentions (retention, seen_at) VALUES ($1, @NOW) ON DUPLICATE KEY UPDATE seen_at = @NOW

-- name: LONGER_RETENTION
SELECT 1 FROM onceward_retentions WHERE retention > $1 AND seen_at > @NOW - $2 LIMIT 1

-- name: TYPES_TO_CLEAR
-- Hops from one type to the next along the index.
SELECT type FROM (
    SELECT type, cleared, min(finished_at) AS oldest FROM onceward_effect_results FORCE INDEX (to_clear) GROUP BY type, cleared
) AS types WHERE NOT cleared AND oldest <= @NOW - $1

-- name: ANY_EXPIRED_EVENT
SELECT 1 FROM onceward_events_set_aside FORCE INDEX (by_closing) WHERE closed_at <= @NOW - $1 LIMIT 1

-- name: EXPIRED_EFFECTS
SELECT id FROM onceward_effect_results FORCE INDEX (to_clear) WHERE type = $1 AND cleared = FALSE AND finished_at <= @NOW - $2
LIMIT $3 FOR UPDATE SKIP LOCKED

-- name: EXPIRED_EVENTS
SELECT id FROM onceward_events_set_aside FORCE INDEX (by_closing) WHERE closed_at <= @NOW - $1 ORDER BY closed_at LIMIT $2

-- name: CLEAR_RESULTS
-- batch: effect
UPDATE onceward_effect_results FORCE INDEX (PRIMARY) SET response = NULL, last_error = NULL, cleared = TRUE WHERE id IN ({$effect});
SELECT id FROM onceward_effect_results FORCE INDEX (PRIMARY) WHERE id IN ({$effect}) AND cleared

-- name: CLEAR_PAYLOADS
-- batch: effect
{CALL onceward__clear_payload($effect) | ;}

-- name: CLEAR_ATTEMPTS
-- batch: effect
UPDATE onceward_effect_attempts FORCE INDEX (PRIMARY) SET response = NULL, error = NULL WHERE effect_id IN ({$effect})

-- name: CLEAR_EVENTS
-- batch: record
-- With another digest, the record cannot be reopened without its body: a redelivery gets a new one. A conflict keeps
-- its digest, since its redelivery must stay closed.
SELECT id FROM onceward_events_set_aside FORCE INDEX (by_id) WHERE id IN ({$record}) AND closed_at IS NOT NULL FOR UPDATE
-- then write
UPDATE onceward_events_set_aside FORCE INDEX (by_id)
SET headers = '', body = '', reason = '', digest = IF(was_conflict, digest, CAST(id AS BINARY)) WHERE id IN ({$id})

-- name: FORGET_CLOSINGS
-- batch: record
UPDATE onceward_events_set_aside FORCE INDEX (by_id) SET closed_at = NULL WHERE id IN ({$record})

-- name: END_OF_EFFECTS
SELECT max(id) AS id FROM (SELECT id FROM onceward_effect_keys FORCE INDEX (by_id) WHERE id > $1 ORDER BY id LIMIT $2) AS page

-- name: CONTENTS_OF_EFFECTS
SELECT id, payload AS first, NULL AS second, NULL AS third FROM onceward_effect_keys FORCE INDEX (by_id) WHERE id > $1 AND id <= $2
UNION ALL
SELECT id, response, last_error, request FROM onceward_effect_queue WHERE id > $1 AND id <= $2
UNION ALL
SELECT id, response, last_error, NULL FROM onceward_effect_results WHERE id > $1 AND id <= $2
UNION ALL
SELECT effect_id, response, error, NULL FROM onceward_effect_attempts WHERE effect_id > $1 AND effect_id <= $2

-- name: CONTENTS_OF_EVENTS
SELECT id, body AS first, headers AS second, reason AS third FROM onceward_events_set_aside FORCE INDEX (by_id)
WHERE id > $1 ORDER BY id LIMIT $2
