-- name: SERVER_SETTINGS
-- A limit of 0 means none. `onceward__require_durability` checks the same two settings, once there is a schema.
SELECT IF(@@max_user_connections > 0, least(@@max_connections, @@max_user_connections), @@max_connections) AS max_connections, CASE
    WHEN @@innodb_flush_log_at_trx_commit NOT IN (1, 3) THEN 'innodb_flush_log_at_trx_commit'
    WHEN @@log_bin AND @@sync_binlog <> 1 THEN 'sync_binlog'
END AS unsafe_setting

-- name: RECORDS_OF_KEYS
-- batch: key, most
SELECT `key`, scope, caller FROM onceward_request_keys FORCE INDEX (PRIMARY) WHERE `key` IN ({$key}) LIMIT $most

-- name: HOLDERS
-- batch: key, scope, caller, token, fingerprint, by_credential, redirected, v1_caller, v1_by_fingerprint
SELECT `key`, scope, caller FROM onceward_request_keys FORCE INDEX (PRIMARY)
WHERE {(`key` = $key AND scope = $scope AND caller IN ($caller, $redirected, $v1_caller)) | OR}

-- name: CLAIM
-- batch: key, scope, caller, token, fingerprint, by_credential, redirected, v1_caller, v1_by_fingerprint, particulars, harmless, summary, lease, timeout, ttl
-- Either unique index may refuse a row, which is how `credential_changed` is decided atomically. LAST_INSERT_ID notes
-- a refusal, which the count of rows would hide from some clients.
SET @onceward_now = @NOW + LAST_INSERT_ID(0);
INSERT INTO onceward_request_keys
    (`key`, scope, caller, token, fingerprint, twin, particulars, harmless, summary, ttl, created_at, lease_until, deadline)
VALUES {(
    $key, $scope, $caller, $token, $fingerprint, IF($by_credential, $fingerprint, NULL), $particulars, $harmless, $summary, $ttl,
    @onceward_now, @onceward_now + $lease, @onceward_now + $timeout
)}
ON DUPLICATE KEY UPDATE ttl = ttl * LAST_INSERT_ID(1);
SELECT 1 AS refused FROM DUAL WHERE LAST_INSERT_ID() = 1

-- name: WINNERS
-- batch: key, scope, caller, token, fingerprint, by_credential, redirected, v1_caller, v1_by_fingerprint
SELECT token FROM onceward_request_keys FORCE INDEX (PRIMARY)
WHERE {(`key` = $key AND scope = $scope AND caller = $caller AND token = $token) | OR}

-- name: COMPLETE_AND_COUNT
-- batch: key, scope, caller, holder, answer
-- However the client counts, this is no more than the rows that matched.
@SAVE_ANSWERS;
SELECT ROW_COUNT() AS completed

-- name: RECEIVE
-- batch: consumer, event_id, rules, writes, window_ms
-- As `onceward__mark` does. An expired mark gets no deliveries, and then starts again.
SET @onceward_now = @NOW;
INSERT INTO onceward_event_marks (consumer, event_id, rules, writes, accepted_at, accepted_by, expires_at)
VALUES {($consumer, $event_id, $rules, $writes, @onceward_now, CONNECTION_ID(), @onceward_now + $window_ms)}
ON DUPLICATE KEY UPDATE deliveries = IF(expires_at <= @onceward_now, 0, deliveries + 1);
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

-- name: FIND_POSTS
-- batch: type, event_id
SELECT type, event_id, account, unit, amount, refused, shown_as FROM onceward_entries FORCE INDEX (PRIMARY)
WHERE {(type = $type AND event_id = $event_id AND origin = 'post') | OR}

-- name: APPEND_POSTS
-- batch: type, event_id, account, unit, amount
-- This fails if another transaction has just posted one of the entries to another account.
SET @onceward_now = @NOW;
INSERT INTO onceward_entries (type, event_id, origin, account, unit, amount, created_at)
VALUES {($type, $event_id, 'post', $account, $unit, $amount, @onceward_now)}

-- name: DROP_UNUSED_ACCOUNTS
-- batch: account, unit
SELECT account, unit FROM onceward_balances AS b FORCE INDEX (PRIMARY) WHERE (@NAMED_BALANCES)
    AND (SELECT 1 FROM onceward_entries AS e WHERE e.account = b.account AND e.unit = b.unit LIMIT 1) IS NULL
    AND (SELECT 1 FROM onceward_subjects AS s WHERE s.account = b.account AND s.unit = b.unit LIMIT 1) IS NULL
-- then write
DELETE b FROM onceward_balances AS b FORCE INDEX (PRIMARY) WHERE @NAMED_BALANCES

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

-- fragment: DUE_AT
greatest(coalesce($not_before, 0), @onceward_now + $delay)

-- name: QUEUE_EFFECTS
-- batch: id, type, ordering_key, not_before, delay
SET @onceward_now = @NOW;
INSERT INTO onceward_effect_queue (id, type, ordering_key, due_at, waiting_since) VALUES {($id, $type, $ordering_key, @DUE_AT, @DUE_AT)}

-- name: ENQUEUE
-- batch: type, event_id, payload, recipient, ordering_key, not_before, delay, traceparent, tracestate
{
    CALL onceward_enqueue_with($type, $event_id, $payload, JSON_OBJECT(
        'recipient', CONVERT($recipient USING utf8mb4), 'ordering_key', CONVERT($ordering_key USING utf8mb4),
        'not_before_ms', greatest(coalesce($not_before, 0), @NOW + $delay),
        'traceparent', CONVERT($traceparent USING utf8mb4), 'tracestate', CONVERT($tracestate USING utf8mb4), 'is_checked', TRUE
    ))
| ;}
