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
use crate::store::clips::{self, Counts, Listed};
use crate::store::imports::{self, Import, State as Stage};

pub fn router() -> Router<App> {
    Router::new().route("/projects/{project}/clips", get(list))
}

#[derive(Template)]
#[template(path = "clips.html")]
struct ClipsPage {
    frame: Frame,
    counts: Counts,
    models_status: Option<String>,
    clips: Vec<Listed>,
    after: i64,
    imports: Vec<Import>,
    has_import_root: bool,
}

async fn list(
    State(app): State<App>,
    Lead(lead): Lead,
    Query(Paging { after }): Query<Paging>,
) -> Result<Response> {
    render(ClipsPage {
        frame: lead.frame("clips"),
        counts: clips::counts(&app.db, lead.project.id).await?,
        models_status: app.help.status(),
        clips: clips::list(&app.db, lead.project.id, after, PAGE_ROWS).await?,
        after,
        imports: imports::list(&app.db, lead.project.id, None).await?,
        has_import_root: app.access.import_root.is_some(),
    })
}
