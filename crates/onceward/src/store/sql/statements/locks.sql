-- name: LOCK
-- A fence keeps up with the clock, in microseconds, so that it still grows after its row was swept, and
-- when one resource is locked now by one spelling of its name and now by another.
INSERT INTO onceward.locks AS l (name, token, fence, lease_until)
VALUES ($1, $2, onceward.now_ms() * 1000, onceward.now_ms() + $3)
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
