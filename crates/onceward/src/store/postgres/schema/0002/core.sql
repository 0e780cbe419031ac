INSERT INTO onceward.migrations VALUES (2, 1);

-- `value`, if `check_text` allows it. The planner inlines this, so the usual case costs no call.
CREATE FUNCTION onceward.checked(what text, value text, max_bytes integer) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN octet_length(value) >= 1 AND octet_length(value) <= max_bytes THEN value
        ELSE onceward.check_text(what, value, max_bytes)::text
    END
$$;

-- A function cannot gain an argument, so a new one replaces it. Whoever could call the old one can call the new one.
CREATE PROCEDURE onceward.replace_function(old regproc, new regproc) LANGUAGE plpgsql AS $$
DECLARE
    given record;
BEGIN
    EXECUTE format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC', new);
    FOR given IN SELECT acl.* FROM pg_proc, aclexplode(proacl) AS acl WHERE oid = old LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s %s', new,
            CASE WHEN given.grantee = 0 THEN 'PUBLIC' ELSE given.grantee::regrole::text END,
            CASE WHEN given.is_grantable THEN 'WITH GRANT OPTION' END);
    END LOOP;
    EXECUTE format('ALTER FUNCTION %s OWNER TO %s', new, (SELECT proowner::regrole FROM pg_proc WHERE oid = old));
    EXECUTE format('DROP FUNCTION %s', old);
END $$;
