//! Autocorrects a project's transcripts. After an interruption it goes on where it stopped.

use graphile_worker::{IntoTaskHandlerResult, JobSpec, TaskHandler, WorkerContext};
use serde::{Deserialize, Serialize};

use super::recognize::heard_clip;
use crate::App;
use crate::error::Result;
use crate::store::corrections;

const BATCH: i64 = 200;

#[derive(Serialize, Deserialize)]
pub struct Correct {
    run: i64,
}

pub async fn request(app: &App, project: i64) -> Result<()> {
    let mut transaction = app.db.begin().await?;
    let run = corrections::begin(&mut *transaction, project).await?;
    super::enqueue(&app.db, &mut transaction, Correct { run }, JobSpec::default()).await?;
    Ok(transaction.commit().await?)
}

impl TaskHandler for Correct {
    const IDENTIFIER: &'static str = "correct";

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        let app = super::app(&context);
        let error = correct_all(&app, self.run).await.err().map(|error| format!("{error:#}"));
        corrections::finish(&app.db, self.run, error.as_deref()).await
    }
}

async fn correct_all(app: &App, run: i64) -> Result<()> {
    loop {
        let batch = corrections::remaining(&app.db, run, BATCH).await?;
        if batch.is_empty() {
            return Ok(());
        }
        for transcript in batch {
            let assistant = app.assistant(&heard_clip(app, transcript.clip_id).await?).await?;
            let (text, version) =
                (transcript.text.clone(), assistant.copilot.version().to_string());
            let correction = app
                .help
                .threads
                .background(move || assistant.copilot.correct(&text, &assistant.context()))
                .await?;
            corrections::add(&app.db, run, &transcript, &correction.text, &version).await?;
        }
    }
}
