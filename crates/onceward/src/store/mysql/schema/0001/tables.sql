-- A duplicate in a secondary unique index would lock the gap beside it, so what deduplicates is the primary key.
-- A duplicate changes its row (`deliveries`, `is_repeated`), so nothing depends on how a client counts affected rows.

CREATE TABLE IF NOT EXISTS onceward_request_keys (
    `key`       VARBINARY(1000) NOT NULL,
    scope       VARBINARY(255) NOT NULL,
    caller      VARBINARY(21) NOT NULL,
    token       BIGINT NOT NULL,
    ttl         BIGINT NOT NULL,
    created_at  BIGINT NOT NULL,
    lease_until BIGINT NOT NULL,
    deadline    BIGINT NOT NULL,
    expires_at  BIGINT, -- NULL until there is an answer: an unknown key never expires
    harmless    BOOLEAN NOT NULL,
    fingerprint VARBINARY(21) NOT NULL,
    twin        VARBINARY(21), -- the fingerprint, if the caller is known by its credential
    particulars VARBINARY(255) NOT NULL,
    summary     BLOB NOT NULL,
    answer      LONGBLOB,
    PRIMARY KEY (`key`, scope, caller),
    -- Only a real twin reaches this index as a duplicate, and only in a short transaction of Onceward's own.
    UNIQUE KEY twins (twin, `key`, scope),
    KEY by_expiry (expires_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS onceward_locks (
    name        VARBINARY(21) PRIMARY KEY,
    token       BIGINT NOT NULL,
    fence       BIGINT NOT NULL,
    lease_until BIGINT NOT NULL,
    KEY by_expiry (lease_until)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS onceward_event_marks (
    consumer    VARBINARY(100) NOT NULL,
    event_id    VARBINARY(500) NOT NULL,
    accepted_at BIGINT NOT NULL,
    accepted_by BIGINT UNSIGNED NOT NULL, -- the connection
    deliveries  BIGINT NOT NULL DEFAULT 1,
    expires_at  BIGINT,
    refused     BOOLEAN NOT NULL DEFAULT FALSE,
    rules       BIGINT,
    writes      BIGINT,
    PRIMARY KEY (consumer, event_id),
    KEY by_expiry (expires_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- A cleared event has the empty text for its headers. `closed_at` is set while it is closed and not yet cleared.
CREATE TABLE IF NOT EXISTS onceward_events_set_aside (
    consumer     VARBINARY(100) NOT NULL,
    digest       VARBINARY(21) NOT NULL,
    id           BIGINT NOT NULL AUTO_INCREMENT,
    received_at  BIGINT NOT NULL,
    deliveries   BIGINT NOT NULL DEFAULT 1,
    closed_at    BIGINT,
    was_conflict BOOLEAN NOT NULL,
    event_id     VARBINARY(500),
    state        VARBINARY(16) NOT NULL,
    reason       MEDIUMBLOB NOT NULL,
    headers      LONGBLOB NOT NULL,
    body         LONGBLOB NOT NULL,
    PRIMARY KEY (consumer, digest),
    KEY by_id (id),
    KEY by_event (event_id),
    KEY by_state (state, id),
    KEY by_closing (closed_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- Each process renews its row for as long as it cannot consume.
CREATE TABLE IF NOT EXISTS onceward_stuck_consumers (
    process  BIGINT PRIMARY KEY,
    since    BIGINT NOT NULL,
    seen_at  BIGINT NOT NULL,
    consumer VARBINARY(100) NOT NULL,
    reason   MEDIUMBLOB NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS onceward_units (
    unit     VARBINARY(100) PRIMARY KEY,
    decimals BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- `decimals` is fixed when the balance is created. `in_lots` is the part of the balance that will expire.
-- No lot with points left comes before (next_expiry, next_lot), so a search for one skips the spent lots.
CREATE TABLE IF NOT EXISTS onceward_balances (
    account     VARBINARY(255) NOT NULL,
    unit        VARBINARY(100) NOT NULL,
    balance     BIGINT NOT NULL DEFAULT 0,
    decimals    BIGINT NOT NULL DEFAULT 0,
    in_lots     BIGINT NOT NULL DEFAULT 0,
    next_expiry BIGINT,
    next_lot    BIGINT,
    PRIMARY KEY (account, unit)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- Refusals, refunds and transfers have the origin 'post', so the primary key decides every race on a type and event id.
-- A transfer's other side has its origin followed by ' 2', and `shown_as` is the origin that users see.
-- A reversal that comes before its post holds the post's place, as a refused row with no account.
-- Expiries and recomputes have the empty type, and a UUID in place of an event id.
CREATE TABLE IF NOT EXISTS onceward_entries (
    type        VARBINARY(100) NOT NULL,
    event_id    VARBINARY(500) NOT NULL,
    origin      VARBINARY(16) NOT NULL,
    id          BIGINT NOT NULL AUTO_INCREMENT,
    created_at  BIGINT NOT NULL,
    account     VARBINARY(255) NOT NULL,
    unit        VARBINARY(100) NOT NULL,
    amount      BIGINT NOT NULL,
    refused     BOOLEAN NOT NULL DEFAULT FALSE,
    subject     VARBINARY(255),
    run         BIGINT,
    shown_as    VARBINARY(16),
    expires_at  BIGINT,
    memo        VARBINARY(1000),
    counterpart VARBINARY(255),
    of_type     VARBINARY(100),
    of_event_id VARBINARY(500),
    undone      BIGINT, -- what a refund asked for: it moves less if some of the points have expired
    PRIMARY KEY (type, event_id, origin),
    KEY by_id (id),
    KEY by_account (account, unit, id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- How much of an entry has been undone.
CREATE TABLE IF NOT EXISTS onceward_undoings (
    entry_id    BIGINT PRIMARY KEY,
    refunded    DECIMAL(20) NOT NULL DEFAULT 0,
    is_reversed BOOLEAN NOT NULL DEFAULT FALSE
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- The latest run of each subject.
CREATE TABLE IF NOT EXISTS onceward_subjects (
    account VARBINARY(255) NOT NULL,
    unit    VARBINARY(100) NOT NULL,
    subject VARBINARY(255) NOT NULL,
    run     BIGINT NOT NULL,
    total   BIGINT NOT NULL,
    PRIMARY KEY (account, unit, subject)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- Only points that expire are in lots. An account in debt has none left in any.
-- `expired` have expired and have not been set against a refund. `owed` were taken back after they had been spent, and
-- `owed_until` is the latest expiry of the points that were taken in their place; the largest number is never.
-- What callers search by starts with the account, so that their gap locks stay beside it.
CREATE TABLE IF NOT EXISTS onceward_lots (
    id         BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    account    VARBINARY(255) NOT NULL,
    unit       VARBINARY(100) NOT NULL,
    entry_id   BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    amount     BIGINT NOT NULL,
    remaining  BIGINT NOT NULL DEFAULT 0,
    expired    BIGINT NOT NULL DEFAULT 0,
    owed       BIGINT NOT NULL DEFAULT 0,
    owed_until BIGINT NOT NULL DEFAULT 0,
    is_open    BOOLEAN AS (remaining > 0) STORED,
    KEY by_entry (account, unit, entry_id),
    KEY open_lots (is_open, account, unit, expires_at, id),
    KEY by_expiry (is_open, expires_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS onceward_lot_moves (
    account  VARBINARY(255) NOT NULL,
    unit     VARBINARY(100) NOT NULL,
    entry_id BIGINT NOT NULL,
    lot_id   BIGINT NOT NULL,
    amount   BIGINT NOT NULL,
    PRIMARY KEY (account, unit, entry_id, lot_id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- What was enqueued. Kept for ever; only the payload is cleared, and its digest then takes its place.
-- The payload is text, because the JSON type rounds long numbers.
CREATE TABLE IF NOT EXISTS onceward_effect_keys (
    `key`          VARBINARY(2567) PRIMARY KEY,
    id             BIGINT NOT NULL AUTO_INCREMENT,
    created_at     BIGINT NOT NULL,
    is_repeated    BOOLEAN NOT NULL DEFAULT FALSE,
    type           VARBINARY(100) NOT NULL,
    event_id       VARBINARY(500) NOT NULL,
    recipient      VARBINARY(255) NOT NULL,
    ordering_key   VARBINARY(255),
    traceparent    VARBINARY(55),
    tracestate     VARBINARY(512),
    trace_id       VARBINARY(32) AS (SUBSTR(traceparent, 4, 32)) STORED,
    payload_digest VARBINARY(33),
    payload        MEDIUMBLOB,
    KEY by_id (id),
    KEY by_event (event_id),
    KEY by_recipient (recipient, id),
    KEY by_trace (trace_id, id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- An ordering key's row is locked before an effect gets its id, so that ids rise in commit order.
CREATE TABLE IF NOT EXISTS onceward_ordering_keys (
    name VARBINARY(255) PRIMARY KEY
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- Effects that still need a worker or a person. One that was applied in part is unknown with no doubt.
CREATE TABLE IF NOT EXISTS onceward_effect_queue (
    id            BIGINT PRIMARY KEY,
    type          VARBINARY(100) NOT NULL,
    state         VARBINARY(16) NOT NULL DEFAULT 'pending',
    ordering_key  VARBINARY(255),
    generation    BIGINT NOT NULL DEFAULT 1,
    attempts      BIGINT NOT NULL DEFAULT 0,
    failures      BIGINT NOT NULL DEFAULT 0,
    due_at        BIGINT,
    waiting_since BIGINT NOT NULL,
    token         BIGINT,
    sent_at       BIGINT,
    keyed_at      BIGINT,
    doubt_attempt BIGINT,
    doubt_until   BIGINT,
    earlier_doubt BOOLEAN NOT NULL DEFAULT FALSE,
    forced        BOOLEAN NOT NULL DEFAULT FALSE,
    cancel_asked  BOOLEAN NOT NULL DEFAULT FALSE,
    key_spent     BOOLEAN NOT NULL DEFAULT FALSE,
    doubted_key_at BIGINT AS (IF(state = 'pending' AND doubt_until IS NOT NULL, keyed_at, NULL)) STORED,
    provider_key  BLOB,
    request       LONGBLOB,
    last_error    MEDIUMBLOB,
    response      MEDIUMBLOB,
    KEY due (type, state, due_at, id),
    KEY in_doubt (type, doubted_key_at),
    KEY in_order (ordering_key, id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- Effects that succeeded or were cancelled.
CREATE TABLE IF NOT EXISTS onceward_effect_results (
    id          BIGINT PRIMARY KEY,
    type        VARBINARY(100) NOT NULL,
    state       VARBINARY(16) NOT NULL,
    generation  BIGINT NOT NULL,
    attempts    BIGINT NOT NULL,
    finished_at BIGINT NOT NULL,
    forced      BOOLEAN NOT NULL,
    cleared     BOOLEAN NOT NULL DEFAULT FALSE,
    last_error  MEDIUMBLOB,
    response    MEDIUMBLOB,
    KEY by_state (state, id),
    KEY to_clear (type, cleared, finished_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS onceward_effect_attempts (
    effect_id   BIGINT NOT NULL,
    number      BIGINT NOT NULL,
    generation  BIGINT NOT NULL,
    started_at  BIGINT NOT NULL,
    finished_at BIGINT NOT NULL,
    key_seen    BOOLEAN NOT NULL,
    outcome     VARBINARY(16) NOT NULL,
    error       MEDIUMBLOB,
    response    MEDIUMBLOB,
    PRIMARY KEY (effect_id, number)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS onceward_effect_types (
    type     VARBINARY(100) PRIMARY KEY,
    provider VARBINARY(255) NOT NULL,
    policy   BLOB NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS onceward_providers (
    name   VARBINARY(255) PRIMARY KEY,
    paused BOOLEAN NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- The types that applications have declared, and apply with their own code.
CREATE TABLE IF NOT EXISTS onceward_declared_types (
    type           VARBINARY(100) PRIMARY KEY,
    provider       VARBINARY(255) NOT NULL,
    policy         BLOB NOT NULL,
    concurrency    BIGINT NOT NULL,
    interval_nanos BIGINT,
    polled_at      BIGINT
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- The calls that each recent poll claimed, so that its repeat claims no others.
CREATE TABLE IF NOT EXISTS onceward_polls (
    id         VARBINARY(255) PRIMARY KEY,
    saved_at   BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    calls      LONGBLOB NOT NULL,
    KEY by_expiry (expires_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- The retention of each worker, and when one with that retention last ran.
CREATE TABLE IF NOT EXISTS onceward_retentions (
    retention BIGINT PRIMARY KEY,
    seen_at   BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- A job is running or unknown while it has a token and no exit status, and ready to run again if it has neither.
CREATE TABLE IF NOT EXISTS onceward_jobs (
    `key`       VARBINARY(255) PRIMARY KEY,
    id          BIGINT NOT NULL AUTO_INCREMENT,
    attempt     BIGINT NOT NULL,
    token       BIGINT,
    started_at  BIGINT NOT NULL,
    lease_until BIGINT NOT NULL,
    finished_at BIGINT,
    exit_status BIGINT,
    KEY by_id (id),
    KEY by_status (exit_status)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- One row: a JSON object of the configured names that stored records are identified by.
CREATE TABLE IF NOT EXISTS onceward_names (
    id    BIGINT PRIMARY KEY,
    names LONGBLOB NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;
INSERT INTO onceward_names VALUES (1, '{}') ON DUPLICATE KEY UPDATE id = id;

CREATE TABLE IF NOT EXISTS onceward_audit (
    id       BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    at       BIGINT NOT NULL,
    operator BLOB NOT NULL,
    action   VARBINARY(100) NOT NULL,
    target   MEDIUMBLOB NOT NULL,
    reason   MEDIUMBLOB NOT NULL,
    detail   LONGBLOB NOT NULL,
    KEY by_target (target(255), id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS onceward_tallies (
    id     BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    name   VARBINARY(100) NOT NULL,
    label  VARBINARY(255) NOT NULL,
    amount BIGINT NOT NULL DEFAULT 1
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS onceward_tally_totals (
    name  VARBINARY(100) NOT NULL,
    label VARBINARY(255) NOT NULL,
    total BIGINT NOT NULL,
    PRIMARY KEY (name, label)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS onceward_tally_minutes (
    minute BIGINT NOT NULL,
    name   VARBINARY(100) NOT NULL,
    total  BIGINT NOT NULL,
    PRIMARY KEY (minute, name)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

