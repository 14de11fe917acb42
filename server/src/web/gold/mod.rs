//! The pages that make references: the work plan, review and judges.

pub fn router() -> axum::Router<crate::App> {
    axum::Router::new()
}
