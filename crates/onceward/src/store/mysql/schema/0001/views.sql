-- What users read. Ids stay bytes, so that a search for one is exact and uses its index. Times are in UTC.

CREATE OR REPLACE VIEW onceward_effects AS
SELECT k.id, k.`key`, k.type, k.event_id, k.recipient, k.ordering_key,
    CONVERT(IF(q.state = 'unknown' AND q.doubt_until IS NULL AND NOT q.earlier_doubt, 'partial', coalesce(q.state, r.state))
        USING utf8mb4) AS state,
    coalesce(q.generation, r.generation) AS generation, coalesce(q.attempts, r.attempts) AS attempts,
    CONVERT(coalesce(q.last_error, r.last_error) USING utf8mb4) AS last_error,
    TIMESTAMP '1970-01-01 00:00:00' + INTERVAL k.created_at * 1000 MICROSECOND AS created_at,
    TIMESTAMP '1970-01-01 00:00:00' + INTERVAL least(q.due_at, 253402128000000) * 1000 MICROSECOND AS due_at,
    TIMESTAMP '1970-01-01 00:00:00' + INTERVAL r.finished_at * 1000 MICROSECOND AS finished_at,
    CONVERT(k.payload USING utf8mb4) AS payload, CONVERT(coalesce(q.response, r.response) USING utf8mb4) AS response
FROM onceward_effect_keys AS k
LEFT JOIN onceward_effect_queue AS q ON q.id = k.id
LEFT JOIN onceward_effect_results AS r ON r.id = k.id;

-- Refusals are left out, so that the amounts of an account add up to its balance.
CREATE OR REPLACE VIEW onceward_ledger_entries AS
SELECT e.id, TIMESTAMP '1970-01-01 00:00:00' + INTERVAL e.created_at * 1000 MICROSECOND AS created_at, e.account, e.unit,
    IF(b.decimals = 0, e.amount, NULL) AS amount, CONVERT(coalesce(e.shown_as, e.origin) USING utf8mb4) AS origin,
    nullif(e.type, '') AS type, IF(e.type = '', NULL, e.event_id) AS event_id, e.subject, e.run,
    CAST(CAST(e.amount AS DECIMAL(28, 9)) / CAST(pow(10, b.decimals) AS SIGNED) AS DECIMAL(28, 9)) AS exact_amount,
    TIMESTAMP '1970-01-01 00:00:00' + INTERVAL e.expires_at * 1000 MICROSECOND AS expires_at,
    CONVERT(e.memo USING utf8mb4) AS memo, e.counterpart, e.of_type, e.of_event_id
FROM onceward_entries AS e JOIN onceward_balances AS b ON b.account = e.account AND b.unit = e.unit
WHERE NOT e.refused;

CREATE OR REPLACE VIEW onceward_ledger_lots AS
SELECT l.id, l.entry_id, l.account, l.unit,
    TIMESTAMP '1970-01-01 00:00:00' + INTERVAL l.expires_at * 1000 MICROSECOND AS expires_at,
    CAST(CAST(l.remaining AS DECIMAL(28, 9)) / CAST(pow(10, b.decimals) AS SIGNED) AS DECIMAL(28, 9)) AS remaining
FROM onceward_lots AS l JOIN onceward_balances AS b ON b.account = l.account AND b.unit = l.unit
WHERE l.is_open = TRUE AND l.expires_at > TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000;

CREATE OR REPLACE VIEW onceward_audit_log AS
SELECT id, TIMESTAMP '1970-01-01 00:00:00' + INTERVAL at * 1000 MICROSECOND AS at,
    CONVERT(operator USING utf8mb4) AS operator, CONVERT(action USING utf8mb4) AS action, target,
    CONVERT(reason USING utf8mb4) AS reason, CONVERT(detail USING utf8mb4) AS detail
FROM onceward_audit;

