
CREATE VIEW onceward.effects AS
SELECT id, key, type, event_id, recipient, ordering_key, state, generation, attempts, last_error,
    to_timestamp(created_at / 1000.0) AS created_at, to_timestamp(due_at / 1000.0) AS due_at,
    to_timestamp(finished_at / 1000.0) AS finished_at, payload::jsonb AS payload, response::json AS response
FROM onceward.effect_states;

-- Refusals are left out, so that the amounts of an account add up to its balance.
CREATE VIEW onceward.ledger_entries AS
SELECT id, to_timestamp(created_at / 1000.0) AS created_at, account, unit, amount, origin, type, event_id, subject, run
FROM onceward.entries WHERE NOT refused;

CREATE VIEW onceward.audit_log AS
SELECT id, to_timestamp(at / 1000.0) AS at, operator, action, target, reason, detail FROM onceward.audit;

-- These run with their owner's rights, and PostgreSQL lets everyone call a new function.
REVOKE EXECUTE ON FUNCTION
    onceward.receive, onceward.enqueue, onceward.post, onceward.reverse, onceward.recompute, onceward.balance
FROM PUBLIC;

-- Runs with its caller's rights, so it is of use only to the schema's owner.
CREATE FUNCTION onceward.grant_access(grantee name, level text DEFAULT 'write') RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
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
REVOKE EXECUTE ON FUNCTION onceward.grant_access FROM PUBLIC;
