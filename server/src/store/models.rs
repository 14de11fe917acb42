//! The models that a project has trained, and what they learn from.

use chrono::{DateTime, Utc};
use sqlx::types::Json;
use sqlx::{PgExecutor, PgPool};

use crate::error::{Error, Result};
use crate::training::Comparison;

pub struct Model {
    pub id: i64,
    pub version: Option<String>,
    pub error: Option<String>,
    pub stage: String,
    pub stage_done: f32,
    pub comparison: Option<Json<Comparison>>,
    pub is_active: bool,
    pub created_at: DateTime<Utc>,
}

pub async fn list(db: &PgPool, project: i64) -> Result<Vec<Model>> {
    let query = sqlx::query_as!(
        Model,
        r#"SELECT m.id, m.version, m.error, m.stage, m.stage_done, m.comparison AS "comparison: Json<Comparison>",
                  p.model_id IS NOT DISTINCT FROM m.id AS "is_active!", m.created_at
           FROM models m JOIN projects p ON p.id = m.project_id WHERE p.id = $1 ORDER BY m.id DESC"#,
        project
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn begin(db: impl PgExecutor<'_>, project: i64) -> Result<i64> {
    Ok(sqlx::query_scalar!("INSERT INTO models (project_id) VALUES ($1) RETURNING id", project)
        .fetch_one(db)
        .await?)
}

pub async fn report_progress(db: &PgPool, model: i64, stage: &str, done: f32) -> Result<()> {
    sqlx::query!("UPDATE models SET stage = $2, stage_done = $3 WHERE id = $1", model, stage, done)
        .execute(db)
        .await?;
    Ok(())
}

pub async fn fail(db: &PgPool, model: i64, error: &str) -> Result<()> {
    sqlx::query!("UPDATE models SET error = $2 WHERE id = $1 AND version IS NULL", model, error)
        .execute(db)
        .await?;
    Ok(())
}

/// `clips` are those that it trained on. With no `model`, the project gets a new one.
pub async fn finish(
    db: &PgPool,
    project: i64,
    model: Option<i64>,
    version: &str,
    comparison: &Comparison,
    clips: &[i64],
) -> Result<()> {
    let mut transaction = db.begin().await?;
    let model = match model {
        Some(model) => model,
        None => begin(&mut *transaction, project).await?,
    };
    sqlx::query!(
        "UPDATE models SET version = $2, comparison = $3 WHERE id = $1",
        model,
        version,
        Json(comparison) as _
    )
    .execute(&mut *transaction)
    .await?;
    sqlx::query!(
        "INSERT INTO model_clips SELECT $1, unnest($2::bigint[]) ON CONFLICT DO NOTHING",
        model,
        clips
    )
    .execute(&mut *transaction)
    .await?;
    Ok(transaction.commit().await?)
}

/// No model means the shipped one.
pub async fn activate(db: &PgPool, project: i64, model: Option<i64>) -> Result<()> {
    let update = sqlx::query!(
        "UPDATE projects SET model_id = $2 WHERE id = $1
           AND ($2::bigint IS NULL OR EXISTS (SELECT FROM models WHERE id = $2 AND project_id = $1 AND version IS NOT NULL))",
        project, model
    );
    if update.execute(db).await?.rows_affected() == 0 { Err(Error::NotFound) } else { Ok(()) }
}

pub struct Material {
    pub clip_id: i64,
    /// Clips with no speaker are grouped by recording.
    pub speaker: String,
    pub gold: String,
    /// Before any help, since those are the errors to learn.
    pub transcriptions: Vec<String>,
}

/// The latest clips that have both gold and a transcription.
pub async fn material(db: &PgPool, project: i64, limit: i64) -> Result<Vec<Material>> {
    let query = sqlx::query_as!(
        Material,
        r#"SELECT c.id AS clip_id, coalesce(c.speaker, c.recording_hash) AS "speaker!", r.text AS "gold!",
                  array_agg(t.raw ORDER BY t.submission_id) AS "transcriptions!"
           FROM transcripts t JOIN clips c ON c.id = t.clip_id JOIN current_references r ON r.clip_id = c.id
           WHERE t.project_id = $1 AND t.raw IS NOT NULL GROUP BY c.id, r.text ORDER BY c.id DESC LIMIT $2"#,
        project,
        limit
    );
    Ok(query.fetch_all(db).await?)
}
