//! Signing in through an OpenID Connect provider: the authorization code flow, with PKCE.
//!
//! One secret in the browser's cookie is the code verifier, and gives the state and the nonce, so
//! any server can finish what another began.

use std::time::Duration;

use anyhow::{Context, ensure};
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{RequestBuilder, Url, header};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Ways;
use super::join::{self, Entrant};
use super::session::{Visit, own_path};
use crate::App;
use crate::error::{Error, Result};
use crate::store::accounts::{NewUser, User};
use crate::store::{audit, credentials, new_token};

const COOKIE: &str = "htec_sign_in";
const COOKIE_SECONDS: i32 = 600;
const PATIENCE: Duration = Duration::from_secs(15);
const CLOCK_SKEW_SECONDS: f64 = 60.0;
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

#[derive(clap::Args)]
#[command(next_help_heading = "OpenID Connect")]
pub struct ProviderOptions {
    /// Offer signing in through this provider
    #[arg(long, env = "HTEC_OIDC_ISSUER", value_name = "URL", requires_all = ["oidc_client_id", "oidc_client_secret"])]
    oidc_issuer: Option<String>,
    #[arg(long, env = "HTEC_OIDC_CLIENT_ID", value_name = "ID")]
    oidc_client_id: Option<String>,
    /// Prefer the variable: other users of the machine can read a command line
    #[arg(long, env = "HTEC_OIDC_CLIENT_SECRET", hide_env_values = true, value_name = "SECRET")]
    oidc_client_secret: Option<String>,
    /// What the button calls the provider
    #[arg(long, env = "HTEC_OIDC_NAME", default_value = "single sign-on", value_name = "NAME")]
    oidc_name: String,
}

pub struct Provider {
    pub name: String,
    issuer: String,
    client_id: String,
    client_secret: String,
    http: reqwest::Client,
}

impl ProviderOptions {
    pub fn provider(self) -> anyhow::Result<Option<Provider>> {
        let (Some(issuer), Some(client_id), Some(client_secret)) =
            (self.oidc_issuer, self.oidc_client_id, self.oidc_client_secret)
        else {
            return Ok(None);
        };
        trusted(&issuer)?;
        crate::install_tls();
        let http = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .timeout(PATIENCE)
            .build()?;
        Ok(Some(Provider { name: self.oidc_name, issuer, client_id, client_secret, http }))
    }
}

/// TLS stands in for the ID token's signature (OpenID Connect Core, 3.1.3.7), so it is required.
fn trusted(address: &str) -> anyhow::Result<Url> {
    let url = Url::parse(address).with_context(|| format!("{address} is not a URL"))?;
    let is_loopback = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    ensure!(
        url.scheme() == "https" || is_loopback,
        "the OpenID Connect provider must use HTTPS, unlike {address}"
    );
    Ok(url)
}

#[derive(Deserialize)]
pub struct Endpoints {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    userinfo_endpoint: Option<String>,
}

struct Person {
    identity: String,
    email: Option<String>,
    name: Option<String>,
}

async fn fetch<T: DeserializeOwned>(request: RequestBuilder) -> anyhow::Result<T> {
    let answer = request.header(header::ACCEPT, "application/json").send().await?;
    // serde's own message could quote a token.
    serde_json::from_slice(&answer.error_for_status()?.bytes().await?)
        .ok()
        .context("its answer is not OpenID Connect's")
}

fn derived(purpose: &str, secret: &str) -> String {
    BASE64.encode(Sha256::digest(format!("{purpose}{secret}")))
}

fn return_address(visit: &Visit) -> String {
    format!("{}/sign-in/provider/return", visit.site)
}

impl Provider {
    pub async fn endpoints(&self) -> anyhow::Result<Endpoints> {
        let address =
            format!("{}/.well-known/openid-configuration", self.issuer.trim_end_matches('/'));
        let found: Endpoints = fetch(self.http.get(address)).await?;
        ensure!(
            found.issuer == self.issuer,
            "the provider calls itself {}, not {}",
            found.issuer,
            self.issuer
        );
        Ok(found)
    }

    async fn redeem(&self, code: &str, secret: &str, visit: &Visit) -> anyhow::Result<Person> {
        #[derive(Deserialize)]
        struct Tokens {
            id_token: String,
            access_token: String,
        }
        let (endpoints, encoded) =
            (self.endpoints().await?, |text: &str| utf8_percent_encode(text, ENCODED).to_string());
        let form = format!(
            "grant_type=authorization_code&code={}&redirect_uri={}&code_verifier={}",
            encoded(code),
            encoded(&return_address(visit)),
            encoded(secret)
        );
        let request = self
            .http
            .post(trusted(&endpoints.token_endpoint)?)
            .basic_auth(encoded(&self.client_id), Some(encoded(&self.client_secret)))
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        let tokens: Tokens = fetch(request.body(form)).await?;
        let mut claims = self.claims(&tokens.id_token, &derived("nonce", secret))?;
        let identity = format!(
            "{} {}",
            self.issuer,
            claims["sub"].as_str().context("the ID token names nobody")?
        );
        if let Some(address) = endpoints.userinfo_endpoint.filter(|_| claims["email"].is_null()) {
            let more: Value =
                fetch(self.http.get(trusted(&address)?).bearer_auth(tokens.access_token)).await?;
            ensure!(more["sub"] == claims["sub"], "the provider describes another person");
            claims = more;
        }
        let text = |name: &str| claims[name].as_str().map(String::from);
        Ok(Person { identity, email: text("email"), name: text("name") })
    }

