CREATE TABLE onceward.event_marks (
    accepted_at bigint NOT NULL,
    refused     boolean NOT NULL DEFAULT false,
    consumer    text COLLATE "C" NOT NULL,
    event_id    text COLLATE "C" NOT NULL,
    PRIMARY KEY (consumer, event_id)
);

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

CREATE FUNCTION onceward.receive(consumer text, event_id text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM onceward.check_text('consumer', consumer, 100), onceward.check_text('event id', event_id, 500);
    INSERT INTO onceward.event_marks (consumer, event_id, accepted_at)
    VALUES (receive.consumer, receive.event_id, onceward.now_ms())
    ON CONFLICT DO NOTHING;
    IF FOUND THEN
        RETURN true;
    END IF;
    INSERT INTO onceward.tallies (name, label) VALUES ('duplicate_events', receive.consumer);
    RETURN false;
END $$;

