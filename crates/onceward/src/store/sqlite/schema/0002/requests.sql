-- NULL in a record that release 0.1 made.
ALTER TABLE onceward_request_keys ADD COLUMN particulars BLOB;

CREATE VIEW onceward_request_records AS
SELECT *, CAST(round(unixepoch('subsec') * 1000) AS INTEGER) AS now, CASE
    WHEN expires_at IS NOT NULL THEN CASE WHEN CAST(round(unixepoch('subsec') * 1000) AS INTEGER) < expires_at THEN 'completed' END
    WHEN CAST(round(unixepoch('subsec') * 1000) AS INTEGER) < lease_until THEN 'processing'
    WHEN NOT harmless THEN 'unknown'
END AS state
FROM onceward_request_keys;

-- The old view's `*` would include the new column, and a node of release 0.1 remembers each column's position.
DROP VIEW onceward_request_states;
CREATE VIEW onceward_request_states AS
SELECT token, ttl, created_at, lease_until, deadline, expires_at, by_credential, harmless, crowded,
    key, scope, caller, fingerprint, summary, answer, now, state
FROM onceward_request_records;
