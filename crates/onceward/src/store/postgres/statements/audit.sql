-- name: APPEND
INSERT INTO onceward.audit (at, operator, action, target, reason, detail)
VALUES (onceward.now_ms(), $1, $2, $3, $4, $5)

-- fragment: AUDIT_FILTER
($3 IS NULL OR at >= onceward.now_ms() - $3)
    AND ($4 IS NULL OR operator = $4)
    AND ($5 IS NULL OR action = $5 OR substr(action, 1, length($5) + 1) = $5 || '.')
    AND ($6 IS NULL OR target = $6)
    AND ($7 IS NULL OR lower(target || ' ' || reason || ' ' || detail) LIKE lower($7) ESCAPE '\')

-- name: LIST
SELECT * FROM onceward.audit WHERE id > $1 AND @AUDIT_FILTER ORDER BY id LIMIT $2

-- name: LIST_BACK
SELECT * FROM onceward.audit WHERE id < $1 AND @AUDIT_FILTER ORDER BY id DESC LIMIT $2

-- name: LIST_OF_TARGET
SELECT * FROM onceward.audit WHERE target = $6 AND id > $1 AND @AUDIT_FILTER ORDER BY target, id LIMIT $2

-- name: LIST_OF_TARGET_BACK
SELECT * FROM onceward.audit WHERE target = $6 AND id < $1 AND @AUDIT_FILTER ORDER BY target DESC, id DESC LIMIT $2
