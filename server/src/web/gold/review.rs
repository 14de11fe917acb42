//! The review queues and the review screen.

use askama::Template;
use axum::extract::{Path, Query, State};
use axum::response::Response;
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::App;
use crate::error::Result;
use crate::plans::review::{self, Comparison, Subject, Verdict};
use crate::store::comments::{self, Comment};
use crate::store::passes::Report;
use crate::store::reviews::{self, Decided, Queue, Waiting};
use crate::web::access::Reviewer;
use crate::web::page::{self, Frame, PAGE_ROWS, render, to_tab};

/// Clips shown of each queue.
const HEAD: i64 = 10;

pub fn router() -> Router<App> {
    Router::new()
        .route("/projects/{project}/review", get(queues))
        .route("/projects/{project}/review/next", get(next))
        .route("/projects/{project}/review/{clip}", get(screen).post(decide))
}

#[derive(Template)]
#[template(path = "gold/queues.html")]
struct QueuesPage {
    frame: Frame,
    adjudications: Vec<Waiting>,
    work: Vec<Waiting>,
    decided: Vec<Decided>,
}

#[derive(Deserialize)]
struct Earlier {
    before: Option<i64>,
}

async fn queues(
    State(app): State<App>,
    Reviewer(member): Reviewer,
    Query(Earlier { before }): Query<Earlier>,
) -> Result<Response> {
    let (db, project, me) = (&app.db, member.project.id, member.user.id);
    render(QueuesPage {
        frame: member.frame("review"),
        adjudications: reviews::waiting(db, project, me, Queue::Adjudication, HEAD).await?,
        work: reviews::waiting(db, project, me, Queue::Work, HEAD).await?,
        decided: reviews::decided(db, project, None, before.unwrap_or(i64::MAX), PAGE_ROWS).await?,
    })
}

#[derive(Deserialize)]
struct Next {
    queue: Queue,
    /// The clip that the reviewer has just left.
    after: Option<i64>,
}

async fn next(
    State(app): State<App>,
    Reviewer(member): Reviewer,
    Query(next): Query<Next>,
) -> Result<Response> {
    let waiting =
        reviews::waiting(&app.db, member.project.id, member.user.id, next.queue, 2).await?;
    let first = waiting.iter().find(|waiting| !waiting.is_held && Some(waiting.clip) != next.after);
    Ok(to_tab(
        member.project.id,
        &first.map_or("review".into(), |first| format!("review/{}", first.clip)),
    ))
}

#[derive(Template)]
#[template(path = "gold/review.html")]
struct ReviewPage {
    frame: Frame,
    subject: Subject,
    comparison: Comparison,
    sites: Value,
    comments: Vec<Comment>,
    decided: Vec<Decided>,
}

async fn screen(
    State(app): State<App>,
    Reviewer(member): Reviewer,
    Path((project, clip)): Path<(i64, i64)>,
) -> Result<Response> {
    let (subject, comparison) = review::open(&app, project, clip, member.user.id).await?;
    let mut comments = Vec::new();
    for version in subject.work.iter().chain(subject.judged.all()) {
        comments.extend(comments::on_pass(&app.db, version.pass).await?);
    }
    render(ReviewPage {
        frame: member.frame("review"),
        sites: json!(comparison.sites),
        decided: reviews::decided(&app.db, project, Some(clip), i64::MAX, PAGE_ROWS).await?,
        subject,
        comparison,
        comments,
    })
}

async fn decide(
    State(app): State<App>,
    Reviewer(member): Reviewer,
    Path((project, clip)): Path<(i64, i64)>,
    Json(verdict): Json<Verdict>,
) -> Result<Json<Value>> {
    review::decide(&app, project, clip, member.user.id, verdict).await?;
    Ok(Json(json!({})))
}
