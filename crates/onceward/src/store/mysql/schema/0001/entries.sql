-- The steps that the ledger's calls share.

-- Every change to an account first locks its balance, so they happen one at a time.
CREATE PROCEDURE IF NOT EXISTS onceward__lock_account(p_account BLOB, p_unit BLOB)
BEGIN
    DECLARE v_decimals BIGINT;
    CALL onceward__check('account', p_account, 255);
    CALL onceward__check('unit', p_unit, 100);
    SELECT coalesce(max(decimals), 0) INTO v_decimals FROM onceward_units WHERE unit = p_unit LOCK IN SHARE MODE;
    INSERT INTO onceward_balances (account, unit, decimals) VALUES (p_account, p_unit, v_decimals)
    ON DUPLICATE KEY UPDATE balance = balance;
END//

-- Locks one balance, or two in the order of their names, so that crossing transfers cannot deadlock. The time is read
-- afterwards: a debit that has waited for the lock must not spend what expired meanwhile.
CREATE PROCEDURE IF NOT EXISTS onceward__lock_sides(p_account BLOB, p_other BLOB, p_unit BLOB, OUT p_now BIGINT)
BEGIN
    IF p_other < p_account THEN
        CALL onceward__lock_account(p_other, p_unit);
    END IF;
    CALL onceward__lock_account(p_account, p_unit);
    IF p_other > p_account THEN
        CALL onceward__lock_account(p_other, p_unit);
    END IF;
    CALL onceward__clock(p_now);
END//

-- Writes the expiries that are due on a locked account, and gives what is left.
CREATE PROCEDURE IF NOT EXISTS onceward__open_account(
    p_account VARBINARY(255), p_unit VARBINARY(100), p_now BIGINT, OUT p_balance BIGINT, OUT p_decimals BIGINT
)
BEGIN
    DECLARE v_expiry BIGINT;
    SELECT balance, decimals, next_expiry INTO p_balance, p_decimals, v_expiry
    FROM onceward_balances WHERE account = p_account AND unit = p_unit FOR UPDATE;
    IF v_expiry <= p_now THEN
        CALL onceward__expire(p_account, p_unit, p_now, 0);
        SELECT balance INTO p_balance FROM onceward_balances WHERE account = p_account AND unit = p_unit FOR UPDATE;
    END IF;
END//

-- An amount in a unit's smallest steps: 1.5 with one decimal place is 15.
CREATE PROCEDURE IF NOT EXISTS onceward__steps(
    p_what VARBINARY(20), p_amount DECIMAL(50, 30), p_unit VARBINARY(100), p_decimals BIGINT, OUT p_steps BIGINT
)
BEGIN
    IF p_amount <> TRUNCATE(p_amount, p_decimals) THEN
        CALL onceward__raise(CONCAT('the ', p_what, ' is ', TRIM(TRAILING '0' FROM p_amount), IF(p_decimals = 0,
            ', which is not a whole number; round it, or use a unit with decimal places',
            CONCAT(', but the decimal places of ', p_unit, ' are ', p_decimals)
        )));
    END IF;
    CALL onceward__whole(p_what, p_amount * CAST(pow(10, p_decimals) AS SIGNED), p_steps);
END//

CREATE PROCEDURE IF NOT EXISTS onceward__positive(p_text TEXT CHARSET utf8mb4, OUT p_amount DECIMAL(50, 30))
BEGIN
    CALL onceward__number('amount', p_text, p_amount);
    IF p_amount <= 0 THEN
        CALL onceward__raise(CONCAT('the amount must be positive, but is ', p_text));
    END IF;
END//

CREATE PROCEDURE IF NOT EXISTS onceward__unit_option(INOUT p_options MEDIUMTEXT CHARSET utf8mb4, OUT p_unit MEDIUMBLOB)
BEGIN
    CALL onceward__option(p_options, 'unit', p_unit);
    SET p_unit = coalesce(p_unit, 'points');
    CALL onceward__check('unit', p_unit, 100);
END//

CREATE PROCEDURE IF NOT EXISTS onceward__memo_option(INOUT p_options MEDIUMTEXT CHARSET utf8mb4, OUT p_memo MEDIUMBLOB)
BEGIN
    CALL onceward__option(p_options, 'memo', p_memo);
    SET p_memo = NULLIF(p_memo, '');
    IF p_memo IS NOT NULL THEN
        CALL onceward__check('memo', p_memo, 1000);
    END IF;
END//

