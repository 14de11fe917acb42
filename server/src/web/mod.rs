//! The pages, and the editor's JSON endpoints. Each feature has its own router, and each handler's
//! arguments show who may call it.

pub mod access;
pub mod accounts;
mod assets;
mod audit;
mod clips;
mod corrections;
mod dashboard;
mod deletion;
pub mod editor;
pub mod export;
mod gold;
pub mod imports;
mod models;
pub mod page;
mod people;
mod projects;
mod settings;
pub mod sound;
mod tokens;
pub mod upload;

use axum::http::{HeaderValue, header};
use axum::{Router, middleware};
use tower_http::csrf::CsrfLayer;
use tower_http::set_header::SetResponseHeaderLayer;

use crate::error::Error;
use crate::{App, monitor};

const CONTENT_POLICY: &str = "default-src 'self'; media-src 'self' blob:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

pub fn router(
    app: App,
    demo_links: Vec<crate::demo::Link>,
    provider: Option<accounts::provider::Provider>,
) -> Router {
    let default_header =
        |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    Router::new()
        .merge(monitor::checks())
        .merge(accounts::router(demo_links, provider))
        .merge(audit::router())
        .merge(deletion::router())
        .merge(assets::router())
        .merge(clips::router())
        .merge(corrections::router())
        .merge(dashboard::router())
        .merge(editor::router())
        .merge(export::router())
        .merge(gold::router())
        .merge(imports::router())
        .merge(models::router())
        .merge(people::router())
        .merge(projects::router())
        .merge(settings::router())
        .merge(sound::router())
        .merge(tokens::router())
        .merge(crate::api::router())
        .fallback(async || Error::NotFound)
        .layer(middleware::from_fn_with_state(app.clone(), audit::record))
        .layer(middleware::from_fn(page::explain_errors))
        .layer(CsrfLayer::new())
        .layer(default_header(header::CONTENT_SECURITY_POLICY, CONTENT_POLICY))
        .layer(default_header(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        // Invitation links are secrets, and must not travel to other sites.
        .layer(default_header(header::REFERRER_POLICY, "same-origin"))
        .layer(default_header(header::CACHE_CONTROL, "no-store"))
        .layer(middleware::from_fn(monitor::observe))
        .with_state(app)
}
