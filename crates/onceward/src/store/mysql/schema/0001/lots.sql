-- Lots. PostgreSQL's `lots.sql` and `store/sqlite/ledger/` have the same rules. The procedures here work on an account
-- whose balance is locked.

-- Adds points that never expire, or with a negative amount takes points that are in no lot.
CREATE PROCEDURE IF NOT EXISTS onceward__add_lasting(p_account VARBINARY(255), p_unit VARBINARY(100), p_amount DECIMAL(20))
BEGIN
    DECLARE EXIT HANDLER FOR SQLSTATE '22003' CALL onceward__raise('the balance would not fit in 64 bits');
    UPDATE onceward_balances SET balance = balance + p_amount WHERE account = p_account AND unit = p_unit;
END//

CREATE PROCEDURE IF NOT EXISTS onceward__move_lot(
    p_account VARBINARY(255), p_unit VARBINARY(100), p_entry BIGINT, p_lot BIGINT, p_change BIGINT
)
BEGIN
    UPDATE onceward_lots SET remaining = remaining + p_change WHERE id = p_lot;
    UPDATE onceward_balances SET next_expiry = IF(in_lots + p_change = 0, NULL, next_expiry), in_lots = in_lots + p_change
    WHERE account = p_account AND unit = p_unit;
    INSERT INTO onceward_lot_moves VALUES (p_account, p_unit, p_entry, p_lot, p_change)
    ON DUPLICATE KEY UPDATE amount = amount + p_change;
END//

-- The open lot that expires soonest. It is looked for only if there is one, so no other account's lot is locked.
CREATE PROCEDURE IF NOT EXISTS onceward__first_lot(
    p_account VARBINARY(255), p_unit VARBINARY(100), OUT p_lot BIGINT, OUT p_expires_at BIGINT, OUT p_remaining BIGINT
)
BEGIN
    DECLARE v_expiry, v_lot BIGINT;
    SELECT next_expiry, next_lot INTO v_expiry, v_lot FROM onceward_balances WHERE account = p_account AND unit = p_unit FOR UPDATE;
    IF v_expiry IS NOT NULL THEN
        SELECT id, expires_at, remaining INTO p_lot, p_expires_at, p_remaining FROM onceward_lots FORCE INDEX (open_lots)
        WHERE is_open = TRUE AND account = p_account AND unit = p_unit
            AND (expires_at > v_expiry OR (expires_at = v_expiry AND id >= v_lot))
        ORDER BY expires_at, id LIMIT 1 FOR UPDATE;
        UPDATE onceward_balances SET next_expiry = p_expires_at, next_lot = p_lot WHERE account = p_account AND unit = p_unit;
    END IF;
END//

-- Expires each lot that is due. Its entry has the lot's time, or `p_not_before` if that is later.
CREATE PROCEDURE IF NOT EXISTS onceward__expire(p_account VARBINARY(255), p_unit VARBINARY(100), p_now BIGINT, p_not_before BIGINT)
BEGIN
    DECLARE v_lot, v_expires_at, v_remaining, v_entry BIGINT;
    CALL onceward__first_lot(p_account, p_unit, v_lot, v_expires_at, v_remaining);
    WHILE v_expires_at <= p_now DO
        INSERT INTO onceward_entries (type, event_id, origin, account, unit, amount, created_at)
        VALUES ('', UUID(), 'expiry', p_account, p_unit, -v_remaining, greatest(v_expires_at, p_not_before));
        SET v_entry = LAST_INSERT_ID();
        CALL onceward__move_lot(p_account, p_unit, v_entry, v_lot, -v_remaining);
        UPDATE onceward_lots SET expired = expired + v_remaining WHERE id = v_lot;
        CALL onceward__add_lasting(p_account, p_unit, -v_remaining);
        CALL onceward__first_lot(p_account, p_unit, v_lot, v_expires_at, v_remaining);
    END WHILE;
END//

-- Takes from the lots that expire soonest, then from the points that never expire, and then leaves a debt.
-- `p_until` is the latest expiry of what it took; the largest number is never.
CREATE PROCEDURE IF NOT EXISTS onceward__spend(
    p_account VARBINARY(255), p_unit VARBINARY(100), p_entry BIGINT, p_amount DECIMAL(20), OUT p_until BIGINT
)
BEGIN
    DECLARE v_lot, v_remaining BIGINT DEFAULT 0;
    CALL onceward__add_lasting(p_account, p_unit, -p_amount);
    WHILE p_amount > 0 AND v_lot IS NOT NULL DO
        CALL onceward__first_lot(p_account, p_unit, v_lot, p_until, v_remaining);
        IF v_lot IS NOT NULL THEN
            CALL onceward__move_lot(p_account, p_unit, p_entry, v_lot, -least(p_amount, v_remaining));
            SET p_amount = p_amount - v_remaining;
        END IF;
    END WHILE;
    SET p_until = coalesce(p_until, 9223372036854775807);
END//

