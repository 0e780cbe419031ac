-- For a library that owns a transaction through a driver that sends only prepared statements, as Prisma does. MySQL
-- cannot prepare SAVEPOINT or START TRANSACTION. `guard` is the transaction's first statement: with autocommit off,
-- nothing commits alone after a deadlock.
CREATE PROCEDURE IF NOT EXISTS onceward_guard()
BEGIN
    SET @onceward_autocommit = @@autocommit;
    SET autocommit = 0;
    SAVEPOINT onceward_guard;
    SELECT TRUE AS result;
END//

-- Commits, or fails with 1305 if the transaction was lost; or else rolls back. It then restores autocommit, and begins
-- an empty transaction for the driver to end, so that a late statement of the work cannot commit alone.
CREATE PROCEDURE IF NOT EXISTS onceward_end_guard(p_commit BOOLEAN)
BEGIN
    IF p_commit THEN
        RELEASE SAVEPOINT onceward_guard;
        COMMIT AND NO CHAIN NO RELEASE;
    ELSE
        ROLLBACK AND NO CHAIN NO RELEASE;
    END IF;
    SET autocommit = @onceward_autocommit <> 0;
    START TRANSACTION;
    SELECT TRUE AS result;
END//

-- A driver may believe that a transaction is open after a deadlock has ended it.
CREATE PROCEDURE IF NOT EXISTS onceward_in_transaction()
BEGIN
    DECLARE EXIT HANDLER FOR 1305 SELECT FALSE AS result;
    IF @@autocommit THEN
        SAVEPOINT onceward_call;
        RELEASE SAVEPOINT onceward_call;
    END IF;
    SELECT TRUE AS result;
END//

-- DDL in a handler commits the event's mark with half its writes, and the process may not live to say so. So the event is
-- set aside before its handler runs, and the record is deleted afterwards. Others see it only after such a commit.
-- The record has no contents, and in place of their digest it has x'ff' and a UUID.
CREATE PROCEDURE IF NOT EXISTS onceward_watch(p_consumer BLOB, p_event_id BLOB)
BEGIN
    DECLARE v_now BIGINT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('consumer', p_consumer, 100);
    CALL onceward__check('event id', p_event_id, 500);
    CALL onceward__clock(v_now);
    INSERT INTO onceward_events_set_aside (consumer, digest, event_id, state, was_conflict, body, headers, received_at, reason)
    VALUES (
        p_consumer, CONCAT(x'ff', UNHEX(REPLACE(UUID(), '-', ''))), p_event_id, 'rejected', FALSE, '', '[]', v_now,
        'Partly committed by DDL, TRUNCATE or a COMMIT in its handler. Finish it by hand, and then dismiss it.'
    );
    CALL onceward__end();
    SELECT TRUE AS result;
END//

-- `onceward_set_aside` fills in the record, and adds a line to its reason.
CREATE PROCEDURE IF NOT EXISTS onceward__find_watch(
    p_consumer BLOB, p_event_id BLOB, OUT p_digest VARBINARY(21), OUT p_is_filled_in BOOLEAN
)
BEGIN
    DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
    SELECT digest, LOCATE(x'0a', reason) > 0 INTO p_digest, p_is_filled_in FROM onceward_events_set_aside FORCE INDEX (by_event)
    WHERE event_id = p_event_id AND consumer = p_consumer AND digest >= x'ff' AND state = 'rejected' ORDER BY id DESC LIMIT 1;
END//

CREATE PROCEDURE IF NOT EXISTS onceward_unwatch(p_consumer BLOB, p_event_id BLOB)
BEGIN
    DECLARE v_digest VARBINARY(21);
    DECLARE v_is_filled_in BOOLEAN;
    CALL onceward__find_watch(p_consumer, p_event_id, v_digest, v_is_filled_in);
    IF v_is_filled_in THEN
        CALL onceward__raise('the event was set aside in the transaction that received it; roll that back first');
    END IF;
    DELETE FROM onceward_events_set_aside WHERE consumer = p_consumer AND digest = v_digest;
    SELECT v_digest IS NOT NULL AS result;
END//

