//! Each clip's versioned reference.

use sqlx::PgConnection;

use crate::error::Result;

/// Makes `gold` the next version of the clip's reference. Returns false if it is the current one.
pub async fn set_gold(db: &mut PgConnection, clip: i64, gold: &str) -> Result<bool> {
    let insert = sqlx::query!(
        "INSERT INTO clip_references (clip_id, version, source, text)
         SELECT $1, coalesce((SELECT max(version) FROM clip_references WHERE clip_id = $1), 0) + 1, 'gold', $2
         WHERE NOT EXISTS (SELECT FROM current_references WHERE clip_id = $1 AND text = $2)",
        clip, gold
    );
    Ok(insert.execute(db).await?.rows_affected() > 0)
}
