-- `onceward__require_durability` checks the same two settings.
-- fragment: UNSAFE_SETTING
CASE
    WHEN @@innodb_flush_log_at_trx_commit NOT IN (1, 3) THEN 'innodb_flush_log_at_trx_commit'
    WHEN @@log_bin AND @@sync_binlog <> 1 THEN 'sync_binlog'
END

-- name: SERVER_SETTINGS
-- A limit of 0 means none.
SELECT IF(@@max_user_connections > 0, least(@@max_connections, @@max_user_connections), @@max_connections) AS max_connections,
    @UNSAFE_SETTING AS unsafe_setting

-- name: REQUIRE_TRANSACTION
-- Outside a transaction, a savepoint is gone at once.
SAVEPOINT onceward_call;
RELEASE SAVEPOINT onceward_call

-- name: RECORDS_OF_KEYS
-- batch: key, most
-- It also reads the clock for CLAIM_ALL_OR_FAIL. Under an unsafe setting there is no time, and so that fails.
SET @onceward_now = IF(@UNSAFE_SETTING IS NULL, @NOW, NULL);
SELECT `key`, scope, caller FROM onceward_request_keys FORCE INDEX (PRIMARY) WHERE `key` IN ({$key}) AND ttl IS NOT NULL LIMIT $most

-- name: HOLDERS
-- batch: key, scope, caller, token, fingerprint, by_credential, redirected, v1_caller, v1_by_fingerprint
SELECT `key`, scope, caller FROM onceward_request_keys FORCE INDEX (PRIMARY)
WHERE ({(`key` = $key AND scope = $scope AND caller IN ($caller, $redirected, $v1_caller)) | OR}) AND ttl IS NOT NULL

-- fragment: INSERT_CLAIMS
INSERT INTO onceward_request_keys
    (`key`, scope, caller, token, fingerprint, twin, particulars, harmless, summary, ttl, created_at, lease_until, deadline)
VALUES {(
    $key, $scope, $caller, $token, $fingerprint, IF($by_credential, fingerprint, NULL), $particulars, $harmless, $summary, $ttl,
    @onceward_now, created_at + $lease, created_at + $timeout
)}

-- name: CLAIM
-- batch: key, scope, caller, token, fingerprint, by_credential, redirected, v1_caller, v1_by_fingerprint, particulars, harmless, summary, lease, timeout, ttl
-- Either unique index may refuse a row, which is how `credential_changed` is decided atomically.
SET @onceward_now = @NOW;
@INSERT_CLAIMS
ON DUPLICATE KEY UPDATE ttl = ttl;
SELECT token FROM onceward_request_keys FORCE INDEX (PRIMARY) WHERE $ROWS(`key`, scope, caller) AND token IN ({$token})

-- name: CLAIM_ALL_OR_FAIL
-- batch: key, scope, caller, token, fingerprint, by_credential, redirected, v1_caller, v1_by_fingerprint, particulars, harmless, summary, lease, timeout, ttl
-- It fails unless it holds its rows within `VALID_FOR` of that reading. SQL has no assertion, but a setting refuses -1.
START TRANSACTION;
@INSERT_CLAIMS;
SET sql_safe_updates = IF(@NOW <= @onceward_now + 1000, 0, -1);
COMMIT

-- name: COMPLETE_AT_ONCE
-- batch: key, scope, caller, holder, answer
-- Every row that it finds is changed, so it does not matter how the client counts.
@SAVE_ANSWERS AND answer IS NULL AND @UNSAFE_SETTING IS NULL

-- name: RECEIVE
-- batch: consumer, event_id, rules, writes, window_ms
-- As `onceward__mark` does. An expired mark gets no deliveries, and then starts again.
-- Every mark that it meets is changed, and so counts as two rows, however the client counts.
SET @onceward_now = @NOW;
INSERT INTO onceward_event_marks (consumer, event_id, rules, writes, accepted_at, accepted_by, expires_at)
VALUES {($consumer, $event_id, $rules, $writes, @onceward_now, CONNECTION_ID(), @onceward_now + $window_ms)}
ON DUPLICATE KEY UPDATE deliveries = IF(expires_at <= @onceward_now, 0, deliveries + 1)

-- name: NEW_MARKS
-- batch: consumer, event_id, rules, writes, window_ms
SELECT event_id, deliveries FROM onceward_event_marks FORCE INDEX (PRIMARY)
WHERE consumer = $consumer AND event_id IN ({$event_id}) AND deliveries <= 1

-- name: RECEIVE_AGAIN
-- batch: consumer, event_id, rules, writes, window_ms
{
    UPDATE onceward_event_marks SET deliveries = 1, accepted_at = @NOW, accepted_by = CONNECTION_ID(), expires_at = @NOW + $window_ms,
        refused = FALSE, rules = $rules, writes = $writes
    WHERE consumer = $consumer AND event_id = $event_id
| ;}

-- fragment: MEMO
'memo', CONVERT($7 USING utf8mb4)

-- fragment: POST_OPTIONS
JSON_OBJECT('unit', CONVERT($5 USING utf8mb4), 'expires_at_ms', $6, @MEMO)

