-- The ledger's calls.

CREATE PROCEDURE IF NOT EXISTS onceward__post(
    p_type BLOB, p_event_id BLOB, p_account BLOB, p_amount TEXT CHARSET utf8mb4, p_options MEDIUMBLOB,
    p_may_overdraw BOOLEAN
)
BEGIN
    DECLARE v_unit MEDIUMBLOB DEFAULT 'points';
    DECLARE v_memo MEDIUMBLOB;
    DECLARE v_amount DECIMAL(50, 30);
    DECLARE v_expires_at, v_now, v_balance, v_decimals, v_change, v_entry, v_until BIGINT;
    DECLARE v_result VARBINARY(16);
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('entry type', p_type, 100);
    CALL onceward__check('event id', p_event_id, 500);
    CALL onceward__number('amount', p_amount, v_amount);
    IF p_options IS NOT NULL THEN
        CALL onceward__unit_option(p_options, v_unit);
        CALL onceward__expiry_option(p_options, v_expires_at);
        CALL onceward__memo_option(p_options, v_memo);
        CALL onceward__no_more_options(p_options);
    END IF;
    IF v_amount < 0 AND v_expires_at IS NOT NULL THEN
        CALL onceward__raise('only a credit or a refund can have an expires_at');
    END IF;
    CALL onceward__lock_sides(p_account, NULL, v_unit, v_now);
    CALL onceward__open_account(p_account, v_unit, v_now, v_balance, v_decimals);
    CALL onceward__steps('amount', v_amount, v_unit, v_decimals, v_change);
    CALL onceward__begin_call(
        p_type, p_event_id, p_account, v_unit, v_change, NOT p_may_overdraw AND v_change < 0 AND v_balance < 0.0 - v_change,
        v_now, v_expires_at, v_memo, NULL, NULL, NULL, NULL, v_entry, v_result
    );
    IF v_result = 'reversed' THEN
        CALL onceward__append(p_type, p_event_id, 'reversal', p_account, v_unit, 0.0 - v_change, v_now, NULL, NULL, NULL, NULL, NULL, v_entry);
    ELSEIF v_result IS NULL AND v_change < 0 THEN
        CALL onceward__spend(p_account, v_unit, v_entry, 0.0 - v_change, v_until);
    ELSEIF v_result IS NULL THEN
        CALL onceward__earn(p_account, v_unit, v_entry, v_change, v_expires_at, v_now);
    END IF;
    CALL onceward__end();
    SELECT CAST(coalesce(v_result, 'posted') AS CHAR CHARSET utf8mb4) AS result;
END//

CREATE PROCEDURE IF NOT EXISTS onceward_post_with(
    p_type BLOB, p_event_id BLOB, p_account BLOB, p_amount TEXT CHARSET utf8mb4,
    p_options MEDIUMBLOB
)
    CALL onceward__post(p_type, p_event_id, p_account, p_amount, p_options, FALSE)//

CREATE PROCEDURE IF NOT EXISTS onceward_post(p_type BLOB, p_event_id BLOB, p_account BLOB, p_amount TEXT CHARSET utf8mb4)
    CALL onceward__post(p_type, p_event_id, p_account, p_amount, NULL, FALSE)//

