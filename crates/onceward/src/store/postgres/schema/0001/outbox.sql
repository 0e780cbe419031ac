-- What was enqueued. Kept for ever; only the payload is cleared.
CREATE TABLE onceward.effect_keys (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at     bigint NOT NULL,
    key            text COLLATE "C" NOT NULL UNIQUE,
    type           text COLLATE "C" NOT NULL,
    event_id       text COLLATE "C" NOT NULL,
    recipient      text COLLATE "C" NOT NULL,
    ordering_key   text COLLATE "C",
    traceparent    text,
    payload_digest bytea NOT NULL,
    payload        jsonb
);
CREATE INDEX effects_by_event ON onceward.effect_keys (event_id);

-- Effects that still need a worker or a person. The only table that workers churn.
CREATE TABLE onceward.effect_queue (
    id            bigint PRIMARY KEY,
    generation    bigint NOT NULL DEFAULT 1,
    attempts      bigint NOT NULL DEFAULT 0,
    failures      bigint NOT NULL DEFAULT 0,
    due_at        bigint,
    waiting_since bigint NOT NULL,
    token         bigint,
    sent_at       bigint,
    keyed_at      bigint,
    doubt_attempt bigint,
    doubt_until   bigint,
    earlier_doubt boolean NOT NULL DEFAULT false,
    forced        boolean NOT NULL DEFAULT false,
    cancel_asked  boolean NOT NULL DEFAULT false,
    key_spent     boolean NOT NULL DEFAULT false,
    type          text COLLATE "C" NOT NULL,
    state         text COLLATE "C" NOT NULL DEFAULT 'pending',
    ordering_key  text COLLATE "C",
    provider_key  text,
    request       bytea,
    last_error    text,
    response      text
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
CREATE INDEX effects_due ON onceward.effect_queue (type, state, due_at);
CREATE INDEX effects_in_doubt ON onceward.effect_queue (type, state, keyed_at) WHERE doubt_until IS NOT NULL;
CREATE INDEX effects_in_order ON onceward.effect_queue (ordering_key, id) WHERE ordering_key IS NOT NULL;

-- Effects that succeeded or were cancelled.
CREATE TABLE onceward.effect_results (
    id          bigint PRIMARY KEY,
    generation  bigint NOT NULL,
    attempts    bigint NOT NULL,
    finished_at bigint NOT NULL,
    forced      boolean NOT NULL,
    cleared     boolean NOT NULL DEFAULT false,
    type        text COLLATE "C" NOT NULL,
    state       text COLLATE "C" NOT NULL,
    last_error  text,
    response    text
);
CREATE INDEX effects_cancelled ON onceward.effect_results (id) WHERE state = 'cancelled';
CREATE INDEX effects_to_clear ON onceward.effect_results (type, finished_at) WHERE NOT cleared;

CREATE TABLE onceward.effect_attempts (
    effect_id   bigint NOT NULL,
    number      bigint NOT NULL,
    generation  bigint NOT NULL,
    started_at  bigint NOT NULL,
    finished_at bigint NOT NULL,
    key_seen    boolean NOT NULL,
    outcome     text NOT NULL,
    error       text,
    response    text,
    PRIMARY KEY (effect_id, number)
);

CREATE TABLE onceward.effect_types (
    type     text COLLATE "C" PRIMARY KEY,
    provider text COLLATE "C" NOT NULL,
    policy   text NOT NULL
);

CREATE TABLE onceward.providers (
    name   text COLLATE "C" PRIMARY KEY,
    paused boolean NOT NULL
);

CREATE VIEW onceward.paused_types AS
SELECT t.type FROM onceward.effect_types AS t JOIN onceward.providers AS p ON p.name = t.provider WHERE p.paused;

CREATE VIEW onceward.effect_states AS
SELECT k.id, k.key, k.type, k.event_id, k.recipient, k.ordering_key, k.created_at, k.payload::text AS payload,
    coalesce(q.state, r.state) AS state, coalesce(q.generation, r.generation) AS generation,
    coalesce(q.attempts, r.attempts) AS attempts, coalesce(q.last_error, r.last_error) AS last_error,
    coalesce(q.response, r.response) AS response, q.due_at, r.finished_at
FROM onceward.effect_keys AS k
LEFT JOIN onceward.effect_queue AS q ON q.id = k.id
LEFT JOIN onceward.effect_results AS r ON r.id = k.id;

-- Percent-encodes every byte outside A-Za-z0-9._@-
CREATE FUNCTION onceward.key_part(part text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF part COLLATE "C" !~ '[^A-Za-z0-9._@-]' THEN
        RETURN part;
    END IF;
    RETURN (
        SELECT string_agg(CASE
            WHEN byte < 128 AND chr(byte & 127) COLLATE "C" ~ '[A-Za-z0-9._@-]' THEN chr(byte)
            ELSE '%' || upper(lpad(to_hex(byte), 2, '0'))
        END, '' ORDER BY place)
        FROM convert_to(part, 'UTF8') AS bytes, generate_series(0, length(bytes) - 1) AS place,
            get_byte(bytes, place) AS byte
    );
END $$;

CREATE FUNCTION onceward.payload_digest(payload jsonb) RETURNS bytea LANGUAGE plpgsql STABLE AS $$
DECLARE
    printed text := payload::text;
BEGIN
    -- jsonb prints a space after each comma and colon, so 1 MiB of compact JSON can take half as much again.
    IF printed IS NULL OR octet_length(printed) > 1572864 THEN
        PERFORM onceward.check_text('payload', printed, 1572864);
    END IF;
    RETURN '\x01'::bytea || sha256(convert_to(printed, 'UTF8'));
END $$;

-- Taken before an effect gets its id, so that ids rise in commit order.
CREATE FUNCTION onceward.lock_ordering_key(ordering_key text) RETURNS void LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock(hashtextextended('onceward:' || ordering_key, 0))
$$;

CREATE FUNCTION onceward.enqueue(
    type text, event_id text, payload jsonb,
    recipient text DEFAULT '', ordering_key text DEFAULT NULL, not_before timestamptz DEFAULT NULL,
    traceparent text DEFAULT NULL
) RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digest bytea := onceward.payload_digest(payload);
    due bigint := greatest(onceward.now_ms(), (date_part('epoch', not_before) * 1000)::bigint);
    effect_key text;
    effect_id bigint;
BEGIN
    PERFORM onceward.check_text('effect type', type, 100), onceward.check_text('event id', event_id, 500);
    effect_key := onceward.key_part(type) || ':' || onceward.key_part(event_id);
    IF recipient <> '' THEN
        PERFORM onceward.check_text('recipient', recipient, 255);
        effect_key := effect_key || ':' || onceward.key_part(recipient);
    END IF;
    IF ordering_key IS NOT NULL THEN
        PERFORM onceward.check_text('ordering key', ordering_key, 255);
        PERFORM onceward.lock_ordering_key(ordering_key);
    END IF;

    INSERT INTO onceward.effect_keys
        (key, type, event_id, recipient, ordering_key, payload, payload_digest, created_at, traceparent)
    VALUES (effect_key, enqueue.type, enqueue.event_id, coalesce(enqueue.recipient, ''), enqueue.ordering_key,
        enqueue.payload, digest, onceward.now_ms(),
        substring(enqueue.traceparent FROM '^00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$'))
    ON CONFLICT DO NOTHING
    RETURNING id INTO effect_id;
    IF FOUND THEN
        INSERT INTO onceward.effect_queue (id, type, ordering_key, due_at, waiting_since)
        VALUES (effect_id, enqueue.type, enqueue.ordering_key, due, due);
        RETURN 'created';
    ELSIF digest <> (SELECT k.payload_digest FROM onceward.effect_keys AS k WHERE k.key = effect_key) THEN
        RETURN 'conflict';
    END IF;
    INSERT INTO onceward.tallies (name, label) VALUES ('duplicate_effects', enqueue.type);
    RETURN 'duplicate';
END $$;
