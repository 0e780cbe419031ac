-- In this folder, `a = ANY (ARRAY[b])` means `a = b`, written so that PostgreSQL can only look `a` up in an index. With
-- a plain `=`, a plan that was cached while the table was tiny reads the whole table, however large it becomes.
-- For the same reason, `state || ''` and `due_at + 0` keep a condition from choosing the index.

-- name: CLOCK
SELECT onceward.now_ms() AS now

-- name: IS_READ_ONLY
SELECT current_setting('transaction_read_only') = 'on' AS read_only

-- name: HAS_SCHEMA
SELECT 1 FROM pg_catalog.pg_tables WHERE schemaname = 'onceward' AND tablename = 'migrations'

-- name: SCHEMA_VERSION
SELECT max(version) AS version, max(oldest_reader) AS oldest_reader FROM onceward.migrations

-- name: LOCK_SCHEMA
-- The number is "onceward" in ASCII.
SELECT pg_advisory_xact_lock(8029464473093894756)

-- name: UNLOCK_SCHEMA
-- The commit does that.
SELECT 1
