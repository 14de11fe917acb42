//! A project's clips, and uploading more.

use askama::Template;
use axum::Router;
use axum::extract::{DefaultBodyLimit, Multipart, Query, State};
use axum::http::{HeaderMap, header};
use axum::response::Response;
use axum::routing::get;

use super::access::{Lead, Member};
use super::page::{self, Frame, PAGE_ROWS, Paging, render};
use super::upload::Upload;
use crate::App;
use crate::error::{Error, Result};
use crate::import::{Importer, Report, Target};
use crate::store::clips::{self, Counts, Listed};

const LARGEST_UPLOAD_GB: usize = 4;

pub fn router() -> Router<App> {
    let list = async |State(app): State<App>, Lead(lead): Lead, Query(paging): Query<Paging>| {
        clips_page(&app, &lead, paging, None).await
    };
    Router::new().route(
        "/projects/{project}/clips",
        get(list).post(upload).layer(DefaultBodyLimit::max(LARGEST_UPLOAD_GB << 30)),
    )
}

#[derive(Template)]
#[template(path = "clips.html")]
struct ClipsPage {
    frame: Frame,
    counts: Counts,
    models_status: Option<String>,
    clips: Vec<Listed>,
    after: i64,
    report: Option<Report>,
}

async fn clips_page(
    app: &App,
    lead: &Member,
    Paging { after }: Paging,
    report: Option<Report>,
) -> Result<Response> {
    render(ClipsPage {
        frame: lead.frame("clips"),
        counts: clips::counts(&app.db, lead.project.id).await?,
        models_status: app.help.status(),
        clips: clips::list(&app.db, lead.project.id, after, PAGE_ROWS).await?,
        after,
        report,
    })
}

async fn upload(
    State(app): State<App>,
    Lead(lead): Lead,
    headers: HeaderMap,
    form: Multipart,
) -> Result<Response> {
    let length = headers
        .get(header::CONTENT_LENGTH)
        .and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    if length.is_some_and(|length| length > LARGEST_UPLOAD_GB << 30) {
        return Err(Error::Invalid(format!(
            "One upload holds at most {LARGEST_UPLOAD_GB} GB. Use \"htec import\" for more."
        )));
    }
    let folder = tempfile::tempdir_in(&app.data).map_err(anyhow::Error::from)?;
    let upload = Upload::receive(form, folder.path()).await?;
    let entries = upload.entries()?;
    let importer = Importer {
        db: &app.db,
        objects: &app.objects,
        scratch: folder.path(),
        cutting: upload.cutting,
    };
    let report = importer
        .run(
            Target::Project(lead.project.id),
            entries.into_iter(),
            &indicatif::ProgressBar::hidden(),
        )
        .await?;
    clips_page(&app, &lead, Paging::default(), Some(report)).await
}
