//! Keeps scores current as work, references and style change.

use graphile_worker::WorkerOptions;
use sqlx::{PgConnection, PgPool};

use crate::error::Result;
use crate::store::{analysis, corrections};

/// The clip has a new submission or a new reference.
pub async fn clip_changed(_pool: &PgPool, db: &mut PgConnection, clip: i64) -> Result<()> {
    analysis::rescore(db, clip).await?;
    corrections::rescore(db, clip).await
}

/// The project's style guide has changed.
pub async fn guide_changed(_pool: &PgPool, _db: &mut PgConnection, _project: i64) -> Result<()> {
    Ok(())
}

pub fn jobs(options: WorkerOptions) -> WorkerOptions {
    options
}
