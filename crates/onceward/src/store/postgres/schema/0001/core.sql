-- Tables are private: use the documented functions and views. Times are milliseconds since 1970.

CREATE SCHEMA IF NOT EXISTS onceward;

CREATE TABLE onceward.migrations (
    version       bigint PRIMARY KEY,
    oldest_reader bigint NOT NULL
);
INSERT INTO onceward.migrations VALUES (1, 1);

CREATE FUNCTION onceward.now_ms() RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT (date_part('epoch', statement_timestamp()) * 1000)::bigint
$$;

CREATE FUNCTION onceward.check_text(what text, value text, max_bytes integer) RETURNS void
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF value IS NULL OR value = '' THEN
        RAISE invalid_parameter_value USING MESSAGE = format('the %s is empty', what);
    ELSIF octet_length(value) > max_bytes THEN
        RAISE invalid_parameter_value USING MESSAGE =
            format('the %s is %s bytes long; the limit is %s', what, octet_length(value), max_bytes);
    END IF;
END $$;

CREATE FUNCTION onceward.refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE insufficient_privilege USING MESSAGE = format('onceward.%s is append-only', TG_TABLE_NAME);
END $$;

CREATE TABLE onceward.audit (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at       bigint NOT NULL,
    operator text NOT NULL,
    action   text NOT NULL,
    target   text NOT NULL,
    reason   text NOT NULL,
    detail   text NOT NULL
);
CREATE INDEX audit_by_target ON onceward.audit (target, id);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON onceward.audit
    FOR EACH STATEMENT EXECUTE FUNCTION onceward.refuse_change();

CREATE TABLE onceward.tallies (
    id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name   text NOT NULL,
    label  text NOT NULL,
    amount bigint NOT NULL DEFAULT 1
);

CREATE TABLE onceward.tally_totals (
    name  text NOT NULL,
    label text NOT NULL,
    total bigint NOT NULL,
    PRIMARY KEY (name, label)
);

CREATE TABLE onceward.tally_minutes (
    minute bigint NOT NULL,
    name   text NOT NULL,
    total  bigint NOT NULL,
    PRIMARY KEY (minute, name)
);

