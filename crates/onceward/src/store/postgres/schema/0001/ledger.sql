CREATE TABLE onceward.balances (
    balance bigint NOT NULL DEFAULT 0,
    account text COLLATE "C" NOT NULL,
    unit    text COLLATE "C" NOT NULL,
    PRIMARY KEY (account, unit)
) WITH (fillfactor = 80);

-- A refusal is a row too, so that one unique index decides every race on a type and event id.
-- A reversal has the type and event id of what it undoes. A recompute has a subject and a run instead.
CREATE TABLE onceward.entries (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at bigint NOT NULL DEFAULT onceward.now_ms(),
    amount     bigint NOT NULL,
    run        bigint,
    refused    boolean NOT NULL DEFAULT false,
    origin     text COLLATE "C" NOT NULL,
    type       text COLLATE "C",
    event_id   text COLLATE "C",
    account    text COLLATE "C" NOT NULL,
    unit       text COLLATE "C" NOT NULL,
    subject    text COLLATE "C",
    UNIQUE (type, event_id, origin),
    FOREIGN KEY (account, unit) REFERENCES onceward.balances
);
CREATE INDEX entries_by_account ON onceward.entries (account, unit, id);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON onceward.entries
    FOR EACH STATEMENT EXECUTE FUNCTION onceward.refuse_change();

-- The latest run of each subject.
CREATE TABLE onceward.subjects (
    run     bigint NOT NULL,
    total   bigint NOT NULL,
    account text COLLATE "C" NOT NULL,
    unit    text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    PRIMARY KEY (account, unit, subject)
);

-- Amounts arrive as numeric, so that a fraction is refused here and not rounded by a cast.
CREATE FUNCTION onceward.whole(what text, value numeric) RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS $$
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

-- Every change to an account first locks its balance, so they happen one at a time.
CREATE FUNCTION onceward.lock_balance(account text, unit text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    held bigint;
BEGIN
    PERFORM onceward.check_text('account', account, 255), onceward.check_text('unit', unit, 100);
    INSERT INTO onceward.balances (account, unit) VALUES ($1, $2) ON CONFLICT DO NOTHING;
    SELECT b.balance INTO STRICT held FROM onceward.balances AS b WHERE b.account = $1 AND b.unit = $2 FOR UPDATE;
    RETURN held;
END $$;

CREATE FUNCTION onceward.set_balance(account text, unit text, balance numeric) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE onceward.balances AS b SET balance = onceward.whole('balance', $3) WHERE b.account = $1 AND b.unit = $2;
END $$;

CREATE FUNCTION onceward.post(type text, event_id text, account text, amount numeric, unit text DEFAULT 'points')
RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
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

CREATE FUNCTION onceward.reverse(type text, event_id text)
RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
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
END $$;

CREATE FUNCTION onceward.recompute(account text, subject text, run numeric, total numeric, unit text DEFAULT 'points')
RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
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
END $$;

CREATE FUNCTION onceward.balance(account text, unit text DEFAULT 'points') RETURNS bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM onceward.check_text('account', account, 255), onceward.check_text('unit', unit, 100);
    RETURN coalesce((SELECT b.balance FROM onceward.balances AS b WHERE b.account = $1 AND b.unit = $2), 0);
END $$;

