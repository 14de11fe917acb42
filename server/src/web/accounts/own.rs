//! A person's own account: changing the password, or setting one from a reset link.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::Response;
use serde::Deserialize;

use super::password::{self, SHORTEST_PASSWORD};
use super::session::Visit;
use super::{Ways, used_up};
use crate::App;
use crate::error::{Error, Result};
use crate::store::accounts::{self, User};
use crate::store::administration::{self, Account};
use crate::store::credentials;
use crate::web::page::{Frame, render, render_rejected};

#[derive(Template)]
#[template(path = "accounts/own.html")]
struct OwnPage {
    frame: Frame,
    account: Account,
    is_lead: bool,
    provider: Option<String>,
    is_changed: bool,
    error: Option<String>,
}

impl OwnPage {
    async fn new(app: &App, doors: Ways, user: User) -> Result<Self> {
        Ok(Self {
            account: administration::account(&app.db, user.id).await?,
            is_lead: accounts::may_create_projects(&app.db, user.id).await?,
            frame: Frame { user: Some(user), ..Frame::default() },
            provider: doors.provider_name(),
            is_changed: false,
            error: None,
        })
    }
}

pub async fn page(State(app): State<App>, doors: Ways, user: User) -> Result<Response> {
    render(OwnPage::new(&app, doors, user).await?)
}

#[derive(Deserialize)]
pub struct PasswordForm {
    #[serde(default)]
    current: String,
    password: String,
}

pub async fn change_password(
    State(app): State<App>,
    doors: Ways,
    visit: Visit,
    user: User,
    Form(form): Form<PasswordForm>,
) -> Result<Response> {
    let page = OwnPage::new(&app, doors, user).await?;
    let change = async {
        let user = password::check(&app, &page.account.email, &form.current, visit.client).await?;
        let user = user.ok_or_else(|| Error::invalid("The current password is wrong."))?;
        let hash = password::hash(&form.password).await?;
        credentials::set_password(&mut *app.db.acquire().await?, user, &hash).await?;
        visit.sign_in(&app, user, "changed their password", "/").await
    };
    match change.await {
        Err(Error::Invalid(error)) => render_rejected(OwnPage { error: Some(error), ..page }),
        signed_in => {
            // The page says so itself, under the new session's cookie.
            let cookie = signed_in?.headers()[header::SET_COOKIE].clone();
            let mut response = render(OwnPage { is_changed: true, ..page })?;
            response.headers_mut().insert(header::SET_COOKIE, cookie);
            Ok(response)
        }
    }
}

#[derive(Template)]
#[template(path = "accounts/reset.html")]
struct ResetPage {
    frame: Frame,
    account: Account,
    error: Option<String>,
}

impl ResetPage {
    async fn new(app: &App, token: &str) -> Result<Self> {
        let user = credentials::reset_user(&app.db, token).await?.ok_or_else(used_up)?;
        Ok(Self {
            frame: Frame::default(),
            account: administration::account(&app.db, user).await?,
            error: None,
        })
    }
}

pub async fn reset_page(State(app): State<App>, Path(token): Path<String>) -> Result<Response> {
    render(ResetPage::new(&app, &token).await?)
}

/// The account may have been in the wrong hands, so every other way into it ends.
pub async fn reset(
    State(app): State<App>,
    visit: Visit,
    Path(token): Path<String>,
    Form(form): Form<PasswordForm>,
) -> Result<Response> {
    let page = ResetPage::new(&app, &token).await?;
    let hash = match password::hash(&form.password).await {
        Err(Error::Invalid(error)) => {
            return render_rejected(ResetPage { error: Some(error), ..page });
        }
        hash => hash?,
    };
    let mut db = app.db.begin().await?;
    let user = credentials::reset_user(&mut *db, &token).await?.ok_or_else(used_up)?;
    credentials::set_password(&mut db, user, &hash).await?;
    credentials::set_identity(&mut *db, user, None).await?;
    credentials::shut_out(&mut *db, user).await?;
    db.commit().await?;
    visit.sign_in(&app, user, "used a reset link", "/").await
}