CREATE PROCEDURE IF NOT EXISTS onceward__expiry_option(INOUT p_options MEDIUMTEXT CHARSET utf8mb4, OUT p_expires_at BIGINT)
BEGIN
    CALL onceward__whole_option(p_options, 'expires_at_ms', p_expires_at);
    IF p_expires_at NOT BETWEEN 946684800000 AND 253402128000000 THEN
        CALL onceward__raise('expires_at must be in the years 2000 to 9999; leave it out for never');
    END IF;
END//

-- Appends a call's first entry, and leaves the balance to its caller. `p_result` is NULL if the call goes on to move the
-- points, and otherwise says why not.
CREATE PROCEDURE IF NOT EXISTS onceward__begin_call(
    p_type VARBINARY(100), p_event_id VARBINARY(500), p_account VARBINARY(255), p_unit VARBINARY(100), p_amount BIGINT,
    p_is_refused BOOLEAN, p_now BIGINT, p_expires_at BIGINT, p_memo VARBINARY(1000), p_counterpart VARBINARY(255),
    p_of_type VARBINARY(100), p_of_event_id VARBINARY(500), p_undone BIGINT, OUT p_entry BIGINT, OUT p_result VARBINARY(16)
)
appending: BEGIN
    DECLARE v_is_taken, v_is_early_reversal, v_is_same, v_was_refused BOOLEAN;
    DECLARE CONTINUE HANDLER FOR 1062 SET v_is_taken = TRUE;
    REPEAT
        SET v_is_taken = FALSE;
        INSERT INTO onceward_entries (
            type, event_id, origin, account, unit, amount, refused, created_at, expires_at, memo, counterpart,
            of_type, of_event_id, undone, shown_as
        ) VALUES (
            p_type, p_event_id, 'post', p_account, p_unit, p_amount, p_is_refused, p_now, p_expires_at, p_memo, p_counterpart,
            p_of_type, p_of_event_id, p_undone, CASE WHEN p_of_type IS NOT NULL THEN 'refund' WHEN p_counterpart IS NOT NULL THEN 'transfer' END
        );
        IF v_is_taken THEN
            SELECT account = '', refused, (account, unit, coalesce(undone, amount), of_type, of_event_id, counterpart)
                <=> (p_account, p_unit, coalesce(p_undone, p_amount), p_of_type, p_of_event_id, p_counterpart)
            INTO v_is_early_reversal, v_was_refused, v_is_same
            FROM onceward_entries WHERE type = p_type AND event_id = p_event_id AND origin = 'post' LOCK IN SHARE MODE;
            IF NOT v_is_early_reversal THEN
                SET p_result = CASE WHEN NOT v_is_same THEN 'conflict' WHEN v_was_refused THEN 'refused' ELSE 'duplicate' END;
                LEAVE appending;
            END IF;
            DELETE FROM onceward_entries WHERE type = p_type AND event_id = p_event_id AND origin = 'post';
            -- A refund cannot be reversed, so one that was cancelled beforehand is refused.
            SET p_result = 'reversed', p_is_refused = p_is_refused OR p_of_type IS NOT NULL;
        END IF;
    UNTIL NOT v_is_taken END REPEAT;
    SET p_entry = LAST_INSERT_ID(), p_result = IF(p_is_refused, 'refused', p_result);
    IF p_result = 'reversed' THEN
        INSERT INTO onceward_undoings (entry_id, is_reversed) VALUES (p_entry, TRUE);
    END IF;
END//

-- Appends a reversal, or the other side of a transfer or of its refund.
CREATE PROCEDURE IF NOT EXISTS onceward__append(
    p_type VARBINARY(100), p_event_id VARBINARY(500), p_origin VARBINARY(16), p_account VARBINARY(255), p_unit VARBINARY(100),
    p_amount DECIMAL(20), p_now BIGINT, p_expires_at BIGINT, p_memo VARBINARY(1000), p_counterpart VARBINARY(255),
    p_of_type VARBINARY(100), p_of_event_id VARBINARY(500), OUT p_entry BIGINT
)
BEGIN
    DECLARE v_amount BIGINT;
    CALL onceward__whole('amount', p_amount, v_amount);
    INSERT INTO onceward_entries (
        type, event_id, origin, account, unit, amount, created_at, expires_at, memo, counterpart, of_type, of_event_id, shown_as
    ) VALUES (
        p_type, p_event_id, p_origin, p_account, p_unit, v_amount, p_now, p_expires_at, p_memo, p_counterpart, p_of_type, p_of_event_id,
        CASE WHEN p_origin <> 'post 2' THEN 'reversal' WHEN p_of_type IS NULL THEN 'transfer' ELSE 'refund' END
    );
    SET p_entry = LAST_INSERT_ID();
END//

