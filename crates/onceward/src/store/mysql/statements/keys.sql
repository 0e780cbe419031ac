-- fragment: KEY_COLUMNS
`key`, scope, caller, token, fingerprint, twin IS NOT NULL AS by_credential, particulars, harmless, summary,
    created_at, lease_until, deadline, expires_at, @NOW AS now

-- fragment: REQUEST_STATE
CASE
    WHEN expires_at IS NOT NULL THEN IF(@NOW < expires_at, 'completed', NULL)
    WHEN @NOW < lease_until THEN 'processing'
    WHEN NOT harmless THEN 'unknown'
END

-- fragment: THE_KEY
`key` = $1 AND scope = $2 AND caller = $3

-- fragment: HELD
$ROWS(`key`, scope, caller, token AS holder) AND answer IS NULL

-- fragment: LOCK_IF_HELD
SELECT token FROM onceward_request_keys FORCE INDEX (PRIMARY) WHERE @HELD FOR UPDATE

-- name: RIVALS
-- batch: key, scope, caller, token, fingerprint, by_credential, redirected, v1_caller, v1_by_fingerprint
-- The rival with the lowest rank wins.
{
    SELECT $token AS loser, caller <> $caller AS `rank`, @KEY_COLUMNS, answer FROM onceward_request_keys FORCE INDEX (PRIMARY)
    WHERE `key` = $key AND scope = $scope AND caller IN ($caller, $redirected, $v1_caller)
    UNION ALL
    SELECT $token, 2, @KEY_COLUMNS, answer FROM onceward_request_keys FORCE INDEX (twins)
    WHERE $by_credential AND twin = $fingerprint AND `key` = $key AND scope = $scope AND caller <> $caller
| UNION ALL}

-- name: READ
SELECT @KEY_COLUMNS, answer FROM onceward_request_keys WHERE @THE_KEY

-- fragment: COMPLETED_ROWS
$ROWS(`key`, scope, caller) AND token IN ({$holder})

-- fragment: SAVE_ANSWERS
UPDATE onceward_request_keys FORCE INDEX (PRIMARY)
SET answer = CASE token {WHEN $holder THEN $answer |} END, expires_at = @NOW + ttl
WHERE @COMPLETED_ROWS

-- name: COMPLETE
-- batch: key, scope, caller, holder, answer
-- A renewal may have changed the row since a handler's snapshot, which MariaDB 11.6 and later would call a conflict.
/*M!101108 SET STATEMENT innodb_snapshot_isolation = OFF FOR */
@SAVE_ANSWERS;
SELECT token FROM onceward_request_keys FORCE INDEX (PRIMARY)
WHERE @COMPLETED_ROWS AND expires_at IS NOT NULL

-- name: RENEW
-- batch: key, scope, caller, holder, harmless, lease, timeout
@LOCK_IF_HELD;
UPDATE onceward_request_keys FORCE INDEX (PRIMARY) SET lease_until = @NOW + $BY(token AS holder, lease) WHERE @HELD

-- name: START
-- batch: key, scope, caller, holder, harmless, lease, timeout
@LOCK_IF_HELD;
UPDATE onceward_request_keys FORCE INDEX (PRIMARY)
SET harmless = $BY(token AS holder, harmless), lease_until = @NOW + $BY(token AS holder, lease),
    deadline = @NOW + $BY(token AS holder, timeout)
WHERE @HELD

-- name: RELEASE
-- batch: key, scope, caller, holder, harmless, lease, timeout
@LOCK_IF_HELD;
DELETE r FROM onceward_request_keys AS r FORCE INDEX (PRIMARY) WHERE @HELD

-- name: ABANDON
-- batch: key, scope, caller, holder, harmless, lease, timeout
@LOCK_IF_HELD;
UPDATE onceward_request_keys FORCE INDEX (PRIMARY) SET lease_until = 0 WHERE @HELD

-- name: EVICT
SELECT token FROM onceward_request_keys
WHERE @THE_KEY AND token = $4 AND deadline = $5 AND coalesce(expires_at, lease_until) <= @NOW FOR UPDATE
-- then write
DELETE FROM onceward_request_keys WHERE @THE_KEY

-- name: SETTLE
SELECT token FROM onceward_request_keys
WHERE @THE_KEY AND (token = $6 OR (token = $4 AND answer IS NULL AND lease_until <= @NOW)) FOR UPDATE
-- then write
UPDATE onceward_request_keys SET answer = $5, token = $6, expires_at = @NOW + ttl WHERE @THE_KEY

