CREATE TABLE onceward.event_marks (
    accepted_at bigint NOT NULL,
    expires_at  bigint,
    refused     boolean NOT NULL DEFAULT false,
    consumer    text COLLATE "C" NOT NULL,
    event_id    text COLLATE "C" NOT NULL,
    PRIMARY KEY (consumer, event_id)
);
CREATE INDEX marks_to_sweep ON onceward.event_marks (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE onceward.events_set_aside (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    received_at bigint NOT NULL,
    deliveries  bigint NOT NULL DEFAULT 1,
    consumer    text NOT NULL,
    digest      bytea NOT NULL,
    event_id    text,
    state       text NOT NULL,
    reason      text NOT NULL,
    headers     text NOT NULL,
    body        bytea NOT NULL,
    UNIQUE (consumer, digest)
);
CREATE INDEX set_aside_by_event ON onceward.events_set_aside (event_id);
CREATE INDEX set_aside_by_state ON onceward.events_set_aside (state);

CREATE FUNCTION onceward.receive(consumer text, event_id text, keep_for interval DEFAULT NULL) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM onceward.check_text('consumer', consumer, 100), onceward.check_text('event id', event_id, 500);
    IF keep_for <= interval '0' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'keep_for must be longer than zero';
    END IF;
    INSERT INTO onceward.event_marks AS m (consumer, event_id, accepted_at, expires_at)
    VALUES ($1, $2, onceward.now_ms(), onceward.now_ms() + ceil(date_part('epoch', keep_for) * 1000)::bigint)
    ON CONFLICT ON CONSTRAINT event_marks_pkey DO UPDATE
    SET accepted_at = excluded.accepted_at, expires_at = excluded.expires_at, refused = false
    WHERE m.expires_at <= excluded.accepted_at;
    IF FOUND THEN
        RETURN true;
    END IF;
    INSERT INTO onceward.tallies (name, label) VALUES ('duplicate_events', receive.consumer);
    RETURN false;
END $$;

