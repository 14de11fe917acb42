//! Extractors that say who may call a handler.

use axum::extract::{FromRequestParts, NestedPath, RawPathParams};
use axum::http::header;
use axum::http::request::Parts;
use axum_extra::extract::CookieJar;

use super::audit::Actor;
use super::page::Frame;
use crate::App;
use crate::error::{Error, Result};
use crate::store::accounts::{self, User};
use crate::store::clips::{self, Clip};
use crate::store::passes::{self, Pass};
use crate::store::projects::{self, Membership, Role};
use crate::store::{administration, tokens};

pub const SESSION_COOKIE: &str = "htec_session";

impl axum::extract::OptionalFromRequestParts<App> for User {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Option<Self>> {
        if parts
            .extensions
            .get::<NestedPath>()
            .is_some_and(|root| root.as_str() == crate::api::ROOT)
        {
            let header = parts
                .headers
                .get(header::AUTHORIZATION)
                .and_then(|header| header.to_str().ok()?.split_once(' '));
            let token = header
                .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
                .ok_or(Error::NoToken)?
                .1;
            return tokens::user(&app.db, token.trim()).await?.ok_or(Error::NoToken).map(Some);
        }
        match CookieJar::from_headers(&parts.headers).get(SESSION_COOKIE) {
            Some(cookie) => accounts::session_user(&app.db, cookie.value()).await,
            None => Ok(None),
        }
    }
}

impl FromRequestParts<App> for User {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        Option::<Self>::from_request_parts(parts, app).await?.ok_or(Error::SignedOut)
    }
}

/// The first parameter of the path.
async fn path_id(parts: &mut Parts) -> Result<i64> {
    let parameters =
        RawPathParams::from_request_parts(parts, &()).await.map_err(|_| Error::NotFound)?;
    parameters.iter().next().and_then(|(_, id)| id.parse().ok()).ok_or(Error::NotFound)
}

/// A member of the project in the path. To others the project does not exist.
pub struct Member {
    pub user: User,
    pub project: Membership,
}

impl Member {
    pub fn frame(&self, tab: &'static str) -> Frame {
        Frame { user: Some(self.user.clone()), project: Some(self.project.clone()), tab }
    }
}

impl FromRequestParts<App> for Member {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let user = User::from_request_parts(parts, app).await?;
        let project =
            projects::memberships(&app.db, user.id, Some(path_id(parts).await?)).await?.pop();
        let project = project.ok_or(Error::NotFound)?;
        if let Some(Actor(actor)) = parts.extensions.get() {
            actor.get_or_init(|| (user.id, project.id));
        }
        Ok(Self { user, project })
    }
}

macro_rules! member_who {
    ($name:ident, $may:path) => {
        pub struct $name(pub Member);

        impl FromRequestParts<App> for $name {
            type Rejection = Error;

            async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
                let member = Member::from_request_parts(parts, app).await?;
                if $may(member.project.role) { Ok(Self(member)) } else { Err(Error::Forbidden) }
            }
        }
    };
}

member_who!(Transcriber, Role::transcribes);
member_who!(Reviewer, Role::reviews);
member_who!(Analyst, Role::analyzes);
member_who!(Lead, Role::manages);

/// An owner, or the lead of any project.
pub struct AnyLead(pub User);

impl FromRequestParts<App> for AnyLead {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let user = User::from_request_parts(parts, app).await?;
        accounts::may_create_projects(&app.db, user.id)
            .await?
            .then_some(Self(user))
            .ok_or(Error::Forbidden)
    }
}

pub struct Owner(pub User);

impl FromRequestParts<App> for Owner {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let user = User::from_request_parts(parts, app).await?;
        administration::account(&app.db, user.id)
            .await?
            .is_owner
            .then_some(Self(user))
            .ok_or(Error::Forbidden)
    }
}

/// The pass in the path, if it is the caller's own.
pub struct OwnPass(pub Pass);

impl FromRequestParts<App> for OwnPass {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let user = User::from_request_parts(parts, app).await?;
        passes::own(&app.db, path_id(parts).await?, user.id).await.map(Self)
    }
}

/// The clip in the path, if the caller may hear it.
pub struct Audible(pub Clip);

impl FromRequestParts<App> for Audible {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let (user, clip) = (User::from_request_parts(parts, app).await?, path_id(parts).await?);
        match clips::may_hear(&app.db, clip, user.id).await? {
            true => clips::clip(&app.db, clip).await.map(Self),
            false => Err(Error::NotFound),
        }
    }
}
