//! Trains a project's own model from its gold and transcripts.

use std::time::Duration;

use anyhow::Context;
use copilot::train::{Plan, Update};
use graphile_worker::{IntoTaskHandlerResult, JobSpec, TaskHandler, WorkerContext};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::help::threads;
use crate::store::models;
use crate::{App, training};

#[derive(Serialize, Deserialize)]
pub struct Train {
    project: i64,
    model: i64,
}

pub async fn request(app: &App, project: i64) -> Result<()> {
    crate::store::settings::require_english(&app.db, project, "Training").await?;
    let material = models::material(&app.db, project, training::MOST_CLIPS).await?;
    training::check(&material.iter().map(|clip| &clip.speaker[..]).collect::<Vec<_>>())
        .map_err(|error| Error::Invalid(format!("{error}.")))?;
    let mut transaction = app.db.begin().await?;
    let model = models::begin(&mut *transaction, project).await?;
    super::enqueue(&app.db, &mut transaction, Train { project, model }, JobSpec::default()).await?;
    Ok(transaction.commit().await?)
}

impl TaskHandler for Train {
    const IDENTIFIER: &'static str = "train";

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        let app = super::app(&context);
        match self.train(&app).await {
            Err(error) => models::fail(&app.db, self.model, &format!("{error:#}")).await,
            done => done,
        }
    }
}

impl Train {
    async fn train(&self, app: &App) -> Result<()> {
        let (ids, clips) = training::project_clips(&app.db, &app.objects, self.project).await?;
        let shipped = app.help.shipped.wait().await.clone();
        let plan = Plan {
            start: Some(shipped.clone()),
            checkpoints: Some(training::checkpoints(&app.data, &format!("model-{}", self.model))?),
            ..Plan::default()
        };
        // Its own pool, since on a shared one a recognition could wait behind all of it.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(crate::cores())
            .start_handler(|_| threads::yield_to_other_threads())
            .build();
        let pool = pool.map_err(anyhow::Error::from)?;
        let (sender, progress) = tokio::sync::watch::channel(("starting", 0.0));
        // When the server stops, the receiver goes, and that ends the training.
        let observe = move |update: Update| {
            sender.send((update.stage, update.done)).context("the server is stopping")
        };
        let training = threads::run(&pool, move || training::run(&shipped, clips, &plan, &observe));
        tokio::pin!(training);
        let trained = loop {
            if let Ok(trained) = tokio::time::timeout(Duration::from_secs(1), &mut training).await {
                break trained?;
            }
            let (stage, done) = *progress.borrow();
            models::report_progress(&app.db, self.model, stage, done).await?;
        };
        trained.store(&app.db, &app.objects, self.project, Some(self.model), &ids).await.map(drop)
    }
}
