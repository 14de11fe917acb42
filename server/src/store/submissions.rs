//! The four stages of each submission, their scores, and what dashboards and exports read of them.

use chrono::{DateTime, Utc};
use serde_json::Value;
use sqlx::{PgConnection, PgPool};
use transcript::score::{Errors, score};
use transcript::stages::Stages;

use super::passes::Pass;
use super::projects::Mode;
use crate::error::Result;

pub struct Provenance<'a> {
    pub active_ms: i64,
    pub model_version: Option<&'a str>,
    pub recognizer: Option<&'a str>,
}

pub async fn add(
    db: &mut PgConnection,
    pass: &Pass,
    stages: &Stages,
    provenance: Provenance<'_>,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO submissions (project_id, pass_id, raw, checker, filler, final, active_ms, model_version, recognizer)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
        pass.project_id, pass.id, stages.raw, stages.checker, stages.filler, stages.r#final,
        provenance.active_ms, provenance.model_version, provenance.recognizer
    )
    .execute(&mut *db)
    .await?;
    rescore(db, pass.clip_id).await
}

/// Scores each submission of the clip that lacks a score against its current reference.
pub async fn rescore(db: &mut PgConnection, clip: i64) -> Result<()> {
    // Otherwise a submission and a new reference that arrive together could miss each other.
    sqlx::query!("SELECT id FROM clips WHERE id = $1 FOR NO KEY UPDATE", clip)
        .fetch_one(&mut *db)
        .await?;
    let unscored = sqlx::query!(
        r#"SELECT s.id, ARRAY[s.raw, s.checker, s.filler, s.final] AS "texts!", r.id AS "reference!", r.text AS "gold!"
           FROM passes p JOIN submissions s ON s.pass_id = p.id JOIN current_references r ON r.clip_id = $1
           WHERE p.clip_id = $1 AND NOT EXISTS (SELECT FROM scores WHERE submission_id = s.id AND reference_id = r.id)"#,
        clip
    );
    for row in unscored.fetch_all(&mut *db).await? {
        let errors: Vec<Errors> = row.texts.iter().map(|text| score(&row.gold, text)).collect();
        let each = |count: fn(&Errors) -> usize| {
            errors.iter().map(|errors| count(errors) as i32).collect::<Vec<_>>()
        };
        sqlx::query!(
            "INSERT INTO scores VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (submission_id) DO UPDATE
             SET reference_id = $2, words = $3, substitutions = $4, deletions = $5, insertions = $6",
            row.id, row.reference, errors[0].words as i32,
            &each(|errors| errors.substitutions), &each(|errors| errors.deletions), &each(|errors| errors.insertions)
        )
        .execute(&mut *db)
        .await?;
    }
    Ok(())
}

/// The clip and final text of the project's latest submissions.
pub async fn accepted_texts(db: &PgPool, project: i64, limit: i64) -> Result<Vec<(i64, String)>> {
    let query = sqlx::query!(
        "SELECT p.clip_id, s.final AS text FROM submissions s JOIN passes p ON p.id = s.pass_id
         WHERE s.project_id = $1 ORDER BY s.id DESC LIMIT $2",
        project,
        limit
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|row| (row.clip_id, row.text)).collect())
}

/// One annotator's pooled errors in one mode, or with no name, everyone's.
pub struct Totals {
    pub mode: Mode,
    pub annotator: Option<String>,
    pub submitted: i64,
    pub scored: i64,
    pub words: i64,
    /// At each stage.
    pub errors: Vec<i64>,
}

pub async fn totals(db: &PgPool, project: i64) -> Result<Vec<Totals>> {
    let query = sqlx::query_as!(
        Totals,
        r#"SELECT p.mode AS "mode!: Mode", (SELECT name FROM users WHERE id = p.annotator_id) AS annotator,
                  count(*) AS "submitted!", count(words) AS "scored!", coalesce(sum(words), 0) AS "words!",
                  ARRAY[coalesce(sum(substitutions[1] + deletions[1] + insertions[1]), 0),
                        coalesce(sum(substitutions[2] + deletions[2] + insertions[2]), 0),
                        coalesce(sum(substitutions[3] + deletions[3] + insertions[3]), 0),
                        coalesce(sum(substitutions[4] + deletions[4] + insertions[4]), 0)] AS "errors!"
           FROM submissions s JOIN passes p ON p.id = s.pass_id LEFT JOIN scores ON submission_id = s.id
           WHERE s.project_id = $1 GROUP BY p.mode, ROLLUP (p.annotator_id) ORDER BY 1, 2 NULLS LAST"#,
        project
    );
    Ok(query.fetch_all(db).await?)
}

pub struct Exported {
    pub submission_id: i64,
    pub name: String,
    pub annotator: String,
    pub annotator_id: i64,
    pub raw: String,
    pub checker: String,
    pub filler: String,
    pub last: String,
    pub mode: Mode,
    pub gold: Option<String>,
    pub autocorrected: Option<String>,
    pub file_name: String,
    pub start_frame: i64,
    pub end_frame: i64,
    pub channel: Option<i16>,
    pub speaker: Option<String>,
    pub active_ms: i64,
    pub model_version: Option<String>,
    pub recognizer: Option<String>,
    pub submitted_at: DateTime<Utc>,
    pub metadata: Value,
}

pub async fn exported(db: &PgPool, project: i64, after: i64, limit: i64) -> Result<Vec<Exported>> {
    let query = sqlx::query_as!(
        Exported,
        r#"SELECT s.id AS submission_id, c.name, u.name AS annotator, u.id AS annotator_id, s.raw, s.checker, s.filler,
                  s.final AS last, p.mode AS "mode: Mode",
                  (SELECT text FROM clip_references WHERE clip_id = c.id ORDER BY version DESC LIMIT 1) AS gold,
                  (SELECT corrected FROM corrections WHERE submission_id = s.id ORDER BY id DESC LIMIT 1) AS autocorrected,
                  c.file_name, c.start_frame, c.end_frame, c.channel, c.speaker,
                  s.active_ms, s.model_version, s.recognizer, s.submitted_at, c.metadata
           FROM submissions s JOIN passes p ON p.id = s.pass_id JOIN clips c ON c.id = p.clip_id JOIN users u ON u.id = p.annotator_id
           WHERE s.project_id = $1 AND s.id > $2 ORDER BY s.id LIMIT $3"#,
        project,
        after,
        limit
    );
    Ok(query.fetch_all(db).await?)
}
