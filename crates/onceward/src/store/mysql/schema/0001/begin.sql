-- DDL commits by itself, so every step here can be run again. Tables, and procedures with `__` in their names, are
-- private. Times are milliseconds since 1970. Text is stored as bytes, because collations merge different ids.

-- A procedure keeps the mode that it was created under.
-- Some clients strip the comments that only MariaDB runs. The mode is then an error that says so.
SET @onceward_sql_mode = @@sql_mode, sql_mode = IF(
    VERSION() NOT LIKE '%MariaDB%' /*M! OR TRUE */, 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', 'run the client with --comments'
);

