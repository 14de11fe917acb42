CREATE TYPE work_kind AS ENUM ('live', 'blind_first', 'draft', 'off', 'control', 'selection', 'rework', 'imported');
CREATE TYPE basis AS ENUM ('gold', 'adjudicated', 'consensus', 'reviewed', 'unscored');
CREATE TYPE cut AS ENUM ('project', 'person', 'cohort', 'cause', 'trial');

-- Clips whose facts are out of date. A clip may stand twice, so that nobody waits to add one.
CREATE TABLE analysis_queue (
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    id bigint GENERATED ALWAYS AS IDENTITY,
    clip_id bigint NOT NULL,
    PRIMARY KEY (project_id, id)
);

-- One value of a metadata field, or one band of something measured.
CREATE TABLE cohorts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    field text NOT NULL,
    value text NOT NULL,
    UNIQUE (project_id, field, value)
);

-- A time during which one share of tasks ran without help.
CREATE TABLE trials (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    percent integer NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    ended_at timestamptz
);
CREATE INDEX ON trials (project_id);

-- A reviewer's cause for one mistake, whoever made it on this clip.
CREATE TABLE cause_corrections (
    clip_id bigint NOT NULL REFERENCES clips ON DELETE CASCADE,
    id bigint GENERATED ALWAYS AS IDENTITY,
    wanted text NOT NULL,
    typed text NOT NULL,
    cause smallint NOT NULL,
    reviewer_id bigint NOT NULL REFERENCES users,
    PRIMARY KEY (clip_id, id)
);

-- Of each clip that has a reference and a submission.
CREATE TABLE clip_facts (
    clip_id bigint PRIMARY KEY REFERENCES clips ON DELETE CASCADE,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    -- From the first loud moment to the last, and how far the loud ones stand above the quiet.
    speech_seconds real NOT NULL,
    clarity_decibels real NOT NULL,
    -- A hash of the reference's words.
    utterance bigint NOT NULL,
    is_frequent boolean NOT NULL DEFAULT false,
    -- Everyone who was scored against its reference is far from it.
    is_doubtful boolean NOT NULL
);
CREATE INDEX ON clip_facts (project_id, utterance, is_frequent);
CREATE INDEX ON clip_facts (project_id, clip_id) WHERE is_doubtful;

-- What each submission has added to the totals.
CREATE TABLE facts (
    submission_id bigint PRIMARY KEY REFERENCES submissions ON DELETE CASCADE,
    project_id bigint NOT NULL,
    clip_id bigint NOT NULL,
    annotator_id bigint NOT NULL,
    trial_id bigint,
    -- In UTC.
    day date NOT NULL,
    kind work_kind NOT NULL,
    basis basis NOT NULL,
    cohorts bigint[] NOT NULL,
    -- For finding submissions: which causes they have, whether help made them worse, and so on.
    tags text[] NOT NULL,
    -- Confusions and missed names.
    slips text[] NOT NULL,
    -- In the order of `transcript::score::Count`.
    counts bigint[] NOT NULL,
    -- For each cause, its errors at the four stages.
    causes integer[] NOT NULL
);
CREATE INDEX ON facts (clip_id);
CREATE INDEX ON facts (project_id, kind, basis, day, submission_id);
CREATE INDEX ON facts (project_id, annotator_id, kind, basis, day, submission_id);
CREATE INDEX ON facts USING gin (cohorts, tags, slips);

-- Sums of facts for each day and each month, so that any period is a few dozen rows for each key.
CREATE TABLE totals (
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    key bigint NOT NULL,
    cut cut NOT NULL,
    day date NOT NULL,
    kind work_kind NOT NULL,
    basis basis NOT NULL,
    is_month boolean NOT NULL,
    -- In the order of `transcript::score::Sums`.
    sums float8[] NOT NULL,
    PRIMARY KEY (project_id, cut, is_month, day, key, kind, basis)
) WITH (fillfactor = 80);
CREATE INDEX ON totals (project_id, cut, key, is_month, day);

CREATE TABLE frozen_periods (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    first_day date NOT NULL,
    last_day date NOT NULL,
    frozen_by bigint NOT NULL REFERENCES users,
    frozen_at timestamptz NOT NULL DEFAULT now(),
    ledger json NOT NULL
);
CREATE INDEX ON frozen_periods (project_id);

