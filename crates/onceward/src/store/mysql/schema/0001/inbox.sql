-- An expired mark gets no deliveries, and is then taken over. `statements/operations.sql` marks a batch in the same way.
CREATE PROCEDURE IF NOT EXISTS onceward__mark(
    p_consumer VARBINARY(100), p_event_id VARBINARY(500), p_keep_for BIGINT, OUT p_is_new BOOLEAN
)
BEGIN
    DECLARE v_now, v_deliveries BIGINT;
    CALL onceward__clock(v_now);
    INSERT INTO onceward_event_marks (consumer, event_id, accepted_at, accepted_by, expires_at)
    VALUES (p_consumer, p_event_id, v_now, CONNECTION_ID(), v_now + p_keep_for)
    ON DUPLICATE KEY UPDATE deliveries = IF(expires_at <= v_now, 0, deliveries + 1);
    SELECT deliveries INTO v_deliveries FROM onceward_event_marks WHERE consumer = p_consumer AND event_id = p_event_id FOR UPDATE;
    SET p_is_new = v_deliveries <= 1;
    IF v_deliveries = 0 THEN
        SET @onceward_last_takeover = v_now;
        UPDATE onceward_event_marks SET deliveries = 1, accepted_at = v_now, accepted_by = CONNECTION_ID(),
            expires_at = v_now + p_keep_for, refused = FALSE, rules = NULL, writes = NULL
        WHERE consumer = p_consumer AND event_id = p_event_id;
    ELSEIF NOT p_is_new THEN
        INSERT INTO onceward_tallies (name, label) VALUES ('duplicate_events', p_consumer);
    END IF;
END//

CREATE PROCEDURE IF NOT EXISTS onceward_receive_with(p_consumer BLOB, p_event_id BLOB, p_options MEDIUMBLOB)
BEGIN
    DECLARE v_keep_for BIGINT;
    DECLARE v_is_new BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    IF @onceward_is_alone THEN
        SIGNAL SQLSTATE '25000' SET MESSAGE_TEXT =
            'onceward_receive needs a transaction, or a crash before your writes would lose the event; turn autocommit off';
    END IF;
    CALL onceward__check('consumer', p_consumer, 100);
    CALL onceward__check('event id', p_event_id, 500);
    IF p_options IS NOT NULL THEN
        CALL onceward__span_option(p_options, 'keep_for_ms', NULL, v_keep_for);
        CALL onceward__no_more_options(p_options);
    END IF;
    CALL onceward__mark(p_consumer, p_event_id, v_keep_for, v_is_new);
    CALL onceward__end();
    SELECT v_is_new AS result;
END//

CREATE PROCEDURE IF NOT EXISTS onceward_receive(p_consumer BLOB, p_event_id BLOB)
    CALL onceward_receive_with(p_consumer, p_event_id, NULL)//

-- The last statement of a transaction that received a new event. After a deadlock the mark is gone, or is a rival's,
-- and what the caller has written since would commit without it. Returns whether it closed a record of the event's
-- earlier failure.
CREATE PROCEDURE IF NOT EXISTS onceward_confirm(p_consumer BLOB, p_event_id BLOB)
BEGIN
    DECLARE v_marks, v_now BIGINT;
    DECLARE v_digest VARBINARY(21);
    -- An UPDATE that searched for these would lock the gaps beside them.
    DECLARE v_failures CURSOR FOR
        SELECT digest FROM onceward_events_set_aside FORCE INDEX (by_event)
        WHERE event_id = p_event_id AND consumer = p_consumer AND state NOT IN ('retried', 'conflict') AND digest < x'ff';
    DECLARE EXIT HANDLER FOR NOT FOUND SELECT v_now IS NOT NULL AS result;
    -- A plain read sees this transaction's own mark, and does not wait for a rival's. A rollback may also have
    -- brought back an expired mark that this connection made long ago.
    SELECT count(*) INTO v_marks FROM onceward_event_marks
    WHERE consumer = p_consumer AND event_id = p_event_id AND accepted_by = CONNECTION_ID()
        AND (expires_at <= @onceward_last_takeover) IS NOT TRUE;
    IF v_marks = 0 THEN
        SIGNAL SQLSTATE '25000' SET MESSAGE_TEXT = 'the event is not marked: it was not received, or its transaction was rolled back';
    END IF;
    OPEN v_failures;
    LOOP
        FETCH v_failures INTO v_digest;
        CALL onceward__clock(v_now);
        UPDATE onceward_events_set_aside SET closed_at = IF(headers = '', NULL, v_now), state = 'retried'
        WHERE consumer = p_consumer AND digest = v_digest AND state NOT IN ('retried', 'conflict');
    END LOOP;
END//

-- Turns a JSON object into the list of pairs that a record has, sorted by name.
CREATE PROCEDURE IF NOT EXISTS onceward__header_pairs(p_headers MEDIUMTEXT CHARSET utf8mb4, OUT p_pairs MEDIUMBLOB)
BEGIN
    DECLARE v_pair MEDIUMBLOB;
    DECLARE v_pairs CURSOR FOR
        SELECT CONCAT('[', JSON_QUOTE(h.name), ', ', JSON_QUOTE(coalesce(JSON_UNQUOTE(NULLIF(
            CAST(JSON_EXTRACT(p_headers, CONCAT('$.', JSON_QUOTE(h.name))) AS CHAR CHARSET utf8mb4), 'null'
        )), '')), ']')
        FROM JSON_TABLE(JSON_KEYS(p_headers), '$[*]' COLUMNS (name TEXT CHARSET utf8mb4 PATH '$')) AS h
        ORDER BY CAST(h.name AS BINARY);
    DECLARE EXIT HANDLER FOR NOT FOUND SET p_pairs = CONCAT('[', coalesce(p_pairs, ''), ']');
    OPEN v_pairs;
    LOOP
        FETCH v_pairs INTO v_pair;
        SET p_pairs = CONCAT_WS(', ', p_pairs, v_pair);
    END LOOP;
