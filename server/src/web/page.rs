//! What all pages share: their frame, their errors, and how they write numbers.

use askama::Template;
use axum::Json;
use axum::body::Body;
use axum::extract::Request;
use axum::http::{Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Redirect, Response};
use futures_util::Stream;
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::store::accounts::User;
use crate::store::projects::Membership;

/// Rows on one page of a list.
pub const PAGE_ROWS: i64 = 100;
pub const DOWNLOAD_ROWS: i64 = 1_000;

/// Where a list goes on from.
#[derive(Default, Deserialize)]
pub struct Paging {
    #[serde(default)]
    pub after: i64,
}

/// The header around a page.
#[derive(Default)]
pub struct Frame {
    pub user: Option<User>,
    pub project: Option<Membership>,
    /// The last part of the page's path, which marks its tab.
    pub tab: &'static str,
}

impl Frame {
    /// The path and title of each tab that the role may open.
    pub fn tabs(&self) -> Vec<(&'static str, &'static str)> {
        let Some(Membership { role, .. }) = self.project else { return Vec::new() };
        let tabs = [
            (role.analyzes(), ("dashboard", "Dashboard")),
            (role.transcribes(), ("transcribe", "Transcribe")),
            (role.reviews(), ("review", "Review")),
            (role.transcribes() && !role.analyzes(), ("me", "My work")),
            (role.manages(), ("clips", "Clips")),
            (role.manages(), ("people", "People")),
            (role.manages(), ("plan", "Plan")),
            (role.analyzes(), ("export", "Export")),
            (role.analyzes(), ("corrections", "Autocorrection")),
            (role.manages(), ("models", "Models")),
            (role.manages(), ("settings", "Settings")),
        ];
        tabs.into_iter().filter_map(|(allowed, tab)| allowed.then_some(tab)).collect()
    }
}

pub fn render(page: impl Template) -> Result<Response> {
    Ok(Html(page.render().map_err(anyhow::Error::from)?).into_response())
}

/// A form again, with what is wrong with it.
pub fn render_rejected(page: impl Template) -> Result<Response> {
    Ok((StatusCode::UNPROCESSABLE_ENTITY, render(page)?).into_response())
}

pub fn to_tab(project: i64, tab: &str) -> Response {
    Redirect::to(&format!("/projects/{project}/{tab}")).into_response()
}

/// A file to save, with its ending and media type. It is named after the project as far as a header allows.
pub fn download<Block: Into<bytes::Bytes> + 'static>(
    project: &str,
    what: &str,
    (extension, media_type): (&str, &str),
    blocks: impl Stream<Item = Result<Block>> + Send + 'static,
) -> Response {
    let name: String =
        project.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    let disposition = format!("attachment; filename=\"{name}-{what}.{extension}\"");
    let headers = [(header::CONTENT_TYPE, media_type), (header::CONTENT_DISPOSITION, &disposition)];
    (headers, Body::from_stream(blocks)).into_response()
}

/// A download's lines, a page at a time. `page` gets the id of the last line so far, and returns the
/// next ones with their ids.
pub fn paged<Page: Future<Output = Result<Vec<(i64, String)>>>>(
    page: impl Fn(i64) -> Page,
) -> impl Stream<Item = Result<String>> {
    futures_util::stream::try_unfold(0, move |after| {
        let lines = page(after);
        async move {
            let lines = lines.await?;
            Ok(lines
                .last()
                .map(|(last, _)| (lines.iter().map(|(_, line)| line.as_str()).collect(), *last)))
        }
    })
}

pub fn percent(value: Option<f64>) -> String {
    value.map_or("–".into(), |value| format!("{value:.2}%"))
}

pub fn wer(errors: i64, words: i64) -> String {
    percent((words > 0).then(|| 100.0 * errors as f64 / words as f64))
}

pub fn duration(frames: i64) -> String {
    match audio::seconds(frames as u64) {
        seconds if seconds < 100.0 => format!("{seconds:.1} s"),
        seconds if seconds < 6000.0 => format!("{:.1} min", seconds / 60.0),
        seconds => format!("{:.1} h", seconds / 3600.0),
    }
}

pub fn moment(time: &chrono::DateTime<chrono::Utc>) -> String {
    time.format("%Y-%m-%d %H:%M UTC").to_string()
}

#[derive(Clone)]
struct Message(String);

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match &self {
            Self::SignedOut | Self::NoToken => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Conflict => StatusCode::CONFLICT,
            Self::TooMany(_) => StatusCode::TOO_MANY_REQUESTS,
            Self::DiskFull => StatusCode::INSUFFICIENT_STORAGE,
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        if matches!(self, Self::DiskFull) {
            tracing::error!("the disk is full");
        }
        let message = match self {
            Self::Internal(error) => {
                tracing::error!("{error:#}");
                "Something went wrong on the server. Its log has the cause.".into()
            }
            other => other.to_string(),
        };
        (
            status,
            axum::Extension(Message(message.clone())),
            Json(serde_json::json!({ "error": message })),
        )
            .into_response()
    }
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage {
    frame: Frame,
    message: String,
}

/// Errors are JSON, except to a browser that is opening a page.
pub async fn explain_errors(request: Request, next: Next) -> Response {
    let accepted = request.headers().get(header::ACCEPT).and_then(|accept| accept.to_str().ok());
    let wants_page = accepted.is_some_and(|accept| accept.contains("text/html"));
    let back_to =
        if request.method() == Method::GET { request.uri().path().to_string() } else { "/".into() };
    let mut response = next.run(request).await;
    // axum answers a request that it cannot read with plain text.
    let is_text = response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"text/plain"));
    if response.status().is_client_error() && is_text {
        let (status, body) = (
            response.status(),
            axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default(),
        );
        response = (status, Error::invalid(String::from_utf8_lossy(&body))).into_response();
    }
    match response.extensions_mut().remove::<Message>().filter(|_| wants_page) {
        Some(_) if response.status() == StatusCode::UNAUTHORIZED => {
            Redirect::to(&format!("/sign-in?next={back_to}")).into_response()
        }
        Some(Message(message)) => {
            (response.status(), render(ErrorPage { frame: Frame::default(), message }))
                .into_response()
        }
        None => response,
    }
}
