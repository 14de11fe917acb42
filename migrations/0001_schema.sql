CREATE TYPE role AS ENUM ('annotator', 'researcher', 'lead');
CREATE TYPE mode AS ENUM ('live', 'blind_first', 'off');
CREATE TYPE sensitivity AS ENUM ('low', 'normal', 'high');
CREATE TYPE pass_state AS ENUM ('open', 'submitted', 'skipped');

CREATE TABLE users (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    email text NOT NULL,
    name text NOT NULL,
    -- Demo accounts and simulated annotators have none, and cannot sign in by password.
    password_hash text,
    -- An owner leads the projects that `htec import` creates.
    is_owner boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX users_email_key ON users (lower(email));

CREATE TABLE sessions (
    token_hash bytea PRIMARY KEY,
    user_id bigint NOT NULL REFERENCES users ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);

CREATE TABLE projects (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    mode mode NOT NULL DEFAULT 'live',
    sensitivity sensitivity NOT NULL DEFAULT 'normal',
    glossary text[] NOT NULL DEFAULT '{}',
    -- Rises with each change of settings, so that servers know when their caches are stale.
    settings_version integer NOT NULL DEFAULT 1,
    -- None means the shipped weights.
    model_id bigint,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX projects_name_key ON projects (lower(name));

CREATE TABLE memberships (
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    user_id bigint NOT NULL REFERENCES users,
    role role NOT NULL,
    PRIMARY KEY (project_id, user_id)
);
CREATE INDEX ON memberships (user_id);

CREATE TABLE invitations (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    token_hash bytea NOT NULL UNIQUE,
    -- The link that makes the first lead has no project.
    project_id bigint REFERENCES projects ON DELETE CASCADE,
    role role NOT NULL,
    note text NOT NULL DEFAULT '',
    expires_at timestamptz NOT NULL
);

-- Times are frames of the decoded audio, 16,000 to a second.
CREATE TABLE recordings (
    hash text PRIMARY KEY,
    frames bigint NOT NULL,
    channels smallint NOT NULL
);

-- A clip's bounds never change. A new clip replaces it, and old work stays with the old one.
CREATE TABLE clips (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    name text NOT NULL,
    file_name text NOT NULL,
    recording_hash text NOT NULL REFERENCES recordings,
    start_frame bigint NOT NULL,
    end_frame bigint NOT NULL CHECK (end_frame > start_frame),
    channel smallint,
    speaker text,
    recognizer_text text,
    -- A person's transcription that came with the import.
    imported_text text,
    metadata jsonb NOT NULL,
    replaced_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX clips_name_key ON clips (project_id, name) WHERE replaced_at IS NULL;
CREATE INDEX ON clips (project_id, id);

-- The posteriors themselves are in the object store.
CREATE TABLE evidence (
    clip_id bigint NOT NULL REFERENCES clips ON DELETE CASCADE,
    recognizer text NOT NULL,
    error text,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (clip_id, recognizer)
);

CREATE TABLE clip_references (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    clip_id bigint NOT NULL REFERENCES clips ON DELETE CASCADE,
    version integer NOT NULL,
    source text NOT NULL,
    text text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (clip_id, version)
);

CREATE VIEW current_references AS
SELECT DISTINCT ON (clip_id) * FROM clip_references ORDER BY clip_id, version DESC;

-- One wanted pass over a clip.
CREATE TABLE tasks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    clip_id bigint NOT NULL REFERENCES clips ON DELETE CASCADE,
    -- In the future while someone holds the task, and null once it is done.
    available_at timestamptz DEFAULT now()
);
CREATE INDEX ON tasks (project_id, id) WHERE available_at IS NOT NULL;
CREATE INDEX ON tasks (clip_id);

CREATE TABLE passes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    task_id bigint NOT NULL REFERENCES tasks ON DELETE CASCADE,
    clip_id bigint NOT NULL REFERENCES clips ON DELETE CASCADE,
    annotator_id bigint NOT NULL REFERENCES users,
    -- The project's mode when the pass began.
    mode mode NOT NULL,
    state pass_state NOT NULL DEFAULT 'open',
    is_helped boolean NOT NULL,
    -- The text and the count of events after the last revision.
    draft text NOT NULL DEFAULT '',
    event_count integer NOT NULL DEFAULT 0,
    started_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (clip_id, annotator_id)
);
CREATE INDEX ON passes (annotator_id) WHERE state = 'open';
CREATE INDEX ON passes (task_id);

-- The edit log, append only: each row is the events of one save.
CREATE TABLE revisions (
    pass_id bigint NOT NULL REFERENCES passes ON DELETE CASCADE,
    first_event integer NOT NULL,
    events jsonb NOT NULL,
    saved_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (pass_id, first_event)
);

CREATE TABLE submissions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    pass_id bigint NOT NULL REFERENCES passes ON DELETE CASCADE,
    version integer NOT NULL DEFAULT 1,
    raw text NOT NULL,
    checker text NOT NULL,
    filler text NOT NULL,
    final text NOT NULL,
    active_ms bigint NOT NULL,
    -- What the help rested on. Both are null for a pass without help.
    model_version text,
    recognizer text,
    submitted_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (pass_id, version)
);
CREATE INDEX ON submissions (project_id, id);

