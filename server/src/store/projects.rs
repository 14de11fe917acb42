//! Projects, their settings and their members.

use sqlx::{PgConnection, PgExecutor, PgPool};

use super::choices;
use crate::error::{Error, Result};

pub const LONGEST_NAME: usize = 100;

choices!(Role as "role" {
    Annotator = "annotator" "Annotator",
    Reviewer = "reviewer" "Reviewer",
    Researcher = "researcher" "Researcher",
    Lead = "lead" "Lead",
});
choices!(Mode as "mode" {
    Live = "live" "Live help",
    BlindFirst = "blind_first" "Blind first pass, then help",
    Off = "off" "No help",
    Draft = "draft" "Correct a draft (primed)",
});
choices!(Sensitivity as "sensitivity" {
    Low = "low" "Low: only near-certain errors",
    Normal = "normal" "Normal",
    High = "high" "High: more errors found, more false alarms",
});

impl Role {
    pub fn transcribes(self) -> bool {
        self != Self::Researcher
    }

    /// Sees gold and everyone's work.
    pub fn analyzes(self) -> bool {
        matches!(self, Self::Researcher | Self::Lead)
    }

    /// Adjudicates, and reviews others' work.
    pub fn reviews(self) -> bool {
        matches!(self, Self::Reviewer | Self::Lead)
    }

    pub fn manages(self) -> bool {
        self == Self::Lead
    }
}

impl From<Mode> for transcript::stages::Mode {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Live | Mode::Draft => Self::Live,
            Mode::BlindFirst => Self::BlindFirst,
            Mode::Off => Self::Off,
        }
    }
}

impl From<Sensitivity> for copilot::Sensitivity {
    fn from(sensitivity: Sensitivity) -> Self {
        match sensitivity {
            Sensitivity::Low => Self::Low,
            Sensitivity::Normal => Self::Normal,
            Sensitivity::High => Self::High,
        }
    }
}

/// A project as one member knows it.
#[derive(Clone, serde::Serialize)]
pub struct Membership {
    pub id: i64,
    pub name: String,
    pub role: Role,
}

pub fn checked_name(name: &str) -> Result<&str> {
    let name = name.trim();
    if name.is_empty() || name.chars().count() > LONGEST_NAME || name.contains(char::is_control) {
        return Err(Error::Invalid(format!(
            "A name has 1 to {LONGEST_NAME} characters, on one line."
        )));
    }
    Ok(name)
}

pub async fn create(db: impl PgExecutor<'_>, name: &str) -> Result<i64> {
    Ok(sqlx::query_scalar!(
        "INSERT INTO projects (name) VALUES ($1) RETURNING id",
        checked_name(name)?
    )
    .fetch_one(db)
    .await?)
}

/// The user leads it.
pub async fn create_for(db: &PgPool, user: i64, name: &str) -> Result<i64> {
    if !super::accounts::may_create_projects(db, user).await? {
        return Err(Error::Forbidden);
    }
    let mut transaction = db.begin().await?;
    let project = create(&mut *transaction, name).await?;
    add_member(&mut *transaction, project, user, Role::Lead).await?;
    super::audit::record(&mut *transaction, Some(user), Some(project), "created the project", name)
        .await?;
    transaction.commit().await?;
    Ok(project)
}

/// For the command line, which has no user: the owners lead the project.
pub async fn create_for_owners(db: &mut PgConnection, name: &str) -> Result<i64> {
    let project = create(&mut *db, name).await?;
    sqlx::query!(
        "INSERT INTO memberships SELECT $1, id, 'lead' FROM users WHERE is_owner",
        project
    )
    .execute(db)
    .await?;
    Ok(project)
}

pub async fn named(db: impl PgExecutor<'_>, name: &str) -> Result<Option<i64>> {
    Ok(sqlx::query_scalar!("SELECT id FROM projects WHERE lower(name) = lower($1)", name.trim())
        .fetch_optional(db)
        .await?)
}

/// Returns false for someone who is a member already, and who keeps their role.
pub async fn add_member(
    db: impl PgExecutor<'_>,
    project: i64,
    user: i64,
    role: Role,
) -> Result<bool> {
    let insert = sqlx::query!(
        "INSERT INTO memberships VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        project,
        user,
        role as Role
    );
    Ok(insert.execute(db).await?.rows_affected() > 0)
}

/// No role takes them off the project. Their work stays. Returns their email address, if they were a member.
pub async fn set_role(
    db: &PgPool,
    project: i64,
    user: i64,
    role: Option<Role>,
) -> Result<Option<String>> {
    let query = sqlx::query_scalar!(
        "WITH changed AS (UPDATE memberships SET role = $3 WHERE project_id = $1 AND user_id = $2 AND $3::role IS NOT NULL RETURNING user_id),
              removed AS (DELETE FROM memberships WHERE project_id = $1 AND user_id = $2 AND $3::role IS NULL RETURNING user_id)
         SELECT email FROM users WHERE id IN (TABLE changed UNION TABLE removed)",
        project,
        user,
        role as Option<Role>
    );
    Ok(query.fetch_optional(db).await?)
}

/// The user's projects, or just the one named.
pub async fn memberships(
    db: impl PgExecutor<'_>,
    user: i64,
    only: Option<i64>,
) -> Result<Vec<Membership>> {
    let query = sqlx::query_as!(
        Membership,
        r#"SELECT p.id, p.name, m.role AS "role: Role" FROM memberships m JOIN projects p ON p.id = m.project_id
           WHERE m.user_id = $1 AND p.id = coalesce($2, p.id) ORDER BY lower(p.name)"#,
        user,
        only
    );
    Ok(query.fetch_all(db).await?)
}

pub struct Member {
    pub id: i64,
    pub name: String,
    pub email: String,
    pub role: Role,
    pub is_active: bool,
}

pub async fn members(db: &PgPool, project: i64) -> Result<Vec<Member>> {
    let query = sqlx::query_as!(
        Member,
        r#"SELECT u.id, u.name, u.email, u.is_active, m.role AS "role: Role" FROM memberships m JOIN users u ON u.id = m.user_id
           WHERE m.project_id = $1 ORDER BY m.role DESC, lower(u.name)"#,
        project
    );
    Ok(query.fetch_all(db).await?)
}
