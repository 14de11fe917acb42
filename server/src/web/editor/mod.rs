//! The editor page, and the endpoints that give it tasks and take its work.

mod help;

use askama::Template;
use axum::extract::{DefaultBodyLimit, State};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use transcript::token::UNCLEAR_TAG;

use super::access::{OwnPass, Transcriber};
use super::page::{Frame, render};
use crate::App;
use crate::error::Result;
use crate::jobs::recognize::{self, Priority};
use crate::store::passes::{self, Pass};
use crate::store::{clips, tasks};
use crate::work::{self, Revision};

/// This many clips from the one just taken are recognised ahead of the rest.
const TASKS_AWAITED: i64 = 4;
/// The whole log of the longest clip, typed while the server was away.
const LARGEST_REQUEST_BYTES: usize = 32 << 20;

pub fn router() -> Router<App> {
    Router::new()
        .route("/passes/{pass}/revisions", post(save))
        .route("/passes/{pass}/submit", post(submit))
        .route("/passes/{pass}/skip", post(skip))
        .route("/passes/{pass}/fill", post(help::fill))
        .layer(DefaultBodyLimit::max(LARGEST_REQUEST_BYTES))
        .route("/projects/{project}/transcribe", get(page))
        .route("/projects/{project}/next", post(next))
        .route(
            "/passes/{pass}",
            get(async |State(app): State<App>, OwnPass(pass): OwnPass| {
                task(&app, &pass).await.map(Json)
            }),
        )
        .route("/passes/{pass}/check", post(help::check))
        .route("/passes/{pass}/suggest", post(help::suggest))
}

#[derive(Template)]
#[template(path = "editor.html")]
struct EditorPage {
    frame: Frame,
    project: i64,
}

async fn page(Transcriber(member): Transcriber) -> Result<Response> {
    render(EditorPage { frame: member.frame("transcribe"), project: member.project.id })
}

async fn task(app: &App, pass: &Pass) -> Result<Value> {
    let (clip, events) =
        tokio::try_join!(clips::clip(&app.db, pass.clip_id), passes::events(&app.db, pass.id))?;
    Ok(json!({
        "pass": pass.id,
        "started": pass.started_at,
        "isOpen": pass.state == passes::State::Open,
        "name": clip.name,
        "clip": clip.id,
        "seconds": audio::seconds(clip.audio.frames.end - clip.audio.frames.start),
        "mode": pass.mode,
        "events": events,
    }))
}

/// The annotator's task, or if there is none, whether others hold some that may come back.
async fn next_task(app: &App, project: i64, annotator: i64) -> Result<Json<Value>> {
    let Some(pass) = passes::resume_or_claim(&app.db, project, annotator).await? else {
        return Ok(Json(
            json!({ "task": null, "reserved": tasks::any_reserved(&app.db, project, annotator).await? }),
        ));
    };
    let pass = passes::own(&app.db, pass, annotator).await?;
    for clip in tasks::unheard_from(&app.db, project, pass.task_id, TASKS_AWAITED).await? {
        recognize::request(&app.db, &mut *app.db.acquire().await?, clip, Priority::Awaited).await?;
    }
    Ok(Json(json!({ "task": task(app, &pass).await? })))
}

async fn next(State(app): State<App>, Transcriber(member): Transcriber) -> Result<Json<Value>> {
    next_task(&app, member.project.id, member.user.id).await
}

async fn save(
    State(app): State<App>,
    OwnPass(pass): OwnPass,
    Json(revision): Json<Revision>,
) -> Result<Json<Value>> {
    work::save(&app, &pass, &revision).await?;
    Ok(Json(json!({})))
}

async fn submit(
    State(app): State<App>,
    OwnPass(pass): OwnPass,
    Json(revision): Json<Revision>,
) -> Result<Json<Value>> {
    work::submit(&app, &pass, &revision).await?;
    next_task(&app, pass.project_id, pass.annotator_id).await
}

async fn skip(
    State(app): State<App>,
    OwnPass(pass): OwnPass,
    Json(revision): Json<Revision>,
) -> Result<Json<Value>> {
    work::skip(&app, &pass, &revision, None).await?;
    next_task(&app, pass.project_id, pass.annotator_id).await
}
