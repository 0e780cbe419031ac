ALTER TABLE onceward_effect_keys ADD COLUMN tracestate TEXT;
CREATE INDEX onceward_effects_by_recipient ON onceward_effect_keys (recipient) WHERE recipient <> '';
CREATE INDEX onceward_effects_by_trace ON onceward_effect_keys (substr(traceparent, 4, 32))
WHERE substr(traceparent, 4, 32) IS NOT NULL;

-- An effect that was applied in part is stored as unknown with no doubt, so that release 0.1 also leaves it for an
-- operator.
CREATE VIEW onceward_open_effects AS
SELECT id, type, waiting_since, due_at, generation, attempts, forced, provider_key, last_error, response,
    CASE WHEN state = 'unknown' AND doubt_until IS NULL AND NOT earlier_doubt THEN 'partial' ELSE state END AS state,
    state = 'sending' OR doubt_until IS NOT NULL OR earlier_doubt AS in_doubt
FROM onceward_effect_queue;

CREATE VIEW onceward_effect_records AS
SELECT k.id, k.key, k.type, k.event_id, k.recipient, k.ordering_key, k.created_at, k.payload AS payload,
    coalesce(q.state, r.state) AS state, coalesce(q.generation, r.generation) AS generation,
    coalesce(q.attempts, r.attempts) AS attempts, coalesce(q.last_error, r.last_error) AS last_error,
    coalesce(q.response, r.response) AS response, q.due_at, r.finished_at, q.provider_key,
    coalesce(q.in_doubt, false) AS in_doubt, substr(k.traceparent, 4, 32) AS trace_id
FROM onceward_effect_keys AS k
LEFT JOIN onceward_open_effects AS q ON q.id = k.id
LEFT JOIN onceward_effect_results AS r ON r.id = k.id;
