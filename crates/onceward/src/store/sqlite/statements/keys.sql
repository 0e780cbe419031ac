-- name: RIVALS
-- batch: key, scope, caller, token, fingerprint, by_credential, redirected, v1_caller, v1_by_fingerprint
SELECT batch.token AS loser, r.caller <> batch.caller AS rank, r.*
FROM batch CROSS JOIN onceward_request_records AS r
WHERE r.key = batch.key AND r.scope = batch.scope AND r.caller IN (batch.caller, batch.redirected, batch.v1_caller)
UNION ALL
SELECT batch.token, 2, r.*
FROM batch CROSS JOIN onceward_request_records AS r
WHERE r.key = batch.key AND r.scope = batch.scope AND r.fingerprint = batch.fingerprint
    AND r.by_credential AND r.crowded AND batch.by_credential AND r.caller <> batch.caller
UNION ALL
SELECT batch.token, 3, r.*
FROM batch CROSS JOIN onceward_request_records AS r
WHERE r.key = batch.key AND r.scope = batch.scope AND r.fingerprint = batch.fingerprint
    AND r.particulars IS NULL AND batch.v1_by_fingerprint

-- name: READ
SELECT * FROM onceward_request_records WHERE key = $1 AND scope = $2 AND caller = $3

-- name: COMPLETE
-- batch: key, scope, caller, holder, answer
UPDATE onceward_request_keys AS r
SET answer = batch.answer, expires_at = @NOW + r.ttl
FROM batch
WHERE r.key = batch.key AND r.scope = batch.scope AND r.caller = batch.caller AND r.token = batch.holder
RETURNING token

-- fragment: HELD
r.key = batch.key AND r.scope = batch.scope AND r.caller = batch.caller AND r.token = batch.holder AND r.answer IS NULL

-- name: RENEW
-- batch: key, scope, caller, holder, harmless, lease, timeout
UPDATE onceward_request_keys AS r SET lease_until = @NOW + batch.lease FROM batch WHERE @HELD RETURNING token

-- name: START
-- batch: key, scope, caller, holder, harmless, lease, timeout
UPDATE onceward_request_keys AS r
SET harmless = batch.harmless, lease_until = @NOW + batch.lease, deadline = @NOW + batch.timeout
FROM batch WHERE @HELD RETURNING token

-- name: RELEASE
-- batch: key, scope, caller, holder, harmless, lease, timeout
DELETE FROM onceward_request_keys
WHERE rowid IN (SELECT r.rowid FROM batch CROSS JOIN onceward_request_keys AS r WHERE @HELD)
RETURNING token

-- name: ABANDON
-- batch: key, scope, caller, holder, harmless, lease, timeout
UPDATE onceward_request_keys AS r SET lease_until = 0 FROM batch WHERE @HELD RETURNING token

-- name: EVICT
DELETE FROM onceward_request_keys
WHERE key = $1 AND scope = $2 AND caller = $3 AND token = $4 AND deadline = $5
    AND coalesce(expires_at, lease_until) <= @NOW
RETURNING token

-- name: SETTLE
UPDATE onceward_request_keys SET answer = $5, token = $6, expires_at = @NOW + ttl
WHERE key = $1 AND scope = $2 AND caller = $3
    AND (token = $6 OR (token = $4 AND answer IS NULL AND lease_until <= @NOW))
RETURNING token

-- name: ERASE
-- The token changes, or a holder that repeated its completion would bring the answer back.
UPDATE onceward_request_keys SET answer = $5, summary = $6, token = 0
WHERE key = $1 AND scope = $2 AND caller = $3 AND token = $4 AND answer IS NOT NULL
RETURNING token

-- name: SWEEP_KEYS
DELETE FROM onceward_request_keys
WHERE rowid IN (SELECT rowid FROM onceward_request_keys WHERE expires_at <= @NOW LIMIT $1)
RETURNING 1

-- name: SWEEP_HARMLESS
-- Removes the claims of holders that died in a transaction, or while they waited for a lock.
DELETE FROM onceward_request_keys
WHERE expires_at IS NULL AND harmless AND lease_until <= @NOW AND token IN (
    SELECT token FROM onceward_request_keys
    WHERE expires_at IS NULL AND harmless AND lease_until + ttl <= @NOW
    LIMIT $1
)
RETURNING 1

-- name: LIST
-- An answer may be megabytes long, and its status is in its first 4 bytes.
SELECT key, scope, caller, token, fingerprint, by_credential, particulars, harmless, summary,
    created_at, lease_until, deadline, expires_at, now, substr(answer, 1, 4) AS answer
FROM onceward_request_records
WHERE key >= $6 AND (key, scope, caller) > ($1, $2, $3) AND state IS NOT NULL AND $4 IN ('', state)
    AND ($7 IS NULL OR created_at >= now - $7)
ORDER BY key, scope, caller LIMIT $5

-- name: SCAN
-- An answer of over $5 bytes is left out.
SELECT key, scope, caller, token, fingerprint, by_credential, particulars, harmless, summary,
    created_at, lease_until, deadline, expires_at, now, CASE WHEN length(answer) <= $5 THEN answer END AS answer
FROM onceward_request_records
WHERE key >= $1 AND (key, scope, caller) > ($1, $2, $3)
ORDER BY key, scope, caller LIMIT $4

-- name: LIST_KEY
SELECT key, scope, caller, token, fingerprint, by_credential, particulars, harmless, summary,
    created_at, lease_until, deadline, expires_at, now, substr(answer, 1, 4) AS answer
FROM onceward_request_records
WHERE key = $6 AND (key, scope, caller) > ($1, $2, $3) AND state IS NOT NULL AND $4 IN ('', state)
    AND ($7 IS NULL OR created_at >= now - $7)
ORDER BY key, scope, caller LIMIT $5

-- name: LIST_OPEN
-- Materialized, so that the few open keys are found by their index and only then sorted.
WITH unanswered AS MATERIALIZED (SELECT * FROM onceward_request_records WHERE expires_at IS NULL)
SELECT * FROM unanswered
WHERE key >= $6 AND (key, scope, caller) > ($1, $2, $3) AND state = $4
    AND ($7 IS NULL OR created_at >= now - $7)
ORDER BY key, scope, caller LIMIT $5

-- name: HAZARDS
-- Onceward sets WAL and synchronous=FULL itself.
SELECT '' AS hazard WHERE false

-- name: LOCK
-- A fence is at least the clock's time in microseconds. So it still grows after its row was swept, and when a resource
-- is locked under different spellings of its name.
INSERT INTO onceward_locks AS l (name, token, fence, lease_until)
VALUES ($1, $2, @NOW * 1000, @NOW + $3)
ON CONFLICT (name) DO UPDATE
SET token = excluded.token,
    fence = CASE
        WHEN l.token = excluded.token THEN l.fence
        WHEN l.fence < excluded.fence THEN excluded.fence
        ELSE l.fence + 1
    END,
    lease_until = excluded.lease_until
WHERE l.token = excluded.token OR l.lease_until <= @NOW
RETURNING fence

-- name: UNLOCK
UPDATE onceward_locks
SET lease_until = @NOW,
    fence = CASE WHEN fence < @NOW * 1000 THEN @NOW * 1000 ELSE fence END
WHERE name = $1 AND token = $2

-- name: SWEEP_LOCKS
-- A day's delay keeps fences growing even if the clock is set back by hours.
DELETE FROM onceward_locks
WHERE name IN (
    SELECT name FROM onceward_locks WHERE lease_until < @NOW - 86400000
    LIMIT $1
)
RETURNING 1
