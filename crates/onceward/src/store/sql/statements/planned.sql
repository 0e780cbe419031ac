-- name: MARK
-- batch: consumer, event_id, rules, writes
INSERT INTO onceward.event_marks (consumer, event_id, rules, writes, accepted_at)
SELECT consumer, event_id, rules, writes, onceward.now_ms() FROM batch WHERE true
ON CONFLICT DO NOTHING
RETURNING event_id

-- name: READ_MARKS
-- batch: consumer, event_id
SELECT m.event_id, m.refused, m.accepted_at, m.rules, m.writes FROM batch CROSS JOIN onceward.event_marks AS m
WHERE m.consumer = ANY (ARRAY[batch.consumer]) AND m.event_id = batch.event_id AND m.expires_at IS NULL

-- name: TAKE_BALANCES (postgres)
-- batch: account, unit, change
INSERT INTO onceward.balances AS b (account, unit, balance) SELECT account, unit, change FROM batch
ON CONFLICT (account, unit) DO UPDATE SET balance = b.balance + excluded.balance
RETURNING account, unit, balance

-- name: TAKE_BALANCES (sqlite)
-- batch: account, unit, change
INSERT INTO onceward.balances (account, unit) SELECT account, unit FROM batch WHERE true
ON CONFLICT DO UPDATE SET balance = balance
RETURNING account, unit, balance

-- name: APPEND
-- batch: type, event_id, account, unit, amount
INSERT INTO onceward.entries (origin, type, event_id, account, unit, amount, refused, created_at)
SELECT 'post', type, event_id, account, unit, amount, false, onceward.now_ms() FROM batch

-- name: LOCK_ORDERING_KEYS (postgres)
-- batch: ordering_key
SELECT onceward.lock_ordering_key(ordering_key) IS NULL FROM batch

-- name: ADD_EFFECTS (postgres)
-- batch: key, type, event_id, recipient, ordering_key, traceparent, payload, digest, not_before, delay
INSERT INTO onceward.effect_keys
    (key, type, event_id, recipient, ordering_key, traceparent, payload, payload_digest, created_at)
SELECT key, type, event_id, recipient, ordering_key, traceparent, payload::jsonb,
    onceward.payload_digest(payload::jsonb), onceward.now_ms()
FROM batch
RETURNING id, key

-- name: ADD_EFFECTS (sqlite)
-- batch: key, type, event_id, recipient, ordering_key, traceparent, payload, digest, not_before, delay
INSERT INTO onceward.effect_keys
    (key, type, event_id, recipient, ordering_key, traceparent, payload, payload_digest, not_before, created_at)
SELECT key, type, event_id, recipient, ordering_key, traceparent, payload, digest,
    max(coalesce(not_before, 0), onceward.now_ms() + delay), onceward.now_ms()
FROM batch

-- name: QUEUE (postgres)
-- batch: id, type, ordering_key, not_before, delay
INSERT INTO onceward.effect_queue (id, type, ordering_key, due_at, waiting_since)
SELECT id, type, ordering_key, due, due FROM batch, greatest(not_before, onceward.now_ms() + delay) AS due
