//! API tokens. Each acts as the person who made it, until it is revoked.

use chrono::{DateTime, Utc};
use sqlx::PgPool;

use super::accounts::User;
use super::projects::checked_name;
use super::{new_token, token_hash};
use crate::error::Result;

pub struct Token {
    pub id: i64,
    pub name: String,
    pub created_at: DateTime<Utc>,
}

pub async fn list(db: &PgPool, user: i64) -> Result<Vec<Token>> {
    Ok(sqlx::query_as!(
        Token,
        "SELECT id, name, created_at FROM tokens WHERE user_id = $1 ORDER BY id",
        user
    )
    .fetch_all(db)
    .await?)
}

pub async fn add(db: &PgPool, user: i64, name: &str) -> Result<String> {
    let token = format!("htec_{}", new_token()?);
    sqlx::query!(
        "INSERT INTO tokens (user_id, name, token_hash) VALUES ($1, $2, $3)",
        user,
        checked_name(name)?,
        token_hash(&token)
    )
    .execute(db)
    .await?;
    Ok(token)
}

pub async fn revoke(db: &PgPool, user: i64, id: i64) -> Result<()> {
    sqlx::query!("DELETE FROM tokens WHERE user_id = $1 AND id = $2", user, id).execute(db).await?;
    Ok(())
}

pub async fn user(db: &PgPool, token: &str) -> Result<Option<User>> {
    let query = sqlx::query_as!(
        User,
        "SELECT u.id, u.name FROM tokens t JOIN users u ON u.id = t.user_id WHERE t.token_hash = $1 AND u.is_active",
        token_hash(token)
    );
    Ok(query.fetch_optional(db).await?)
}
