-- Tables are private. Times are milliseconds since 1970.

CREATE TABLE onceward_migrations (
    version       INTEGER PRIMARY KEY,
    oldest_reader INTEGER NOT NULL
) STRICT;
INSERT INTO onceward_migrations VALUES (1, 1);

CREATE TABLE onceward_audit (
    id       INTEGER PRIMARY KEY,
    at       INTEGER NOT NULL,
    operator TEXT NOT NULL,
    action   TEXT NOT NULL,
    target   TEXT NOT NULL,
    reason   TEXT NOT NULL,
    detail   TEXT NOT NULL
) STRICT;
CREATE INDEX onceward_audit_by_target ON onceward_audit (target, id);
CREATE TRIGGER onceward_audit_no_update BEFORE UPDATE ON onceward_audit
BEGIN SELECT RAISE(ABORT, 'onceward_audit is append-only'); END;
CREATE TRIGGER onceward_audit_no_delete BEFORE DELETE ON onceward_audit
BEGIN SELECT RAISE(ABORT, 'onceward_audit is append-only'); END;
-- INSERT OR REPLACE deletes without firing the trigger above.
CREATE TRIGGER onceward_audit_no_replace BEFORE INSERT ON onceward_audit
WHEN EXISTS (SELECT 1 FROM onceward_audit WHERE id = new.id)
BEGIN SELECT RAISE(ABORT, 'onceward_audit is append-only'); END;

CREATE TABLE onceward_tallies (
    id     INTEGER PRIMARY KEY,
    name   TEXT NOT NULL,
    label  TEXT NOT NULL,
    amount INTEGER NOT NULL DEFAULT 1
) STRICT;

CREATE TABLE onceward_tally_totals (
    name  TEXT NOT NULL,
    label TEXT NOT NULL,
    total INTEGER NOT NULL,
    PRIMARY KEY (name, label)
) STRICT, WITHOUT ROWID;

CREATE TABLE onceward_tally_minutes (
    minute INTEGER NOT NULL,
    name   TEXT NOT NULL,
    total  INTEGER NOT NULL,
    PRIMARY KEY (minute, name)
) STRICT, WITHOUT ROWID;

