-- A refusal is a row too, so that one unique index decides every race on a type and event id.
CREATE TABLE onceward_entries (
    id         INTEGER PRIMARY KEY,
    created_at INTEGER NOT NULL,
    amount     INTEGER NOT NULL,
    refused    INTEGER NOT NULL,
    type       TEXT NOT NULL,
    event_id   TEXT NOT NULL,
    account    TEXT NOT NULL,
    unit       TEXT NOT NULL,
    UNIQUE (type, event_id)
) STRICT;
CREATE INDEX onceward_entries_by_account ON onceward_entries (account, unit, id);
CREATE TRIGGER onceward_entries_no_update BEFORE UPDATE ON onceward_entries
BEGIN SELECT RAISE(ABORT, 'onceward_entries is append-only'); END;
CREATE TRIGGER onceward_entries_no_delete BEFORE DELETE ON onceward_entries
BEGIN SELECT RAISE(ABORT, 'onceward_entries is append-only'); END;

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

