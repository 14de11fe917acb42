//! Who did how much in a period, and periods that are frozen.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use sqlx::{PgConnection, PgPool};

use super::totals::{self, Cut, Total, Wanted};
use super::{Basis, Kind, Period, queue};
use crate::error::{Error, Result};

#[derive(Serialize, Deserialize)]
pub struct Ledger {
    /// By person.
    pub totals: Vec<Total>,
    /// Each person's milliseconds of audio that were submitted in the period, and are open again.
    pub reopened_ms: BTreeMap<i64, i64>,
}

pub async fn ledger(
    db: &mut PgConnection,
    project: i64,
    period: Period,
    people: Option<&[i64]>,
) -> Result<Ledger> {
    let (cut, kinds, bases) = (Cut::Person, Kind::ALL, Basis::ALL);
    let wanted = Wanted { project, period, cut, keys: people, kinds, bases, step: None };
    let totals = totals::get(&mut *db, wanted).await?;
    let reopened = sqlx::query!(
        r#"SELECT p.annotator_id, sum((c.end_frame - c.start_frame) * 1000 / $4::int)::bigint AS "milliseconds!"
           FROM passes p JOIN submissions s ON s.pass_id = p.id AND s.version = 1 JOIN clips c ON c.id = p.clip_id
           WHERE p.state = 'open' AND s.project_id = $1 AND (s.submitted_at AT TIME ZONE 'UTC')::date BETWEEN $2 AND $3 GROUP BY 1"#,
        project,
        period.first,
        period.last,
        audio::RATE as i32
    );
    let reopened = reopened.fetch_all(db).await?.into_iter();
    Ok(Ledger { totals, reopened_ms: reopened.map(|r| (r.annotator_id, r.milliseconds)).collect() })
}

pub struct Frozen {
    pub id: i64,
    pub first_day: NaiveDate,
    pub last_day: NaiveDate,
    pub frozen_by: String,
    pub frozen_at: DateTime<Utc>,
}

impl Frozen {
    pub fn period(&self) -> Period {
        Period { first: self.first_day, last: self.last_day }
    }
}

/// The latest first.
pub async fn frozen(db: impl sqlx::PgExecutor<'_>, project: i64) -> Result<Vec<Frozen>> {
    let query = sqlx::query_as!(
        Frozen,
        "SELECT f.id, first_day, last_day, u.name AS frozen_by, frozen_at FROM frozen_periods f JOIN users u ON u.id = f.frozen_by
         WHERE project_id = $1 ORDER BY first_day DESC",
        project
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn frozen_ledger(db: &PgPool, id: i64) -> Result<Ledger> {
    let query = sqlx::query_scalar!(
        r#"SELECT ledger AS "ledger: Json<Ledger>" FROM frozen_periods WHERE id = $1"#,
        id
    );
    Ok(query.fetch_one(db).await?.0)
}

/// Frozen periods never overlap, so that no work is paid twice.
pub async fn freeze(db: &PgPool, project: i64, period: Period, lead: i64) -> Result<()> {
    let mut transaction = db.begin().await?;
    queue::lock(&mut transaction, project).await?;
    let others = frozen(&mut *transaction, project).await?;
    if let Some(other) = others.iter().find(|other| other.period().within(period).days() > 0) {
        return Err(Error::Invalid(format!(
            "This overlaps the frozen period from {} to {}.",
            other.first_day, other.last_day
        )));
    }
    let ledger = ledger(&mut transaction, project, period, None).await?;
    sqlx::query!(
        "INSERT INTO frozen_periods (project_id, first_day, last_day, frozen_by, ledger) VALUES ($1, $2, $3, $4, $5::jsonb)",
        project, period.first, period.last, lead, Json(ledger) as _
    )
    .execute(&mut *transaction)
    .await?;
    Ok(transaction.commit().await?)
}

pub async fn thaw(db: &PgPool, project: i64, id: i64) -> Result<()> {
    sqlx::query!("DELETE FROM frozen_periods WHERE project_id = $1 AND id = $2", project, id)
        .execute(db)
        .await?;
    Ok(())
}
