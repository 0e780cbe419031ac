-- name: TAKE_WRITE_LOCK
UPDATE onceward_balances SET balance = balance WHERE false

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
INSERT INTO onceward_balances (account, unit) SELECT account, unit FROM batch WHERE unit NOT IN (SELECT unit FROM onceward_units)
ON CONFLICT DO UPDATE SET balance = balance WHERE NOT has_more
RETURNING account, unit, balance

-- name: DROP_UNUSED_ACCOUNTS
-- batch: account, unit
DELETE FROM onceward_balances AS b
WHERE (account, unit) IN (SELECT account, unit FROM batch)
    AND NOT EXISTS (SELECT 1 FROM onceward_entries AS e WHERE e.account = b.account AND e.unit = b.unit)
    AND NOT EXISTS (SELECT 1 FROM onceward_subjects AS s WHERE s.account = b.account AND s.unit = b.unit)

-- name: FIND_ENTRIES
-- batch: place, type, event_id, origin
SELECT place, e.id, account, unit, amount, refused, undoes, undone, counterpart
FROM batch CROSS JOIN onceward_entries AS e LEFT JOIN onceward_entry_details AS d ON d.id = e.id
WHERE e.type = batch.type AND e.event_id = batch.event_id AND e.origin = batch.origin

-- name: APPEND_ONE
INSERT INTO onceward_entries (origin, type, event_id, account, unit, amount, refused, created_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, coalesce($8, @NOW)) RETURNING id

-- name: ADD_DETAILS
INSERT INTO onceward_entry_details (id, expires_at, undoes, undone, shown_as, counterpart, memo) VALUES ($1, $2, $3, $4, $5, $6, $7)

-- name: REFUNDED
SELECT coalesce(sum(undone), 0) AS undone FROM onceward_entry_details AS d CROSS JOIN onceward_entries AS e
WHERE d.undoes = $1 AND e.id = d.id AND e.origin = 'post' AND NOT e.refused

-- name: SAVE_ACCOUNT
UPDATE onceward_balances SET changing = NULL, next_expiry = $3, next_lot = $4, has_more = has_more OR $5
WHERE account = $1 AND unit = $2

-- name: OPEN_LOTS
SELECT * FROM onceward_lots WHERE account = $1 AND unit = $2 AND remaining > 0 AND (expires_at, id) >= ($3, $4)
ORDER BY expires_at, id LIMIT $5

-- name: IN_LOTS
SELECT coalesce(sum(remaining), 0) AS amount FROM onceward_lots WHERE account = $1 AND unit = $2 AND remaining > 0

-- name: LOTS_OF_ENTRY
-- $2 says whether the entry is a credit. `size` is the entry's part in the lot.
SELECT *, amount AS size FROM onceward_lots WHERE entry_id = $1 AND $2
UNION ALL
SELECT l.*, -m.amount FROM onceward_lot_moves AS m CROSS JOIN onceward_lots AS l WHERE m.entry_id = $1 AND l.id = m.lot_id AND NOT $2
ORDER BY expires_at, id

-- name: ADD_LOT
INSERT INTO onceward_lots (entry_id, account, unit, expires_at, amount) VALUES ($1, $2, $3, $4, $5) RETURNING *

-- name: MOVE_LOTS
-- batch: entry_id, lot_id, amount
-- A trigger moves each lot.
INSERT INTO onceward_lot_moves SELECT entry_id, lot_id, amount FROM batch

-- name: NOTE_ON_LOT
UPDATE onceward_lots SET expired = expired + $2, owed = owed + $3,
    owed_until = CASE WHEN owed + $3 > 0 THEN max(owed_until, $4) ELSE 0 END
WHERE id = $1

-- name: ACCOUNTS_TO_EXPIRE
SELECT account, unit FROM onceward_balances WHERE next_expiry <= @NOW LIMIT $1

-- name: DECLARE_UNIT
-- Gives no row if the unit is in use with no decimal places.
INSERT INTO onceward_units (unit, decimals) SELECT $1, $2
WHERE EXISTS (SELECT 1 FROM onceward_units WHERE unit = $1) OR NOT EXISTS (SELECT 1 FROM onceward_balances WHERE unit = $1)
ON CONFLICT DO UPDATE SET decimals = decimals RETURNING decimals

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
