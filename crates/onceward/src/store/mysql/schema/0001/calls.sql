DELIMITER //

-- What every procedure shares. A name that starts with p_ or v_ is never a column's, which it would hide.
--
-- A caller may be at REPEATABLE READ, where a plain SELECT can miss what has just been committed. So whatever a
-- procedure decides by, it reads with a lock.

CREATE PROCEDURE IF NOT EXISTS onceward__raise(p_message TEXT CHARSET utf8mb4)
BEGIN
    SET p_message = LEFT(p_message, 128);
    SIGNAL SQLSTATE '22023' SET MESSAGE_TEXT = p_message;
END//

CREATE PROCEDURE IF NOT EXISTS onceward__clock(OUT p_now BIGINT)
    SET p_now = TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000//

-- Under these settings a crash undoes commits that were acknowledged. They can change while the server runs.
CREATE PROCEDURE IF NOT EXISTS onceward__require_durability()
BEGIN
    IF @@innodb_flush_log_at_trx_commit NOT IN (1, 3) THEN
        SIGNAL SQLSTATE '55000'
        SET MESSAGE_TEXT = 'a crash could lose commits, so nothing was written; set innodb_flush_log_at_trx_commit = 1';
    ELSEIF @@log_bin AND @@sync_binlog <> 1 THEN
        SIGNAL SQLSTATE '55000' SET MESSAGE_TEXT = 'a crash could lose commits, so nothing was written; set sync_binlog = 1';
    END IF;
END//

-- A CALL that fails would keep half its writes. So each one that writes runs between `begin` and `end`, and its exit
-- handler calls `abort`. It gets a savepoint, or under autocommit a transaction of its own.
CREATE PROCEDURE IF NOT EXISTS onceward__begin()
BEGIN
    -- Outside a transaction, a savepoint is gone at once.
    DECLARE CONTINUE HANDLER FOR 1305 SET @onceward_is_alone = TRUE;
    SET @onceward_is_alone = FALSE, @onceward_callers_id = LAST_INSERT_ID();
    IF @@autocommit THEN
        SAVEPOINT onceward_call;
        RELEASE SAVEPOINT onceward_call;
    END IF;
    IF @onceward_is_alone THEN
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        START TRANSACTION;
    END IF;
    SAVEPOINT onceward_call;
    CALL onceward__require_durability();
END//

CREATE PROCEDURE IF NOT EXISTS onceward__end()
BEGIN
    -- The caller may be about to ask for the id of its own last insert.
    DO LAST_INSERT_ID(@onceward_callers_id);
    RELEASE SAVEPOINT onceward_call;
    IF @onceward_is_alone THEN
        COMMIT AND NO CHAIN NO RELEASE;
    END IF;
END//

CREATE PROCEDURE IF NOT EXISTS onceward__abort()
BEGIN
    -- A deadlock has rolled back the whole transaction already.
    DECLARE EXIT HANDLER FOR 1305 BEGIN END;
    DO LAST_INSERT_ID(@onceward_callers_id);
    IF @onceward_is_alone THEN
        ROLLBACK AND NO CHAIN NO RELEASE;
    ELSE
        ROLLBACK TO SAVEPOINT onceward_call;
        RELEASE SAVEPOINT onceward_call;
    END IF;
END//

-- An argument is converted under the caller's sql_mode, which may cut it, or replace what it cannot read with `?`. So ids
-- arrive as bytes, in a type that is longer than every limit.
CREATE PROCEDURE IF NOT EXISTS onceward__check(p_what VARBINARY(20), p_value LONGBLOB, p_max_bytes INT)
BEGIN
    DECLARE v_text LONGTEXT CHARSET utf8mb4;
    DECLARE EXIT HANDLER FOR 1366 CALL onceward__raise(CONCAT('the ', p_what, ' is not UTF-8 text; connect with utf8mb4'));
    IF p_value IS NULL OR LENGTH(p_value) = 0 THEN
        CALL onceward__raise(CONCAT('the ', p_what, ' is empty'));
    ELSEIF LENGTH(p_value) > p_max_bytes THEN
        CALL onceward__raise(CONCAT('the ', p_what, ' is ', LENGTH(p_value), ' bytes long; the limit is ', p_max_bytes));
    ELSEIF LOCATE(x'00', p_value) THEN
        CALL onceward__raise(CONCAT('the ', p_what, ' contains a NUL character'));
    END IF;
    SET v_text = p_value;
END//

