-- The application's own table. It has no unique index: the inbox is what keeps it to one row an event.
CREATE TABLE settlements (
    event_id text NOT NULL,
    member   text NOT NULL,
    amount   bigint NOT NULL
);
