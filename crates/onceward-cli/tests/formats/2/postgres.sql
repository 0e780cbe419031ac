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
-- Name: abandon_request(text, text, bytea, bigint); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.abandon_request(key text, scope text, caller bytea, token bigint) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
BEGIN
    UPDATE onceward.request_keys AS r SET lease_until = 0
    WHERE (r.key, r.scope, r.caller, r.token) = (key, scope, caller, token) AND r.answer IS NULL;
    RETURN FOUND;
END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: balances; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.balances (
    balance bigint DEFAULT 0 NOT NULL,
    account text NOT NULL COLLATE pg_catalog."C",
    unit text NOT NULL COLLATE pg_catalog."C",
    decimals bigint DEFAULT 0 NOT NULL,
    next_expiry bigint,
    next_lot bigint,
    checked_balance bigint
)
WITH (fillfactor='80');


--
-- Name: add_lasting(onceward.balances, numeric); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.add_lasting(INOUT a onceward.balances, amount numeric) RETURNS onceward.balances
    LANGUAGE plpgsql
    AS $$
BEGIN
    a.balance := onceward.whole('balance', a.balance + amount);
END $$;


--
-- Name: answer_retry(text, bytea); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.answer_retry(decision text, saved bytea, OUT outcome text, OUT detail text, OUT status integer, OUT headers bytea[], OUT body bytea) RETURNS record
    LANGUAGE plpgsql IMMUTABLE
    AS $$
BEGIN
    IF decision = 'replay' THEN
        SELECT * INTO status, headers, body FROM onceward.decode_answer(saved);
        -- "Already done" would hide that the request failed.
        IF body IS NOT NULL OR status >= 400 THEN
            headers := CASE WHEN body IS NOT NULL THEN headers END || '{idempotent-replayed,true}'::bytea[];
            body := coalesce(body, '');
            outcome := 'replayed';
            RETURN;
        END IF;
        SELECT 'answer_lost', NULL, NULL INTO decision, status, headers;
    END IF;
    SELECT code, wording INTO STRICT outcome, detail FROM (VALUES
        ('in_flight', 'in_flight',
            'A request with this key is still running. Retry with the same key to get its answer.'),
        ('key_reused', 'key_reused',
            'This key was first used with another method, path, query or body. Use a new key for a new request.'),
        ('credential_changed', 'credential_changed',
            'This key was first used for another account, so this request was neither run nor replayed.'),
        ('destination_changed', 'credential_changed',
            'This key was first used for another host or API, so this request was neither run nor replayed.'),
        ('already_done', 'already_done', 'A request with this key has been processed.'),
        ('answer_lost', 'already_done',
            'A request with this key has been processed, but its answer was too large to save, or was lost.'),
        ('unknown', 'outcome_unknown',
            'An earlier request with this key may have been processed, so it was not run again. '
            'Do not use a new key: keep this one until the outcome has been settled.')
    ) AS problems(decided, code, wording) WHERE decided = decision;
END $$;


--
-- Name: entry_details; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.entry_details (
    id bigint NOT NULL,
    expires_at bigint,
    undoes bigint,
    undone bigint,
    shown_as text,
    counterpart text COLLATE pg_catalog."C",
    memo text
);


--
-- Name: append(onceward.balances, text, text, text, bigint, onceward.entry_details, bigint, boolean); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.append(a onceward.balances, origin text, type text, event_id text, amount bigint, d onceward.entry_details, now bigint, refused boolean DEFAULT false) RETURNS bigint
    LANGUAGE plpgsql
    AS $_$
BEGIN
    d.id := NULL;
    INSERT INTO onceward.entries (origin, type, event_id, account, unit, amount, refused, created_at)
    VALUES ($2, onceward.checked('entry type', $3, 100), onceward.checked('event id', $4, 500), a.account, a.unit, $5, $8, now)
    ON CONFLICT DO NOTHING RETURNING id INTO d.id;
    IF FOUND AND coalesce(d.shown_as, d.memo, d.expires_at::text) IS NOT NULL THEN
        INSERT INTO onceward.entry_details SELECT d.*;
    END IF;
    RETURN d.id;
END $_$;


