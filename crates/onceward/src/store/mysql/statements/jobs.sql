-- fragment: JOB_STATE
CASE
    WHEN exit_status = 0 THEN 'succeeded'
    WHEN exit_status <> 0 THEN 'failed'
    WHEN token IS NULL THEN 'ready'
    WHEN lease_until > @NOW THEN 'running'
    ELSE 'unknown'
END

-- name: CLAIM
-- $4 is the attempt that the claimant saw, in the state $5.
INSERT INTO onceward_jobs (`key`, token, attempt, started_at, lease_until) VALUES ($1, $2, 1, @NOW, @NOW + $3)
ON DUPLICATE KEY UPDATE attempt = attempt;
UPDATE onceward_jobs SET token = $2, attempt = attempt + 1, started_at = @NOW, lease_until = @NOW + $3, finished_at = NULL, exit_status = NULL
WHERE `key` = $1 AND NOT token <=> $2 AND attempt = $4 AND @JOB_STATE = $5;
SELECT id FROM onceward_jobs WHERE `key` = $1 AND token = $2

-- name: RENEW
SELECT id FROM onceward_jobs WHERE `key` = $1 AND token = $2 FOR UPDATE;
UPDATE onceward_jobs SET lease_until = @NOW + $3 WHERE `key` = $1 AND token = $2

-- name: FINISH
-- With no exit status, the job did not start.
SELECT id FROM onceward_jobs WHERE `key` = $1 AND token = $2 FOR UPDATE;
UPDATE onceward_jobs SET exit_status = $3, finished_at = @NOW, token = IF($3 IS NULL, NULL, token) WHERE `key` = $1 AND token = $2

-- name: RESOLVE
SELECT id FROM onceward_jobs WHERE `key` = $1 AND attempt = $3 AND @JOB_STATE IN ('unknown', 'failed') FOR UPDATE
-- then write
UPDATE onceward_jobs SET exit_status = $2, finished_at = @NOW, token = NULL WHERE `key` = $1

-- name: JOB
SELECT *, @JOB_STATE AS state FROM onceward_jobs WHERE `key` = $1

-- name: JOBS
SELECT *, @JOB_STATE AS state FROM onceward_jobs FORCE INDEX (by_id)
WHERE id < $1 AND ($2 IS NULL OR @JOB_STATE = $2) ORDER BY id DESC LIMIT $3

-- name: OPEN_JOBS
SELECT @JOB_STATE AS state, count(*) AS jobs FROM onceward_jobs FORCE INDEX (by_status)
WHERE exit_status IS NULL OR exit_status <> 0 GROUP BY state