-- Puts points into a lot. They repay a debt first, unless the lot has expired: then they expire at once.
CREATE PROCEDURE IF NOT EXISTS onceward__fill_lot(
    p_account VARBINARY(255), p_unit VARBINARY(100), p_entry BIGINT, p_lot BIGINT, p_expires_at BIGINT, p_amount BIGINT, p_now BIGINT
)
BEGIN
    DECLARE v_kept BIGINT;
    SELECT IF(p_expires_at > p_now, p_amount + least(balance, 0), p_amount) INTO v_kept
    FROM onceward_balances WHERE account = p_account AND unit = p_unit FOR UPDATE;
    CALL onceward__add_lasting(p_account, p_unit, p_amount);
    IF v_kept > 0 THEN
        CALL onceward__move_lot(p_account, p_unit, p_entry, p_lot, v_kept);
        UPDATE onceward_balances SET next_expiry = p_expires_at, next_lot = p_lot
        WHERE account = p_account AND unit = p_unit AND (next_expiry IS NULL OR (p_expires_at, p_lot) < (next_expiry, next_lot));
        IF p_expires_at <= p_now THEN
            CALL onceward__expire(p_account, p_unit, p_now, p_now);
        END IF;
    END IF;
END//

-- Adds new points, which with a NULL `p_expires_at` never expire.
CREATE PROCEDURE IF NOT EXISTS onceward__earn(
    p_account VARBINARY(255), p_unit VARBINARY(100), p_entry BIGINT, p_amount BIGINT, p_expires_at BIGINT, p_now BIGINT
)
BEGIN
    IF p_expires_at IS NULL OR p_amount = 0 THEN
        CALL onceward__add_lasting(p_account, p_unit, p_amount);
    ELSE
        INSERT INTO onceward_lots (account, unit, entry_id, expires_at, amount) VALUES (p_account, p_unit, p_entry, p_expires_at, p_amount);
        CALL onceward__fill_lot(p_account, p_unit, p_entry, LAST_INSERT_ID(), p_expires_at, p_amount, p_now);
    END IF;
END//

-- Gives the taker of a transfer its points, each with the expiry that it had.
CREATE PROCEDURE IF NOT EXISTS onceward__hand_over(
    p_giver VARBINARY(255), p_taker VARBINARY(255), p_unit VARBINARY(100), p_given BIGINT, p_taken BIGINT, p_amount BIGINT, p_now BIGINT
)
BEGIN
    DECLARE v_expires_at, v_part BIGINT;
    -- These rows are this transaction's own.
    DECLARE v_parts CURSOR FOR
        SELECT l.expires_at, sum(-m.amount) FROM onceward_lot_moves AS m STRAIGHT_JOIN onceward_lots AS l ON l.id = m.lot_id
        WHERE m.account = p_giver AND m.unit = p_unit AND m.entry_id = p_given GROUP BY l.expires_at ORDER BY l.expires_at;
    OPEN v_parts;
    parts: LOOP
        BEGIN
            DECLARE EXIT HANDLER FOR NOT FOUND SET v_part = NULL;
            FETCH v_parts INTO v_expires_at, v_part;
        END;
        IF v_part IS NULL THEN LEAVE parts; END IF;
        CALL onceward__earn(p_taker, p_unit, p_taken, v_part, v_expires_at, p_now);
        SET p_amount = p_amount - v_part;
    END LOOP;
    CALL onceward__add_lasting(p_taker, p_unit, p_amount);
END//

-- Takes back points that never expire. Those that are spent are taken like a debit.
CREATE PROCEDURE IF NOT EXISTS onceward__take_back_lasting(
    p_account VARBINARY(255), p_unit VARBINARY(100), p_entry BIGINT, p_amount DECIMAL(20)
)
BEGIN
    DECLARE v_unspent, v_until BIGINT;
    SELECT least(p_amount, greatest(balance - in_lots, 0)) INTO v_unspent
    FROM onceward_balances WHERE account = p_account AND unit = p_unit FOR UPDATE;
    CALL onceward__add_lasting(p_account, p_unit, -v_unspent);
    CALL onceward__spend(p_account, p_unit, p_entry, p_amount - v_unspent, v_until);
END//

-- An entry's points are laid out in the order of their expiry, and those that never expire come last. Undoing takes
-- the stretch from `p_low` to `p_high`, at the top of what is left. So what stays is what a smaller entry would have done.

