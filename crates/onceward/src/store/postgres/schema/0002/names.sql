-- One row: a JSON object of the configured names that stored records are identified by.
CREATE TABLE onceward.names (
    id    bigint PRIMARY KEY CHECK (id = 1),
    names text NOT NULL
);
INSERT INTO onceward.names VALUES (1, '{}');

-- Every worker stores its own policy as it starts. This trigger keeps a type's money mark and its pause, whatever the
-- worker's version.
CREATE FUNCTION onceward.keep_money_and_pause() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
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
CREATE TRIGGER keep_money_and_pause BEFORE UPDATE ON onceward.effect_types
    FOR EACH ROW EXECUTE FUNCTION onceward.keep_money_and_pause();

