//! The addresses that are told of a project's finished work.

use chrono::{DateTime, Utc};
use sqlx::{PgExecutor, PgPool};

use crate::error::{Error, Result};

const MOST_WEBHOOKS: i64 = 10;

pub struct Webhook {
    pub id: i64,
    pub url: String,
    pub last_tried_at: Option<DateTime<Utc>>,
    pub last_error: Option<String>,
}

pub async fn list(db: impl PgExecutor<'_>, project: i64) -> Result<Vec<Webhook>> {
    let query = sqlx::query_as!(
        Webhook,
        "SELECT id, url, last_tried_at, last_error FROM webhooks WHERE project_id = $1 ORDER BY id",
        project
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn add(db: &PgPool, project: i64, url: &str, key: &[u8]) -> Result<()> {
    let insert = sqlx::query!(
        "INSERT INTO webhooks (project_id, url, key) SELECT $1, $2, $3 WHERE (SELECT count(*) FROM webhooks WHERE project_id = $1) < $4",
        project,
        url,
        key,
        MOST_WEBHOOKS
    );
    match insert.execute(db).await?.rows_affected() {
        0 => Err(Error::Invalid(format!("A project has at most {MOST_WEBHOOKS} webhooks."))),
        _ => Ok(()),
    }
}

pub async fn remove(db: &PgPool, project: i64, id: i64) -> Result<()> {
    sqlx::query!("DELETE FROM webhooks WHERE project_id = $1 AND id = $2", project, id)
        .execute(db)
        .await?;
    Ok(())
}

/// Its address and key, unless it has been removed.
pub async fn target(db: &PgPool, id: i64) -> Result<Option<(String, Vec<u8>)>> {
    Ok(sqlx::query!("SELECT url, key FROM webhooks WHERE id = $1", id)
        .fetch_optional(db)
        .await?
        .map(|row| (row.url, row.key)))
}

pub async fn record(db: &PgPool, id: i64, error: Option<String>) -> Result<()> {
    sqlx::query!(
        "UPDATE webhooks SET last_tried_at = now(), last_error = $2 WHERE id = $1",
        id,
        error
    )
    .execute(db)
    .await?;
    Ok(())
}
