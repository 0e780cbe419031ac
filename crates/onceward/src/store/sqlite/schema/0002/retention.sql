
-- The retention of each worker, and when one with that retention last ran.
CREATE TABLE onceward_retentions (
    retention INTEGER PRIMARY KEY,
    seen_at   INTEGER NOT NULL
) STRICT;
-- Release 0.1's workers do not say theirs, so it counts as endless.
INSERT INTO onceward_retentions
SELECT 9223372036854775807, unixepoch() * 1000 WHERE EXISTS (SELECT 1 FROM onceward_effect_types);

-- Release 0.1 cleared no errors.
UPDATE onceward_effect_results SET cleared = false
WHERE cleared AND (last_error IS NOT NULL OR id IN (SELECT effect_id FROM onceward_effect_attempts WHERE error IS NOT NULL));

-- The set-aside events that are closed and not yet cleared. It is a table of its own, because release 0.1 selects every
-- column of the events' table. A cleared event has the empty text for its headers.
CREATE TABLE onceward_closed_events (
    id           INTEGER PRIMARY KEY,
    closed_at    INTEGER NOT NULL,
    was_conflict INTEGER NOT NULL
) STRICT;
CREATE INDEX onceward_events_to_clear ON onceward_closed_events (closed_at);

CREATE TRIGGER onceward_note_closing AFTER UPDATE OF state ON onceward_events_set_aside
WHEN new.state <> old.state AND new.headers <> ''
BEGIN
    INSERT INTO onceward_closed_events
    SELECT new.id, CAST(round(unixepoch('subsec') * 1000) AS INTEGER), old.state = 'conflict'
    WHERE new.state IN ('retried', 'dismissed')
    ON CONFLICT (id) DO UPDATE SET closed_at = excluded.closed_at;
    DELETE FROM onceward_closed_events WHERE id = new.id AND new.state NOT IN ('retried', 'dismissed');
END;

INSERT INTO onceward_closed_events
SELECT id, unixepoch() * 1000, false FROM onceward_events_set_aside WHERE state IN ('retried', 'dismissed');
