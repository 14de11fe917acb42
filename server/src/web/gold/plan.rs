//! The work plan, its progress, and the order of the queue.

use askama::Template;
use axum::extract::{Path, Query, State};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Form, Router};
use serde::Deserialize;

use super::count;
use crate::error::{Error, Result};
use crate::store::plans::{self as store, Kind, Plan, Progress, Retired};
use crate::store::projects::{self, Member as Person};
use crate::store::reviews;
use crate::store::tasks::{self, Group};
use crate::web::access::{Lead, Member};
use crate::web::page::{self, Frame, PAGE_ROWS, Paging, render, to_tab};
use crate::{App, plans};

/// What the adaptive pipeline takes on a typical clip.
const ADAPTIVE_JUDGES: i32 = 3;
const PRIORITIES: [(i32, &str); 3] = [(1, "High"), (0, "Normal"), (-1, "Low")];

pub fn router() -> Router<App> {
    Router::new()
        .route("/projects/{project}/plan", get(show).post(change))
        .route("/projects/{project}/plan/queue", post(direct))
        .route("/projects/{project}/plan/retired/{clip}/restore", post(restore))
}

#[derive(Template)]
#[template(path = "gold/plan.html")]
struct PlanPage {
    frame: Frame,
    project: i64,
    done: Option<String>,
    plan: Plan,
    progress: Progress,
    adjudications: i64,
    groups: Vec<Group>,
    people: Vec<Person>,
    retired: Vec<Retired>,
    models_status: Option<String>,
}

impl PlanPage {
    /// How many different people a sampled clip needs, if the team has fewer.
    fn shortage(&self) -> Option<i64> {
        let judges = match self.plan.kind {
            Kind::Single => return None,
            Kind::Blind => self.plan.blind_passes,
            Kind::Adaptive => ADAPTIVE_JUDGES,
        };
        let needed = i64::from(judges) + i64::from(self.plan.keeps_ordinary);
        (self.progress.team < needed).then_some(needed)
    }
}

fn priority_label(priority: i32) -> &'static str {
    PRIORITIES.iter().find(|(value, _)| *value == priority).map_or("", |(_, label)| label)
}

async fn page(app: &App, lead: &Member, after: i64, done: Option<String>) -> Result<Response> {
    let (db, project) = (&app.db, lead.project.id);
    let mut people = projects::members(db, project).await?;
    people.retain(|person| person.role.transcribes());
    render(PlanPage {
        frame: lead.frame("plan"),
        plan: store::get(db, project).await?,
        progress: store::progress(db, project).await?,
        adjudications: reviews::count_adjudications(db, project).await?,
        groups: tasks::groups(db, project).await?,
        retired: store::retired(db, project, after, PAGE_ROWS).await?,
        models_status: app.help.status(),
        project,
        people,
        done,
    })
}

async fn show(
    State(app): State<App>,
    Lead(lead): Lead,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    page(&app, &lead, paging.after, None).await
}

async fn change(
    State(app): State<App>,
    Lead(lead): Lead,
    Form(plan): Form<Plan>,
) -> Result<Response> {
    plans::change(&app, lead.project.id, &plan).await?;
    page(
        &app,
        &lead,
        0,
        Some("Saved. Clips that a judge has begun keep their kind of plan.".into()),
    )
    .await
}

#[derive(Deserialize)]
struct Direction {
    prefix: String,
    priority: i32,
    /// 0 for anyone.
    assignee: i64,
}

async fn direct(
    State(app): State<App>,
    Lead(lead): Lead,
    Form(form): Form<Direction>,
) -> Result<Response> {
    store::check_limits([("The priority", form.priority, [-1, 1])])?;
    let (project, assignee) = (lead.project.id, Some(form.assignee).filter(|&user| user != 0));
    if let Some(user) = assignee {
        let membership = projects::memberships(&app.db, user, Some(project)).await?.pop();
        if !membership.is_some_and(|membership| membership.role.transcribes()) {
            return Err(Error::invalid("That person does not transcribe in this project."));
        }
    }
    let done =
        match tasks::direct(&app.db, project, form.prefix.trim(), form.priority, assignee).await? {
            0 => "No unfinished clip has a name that begins like that.".into(),
            clips => format!("Changed the tasks of {}.", count(clips, "clip")),
        };
    page(&app, &lead, 0, Some(done)).await
}

async fn restore(
    State(app): State<App>,
    _: Lead,
    Path((project, clip)): Path<(i64, i64)>,
) -> Result<Response> {
    plans::restore(&app, project, clip).await?;
    Ok(to_tab(project, "plan"))
}