END//

-- Keeps an event that the application's own consumer could not apply, as the Rust consumers do. A refusal also marks
-- the event, so that it stands. Returns false, and keeps nothing, if another delivery has marked the event meanwhile.
-- An event that was partly committed is marked too, but has the record that `onceward_watch` made, which this fills in once.
CREATE PROCEDURE IF NOT EXISTS onceward_set_aside_with(
    p_consumer BLOB, p_event_id BLOB, p_state BLOB, p_reason LONGTEXT CHARSET utf8mb4,
    p_body LONGBLOB, p_options MEDIUMBLOB
)
BEGIN
    DECLARE v_headers MEDIUMTEXT CHARSET utf8mb4;
    DECLARE v_pairs MEDIUMBLOB;
    DECLARE v_digest VARBINARY(21);
    DECLARE v_keep_for, v_now BIGINT;
    DECLARE v_is_kept, v_is_filled_in BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('consumer', p_consumer, 100);
    IF p_event_id IS NOT NULL OR p_state = 'refused' THEN
        CALL onceward__check('event id', p_event_id, 500);
    END IF;
    CALL onceward__option(p_options, 'headers', v_headers);
    CALL onceward__span_option(p_options, 'keep_for_ms', NULL, v_keep_for);
    CALL onceward__no_more_options(p_options);
    SET v_headers = coalesce(v_headers, '{}');
    IF p_state IS NULL OR p_state NOT IN ('rejected', 'refused') THEN
        CALL onceward__raise('the state must be rejected or refused');
    ELSEIF p_reason IS NULL OR p_body IS NULL OR NOT JSON_VALID(v_headers) OR JSON_TYPE(v_headers) <> 'OBJECT' THEN
        CALL onceward__raise('give a reason, a body, and the headers as a JSON object');
    END IF;

    CALL onceward__clock(v_now);
    IF p_state = 'refused' THEN
        CALL onceward__mark(p_consumer, p_event_id, v_keep_for, v_is_kept);
        UPDATE onceward_event_marks SET refused = TRUE WHERE consumer = p_consumer AND event_id = p_event_id AND v_is_kept;
    ELSE
        SELECT count(*) = 0 INTO v_is_kept FROM onceward_event_marks
        WHERE consumer = p_consumer AND event_id = p_event_id AND (expires_at IS NULL OR expires_at > v_now);
    END IF;
    CALL onceward__header_pairs(v_headers, v_pairs);
    IF NOT v_is_kept THEN
        CALL onceward__find_watch(p_consumer, p_event_id, v_digest, v_is_filled_in);
        SET v_is_kept = v_is_filled_in IS NOT NULL AND NOT v_is_filled_in;
        UPDATE onceward_events_set_aside
        SET reason = CONCAT(reason, x'0a', CAST(LEFT(p_reason, 1800) AS BINARY)), body = p_body, headers = v_pairs
        WHERE consumer = p_consumer AND digest = v_digest AND v_is_kept;
    ELSE
        -- With no id, the headers may be all that tells two events apart.
        CALL onceward__digest('event', coalesce(p_event_id, v_pairs), p_body, v_digest);
        INSERT INTO onceward_events_set_aside (consumer, digest, event_id, state, was_conflict, reason, body, headers, received_at)
        VALUES (p_consumer, v_digest, p_event_id, p_state, FALSE, LEFT(p_reason, 2000), p_body, v_pairs, v_now)
        ON DUPLICATE KEY UPDATE state = p_state, closed_at = NULL, reason = LEFT(p_reason, 2000), deliveries = deliveries + 1;
    END IF;
    CALL onceward__end();
    SELECT v_is_kept AS result;
END//

CREATE PROCEDURE IF NOT EXISTS onceward_set_aside(
    p_consumer BLOB, p_event_id BLOB, p_state BLOB, p_reason LONGTEXT CHARSET utf8mb4, p_body LONGBLOB
)
    CALL onceward_set_aside_with(p_consumer, p_event_id, p_state, p_reason, p_body, NULL)//

-- An operator's action: the next delivery of a refused event is processed.
CREATE PROCEDURE IF NOT EXISTS onceward_forget_refusal(
    p_consumer BLOB, p_event_id BLOB, p_operator BLOB, p_reason TEXT CHARSET utf8mb4
)
BEGIN
    DECLARE v_now BIGINT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('operator', p_operator, 100);
    CALL onceward__check('reason', p_reason, 2000);
    DELETE FROM onceward_event_marks WHERE consumer = p_consumer AND event_id = p_event_id AND refused;
    IF ROW_COUNT() = 0 THEN
        CALL onceward__raise(CONCAT(QUOTE(p_consumer), ' has not refused the event ', QUOTE(p_event_id)));
    END IF;
    CALL onceward__clock(v_now);
    INSERT INTO onceward_audit (at, operator, action, target, reason, detail)
    VALUES (v_now, p_operator, 'events.forget_refusal', p_event_id, p_reason, p_consumer);
    CALL onceward__end();
    SELECT TRUE AS result;
END//

