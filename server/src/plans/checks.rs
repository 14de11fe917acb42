//! Checks each submission: how it came about, how it compares with the reference, and how likely it
//! is to hold errors.

use copilot::{Context, Progress, Sensitivity, Settings};
use graphile_worker::{IntoTaskHandlerResult, TaskHandler, WorkerContext};
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;
use transcript::consensus::{Conduct, Record};

use super::Urgency;
use crate::error::Result;
use crate::help::Assistant;
use crate::jobs::backlog::ClipJob;
use crate::jobs::recognize::heard_clip;
use crate::store::plans::{self, Version};
use crate::store::references::{self, Source};
use crate::store::tasks::Purpose;
use crate::store::{clips, judges, passes, settings};
use crate::{App, jobs};

/// Brings the checks of the clip's passes up to date. A pick in selection is no transcription, and
/// has none. Returns whether the clip has new work for a reviewer, and so for [`Doubt`].
pub async fn check(db: &mut PgConnection, clip: i64) -> Result<bool> {
    let reference = references::current(&mut *db, clip).await?;
    let needs_review = reference.is_none() && plans::case(&mut *db, clip).await?.state.is_none();
    let reference = reference.filter(|reference| reference.source != Source::Reviewed);
    let clip = clips::clip(&mut *db, clip).await?;
    let mut has_new_work = false;
    for version in plans::versions(&mut *db, clip.id).await? {
        let against = reference.as_ref().map(|reference| reference.id);
        let is_due = version.purpose != Purpose::Selection && !version.is_reopened;
        if !is_due || judges::is_checked(db, version.pass, version.submission, against).await? {
            continue;
        }
        let guide = settings::guide(&mut *db, clip.project_id).await?;
        let events = passes::events(&mut *db, version.pass).await?;
        let (reference, milliseconds) = (reference.clone(), clip.audio.milliseconds());
        let measure = move || {
            let errors = reference
                .as_ref()
                .map(|reference| guide.compare(&reference.scored(), &version.text).errors());
            let text = reference.as_ref().map(|reference| &*reference.text);
            Conduct::of(&events, milliseconds, text).map(|conduct| (conduct, errors))
        };
        let (conduct, errors) =
            tokio::task::spawn_blocking(measure).await.map_err(anyhow::Error::from)??;
        let record = errors.map(|errors| Record::new(errors.total() as f32, errors.words as f32));
        judges::save_check(db, version.submission, &conduct, against.zip(record)).await?;
        has_new_work = true;
    }
    Ok(needs_review && has_new_work)
}

/// Has Trans-Checker read a clip's submitted texts, for the order of review.
#[derive(Serialize, Deserialize)]
pub struct Doubt {
    clip: i64,
}

impl ClipJob for Doubt {
    const BUNDLE: &'static str = "doubt_bundle";
    const PRIORITY: i16 = Urgency::Review as i16;

    fn of(clip: i64) -> Self {
        Self { clip }
    }
}

impl TaskHandler for Doubt {
    const IDENTIFIER: &'static str = "doubt";

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        self.doubt(&jobs::app(&context)).await
    }
}

impl Doubt {
    async fn doubt(self, app: &App) -> Result<()> {
        let clip = heard_clip(app, self.clip).await?;
        for Version { pass, text, .. } in plans::versions(&app.db, clip.id).await? {
            let assistant = app.assistant(&clip).await?;
            let errors = app.help.threads.background(move || expected_errors(&assistant, &text));
            judges::save_expected_errors(&app.db, pass, errors.await?).await?;
        }
        Ok(())
    }
}

fn expected_errors(assistant: &Assistant, text: &str) -> anyhow::Result<f32> {
    let context = assistant.context();
    let settings = Settings { sensitivity: Sensitivity::High, ..context.settings };
    let text = assistant.guide.for_models(text);
    let review =
        assistant.copilot.check(&text, Progress::Finished, &Context { settings, ..context })?;
    let flagged: f32 = review.flags.iter().map(|flag| flag.probability).sum();
    Ok(flagged + f32::from(review.speech_left))
}
