CREATE TABLE onceward_request_keys (
    token         INTEGER NOT NULL,
    ttl           INTEGER NOT NULL,
    created_at    INTEGER NOT NULL,
    lease_until   INTEGER NOT NULL,
    deadline      INTEGER NOT NULL,
    expires_at    INTEGER, -- NULL until there is an answer: an unknown key never expires
    by_credential INTEGER NOT NULL,
    harmless      INTEGER NOT NULL,
    crowded       INTEGER NOT NULL DEFAULT false, -- true whenever another caller has the same key and scope
    key           TEXT NOT NULL,
    scope         TEXT NOT NULL,
    caller        BLOB NOT NULL,
    fingerprint   BLOB NOT NULL,
    summary       TEXT NOT NULL,
    answer        BLOB,
    PRIMARY KEY (key, scope, caller)
) STRICT;
CREATE INDEX onceward_request_expiry ON onceward_request_keys (expires_at);

-- A claim by credential loses to its twin: another caller's record of the same key and request. An index of all
-- keys would cost each claim another page, so it holds only the rare crowded ones, and the triggers mark those.
CREATE UNIQUE INDEX onceward_request_twins ON onceward_request_keys (key, scope, fingerprint)
WHERE by_credential AND crowded;

CREATE TRIGGER onceward_meet_twin BEFORE INSERT ON onceward_request_keys
WHEN EXISTS (SELECT 1 FROM onceward_request_keys WHERE key = new.key AND scope = new.scope AND caller <> new.caller)
BEGIN
    -- One that is not marked is the only one.
    UPDATE onceward_request_keys SET crowded = true
    WHERE rowid = (SELECT rowid FROM onceward_request_keys WHERE key = new.key AND scope = new.scope LIMIT 1)
        AND NOT crowded;
    SELECT RAISE(IGNORE) FROM onceward_request_keys
    WHERE key = new.key AND scope = new.scope AND fingerprint = new.fingerprint
        AND by_credential AND crowded AND new.by_credential;
END;

CREATE TRIGGER onceward_join_crowd AFTER INSERT ON onceward_request_keys
WHEN EXISTS (SELECT 1 FROM onceward_request_keys WHERE key = new.key AND scope = new.scope AND caller <> new.caller)
BEGIN
    UPDATE onceward_request_keys SET crowded = true WHERE rowid = new.rowid;
END;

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