CREATE PROCEDURE IF NOT EXISTS onceward_transfer_with(
    p_type BLOB, p_event_id BLOB, p_giver BLOB,
    p_taker BLOB, p_amount TEXT CHARSET utf8mb4, p_options MEDIUMBLOB
)
BEGIN
    DECLARE v_unit, v_memo MEDIUMBLOB;
    DECLARE v_amount DECIMAL(50, 30);
    DECLARE v_now, v_balance, v_decimals, v_takers_decimals, v_moved, v_given, v_taken, v_until BIGINT;
    DECLARE v_result VARBINARY(16);
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('entry type', p_type, 100);
    CALL onceward__check('event id', p_event_id, 500);
    CALL onceward__check('account', p_taker, 255);
    CALL onceward__positive(p_amount, v_amount);
    CALL onceward__unit_option(p_options, v_unit);
    CALL onceward__memo_option(p_options, v_memo);
    CALL onceward__no_more_options(p_options);
    IF p_giver = p_taker THEN
        CALL onceward__raise('a transfer needs two different accounts');
    END IF;
    CALL onceward__lock_sides(p_giver, p_taker, v_unit, v_now);
    CALL onceward__open_account(p_taker, v_unit, v_now, v_balance, v_takers_decimals);
    CALL onceward__open_account(p_giver, v_unit, v_now, v_balance, v_decimals);
    IF v_decimals <> v_takers_decimals THEN
        CALL onceward__raise('one of the accounts was opened before its unit had decimal places');
    END IF;
    CALL onceward__steps('amount', v_amount, v_unit, v_decimals, v_moved);
    CALL onceward__begin_call(
        p_type, p_event_id, p_giver, v_unit, -v_moved, v_balance < v_moved, v_now, NULL, v_memo, p_taker, NULL, NULL, NULL, v_given, v_result
    );
    IF v_result IS NULL OR v_result = 'reversed' THEN
        CALL onceward__append(p_type, p_event_id, 'post 2', p_taker, v_unit, v_moved, v_now, NULL, v_memo, p_giver, NULL, NULL, v_taken);
    END IF;
    IF v_result = 'reversed' THEN
        CALL onceward__append(p_type, p_event_id, 'reversal 2', p_taker, v_unit, -v_moved, v_now, NULL, NULL, p_giver, NULL, NULL, v_taken);
        CALL onceward__append(p_type, p_event_id, 'reversal', p_giver, v_unit, v_moved, v_now, NULL, NULL, p_taker, NULL, NULL, v_given);
    ELSEIF v_result IS NULL THEN
        CALL onceward__spend(p_giver, v_unit, v_given, v_moved, v_until);
        CALL onceward__hand_over(p_giver, p_taker, v_unit, v_given, v_taken, v_moved, v_now);
    END IF;
    CALL onceward__end();
    SELECT CAST(coalesce(v_result, 'posted') AS CHAR CHARSET utf8mb4) AS result;
END//

CREATE PROCEDURE IF NOT EXISTS onceward_transfer(
    p_type BLOB, p_event_id BLOB, p_from_account BLOB,
    p_to_account BLOB, p_amount TEXT CHARSET utf8mb4
)
    CALL onceward_transfer_with(p_type, p_event_id, p_from_account, p_to_account, p_amount, NULL)//

CREATE PROCEDURE IF NOT EXISTS onceward_refund_with(
    p_type BLOB, p_event_id BLOB, p_of_type BLOB,
    p_of_event_id BLOB, p_amount TEXT CHARSET utf8mb4, p_options MEDIUMBLOB
)
BEGIN
    DECLARE v_memo MEDIUMBLOB;
    DECLARE v_amount DECIMAL(50, 30);
    DECLARE v_expires_at BIGINT;
    DECLARE v_result VARBINARY(16);
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('entry type', p_type, 100);
    CALL onceward__check('event id', p_event_id, 500);
    CALL onceward__check('entry type', p_of_type, 100);
    CALL onceward__check('event id', p_of_event_id, 500);
    CALL onceward__positive(p_amount, v_amount);
    CALL onceward__expiry_option(p_options, v_expires_at);
    CALL onceward__memo_option(p_options, v_memo);
    CALL onceward__no_more_options(p_options);
    CALL onceward__undo(p_type, p_event_id, p_of_type, p_of_event_id, v_amount, v_expires_at, v_memo, v_result);
    IF v_result IS NULL THEN
        SELECT IF(count(*) = 0, 'missing', 'conflict') INTO v_result FROM onceward_entries
        WHERE type = p_type AND event_id = p_event_id AND origin = 'post' AND account <> '' LOCK IN SHARE MODE;
    END IF;
    CALL onceward__end();
    SELECT CAST(v_result AS CHAR CHARSET utf8mb4) AS result;
END//

CREATE PROCEDURE IF NOT EXISTS onceward_refund(
    p_type BLOB, p_event_id BLOB, p_of_type BLOB,
    p_of_event_id BLOB, p_amount TEXT CHARSET utf8mb4
)
    CALL onceward_refund_with(p_type, p_event_id, p_of_type, p_of_event_id, p_amount, NULL)//

