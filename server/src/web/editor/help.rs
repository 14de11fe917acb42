//! The co-pilot's endpoints. None of them returns the recogniser's text.

use axum::Json;
use axum::extract::State;
use copilot::Progress;
use serde::Deserialize;
use serde_json::{Value, json};
use transcript::MAX_TEXT_BYTES;
use transcript::log::{self, Event, Highlight, LogError};
use transcript::stages::swapped;
use transcript::token::byte_offset;

use crate::App;
use crate::error::{Error, Result};
use crate::help::Assistant;
use crate::help::wire::FlagJson;
use crate::store::clips::{self, Clip};
use crate::web::access::OwnPass;

async fn assistant(app: &App, OwnPass(pass): OwnPass, text: &str) -> Result<(Clip, Assistant)> {
    if !pass.is_helped {
        return Err(Error::Forbidden);
    }
    if text.len() > MAX_TEXT_BYTES {
        return Err(LogError::TooLong.into());
    }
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
    pass: OwnPass,
    Json(CheckRequest { text, caret }): Json<CheckRequest>,
) -> Result<Json<Value>> {
    let (clip, assistant) = assistant(&app, pass, &text).await?;
    let caret =
        caret.map(|caret| byte_offset(&text, caret).ok_or(LogError::OutsideText)).transpose()?;
    let basis = match (&clip.recognizer, &clip.recognizer_text) {
        (Some(_), _) => "audio",
        (None, Some(_)) => "recognizer_text",
        (None, None) => "text",
    };
    let check = move || {
        let progress = caret.map_or(Progress::Finished, |caret| Progress::Typing { caret });
        let review = assistant.copilot.check(&text, progress, &assistant.context())?;
        Ok(json!({
            "flags": FlagJson::all(&text, &review.flags),
            "speechLeft": review.speech_left.then(|| json!({ "seconds": review.speech_left_at })),
            "basis": basis,
            "audioPending": clip.recognizer.is_none() && !clip.recognition_failed,
        }))
    };
    app.help.threads.interactive(check).await.map(Json)
}

#[derive(Deserialize)]
pub struct FillRequest {
    /// The whole log, which says what each gap was swapped for.
    events: Vec<Event>,
    /// The gap that the annotator is at.
    gap: usize,
}

/// Answers with no candidates where the question mark is no gap.
pub async fn fill(
    State(app): State<App>,
    pass: OwnPass,
    Json(FillRequest { events, gap }): Json<FillRequest>,
) -> Result<Json<Value>> {
    let mut text = String::new();
    log::apply(&mut text, &events)?;
    let (_, assistant) = assistant(&app, pass, &text).await?;
    let gap = byte_offset(&text, gap).ok_or(LogError::OutsideText)?;
    let fill = move || {
        let candidates =
            assistant.copilot.offer(&text, &swapped(&events)?, gap, &assistant.context())?;
        Ok(json!({ "candidates": candidates }))
    };
    app.help.threads.interactive(fill).await.map(Json)
}

#[derive(Deserialize)]
pub struct SuggestRequest {
    text: String,
    highlight: Highlight,
    /// The annotator has tried to submit, so missing words may run to the end of the clip.
    finished: bool,
}

/// What could stand in place of a highlighted word. Trans-Filler answers, as if asked by a gap.
pub async fn suggest(
    State(app): State<App>,
    pass: OwnPass,
    Json(request): Json<SuggestRequest>,
) -> Result<Json<Value>> {
    let SuggestRequest { text, highlight: Highlight { start, end, label, .. }, finished } = request;
    let (_, assistant) = assistant(&app, pass, &text).await?;
    let span = log::bytes(&text, start, end)?;
    let suggest = move || {
        let candidates =
            assistant.copilot.suggest(&text, span, label, finished, &assistant.context())?;
        Ok(json!({ "candidates": candidates }))
    };
    app.help.threads.interactive(suggest).await.map(Json)
}
