CREATE TYPE plan_kind AS ENUM ('single', 'blind', 'adaptive');
CREATE TYPE case_state AS ENUM ('collecting', 'selecting', 'disputed', 'settled');
CREATE TYPE standing AS ENUM ('untested', 'qualified', 'paused');
CREATE TYPE decision AS ENUM ('adjudicated', 'accepted', 'fixed', 'sent_back', 'retired');

ALTER TABLE projects
    ADD plan plan_kind NOT NULL DEFAULT 'adaptive',
    ADD sample_percent integer NOT NULL DEFAULT 10,
    ADD blind_passes integer NOT NULL DEFAULT 3,
    ADD quality_dial integer NOT NULL DEFAULT 3,
    -- A sampled clip also gets an ordinary pass, which stays out of its reference.
    ADD keeps_ordinary boolean NOT NULL DEFAULT true,
    ADD aids_references boolean NOT NULL DEFAULT false,
    ADD uses_whisper boolean NOT NULL DEFAULT true,
    ADD reports_to_retire integer NOT NULL DEFAULT 2,
    ADD qualification_items integer NOT NULL DEFAULT 0,
    ADD pass_mark_percent integer NOT NULL DEFAULT 90,
    ADD test_percent integer NOT NULL DEFAULT 5;

ALTER TABLE memberships ADD standing standing NOT NULL DEFAULT 'untested';

ALTER TABLE clips ADD retired_as report, ADD is_test_item boolean NOT NULL DEFAULT false;
CREATE INDEX ON clips (project_id) WHERE is_test_item;
CREATE INDEX ON clips (project_id) WHERE retired_as IS NOT NULL;

-- The alternatives again, with their places in the text and their weights.
ALTER TABLE clip_references ADD weighted_alternatives jsonb NOT NULL DEFAULT '[]';

ALTER TABLE tasks ADD priority integer NOT NULL DEFAULT 0, ADD assigned_to bigint REFERENCES users;
CREATE INDEX ON tasks (project_id, priority DESC, clip_id, purpose) WHERE available_at IS NOT NULL;
CREATE INDEX ON tasks (assigned_to) WHERE assigned_to IS NOT NULL AND available_at IS NOT NULL;

-- From 0 to 99. A larger sample holds every smaller one, and a tenth is one clip of each ten in a
-- row, at a place that moves, so that it does not always meet the same channel or speaker.
CREATE FUNCTION sample_rank(clip bigint) RETURNS bigint IMMUTABLE
RETURN (clip + 3 * ((clip - 1) / 10)) % 10 * 10 + (clip - 1) / 10 % 10;

-- A sampled clip on its way to a reference.
CREATE TABLE cases (
    clip_id bigint PRIMARY KEY REFERENCES clips ON DELETE CASCADE,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    -- Null for the adaptive pipeline.
    blind_passes integer,
    state case_state NOT NULL DEFAULT 'collecting',
    -- What was put to selection: the consensus so far, and the texts to pick from.
    proposal jsonb,
    variants text[] NOT NULL DEFAULT '{}',
    -- Once it is settled.
    judgments integer,
    agreement real
);
CREATE INDEX ON cases (project_id, state);

-- What each recogniser heard in the clips that have or need a reference.
CREATE TABLE heard_texts (
    clip_id bigint NOT NULL REFERENCES clips ON DELETE CASCADE,
    recognizer text NOT NULL,
    text text NOT NULL,
    -- Only a second opinion has one: the main recogniser speaks through its evidence.
    confidence real,
    PRIMARY KEY (clip_id, recognizer)
);

CREATE VIEW latest_submissions AS
SELECT * FROM submissions s
WHERE NOT EXISTS (SELECT FROM submissions later WHERE later.pass_id = s.pass_id AND later.version > s.version);

