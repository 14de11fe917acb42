//! Comments on a pass: the annotator's own, and a reviewer's to them.

use serde::Serialize;
use sqlx::PgExecutor;

use crate::error::{Error, Result};

const LONGEST_COMMENT: usize = 2_000;

pub async fn add(db: impl PgExecutor<'_>, pass: i64, author: i64, text: &str) -> Result<()> {
    let text = text.trim();
    if text.is_empty() || text.chars().count() > LONGEST_COMMENT {
        return Err(Error::Invalid(format!("A comment has 1 to {LONGEST_COMMENT} characters.")));
    }
    sqlx::query!(
        "INSERT INTO comments (pass_id, author_id, text) VALUES ($1, $2, $3)",
        pass,
        author,
        text
    )
    .execute(db)
    .await?;
    Ok(())
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comment {
    pub author: String,
    pub is_by_annotator: bool,
    pub text: String,
}

pub async fn on_pass(db: impl PgExecutor<'_>, pass: i64) -> Result<Vec<Comment>> {
    let query = sqlx::query_as!(
        Comment,
        r#"SELECT u.name AS author, u.id = p.annotator_id AS "is_by_annotator!", c.text
           FROM comments c JOIN users u ON u.id = c.author_id JOIN passes p ON p.id = c.pass_id
           WHERE c.pass_id = $1 ORDER BY c.id"#,
        pass
    );
    Ok(query.fetch_all(db).await?)
}
