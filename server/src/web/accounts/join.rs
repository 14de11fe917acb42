//! Joining by invitation.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::Response;

use super::password::{self, SHORTEST_PASSWORD};
use super::session::Visit;
use super::{AccountForm, Ways, used_up};
use crate::App;
use crate::error::{Error, Result};
use crate::store::accounts::{self, Invitation, NewUser, User};
use crate::store::{audit, credentials, projects};
use crate::web::page::{Frame, render, render_rejected};

const LONGEST_EMAIL: usize = 254;

#[derive(Template)]
#[template(path = "accounts/join.html")]
struct JoinPage {
    frame: Frame,
    token: String,
    invitation: Invitation,
    form: AccountForm,
    provider: Option<String>,
    error: Option<String>,
}

impl JoinPage {
    async fn new(
        app: &App,
        doors: Ways,
        user: Option<User>,
        token: String,
        form: AccountForm,
    ) -> Result<Self> {
        let invitation = accounts::invitation(&app.db, &token).await?.ok_or_else(used_up)?;
        // The first lead always makes an account, even from a browser that is in the demo.
        let frame =
            Frame { user: user.filter(|_| invitation.project_id.is_some()), ..Frame::default() };
        Ok(Self { frame, token, invitation, form, provider: doors.provider_name(), error: None })
    }
}

pub async fn page(
    State(app): State<App>,
    doors: Ways,
    user: Option<User>,
    Path(token): Path<String>,
) -> Result<Response> {
    render(JoinPage::new(&app, doors, user, token, AccountForm::default()).await?)
}

pub async fn submit(
    State(app): State<App>,
    doors: Ways,
    visit: Visit,
    user: Option<User>,
    Path(token): Path<String>,
    Form(form): Form<AccountForm>,
) -> Result<Response> {
    let page = JoinPage::new(&app, doors, user, token, form).await?;
    let join = async {
        if let Some(user) = &page.frame.user {
            return admit(&app, &visit, &page.token, Entrant::Known(user.id)).await;
        }
        let (AccountForm { name, email, .. }, hash) =
            (&page.form, password::hash(&page.form.password).await?);
        let user = NewUser { email: email.trim(), name, password_hash: Some(&hash) };
        admit(&app, &visit, &page.token, Entrant::New { user, identity: None }).await
    };
    match join.await {
        Err(Error::Invalid(error)) => render_rejected(JoinPage { error: Some(error), ..page }),
        joined => joined,
    }
}

pub enum Entrant<'a> {
    Known(i64),
    New { user: NewUser<'a>, identity: Option<&'a str> },
}

/// Uses up the invitation, and signs the person in.
pub async fn admit(
    app: &App,
    visit: &Visit,
    token: &str,
    entrant: Entrant<'_>,
) -> Result<Response> {
    let mut db = app.db.begin().await?;
    let invitation = accounts::invitation(&mut *db, token).await?.ok_or_else(used_up)?;
    let user = match entrant {
        Entrant::Known(user) => user,
        Entrant::New { user, identity } => {
            let email = user.email;
            if email.len() > LONGEST_EMAIL
                || email.contains(char::is_whitespace)
                || !email.trim_matches('@').contains('@')
                // The demo's and imported people's addresses end so.
                || email.to_lowercase().ends_with(".invalid")
            {
                return Err(Error::invalid("That is not an email address."));
            }
            let user = accounts::create_user(
                &mut *db,
                NewUser { name: projects::checked_name(user.name)?, ..user },
            )
            .await?;
            credentials::set_identity(&mut *db, user, identity).await.map(|()| user)?
        }
    };
    match invitation.project_id {
        Some(project)
            if !projects::add_member(&mut *db, project, user, invitation.role).await? =>
        {
            return Err(Error::invalid(
                "You are in this project already. The link stays valid for someone else.",
            ));
        }
        Some(_) => {}
        None => accounts::make_owner(&mut db, user).await?,
    }
    accounts::use_invitation(&mut db, token, user).await?;
    let detail = format!("as {}", invitation.role.key());
    audit::record(&mut *db, Some(user), invitation.project_id, "joined", &detail).await?;
    db.commit().await?;
    let next = invitation.project_id.map_or("/".into(), |project| format!("/projects/{project}"));
    visit.sign_in(app, user, "signed in", &next).await
}
