//! Runs the recogniser on a clip, and stores the evidence.

use std::time::{Duration, Instant};

use graphile_worker::{IntoTaskHandlerResult, JobSpec, TaskHandler, WorkerContext};
use serde::{Deserialize, Serialize};
use sqlx::{PgConnection, PgPool};

use super::backlog::ClipJob;
use crate::App;
use crate::error::Result;
use crate::store::clips::{self, Clip};

const HURRIED_AGAIN_AFTER: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
pub struct Recognize {
    clip: i64,
}

impl ClipJob for Recognize {
    const BUNDLE: &'static str = "recognize_bundle";
    const PRIORITY: i16 = 0;

    fn of(clip: i64) -> Self {
        Self { clip }
    }
}

/// Someone has the clip, or is about to get it, so it goes before the backlog.
pub async fn hurry(pool: &PgPool, db: &mut PgConnection, clip: i64) -> Result<()> {
    let job_key = Some(format!("recognize-{clip}"));
    let spec = JobSpec { job_key, ..super::at_priority(Recognize::PRIORITY - 1) };
    super::enqueue(pool, db, Recognize { clip }, spec).await
}

/// Like [`hurry`], but asks only once for a clip that is ahead of several tasks in a row.
pub async fn hurry_once(app: &App, clip: i64) -> Result<()> {
    if app.help.hurried.get(&clip).is_none_or(|at| at.elapsed() > HURRIED_AGAIN_AFTER) {
        hurry(&app.db, &mut *app.db.acquire().await?, clip).await?;
        app.help.hurried.insert(clip, Instant::now());
    }
    Ok(())
}

impl TaskHandler for Recognize {
    const IDENTIFIER: &'static str = "recognize";

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        heard_clip(&super::app(&context), self.clip).await.map(drop)
    }
}

/// The clip, after recognising it if that is still to do. If the recogniser fails on it, the cause
/// is recorded, and the clip gets help from its text alone.
pub async fn heard_clip(app: &App, id: i64) -> Result<Clip> {
    let clip = clips::clip(&app.db, id).await?;
    let (name, recognizer) = match app.recognizer(&clip).await {
        Ok((name, _)) if clip.recognizer.as_ref() == Some(&name) => return Ok(clip),
        Ok(found) => found,
        Err(cause) => {
            clips::record_evidence(&app.db, &clip, "none", Some(&format!("{cause:#}"))).await?;
            return clips::clip(&app.db, id).await;
        }
    };
    let key = clip.audio.key();
    let recognize = async {
        if app.objects.evidence(&name, &key).await?.is_some() {
            return anyhow::Ok(None);
        }
        let samples = app.objects.samples(&clip.audio).await?;
        match app.help.threads.background(move || recognizer.recognize(&[&samples])).await {
            Ok(heard) => app.objects.put_evidence(&key, &heard[0]).await.map(|()| None),
            Err(cause) => Ok(Some(format!("{cause:#}"))),
        }
    };
    let error =
        app.help.recognitions.get_or_insert_async(&(name.clone(), key.clone()), recognize).await?;
    clips::record_evidence(&app.db, &clip, &name, error.as_deref()).await?;
    clips::clip(&app.db, id).await
}
