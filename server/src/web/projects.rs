//! The list of projects.

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Form, Router};
use serde::Deserialize;

use super::access::Member;
use super::page::{Frame, render, render_rejected, to_tab};
use crate::App;
use crate::error::{Error, Result};
use crate::store::accounts::{self, User};
use crate::store::projects::{self, LONGEST_NAME, Membership};

pub fn router() -> Router<App> {
    Router::new()
        .route("/", get(list))
        .route("/projects", post(create))
        .route("/projects/{project}", get(async |member: Member| home(&member.project)))
}

fn home(project: &Membership) -> Response {
    to_tab(project.id, if project.role.analyzes() { "dashboard" } else { "transcribe" })
}

#[derive(Template)]
#[template(path = "projects/list.html")]
struct ProjectsPage {
    frame: Frame,
    projects: Vec<Membership>,
    may_create: bool,
    name: String,
    error: Option<String>,
}

impl ProjectsPage {
    async fn new(app: &App, user: User) -> Result<Self> {
        Ok(Self {
            projects: projects::memberships(&app.db, user.id, None).await?,
            may_create: accounts::may_create_projects(&app.db, user.id).await?,
            frame: Frame { user: Some(user), ..Frame::default() },
            name: String::new(),
            error: None,
        })
    }
}

async fn list(State(app): State<App>, user: User) -> Result<Response> {
    match ProjectsPage::new(&app, user).await? {
        ProjectsPage { projects, may_create: false, .. } if projects.len() == 1 => {
            Ok(home(&projects[0]))
        }
        page => render(page),
    }
}

#[derive(Deserialize)]
struct NewProject {
    name: String,
}

async fn create(
    State(app): State<App>,
    user: User,
    Form(NewProject { name }): Form<NewProject>,
) -> Result<Response> {
    match projects::create_for(&app.db, user.id, &name).await {
        Err(Error::Invalid(error)) => render_rejected(ProjectsPage {
            name,
            error: Some(error),
            ..ProjectsPage::new(&app, user).await?
        }),
        created => Ok(to_tab(created?, "clips")),
    }
}
