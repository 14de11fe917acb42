//! A project's members, and invitations to it.

use askama::Template;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, header};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Form, Router};
use serde::Deserialize;

use super::access::{Lead, Member};
use super::page::{self, Frame, render, to_tab};
use crate::App;
use crate::error::{Error, Result};
use crate::store::accounts::{self, INVITATION_DAYS, OpenInvitation};
use crate::store::projects::{self, Role};

pub fn router() -> Router<App> {
    Router::new()
        .route(
            "/projects/{project}/people",
            get(async |State(app): State<App>, Lead(lead): Lead| people(&app, &lead, None).await)
                .post(invite),
        )
        .route("/projects/{project}/people/{user}", post(change_role))
        .route("/projects/{project}/invitations/{invitation}/withdraw", post(withdraw))
}

#[derive(Template)]
#[template(path = "people.html")]
struct PeoplePage {
    frame: Frame,
    me: i64,
    members: Vec<projects::Member>,
    invitations: Vec<OpenInvitation>,
    /// Shown once: only its hash is stored.
    new_link: Option<String>,
}

async fn people(app: &App, lead: &Member, new_link: Option<String>) -> Result<Response> {
    render(PeoplePage {
        frame: lead.frame("people"),
        me: lead.user.id,
        members: projects::members(&app.db, lead.project.id).await?,
        invitations: accounts::open_invitations(&app.db, lead.project.id).await?,
        new_link,
    })
}

#[derive(Deserialize)]
struct InvitationForm {
    role: Role,
    #[serde(default)]
    note: String,
}

async fn invite(
    State(app): State<App>,
    Lead(lead): Lead,
    headers: HeaderMap,
    Form(form): Form<InvitationForm>,
) -> Result<Response> {
    let note = if form.note.trim().is_empty() { "" } else { projects::checked_name(&form.note)? };
    let token = accounts::invite(&app.db, Some(lead.project.id), form.role, note).await?;
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let scheme = if page::is_secure(&headers) { "https" } else { "http" };
    people(&app, &lead, Some(format!("{scheme}://{host}/join/{token}"))).await
}

#[derive(Deserialize)]
struct RoleForm {
    /// None takes the person off the project.
    role: Option<Role>,
}

async fn change_role(
    State(app): State<App>,
    Lead(lead): Lead,
    Path((project, user)): Path<(i64, i64)>,
    Form(form): Form<RoleForm>,
) -> Result<Response> {
    if user == lead.user.id {
        return Err(Error::invalid(
            "Another lead has to change your role, so that the project is never left without one.",
        ));
    }
    projects::set_role(&app.db, project, user, form.role).await?;
    Ok(to_tab(project, "people"))
}

async fn withdraw(
    State(app): State<App>,
    _: Lead,
    Path((project, invitation)): Path<(i64, i64)>,
) -> Result<Response> {
    accounts::withdraw_invitation(&app.db, project, invitation).await?;
    Ok(to_tab(project, "people"))
}