-- Numbers arrive as text, so that a fraction is refused here and not rounded by a cast.
CREATE PROCEDURE IF NOT EXISTS onceward__number(p_what VARBINARY(20), p_text TEXT CHARSET utf8mb4, OUT p_number DECIMAL(50, 30))
BEGIN
    IF p_text IS NULL THEN
        CALL onceward__raise(CONCAT('the ', p_what, ' is NULL'));
    ELSEIF p_text NOT REGEXP '^[-+]?[0-9]+([.][0-9]{1,30}0*)?$' THEN
        CALL onceward__raise(CONCAT('the ', p_what, ' is not a number in plain digits, with at most 30 decimal places'));
    ELSEIF p_text REGEXP '^[-+]?0*[1-9][0-9]{19}' THEN
        CALL onceward__raise(CONCAT('the ', p_what, ' would not fit in 64 bits'));
    END IF;
    SET p_number = p_text;
END//

CREATE PROCEDURE IF NOT EXISTS onceward__whole(p_what VARBINARY(20), p_number DECIMAL(65, 30), OUT p_whole BIGINT)
BEGIN
    IF p_number NOT BETWEEN -9223372036854775808 AND 9223372036854775807 THEN
        CALL onceward__raise(CONCAT('the ', p_what, ' would not fit in 64 bits'));
    ELSEIF p_number <> FLOOR(p_number) THEN
        CALL onceward__raise(CONCAT('the ', p_what, ' is ', TRIM(TRAILING '0' FROM p_number), ', which is not a whole number'));
    END IF;
    SET p_whole = p_number;
END//

-- Takes one option out of a JSON object. `p_options` becomes NULL once it is empty.
CREATE PROCEDURE IF NOT EXISTS onceward__option(
    INOUT p_options MEDIUMTEXT CHARSET utf8mb4, p_name VARCHAR(20) CHARSET utf8mb4, OUT p_value MEDIUMBLOB
)
BEGIN
    DECLARE v_json MEDIUMTEXT CHARSET utf8mb4;
    IF p_options IS NOT NULL THEN
        IF NOT JSON_VALID(p_options) OR JSON_TYPE(p_options) <> 'OBJECT' THEN
            CALL onceward__raise('the options must be a JSON object');
        END IF;
        SET v_json = JSON_EXTRACT(p_options, CONCAT('$.', p_name)), p_options = JSON_REMOVE(p_options, CONCAT('$.', p_name));
        -- MySQL has already rounded a long number.
        IF JSON_TYPE(v_json) = 'DOUBLE' THEN
            CALL onceward__raise(CONCAT('give ', p_name, ' as a string, or as a whole number that fits in 64 bits'));
        END IF;
        SET p_value = JSON_UNQUOTE(NULLIF(v_json, 'null')), p_options = IF(JSON_LENGTH(p_options) = 0, NULL, p_options);
    END IF;
END//

CREATE PROCEDURE IF NOT EXISTS onceward__whole_option(
    INOUT p_options MEDIUMTEXT CHARSET utf8mb4, p_name VARCHAR(20) CHARSET utf8mb4, OUT p_whole BIGINT
)
BEGIN
    DECLARE v_text MEDIUMBLOB;
    DECLARE v_number DECIMAL(50, 30);
    CALL onceward__option(p_options, p_name, v_text);
    IF v_text IS NOT NULL THEN
        CALL onceward__number(p_name, v_text, v_number);
        CALL onceward__whole(p_name, v_number, p_whole);
    END IF;
END//

CREATE PROCEDURE IF NOT EXISTS onceward__span_option(
    INOUT p_options MEDIUMTEXT CHARSET utf8mb4, p_name VARCHAR(20) CHARSET utf8mb4, p_usual BIGINT, OUT p_span BIGINT
)
BEGIN
    CALL onceward__whole_option(p_options, p_name, p_span);
    IF p_span <= 0 THEN
        CALL onceward__raise(CONCAT(p_name, ' must be longer than zero'));
    END IF;
    SET p_span = coalesce(p_span, p_usual);
END//

CREATE PROCEDURE IF NOT EXISTS onceward__no_more_options(p_options MEDIUMTEXT CHARSET utf8mb4)
BEGIN
    IF p_options IS NOT NULL THEN
        CALL onceward__raise(CONCAT('unknown options: ', JSON_KEYS(p_options)));
    END IF;
END//

-- model/digest.rs, for a purpose and up to two fields.
CREATE PROCEDURE IF NOT EXISTS onceward__digest(p_purpose BLOB, p_first LONGBLOB, p_second LONGBLOB, OUT p_digest VARBINARY(21))
    SET p_digest = CONCAT(x'01', LEFT(UNHEX(SHA2(CONCAT_WS('',
        UNHEX(LPAD(HEX(LENGTH(p_purpose)), 16, '0')), p_purpose,
        UNHEX(LPAD(HEX(LENGTH(p_first)), 16, '0')), p_first,
        UNHEX(LPAD(HEX(LENGTH(p_second)), 16, '0')), p_second
    ), 256)), 20))//

