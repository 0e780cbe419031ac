-- name: APPEND
INSERT INTO onceward_audit (at, operator, action, target, reason, detail) VALUES (@NOW, $1, $2, $3, $4, $5)

-- fragment: AUDIT_FILTER
($3 IS NULL OR at >= @NOW - $3)
    AND ($4 IS NULL OR operator = $4)
    AND ($5 IS NULL OR action = $5 OR LEFT(action, LENGTH($5) + 1) = CONCAT($5, '.'))
    AND ($6 IS NULL OR target = $6)
    AND ($7 IS NULL OR lower(CONVERT(CONCAT_WS(' ', target, reason, detail) USING utf8mb4)) COLLATE utf8mb4_bin
        LIKE lower(CONVERT($7 USING utf8mb4)))

-- name: LIST
SELECT * FROM onceward_audit WHERE id > $1 AND @AUDIT_FILTER ORDER BY id LIMIT $2

-- name: LIST_BACK
SELECT * FROM onceward_audit WHERE id < $1 AND @AUDIT_FILTER ORDER BY id DESC LIMIT $2

-- name: LIST_OF_TARGET
SELECT * FROM onceward_audit FORCE INDEX (by_target) WHERE target = $6 AND id > $1 AND @AUDIT_FILTER ORDER BY id LIMIT $2

-- name: LIST_OF_TARGET_BACK
SELECT * FROM onceward_audit FORCE INDEX (by_target) WHERE target = $6 AND id < $1 AND @AUDIT_FILTER ORDER BY id DESC LIMIT $2
