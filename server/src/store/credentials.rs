//! Changing how someone signs in, and limiting guesses at it.

use sqlx::{PgConnection, PgExecutor, PgPool};

use super::{new_token, token_hash};
use crate::error::{Error, Result};

pub const RESET_HOURS: i32 = 24;
const ATTEMPT_MINUTES: i32 = 15;

/// Counts an attempt before the password is checked, so that many at once cannot pass the limit.
pub async fn count_attempt(db: &PgPool, key: &str, most: i32) -> Result<()> {
    sqlx::query!("DELETE FROM password_attempts WHERE expires_at < now()").execute(db).await?;
    let count = sqlx::query!(
        "INSERT INTO password_attempts AS a VALUES ($1, 1, now() + make_interval(mins => $2))
         ON CONFLICT (key) DO UPDATE SET attempts = a.attempts + 1 WHERE a.attempts < $3",
        token_hash(key),
        ATTEMPT_MINUTES,
        most
    );
    match count.execute(db).await?.rows_affected() {
        0 => Err(Error::TooMany(format!(
            "There were too many wrong passwords. Try again in {ATTEMPT_MINUTES} minutes, or ask a lead for a reset link."
        ))),
        _ => Ok(()),
    }
}

/// A right password does not count.
pub async fn take_back_attempt(db: &PgPool, key: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE password_attempts SET attempts = attempts - 1 WHERE key = $1",
        token_hash(key)
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Ends the person's sessions, and voids any reset link.
pub async fn set_password(db: &mut PgConnection, user: i64, hash: &str) -> Result<()> {
    sqlx::query!(
        "WITH ended AS (DELETE FROM sessions WHERE user_id = $1), voided AS (DELETE FROM password_resets WHERE user_id = $1)
         UPDATE users SET password_hash = $2 WHERE id = $1",
        user, hash
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Ends the person's sessions, API tokens and reset link.
pub async fn shut_out(db: impl PgExecutor<'_>, user: i64) -> Result<()> {
    sqlx::query!(
        "WITH ended AS (DELETE FROM sessions WHERE user_id = $1), voided AS (DELETE FROM password_resets WHERE user_id = $1)
         DELETE FROM tokens WHERE user_id = $1",
        user
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Returns the token of a reset link, which replaces any earlier one.
pub async fn begin_reset(db: impl PgExecutor<'_>, user: i64) -> Result<String> {
    let token = new_token()?;
    sqlx::query!(
        "INSERT INTO password_resets VALUES ($1, $2, now() + make_interval(hours => $3))
         ON CONFLICT (user_id) DO UPDATE SET token_hash = $2, expires_at = excluded.expires_at",
        user,
        token_hash(&token),
        RESET_HOURS
    )
    .execute(db)
    .await?;
    Ok(token)
}

/// Whose link it is. Inside a transaction this locks the link, so that it works only once.
pub async fn reset_user(db: impl PgExecutor<'_>, token: &str) -> Result<Option<i64>> {
    let query = sqlx::query_scalar!(
        "SELECT user_id FROM password_resets r JOIN users u ON u.id = user_id
         WHERE token_hash = $1 AND expires_at > now() AND is_active FOR UPDATE OF r",
        token_hash(token)
    );
    Ok(query.fetch_optional(db).await?)
}

pub async fn identified(db: &PgPool, identity: &str) -> Result<Option<i64>> {
    Ok(sqlx::query_scalar!("SELECT id FROM users WHERE identity = $1", identity)
        .fetch_optional(db)
        .await?)
}

pub async fn set_identity(
    db: impl PgExecutor<'_>,
    user: i64,
    identity: Option<&str>,
) -> Result<()> {
    sqlx::query!("UPDATE users SET identity = $2 WHERE id = $1", user, identity)
        .execute(db)
        .await?;
    Ok(())
}