-- Against the clip's current reference. Each array runs raw, checker, filler, final.
CREATE TABLE scores (
    submission_id bigint PRIMARY KEY REFERENCES submissions ON DELETE CASCADE,
    reference_id bigint NOT NULL REFERENCES clip_references ON DELETE CASCADE,
    words integer NOT NULL,
    substitutions integer[] NOT NULL,
    deletions integer[] NOT NULL,
    insertions integer[] NOT NULL
);

CREATE TABLE models (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    -- Names the weights in the object store, once training has succeeded.
    version text,
    error text,
    stage text NOT NULL DEFAULT 'waiting to start',
    stage_done real NOT NULL DEFAULT 0,
    comparison jsonb,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX models_in_training_key ON models (project_id) WHERE version IS NULL AND error IS NULL;
ALTER TABLE projects ADD FOREIGN KEY (model_id) REFERENCES models;

CREATE TABLE model_clips (
    model_id bigint NOT NULL REFERENCES models ON DELETE CASCADE,
    clip_id bigint NOT NULL REFERENCES clips ON DELETE CASCADE,
    PRIMARY KEY (model_id, clip_id)
);

-- People's finished texts: those imported, which have no submission, and those submitted.
CREATE VIEW transcripts AS
SELECT project_id, id AS clip_id, NULL::bigint AS submission_id, imported_text AS raw, imported_text AS final
FROM clips WHERE imported_text IS NOT NULL
UNION ALL
SELECT s.project_id, p.clip_id, s.id, s.raw, s.final FROM submissions s JOIN passes p ON p.id = s.pass_id;

CREATE TABLE correction_runs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    transcripts bigint NOT NULL,
    error text,
    started_at timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz
);
CREATE UNIQUE INDEX correction_runs_running_key ON correction_runs (project_id) WHERE finished_at IS NULL;

-- Autocorrection never changes a transcript. Its result is a version beside it.
CREATE TABLE corrections (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_id bigint NOT NULL REFERENCES correction_runs ON DELETE CASCADE,
    clip_id bigint NOT NULL REFERENCES clips ON DELETE CASCADE,
    submission_id bigint REFERENCES submissions ON DELETE CASCADE,
    original text NOT NULL,
    corrected text NOT NULL,
    model_version text NOT NULL,
    -- Against the clip's gold, where it has one.
    words integer,
    errors_before integer,
    errors_after integer
);
CREATE UNIQUE INDEX corrections_key ON corrections (run_id, clip_id, coalesce(submission_id, 0));
CREATE INDEX ON corrections (clip_id);
CREATE INDEX ON corrections (submission_id);
