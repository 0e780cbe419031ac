-- name: CLOCK
SELECT onceward.now_ms() AS now

-- name: IS_READ_ONLY (postgres)
SELECT current_setting('transaction_read_only') = 'on' AS read_only

-- name: IS_READ_ONLY (sqlite)
-- BEGIN IMMEDIATE has failed if it is.
SELECT false AS read_only

-- name: MAX_CONNECTIONS (postgres)
-- A limit of -1 means none.
SELECT least(
    current_setting('max_connections')::bigint - current_setting('superuser_reserved_connections')::bigint,
    (SELECT nullif(rolconnlimit, -1) FROM pg_catalog.pg_roles WHERE rolname = session_user),
    (SELECT nullif(datconnlimit, -1) FROM pg_catalog.pg_database WHERE datname = current_database())
) AS allowed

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