-- name: ERASE
-- The token changes, or a holder that repeated its completion would bring the answer back.
SELECT token FROM onceward_request_keys WHERE @THE_KEY AND token = $4 AND answer IS NOT NULL FOR UPDATE
-- then write
UPDATE onceward_request_keys SET answer = $5, summary = $6, token = 0 WHERE @THE_KEY

-- name: SWEEP_KEYS
SELECT `key`, scope, caller FROM onceward_request_keys FORCE INDEX (by_expiry) WHERE expires_at <= @NOW LIMIT $1 FOR UPDATE SKIP LOCKED
-- then write
DELETE r FROM onceward_request_keys AS r FORCE INDEX (PRIMARY) WHERE $ROWS(`key`, scope, caller) AND ttl IS NOT NULL

-- name: SWEEP_HARMLESS
-- Removes the claims of holders that died in a transaction, or while they waited for a lock. The first read takes no
-- lock, since it passes every running request.
SELECT `key`, scope, caller FROM onceward_request_keys FORCE INDEX (by_expiry)
WHERE expires_at IS NULL AND harmless AND lease_until + ttl <= @NOW LIMIT $1
-- then write
DELETE r FROM onceward_request_keys AS r FORCE INDEX (PRIMARY)
WHERE $ROWS(`key`, scope, caller) AND expires_at IS NULL AND harmless AND lease_until <= @NOW

-- fragment: AFTER_KEY
(`key` > $1 OR (`key` = $1 AND (scope > $2 OR (scope = $2 AND caller > $3))))

-- fragment: LISTED_KEYS
@AFTER_KEY AND @REQUEST_STATE IS NOT NULL AND $4 IN ('', @REQUEST_STATE) AND ($7 IS NULL OR created_at >= @NOW - $7)
ORDER BY `key`, scope, caller LIMIT $5

-- name: LIST
-- An answer may be megabytes long, and its status is in its first 4 bytes.
SELECT @KEY_COLUMNS, LEFT(answer, 4) AS answer FROM onceward_request_keys FORCE INDEX (PRIMARY) WHERE `key` >= $6 AND @LISTED_KEYS

-- name: LIST_KEY
SELECT @KEY_COLUMNS, LEFT(answer, 4) AS answer FROM onceward_request_keys FORCE INDEX (PRIMARY) WHERE `key` = $6 AND @LISTED_KEYS

-- name: LIST_OPEN
SELECT @KEY_COLUMNS, NULL AS answer FROM onceward_request_keys FORCE INDEX (by_expiry) WHERE expires_at IS NULL AND `key` >= $6 AND @LISTED_KEYS

-- name: SCAN
-- An answer of over $5 bytes is left out.
SELECT @KEY_COLUMNS, IF(LENGTH(answer) <= $5, answer, NULL) AS answer FROM onceward_request_keys FORCE INDEX (PRIMARY)
WHERE @AFTER_KEY ORDER BY `key`, scope, caller LIMIT $4

-- name: HAZARDS
-- The settings that lose commits are refused outright.
SELECT '' AS hazard FROM DUAL WHERE FALSE

-- name: LOCK
-- A fence is at least the clock's time in microseconds. So it still grows after its row was swept, and when a resource
-- is locked under different spellings of its name.
-- A plain read refuses most rivals. If they queued for the row, they would take every connection.
SELECT $1 AS name FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM onceward_locks WHERE name = $1 AND token <> $2 AND lease_until > @NOW)
-- then read
INSERT INTO onceward_locks (name, token, fence, lease_until) VALUES ($name, $2, @NOW * 1000, @NOW + $3) ON DUPLICATE KEY UPDATE name = name;
UPDATE onceward_locks SET fence = IF(token = $2, fence, greatest(fence + 1, @NOW * 1000)), token = $2, lease_until = @NOW + $3
WHERE name = $1 AND (token = $2 OR lease_until <= @NOW);
SELECT fence FROM onceward_locks WHERE name = $1 AND token = $2

-- name: UNLOCK
UPDATE onceward_locks SET lease_until = @NOW, fence = greatest(fence, @NOW * 1000) WHERE name = $1 AND token = $2

-- name: SWEEP_LOCKS
-- A day's delay keeps fences growing even if the clock is set back by hours.
SELECT name FROM onceward_locks FORCE INDEX (by_expiry) WHERE lease_until < @NOW - 86400000 LIMIT $1 FOR UPDATE SKIP LOCKED
-- then write
DELETE l FROM onceward_locks AS l FORCE INDEX (PRIMARY) WHERE name IN ({$name}) AND token IS NOT NULL
