-- name: READ
SELECT names FROM onceward_names

-- name: LOCK
SELECT names FROM onceward_names FOR UPDATE

-- name: WRITE
UPDATE onceward_names SET names = $1
