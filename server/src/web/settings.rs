//! A project's settings.

pub fn router() -> axum::Router<crate::App> {
    axum::Router::new()
}
