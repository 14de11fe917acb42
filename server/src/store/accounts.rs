//! People, their sessions, and the invitations that let them in.

use chrono::{DateTime, Utc};
use sqlx::{PgConnection, PgExecutor, PgPool};

use super::projects::Role;
use super::{new_token, token_hash};
use crate::error::{Error, Result};

pub const SESSION_DAYS: i32 = 30;
pub const INVITATION_DAYS: i32 = 7;

#[derive(Clone)]
pub struct User {
    pub id: i64,
    pub name: String,
}

pub struct NewUser<'a> {
    pub email: &'a str,
    pub name: &'a str,
    pub password_hash: Option<&'a str>,
}

pub async fn create_user(db: impl PgExecutor<'_>, user: NewUser<'_>) -> Result<i64> {
    let NewUser { email, name, password_hash } = user;
    let insert = sqlx::query_scalar!(
        "INSERT INTO users (email, name, password_hash) VALUES ($1, $2, $3) RETURNING id",
        email,
        name,
        password_hash
    );
    Ok(insert.fetch_one(db).await?)
}

pub struct Credentials {
    pub id: i64,
    pub password_hash: Option<String>,
    pub can_sign_in: bool,
}

pub async fn credentials(db: impl PgExecutor<'_>, email: &str) -> Result<Option<Credentials>> {
    let query = sqlx::query_as!(
        Credentials,
        "SELECT id, password_hash, can_sign_in FROM users WHERE lower(email) = lower($1)",
        email
    );
    Ok(query.fetch_optional(db).await?)
}

/// Makes the user an owner, and a lead of every project that has none who can sign in.
pub async fn make_owner(db: &mut PgConnection, user: i64) -> Result<()> {
    sqlx::query!("UPDATE users SET is_owner = true WHERE id = $1", user).execute(&mut *db).await?;
    sqlx::query!(
        "INSERT INTO memberships (project_id, user_id, role)
         SELECT p.id, $1, 'lead' FROM projects p
         WHERE NOT EXISTS (
             SELECT FROM memberships m JOIN users u ON u.id = m.user_id
             WHERE m.project_id = p.id AND m.role = 'lead' AND u.can_sign_in)
         ON CONFLICT (project_id, user_id) DO UPDATE SET role = 'lead'",
        user
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Owners and leads may.
pub async fn may_create_projects(db: &PgPool, user: i64) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"SELECT is_owner OR EXISTS (SELECT FROM memberships WHERE user_id = $1 AND role = 'lead') AS "may!"
           FROM users WHERE id = $1"#,
        user
    );
    Ok(query.fetch_one(db).await?)
}

/// Returns its token.
pub async fn start_session(db: &PgPool, user: i64) -> Result<String> {
    let token = new_token()?;
    sqlx::query!("DELETE FROM sessions WHERE expires_at < now()").execute(db).await?;
    // The lock keeps a session from slipping in while the account is being deactivated.
    let insert = sqlx::query!(
        "INSERT INTO sessions SELECT $1, id, now() + make_interval(days => $3) FROM users WHERE id = $2 AND is_active FOR SHARE",
        token_hash(&token),
        user,
        SESSION_DAYS
    );
    match insert.execute(db).await?.rows_affected() {
        0 => Err(Error::invalid("This account has been deactivated. Ask your project's lead.")),
        _ => Ok(token),
    }
}

pub async fn session_user(db: &PgPool, token: &str) -> Result<Option<User>> {
    let query = sqlx::query_as!(
        User,
        "SELECT u.id, u.name FROM sessions s JOIN users u ON u.id = s.user_id WHERE s.token_hash = $1 AND s.expires_at > now() AND u.is_active",
        token_hash(token)
    );
    Ok(query.fetch_optional(db).await?)
}

pub async fn end_session(db: &PgPool, token: &str) -> Result<()> {
    sqlx::query!("DELETE FROM sessions WHERE token_hash = $1", token_hash(token))
        .execute(db)
        .await?;
    Ok(())
}

