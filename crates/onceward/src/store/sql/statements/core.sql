-- name: CLOCK
SELECT onceward.now_ms() AS now

-- name: HAS_SCHEMA (postgres)
SELECT 1 FROM pg_catalog.pg_tables WHERE schemaname = 'onceward' AND tablename = 'migrations'

-- name: HAS_SCHEMA (sqlite)
SELECT 1 FROM sqlite_schema WHERE name = 'onceward_migrations'

-- name: SCHEMA_VERSION
SELECT max(version) AS version, max(oldest_reader) AS oldest_reader FROM onceward.migrations

-- name: LOCK_SCHEMA (postgres)
-- The number is "onceward" in ASCII.
SELECT pg_advisory_xact_lock(8029464473093894756)

-- name: LOCK_SCHEMA (sqlite)
-- BEGIN IMMEDIATE has taken the lock.
SELECT 1
