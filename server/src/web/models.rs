//! Training a project's own model, and switching between versions.

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Form, Router};
use serde::Deserialize;

use super::access::{Lead, Member};
use super::page::{self, Frame, render, render_rejected, to_tab};
use crate::error::{Error, Result};
use crate::store::models::{self, Model};
use crate::{App, jobs};

pub fn router() -> Router<App> {
    let list = async |State(app): State<App>, Lead(lead): Lead| {
        render(ModelsPage::new(&app, &lead).await?)
    };
    Router::new()
        .route("/projects/{project}/models", get(list).post(train))
        .route("/projects/{project}/models/active", post(activate))
}

#[derive(Template)]
#[template(path = "models.html")]
struct ModelsPage {
    frame: Frame,
    models: Vec<Model>,
    is_training: bool,
    uses_shipped: bool,
    shipped_version: String,
    error: Option<String>,
}

impl ModelsPage {
    async fn new(app: &App, lead: &Member) -> Result<Self> {
        let models = models::list(&app.db, lead.project.id).await?;
        Ok(Self {
            frame: lead.frame("models"),
            is_training: models
                .iter()
                .any(|model| model.version.is_none() && model.error.is_none()),
            uses_shipped: !models.iter().any(|model| model.is_active),
            shipped_version: app
                .help
                .shipped
                .get()
                .map_or(String::new(), |shipped| shipped.version().into()),
            models,
            error: None,
        })
    }
}

async fn train(State(app): State<App>, Lead(lead): Lead) -> Result<Response> {
    match jobs::train::request(&app, lead.project.id).await {
        Err(Error::Invalid(error)) => render_rejected(ModelsPage {
            error: Some(error),
            ..ModelsPage::new(&app, &lead).await?
        }),
        requested => requested.map(|()| to_tab(lead.project.id, "models")),
    }
}

#[derive(Deserialize)]
struct Choice {
    /// None is the shipped model.
    model: Option<i64>,
}

async fn activate(
    State(app): State<App>,
    Lead(lead): Lead,
    Form(Choice { model }): Form<Choice>,
) -> Result<Response> {
    models::activate(&app.db, lead.project.id, model).await?;
    Ok(to_tab(lead.project.id, "models"))
}
