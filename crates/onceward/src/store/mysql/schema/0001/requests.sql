-- Request keys for libraries in other languages: see docs/sql-requests.md. Every write after the claim applies only
-- under the claim's token, and can be repeated.

CREATE PROCEDURE IF NOT EXISTS onceward__word_option(
    INOUT p_options MEDIUMTEXT CHARSET utf8mb4, p_name VARCHAR(20) CHARSET utf8mb4, p_usual VARBINARY(10), p_other VARBINARY(10),
    OUT p_word MEDIUMBLOB
)
BEGIN
    CALL onceward__option(p_options, p_name, p_word);
    SET p_word = coalesce(p_word, p_usual);
    IF p_word NOT IN (p_usual, p_other) THEN
        CALL onceward__raise(CONCAT(p_name, ' is ', p_usual, ' or ', p_other));
    END IF;
END//

CREATE PROCEDURE IF NOT EXISTS onceward_claim_request_with(
    p_key BLOB, p_scope BLOB, p_caller BLOB, p_token BIGINT, p_fingerprint BLOB, p_summary MEDIUMTEXT CHARSET utf8mb4,
    p_host TEXT CHARSET utf8mb4, p_transactional BOOLEAN, p_options MEDIUMBLOB
)
BEGIN
    DECLARE v_now, v_lease, v_timeout, v_ttl, v_token, v_lease_until, v_expires_at BIGINT;
    DECLARE v_on_mismatch, v_on_duplicate, v_on_unknown MEDIUMBLOB;
    DECLARE v_particulars, v_rivals_particulars, v_rivals_fingerprint VARBINARY(255);
    DECLARE v_answer LONGBLOB;
    DECLARE v_harmless, v_is_taken BOOLEAN;
    DECLARE v_decision VARBINARY(20) DEFAULT 'evict';
    DECLARE v_turns INT DEFAULT 0;
    DECLARE CONTINUE HANDLER FOR 1062 SET v_is_taken = TRUE;
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_token = NULL;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__span_option(p_options, 'lease_ms', 30000, v_lease);
    CALL onceward__span_option(p_options, 'timeout_ms', 60000, v_timeout);
    CALL onceward__span_option(p_options, 'ttl_ms', 86400000, v_ttl);
    CALL onceward__word_option(p_options, 'on_mismatch', 'reject', 'replay', v_on_mismatch);
    CALL onceward__word_option(p_options, 'on_duplicate', 'replay', 'reject', v_on_duplicate);
    CALL onceward__word_option(p_options, 'on_unknown', 'hold', 'repeat', v_on_unknown);
    CALL onceward__no_more_options(p_options);
    IF (LENGTH(p_key) BETWEEN 1 AND 255 AND CONVERT(p_key USING latin1) COLLATE latin1_bin NOT REGEXP '[^ -~]') IS NOT TRUE THEN
        CALL onceward__raise('a key is 1 to 255 printable ASCII characters');
    ELSEIF p_scope IS NULL THEN
        CALL onceward__raise('a scope is text of at most 100 bytes');
    ELSEIF (LENGTH(p_caller) = 21 AND LENGTH(p_fingerprint) = 21) IS NOT TRUE THEN
        CALL onceward__raise('a digest is 21 bytes long');
    ELSEIF p_token IS NULL OR p_summary IS NULL OR p_transactional IS NULL THEN
        CALL onceward__raise('only the host may be NULL');
    END IF;
    IF p_scope <> '' THEN
        CALL onceward__check('scope', p_scope, 100);
    END IF;
    CALL onceward__request_particulars(p_host, p_fingerprint, v_particulars);
    CALL onceward__clock(v_now);

    -- Reading comes first, because an insert would wait for a holder that is about to commit, or is frozen there.
    SELECT token, lease_until, expires_at, harmless, fingerprint, particulars, answer
    INTO v_token, v_lease_until, v_expires_at, v_harmless, v_rivals_fingerprint, v_rivals_particulars, v_answer
    FROM onceward_request_keys WHERE `key` = p_key AND scope = p_scope AND caller = p_caller;
    WHILE v_decision = 'evict' AND v_turns < 8 DO
        SET v_turns = v_turns + 1, v_is_taken = FALSE;
        IF v_token IS NULL THEN
            INSERT INTO onceward_request_keys (
                `key`, scope, caller, token, fingerprint, particulars, harmless, summary, ttl, created_at, lease_until, deadline
            ) VALUES (
                p_key, p_scope, p_caller, p_token, p_fingerprint, v_particulars, p_transactional <> 0, LEFT(p_summary, 255), v_ttl,
                v_now, v_now + v_lease, v_now + v_timeout
            );
            IF v_is_taken THEN
                SELECT token, lease_until, expires_at, harmless, fingerprint, particulars, answer
                INTO v_token, v_lease_until, v_expires_at, v_harmless, v_rivals_fingerprint, v_rivals_particulars, v_answer
                FROM onceward_request_keys WHERE `key` = p_key AND scope = p_scope AND caller = p_caller LOCK IN SHARE MODE;
            ELSE
                SET v_decision = 'run';
            END IF;
        ELSEIF v_token = p_token AND v_answer IS NULL AND v_now < v_lease_until THEN
            SET v_decision = 'run';
        ELSE
            CALL onceward__judge_request(
                v_lease_until, v_expires_at, v_harmless, v_rivals_fingerprint, LEFT(v_answer, 4), v_rivals_particulars,
                v_now, p_fingerprint, v_particulars, v_on_mismatch, v_on_duplicate, v_on_unknown, v_decision
            );
            IF v_decision = 'evict' THEN
                SELECT token INTO v_token FROM onceward_request_keys
                WHERE `key` = p_key AND scope = p_scope AND caller = p_caller AND token = v_token
                    AND coalesce(expires_at, lease_until) <= v_now
                FOR UPDATE SKIP LOCKED;
                IF v_token IS NULL THEN
                    -- Another request is taking the key over, or its holder is committing.
                    SET v_decision = 'in_flight';
                ELSE
                    DELETE FROM onceward_request_keys WHERE `key` = p_key AND scope = p_scope AND caller = p_caller;
                    SET v_token = NULL;
                END IF;
            END IF;
        END IF;
    END WHILE;
    CALL onceward__end();
    CALL onceward__answer_retry(IF(v_decision = 'evict', 'in_flight', v_decision), v_answer);
