//! A project's clips, as the lead's list shows them.

use sqlx::PgPool;

use super::passes::Report;
use crate::error::Result;

pub struct Listed {
    pub id: i64,
    pub name: String,
    pub frames: i64,
    pub has_gold: bool,
    pub is_heard: bool,
    pub error: Option<String>,
    pub is_done: bool,
    pub retired_as: Option<Report>,
}

/// Those whose name holds `wanted`.
pub async fn list(
    db: &PgPool,
    project: i64,
    wanted: &str,
    after: i64,
    limit: i64,
) -> Result<Vec<Listed>> {
    let query = sqlx::query_as!(
        Listed,
        r#"SELECT id, name, end_frame - start_frame AS "frames!", retired_as AS "retired_as: Report",
                  EXISTS (SELECT FROM clip_references WHERE clip_id = c.id) AS "has_gold!",
                  EXISTS (SELECT FROM evidence WHERE clip_id = c.id AND error IS NULL) AS "is_heard!",
                  (SELECT max(error) FROM evidence WHERE clip_id = c.id) AS error,
                  NOT EXISTS (SELECT FROM tasks WHERE clip_id = c.id AND available_at IS NOT NULL) AS "is_done!"
           FROM (SELECT * FROM clips WHERE project_id = $1 AND id > $3 AND replaced_at IS NULL AND strpos(lower(name), lower($2)) > 0
                 ORDER BY id LIMIT $4) c ORDER BY id"#,
        project,
        wanted,
        after,
        limit
    );
    Ok(query.fetch_all(db).await?)
}
