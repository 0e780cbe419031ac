-- SQLite has one writer at a time, so no statement in this folder needs a row lock.

-- fragment: NOW
CAST(round(unixepoch('subsec') * 1000) AS INTEGER)

-- name: CLOCK
SELECT @NOW AS now

-- name: IS_READ_ONLY
-- BEGIN IMMEDIATE would already have failed on a read-only database.
SELECT false AS read_only

-- name: HAS_SCHEMA
SELECT 1 FROM sqlite_schema WHERE name = 'onceward_migrations'

-- name: SCHEMA_VERSION
SELECT max(version) AS version, max(oldest_reader) AS oldest_reader FROM onceward_migrations

-- name: LOCK_SCHEMA
-- BEGIN IMMEDIATE has taken the lock.
SELECT 1

-- name: UNLOCK_SCHEMA
-- The commit does that.
SELECT 1
