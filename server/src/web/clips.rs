//! A project's clips, and the form that brings more.

use askama::Template;
use axum::Router;
use axum::extract::{Query, State};
use axum::response::Response;
use axum::routing::get;

use super::access::Lead;
use super::page::{self, Frame, PAGE_ROWS, Paging, render};
use super::upload::LARGEST_UPLOAD_GB;
use crate::App;
use crate::error::Result;
use crate::store::analysis::progress::{self, Progress};
use crate::store::clip_list::{self, Listed};
use crate::store::imports::{self, Import, State as Stage};

pub fn router() -> Router<App> {
    Router::new().route("/projects/{project}/clips", get(list))
}

#[derive(Template)]
#[template(path = "clips.html")]
struct ClipsPage {
    frame: Frame,
    progress: Progress,
    name: String,
    models_status: Option<String>,
    clips: Vec<Listed>,
    after: i64,
    imports: Vec<Import>,
    has_import_root: bool,
}

#[derive(serde::Deserialize)]
struct Search {
    #[serde(default)]
    name: String,
}

async fn list(
    State(app): State<App>,
    Lead(lead): Lead,
    Query(Paging { after }): Query<Paging>,
    Query(Search { name }): Query<Search>,
) -> Result<Response> {
    render(ClipsPage {
        frame: lead.frame("clips"),
        progress: progress::progress(&app.db, lead.project.id).await?,
        models_status: app.help.status(),
        clips: clip_list::list(&app.db, lead.project.id, name.trim(), after, PAGE_ROWS).await?,
        name,
        after,
        imports: imports::list(&app.db, lead.project.id, None).await?,
        has_import_root: app.access.import_root.is_some(),
    })
}
