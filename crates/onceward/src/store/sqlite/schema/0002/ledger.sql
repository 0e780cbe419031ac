-- Lots, and what else an entry may have. PostgreSQL's `lots.sql` explains the tables that both databases have.

ALTER TABLE onceward_balances ADD decimals INTEGER NOT NULL DEFAULT 0;
ALTER TABLE onceward_balances ADD next_expiry INTEGER;
ALTER TABLE onceward_balances ADD next_lot INTEGER;
CREATE INDEX onceward_balances_to_expire ON onceward_balances (next_expiry) WHERE next_expiry IS NOT NULL;

-- A change takes several statements. Meanwhile this is -1, which no migration has. So if the change fails or is cancelled
-- half-way, its transaction cannot commit.
ALTER TABLE onceward_balances ADD changing INTEGER REFERENCES onceward_migrations DEFERRABLE INITIALLY DEFERRED;

-- Release 0.1 knows no lots, refunds, transfers or decimal places. Its writes fail on an account that has had any.
ALTER TABLE onceward_balances ADD has_more INTEGER NOT NULL DEFAULT false;
CREATE TRIGGER onceward_refuse_plain_write BEFORE UPDATE OF balance ON onceward_balances
WHEN (old.has_more OR old.decimals > 0) AND old.changing IS NULL AND new.balance <> old.balance
BEGIN SELECT RAISE(ABORT, 'this account needs a newer Onceward'); END;

CREATE TABLE onceward_units (
    decimals INTEGER NOT NULL,
    unit     TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

CREATE TABLE onceward_entry_details (
    id          INTEGER PRIMARY KEY,
    expires_at  INTEGER,
    undoes      INTEGER,
    undone      INTEGER,
    shown_as    TEXT,
    counterpart TEXT,
    memo        TEXT
) STRICT;
CREATE INDEX onceward_refunds ON onceward_entry_details (undoes) WHERE undoes IS NOT NULL;
CREATE TRIGGER onceward_entry_details_no_update BEFORE UPDATE ON onceward_entry_details
BEGIN SELECT RAISE(ABORT, 'onceward_entry_details is append-only'); END;
CREATE TRIGGER onceward_entry_details_no_delete BEFORE DELETE ON onceward_entry_details
BEGIN SELECT RAISE(ABORT, 'onceward_entry_details is append-only'); END;

CREATE TABLE onceward_lots (
    id         INTEGER PRIMARY KEY,
    entry_id   INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    amount     INTEGER NOT NULL,
    remaining  INTEGER NOT NULL DEFAULT 0 CHECK (remaining >= 0),
    expired    INTEGER NOT NULL DEFAULT 0,
    owed       INTEGER NOT NULL DEFAULT 0,
    owed_until INTEGER NOT NULL DEFAULT 0,
    account    TEXT NOT NULL,
    unit       TEXT NOT NULL
) STRICT;
CREATE INDEX onceward_lots_by_entry ON onceward_lots (entry_id);
CREATE INDEX onceward_open_lots ON onceward_lots (account, unit, expires_at, id) WHERE remaining > 0;

CREATE TABLE onceward_lot_moves (
    entry_id INTEGER NOT NULL,
    lot_id   INTEGER NOT NULL,
    amount   INTEGER NOT NULL
) STRICT;
CREATE INDEX onceward_lot_moves_by_entry ON onceward_lot_moves (entry_id);
CREATE TRIGGER onceward_move_lot AFTER INSERT ON onceward_lot_moves
BEGIN UPDATE onceward_lots SET remaining = remaining + new.amount WHERE id = new.lot_id; END;
CREATE TRIGGER onceward_lot_moves_no_update BEFORE UPDATE ON onceward_lot_moves
BEGIN SELECT RAISE(ABORT, 'onceward_lot_moves is append-only'); END;
CREATE TRIGGER onceward_lot_moves_no_delete BEFORE DELETE ON onceward_lot_moves
BEGIN SELECT RAISE(ABORT, 'onceward_lot_moves is append-only'); END;

-- A reversal that comes before its post is a refused entry with no account.
INSERT INTO onceward_balances (account, unit) VALUES ('', '');
DROP TRIGGER onceward_entries_no_delete;
CREATE TRIGGER onceward_entries_no_delete BEFORE DELETE ON onceward_entries WHEN old.account <> ''
BEGIN SELECT RAISE(ABORT, 'onceward_entries is append-only'); END;

CREATE VIEW onceward_entry_records AS
SELECT e.id, e.created_at, e.account, e.unit, e.amount, coalesce(d.shown_as, e.origin) AS origin, e.type, e.event_id,
    e.subject, e.run, (SELECT decimals FROM onceward_balances AS b WHERE b.account = e.account AND b.unit = e.unit) AS decimals,
    d.expires_at, d.counterpart, d.memo, undone.type AS of_type, undone.event_id AS of_event_id
FROM onceward_entries AS e LEFT JOIN onceward_entry_details AS d ON d.id = e.id
    LEFT JOIN onceward_entries AS undone ON undone.id = d.undoes
WHERE NOT e.refused;
