-- Appends a part to an effect's key, and percent-encodes every byte outside A-Za-z0-9._@-
CREATE PROCEDURE IF NOT EXISTS onceward__add_to_key(INOUT p_key VARBINARY(2567), p_part VARBINARY(500))
BEGIN
    DECLARE v_place INT DEFAULT 1;
    DECLARE v_byte VARBINARY(1);
    IF CONVERT(p_part USING utf8mb4) COLLATE utf8mb4_bin NOT REGEXP '[^A-Za-z0-9._@-]' THEN
        SET p_key = CONCAT_WS(':', p_key, p_part);
    ELSE
        SET p_key = CONCAT_WS(':', p_key, '');
        WHILE v_place <= LENGTH(p_part) DO
            SET v_byte = SUBSTR(p_part, v_place, 1), v_place = v_place + 1;
            SET p_key = CONCAT(p_key, IF(
                LOCATE(v_byte, _binary 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._@-'),
                v_byte, CONCAT('%', HEX(v_byte))
            ));
        END WHILE;
    END IF;
END//

-- MariaDB's own check lets through unknown escapes, and numbers such as `1.` and `1e`.
CREATE PROCEDURE IF NOT EXISTS onceward__check_json(p_payload MEDIUMTEXT CHARSET utf8mb4)
BEGIN
    IF NOT JSON_VALID(p_payload) /*M! OR REGEXP_REPLACE(p_payload, '(?-i)"(?:[^"\\\\]++|\\\\["\\\\/bfnrtu])*+"', '')
        REGEXP '"|[-.](?![0-9])|[0-9]e(?![-+]?[0-9])' */
    THEN
        CALL onceward__raise('the payload is not JSON, or is nested too deeply for this database');
    END IF;
END//

-- The same for payloads that differ only in spacing and in the order of their fields. MySQL would round long numbers,
-- so they become strings first. A payload that is too complex for that counts as it was written.
CREATE PROCEDURE IF NOT EXISTS onceward__payload_digest(p_payload MEDIUMTEXT CHARSET utf8mb4, OUT p_digest VARBINARY(33))
BEGIN
    DECLARE v_normal LONGTEXT CHARSET utf8mb4;
    BEGIN
        DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN END;
        /*M! SET v_normal = JSON_NORMALIZE(p_payload); */
        /*!80000 SET v_normal = CAST(REGEXP_REPLACE(
            p_payload, '"((?:[^"\\\\]++|\\\\.)*+)"|(-?[0-9][0-9.]{15,}+(?:[eE][-+]?[0-9]+)?)', '"$1$2$2"'
        ) AS JSON); */
    END;
    SET p_digest = CONCAT(x'01', UNHEX(SHA2(coalesce(v_normal, p_payload), 256)));
END//

CREATE PROCEDURE IF NOT EXISTS onceward__clear_payload(p_effect BIGINT)
BEGIN
    DECLARE v_key VARBINARY(2567);
    DECLARE v_payload MEDIUMBLOB;
    DECLARE v_digest VARBINARY(33);
    SELECT `key`, payload INTO v_key, v_payload FROM onceward_effect_keys FORCE INDEX (by_id) WHERE id = p_effect;
    IF v_payload IS NOT NULL THEN
        CALL onceward__payload_digest(v_payload, v_digest);
        UPDATE onceward_effect_keys SET payload = NULL, payload_digest = v_digest WHERE `key` = v_key;
    END IF;
END//

-- Whether an effect that is there already has this payload.
CREATE PROCEDURE IF NOT EXISTS onceward__has_payload(p_key VARBINARY(2567), p_payload MEDIUMBLOB, OUT p_is_same BOOLEAN)
BEGIN
    DECLARE v_stored MEDIUMBLOB;
    DECLARE v_stored_digest, v_digest VARBINARY(33);
    SELECT payload, payload_digest INTO v_stored, v_stored_digest FROM onceward_effect_keys WHERE `key` = p_key LOCK IN SHARE MODE;
    SET p_is_same = v_stored <=> p_payload;
    IF NOT p_is_same THEN
        IF v_stored IS NOT NULL THEN
            CALL onceward__payload_digest(v_stored, v_stored_digest);
        END IF;
        CALL onceward__payload_digest(p_payload, v_digest);
        SET p_is_same = v_digest = v_stored_digest;
    END IF;
END//

CREATE PROCEDURE IF NOT EXISTS onceward_enqueue_with(
    p_type BLOB, p_event_id BLOB, p_payload MEDIUMBLOB,
    p_options MEDIUMBLOB
)
BEGIN
    DECLARE v_key VARBINARY(2567);
    DECLARE v_recipient, v_ordering_key, v_is_checked MEDIUMBLOB;
    DECLARE v_traceparent, v_tracestate MEDIUMTEXT CHARSET utf8mb4 COLLATE utf8mb4_bin;
    DECLARE v_now, v_due BIGINT;
    DECLARE v_is_repeat, v_is_same BOOLEAN DEFAULT FALSE;
    DECLARE CONTINUE HANDLER FOR 1062 SET v_is_repeat = TRUE;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('effect type', p_type, 100);
    CALL onceward__check('event id', p_event_id, 500);
    CALL onceward__check('payload', p_payload, 1572864);
    CALL onceward__add_to_key(v_key, p_type);
    CALL onceward__add_to_key(v_key, p_event_id);
    IF p_options IS NOT NULL THEN
        CALL onceward__option(p_options, 'recipient', v_recipient);
        CALL onceward__option(p_options, 'ordering_key', v_ordering_key);
        CALL onceward__whole_option(p_options, 'not_before_ms', v_due);
        CALL onceward__option(p_options, 'traceparent', v_traceparent);
        CALL onceward__option(p_options, 'tracestate', v_tracestate);
        -- Rust has read the payload itself, and allows deeper nesting than MariaDB.
        CALL onceward__option(p_options, 'is_checked', v_is_checked);
        CALL onceward__no_more_options(p_options);
        IF LENGTH(v_traceparent) <> 55 OR v_traceparent NOT REGEXP '^00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$' THEN
            SET v_traceparent = NULL;
        END IF;
        IF v_traceparent IS NULL OR LENGTH(v_tracestate) NOT BETWEEN 1 AND 512 OR v_tracestate REGEXP '[^ -~]' THEN
            SET v_tracestate = NULL;
        END IF;
        IF v_recipient <> '' THEN
            CALL onceward__check('recipient', v_recipient, 255);
            CALL onceward__add_to_key(v_key, v_recipient);
        END IF;
        IF v_ordering_key IS NOT NULL THEN
            CALL onceward__check('ordering key', v_ordering_key, 255);
            INSERT INTO onceward_ordering_keys VALUES (v_ordering_key) ON DUPLICATE KEY UPDATE name = name;
        END IF;
    END IF;
    IF v_is_checked IS NULL THEN
        CALL onceward__check_json(p_payload);
    END IF;

    CALL onceward__clock(v_now);
    SET v_due = greatest(v_now, coalesce(v_due, 0));
    INSERT INTO onceward_effect_keys (`key`, type, event_id, recipient, ordering_key, payload, created_at, traceparent, tracestate)
    VALUES (v_key, p_type, p_event_id, coalesce(v_recipient, ''), v_ordering_key, p_payload, v_now, v_traceparent, v_tracestate);
    IF v_is_repeat THEN
        CALL onceward__has_payload(v_key, p_payload, v_is_same);
    ELSE
        INSERT INTO onceward_effect_queue (id, type, ordering_key, due_at, waiting_since)
        VALUES (LAST_INSERT_ID(), p_type, v_ordering_key, v_due, v_due);
    END IF;
    IF v_is_same THEN
        INSERT INTO onceward_tallies (name, label) VALUES ('duplicate_effects', p_type);
    END IF;
    CALL onceward__end();
    SELECT CASE WHEN NOT v_is_repeat THEN 'created' WHEN v_is_same THEN 'duplicate' ELSE 'conflict' END AS result;
END//

CREATE PROCEDURE IF NOT EXISTS onceward_enqueue(p_type BLOB, p_event_id BLOB, p_payload MEDIUMBLOB)
    CALL onceward_enqueue_with(p_type, p_event_id, p_payload, NULL)//

-- Every worker stores its own policy as it starts. The type keeps its money mark and its pause.
CREATE PROCEDURE IF NOT EXISTS onceward__register_type(p_type VARBINARY(100), p_provider VARBINARY(255), p_policy TEXT CHARSET utf8mb4)
BEGIN
    DECLARE v_provider VARBINARY(255);
    DECLARE v_policy TEXT CHARSET utf8mb4;
    DECLARE v_now BIGINT;
    INSERT INTO onceward_effect_types VALUES (p_type, p_provider, p_policy) ON DUPLICATE KEY UPDATE type = type;
    SELECT provider, policy INTO v_provider, v_policy FROM onceward_effect_types WHERE type = p_type FOR UPDATE;
    IF JSON_CONTAINS(v_policy, '{"money": true}') AND NOT JSON_CONTAINS(p_policy, '{"money": true}') THEN
        IF JSON_CONTAINS(p_policy, '{"on_unknown": "repeat"}') THEN
            CALL onceward__raise(
                'it is marked as money, so it cannot be repeated when in doubt; `onceward effects clear-money` removes the mark'
            );
        END IF;
        SET p_policy = JSON_MERGE_PATCH(p_policy, '{"money": true}');
    END IF;
    IF EXISTS (SELECT 1 FROM onceward_providers WHERE name = v_provider AND paused)
        AND NOT EXISTS (SELECT 1 FROM onceward_providers WHERE name = p_provider AND paused)
    THEN
        IF EXISTS (SELECT 1 FROM onceward_effect_types WHERE provider = p_provider) THEN
            CALL onceward__raise(
                'it would move from a paused provider to a running one; resume the old provider, or pause the new provider'
            );
        END IF;
        CALL onceward__clock(v_now);
        INSERT INTO onceward_providers VALUES (p_provider, TRUE) ON DUPLICATE KEY UPDATE paused = TRUE;
        INSERT INTO onceward_audit (at, operator, action, target, reason, detail)
        VALUES (v_now, 'onceward', 'providers.pause', p_provider, CONCAT('it took over ', p_type, ' from the paused ', v_provider), '');
    END IF;
    UPDATE onceward_effect_types SET provider = p_provider, policy = p_policy WHERE type = p_type;
END//

