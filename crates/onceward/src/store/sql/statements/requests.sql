-- name: CLAIM_AND_COMPLETE (postgres)
-- batch: key, scope, caller, token, fingerprint, by_credential, redirected, former, untwinned, particulars, harmless, summary, lease, timeout, ttl, answer, void_after
SELECT token
FROM onceward.write_requests($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17[1]) AS token

-- name: CLAIM (sqlite)
-- batch: key, scope, caller, token, fingerprint, by_credential, redirected, former, untwinned, particulars, harmless, summary, lease, timeout, ttl
-- A trigger skips a row that has a twin, which is how `credential_changed` is decided atomically.
INSERT INTO onceward.request_keys (
    key, scope, caller, token, fingerprint, by_credential, particulars, harmless, summary, ttl,
    created_at, lease_until, deadline
)
SELECT key, scope, caller, token, fingerprint, by_credential, particulars, harmless, summary, ttl,
    onceward.now_ms(), onceward.now_ms() + lease, onceward.now_ms() + timeout
FROM batch
WHERE NOT EXISTS (
        SELECT 1 FROM onceward.request_keys AS r
        WHERE r.key = batch.key AND r.scope = batch.scope AND r.caller = batch.redirected
    )
    AND (former IS NULL OR NOT EXISTS (
        SELECT 1 FROM onceward.request_keys AS r
        WHERE r.key = batch.key AND r.scope = batch.scope AND r.caller = batch.former
    ))
    AND (NOT untwinned OR NOT EXISTS (
        SELECT 1 FROM onceward.request_keys AS r
        WHERE r.key = batch.key AND r.scope = batch.scope AND r.fingerprint = batch.fingerprint
            AND r.particulars IS NULL
    ))
ON CONFLICT DO NOTHING
RETURNING token

-- name: RIVALS (postgres)
-- batch: key, scope, caller, token, fingerprint, by_credential, redirected, former, untwinned
-- The lowest rank counts. The limit leaves the planner no other way than probes for each loser, in this order.
SELECT batch.token AS loser, rival.* FROM batch CROSS JOIN LATERAL (
    SELECT 0::bigint AS rank, r.* FROM onceward.request_records AS r
    WHERE r.key = batch.key AND r.scope = batch.scope AND r.caller = batch.caller
    UNION ALL
    SELECT 1, r.* FROM onceward.request_records AS r
    WHERE r.key = batch.key AND r.scope = batch.scope AND r.caller = ANY (ARRAY[batch.redirected, batch.former])
    UNION ALL
    SELECT 2, r.* FROM onceward.request_records AS r
    WHERE r.key = batch.key AND r.scope = batch.scope AND r.fingerprint = batch.fingerprint
        AND r.by_credential AND batch.by_credential
    UNION ALL
    SELECT 3, r.* FROM onceward.request_records AS r
    WHERE r.key = batch.key AND r.scope = batch.scope AND r.fingerprint = batch.fingerprint
        AND r.particulars IS NULL AND batch.untwinned
    LIMIT 1
) AS rival

-- name: RIVALS (sqlite)
-- batch: key, scope, caller, token, fingerprint, by_credential, redirected, former, untwinned
SELECT batch.token AS loser, r.caller <> batch.caller AS rank, r.*
FROM batch CROSS JOIN onceward.request_records AS r
WHERE r.key = batch.key AND r.scope = batch.scope AND r.caller IN (batch.caller, batch.redirected, batch.former)
UNION ALL
SELECT batch.token, 2, r.*
FROM batch CROSS JOIN onceward.request_records AS r
WHERE r.key = batch.key AND r.scope = batch.scope AND r.fingerprint = batch.fingerprint
    AND r.by_credential AND r.crowded AND batch.by_credential AND r.caller <> batch.caller
UNION ALL
SELECT batch.token, 3, r.*
FROM batch CROSS JOIN onceward.request_records AS r
WHERE r.key = batch.key AND r.scope = batch.scope AND r.fingerprint = batch.fingerprint
    AND r.particulars IS NULL AND batch.untwinned

-- name: READ
SELECT * FROM onceward.request_records WHERE key = $1 AND scope = $2 AND caller = $3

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
-- An answer may be megabytes long, and its status is in its first 4 bytes.
SELECT key, scope, caller, token, fingerprint, by_credential, particulars, harmless, summary,
    created_at, lease_until, deadline, expires_at, now, substr(answer, 1, 4) AS answer
FROM onceward.request_records
WHERE key >= $6 AND (key, scope, caller) > ($1, $2, $3) AND state IS NOT NULL AND $4 IN ('', state)
    AND ($7 IS NULL OR created_at >= now - $7)
ORDER BY key, scope, caller LIMIT $5

-- name: LIST_KEY
SELECT key, scope, caller, token, fingerprint, by_credential, particulars, harmless, summary,
    created_at, lease_until, deadline, expires_at, now, substr(answer, 1, 4) AS answer
FROM onceward.request_records
WHERE key = $6 AND (key, scope, caller) > ($1, $2, $3) AND state IS NOT NULL AND $4 IN ('', state)
    AND ($7 IS NULL OR created_at >= now - $7)
ORDER BY key, scope, caller LIMIT $5

-- name: LIST_OPEN
-- Materialized, so that the few open keys are found by their index and only then sorted.
WITH unanswered AS MATERIALIZED (SELECT * FROM onceward.request_records WHERE expires_at IS NULL)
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
