//! What readiness checks, metrics and `htec doctor` ask of the database.

use sqlx::PgPool;

use crate::error::Result;

pub async fn version(db: &PgPool) -> Result<String> {
    Ok(sqlx::query_scalar("SHOW server_version").fetch_one(db).await?)
}

/// The jobs of one kind that are not done yet.
#[derive(sqlx::FromRow)]
pub struct Backlog {
    pub kind: String,
    pub jobs: i64,
    pub failing: i64,
    pub oldest_seconds: f64,
}

pub async fn backlog(db: &PgPool) -> Result<Vec<Backlog>> {
    let query = sqlx::query_as(
        "SELECT identifier AS kind, count(j.id) AS jobs, count(last_error) AS failing,
                coalesce(extract(epoch FROM now() - min(j.created_at)), 0)::float8 AS oldest_seconds
         FROM graphile_worker._private_tasks t LEFT JOIN graphile_worker._private_jobs j ON j.task_id = t.id GROUP BY 1 ORDER BY 1",
    );
    Ok(query.fetch_all(db).await?)
}

/// Hashes sort at random, so these are a fair sample.
pub async fn some_recordings(db: &PgPool, most: i64) -> Result<Vec<String>> {
    Ok(sqlx::query_scalar!("SELECT hash FROM recordings ORDER BY hash LIMIT $1", most)
        .fetch_all(db)
        .await?)
}

/// Whether htec has ever made its tables here.
pub async fn is_used(db: &PgPool) -> Result<bool> {
    Ok(sqlx::query_scalar("SELECT to_regclass('_sqlx_migrations') IS NOT NULL")
        .fetch_one(db)
        .await?)
}
