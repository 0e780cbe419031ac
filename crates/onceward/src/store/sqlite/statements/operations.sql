-- name: TAKE_WRITE_LOCK
UPDATE onceward_balances SET balance = balance WHERE false

-- name: APPEND_DIFFERENCE
INSERT INTO onceward_entries (origin, account, unit, subject, run, amount, refused, created_at)
VALUES ('recompute', $1, $2, $3, $4, $5, false, @NOW)

-- name: SAVE_RUN
INSERT INTO onceward_subjects (account, unit, subject, run, total) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT DO UPDATE SET run = excluded.run, total = excluded.total

-- name: CLAIM
-- batch: key, scope, caller, token, fingerprint, by_credential, redirected, v1_caller, v1_by_fingerprint, particulars, harmless, summary, lease, timeout, ttl
-- A trigger skips a row that has a twin (another caller's record of the same key and request), which is how
-- `credential_changed` is decided atomically.
INSERT INTO onceward_request_keys (
    key, scope, caller, token, fingerprint, by_credential, particulars, harmless, summary, ttl,
    created_at, lease_until, deadline
)
SELECT key, scope, caller, token, fingerprint, by_credential, particulars, harmless, summary, ttl,
    @NOW, @NOW + lease, @NOW + timeout
FROM batch
WHERE NOT EXISTS (
        SELECT 1 FROM onceward_request_keys AS r
        WHERE r.key = batch.key AND r.scope = batch.scope AND r.caller = batch.redirected
    )
    AND (v1_caller IS NULL OR NOT EXISTS (
        SELECT 1 FROM onceward_request_keys AS r
        WHERE r.key = batch.key AND r.scope = batch.scope AND r.caller = batch.v1_caller
    ))
    AND (NOT v1_by_fingerprint OR NOT EXISTS (
        SELECT 1 FROM onceward_request_keys AS r
        WHERE r.key = batch.key AND r.scope = batch.scope AND r.fingerprint = batch.fingerprint
            AND r.particulars IS NULL
    ))
ON CONFLICT DO NOTHING
RETURNING token

-- name: RECEIVE
-- batch: consumer, event_id, rules, writes, window_ms
INSERT INTO onceward_event_marks (consumer, event_id, rules, writes, accepted_at, expires_at)
SELECT consumer, event_id, rules, writes, @NOW, @NOW + window_ms FROM batch WHERE true
ON CONFLICT DO UPDATE
SET accepted_at = excluded.accepted_at, expires_at = excluded.expires_at, refused = false,
    rules = excluded.rules, writes = excluded.writes
WHERE expires_at <= excluded.accepted_at
RETURNING event_id

-- name: OPEN_ACCOUNTS
-- batch: account, unit
INSERT INTO onceward_balances (account, unit) SELECT account, unit FROM batch WHERE true
ON CONFLICT DO UPDATE SET balance = balance
RETURNING account, unit, balance

-- name: DROP_UNUSED_ACCOUNTS
-- batch: account, unit
DELETE FROM onceward_balances AS b
WHERE (account, unit) IN (SELECT account, unit FROM batch)
    AND NOT EXISTS (SELECT 1 FROM onceward_entries AS e WHERE e.account = b.account AND e.unit = b.unit)
    AND NOT EXISTS (SELECT 1 FROM onceward_subjects AS s WHERE s.account = b.account AND s.unit = b.unit)

-- name: FIND_ENTRIES
-- batch: place, type, event_id, origin
SELECT place, account, unit, amount, refused FROM batch CROSS JOIN onceward_entries AS e
WHERE e.type = batch.type AND e.event_id = batch.event_id AND e.origin = batch.origin

-- name: APPEND
-- batch: origin, type, event_id, account, unit, amount, refused
-- A trigger moves the balance.
INSERT INTO onceward_entries (origin, type, event_id, account, unit, amount, refused, created_at)
SELECT origin, type, event_id, account, unit, amount, refused, @NOW FROM batch

-- name: ADD_EFFECTS
-- batch: type, event_id, payload, recipient, ordering_key, not_before, delay, traceparent, tracestate, key, digest
-- A trigger adds each effect's row to the queue.
INSERT INTO onceward_effect_keys (
    type, event_id, payload, recipient, ordering_key, not_before, traceparent, tracestate, key, payload_digest, created_at
)
SELECT type, event_id, payload, recipient, ordering_key, max(coalesce(not_before, 0), @NOW + delay),
    traceparent, tracestate, key, digest, @NOW
FROM batch WHERE true
ON CONFLICT DO NOTHING
RETURNING key

-- name: STORED_DIGEST
SELECT payload_digest FROM onceward_effect_keys WHERE key = $1
