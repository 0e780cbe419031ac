-- Runs with its caller's rights, so it is of use only to someone who may grant. Ordinary users cannot create triggers
-- while the binary log is on, so it is these grants that keep the entries and the audit log append-only.
CREATE PROCEDURE IF NOT EXISTS onceward_grant_access(
    p_user VARCHAR(255) CHARSET utf8mb4, p_host VARCHAR(255) CHARSET utf8mb4, p_level VARBINARY(100)
) SQL SECURITY INVOKER
BEGIN
    DECLARE v_grant TEXT CHARSET utf8mb4;
    DECLARE v_grants CURSOR FOR
        SELECT CONCAT(CASE
            WHEN table_type = 'VIEW' OR table_name IN ('onceward_migrations', 'onceward_lots', 'onceward_lot_moves', 'onceward_units')
                THEN 'SELECT'
            WHEN table_name IN ('onceward_entries', 'onceward_audit') THEN 'SELECT, INSERT'
            ELSE 'SELECT, INSERT, UPDATE, DELETE'
        END, ' ON `', CONVERT(table_name USING utf8mb4), '`') COLLATE utf8mb4_bin
        FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name REGEXP '^onceward_[a-z_]+$'
            AND (p_level = 'service' OR table_type = 'VIEW' OR table_name = 'onceward_migrations')
        UNION ALL
        SELECT CONCAT('EXECUTE ON PROCEDURE `', CONVERT(routine_name USING utf8mb4), '`') COLLATE utf8mb4_bin
        FROM information_schema.routines
        WHERE routine_schema = DATABASE() AND routine_name REGEXP '^onceward_[a-z_]+$' AND routine_name <> 'onceward_grant_access'
            AND CASE
                WHEN routine_name REGEXP '^onceward_(exact_)?balance' THEN TRUE
                WHEN routine_name REGEXP '^onceward_(_|forget_refusal)' THEN p_level = 'service'
                ELSE p_level <> 'read'
            END;
    DECLARE EXIT HANDLER FOR NOT FOUND SELECT TRUE AS result;
    IF p_level IS NULL OR p_level NOT IN ('read', 'write', 'service') THEN
        CALL onceward__raise('the level must be read, write or service');
    END IF;
    OPEN v_grants;
    LOOP
        FETCH v_grants INTO v_grant;
        SET @onceward_grant = CONCAT('GRANT ', v_grant, ' TO `', REPLACE(p_user, '`', '``'), '`@`', REPLACE(p_host, '`', '``'), '`');
        PREPARE onceward_grant FROM @onceward_grant;
        EXECUTE onceward_grant;
        DEALLOCATE PREPARE onceward_grant;
    END LOOP;
END//

DELIMITER ;

