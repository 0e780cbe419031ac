-- name: MAX_CONNECTIONS
-- A limit of -1 means none.
SELECT least(
    current_setting('max_connections')::bigint - current_setting('superuser_reserved_connections')::bigint,
    (SELECT nullif(rolconnlimit, -1) FROM pg_catalog.pg_roles WHERE rolname = session_user),
    (SELECT nullif(datconnlimit, -1) FROM pg_catalog.pg_database WHERE datname = current_database())
) AS allowed

-- name: REVERSE
SELECT onceward.reverse($1, $2) AS result

-- name: REVERSE_IF_POSTED
SELECT onceward.reverse_entry($1, $2, false) AS result

-- name: RECOMPUTE
SELECT onceward.recompute($1, $2, $3, $4::text::numeric, $5) AS result

-- name: CLOCK_AND_ISOLATION
SELECT onceward.now_ms() AS now, current_setting('transaction_isolation') = 'read committed' AS is_read_committed

-- name: WRITE_REQUESTS
SELECT onceward.write_requests(
    $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22
)

-- name: RECEIVE_ALL
-- batch: consumer, event_id, rules, writes, window_ms
SELECT event_id FROM onceward.receive_all($1[1], $2, $3, $4, $5[1]) AS event_id

-- name: POST
SELECT onceward.post($1, $2, $3, $4::text::numeric, $5, @EXPIRES_AT, $7) AS result

-- name: POST_OVERDRAFT
SELECT onceward.post_entry($1, $2, $3, $4::text::numeric, $5, @EXPIRES_AT, $7, true) AS result

-- name: TRANSFER
SELECT onceward.transfer($1, $2, $3, $4, $5::text::numeric, $6, $7) AS result

-- name: REFUND
SELECT onceward.refund($1, $2, $3, $4, $5::text::numeric, @EXPIRES_AT, $7) AS result

-- fragment: EXPIRES_AT
to_timestamp($6::bigint / 1000) + $6::bigint % 1000 * interval '1ms'

-- name: DECLARE_UNIT
SELECT onceward.declare_unit($1, $2) IS NULL

-- name: EXPIRE_ACCOUNTS
SELECT onceward.expire_accounts($1) AS accounts

-- name: EXPIRE_ACCOUNT
SELECT onceward.save_account(onceward.expire(onceward.lock_account($1, $2), onceward.clock_ms())) IS NULL

-- name: POST_ALL
SELECT result FROM unnest(onceward.post_all($1, $2, $3, $4, $5, $6, $7, $8, $9)) AS result

-- name: LOCK_ORDERING_KEYS
-- batch: ordering_key
SELECT onceward.lock_ordering_key(ordering_key) IS NULL FROM batch

-- name: ADD_EFFECTS
-- batch: type, event_id, payload, recipient, ordering_key, not_before, delay, traceparent, tracestate, key
INSERT INTO onceward.effect_keys
    (key, type, event_id, recipient, ordering_key, traceparent, tracestate, payload, payload_digest, created_at)
SELECT key, type, event_id, recipient, ordering_key, traceparent, tracestate, payload::jsonb,
    onceward.payload_digest(payload::jsonb), onceward.now_ms()
FROM batch
ON CONFLICT DO NOTHING
RETURNING id, key

-- name: QUEUE_EFFECTS
-- batch: id, type, ordering_key, not_before, delay
INSERT INTO onceward.effect_queue (id, type, ordering_key, due_at, waiting_since)
SELECT id, type, ordering_key, due, due FROM batch, greatest(not_before, onceward.now_ms() + delay) AS due

-- name: ENQUEUE
-- batch: type, event_id, payload, recipient, ordering_key, not_before, delay, traceparent, tracestate
SELECT onceward.enqueue(
    type, event_id, payload::jsonb, recipient, ordering_key,
    to_timestamp(greatest(not_before, onceward.now_ms() + delay) / 1000.0), traceparent, tracestate
) AS result
FROM batch

-- name: ENQUEUE_WITH_LOCK_TIMEOUT
SELECT onceward.enqueue($1, $2, $3::jsonb, $4, $5, to_timestamp(greatest($6, onceward.now_ms() + $7) / 1000.0), $8, $9)
    AS result
FROM set_config('lock_timeout', '100ms', true)