-- How a pass's latest submission came about, and how it compares with the clip's reference.
CREATE TABLE pass_checks (
    pass_id bigint PRIMARY KEY REFERENCES passes ON DELETE CASCADE,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    annotator_id bigint NOT NULL REFERENCES users,
    submission_id bigint NOT NULL REFERENCES submissions ON DELETE CASCADE,
    conduct jsonb NOT NULL,
    reference_id bigint REFERENCES clip_references ON DELETE CASCADE,
    errors real,
    words real,
    -- The errors that Trans-Checker expects, for the order of review.
    expected_errors real
);
CREATE INDEX ON pass_checks (project_id, annotator_id, submission_id);
CREATE INDEX ON pass_checks (project_id, annotator_id, submission_id) WHERE reference_id IS NOT NULL;
CREATE INDEX ON pass_checks (reference_id) WHERE reference_id IS NOT NULL;

CREATE TABLE reviews (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    clip_id bigint NOT NULL REFERENCES clips ON DELETE CASCADE,
    -- The single pass that was reviewed, if it was one.
    submission_id bigint REFERENCES submissions ON DELETE CASCADE,
    reviewer_id bigint NOT NULL REFERENCES users,
    decision decision NOT NULL,
    text text NOT NULL,
    comment text NOT NULL,
    decided_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON reviews (project_id, id);
CREATE INDEX ON reviews (clip_id);

-- Whoever has had a clip on the review screen can no longer judge it blind.
CREATE TABLE review_visits (
    clip_id bigint NOT NULL REFERENCES clips ON DELETE CASCADE,
    user_id bigint NOT NULL REFERENCES users,
    visited_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (clip_id, user_id)
);

-- The annotators that a plan can count on. Leads and reviewers may take tasks, but need not.
CREATE VIEW team AS
SELECT m.project_id, m.user_id FROM memberships m JOIN users u ON u.id = m.user_id
WHERE m.role = 'annotator' AND m.standing <> 'paused' AND (u.created_at > now() - interval '7 days'
    OR EXISTS (SELECT FROM passes WHERE annotator_id = u.id AND changed_at > now() - interval '7 days'));

-- An assignment lapses once its person cannot take the task.
CREATE FUNCTION may_take(task tasks, person bigint) RETURNS boolean STABLE
RETURN task.purpose <> 'test'
    AND NOT EXISTS (SELECT FROM passes WHERE clip_id = task.clip_id AND annotator_id = person)
    AND NOT EXISTS (SELECT FROM review_visits WHERE clip_id = task.clip_id AND user_id = person)
    AND (task.assigned_to IS NULL OR task.assigned_to = person
        OR EXISTS (SELECT FROM passes WHERE clip_id = task.clip_id AND annotator_id = task.assigned_to)
        OR EXISTS (SELECT FROM review_visits WHERE clip_id = task.clip_id AND user_id = task.assigned_to)
        OR NOT EXISTS (SELECT FROM memberships WHERE project_id = task.project_id AND user_id = task.assigned_to
                       AND role <> 'researcher' AND standing <> 'paused'));

-- The adjudicator's queue: ties, and begun clips that nobody in the team is left to take. Nothing
-- stores the second kind, so such a clip goes on by itself when the team grows.
CREATE VIEW adjudications AS
SELECT c.project_id, c.id AS clip_id, waiting.is_tie
FROM (
    SELECT project_id, clip_id, true AS is_tie FROM cases WHERE state = 'disputed'
    UNION ALL
    SELECT DISTINCT project_id, clip_id, false FROM tasks t
    WHERE available_at <= now() AND purpose <> 'test' AND clip_id IN (SELECT clip_id FROM passes)
      AND NOT EXISTS (SELECT FROM tasks held WHERE held.clip_id = t.clip_id AND held.available_at > now())
      AND NOT EXISTS (SELECT FROM cases WHERE clip_id = t.clip_id AND state = 'disputed')
      AND NOT EXISTS (SELECT FROM team m WHERE m.project_id = t.project_id
                      AND NOT EXISTS (SELECT FROM passes WHERE clip_id = t.clip_id AND annotator_id = m.user_id))
) waiting JOIN clips c ON (c.project_id, c.id) = (waiting.project_id, waiting.clip_id)
WHERE c.replaced_at IS NULL AND c.retired_as IS NULL AND NOT EXISTS (SELECT FROM clip_references WHERE clip_id = c.id);
