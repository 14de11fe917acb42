//! An import in the browser: its preview with the column mapping, its progress, and its report.

use askama::Template;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Form, Router};
use futures_util::{StreamExt, stream};
use serde_json::Value;

use super::access::Lead;
use super::page::{self, Frame, PAGE_ROWS, download, render, to_tab};
use super::upload::{LARGEST_UPLOAD_GB, Upload};
use crate::App;
use crate::error::{Error, Result};
use crate::formats::spreadsheet;
use crate::import::Problem;
use crate::import::columns::{Columns, ROLES, Role};
use crate::import::sources::Sources;
use crate::jobs::import::{self, Origin, Plan};
use crate::store::imports::{self, Import, State as Stage};

const ROWS_SHOWN: usize = 6;
const ROWS_CHECKED: usize = 200;
const LONGEST_CELL: usize = 120;

pub fn router() -> Router<App> {
    Router::new()
        .route(
            "/projects/{project}/imports",
            post(upload).layer(DefaultBodyLimit::max(LARGEST_UPLOAD_GB << 30)),
        )
        .route("/projects/{project}/imports/{import}", get(show).post(decide))
        .route("/projects/{project}/imports/{import}/problems.csv", get(problems))
}

async fn discard(app: &App, import: Option<i64>) -> Result<()> {
    for plan in imports::discard(&app.db, import).await? {
        plan.remove_upload(app).await?;
    }
    Ok(())
}

/// Records an import, unless what it names cannot be opened.
pub async fn add(app: &App, project: i64, plan: &Plan) -> Result<i64> {
    discard(app, None).await?;
    let add = async {
        plan.read(app, drop).await?;
        if let Origin::Upload(name) = &plan.origin {
            crate::uploads::share(app, name).await?;
        }
        imports::add(&app.db, project, plan).await
    };
    let added = add.await;
    if added.is_err() {
        plan.remove_upload(app).await?;
    }
    added
}

async fn upload(
    State(app): State<App>,
    Lead(lead): Lead,
    Upload(plan): Upload,
) -> Result<Response> {
    let import = add(&app, lead.project.id, &plan).await?;
    Ok(to_tab(lead.project.id, &format!("imports/{import}")))
}

#[derive(Default)]
struct Preview {
    columns: Vec<(String, Role)>,
    cells: Vec<Vec<String>>,
    checked: usize,
    problems: Vec<Problem>,
}

impl Preview {
    fn new(sources: Sources) -> Self {
        let rows: Vec<_> = sources.rows().take(ROWS_CHECKED).flatten().take(ROWS_SHOWN).collect();
        let mut columns: Vec<(String, Role)> = Vec::new();
        for row in &rows {
            for (name, role) in row.names().zip(sources.columns.roles(row)) {
                if columns.len() < Columns::MOST
                    && row.get(&[name]).is_some()
                    && columns.iter().all(|(known, _)| known != name)
                {
                    columns.push((name.into(), role));
                }
            }
        }
        let cell = |value: &Value| {
            value
                .as_str()
                .map_or(value.to_string(), String::from)
                .chars()
                .take(LONGEST_CELL)
                .collect()
        };
        let cells = rows
            .iter()
            .map(|row| {
                columns
                    .iter()
                    .map(|(name, _)| row.get(&[name]).map(cell).unwrap_or_default())
                    .collect()
            })
            .collect();
        let entries: Vec<_> = sources.entries().take(ROWS_CHECKED).collect();
        Self {
            cells,
            columns,
            checked: entries.len(),
            problems: entries.into_iter().filter_map(|entry| entry.err()).collect(),
        }
    }
}

#[derive(Template)]
#[template(path = "imports/preview.html")]
struct PreviewPage {
    frame: Frame,
    import: Import,
    preview: Preview,
}

#[derive(Template)]
#[template(path = "imports/progress.html")]
struct ProgressPage {
    frame: Frame,
    import: Import,
    problems: Vec<(i64, Problem)>,
}

async fn show(
    State(app): State<App>,
    Lead(lead): Lead,
    Path((project, id)): Path<(i64, i64)>,
) -> Result<Response> {
    let (frame, import) = (lead.frame("clips"), imports::get(&app.db, project, id).await?);
    match import.state {
        Stage::Preview => render(PreviewPage {
            frame,
            preview: import.plan.read(&app, Preview::new).await?,
            import,
        }),
        _ => render(ProgressPage {
            frame,
            import,
            problems: imports::problems(&app.db, id, 0, PAGE_ROWS).await?,
        }),
    }
}

async fn decide(
    State(app): State<App>,
    _: Lead,
    Path((project, id)): Path<(i64, i64)>,
    Form(fields): Form<Vec<(String, String)>>,
) -> Result<Response> {
    let mut plan = imports::get(&app.db, project, id).await?.plan.0;
    let values = |wanted: &'static str| {
        fields.iter().filter(move |(name, _)| name == wanted).map(|(_, value)| value.as_str())
    };
    plan.columns = Columns(
        values("column")
            .take(Columns::MOST)
            .map(Columns::parse)
            .collect::<std::result::Result<_, _>>()
            .map_err(Error::Invalid)?,
    );
    (plan.cutting.whole, plan.cutting.by_channel) =
        (values("whole").count() > 0, values("by_channel").count() > 0);
    match values("action").next() {
        Some("discard") => return discard(&app, Some(id)).await.map(|()| to_tab(project, "clips")),
        Some("start") => import::request(&app, project, id, &plan).await?,
        _ => drop(imports::plan(&app.db, id, &plan, Stage::Preview).await?),
    }
    Ok(to_tab(project, &format!("imports/{id}")))
}

pub async fn problems(
    State(app): State<App>,
    Lead(lead): Lead,
    Path((project, id)): Path<(i64, i64)>,
) -> Result<Response> {
    imports::get(&app.db, project, id).await?;
    let pages = page::paged(move |after| {
        let db = app.db.clone();
        async move {
            let line = |(id, problem): (i64, Problem)| {
                let mut csv = csv::Writer::from_writer(Vec::new());
                csv.write_record([
                    &*spreadsheet::cell(&problem.place),
                    &spreadsheet::cell(&problem.cause),
                ])?;
                anyhow::Ok((id, String::from_utf8(csv.into_inner()?)?))
            };
            Ok(imports::problems(&db, id, after, page::DOWNLOAD_ROWS)
                .await?
                .into_iter()
                .map(line)
                .collect::<anyhow::Result<_>>()?)
        }
    });
    let header = stream::iter([Ok("\u{feff}place,cause\n".to_string())]);
    Ok(download(
        &lead.project.name,
        "import-problems",
        ("csv", "text/csv; charset=utf-8"),
        header.chain(pages),
    ))
}
