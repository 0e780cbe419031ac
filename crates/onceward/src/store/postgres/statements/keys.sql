-- name: RIVALS
-- batch: key, scope, caller, token, fingerprint, by_credential, redirected, v1_caller, v1_by_fingerprint
-- The rival with the lowest rank wins. The LIMIT forces the planner to probe the indexes for each loser, in this order.
SELECT batch.token AS loser, rival.* FROM batch CROSS JOIN LATERAL (
    SELECT 0::bigint AS rank, r.* FROM onceward.request_records AS r
    WHERE r.key = batch.key AND r.scope = batch.scope AND r.caller = batch.caller
    UNION ALL
    SELECT 1, r.* FROM onceward.request_records AS r
    WHERE r.key = batch.key AND r.scope = batch.scope AND r.caller = batch.redirected
    UNION ALL
    SELECT 1, r.* FROM onceward.request_records AS r
    WHERE r.key = batch.key AND r.scope = batch.scope AND r.caller = batch.v1_caller
    UNION ALL
    SELECT 2, r.* FROM onceward.request_records AS r
    WHERE r.key = batch.key AND r.scope = batch.scope AND r.fingerprint = batch.fingerprint
        AND r.is_in_twin_index AND batch.by_credential
    UNION ALL
    SELECT 2, r.* FROM onceward.request_records AS r
    WHERE r.key = batch.key AND r.scope = batch.scope AND r.fingerprint = batch.fingerprint
        AND r.caller = (SELECT onceward.first_caller_of(batch.key, batch.scope))
        AND r.by_credential AND batch.by_credential
    UNION ALL
    SELECT 3, r.* FROM onceward.request_records AS r
    WHERE r.key = batch.key AND r.scope = batch.scope AND r.fingerprint = batch.fingerprint
        AND r.particulars IS NULL AND batch.v1_by_fingerprint
    LIMIT 1
) AS rival

-- name: READ
SELECT * FROM onceward.request_records WHERE key = $1 AND scope = $2 AND caller = $3

-- name: COMPLETE
-- batch: key, scope, caller, holder, answer
UPDATE onceward.request_keys AS r
SET answer = batch.answer, expires_at = onceward.now_ms() + r.ttl
FROM batch
WHERE r.key = ANY (ARRAY[batch.key]) AND r.scope = batch.scope AND r.caller = batch.caller AND r.token = batch.holder
RETURNING token

-- fragment: HELD
r.key = ANY (ARRAY[batch.key]) AND r.scope = batch.scope AND r.caller = batch.caller AND r.token = batch.holder
    AND r.answer IS NULL

-- name: RENEW
-- batch: key, scope, caller, holder, harmless, lease, timeout
UPDATE onceward.request_keys AS r SET lease_until = onceward.now_ms() + batch.lease FROM batch WHERE @HELD RETURNING token

-- name: START
-- batch: key, scope, caller, holder, harmless, lease, timeout
UPDATE onceward.request_keys AS r
SET harmless = batch.harmless, lease_until = onceward.now_ms() + batch.lease, deadline = onceward.now_ms() + batch.timeout
FROM batch WHERE @HELD RETURNING token

-- name: RELEASE
-- batch: key, scope, caller, holder, harmless, lease, timeout
DELETE FROM onceward.request_keys AS r USING batch WHERE @HELD RETURNING token

-- name: ABANDON
-- batch: key, scope, caller, holder, harmless, lease, timeout
UPDATE onceward.request_keys AS r SET lease_until = 0 FROM batch WHERE @HELD RETURNING token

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

-- name: ERASE
-- The token changes, or a holder that repeated its completion would bring the answer back.
UPDATE onceward.request_keys SET answer = $5, summary = $6, token = 0
WHERE key = $1 AND scope = $2 AND caller = $3 AND token = $4 AND answer IS NOT NULL
RETURNING token

-- name: SWEEP_KEYS
DELETE FROM onceward.request_keys
WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM onceward.request_keys WHERE expires_at <= onceward.now_ms()
    ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED
))
RETURNING 1

-- name: SWEEP_HARMLESS
-- Removes the claims of holders that died in a transaction, or while they waited for a lock.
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

-- name: SCAN
-- An answer of over $5 bytes is left out.
SELECT key, scope, caller, token, fingerprint, by_credential, particulars, harmless, summary,
    created_at, lease_until, deadline, expires_at, now, CASE WHEN length(answer) <= $5 THEN answer END AS answer
FROM onceward.request_records
WHERE key >= $1 AND (key, scope, caller) > ($1, $2, $3)
ORDER BY key, scope, caller LIMIT $4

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

-- name: HAZARDS
SELECT 'PostgreSQL runs with fsync = off, so a power cut can lose what was acknowledged' AS hazard
WHERE current_setting('fsync') = 'off'

-- name: LOCK
-- A fence is at least the clock's time in microseconds. So it still grows after its row was swept, and when a resource
-- is locked under different spellings of its name.
-- A plain read refuses most rivals. If they queued for the row, they would take every connection.
INSERT INTO onceward.locks AS l (name, token, fence, lease_until)
SELECT $1, $2, onceward.now_ms() * 1000, onceward.now_ms() + $3
WHERE NOT EXISTS (SELECT FROM onceward.locks WHERE name = $1 AND token <> $2 AND lease_until > onceward.now_ms())
ON CONFLICT (name) DO UPDATE
SET token = excluded.token,
    fence = CASE
        WHEN l.token = excluded.token THEN l.fence
        WHEN l.fence < excluded.fence THEN excluded.fence
        ELSE l.fence + 1
    END,
    lease_until = excluded.lease_until
WHERE l.token = excluded.token OR l.lease_until <= onceward.now_ms()
RETURNING fence

-- name: UNLOCK
UPDATE onceward.locks
SET lease_until = onceward.now_ms(),
    fence = CASE WHEN fence < onceward.now_ms() * 1000 THEN onceward.now_ms() * 1000 ELSE fence END
WHERE name = $1 AND token = $2

-- name: SWEEP_LOCKS
-- A day's delay keeps fences growing even if the clock is set back by hours.
DELETE FROM onceward.locks
WHERE name IN (
    SELECT name FROM onceward.locks WHERE lease_until < onceward.now_ms() - 86400000
    LIMIT $1 FOR UPDATE SKIP LOCKED
)
RETURNING 1