-- Undoes part of the credit `p_first`. Of each lot it takes what is left, then forgives what has expired, and then takes
-- what was spent like a debit. With no `p_entry`, it only works out what would be forgiven.
CREATE PROCEDURE IF NOT EXISTS onceward__take_back(
    p_account VARBINARY(255), p_unit VARBINARY(100), p_entry BIGINT, p_first BIGINT, p_low BIGINT, p_high BIGINT,
    OUT p_forgiven BIGINT
)
BEGIN
    DECLARE v_lot, v_size, v_remaining, v_expired, v_part, v_unspent, v_forgiven, v_until BIGINT;
    DECLARE v_upto, v_spent BIGINT DEFAULT 0;
    DECLARE v_lasting BIGINT DEFAULT p_high - p_low;
    DECLARE v_spent_lots MEDIUMBLOB;
    DECLARE v_lots CURSOR FOR
        SELECT id, amount, remaining, expired FROM onceward_lots FORCE INDEX (by_entry)
        WHERE account = p_account AND unit = p_unit AND entry_id = p_first ORDER BY expires_at, id FOR UPDATE;
    SET p_forgiven = 0;
    OPEN v_lots;
    lots: LOOP
        BEGIN
            DECLARE EXIT HANDLER FOR NOT FOUND SET v_lot = NULL;
            FETCH v_lots INTO v_lot, v_size, v_remaining, v_expired;
        END;
        IF v_lot IS NULL THEN LEAVE lots; END IF;
        SET v_part = least(v_upto + v_size, p_high) - greatest(v_upto, p_low), v_upto = v_upto + v_size;
        IF v_part <= 0 THEN ITERATE lots; END IF;
        SET v_unspent = least(v_part, v_remaining), v_forgiven = least(v_part - v_unspent, v_expired);
        SET p_forgiven = p_forgiven + v_forgiven, v_spent = v_spent + v_part - v_unspent - v_forgiven, v_lasting = v_lasting - v_part;
        IF p_entry IS NULL THEN ITERATE lots; END IF;
        UPDATE onceward_lots SET expired = expired - v_forgiven, owed = owed + v_part - v_unspent - v_forgiven WHERE id = v_lot;
        IF v_unspent > 0 THEN
            CALL onceward__move_lot(p_account, p_unit, p_entry, v_lot, -v_unspent);
            CALL onceward__add_lasting(p_account, p_unit, -v_unspent);
        END IF;
        IF v_part > v_unspent + v_forgiven THEN
            SET v_spent_lots = CONCAT_WS(',', v_spent_lots, v_lot);
        END IF;
    END LOOP;
    IF p_entry IS NOT NULL THEN
        CALL onceward__take_back_lasting(p_account, p_unit, p_entry, v_lasting);
        CALL onceward__spend(p_account, p_unit, p_entry, v_spent, v_until);
        UPDATE onceward_lots FORCE INDEX (by_entry) SET owed_until = greatest(owed_until, v_until)
        WHERE account = p_account AND unit = p_unit AND entry_id = p_first AND FIND_IN_SET(id, v_spent_lots);
    END IF;
END//

-- Undoes part of the debit `p_first`: its points return to their lots. Where other points have been taken back in their
-- place, they replace those. Points that have expired meanwhile expire at once, unless they get a new `p_expires_at`.
CREATE PROCEDURE IF NOT EXISTS onceward__give_back(
    p_account VARBINARY(255), p_unit VARBINARY(100), p_entry BIGINT, p_first BIGINT, p_low BIGINT, p_high DECIMAL(20),
    p_expires_at BIGINT, p_now BIGINT
)
BEGIN
    DECLARE v_lot, v_size, v_expires_at, v_owed, v_owed_until, v_part, v_repaid BIGINT;
    DECLARE v_upto, v_renewed BIGINT DEFAULT 0;
    DECLARE v_lasting DECIMAL(20) DEFAULT p_high - p_low;
    DECLARE v_lots CURSOR FOR
        SELECT l.id, -m.amount, l.expires_at, l.owed, l.owed_until
        FROM onceward_lot_moves AS m STRAIGHT_JOIN onceward_lots AS l FORCE INDEX (PRIMARY) ON l.id = m.lot_id
        WHERE m.account = p_account AND m.unit = p_unit AND m.entry_id = p_first ORDER BY l.expires_at, l.id FOR UPDATE;
    OPEN v_lots;
    lots: LOOP
        BEGIN
            DECLARE EXIT HANDLER FOR NOT FOUND SET v_lot = NULL;
            FETCH v_lots INTO v_lot, v_size, v_expires_at, v_owed, v_owed_until;
        END;
        IF v_lot IS NULL THEN LEAVE lots; END IF;
        SET v_part = least(v_upto + v_size, p_high) - greatest(v_upto, p_low), v_upto = v_upto + v_size;
        IF v_part <= 0 THEN ITERATE lots; END IF;
        SET v_repaid = least(v_part, v_owed), v_lasting = v_lasting - v_part;
        UPDATE onceward_lots SET owed = v_owed - v_repaid, owed_until = IF(v_owed > v_repaid, v_owed_until, 0)
        WHERE id = v_lot AND v_repaid > 0;
        IF v_owed_until = 9223372036854775807 THEN
            SET v_lasting = v_lasting + v_repaid;
        ELSEIF v_owed_until <= p_now AND p_expires_at IS NOT NULL THEN
            SET v_renewed = v_renewed + v_repaid;
        ELSE
            CALL onceward__earn(p_account, p_unit, p_entry, v_repaid, v_owed_until, p_now);
        END IF;
        IF v_expires_at <= p_now AND p_expires_at IS NOT NULL THEN
            SET v_renewed = v_renewed + v_part - v_repaid;
        ELSE
            CALL onceward__fill_lot(p_account, p_unit, p_entry, v_lot, v_expires_at, v_part - v_repaid, p_now);
        END IF;
    END LOOP;
    CALL onceward__earn(p_account, p_unit, p_entry, v_renewed, p_expires_at, p_now);
    CALL onceward__add_lasting(p_account, p_unit, v_lasting);
END//

