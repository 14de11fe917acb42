//! The times during which a share of tasks ran without help.

use chrono::{DateTime, Utc};
use sqlx::PgPool;

use crate::error::Result;

pub struct Trial {
    pub id: i64,
    pub percent: i32,
    pub started_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
}

/// The newest first.
pub async fn all(db: &PgPool, project: i64) -> Result<Vec<Trial>> {
    let query = sqlx::query_as!(
        Trial,
        "SELECT id, percent, started_at, ended_at FROM trials WHERE project_id = $1 ORDER BY id DESC",
        project
    );
    Ok(query.fetch_all(db).await?)
}

/// Another share starts another trial, so that each compares tasks that had the same chances.
pub async fn set_share(db: &PgPool, project: i64, percent: i32) -> Result<()> {
    let mut transaction = db.begin().await?;
    sqlx::query!(
        "UPDATE projects SET control_share = $2::int / 100.0 WHERE id = $1",
        project,
        percent
    )
    .execute(&mut *transaction)
    .await?;
    sqlx::query!(
        "WITH ended AS (
             UPDATE trials SET ended_at = greatest(now(), started_at) WHERE project_id = $1 AND ended_at IS NULL AND percent <> $2)
         INSERT INTO trials (project_id, percent) SELECT $1, $2
         WHERE $2 > 0 AND NOT EXISTS (SELECT FROM trials WHERE project_id = $1 AND ended_at IS NULL AND percent = $2)",
        project, percent
    )
    .execute(&mut *transaction)
    .await?;
    Ok(transaction.commit().await?)
}
