//! A simulated annotator. It types a scripted first pass, and then answers the real co-pilot.

use std::ops::Range;

use copilot::Progress;
use graphile_worker::{IntoTaskHandlerResult, TaskHandler, WorkerContext};
use serde::{Deserialize, Serialize};
use transcript::align::{align, regions};
use transcript::log::{Action, Event, Highlight, HighlightKind, Source};
use transcript::stages::swapped;
use transcript::token::{Kind, Token, code_points, fold, tokens, words};

use crate::error::Result;
use crate::help::Assistant;
use crate::jobs::recognize::heard_clip;
use crate::store::passes;
use crate::work::{self, Revision};
use crate::{App, jobs};

const MILLISECONDS_AN_ACTION: u64 = 1_500;
/// The chance that it asks the filler, and does not mend a highlighted word itself.
const ASKS_FILLER: f32 = 0.5;

#[derive(Serialize, Deserialize)]
pub struct Simulate {
    pub pass: i64,
    pub annotator: i64,
    /// The chance that it acts on a highlight.
    pub diligence: f32,
    pub typed: String,
    /// What it hears when it listens again.
    pub said: String,
}

impl TaskHandler for Simulate {
    const IDENTIFIER: &'static str = "simulate";

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        self.work(&jobs::app(&context)).await
    }
}

#[derive(Default)]
struct Editor {
    text: String,
    events: Vec<Event>,
}

impl Editor {
    fn log(&mut self, action: Action) {
        self.events
            .push(Event { at: (self.events.len() as u64 + 1) * MILLISECONDS_AN_ACTION, action });
    }

    fn edit(&mut self, span: Range<usize>, text: &str, source: Source) {
        let (start, end) = (code_points(&self.text, span.start), code_points(&self.text, span.end));
        self.text.replace_range(span, text);
        self.log(Action::Edit { start, end, text: text.into(), source });
    }
}

impl Simulate {
    async fn work(self, app: &App) -> Result<()> {
        let pass = passes::own(&app.db, self.pass, self.annotator).await?;
        if pass.state != passes::State::Open {
            return Ok(());
        }
        let clip = heard_clip(app, pass.clip_id).await?;
        let (assistant, milliseconds) = (app.assistant(&clip).await?, clip.audio.milliseconds());
        let events =
            app.help.threads.background(move || self.transcribe(&assistant, milliseconds)).await?;
        work::submit(app, &pass, &Revision { base: 0, events }).await
    }

    fn transcribe(&self, assistant: &Assistant, milliseconds: u64) -> anyhow::Result<Vec<Event>> {
        let (copilot, context) = (&assistant.copilot, assistant.context());
        let mut rng = fastrand::Rng::with_seed(self.said.len() as u64);
        let mut editor = Editor::default();
        editor.log(Action::Played { from: 0, to: milliseconds });
        editor.edit(0..0, &self.typed, Source::Typed);
        let flags = copilot.check(&self.typed, Progress::Finished, &context)?.flags;
        let place = |byte| code_points(&self.typed, byte);
        let shown = flags.iter().map(|flag| Highlight {
            start: place(flag.span.start),
            end: place(flag.span.end),
            label: flag.label,
            kind: HighlightKind::Doubt,
        });
        editor.log(Action::Highlights { shown: shown.collect() });

        let only_words = |text| {
            tokens(text)
                .into_iter()
                .filter(|token| token.kind == Kind::Word)
                .collect::<Vec<Token>>()
        };
        let (typed, said) = (only_words(&self.typed), only_words(&self.said));
        // From the end, so that the places of earlier errors stay as they are.
        for error in regions(&align(&words(&self.typed), &words(&self.said))).into_iter().rev() {
            let span = match &typed[error.typed.clone()] {
                [] => error
                    .typed
                    .start
                    .checked_sub(1)
                    .map_or(0..0, |before| typed[before].span.end..typed[before].span.end),
                wrong => wrong[0].span.start..wrong[wrong.len() - 1].span.end,
            };
            let is_flagged = flags
                .iter()
                .any(|flag| flag.span.start <= span.end + 1 && span.start <= flag.span.end);
            if !is_flagged || rng.f32() >= self.diligence {
                continue;
            }
            let right =
                said[error.other].iter().map(|token| token.text).collect::<Vec<_>>().join(" ");
            let space = if span.is_empty() { " " } else { "" };
            if right.is_empty() {
                editor.edit(span.start.saturating_sub(1)..span.end, "", Source::Typed);
            } else if rng.f32() < ASKS_FILLER {
                editor.edit(span.clone(), &format!("{space}?"), Source::Typed);
                let gap = span.start + space.len();
                let candidates =
                    copilot.offer(&editor.text, &swapped(&editor.events)?, gap, &context)?;
                let choice =
                    candidates.iter().find(|candidate| fold(candidate) == fold(&right)).cloned();
                editor.log(Action::Offer { start: code_points(&editor.text, gap), candidates });
                editor.edit(
                    gap..gap + 1,
                    choice.as_ref().unwrap_or(&right),
                    if choice.is_some() { Source::Fill } else { Source::Typed },
                );
            } else {
                editor.edit(span, &format!("{space}{right}"), Source::Typed);
            }
        }
        Ok(editor.events)
    }
}