--
-- Name: balance(text, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.balance(account text, unit text DEFAULT 'points'::text) RETURNS bigint
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    exact numeric := onceward.exact_balance(account, unit);
BEGIN
    IF scale(exact) > 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('the balance is %s %s; read it with exact_balance', exact, unit);
    END IF;
    RETURN exact;
END $$;


--
-- Name: begin_call(onceward.balances, text, text, bigint, onceward.entry_details, bigint, boolean); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.begin_call(a onceward.balances, type text, event_id text, amount bigint, d onceward.entry_details, now bigint, is_refused boolean, OUT entry bigint, OUT result text) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    first onceward.entries;
BEGIN
    LOOP
        entry := onceward.append(a, 'post', type, event_id, amount, d, now, is_refused);
        EXIT WHEN entry IS NOT NULL;
        first := onceward.posted(type, event_id);
        IF first.account <> '' THEN
            result := onceward.result_of_repeat(first, a.account, a.unit, coalesce(d.undone, amount), d.undoes, d.counterpart);
            RETURN;
        END IF;
        DELETE FROM onceward.entries WHERE id = first.id;
        IF FOUND THEN
            result := 'reversed';
            -- A refund cannot be reversed, so one that was cancelled beforehand is refused.
            is_refused := is_refused OR d.undoes IS NOT NULL;
        END IF;
    END LOOP;
    IF is_refused THEN
        result := 'refused';
    END IF;
END $$;


--
-- Name: now_ms(); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.now_ms() RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT (date_part('epoch', statement_timestamp()) * 1000)::bigint
$$;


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
-- Name: change_of_undoing(onceward.entries, numeric, numeric); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.change_of_undoing(e onceward.entries, undone numeric, amount numeric) RETURNS bigint
    LANGUAGE sql STABLE
    AS $_$
    SELECT onceward.whole('amount', CASE WHEN e.amount < 0 THEN $3 ELSE (
        SELECT coalesce(sum(least(greatest(part - (lot).remaining, 0), (lot).expired)), 0) - $3
        FROM onceward.parts_to_undo(e, $2, $3)
    ) END)
$_$;


--
-- Name: check_argument(boolean, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.check_argument(is_valid boolean, rule text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE
    AS $$
BEGIN
    IF is_valid IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = rule;
    END IF;
END $$;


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
-- Name: checked(text, text, integer); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.checked(what text, value text, max_bytes integer) RETURNS text
    LANGUAGE sql STABLE
    AS $$
    SELECT CASE
        WHEN octet_length(value) >= 1 AND octet_length(value) <= max_bytes THEN value
        ELSE onceward.check_text(what, value, max_bytes)::text
    END
$$;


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
-- Name: claim_request(text, text, bytea, bigint, bytea, text, text, boolean, interval, interval, interval, text, text, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.claim_request(key text, scope text, caller bytea, token bigint, fingerprint bytea, summary text, host text, transactional boolean, lease interval DEFAULT '00:00:30'::interval, timeout interval DEFAULT '00:01:00'::interval, ttl interval DEFAULT '24:00:00'::interval, on_mismatch text DEFAULT 'reject'::text, on_duplicate text DEFAULT 'replay'::text, on_unknown text DEFAULT 'hold'::text) RETURNS TABLE(outcome text, detail text, status integer, headers bytea[], body bytea)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $_$
#variable_conflict use_variable
DECLARE
    now bigint := onceward.now_ms();
    lease_ms bigint := onceward.positive_ms('lease', lease);
    timeout_ms bigint := onceward.positive_ms('timeout', timeout);
    ttl_ms bigint := onceward.positive_ms('ttl', ttl);
    particulars bytea := onceward.request_particulars(host, fingerprint);
    rival onceward.request_keys;
    decision text;
BEGIN
    PERFORM
        onceward.check_argument(key COLLATE "C" ~ '^[ -~]{1,255}$', 'a key is 1 to 255 printable ASCII characters'),
        onceward.check_argument(octet_length(scope) <= 100, 'a scope is text of at most 100 bytes'),
        onceward.check_argument(length(caller) = 21 AND length(fingerprint) = 21, 'a digest is 21 bytes long'),
        onceward.check_argument(num_nulls(token, summary, transactional) = 0, 'only the host may be NULL'),
        onceward.check_argument(on_mismatch IN ('reject', 'replay'), 'on_mismatch is reject or replay'),
        onceward.check_argument(on_duplicate IN ('replay', 'reject'), 'on_duplicate is replay or reject'),
        onceward.check_argument(on_unknown IN ('hold', 'repeat'), 'on_unknown is hold or repeat');

    FOR turn IN 1 .. 8 LOOP
        -- Reading comes first, because an insert would wait for a holder that is about to commit, or is frozen there.
        SELECT * INTO rival FROM onceward.request_keys AS r WHERE (r.key, r.scope, r.caller) = (key, scope, caller);
        IF NOT FOUND THEN
            INSERT INTO onceward.request_keys (
                key, scope, caller, token, fingerprint, by_credential, particulars, harmless, summary, ttl,
                created_at, lease_until, deadline
            ) VALUES (
                key, scope, caller, token, fingerprint, false, particulars, transactional, left(summary, 255), ttl_ms,
                now, now + lease_ms, now + timeout_ms
            ) ON CONFLICT DO NOTHING;
            CONTINUE WHEN NOT FOUND;
        END IF;
        IF rival.token IS NULL OR (rival.token = token AND rival.answer IS NULL AND now < rival.lease_until) THEN
            outcome := 'run';
            RETURN NEXT;
            RETURN;
        END IF;

        decision := onceward.judge_request(rival, now, fingerprint, particulars, on_mismatch, on_duplicate, on_unknown);
        EXIT WHEN decision <> 'evict';
        -- Whether or not this applies, the next turn reads the current state.
        DELETE FROM onceward.request_keys WHERE ctid = (
            SELECT ctid FROM onceward.request_keys AS r
            WHERE (r.key, r.scope, r.caller, r.token) = (key, scope, caller, rival.token)
                AND coalesce(r.expires_at, r.lease_until) <= now
            FOR UPDATE SKIP LOCKED
        );
    END LOOP;
    RETURN QUERY SELECT * FROM onceward.answer_retry(coalesce(nullif(decision, 'evict'), 'in_flight'), rival.answer);
END $_$;


--
-- Name: clock_ms(); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.clock_ms() RETURNS bigint
    LANGUAGE sql
    AS $$
    SELECT floor(date_part('epoch', clock_timestamp()) * 1000)::bigint
$$;


--
-- Name: commit_synchronously(); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.commit_synchronously() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_catalog.set_config('synchronous_commit', 'on', true);
    RETURN NULL;
END $$;


--
-- Name: complete_request(text, text, bytea, bigint, integer, bytea[], bytea, boolean); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.complete_request(key text, scope text, caller bytea, token bigint, status integer, headers bytea[], body bytea, threw boolean DEFAULT false) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $_$
#variable_conflict use_variable
DECLARE
    ending text;
BEGIN
    PERFORM
        onceward.check_argument(status BETWEEN 100 AND 999, 'a status is from 100 to 999'),
        onceward.check_argument(threw IS NOT NULL, 'threw is true or false'),
        onceward.check_argument(headers IS NOT NULL AND NOT EXISTS (
            SELECT FROM onceward.each_header(headers) WHERE (
                name ~ '^[-!#$%&''*+.^_`|~0-9a-z]+$' AND encode(value, 'hex') !~ '^(..)*(0[^9]|1.|7f)'
            ) IS NOT TRUE
        ), 'headers are names and values in turn, with no control characters');

    SELECT onceward.request_ending(r.harmless, status, headers, threw) INTO ending FROM onceward.request_keys AS r
    WHERE (r.key, r.scope, r.caller, r.token) = (key, scope, caller, token) FOR UPDATE;
    CASE coalesce(ending, 'lost')
        WHEN 'lost' THEN RETURN 'lost';
        WHEN 'released' THEN PERFORM onceward.release_request(key, scope, caller, token);
        WHEN 'unknown' THEN PERFORM onceward.abandon_request(key, scope, caller, token);
        WHEN 'saved' THEN
            UPDATE onceward.request_keys AS r
            SET answer = onceward.encode_answer(status, headers, body), expires_at = onceward.now_ms() + r.ttl
            WHERE (r.key, r.scope, r.caller) = (key, scope, caller);
    END CASE;
    RETURN ending;
END $_$;


--
-- Name: confirm(text, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.confirm(consumer text, event_id text) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    AS $_$
BEGIN
    IF NOT EXISTS (SELECT FROM onceward.event_marks AS m WHERE m.consumer = $1 AND m.event_id = $2) THEN
        RAISE invalid_transaction_state USING MESSAGE =
            'the event is not marked: it was not received, or its transaction was rolled back';
    END IF;
    UPDATE onceward.events_set_aside AS e SET state = 'retried'
    WHERE e.event_id = $2 AND e.consumer = $1 AND e.state NOT IN ('retried', 'conflict');
    RETURN FOUND;
END $_$;


--
-- Name: declare_unit(text, bigint); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.declare_unit(unit text, decimals bigint) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
DECLARE
    declared bigint;
BEGIN
    IF decimals IS NULL OR decimals NOT BETWEEN 1 AND 9 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a unit may have from 1 to 9 decimal places';
    END IF;
    INSERT INTO onceward.units (unit, decimals) VALUES (onceward.checked('unit', $1, 100), $2) ON CONFLICT DO NOTHING;
    IF FOUND THEN
        declared := CASE WHEN EXISTS (SELECT FROM onceward.balances AS b WHERE b.unit = $1) THEN 0 ELSE $2 END;
    ELSE
        SELECT u.decimals INTO declared FROM onceward.units AS u WHERE u.unit = $1;
    END IF;
    IF declared <> decimals THEN
        RAISE invalid_parameter_value
        USING MESSAGE = format('the unit %s is in use, and its decimal places are %s; choose another name', unit, declared);
    END IF;
END $_$;


--
-- Name: decode_answer(bytea); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.decode_answer(answer bytea, OUT status integer, OUT headers bytea[], OUT body bytea) RETURNS record
    LANGUAGE plpgsql IMMUTABLE
    AS $$
DECLARE
    taken integer := 8;
    size integer;
BEGIN
    IF get_byte(answer, 0) <> 1 THEN
        RAISE feature_not_supported USING MESSAGE = 'the saved answer is from a newer version';
    END IF;
    -- Joining makes one plain copy, or each slice below would decompress the stored value again.
    answer := answer || ''::bytea;
    status := get_byte(answer, 2) * 256 + get_byte(answer, 3);
    headers := '{}';
    FOR field IN 1 .. 2 * ('x' || encode(substr(answer, 5, 4), 'hex'))::bit(32)::integer LOOP
        size := ('x' || encode(substr(answer, taken + 1, 4), 'hex'))::bit(32)::integer;
        headers := headers || substr(answer, taken + 5, size);
        taken := taken + 4 + size;
        IF taken > length(answer) THEN
            RAISE data_corrupted USING MESSAGE = 'the saved answer is damaged';
        END IF;
    END LOOP;
    body := CASE WHEN get_byte(answer, 1) <> 0 THEN substr(answer, taken + 1) END;
END $$;


--
-- Name: details(text, timestamp with time zone); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.details(memo text, expires_at timestamp with time zone) RETURNS onceward.entry_details
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    d onceward.entry_details;
BEGIN
    IF memo <> '' THEN
        d.memo := onceward.checked('memo', memo, 1000);
    END IF;
    IF expires_at NOT BETWEEN '2000-01-01Z' AND '9999-12-30Z' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'expires_at must be in the years 2000 to 9999; leave it out for never';
    END IF;
    d.expires_at := floor(extract(epoch FROM expires_at) * 1000);
    RETURN d;
END $$;


--
-- Name: digest_of(bytea[]); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.digest_of(VARIADIC fields bytea[]) RETURNS bytea
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT '\x01'::bytea || substr(sha256(string_agg(int8send(length(field)) || field, '' ORDER BY place)), 1, 20)
    FROM unnest(fields) WITH ORDINALITY AS listed(field, place)
$$;


--
-- Name: each_header(bytea[]); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.each_header(headers bytea[]) RETURNS TABLE(place integer, name text, value bytea)
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT place, lower(encode(headers[place], 'escape') COLLATE "C"), headers[place + 1]
    FROM generate_series(1, cardinality(headers), 2) AS place
$$;


--
-- Name: earn(onceward.balances, bigint, bigint, bigint, bigint); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.earn(INOUT a onceward.balances, entry bigint, amount bigint, expires_at bigint, now bigint) RETURNS onceward.balances
    LANGUAGE plpgsql
    AS $$
DECLARE
    lot onceward.lots;
BEGIN
    IF expires_at IS NULL OR amount = 0 THEN
        a := onceward.add_lasting(a, amount);
        RETURN;
    END IF;
    INSERT INTO onceward.lots (entry_id, account, unit, expires_at, amount)
    VALUES (entry, a.account, a.unit, earn.expires_at, earn.amount) RETURNING * INTO lot;
    a := onceward.fill_lot(a, entry, lot, amount, now);
END $$;


--
-- Name: encode_answer(integer, bytea[], bytea); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.encode_answer(status integer, headers bytea[], body bytea) RETURNS bytea
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN (
        SELECT CASE WHEN body IS NULL THEN '\x0100'::bytea ELSE '\x0101' END || int2send(status::smallint)
            || int4send(count(*)::integer)
            || coalesce(string_agg(
                int4send(length(name)) || convert_to(name, 'UTF8') || int4send(length(value)) || value, '' ORDER BY place
            ), '')
            || coalesce(body, '')
        FROM onceward.each_header(headers)
        WHERE name NOT IN (
            'connection', 'content-length', 'keep-alive', 'proxy-authenticate', 'set-cookie', 'te', 'trailer',
            'transfer-encoding', 'upgrade'
        )
    );
END $$;


--
-- Name: enqueue(text, text, jsonb, text, text, timestamp with time zone, text, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.enqueue(type text, event_id text, payload jsonb, recipient text DEFAULT ''::text, ordering_key text DEFAULT NULL::text, not_before timestamp with time zone DEFAULT NULL::timestamp with time zone, traceparent text DEFAULT NULL::text, tracestate text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
DECLARE
    digest bytea := onceward.payload_digest(payload);
    now bigint := onceward.now_ms();
    due bigint := now;
    effect_key text := onceward.key_part(onceward.checked('effect type', type, 100)) || ':'
        || onceward.key_part(onceward.checked('event id', event_id, 500));
    effect_id bigint;
BEGIN
    IF recipient <> '' THEN
        effect_key := effect_key || ':' || onceward.key_part(onceward.checked('recipient', recipient, 255));
    END IF;
    IF ordering_key IS NOT NULL THEN
        PERFORM onceward.lock_ordering_key(onceward.checked('ordering key', ordering_key, 255));
    END IF;
    IF not_before IS NOT NULL THEN
        due := greatest(now, (date_part('epoch', not_before) * 1000)::bigint);
    END IF;
    IF traceparent IS NOT NULL THEN
        traceparent := substring(traceparent FROM '^00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$');
    END IF;
    IF tracestate IS NOT NULL
        AND (traceparent IS NULL OR octet_length(tracestate) > 512 OR tracestate COLLATE "C" !~ '^[ -~]+$')
    THEN
        tracestate := NULL;
    END IF;

    INSERT INTO onceward.effect_keys
        (key, type, event_id, recipient, ordering_key, payload, payload_digest, created_at, traceparent, tracestate)
    VALUES (effect_key, enqueue.type, enqueue.event_id, coalesce(enqueue.recipient, ''), enqueue.ordering_key,
        enqueue.payload, digest, now, enqueue.traceparent, enqueue.tracestate)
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
-- Name: exact_balance(text, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.exact_balance(account text, unit text DEFAULT 'points'::text) RETURNS numeric
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
BEGIN
    RETURN coalesce((
        SELECT onceward.in_units(onceward.unexpired(b, onceward.clock_ms()), b.decimals) FROM onceward.balances AS b
        WHERE b.account = onceward.checked('account', $1, 255) AND b.unit = onceward.checked('unit', $2, 100)
    ), 0);
END $_$;


--
-- Name: expire(onceward.balances, bigint, bigint); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.expire(INOUT a onceward.balances, now bigint, not_before bigint DEFAULT 0) RETURNS onceward.balances
    LANGUAGE plpgsql
    AS $$
DECLARE
    lot onceward.lots;
    entry bigint;
BEGIN
    IF a.next_expiry IS NULL OR a.next_expiry > now THEN
        RETURN;
    END IF;
    FOR lot IN SELECT * FROM onceward.open_lots(a) LOOP
        a.next_expiry := lot.expires_at;
        a.next_lot := lot.id;
        IF lot.expires_at > now THEN
            RETURN;
        END IF;
        INSERT INTO onceward.entries (origin, account, unit, amount, created_at)
        VALUES ('expiry', a.account, a.unit, -lot.remaining, greatest(lot.expires_at, not_before)) RETURNING id INTO entry;
        PERFORM onceward.move_lot(entry, lot.id, -lot.remaining, lot.remaining);
        a.balance := a.balance - lot.remaining;
    END LOOP;
    a.next_expiry := NULL;
END $$;


--
-- Name: expire_accounts(bigint); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.expire_accounts(most bigint) RETURNS bigint
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    now bigint := onceward.clock_ms();
    a onceward.balances;
    done bigint := 0;
BEGIN
    FOR a IN
        SELECT * FROM onceward.balances WHERE (account, unit) IN (
            SELECT account, unit FROM onceward.lots WHERE remaining > 0 AND expires_at <= now ORDER BY expires_at LIMIT most
        ) FOR UPDATE SKIP LOCKED
    LOOP
        PERFORM onceward.save_account(onceward.expire(a, now));
        done := done + 1;
    END LOOP;
    RETURN done;
END $$;


--
-- Name: lots; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.lots (
    id bigint NOT NULL,
    entry_id bigint NOT NULL,
    expires_at bigint NOT NULL,
    amount bigint NOT NULL,
    remaining bigint DEFAULT 0 NOT NULL,
    expired bigint DEFAULT 0 NOT NULL,
    owed bigint DEFAULT 0 NOT NULL,
    owed_until bigint DEFAULT 0 NOT NULL,
    account text NOT NULL COLLATE pg_catalog."C",
    unit text NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT lots_remaining_check CHECK ((remaining >= 0))
);


--
-- Name: fill_lot(onceward.balances, bigint, onceward.lots, bigint, bigint); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.fill_lot(INOUT a onceward.balances, entry bigint, lot onceward.lots, amount bigint, now bigint) RETURNS onceward.balances
    LANGUAGE plpgsql
    AS $$
DECLARE
    kept bigint := CASE WHEN lot.expires_at > now THEN amount + least(a.balance, 0) ELSE amount END;
BEGIN
    a := onceward.add_lasting(a, amount);
    IF kept > 0 THEN
        PERFORM onceward.move_lot(entry, lot.id, kept);
        IF a.next_expiry IS NULL OR (lot.expires_at, lot.id) < (a.next_expiry, a.next_lot) THEN
            a.next_expiry := lot.expires_at;
            a.next_lot := lot.id;
        END IF;
        a := onceward.expire(a, now, now);
    END IF;
END $$;


--
-- Name: first_caller_of(text, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.first_caller_of(key text, scope text) RETURNS bytea
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $_$
DECLARE
    first bytea;
BEGIN
    SELECT r.first_caller INTO first FROM onceward.request_keys AS r
    WHERE r.key = $1 AND r.scope = $2 AND r.by_credential ORDER BY r.fingerprint LIMIT 1;
    IF NOT FOUND THEN
        SELECT r.first_caller INTO first FROM onceward.request_keys AS r
        WHERE r.key = $1 AND r.scope = $2 AND r.first_caller IS NOT NULL;
    END IF;
    RETURN first;
END $_$;


--
-- Name: forget_refusal(text, text, text, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.forget_refusal(consumer text, event_id text, operator text, reason text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
BEGIN
    PERFORM onceward.check_text('operator', operator, 100), onceward.check_text('reason', reason, 2000);
    DELETE FROM onceward.event_marks AS m WHERE m.consumer = $1 AND m.event_id = $2 AND m.refused;
    IF NOT FOUND THEN
        RAISE invalid_parameter_value USING MESSAGE = format('%L has not refused the event %L', consumer, event_id);
    END IF;
    INSERT INTO onceward.audit (at, operator, action, target, reason, detail)
    VALUES (onceward.now_ms(), $3, 'events.forget_refusal', $2, $4, $1);
END $_$;


--
-- Name: give_back(onceward.balances, bigint, onceward.entries, numeric, numeric, bigint, bigint); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.give_back(INOUT a onceward.balances, entry bigint, e onceward.entries, undone numeric, amount numeric, expires_at bigint, now bigint) RETURNS onceward.balances
    LANGUAGE plpgsql
    AS $$
DECLARE
    share record;
    repaid bigint;
    lasting numeric := amount;
    renewed bigint := 0;
BEGIN
    FOR share IN SELECT * FROM onceward.parts_to_undo(e, undone, amount) LOOP
        repaid := least(share.part, (share.lot).owed);
        UPDATE onceward.lots SET owed = owed - repaid, owed_until = CASE WHEN owed > repaid THEN owed_until ELSE 0 END
        WHERE id = (share.lot).id AND repaid > 0;
        lasting := lasting - share.part;
        IF (share.lot).owed_until = 9223372036854775807 THEN
            lasting := lasting + repaid;
        ELSIF (share.lot).owed_until <= now AND expires_at IS NOT NULL THEN
            renewed := renewed + repaid;
        ELSE
            a := onceward.earn(a, entry, repaid, (share.lot).owed_until, now);
        END IF;
        IF (share.lot).expires_at <= now AND expires_at IS NOT NULL THEN
            renewed := renewed + share.part - repaid;
        ELSE
            a := onceward.fill_lot(a, entry, share.lot, share.part - repaid, now);
        END IF;
    END LOOP;
    a := onceward.add_lasting(onceward.earn(a, entry, renewed, expires_at, now), lasting);
END $$;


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
    EXECUTE format('GRANT SELECT ON onceward.effects, onceward.ledger_entries, onceward.audit_log, '
        'onceward.ledger_lots, onceward.migrations TO %I', grantee);
    EXECUTE format('GRANT EXECUTE ON FUNCTION onceward.balance, onceward.exact_balance TO %I', grantee);
    IF level <> 'read' THEN
        EXECUTE format('GRANT EXECUTE ON FUNCTION onceward.receive, onceward.enqueue, onceward.post, '
            'onceward.reverse, onceward.recompute, onceward.set_aside, onceward.confirm, onceward.sweep, '
            'onceward.refund, onceward.transfer, onceward.declare_unit TO %I', grantee);
        EXECUTE format('GRANT EXECUTE ON FUNCTION onceward.claim_request, onceward.renew_request, '
            'onceward.complete_request, onceward.release_request, onceward.abandon_request TO %I', grantee);
    END IF;
    IF level = 'service' THEN
        EXECUTE format('GRANT EXECUTE ON FUNCTION onceward.forget_refusal TO %I', grantee);
        EXECUTE format('GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA onceward TO %I', grantee);
        EXECUTE format('GRANT USAGE ON ALL SEQUENCES IN SCHEMA onceward TO %I', grantee);
        -- And on what later migrations add.
        EXECUTE format('ALTER DEFAULT PRIVILEGES IN SCHEMA onceward '
            'GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO %I', grantee);
        EXECUTE format('ALTER DEFAULT PRIVILEGES IN SCHEMA onceward GRANT USAGE ON SEQUENCES TO %I', grantee);
    END IF;
END $$;


--
-- Name: in_units(numeric, bigint); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.in_units(steps numeric, decimals bigint) RETURNS numeric
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT trim_scale(steps * ('1e-' || decimals)::numeric)
$$;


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
    answer bytea,
    particulars bytea,
    first_caller bytea
);


--
-- Name: judge_request(onceward.request_keys, bigint, bytea, bytea, text, text, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.judge_request(rival onceward.request_keys, now bigint, fingerprint bytea, particulars bytea, on_mismatch text, on_duplicate text, on_unknown text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE
    AS $$
DECLARE
    lapsed boolean := coalesce(rival.expires_at, rival.lease_until) <= now;
    changed boolean := rival.fingerprint <> fingerprint;
    comparable boolean := length(rival.particulars) >= 50 AND substr(rival.particulars, 1, 1) = '\x01';
    is_error boolean := substr(rival.answer, 1, 1) = '\x01' AND substr(rival.answer, 3, 2) >= int2send(400::smallint);
BEGIN
    RETURN CASE
        WHEN lapsed AND (rival.expires_at IS NOT NULL OR rival.harmless) THEN 'evict'
        WHEN changed AND on_mismatch = 'reject' THEN
            -- A fingerprint of another version may differ for the same request.
            CASE WHEN get_byte(rival.fingerprint, 0) = get_byte(fingerprint, 0) THEN 'key_reused' ELSE 'unknown' END
        WHEN comparable AND substr(rival.particulars, 15, 24) <> substr(particulars, 15, 24) THEN 'destination_changed'
        WHEN comparable AND substr(rival.particulars, 3, 12) <> substr(particulars, 3, 12) THEN 'credential_changed'
        WHEN rival.answer IS NOT NULL THEN
            CASE WHEN on_duplicate = 'reject' AND NOT is_error THEN 'already_done' ELSE 'replay' END
        WHEN NOT lapsed THEN 'in_flight'
        WHEN on_unknown = 'repeat' AND NOT changed THEN 'evict'
        ELSE 'unknown'
    END;
END $$;


--
-- Name: keep_money_and_pause(); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.keep_money_and_pause() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    IF OLD.policy::jsonb @> '{"money": true}' AND NOT NEW.policy::jsonb @> '{"money": true}' THEN
        IF NEW.policy::jsonb @> '{"on_unknown": "repeat"}' THEN
            RAISE invalid_parameter_value USING MESSAGE =
                'it is marked as money, so it cannot be repeated when in doubt; `onceward effects clear-money` removes the mark';
        END IF;
        NEW.policy := jsonb_set(NEW.policy::jsonb, '{money}', 'true')::text;
    END IF;
    IF EXISTS (SELECT FROM onceward.providers WHERE name = OLD.provider AND paused)
        AND NOT EXISTS (SELECT FROM onceward.providers WHERE name = NEW.provider AND paused)
    THEN
        IF EXISTS (SELECT FROM onceward.effect_types WHERE provider = NEW.provider) THEN
            RAISE invalid_parameter_value USING MESSAGE =
                'it would move from a paused provider to a running one; resume the old provider, or pause the new provider';
        END IF;
        INSERT INTO onceward.providers VALUES (NEW.provider, true) ON CONFLICT (name) DO UPDATE SET paused = true;
        INSERT INTO onceward.audit (at, operator, action, target, reason, detail) VALUES (onceward.now_ms(), 'onceward',
            'providers.pause', NEW.provider, 'it took over ' || NEW.type || ' from the paused ' || OLD.provider, '');
    END IF;
    RETURN NEW;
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
-- Name: lock_account(text, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.lock_account(account text, unit text) RETURNS onceward.balances
    LANGUAGE sql
    AS $_$
    INSERT INTO onceward.balances AS b (account, unit, decimals)
    VALUES (
        onceward.checked('account', $1, 255), onceward.checked('unit', $2, 100),
        coalesce((SELECT u.decimals FROM onceward.units AS u WHERE u.unit = $2), 0)
    )
    ON CONFLICT ON CONSTRAINT balances_pkey DO UPDATE SET balance = b.balance
    RETURNING b.*
$_$;


--
-- Name: lock_ordering_key(text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.lock_ordering_key(ordering_key text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO onceward.ordering_locks VALUES (ordering_key) ON CONFLICT DO NOTHING;
END $$;


--
-- Name: lock_request_keys(text[]); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.lock_request_keys(keys text[]) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE serialization_failure USING MESSAGE = 'request keys must be claimed under READ COMMITTED';
    END IF;
    RETURN count(pg_advisory_xact_lock(hashtextextended(key, 0))) FROM (SELECT unnest(keys)) AS batch(key);
END $$;


--
-- Name: lock_sides(text, text, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.lock_sides(account text, other_account text, unit text) RETURNS onceward.balances[]
    LANGUAGE plpgsql
    AS $$
DECLARE
    sides onceward.balances[];
BEGIN
    IF other_account COLLATE "C" < account THEN
        sides[2] := onceward.lock_account(other_account, unit);
    END IF;
    sides[1] := onceward.lock_account(account, unit);
    IF other_account COLLATE "C" > account THEN
        sides[2] := onceward.lock_account(other_account, unit);
    END IF;
    RETURN sides;
END $$;


--
-- Name: meet_first_record(); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.meet_first_record() RETURNS trigger
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    PERFORM onceward.lock_request_keys(ARRAY[NEW.key]);
    IF NOT NEW.by_credential THEN
        RETURN NEW;
    END IF;
    NEW.first_caller := onceward.first_caller_of(NEW.key, NEW.scope);
    PERFORM FROM onceward.request_keys
    WHERE key = NEW.key AND scope = NEW.scope AND caller = NEW.first_caller
        AND fingerprint = NEW.fingerprint AND first_caller IS NOT NULL;
    RETURN CASE WHEN NOT FOUND THEN NEW END;
END $$;


--
-- Name: move_lot(bigint, bigint, bigint, bigint); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.move_lot(entry bigint, lot bigint, change bigint, expiring bigint DEFAULT 0) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE onceward.lots SET remaining = remaining + change, expired = expired + expiring WHERE id = lot;
    INSERT INTO onceward.lot_moves VALUES (entry, lot, change);
END $$;


--
-- Name: note_closing(); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.note_closing() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    IF NEW.state IN ('retried', 'dismissed') THEN
        INSERT INTO onceward.closed_events VALUES (NEW.id, onceward.now_ms(), OLD.state = 'conflict')
        ON CONFLICT (id) DO UPDATE SET closed_at = excluded.closed_at;
    ELSE
        DELETE FROM onceward.closed_events WHERE id = NEW.id;
    END IF;
    RETURN NULL;
END $$;


--
-- Name: open_lots(onceward.balances); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.open_lots(a onceward.balances) RETURNS SETOF onceward.lots
    LANGUAGE sql STABLE
    AS $$
    SELECT * FROM onceward.lots AS l
    WHERE l.account = a.account AND l.unit = a.unit AND l.remaining > 0 AND (l.expires_at, l.id) >= (a.next_expiry, a.next_lot)
    ORDER BY l.expires_at, l.id
$$;


--
-- Name: overdraws(numeric, numeric); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.overdraws(balance numeric, amount numeric) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT amount < 0 AND balance + amount < 0
$$;


--
-- Name: parts_to_undo(onceward.entries, numeric, numeric); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.parts_to_undo(e onceward.entries, undone numeric, amount numeric) RETURNS TABLE(lot onceward.lots, part bigint)
    LANGUAGE sql STABLE
    AS $_$
    SELECT l, part::bigint FROM (
        SELECT l, size, sum(size) OVER (ORDER BY (l).expires_at, (l).id) AS upto FROM (
            SELECT l, l.amount AS size FROM onceward.lots AS l WHERE l.entry_id = e.id AND e.amount > 0
            UNION ALL
            SELECT l, -m.amount FROM onceward.lot_moves AS m JOIN onceward.lots AS l ON l.id = m.lot_id
            WHERE m.entry_id = e.id AND e.amount < 0
        ) AS sizes
    ) AS running, LATERAL (SELECT abs(e.amount::numeric) - $2 AS top) AS t,
        LATERAL (SELECT least(upto, top) - greatest(upto - size, top - $3) AS part) AS p
    WHERE part > 0 ORDER BY upto
$_$;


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
-- Name: positive(numeric); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.positive(amount numeric) RETURNS numeric
    LANGUAGE plpgsql IMMUTABLE
    AS $$
BEGIN
    IF amount IS NULL OR amount <= 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('the amount must be positive, but is %s', coalesce(amount::text, 'NULL'));
    END IF;
    RETURN amount;
END $$;


--
-- Name: positive_ms(text, interval); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.positive_ms(what text, span interval) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE
    AS $$
BEGIN
    IF span IS NULL OR span <= interval '0' THEN
        RAISE invalid_parameter_value USING MESSAGE = format('%s must be longer than zero', what);
    END IF;
    RETURN ceil(date_part('epoch', span) * 1000);
END $$;


--
-- Name: post(text, text, text, numeric, text, timestamp with time zone, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.post(type text, event_id text, account text, amount numeric, unit text DEFAULT 'points'::text, expires_at timestamp with time zone DEFAULT NULL::timestamp with time zone, memo text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    change bigint := CASE WHEN scale(amount) = 0 AND abs(amount) <= 9223372036854775807 THEN amount END;
    held bigint;
    is_new boolean;
    is_refused boolean;
    result text;
BEGIN
    IF change IS NOT NULL AND expires_at IS NULL AND memo IS NULL THEN
        -- Most entries are posted, so the write that locks the balance also adds the amount, if the sum fits.
        INSERT INTO onceward.balances AS b (account, unit, balance)
        VALUES (onceward.checked('account', post.account, 255), onceward.checked('unit', post.unit, 100), change)
        ON CONFLICT ON CONSTRAINT balances_pkey DO UPDATE SET balance = b.balance + change
        WHERE b.checked_balance IS NULL AND b.balance + amount BETWEEN -9223372036854775808 AND 9223372036854775807
        RETURNING b.balance - change, xmax = 0 INTO held, is_new;
    END IF;
    -- Only a new balance has to ask for its unit's decimal places.
    IF is_new THEN
        IF EXISTS (SELECT FROM onceward.units AS u WHERE u.unit = post.unit) THEN
            DELETE FROM onceward.balances AS b WHERE b.account = post.account AND b.unit = post.unit;
            held := NULL;
        END IF;
    END IF;
    IF held IS NOT NULL THEN
        is_refused := onceward.overdraws(held, amount);
        INSERT INTO onceward.entries (origin, type, event_id, account, unit, amount, refused)
        VALUES (
            'post', onceward.checked('entry type', post.type, 100), onceward.checked('event id', post.event_id, 500),
            post.account, post.unit, change, is_refused
        )
        ON CONFLICT DO NOTHING;
        IF FOUND AND NOT is_refused THEN
            RETURN 'posted';
        END IF;
        result := CASE WHEN FOUND THEN 'refused' END;
        UPDATE onceward.balances AS b SET balance = held WHERE b.account = post.account AND b.unit = post.unit;
        result := coalesce(result, (
            SELECT onceward.result_of_repeat(e, post.account, post.unit, post.amount) FROM onceward.entries AS e
            WHERE e.type = post.type AND e.event_id = post.event_id AND e.origin = 'post'
        ));
    END IF;
    RETURN coalesce(result, onceward.post_entry(type, event_id, account, amount, unit, expires_at, memo, false));
END $$;


--
-- Name: post_all(text[], text[], bigint[], bigint[], text[], text[], bigint[], bigint[], boolean[]); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.post_all(accounts text[], units text[], expected_changes bigint[], group_starts bigint[], types text[], event_ids text[], slots bigint[], amounts bigint[], may_overdraw boolean[]) RETURNS text[]
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    written bigint[];
    held numeric[];
    results text[];
    stopped_group bigint;
    new_slots bigint[];
BEGIN
    IF EXISTS (SELECT FROM onceward.units AS u WHERE u.unit = ANY (post_all.units)) THEN
        RETURN NULL;
    END IF;
    -- Creates or locks each balance, and adds the expected change in the same write. Only a row that was just inserted
    -- has no xmax. FULL rules out a nested loop.
    WITH locked AS (
        INSERT INTO onceward.balances AS b (account, unit, balance) SELECT * FROM unnest(accounts, units, expected_changes)
        ON CONFLICT (account, unit) DO UPDATE SET balance = b.balance + excluded.balance WHERE b.checked_balance IS NULL
        RETURNING account, unit, balance, xmax = 0 AS is_new
    )
    SELECT array_agg(balance ORDER BY slot), array_agg(balance - change ORDER BY slot), array_agg(slot) FILTER (WHERE is_new)
    INTO written, held, new_slots
    FROM locked FULL JOIN unnest(accounts, units, expected_changes) WITH ORDINALITY AS given(account, unit, change, slot)
        USING (account, unit);

    results := ARRAY(
        SELECT (
            SELECT coalesce(onceward.result_of_repeat(e, accounts[slots[place]], units[slots[place]], amounts[place]), 'reversed')
            FROM onceward.entries AS e WHERE type = types[place] AND event_id = event_ids[place] AND origin = 'post'
        )
        FROM generate_subscripts(types, 1) AS place
    );

    IF array_position(written, NULL) IS NOT NULL OR 'reversed' = ANY (results) THEN
        UPDATE onceward.balances SET balance = held[slot] FROM generate_subscripts(accounts, 1) AS slot
        WHERE written[slot] <> held[slot] AND account = ANY (ARRAY[accounts[slot]]) AND unit = units[slot];
        RETURN NULL;
    END IF;

    FOR n IN 1..cardinality(types) LOOP
        IF group_starts[n] = stopped_group THEN
            results[n] := NULL;
        ELSIF results[n] IS NULL AND NOT may_overdraw[n] AND onceward.overdraws(held[slots[n]], amounts[n]) THEN
            results[n] := 'refused';
        ELSIF results[n] IS NULL THEN
            results[n] := 'posted';
            held[slots[n]] := onceward.whole('balance', held[slots[n]] + amounts[n]);
        END IF;
        IF results[n] IN ('refused', 'conflict') THEN
            stopped_group := group_starts[n];
            FOR earlier IN stopped_group..n - 1 LOOP
                IF results[earlier] = 'posted' THEN
                    held[slots[earlier]] := held[slots[earlier]] - amounts[earlier];
                END IF;
                results[earlier] := NULL;
            END LOOP;
        END IF;
    END LOOP;

    -- This fails if another transaction has just posted one of the entries to another account.
    INSERT INTO onceward.entries (origin, type, event_id, account, unit, amount)
    SELECT 'post', types[place], event_ids[place], accounts[slots[place]], units[slots[place]], amounts[place]
    FROM unnest(array_positions(results, 'posted')) AS place;
    UPDATE onceward.balances SET balance = held[slot] FROM generate_subscripts(accounts, 1) AS slot
    WHERE written[slot] <> held[slot] AND account = ANY (ARRAY[accounts[slot]]) AND unit = units[slot];

    -- A group that was stopped leaves no new account behind. No other transaction has seen these rows.
    IF stopped_group IS NOT NULL THEN
        DELETE FROM onceward.balances AS b USING unnest(new_slots) AS slot
        WHERE b.account = ANY (ARRAY[accounts[slot]]) AND b.unit = units[slot]
            AND (SELECT true FROM onceward.entries AS e WHERE e.account = b.account AND e.unit = b.unit LIMIT 1) IS NULL;
    END IF;
    RETURN results;
END $$;


--
-- Name: post_entry(text, text, text, numeric, text, timestamp with time zone, text, boolean); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.post_entry(type text, event_id text, account text, amount numeric, unit text, expires_at timestamp with time zone, memo text, may_overdraw boolean) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    d onceward.entry_details := onceward.details(memo, expires_at);
    a onceward.balances := onceward.lock_account(account, unit);
    change bigint := onceward.steps(a, 'amount', amount);
    now bigint := onceward.clock_ms();
    call record;
BEGIN
    IF change < 0 AND expires_at IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'only a credit or a refund can have an expires_at';
    END IF;
    a := onceward.expire(a, now);
    call := onceward.begin_call(a, type, event_id, change, d, now, NOT may_overdraw AND onceward.overdraws(a.balance, change));
    IF call.result = 'reversed' THEN
        PERFORM onceward.append(a, 'reversal', type, event_id, onceward.whole('amount', -change::numeric), NULL, now);
    ELSIF call.result IS NULL AND change < 0 THEN
        a := onceward.spend(a, call.entry, -change::numeric);
    ELSIF call.result IS NULL THEN
        a := onceward.earn(a, call.entry, change, d.expires_at, now);
    END IF;
    PERFORM onceward.save_account(a);
    RETURN coalesce(call.result, 'posted');
END $$;


--
-- Name: posted(text, text, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.posted(type text, event_id text, origin text DEFAULT 'post'::text) RETURNS onceward.entries
    LANGUAGE sql STABLE
    AS $_$
    SELECT * FROM onceward.entries AS e WHERE e.type = $1 AND e.event_id = $2 AND e.origin = $3
$_$;


--
-- Name: receive(text, text, interval); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.receive(consumer text, event_id text, keep_for interval DEFAULT NULL::interval) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
DECLARE
    now bigint := onceward.now_ms();
    expiry bigint;
    setting text;
BEGIN
    IF keep_for IS NOT NULL THEN
        expiry := now + onceward.positive_ms('keep_for', keep_for);
    END IF;
    -- Under SET CONSTRAINTS ALL IMMEDIATE the trigger below fires in the INSERT, and must not mistake that for the
    -- commit.
    setting := set_config('onceward.received_in', '', true);
    INSERT INTO onceward.event_marks (consumer, event_id, accepted_at, expires_at)
    VALUES (onceward.checked('consumer', $1, 100), onceward.checked('event id', $2, 500), now, expiry)
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        -- The mark may have expired.
        PERFORM onceward.receive_all(consumer, ARRAY[event_id], NULL, NULL, expiry - now);
    END IF;
    setting := set_config('onceward.received_in', date_part('epoch', statement_timestamp())::text, true);
    RETURN FOUND;
END $_$;


--
-- Name: receive_all(text, text[], bigint[], bigint[], bigint); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.receive_all(consumer_name text, event_ids text[], rule_digests bigint[], write_digests bigint[], window_ms bigint) RETURNS SETOF text
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    marked bigint;
BEGIN
    RETURN QUERY INSERT INTO onceward.event_marks AS m (consumer, event_id, rules, writes, accepted_at, expires_at)
    SELECT DISTINCT ON (id COLLATE "C") consumer_name, id, rules, writes, onceward.now_ms(), onceward.now_ms() + window_ms
    FROM unnest(event_ids, rule_digests, write_digests) WITH ORDINALITY AS batch(id, rules, writes, place)
    ORDER BY id COLLATE "C", place
    ON CONFLICT ON CONSTRAINT event_marks_pkey DO UPDATE
    SET accepted_at = excluded.accepted_at, expires_at = excluded.expires_at, refused = false,
        rules = excluded.rules, writes = excluded.writes
    WHERE m.expires_at <= excluded.accepted_at
    RETURNING m.event_id;
    GET DIAGNOSTICS marked = ROW_COUNT;
    IF marked < cardinality(event_ids) THEN
        INSERT INTO onceward.tallies (name, label, amount)
        VALUES ('duplicate_events', consumer_name, cardinality(event_ids) - marked);
    END IF;
END $$;


--
-- Name: recompute(text, text, numeric, numeric, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.recompute(account text, subject text, run numeric, total numeric, unit text DEFAULT 'points'::text) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $_$
DECLARE
    a onceward.balances := onceward.lock_account(account, unit);
    now bigint := onceward.clock_ms();
    latest onceward.subjects;
    difference bigint;
    entry bigint;
BEGIN
    PERFORM onceward.check_text('subject', subject, 255), onceward.whole('run', run);
    total := onceward.steps(a, 'total', total);
    SELECT * INTO latest FROM onceward.subjects AS s WHERE s.account = $1 AND s.unit = $5 AND s.subject = $2;
    IF run < latest.run THEN
        RETURN 'stale';
    ELSIF run = latest.run THEN
        RETURN CASE WHEN total = latest.total THEN 'unchanged' ELSE 'conflict' END;
    END IF;
    INSERT INTO onceward.subjects (account, unit, subject, run, total) VALUES ($1, $5, $2, $3, $4)
    ON CONFLICT ON CONSTRAINT subjects_pkey DO UPDATE SET run = excluded.run, total = excluded.total;
    difference := onceward.whole('difference', total - coalesce(latest.total, 0));
    a := onceward.expire(a, now);
    IF difference <> 0 THEN
        INSERT INTO onceward.entries (origin, account, unit, subject, run, amount, created_at)
        VALUES ('recompute', $1, $5, $2, $3, difference, now) RETURNING id INTO entry;
        a := CASE WHEN difference > 0 THEN onceward.add_lasting(a, difference)
            ELSE onceward.take_back_lasting(a, entry, -difference::numeric) END;
    END IF;
    PERFORM onceward.save_account(a);
    RETURN CASE WHEN difference = 0 THEN 'unchanged' ELSE 'posted' END;
END $_$;


--
-- Name: refund(text, text, text, text, numeric, timestamp with time zone, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.refund(type text, event_id text, of_type text, of_event_id text, amount numeric, expires_at timestamp with time zone DEFAULT NULL::timestamp with time zone, memo text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    d onceward.entry_details := onceward.details(memo, expires_at);
    first onceward.entries :=
        onceward.posted(onceward.checked('entry type', of_type, 100), onceward.checked('event id', of_event_id, 500));
BEGIN
    PERFORM onceward.check_text('entry type', type, 100), onceward.check_text('event id', event_id, 500), onceward.positive(amount);
    IF first.refused IS FALSE THEN
        RETURN onceward.undo(first, type, event_id, amount, d);
    END IF;
    RETURN CASE WHEN (onceward.posted(type, event_id)).account <> '' THEN 'conflict' ELSE 'missing' END;
END $$;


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
-- Name: refuse_lone_mark(); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.refuse_lone_mark() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
BEGIN
    IF current_setting('onceward.received_in', true) IS DISTINCT FROM date_part('epoch', statement_timestamp())::text THEN
        RETURN NULL;
    END IF;
    -- One check is enough, however many marks there are.
    PERFORM set_config('onceward.received_in', '', true);
    IF coalesce(current_query(), '') !~* '^\s*(begin|start)\M|(\mcommit(\s+\w+)?|;\s*end)[\s;]*$' AND NOT EXISTS (
        SELECT FROM pg_locks AS held JOIN pg_class AS relation ON relation.oid = held.relation
        WHERE held.pid = pg_backend_pid() AND held.mode NOT IN ('AccessShareLock', 'RowShareLock')
            AND relation.relkind IN ('r', 'p', 'f') AND relation.oid NOT IN (TG_RELID, 'onceward.tallies'::regclass)
    ) THEN
        RAISE no_active_sql_transaction USING MESSAGE =
            'onceward.receive was the whole transaction, so a crash before your own writes would lose the event. '
            'Nothing was marked. Turn autocommit off, or put onceward.receive and your writes between BEGIN and COMMIT';
    END IF;
    RETURN NULL;
END $_$;


--
-- Name: release_request(text, text, bytea, bigint); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.release_request(key text, scope text, caller bytea, token bigint) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
BEGIN
    DELETE FROM onceward.request_keys AS r
    WHERE (r.key, r.scope, r.caller, r.token) = (key, scope, caller, token) AND r.answer IS NULL;
    RETURN FOUND;
END $$;


--
-- Name: renew_request(text, text, bytea, bigint, interval); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.renew_request(key text, scope text, caller bytea, token bigint, lease interval DEFAULT '00:00:30'::interval) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
DECLARE
    until bigint := onceward.now_ms() + onceward.positive_ms('lease', lease);
BEGIN
    UPDATE onceward.request_keys AS r
    SET lease_until = until, deadline = CASE WHEN r.harmless THEN r.deadline ELSE greatest(r.deadline, until) END
    WHERE (r.key, r.scope, r.caller, r.token) = (key, scope, caller, token) AND r.answer IS NULL
        AND r.lease_until <> 0 AND (NOT r.harmless OR onceward.now_ms() < r.deadline);
    RETURN FOUND;
END $$;


--
-- Name: request_ending(boolean, integer, bytea[], boolean); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.request_ending(transactional boolean, status integer, headers bytea[], threw boolean) RETURNS text
    LANGUAGE plpgsql IMMUTABLE
    AS $_$
BEGIN
    RETURN CASE
        WHEN status IN (401, 403, 408, 425, 429) OR EXISTS (
            SELECT FROM onceward.each_header(headers)
            WHERE (name = 'retry-after' AND status = 503)
                OR (name = 'onceward-release' AND encode(value, 'escape') ~* '^\s*true\s*$')
        ) THEN 'released'
        WHEN status BETWEEN 400 AND 499 THEN 'saved'
        WHEN transactional AND (threw OR status BETWEEN 500 AND 599) THEN 'released'
        WHEN threw OR status BETWEEN 502 AND 504 OR status BETWEEN 512 AND 599 THEN 'unknown'
        ELSE 'saved'
    END;
END $_$;


--
-- Name: request_particulars(text, bytea); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.request_particulars(host text, fingerprint bytea) RETURNS bytea
    LANGUAGE plpgsql STABLE
    AS $_$
DECLARE
    name text := lower(rtrim(split_part(host, ':', 1), '.') COLLATE "C");
    site bytea := CASE
        WHEN name !~ '^(\[.*|[0-9.]*|localhost)$' THEN onceward.digest_of('site', '', convert_to(name, 'UTF8'))
        ELSE onceward.digest_of('site', '')
    END;
BEGIN
    -- The last part serves only to follow redirects, which these functions do not.
    RETURN '\x0100'::bytea || substr(onceward.digest_of('headers'), 2, 12) || substr(site, 2, 12)
        || substr(onceward.digest_of('mount', ''), 2, 12) || substr(fingerprint, 2, 12);
END $_$;


--
-- Name: result_of_repeat(onceward.entries, text, text, numeric, bigint, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.result_of_repeat(first onceward.entries, account text, unit text, amount numeric, undoes bigint DEFAULT NULL::bigint, counterpart text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    d onceward.entry_details;
BEGIN
    SELECT * INTO d FROM onceward.entry_details WHERE id = first.id;
    RETURN CASE
        WHEN first.account = '' THEN NULL
        WHEN (first.account, first.unit, coalesce(d.undone, first.amount), d.undoes, d.counterpart)
            IS DISTINCT FROM (account, unit, amount, undoes, counterpart) THEN 'conflict'
        WHEN first.refused THEN 'refused'
        ELSE 'duplicate'
    END;
END $$;


--
-- Name: reverse(text, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.reverse(type text, event_id text) RETURNS text
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    SELECT onceward.reverse_entry(type, event_id, true)
$$;


--
-- Name: reverse_entry(text, text, boolean); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.reverse_entry(type text, event_id text, remembers boolean) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $_$
DECLARE
    first onceward.entries;
BEGIN
    PERFORM onceward.check_text('entry type', type, 100), onceward.check_text('event id', event_id, 500);
    IF remembers THEN
        IF current_setting('synchronous_commit') = 'off' THEN
            PERFORM set_config('synchronous_commit', 'on', true);
        END IF;
        INSERT INTO onceward.entries (origin, type, event_id, account, unit, amount, refused)
        VALUES ('post', $1, $2, '', '', 0, true) ON CONFLICT DO NOTHING;
    END IF;
    first := onceward.posted(type, event_id);
    RETURN CASE WHEN first.refused IS FALSE THEN onceward.undo(first, type, event_id, NULL, NULL) ELSE 'missing' END;
END $_$;


--
-- Name: save_account(onceward.balances); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.save_account(a onceward.balances) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE onceward.balances AS b SET balance = a.balance, next_expiry = a.next_expiry, next_lot = a.next_lot,
        checked_balance = CASE WHEN a.next_expiry IS NOT NULL OR a.decimals > 0 THEN a.balance END
    WHERE b.account = a.account AND b.unit = a.unit;
END $$;


--
-- Name: set_aside(text, text, text, text, bytea, jsonb, interval); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.set_aside(consumer text, event_id text, state text, reason text, body bytea, headers jsonb DEFAULT '{}'::jsonb, keep_for interval DEFAULT NULL::interval) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
DECLARE
    pairs text;
    identity bytea;
BEGIN
    PERFORM onceward.check_text('consumer', consumer, 100);
    IF event_id IS NOT NULL THEN
        PERFORM onceward.check_text('event id', event_id, 500);
    END IF;
    IF state IS NULL OR state NOT IN ('rejected', 'refused') THEN
        RAISE invalid_parameter_value USING MESSAGE = format('the state is %L; use rejected or refused', state);
    ELSIF reason IS NULL OR body IS NULL OR jsonb_typeof(headers) IS DISTINCT FROM 'object' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'give a reason, a body, and the headers as a JSON object';
    END IF;

    IF state = 'refused' THEN
        IF NOT onceward.receive(consumer, event_id, keep_for) THEN
            RETURN false;
        END IF;
        UPDATE onceward.event_marks AS m SET refused = true WHERE m.consumer = $1 AND m.event_id = $2;
    ELSIF EXISTS (
        SELECT FROM onceward.event_marks AS m
        WHERE m.consumer = $1 AND m.event_id = $2 AND (m.expires_at IS NULL OR m.expires_at > onceward.now_ms())
    ) THEN
        RETURN false;
    END IF;

    SELECT coalesce(jsonb_agg(jsonb_build_array(key, coalesce(value, '')) ORDER BY key COLLATE "C"), '[]')::text
    INTO pairs FROM jsonb_each_text(headers);
    -- With no id, the headers may be all that tells two events apart. The digest is that of model/digest.rs.
    identity := convert_to(coalesce(event_id, pairs), 'UTF8');
    INSERT INTO onceward.events_set_aside AS e (consumer, event_id, state, reason, body, headers, received_at, digest)
    VALUES ($1, $2, $3, left($4, 2000), $5, pairs, onceward.now_ms(), '\x01'::bytea || substr(sha256(
        int8send(5) || 'event'::bytea || int8send(length(identity)) || identity || int8send(length($5)) || $5
    ), 1, 20))
    ON CONFLICT ON CONSTRAINT events_set_aside_consumer_digest_key DO UPDATE
    SET state = excluded.state, reason = excluded.reason, deliveries = e.deliveries + 1;
    RETURN true;
END $_$;


--
-- Name: spend(onceward.balances, bigint, numeric); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.spend(INOUT a onceward.balances, entry bigint, amount numeric) RETURNS onceward.balances
    LANGUAGE plpgsql
    AS $$
DECLARE
    lot onceward.lots;
    part bigint;
BEGIN
    a := onceward.add_lasting(a, -amount);
    IF a.next_expiry IS NULL THEN
        RETURN;
    END IF;
    FOR lot IN SELECT * FROM onceward.open_lots(a) LOOP
        a.next_expiry := lot.expires_at;
        a.next_lot := lot.id;
        part := least(amount, lot.remaining);
        IF part > 0 THEN
            PERFORM onceward.move_lot(entry, lot.id, -part);
        END IF;
        IF part < lot.remaining THEN
            RETURN;
        END IF;
        amount := amount - part;
    END LOOP;
    a.next_expiry := NULL;
END $$;


--
-- Name: steps(onceward.balances, text, numeric); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.steps(a onceward.balances, what text, amount numeric) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE
    AS $$
BEGIN
    IF a.decimals = 0 AND amount <> trunc(amount) THEN
        RAISE invalid_parameter_value USING MESSAGE =
            format('the %s is %s, which is not a whole number; round it, or use a unit with decimal places', what, amount);
    ELSIF amount <> trunc(amount, a.decimals::integer) THEN
        RAISE invalid_parameter_value
        USING MESSAGE = format('the %s is %s, but the decimal places of %s are %s', what, amount, a.unit, a.decimals);
    END IF;
    RETURN onceward.whole(what, trim_scale(amount * trunc(10::numeric ^ a.decimals)));
END $$;


--
-- Name: sweep(); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.sweep() RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    chunk CONSTANT integer := 1000;
    now bigint := onceward.now_ms();
    most bigint;
    taken onceward.tallies[];
BEGIN
    WITH answered AS (
        DELETE FROM onceward.request_keys WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM onceward.request_keys WHERE expires_at <= now LIMIT chunk FOR UPDATE SKIP LOCKED
        )) RETURNING 1
    ), abandoned AS (
        DELETE FROM onceward.request_keys WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM onceward.request_keys WHERE expires_at IS NULL AND harmless AND lease_until + ttl <= now
            LIMIT chunk FOR UPDATE SKIP LOCKED
        )) RETURNING 1
    ), marks AS (
        DELETE FROM onceward.event_marks WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM onceward.event_marks WHERE expires_at <= now LIMIT chunk FOR UPDATE SKIP LOCKED
        )) RETURNING 1
    ), counted AS (
        DELETE FROM onceward.tallies AS t WHERE id = ANY (ARRAY(
            SELECT id FROM onceward.tallies ORDER BY id LIMIT chunk FOR UPDATE SKIP LOCKED
        )) RETURNING t
    )
    SELECT ARRAY(SELECT t FROM counted),
        greatest((SELECT count(*) FROM answered), (SELECT count(*) FROM abandoned), (SELECT count(*) FROM marks))
    INTO taken, most;

    -- In the order in which the server takes these locks.
    INSERT INTO onceward.tally_totals AS t (name, label, total)
    SELECT name, label, sum(amount) FROM unnest(taken) GROUP BY name, label ORDER BY name COLLATE "C", label COLLATE "C"
    ON CONFLICT (name, label) DO UPDATE SET total = t.total + excluded.total;
    INSERT INTO onceward.tally_minutes AS t (minute, name, total)
    SELECT now / 60000 * 60000, name, sum(greatest(amount, 0)) FROM unnest(taken) GROUP BY name ORDER BY name COLLATE "C"
    ON CONFLICT (minute, name) DO UPDATE SET total = t.total + excluded.total;
    DELETE FROM onceward.tally_minutes WHERE minute < now - 86400000;
    RETURN onceward.expire_accounts(100) > 0 OR greatest(most, cardinality(taken)) = chunk;
END $$;


--
-- Name: take_back(onceward.balances, bigint, onceward.entries, numeric, numeric); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.take_back(INOUT a onceward.balances, entry bigint, e onceward.entries, undone numeric, amount numeric) RETURNS onceward.balances
    LANGUAGE plpgsql
    AS $$
DECLARE
    share record;
    unspent bigint;
    forgiven bigint;
    lasting numeric := amount;
    spent numeric := 0;
    spent_lots bigint[];
BEGIN
    FOR share IN SELECT * FROM onceward.parts_to_undo(e, undone, amount) LOOP
        unspent := least(share.part, (share.lot).remaining);
        forgiven := least(share.part - unspent, (share.lot).expired);
        UPDATE onceward.lots SET expired = expired - forgiven, owed = owed + share.part - unspent - forgiven
        WHERE id = (share.lot).id;
        IF unspent > 0 THEN
            PERFORM onceward.move_lot(entry, (share.lot).id, -unspent);
        END IF;
        IF share.part > unspent + forgiven THEN
            spent_lots := spent_lots || (share.lot).id;
        END IF;
        a.balance := a.balance - unspent;
        spent := spent + share.part - unspent - forgiven;
        lasting := lasting - share.part;
    END LOOP;
    IF lasting > 0 THEN
        a := onceward.take_back_lasting(a, entry, lasting);
    END IF;
    UPDATE onceward.lots SET owed_until = greatest(owed_until, coalesce((
        SELECT expires_at FROM (SELECT expires_at, sum(remaining) OVER (ORDER BY expires_at) AS upto FROM onceward.open_lots(a)) AS l
        WHERE upto >= spent LIMIT 1
    ), 9223372036854775807)) WHERE id = ANY (spent_lots);
    a := onceward.spend(a, entry, spent);
END $$;


--
-- Name: take_back_lasting(onceward.balances, bigint, numeric); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.take_back_lasting(INOUT a onceward.balances, entry bigint, amount numeric) RETURNS onceward.balances
    LANGUAGE plpgsql
    AS $$
DECLARE
    unspent numeric := least(amount, greatest(a.balance - (SELECT coalesce(sum(remaining), 0) FROM onceward.open_lots(a)), 0));
BEGIN
    a := onceward.spend(onceward.add_lasting(a, -unspent), entry, amount - unspent);
END $$;


--
-- Name: transfer(text, text, text, text, numeric, text, text); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.transfer(type text, event_id text, from_account text, to_account text, amount numeric, unit text DEFAULT 'points'::text, memo text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    d onceward.entry_details := onceward.details(memo, NULL);
    sides onceward.balances[] := onceward.lock_sides(from_account, onceward.checked('account', to_account, 255), unit);
    now bigint := onceward.clock_ms();
    giver onceward.balances := onceward.expire(sides[1], now);
    taker onceward.balances := onceward.expire(sides[2], now);
    moved bigint := onceward.steps(giver, 'amount', onceward.positive(amount));
    call record;
    entry bigint;
    part record;
BEGIN
    IF from_account = to_account THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a transfer needs two different accounts';
    ELSIF giver.decimals <> taker.decimals THEN
        RAISE invalid_parameter_value USING MESSAGE = 'one of the accounts was opened before its unit had decimal places';
    END IF;
    d.shown_as := 'transfer';
    d.counterpart := to_account;
    call := onceward.begin_call(giver, type, event_id, -moved, d, now, onceward.overdraws(giver.balance, -moved));
    d.counterpart := from_account;
    IF call.result = 'reversed' THEN
        PERFORM onceward.append(taker, 'post 2', type, event_id, moved, d, now);
        d.shown_as := 'reversal';
        d.memo := NULL;
        PERFORM onceward.append(taker, 'reversal 2', type, event_id, -moved, d, now);
        d.counterpart := to_account;
        PERFORM onceward.append(giver, 'reversal', type, event_id, moved, d, now);
    ELSIF call.result IS NULL THEN
        giver := onceward.spend(giver, call.entry, moved);
        entry := onceward.append(taker, 'post 2', type, event_id, moved, d, now);
        FOR part IN
            SELECT l.expires_at, sum(-m.amount)::bigint AS amount
            FROM onceward.lot_moves AS m JOIN onceward.lots AS l ON l.id = m.lot_id
            WHERE m.entry_id = call.entry GROUP BY 1 ORDER BY 1
        LOOP
            taker := onceward.earn(taker, entry, part.amount, part.expires_at, now);
            moved := moved - part.amount;
        END LOOP;
        taker := onceward.add_lasting(taker, moved);
    END IF;
    PERFORM onceward.save_account(giver), onceward.save_account(taker);
    RETURN coalesce(call.result, 'posted');
END $$;


--
-- Name: undo(onceward.entries, text, text, numeric, onceward.entry_details); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.undo(first onceward.entries, type text, event_id text, amount numeric, d onceward.entry_details) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    was onceward.entry_details := (SELECT x FROM onceward.entry_details AS x WHERE x.id = first.id);
    sides onceward.balances[] := onceward.lock_sides(first.account, was.counterpart, first.unit);
    now bigint := onceward.clock_ms();
    origin text := CASE WHEN amount IS NULL THEN 'reversal' ELSE 'post' END;
    is_reversed boolean := (onceward.posted(first.type, first.event_id, 'reversal')).id IS NOT NULL;
    undone numeric := (
        SELECT coalesce(sum(x.undone), 0) FROM onceward.entry_details AS x JOIN onceward.entries AS e USING (id)
        WHERE x.undoes = first.id AND e.origin = 'post' AND NOT e.refused
    );
    rest numeric := abs(first.amount::numeric) - undone;
    side onceward.entries := first;
    a onceward.balances;
    entry bigint;
    result text;
BEGIN
    IF was.undoes IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a refund cannot be undone; post its amount again';
    ELSIF amount IS NULL AND is_reversed THEN
        RETURN 'duplicate';
    ELSIF amount IS NOT NULL THEN
        d.undoes := first.id;
        d.undone := onceward.steps(sides[1], 'amount', amount);
    END IF;
    amount := coalesce(d.undone, rest);
    d.shown_as := CASE WHEN d.undoes IS NOT NULL THEN 'refund' WHEN was.counterpart IS NOT NULL THEN 'reversal' END;
    d.counterpart := was.counterpart;
    -- Taking points back gives them no expiry.
    d.expires_at := CASE WHEN first.amount < 0 THEN d.expires_at END;
    FOREACH a IN ARRAY sides LOOP
        a := onceward.expire(a, now);
        IF origin = 'post' THEN
            SELECT * INTO entry, result FROM onceward.begin_call(
                a, type, event_id, onceward.change_of_undoing(side, undone, amount), d, now, is_reversed OR amount > rest
            );
        ELSE
            entry := onceward.append(a, origin, type, event_id, onceward.change_of_undoing(side, undone, amount), d, now);
        END IF;
        IF result IS NULL AND side.amount < 0 THEN
            a := onceward.give_back(a, entry, side, undone, amount, d.expires_at, now);
        ELSIF result IS NULL THEN
            a := onceward.take_back(a, entry, side, undone, amount);
        END IF;
        PERFORM onceward.save_account(a);
        EXIT WHEN result IS NOT NULL OR was.counterpart IS NULL;
        side := onceward.posted(first.type, first.event_id, 'post 2');
        origin := origin || ' 2';
        d.counterpart := first.account;
    END LOOP;
    RETURN coalesce(result, 'posted');
END $$;


--
-- Name: unexpired(onceward.balances, bigint); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.unexpired(a onceward.balances, now bigint) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT a.balance - CASE
        WHEN a.next_expiry <= now THEN (SELECT coalesce(sum(remaining), 0)::bigint FROM onceward.open_lots(a) WHERE expires_at <= now)
        ELSE 0
    END
$$;


--
-- Name: unlock_ordering_key(); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.unlock_ordering_key() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    -- Reading the index would make serializable transactions with different keys conflict.
    DELETE FROM onceward.ordering_locks WHERE ctid = NEW.ctid;
    RETURN NULL;
END $$;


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


--
-- Name: write_requests(text[], text[], bytea[], bigint[], bytea[], boolean[], bytea[], bytea[], boolean[], bytea[], boolean[], text[], bigint[], bigint[], bigint[], boolean[], text[], text[], bytea[], bigint[], bytea[], bigint); Type: FUNCTION; Schema: onceward; Owner: -
--

CREATE FUNCTION onceward.write_requests(keys text[], scopes text[], callers bytea[], tokens bigint[], fingerprints bytea[], by_credentials boolean[], redirected_callers bytea[], v1_callers bytea[], v1_by_fingerprints boolean[], all_particulars bytea[], are_harmless boolean[], summaries text[], leases bigint[], timeouts bigint[], ttls bigint[], are_first boolean[], done_keys text[], done_scopes text[], done_callers bytea[], done_tokens bigint[], answers bytea[], void_after bigint) RETURNS bigint[]
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    now bigint := onceward.now_ms();
    written bigint[] := '{}';
BEGIN
    IF keys <> '{}' AND onceward.lock_request_keys(keys) > 0 THEN
        -- The usual case: a key that has no record of any caller. A scalar subquery can only be run as an index probe.
        WITH claimed AS (
            INSERT INTO onceward.request_keys (
                key, scope, caller, token, fingerprint, by_credential, first_caller, particulars, harmless, summary, ttl,
                created_at, lease_until, deadline
            )
            SELECT key, scope, caller, token, fingerprint, false, CASE WHEN by_credential THEN caller END,
                particulars, harmless, summary, ttl, now, now + lease, now + timeout
            FROM (
                SELECT unnest(keys), unnest(scopes), unnest(callers), unnest(tokens), unnest(fingerprints),
                    unnest(by_credentials), unnest(all_particulars), unnest(are_harmless), unnest(summaries),
                    unnest(leases), unnest(timeouts), unnest(ttls), unnest(are_first)
            ) AS batch(
                key, scope, caller, token, fingerprint, by_credential, particulars, harmless, summary,
                lease, timeout, ttl, is_first
            )
            WHERE is_first AND (
                SELECT 1 FROM onceward.request_keys AS r WHERE r.key = batch.key AND r.scope = batch.scope LIMIT 1
            ) IS NULL
            RETURNING token
        )
        SELECT ARRAY(TABLE claimed) INTO written;
    END IF;

    IF cardinality(written) < cardinality(keys) THEN
        WITH claimed AS (
            INSERT INTO onceward.request_keys (
                key, scope, caller, token, fingerprint, by_credential, particulars, harmless, summary, ttl,
                created_at, lease_until, deadline
            )
            SELECT key, scope, caller, token, fingerprint, by_credential, particulars, harmless, summary, ttl,
                now, now + lease, now + timeout
            FROM unnest(
                keys, scopes, callers, tokens, fingerprints, by_credentials, redirected_callers, v1_callers,
                v1_by_fingerprints, all_particulars, are_harmless, summaries, leases, timeouts, ttls
            ) AS batch(
                key, scope, caller, token, fingerprint, by_credential, redirected, v1_caller,
                v1_by_fingerprint, particulars, harmless, summary, lease, timeout, ttl
            )
            WHERE token <> ALL (written) AND NOT EXISTS (
                    SELECT FROM unnest(ARRAY[caller, redirected, v1_caller]) AS alias WHERE alias IS NOT NULL AND (
                        SELECT true FROM onceward.request_keys AS r
                        WHERE r.key = batch.key AND r.scope = batch.scope AND r.caller = alias
                    )
                    OFFSET 0
                )
                AND (NOT v1_by_fingerprint OR (
                    SELECT 1 FROM onceward.request_keys AS r
                    WHERE r.key = batch.key AND r.scope = batch.scope AND r.fingerprint = batch.fingerprint
                        AND r.particulars IS NULL
                    LIMIT 1
                ) IS NULL)
            ON CONFLICT DO NOTHING
            RETURNING token
        )
        SELECT written || ARRAY(TABLE claimed) INTO written;
    END IF;
    -- After void_after the sender may have withdrawn these claims, and would not know that they were written.
    IF date_part('epoch', clock_timestamp()) * 1000 > void_after THEN
        RAISE query_canceled USING MESSAGE = 'the batch of claims reached the database after its deadline';
    END IF;

    IF done_keys <> '{}' THEN
        WITH completed AS (
            UPDATE onceward.request_keys AS r SET answer = batch.answer, expires_at = now + r.ttl
            FROM (
                SELECT unnest(done_keys), unnest(done_scopes), unnest(done_callers), unnest(done_tokens), unnest(answers)
            ) AS batch(key, scope, caller, token, answer)
            WHERE r.key = ANY (ARRAY[batch.key]) AND r.scope = batch.scope AND r.caller = batch.caller
                AND r.token = batch.token
            RETURNING r.token
        )
        SELECT written || ARRAY(TABLE completed) INTO written;
    END IF;
    RETURN written;
END $$;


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
-- Name: closed_events; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.closed_events (
    id bigint NOT NULL,
    closed_at bigint NOT NULL,
    was_conflict boolean NOT NULL
);


--
-- Name: declared_types; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.declared_types (
    type text NOT NULL COLLATE pg_catalog."C",
    provider text NOT NULL,
    policy text NOT NULL,
    concurrency bigint NOT NULL,
    interval_nanos bigint,
    polled_at bigint
);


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
    payload jsonb,
    tracestate text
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
-- Name: open_effects; Type: VIEW; Schema: onceward; Owner: -
--

CREATE VIEW onceward.open_effects AS
 SELECT effect_queue.id,
    effect_queue.type,
    effect_queue.waiting_since,
    effect_queue.due_at,
    effect_queue.generation,
    effect_queue.attempts,
    effect_queue.forced,
    effect_queue.provider_key,
    effect_queue.last_error,
    effect_queue.response,
        CASE
            WHEN ((effect_queue.state = 'unknown'::text) AND (effect_queue.doubt_until IS NULL) AND (NOT effect_queue.earlier_doubt)) THEN 'partial'::text
            ELSE effect_queue.state
        END AS state,
    ((effect_queue.state = 'sending'::text) OR (effect_queue.doubt_until IS NOT NULL) OR effect_queue.earlier_doubt) AS in_doubt
   FROM onceward.effect_queue;


--
-- Name: effect_records; Type: VIEW; Schema: onceward; Owner: -
--

CREATE VIEW onceward.effect_records AS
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
    r.finished_at,
    q.provider_key,
    COALESCE(q.in_doubt, false) AS in_doubt,
    substr(k.traceparent, 4, 32) AS trace_id
   FROM ((onceward.effect_keys k
     LEFT JOIN onceward.open_effects q ON ((q.id = k.id)))
     LEFT JOIN onceward.effect_results r ON ((r.id = k.id)));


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
 SELECT effect_records.id,
    effect_records.key,
    effect_records.type,
    effect_records.event_id,
    effect_records.recipient,
    effect_records.ordering_key,
    effect_records.state,
    effect_records.generation,
    effect_records.attempts,
    effect_records.last_error,
    to_timestamp((((effect_records.created_at)::numeric / 1000.0))::double precision) AS created_at,
    to_timestamp((((effect_records.due_at)::numeric / 1000.0))::double precision) AS due_at,
    to_timestamp((((effect_records.finished_at)::numeric / 1000.0))::double precision) AS finished_at,
    (effect_records.payload)::jsonb AS payload,
    (effect_records.response)::json AS response
   FROM onceward.effect_records;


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
-- Name: entry_records; Type: VIEW; Schema: onceward; Owner: -
--

CREATE VIEW onceward.entry_records AS
 SELECT e.id,
    e.created_at,
    e.account,
    e.unit,
    e.amount,
    COALESCE(d.shown_as, e.origin) AS origin,
    e.type,
    e.event_id,
    e.subject,
    e.run,
    ( SELECT b.decimals
           FROM onceward.balances b
          WHERE ((b.account = e.account) AND (b.unit = e.unit))) AS decimals,
    d.expires_at,
    d.counterpart,
    d.memo,
    undone.type AS of_type,
    undone.event_id AS of_event_id
   FROM ((onceward.entries e
     LEFT JOIN onceward.entry_details d USING (id))
     LEFT JOIN onceward.entries undone ON ((undone.id = d.undoes)))
  WHERE (NOT e.refused);


--
-- Name: event_marks; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.event_marks (
    accepted_at bigint NOT NULL,
    expires_at bigint,
    refused boolean DEFAULT false NOT NULL,
    consumer text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C",
    rules bigint,
    writes bigint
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
-- Name: jobs; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.jobs (
    id bigint NOT NULL,
    attempt bigint NOT NULL,
    token bigint,
    started_at bigint NOT NULL,
    lease_until bigint NOT NULL,
    finished_at bigint,
    exit_status bigint,
    key text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: jobs_id_seq; Type: SEQUENCE; Schema: onceward; Owner: -
--

ALTER TABLE onceward.jobs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onceward.jobs_id_seq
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
 SELECT entry_records.id,
    to_timestamp((((entry_records.created_at)::numeric / 1000.0))::double precision) AS created_at,
    entry_records.account,
    entry_records.unit,
        CASE
            WHEN (entry_records.decimals = 0) THEN entry_records.amount
            ELSE NULL::bigint
        END AS amount,
    (entry_records.origin COLLATE "C") AS origin,
    entry_records.type,
    entry_records.event_id,
    entry_records.subject,
    entry_records.run,
    trim_scale(((entry_records.amount)::numeric * (('1e-'::text || entry_records.decimals))::numeric)) AS exact_amount,
    to_timestamp((((entry_records.expires_at)::numeric / 1000.0))::double precision) AS expires_at,
    entry_records.memo,
    entry_records.counterpart,
    entry_records.of_type,
    entry_records.of_event_id
   FROM onceward.entry_records;


--
-- Name: ledger_lots; Type: VIEW; Schema: onceward; Owner: -
--

CREATE VIEW onceward.ledger_lots AS
 SELECT l.id,
    l.entry_id,
    l.account,
    l.unit,
    to_timestamp((((l.expires_at)::numeric / 1000.0))::double precision) AS expires_at,
    trim_scale(((l.remaining)::numeric * (('1e-'::text || b.decimals))::numeric)) AS remaining
   FROM (onceward.lots l
     JOIN onceward.balances b USING (account, unit))
  WHERE ((l.remaining > 0) AND ((l.expires_at)::double precision > (date_part('epoch'::text, statement_timestamp()) * (1000)::double precision)));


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
-- Name: lot_moves; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.lot_moves (
    entry_id bigint NOT NULL,
    lot_id bigint NOT NULL,
    amount bigint NOT NULL
);


--
-- Name: lots_id_seq; Type: SEQUENCE; Schema: onceward; Owner: -
--

ALTER TABLE onceward.lots ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onceward.lots_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: migrations; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.migrations (
    version bigint NOT NULL,
    oldest_reader bigint NOT NULL
);


--
-- Name: names; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.names (
    id bigint NOT NULL,
    names text NOT NULL,
    CONSTRAINT names_id_check CHECK ((id = 1))
);


--
-- Name: ordering_locks; Type: TABLE; Schema: onceward; Owner: -
--

CREATE UNLOGGED TABLE onceward.ordering_locks (
    key text NOT NULL COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000');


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
-- Name: polls; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.polls (
    id text NOT NULL COLLATE pg_catalog."C",
    saved_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    calls text NOT NULL
);


--
-- Name: request_records; Type: VIEW; Schema: onceward; Owner: -
--

CREATE VIEW onceward.request_records AS
 SELECT request_keys.token,
    request_keys.ttl,
    request_keys.created_at,
    request_keys.lease_until,
    request_keys.deadline,
    request_keys.expires_at,
    request_keys.harmless,
    request_keys.key,
    request_keys.scope,
    request_keys.caller,
    request_keys.fingerprint,
    request_keys.summary,
    request_keys.answer,
    request_keys.particulars,
    request_keys.by_credential AS is_in_twin_index,
    (request_keys.by_credential OR (request_keys.first_caller IS NOT NULL)) AS by_credential,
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
-- Name: request_states; Type: VIEW; Schema: onceward; Owner: -
--

CREATE VIEW onceward.request_states AS
 SELECT request_records.token,
    request_records.ttl,
    request_records.created_at,
    request_records.lease_until,
    request_records.deadline,
    request_records.expires_at,
    request_records.by_credential,
    request_records.harmless,
    request_records.key,
    request_records.scope,
    request_records.caller,
    request_records.fingerprint,
    request_records.summary,
    request_records.answer,
    request_records.now,
    request_records.state
   FROM onceward.request_records;


--
-- Name: retentions; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.retentions (
    retention bigint NOT NULL,
    seen_at bigint NOT NULL
);


--
-- Name: stuck_consumers; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.stuck_consumers (
    process bigint NOT NULL,
    since bigint NOT NULL,
    seen_at bigint NOT NULL,
    consumer text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL
);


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
-- Name: units; Type: TABLE; Schema: onceward; Owner: -
--

CREATE TABLE onceward.units (
    decimals bigint NOT NULL,
    unit text NOT NULL COLLATE pg_catalog."C"
);


--
-- Data for Name: audit; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.audit OVERRIDING SYSTEM VALUE VALUES (1, 1483506045379, 'mina', 'requests.resolve', 'resolved', 'checked', 'applied: scope "", caller 01e6f1bd0f12252bc7272f018f94d835a649bd6091');
INSERT INTO onceward.audit OVERRIDING SYSTEM VALUE VALUES (2, 1483506046763, 'mina', 'providers.pause', 'keyed', 'checked', '');
INSERT INTO onceward.audit OVERRIDING SYSTEM VALUE VALUES (3, 1483506046859, 'mina', 'providers.pause', 'bare', 'checked', '');
INSERT INTO onceward.audit OVERRIDING SYSTEM VALUE VALUES (4, 1483506046950, 'mina', 'effects.resend', 'coupon:forced', 'checked', 'succeeded (generation 1) to pending (generation 2)');
INSERT INTO onceward.audit OVERRIDING SYSTEM VALUE VALUES (5, 1483506047023, 'mina', 'effects.resend', 'push:forced-then-refused', 'checked', 'unknown (generation 1) to pending (generation 2)');
INSERT INTO onceward.audit OVERRIDING SYSTEM VALUE VALUES (6, 1483506047182, 'mina', 'effects.retry', 'coupon:retried', 'checked', 'failed (generation 1) to pending (generation 2)');
INSERT INTO onceward.audit OVERRIDING SYSTEM VALUE VALUES (7, 1483506047271, 'mina', 'effects.cancel', 'coupon:cancelled', 'checked', 'pending (generation 1) to cancelled (generation 1)');
INSERT INTO onceward.audit OVERRIDING SYSTEM VALUE VALUES (8, 1483506047367, 'mina', 'effects.cancel', 'push:cancel-asked', 'checked', 'unknown (generation 1) to unknown (generation 1)');


--
-- Data for Name: balances; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.balances VALUES (120, 'kim', 'points', 0, NULL, NULL, NULL);


--
-- Data for Name: closed_events; Type: TABLE DATA; Schema: onceward; Owner: -
--



--
-- Data for Name: declared_types; Type: TABLE DATA; Schema: onceward; Owner: -
--



--
-- Data for Name: effect_attempts; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.effect_attempts VALUES (1, 1, 1, 1483506045607, 1483506045661, false, 'applied', NULL, '{"status":201,"headers":{"connection":"close","content-length":"116","date":"Sat, 02 Jan 2027 05:00:45 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:windowed.052d0a5230fb00048e99cf819b18461614c708eef15818be22154b81facd7b7d@1798866045587"}}');
INSERT INTO onceward.effect_attempts VALUES (2, 1, 1, 1483506045643, 1483506045665, false, 'applied', NULL, '{"status":201,"headers":{"connection":"close","content-length":"38","date":"Sat, 02 Jan 2027 05:00:45 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:succeeded"}}');
INSERT INTO onceward.effect_attempts VALUES (3, 1, 1, 1483506045723, 1483506045776, false, 'applied', NULL, '{"status":201,"headers":{"connection":"close","content-length":"35","date":"Sat, 02 Jan 2027 05:00:45 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:forced"}}');
INSERT INTO onceward.effect_attempts VALUES (4, 1, 1, 1483506045874, 1483506045919, false, 'refused', 'the provider answered 400 Bad Request', '{"status":400,"headers":{"connection":"close","content-length":"35","date":"Sat, 02 Jan 2027 05:00:45 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:failed"}}');
INSERT INTO onceward.effect_attempts VALUES (5, 1, 1, 1483506045954, 1483506045989, false, 'refused', 'the provider answered 400 Bad Request', '{"status":400,"headers":{"connection":"close","content-length":"36","date":"Sat, 02 Jan 2027 05:00:45 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:retried"}}');
INSERT INTO onceward.effect_attempts VALUES (10, 1, 1, 1483506046238, 1483506046282, false, 'unknown', 'the provider answered 502 Bad Gateway', '{"status":502,"headers":{"connection":"close","content-length":"19","date":"Sat, 02 Jan 2027 05:00:46 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": null}}');
INSERT INTO onceward.effect_attempts VALUES (12, 1, 1, 1483506046375, 1483506046403, false, 'unknown', 'the provider answered 502 Bad Gateway', '{"status":502,"headers":{"connection":"close","content-length":"19","date":"Sat, 02 Jan 2027 05:00:46 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": null}}');
INSERT INTO onceward.effect_attempts VALUES (13, 1, 1, 1483506046456, 1483506046511, false, 'unknown', 'the provider answered 502 Bad Gateway', '{"status":502,"headers":{"connection":"close","content-length":"19","date":"Sat, 02 Jan 2027 05:00:46 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": null}}');
INSERT INTO onceward.effect_attempts VALUES (14, 1, 1, 1483506046551, 1483506046595, false, 'unknown', 'the provider answered 502 Bad Gateway', '{"status":502,"headers":{"connection":"close","content-length":"37","date":"Sat, 02 Jan 2027 05:00:46 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:doubtful"}}');
INSERT INTO onceward.effect_attempts VALUES (15, 1, 1, 1483506046636, 1483506046665, false, 'unknown', 'the provider answered 502 Bad Gateway', '{"status":502,"headers":{"connection":"close","content-length":"50","date":"Sat, 02 Jan 2027 05:00:46 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:doubtful-then-refused"}}');


--
-- Data for Name: effect_keys; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (1, 1483506045592, 'coupon:windowed.052d0a5230fb00048e99cf819b18461614c708eef15818be22154b81facd7b7d@1798866045587', 'coupon', 'windowed.052d0a5230fb00048e99cf819b18461614c708eef15818be22154b81facd7b7d@1798866045587', '', NULL, NULL, '\x01052d0a5230fb00048e99cf819b18461614c708eef15818be22154b81facd7b7d', '{"fate": "done"}', NULL);
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (2, 1483506045615, 'coupon:succeeded', 'coupon', 'succeeded', '', NULL, NULL, '\x01497b8a3de75bf54e1b7ad74b79d6ba7586c89a6be0f6462f94986534c2c1ba52', '{"id": "coupon:succeeded", "fate": "done"}', NULL);
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (3, 1483506045717, 'coupon:forced', 'coupon', 'forced', '', NULL, NULL, '\x01ecfb106f2f5b04d42de9ceac3e0f02071c2d1436137580daf2f476657ec60e56', '{"id": "coupon:forced", "fate": "done"}', NULL);
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (4, 1483506045868, 'coupon:failed', 'coupon', 'failed', '', NULL, NULL, '\x01f6ecb8d62b7ca2515589a9ba3b802b73d6e26749d999a20d1b649fafa35da12b', '{"id": "coupon:failed", "fate": "refused"}', NULL);
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (5, 1483506045951, 'coupon:retried', 'coupon', 'retried', '', NULL, NULL, '\x0195ce4777cf6dc3c179e3eb9b2b8f3dfe618a5529a2d15bfa7ef9ff60d90cf142', '{"id": "coupon:retried", "fate": "refused"}', NULL);
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (6, 1483506046035, 'coupon:delayed', 'coupon', 'delayed', '', NULL, NULL, '\x01e2a5128d0eb01c7a5ad2a88013c26f9d891c0fa4485e219e9bc1d711da75581b', '{"id": "coupon:delayed", "fate": "done"}', NULL);
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (7, 1483506046071, 'coupon:cancelled', 'coupon', 'cancelled', '', NULL, NULL, '\x0170b1f84fefcd459502c682b1ef026f7b5608480c373ad6a6549c180532aefb38', '{"id": "coupon:cancelled", "fate": "done"}', NULL);
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (8, 1483506046090, 'coupon:sending', 'coupon', 'sending', '', NULL, NULL, '\x01ac0fd30d7f4e79a6ce8fae7642ba5e682a3bb6c77ac858930fca394fb66fefa4', '{"id": "coupon:sending", "fate": "hangs"}', NULL);
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (9, 1483506046163, 'push:sending', 'push', 'sending', '', NULL, NULL, '\x011d2eaf86a8b2328803529cb0e5448e90789601fd8467573cc13e3693e0dc6fb1', '{"id": "push:sending", "fate": "hangs"}', NULL);
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (10, 1483506046232, 'push:unknown', 'push', 'unknown', '', 'kim', NULL, '\x012a2b805d315438f3c7cc5bdbba680967a191123d014a8caf6fc7ccc5b4b21e08', '{"id": "push:unknown", "fate": "lost"}', NULL);
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (11, 1483506046315, 'push:behind', 'push', 'behind', '', 'kim', NULL, '\x013a88393d5ddee2c2a5fed854bc9d78ede3d08dd7f720ea3b95ddc163d721fa51', '{"id": "push:behind", "fate": "done"}', NULL);
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (12, 1483506046366, 'push:cancel-asked', 'push', 'cancel-asked', '', NULL, NULL, '\x0159d686a9b36a4ac9416bd9e8b959f70d9857dd35f175472abca7aeda8de09bbb', '{"id": "push:cancel-asked", "fate": "lost"}', NULL);
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (13, 1483506046453, 'push:forced-then-refused', 'push', 'forced-then-refused', '', NULL, NULL, '\x0142e82a405e6082fb4e51bcd83bfb2906d492d3e9243dbfcb316ced119b5ba7b6', '{"id": "push:forced-then-refused", "fate": "lost"}', NULL);
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (14, 1483506046546, 'coupon:doubtful', 'coupon', 'doubtful', '', NULL, NULL, '\x015a52afc47569727d2a97a44479d4ba9b14a163af1e89b59c959cdb6e5103f644', '{"id": "coupon:doubtful", "fate": "lost"}', NULL);
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (15, 1483506046631, 'coupon:doubtful-then-refused', 'coupon', 'doubtful-then-refused', '', NULL, NULL, '\x01eb36dd98a84b340472ecbaf2edf97096594b439c7acc684a61031991ee419414', '{"id": "coupon:doubtful-then-refused", "fate": "lost"}', NULL);
INSERT INTO onceward.effect_keys OVERRIDING SYSTEM VALUE VALUES (16, 1483506047382, 'coupon:paused', 'coupon', 'paused', '', NULL, NULL, '\x015c037266951e472a29d8762e4853aeb1544956517802a8c85af2bec61a29fee2', '{"id": "coupon:paused", "fate": "done"}', NULL);


--
-- Data for Name: effect_queue; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.effect_queue VALUES (4, 1, 1, 1, NULL, 1483506045868, NULL, 1483506045874, 1483506045874, NULL, NULL, false, false, false, false, 'coupon', 'failed', NULL, 'shop:coupon:failed', '\x017b226d6574686f64223a22504f5354222c2270617468223a222f636f75706f6e73222c227175657279223a226576656e743d6661696c6564222c2268656164657273223a7b22636f6e74656e742d74797065223a226170706c69636174696f6e2f6a736f6e222c226964656d706f74656e63792d6b6579223a2273686f703a636f75706f6e3a6661696c6564227d2c22656e636f64696e67223a226a736f6e222c22626f6479223a227b5c2269645c223a205c22636f75706f6e3a6661696c65645c222c205c22666174655c223a205c22726566757365645c227d222c22686f6c646572223a2236626463363061386436663161656331222c226163636f756e74223a7b226e616d65223a6e756c6c2c22646967657374223a223532626132613031222c226f7468657273223a223032363138303936227d2c226b65796564223a747275652c226974656d73223a307d', 'the provider answered 400 Bad Request', '{"status":400,"headers":{"connection":"close","content-length":"35","date":"Sat, 02 Jan 2027 05:00:45 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:failed"}}');
INSERT INTO onceward.effect_queue VALUES (6, 1, 0, 0, 4733510400000, 4733510400000, NULL, NULL, NULL, NULL, NULL, false, false, false, false, 'coupon', 'pending', NULL, NULL, NULL, NULL, NULL);
INSERT INTO onceward.effect_queue VALUES (10, 1, 1, 1, NULL, 1483506046232, NULL, 1483506046238, NULL, 1, 1483506076238, false, false, false, false, 'push', 'unknown', 'kim', 'shop:push:unknown', '\x017b226d6574686f64223a22504f5354222c2270617468223a222f707573686573222c227175657279223a22222c2268656164657273223a7b22636f6e74656e742d74797065223a226170706c69636174696f6e2f6a736f6e227d2c22656e636f64696e67223a226a736f6e222c22626f6479223a227b5c2269645c223a205c22707573683a756e6b6e6f776e5c222c205c22666174655c223a205c226c6f73745c227d222c22686f6c646572223a2236626463363061386436663161656331222c226163636f756e74223a7b226e616d65223a6e756c6c2c22646967657374223a223837363462366638222c226f7468657273223a226632646466633330227d2c226b65796564223a66616c73652c226974656d73223a307d', 'the provider answered 502 Bad Gateway', '{"status":502,"headers":{"connection":"close","content-length":"19","date":"Sat, 02 Jan 2027 05:00:46 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": null}}');
INSERT INTO onceward.effect_queue VALUES (11, 1, 0, 0, NULL, 1483506046315, NULL, NULL, NULL, NULL, NULL, false, false, false, false, 'push', 'pending', 'kim', NULL, NULL, NULL, NULL);
INSERT INTO onceward.effect_queue VALUES (14, 1, 1, 1, 1483506047504, 1483506046546, NULL, 1483506046551, 1483506046551, 1, 1483506076551, false, false, false, false, 'coupon', 'pending', NULL, 'shop:coupon:doubtful', '\x017b226d6574686f64223a22504f5354222c2270617468223a222f636f75706f6e73222c227175657279223a226576656e743d646f75627466756c222c2268656164657273223a7b22636f6e74656e742d74797065223a226170706c69636174696f6e2f6a736f6e222c226964656d706f74656e63792d6b6579223a2273686f703a636f75706f6e3a646f75627466756c227d2c22656e636f64696e67223a226a736f6e222c22626f6479223a227b5c2269645c223a205c22636f75706f6e3a646f75627466756c5c222c205c22666174655c223a205c226c6f73745c227d222c22686f6c646572223a2236626463363061386436663161656331222c226163636f756e74223a7b226e616d65223a6e756c6c2c22646967657374223a223335363361306437222c226f7468657273223a226630653138353238227d2c226b65796564223a747275652c226974656d73223a307d', 'the provider answered 502 Bad Gateway', '{"status":502,"headers":{"connection":"close","content-length":"37","date":"Sat, 02 Jan 2027 05:00:46 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:doubtful"}}');
INSERT INTO onceward.effect_queue VALUES (15, 1, 1, 1, 1483506047655, 1483506046631, NULL, 1483506046636, 1483506046636, 1, 1483506076636, false, false, false, false, 'coupon', 'pending', NULL, 'shop:coupon:doubtful-then-refused', '\x017b226d6574686f64223a22504f5354222c2270617468223a222f636f75706f6e73222c227175657279223a226576656e743d646f75627466756c2d7468656e2d72656675736564222c2268656164657273223a7b22636f6e74656e742d74797065223a226170706c69636174696f6e2f6a736f6e222c226964656d706f74656e63792d6b6579223a2273686f703a636f75706f6e3a646f75627466756c2d7468656e2d72656675736564227d2c22656e636f64696e67223a226a736f6e222c22626f6479223a227b5c2269645c223a205c22636f75706f6e3a646f75627466756c2d7468656e2d726566757365645c222c205c22666174655c223a205c226c6f73745c227d222c22686f6c646572223a2236626463363061386436663161656331222c226163636f756e74223a7b226e616d65223a6e756c6c2c22646967657374223a226134336435383830222c226f7468657273223a223566383333653830227d2c226b65796564223a747275652c226974656d73223a307d', 'the provider answered 502 Bad Gateway', '{"status":502,"headers":{"connection":"close","content-length":"50","date":"Sat, 02 Jan 2027 05:00:46 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:doubtful-then-refused"}}');
INSERT INTO onceward.effect_queue VALUES (3, 2, 1, 0, 1483506046943, 1483506046943, NULL, NULL, NULL, NULL, NULL, false, true, false, false, 'coupon', 'pending', NULL, NULL, NULL, NULL, NULL);
INSERT INTO onceward.effect_queue VALUES (13, 2, 1, 0, 1483506047016, 1483506047016, NULL, NULL, NULL, NULL, NULL, true, true, false, false, 'push', 'pending', NULL, NULL, NULL, NULL, NULL);
INSERT INTO onceward.effect_queue VALUES (9, 1, 1, 0, 1483506050036, 1483506046163, 2435913779651712970, 1483506046167, NULL, NULL, 1483506076167, false, false, false, false, 'push', 'sending', NULL, 'shop:push:sending', '\x017b226d6574686f64223a22504f5354222c2270617468223a222f707573686573222c227175657279223a22222c2268656164657273223a7b22636f6e74656e742d74797065223a226170706c69636174696f6e2f6a736f6e227d2c22656e636f64696e67223a226a736f6e222c22626f6479223a227b5c2269645c223a205c22707573683a73656e64696e675c222c205c22666174655c223a205c2268616e67735c227d222c22686f6c646572223a2236626463363061386436663161656331222c226163636f756e74223a7b226e616d65223a6e756c6c2c22646967657374223a223037303538313461222c226f7468657273223a223561383866663937227d2c226b65796564223a66616c73652c226974656d73223a307d', NULL, NULL);
INSERT INTO onceward.effect_queue VALUES (8, 1, 1, 0, 1483506050047, 1483506046090, 6581889885043227066, 1483506046095, 1483506046095, NULL, 1483506076095, false, false, false, false, 'coupon', 'sending', NULL, 'shop:coupon:sending', '\x017b226d6574686f64223a22504f5354222c2270617468223a222f636f75706f6e73222c227175657279223a226576656e743d73656e64696e67222c2268656164657273223a7b22636f6e74656e742d74797065223a226170706c69636174696f6e2f6a736f6e222c226964656d706f74656e63792d6b6579223a2273686f703a636f75706f6e3a73656e64696e67227d2c22656e636f64696e67223a226a736f6e222c22626f6479223a227b5c2269645c223a205c22636f75706f6e3a73656e64696e675c222c205c22666174655c223a205c2268616e67735c227d222c22686f6c646572223a2236626463363061386436663161656331222c226163636f756e74223a7b226e616d65223a6e756c6c2c22646967657374223a223166376263613331222c226f7468657273223a223961356161313335227d2c226b65796564223a747275652c226974656d73223a307d', NULL, NULL);
INSERT INTO onceward.effect_queue VALUES (5, 2, 1, 0, 1483506047178, 1483506047178, NULL, NULL, NULL, NULL, NULL, false, false, false, false, 'coupon', 'pending', NULL, NULL, NULL, NULL, NULL);
INSERT INTO onceward.effect_queue VALUES (12, 1, 1, 1, NULL, 1483506046366, NULL, 1483506046375, NULL, 1, 1483506076375, false, false, true, false, 'push', 'unknown', NULL, 'shop:push:cancel-asked', '\x017b226d6574686f64223a22504f5354222c2270617468223a222f707573686573222c227175657279223a22222c2268656164657273223a7b22636f6e74656e742d74797065223a226170706c69636174696f6e2f6a736f6e227d2c22656e636f64696e67223a226a736f6e222c22626f6479223a227b5c2269645c223a205c22707573683a63616e63656c2d61736b65645c222c205c22666174655c223a205c226c6f73745c227d222c22686f6c646572223a2236626463363061386436663161656331222c226163636f756e74223a7b226e616d65223a6e756c6c2c22646967657374223a223132326335386633222c226f7468657273223a226434626134626433227d2c226b65796564223a66616c73652c226974656d73223a307d', 'the provider answered 502 Bad Gateway', '{"status":502,"headers":{"connection":"close","content-length":"19","date":"Sat, 02 Jan 2027 05:00:46 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": null}}');
INSERT INTO onceward.effect_queue VALUES (16, 1, 0, 0, 1483506047382, 1483506047382, NULL, NULL, NULL, NULL, NULL, false, false, false, false, 'coupon', 'pending', NULL, NULL, NULL, NULL, NULL);


--
-- Data for Name: effect_results; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.effect_results VALUES (1, 1, 1, 1483506045658, false, false, 'coupon', 'succeeded', NULL, '{"status":201,"headers":{"connection":"close","content-length":"116","date":"Sat, 02 Jan 2027 05:00:45 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:windowed.052d0a5230fb00048e99cf819b18461614c708eef15818be22154b81facd7b7d@1798866045587"}}');
INSERT INTO onceward.effect_results VALUES (2, 1, 1, 1483506045665, false, false, 'coupon', 'succeeded', NULL, '{"status":201,"headers":{"connection":"close","content-length":"38","date":"Sat, 02 Jan 2027 05:00:45 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:succeeded"}}');
INSERT INTO onceward.effect_results VALUES (7, 1, 0, 1483506047267, false, false, 'coupon', 'cancelled', NULL, NULL);


--
-- Data for Name: effect_types; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.effect_types VALUES ('coupon', 'keyed', '{"retry":{"attempts":12,"base":{"secs":1,"nanos":0},"cap":{"secs":1,"nanos":0}},"timeout":{"secs":30,"nanos":0},"key_ttl":{"secs":3153600000,"nanos":0},"lookup":null,"on_unknown":"hold","money":false,"expires_after":null,"on_finish":null}');
INSERT INTO onceward.effect_types VALUES ('push', 'bare', '{"retry":{"attempts":12,"base":{"secs":1,"nanos":0},"cap":{"secs":600,"nanos":0}},"timeout":{"secs":30,"nanos":0},"key_ttl":null,"lookup":null,"on_unknown":"hold","money":false,"expires_after":null,"on_finish":null}');


--
-- Data for Name: entries; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.entries OVERRIDING SYSTEM VALUE VALUES (1, 1483506045407, 100, NULL, false, 'post', 'gift', 'posted', 'kim', 'points', NULL);
INSERT INTO onceward.entries OVERRIDING SYSTEM VALUE VALUES (2, 1483506045433, 30, NULL, false, 'post', 'gift', 'reversed', 'kim', 'points', NULL);
INSERT INTO onceward.entries OVERRIDING SYSTEM VALUE VALUES (3, 1483506045449, -500, NULL, true, 'post', 'gift', 'refused', 'kim', 'points', NULL);
INSERT INTO onceward.entries OVERRIDING SYSTEM VALUE VALUES (5, 1483506045470, -30, NULL, false, 'reversal', 'gift', 'reversed', 'kim', 'points', NULL);
INSERT INTO onceward.entries OVERRIDING SYSTEM VALUE VALUES (6, 1483506045483, 15, 7, false, 'recompute', NULL, NULL, 'kim', 'points', 'bonus');
INSERT INTO onceward.entries OVERRIDING SYSTEM VALUE VALUES (7, 1483506045499, 5, NULL, false, 'post', 'point', 'orders.processed', 'kim', 'points', NULL);


--
-- Data for Name: entry_details; Type: TABLE DATA; Schema: onceward; Owner: -
--



--
-- Data for Name: event_marks; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.event_marks VALUES (1483506045497, NULL, false, 'orders', 'processed', -1322083166975026883, 2055829061300008714);
INSERT INTO onceward.event_marks VALUES (1483506045550, NULL, true, 'orders', 'refused', -3105941075359870786, 496559260591891538);
INSERT INTO onceward.event_marks VALUES (1483506045587, 4952466045587, false, 'windowed', '052d0a5230fb00048e99cf819b18461614c708eef15818be22154b81facd7b7d', -292843539479466661, -1632066369176577180);


--
-- Data for Name: events_set_aside; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.events_set_aside OVERRIDING SYSTEM VALUE VALUES (1, 1483506045562, 1, 'orders', '\x0118f7760f44c6b384a1c8a4d6a8789cfd3c9db5ed', 'refused', 'refused', 'entry point: the balance is too low', '[["content-type","application/json"],["onceward-left-out","accept-encoding content-length host"]]', '\x7b226964223a202272656675736564222c20226d656d626572223a20226b696d222c2022706f696e7473223a202d3730307d');
INSERT INTO onceward.events_set_aside OVERRIDING SYSTEM VALUE VALUES (2, 1483506045580, 1, 'orders', '\x0144f724b876f0fb734e191ad8fa4d791c6376b315', 'rejected', 'rejected', 'entry point: account: event.member is missing', '[["content-type","application/json"],["onceward-left-out","accept-encoding content-length host"]]', '\x7b226964223a202272656a6563746564222c2022706f696e7473223a20317d');


--
-- Data for Name: jobs; Type: TABLE DATA; Schema: onceward; Owner: -
--



--
-- Data for Name: locks; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.locks VALUES ('\x01d7f544260e785ba108c74de95381599521c2c32c', -7756643070998707208, 1483506045180000, 1483506045180);
INSERT INTO onceward.locks VALUES ('\x011e67600946638ba8713bbdce4a60c87c4e25cfce', 1069795205203574571, 1483506045196000, 4952466045196);


--
-- Data for Name: lot_moves; Type: TABLE DATA; Schema: onceward; Owner: -
--



--
-- Data for Name: lots; Type: TABLE DATA; Schema: onceward; Owner: -
--



--
-- Data for Name: migrations; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.migrations VALUES (1, 1);
INSERT INTO onceward.migrations VALUES (2, 1);


--
-- Data for Name: names; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.names VALUES (1, '{"the consumer with the effect type coupon and the prefix windowed":["windowed"],"the consumer with the entry type point and the prefix orders":["orders"],"the event_id of orders":["{{ event.id }}"],"the event_id of windowed":["content"],"the key store of localhost:9872":["the database"],"the provider at the URL #6bdc60a8d6f1":["bare","keyed"],"the routes of localhost:9872":["{\"methods\":[\"POST\",\"PATCH\"],\"identity\":\"the defaults\",\"routes\":[{\"path\":\"/accounts/{id}\",\"methods\":[\"POST\",\"PATCH\"],\"identity\":\"the defaults\",\"has_lock\":true,\"is_required\":false}]}"]}');


--
-- Data for Name: ordering_locks; Type: TABLE DATA; Schema: onceward; Owner: -
--



--
-- Data for Name: polls; Type: TABLE DATA; Schema: onceward; Owner: -
--



--
-- Data for Name: providers; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.providers VALUES ('keyed', true);
INSERT INTO onceward.providers VALUES ('bare', true);


--
-- Data for Name: request_keys; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.request_keys VALUES (5227061652526106155, 3153600000000, 1483506044695, 4952466044695, 1483506104695, NULL, false, false, 'processing', '', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091', '\x0128f414a663ba7fae010801a2eab957ef9c9f77d4', 'POST /orders', NULL, '\x010056a5bf6fa63a97b5349f884f6069160e2b2c76c8bed43ed0f709d25bf9309bbb5a339fb798d0bc16542959bc1346c786', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091');
INSERT INTO onceward.request_keys VALUES (348436982035014840, 3153600000000, 1483506045029, 1483506048029, 1483506105029, 4952466045054, false, false, 'completed', '', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091', '\x01966e584b192a52208f1dd3f466dd25bc93bd10b1', 'POST /orders', '\x010100c900000003000000067365727665720000001a42617365485454502f302e3620507974686f6e2f332e31312e3700000004646174650000001d5361742c203032204a616e20323032372030353a30303a343520474d54000000086c6f636174696f6e000000092f6f72646572732f317b22616e7377657220746f223a2022636f6d706c65746564227d', '\x010056a5bf6fa63a97b5349f884f6069160e2b2c76c8bed43ed0f709d25bf9309bbb5a339fb7b729e36cfbe37d6c1a6ac8d1', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091');
INSERT INTO onceward.request_keys VALUES (4243628070125689311, 3153600000000, 1483506045071, 1483506048071, 1483506105071, 4952466045086, false, false, 'declined', '', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091', '\x016b2911d9c9bed1dccf94e8cf1bd95f4027f7f5aa', 'POST /orders', '\x0101019000000003000000067365727665720000001a42617365485454502f302e3620507974686f6e2f332e31312e3700000004646174650000001d5361742c203032204a616e20323032372030353a30303a343520474d54000000086c6f636174696f6e000000092f6f72646572732f317b22616e7377657220746f223a20226465636c696e6564227d', '\x010056a5bf6fa63a97b5349f884f6069160e2b2c76c8bed43ed0f709d25bf9309bbb5a339fb712056e3faeb4ca13ff31f382', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091');
INSERT INTO onceward.request_keys VALUES (1805646712236461120, 3153600000000, 1483506045094, 0, 1483506105094, NULL, false, false, 'unknown', '', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091', '\x01a27a793349f8a5b784fc8aee3bd65bf94dc7a545', 'POST /orders', NULL, '\x010056a5bf6fa63a97b5349f884f6069160e2b2c76c8bed43ed0f709d25bf9309bbb5a339fb7acc40744671a441a305f6512', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091');
INSERT INTO onceward.request_keys VALUES (-7756643070998707208, 3153600000000, 1483506045148, 1483506048170, 4952466045170, 4952466045176, false, false, 'unlocked', '', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091', '\x01e0b3c14c642a092848450a12a7dac8e385bff1ae', 'POST /accounts/1', '\x010100c900000003000000067365727665720000001a42617365485454502f302e3620507974686f6e2f332e31312e3700000004646174650000001d5361742c203032204a616e20323032372030353a30303a343520474d54000000086c6f636174696f6e000000092f6f72646572732f317b22616e7377657220746f223a2022756e6c6f636b6564227d', '\x010056a5bf6fa63a97b5349f884f6069160e2b2c76c8bed43ed0f709d25bf9309bbb5a339fb7b729e36cfbe37d6c1a6ac8d1', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091');
INSERT INTO onceward.request_keys VALUES (1069795205203574571, 3153600000000, 1483506045193, 0, 4952466045214, NULL, false, false, 'locked', '', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091', '\x015ecdf3d71e0b50e8cf316157b06285df2a8f86cd', 'POST /accounts/2', NULL, '\x010056a5bf6fa63a97b5349f884f6069160e2b2c76c8bed43ed0f709d25bf9309bbb5a339fb7acc40744671a441a305f6512', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091');
INSERT INTO onceward.request_keys VALUES (8159056565930154821, 3153600000000, 1483506045114, 0, 1483506105114, 4952466045377, false, false, 'resolved', '', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091', '\x01a27a793349f8a5b784fc8aee3bd65bf94dc7a545', 'POST /orders', '\x010000c800000000', '\x010056a5bf6fa63a97b5349f884f6069160e2b2c76c8bed43ed0f709d25bf9309bbb5a339fb7acc40744671a441a305f6512', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091');
INSERT INTO onceward.request_keys VALUES (-2422746646996783421, 3153600000000, 1483506047454, 1483506050454, 1483506107454, NULL, false, false, 'crashed', '', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091', '\x0128f414a663ba7fae010801a2eab957ef9c9f77d4', 'POST /orders', NULL, '\x010056a5bf6fa63a97b5349f884f6069160e2b2c76c8bed43ed0f709d25bf9309bbb5a339fb798d0bc16542959bc1346c786', '\x01e6f1bd0f12252bc7272f018f94d835a649bd6091');


--
-- Data for Name: retentions; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.retentions VALUES (3153600000000, 1483506045030);


--
-- Data for Name: stuck_consumers; Type: TABLE DATA; Schema: onceward; Owner: -
--



--
-- Data for Name: subjects; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.subjects VALUES (7, 15, 'kim', 'points', 'bonus');


--
-- Data for Name: tallies; Type: TABLE DATA; Schema: onceward; Owner: -
--

INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (1, 'duplicate_events', 'orders', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (2, 'calls', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (3, 'calls', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (4, 'succeeded', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (5, 'succeeded', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (6, 'calls', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (7, 'succeeded', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (8, 'calls', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (9, 'call_errors', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (10, 'failures', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (11, 'calls', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (12, 'call_errors', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (13, 'failures', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (14, 'calls', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (15, 'calls', 'push', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (16, 'calls', 'push', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (17, 'call_errors', 'push', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (18, 'calls', 'push', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (19, 'call_errors', 'push', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (20, 'calls', 'push', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (21, 'call_errors', 'push', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (22, 'calls', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (23, 'call_errors', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (24, 'calls', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (25, 'call_errors', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (26, 'resends', 'coupon', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (27, 'succeeded', 'coupon', -1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (28, 'resends', 'push', 1);
INSERT INTO onceward.tallies OVERRIDING SYSTEM VALUE VALUES (29, 'cancelled', 'coupon', 1);


--
-- Data for Name: tally_minutes; Type: TABLE DATA; Schema: onceward; Owner: -
--



--
-- Data for Name: tally_totals; Type: TABLE DATA; Schema: onceward; Owner: -
--



--
-- Data for Name: units; Type: TABLE DATA; Schema: onceward; Owner: -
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
-- Name: jobs_id_seq; Type: SEQUENCE SET; Schema: onceward; Owner: -
--

SELECT pg_catalog.setval('onceward.jobs_id_seq', 1, false);


--
-- Name: lots_id_seq; Type: SEQUENCE SET; Schema: onceward; Owner: -
--

SELECT pg_catalog.setval('onceward.lots_id_seq', 1, false);


--
-- Name: tallies_id_seq; Type: SEQUENCE SET; Schema: onceward; Owner: -
--

SELECT pg_catalog.setval('onceward.tallies_id_seq', 29, true);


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
-- Name: closed_events closed_events_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.closed_events
    ADD CONSTRAINT closed_events_pkey PRIMARY KEY (id);


--
-- Name: declared_types declared_types_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.declared_types
    ADD CONSTRAINT declared_types_pkey PRIMARY KEY (type);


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
    ADD CONSTRAINT effect_queue_pkey PRIMARY KEY (id) WITH (fillfactor='45');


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
-- Name: entry_details entry_details_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.entry_details
    ADD CONSTRAINT entry_details_pkey PRIMARY KEY (id);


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
-- Name: jobs jobs_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (key);


--
-- Name: locks locks_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.locks
    ADD CONSTRAINT locks_pkey PRIMARY KEY (name);


--
-- Name: lots lots_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.lots
    ADD CONSTRAINT lots_pkey PRIMARY KEY (id);


--
-- Name: migrations migrations_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);


--
-- Name: names names_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.names
    ADD CONSTRAINT names_pkey PRIMARY KEY (id);


--
-- Name: ordering_locks ordering_locks_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.ordering_locks
    ADD CONSTRAINT ordering_locks_pkey PRIMARY KEY (key);


--
-- Name: polls polls_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.polls
    ADD CONSTRAINT polls_pkey PRIMARY KEY (id);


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
-- Name: retentions retentions_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.retentions
    ADD CONSTRAINT retentions_pkey PRIMARY KEY (retention);


--
-- Name: stuck_consumers stuck_consumers_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.stuck_consumers
    ADD CONSTRAINT stuck_consumers_pkey PRIMARY KEY (process);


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
-- Name: balances this_account_needs_a_newer_onceward; Type: CHECK CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE onceward.balances
    ADD CONSTRAINT this_account_needs_a_newer_onceward CHECK ((checked_balance = balance)) NOT VALID;


--
-- Name: units units_pkey; Type: CONSTRAINT; Schema: onceward; Owner: -
--

ALTER TABLE ONLY onceward.units
    ADD CONSTRAINT units_pkey PRIMARY KEY (unit);


--
-- Name: audit_by_target; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX audit_by_target ON onceward.audit USING btree (target, id);


--
-- Name: effects_by_event; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX effects_by_event ON onceward.effect_keys USING btree (event_id);


--
-- Name: effects_by_recipient; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX effects_by_recipient ON onceward.effect_keys USING btree (recipient, id) WHERE (recipient <> ''::text);


--
-- Name: effects_by_trace; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX effects_by_trace ON onceward.effect_keys USING btree (substr(traceparent, 4, 32)) WHERE (substr(traceparent, 4, 32) IS NOT NULL);


--
-- Name: effects_cancelled; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX effects_cancelled ON onceward.effect_results USING btree (id) WHERE (state = 'cancelled'::text);


--
-- Name: effects_due; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX effects_due ON onceward.effect_queue USING btree (type, state, due_at, ((id + 0)));


--
-- Name: effects_in_doubt; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX effects_in_doubt ON onceward.effect_queue USING btree (type, state, keyed_at) WHERE ((state = 'pending'::text) AND (doubt_until IS NOT NULL));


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
-- Name: events_to_clear; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX events_to_clear ON onceward.closed_events USING btree (closed_at);


--
-- Name: jobs_in_order; Type: INDEX; Schema: onceward; Owner: -
--

CREATE UNIQUE INDEX jobs_in_order ON onceward.jobs USING btree (id);


--
-- Name: lock_expiry; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX lock_expiry ON onceward.locks USING btree (lease_until);


--
-- Name: lot_moves_by_entry; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX lot_moves_by_entry ON onceward.lot_moves USING btree (entry_id);


--
-- Name: lots_by_entry; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX lots_by_entry ON onceward.lots USING btree (entry_id);


--
-- Name: lots_to_expire; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX lots_to_expire ON onceward.lots USING btree (expires_at) WHERE (remaining > 0);


--
-- Name: marks_to_sweep; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX marks_to_sweep ON onceward.event_marks USING btree (expires_at) WHERE (expires_at IS NOT NULL);


--
-- Name: open_jobs; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX open_jobs ON onceward.jobs USING btree (id) WHERE (COALESCE(exit_status, (1)::bigint) <> 0);


--
-- Name: open_lots; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX open_lots ON onceward.lots USING btree (account, unit, expires_at, id) WHERE (remaining > 0);


--
-- Name: polls_to_sweep; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX polls_to_sweep ON onceward.polls USING btree (expires_at);


--
-- Name: refunds; Type: INDEX; Schema: onceward; Owner: -
--

CREATE INDEX refunds ON onceward.entry_details USING btree (undoes) WHERE (undoes IS NOT NULL);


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

CREATE TRIGGER append_only BEFORE UPDATE OR TRUNCATE ON onceward.entries FOR EACH STATEMENT EXECUTE FUNCTION onceward.refuse_change();


--
-- Name: entry_details append_only; Type: TRIGGER; Schema: onceward; Owner: -
--

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON onceward.entry_details FOR EACH STATEMENT EXECUTE FUNCTION onceward.refuse_change();


--
-- Name: lot_moves append_only; Type: TRIGGER; Schema: onceward; Owner: -
--

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON onceward.lot_moves FOR EACH STATEMENT EXECUTE FUNCTION onceward.refuse_change();


--
-- Name: balances commit_synchronously; Type: TRIGGER; Schema: onceward; Owner: -
--

CREATE TRIGGER commit_synchronously BEFORE INSERT OR DELETE OR UPDATE ON onceward.balances FOR EACH STATEMENT WHEN ((current_setting('synchronous_commit'::text) = 'off'::text)) EXECUTE FUNCTION onceward.commit_synchronously();


--
-- Name: effect_keys commit_synchronously; Type: TRIGGER; Schema: onceward; Owner: -
--

CREATE TRIGGER commit_synchronously BEFORE INSERT OR DELETE OR UPDATE ON onceward.effect_keys FOR EACH STATEMENT WHEN ((current_setting('synchronous_commit'::text) = 'off'::text)) EXECUTE FUNCTION onceward.commit_synchronously();


--
-- Name: entries commit_synchronously; Type: TRIGGER; Schema: onceward; Owner: -
--

CREATE TRIGGER commit_synchronously AFTER DELETE ON onceward.entries FOR EACH STATEMENT WHEN ((current_setting('synchronous_commit'::text) = 'off'::text)) EXECUTE FUNCTION onceward.commit_synchronously();


--
-- Name: event_marks commit_synchronously; Type: TRIGGER; Schema: onceward; Owner: -
--

CREATE TRIGGER commit_synchronously BEFORE INSERT OR DELETE OR UPDATE ON onceward.event_marks FOR EACH STATEMENT WHEN ((current_setting('synchronous_commit'::text) = 'off'::text)) EXECUTE FUNCTION onceward.commit_synchronously();


--
-- Name: jobs commit_synchronously; Type: TRIGGER; Schema: onceward; Owner: -
--

CREATE TRIGGER commit_synchronously BEFORE INSERT OR UPDATE ON onceward.jobs FOR EACH STATEMENT WHEN ((current_setting('synchronous_commit'::text) = 'off'::text)) EXECUTE FUNCTION onceward.commit_synchronously();


--
-- Name: request_keys commit_synchronously; Type: TRIGGER; Schema: onceward; Owner: -
--

CREATE TRIGGER commit_synchronously BEFORE INSERT OR DELETE OR UPDATE ON onceward.request_keys FOR EACH STATEMENT WHEN ((current_setting('synchronous_commit'::text) = 'off'::text)) EXECUTE FUNCTION onceward.commit_synchronously();


--
-- Name: entries keep_entries; Type: TRIGGER; Schema: onceward; Owner: -
--

CREATE TRIGGER keep_entries BEFORE DELETE ON onceward.entries FOR EACH ROW WHEN ((old.account <> ''::text)) EXECUTE FUNCTION onceward.refuse_change();


--
-- Name: effect_types keep_money_and_pause; Type: TRIGGER; Schema: onceward; Owner: -
--

CREATE TRIGGER keep_money_and_pause BEFORE UPDATE ON onceward.effect_types FOR EACH ROW EXECUTE FUNCTION onceward.keep_money_and_pause();


--
-- Name: request_keys meet_first_record; Type: TRIGGER; Schema: onceward; Owner: -
--

CREATE TRIGGER meet_first_record BEFORE INSERT ON onceward.request_keys FOR EACH ROW WHEN ((new.by_credential OR (new.particulars IS NULL))) EXECUTE FUNCTION onceward.meet_first_record();


--
-- Name: event_marks not_alone; Type: TRIGGER; Schema: onceward; Owner: -
--

CREATE CONSTRAINT TRIGGER not_alone AFTER INSERT OR UPDATE OF accepted_at ON onceward.event_marks DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN ((new.rules IS NULL)) EXECUTE FUNCTION onceward.refuse_lone_mark();


--
-- Name: events_set_aside note_closing; Type: TRIGGER; Schema: onceward; Owner: -
--

CREATE TRIGGER note_closing AFTER UPDATE OF state ON onceward.events_set_aside FOR EACH ROW WHEN (((new.state <> old.state) AND (new.headers <> ''::text))) EXECUTE FUNCTION onceward.note_closing();


--
-- Name: ordering_locks unlock; Type: TRIGGER; Schema: onceward; Owner: -
--

CREATE CONSTRAINT TRIGGER unlock AFTER INSERT ON onceward.ordering_locks DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION onceward.unlock_ordering_key();

ALTER TABLE onceward.ordering_locks ENABLE ALWAYS TRIGGER unlock;


--
-- Name: FUNCTION abandon_request(key text, scope text, caller bytea, token bigint); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.abandon_request(key text, scope text, caller bytea, token bigint) FROM PUBLIC;


--
-- Name: FUNCTION answer_retry(decision text, saved bytea, OUT outcome text, OUT detail text, OUT status integer, OUT headers bytea[], OUT body bytea); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.answer_retry(decision text, saved bytea, OUT outcome text, OUT detail text, OUT status integer, OUT headers bytea[], OUT body bytea) FROM PUBLIC;


--
-- Name: FUNCTION balance(account text, unit text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.balance(account text, unit text) FROM PUBLIC;


--
-- Name: FUNCTION check_argument(is_valid boolean, rule text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.check_argument(is_valid boolean, rule text) FROM PUBLIC;


--
-- Name: FUNCTION claim_request(key text, scope text, caller bytea, token bigint, fingerprint bytea, summary text, host text, transactional boolean, lease interval, timeout interval, ttl interval, on_mismatch text, on_duplicate text, on_unknown text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.claim_request(key text, scope text, caller bytea, token bigint, fingerprint bytea, summary text, host text, transactional boolean, lease interval, timeout interval, ttl interval, on_mismatch text, on_duplicate text, on_unknown text) FROM PUBLIC;


--
-- Name: FUNCTION complete_request(key text, scope text, caller bytea, token bigint, status integer, headers bytea[], body bytea, threw boolean); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.complete_request(key text, scope text, caller bytea, token bigint, status integer, headers bytea[], body bytea, threw boolean) FROM PUBLIC;


--
-- Name: FUNCTION confirm(consumer text, event_id text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.confirm(consumer text, event_id text) FROM PUBLIC;


--
-- Name: FUNCTION declare_unit(unit text, decimals bigint); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.declare_unit(unit text, decimals bigint) FROM PUBLIC;


--
-- Name: FUNCTION decode_answer(answer bytea, OUT status integer, OUT headers bytea[], OUT body bytea); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.decode_answer(answer bytea, OUT status integer, OUT headers bytea[], OUT body bytea) FROM PUBLIC;


--
-- Name: FUNCTION digest_of(VARIADIC fields bytea[]); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.digest_of(VARIADIC fields bytea[]) FROM PUBLIC;


--
-- Name: FUNCTION each_header(headers bytea[]); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.each_header(headers bytea[]) FROM PUBLIC;


--
-- Name: FUNCTION encode_answer(status integer, headers bytea[], body bytea); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.encode_answer(status integer, headers bytea[], body bytea) FROM PUBLIC;


--
-- Name: FUNCTION enqueue(type text, event_id text, payload jsonb, recipient text, ordering_key text, not_before timestamp with time zone, traceparent text, tracestate text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.enqueue(type text, event_id text, payload jsonb, recipient text, ordering_key text, not_before timestamp with time zone, traceparent text, tracestate text) FROM PUBLIC;


--
-- Name: FUNCTION exact_balance(account text, unit text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.exact_balance(account text, unit text) FROM PUBLIC;


--
-- Name: FUNCTION forget_refusal(consumer text, event_id text, operator text, reason text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.forget_refusal(consumer text, event_id text, operator text, reason text) FROM PUBLIC;


--
-- Name: FUNCTION grant_access(grantee name, level text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.grant_access(grantee name, level text) FROM PUBLIC;


--
-- Name: FUNCTION judge_request(rival onceward.request_keys, now bigint, fingerprint bytea, particulars bytea, on_mismatch text, on_duplicate text, on_unknown text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.judge_request(rival onceward.request_keys, now bigint, fingerprint bytea, particulars bytea, on_mismatch text, on_duplicate text, on_unknown text) FROM PUBLIC;


--
-- Name: FUNCTION note_closing(); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.note_closing() FROM PUBLIC;


--
-- Name: FUNCTION positive_ms(what text, span interval); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.positive_ms(what text, span interval) FROM PUBLIC;


--
-- Name: FUNCTION post(type text, event_id text, account text, amount numeric, unit text, expires_at timestamp with time zone, memo text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.post(type text, event_id text, account text, amount numeric, unit text, expires_at timestamp with time zone, memo text) FROM PUBLIC;


--
-- Name: FUNCTION receive(consumer text, event_id text, keep_for interval); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.receive(consumer text, event_id text, keep_for interval) FROM PUBLIC;


--
-- Name: FUNCTION recompute(account text, subject text, run numeric, total numeric, unit text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.recompute(account text, subject text, run numeric, total numeric, unit text) FROM PUBLIC;


--
-- Name: FUNCTION refund(type text, event_id text, of_type text, of_event_id text, amount numeric, expires_at timestamp with time zone, memo text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.refund(type text, event_id text, of_type text, of_event_id text, amount numeric, expires_at timestamp with time zone, memo text) FROM PUBLIC;


--
-- Name: FUNCTION refuse_lone_mark(); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.refuse_lone_mark() FROM PUBLIC;


--
-- Name: FUNCTION release_request(key text, scope text, caller bytea, token bigint); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.release_request(key text, scope text, caller bytea, token bigint) FROM PUBLIC;


--
-- Name: FUNCTION renew_request(key text, scope text, caller bytea, token bigint, lease interval); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.renew_request(key text, scope text, caller bytea, token bigint, lease interval) FROM PUBLIC;


--
-- Name: FUNCTION request_ending(transactional boolean, status integer, headers bytea[], threw boolean); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.request_ending(transactional boolean, status integer, headers bytea[], threw boolean) FROM PUBLIC;


--
-- Name: FUNCTION request_particulars(host text, fingerprint bytea); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.request_particulars(host text, fingerprint bytea) FROM PUBLIC;


--
-- Name: FUNCTION reverse(type text, event_id text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.reverse(type text, event_id text) FROM PUBLIC;


--
-- Name: FUNCTION set_aside(consumer text, event_id text, state text, reason text, body bytea, headers jsonb, keep_for interval); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.set_aside(consumer text, event_id text, state text, reason text, body bytea, headers jsonb, keep_for interval) FROM PUBLIC;


--
-- Name: FUNCTION sweep(); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.sweep() FROM PUBLIC;


--
-- Name: FUNCTION transfer(type text, event_id text, from_account text, to_account text, amount numeric, unit text, memo text); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.transfer(type text, event_id text, from_account text, to_account text, amount numeric, unit text, memo text) FROM PUBLIC;


--
-- Name: FUNCTION unlock_ordering_key(); Type: ACL; Schema: onceward; Owner: -
--

REVOKE ALL ON FUNCTION onceward.unlock_ordering_key() FROM PUBLIC;


--
-- PostgreSQL database dump complete
--
