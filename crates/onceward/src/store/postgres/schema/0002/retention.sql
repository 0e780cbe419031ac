
-- The retention of each worker, and when one with that retention last ran.
CREATE TABLE onceward.retentions (
    retention bigint PRIMARY KEY,
    seen_at   bigint NOT NULL
);
-- Release 0.1's workers do not say theirs, so it counts as endless.
INSERT INTO onceward.retentions
SELECT 9223372036854775807, onceward.now_ms() WHERE EXISTS (SELECT FROM onceward.effect_types);

-- Release 0.1 cleared no errors.
UPDATE onceward.effect_results SET cleared = false
WHERE cleared AND (last_error IS NOT NULL OR id IN (SELECT effect_id FROM onceward.effect_attempts WHERE error IS NOT NULL));

-- The set-aside events that are closed and not yet cleared. It is a table of its own, because release 0.1 selects every
-- column of the events' table. A cleared event has the empty text for its headers.
CREATE TABLE onceward.closed_events (
    id           bigint PRIMARY KEY,
    closed_at    bigint NOT NULL,
    was_conflict boolean NOT NULL
);
CREATE INDEX events_to_clear ON onceward.closed_events (closed_at);

CREATE FUNCTION onceward.note_closing() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
    IF NEW.state IN ('retried', 'dismissed') THEN
        INSERT INTO onceward.closed_events VALUES (NEW.id, onceward.now_ms(), OLD.state = 'conflict')
        ON CONFLICT (id) DO UPDATE SET closed_at = excluded.closed_at;
    ELSE
        DELETE FROM onceward.closed_events WHERE id = NEW.id;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER note_closing AFTER UPDATE OF state ON onceward.events_set_aside
    FOR EACH ROW WHEN (NEW.state <> OLD.state AND NEW.headers <> '') EXECUTE FUNCTION onceward.note_closing();

INSERT INTO onceward.closed_events
SELECT id, onceward.now_ms(), false FROM onceward.events_set_aside WHERE state IN ('retried', 'dismissed');
