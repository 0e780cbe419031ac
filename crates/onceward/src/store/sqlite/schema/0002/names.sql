-- One row: a JSON object of the configured names that stored records are identified by.
CREATE TABLE onceward_names (
    id    INTEGER PRIMARY KEY CHECK (id = 1),
    names TEXT NOT NULL
) STRICT;
INSERT INTO onceward_names VALUES (1, '{}');

-- Every worker stores its own policy as it starts. These triggers keep a type's money mark and its pause, whatever the
-- worker's version.
CREATE TRIGGER onceward_keep_money AFTER UPDATE ON onceward_effect_types
WHEN old.policy ->> 'money' AND (new.policy ->> 'money') IS NOT true
BEGIN
    SELECT RAISE(ABORT, 'it is marked as money, so it cannot be repeated when in doubt; `onceward effects clear-money` removes the mark')
    WHERE new.policy ->> 'on_unknown' = 'repeat';
    UPDATE onceward_effect_types SET policy = json_set(policy, '$.money', json('true')) WHERE type = new.type;
END;

CREATE TRIGGER onceward_keep_pause BEFORE UPDATE ON onceward_effect_types
WHEN EXISTS (SELECT 1 FROM onceward_providers WHERE name = old.provider AND paused)
    AND NOT EXISTS (SELECT 1 FROM onceward_providers WHERE name = new.provider AND paused)
BEGIN
    SELECT RAISE(ABORT, 'it would move from a paused provider to a running one; resume the old provider, or pause the new provider')
    WHERE EXISTS (SELECT 1 FROM onceward_effect_types WHERE provider = new.provider);
    INSERT INTO onceward_providers VALUES (new.provider, true) ON CONFLICT (name) DO UPDATE SET paused = true;
    INSERT INTO onceward_audit (at, operator, action, target, reason, detail)
    VALUES (CAST(round(unixepoch('subsec') * 1000) AS INTEGER), 'onceward',
        'providers.pause', new.provider, 'it took over ' || new.type || ' from the paused ' || old.provider, '');
END;