/// Returns the token of its link.
pub async fn invite(
    db: impl PgExecutor<'_>,
    project: Option<i64>,
    role: Role,
    note: &str,
) -> Result<String> {
    let token = new_token()?;
    sqlx::query!(
        "INSERT INTO invitations (token_hash, project_id, role, note, expires_at)
         VALUES ($1, $2, $3, $4, now() + make_interval(days => $5))",
        token_hash(&token),
        project,
        role as Role,
        note,
        INVITATION_DAYS
    )
    .execute(db)
    .await?;
    Ok(token)
}

/// A new link for the first lead, in place of any earlier one, until someone has used it.
pub async fn invite_first_lead(db: &PgPool) -> Result<Option<String>> {
    sqlx::query!("DELETE FROM invitations WHERE project_id IS NULL").execute(db).await?;
    let owners = sqlx::query_scalar!("SELECT id FROM users WHERE is_owner AND can_sign_in")
        .fetch_all(db)
        .await?;
    if owners.is_empty() { invite(db, None, Role::Lead, "").await.map(Some) } else { Ok(None) }
}

pub struct Invitation {
    pub project_id: Option<i64>,
    pub project_name: Option<String>,
    pub role: Role,
}

/// Inside a transaction this locks the invitation, so that only one person can use it.
pub async fn invitation(db: impl PgExecutor<'_>, token: &str) -> Result<Option<Invitation>> {
    let query = sqlx::query_as!(
        Invitation,
        r#"SELECT project_id, (SELECT name FROM projects WHERE id = project_id) AS project_name, role AS "role: Role"
           FROM invitations WHERE token_hash = $1 AND expires_at > now() FOR UPDATE"#,
        token_hash(token)
    );
    Ok(query.fetch_optional(db).await?)
}

/// It voids the person's reset link, whose maker may have no say in the new project.
pub async fn use_invitation(db: &mut PgConnection, token: &str, user: i64) -> Result<()> {
    sqlx::query!("WITH voided AS (DELETE FROM password_resets WHERE user_id = $2) DELETE FROM invitations WHERE token_hash = $1", token_hash(token), user)
        .execute(db)
        .await?;
    Ok(())
}

pub struct OpenInvitation {
    pub id: i64,
    pub role: Role,
    pub note: String,
    pub expires_at: DateTime<Utc>,
}

pub async fn open_invitations(db: &PgPool, project: i64) -> Result<Vec<OpenInvitation>> {
    let query = sqlx::query_as!(
        OpenInvitation,
        r#"SELECT id, role AS "role: Role", note, expires_at FROM invitations WHERE project_id = $1 AND expires_at > now() ORDER BY id"#,
        project
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn withdraw_invitation(db: &PgPool, project: i64, id: i64) -> Result<()> {
    sqlx::query!("DELETE FROM invitations WHERE project_id = $1 AND id = $2", project, id)
        .execute(db)
        .await?;
    Ok(())
}

pub async fn demo_accounts(db: &PgPool) -> Result<Vec<i64>> {
    Ok(sqlx::query_scalar!("SELECT id FROM users WHERE email LIKE '%@demo.invalid'")
        .fetch_all(db)
        .await?)
}

pub async fn preferences(db: &PgPool, user: i64) -> Result<serde_json::Value> {
    Ok(sqlx::query_scalar!("SELECT preferences FROM users WHERE id = $1", user)
        .fetch_one(db)
        .await?)
}

/// Keeps what `changed` does not name, so that two tabs do not undo each other.
pub async fn change_preferences(
    db: &PgPool,
    user: i64,
    changed: &serde_json::Value,
    most_bytes: usize,
) -> Result<()> {
    let update = sqlx::query!(
        "UPDATE users SET preferences = preferences || $2 WHERE id = $1 AND octet_length((preferences || $2)::text) <= $3",
        user,
        changed,
        most_bytes as i32
    );
    match update.execute(db).await?.rows_affected() {
        0 => Err(Error::Invalid(format!("Settings hold at most {} KB.", most_bytes >> 10))),
        _ => Ok(()),
    }
}
