//! Work plans: which passes each clip needs, and what follows when one ends.

mod adaptive;
pub mod checks;
mod pipeline;
pub mod review;
mod shown;

use graphile_worker::{JobSpec, TaskHandler, WorkerOptions};
use sqlx::{PgConnection, PgPool};

use crate::App;
use crate::error::Result;
use crate::store::judges::{self, Standing};
use crate::store::passes::{Pass, State};
use crate::store::plans::{self, Opened, Plan};
use crate::store::tasks::{self, Purpose};
use pipeline::Advance;
pub use shown::{feedback, variants};

/// The order of the jobs that share the models. Lower runs sooner.
#[derive(Clone, Copy)]
enum Urgency {
    /// Judges may be waiting for the next task.
    Decision,
    Review,
    Listening,
}

async fn enqueue(
    pool: &PgPool,
    db: &mut PgConnection,
    job: impl TaskHandler,
    urgency: Urgency,
) -> Result<()> {
    let spec = JobSpec { priority: Some(urgency as i16), ..JobSpec::default() };
    crate::jobs::enqueue(pool, db, job, spec).await
}

/// Has the clip's submissions checked, and its case taken a step further.
pub async fn advance(pool: &PgPool, db: &mut PgConnection, clip: i64) -> Result<()> {
    enqueue(pool, db, Advance { clip, is_reported: false }, Urgency::Decision).await
}

/// Returns the case's first task.
async fn begin_case(
    pool: &PgPool,
    db: &mut PgConnection,
    project: i64,
    case: &Opened,
) -> Result<i64> {
    let first = tasks::add(db, project, case.clip, Purpose::Reference).await?;
    for _ in 1..case.first_tasks {
        tasks::add(db, project, case.clip, Purpose::Reference).await?;
    }
    enqueue(pool, db, adaptive::Listen { clip: case.clip }, Urgency::Listening).await?;
    Ok(first)
}

/// Gives a new clip its tasks, and returns the one that comes first.
pub async fn clip_added(
    pool: &PgPool,
    db: &mut PgConnection,
    project: i64,
    clip: i64,
) -> Result<i64> {
    match plans::open_cases(db, project, [clip, clip]).await?.pop() {
        Some(case) if !case.keeps_ordinary => begin_case(pool, db, project, &case).await,
        case => {
            let ordinary = tasks::add(db, project, clip, Purpose::Ordinary).await?;
            if let Some(case) = case {
                begin_case(pool, db, project, &case).await?;
            }
            Ok(ordinary)
        }
    }
}

/// Saves the plan, and applies it to every clip whose reference nobody has begun.
pub async fn change(app: &App, project: i64, plan: &Plan) -> Result<()> {
    let mut transaction = app.db.begin().await?;
    plans::save(&mut transaction, project, plan).await?;
    plans::drop_unbegun_cases(&mut transaction, project).await?;
    for case in plans::open_cases(&mut transaction, project, [0, i64::MAX]).await? {
        begin_case(&app.db, &mut transaction, project, &case).await?;
    }
    plans::mend_ordinary_tasks(&mut transaction, project).await?;
    Ok(transaction.commit().await?)
}

/// Puts a retired clip back in the queue.
pub async fn restore(app: &App, project: i64, clip: i64) -> Result<()> {
    let mut transaction = app.db.begin().await?;
    plans::restore(&mut transaction, project, clip).await?;
    advance(&app.db, &mut transaction, clip).await?;
    Ok(transaction.commit().await?)
}

/// An import has brought gold for a clip that the project had.
pub async fn gold_added(
    pool: &PgPool,
    db: &mut PgConnection,
    _project: i64,
    clip: i64,
) -> Result<()> {
    plans::settle(db, clip, None, None).await?;
    tasks::withdraw_judging(db, clip).await?;
    advance(pool, db, clip).await
}

/// A pass has just been submitted, skipped or reported, and its task released.
pub async fn pass_ended(app: &App, db: &mut PgConnection, pass: &Pass, state: State) -> Result<()> {
    match (state, pass.purpose) {
        // The next task hangs on a test's result, so that cannot wait for a job.
        (State::Submitted, Purpose::Test) => {
            judges::lock_pass(db, pass.id).await?;
            checks::check(app, db, pass.clip_id).await
        }
        (State::Submitted | State::Reported, _) => {
            let job = Advance { clip: pass.clip_id, is_reported: state == State::Reported };
            enqueue(&app.db, db, job, Urgency::Decision).await
        }
        _ => Ok(()),
    }
}

/// Why the annotator gets no task, if the plan has a reason of its own.
pub async fn why_idle(app: &App, project: i64, annotator: i64) -> Result<Option<String>> {
    Ok(if judges::standing(&app.db, project, annotator).await? == Standing::Paused {
        Some("You get no new clips in this project for now. Its lead can let you go on.".into())
    } else if plans::any_undecided(&app.db, project, annotator).await? {
        Some("Some clips are being compared, and may need you in a moment.".into())
    } else {
        None
    })
}

/// Quick jobs, which run even while the models are missing.
pub fn jobs(options: WorkerOptions) -> WorkerOptions {
    options.define_job::<Advance>()
}

/// Jobs that run a model.
pub fn slow_jobs(options: WorkerOptions) -> WorkerOptions {
    options
        .define_job::<adaptive::Weigh>()
        .define_job::<adaptive::Listen>()
        .define_job::<checks::Doubt>()
}
