ALTER TABLE users
    -- The OpenID Connect issuer and subject that sign in as this person, parted by a space.
    ADD identity text UNIQUE,
    ADD is_active boolean NOT NULL DEFAULT true;
ALTER TABLE users ADD can_sign_in boolean NOT NULL
    GENERATED ALWAYS AS (is_active AND (password_hash IS NOT NULL OR identity IS NOT NULL)) STORED;
CREATE INDEX ON sessions (user_id);

-- Deactivation pauses a person, so that no plan waits for them. This is the standing to go back to.
ALTER TABLE memberships ADD standing_if_active standing;

-- A reset link opens the whole account, so a lead gets one only for someone wholly in their charge.
CREATE FUNCTION may_administer(actor users, person users) RETURNS boolean STABLE
RETURN actor.id <> person.id AND (person.password_hash IS NOT NULL OR person.identity IS NOT NULL)
    AND (actor.is_owner OR NOT person.is_owner AND coalesce((
        SELECT bool_and(own.role IS NOT DISTINCT FROM 'lead') FROM memberships m
        LEFT JOIN memberships own ON own.project_id = m.project_id AND own.user_id = actor.id
        WHERE m.user_id = person.id), false));

CREATE TABLE password_resets (
    user_id bigint PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    token_hash bytea NOT NULL UNIQUE,
    expires_at timestamptz NOT NULL
);

-- Wrong passwords for one email address or from one network address. The key is a hash, since
-- people type passwords into the wrong field.
CREATE TABLE password_attempts (
    key bytea PRIMARY KEY,
    attempts integer NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON password_attempts (expires_at);

CREATE TABLE audit_log (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- None for the operator's commands, and for a failed sign-in.
    actor_id bigint REFERENCES users,
    -- No foreign key: the record outlives the project.
    project_id bigint,
    action text NOT NULL,
    detail text NOT NULL,
    done_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON audit_log (project_id, id);

-- The spans of deleted clips, until a job has cleared the object store of what only they used.
CREATE TABLE discarded_audio (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    recording_hash text NOT NULL,
    recording_frames bigint NOT NULL,
    start_frame bigint NOT NULL,
    end_frame bigint NOT NULL,
    channel smallint
);

-- Without these, deleting a project would scan each table once for every clip.
CREATE INDEX ON model_clips (clip_id);
CREATE INDEX ON pass_checks (submission_id);
CREATE INDEX ON pass_checks (reference_id) WHERE reference_id IS NOT NULL;
CREATE INDEX ON reviews (submission_id);

CREATE VIEW staged_uploads AS
SELECT project_id, plan #>> '{origin,Upload}' AS upload FROM imports
WHERE state IN ('preview', 'running') AND plan #>> '{origin,Upload}' IS NOT NULL;
