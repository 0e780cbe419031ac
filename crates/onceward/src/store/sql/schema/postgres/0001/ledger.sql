-- A refusal is a row too, so that one unique index decides every race on a type and event id.
CREATE TABLE onceward.entries (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at bigint NOT NULL,
    amount     bigint NOT NULL,
    refused    boolean NOT NULL,
    type       text COLLATE "C" NOT NULL,
    event_id   text COLLATE "C" NOT NULL,
    account    text COLLATE "C" NOT NULL,
    unit       text COLLATE "C" NOT NULL,
    UNIQUE (type, event_id)
);
CREATE INDEX entries_by_account ON onceward.entries (account, unit, id);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON onceward.entries
    FOR EACH STATEMENT EXECUTE FUNCTION onceward.refuse_change();

CREATE TABLE onceward.balances (
    balance bigint NOT NULL DEFAULT 0,
    account text COLLATE "C" NOT NULL,
    unit    text COLLATE "C" NOT NULL,
    PRIMARY KEY (account, unit)
) WITH (fillfactor = 80);

CREATE FUNCTION onceward.post(type text, event_id text, account text, amount bigint, unit text DEFAULT 'points')
RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    held bigint;
    overdraws boolean;
    first onceward.entries;
BEGIN
    PERFORM onceward.check_text('entry type', type, 100), onceward.check_text('event id', event_id, 500),
        onceward.check_text('account', account, 255), onceward.check_text('unit', unit, 100),
        onceward.check_text('amount', amount::text, 20);
    INSERT INTO onceward.balances (account, unit) VALUES (post.account, post.unit) ON CONFLICT DO NOTHING;
    SELECT b.balance INTO STRICT held FROM onceward.balances AS b
    WHERE b.account = post.account AND b.unit = post.unit FOR UPDATE;

    overdraws := amount < 0 AND held::numeric + amount < 0;
    INSERT INTO onceward.entries (type, event_id, account, unit, amount, refused, created_at)
    VALUES (post.type, post.event_id, post.account, post.unit, post.amount, overdraws, onceward.now_ms())
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        SELECT * INTO STRICT first FROM onceward.entries AS e WHERE e.type = post.type AND e.event_id = post.event_id;
        RETURN CASE
            WHEN (first.account, first.unit, first.amount) <> (account, unit, amount) THEN 'conflict'
            WHEN first.refused THEN 'refused'
            ELSE 'duplicate'
        END;
    ELSIF overdraws THEN
        RETURN 'refused';
    ELSIF held::numeric + amount > 9223372036854775807 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the balance would not fit in 64 bits';
    END IF;
    UPDATE onceward.balances AS b SET balance = held + amount WHERE b.account = post.account AND b.unit = post.unit;
    RETURN 'posted';
END $$;

CREATE FUNCTION onceward.balance(account text, unit text DEFAULT 'points') RETURNS bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM onceward.check_text('account', account, 255), onceward.check_text('unit', unit, 100);
    RETURN coalesce((SELECT b.balance FROM onceward.balances AS b WHERE b.account = $1 AND b.unit = $2), 0);
END $$;