-- For the clips that need attention, and for work that is open again.
CREATE INDEX ON passes (state, id) WHERE state <> 'submitted';
CREATE INDEX ON evidence (created_at) WHERE error IS NOT NULL;

-- Counting a million clips for each page is too slow, so triggers keep count. A project's figures
-- are the sums of its rows. A writer takes a row that nobody holds or adds one, and so never waits.
CREATE TABLE progress (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL,
    clips bigint NOT NULL,
    frames bigint NOT NULL,
    -- Clips that the recogniser has finished with.
    heard bigint NOT NULL,
    open_tasks bigint NOT NULL,
    open_frames bigint NOT NULL
);
CREATE INDEX ON progress (project_id);

CREATE FUNCTION add_progress(project bigint, clips numeric = 0, frames numeric = 0, heard numeric = 0,
                             open_tasks numeric = 0, open_frames numeric = 0) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE progress p SET clips = p.clips + $2, frames = p.frames + $3, heard = p.heard + $4,
                          open_tasks = p.open_tasks + $5, open_frames = p.open_frames + $6
    WHERE id = (SELECT id FROM progress WHERE project_id = project LIMIT 1 FOR UPDATE SKIP LOCKED);
    IF NOT FOUND THEN
        INSERT INTO progress VALUES (DEFAULT, $1, $2, $3, $4, $5, $6);
    END IF;
END $$;

-- Each trigger's argument is 1 for rows that come, and -1 for rows that go.
CREATE FUNCTION count_clips() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM add_progress(NEW.project_id, TG_ARGV[0]::int, TG_ARGV[0]::int * (NEW.end_frame - NEW.start_frame),
                         heard => -EXISTS (SELECT FROM evidence WHERE clip_id = NEW.id)::int);
    RETURN NULL;
END $$;
CREATE TRIGGER clip_added AFTER INSERT ON clips FOR EACH ROW
WHEN (NEW.replaced_at IS NULL) EXECUTE FUNCTION count_clips('1');
CREATE TRIGGER clip_replaced AFTER UPDATE OF replaced_at ON clips FOR EACH ROW
WHEN (OLD.replaced_at IS NULL AND NEW.replaced_at IS NOT NULL) EXECUTE FUNCTION count_clips('-1');

CREATE FUNCTION count_evidence() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM add_progress(c.project_id, heard => TG_ARGV[0]::int * count(DISTINCT c.id))
    FROM changed JOIN clips c ON c.id = changed.clip_id
    WHERE c.replaced_at IS NULL AND (SELECT count(*) FROM evidence WHERE clip_id = c.id) = (TG_OP = 'INSERT')::int
    GROUP BY c.project_id;
    RETURN NULL;
END $$;
CREATE TRIGGER evidence_added AFTER INSERT ON evidence REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION count_evidence('1');
CREATE TRIGGER evidence_removed AFTER DELETE ON evidence REFERENCING OLD TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION count_evidence('-1');

CREATE FUNCTION count_tasks() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM add_progress(t.project_id, open_tasks => TG_ARGV[0]::int * count(*),
                         open_frames => TG_ARGV[0]::int * sum((SELECT end_frame - start_frame FROM clips WHERE id = t.clip_id)))
    FROM changed t WHERE t.available_at IS NOT NULL AND t.purpose <> 'test' AND EXISTS (SELECT FROM clips WHERE id = t.clip_id)
    GROUP BY t.project_id;
    RETURN NULL;
END $$;
CREATE TRIGGER tasks_added AFTER INSERT ON tasks REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION count_tasks('1');
CREATE TRIGGER tasks_removed AFTER DELETE ON tasks REFERENCING OLD TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION count_tasks('-1');

-- By row, so that renewing a lease costs nothing.
CREATE FUNCTION count_task() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    change integer = CASE WHEN NEW.available_at IS NULL THEN -1 ELSE 1 END;
BEGIN
    PERFORM add_progress(project_id, open_tasks => change, open_frames => change * (end_frame - start_frame))
    FROM clips WHERE id = NEW.clip_id;
    RETURN NULL;
END $$;
CREATE TRIGGER task_changed AFTER UPDATE OF available_at ON tasks FOR EACH ROW
WHEN ((OLD.available_at IS NULL) <> (NEW.available_at IS NULL) AND NEW.purpose <> 'test') EXECUTE FUNCTION count_task();
