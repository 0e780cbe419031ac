-- What was enqueued. Kept for ever; only the payload is cleared.
CREATE TABLE onceward_effect_keys (
    id             INTEGER PRIMARY KEY,
    created_at     INTEGER NOT NULL,
    not_before     INTEGER NOT NULL,
    key            TEXT NOT NULL UNIQUE,
    type           TEXT NOT NULL,
    event_id       TEXT NOT NULL,
    recipient      TEXT NOT NULL,
    ordering_key   TEXT,
    traceparent    TEXT,
    payload_digest BLOB NOT NULL,
    payload        TEXT
) STRICT;
CREATE INDEX onceward_effects_by_event ON onceward_effect_keys (event_id);

-- Effects that still need a worker or a person. The only table that workers churn.
CREATE TABLE onceward_effect_queue (
    id            INTEGER PRIMARY KEY,
    generation    INTEGER NOT NULL DEFAULT 1,
    attempts      INTEGER NOT NULL DEFAULT 0,
    failures      INTEGER NOT NULL DEFAULT 0,
    due_at        INTEGER,
    waiting_since INTEGER NOT NULL,
    token         INTEGER,
    sent_at       INTEGER,
    keyed_at      INTEGER,
    doubt_attempt INTEGER,
    doubt_until   INTEGER,
    earlier_doubt INTEGER NOT NULL DEFAULT false,
    forced        INTEGER NOT NULL DEFAULT false,
    cancel_asked  INTEGER NOT NULL DEFAULT false,
    key_spent     INTEGER NOT NULL DEFAULT false,
    type          TEXT NOT NULL,
    state         TEXT NOT NULL DEFAULT 'pending',
    ordering_key  TEXT,
    provider_key  TEXT,
    request       BLOB,
    last_error    TEXT,
    response      TEXT
) STRICT;
CREATE INDEX onceward_effects_due ON onceward_effect_queue (type, state, due_at);
CREATE INDEX onceward_effects_in_doubt ON onceward_effect_queue (type, state, keyed_at) WHERE doubt_until IS NOT NULL;
CREATE INDEX onceward_effects_in_order ON onceward_effect_queue (ordering_key, id) WHERE ordering_key IS NOT NULL;

-- Effects that succeeded or were cancelled.
CREATE TABLE onceward_effect_results (
    id          INTEGER PRIMARY KEY,
    generation  INTEGER NOT NULL,
    attempts    INTEGER NOT NULL,
    finished_at INTEGER NOT NULL,
    forced      INTEGER NOT NULL,
    cleared     INTEGER NOT NULL DEFAULT false,
    type        TEXT NOT NULL,
    state       TEXT NOT NULL,
    last_error  TEXT,
    response    TEXT
) STRICT;
CREATE INDEX onceward_effects_cancelled ON onceward_effect_results (id) WHERE state = 'cancelled';
CREATE INDEX onceward_effects_to_clear ON onceward_effect_results (type, finished_at) WHERE NOT cleared;

CREATE TABLE onceward_effect_attempts (
    effect_id   INTEGER NOT NULL,
    number      INTEGER NOT NULL,
    generation  INTEGER NOT NULL,
    started_at  INTEGER NOT NULL,
    finished_at INTEGER NOT NULL,
    key_seen    INTEGER NOT NULL,
    outcome     TEXT NOT NULL,
    error       TEXT,
    response    TEXT,
    PRIMARY KEY (effect_id, number)
) STRICT;

CREATE TABLE onceward_effect_types (
    type     TEXT PRIMARY KEY,
    provider TEXT NOT NULL,
    policy   TEXT NOT NULL
) STRICT;

CREATE TABLE onceward_providers (
    name   TEXT PRIMARY KEY,
    paused INTEGER NOT NULL
) STRICT;

CREATE VIEW onceward_paused_types AS
SELECT t.type FROM onceward_effect_types AS t JOIN onceward_providers AS p ON p.name = t.provider WHERE p.paused;

CREATE VIEW onceward_effect_states AS
SELECT k.id, k.key, k.type, k.event_id, k.recipient, k.ordering_key, k.created_at, k.payload,
    coalesce(q.state, r.state) AS state, coalesce(q.generation, r.generation) AS generation,
    coalesce(q.attempts, r.attempts) AS attempts, coalesce(q.last_error, r.last_error) AS last_error,
    coalesce(q.response, r.response) AS response, q.due_at, r.finished_at
FROM onceward_effect_keys AS k
LEFT JOIN onceward_effect_queue AS q ON q.id = k.id
LEFT JOIN onceward_effect_results AS r ON r.id = k.id;

CREATE TRIGGER onceward_queue_effect AFTER INSERT ON onceward_effect_keys
BEGIN
    INSERT INTO onceward_effect_queue (id, type, ordering_key, due_at, waiting_since)
    VALUES (new.id, new.type, new.ordering_key, new.not_before, new.not_before);
END;
