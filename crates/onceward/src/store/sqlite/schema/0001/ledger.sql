-- A refusal is a row too, so that one unique index decides every race on a type and event id.
-- A reversal has the type and event id of what it undoes. A recompute has a subject and a run instead.
CREATE TABLE onceward_entries (
    id         INTEGER PRIMARY KEY,
    created_at INTEGER NOT NULL,
    amount     INTEGER NOT NULL,
    refused    INTEGER NOT NULL,
    origin     TEXT NOT NULL,
    type       TEXT,
    event_id   TEXT,
    account    TEXT NOT NULL,
    unit       TEXT NOT NULL,
    subject    TEXT,
    run        INTEGER,
    UNIQUE (type, event_id, origin),
    FOREIGN KEY (account, unit) REFERENCES onceward_balances
) STRICT;
CREATE INDEX onceward_entries_by_account ON onceward_entries (account, unit, id);
CREATE TRIGGER onceward_entries_no_update BEFORE UPDATE ON onceward_entries
BEGIN SELECT RAISE(ABORT, 'onceward_entries is append-only'); END;
CREATE TRIGGER onceward_entries_no_delete BEFORE DELETE ON onceward_entries
BEGIN SELECT RAISE(ABORT, 'onceward_entries is append-only'); END;
-- INSERT OR REPLACE deletes without firing the trigger above.
CREATE TRIGGER onceward_entries_no_replace BEFORE INSERT ON onceward_entries
WHEN EXISTS (SELECT 1 FROM onceward_entries WHERE id = new.id)
    OR EXISTS (SELECT 1 FROM onceward_entries WHERE type = new.type AND event_id = new.event_id AND origin = new.origin)
BEGIN SELECT RAISE(ABORT, 'onceward_entries is append-only'); END;

-- The latest run of each subject.
CREATE TABLE onceward_subjects (
    run     INTEGER NOT NULL,
    total   INTEGER NOT NULL,
    account TEXT NOT NULL,
    unit    TEXT NOT NULL,
    subject TEXT NOT NULL,
    PRIMARY KEY (account, unit, subject)
) STRICT, WITHOUT ROWID;

CREATE TABLE onceward_balances (
    balance INTEGER NOT NULL DEFAULT 0,
    account TEXT NOT NULL,
    unit    TEXT NOT NULL,
    PRIMARY KEY (account, unit)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER onceward_move_balance AFTER INSERT ON onceward_entries WHEN NOT new.refused
BEGIN
    UPDATE onceward_balances SET balance = balance + new.amount WHERE account = new.account AND unit = new.unit;
END;