-- Undoes `p_amount` of the entry `p_of_type` and `p_of_event_id` as a refund, or with NULL all that is left of it, as a
-- reversal. A transfer is undone on both sides. `p_result` is NULL if there is no such entry.
CREATE PROCEDURE IF NOT EXISTS onceward__undo(
    p_type VARBINARY(100), p_event_id VARBINARY(500), p_of_type VARBINARY(100), p_of_event_id VARBINARY(500),
    p_amount DECIMAL(50, 30), p_expires_at BIGINT, p_memo VARBINARY(1000), OUT p_result VARBINARY(16)
)
undoing: BEGIN
    DECLARE v_first, v_side, v_moved, v_now, v_balance, v_decimals, v_asked, v_low, v_forgiven, v_entry BIGINT;
    DECLARE v_account, v_counterpart VARBINARY(255);
    DECLARE v_unit VARBINARY(100);
    DECLARE v_is_refund, v_is_reversed BOOLEAN;
    DECLARE v_high, v_change DECIMAL(20);
    SELECT max(id), max(account), max(unit), max(amount), max(counterpart), max(of_type IS NOT NULL)
    INTO v_first, v_account, v_unit, v_moved, v_counterpart, v_is_refund FROM onceward_entries
    WHERE type = p_of_type AND event_id = p_of_event_id AND origin = 'post' AND NOT refused LOCK IN SHARE MODE;
    IF v_first IS NULL THEN
        LEAVE undoing;
    ELSEIF v_is_refund THEN
        CALL onceward__raise('a refund cannot be undone; post its amount again');
    END IF;
    CALL onceward__lock_sides(v_account, v_counterpart, v_unit, v_now);
    INSERT INTO onceward_undoings (entry_id) VALUES (v_first) ON DUPLICATE KEY UPDATE entry_id = entry_id;
    SELECT abs(CAST(v_moved AS DECIMAL(20))) - refunded, is_reversed INTO v_high, v_is_reversed
    FROM onceward_undoings WHERE entry_id = v_first FOR UPDATE;
    IF p_amount IS NULL AND v_is_reversed THEN
        SET p_result = 'duplicate';
        LEAVE undoing;
    END IF;
    -- Taking points back gives them no expiry.
    SET v_side = v_first, p_expires_at = IF(v_moved < 0, p_expires_at, NULL);
    sides: LOOP
        CALL onceward__open_account(v_account, v_unit, v_now, v_balance, v_decimals);
        IF p_amount IS NOT NULL THEN
            CALL onceward__steps('amount', p_amount, v_unit, v_decimals, v_asked);
        END IF;
        SET v_change = coalesce(v_asked, v_high), v_low = v_high - v_change;
        IF v_moved >= 0 THEN
            -- Points that have expired are not taken back again.
            CALL onceward__take_back(v_account, v_unit, NULL, v_side, v_low, v_high, v_forgiven);
            SET v_change = v_forgiven - v_change;
        END IF;
        IF p_amount IS NULL THEN
            CALL onceward__append(p_type, p_event_id, IF(v_side = v_first, 'reversal', 'reversal 2'), v_account, v_unit, v_change,
                v_now, NULL, NULL, v_counterpart, NULL, NULL, v_entry);
        ELSEIF v_side = v_first THEN
            CALL onceward__begin_call(p_type, p_event_id, v_account, v_unit, v_change, v_is_reversed OR v_low < 0,
                v_now, p_expires_at, p_memo, v_counterpart, p_of_type, p_of_event_id, v_asked, v_entry, p_result);
            IF p_result IS NOT NULL THEN LEAVE undoing; END IF;
        ELSE
            CALL onceward__append(p_type, p_event_id, 'post 2', v_account, v_unit, v_change,
                v_now, p_expires_at, p_memo, v_counterpart, p_of_type, p_of_event_id, v_entry);
        END IF;
        IF v_moved < 0 THEN
            CALL onceward__give_back(v_account, v_unit, v_entry, v_side, v_low, v_high, p_expires_at, v_now);
        ELSE
            CALL onceward__take_back(v_account, v_unit, v_entry, v_side, v_low, v_high, v_forgiven);
        END IF;
        IF v_side <> v_first OR v_counterpart IS NULL THEN LEAVE sides; END IF;
        SELECT id, amount, account, counterpart INTO v_side, v_moved, v_account, v_counterpart FROM onceward_entries
        WHERE type = p_of_type AND event_id = p_of_event_id AND origin = 'post 2' LOCK IN SHARE MODE;
    END LOOP;
    UPDATE onceward_undoings SET refunded = refunded + coalesce(v_asked, 0), is_reversed = p_amount IS NULL WHERE entry_id = v_first;
    SET p_result = 'posted';
END//

