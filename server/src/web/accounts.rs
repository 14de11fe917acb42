//! Signing in and out, and joining by invitation.

use std::sync::Arc;

use anyhow::anyhow;
use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash};
use askama::Template;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Form, Router};
use axum_extra::extract::CookieJar;
use serde::Deserialize;
use tokio::sync::Semaphore;

use super::access::SESSION_COOKIE;
use super::page::{Frame, is_secure, render, render_rejected};
use crate::App;
use crate::demo::Link;
use crate::error::{Error, Result};
use crate::store::accounts::{self, Invitation, NewUser, SESSION_DAYS, User};
use crate::store::projects;

const SHORTEST_PASSWORD: usize = 10;
const LONGEST_EMAIL: usize = 254;
/// Each hash takes 19 MB, so only a few run at once.
static HASHING: Semaphore = Semaphore::const_new(2);

pub fn router(demo_links: Vec<Link>) -> Router<App> {
    Router::new()
        .route("/sign-in", get(sign_in_page).post(sign_in))
        .route("/sign-out", post(sign_out))
        .route("/join/{token}", get(join_page).post(join))
        .route("/demo/{token}", get(enter_demo).layer(Extension(Arc::new(demo_links))))
}

async fn with_argon2<T: Send + 'static>(
    work: impl FnOnce(Argon2) -> Option<T> + Send + 'static,
) -> Result<Option<T>> {
    let _turn = HASHING.acquire().await.map_err(anyhow::Error::from)?;
    Ok(tokio::task::spawn_blocking(|| work(Argon2::default()))
        .await
        .map_err(anyhow::Error::from)?)
}

fn set_cookie(token: &str, days: i32, headers: &HeaderMap, next: &str) -> Response {
    let secure = if is_secure(headers) { "; Secure" } else { "" };
    let cookie = format!(
        "{SESSION_COOKIE}={token}; Path=/; HttpOnly; SameSite=Lax; Max-Age={}{secure}",
        days * 86_400
    );
    // Only a plain path, so that a crafted link cannot send someone to another site.
    let is_ours = next.starts_with('/')
        && !next.starts_with("//")
        && next.chars().all(|c| c.is_ascii_alphanumeric() || "/-.".contains(c));
    ([(header::SET_COOKIE, cookie)], Redirect::to(if is_ours { next } else { "/" })).into_response()
}

async fn start_session(app: &App, user: i64, headers: &HeaderMap, next: &str) -> Result<Response> {
    Ok(set_cookie(&accounts::start_session(&app.db, user).await?, SESSION_DAYS, headers, next))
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
    error: Option<String>,
}

async fn sign_in_page(Query(form): Query<AccountForm>) -> Result<Response> {
    render(SignInPage { frame: Frame::default(), form, error: None })
}

async fn sign_in(
    State(app): State<App>,
    headers: HeaderMap,
    Form(form): Form<AccountForm>,
) -> Result<Response> {
    let (known, password) =
        (accounts::credentials(&app.db, form.email.trim()).await?, form.password.clone());
    let verify = move |argon2: Argon2| match known
        .and_then(|known| Some((known.id, known.password_hash?)))
    {
        Some((user, hash)) => argon2
            .verify_password(password.as_bytes(), &PasswordHash::new(&hash).ok()?)
            .ok()
            .map(|()| user),
        // The same work for an unknown address, so that timing does not tell which exist.
        None => argon2.hash_password(password.as_bytes()).ok().and(None),
    };
    match with_argon2(verify).await? {
        Some(user) => start_session(&app, user, &headers, &form.next).await,
        None => render_rejected(SignInPage {
            frame: Frame::default(),
            form,
            error: Some("The email address or the password is wrong.".into()),
        }),
    }
}

async fn sign_out(State(app): State<App>, headers: HeaderMap) -> Result<Response> {
    if let Some(cookie) = CookieJar::from_headers(&headers).get(SESSION_COOKIE) {
        accounts::end_session(&app.db, cookie.value()).await?;
    }
    Ok(set_cookie("", 0, &headers, "/sign-in"))
}