END//

CREATE PROCEDURE IF NOT EXISTS onceward_claim_request(
    p_key BLOB, p_scope BLOB, p_caller BLOB, p_token BIGINT, p_fingerprint BLOB, p_summary MEDIUMTEXT CHARSET utf8mb4,
    p_host TEXT CHARSET utf8mb4, p_transactional BOOLEAN
)
    CALL onceward_claim_request_with(p_key, p_scope, p_caller, p_token, p_fingerprint, p_summary, p_host, p_transactional, NULL)//

-- Renews, releases or abandons a key that has no answer.
--
-- Not every language can stop a handler at its timeout. One in a transaction then loses its key, since it can be
-- undone. Any other may still be acting, so its deadline moves with its lease, and no operator can release it.
CREATE PROCEDURE IF NOT EXISTS onceward__change_request(
    p_change VARBINARY(10), p_key BLOB, p_scope BLOB, p_caller BLOB, p_token BIGINT, p_options MEDIUMBLOB
)
BEGIN
    DECLARE v_now, v_lease BIGINT;
    DECLARE v_is_held BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__span_option(p_options, 'lease_ms', 30000, v_lease);
    CALL onceward__no_more_options(p_options);
    CALL onceward__clock(v_now);
    SELECT count(*) INTO v_is_held FROM onceward_request_keys
    WHERE `key` = p_key AND scope = p_scope AND caller = p_caller AND token = p_token AND answer IS NULL
        AND (p_change <> 'renew' OR (lease_until <> 0 AND (NOT harmless OR v_now < deadline)))
    FOR UPDATE;
    IF v_is_held AND p_change = 'release' THEN
        DELETE FROM onceward_request_keys WHERE `key` = p_key AND scope = p_scope AND caller = p_caller;
    ELSEIF v_is_held AND p_change = 'abandon' THEN
        UPDATE onceward_request_keys SET lease_until = 0 WHERE `key` = p_key AND scope = p_scope AND caller = p_caller;
    ELSEIF v_is_held THEN
        UPDATE onceward_request_keys
        SET lease_until = v_now + v_lease, deadline = IF(harmless, deadline, greatest(deadline, v_now + v_lease))
        WHERE `key` = p_key AND scope = p_scope AND caller = p_caller;
    END IF;
    CALL onceward__end();
    SELECT v_is_held AS result;