-- name: POST
CALL onceward_post_with($1, $2, $3, $4, @POST_OPTIONS)

-- name: POST_OVERDRAFT
CALL onceward__post($1, $2, $3, $4, @POST_OPTIONS, TRUE)

-- name: TRANSFER
CALL onceward_transfer_with($1, $2, $3, $4, $5, JSON_OBJECT('unit', CONVERT($6 USING utf8mb4), @MEMO))

-- name: REFUND
CALL onceward_refund_with($1, $2, $3, $4, $5, JSON_OBJECT('expires_at_ms', $6, @MEMO))

-- name: REVERSE
CALL onceward_reverse($1, $2)

-- name: REVERSE_IF_POSTED
CALL onceward__reverse($1, $2, FALSE)

-- name: RECOMPUTE
CALL onceward_recompute_with($1, $2, $3, $4, JSON_OBJECT('unit', CONVERT($5 USING utf8mb4)))

-- name: DECLARE_UNIT
CALL onceward_declare_unit($1, $2)

-- name: EXPIRE_ACCOUNTS
CALL onceward__expire_accounts($1, @onceward_accounts);
SELECT @onceward_accounts AS accounts

-- name: EXPIRE_ACCOUNT
CALL onceward__lock_sides($1, NULL, $2, @onceward_now);
CALL onceward__expire($1, $2, @onceward_now, 0)

-- name: DECLARED_UNITS
-- batch: unit
SELECT decimals FROM onceward_units FORCE INDEX (PRIMARY) WHERE unit IN ({$unit}) LOCK IN SHARE MODE

-- name: OPEN_WHOLE_BALANCES
-- batch: account, unit
-- OPEN_BALANCES for units with no decimal places, which spares each row a subquery.
INSERT INTO onceward_balances (account, unit) VALUES {($account, $unit)} ON DUPLICATE KEY UPDATE balance = balance;
@LOCK_BALANCES

-- name: FIND_POSTS
-- batch: type, event_id
SELECT type, event_id, account, unit, amount, refused, shown_as FROM onceward_entries FORCE INDEX (PRIMARY)
WHERE $ROWS(type, event_id) AND origin = 'post'

-- name: APPEND_POSTS
-- batch: type, event_id, account, unit, amount
-- This fails if another transaction has just posted one of the entries to another account.
SET @onceward_now = @NOW;
INSERT INTO onceward_entries (type, event_id, origin, account, unit, amount, created_at)
VALUES {($type, $event_id, 'post', $account, $unit, $amount, @onceward_now)}

-- name: DROP_UNUSED_ACCOUNTS
-- batch: account, unit
SELECT account, unit FROM onceward_balances AS b FORCE INDEX (PRIMARY) WHERE @NAMED_BALANCES AND balance IS NOT NULL
    AND (SELECT 1 FROM onceward_entries AS e WHERE e.account = b.account AND e.unit = b.unit LIMIT 1) IS NULL
    AND (SELECT 1 FROM onceward_subjects AS s WHERE s.account = b.account AND s.unit = b.unit LIMIT 1) IS NULL
-- then write
DELETE b FROM onceward_balances AS b FORCE INDEX (PRIMARY) WHERE @NAMED_BALANCES AND balance IS NOT NULL

-- name: LOCK_ORDERING_KEYS
-- batch: ordering_key
INSERT INTO onceward_ordering_keys VALUES {($ordering_key)} ON DUPLICATE KEY UPDATE name = name

-- name: ADD_EFFECTS
-- batch: type, event_id, payload, recipient, ordering_key, not_before, delay, traceparent, tracestate, key
SET @onceward_now = @NOW;
INSERT INTO onceward_effect_keys (`key`, type, event_id, recipient, ordering_key, traceparent, tracestate, payload, created_at)
VALUES {($key, $type, $event_id, $recipient, $ordering_key, $traceparent, $tracestate, $payload, @onceward_now)}
ON DUPLICATE KEY UPDATE is_repeated = TRUE;
SELECT id, `key` FROM onceward_effect_keys FORCE INDEX (PRIMARY) WHERE `key` IN ({$key}) AND NOT is_repeated

-- name: QUEUE_EFFECTS
-- batch: id, type, ordering_key, not_before, delay
SET @onceward_now = @NOW;
INSERT INTO onceward_effect_queue (id, type, ordering_key, due_at, waiting_since)
VALUES {($id, $type, $ordering_key, greatest(coalesce($not_before, 0), @onceward_now + $delay), due_at)}

-- name: ENQUEUE
-- batch: type, event_id, payload, recipient, ordering_key, not_before, delay, traceparent, tracestate
{
    CALL onceward_enqueue_with($type, $event_id, $payload, JSON_OBJECT(
        'recipient', CONVERT($recipient USING utf8mb4), 'ordering_key', CONVERT($ordering_key USING utf8mb4),
        'not_before_ms', greatest(coalesce($not_before, 0), @NOW + $delay),
        'traceparent', CONVERT($traceparent USING utf8mb4), 'tracestate', CONVERT($tracestate USING utf8mb4), 'is_checked', TRUE
    ))
| ;}
