-- `../template.rs` explains `$name`, `{…}` and `-- then`, which stand in for arrays and RETURNING.
--
-- A statement that locks names its index. On a small table MySQL would scan instead, and wait for every locked row.
-- It would still scan an index that has every column it needs. So a statement that finds many rows by their ids also
-- names a column outside the index, if only as `IS NOT NULL`.

-- fragment: NOW
(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000)

-- name: CLOCK
SELECT @NOW AS now

-- name: IS_READ_ONLY
SELECT @@read_only OR @@innodb_read_only AS read_only

-- name: HAS_SCHEMA
-- A restore may have left the procedures out. The migrations then run again.
SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 'onceward_migrations'
    AND EXISTS (SELECT 1 FROM information_schema.routines WHERE routine_schema = DATABASE() AND routine_name = 'onceward_balance')

-- name: SCHEMA_VERSION
SELECT coalesce(max(version), 0) AS version, coalesce(max(oldest_reader), 0) AS oldest_reader FROM onceward_migrations

-- fragment: SCHEMA_LOCK
CONCAT('onceward.', LEFT(SHA2(DATABASE(), 256), 40))

-- name: LOCK_SCHEMA
DO GET_LOCK(@SCHEMA_LOCK, 3600)

-- name: UNLOCK_SCHEMA
DO RELEASE_LOCK(@SCHEMA_LOCK)
