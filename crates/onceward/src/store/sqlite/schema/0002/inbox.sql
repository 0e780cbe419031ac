-- Digests of what the event did, and of the version of the consumer's rules.
ALTER TABLE onceward_event_marks ADD COLUMN rules INTEGER;
ALTER TABLE onceward_event_marks ADD COLUMN writes INTEGER;

-- Each process renews its row for as long as it cannot consume.
CREATE TABLE onceward_stuck_consumers (
    process  INTEGER PRIMARY KEY,
    since    INTEGER NOT NULL,
    seen_at  INTEGER NOT NULL,
    consumer TEXT NOT NULL,
    reason   TEXT NOT NULL
) STRICT;

