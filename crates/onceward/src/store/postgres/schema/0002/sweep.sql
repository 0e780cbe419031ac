
-- The server's sweeper, for applications that have no server: it covers the tables that the SQL functions fill. It takes
-- up to 1,000 rows of each kind and 100 accounts, skips rows that are locked, and returns whether there may be more.
CREATE FUNCTION onceward.sweep() RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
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
