-- name: READ
SELECT names FROM onceward.names

-- name: LOCK
SELECT names FROM onceward.names FOR UPDATE

-- name: WRITE
UPDATE onceward.names SET names = $1
