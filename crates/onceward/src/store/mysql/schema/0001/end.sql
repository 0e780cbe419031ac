-- Last, so that a migration which was cut short is run again.
CREATE TABLE IF NOT EXISTS onceward_migrations (
    version       BIGINT PRIMARY KEY,
    oldest_reader BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;
INSERT INTO onceward_migrations VALUES (1, 1) ON DUPLICATE KEY UPDATE version = version;

SET sql_mode = @onceward_sql_mode;
