//! Imports through the browser or the API, and the transcriptions that any import brings.

use chrono::{DateTime, Utc};
use serde::Serialize;
use sha2::{Digest, Sha256};
use sqlx::types::Json;
use sqlx::{PgConnection, PgExecutor, PgPool};

use crate::error::Result;
use crate::import::{Problem, Report};
use crate::jobs::import::Plan;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(type_name = "import_state", rename_all = "snake_case")]
pub enum State {
    Preview,
    Running,
    Done,
    Failed,
}

#[derive(Serialize)]
pub struct Import {
    pub id: i64,
    pub state: State,
    #[serde(skip)]
    pub plan: Json<Plan>,
    /// Zero until they have been counted.
    pub rows: i64,
    pub report: Json<Report>,
    pub error: Option<String>,
    pub created_at: DateTime<Utc>,
}

pub async fn add(db: &PgPool, project: i64, plan: &Plan) -> Result<i64> {
    Ok(sqlx::query_scalar!(
        "INSERT INTO imports (project_id, plan) VALUES ($1, $2) RETURNING id",
        project,
        Json(plan) as _
    )
    .fetch_one(db)
    .await?)
}

/// The project's latest imports, or just the one named.
pub async fn list(db: &PgPool, project: i64, only: Option<i64>) -> Result<Vec<Import>> {
    let query = sqlx::query_as!(
        Import,
        r#"SELECT id, state AS "state: State", plan AS "plan: Json<Plan>", rows, report AS "report: Json<Report>", error, created_at
           FROM imports WHERE project_id = $1 AND id = coalesce($2, id) ORDER BY id DESC LIMIT 5"#,
        project,
        only
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn get(db: &PgPool, project: i64, id: i64) -> Result<Import> {
    list(db, project, Some(id)).await?.pop().ok_or(crate::error::Error::NotFound)
}

/// Returns false if the import has started already.
pub async fn plan(db: impl PgExecutor<'_>, id: i64, plan: &Plan, state: State) -> Result<bool> {
    let update = sqlx::query!(
        "UPDATE imports SET plan = $2, state = $3 WHERE id = $1 AND state = 'preview'",
        id,
        Json(plan) as _,
        state as State
    );
    Ok(update.execute(db).await?.rows_affected() > 0)
}

/// Forgets a preview that is not wanted, and any that nobody started within a day. Returns their plans.
pub async fn discard(db: &PgPool, id: Option<i64>) -> Result<Vec<Json<Plan>>> {
    let query = sqlx::query_scalar!(
        r#"DELETE FROM imports WHERE state = 'preview' AND (id = $1 OR created_at < now() - interval '1 day') RETURNING plan AS "plan: Json<Plan>""#,
        id
    );
    Ok(query.fetch_all(db).await?)
}

/// An import that was interrupted reads all its rows again, so its problems start afresh.
pub async fn begin(db: &PgPool, id: i64, rows: usize) -> Result<()> {
    sqlx::query!("WITH old AS (DELETE FROM import_problems WHERE import_id = $1) UPDATE imports SET rows = $2 WHERE id = $1", id, rows as i64)
        .execute(db)
        .await?;
    Ok(())
}

pub async fn report(db: &PgPool, id: i64, report: Report, problems: Vec<Problem>) -> Result<()> {
    let (places, causes): (Vec<_>, Vec<_>) = problems
        .into_iter()
        .map(|Problem { place, cause }| (place.replace('\0', ""), cause.replace('\0', "")))
        .unzip();
    sqlx::query!(
        "WITH found AS (INSERT INTO import_problems (import_id, place, cause) SELECT $1, * FROM unnest($3::text[], $4::text[]))
         UPDATE imports SET report = $2 WHERE id = $1",
        id, Json(report) as _, &places, &causes
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn finish(db: impl PgExecutor<'_>, id: i64, error: Option<&str>) -> Result<()> {
    let state = if error.is_some() { State::Failed } else { State::Done };
    sqlx::query!(
        "UPDATE imports SET state = $2, error = $3 WHERE id = $1",
        id,
        state as State,
        error
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn problems(db: &PgPool, id: i64, after: i64, limit: i64) -> Result<Vec<(i64, Problem)>> {
    let query = sqlx::query!(
        "SELECT id, place, cause FROM import_problems WHERE import_id = $1 AND id > $2 ORDER BY id LIMIT $3",
        id,
        after,
        limit
    );
    Ok(query
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|row| (row.id, Problem { place: row.place, cause: row.cause }))
        .collect())
}

/// Stores someone's existing transcription as an unaided submission, or as its next version if they
/// have another text there. Returns false if one of its versions has this text.
pub async fn add_transcription(
    db: &mut PgConnection,
    project: i64,
    clip: i64,
    author: &str,
    text: &str,
) -> Result<bool> {
    let email =
        format!("{}@{project}.imported.invalid", hex::encode(&Sha256::digest(author)[..16]));
    let insert = sqlx::query!(
        "WITH known AS (SELECT id FROM users WHERE lower(email) = $3),
         new AS (INSERT INTO users (email, name, is_imported) SELECT $3, left($4, 100), true WHERE NOT EXISTS (SELECT FROM known)
                 ON CONFLICT (lower(email)) DO UPDATE SET is_imported = true RETURNING id),
         old AS (SELECT id FROM passes WHERE clip_id = $2 AND annotator_id = (SELECT id FROM known)),
         task AS (INSERT INTO tasks (project_id, clip_id, available_at) SELECT $1, $2, NULL WHERE NOT EXISTS (SELECT FROM old) RETURNING id),
         pass AS (INSERT INTO passes (task_id, clip_id, annotator_id, mode, state, is_helped, is_locked, draft)
                  SELECT id, $2, (TABLE known UNION TABLE new), 'off', 'submitted', false, true, $5 FROM task RETURNING id)
         INSERT INTO submissions (project_id, pass_id, version, raw, checker, filler, final, active_ms)
         SELECT $1, p.id, (SELECT count(*) + 1 FROM submissions WHERE pass_id = p.id), $5, $5, $5, $5, 0 FROM (TABLE old UNION TABLE pass) p
         WHERE NOT EXISTS (SELECT FROM submissions WHERE pass_id = p.id AND final = $5)",
        project, clip, email, author, text
    );
    Ok(insert.execute(db).await?.rows_affected() > 0)
}
