-- The rules and encodings of `model/`, for libraries in other languages. store/conformance/request_rules.rs holds
-- each to its original.

-- model/request/particulars.rs, for a named caller. An address or `localhost` names a node, and not the API.
CREATE PROCEDURE IF NOT EXISTS onceward__request_particulars(
    p_host TEXT CHARSET utf8mb4, p_fingerprint VARBINARY(21), OUT p_particulars VARBINARY(255)
)
BEGIN
    DECLARE v_name TEXT CHARSET utf8mb4 DEFAULT LOWER(TRIM(TRAILING '.' FROM SUBSTRING_INDEX(p_host, ':', 1)));
    DECLARE v_headers, v_site, v_mount VARBINARY(21);
    CALL onceward__digest('headers', NULL, NULL, v_headers);
    CALL onceward__digest('site', '', IF(v_name REGEXP '^(\\[.*|[0-9.]*|localhost)$', NULL, v_name), v_site);
    CALL onceward__digest('mount', '', NULL, v_mount);
    -- The last part serves only to follow redirects, which these procedures do not.
    SET p_particulars = CONCAT(x'0100', SUBSTR(v_headers, 2, 12), SUBSTR(v_site, 2, 12), SUBSTR(v_mount, 2, 12), SUBSTR(p_fingerprint, 2, 12));
END//

-- `judge` in model/request, for the caller's own record and a route with no lookup. The rival's columns come first.
CREATE PROCEDURE IF NOT EXISTS onceward__judge_request(
    p_lease_until BIGINT, p_expires_at BIGINT, p_harmless BOOLEAN, p_rivals_fingerprint BLOB, p_answer BLOB, p_rivals_particulars BLOB,
    p_now BIGINT, p_fingerprint BLOB, p_particulars BLOB, p_on_mismatch BLOB, p_on_duplicate BLOB, p_on_unknown BLOB,
    OUT p_decision VARBINARY(20)
)
BEGIN
    DECLARE v_lapsed BOOLEAN DEFAULT coalesce(p_expires_at, p_lease_until) <= p_now;
    DECLARE v_changed BOOLEAN DEFAULT p_rivals_fingerprint <> p_fingerprint;
    DECLARE v_comparable BOOLEAN DEFAULT LENGTH(p_rivals_particulars) >= 50 AND ASCII(p_rivals_particulars) = 1;
    DECLARE v_is_error BOOLEAN DEFAULT ASCII(p_answer) = 1 AND SUBSTR(p_answer, 3, 2) >= x'0190';
    SET p_decision = CASE
        WHEN v_lapsed AND (p_expires_at IS NOT NULL OR p_harmless) THEN 'evict'
        -- A fingerprint of another version may differ for the same request.
        WHEN v_changed AND p_on_mismatch = 'reject' THEN IF(ASCII(p_rivals_fingerprint) = ASCII(p_fingerprint), 'key_reused', 'unknown')
        WHEN v_comparable AND SUBSTR(p_rivals_particulars, 15, 24) <> SUBSTR(p_particulars, 15, 24) THEN 'destination_changed'
        WHEN v_comparable AND SUBSTR(p_rivals_particulars, 3, 12) <> SUBSTR(p_particulars, 3, 12) THEN 'credential_changed'
        WHEN p_answer IS NOT NULL THEN IF(p_on_duplicate = 'reject' AND NOT v_is_error, 'already_done', 'replay')
        WHEN NOT v_lapsed THEN 'in_flight'
        WHEN p_on_unknown = 'repeat' AND NOT v_changed THEN 'evict'
        ELSE 'unknown'
    END;
END//

-- model/status.rs: what an answer means for its key. `p_threw` says that the answer was made from an exception, which
-- only a 4xx explains.
CREATE PROCEDURE IF NOT EXISTS onceward__request_ending(
    p_transactional BOOLEAN, p_status INT, p_is_not_run BOOLEAN, p_threw BOOLEAN, OUT p_ending VARBINARY(10)
)
    SET p_ending = CASE
        WHEN p_is_not_run OR p_status IN (401, 403, 408, 425, 429) THEN 'released'
        WHEN p_status BETWEEN 400 AND 499 THEN 'saved'
        WHEN p_transactional AND (p_threw OR p_status BETWEEN 500 AND 599) THEN 'released'
        WHEN p_threw OR p_status BETWEEN 502 AND 504 OR p_status BETWEEN 512 AND 599 THEN 'unknown'
        ELSE 'saved'
    END//

-- Reads the field at `p_place`: four bytes of length, and then that many bytes. NULL if the bytes end too soon.
CREATE PROCEDURE IF NOT EXISTS onceward__next_field(p_bytes MEDIUMBLOB, INOUT p_place BIGINT, OUT p_field MEDIUMBLOB)
BEGIN
    DECLARE v_size BIGINT DEFAULT CONV(HEX(RPAD(SUBSTR(p_bytes, p_place, 4), 4, x'00')), 16, 10);
    SET p_place = p_place + 4 + v_size;
    SET p_field = IF(p_place - 1 <= LENGTH(p_bytes), SUBSTR(p_bytes, p_place - v_size, v_size), NULL);
END//

