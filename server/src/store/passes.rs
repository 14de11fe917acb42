//! Each annotator's pass over a clip with its edit log.

use sqlx::types::Json;
use sqlx::{PgConnection, PgExecutor, PgPool};
use transcript::log::Event;

use super::choices;
use super::projects::Mode;
use super::tasks::{self, Purpose};
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "pass_state", rename_all = "snake_case")]
pub enum State {
    Open,
    Submitted,
    Skipped,
    Reported,
    /// Its clip was cut anew, and the work went on in a pass over the new clip.
    Replaced,
}

choices!(Report as "report" {
    NoSpeech = "no_speech" "No speech",
    WrongLanguage = "wrong_language" "Wrong language",
    TooDifficult = "too_difficult" "Too difficult",
});

pub struct Pass {
    pub id: i64,
    pub project_id: i64,
    pub task_id: i64,
    pub clip_id: i64,
    pub annotator_id: i64,
    pub purpose: Purpose,
    pub mode: Mode,
    pub state: State,
    pub is_helped: bool,
    pub started_at: chrono::DateTime<chrono::Utc>,
}

/// A pass of this annotator, while they may still transcribe in its project.
pub async fn own(db: impl PgExecutor<'_>, id: i64, annotator: i64) -> Result<Pass> {
    let query = sqlx::query_as!(
        Pass,
        r#"SELECT p.id, t.project_id, p.task_id, p.clip_id, p.annotator_id, p.mode AS "mode: Mode",
                  p.purpose AS "purpose: Purpose", p.state AS "state: State", p.is_helped, p.started_at
           FROM passes p JOIN tasks t ON t.id = p.task_id
           JOIN memberships m ON m.project_id = t.project_id AND m.user_id = p.annotator_id AND m.role <> 'researcher'
           WHERE p.id = $1 AND p.annotator_id = $2"#,
        id,
        annotator
    );
    Ok(query.fetch_one(db).await?)
}

/// The annotator's open pass in the project, or else a new one on the first free task.
pub async fn resume_or_claim(db: &PgPool, project: i64, annotator: i64) -> Result<Option<i64>> {
    let mut transaction = db.begin().await?;
    // Two tabs that ask at once must get the same clip.
    sqlx::query!(
        "SELECT user_id FROM memberships WHERE project_id = $1 AND user_id = $2 FOR UPDATE",
        project,
        annotator
    )
    .fetch_one(&mut *transaction)
    .await?;
    // An untouched pass gives way once someone else has taken its task over.
    let open = sqlx::query_scalar!(
        "SELECT p.id FROM passes p JOIN tasks t ON t.id = p.task_id
         WHERE p.annotator_id = $2 AND p.state = 'open' AND t.project_id = $1
           AND (p.draft <> '' OR EXISTS (SELECT FROM submissions WHERE pass_id = p.id) OR t.available_at IS NOT NULL AND NOT EXISTS (
               SELECT FROM passes later WHERE later.task_id = t.id AND later.id > p.id AND later.state = 'open' AND t.available_at > now()))
         ORDER BY p.changed_at DESC LIMIT 1",
        project, annotator
    );
    let pass = match open.fetch_optional(&mut *transaction).await? {
        Some(pass) => Some(pass),
        None => tasks::claim(&mut transaction, project, annotator).await?,
    };
    if let Some(pass) = pass {
        tasks::renew_lease(&mut transaction, pass).await?;
    }
    transaction.commit().await?;
    Ok(pass)
}

pub struct Draft {
    pub text: String,
    pub event_count: i32,
    pub state: State,
}

/// Locks the pass until the transaction ends.
pub async fn lock_draft(db: &mut PgConnection, pass: i64) -> Result<Draft> {
    let query = sqlx::query_as!(
        Draft,
        r#"SELECT draft AS text, event_count, state AS "state: State" FROM passes WHERE id = $1 FOR UPDATE"#,
        pass
    );
    Ok(query.fetch_one(db).await?)
}

pub async fn events(db: impl PgExecutor<'_>, pass: i64) -> Result<Vec<Event>> {
    let query = sqlx::query_scalar!(
        r#"SELECT events AS "events: Json<Vec<Event>>" FROM revisions WHERE pass_id = $1 ORDER BY first_event"#,
        pass
    );
    Ok(query.fetch_all(db).await?.into_iter().flat_map(|revision| revision.0).collect())
}

/// `draft` is the text after `events`, and `starts_help` says that they end a blind first pass.
pub async fn append(
    db: &mut PgConnection,
    pass: i64,
    events: &[Event],
    draft: &str,
    starts_help: bool,
) -> Result<()> {
    sqlx::query!(
        "WITH pass AS (
             UPDATE passes SET draft = $3, event_count = event_count + $4, is_helped = is_helped OR $5 WHERE id = $1
             RETURNING event_count - $4 AS first_event)
         INSERT INTO revisions (pass_id, first_event, events) SELECT $1, first_event, $2 FROM pass",
        pass, Json(events) as _, draft, events.len() as i32, starts_help
    )
    .execute(&mut *db)
    .await?;
    tasks::renew_lease(db, pass).await
}

pub async fn set_state(
    db: &mut PgConnection,
    pass: i64,
    state: State,
    report: Option<Report>,
) -> Result<()> {
    sqlx::query!(
        "UPDATE passes SET state = $2, report = $3, changed_at = clock_timestamp() WHERE id = $1",
        pass,
        state as State,
        report as Option<Report>
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Opens the annotator's last submission in the project again. Returns nothing if it is locked.
pub async fn reopen_last(db: &PgPool, project: i64, annotator: i64) -> Result<Option<i64>> {
    let update = sqlx::query_scalar!(
        "UPDATE passes SET state = 'open', changed_at = now() WHERE state = 'submitted' AND NOT is_locked AND id = (
             SELECT p.id FROM passes p JOIN tasks t ON t.id = p.task_id
             WHERE p.annotator_id = $2 AND p.state = 'submitted' AND t.project_id = $1 ORDER BY p.id DESC LIMIT 1)
         RETURNING id",
        project, annotator
    );
    Ok(update.fetch_optional(db).await?)
}

/// The annotator's open pass over the clip, locked, with its text.
pub async fn open_on(
    db: &mut PgConnection,
    clip: i64,
    annotator: i64,
) -> Result<Option<(i64, String)>> {
    let query = sqlx::query!(
        "SELECT id, draft FROM passes WHERE clip_id = $1 AND annotator_id = $2 AND state = 'open' FOR UPDATE",
        clip,
        annotator
    );
    Ok(query.fetch_optional(db).await?.map(|row| (row.id, row.draft)))
}
