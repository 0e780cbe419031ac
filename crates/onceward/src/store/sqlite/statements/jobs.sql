-- fragment: JOB_STATE
CASE
    WHEN j.exit_status = 0 THEN 'succeeded'
    WHEN j.exit_status <> 0 THEN 'failed'
    WHEN j.token IS NULL THEN 'ready'
    WHEN j.lease_until > @NOW THEN 'running'
    ELSE 'unknown'
END

-- name: CLAIM
-- $4 is the attempt that the claimant saw, in the state $5.
INSERT INTO onceward_jobs AS j (key, token, attempt, started_at, lease_until) VALUES ($1, $2, 1, @NOW, @NOW + $3)
ON CONFLICT (key) DO UPDATE SET token = excluded.token, attempt = j.attempt + 1, started_at = excluded.started_at,
    lease_until = excluded.lease_until, finished_at = NULL, exit_status = NULL
WHERE j.attempt = $4 AND @JOB_STATE = $5
RETURNING id

-- name: RENEW
UPDATE onceward_jobs SET lease_until = @NOW + $3 WHERE key = $1 AND token = $2 RETURNING id

-- name: FINISH
-- With no exit status, the job did not start.
UPDATE onceward_jobs SET exit_status = $3, finished_at = @NOW, token = CASE WHEN $3 IS NOT NULL THEN token END
WHERE key = $1 AND token = $2 RETURNING id

-- name: RESOLVE
UPDATE onceward_jobs AS j SET exit_status = $2, finished_at = @NOW, token = NULL
WHERE key = $1 AND attempt = $3 AND @JOB_STATE IN ('unknown', 'failed') RETURNING id

-- name: JOB
SELECT *, @JOB_STATE AS state FROM onceward_jobs AS j WHERE key = $1

-- name: JOBS
SELECT *, @JOB_STATE AS state FROM onceward_jobs AS j WHERE id < $1 AND @JOB_STATE = coalesce($2, @JOB_STATE) ORDER BY id DESC LIMIT $3

-- name: OPEN_JOBS
SELECT @JOB_STATE AS state, count(*) AS jobs FROM onceward_jobs AS j WHERE coalesce(exit_status, 1) <> 0 GROUP BY 1