-- model/answer.rs. `p_is_not_run` is whether a header says that nothing was run.
CREATE PROCEDURE IF NOT EXISTS onceward__encode_answer(
    p_status INT, p_headers MEDIUMBLOB, p_body LONGBLOB, OUT p_answer LONGBLOB, OUT p_is_not_run BOOLEAN
)
BEGIN
    DECLARE v_place, v_start BIGINT DEFAULT 1;
    DECLARE v_count INT DEFAULT 0;
    DECLARE v_name, v_value, v_kept MEDIUMBLOB DEFAULT '';
    IF (p_status BETWEEN 100 AND 999) IS NOT TRUE THEN
        CALL onceward__raise('a status is from 100 to 999');
    END IF;
    SET p_is_not_run = FALSE;
    WHILE (v_place > LENGTH(p_headers)) IS NOT TRUE DO
        CALL onceward__next_field(p_headers, v_place, v_name);
        SET v_start = v_place, v_name = LOWER(CONVERT(v_name USING latin1));
        CALL onceward__next_field(p_headers, v_place, v_value);
        IF (
            LENGTH(v_name) > 0 AND CONVERT(v_name USING latin1) COLLATE latin1_bin NOT REGEXP '[^-!#$%&''*+.^_`|~0-9a-z]'
            AND CONVERT(v_value USING latin1) COLLATE latin1_bin NOT REGEXP '[\\x00-\\x08\\x0a-\\x1f\\x7f]'
        ) IS NOT TRUE THEN
            CALL onceward__raise('headers are names and values in turn, each after its length, with no control characters');
        END IF;
        IF (v_name = 'retry-after' AND p_status = 503)
            OR (v_name = 'onceward-release' AND CONVERT(v_value USING latin1) REGEXP '^\\s*true\\s*$')
        THEN
            SET p_is_not_run = TRUE;
        END IF;
        IF v_name NOT IN (
            'connection', 'content-length', 'keep-alive', 'proxy-authenticate', 'set-cookie', 'te', 'trailer', 'transfer-encoding', 'upgrade'
        ) THEN
            SET v_count = v_count + 1,
                v_kept = CONCAT(v_kept, UNHEX(LPAD(HEX(LENGTH(v_name)), 8, '0')), v_name, SUBSTR(p_headers, v_start, v_place - v_start));
        END IF;
    END WHILE;
    SET p_answer = CONCAT(
        IF(p_body IS NULL, x'0100', x'0101'), UNHEX(LPAD(HEX(p_status), 4, '0')), UNHEX(LPAD(HEX(v_count), 8, '0')), v_kept, coalesce(p_body, '')
    );
    -- CONCAT gives NULL for a longer text, and that would look like a key with no answer.
    IF p_answer IS NULL THEN
        CALL onceward__raise('the answer is larger than max_allowed_packet');
    END IF;
END//

-- The row that a claim returns for a decision: requests/admit.rs and requests/replay.rs.
CREATE PROCEDURE IF NOT EXISTS onceward__answer_retry(p_decision VARBINARY(20), p_answer LONGBLOB)
BEGIN
    DECLARE v_status INT;
    DECLARE v_fields, v_place BIGINT;
    DECLARE v_headers MEDIUMBLOB;
    DECLARE v_body LONGBLOB;
    IF p_decision = 'replay' THEN
        IF ASCII(p_answer) <> 1 THEN
            SIGNAL SQLSTATE 'XX001' SET MESSAGE_TEXT = 'the saved answer is from a newer version';
        END IF;
        SET v_status = CONV(HEX(SUBSTR(p_answer, 3, 2)), 16, 10), v_fields = 2 * CONV(HEX(SUBSTR(p_answer, 5, 4)), 16, 10), v_place = 9;
        WHILE v_fields > 0 DO
            SET v_place = v_place + 4 + CONV(HEX(SUBSTR(p_answer, v_place, 4)), 16, 10), v_fields = v_fields - 1;
            IF (v_place - 1 <= LENGTH(p_answer)) IS NOT TRUE THEN
                SIGNAL SQLSTATE 'XX001' SET MESSAGE_TEXT = 'the saved answer is damaged';
            END IF;
        END WHILE;
        IF SUBSTR(p_answer, 2, 1) <> x'00' THEN
            SET v_headers = SUBSTR(p_answer, 9, v_place - 9), v_body = SUBSTR(p_answer, v_place);
        ELSEIF v_status >= 400 THEN
            -- "Already done" would hide that the request failed.
            SET v_headers = '', v_body = '';
        ELSE
            SET p_decision = 'answer_lost', v_status = NULL;
        END IF;
        SET v_headers = CONCAT(v_headers, x'00000013', 'idempotent-replayed', x'00000004', 'true');
    END IF;
    SELECT CAST(CASE p_decision
        WHEN 'replay' THEN 'replayed'
        WHEN 'destination_changed' THEN 'credential_changed'
        WHEN 'answer_lost' THEN 'already_done'
        WHEN 'unknown' THEN 'outcome_unknown'
        ELSE p_decision
    END AS CHAR CHARSET utf8mb4) AS outcome, CASE p_decision
        WHEN 'in_flight' THEN 'A request with this key is still running. Retry with the same key to get its answer.'
        WHEN 'key_reused' THEN 'This key was first used with another method, path, query or body. Use a new key for a new request.'
        WHEN 'credential_changed' THEN 'This key was first used for another account, so this request was neither run nor replayed.'
        WHEN 'destination_changed' THEN 'This key was first used for another host or API, so this request was neither run nor replayed.'
        WHEN 'already_done' THEN 'A request with this key has been processed.'
        WHEN 'answer_lost' THEN 'A request with this key has been processed, but its answer was too large to save, or was lost.'
        WHEN 'unknown' THEN 'An earlier request with this key may have been processed, so it was not run again. '
            'Do not use a new key: keep this one until the outcome has been settled.'
    END AS detail, v_status AS status, v_headers AS headers, v_body AS body;
END//

