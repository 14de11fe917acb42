//! The accounts in an owner's or a lead's charge: reset links, deactivation, and further owners.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::session::Visit;
use crate::App;
use crate::error::{Error, Result};
use crate::store::accounts::{self, User};
use crate::store::administration::{self, Account};
use crate::store::audit;
use crate::store::credentials::{self, RESET_HOURS};
use crate::web::access::AnyLead;
use crate::web::page::{Frame, render};

#[derive(Template)]
#[template(path = "accounts/list.html")]
struct AccountsPage {
    frame: Frame,
    is_owner: bool,
    accounts: Vec<Account>,
    /// Whose it is, and the link. Shown once: only its hash is stored.
    reset: Option<(String, String)>,
}

async fn show(app: &App, user: User, reset: Option<(String, String)>) -> Result<Response> {
    render(AccountsPage {
        is_owner: administration::account(&app.db, user.id).await?.is_owner,
        accounts: administration::in_charge_of(&app.db, user.id, None).await?,
        frame: Frame { user: Some(user), ..Frame::default() },
        reset,
    })
}

pub async fn page(State(app): State<App>, AnyLead(user): AnyLead) -> Result<Response> {
    show(&app, user, None).await
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    Reset,
    Deactivate,
    Reactivate,
    MakeOwner,
    UnmakeOwner,
}

pub async fn act(
    State(app): State<App>,
    AnyLead(user): AnyLead,
    visit: Visit,
    Path(person): Path<i64>,
    Form(action): Form<Action>,
) -> Result<Response> {
    let person = administration::in_charge_of(&app.db, user.id, Some(person))
        .await?
        .pop()
        .ok_or(Error::NotFound)?;
    let is_owner = administration::account(&app.db, user.id).await?.is_owner;
    let (mut db, mut reset) = (app.db.begin().await?, None);
    let done = match action {
        Action::Reset => {
            let token = credentials::begin_reset(&mut *db, person.id).await?;
            reset = Some((person.name, format!("{}/reset/{token}", visit.site)));
            "made a reset link"
        }
        Action::Deactivate => administration::deactivate(&mut db, user.id, person.id)
            .await
            .map(|()| "deactivated an account")?,
        Action::Reactivate => administration::reactivate(&mut db, person.id)
            .await
            .map(|()| "reactivated an account")?,
        _ if !is_owner => return Err(Error::Forbidden),
        Action::MakeOwner => {
            accounts::make_owner(&mut db, person.id).await.map(|()| "made an owner")?
        }
        Action::UnmakeOwner => {
            administration::unmake_owner(&mut db, person.id).await.map(|()| "ended an ownership")?
        }
    };
    audit::record(&mut *db, Some(user.id), None, done, &person.email).await?;
    db.commit().await?;
    match reset {
        Some(_) => show(&app, user, reset).await,
        None => Ok(Redirect::to("/accounts").into_response()),
    }
}
