//! What is known of each submission and each clip once it has been scored.

use std::collections::HashMap;

use chrono::NaiveDate;
use serde::Serialize;
use sqlx::types::Json;
use sqlx::{PgConnection, PgPool};
use transcript::score::Counts;

use super::{Basis, Kind};
use crate::error::Result;

/// A field's later values share one cohort, and later fields get none, so that a column of ids
/// cannot swell the totals.
pub const MOST_VALUES: i64 = 200;
pub const MOST_FIELDS: i64 = 30;
const OTHER_VALUES: &str = "(other values)";
/// An utterance is frequent if this many clips have it.
pub const FREQUENT_CLIPS: i64 = 3;

#[derive(PartialEq, Serialize)]
pub struct Fact {
    pub submission_id: i64,
    pub clip_id: i64,
    pub annotator_id: i64,
    pub trial_id: Option<i64>,
    pub day: NaiveDate,
    pub kind: Kind,
    pub basis: Basis,
    pub cohorts: Vec<i64>,
    pub tags: Vec<String>,
    pub slips: Vec<String>,
    pub counts: Counts,
    /// Four for each cause, or none if it is unscored.
    pub causes: Vec<i32>,
}

/// By submission.
pub async fn on_clips(db: &mut PgConnection, clips: &[i64]) -> Result<HashMap<i64, Fact>> {
    let query = sqlx::query!(
        r#"SELECT submission_id, clip_id, annotator_id, trial_id, day, kind AS "kind: Kind", basis AS "basis: Basis",
                  cohorts, tags, slips, counts, causes FROM facts WHERE clip_id = ANY($1)"#,
        clips
    );
    let facts = query.fetch_all(db).await?.into_iter().map(|row| Fact {
        submission_id: row.submission_id,
        clip_id: row.clip_id,
        annotator_id: row.annotator_id,
        trial_id: row.trial_id,
        day: row.day,
        kind: row.kind,
        basis: row.basis,
        cohorts: row.cohorts,
        tags: row.tags,
        slips: row.slips,
        counts: Counts(row.counts),
        causes: row.causes,
    });
    Ok(facts.map(|fact| (fact.submission_id, fact)).collect())
}

pub async fn put(db: &mut PgConnection, project: i64, facts: &[Fact]) -> Result<()> {
    sqlx::query!(
        "INSERT INTO facts SELECT submission_id, $1, clip_id, annotator_id, trial_id, day, kind, basis, cohorts, tags, slips, counts, causes
         FROM jsonb_populate_recordset(NULL::facts, $2)
         ON CONFLICT (submission_id) DO UPDATE SET (trial_id, day, kind, basis, cohorts, tags, slips, counts, causes) =
             (excluded.trial_id, excluded.day, excluded.kind, excluded.basis, excluded.cohorts, excluded.tags, excluded.slips, excluded.counts, excluded.causes)",
        project, Json(facts) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

#[derive(Clone, Copy)]
pub struct Sound {
    pub speech_seconds: f32,
    pub clarity_decibels: f32,
}

pub async fn sound(db: &mut PgConnection, clip: i64) -> Result<Option<Sound>> {
    let query = sqlx::query_as!(
        Sound,
        "SELECT speech_seconds, clarity_decibels FROM clip_facts WHERE clip_id = $1",
        clip
    );
    Ok(query.fetch_optional(db).await?)
}

pub struct ClipFact<'a> {
    pub clip: i64,
    pub sound: Sound,
    pub words: &'a str,
    pub is_doubtful: bool,
}

/// Returns whether the clip's utterance is frequent. Other clips whose utterance has thereby become
/// frequent, or rare, are queued.
pub async fn put_clip(db: &mut PgConnection, project: i64, fact: ClipFact<'_>) -> Result<bool> {
    let query = sqlx::query_scalar!(
        "WITH touched AS (
             SELECT hashtextextended($5, 0) AS utterance, 1 AS own
             UNION ALL SELECT utterance, 0 FROM clip_facts WHERE clip_id = $2 AND utterance <> hashtextextended($5, 0)),
         judged AS (
             SELECT utterance, own, own + (SELECT count(*) FROM (
                 SELECT FROM clip_facts WHERE project_id = $1 AND utterance = t.utterance AND clip_id <> $2 LIMIT $7) others) >= $7 AS is_frequent
             FROM touched t),
         queued AS (
             INSERT INTO analysis_queue (project_id, clip_id) SELECT $1, f.clip_id FROM judged j
             JOIN clip_facts f ON f.project_id = $1 AND f.utterance = j.utterance AND f.is_frequent = (NOT j.is_frequent) AND f.clip_id <> $2)
         INSERT INTO clip_facts SELECT $2, $1, $3, $4, utterance, is_frequent, $6 FROM judged WHERE own = 1
         ON CONFLICT (clip_id) DO UPDATE SET utterance = excluded.utterance, is_frequent = excluded.is_frequent, is_doubtful = $6
         RETURNING is_frequent",
        project, fact.clip, fact.sound.speech_seconds, fact.sound.clarity_decibels, fact.words, fact.is_doubtful, FREQUENT_CLIPS
    );
    Ok(query.fetch_one(db).await?)
}

/// Finds or makes the cohort. A measured field is never one too many.
pub async fn cohort(
    db: &mut PgConnection,
    project: i64,
    (field, value): (&str, &str),
    is_measured: bool,
) -> Result<Option<i64>> {
    let query = sqlx::query_scalar!(
        "WITH known AS (SELECT id, value FROM cohorts WHERE project_id = $1 AND field = $2),
         named AS (
             SELECT CASE WHEN $3 IN (SELECT value FROM known) OR (SELECT count(*) FROM known) < $4 THEN $3 ELSE $5 END AS value
             WHERE $6 OR EXISTS (SELECT FROM known) OR (SELECT count(DISTINCT field) FROM cohorts WHERE project_id = $1) < $7),
         added AS (
             INSERT INTO cohorts (project_id, field, value) SELECT $1, $2, value FROM named
             WHERE value NOT IN (SELECT value FROM known) RETURNING id)
         SELECT id FROM added UNION ALL SELECT id FROM known JOIN named USING (value)",
        project, field, value, MOST_VALUES, OTHER_VALUES, is_measured, MOST_FIELDS
    );
    Ok(query.fetch_optional(db).await?.flatten())
}

pub struct Cohort {
    pub id: i64,
    pub field: String,
    pub value: String,
}

pub async fn cohorts(db: &PgPool, project: i64) -> Result<Vec<Cohort>> {
    let query = sqlx::query_as!(
        Cohort,
        "SELECT id, field, value FROM cohorts WHERE project_id = $1 ORDER BY lower(field), field, lower(value)",
        project
    );
    Ok(query.fetch_all(db).await?)
}

/// Everyone who is on the project or has worked on it.
pub async fn people(db: &PgPool, project: i64) -> Result<HashMap<i64, String>> {
    let query = sqlx::query!(
        "SELECT id, name FROM users u WHERE EXISTS (SELECT FROM memberships WHERE project_id = $1 AND user_id = u.id)
            OR (SELECT true FROM totals WHERE project_id = $1 AND cut = 'person' AND key = u.id LIMIT 1)",
        project
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|row| (row.id, row.name)).collect())
}

pub async fn glossary(db: &PgPool, project: i64) -> Result<Vec<String>> {
    Ok(sqlx::query_scalar!("SELECT glossary FROM projects WHERE id = $1", project)
        .fetch_one(db)
        .await?)
}
