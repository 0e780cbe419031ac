-- Rows are locked first and read afterwards. MariaDB cannot lock only one table of a join, and a read that began before
-- the lock could be out of date.

-- fragment: PAUSED_TYPES
SELECT t.type FROM onceward_effect_types AS t JOIN onceward_providers AS p ON p.name = t.provider WHERE p.paused

-- fragment: IDENTITY
k.`key`, k.event_id, k.recipient, k.traceparent, k.tracestate, k.payload

-- fragment: FOUND_EFFECTS
AS q FORCE INDEX (PRIMARY) STRAIGHT_JOIN onceward_effect_keys AS k FORCE INDEX (by_id) ON k.id = q.id WHERE $ROWS(q.id AS id)

-- fragment: IS_FIRST_IN_ORDER
(q.ordering_key IS NULL OR (
    SELECT 1 FROM onceward_effect_queue AS o FORCE INDEX (in_order) WHERE o.ordering_key = q.ordering_key AND o.id < q.id LIMIT 1
) IS NULL)

-- name: LOCK_DUE
SELECT id FROM onceward_effect_queue FORCE INDEX (due)
WHERE type = $1 AND state = $2 AND due_at <= @NOW AND (due_at > $4 OR (due_at = $4 AND id > $5))
    AND ($2 = 'sending' OR (SELECT count(*) FROM (@PAUSED_TYPES AND t.type = $1) AS paused) = 0)
ORDER BY due_at, id LIMIT $3 FOR UPDATE SKIP LOCKED
-- then read
SELECT q.*, @IDENTITY, NOT @IS_FIRST_IN_ORDER OR (
    -- A forced resend returns to the queue ahead of a later effect, which may already be sending.
    q.forced AND EXISTS (SELECT 1 FROM onceward_effect_queue AS o WHERE o.ordering_key = q.ordering_key AND o.state = 'sending')
) AS blocked
FROM onceward_effect_queue @FOUND_EFFECTS

-- name: HASTEN_LEAST_TRIED
SELECT id FROM onceward_effect_queue AS q FORCE INDEX (due)
WHERE type = $1 AND state = 'pending' AND due_at IS NOT NULL AND (due_at <= @NOW OR ($2 AND sent_at IS NOT NULL))
    AND $1 NOT IN (@PAUSED_TYPES) AND @IS_FIRST_IN_ORDER
ORDER BY attempts, id DESC LIMIT 1
-- then write
UPDATE onceward_effect_queue SET due_at = 0
WHERE id = $id AND state = 'pending' AND (due_at <= @NOW OR ($2 AND due_at IS NOT NULL AND sent_at IS NOT NULL))

-- name: LOCK_PAST_KEY_WINDOW
SELECT id FROM onceward_effect_queue FORCE INDEX (in_doubt) WHERE type = $1 AND doubted_key_at <= @NOW - $2
ORDER BY doubted_key_at LIMIT $3 FOR UPDATE SKIP LOCKED
-- then read
SELECT q.*, @IDENTITY FROM onceward_effect_queue @FOUND_EFFECTS

-- name: LOCK_OPEN
-- batch: effect
SELECT id FROM onceward_effect_queue FORCE INDEX (PRIMARY) WHERE id IN ({$effect}) AND type IS NOT NULL FOR UPDATE
-- then read
SELECT q.*, @IDENTITY FROM onceward_effect_queue @FOUND_EFFECTS

-- name: LOCK_CLOSED
-- batch: effect
SELECT id FROM onceward_effect_results FORCE INDEX (PRIMARY) WHERE id IN ({$effect}) AND type IS NOT NULL FOR UPDATE
-- then read
SELECT q.*, k.ordering_key, @IDENTITY FROM onceward_effect_results @FOUND_EFFECTS

-- name: NEXT_DUE
-- Hops from one type and state to the next along the index.
SELECT type, state, due_at, @NOW AS now FROM (
    SELECT type, state, min(due_at) AS due_at FROM onceward_effect_queue FORCE INDEX (due) GROUP BY type, state
) AS firsts
WHERE state IN ('sending', 'unknown', 'pending') AND (state = 'sending' OR type NOT IN (@PAUSED_TYPES))

