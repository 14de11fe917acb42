//! Downloads of a project's work.

use axum::Router;
use axum::extract::State;
use axum::response::Response;
use axum::routing::get;

use super::access::Analyst;
use super::page::download;
use crate::App;
use crate::formats::export;

pub fn router() -> Router<App> {
    Router::new().route("/projects/{project}/export.jsonl", get(export))
}

async fn export(State(app): State<App>, Analyst(member): Analyst) -> Response {
    download(&member.project.name, "stages", export::stages(app.db, member.project.id))
}
