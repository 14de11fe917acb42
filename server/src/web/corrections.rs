//! Autocorrection of a project: starting it, its diffs, and whether it lowers WER.

use askama::Template;
use axum::Router;
use axum::extract::{Query, State};
use axum::response::Response;
use axum::routing::get;
use transcript::align::{align, regions};

use super::access::{Analyst, Lead};
use super::page::{self, Frame, PAGE_ROWS, Paging, download, render, to_tab};
use crate::error::{Error, Result};
use crate::store::corrections::{self, Correction, Run};
use crate::{App, jobs};

pub fn router() -> Router<App> {
    Router::new()
        .route("/projects/{project}/corrections", get(list).post(start))
        .route("/projects/{project}/corrections.jsonl", get(export))
}

#[derive(Template)]
#[template(path = "corrections.html")]
struct CorrectionsPage {
    frame: Frame,
    may_start: bool,
    is_running: bool,
    run: Option<Run>,
    changes: Vec<Correction>,
}

impl Correction {
    /// The text in pieces: what stayed, what then went, and what came in its place.
    fn diff(&self) -> Vec<[String; 3]> {
        let [old, new] = [&self.original, &self.corrected]
            .map(|text| text.split_whitespace().collect::<Vec<_>>());
        let (mut pieces, mut done) = (Vec::new(), 0);
        for region in regions(&align(&old, &new)) {
            pieces.push(
                [&old[done..region.typed.start], &old[region.typed.clone()], &new[region.other]]
                    .map(|words| words.join(" ")),
            );
            done = region.typed.end;
        }
        pieces.push([old[done..].join(" "), String::new(), String::new()]);
        pieces
    }
}

async fn list(
    State(app): State<App>,
    Analyst(member): Analyst,
    Query(Paging { after }): Query<Paging>,
) -> Result<Response> {
    let run = corrections::latest_run(&app.db, member.project.id).await?;
    let changes = match &run {
        Some(run) => corrections::list(&app.db, run.id, true, after, PAGE_ROWS).await?,
        None => Vec::new(),
    };
    let is_running = run.as_ref().is_some_and(|run| !run.is_finished);
    let may_start = member.project.role.manages() && !is_running;
    render(CorrectionsPage {
        frame: member.frame("corrections"),
        may_start,
        is_running,
        run,
        changes,
    })
}

async fn start(State(app): State<App>, Lead(lead): Lead) -> Result<Response> {
    jobs::correct::request(&app, lead.project.id).await?;
    Ok(to_tab(lead.project.id, "corrections"))
}

async fn export(State(app): State<App>, Analyst(member): Analyst) -> Result<Response> {
    let run = corrections::latest_run(&app.db, member.project.id).await?.ok_or(Error::NotFound)?;
    let line = |row: corrections::Correction| {
        let fields = serde_json::json!({
            "id": row.name,
            "annotator": row.annotator,
            "submission_id": row.submission_id,
            "original": row.original,
            "corrected": row.corrected,
            "model_version": row.model_version,
        });
        (row.id, format!("{fields}\n"))
    };
    let lines = page::paged(move |after| {
        let db = app.db.clone();
        async move {
            Ok(corrections::list(&db, run.id, false, after, page::DOWNLOAD_ROWS)
                .await?
                .into_iter()
                .map(line)
                .collect())
        }
    });
    Ok(download(
        &member.project.name,
        "corrections",
        ("jsonl", "application/jsonl; charset=utf-8"),
        lines,
    ))
}
