//! One job for each of very many clips. Every worker reads past all other waiting jobs each time it
//! looks for its own, so the clips wait in bundles, and a bundle opens when its worker runs dry.

use std::marker::PhantomData;

use graphile_worker::{IntoTaskHandlerResult, TaskHandler, WorkerContext};
use serde::{Deserialize, Serialize};
use sqlx::{PgConnection, PgPool};

use crate::error::Result;
use crate::store::clips;

const BUNDLE_CLIPS: usize = 200;

pub trait ClipJob: TaskHandler {
    /// The kind of job that a bundle is. It must have the same worker as this one.
    const BUNDLE: &'static str;
    /// Lower runs sooner.
    const PRIORITY: i16;

    fn of(clip: i64) -> Self;
}

#[derive(Serialize, Deserialize)]
pub struct Bundle<Job> {
    project: i64,
    clips: Vec<i64>,
    #[serde(skip)]
    job: PhantomData<Job>,
}

pub async fn add<Job: ClipJob>(
    pool: &PgPool,
    db: &mut PgConnection,
    project: i64,
    clips: &[i64],
) -> Result<()> {
    for clips in clips.chunks(BUNDLE_CLIPS) {
        let bundle = Bundle::<Job> { project, clips: clips.into(), job: PhantomData };
        super::enqueue(pool, db, bundle, super::at_priority(Job::PRIORITY + 1)).await?;
    }
    Ok(())
}

impl<Job: ClipJob> TaskHandler for Bundle<Job> {
    const IDENTIFIER: &'static str = Job::BUNDLE;

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        let pool = super::app(&context).db;
        let mut db = pool.begin().await?;
        for clip in clips::existing(&mut db, &self.clips).await? {
            super::enqueue(&pool, &mut db, Job::of(clip), super::at_priority(Job::PRIORITY))
                .await?;
        }
        Result::Ok(db.commit().await?)
    }
}
