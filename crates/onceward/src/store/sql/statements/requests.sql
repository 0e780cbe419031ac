-- name: CLAIM_AND_COMPLETE (postgres)
-- batch: key, scope, caller, token, fingerprint, by_credential, harmless, summary, lease, timeout, ttl, answer, void_after
SELECT token FROM onceward.claim_and_complete($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13[1]) AS token

-- name: CLAIM (sqlite)
-- batch: key, scope, caller, token, fingerprint, by_credential, harmless, summary, lease, timeout, ttl
-- A trigger skips a row that has a twin, which is how `credential_changed` is decided atomically.
INSERT INTO onceward.request_keys
    (key, scope, caller, token, fingerprint, by_credential, harmless, summary, ttl, created_at, lease_until, deadline)
SELECT key, scope, caller, token, fingerprint, by_credential, harmless, summary, ttl,
    onceward.now_ms(), onceward.now_ms() + lease, onceward.now_ms() + timeout
FROM batch WHERE true
ON CONFLICT DO NOTHING
RETURNING token

-- name: RIVALS (postgres)
-- batch: key, scope, caller, token, fingerprint, by_credential
-- The limit leaves the planner no other way than a probe for each loser.
SELECT batch.token AS loser, rival.* FROM batch CROSS JOIN LATERAL (
    SELECT true AS own, r.* FROM onceward.request_states AS r
    WHERE r.key = batch.key AND r.scope = batch.scope AND r.caller = batch.caller
    UNION ALL
    SELECT false, r.* FROM onceward.request_states AS r
    WHERE r.key = batch.key AND r.scope = batch.scope AND r.fingerprint = batch.fingerprint
        AND r.by_credential AND batch.by_credential AND r.caller <> batch.caller
    LIMIT 2
) AS rival

-- name: RIVALS (sqlite)
-- batch: key, scope, caller, token, fingerprint, by_credential
SELECT batch.token AS loser, true AS own, r.*
FROM batch CROSS JOIN onceward.request_states AS r
WHERE r.key = batch.key AND r.scope = batch.scope AND r.caller = batch.caller
UNION ALL
SELECT batch.token, false, r.*
FROM batch CROSS JOIN onceward.request_states AS r
WHERE r.key = batch.key AND r.scope = batch.scope AND r.fingerprint = batch.fingerprint
    AND r.by_credential AND r.crowded AND batch.by_credential AND r.caller <> batch.caller

-- name: COMPLETE
-- batch: key, scope, caller, holder, answer
UPDATE onceward.request_keys AS r
SET answer = batch.answer, expires_at = onceward.now_ms() + r.ttl
FROM batch
WHERE r.key = ANY (ARRAY[batch.key]) AND r.scope = batch.scope AND r.caller = batch.caller AND r.token = batch.holder
RETURNING token

-- name: RENEW
UPDATE onceward.request_keys SET lease_until = onceward.now_ms() + $5
WHERE key = $1 AND scope = $2 AND caller = $3 AND token = $4 AND answer IS NULL
RETURNING token

-- name: START
UPDATE onceward.request_keys
SET harmless = $5, lease_until = onceward.now_ms() + $6, deadline = onceward.now_ms() + $7
WHERE key = $1 AND scope = $2 AND caller = $3 AND token = $4 AND answer IS NULL
RETURNING token

-- name: RELEASE
DELETE FROM onceward.request_keys
WHERE key = $1 AND scope = $2 AND caller = $3 AND token = $4 AND answer IS NULL
RETURNING token

-- name: ABANDON
UPDATE onceward.request_keys SET lease_until = 0
WHERE key = $1 AND scope = $2 AND caller = $3 AND token = $4 AND answer IS NULL
RETURNING token

-- name: EVICT
DELETE FROM onceward.request_keys
WHERE key = $1 AND scope = $2 AND caller = $3 AND token = $4 AND deadline = $5
    AND coalesce(expires_at, lease_until) <= onceward.now_ms()
RETURNING token

-- name: SETTLE
UPDATE onceward.request_keys SET answer = $5, token = $6, expires_at = onceward.now_ms() + ttl
WHERE key = $1 AND scope = $2 AND caller = $3
    AND (token = $6 OR (token = $4 AND answer IS NULL AND lease_until <= onceward.now_ms()))
RETURNING token

-- name: SWEEP_KEYS (postgres)
DELETE FROM onceward.request_keys
WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM onceward.request_keys WHERE expires_at <= onceward.now_ms()
    ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED
))
RETURNING 1

-- name: SWEEP_KEYS (sqlite)
DELETE FROM onceward.request_keys
WHERE rowid IN (SELECT rowid FROM onceward.request_keys WHERE expires_at <= onceward.now_ms() LIMIT $1)
RETURNING 1

-- name: SWEEP_HARMLESS
-- What a holder left when it died in a transaction, or while it waited for a lock.
DELETE FROM onceward.request_keys
WHERE expires_at IS NULL AND harmless AND lease_until <= onceward.now_ms() AND token IN (
    SELECT token FROM onceward.request_keys
    WHERE expires_at IS NULL AND harmless AND lease_until + ttl <= onceward.now_ms()
    LIMIT $1 FOR UPDATE SKIP LOCKED
)
RETURNING 1

-- name: LIST
SELECT * FROM onceward.request_states
WHERE key >= $6 AND (key, scope, caller) > ($1, $2, $3) AND state IS NOT NULL AND $4 IN ('', state)
    AND ($7 IS NULL OR created_at >= now - $7)
ORDER BY key, scope, caller LIMIT $5

-- name: LIST_KEY
SELECT * FROM onceward.request_states
WHERE key = $6 AND (key, scope, caller) > ($1, $2, $3) AND state IS NOT NULL AND $4 IN ('', state)
    AND ($7 IS NULL OR created_at >= now - $7)
ORDER BY key, scope, caller LIMIT $5

-- name: LIST_OPEN
-- Materialized, so that the few open keys are found by their index and only then sorted.
WITH unanswered AS MATERIALIZED (SELECT * FROM onceward.request_states WHERE expires_at IS NULL)
SELECT * FROM unanswered
WHERE key >= $6 AND (key, scope, caller) > ($1, $2, $3) AND state = $4
    AND ($7 IS NULL OR created_at >= now - $7)
ORDER BY key, scope, caller LIMIT $5

-- name: HAZARDS (postgres)
SELECT 'PostgreSQL runs with fsync = off, so a power cut can lose what was acknowledged' AS hazard
WHERE current_setting('fsync') = 'off'

-- name: HAZARDS (sqlite)
-- Onceward sets WAL and synchronous=FULL itself.
SELECT '' AS hazard WHERE false
