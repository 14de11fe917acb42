//! Projects, their imports and their metrics.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::Deserialize;

use crate::App;
use crate::analysis::summary::{self, Summary};
use crate::error::Result;
use crate::jobs::import;
use crate::store::accounts::User;
use crate::store::imports::{self, Import};
use crate::store::projects::{self, Membership, Role};
use crate::web::access::{Analyst, Lead};
use crate::web::upload::Upload;

pub async fn list(State(app): State<App>, user: User) -> Result<Json<Vec<Membership>>> {
    projects::memberships(&app.db, user.id, None).await.map(Json)
}

#[derive(Deserialize)]
pub struct NewProject {
    name: String,
}

pub async fn create(
    State(app): State<App>,
    user: User,
    Json(NewProject { name }): Json<NewProject>,
) -> Result<(StatusCode, Json<Membership>)> {
    let id = projects::create_for(&app.db, user.id, &name).await?;
    Ok((StatusCode::CREATED, Json(Membership { id, name: name.trim().into(), role: Role::Lead })))
}

pub async fn import(
    State(app): State<App>,
    Lead(lead): Lead,
    Upload(plan): Upload,
) -> Result<(StatusCode, Json<Import>)> {
    let id = crate::web::imports::add(&app, lead.project.id, &plan).await?;
    import::request(&app, lead.project.id, id, &plan).await?;
    Ok((StatusCode::ACCEPTED, Json(imports::get(&app.db, lead.project.id, id).await?)))
}

pub async fn import_state(
    State(app): State<App>,
    _: Lead,
    Path((project, id)): Path<(i64, i64)>,
) -> Result<Json<Import>> {
    imports::get(&app.db, project, id).await.map(Json)
}

pub async fn metrics(
    State(app): State<App>,
    Analyst(member): Analyst,
) -> Result<Json<Vec<Summary>>> {
    summary::of(&app.db, member.project.id).await.map(Json)
}
