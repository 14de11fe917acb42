//! The co-pilot's endpoints. None of them returns the recogniser's text.

use axum::Json;
use axum::extract::State;
use copilot::timing::word_times;
use copilot::{Progress, conformed};
use serde::Deserialize;
use serde_json::{Value, json};
use transcript::MAX_TEXT_BYTES;
use transcript::label::Label;
use transcript::log::{self, Event, LogError};
use transcript::stages::swapped;
use transcript::token::byte_offset;

use crate::App;
use crate::error::{Error, Result};
use crate::help::Assistant;
use crate::help::wire::{NoteJson, SpanJson};
use crate::store::clips::{self, Clip};
use crate::store::passes::Pass;
use crate::store::projects::Mode;
use crate::web::access::OwnPass;

pub fn checked(text: &str) -> Result<&str> {
    if text.len() > MAX_TEXT_BYTES { Err(LogError::TooLong.into()) } else { Ok(text) }
}

pub async fn assistant(app: &App, pass: &Pass, text: &str) -> Result<(Clip, Assistant)> {
    if !pass.is_helped {
        return Err(Error::Forbidden);
    }
    checked(text)?;
    let clip = clips::clip(&app.db, pass.clip_id).await?;
    let assistant = app.assistant(&clip).await?;
    Ok((clip, assistant))
}

#[derive(Deserialize)]
pub struct CheckRequest {
    text: String,
    /// None says that the text is finished.
    caret: Option<usize>,
}

pub async fn check(
    State(app): State<App>,
    OwnPass(pass): OwnPass,
    Json(CheckRequest { text, caret }): Json<CheckRequest>,
) -> Result<Json<Value>> {
    let (clip, assistant) = assistant(&app, &pass, &text).await?;
    let caret =
        caret.map(|caret| byte_offset(&text, caret).ok_or(LogError::OutsideText)).transpose()?;
    let basis = match (&clip.recognizer, &clip.recognizer_text) {
        (Some(_), _) => "audio",
        _ if !clip.is_english => "style",
        (None, Some(_)) => "recognizer_text",
        (None, None) => "text",
    };
    let check = move || {
        let progress = caret.map_or(Progress::Finished, |caret| Progress::Typing { caret });
        let context = assistant.context();
        let advice = assistant.copilot.advise(
            &text,
            progress,
            &assistant.guide,
            &context,
            &assistant.memory,
        )?;
        let evidence = context.hearing.evidence().filter(|_| !advice.notes.is_empty());
        let times =
            evidence.map(|evidence| word_times(&assistant.guide.for_models(&text), evidence));
        Ok(json!({
            "flags": NoteJson::all(&text, advice.notes, &times.unwrap_or_default()),
            "speechLeft": advice.speech_left.then(|| json!({ "seconds": advice.speech_left_at })),
            "basis": basis,
            "audioPending": clip.recognizer.is_none() && !clip.recognition_failed,
        }))
    };
    app.help.threads.interactive(check).await.map(Json)
}

#[derive(Deserialize)]
pub struct FillRequest {
    /// The log's edits, which say what each gap was swapped for.
    events: Vec<Event>,
    /// The gap that the annotator is at.
    gap: usize,
}

/// Answers with no candidates where the character is no gap.
pub async fn fill(
    State(app): State<App>,
    OwnPass(pass): OwnPass,
    Json(FillRequest { mut events, gap }): Json<FillRequest>,
) -> Result<Json<Value>> {
    let mut text = String::new();
    log::apply(&mut text, &events)?;
    let (_, assistant) = assistant(&app, &pass, &text).await?;
    let gap = log::bytes(&text, gap, gap.saturating_add(1))?;
    let fill = move || {
        let guide = &assistant.guide;
        guide.trade_gaps_in(&mut events);
        let candidates = assistant.copilot.offer(
            &guide.for_models(&text),
            &swapped(&events)?,
            gap.start,
            &assistant.context(),
        )?;
        Ok(json!({ "candidates": conformed(candidates, &text, gap, guide) }))
    };
    app.help.threads.interactive(fill).await.map(Json)
}

#[derive(Deserialize)]
pub struct Doubted {
    #[serde(flatten)]
    span: SpanJson,
    /// K asks for a draft word's alternatives in the confusion network.
    label: Label,
}

#[derive(Deserialize)]
pub struct SuggestRequest {
    text: String,
    highlight: Doubted,
    /// The annotator has tried to submit, so missing words may run to the end of the clip.
    finished: bool,
}

/// What could stand in place of a highlighted word. Trans-Filler answers, as if asked by a gap.
pub async fn suggest(
    State(app): State<App>,
    OwnPass(pass): OwnPass,
    Json(request): Json<SuggestRequest>,
) -> Result<Json<Value>> {
    let SuggestRequest { text, highlight: Doubted { span, label }, finished } = request;
    let (_, assistant) = assistant(&app, &pass, &text).await?;
    let span = span.bytes(&text)?;
    let suggest = move || {
        let (copilot, context, plain) =
            (&assistant.copilot, assistant.context(), assistant.guide.for_models(&text));
        let candidates = if label == Label::K && pass.mode == Mode::Draft {
            copilot
                .alternatives(&plain, span.clone(), &context)?
                .into_iter()
                .map(|(words, _)| words)
                .collect()
        } else {
            copilot.suggest(&plain, span.clone(), label, finished, &context)?
        };
        Ok(json!({ "candidates": conformed(candidates, &text, span, &assistant.guide) }))
    };
    app.help.threads.interactive(suggest).await.map(Json)
}

#[derive(Deserialize)]
pub struct TimesRequest {
    text: String,
    #[serde(flatten)]
    span: SpanJson,
}

/// When the words at a span are said. This is a listening aid, so unaided passes get it too.
pub async fn times(
    State(app): State<App>,
    OwnPass(pass): OwnPass,
    Json(TimesRequest { text, span }): Json<TimesRequest>,
) -> Result<Json<Value>> {
    let span = span.bytes(checked(&text)?)?;
    let assistant = app.assistant(&clips::clip(&app.db, pass.clip_id).await?).await?;
    let times = move || {
        let evidence = assistant.context().hearing.evidence();
        let times =
            evidence.map(|evidence| word_times(&assistant.guide.for_models(&text), evidence));
        Ok(json!({ "seconds": crate::help::wire::seconds(&times.unwrap_or_default(), &span) }))
    };
    app.help.threads.interactive(times).await.map(Json)
}
