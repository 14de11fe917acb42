-- Against the clip's current reference. Each array runs raw, checker, filler, final.
CREATE TABLE scores (
    submission_id bigint PRIMARY KEY REFERENCES submissions ON DELETE CASCADE,
    reference_id bigint NOT NULL REFERENCES clip_references ON DELETE CASCADE,
    words integer NOT NULL,
    substitutions integer[] NOT NULL,
    deletions integer[] NOT NULL,
    insertions integer[] NOT NULL
);