CREATE PROCEDURE IF NOT EXISTS onceward__reverse(p_type BLOB, p_event_id BLOB, p_remembers BOOLEAN)
BEGIN
    DECLARE v_now BIGINT;
    DECLARE v_result VARBINARY(16);
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('entry type', p_type, 100);
    CALL onceward__check('event id', p_event_id, 500);
    IF p_remembers THEN
        BEGIN
            DECLARE EXIT HANDLER FOR 1062 BEGIN END;
            CALL onceward__clock(v_now);
            INSERT INTO onceward_entries (type, event_id, origin, account, unit, amount, refused, created_at)
            VALUES (p_type, p_event_id, 'post', '', '', 0, TRUE, v_now);
        END;
    END IF;
    CALL onceward__undo(p_type, p_event_id, p_type, p_event_id, NULL, NULL, NULL, v_result);
    CALL onceward__end();
    SELECT CAST(coalesce(v_result, 'missing') AS CHAR CHARSET utf8mb4) AS result;
END//

CREATE PROCEDURE IF NOT EXISTS onceward_reverse(p_type BLOB, p_event_id BLOB)
    CALL onceward__reverse(p_type, p_event_id, TRUE)//

-- A procedure, so that a node's user needs no right to delete entries.
CREATE PROCEDURE IF NOT EXISTS onceward__withdraw_reversal(p_type BLOB, p_event_id BLOB)
BEGIN
    DELETE FROM onceward_entries WHERE type = p_type AND event_id = p_event_id AND origin = 'post' AND account = '';
    SELECT TRUE AS withdrawn FROM DUAL WHERE ROW_COUNT() > 0;
END//

CREATE PROCEDURE IF NOT EXISTS onceward_recompute_with(
    p_account BLOB, p_subject BLOB, p_run TEXT CHARSET utf8mb4, p_total TEXT CHARSET utf8mb4,
    p_options MEDIUMBLOB
)
BEGIN
    DECLARE v_unit MEDIUMBLOB;
    DECLARE v_number DECIMAL(50, 30);
    DECLARE v_run, v_total, v_latest_run, v_latest_total, v_now, v_balance, v_decimals, v_difference BIGINT;
    DECLARE v_is_repeat BOOLEAN DEFAULT FALSE;
    DECLARE CONTINUE HANDLER FOR 1062 SET v_is_repeat = TRUE;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('subject', p_subject, 255);
    CALL onceward__number('run', p_run, v_number);
    CALL onceward__whole('run', v_number, v_run);
    CALL onceward__number('total', p_total, v_number);
    CALL onceward__unit_option(p_options, v_unit);
    CALL onceward__no_more_options(p_options);
    CALL onceward__lock_sides(p_account, NULL, v_unit, v_now);
    CALL onceward__open_account(p_account, v_unit, v_now, v_balance, v_decimals);
    CALL onceward__steps('total', v_number, v_unit, v_decimals, v_total);

    -- Inserting first, because a locking read of a missing row would lock a gap.
    INSERT INTO onceward_subjects VALUES (p_account, v_unit, p_subject, v_run, 0);
    SELECT run, total INTO v_latest_run, v_latest_total FROM onceward_subjects
    WHERE account = p_account AND unit = v_unit AND subject = p_subject FOR UPDATE;
    IF NOT v_is_repeat OR v_run > v_latest_run THEN
        CALL onceward__whole('difference', 0.0 + v_total - v_latest_total, v_difference);
        UPDATE onceward_subjects SET run = v_run, total = v_total WHERE account = p_account AND unit = v_unit AND subject = p_subject;
    END IF;
    IF v_difference <> 0 THEN
        INSERT INTO onceward_entries (type, event_id, origin, account, unit, subject, run, amount, created_at)
        VALUES ('', UUID(), 'recompute', p_account, v_unit, p_subject, v_run, v_difference, v_now);
        IF v_difference > 0 THEN
            CALL onceward__add_lasting(p_account, v_unit, v_difference);
        ELSE
            CALL onceward__take_back_lasting(p_account, v_unit, LAST_INSERT_ID(), 0.0 - v_difference);
        END IF;
    END IF;
    CALL onceward__end();
    SELECT CASE
        WHEN v_difference <> 0 THEN 'posted'
        WHEN v_run < v_latest_run THEN 'stale'
        WHEN v_total = v_latest_total THEN 'unchanged'
        ELSE 'conflict'
    END AS result;
