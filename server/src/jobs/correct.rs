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
    crate::store::settings::require_english(&app.db, project, "Autocorrection").await?;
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
            let correct = move || {
                let guide = &assistant.guide;
                let correction =
                    assistant.copilot.correct(&guide.for_models(&text), &assistant.context())?;
                Ok(guide.conform("", &guide.from_models(&correction.text, &text), ""))
            };
            let corrected = app.help.threads.background(correct).await?;
            corrections::add(&app.db, run, &transcript, &corrected, &version).await?;
        }
    }
}
