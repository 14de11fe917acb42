//! The queue of tasks, and each annotator's pass over a clip with its edit log.

use sqlx::types::Json;
use sqlx::{PgConnection, PgExecutor, PgPool};
use transcript::log::Event;

use super::projects::Mode;
use crate::error::Result;

/// A task returns to the queue this long after its last save.
pub const LEASE_MINUTES: i32 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "pass_state", rename_all = "snake_case")]
pub enum State {
    Open,
    Submitted,
    Skipped,
}

pub struct Pass {
    pub id: i64,
    pub project_id: i64,
    pub task_id: i64,
    pub clip_id: i64,
    pub annotator_id: i64,
    pub mode: Mode,
    pub state: State,
    pub is_helped: bool,
    pub started_at: chrono::DateTime<chrono::Utc>,
}

/// A pass of this annotator, while they may still transcribe in its project.
pub async fn own(db: &PgPool, id: i64, annotator: i64) -> Result<Pass> {
    let query = sqlx::query_as!(
        Pass,
        r#"SELECT p.id, t.project_id, p.task_id, p.clip_id, p.annotator_id, p.mode AS "mode: Mode",
                  p.state AS "state: State", p.is_helped, p.started_at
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
           AND (p.draft <> '' OR t.available_at IS NOT NULL AND NOT EXISTS (
               SELECT FROM passes later WHERE later.task_id = t.id AND later.id > p.id AND later.state = 'open' AND t.available_at > now()))
         ORDER BY p.id DESC LIMIT 1",
        project, annotator
    );
    let pass = match open.fetch_optional(&mut *transaction).await? {
        Some(pass) => Some(pass),
        None => claim(&mut transaction, project, annotator).await?,
    };
    if let Some(pass) = pass {
        renew_lease(&mut transaction, pass).await?;
    }
    transaction.commit().await?;
    Ok(pass)
}

/// Leases the first free task whose clip the annotator has not had.
pub async fn claim(db: &mut PgConnection, project: i64, annotator: i64) -> Result<Option<i64>> {
    let insert = sqlx::query_scalar!(
        "WITH leased AS (
             UPDATE tasks SET available_at = now() + make_interval(mins => $3) WHERE id = (
                 SELECT id FROM tasks t WHERE project_id = $1 AND available_at <= now()
                   AND NOT EXISTS (SELECT FROM passes WHERE clip_id = t.clip_id AND annotator_id = $2)
                 ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)
             RETURNING id, clip_id)
         INSERT INTO passes (task_id, clip_id, annotator_id, mode, is_helped)
         SELECT leased.id, clip_id, $2, mode, mode = 'live' FROM leased, projects WHERE projects.id = $1 RETURNING id",
        project, annotator, LEASE_MINUTES
    );
    Ok(insert.fetch_optional(db).await?)
}

/// Whether tasks that the annotator could do are held by others.
pub async fn any_reserved(db: &PgPool, project: i64, annotator: i64) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM tasks t WHERE project_id = $1 AND available_at IS NOT NULL AND NOT EXISTS (
               SELECT FROM passes WHERE clip_id = t.clip_id AND annotator_id = $2 AND state <> 'open')) AS "any!""#,
        project,
        annotator
    );
    Ok(query.fetch_one(db).await?)
}

/// Writes at most once a minute.
async fn renew_lease(db: &mut PgConnection, pass: i64) -> Result<()> {
    sqlx::query!(
        "UPDATE tasks SET available_at = now() + make_interval(mins => $2)
         WHERE id = (SELECT task_id FROM passes WHERE id = $1) AND available_at < now() + make_interval(mins => $2 - 1)",
        pass, LEASE_MINUTES
    )
    .execute(db)
    .await?;
    Ok(())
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
    renew_lease(db, pass).await
}

/// A submitted pass finishes its task. A skipped one frees it, unless someone else has it by now.
pub async fn close(db: &mut PgConnection, pass: i64, state: State) -> Result<()> {
    sqlx::query!(
        "WITH pass AS (UPDATE passes SET state = $2 WHERE id = $1 AND state = 'open' RETURNING task_id)
         UPDATE tasks t SET available_at = CASE WHEN $2 = 'skipped' THEN now() END FROM pass
         WHERE t.id = pass.task_id AND t.available_at IS NOT NULL
           AND ($2 = 'submitted' OR NOT EXISTS (SELECT FROM passes WHERE task_id = t.id AND id > $1 AND state = 'open'))",
        pass, state as State
    )
    .execute(db)
    .await?;
    Ok(())
}
