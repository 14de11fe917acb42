//! A project's members, and invitations to it.

use askama::Template;
use axum::extract::{Path, State};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Form, Router};
use serde::Deserialize;

use super::access::{Lead, Member};
use super::accounts::session::Visit;
use super::page::{self, Frame, render, to_tab};
use crate::App;
use crate::error::{Error, Result};
use crate::store::accounts::{self, INVITATION_DAYS, OpenInvitation};
use crate::store::audit;
use crate::store::projects::{self, Role};

const MOST_INVITATIONS: usize = 500;

pub fn router() -> Router<App> {
    Router::new()
        .route(
            "/projects/{project}/people",
            get(async |State(app): State<App>, Lead(lead): Lead| {
                people(&app, &lead, Vec::new()).await
            })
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
    /// Who each is for, and the link. Shown once: only their hashes are stored.
    new_links: Vec<(String, String)>,
}

async fn people(app: &App, lead: &Member, new_links: Vec<(String, String)>) -> Result<Response> {
    render(PeoplePage {
        frame: lead.frame("people"),
        me: lead.user.id,
        members: projects::members(&app.db, lead.project.id).await?,
        invitations: accounts::open_invitations(&app.db, lead.project.id).await?,
        new_links,
    })
}

#[derive(Deserialize)]
struct InvitationForm {
    role: Role,
    /// A line for each person.
    #[serde(default)]
    note: String,
}

async fn invite(
    State(app): State<App>,
    Lead(lead): Lead,
    visit: Visit,
    Form(form): Form<InvitationForm>,
) -> Result<Response> {
    // Columns pasted from a spreadsheet come parted by tabs.
    let lines = form.note.replace('\t', " ");
    let mut notes = lines
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(projects::checked_name)
        .collect::<Result<Vec<_>>>()?;
    if notes.len() > MOST_INVITATIONS {
        return Err(Error::Invalid(format!("Invite at most {MOST_INVITATIONS} people at once.")));
    }
    notes.resize(notes.len().max(1), "");
    let (mut db, project, mut links) = (app.db.begin().await?, Some(lead.project.id), Vec::new());
    for note in notes {
        let token = accounts::invite(&mut *db, project, form.role, note).await?;
        let detail = format!("{note} as {}", form.role.key());
        audit::record(&mut *db, Some(lead.user.id), project, "invited", detail.trim()).await?;
        links.push((note.into(), format!("{}/join/{token}", visit.site)));
    }
    db.commit().await?;
    people(&app, &lead, links).await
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
    if let Some(email) = projects::set_role(&app.db, project, user, form.role).await? {
        let detail = format!("{email} to {}", form.role.map_or("none", Role::key));
        audit::record(&app.db, Some(lead.user.id), Some(project), "changed a role", &detail)
            .await?;
    }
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