END//

CREATE PROCEDURE IF NOT EXISTS onceward_renew_request_with(
    p_key BLOB, p_scope BLOB, p_caller BLOB, p_token BIGINT, p_options MEDIUMBLOB
)
    CALL onceward__change_request('renew', p_key, p_scope, p_caller, p_token, p_options)//

CREATE PROCEDURE IF NOT EXISTS onceward_renew_request(p_key BLOB, p_scope BLOB, p_caller BLOB, p_token BIGINT)
    CALL onceward__change_request('renew', p_key, p_scope, p_caller, p_token, NULL)//

CREATE PROCEDURE IF NOT EXISTS onceward_release_request(p_key BLOB, p_scope BLOB, p_caller BLOB, p_token BIGINT)
    CALL onceward__change_request('release', p_key, p_scope, p_caller, p_token, NULL)//

CREATE PROCEDURE IF NOT EXISTS onceward_abandon_request(p_key BLOB, p_scope BLOB, p_caller BLOB, p_token BIGINT)
    CALL onceward__change_request('abandon', p_key, p_scope, p_caller, p_token, NULL)//

CREATE PROCEDURE IF NOT EXISTS onceward_complete_request_with(
    p_key BLOB, p_scope BLOB, p_caller BLOB, p_token BIGINT, p_status INT, p_headers MEDIUMBLOB, p_body LONGBLOB,
    p_options MEDIUMBLOB
)
BEGIN
    DECLARE v_threw MEDIUMBLOB;
    DECLARE v_answer LONGBLOB;
    DECLARE v_is_not_run, v_harmless BOOLEAN;
    DECLARE v_ending VARBINARY(10) DEFAULT 'lost';
    DECLARE v_now BIGINT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__word_option(p_options, 'threw', 'false', 'true', v_threw);
    CALL onceward__no_more_options(p_options);
    CALL onceward__encode_answer(p_status, p_headers, p_body, v_answer, v_is_not_run);
    -- A renewal may have changed the row since the handler's snapshot, which MariaDB 11.6 and later would call a conflict.
    /*M!101108 SET STATEMENT innodb_snapshot_isolation = OFF FOR */
    SELECT max(harmless) INTO v_harmless FROM onceward_request_keys
    WHERE `key` = p_key AND scope = p_scope AND caller = p_caller AND token = p_token FOR UPDATE;
    IF v_harmless IS NOT NULL THEN
        CALL onceward__request_ending(v_harmless, p_status, v_is_not_run, v_threw = 'true', v_ending);
    END IF;
    IF v_ending = 'released' THEN
        DELETE FROM onceward_request_keys WHERE `key` = p_key AND scope = p_scope AND caller = p_caller AND answer IS NULL;
    ELSEIF v_ending = 'unknown' THEN
        UPDATE onceward_request_keys SET lease_until = 0 WHERE `key` = p_key AND scope = p_scope AND caller = p_caller AND answer IS NULL;
    ELSEIF v_ending = 'saved' THEN
        CALL onceward__clock(v_now);
        /*M!101108 SET STATEMENT innodb_snapshot_isolation = OFF FOR */
        UPDATE onceward_request_keys SET answer = v_answer, expires_at = v_now + ttl
        WHERE `key` = p_key AND scope = p_scope AND caller = p_caller;
    END IF;
    CALL onceward__end();
    SELECT CAST(v_ending AS CHAR CHARSET utf8mb4) AS result;
END//

CREATE PROCEDURE IF NOT EXISTS onceward_complete_request(
    p_key BLOB, p_scope BLOB, p_caller BLOB, p_token BIGINT, p_status INT, p_headers MEDIUMBLOB, p_body LONGBLOB
)
    CALL onceward_complete_request_with(p_key, p_scope, p_caller, p_token, p_status, p_headers, p_body, NULL)//

