CREATE TABLE onceward_event_marks (
    accepted_at INTEGER NOT NULL,
    expires_at  INTEGER,
    refused     INTEGER NOT NULL DEFAULT false,
    consumer    TEXT NOT NULL,
    event_id    TEXT NOT NULL,
    PRIMARY KEY (consumer, event_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX onceward_marks_to_sweep ON onceward_event_marks (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE onceward_events_set_aside (
    id          INTEGER PRIMARY KEY,
    received_at INTEGER NOT NULL,
    deliveries  INTEGER NOT NULL DEFAULT 1,
    consumer    TEXT NOT NULL,
    digest      BLOB NOT NULL,
    event_id    TEXT,
    state       TEXT NOT NULL,
    reason      TEXT NOT NULL,
    headers     TEXT NOT NULL,
    body        BLOB NOT NULL,
    UNIQUE (consumer, digest)
) STRICT;
CREATE INDEX onceward_set_aside_by_event ON onceward_events_set_aside (event_id);
CREATE INDEX onceward_set_aside_by_state ON onceward_events_set_aside (state);

