//! A project's settings: the help that annotators get, and under `style` how they are to write.

pub mod style;
mod webhooks;

use askama::Template;
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Form, Router};
use serde::Deserialize;

use super::access::Lead;
use super::page::{Frame, render, render_rejected, to_tab};
use crate::App;
use crate::error::{Error, Result};
use crate::store::projects::{Mode, Sensitivity};
use crate::store::settings::{self, DraftOrder, DraftSource, LARGEST_COLLECTION_MB, Settings};

pub fn router() -> Router<App> {
    Router::new()
        .route("/projects/{project}/settings", get(show).post(save))
        // A form can spell one byte with three.
        .layer(DefaultBodyLimit::max((3 * LARGEST_COLLECTION_MB + 2) << 20))
        .route("/projects/{project}/settings/style", get(style::show).post(style::save))
        .route("/projects/{project}/settings/webhooks", get(webhooks::show).post(webhooks::add))
        .route("/projects/{project}/settings/webhooks/{webhook}/remove", post(webhooks::remove))
}

#[derive(Deserialize)]
struct Outcome {
    #[serde(default)]
    saved: bool,
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

#[derive(Deserialize)]
struct HelpForm {
    mode: Mode,
    sensitivity: Sensitivity,
    glossary: String,
    draft_source: Option<DraftSource>,
    draft_order: Option<DraftOrder>,
    #[serde(default)]
    collection: String,
}

#[derive(Template)]
#[template(path = "settings/help.html")]
struct HelpPage {
    frame: Frame,
    form: HelpForm,
    saved: bool,
    error: Option<String>,
}

async fn show(
    State(app): State<App>,
    Lead(lead): Lead,
    Query(Outcome { saved }): Query<Outcome>,
) -> Result<Response> {
    let Settings { mode, sensitivity, glossary, draft_source, draft_order } =
        settings::get(&app.db, lead.project.id).await?;
    let form = HelpForm {
        mode,
        sensitivity,
        glossary: glossary.join("\n"),
        draft_source: Some(draft_source),
        draft_order: Some(draft_order),
        collection: settings::collection(&app.db, lead.project.id).await?,
    };
    render(HelpPage { frame: lead.frame("settings"), form, saved, error: None })
}

async fn save(
    State(app): State<App>,
    Lead(lead): Lead,
    Form(form): Form<HelpForm>,
) -> Result<Response> {
    let save = async {
        let mut transaction = app.db.begin().await?;
        let old = settings::get(&mut *transaction, lead.project.id).await?;
        let settings = Settings {
            mode: form.mode,
            sensitivity: form.sensitivity,
            glossary: lines(&form.glossary).map(String::from).collect(),
            draft_source: form.draft_source.unwrap_or(old.draft_source),
            draft_order: form.draft_order.unwrap_or(old.draft_order),
        };
        let needs_collection =
            matches!(settings.draft_order, DraftOrder::ClosestPassage | DraftOrder::CoOccurrence);
        if needs_collection && form.collection.trim().is_empty() {
            return Err(Error::invalid("This order of visits needs a text collection."));
        }
        settings::save(&mut transaction, lead.project.id, &settings).await?;
        settings::save_collection(
            &mut transaction,
            lead.project.id,
            &form.collection.replace("\r\n", "\n"),
        )
        .await?;
        Ok(transaction.commit().await?)
    };
    match save.await {
        Err(Error::Invalid(error)) => render_rejected(HelpPage {
            frame: lead.frame("settings"),
            form,
            saved: false,
            error: Some(error),
        }),
        saved => saved.map(|()| to_tab(lead.project.id, "settings?saved=true")),
    }
}
