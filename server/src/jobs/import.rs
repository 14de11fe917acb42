//! Runs an import that came through the browser or the API. After an interruption it starts again,
//! which adds nothing twice.

use std::path::PathBuf;

use futures_util::TryStreamExt;
use graphile_worker::{IntoTaskHandlerResult, JobSpec, TaskHandler, WorkerContext};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::webhook;
use crate::error::{Error, Result};
use crate::import::columns::Columns;
use crate::import::locate::Reach;
use crate::import::sources::Sources;
use crate::import::{Cutting, Importer, Target};
use crate::store::imports::{self, State};
use crate::{App, uploads};

/// They are spread over about a minute and a half.
const ATTEMPTS: i16 = 5;

#[derive(Clone, Serialize, Deserialize)]
pub enum Origin {
    /// A folder among the uploads.
    Upload(String),
    /// A path inside the folder that the operator allows.
    Server(PathBuf),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub origin: Origin,
    pub columns: Columns,
    pub cutting: Cutting,
}

impl Plan {
    /// Runs `read` on its sources, away from the threads that serve requests.
    pub async fn read<T: Send + 'static>(
        &self,
        app: &App,
        read: impl FnOnce(Sources) -> T + Send + 'static,
    ) -> Result<T> {
        let allowed = app.access.import_root.as_deref();
        let (path, upload) = match &self.origin {
            Origin::Upload(name) => {
                uploads::folder(app, name).await.map(|folder| (folder.clone(), Some(folder)))?
            }
            Origin::Server(path) => {
                let root = allowed.ok_or_else(|| {
                    Error::invalid("The operator has allowed no folder on the server for imports.")
                })?;
                (root.join(path), None)
            }
        };
        let (reach, columns, scratch) = (
            Reach::only(upload.as_deref().into_iter().chain(allowed)),
            self.columns.clone(),
            app.data.clone(),
        );
        let open = move || Sources::open(&path, columns, reach, &scratch).map(read);
        let opened = tokio::task::spawn_blocking(open).await.map_err(anyhow::Error::from)?;
        opened.map_err(|error| Error::Invalid(format!("This cannot be imported: {error:#}.")))
    }

    pub async fn remove_upload(&self, app: &App) -> Result<()> {
        match &self.origin {
            Origin::Upload(name) => Ok(uploads::remove(app, name).await?),
            Origin::Server(_) => Ok(()),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Import {
    project: i64,
    import: i64,
}

/// Starting an import twice does nothing.
pub async fn request(app: &App, project: i64, import: i64, plan: &Plan) -> Result<()> {
    let mut transaction = app.db.begin().await?;
    if imports::plan(&mut *transaction, import, plan, State::Running).await? {
        super::enqueue(&app.db, &mut transaction, Import { project, import }, JobSpec::default())
            .await?;
    }
    Ok(transaction.commit().await?)
}

impl TaskHandler for Import {
    const IDENTIFIER: &'static str = "import";

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        self.work(&super::app(&context), *context.job().attempts() < ATTEMPTS).await
    }
}

impl Import {
    async fn work(self, app: &App, may_retry: bool) -> Result<()> {
        let Some(import) = imports::list(&app.db, self.project, Some(self.import)).await?.pop()
        else {
            return Ok(());
        };
        if import.state == State::Running {
            let error = match self.import_all(app, &import.plan).await {
                // The database or the store may only be away, and the queue will try again.
                Err(error @ (Error::Unavailable(_) | Error::Internal(_))) if may_retry => {
                    return Err(error);
                }
                outcome => outcome.err().map(|error| format!("{error:#}")),
            };
            let mut transaction = app.db.begin().await?;
            imports::finish(&mut *transaction, self.import, error.as_deref()).await?;
            webhook::announce(
                &app.db,
                &mut transaction,
                self.project,
                "import.finished",
                json!({ "import_id": self.import, "error": error }),
            )
            .await?;
            transaction.commit().await?;
        }
        import.plan.remove_upload(app).await
    }

    async fn import_all(&self, app: &App, plan: &Plan) -> Result<()> {
        let (rows, sources) = plan.read(app, |sources| (sources.rows().count(), sources)).await?;
        if rows == 0 {
            return Err(Error::invalid("There is no audio and no manifest here."));
        }
        imports::begin(&app.db, self.import, rows).await?;
        let importer = Importer {
            db: &app.db,
            objects: &app.objects,
            scratch: &app.data,
            cutting: plan.cutting,
        };
        let mut batches = importer.run(Target::Project(self.project), sources.entries());
        while let Some((report, problems)) = batches.try_next().await? {
            imports::report(&app.db, self.import, report, problems).await?;
        }
        Ok(())
    }
}
