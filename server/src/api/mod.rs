//! The JSON API. `static/openapi.json` describes it, and a test holds the two together.

mod projects;
mod reference;
mod tasks;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};

use crate::App;
use crate::web::upload::LARGEST_UPLOAD_GB;
use crate::web::{export, imports, sound};

/// Requests below this path are known by their token, and never by a cookie.
pub const ROOT: &str = "/api/v1";

pub fn router() -> Router<App> {
    let routes = Router::new()
        .route("/projects", get(projects::list).post(projects::create))
        .route(
            "/projects/{project}/imports",
            post(projects::import).layer(DefaultBodyLimit::max(LARGEST_UPLOAD_GB << 30)),
        )
        .route("/projects/{project}/imports/{import}", get(projects::import_state))
        .route("/projects/{project}/imports/{import}/problems.csv", get(imports::problems))
        .route("/projects/{project}/metrics", get(projects::metrics))
        .route("/projects/{project}/export", get(export::download))
        .route("/projects/{project}/tasks/next", post(tasks::next))
        .route("/passes/{pass}/check", post(tasks::check))
        .route("/passes/{pass}/fill", post(tasks::fill))
        .route("/passes/{pass}/submit", post(tasks::submit))
        .route("/passes/{pass}/skip", post(tasks::skip))
        .route("/clips/{clip}/audio", get(sound::audio));
    Router::new().route("/api", get(reference::page)).nest(ROOT, routes)
}
