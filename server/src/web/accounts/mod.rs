//! Signing in and out, and all else to do with accounts.

mod administration;
mod join;
mod own;
mod password;
pub mod provider;
pub mod session;

use std::sync::Arc;

use askama::Template;
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Form, Router};
use axum_extra::extract::CookieJar;
use serde::Deserialize;

use super::access::SESSION_COOKIE;
use super::page::{Frame, render};
use crate::App;
use crate::demo::Link;
use crate::error::{Error, Result};
use crate::store::accounts;
use provider::Provider;
use session::Visit;

const LARGEST_FORM_BYTES: usize = 16 << 10;

/// The ways in besides a password.
struct Doors {
    demo_links: Vec<Link>,
    provider: Option<Provider>,
}

impl Doors {
    fn provider_name(&self) -> Option<String> {
        self.provider.as_ref().map(|provider| provider.name.clone())
    }
}

type Ways = Extension<Arc<Doors>>;

pub fn router(demo_links: Vec<Link>, provider: Option<Provider>) -> Router<App> {
    Router::new()
        .route("/sign-in", get(sign_in_page).post(sign_in))
        .route("/sign-in/provider", get(provider::depart))
        .route("/sign-in/provider/return", get(provider::come_back))
        .route("/sign-out", post(sign_out))
        .route("/join/{token}", get(join::page).post(join::submit))
        .route("/demo/{token}", get(enter_demo))
        .route("/reset/{token}", get(own::reset_page).post(own::reset))
        .route("/account", get(own::page).post(own::change_password))
        .route("/accounts", get(administration::page))
        .route("/accounts/{user}", post(administration::act))
        .layer(DefaultBodyLimit::max(LARGEST_FORM_BYTES))
        .layer(Extension(Arc::new(Doors { demo_links, provider })))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AccountForm {
    name: String,
    email: String,
    password: String,
    next: String,
}

#[derive(Template)]
#[template(path = "accounts/sign_in.html")]
struct SignInPage {
    frame: Frame,
    form: AccountForm,
    provider: Option<String>,
    error: Option<String>,
}

async fn sign_in_page(doors: Ways, Query(form): Query<AccountForm>) -> Result<Response> {
    render(SignInPage {
        frame: Frame::default(),
        form,
        provider: doors.provider_name(),
        error: None,
    })
}

async fn sign_in(
    State(app): State<App>,
    doors: Ways,
    visit: Visit,
    Form(form): Form<AccountForm>,
) -> Result<Response> {
    let (status, error) =
        match password::check(&app, form.email.trim(), &form.password, visit.client).await {
            Ok(Some(user)) => return visit.sign_in(&app, user, "signed in", &form.next).await,
            Ok(None) => (
                StatusCode::UNPROCESSABLE_ENTITY,
                "The email address or the password is wrong.".into(),
            ),
            Err(Error::TooMany(message)) => (StatusCode::TOO_MANY_REQUESTS, message),
            Err(error) => return Err(error),
        };
    let page = SignInPage {
        frame: Frame::default(),
        form,
        provider: doors.provider_name(),
        error: Some(error),
    };
    Ok((status, render(page)?).into_response())
}

async fn sign_out(State(app): State<App>, visit: Visit, cookies: CookieJar) -> Result<Response> {
    if let Some(cookie) = cookies.get(SESSION_COOKIE) {
        accounts::end_session(&app.db, cookie.value()).await?;
    }
    Ok(visit.with_cookie(SESSION_COOKIE, "", 0, Redirect::to("/sign-in")))
}

async fn enter_demo(
    State(app): State<App>,
    doors: Ways,
    visit: Visit,
    Path(token): Path<String>,
) -> Result<Response> {
    let link = doors.demo_links.iter().find(|link| link.token == token);
    let link = link.filter(|_| !visit.is_proxied).ok_or(Error::NotFound)?;
    visit
        .sign_in(&app, link.user, "opened a demo link", &format!("/projects/{}", link.project))
        .await
}

fn used_up() -> Error {
    Error::invalid("This link has been used, withdrawn or has expired. Ask for a new one.")
}
