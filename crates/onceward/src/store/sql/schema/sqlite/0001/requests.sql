CREATE TABLE onceward_request_keys (
    token         INTEGER NOT NULL,
    ttl           INTEGER NOT NULL,
    created_at    INTEGER NOT NULL,
    lease_until   INTEGER NOT NULL,
    deadline      INTEGER NOT NULL,
    expires_at    INTEGER, -- NULL until there is an answer: an unknown key never expires
    by_credential INTEGER NOT NULL,
    harmless      INTEGER NOT NULL,
    key           TEXT NOT NULL,
    scope         TEXT NOT NULL,
    caller        BLOB NOT NULL,
    fingerprint   BLOB NOT NULL,
    summary       TEXT NOT NULL,
    answer        BLOB,
    PRIMARY KEY (key, scope, caller)
) STRICT;
CREATE UNIQUE INDEX onceward_request_twins ON onceward_request_keys (key, scope, fingerprint) WHERE by_credential;
CREATE INDEX onceward_request_expiry ON onceward_request_keys (expires_at);

CREATE VIEW onceward_request_states AS
SELECT *, CAST(round(unixepoch('subsec') * 1000) AS INTEGER) AS now, CASE
    WHEN expires_at IS NOT NULL THEN CASE WHEN CAST(round(unixepoch('subsec') * 1000) AS INTEGER) < expires_at THEN 'completed' END
    WHEN CAST(round(unixepoch('subsec') * 1000) AS INTEGER) < lease_until THEN 'processing'
    WHEN NOT harmless THEN 'unknown'
END AS state
FROM onceward_request_keys;

CREATE TABLE onceward_locks (
    name        BLOB PRIMARY KEY,
    token       INTEGER NOT NULL,
    fence       INTEGER NOT NULL,
    lease_until INTEGER NOT NULL
) STRICT;
CREATE INDEX onceward_lock_expiry ON onceward_locks (lease_until);