async fn enter_demo(
    State(app): State<App>,
    Extension(links): Extension<Arc<Vec<Link>>>,
    Path(token): Path<String>,
    headers: HeaderMap,
) -> Result<Response> {
    let link = links.iter().find(|link| link.token == token).ok_or(Error::NotFound)?;
    start_session(&app, link.user, &headers, &format!("/projects/{}", link.project)).await
}

#[derive(Template)]
#[template(path = "accounts/join.html")]
struct JoinPage {
    frame: Frame,
    token: String,
    invitation: Invitation,
    form: AccountForm,
    error: Option<String>,
}

fn used_up() -> Error {
    Error::invalid("This link has been used, withdrawn or has expired. Ask for a new one.")
}

impl JoinPage {
    async fn new(app: &App, user: Option<User>, token: String, form: AccountForm) -> Result<Self> {
        let invitation = accounts::invitation(&app.db, &token).await?.ok_or_else(used_up)?;
        // The first lead always makes an account, even from a browser that is in the demo.
        let user = user.filter(|_| invitation.project_id.is_some());
        Ok(Self { frame: Frame { user, ..Frame::default() }, token, invitation, form, error: None })
    }
}

async fn join_page(
    State(app): State<App>,
    user: Option<User>,
    Path(token): Path<String>,
) -> Result<Response> {
    render(JoinPage::new(&app, user, token, AccountForm::default()).await?)
}

async fn join(
    State(app): State<App>,
    user: Option<User>,
    Path(token): Path<String>,
    headers: HeaderMap,
    Form(form): Form<AccountForm>,
) -> Result<Response> {
    let page = JoinPage::new(&app, user, token, form).await?;
    let next =
        page.invitation.project_id.map_or("/".into(), |project| format!("/projects/{project}"));
    match admit(&app, &page).await {
        Ok(user) => start_session(&app, user, &headers, &next).await,
        Err(Error::Invalid(error)) => render_rejected(JoinPage { error: Some(error), ..page }),
        Err(error) => Err(error),
    }
}

async fn admit(app: &App, JoinPage { frame, token, form, .. }: &JoinPage) -> Result<i64> {
    let password_hash =
        if frame.user.is_none() { Some(hash_new_password(form).await?) } else { None };
    let mut transaction = app.db.begin().await?;
    let invitation = accounts::invitation(&mut *transaction, token).await?.ok_or_else(used_up)?;
    let user = match &frame.user {
        Some(user) => user.id,
        None => {
            let new = NewUser {
                email: form.email.trim(),
                name: projects::checked_name(&form.name)?,
                password_hash: password_hash.as_deref(),
            };
            accounts::create_user(&mut *transaction, new).await?
        }
    };
    match invitation.project_id {
        Some(project)
            if !projects::add_member(&mut *transaction, project, user, invitation.role).await? =>
        {
            return Err(Error::invalid(
                "You are in this project already. The link stays valid for someone else.",
            ));
        }
        Some(_) => {}
        None => accounts::make_owner(&mut transaction, user).await?,
    }
    accounts::use_invitation(&mut transaction, token).await?;
    transaction.commit().await?;
    Ok(user)
}

async fn hash_new_password(form: &AccountForm) -> Result<String> {
    let (email, password) = (form.email.trim(), form.password.clone());
    if email.len() > LONGEST_EMAIL
        || email.contains(char::is_whitespace)
        || !email.trim_matches('@').contains('@')
    {
        return Err(Error::invalid("That is not an email address."));
    }
    if password.chars().count() < SHORTEST_PASSWORD {
        return Err(Error::Invalid(format!(
            "A password has at least {SHORTEST_PASSWORD} characters."
        )));
    }
    let hash = with_argon2(move |argon2| {
        Some(argon2.hash_password(password.as_bytes()).ok()?.to_string())
    })
    .await?;
    Ok(hash.ok_or_else(|| anyhow!("cannot hash a password"))?)
}
