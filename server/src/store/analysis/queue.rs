//! The clips that wait to be scored again.

use sqlx::{PgConnection, PgExecutor};

use crate::error::Result;

/// Counting stops here.
pub const MOST_COUNTED: i64 = 100_000;

/// Returns the clips' project, unless none has anything to score.
pub async fn add(db: &mut PgConnection, clips: &[i64]) -> Result<Option<i64>> {
    let insert = sqlx::query_scalar!(
        "INSERT INTO analysis_queue (project_id, clip_id) SELECT project_id, id FROM clips c WHERE id = ANY($1)
           AND ((SELECT true FROM passes WHERE clip_id = c.id LIMIT 1) OR (SELECT true FROM corrections WHERE clip_id = c.id LIMIT 1))
         RETURNING project_id",
        clips
    );
    Ok(insert.fetch_all(db).await?.pop())
}

/// Adds every clip that has a reference.
pub async fn add_project(db: &mut PgConnection, project: i64) -> Result<()> {
    sqlx::query!(
        "INSERT INTO analysis_queue (project_id, clip_id) SELECT project_id, id FROM clips c
         WHERE project_id = $1 AND EXISTS (SELECT FROM clip_references WHERE clip_id = c.id) ORDER BY id",
        project
    )
    .execute(db)
    .await?;
    Ok(())
}

/// One transaction at a time changes a project's totals.
pub async fn lock(db: &mut PgConnection, project: i64) -> Result<()> {
    sqlx::query("SELECT pg_advisory_xact_lock(hashtextextended('htec analysis', $1))")
        .bind(project)
        .execute(db)
        .await?;
    Ok(())
}

/// The newest first, so that new work shows even while a whole project is scored again.
pub async fn take(db: &mut PgConnection, project: i64, most: i64) -> Result<Vec<i64>> {
    let delete = sqlx::query_scalar!(
        r#"WITH taken AS (
               DELETE FROM analysis_queue WHERE project_id = $1
                 AND id = ANY(ARRAY(SELECT id FROM analysis_queue WHERE project_id = $1 ORDER BY id DESC LIMIT $2))
               RETURNING clip_id)
           SELECT DISTINCT clip_id AS "clip!" FROM taken"#,
        project,
        most
    );
    Ok(delete.fetch_all(db).await?)
}

pub async fn length(db: impl PgExecutor<'_>, project: i64, most: i64) -> Result<i64> {
    let query = sqlx::query_scalar!(
        r#"SELECT count(*) AS "count!" FROM (SELECT FROM analysis_queue WHERE project_id = $1 LIMIT $2) q"#,
        project,
        most
    );
    Ok(query.fetch_one(db).await?)
}
