-- This migration alters tables that running nodes are writing to. It takes all their locks or none, and waits for less
-- than deadlock_timeout, so that the nodes' transactions are never the ones aborted.
DO $$
DECLARE
    usual text := current_setting('lock_timeout');
    give_up_at timestamptz := clock_timestamp() + interval '1 minute';
BEGIN
    PERFORM set_config('lock_timeout', '150ms', true);
    LOOP
        BEGIN
            LOCK TABLE onceward.event_marks, onceward.balances, onceward.entries, onceward.effect_keys;
            LOCK TABLE onceward.request_states, onceward.effects, onceward.events_set_aside, onceward.ledger_entries;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            IF clock_timestamp() > give_up_at THEN
                RAISE lock_not_available USING MESSAGE = 'other transactions held Onceward''s tables for a minute';
            END IF;
            PERFORM pg_sleep(random() / 4);
        END;
    END LOOP;
    PERFORM set_config('lock_timeout', usual, true);
END $$;

-- With synchronous_commit = off, a crash undoes commits that were acknowledged. So a transaction that writes
-- a request key, a mark, an entry or an effect commits synchronously, whoever began it. Any other value
-- already waits for the disk, and stays. The change ends with the transaction, so it is safe in a pooler.
CREATE FUNCTION onceward.commit_synchronously() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_catalog.set_config('synchronous_commit', 'on', true);
    RETURN NULL;
END $$;

-- Every change to the ledger begins by inserting into balances.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['event_marks', 'balances', 'effect_keys', 'request_keys'] LOOP
        EXECUTE format($trigger$
            CREATE TRIGGER commit_synchronously BEFORE INSERT OR UPDATE OR DELETE ON onceward.%I
            FOR EACH STATEMENT WHEN (current_setting('synchronous_commit') = 'off')
            EXECUTE FUNCTION onceward.commit_synchronously()
        $trigger$, name);
    END LOOP;
END $$;

