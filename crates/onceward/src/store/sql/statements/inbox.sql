-- name: RECEIVE (postgres)
SELECT onceward.receive($1, $2) AS first_time

-- name: RECEIVE (sqlite)
INSERT INTO onceward.event_marks (consumer, event_id, accepted_at) VALUES ($1, $2, onceward.now_ms())
ON CONFLICT DO NOTHING
RETURNING true AS first_time

-- name: READ_MARK
SELECT refused FROM onceward.event_marks WHERE consumer = $1 AND event_id = $2

-- name: MARK_REFUSED
UPDATE onceward.event_marks SET refused = true WHERE consumer = $1 AND event_id = $2

-- name: SET_ASIDE
INSERT INTO onceward.events_set_aside AS e (consumer, digest, event_id, state, reason, headers, body, received_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, onceward.now_ms())
ON CONFLICT (consumer, digest) DO UPDATE
SET state = excluded.state, reason = excluded.reason, deliveries = e.deliveries + 1
