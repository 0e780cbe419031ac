-- NULL in a record that release 0.1 made.
ALTER TABLE onceward.request_keys ADD COLUMN particulars bytea;

-- A view of its own, because release 0.1's prepared statements fail if `request_states` gains a column.
CREATE VIEW onceward.request_records AS
SELECT *, onceward.now_ms() AS now, CASE
    WHEN expires_at IS NOT NULL THEN CASE WHEN onceward.now_ms() < expires_at THEN 'completed' END
    WHEN onceward.now_ms() < lease_until THEN 'processing'
    WHEN NOT harmless THEN 'unknown'
END AS state
FROM onceward.request_keys;

-- One group commit, as a function so that its planner settings need no BEGIN. The arrays are the columns of a batch: a
-- row with no answer is a claim, and any other a completion. Returns the tokens of the writes that applied.
CREATE FUNCTION onceward.write_requests(
    text[], text[], bytea[], bigint[], bytea[], boolean[], bytea[], bytea[], boolean[],
    bytea[], boolean[], text[], bigint[], bigint[], bigint[], bytea[], void_after bigint
) RETURNS SETOF bigint LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    now bigint := onceward.now_ms();
BEGIN
    -- Either unique index may block a row, which is how `credential_changed` is decided atomically. Each alias is a
    -- scalar subquery, which the planner can only run as an index probe, and only if it is needed.
    RETURN QUERY INSERT INTO onceward.request_keys (
        key, scope, caller, token, fingerprint, by_credential, particulars, harmless, summary, ttl,
        created_at, lease_until, deadline
    )
    SELECT key, scope, caller, token, fingerprint, by_credential, particulars, harmless, summary, ttl,
        now, now + lease, now + timeout
    FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16) AS batch(
        key, scope, caller, token, fingerprint, by_credential, redirected, v1_caller, v1_by_fingerprint,
        particulars, harmless, summary, lease, timeout, ttl, answer
    )
    WHERE answer IS NULL
        AND (redirected IS NULL OR (
            SELECT 1 FROM onceward.request_keys AS r
            WHERE r.key = batch.key AND r.scope = batch.scope AND r.caller = batch.redirected
        ) IS NULL)
        AND (v1_caller IS NULL OR (
            SELECT 1 FROM onceward.request_keys AS r
            WHERE r.key = batch.key AND r.scope = batch.scope AND r.caller = batch.v1_caller
        ) IS NULL)
        AND (NOT v1_by_fingerprint OR (
            SELECT 1 FROM onceward.request_keys AS r
            WHERE r.key = batch.key AND r.scope = batch.scope AND r.fingerprint = batch.fingerprint
                AND r.particulars IS NULL
            LIMIT 1
        ) IS NULL)
    ON CONFLICT DO NOTHING
    RETURNING token;
    -- After void_after the sender may have withdrawn these claims, and would not know that they were written.
    IF date_part('epoch', clock_timestamp()) * 1000 > void_after THEN
        RAISE query_canceled USING MESSAGE = 'the batch of claims reached the database after its deadline';
    END IF;

    RETURN QUERY UPDATE onceward.request_keys AS r SET answer = batch.answer, expires_at = now + r.ttl
    FROM unnest($1, $2, $3, $4, $16) AS batch(key, scope, caller, token, answer)
    WHERE batch.answer IS NOT NULL
        AND r.key = ANY (ARRAY[batch.key]) AND r.scope = batch.scope AND r.caller = batch.caller AND r.token = batch.token
    RETURNING r.token;
END $$;
