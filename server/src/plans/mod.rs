//! Work plans: which passes each clip needs, and what follows when one ends.

use graphile_worker::WorkerOptions;
use serde::Serialize;
use sqlx::{PgConnection, PgPool};

use crate::App;
use crate::error::Result;
use crate::store::passes::{Pass, State};
use crate::store::tasks::{self, Purpose};

/// Gives a new clip its tasks, and returns the one that comes first.
pub async fn clip_added(
    _pool: &PgPool,
    db: &mut PgConnection,
    project: i64,
    clip: i64,
) -> Result<i64> {
    tasks::add(db, project, clip, Purpose::Ordinary).await
}

/// An import has brought gold for a clip that the project had.
pub async fn gold_added(
    _pool: &PgPool,
    _db: &mut PgConnection,
    _project: i64,
    _clip: i64,
) -> Result<()> {
    Ok(())
}

/// A pass has just been submitted, skipped or reported, and its task released.
pub async fn pass_ended(
    _app: &App,
    _db: &mut PgConnection,
    _pass: &Pass,
    _state: State,
) -> Result<()> {
    Ok(())
}

#[derive(Serialize)]
pub struct Part {
    pub text: String,
    pub differs: bool,
    /// Where in the clip it is said.
    pub seconds: Option<[f32; 2]>,
}

/// What a judge picks from in a selection pass. The parts of each join up to its text.
pub async fn variants(_app: &App, _pass: &Pass) -> Result<Vec<Vec<Part>>> {
    Ok(Vec::new())
}

#[derive(Serialize)]
pub struct Feedback {
    pub summary: String,
    pub typed: Vec<Part>,
    pub wanted: Vec<Part>,
}

/// What a judge is shown once they have submitted a test item.
pub async fn feedback(_app: &App, _pass: &Pass) -> Result<Option<Feedback>> {
    Ok(None)
}

/// Why the annotator gets no task, if the plan has a reason of its own.
pub async fn why_idle(_app: &App, _project: i64, _annotator: i64) -> Result<Option<String>> {
    Ok(None)
}

/// Quick jobs, which run even while the models are missing.
pub fn jobs(options: WorkerOptions) -> WorkerOptions {
    options
}

/// Jobs that run a model.
pub fn slow_jobs(options: WorkerOptions) -> WorkerOptions {
    options
}
