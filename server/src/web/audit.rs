//! The audit log's pages, and the layer that records plain actions. Handlers that have more to say
//! write their own entries.

use std::sync::{Arc, OnceLock};

use askama::Template;
use axum::Router;
use axum::extract::{MatchedPath, Query, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use axum::routing::get;
use serde::Deserialize;

use super::access::{Lead, Owner};
use super::page::{self, Frame, PAGE_ROWS, render};
use crate::App;
use crate::error::Result;
use crate::store::audit::{self, Entry};

/// By method, and route within a project. The API's routes count as the pages' do.
const ACTIONS: &[(&str, &str)] = &[
    ("GET export/file", "exported"),
    ("GET corrections.jsonl", "exported autocorrections"),
    ("POST corrections", "started autocorrection"),
    ("POST imports", "uploaded"),
    ("POST imports/{import}", "decided on an import"),
    ("POST invitations/{invitation}/withdraw", "withdrew an invitation"),
    ("POST settings", "changed the help settings"),
    ("POST settings/style", "changed the style guide"),
    ("POST settings/webhooks", "added a webhook"),
    ("POST settings/webhooks/{webhook}/remove", "removed a webhook"),
    ("POST models", "started training"),
    ("POST models/active", "switched models"),
    ("POST plan", "changed the plan"),
    ("POST plan/queue", "directed the queue"),
    ("POST plan/retired/{clip}/restore", "restored a retired clip"),
    ("POST judges", "changed the testing of judges"),
    ("POST judges/{user}", "changed a judge's standing"),
    ("POST test-items", "added test items"),
    ("POST test-items/{clip}/remove", "removed a test item"),
    ("POST review/{clip}", "reviewed a clip"),
    ("POST dashboard/work", "froze a period"),
    ("POST dashboard/work/{period}/thaw", "thawed a period"),
    ("POST dashboard/copilot", "changed the share without help"),
    ("POST dashboard/glossary", "added to the glossary"),
    ("POST dashboard/clips/{clip}", "corrected an error's cause"),
];

/// The user and the project, once an extractor has let them in.
#[derive(Clone, Default)]
pub struct Actor(pub Arc<OnceLock<(i64, i64)>>);

fn action(request: &Request) -> Option<&'static str> {
    let route = request.extensions().get::<MatchedPath>()?.as_str();
    let wanted = match route.split_once("/projects/{project}/")? {
        (crate::api::ROOT, "export") => (request.method().as_str(), "export/file"),
        (_, within) => (request.method().as_str(), within),
    };
    ACTIONS
        .iter()
        .find(|(known, _)| known.split_once(' ') == Some(wanted))
        .map(|(_, action)| *action)
}

pub async fn record(State(app): State<App>, mut request: Request, next: Next) -> Response {
    let Some(action) = action(&request) else { return next.run(request).await };
    let (actor, address) = (Actor::default(), request.uri().to_string());
    request.extensions_mut().insert(actor.clone());
    let response = next.run(request).await;
    if let Some(&(user, project)) = actor.0.get().filter(|_| response.status().as_u16() < 400)
        && let Err(error) =
            audit::record(&app.db, Some(user), Some(project), action, &address).await
    {
        tracing::error!(
            "the audit log lacks that user {user} {action} in project {project}: {error:#}"
        );
    }
    response
}

pub fn router() -> Router<App> {
    Router::new()
        .route("/audit", get(of_server))
        .route("/projects/{project}/audit", get(of_project))
}

#[derive(Deserialize)]
struct Paging {
    before: Option<i64>,
}

#[derive(Template)]
#[template(path = "audit.html")]
struct AuditPage {
    frame: Frame,
    entries: Vec<Entry>,
}

async fn show(app: &App, frame: Frame, Paging { before }: Paging) -> Result<Response> {
    let project = frame.project.as_ref().map(|project| project.id);
    render(AuditPage {
        frame,
        entries: audit::list(&app.db, project, before.unwrap_or(i64::MAX), PAGE_ROWS).await?,
    })
}

async fn of_server(
    State(app): State<App>,
    Owner(user): Owner,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    show(&app, Frame { user: Some(user), ..Frame::default() }, paging).await
}

async fn of_project(
    State(app): State<App>,
    Lead(lead): Lead,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    show(&app, lead.frame("settings"), paging).await
}
