//! The list of projects, and each one's settings.

use askama::Template;
use axum::extract::{Query, State};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Form, Router};
use serde::Deserialize;

use super::access::{Lead, Member};
use super::page::{Frame, render, render_rejected, to_tab};
use crate::App;
use crate::error::{Error, Result};
use crate::store::accounts::{self, User};
use crate::store::projects::{self, LONGEST_NAME, Membership, Mode, Role, Sensitivity, Settings};

const MOST_TERMS: usize = 5_000;

pub fn router() -> Router<App> {
    Router::new()
        .route("/", get(list))
        .route("/projects", post(create))
        .route("/projects/{project}", get(async |member: Member| home(&member.project)))
        .route("/projects/{project}/settings", get(settings).post(save_settings))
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
    let page = ProjectsPage::new(&app, user.clone()).await?;
    if !page.may_create {
        return Err(Error::Forbidden);
    }
    let mut transaction = app.db.begin().await?;
    let project = match projects::create(&mut *transaction, &name).await {
        Err(Error::Invalid(error)) => {
            return render_rejected(ProjectsPage { name, error: Some(error), ..page });
        }
        created => created?,
    };
    projects::add_member(&mut *transaction, project, user.id, Role::Lead).await?;
    transaction.commit().await?;
    Ok(to_tab(project, "clips"))
}

#[derive(Deserialize)]
struct SettingsForm {
    mode: Mode,
    sensitivity: Sensitivity,
    glossary: String,
}

#[derive(Template)]
#[template(path = "projects/settings.html")]
struct SettingsPage {
    frame: Frame,
    form: SettingsForm,
    saved: bool,
    error: Option<String>,
}

#[derive(Deserialize)]
struct Outcome {
    #[serde(default)]
    saved: bool,
}

async fn settings(
    State(app): State<App>,
    Lead(lead): Lead,
    Query(Outcome { saved }): Query<Outcome>,
) -> Result<Response> {
    let Settings { mode, sensitivity, glossary } =
        projects::settings(&app.db, lead.project.id).await?;
    let form = SettingsForm { mode, sensitivity, glossary: glossary.join("\n") };
    render(SettingsPage { frame: lead.frame("settings"), form, saved, error: None })
}

async fn save_settings(
    State(app): State<App>,
    Lead(lead): Lead,
    Form(form): Form<SettingsForm>,
) -> Result<Response> {
    let glossary: Vec<String> = form
        .glossary
        .lines()
        .map(str::trim)
        .filter(|term| !term.is_empty())
        .map(String::from)
        .collect();
    if glossary.len() > MOST_TERMS
        || glossary.iter().any(|term| term.chars().count() > LONGEST_NAME)
    {
        let error = Some(format!(
            "A glossary has at most {MOST_TERMS} terms, one a line, each of at most {LONGEST_NAME} characters."
        ));
        return render_rejected(SettingsPage {
            frame: lead.frame("settings"),
            form,
            saved: false,
            error,
        });
    }
    projects::save_settings(
        &app.db,
        lead.project.id,
        &Settings { mode: form.mode, sensitivity: form.sensitivity, glossary },
    )
    .await?;
    Ok(to_tab(lead.project.id, "settings?saved=true"))
}