END//

CREATE PROCEDURE IF NOT EXISTS onceward_recompute(
    p_account BLOB, p_subject BLOB, p_run TEXT CHARSET utf8mb4, p_total TEXT CHARSET utf8mb4
)
    CALL onceward_recompute_with(p_account, p_subject, p_run, p_total, NULL)//

-- Declaring the same again is no error, so an application can do this at each start.
CREATE PROCEDURE IF NOT EXISTS onceward_declare_unit(p_unit BLOB, p_decimals DECIMAL(50, 30))
BEGIN
    DECLARE v_declared BIGINT;
    DECLARE CONTINUE HANDLER FOR 1062 SELECT decimals INTO v_declared FROM onceward_units WHERE unit = p_unit LOCK IN SHARE MODE;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('unit', p_unit, 100);
    IF p_decimals IS NULL OR p_decimals NOT IN (1, 2, 3, 4, 5, 6, 7, 8, 9) THEN
        CALL onceward__raise('a unit may have from 1 to 9 decimal places');
    END IF;
    INSERT INTO onceward_units VALUES (p_unit, p_decimals);
    IF v_declared IS NULL THEN
        SELECT IF(count(*) = 0, p_decimals, 0) INTO v_declared FROM onceward_balances WHERE unit = p_unit;
    END IF;
    IF v_declared <> p_decimals THEN
        CALL onceward__raise(CONCAT('the unit ', p_unit, ' is in use, and its decimal places are ', v_declared, '; choose another name'));
    END IF;
    CALL onceward__end();
    SELECT TRUE AS result;
END//

-- A balance without the lots that have expired, whether or not their entries are written yet.
CREATE PROCEDURE IF NOT EXISTS onceward__balance(p_account BLOB, p_options MEDIUMBLOB, OUT p_digits VARCHAR(30) CHARSET utf8mb4)
BEGIN
    DECLARE v_unit MEDIUMBLOB;
    DECLARE v_now BIGINT;
    DECLARE v_balance DECIMAL(28, 9);
    CALL onceward__check('account', p_account, 255);
    CALL onceward__unit_option(p_options, v_unit);
    CALL onceward__no_more_options(p_options);
    CALL onceward__clock(v_now);
    SELECT coalesce(max(CAST(b.balance - IF(b.next_expiry <= v_now, (
        SELECT coalesce(sum(remaining), 0) FROM onceward_lots FORCE INDEX (open_lots)
        WHERE is_open = TRUE AND account = p_account AND unit = v_unit AND expires_at <= v_now
    ), 0) AS DECIMAL(28, 9)) / CAST(pow(10, b.decimals) AS SIGNED)), 0) INTO v_balance
    FROM onceward_balances AS b WHERE b.account = p_account AND b.unit = v_unit;
    SET p_digits = TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM v_balance));
END//

CREATE PROCEDURE IF NOT EXISTS onceward_exact_balance_with(p_account BLOB, p_options MEDIUMBLOB)
BEGIN
    DECLARE v_digits VARCHAR(30) CHARSET utf8mb4;
    CALL onceward__balance(p_account, p_options, v_digits);
    SELECT v_digits AS result;
END//

CREATE PROCEDURE IF NOT EXISTS onceward_exact_balance(p_account BLOB)
    CALL onceward_exact_balance_with(p_account, NULL)//

CREATE PROCEDURE IF NOT EXISTS onceward_balance_with(p_account BLOB, p_options MEDIUMBLOB)
BEGIN
    DECLARE v_digits VARCHAR(30) CHARSET utf8mb4;
    CALL onceward__balance(p_account, p_options, v_digits);
    IF LOCATE('.', v_digits) THEN
        CALL onceward__raise(CONCAT('the balance is ', v_digits, '; read it with onceward_exact_balance'));
    END IF;
    SELECT CAST(v_digits AS SIGNED) AS result;
END//

CREATE PROCEDURE IF NOT EXISTS onceward_balance(p_account BLOB)
    CALL onceward_balance_with(p_account, NULL)//

