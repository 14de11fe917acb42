//! The pages that make references: the work plan, judges, priming and review.

mod judges;
mod plan;
mod priming;
mod review;

use super::page::percent;

pub fn router() -> axum::Router<crate::App> {
    plan::router().merge(judges::router()).merge(priming::router()).merge(review::router())
}

/// In whole percent.
fn share(part: usize, whole: usize) -> String {
    if whole == 0 { percent(None) } else { format!("{:.0}%", 100.0 * part as f64 / whole as f64) }
}

/// "1 clip", "2 clips".
fn count(number: impl ToString, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}