-- name: SAVE
-- batch: id, state, generation, attempts, failures, due_at, waiting_since, token, sent_at, provider_key, request, keyed_at, doubt_attempt, doubt_until, earlier_doubt, forced, cancel_asked, key_spent, last_error, response
UPDATE onceward_effect_queue FORCE INDEX (PRIMARY)
SET state = $BY(id, state), generation = $BY(id, generation), attempts = $BY(id, attempts), failures = $BY(id, failures),
    due_at = $BY(id, due_at), waiting_since = $BY(id, waiting_since), token = $BY(id, token), sent_at = $BY(id, sent_at),
    provider_key = $BY(id, provider_key), request = $BY(id, request), keyed_at = $BY(id, keyed_at),
    doubt_attempt = $BY(id, doubt_attempt), doubt_until = $BY(id, doubt_until), earlier_doubt = $BY(id, earlier_doubt),
    forced = $BY(id, forced), cancel_asked = $BY(id, cancel_asked), key_spent = $BY(id, key_spent),
    last_error = $BY(id, last_error), response = $BY(id, response)
WHERE $ROWS(id)

-- name: DEQUEUE
-- batch: effect
DELETE q FROM onceward_effect_queue AS q FORCE INDEX (PRIMARY) WHERE id IN ({$effect}) AND type IS NOT NULL

-- name: DEQUEUE_HELD
-- batch: effect, holder
-- Tokens are random, so an effect has none of the others'.
SELECT id FROM onceward_effect_queue FORCE INDEX (PRIMARY)
WHERE $ROWS(id AS effect) AND token IN ({$holder}) AND state = 'sending' FOR UPDATE
-- then write
DELETE q FROM onceward_effect_queue AS q FORCE INDEX (PRIMARY) WHERE $ROWS(id) AND type IS NOT NULL

-- name: CLOSE
-- batch: id, type, state, generation, attempts, forced, last_error, response
SET @onceward_now = @NOW;
INSERT INTO onceward_effect_results (id, type, state, generation, attempts, forced, last_error, response, finished_at)
VALUES {($id, $type, $state, $generation, $attempts, $forced, $last_error, $response, @onceward_now)}

-- name: FORGET_RESULT
-- batch: effect
DELETE r FROM onceward_effect_results AS r FORCE INDEX (PRIMARY) WHERE id IN ({$effect}) AND type IS NOT NULL

-- name: REOPEN
-- batch: effect
INSERT INTO onceward_effect_queue (id, type, ordering_key, waiting_since)
SELECT id, type, ordering_key, @NOW FROM onceward_effect_keys FORCE INDEX (by_id) WHERE id IN ({$effect})

-- name: SAVE_ATTEMPT
-- batch: effect_id, number, generation, started_at, outcome, key_seen, error, response
-- A late report replaces the row that recovery wrote when the call's lease ran out.
SET @onceward_now = @NOW;
INSERT INTO onceward_effect_attempts (effect_id, number, generation, started_at, outcome, key_seen, error, response, finished_at)
VALUES {($effect_id, $number, $generation, $started_at, $outcome, $key_seen, $error, $response, @onceward_now)}
ON DUPLICATE KEY UPDATE outcome = VALUES(outcome), key_seen = VALUES(key_seen), error = VALUES(error),
    response = VALUES(response), finished_at = VALUES(finished_at)

-- name: WAKE_NEXT
-- batch: ordering_key
{(SELECT id FROM onceward_effect_queue FORCE INDEX (in_order) WHERE ordering_key = $ordering_key ORDER BY id LIMIT 1) | UNION ALL}
-- then read
SELECT id, type FROM onceward_effect_queue FORCE INDEX (PRIMARY)
WHERE id IN ({$id}) AND state = 'pending' AND due_at IS NULL FOR UPDATE SKIP LOCKED
-- then write
UPDATE onceward_effect_queue FORCE INDEX (PRIMARY) SET due_at = @NOW WHERE id IN ({$id})

-- name: ANY_WAITING
SELECT 1 FROM onceward_effect_types AS t
WHERE t.type NOT IN (@PAUSED_TYPES) AND (
    SELECT 1 FROM onceward_effect_queue AS q FORCE INDEX (due) WHERE q.type = t.type AND q.state = 'pending' AND q.due_at IS NULL LIMIT 1
) IS NOT NULL
LIMIT 1

-- name: STRANDED
SELECT q.ordering_key FROM (
    SELECT min(id) AS id FROM onceward_effect_queue FORCE INDEX (in_order) WHERE ordering_key IS NOT NULL GROUP BY ordering_key
) AS firsts STRAIGHT_JOIN onceward_effect_queue AS q ON q.id = firsts.id
WHERE q.state = 'pending' AND q.due_at IS NULL LIMIT $1

-- name: SKIP_WAITS
UPDATE onceward_effect_queue FORCE INDEX (due) SET due_at = @NOW WHERE type = $1 AND state = 'pending' AND due_at > @NOW
