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

CREATE TABLE onceward.locks (
    name        bytea PRIMARY KEY,
    token       bigint NOT NULL,
    fence       bigint NOT NULL,
    lease_until bigint NOT NULL
);
CREATE INDEX lock_expiry ON onceward.locks (lease_until);

