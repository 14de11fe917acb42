//! Deleting a clip or a project for good, after a page that says what will go.

use askama::Template;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Form, Router};
use serde::Deserialize;

use super::access::{Lead, Member};
use super::page::{self, Frame, render, render_rejected, to_tab};
use crate::App;
use crate::error::{Error, Result};
use crate::jobs::purge;
use crate::store::analysis::progress::{self, Progress};
use crate::store::analysis::totals::Changes;
use crate::store::analysis::{facts, queue};
use crate::store::audit;
use crate::store::deletion::{self, Doomed};

pub fn router() -> Router<App> {
    Router::new()
        .route("/projects/{project}/clips/{clip}/delete", get(confirm_clip).post(delete_clip))
        .route("/projects/{project}/delete", get(confirm_project).post(delete_project))
}

#[derive(Template)]
#[template(path = "delete_clip.html")]
struct ClipPage {
    frame: Frame,
    id: i64,
    clip: Doomed,
}

async fn confirm_clip(
    State(app): State<App>,
    Lead(lead): Lead,
    Path((project, id)): Path<(i64, i64)>,
) -> Result<Response> {
    render(ClipPage {
        frame: lead.frame("clips"),
        id,
        clip: deletion::doomed(&app.db, project, id).await?,
    })
}

#[derive(Deserialize)]
struct Confirmation {
    /// What is to go, by name.
    name: String,
}

async fn delete_clip(
    State(app): State<App>,
    Lead(lead): Lead,
    Path((project, id)): Path<(i64, i64)>,
    Form(Confirmation { name }): Form<Confirmation>,
) -> Result<Response> {
    let mut db = app.db.begin().await?;
    queue::lock(&mut db, project).await?;
    let Doomed { clips, name: own_name, .. } = deletion::doomed(&mut *db, project, id).await?;
    if name.split_whitespace().ne(own_name.split_whitespace()) {
        return Err(Error::invalid("That is not this clip's name. Nothing was deleted."));
    }
    let mut changes = Changes::default();
    for fact in facts::on_clips(&mut db, &clips).await?.values() {
        changes.add(fact, -1.0);
    }
    changes.apply(&mut db, project).await?;
    deletion::delete_clips(&mut db, &clips).await?;
    purge::request(&app, &mut db, None).await?;
    audit::record(&mut *db, Some(lead.user.id), Some(project), "deleted a clip", &own_name).await?;
    db.commit().await?;
    Ok(to_tab(project, "clips"))
}

#[derive(Template)]
#[template(path = "settings/delete.html")]
struct ProjectPage {
    frame: Frame,
    name: String,
    progress: Progress,
    error: Option<String>,
}

impl ProjectPage {
    async fn new(app: &App, lead: &Member, error: Option<String>) -> Result<Self> {
        let progress = progress::progress(&app.db, lead.project.id).await?;
        Ok(Self { frame: lead.frame("settings"), name: lead.project.name.clone(), progress, error })
    }
}

async fn confirm_project(State(app): State<App>, Lead(lead): Lead) -> Result<Response> {
    render(ProjectPage::new(&app, &lead, None).await?)
}

async fn delete_project(
    State(app): State<App>,
    Lead(lead): Lead,
    Form(Confirmation { name }): Form<Confirmation>,
) -> Result<Response> {
    let project = &lead.project;
    if name.trim() != project.name {
        let error = "That is not this project's name. Nothing was deleted.".into();
        return render_rejected(ProjectPage::new(&app, &lead, Some(error)).await?);
    }
    let mut db = app.db.begin().await?;
    deletion::close_project(&mut db, project.id).await?;
    purge::request(&app, &mut db, Some(project.id)).await?;
    audit::record(
        &mut *db,
        Some(lead.user.id),
        Some(project.id),
        "deleted the project",
        &project.name,
    )
    .await?;
    db.commit().await?;
    Ok(Redirect::to("/").into_response())
}
