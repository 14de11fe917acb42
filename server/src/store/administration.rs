//! Accounts as owners and leads look after them.

use sqlx::{PgConnection, PgExecutor, PgPool};

use crate::error::{Error, Result};

pub struct Account {
    pub id: i64,
    pub name: String,
    pub email: String,
    pub is_owner: bool,
    pub is_active: bool,
    pub has_password: bool,
    pub has_identity: bool,
}

pub async fn account(db: impl PgExecutor<'_>, user: i64) -> Result<Account> {
    let query = sqlx::query_as!(
        Account,
        r#"SELECT id, name, email, is_owner, is_active, password_hash IS NOT NULL AS "has_password!", identity IS NOT NULL AS "has_identity!"
           FROM users WHERE id = $1"#,
        user
    );
    Ok(query.fetch_one(db).await?)
}

/// The accounts that `actor` may reset and deactivate, or just the one named.
pub async fn in_charge_of(db: &PgPool, actor: i64, only: Option<i64>) -> Result<Vec<Account>> {
    let query = sqlx::query_as!(
        Account,
        r#"SELECT u.id, u.name, u.email, u.is_owner, u.is_active, u.password_hash IS NOT NULL AS "has_password!", u.identity IS NOT NULL AS "has_identity!"
           FROM users actor, users u WHERE actor.id = $1 AND u.id = coalesce($2, u.id) AND may_administer(actor, u)
           ORDER BY NOT u.is_active, lower(u.name)"#,
        actor,
        only
    );
    Ok(query.fetch_all(db).await?)
}

/// Their work and roles stay. Where they were the only lead, `actor` takes over.
pub async fn deactivate(db: &mut PgConnection, actor: i64, user: i64) -> Result<()> {
    // Two owners who deactivate each other at once must not both succeed.
    let lock = sqlx::query_scalar!(
        "SELECT is_active FROM users WHERE id IN ($1, $2) ORDER BY id FOR NO KEY UPDATE",
        actor,
        user
    );
    if lock.fetch_all(&mut *db).await?.contains(&false) {
        return Err(Error::invalid("This account is deactivated already."));
    }
    sqlx::query!(
        "WITH paused AS (UPDATE memberships SET standing_if_active = standing, standing = 'paused' WHERE user_id = $2),
         adopted AS (
             INSERT INTO memberships (project_id, user_id, role) SELECT project_id, $1, 'lead' FROM memberships gone
             WHERE user_id = $2 AND role = 'lead' AND NOT EXISTS (
                 SELECT FROM memberships m JOIN users u ON u.id = m.user_id
                 WHERE m.project_id = gone.project_id AND m.role = 'lead' AND u.id <> $2 AND u.can_sign_in)
             ON CONFLICT (project_id, user_id) DO UPDATE SET role = 'lead')
         UPDATE users SET is_active = false WHERE id = $2",
        actor, user
    )
    .execute(&mut *db)
    .await?;
    super::credentials::shut_out(db, user).await
}

pub async fn reactivate(db: &mut PgConnection, user: i64) -> Result<()> {
    sqlx::query!(
        "WITH resumed AS (UPDATE memberships SET standing = coalesce(standing_if_active, standing), standing_if_active = NULL WHERE user_id = $1)
         UPDATE users SET is_active = true WHERE id = $1",
        user
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn unmake_owner(db: &mut PgConnection, user: i64) -> Result<()> {
    sqlx::query!("UPDATE users SET is_owner = false WHERE id = $1", user).execute(db).await?;
    Ok(())
}
