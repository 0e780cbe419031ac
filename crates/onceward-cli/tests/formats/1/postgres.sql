--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: onceward; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA onceward;


--
-- Name: balance(text, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.balance(account text, unit text DEFAULT 'points'::text) RETURNS bigint
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
BEGIN
    PERFORM onceward.check_text('account', account, 255), onceward.check_text('unit', unit, 100);
    RETURN coalesce((SELECT b.balance FROM onceward.balances AS b WHERE b.account = $1 AND b.unit = $2), 0);
END $_$;


--
-- Name: check_text(text, text, integer); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.check_text(what text, value text, max_bytes integer) RETURNS void
    LANGUAGE plpgsql IMMUTABLE
    AS $$
BEGIN
    IF value IS NULL OR value = '' THEN
        RAISE invalid_parameter_value USING MESSAGE = format('the %s is empty', what);
    ELSIF octet_length(value) > max_bytes THEN
        RAISE invalid_parameter_value USING MESSAGE =
            format('the %s is %s bytes long; the limit is %s', what, octet_length(value), max_bytes);
    END IF;
END $$;


--
-- Name: claim_and_complete(text[], text[], bytea[], bigint[], bytea[], boolean[], boolean[], text[], bigint[], bigint[], bigint[], bytea[], bigint); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.claim_and_complete(text[], text[], bytea[], bigint[], bytea[], boolean[], boolean[], text[], bigint[], bigint[], bigint[], bytea[], void_after bigint) RETURNS SETOF bigint
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $_$
DECLARE
    now bigint := onceward.now_ms();
BEGIN
    -- Either unique index may refuse a row, which is how `credential_changed` is decided atomically.
    RETURN QUERY INSERT INTO onceward.request_keys
        (key, scope, caller, token, fingerprint, by_credential, harmless, summary, ttl, created_at, lease_until, deadline)
    SELECT key, scope, caller, token, fingerprint, by_credential, harmless, summary, ttl, now, now + lease, now + timeout
    FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
        AS batch(key, scope, caller, token, fingerprint, by_credential, harmless, summary, lease, timeout, ttl, answer)
    WHERE answer IS NULL
    ON CONFLICT DO NOTHING
    RETURNING token;
    -- By then the sender may have withdrawn these claims, and would not know that they landed.
    IF date_part('epoch', clock_timestamp()) * 1000 > void_after THEN
        RAISE query_canceled USING MESSAGE = 'the claims came too late';
    END IF;

    RETURN QUERY UPDATE onceward.request_keys AS r SET answer = batch.answer, expires_at = now + r.ttl
    FROM unnest($1, $2, $3, $4, $12) AS batch(key, scope, caller, token, answer)
    WHERE batch.answer IS NOT NULL
        AND r.key = ANY (ARRAY[batch.key]) AND r.scope = batch.scope AND r.caller = batch.caller AND r.token = batch.token
    RETURNING r.token;
END $_$;


--
-- Name: enqueue(text, text, jsonb, text, text, timestamp with time zone, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.enqueue(type text, event_id text, payload jsonb, recipient text DEFAULT ''::text, ordering_key text DEFAULT NULL::text, not_before timestamp with time zone DEFAULT NULL::timestamp with time zone, traceparent text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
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
END $_$;


--
-- Name: grant_access(name, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.grant_access(grantee name, level text DEFAULT 'write'::text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    IF level IS NULL OR level NOT IN ('read', 'write', 'service') THEN
        RAISE invalid_parameter_value USING MESSAGE = format('the level is %L; use read, write or service', level);
    END IF;
    EXECUTE format('GRANT USAGE ON SCHEMA onceward TO %I', grantee);
    EXECUTE format('GRANT SELECT ON onceward.effects, onceward.ledger_entries, onceward.audit_log TO %I', grantee);
    EXECUTE format('GRANT EXECUTE ON FUNCTION onceward.balance TO %I', grantee);
    IF level <> 'read' THEN
        EXECUTE format('GRANT EXECUTE ON FUNCTION onceward.receive, onceward.enqueue, onceward.post, '
            'onceward.reverse, onceward.recompute TO %I', grantee);
    END IF;
    IF level = 'service' THEN
        EXECUTE format('GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA onceward TO %I', grantee);
        EXECUTE format('GRANT USAGE ON ALL SEQUENCES IN SCHEMA onceward TO %I', grantee);
        -- And on what later migrations add.
        EXECUTE format('ALTER DEFAULT PRIVILEGES IN SCHEMA onceward '
            'GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO %I', grantee);
        EXECUTE format('ALTER DEFAULT PRIVILEGES IN SCHEMA onceward GRANT USAGE ON SEQUENCES TO %I', grantee);
    END IF;
END $$;


--
-- Name: key_part(text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.key_part(part text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE
    AS $$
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


--
-- Name: lock_balance(text, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.lock_balance(account text, unit text) RETURNS bigint
    LANGUAGE plpgsql
    AS $_$
DECLARE
    held bigint;
BEGIN
    PERFORM onceward.check_text('account', account, 255), onceward.check_text('unit', unit, 100);
    INSERT INTO onceward.balances (account, unit) VALUES ($1, $2) ON CONFLICT DO NOTHING;
    SELECT b.balance INTO STRICT held FROM onceward.balances AS b WHERE b.account = $1 AND b.unit = $2 FOR UPDATE;
    RETURN held;
END $_$;


--
-- Name: lock_ordering_key(text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.lock_ordering_key(ordering_key text) RETURNS void
    LANGUAGE sql
    AS $$
    SELECT pg_advisory_xact_lock(hashtextextended('onceward:' || ordering_key, 0))
$$;


--
-- Name: now_ms(); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.now_ms() RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT (date_part('epoch', statement_timestamp()) * 1000)::bigint
$$;


--
-- Name: payload_digest(jsonb); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.payload_digest(payload jsonb) RETURNS bytea
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    printed text := payload::text;
BEGIN
    -- jsonb prints a space after each comma and colon, so 1 MiB of compact JSON can take half as much again.
    IF printed IS NULL OR octet_length(printed) > 1572864 THEN
        PERFORM onceward.check_text('payload', printed, 1572864);
    END IF;
    RETURN '\x01'::bytea || sha256(convert_to(printed, 'UTF8'));
END $$;


--
-- Name: post(text, text, text, numeric, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.post(type text, event_id text, account text, amount numeric, unit text DEFAULT 'points'::text) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    held bigint;
    overdraws boolean;
    first onceward.entries;
BEGIN
    PERFORM onceward.check_text('entry type', type, 100), onceward.check_text('event id', event_id, 500),
        onceward.whole('amount', amount);
    held := onceward.lock_balance(account, unit);
    overdraws := amount < 0 AND held + amount < 0;
    INSERT INTO onceward.entries (origin, type, event_id, account, unit, amount, refused)
    VALUES ('post', post.type, post.event_id, post.account, post.unit, post.amount, overdraws)
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        SELECT * INTO STRICT first FROM onceward.entries AS e
        WHERE e.type = post.type AND e.event_id = post.event_id AND e.origin = 'post';
        RETURN CASE
            WHEN (first.account, first.unit, first.amount) <> (account, unit, amount) THEN 'conflict'
            WHEN first.refused THEN 'refused'
            ELSE 'duplicate'
        END;
    ELSIF overdraws THEN
        RETURN 'refused';
    END IF;
    PERFORM onceward.set_balance(account, unit, held + amount);
    RETURN 'posted';
END $$;


--
-- Name: receive(text, text, interval); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.receive(consumer text, event_id text, keep_for interval DEFAULT NULL::interval) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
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
END $_$;


--
-- Name: recompute(text, text, numeric, numeric, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.recompute(account text, subject text, run numeric, total numeric, unit text DEFAULT 'points'::text) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
DECLARE
    held numeric;
    latest onceward.subjects;
    difference bigint;
BEGIN
    PERFORM onceward.check_text('subject', subject, 255), onceward.whole('run', run), onceward.whole('total', total);
    held := onceward.lock_balance(account, unit);
    SELECT * INTO latest FROM onceward.subjects AS s WHERE s.account = $1 AND s.unit = $5 AND s.subject = $2;
    IF run < latest.run THEN
        RETURN 'stale';
    ELSIF run = latest.run THEN
        RETURN CASE WHEN total = latest.total THEN 'unchanged' ELSE 'conflict' END;
    END IF;
    INSERT INTO onceward.subjects (account, unit, subject, run, total) VALUES ($1, $5, $2, $3, $4)
    ON CONFLICT ON CONSTRAINT subjects_pkey DO UPDATE SET run = excluded.run, total = excluded.total;
    difference := onceward.whole('difference', total - coalesce(latest.total, 0));
    IF difference = 0 THEN
        RETURN 'unchanged';
    END IF;
    INSERT INTO onceward.entries (origin, account, unit, subject, run, amount)
    VALUES ('recompute', $1, $5, $2, $3, difference);
    PERFORM onceward.set_balance(account, unit, held + difference);
    RETURN 'posted';
END $_$;


--
-- Name: refuse_change(); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.refuse_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE insufficient_privilege USING MESSAGE = format('onceward.%s is append-only', TG_TABLE_NAME);
END $$;


--
-- Name: reverse(text, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.reverse(type text, event_id text) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
DECLARE
    held numeric;
    first onceward.entries;
BEGIN
    PERFORM onceward.check_text('entry type', type, 100), onceward.check_text('event id', event_id, 500);
    SELECT * INTO first FROM onceward.entries AS e
    WHERE e.type = $1 AND e.event_id = $2 AND e.origin = 'post' AND NOT e.refused;
    IF NOT FOUND THEN
        RETURN 'missing';
    END IF;
    held := onceward.lock_balance(first.account, first.unit);
    INSERT INTO onceward.entries (origin, type, event_id, account, unit, amount)
    VALUES ('reversal', first.type, first.event_id, first.account, first.unit, -first.amount)
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RETURN 'duplicate';
    END IF;
    PERFORM onceward.set_balance(first.account, first.unit, held - first.amount);
    RETURN 'posted';
END $_$;


--
-- Name: set_balance(text, text, numeric); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.set_balance(account text, unit text, balance numeric) RETURNS void
    LANGUAGE plpgsql
    AS $_$
BEGIN
    UPDATE onceward.balances AS b SET balance = onceward.whole('balance', $3) WHERE b.account = $1 AND b.unit = $2;
END $_$;


--
-- Name: whole(text, numeric); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.whole(what text, value numeric) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE
    AS $$
BEGIN
    IF value IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('the %s is NULL', what);
    ELSIF value NOT BETWEEN -9223372036854775808 AND 9223372036854775807 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('the %s would not fit in 64 bits', what);
    ELSIF value <> trunc(value) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('the %s is %s, which is not a whole number', what, value);
    END IF;
    RETURN value;
END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: audit; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.audit (
    id bigint NOT NULL,
    at bigint NOT NULL,
    operator text NOT NULL,
    action text NOT NULL,
    target text NOT NULL,
    reason text NOT NULL,
    detail text NOT NULL
);


--
-- Name: audit_id_seq; Type: SEQUENCE; Schema: onceward; Owner: -
--

ALTER TABLE onceward.audit ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onceward.audit_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: audit_log; Type: VIEW; Schema: onceward; Owner: -
--

CREATE VIEW onceward.audit_log AS
 SELECT audit.id,
    to_timestamp((((audit.at)::numeric / 1000.0))::double precision) AS at,
    audit.operator,
    audit.action,
    audit.target,
    audit.reason,
    audit.detail
   FROM onceward.audit;


--
-- Name: balances; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.balances (
    balance bigint DEFAULT 0 NOT NULL,
    account text NOT NULL COLLATE pg_catalog."C",
    unit text NOT NULL COLLATE pg_catalog."C"
)
WITH (fillfactor='80');


--
-- Name: effect_attempts; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.effect_attempts (
    effect_id bigint NOT NULL,
    number bigint NOT NULL,
    generation bigint NOT NULL,
    started_at bigint NOT NULL,
    finished_at bigint NOT NULL,
    key_seen boolean NOT NULL,
    outcome text NOT NULL,
    error text,
    response text
);


--
-- Name: effect_keys; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.effect_keys (
    id bigint NOT NULL,
    created_at bigint NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C",
    recipient text NOT NULL COLLATE pg_catalog."C",
    ordering_key text COLLATE pg_catalog."C",
    traceparent text,
    payload_digest bytea NOT NULL,
    payload jsonb
);


--
-- Name: effect_keys_id_seq; Type: SEQUENCE; Schema: onceward; Owner: -
--

ALTER TABLE onceward.effect_keys ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onceward.effect_keys_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: effect_queue; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.effect_queue (
    id bigint NOT NULL,
    generation bigint DEFAULT 1 NOT NULL,
    attempts bigint DEFAULT 0 NOT NULL,
    failures bigint DEFAULT 0 NOT NULL,
    due_at bigint,
    waiting_since bigint NOT NULL,
    token bigint,
    sent_at bigint,
    keyed_at bigint,
    doubt_attempt bigint,
    doubt_until bigint,
    earlier_doubt boolean DEFAULT false NOT NULL,
    forced boolean DEFAULT false NOT NULL,
    cancel_asked boolean DEFAULT false NOT NULL,
    key_spent boolean DEFAULT false NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    state text DEFAULT 'pending'::text NOT NULL COLLATE pg_catalog."C",
    ordering_key text COLLATE pg_catalog."C",
    provider_key text,
    request bytea,
    last_error text,
    response text
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000');


--
-- Name: effect_results; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.effect_results (
    id bigint NOT NULL,
    generation bigint NOT NULL,
    attempts bigint NOT NULL,
    finished_at bigint NOT NULL,
    forced boolean NOT NULL,
    cleared boolean DEFAULT false NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    last_error text,
    response text
);


--
-- Name: effect_states; Type: VIEW; Schema: onceward; Owner: -
--

CREATE VIEW onceward.effect_states AS
 SELECT k.id,
    k.key,
    k.type,
    k.event_id,
    k.recipient,
    k.ordering_key,
    k.created_at,
    (k.payload)::text AS payload,
    COALESCE(q.state, r.state) AS state,
    COALESCE(q.generation, r.generation) AS generation,
    COALESCE(q.attempts, r.attempts) AS attempts,
    COALESCE(q.last_error, r.last_error) AS last_error,
    COALESCE(q.response, r.response) AS response,
    q.due_at,
    r.finished_at
   FROM ((onceward.effect_keys k
     LEFT JOIN onceward.effect_queue q ON ((q.id = k.id)))
     LEFT JOIN onceward.effect_results r ON ((r.id = k.id)));


--
-- Name: effect_types; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.effect_types (
    type text NOT NULL COLLATE pg_catalog."C",
    provider text NOT NULL COLLATE pg_catalog."C",
    policy text NOT NULL
);


--
-- Name: effects; Type: VIEW; Schema: onceward; Owner: -
--

CREATE VIEW onceward.effects AS
 SELECT effect_states.id,
    effect_states.key,
    effect_states.type,
    effect_states.event_id,
    effect_states.recipient,
    effect_states.ordering_key,
    effect_states.state,
    effect_states.generation,
    effect_states.attempts,
    effect_states.last_error,
    to_timestamp((((effect_states.created_at)::numeric / 1000.0))::double precision) AS created_at,
    to_timestamp((((effect_states.due_at)::numeric / 1000.0))::double precision) AS due_at,
    to_timestamp((((effect_states.finished_at)::numeric / 1000.0))::double precision) AS finished_at,
    (effect_states.payload)::jsonb AS payload,
    (effect_states.response)::json AS response
   FROM onceward.effect_states;


--
-- Name: entries; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.entries (
    id bigint NOT NULL,
    created_at bigint DEFAULT onceward.now_ms() NOT NULL,
    amount bigint NOT NULL,
    run bigint,
    refused boolean DEFAULT false NOT NULL,
    origin text NOT NULL COLLATE pg_catalog."C",
    type text COLLATE pg_catalog."C",
    event_id text COLLATE pg_catalog."C",
    account text NOT NULL COLLATE pg_catalog."C",
    unit text NOT NULL COLLATE pg_catalog."C",
    subject text COLLATE pg_catalog."C"
);


--
-- Name: entries_id_seq; Type: SEQUENCE; Schema: onceward; Owner: -
--

ALTER TABLE onceward.entries ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onceward.entries_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: event_marks; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.event_marks (
    accepted_at bigint NOT NULL,
    expires_at bigint,
    refused boolean DEFAULT false NOT NULL,
    consumer text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: events_set_aside; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.events_set_aside (
    id bigint NOT NULL,
    received_at bigint NOT NULL,
    deliveries bigint DEFAULT 1 NOT NULL,
    consumer text NOT NULL,
    digest bytea NOT NULL,
    event_id text,
    state text NOT NULL,
    reason text NOT NULL,
    headers text NOT NULL,
    body bytea NOT NULL
);


--
-- Name: events_set_aside_id_seq; Type: SEQUENCE; Schema: onceward; Owner: -
--

ALTER TABLE onceward.events_set_aside ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onceward.events_set_aside_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: ledger_entries; Type: VIEW; Schema: onceward; Owner: -
--

CREATE VIEW onceward.ledger_entries AS
 SELECT entries.id,
    to_timestamp((((entries.created_at)::numeric / 1000.0))::double precision) AS created_at,
    entries.account,
    entries.unit,
    entries.amount,
    entries.origin,
    entries.type,
    entries.event_id,
    entries.subject,
    entries.run
   FROM onceward.entries
  WHERE (NOT entries.refused);


--
-- Name: locks; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.locks (
    name bytea NOT NULL,
    token bigint NOT NULL,
    fence bigint NOT NULL,
    lease_until bigint NOT NULL
);


--
-- Name: migrations; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.migrations (
    version bigint NOT NULL,
    oldest_reader bigint NOT NULL
);


--
-- Name: providers; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.providers (
    name text NOT NULL COLLATE pg_catalog."C",
    paused boolean NOT NULL
);


--
-- Name: paused_types; Type: VIEW; Schema: onceward; Owner: -
--

CREATE VIEW onceward.paused_types AS
 SELECT t.type
   FROM (onceward.effect_types t
     JOIN onceward.providers p ON ((p.name = t.provider)))
  WHERE p.paused;


--
-- Name: request_keys; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.request_keys (
    token bigint NOT NULL,
    ttl bigint NOT NULL,
    created_at bigint NOT NULL,
    lease_until bigint NOT NULL,
    deadline bigint NOT NULL,
    expires_at bigint,
    by_credential boolean NOT NULL,
    harmless boolean NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL COLLATE pg_catalog."C",
    caller bytea NOT NULL,
    fingerprint bytea NOT NULL,
    summary text NOT NULL,
    answer bytea
);


--
-- Name: request_states; Type: VIEW; Schema: onceward; Owner: -
--

CREATE VIEW onceward.request_states AS
 SELECT request_keys.token,
    request_keys.ttl,
    request_keys.created_at,
    request_keys.lease_until,
    request_keys.deadline,
    request_keys.expires_at,
    request_keys.by_credential,
    request_keys.harmless,
    request_keys.key,
    request_keys.scope,
    request_keys.caller,
    request_keys.fingerprint,
    request_keys.summary,
    request_keys.answer,
    onceward.now_ms() AS now,
        CASE
            WHEN (request_keys.expires_at IS NOT NULL) THEN
            CASE
                WHEN (onceward.now_ms() < request_keys.expires_at) THEN 'completed'::text
                ELSE NULL::text
            END
            WHEN (onceward.now_ms() < request_keys.lease_until) THEN 'processing'::text
            WHEN (NOT request_keys.harmless) THEN 'unknown'::text
            ELSE NULL::text
        END AS state
   FROM onceward.request_keys;


--
-- Name: subjects; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.subjects (
    run bigint NOT NULL,
    total bigint NOT NULL,
    account text NOT NULL COLLATE pg_catalog."C",
    unit text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: tallies; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.tallies (
    id bigint NOT NULL,
    name text NOT NULL,
    label text NOT NULL,
    amount bigint DEFAULT 1 NOT NULL
);


--
-- Name: tallies_id_seq; Type: SEQUENCE; Schema: onceward; Owner: -
--

ALTER TABLE onceward.tallies ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onceward.tallies_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: tally_minutes; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.tally_minutes (
    minute bigint NOT NULL,
    name text NOT NULL,
    total bigint NOT NULL
);


--
-- Name: tally_totals; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.tally_totals (
    name text NOT NULL,
    label text NOT NULL,
    total bigint NOT NULL
);


--
-- Data for Name: audit; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.audit OVERRIDING SYSTEM VALUE VALUES (1, 1482916123425, 'mina', 'requests.resolve', 'resolved', 'checked', 'applied: scope "", caller 01e6f1bd0f12252bc7272f018f94d835a649bd6091');
INSERT INTO onceward.audit OVERRIDING SYSTEM VALUE VALUES (2, 1482916124021, 'mina', 'providers.pause', 'keyed', 'checked', '');
INSERT INTO onceward.audit OVERRIDING SYSTEM VALUE VALUES (3, 1482916124055, 'mina', 'providers.pause', 'bare', 'checked', '');
INSERT INTO onceward.audit OVERRIDING SYSTEM VALUE VALUES (4, 1482916124095, 'mina', 'effects.resend', 'coupon:forced', 'checked', 'succeeded (generation 1) to pending (generation 2)');
INSERT INTO onceward.audit OVERRIDING SYSTEM VALUE VALUES (5, 1482916124131, 'mina', 'effects.resend', 'push:forced-then-refused', 'checked', 'unknown (generation 1) to pending (generation 2)');
INSERT INTO onceward.audit OVERRIDING SYSTEM VALUE VALUES (6, 1482916124169, 'mina', 'effects.retry', 'coupon:retried', 'checked', 'failed (generation 1) to pending (generation 2)');
INSERT INTO onceward.audit OVERRIDING SYSTEM VALUE VALUES (7, 1482916124203, 'mina', 'effects.cancel', 'coupon:cancelled', 'checked', 'pending (generation 1) to cancelled (generation 1)');
INSERT INTO onceward.audit OVERRIDING SYSTEM VALUE VALUES (8, 1482916124242, 'mina', 'effects.cancel', 'push:cancel-asked', 'checked', 'unknown (generation 1) to unknown (generation 1)');


--
-- Data for Name: balances; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.balances VALUES (120, 'kim', 'points');


--
-- Data for Name: effect_attempts; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.effect_attempts VALUES (1, 1, 1, 1482916123533, 1482916123558, false, 'applied', NULL, '{"status":201,"headers":{"connection":"close","content-length":"116","date":"Sat, 26 Dec 2026 09:08:43 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:windowed.052d0a5230fb00048e99cf819b18461614c708eef15818be22154b81facd7b7d@1798276123517"}}');
INSERT INTO onceward.effect_attempts VALUES (2, 1, 1, 1482916123533, 1482916123558, false, 'applied', NULL, '{"status":201,"headers":{"connection":"close","content-length":"38","date":"Sat, 26 Dec 2026 09:08:43 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:succeeded"}}');
INSERT INTO onceward.effect_attempts VALUES (3, 1, 1, 1482916123574, 1482916123589, false, 'applied', NULL, '{"status":201,"headers":{"connection":"close","content-length":"35","date":"Sat, 26 Dec 2026 09:08:43 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:forced"}}');
INSERT INTO onceward.effect_attempts VALUES (4, 1, 1, 1482916123610, 1482916123624, false, 'refused', 'the provider answered 400 Bad Request', '{"status":400,"headers":{"connection":"close","content-length":"35","date":"Sat, 26 Dec 2026 09:08:43 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:failed"}}');
INSERT INTO onceward.effect_attempts VALUES (5, 1, 1, 1482916123643, 1482916123655, false, 'refused', 'the provider answered 400 Bad Request', '{"status":400,"headers":{"connection":"close","content-length":"36","date":"Sat, 26 Dec 2026 09:08:43 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:retried"}}');
INSERT INTO onceward.effect_attempts VALUES (10, 1, 1, 1482916123782, 1482916123802, false, 'unknown', 'the provider answered 502 Bad Gateway', '{"status":502,"headers":{"connection":"close","content-length":"19","date":"Sat, 26 Dec 2026 09:08:43 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": null}}');
INSERT INTO onceward.effect_attempts VALUES (12, 1, 1, 1482916123834, 1482916123856, false, 'unknown', 'the provider answered 502 Bad Gateway', '{"status":502,"headers":{"connection":"close","content-length":"19","date":"Sat, 26 Dec 2026 09:08:43 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": null}}');
INSERT INTO onceward.effect_attempts VALUES (13, 1, 1, 1482916123883, 1482916123902, false, 'unknown', 'the provider answered 502 Bad Gateway', '{"status":502,"headers":{"connection":"close","content-length":"19","date":"Sat, 26 Dec 2026 09:08:43 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": null}}');
INSERT INTO onceward.effect_attempts VALUES (14, 1, 1, 1482916123922, 1482916123932, false, 'unknown', 'the provider answered 502 Bad Gateway', '{"status":502,"headers":{"connection":"close","content-length":"37","date":"Sat, 26 Dec 2026 09:08:43 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:doubtful"}}');
INSERT INTO onceward.effect_attempts VALUES (15, 1, 1, 1482916123954, 1482916123968, false, 'unknown', 'the provider answered 502 Bad Gateway', '{"status":502,"headers":{"connection":"close","content-length":"50","date":"Sat, 26 Dec 2026 09:08:43 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:doubtful-then-refused"}}');


--
-- Data for Name: effect_keys; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (1, 1482916123522, 'coupon:windowed.052d0a5230fb00048e99cf819b18461614c708eef15818be22154b81facd7b7d@1798276123517', 'coupon', 'windowed.052d0a5230fb00048e99cf819b18461614c708eef15818be22154b81facd7b7d@1798276123517', '', NULL, NULL, '\x01052d0a5230fb00048e99cf819b18461614c708eef15818be22154b81facd7b7d', '{"fate": "done"}');
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (2, 1482916123531, 'coupon:succeeded', 'coupon', 'succeeded', '', NULL, NULL, '\x01497b8a3de75bf54e1b7ad74b79d6ba7586c89a6be0f6462f94986534c2c1ba52', '{"id": "coupon:succeeded", "fate": "done"}');
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (3, 1482916123572, 'coupon:forced', 'coupon', 'forced', '', NULL, NULL, '\x01ecfb106f2f5b04d42de9ceac3e0f02071c2d1436137580daf2f476657ec60e56', '{"id": "coupon:forced", "fate": "done"}');
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (4, 1482916123606, 'coupon:failed', 'coupon', 'failed', '', NULL, NULL, '\x01f6ecb8d62b7ca2515589a9ba3b802b73d6e26749d999a20d1b649fafa35da12b', '{"id": "coupon:failed", "fate": "refused"}');
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (5, 1482916123641, 'coupon:retried', 'coupon', 'retried', '', NULL, NULL, '\x0195ce4777cf6dc3c179e3eb9b2b8f3dfe618a5529a2d15bfa7ef9ff60d90cf142', '{"id": "coupon:retried", "fate": "refused"}');
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (6, 1482916123674, 'coupon:delayed', 'coupon', 'delayed', '', NULL, NULL, '\x01e2a5128d0eb01c7a5ad2a88013c26f9d891c0fa4485e219e9bc1d711da75581b', '{"id": "coupon:delayed", "fate": "done"}');
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (7, 1482916123683, 'coupon:cancelled', 'coupon', 'cancelled', '', NULL, NULL, '\x0170b1f84fefcd459502c682b1ef026f7b5608480c373ad6a6549c180532aefb38', '{"id": "coupon:cancelled", "fate": "done"}');
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (8, 1482916123697, 'coupon:sending', 'coupon', 'sending', '', NULL, NULL, '\x01ac0fd30d7f4e79a6ce8fae7642ba5e682a3bb6c77ac858930fca394fb66fefa4', '{"id": "coupon:sending", "fate": "hangs"}');
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (9, 1482916123738, 'push:sending', 'push', 'sending', '', NULL, NULL, '\x011d2eaf86a8b2328803529cb0e5448e90789601fd8467573cc13e3693e0dc6fb1', '{"id": "push:sending", "fate": "hangs"}');
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (10, 1482916123779, 'push:unknown', 'push', 'unknown', '', 'kim', NULL, '\x012a2b805d315438f3c7cc5bdbba680967a191123d014a8caf6fc7ccc5b4b21e08', '{"id": "push:unknown", "fate": "lost"}');
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (11, 1482916123820, 'push:behind', 'push', 'behind', '', 'kim', NULL, '\x013a88393d5ddee2c2a5fed854bc9d78ede3d08dd7f720ea3b95ddc163d721fa51', '{"id": "push:behind", "fate": "done"}');
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (12, 1482916123830, 'push:cancel-asked', 'push', 'cancel-asked', '', NULL, NULL, '\x0159d686a9b36a4ac9416bd9e8b959f70d9857dd35f175472abca7aeda8de09bbb', '{"id": "push:cancel-asked", "fate": "lost"}');
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (13, 1482916123880, 'push:forced-then-refused', 'push', 'forced-then-refused', '', NULL, NULL, '\x0142e82a405e6082fb4e51bcd83bfb2906d492d3e9243dbfcb316ced119b5ba7b6', '{"id": "push:forced-then-refused", "fate": "lost"}');
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (14, 1482916123917, 'coupon:doubtful', 'coupon', 'doubtful', '', NULL, NULL, '\x015a52afc47569727d2a97a44479d4ba9b14a163af1e89b59c959cdb6e5103f644', '{"id": "coupon:doubtful", "fate": "lost"}');
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (15, 1482916123952, 'coupon:doubtful-then-refused', 'coupon', 'doubtful-then-refused', '', NULL, NULL, '\x01eb36dd98a84b340472ecbaf2edf97096594b439c7acc684a61031991ee419414', '{"id": "coupon:doubtful-then-refused", "fate": "lost"}');
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (16, 1482916124250, 'coupon:paused', 'coupon', 'paused', '', NULL, NULL, '\x015c037266951e472a29d8762e4853aeb1544956517802a8c85af2bec61a29fee2', '{"id": "coupon:paused", "fate": "done"}');


--
-- Data for Name: effect_queue; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.effect_queue VALUES (4, 1, 1, 1, NULL, 1482916123606, NULL, 1482916123610, 1482916123610, NULL, NULL, false, false, false, false, 'coupon', 'failed', NULL, 'shop:coupon:failed', '\x017b226d6574686f64223a22504f5354222c2270617468223a222f636f75706f6e73222c227175657279223a226576656e743d6661696c6564222c2268656164657273223a7b22636f6e74656e742d74797065223a226170706c69636174696f6e2f6a736f6e222c226964656d706f74656e63792d6b6579223a2273686f703a636f75706f6e3a6661696c6564227d2c22656e636f64696e67223a226a736f6e222c22626f6479223a227b5c2269645c223a205c22636f75706f6e3a6661696c65645c222c205c22666174655c223a205c22726566757365645c227d222c22686f6c646572223a2236626463363061386436663161656331222c226b65796564223a747275652c226974656d73223a307d', 'the provider answered 400 Bad Request', '{"status":400,"headers":{"connection":"close","content-length":"35","date":"Sat, 26 Dec 2026 09:08:43 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:failed"}}');
INSERT INTO onceward.effect_queue VALUES (6, 1, 0, 0, 4733510400000, 4733510400000, NULL, NULL, NULL, NULL, NULL, false, false, false, false, 'coupon', 'pending', NULL, NULL, NULL, NULL, NULL);
INSERT INTO onceward.effect_queue VALUES (8, 1, 1, 0, 1482916126701, 1482916123697, 1698222406285712616, 1482916123701, 1482916123701, NULL, NULL, false, false, false, false, 'coupon', 'sending', NULL, 'shop:coupon:sending', '\x017b226d6574686f64223a22504f5354222c2270617468223a222f636f75706f6e73222c227175657279223a226576656e743d73656e64696e67222c2268656164657273223a7b22636f6e74656e742d74797065223a226170706c69636174696f6e2f6a736f6e222c226964656d706f74656e63792d6b6579223a2273686f703a636f75706f6e3a73656e64696e67227d2c22656e636f64696e67223a226a736f6e222c22626f6479223a227b5c2269645c223a205c22636f75706f6e3a73656e64696e675c222c205c22666174655c223a205c2268616e67735c227d222c22686f6c646572223a2236626463363061386436663161656331222c226b65796564223a747275652c226974656d73223a307d', NULL, NULL);
INSERT INTO onceward.effect_queue VALUES (9, 1, 1, 0, 1482916126740, 1482916123738, 803178269405932173, 1482916123740, NULL, NULL, NULL, false, false, false, false, 'push', 'sending', NULL, 'shop:push:sending', '\x017b226d6574686f64223a22504f5354222c2270617468223a222f707573686573222c227175657279223a22222c2268656164657273223a7b22636f6e74656e742d74797065223a226170706c69636174696f6e2f6a736f6e227d2c22656e636f64696e67223a226a736f6e222c22626f6479223a227b5c2269645c223a205c22707573683a73656e64696e675c222c205c22666174655c223a205c2268616e67735c227d222c22686f6c646572223a2236626463363061386436663161656331222c226b65796564223a66616c73652c226974656d73223a307d', NULL, NULL);
INSERT INTO onceward.effect_queue VALUES (10, 1, 1, 1, NULL, 1482916123779, NULL, 1482916123782, NULL, 1, 1482916123791, false, false, false, false, 'push', 'unknown', 'kim', 'shop:push:unknown', '\x017b226d6574686f64223a22504f5354222c2270617468223a222f707573686573222c227175657279223a22222c2268656164657273223a7b22636f6e74656e742d74797065223a226170706c69636174696f6e2f6a736f6e227d2c22656e636f64696e67223a226a736f6e222c22626f6479223a227b5c2269645c223a205c22707573683a756e6b6e6f776e5c222c205c22666174655c223a205c226c6f73745c227d222c22686f6c646572223a2236626463363061386436663161656331222c226b65796564223a66616c73652c226974656d73223a307d', 'the provider answered 502 Bad Gateway', '{"status":502,"headers":{"connection":"close","content-length":"19","date":"Sat, 26 Dec 2026 09:08:43 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": null}}');
INSERT INTO onceward.effect_queue VALUES (11, 1, 0, 0, NULL, 1482916123820, NULL, NULL, NULL, NULL, NULL, false, false, false, false, 'push', 'pending', 'kim', NULL, NULL, NULL, NULL);
INSERT INTO onceward.effect_queue VALUES (14, 1, 1, 1, 1482916124445, 1482916123917, NULL, 1482916123922, 1482916123922, 1, 1482916123929, false, false, false, false, 'coupon', 'pending', NULL, 'shop:coupon:doubtful', '\x017b226d6574686f64223a22504f5354222c2270617468223a222f636f75706f6e73222c227175657279223a226576656e743d646f75627466756c222c2268656164657273223a7b22636f6e74656e742d74797065223a226170706c69636174696f6e2f6a736f6e222c226964656d706f74656e63792d6b6579223a2273686f703a636f75706f6e3a646f75627466756c227d2c22656e636f64696e67223a226a736f6e222c22626f6479223a227b5c2269645c223a205c22636f75706f6e3a646f75627466756c5c222c205c22666174655c223a205c226c6f73745c227d222c22686f6c646572223a2236626463363061386436663161656331222c226b65796564223a747275652c226974656d73223a307d', 'the provider answered 502 Bad Gateway', '{"status":502,"headers":{"connection":"close","content-length":"37","date":"Sat, 26 Dec 2026 09:08:43 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:doubtful"}}');
INSERT INTO onceward.effect_queue VALUES (15, 1, 1, 1, 1482916124745, 1482916123952, NULL, 1482916123954, 1482916123954, 1, 1482916123964, false, false, false, false, 'coupon', 'pending', NULL, 'shop:coupon:doubtful-then-refused', '\x017b226d6574686f64223a22504f5354222c2270617468223a222f636f75706f6e73222c227175657279223a226576656e743d646f75627466756c2d7468656e2d72656675736564222c2268656164657273223a7b22636f6e74656e742d74797065223a226170706c69636174696f6e2f6a736f6e222c226964656d706f74656e63792d6b6579223a2273686f703a636f75706f6e3a646f75627466756c2d7468656e2d72656675736564227d2c22656e636f64696e67223a226a736f6e222c22626f6479223a227b5c2269645c223a205c22636f75706f6e3a646f75627466756c2d7468656e2d726566757365645c222c205c22666174655c223a205c226c6f73745c227d222c22686f6c646572223a2236626463363061386436663161656331222c226b65796564223a747275652c226974656d73223a307d', 'the provider answered 502 Bad Gateway', '{"status":502,"headers":{"connection":"close","content-length":"50","date":"Sat, 26 Dec 2026 09:08:43 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:doubtful-then-refused"}}');
INSERT INTO onceward.effect_queue VALUES (3, 2, 1, 0, 1482916124090, 1482916124090, NULL, NULL, NULL, NULL, NULL, false, true, false, false, 'coupon', 'pending', NULL, NULL, NULL, NULL, NULL);
INSERT INTO onceward.effect_queue VALUES (13, 2, 1, 0, 1482916124128, 1482916124128, NULL, NULL, NULL, NULL, NULL, true, true, false, false, 'push', 'pending', NULL, NULL, NULL, NULL, NULL);
INSERT INTO onceward.effect_queue VALUES (5, 2, 1, 0, 1482916124166, 1482916124166, NULL, NULL, NULL, NULL, NULL, false, false, false, false, 'coupon', 'pending', NULL, NULL, NULL, NULL, NULL);
INSERT INTO onceward.effect_queue VALUES (12, 1, 1, 1, NULL, 1482916123830, NULL, 1482916123834, NULL, 1, 1482916123852, false, false, true, false, 'push', 'unknown', NULL, 'shop:push:cancel-asked', '\x017b226d6574686f64223a22504f5354222c2270617468223a222f707573686573222c227175657279223a22222c2268656164657273223a7b22636f6e74656e742d74797065223a226170706c69636174696f6e2f6a736f6e227d2c22656e636f64696e67223a226a736f6e222c22626f6479223a227b5c2269645c223a205c22707573683a63616e63656c2d61736b65645c222c205c22666174655c223a205c226c6f73745c227d222c22686f6c646572223a2236626463363061386436663161656331222c226b65796564223a66616c73652c226974656d73223a307d', 'the provider answered 502 Bad Gateway', '{"status":502,"headers":{"connection":"close","content-length":"19","date":"Sat, 26 Dec 2026 09:08:43 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": null}}');
INSERT INTO onceward.effect_queue VALUES (16, 1, 0, 0, 1482916124250, 1482916124250, NULL, NULL, NULL, NULL, NULL, false, false, false, false, 'coupon', 'pending', NULL, NULL, NULL, NULL, NULL);


--
-- Data for Name: effect_results; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.effect_results VALUES (1, 1, 1, 1482916123557, false, false, 'coupon', 'succeeded', NULL, '{"status":201,"headers":{"connection":"close","content-length":"116","date":"Sat, 26 Dec 2026 09:08:43 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:windowed.052d0a5230fb00048e99cf819b18461614c708eef15818be22154b81facd7b7d@1798276123517"}}');
INSERT INTO onceward.effect_results VALUES (2, 1, 1, 1482916123557, false, false, 'coupon', 'succeeded', NULL, '{"status":201,"headers":{"connection":"close","content-length":"38","date":"Sat, 26 Dec 2026 09:08:43 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:succeeded"}}');
INSERT INTO onceward.effect_results VALUES (7, 1, 0, 1482916124200, false, false, 'coupon', 'cancelled', NULL, NULL);


--
-- Data for Name: effect_types; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.effect_types VALUES ('coupon', 'keyed', '{"retry":{"attempts":12,"base":{"secs":1,"nanos":0},"cap":{"secs":1,"nanos":0}},"timeout":{"secs":30,"nanos":0},"key_ttl":{"secs":3153600000,"nanos":0},"lookup":null,"on_unknown":"hold","money":false,"expires_after":null,"on_finish":null}');
INSERT INTO onceward.effect_types VALUES ('push', 'bare', '{"retry":{"attempts":12,"base":{"secs":1,"nanos":0},"cap":{"secs":600,"nanos":0}},"timeout":{"secs":30,"nanos":0},"key_ttl":null,"lookup":null,"on_unknown":"hold","money":false,"expires_after":null,"on_finish":null}');


--
-- Data for Name: entries; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.entries OVERRIDING SYSTEM VALUE VALUES (1, 1482916123440, 100, NULL, false, 'post', 'gift', 'posted', 'kim', 'points', NULL);
INSERT INTO onceward.entries OVERRIDING SYSTEM VALUE VALUES (2, 1482916123455, 30, NULL, false, 'post', 'gift', 'reversed', 'kim', 'points', NULL);
INSERT INTO onceward.entries OVERRIDING SYSTEM VALUE VALUES (3, 1482916123462, -500, NULL, true, 'post', 'gift', 'refused', 'kim', 'points', NULL);
INSERT INTO onceward.entries OVERRIDING SYSTEM VALUE VALUES (4, 1482916123467, -30, NULL, false, 'reversal', 'gift', 'reversed', 'kim', 'points', NULL);
INSERT INTO onceward.entries OVERRIDING SYSTEM VALUE VALUES (5, 1482916123472, 15, 7, false, 'recompute', NULL, NULL, 'kim', 'points', 'bonus');
INSERT INTO onceward.entries OVERRIDING SYSTEM VALUE VALUES (6, 1482916123486, 5, NULL, false, 'post', 'point', 'orders.processed', 'kim', 'points', NULL);


--
-- Data for Name: event_marks; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.event_marks VALUES (1482916123480, NULL, false, 'orders', 'processed');
INSERT INTO onceward.event_marks VALUES (1482916123505, NULL, true, 'orders', 'refused');
INSERT INTO onceward.event_marks VALUES (1482916123517, 4951876123517, false, 'windowed', '052d0a5230fb00048e99cf819b18461614c708eef15818be22154b81facd7b7d');


--
-- Data for Name: events_set_aside; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.events_set_aside OVERRIDING SYSTEM VALUE VALUES (1, 1482916123507, 1, 'orders', '\x0118f7760f44c6b384a1c8a4d6a8789cfd3c9db5ed', 'refused', 'refused', 'entry point: the balance is too low', '[["accept-encoding","identity"],["content-length","50"],["content-type","application/json"],["host","127.0.0.1:33135"]]', '\x7b226964223a202272656675736564222c20226d656d626572223a20226b696d222c2022706f696e7473223a202d3730307d');
INSERT INTO onceward.events_set_aside OVERRIDING SYSTEM VALUE VALUES (2, 1482916123514, 1, 'orders', '\x0144f724b876f0fb734e191ad8fa4d791c6376b315', 'rejected', 'rejected', 'entry point: account: event.member is missing', '[["accept-encoding","identity"],["content-length","31"],["content-type","application/json"],["host","127.0.0.1:33135"]]', '\x7b226964223a202272656a6563746564222c2022706f696e7473223a20317d');


--
-- Data for Name: locks; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.locks VALUES ('\x01d7f544260e785ba108c74de95381599521c2c32c', 9202867607043308176, 1482916123355000, 1482916123367);
INSERT INTO onceward.locks VALUES ('\x011e67600946638ba8713bbdce4a60c87c4e25cfce', -8058293474010700622, 1482916123372000, 4951876123372);


--
-- Data for Name: migrations; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.migrations VALUES (1, 1);


--
-- Data for Name: providers; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.providers VALUES ('keyed', true);
INSERT INTO onceward.providers VALUES ('bare', true);


--
-- Data for Name: request_keys; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.request_keys VALUES (5221771883583534246, 3153600000000, 1482916123184, 4951876123184, 1482916183184, NULL, true, false, 'processing', '', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091', '\x0128f414a663ba7fae010801a2eab957ef9c9f77d4', 'POST /orders', NULL);
INSERT INTO onceward.request_keys VALUES (5408966229166818991, 3153600000000, 1482916123298, 1482916126298, 1482916183298, 4951876123307, true, false, 'completed', '', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091', '\x01966e584b192a52208f1dd3f466dd25bc93bd10b1', 'POST /orders', '\x010100c900000003000000067365727665720000001a42617365485454502f302e3620507974686f6e2f332e31312e3700000004646174650000001d5361742c2032362044656320323032362030393a30383a343320474d54000000086c6f636174696f6e000000092f6f72646572732f317b22616e7377657220746f223a2022636f6d706c65746564227d');
INSERT INTO onceward.request_keys VALUES (-5760318083086974220, 3153600000000, 1482916123314, 1482916126314, 1482916183314, 4951876123323, true, false, 'declined', '', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091', '\x016b2911d9c9bed1dccf94e8cf1bd95f4027f7f5aa', 'POST /orders', '\x0101019000000003000000067365727665720000001a42617365485454502f302e3620507974686f6e2f332e31312e3700000004646174650000001d5361742c2032362044656320323032362030393a30383a343320474d54000000086c6f636174696f6e000000092f6f72646572732f317b22616e7377657220746f223a20226465636c696e6564227d');
INSERT INTO onceward.request_keys VALUES (-7119007155369668837, 3153600000000, 1482916123328, 0, 1482916183328, NULL, true, false, 'unknown', '', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091', '\x01a27a793349f8a5b784fc8aee3bd65bf94dc7a545', 'POST /orders', NULL);
INSERT INTO onceward.request_keys VALUES (9202867607043308176, 3153600000000, 1482916123350, 1482916126358, 4951876123358, 4951876123363, true, false, 'unlocked', '', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091', '\x01e0b3c14c642a092848450a12a7dac8e385bff1ae', 'POST /accounts/1', '\x010100c900000003000000067365727665720000001a42617365485454502f302e3620507974686f6e2f332e31312e3700000004646174650000001d5361742c2032362044656320323032362030393a30383a343320474d54000000086c6f636174696f6e000000092f6f72646572732f317b22616e7377657220746f223a2022756e6c6f636b6564227d');
INSERT INTO onceward.request_keys VALUES (-8058293474010700622, 3153600000000, 1482916123369, 0, 4951876123373, NULL, true, false, 'locked', '', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091', '\x015ecdf3d71e0b50e8cf316157b06285df2a8f86cd', 'POST /accounts/2', NULL);
INSERT INTO onceward.request_keys VALUES (-4565983858334929600, 3153600000000, 1482916123339, 0, 1482916183339, 4951876123424, true, false, 'resolved', '', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091', '\x01a27a793349f8a5b784fc8aee3bd65bf94dc7a545', 'POST /orders', '\x010000c800000000');
INSERT INTO onceward.request_keys VALUES (-6439249648292685795, 3153600000000, 1482916124271, 1482916127271, 1482916184271, NULL, true, false, 'crashed', '', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091', '\x0128f414a663ba7fae010801a2eab957ef9c9f77d4', 'POST /orders', NULL);


--
-- Data for Name: subjects; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.subjects VALUES (7, 15, 'kim', 'points', 'bonus');


--
-- Data for Name: tallies; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (1, 'duplicate_events', 'orders', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (2, 'calls', 'coupon', 2);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (3, 'succeeded', 'coupon', 2);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (4, 'calls', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (5, 'succeeded', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (6, 'calls', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (7, 'call_errors', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (8, 'failures', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (9, 'calls', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (10, 'call_errors', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (11, 'failures', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (12, 'calls', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (13, 'calls', 'push', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (14, 'calls', 'push', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (15, 'call_errors', 'push', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (16, 'calls', 'push', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (17, 'call_errors', 'push', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (18, 'calls', 'push', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (19, 'call_errors', 'push', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (20, 'calls', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (21, 'call_errors', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (22, 'calls', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (23, 'call_errors', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (24, 'resends', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (25, 'succeeded', 'coupon', -1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (26, 'resends', 'push', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (27, 'cancelled', 'coupon', 1);


--
-- Data for Name: tally_minutes; Type: TABLE DATA; Schema: onceward; Owner: -
--



--
-- Data for Name: tally_totals; Type: TABLE DATA; Schema: onceward; Owner: -
--



--
-- Name: audit_id_seq; Type: SEQUENCE SET; Schema: onceward; Owner: -
--

SELECT pg_catalog.setval('onceward.audit_id_seq', 8, true);


--
-- Name: effect_keys_id_seq; Type: SEQUENCE SET; Schema: onceward; Owner: -
--

SELECT pg_catalog.setval('onceward.effect_keys_id_seq', 16, true);


--
-- Name: entries_id_seq; Type: SEQUENCE SET; Schema: onceward; Owner: -
--

SELECT pg_catalog.setval('onceward.entries_id_seq', 7, true);


--
-- Name: events_set_aside_id_seq; Type: SEQUENCE SET; Schema: onceward; Owner: -
--

SELECT pg_catalog.setval('onceward.events_set_aside_id_seq', 2, true);


--
-- Name: tallies_id_seq; Type: SEQUENCE SET; Schema: onceward; Owner: -
--

SELECT pg_catalog.setval('onceward.tallies_id_seq', 27, true);


--
-- Name: audit audit_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);


--
-- Name: balances balances_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.balances
    ADD CONSTRAINT balances_pkey PRIMARY KEY (account, unit);


--
-- Name: effect_attempts effect_attempts_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.effect_attempts
    ADD CONSTRAINT effect_attempts_pkey PRIMARY KEY (effect_id, number);


--
-- Name: effect_keys effect_keys_key_key; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.effect_keys
    ADD CONSTRAINT effect_keys_key_key UNIQUE (key);


--
-- Name: effect_keys effect_keys_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.effect_keys
    ADD CONSTRAINT effect_keys_pkey PRIMARY KEY (id);


--
-- Name: effect_queue effect_queue_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.effect_queue
    ADD CONSTRAINT effect_queue_pkey PRIMARY KEY (id);


--
-- Name: effect_results effect_results_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.effect_results
    ADD CONSTRAINT effect_results_pkey PRIMARY KEY (id);


--
-- Name: effect_types effect_types_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.effect_types
    ADD CONSTRAINT effect_types_pkey PRIMARY KEY (type);


--
-- Name: entries entries_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (id);


--
-- Name: entries entries_type_event_id_origin_key; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.entries
    ADD CONSTRAINT entries_type_event_id_origin_key UNIQUE (type, event_id, origin);


--
-- Name: event_marks event_marks_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.event_marks
    ADD CONSTRAINT event_marks_pkey PRIMARY KEY (consumer, event_id);


--
-- Name: events_set_aside events_set_aside_consumer_digest_key; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.events_set_aside
    ADD CONSTRAINT events_set_aside_consumer_digest_key UNIQUE (consumer, digest);


--
-- Name: events_set_aside events_set_aside_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.events_set_aside
    ADD CONSTRAINT events_set_aside_pkey PRIMARY KEY (id);


--
-- Name: locks locks_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.locks
    ADD CONSTRAINT locks_pkey PRIMARY KEY (name);


--
-- Name: migrations migrations_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);


--
-- Name: providers providers_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.providers
    ADD CONSTRAINT providers_pkey PRIMARY KEY (name);


--
-- Name: request_keys request_keys_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.request_keys
    ADD CONSTRAINT request_keys_pkey PRIMARY KEY (key, scope, caller);


--
-- Name: subjects subjects_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.subjects
    ADD CONSTRAINT subjects_pkey PRIMARY KEY (account, unit, subject);


--
-- Name: tallies tallies_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (id);


--
-- Name: tally_minutes tally_minutes_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.tally_minutes
    ADD CONSTRAINT tally_minutes_pkey PRIMARY KEY (minute, name);


--
-- Name: tally_totals tally_totals_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.tally_totals
    ADD CONSTRAINT tally_totals_pkey PRIMARY KEY (name, label);


--
-- Name: audit_by_target; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX audit_by_target ON onceward.audit USING btree (target, id);


--
-- Name: effects_by_event; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX effects_by_event ON onceward.effect_keys USING btree (event_id);


--
-- Name: effects_cancelled; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX effects_cancelled ON onceward.effect_results USING btree (id) WHERE (state = 'cancelled'::text);


--
-- Name: effects_due; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX effects_due ON onceward.effect_queue USING btree (type, state, due_at);


--
-- Name: effects_in_doubt; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX effects_in_doubt ON onceward.effect_queue USING btree (type, state, keyed_at) WHERE (doubt_until IS NOT NULL);


--
-- Name: effects_in_order; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX effects_in_order ON onceward.effect_queue USING btree (ordering_key, id) WHERE (ordering_key IS NOT NULL);


--
-- Name: effects_to_clear; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX effects_to_clear ON onceward.effect_results USING btree (type, finished_at) WHERE (NOT cleared);


--
-- Name: entries_by_account; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX entries_by_account ON onceward.entries USING btree (account, unit, id);


--
-- Name: lock_expiry; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX lock_expiry ON onceward.locks USING btree (lease_until);


--
-- Name: marks_to_sweep; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX marks_to_sweep ON onceward.event_marks USING btree (expires_at) WHERE (expires_at IS NOT NULL);


--
-- Name: request_expiry; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX request_expiry ON onceward.request_keys USING btree (expires_at);


--
-- Name: request_twins; Type: INDEX; Schema: onceward; Owner: -
--

CREATE UNIQUE INDEX request_twins ON onceward.request_keys USING btree (key, scope, fingerprint) WHERE by_credential;


--
-- Name: set_aside_by_event; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX set_aside_by_event ON onceward.events_set_aside USING btree (event_id);


--
-- Name: set_aside_by_state; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX set_aside_by_state ON onceward.events_set_aside USING btree (state);


--
-- Name: audit append_only; Type: TRIGGER; Schema: onceward; Owner: -
--

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON onceward.audit FOR EACH STATEMENT EXECUTE FUNCTION onceward.refuse_change();


--
-- Name: entries append_only; Type: TRIGGER; Schema: onceward; Owner: -
--

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON onceward.entries FOR EACH STATEMENT EXECUTE FUNCTION onceward.refuse_change();


--
-- Name: entries entries_account_unit_fkey; Type: FK CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.entries
    ADD CONSTRAINT entries_account_unit_fkey FOREIGN KEY (account, unit) REFERENCES onceward.balances(account, unit);


--
-- Name: FUNCTION balance(account text, unit text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.balance(account text, unit text) FROM PUBLIC;


--
-- Name: FUNCTION enqueue(type text, event_id text, payload jsonb, recipient text, ordering_key text, not_before timestamp with time zone, traceparent text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.enqueue(type text, event_id text, payload jsonb, recipient text, ordering_key text, not_before timestamp with time zone, traceparent text) FROM PUBLIC;


--
-- Name: FUNCTION grant_access(grantee name, level text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.grant_access(grantee name, level text) FROM PUBLIC;


--
-- Name: FUNCTION post(type text, event_id text, account text, amount numeric, unit text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.post(type text, event_id text, account text, amount numeric, unit text) FROM PUBLIC;


--
-- Name: FUNCTION receive(consumer text, event_id text, keep_for interval); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.receive(consumer text, event_id text, keep_for interval) FROM PUBLIC;


--
-- Name: FUNCTION recompute(account text, subject text, run numeric, total numeric, unit text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.recompute(account text, subject text, run numeric, total numeric, unit text) FROM PUBLIC;


--
-- Name: FUNCTION reverse(type text, event_id text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.reverse(type text, event_id text) FROM PUBLIC;


--
-- PostgreSQL database dump complete
--
