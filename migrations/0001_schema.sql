CREATE TYPE role AS ENUM ('annotator', 'reviewer', 'researcher', 'lead');
CREATE TYPE mode AS ENUM ('live', 'blind_first', 'off', 'draft');
CREATE TYPE sensitivity AS ENUM ('low', 'normal', 'high');
CREATE TYPE draft_source AS ENUM ('recognizer', 'imported');
CREATE TYPE draft_order AS ENUM ('left_to_right', 'widest', 'expected_gain', 'closest_passage', 'co_occurrence');
CREATE TYPE purpose AS ENUM ('ordinary', 'reference', 'selection', 'test');
CREATE TYPE pass_state AS ENUM ('open', 'submitted', 'skipped', 'reported', 'replaced');
CREATE TYPE report AS ENUM ('no_speech', 'wrong_language', 'too_difficult');
CREATE TYPE reference_source AS ENUM ('gold', 'consensus', 'adjudicated', 'reviewed');

CREATE TABLE users (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    email text NOT NULL,
    name text NOT NULL,
    -- Demo accounts and simulated annotators have none, and cannot sign in by password.
    password_hash text,
    -- An owner leads the projects that `htec import` creates.
    is_owner boolean NOT NULL DEFAULT false,
    -- Keys, text expansions and player settings.
    preferences jsonb NOT NULL DEFAULT '{}',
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
    guidelines text NOT NULL DEFAULT '',
    -- The style guide. Its version rises with each change of the rules.
    guide jsonb NOT NULL DEFAULT '{}',
    guide_version integer NOT NULL DEFAULT 1,
    -- None means the server's own for English, and no recogniser for another language.
    recognizer text,
    draft_source draft_source NOT NULL DEFAULT 'recognizer',
    draft_order draft_order NOT NULL DEFAULT 'expected_gain',
    -- Documents that a draft's words are checked against, parted by empty lines.
    collection text NOT NULL DEFAULT '',
    -- The share of ordinary tasks that run without help, as a control.
    control_share real NOT NULL DEFAULT 0 CHECK (control_share BETWEEN 0 AND 1),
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
CREATE INDEX ON clips (project_id, name) WHERE replaced_at IS NOT NULL;
CREATE INDEX ON clips (recording_hash, project_id, start_frame);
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
    source reference_source NOT NULL,
    text text NOT NULL,
    -- Where several wordings are right, the text with them as in sclite: call { chris / kris }.
    alternatives text,
    decided_by bigint REFERENCES users,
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
    purpose purpose NOT NULL DEFAULT 'ordinary',
    -- In the future while someone holds the task, and null once it is done.
    available_at timestamptz DEFAULT now(),
    -- Who is to get it next, and may load its audio. Others take it only when nothing else is left.
    promised_to bigint REFERENCES users,
    promised_at timestamptz
);
CREATE INDEX ON tasks (promised_to) WHERE promised_to IS NOT NULL AND available_at IS NOT NULL;
CREATE INDEX ON tasks (clip_id);

CREATE TABLE passes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    task_id bigint NOT NULL REFERENCES tasks ON DELETE CASCADE,
    clip_id bigint NOT NULL REFERENCES clips ON DELETE CASCADE,
    annotator_id bigint NOT NULL REFERENCES users,
    purpose purpose NOT NULL DEFAULT 'ordinary',
    -- Fixed when the pass begins.
    mode mode NOT NULL,
    -- It was drawn at random to run without the project's help.
    is_control boolean NOT NULL DEFAULT false,
    state pass_state NOT NULL DEFAULT 'open',
    report report CHECK ((report IS NOT NULL) = (state = 'reported')),
    -- The annotator cannot reopen it.
    is_locked boolean NOT NULL DEFAULT false,
    is_helped boolean NOT NULL,
    -- The text and the count of events after the last revision.
    draft text NOT NULL DEFAULT '',
    event_count integer NOT NULL DEFAULT 0,
    started_at timestamptz NOT NULL DEFAULT now(),
    -- When its state last changed.
    changed_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (clip_id, annotator_id)
);
CREATE INDEX ON passes (annotator_id, state, id);
CREATE INDEX ON passes (task_id);

-- The passes that went into a reference. They are not scored against it.
CREATE TABLE reference_passes (
    reference_id bigint NOT NULL REFERENCES clip_references ON DELETE CASCADE,
    pass_id bigint NOT NULL REFERENCES passes ON DELETE CASCADE,
    PRIMARY KEY (reference_id, pass_id)
);
CREATE INDEX ON reference_passes (pass_id);

-- By the annotator, or by a reviewer to them.
CREATE TABLE comments (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    pass_id bigint NOT NULL REFERENCES passes ON DELETE CASCADE,
    author_id bigint NOT NULL REFERENCES users,
    text text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON comments (pass_id);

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
    -- Rework is a later version. Its times and counts include those of the versions before it.
    version integer NOT NULL DEFAULT 1,
    -- A corrected draft has none.
    raw text,
    checker text NOT NULL,
    filler text NOT NULL,
    final text NOT NULL,
    active_ms bigint NOT NULL,
    -- How much of the clip was played at least once.
    heard_ms bigint NOT NULL DEFAULT 0,
    highlights_shown integer NOT NULL DEFAULT 0,
    highlights_taken integer NOT NULL DEFAULT 0,
    highlights_dismissed integer NOT NULL DEFAULT 0,
    fills_offered integer NOT NULL DEFAULT 0,
    fills_accepted integer NOT NULL DEFAULT 0,
    pasted_words integer NOT NULL DEFAULT 0,
    -- The words of the final text that the co-pilot wrote, counted from 0.
    copilot_words integer[] NOT NULL DEFAULT '{}',
    guide_version integer NOT NULL DEFAULT 1,
    -- What the help rested on. Both are null for a pass without help.
    model_version text,
    recognizer text,
    submitted_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (pass_id, version)
);
CREATE INDEX ON submissions (project_id, id);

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

-- People's finished texts: those imported, which have no submission, and each pass's latest.
CREATE VIEW transcripts AS
SELECT project_id, id AS clip_id, NULL::bigint AS submission_id, imported_text AS raw, imported_text AS final
FROM clips WHERE imported_text IS NOT NULL
UNION ALL
SELECT s.project_id, p.clip_id, s.id, s.raw, s.final FROM submissions s JOIN passes p ON p.id = s.pass_id
WHERE NOT EXISTS (SELECT FROM submissions later WHERE later.pass_id = p.id AND later.version > s.version);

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
