
DROP PROCEDURE onceward.replace_function;

-- These run with their owner's rights, and PostgreSQL lets everyone call a new function.
REVOKE EXECUTE ON FUNCTION
    onceward.set_aside, onceward.confirm, onceward.sweep, onceward.forget_refusal,
    onceward.refund, onceward.transfer, onceward.declare_unit, onceward.exact_balance,
    onceward.note_closing, onceward.unlock_ordering_key, onceward.refuse_lone_mark
FROM PUBLIC;

CREATE OR REPLACE FUNCTION onceward.grant_access(grantee name, level text DEFAULT 'write') RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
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

-- The Rust library reads every balance with the new function.
DO $$
DECLARE
    reader oid;
BEGIN
    FOR reader IN SELECT acl.grantee FROM pg_proc, aclexplode(proacl) AS acl WHERE oid = 'onceward.balance'::regproc LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION onceward.exact_balance TO %s',
            CASE WHEN reader = 0 THEN 'PUBLIC' ELSE reader::regrole::text END);
    END LOOP;
END $$;

-- Roles keep their level, and so gain what it now includes. Only direct grants of the whole level count: a role that
-- was given one function by hand gains nothing.
DO $$
DECLARE
    holder record;
BEGIN
    FOR holder IN
        SELECT role.rolname, EXISTS (
            SELECT FROM pg_default_acl AS d, aclexplode(d.defaclacl) AS later
            WHERE d.defaclnamespace = 'onceward'::regnamespace AND later.grantee = role.oid
                AND later.privilege_type = 'DELETE'
        ) AS has_tables
        FROM pg_proc AS f, aclexplode(f.proacl) AS given JOIN pg_roles AS role ON role.oid = given.grantee
        WHERE f.pronamespace = 'onceward'::regnamespace AND given.grantee <> f.proowner
            AND f.proname IN ('receive', 'enqueue', 'post', 'reverse', 'recompute', 'balance')
        GROUP BY role.oid, role.rolname HAVING count(DISTINCT f.proname) = 6
    LOOP
        PERFORM onceward.grant_access(holder.rolname, CASE WHEN holder.has_tables THEN 'service' ELSE 'write' END);
    END LOOP;
END $$;
