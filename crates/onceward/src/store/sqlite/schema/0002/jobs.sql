-- A job is running or unknown while it has a token and no exit status, and ready to run again if it has neither.
CREATE TABLE onceward_jobs (
    id          INTEGER PRIMARY KEY,
    attempt     INTEGER NOT NULL,
    token       INTEGER,
    started_at  INTEGER NOT NULL,
    lease_until INTEGER NOT NULL,
    finished_at INTEGER,
    exit_status INTEGER,
    key         TEXT NOT NULL UNIQUE
) STRICT;
CREATE INDEX onceward_open_jobs ON onceward_jobs (id) WHERE coalesce(exit_status, 1) <> 0;
