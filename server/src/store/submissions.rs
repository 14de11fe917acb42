//! The four stages of each submission.

use chrono::{DateTime, Utc};
use serde_json::Value;
use sqlx::{PgConnection, PgExecutor, PgPool};
use transcript::activity::Activity;
use transcript::stages::{Stages, Tally};

use super::passes::Pass;
use super::projects::Mode;
use super::tasks::Purpose;
use crate::error::Result;

pub struct Submission<'a> {
    pub stages: Stages,
    pub activity: Activity,
    pub highlights: Tally,
    pub active_ms: i64,
    pub model_version: Option<&'a str>,
    pub recognizer: Option<&'a str>,
}

/// Stores the next version of the pass.
pub async fn add(db: &mut PgConnection, pass: &Pass, submission: &Submission<'_>) -> Result<()> {
    let Submission { stages, activity, highlights, .. } = submission;
    let copilot_words: Vec<i32> = activity.copilot_words.iter().map(|&word| word as i32).collect();
    sqlx::query!(
        "INSERT INTO submissions (project_id, pass_id, version, raw, checker, filler, final, active_ms, heard_ms,
                                  highlights_shown, highlights_taken, highlights_dismissed, fills_offered, fills_accepted,
                                  pasted_words, copilot_words, guide_version, model_version, recognizer)
         SELECT id, $2, (SELECT coalesce(max(version), 0) + 1 FROM submissions WHERE pass_id = $2),
                $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, guide_version, $16, $17 FROM projects WHERE id = $1",
        pass.project_id, pass.id, Some(&stages.raw).filter(|_| pass.mode != Mode::Draft), stages.checker, stages.filler, stages.r#final,
        submission.active_ms, activity.heard_ms as i64, highlights.shown as i32, highlights.taken as i32,
        activity.highlights_dismissed as i32, activity.fills_offered as i32, activity.fills_accepted as i32,
        activity.pasted_words as i32, &copilot_words, submission.model_version, submission.recognizer
    )
    .execute(db)
    .await?;
    Ok(())
}

/// The final text of the pass's latest version.
pub async fn latest_text(db: impl PgExecutor<'_>, pass: i64) -> Result<Option<String>> {
    let query = sqlx::query_scalar!(
        "SELECT final AS text FROM submissions WHERE pass_id = $1 ORDER BY version DESC LIMIT 1",
        pass
    );
    Ok(query.fetch_optional(db).await?)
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

pub struct Exported {
    pub submission_id: i64,
    pub name: String,
    pub annotator: String,
    pub annotator_id: i64,
    pub raw: Option<String>,
    pub checker: String,
    pub filler: String,
    pub last: String,
    pub mode: Mode,
    pub purpose: Purpose,
    /// The annotator started from text that was not their own.
    pub is_primed: bool,
    pub version: i32,
    pub guide_version: i32,
    pub comments: Vec<String>,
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
                  s.final AS last, p.mode AS "mode: Mode", p.purpose AS "purpose: Purpose", s.version, s.guide_version,
                  p.mode = 'draft' OR p.purpose = 'selection' AS "is_primed!",
                  ARRAY(SELECT text FROM comments WHERE pass_id = p.id ORDER BY id) AS "comments!",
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
