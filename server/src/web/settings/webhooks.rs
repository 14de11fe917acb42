//! A project's webhooks.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::Response;
use serde::Deserialize;

use crate::App;
use crate::error::Result;
use crate::jobs::webhook;
use crate::store::new_token;
use crate::store::webhooks::{self, Webhook};
use crate::web::access::{Lead, Member};
use crate::web::page::{self, Frame, render, render_rejected, to_tab};

#[derive(Template)]
#[template(path = "settings/webhooks.html")]
struct WebhooksPage {
    frame: Frame,
    webhooks: Vec<Webhook>,
    url: String,
    secret: Option<String>,
    error: Option<String>,
}

impl WebhooksPage {
    async fn new(app: &App, lead: &Member) -> Result<Self> {
        let webhooks = webhooks::list(&app.db, lead.project.id).await?;
        Ok(Self {
            frame: lead.frame("settings"),
            webhooks,
            url: String::new(),
            secret: None,
            error: None,
        })
    }
}

pub async fn show(State(app): State<App>, Lead(lead): Lead) -> Result<Response> {
    render(WebhooksPage::new(&app, &lead).await?)
}

#[derive(Deserialize)]
pub struct NewWebhook {
    url: String,
}

pub async fn add(
    State(app): State<App>,
    Lead(lead): Lead,
    Form(NewWebhook { url }): Form<NewWebhook>,
) -> Result<Response> {
    match webhook::resolve(&app, &url).await {
        Ok((url, _)) => {
            let key = new_token()?.into_bytes();
            webhooks::add(&app.db, lead.project.id, url.as_str(), &key).await?;
            render(WebhooksPage {
                secret: Some(webhook::secret(&key)),
                ..WebhooksPage::new(&app, &lead).await?
            })
        }
        Err(cause) => {
            let error = Some(format!("This address cannot be used: {cause}."));
            render_rejected(WebhooksPage { url, error, ..WebhooksPage::new(&app, &lead).await? })
        }
    }
}

pub async fn remove(
    State(app): State<App>,
    _: Lead,
    Path((project, webhook)): Path<(i64, i64)>,
) -> Result<Response> {
    webhooks::remove(&app.db, project, webhook).await?;
    Ok(to_tab(project, "settings/webhooks"))
}
