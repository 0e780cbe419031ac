CREATE TABLE onceward.request_keys (
    token         bigint NOT NULL,
    ttl           bigint NOT NULL,
    created_at    bigint NOT NULL,
    lease_until   bigint NOT NULL,
    deadline      bigint NOT NULL,
    expires_at    bigint, -- NULL until there is an answer: an unknown key never expires
    by_credential boolean NOT NULL,
    harmless      boolean NOT NULL,
    key           text COLLATE "C" NOT NULL,
    scope         text COLLATE "C" NOT NULL,
    caller        bytea NOT NULL,
    fingerprint   bytea NOT NULL,
    summary       text NOT NULL,
    answer        bytea,
    PRIMARY KEY (key, scope, caller)
);
CREATE UNIQUE INDEX request_twins ON onceward.request_keys (key, scope, fingerprint) WHERE by_credential;
CREATE INDEX request_expiry ON onceward.request_keys (expires_at);

CREATE VIEW onceward.request_states AS
SELECT *, onceward.now_ms() AS now, CASE
    WHEN expires_at IS NOT NULL THEN CASE WHEN onceward.now_ms() < expires_at THEN 'completed' END
    WHEN onceward.now_ms() < lease_until THEN 'processing'
    WHEN NOT harmless THEN 'unknown'
END AS state
FROM onceward.request_keys;

-- One group commit, as a function so that it needs no BEGIN to fix its plans. The arrays are the columns
-- of a batch: a row with no answer is a claim, and any other a completion. Returns the tokens that counted.
CREATE FUNCTION onceward.claim_and_complete(
    text[], text[], bytea[], bigint[], bytea[], boolean[], boolean[], text[], bigint[], bigint[], bigint[], bytea[],
    void_after bigint
) RETURNS SETOF bigint LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    now bigint := onceward.now_ms();
BEGIN
    -- Either unique index may refuse a row, which is how `credential_changed` is decided atomically.
    RETURN QUERY INSERT INTO onceward.request_keys
        (key, scope, caller, token, fingerprint, by_credential, harmless, summary, ttl, created_at, lease_until, deadline)
    SELECT key, scope, caller, token, fingerprint, by_credential, harmless, summary, ttl, now, now + lease, now + timeout
    FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
        AS batch(key, scope, caller, token, fingerprint, by_credential, harmless, summary, lease, timeout, ttl, answer)
    WHERE answer IS NULL
    ON CONFLICT DO NOTHING
    RETURNING token;
    -- By then the sender may have withdrawn these claims, and would not know that they landed.
    IF date_part('epoch', clock_timestamp()) * 1000 > void_after THEN
        RAISE query_canceled USING MESSAGE = 'the claims came too late';
    END IF;

    RETURN QUERY UPDATE onceward.request_keys AS r SET answer = batch.answer, expires_at = now + r.ttl
    FROM unnest($1, $2, $3, $4, $12) AS batch(key, scope, caller, token, answer)
    WHERE batch.answer IS NOT NULL
        AND r.key = ANY (ARRAY[batch.key]) AND r.scope = batch.scope AND r.caller = batch.caller AND r.token = batch.token
    RETURNING r.token;
END $$;

CREATE TABLE onceward.locks (
    name        bytea PRIMARY KEY,
    token       bigint NOT NULL,
    fence       bigint NOT NULL,
    lease_until bigint NOT NULL
);
CREATE INDEX lock_expiry ON onceward.locks (lease_until);

