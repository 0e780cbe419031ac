CREATE TABLE IF NOT EXISTS orders (
    id        varchar(36) PRIMARY KEY,
    member_id text NOT NULL,
    amount    bigint NOT NULL
);

-- event_id has no unique index, so that a duplicate would show as a second row.
CREATE TABLE IF NOT EXISTS settlements (
    id        serial PRIMARY KEY,
    event_id  text NOT NULL,
    member_id text NOT NULL,
    amount    bigint NOT NULL
);
