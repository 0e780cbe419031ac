-- A job is running or unknown while it has a token and no exit status, and ready to run again if it has neither.
CREATE TABLE onceward.jobs (
    id          bigint GENERATED ALWAYS AS IDENTITY,
    attempt     bigint NOT NULL,
    token       bigint,
    started_at  bigint NOT NULL,
    lease_until bigint NOT NULL,
    finished_at bigint,
    exit_status bigint,
    key         text COLLATE "C" PRIMARY KEY
);
CREATE UNIQUE INDEX jobs_in_order ON onceward.jobs (id);
CREATE INDEX open_jobs ON onceward.jobs (id) WHERE coalesce(exit_status, 1) <> 0;

CREATE TRIGGER commit_synchronously BEFORE INSERT OR UPDATE ON onceward.jobs
    FOR EACH STATEMENT WHEN (current_setting('synchronous_commit') = 'off') EXECUTE FUNCTION onceward.commit_synchronously();
