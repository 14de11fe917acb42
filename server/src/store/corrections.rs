//! Runs of autocorrection over a project's transcripts, and their results.

use chrono::{DateTime, Utc};
use sqlx::types::Json;
use sqlx::{PgConnection, PgExecutor, PgPool};
use transcript::guide::Guide;
use transcript::score::Reference;

use crate::error::Result;

pub async fn begin(db: impl PgExecutor<'_>, project: i64) -> Result<i64> {
    let insert = sqlx::query_scalar!(
        "INSERT INTO correction_runs (project_id, transcripts) SELECT $1, count(*) FROM transcripts WHERE project_id = $1 RETURNING id",
        project
    );
    Ok(insert.fetch_one(db).await?)
}

pub async fn finish(db: &PgPool, run: i64, error: Option<&str>) -> Result<()> {
    sqlx::query!(
        "UPDATE correction_runs SET finished_at = now(), error = $2 WHERE id = $1",
        run,
        error
    )
    .execute(db)
    .await?;
    Ok(())
}

pub struct Transcript {
    pub clip_id: i64,
    pub submission_id: Option<i64>,
    pub text: String,
}

/// The next transcripts that the run has not corrected.
pub async fn remaining(db: &PgPool, run: i64, limit: i64) -> Result<Vec<Transcript>> {
    let query = sqlx::query_as!(
        Transcript,
        r#"SELECT t.clip_id AS "clip_id!", t.submission_id, t.final AS "text!"
           FROM transcripts t JOIN correction_runs r ON r.project_id = t.project_id
           WHERE r.id = $1 AND t.clip_id >= coalesce((SELECT max(clip_id) FROM corrections WHERE run_id = $1), 0)
             AND NOT EXISTS (SELECT FROM corrections c WHERE c.run_id = $1 AND c.clip_id = t.clip_id
                             AND coalesce(c.submission_id, 0) = coalesce(t.submission_id, 0))
           ORDER BY t.clip_id, t.submission_id LIMIT $2"#,
        run,
        limit
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn add(
    db: &PgPool,
    run: i64,
    transcript: &Transcript,
    corrected: &str,
    model_version: &str,
) -> Result<()> {
    let mut transaction = db.begin().await?;
    sqlx::query!(
        "INSERT INTO corrections (run_id, clip_id, submission_id, original, corrected, model_version)
         VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
        run, transcript.clip_id, transcript.submission_id, transcript.text, corrected, model_version
    )
    .execute(&mut *transaction)
    .await?;
    rescore(&mut transaction, &[transcript.clip_id]).await?;
    Ok(transaction.commit().await?)
}

/// Scores the clips' corrections against their current references.
pub async fn rescore(db: &mut PgConnection, clips: &[i64]) -> Result<()> {
    let query = sqlx::query!(
        r#"SELECT c.id, c.original, c.corrected, r.text, r.alternatives, p.guide AS "guide: Json<Guide>"
           FROM corrections c JOIN correction_runs run ON run.id = c.run_id JOIN projects p ON p.id = run.project_id,
           LATERAL (SELECT * FROM clip_references WHERE clip_id = c.clip_id ORDER BY version DESC LIMIT 1) r WHERE c.clip_id = ANY($1)"#,
        clips
    );
    for row in query.fetch_all(&mut *db).await? {
        let reference = Reference::stored(&row.text, row.alternatives.as_deref());
        let [before, after] = [&row.original, &row.corrected]
            .map(|text| row.guide.compare(&reference, text).errors());
        sqlx::query!(
            "UPDATE corrections SET words = $2, errors_before = $3, errors_after = $4 WHERE id = $1",
            row.id, before.words as i32, before.total() as i32, after.total() as i32
        )
        .execute(&mut *db)
        .await?;
    }
    Ok(())
}

pub struct Run {
    pub id: i64,
    pub transcripts: i64,
    pub error: Option<String>,
    pub started_at: DateTime<Utc>,
    pub is_finished: bool,
    pub done: i64,
    pub changed: i64,
    pub improved: i64,
    pub worsened: i64,
    pub words: i64,
    pub errors_before: i64,
    pub errors_after: i64,
}

pub async fn latest_run(db: &PgPool, project: i64) -> Result<Option<Run>> {
    let query = sqlx::query_as!(
        Run,
        r#"SELECT r.id, r.transcripts, r.error, r.started_at, r.finished_at IS NOT NULL AS "is_finished!",
                  count(c.id) AS "done!", count(*) FILTER (WHERE corrected <> original) AS "changed!",
                  count(*) FILTER (WHERE errors_after < errors_before) AS "improved!",
                  count(*) FILTER (WHERE errors_after > errors_before) AS "worsened!",
                  coalesce(sum(words), 0) AS "words!", coalesce(sum(errors_before), 0) AS "errors_before!",
                  coalesce(sum(errors_after), 0) AS "errors_after!"
           FROM correction_runs r LEFT JOIN corrections c ON c.run_id = r.id
           WHERE r.id = (SELECT max(id) FROM correction_runs WHERE project_id = $1) GROUP BY r.id"#,
        project
    );
    Ok(query.fetch_optional(db).await?)
}

pub struct Correction {
    pub id: i64,
    pub name: String,
    pub submission_id: Option<i64>,
    /// None for an imported transcript.
    pub annotator: Option<String>,
    pub original: String,
    pub corrected: String,
    pub model_version: String,
    pub errors_before: Option<i32>,
    pub errors_after: Option<i32>,
}

pub async fn list(
    db: &PgPool,
    run: i64,
    only_changed: bool,
    after: i64,
    limit: i64,
) -> Result<Vec<Correction>> {
    let query = sqlx::query_as!(
        Correction,
        "SELECT c.id, clips.name, c.submission_id, c.original, c.corrected, c.model_version, c.errors_before, c.errors_after,
                (SELECT u.name FROM submissions s JOIN passes p ON p.id = s.pass_id JOIN users u ON u.id = p.annotator_id
                 WHERE s.id = c.submission_id) AS annotator
         FROM corrections c JOIN clips ON clips.id = c.clip_id
         WHERE c.run_id = $1 AND NOT ($2 AND c.corrected = c.original) AND c.id > $3 ORDER BY c.id LIMIT $4",
        run, only_changed, after, limit
    );
    Ok(query.fetch_all(db).await?)
}
