//! The session cookie, and how the browser has reached the server.

use std::net::{IpAddr, SocketAddr};

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::header;
use axum::http::request::Parts;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};

use crate::App;
use crate::error::{Error, Result};
use crate::store::accounts::{self, SESSION_DAYS};
use crate::store::audit;
use crate::web::access::SESSION_COOKIE;

/// A proxy in front passes on `Host`, and sets `X-Forwarded-Proto` and `X-Forwarded-For`.
pub struct Visit {
    /// The server's address as the browser has it, with no closing slash.
    pub site: String,
    pub client: IpAddr,
    pub is_proxied: bool,
}

impl FromRequestParts<App> for Visit {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        let last = |name| parts.headers.get_all(name).iter().next_back()?.to_str().ok();
        let (protocol, forwarded) = (last("x-forwarded-proto"), last("x-forwarded-for"));
        let scheme = if protocol == Some("https") { "https" } else { "http" };
        // Earlier entries are the client's own word.
        let client = forwarded.and_then(|list| list.rsplit(',').next()?.trim().parse().ok());
        let peer = parts
            .extensions
            .get::<ConnectInfo<SocketAddr>>()
            .expect("the server gives every request its peer");
        Ok(Self {
            site: format!("{scheme}://{}", last("host").unwrap_or_default()),
            client: client.unwrap_or(peer.ip()).to_canonical(),
            is_proxied: protocol.or(forwarded).is_some(),
        })
    }
}

/// Only a plain path, so that a crafted link cannot send someone to another site.
pub fn own_path(next: &str) -> &str {
    let is_ours = next.starts_with('/')
        && !next.starts_with("//")
        && next.chars().all(|c| c.is_ascii_alphanumeric() || "/-.".contains(c));
    if is_ours { next } else { "/" }
}

impl Visit {
    pub fn with_cookie(
        &self,
        name: &str,
        value: &str,
        seconds: i32,
        response: impl IntoResponse,
    ) -> Response {
        let secure = if self.site.starts_with("https:") { "; Secure" } else { "" };
        let cookie =
            format!("{name}={value}; Path=/; HttpOnly; SameSite=Lax; Max-Age={seconds}{secure}");
        (AppendHeaders([(header::SET_COOKIE, cookie)]), response).into_response()
    }

    /// `action` is for the audit log.
    pub async fn sign_in(
        &self,
        app: &App,
        user: i64,
        action: &str,
        next: &str,
    ) -> Result<Response> {
        let token = accounts::start_session(&app.db, user).await?;
        audit::record(&app.db, Some(user), None, action, &format!("from {}", self.client)).await?;
        Ok(self.with_cookie(
            SESSION_COOKIE,
            &token,
            SESSION_DAYS * 86_400,
            Redirect::to(own_path(next)),
        ))
    }
}
