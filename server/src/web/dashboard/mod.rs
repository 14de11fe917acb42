//! Each annotator's word error rate at the four stages.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;
use axum::routing::get;

use super::access::Analyst;
use super::page::{self, Frame, render};
use crate::App;
use crate::error::Result;
use crate::store::analysis::{self, Totals};
use crate::store::clips::{self, Counts};
use crate::store::projects::Mode;

pub fn router() -> Router<App> {
    Router::new().route("/projects/{project}/dashboard", get(dashboard))
}

#[derive(Template)]
#[template(path = "dashboard.html")]
struct DashboardPage<'a> {
    frame: Frame,
    counts: Counts,
    models_status: Option<String>,
    /// A table for each mode, since their raw stages mean different things.
    modes: Vec<&'a [Totals]>,
    /// The rate that fills a bar.
    worst: f64,
}

impl Totals {
    fn rate(&self, errors: i64) -> f64 {
        if self.words > 0 { errors as f64 / self.words as f64 } else { 0.0 }
    }

    /// From the raw stage to the final one, relative to the raw.
    fn change(&self) -> String {
        match (self.errors[0], self.errors[3]) {
            _ if self.words == 0 => "–".into(),
            (raw, last) if raw == last => "no change".into(),
            (0, _) => "worse".into(),
            (raw, last) => {
                format!("{:+.0}%", 100.0 * (last - raw) as f64 / raw as f64).replace('-', "−")
            }
        }
    }
}

async fn dashboard(State(app): State<App>, Analyst(member): Analyst) -> Result<Response> {
    let (counts, totals) = tokio::try_join!(
        clips::counts(&app.db, member.project.id),
        analysis::totals(&app.db, member.project.id)
    )?;
    render(DashboardPage {
        frame: member.frame("dashboard"),
        counts,
        models_status: app.help.status(),
        modes: totals.chunk_by(|a, b| a.mode == b.mode).collect(),
        worst: totals
            .iter()
            .flat_map(|row| row.errors.iter().map(|&errors| row.rate(errors)))
            .fold(0.01, f64::max),
    })
}
