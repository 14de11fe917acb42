//! The editor's endpoints for long recordings: bounds, speakers, and find and replace.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};
use transcript::token::find;

use super::help::checked;
use super::task::task;
use crate::App;
use crate::error::{Error, Result};
use crate::help::wire::SpanJson;
use crate::recording::{self, Recut};
use crate::store::projects::checked_name;
use crate::store::{passes, segments};
use crate::web::access::OwnPass;
use crate::work::Revision;

#[derive(Deserialize)]
pub struct RecutRequest {
    #[serde(flatten)]
    revision: Revision,
    recut: Recut,
}

pub async fn recut(
    State(app): State<App>,
    OwnPass(pass): OwnPass,
    Json(request): Json<RecutRequest>,
) -> Result<Json<Value>> {
    let pass = recording::recut(&app, &pass, &request.revision, request.recut).await?;
    Ok(Json(json!({ "task": task(&app, &pass).await? })))
}

#[derive(Deserialize)]
pub struct Speaker {
    speaker: String,
}

pub async fn set_speaker(
    State(app): State<App>,
    OwnPass(pass): OwnPass,
    Json(Speaker { speaker }): Json<Speaker>,
) -> Result<Json<Value>> {
    if pass.state != passes::State::Open {
        return Err(Error::Conflict);
    }
    let speaker = (!speaker.trim().is_empty()).then(|| checked_name(&speaker)).transpose()?;
    segments::set_speaker(&app.db, pass.clip_id, speaker).await?;
    Ok(Json(json!({ "speaker": speaker })))
}

#[derive(Deserialize)]
pub struct ReplaceRequest {
    /// As it stands in the editor, which changes it itself so that this can be undone.
    text: String,
    phrase: String,
    /// None only counts.
    replacement: Option<String>,
}

pub async fn replace(
    State(app): State<App>,
    OwnPass(pass): OwnPass,
    Json(request): Json<ReplaceRequest>,
) -> Result<Json<Value>> {
    let ReplaceRequest { text, phrase, replacement } = request;
    let here = SpanJson::all(checked(&text)?, find(&text, checked_name(&phrase)?));
    let [places, segments] =
        recording::replace(&app, &pass, &phrase, replacement.as_deref()).await?;
    Ok(Json(json!({ "here": here, "elsewhere": places, "segments": segments })))
}
