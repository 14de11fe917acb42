//! Finishes a deletion: a project's rows, and then whatever in the object store nothing uses any more.

use graphile_worker::{IntoTaskHandlerResult, JobSpec, TaskHandler, WorkerContext};
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;

use crate::error::Result;
use crate::store::deletion;
use crate::{App, uploads};

/// Clips in one transaction.
const BATCH: i64 = 500;

#[derive(Serialize, Deserialize)]
pub struct Purge {
    closed_project: Option<i64>,
}

pub async fn request(app: &App, db: &mut PgConnection, closed_project: Option<i64>) -> Result<()> {
    super::enqueue(&app.db, db, Purge { closed_project }, JobSpec::default()).await
}

impl TaskHandler for Purge {
    const IDENTIFIER: &'static str = "purge";

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        let app = super::app(&context);
        while !self.step(&app).await? {}
        Result::Ok(())
    }
}

impl Purge {
    /// Returns whether all is done. Objects go before the commit, so a crash leaves none behind.
    async fn step(&self, app: &App) -> Result<bool> {
        let mut db = app.db.begin().await?;
        deletion::lock_objects(&mut db).await?;
        let clips = match self.closed_project {
            Some(project) => deletion::some_clips(&mut db, project, BATCH).await?,
            None => Vec::new(),
        };
        deletion::delete_clips(&mut db, &clips).await?;
        if let Some(unused) = deletion::take_discarded(&mut db, BATCH).await? {
            app.objects.remove_unused(&unused).await?;
            db.commit().await?;
            return Ok(false);
        }
        if let Some(project) = self.closed_project {
            let belongings = deletion::delete_project(&mut db, project).await?;
            for version in &belongings.weights {
                app.objects.remove_weights(version).await?;
            }
            for name in &belongings.uploads {
                uploads::remove(app, name).await?;
            }
        }
        deletion::drop_jobs(&mut db, self.closed_project).await?;
        db.commit().await?;
        Ok(true)
    }
}
