//! Who did what, and when. It holds no transcript and no secret.

use chrono::{DateTime, Utc};
use sqlx::{PgExecutor, PgPool};

use crate::error::Result;

pub async fn record(
    db: impl PgExecutor<'_>,
    actor: Option<i64>,
    project: Option<i64>,
    action: &str,
    detail: &str,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO audit_log (actor_id, project_id, action, detail) VALUES ($1, $2, $3, left($4, 300))",
        actor, project, action, detail
    )
    .execute(db)
    .await?;
    Ok(())
}

pub struct Entry {
    pub id: i64,
    pub done_at: DateTime<Utc>,
    pub actor: Option<String>,
    pub project: Option<String>,
    pub action: String,
    pub detail: String,
}

/// The newest first, of one project or of the whole server.
pub async fn list(
    db: &PgPool,
    project: Option<i64>,
    before: i64,
    limit: i64,
) -> Result<Vec<Entry>> {
    let query = sqlx::query_as!(
        Entry,
        r#"SELECT id, done_at, action, detail, (SELECT name || ' (' || email || ')' FROM users WHERE id = actor_id) AS actor,
                  coalesce((SELECT name FROM projects WHERE id = project_id), 'deleted project ' || project_id) AS project
           FROM audit_log WHERE ($1::bigint IS NULL OR project_id = $1) AND id < $2 ORDER BY id DESC LIMIT $3"#,
        project,
        before,
        limit
    );
    Ok(query.fetch_all(db).await?)
}
