//! The four stages of each submission.

use sqlx::{PgConnection, PgExecutor, PgPool};
use transcript::activity::Activity;
use transcript::stages::{Stages, Tally};

use super::passes::Pass;
use super::projects::Mode;
use crate::error::Result;

pub struct Submission<'a> {
    pub stages: Stages,
    pub activity: Activity,
    pub highlights: Tally,
    pub active_ms: i64,
    pub model_version: Option<&'a str>,
    pub recognizer: Option<&'a str>,
}

/// Stores the next version of the pass, and returns its id.
pub async fn add(db: &mut PgConnection, pass: &Pass, submission: &Submission<'_>) -> Result<i64> {
    let Submission { stages, activity, highlights, .. } = submission;
    let copilot_words: Vec<i32> = activity.copilot_words.iter().map(|&word| word as i32).collect();
    let insert = sqlx::query_scalar!(
        "INSERT INTO submissions (project_id, pass_id, version, raw, checker, filler, final, active_ms, heard_ms,
                                  highlights_shown, highlights_taken, highlights_dismissed, fills_offered, fills_accepted,
                                  pasted_words, copilot_words, guide_version, model_version, recognizer)
         SELECT id, $2, (SELECT coalesce(max(version), 0) + 1 FROM submissions WHERE pass_id = $2),
                $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, guide_version, $16, $17 FROM projects WHERE id = $1
         RETURNING id",
        pass.project_id, pass.id, Some(&stages.raw).filter(|_| pass.mode != Mode::Draft), stages.checker, stages.filler, stages.r#final,
        submission.active_ms, activity.heard_ms as i64, highlights.shown as i32, highlights.taken as i32,
        activity.highlights_dismissed as i32, activity.fills_offered as i32, activity.fills_accepted as i32,
        activity.pasted_words as i32, &copilot_words, submission.model_version, submission.recognizer
    );
    Ok(insert.fetch_one(db).await?)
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
