-- Expires the due lots of up to `p_most` accounts, and gives how many accounts that was.
CREATE PROCEDURE IF NOT EXISTS onceward__expire_accounts(p_most BIGINT, OUT p_done BIGINT)
BEGIN
    DECLARE v_now BIGINT;
    DECLARE v_account, v_unit VARBINARY(255);
    DECLARE v_is_free BOOLEAN;
    DECLARE v_due CURSOR FOR
        SELECT DISTINCT account, unit FROM (
            SELECT account, unit FROM onceward_lots FORCE INDEX (by_expiry)
            WHERE is_open = TRUE AND expires_at <= v_now ORDER BY expires_at LIMIT p_most
        ) AS due;
    CALL onceward__clock(v_now);
    SET p_done = 0;
    OPEN v_due;
    accounts: LOOP
        BEGIN
            DECLARE EXIT HANDLER FOR NOT FOUND SET v_account = NULL;
            FETCH v_due INTO v_account, v_unit;
        END;
        IF v_account IS NULL THEN LEAVE accounts; END IF;
        SELECT count(*) INTO v_is_free FROM onceward_balances WHERE account = v_account AND unit = v_unit FOR UPDATE SKIP LOCKED;
        IF v_is_free THEN
            CALL onceward__expire(v_account, v_unit, v_now, 0);
            SET p_done = p_done + 1;
        END IF;
    END LOOP;
END//

CREATE PROCEDURE IF NOT EXISTS onceward__sweep_keys(p_now BIGINT, p_most BIGINT, OUT p_done BIGINT)
BEGIN
    DECLARE v_key, v_scope, v_caller VARBINARY(1000);
    DECLARE v_keys CURSOR FOR
        SELECT `key`, scope, caller FROM onceward_request_keys FORCE INDEX (by_expiry)
        WHERE expires_at <= p_now OR (expires_at IS NULL AND harmless AND lease_until + ttl <= p_now)
        LIMIT p_most FOR UPDATE SKIP LOCKED;
    DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
    SET p_done = 0;
    OPEN v_keys;
    LOOP
        FETCH v_keys INTO v_key, v_scope, v_caller;
        DELETE FROM onceward_request_keys WHERE `key` = v_key AND scope = v_scope AND caller = v_caller;
        SET p_done = p_done + 1;
    END LOOP;
END//

CREATE PROCEDURE IF NOT EXISTS onceward__sweep_marks(p_now BIGINT, p_most BIGINT, OUT p_done BIGINT)
BEGIN
    DECLARE v_consumer, v_event_id VARBINARY(500);
    DECLARE v_marks CURSOR FOR
        SELECT consumer, event_id FROM onceward_event_marks FORCE INDEX (by_expiry) WHERE expires_at <= p_now
        LIMIT p_most FOR UPDATE SKIP LOCKED;
    DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
    SET p_done = 0;
    OPEN v_marks;
    LOOP
        FETCH v_marks INTO v_consumer, v_event_id;
        DELETE FROM onceward_event_marks WHERE consumer = v_consumer AND event_id = v_event_id;
        SET p_done = p_done + 1;
    END LOOP;
END//

CREATE PROCEDURE IF NOT EXISTS onceward__fold_tallies(p_now BIGINT, p_most BIGINT, OUT p_done BIGINT)
BEGIN
    DECLARE v_id, v_amount BIGINT;
    DECLARE v_name, v_label VARBINARY(255);
    -- In the order in which the server takes the totals' locks.
    DECLARE v_tallies CURSOR FOR
        SELECT * FROM (SELECT id, name, label, amount FROM onceward_tallies ORDER BY id LIMIT p_most FOR UPDATE SKIP LOCKED) AS taken
        ORDER BY name, label;
    DECLARE EXIT HANDLER FOR NOT FOUND DELETE FROM onceward_tally_minutes WHERE minute < p_now - 86400000;
    SET p_done = 0;
    OPEN v_tallies;
    LOOP
        FETCH v_tallies INTO v_id, v_name, v_label, v_amount;
        DELETE FROM onceward_tallies WHERE id = v_id;
        INSERT INTO onceward_tally_totals VALUES (v_name, v_label, v_amount) ON DUPLICATE KEY UPDATE total = total + v_amount;
        INSERT INTO onceward_tally_minutes VALUES (p_now DIV 60000 * 60000, v_name, greatest(v_amount, 0))
        ON DUPLICATE KEY UPDATE total = total + greatest(v_amount, 0);
        SET p_done = p_done + 1;
    END LOOP;
END//

-- The server's sweeper, for applications that have no server: it covers the tables that the procedures fill. It takes
-- up to 1,000 rows of each kind and 100 accounts, skips rows that are locked, and returns whether there may be more.
CREATE PROCEDURE IF NOT EXISTS onceward_sweep()
BEGIN
    DECLARE v_now, v_keys, v_marks, v_tallies, v_accounts BIGINT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__clock(v_now);
    CALL onceward__sweep_keys(v_now, 1000, v_keys);
    CALL onceward__sweep_marks(v_now, 1000, v_marks);
    CALL onceward__fold_tallies(v_now, 1000, v_tallies);
    CALL onceward__expire_accounts(100, v_accounts);
    CALL onceward__end();
    SELECT v_accounts > 0 OR greatest(v_keys, v_marks, v_tallies) = 1000 AS result;
END//

