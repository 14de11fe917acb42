//! Transcribing through the API: whole texts, where the editor sends its edit log.

use axum::Json;
use axum::extract::State;
use copilot::conformed;
use serde::Deserialize;
use serde_json::{Value, json};
use transcript::log::{self, Action, Event, Source};
use transcript::token::code_points;

use crate::error::{Error, Result};
use crate::store::clips;
use crate::store::passes::{self, Pass, Report};
use crate::web::access::{OwnPass, Transcriber};
use crate::web::editor::help::{self, CheckRequest};
use crate::work::{self, Revision};
use crate::{App, plans};

const MOST_GAPS: usize = 20;

async fn text_and_length(app: &App, pass: &Pass) -> Result<(String, usize)> {
    let (events, mut text) = (passes::events(&app.db, pass.id).await?, String::new());
    log::apply(&mut text, &events)?;
    Ok((text, events.len()))
}

pub async fn next(State(app): State<App>, Transcriber(member): Transcriber) -> Result<Json<Value>> {
    let Some(pass) = work::next(&app, member.project.id, member.user.id).await? else {
        return Ok(Json(json!({ "task": null })));
    };
    let (clip, (text, _), variants) = tokio::try_join!(
        clips::clip(&app.db, pass.clip_id),
        text_and_length(&app, &pass),
        plans::variants(&app, &pass)
    )?;
    let variants: Vec<String> = variants
        .into_iter()
        .map(|parts| parts.into_iter().map(|part| part.text).collect())
        .collect();
    Ok(Json(json!({ "task": {
        "pass": pass.id,
        "clip": clip.id,
        "name": clip.name,
        "seconds": audio::seconds(clip.audio.length()),
        "audio": format!("{}/clips/{}/audio", super::ROOT, clip.id),
        "mode": pass.mode,
        "text": text,
        "variants": variants,
    } })))
}

pub async fn check(
    app: State<App>,
    pass: OwnPass,
    request: Json<CheckRequest>,
) -> Result<Json<Value>> {
    let Json(mut review) = help::check(app, pass, request).await?;
    Ok(Json(
        json!({ "flags": review["flags"].take(), "speech_left": !review["speechLeft"].is_null(), "basis": review["basis"].take() }),
    ))
}

#[derive(Deserialize)]
pub struct FillRequest {
    text: String,
    #[serde(default)]
    swapped: Vec<String>,
}

pub async fn fill(
    State(app): State<App>,
    OwnPass(pass): OwnPass,
    Json(FillRequest { text, swapped }): Json<FillRequest>,
) -> Result<Json<Value>> {
    let (_, assistant) = help::assistant(&app, &pass, &text).await?;
    help::checked(&swapped.concat())?;
    let gaps = assistant.guide.gaps(&text);
    if gaps.len() > MOST_GAPS || swapped.len() > gaps.len() {
        return Err(Error::Invalid(format!(
            "A text has at most {MOST_GAPS} gaps, and \"swapped\" at most one entry for each."
        )));
    }
    let fill = move || {
        let plain = assistant.guide.for_models(&text);
        let offer = |gap: usize| {
            let candidates =
                assistant.copilot.offer(&plain, &swapped, gap, &assistant.context())?;
            Ok(
                json!({ "start": code_points(&text, gap), "candidates": conformed(candidates, &text, gap..gap + 1, &assistant.guide) }),
            )
        };
        Ok(json!({ "gaps": gaps.into_iter().map(offer).collect::<anyhow::Result<Vec<_>>>()? }))
    };
    app.help.threads.interactive(fill).await.map(Json)
}

#[derive(Deserialize)]
pub struct Submit {
    text: String,
    #[serde(default)]
    active_ms: u64,
}

pub async fn submit(
    State(app): State<App>,
    OwnPass(pass): OwnPass,
    Json(Submit { text, active_ms }): Json<Submit>,
) -> Result<Json<Value>> {
    let (old, base) = text_and_length(&app, &pass).await?;
    let edit = (old != text).then(|| Action::Edit {
        start: 0,
        end: old.chars().count(),
        text,
        source: Source::Typed,
    });
    let events = edit.into_iter().map(|action| Event { at: active_ms, action }).collect();
    work::submit(&app, &pass, &Revision { base, events }).await?;
    Ok(Json(json!({})))
}

#[derive(Deserialize)]
pub struct Skip {
    report: Option<Report>,
}

pub async fn skip(
    State(app): State<App>,
    OwnPass(pass): OwnPass,
    Json(Skip { report }): Json<Skip>,
) -> Result<Json<Value>> {
    work::skip(&app, &pass, &Revision { base: 0, events: Vec::new() }, report).await?;
    Ok(Json(json!({})))
}