    fn claims(&self, id_token: &str, nonce: &str) -> anyhow::Result<Value> {
        let payload = id_token.split('.').nth(1).and_then(|payload| BASE64.decode(payload).ok());
        let claims: Value = payload
            .and_then(|json| serde_json::from_slice(&json).ok())
            .context("the ID token is damaged")?;
        let audience =
            claims["aud"].as_array().map_or(std::slice::from_ref(&claims["aud"]), Vec::as_slice);
        let party = claims.get("azp").or(audience.first().filter(|_| audience.len() == 1));
        let is_us = |party: &Value| *party == self.client_id;
        let expired = chrono::Utc::now().timestamp() as f64 - CLOCK_SKEW_SECONDS;
        ensure!(claims["iss"] == self.issuer, "the ID token is another provider's");
        ensure!(
            audience.iter().any(is_us) && party.is_some_and(is_us),
            "the ID token is for another client"
        );
        ensure!(
            claims["exp"].as_f64().is_some_and(|end| end > expired),
            "the ID token has expired"
        );
        ensure!(claims["nonce"] == nonce, "the ID token is for another sign-in");
        Ok(claims)
    }
}

fn failed(error: anyhow::Error) -> Error {
    tracing::error!("OpenID Connect: {error:#}");
    Error::Unavailable(
        "Signing in through the provider failed. The server's log has the cause.".into(),
    )
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parameters {
    next: String,
    state: String,
    code: Option<String>,
}

pub(super) async fn depart(
    doors: Ways,
    visit: Visit,
    Query(Parameters { next, .. }): Query<Parameters>,
) -> Result<Response> {
    let (provider, secret) = (doors.provider.as_ref().ok_or(Error::NotFound)?, new_token()?);
    let endpoints = provider.endpoints().await;
    let mut url =
        endpoints.and_then(|found| trusted(&found.authorization_endpoint)).map_err(failed)?;
    url.query_pairs_mut().extend_pairs([
        ("response_type", "code"),
        ("scope", "openid email profile"),
        ("client_id", &provider.client_id),
        ("redirect_uri", &return_address(&visit)),
        ("state", &derived("state", &secret)),
        ("nonce", &derived("nonce", &secret)),
        ("code_challenge", &derived("", &secret)),
        ("code_challenge_method", "S256"),
    ]);
    Ok(visit.with_cookie(
        COOKIE,
        &format!("{secret}:{}", own_path(&next)),
        COOKIE_SECONDS,
        Redirect::to(url.as_str()),
    ))
}

/// An email address alone never matches an account: htec does not verify them, so whoever was
/// invited first could have claimed another's.
pub(super) async fn come_back(
    State(app): State<App>,
    doors: Ways,
    visit: Visit,
    user: Option<User>,
    cookies: CookieJar,
    Query(answer): Query<Parameters>,
) -> Result<Response> {
    let provider = doors.provider.as_ref().ok_or(Error::NotFound)?;
    let begun = cookies.get(COOKIE).and_then(|cookie| cookie.value().split_once(':'));
    let (secret, next) =
        begun.filter(|(secret, _)| derived("state", secret) == answer.state).ok_or_else(|| {
            Error::invalid("This sign-in began in another browser, or too long ago. Try again.")
        })?;
    let code = answer.code.ok_or_else(|| Error::invalid("The provider did not sign you in."))?;
    let Person { identity, email, name } =
        provider.redeem(&code, secret, &visit).await.map_err(failed)?;
    let known = credentials::identified(&app.db, &identity).await?;
    let response = match (known, user.filter(|_| next == "/account"), next.strip_prefix("/join/")) {
        (Some(known), Some(user), _) if known != user.id => {
            return Err(Error::invalid("That sign-in belongs to another account here."));
        }
        (Some(known), ..) => {
            visit.sign_in(&app, known, "signed in through the provider", next).await?
        }
        (None, Some(user), _) => {
            credentials::set_identity(&app.db, user.id, Some(&identity)).await?;
            audit::record(&app.db, Some(user.id), None, "connected the provider", &identity)
                .await?;
            Redirect::to("/account").into_response()
        }
        (None, None, Some(token)) => {
            let email = email
                .ok_or_else(|| Error::invalid("The provider gives no email address for you."))?;
            let user = NewUser {
                email: &email,
                name: name.as_deref().unwrap_or(&email),
                password_hash: None,
            };
            join::admit(&app, &visit, token, Entrant::New { user, identity: Some(&identity) })
                .await?
        }
        (None, None, None) => {
            return Err(Error::invalid(
                "You have no account here under this sign-in. Open your invitation link, or sign in with your password and connect the provider on your account page.",
            ));
        }
    };
    Ok(visit.with_cookie(COOKIE, "", 0, response))
}
