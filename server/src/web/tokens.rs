//! A person's API tokens.

use askama::Template;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Router};
use serde::Deserialize;

use super::page::{self, Frame, render};
use crate::App;
use crate::error::Result;
use crate::store::accounts::User;
use crate::store::audit;
use crate::store::tokens::{self, Token};

pub fn router() -> Router<App> {
    let list = async |State(app): State<App>, user: User| show(&app, user, None).await;
    Router::new()
        .route("/tokens", get(list).post(add))
        .route("/tokens/{token}/revoke", post(revoke))
}

#[derive(Template)]
#[template(path = "tokens.html")]
struct TokensPage {
    frame: Frame,
    tokens: Vec<Token>,
    made: Option<String>,
}

async fn show(app: &App, user: User, made: Option<String>) -> Result<Response> {
    let tokens = tokens::list(&app.db, user.id).await?;
    render(TokensPage { frame: Frame { user: Some(user), ..Frame::default() }, tokens, made })
}

#[derive(Deserialize)]
struct NewToken {
    name: String,
}

async fn add(
    State(app): State<App>,
    user: User,
    Form(NewToken { name }): Form<NewToken>,
) -> Result<Response> {
    let token = tokens::add(&app.db, user.id, &name).await?;
    audit::record(&app.db, Some(user.id), None, "made an API token", &name).await?;
    show(&app, user, Some(token)).await
}

async fn revoke(State(app): State<App>, user: User, Path(token): Path<i64>) -> Result<Response> {
    tokens::revoke(&app.db, user.id, token).await?;
    audit::record(&app.db, Some(user.id), None, "revoked an API token", "").await?;
    Ok(Redirect::to("/tokens").into_response())
}
