//! The dashboards. Each page answers one question with a [`report::Report`]: a few sentences, and
//! tables that draw their own charts and download as CSV.

mod chart;
mod clip;
mod errors;
mod fairness;
mod format;
mod groups;
mod help;
mod link;
mod material;
mod overview;
mod people;
mod report;
mod submissions;
mod table;
mod view;
mod work;

use axum::Router;
use axum::routing::{get, post};

use crate::App;

pub fn router() -> Router<App> {
    let pages = Router::new()
        .route("/", get(overview::page))
        .route("/people", get(people::everyone))
        .route("/people/{person}", get(people::person))
        .route("/work", get(work::page).post(work::freeze))
        .route("/work/{period}/thaw", post(work::thaw))
        .route("/copilot", get(help::page).post(help::set_share))
        .route("/errors", get(errors::page))
        .route("/glossary", post(errors::add_to_glossary))
        .route("/fairness", get(fairness::page))
        .route("/material", get(material::page))
        .route("/submissions", get(submissions::page))
        .route("/clips/{clip}", get(clip::page).post(clip::correct_cause));
    Router::new()
        .nest("/projects/{project}/dashboard", pages)
        .route("/projects/{project}/me", get(people::own))
}
