-- Keys the pseudonyms of exports, so that they stay the same from one to the next.
ALTER TABLE projects ADD secret uuid NOT NULL DEFAULT gen_random_uuid();

CREATE TYPE import_state AS ENUM ('preview', 'running', 'done', 'failed');

-- One through the browser or the API.
CREATE TABLE imports (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    state import_state NOT NULL DEFAULT 'preview',
    -- What to read, the column mapping, and how to cut long recordings.
    plan jsonb NOT NULL,
    rows bigint NOT NULL DEFAULT 0,
    report jsonb NOT NULL DEFAULT '{}',
    error text,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON imports (project_id, id);

CREATE TABLE import_problems (
    import_id bigint NOT NULL REFERENCES imports ON DELETE CASCADE,
    id bigint GENERATED ALWAYS AS IDENTITY,
    place text NOT NULL,
    cause text NOT NULL,
    PRIMARY KEY (import_id, id)
);

-- The authors of imported transcriptions. They have no membership, and cannot sign in.
ALTER TABLE users ADD is_imported boolean NOT NULL DEFAULT false;

CREATE TABLE tokens (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_id bigint NOT NULL REFERENCES users ON DELETE CASCADE,
    name text NOT NULL,
    token_hash bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON tokens (user_id);

CREATE TABLE webhooks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    url text NOT NULL,
    -- Signing needs the key itself, so it cannot be stored as a hash.
    key bytea NOT NULL,
    last_tried_at timestamptz,
    last_error text
);
CREATE INDEX ON webhooks (project_id);

-- An export's filter on submissions. Days are in UTC, and both ends count.
CREATE FUNCTION is_chosen(s submissions, p passes, u users, annotator text, wanted mode, since date, until date)
RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT (annotator IS NULL OR lower(annotator) IN (lower(u.name), lower(u.email))) AND (wanted IS NULL OR p.mode = wanted)
       AND (since IS NULL OR (s.submitted_at AT TIME ZONE 'UTC')::date >= since)
       AND (until IS NULL OR (s.submitted_at AT TIME ZONE 'UTC')::date <= until)
$$;
