//! The adaptive pipeline's jobs: hearing a clip with the hidden recognisers, and weighing its judgments.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use copilot::consensus::{Arbiter, Weighed};
use graphile_worker::{IntoTaskHandlerResult, TaskHandler, WorkerContext};
use recognizer::{Evidence, Opinion, WHISPER, Whisper};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use transcript::consensus::{Dial, Network, Next, Record, Voice};

use super::pipeline::{Judged, settle};
use super::{Urgency, advance};
use crate::error::Result;
use crate::help::Assistant;
use crate::jobs::backlog::ClipJob;
use crate::jobs::recognize::heard_clip;
use crate::store::judges;
use crate::store::plans::{self, HeardText, State};
use crate::store::references::{Made, Source};
use crate::store::tasks::{self, Purpose};
use crate::{App, jobs};

const MOST_VARIANTS: usize = 4;
const RETRY_AFTER: Duration = Duration::from_secs(600);
/// Whisper takes 300 MB, so it is unloaded this long after its last clip.
const WHISPER_KEPT: Duration = Duration::from_secs(30);

/// Notes what the recognisers hear in a clip that has or needs a reference.
#[derive(Serialize, Deserialize)]
pub struct Listen {
    pub clip: i64,
}

impl ClipJob for Listen {
    const BUNDLE: &'static str = "listen_bundle";
    const PRIORITY: i16 = Urgency::Backlog as i16;

    fn of(clip: i64) -> Self {
        Self { clip }
    }
}

impl TaskHandler for Listen {
    const IDENTIFIER: &'static str = "listen";

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        self.listen(&jobs::app(&context)).await
    }
}

impl Listen {
    async fn listen(self, app: &App) -> Result<()> {
        let (clip, case) =
            (heard_clip(app, self.clip).await?, plans::case(&app.db, self.clip).await?);
        let Some(posteriors) = app.objects.clip_evidence(&clip).await? else { return Ok(()) };
        let recognizer = posteriors.recognizer.clone();
        let text = app.help.threads.background(|| Ok(Evidence::new(posteriors).text())).await?;
        plans::add_heard_text(&app.db, clip.id, &HeardText { recognizer, text, confidence: None })
            .await?;
        let is_adaptive = case.is_live && case.state.is_some() && case.blind_passes.is_none();
        let is_heard = plans::heard_texts(&app.db, clip.id)
            .await?
            .iter()
            .any(|heard| heard.recognizer == WHISPER);
        if is_adaptive
            && !is_heard
            && clip.is_english
            && plans::get(&app.db, clip.project_id).await?.uses_whisper
            && let Some(whisper) = whisper(app).await
        {
            let samples = app.objects.samples(&clip.audio).await?;
            let Opinion { text, confidence } =
                app.help.threads.background(move || whisper.transcribe(&samples)).await?;
            let heard =
                HeardText { recognizer: WHISPER.into(), text, confidence: Some(confidence) };
            plans::add_heard_text(&app.db, clip.id, &heard).await?;
        }
        Ok(())
    }
}

/// The plan goes on without a model that does not load, since each try holds up its decisions.
async fn whisper(app: &App) -> Option<Arc<Whisper>> {
    /// The model while anything holds it, and when it last failed to load.
    static LOADED: Mutex<(Weak<Whisper>, Option<Instant>)> = Mutex::const_new((Weak::new(), None));
    let (model, failed) = &mut *LOADED.lock().await;
    let load = async {
        let folder = app.help.models.folder(WHISPER).await?;
        app.help.threads.background(move || Whisper::load(&folder)).await
    };
    let whisper = match model.upgrade() {
        Some(whisper) => whisper,
        None if failed.is_some_and(|at| at.elapsed() < RETRY_AFTER) => return None,
        None => {
            let loaded = load.await.inspect_err(|error| {
                tracing::warn!("going on without Whisper: {error:#}");
                *failed = Some(Instant::now());
            });
            Arc::new(loaded.ok()?)
        }
    };
    *model = Arc::downgrade(&whisper);
    let held = whisper.clone();
    tokio::spawn(async move {
        tokio::time::sleep(WHISPER_KEPT).await;
        drop(held);
    });
    Some(whisper)
}

/// Decides between accepting, another judge and selection. It does not wait for Whisper.
#[derive(Serialize, Deserialize)]
pub struct Weigh {
    pub clip: i64,
}

impl TaskHandler for Weigh {
    const IDENTIFIER: &'static str = "weigh";

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        self.decide(&jobs::app(&context)).await
    }
}

impl Weigh {
    async fn decide(self, app: &App) -> Result<()> {
        let clip = heard_clip(app, self.clip).await?;
        let assistant = app.assistant(&clip).await?;
        let mut transaction = app.db.begin().await?;
        let db = &mut *transaction;
        let case = plans::lock_case(db, clip.id).await?;
        let is_waiting = tasks::unfinished(db, clip.id, Purpose::Reference).await? > 0;
        if !case.is_live || case.state != Some(State::Collecting) || is_waiting {
            return Ok(());
        }
        let (judged, mut people) = (Judged::of(db, clip.id).await?, Vec::new());
        for version in &judged.blind {
            let scored = judges::scored(&mut *db, case.project, version.annotator_id).await?;
            let record: Record = scored.iter().map(|scored| scored.record).sum();
            people.push((version.text.clone(), record.rating()));
        }
        let heard = plans::heard_texts(&mut *db, clip.id).await?;
        let step = plans::get(&mut *db, case.project).await?.quality_dial;
        let dial = Dial::new(step as u8).unwrap_or_default();
        let weigh = move || weigh(&assistant, clip.is_english, &people, &heard, dial);
        match app.help.threads.background(weigh).await? {
            (Next::Judge, _) => {
                tasks::add(db, case.project, case.clip, Purpose::Reference).await?;
            }
            (Next::Select, network) if network.variants(2).len() > 1 => {
                let variants = network.variants(MOST_VARIANTS);
                plans::begin_selection(db, case.clip, &network.consensus(), &variants).await?;
                advance(&app.db, db, case.clip).await?;
            }
            (_, network) => {
                let (consensus, passes) = (&network.consensus(), &judged.passes());
                let made = Made { source: Source::Consensus, consensus, passes, decided_by: None };
                settle(app, db, &case, &judged, &made).await?;
            }
        }
        Ok(transaction.commit().await?)
    }
}

/// `people` are texts with their writers' ratings.
fn weigh(
    assistant: &Assistant,
    is_english: bool,
    people: &[(String, f32)],
    heard: &[HeardText],
    dial: Dial,
) -> anyhow::Result<(Next, Network)> {
    let hearing = assistant.context().hearing;
    let people = people.iter().map(|(text, rating)| Voice::person(text, *rating));
    let hidden =
        heard.iter().filter_map(|heard| Some(Voice::recognizer(&heard.text, heard.confidence?)));
    let (voices, arbiter) = (people.chain(hidden).collect::<Vec<_>>(), Arbiter::shipped()?);
    let mut weighed = if is_english {
        arbiter.weigh(hearing, &voices)?
    } else {
        Weighed::by_votes(hearing, &voices)
    };
    let next = weighed.next(dial);
    if is_english && next != Next::Judge {
        arbiter.finish(assistant.copilot.pretrained(), &mut weighed.network)?;
    }
    Ok((next, weighed.network))
}
