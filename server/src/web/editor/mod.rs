//! The editor page, and the endpoints behind it.

mod draft;
pub mod help;
mod recording;
mod task;

use askama::Template;
use axum::extract::{DefaultBodyLimit, State};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Map, Value, json};

use super::access::Transcriber;
use super::page::{Frame, render};
use super::settings::style;
use crate::App;
use crate::error::Result;
use crate::store::accounts::{self, User};
use crate::store::passes::Report;
use crate::store::settings::{self, Style};

/// The whole log of the longest clip, typed while the server was away.
const LARGEST_REQUEST_BYTES: usize = 32 << 20;
const LARGEST_PREFERENCES_BYTES: usize = 256 << 10;

pub fn router() -> Router<App> {
    let preferences =
        post(save_preferences).layer(DefaultBodyLimit::max(LARGEST_PREFERENCES_BYTES));
    Router::new()
        .route("/passes/{pass}/revisions", post(task::save))
        .route("/passes/{pass}/submit", post(task::submit))
        .route("/passes/{pass}/skip", post(task::skip))
        .route("/passes/{pass}/recut", post(recording::recut))
        .route("/passes/{pass}/fill", post(help::fill))
        .layer(DefaultBodyLimit::max(LARGEST_REQUEST_BYTES))
        .route("/preferences", preferences)
        .route("/projects/{project}/transcribe", get(page))
        .route("/projects/{project}/next", post(task::next))
        .route("/projects/{project}/reopen", post(task::reopen))
        .route("/passes/{pass}", get(task::show))
        .route("/passes/{pass}/upcoming", post(task::upcoming))
        .route("/passes/{pass}/comments", post(task::comment))
        .route("/passes/{pass}/speaker", post(recording::set_speaker))
        .route("/passes/{pass}/replace", post(recording::replace))
        .route("/passes/{pass}/check", post(help::check))
        .route("/passes/{pass}/suggest", post(help::suggest))
        .route("/passes/{pass}/times", post(help::times))
        .route("/passes/{pass}/draft", get(draft::start))
        .route("/passes/{pass}/visit", post(draft::visit))
}

#[derive(Template)]
#[template(path = "editor/page.html")]
struct EditorPage {
    frame: Frame,
    project: i64,
    preferences: Value,
    guidelines: String,
    rules: Vec<String>,
}

async fn page(State(app): State<App>, Transcriber(member): Transcriber) -> Result<Response> {
    let (Style { guide, guidelines, .. }, preferences) = tokio::try_join!(
        settings::style(&app.db, member.project.id),
        accounts::preferences(&app.db, member.user.id)
    )?;
    let (frame, project) = (member.frame("transcribe"), member.project.id);
    render(EditorPage { frame, project, preferences, guidelines, rules: style::rules(&guide) })
}

/// Only the person's own editor reads these, so the server keeps them as they come.
async fn save_preferences(
    State(app): State<App>,
    user: User,
    Json(changed): Json<Map<String, Value>>,
) -> Result<Json<Value>> {
    accounts::change_preferences(&app.db, user.id, &changed.into(), LARGEST_PREFERENCES_BYTES)
        .await?;
    Ok(Json(json!({})))
}
