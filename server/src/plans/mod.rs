//! Work plans: which passes each clip needs, and what follows when one ends.

mod adaptive;
pub mod checks;
mod pipeline;
pub mod review;
mod shown;

use std::iter::repeat_n;

use graphile_worker::{TaskHandler, WorkerOptions};
use sqlx::{PgConnection, PgPool};

use crate::error::Result;
use crate::jobs::backlog::{self, Bundle};
use crate::store::judges::{self, Standing};
use crate::store::passes::{Pass, State};
use crate::store::plans::{self, Opened, Plan};
use crate::store::tasks::{self, Purpose};
use crate::{App, jobs};
use adaptive::Listen;
use pipeline::{Advance, AdvanceImported};
pub use shown::{feedback, variants};

/// Other quick jobs may have to wait for this many.
const ADVANCED_TOGETHER: usize = 100;

/// The order of the jobs that share the models. Lower runs sooner.
#[derive(Clone, Copy)]
enum Urgency {
    /// Judges may be waiting for the next task.
    Decision,
    Review,
    Backlog,
}

async fn enqueue(
    pool: &PgPool,
    db: &mut PgConnection,
    job: impl TaskHandler,
    urgency: Urgency,
) -> Result<()> {
    jobs::enqueue(pool, db, job, jobs::at_priority(urgency as i16)).await
}

/// Has the clip's submissions checked, and its case taken a step further.
pub async fn advance(pool: &PgPool, db: &mut PgConnection, clip: i64) -> Result<()> {
    enqueue(pool, db, Advance { clip, is_reported: false }, Urgency::Decision).await
}

/// Like [`advance`], but after the clips that judges are waiting for.
pub async fn advance_later(
    pool: &PgPool,
    db: &mut PgConnection,
    project: i64,
    clips: &[i64],
) -> Result<()> {
    for clips in clips.chunks(ADVANCED_TOGETHER) {
        enqueue(pool, db, AdvanceImported { project, clips: clips.into() }, Urgency::Backlog)
            .await?;
    }
    Ok(())
}

/// Returns their tasks.
async fn begin_cases(
    pool: &PgPool,
    db: &mut PgConnection,
    project: i64,
    cases: &[Opened],
) -> Result<Vec<i64>> {
    let clips: Vec<i64> = cases.iter().map(|case| case.clip).collect();
    backlog::add::<Listen>(pool, db, project, &clips).await?;
    let judged = cases.iter().flat_map(|case| repeat_n(case.clip, case.first_tasks as usize));
    tasks::add_each(db, project, &judged.collect::<Vec<_>>(), Purpose::Reference).await
}

/// Gives new clips, in the order of their ids, their tasks. Returns those, the ordinary ones first.
pub async fn clips_added(
    pool: &PgPool,
    db: &mut PgConnection,
    project: i64,
    clips: &[i64],
) -> Result<Vec<i64>> {
    let (Some(&first), Some(&last)) = (clips.first(), clips.last()) else { return Ok(Vec::new()) };
    let (cases, mut ordinary) =
        (plans::open_cases(db, project, [first, last]).await?, clips.to_vec());
    ordinary.retain(|clip| cases.iter().all(|case| case.keeps_ordinary || case.clip != *clip));
    let ordinary = tasks::add_each(db, project, &ordinary, Purpose::Ordinary).await?;
    Ok([ordinary, begin_cases(pool, db, project, &cases).await?].concat())
}

/// Saves the plan, and applies it to every clip whose reference nobody has begun.
pub async fn change(app: &App, project: i64, plan: &Plan) -> Result<()> {
    let mut transaction = app.db.begin().await?;
    plans::save(&mut transaction, project, plan).await?;
    plans::drop_unbegun_cases(&mut transaction, project).await?;
    let cases = plans::open_cases(&mut transaction, project, [0, i64::MAX]).await?;
    begin_cases(&app.db, &mut transaction, project, &cases).await?;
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

/// An import has brought gold for a clip that the project had. The caller has to advance it.
pub async fn gold_added(db: &mut PgConnection, clip: i64) -> Result<()> {
    plans::settle(db, clip, None, None).await?;
    tasks::withdraw_judging(db, clip).await
}

/// A pass has just been submitted, skipped or reported, and its task released.
pub async fn pass_ended(app: &App, db: &mut PgConnection, pass: &Pass, state: State) -> Result<()> {
    match (state, pass.purpose) {
        // The next task hangs on a test's result, so that cannot wait for a job.
        (State::Submitted, Purpose::Test) => {
            judges::lock_pass(db, pass.id).await?;
            checks::check(db, pass.clip_id).await.map(drop)
        }
        (State::Submitted | State::Reported, _) => {
            let job = Advance { clip: pass.clip_id, is_reported: state == State::Reported };
            jobs::enqueue(&app.db, db, job, jobs::in_a_moment(Urgency::Decision as i16)).await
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
    options.define_job::<Advance>().define_job::<AdvanceImported>()
}

/// Jobs that run a model.
pub fn slow_jobs(options: WorkerOptions) -> WorkerOptions {
    options
        .define_job::<adaptive::Weigh>()
        .define_job::<Listen>()
        .define_job::<Bundle<Listen>>()
        .define_job::<checks::Doubt>()
        .define_job::<Bundle<checks::Doubt>>()
}
