//! Keeps scores and totals current as work, references and style change.
//!
//! Whatever changes a clip only queues it. A job then works out its facts afresh, and adds the
//! difference to the totals, so a submit neither scores nor waits for another.

pub mod cohorts;
pub mod facts;
pub mod scoring;
pub mod summary;

use std::collections::HashMap;

use graphile_worker::{IntoTaskHandlerResult, TaskHandler, WorkerContext, WorkerOptions};
use serde::{Deserialize, Serialize};
use sqlx::{PgConnection, PgPool};

use crate::error::Result;
use crate::store::analysis::totals::Changes;
use crate::store::analysis::{self as store, queue, work};
use crate::store::{corrections, passes, settings};
use crate::{App, jobs};

/// Clips in one transaction.
const BATCH: i64 = 50;
/// Annotators may be waiting for the other quick jobs.
const PRIORITY: i16 = 1;

/// The clips, all of one project, have a new submission, a new reference or new metadata.
pub async fn clips_changed(pool: &PgPool, db: &mut PgConnection, clips: &[i64]) -> Result<()> {
    match queue::add(db, clips).await? {
        Some(project) => {
            jobs::enqueue(pool, db, Analyze { project }, jobs::in_a_moment(PRIORITY)).await
        }
        None => Ok(()),
    }
}

/// The project's style guide has changed.
pub async fn guide_changed(pool: &PgPool, db: &mut PgConnection, project: i64) -> Result<()> {
    queue::add_project(db, project).await?;
    request(pool, db, project).await
}

pub fn jobs(options: WorkerOptions) -> WorkerOptions {
    options.define_job::<Analyze>()
}

#[derive(Serialize, Deserialize)]
struct Analyze {
    project: i64,
}

async fn request(pool: &PgPool, db: &mut PgConnection, project: i64) -> Result<()> {
    jobs::enqueue(pool, db, Analyze { project }, jobs::at_priority(PRIORITY)).await
}

impl TaskHandler for Analyze {
    const IDENTIFIER: &'static str = "analyze";

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        catch_up(&jobs::app(&context), self.project).await.map(drop)
    }
}

/// Scores one batch of the project's queue, and returns whether that was all. A job takes the rest.
pub async fn catch_up(app: &App, project: i64) -> Result<bool> {
    let mut transaction = app.db.begin().await?;
    queue::lock(&mut transaction, project).await?;
    let clips = queue::take(&mut transaction, project, BATCH).await?;
    if clips.is_empty() {
        return Ok(true);
    }
    analyze(app, &mut transaction, project, &clips).await?;
    corrections::rescore(&mut transaction, &clips).await?;
    let is_done = queue::length(&mut *transaction, project, 1).await? == 0;
    if !is_done {
        request(&app.db, &mut transaction, project).await?;
    }
    transaction.commit().await?;
    Ok(is_done)
}

async fn analyze(app: &App, db: &mut PgConnection, project: i64, clips: &[i64]) -> Result<()> {
    let guide = std::sync::Arc::new(settings::guide(&mut *db, project).await?);
    let old = store::facts::on_clips(db, clips).await?;
    let (mut changes, mut changed) = (Changes::default(), Vec::new());
    let mut cohorts = cohorts::Cohorts::new(app, project);
    for clip in work::on_clips(db, project, clips).await? {
        if clip.work.is_empty() {
            continue;
        }
        let mut logs = HashMap::new();
        for work in &clip.work {
            if clip.reference.is_some() && work.kind.has_raw() && work.help[0] > 0 {
                logs.insert(work.submission_id, passes::events(&mut *db, work.pass_id).await?);
            }
        }
        let guide = guide.clone();
        let derive = move || (facts::of(&clip, &logs, &guide), clip);
        let ((facts, said), clip) =
            tokio::task::spawn_blocking(derive).await.map_err(anyhow::Error::from)?;
        let of_clip = cohorts.of(db, &clip, said).await?;
        for mut fact in facts {
            fact.cohorts.clone_from(&of_clip);
            let old = old.get(&fact.submission_id);
            if old != Some(&fact) {
                old.inspect(|old| changes.add(old, -1.0));
                changes.add(&fact, 1.0);
                changed.push(fact);
            }
        }
    }
    store::facts::put(db, project, &changed).await?;
    changes.apply(db, project).await
}
