//! Background work, on `graphile_worker`'s queue in Postgres.

pub mod backlog;
pub mod correct;
pub mod import;
pub mod purge;
pub mod recognize;
pub mod train;
pub mod webhook;

use std::time::Duration;

use graphile_worker::{
    JobSpec, LocalQueueConfig, RefetchDelayConfig, TaskHandler, WorkerContext, WorkerOptions,
    WorkerUtils,
};
use sqlx::{PgConnection, PgPool};
use tokio_util::sync::CancellationToken;

use crate::App;
use crate::error::Result;
use backlog::Bundle;
use recognize::Recognize;

const SCHEMA: &str = "graphile_worker";
/// A worker that has been silent this long is taken for dead, and its jobs go back in the queue.
const SILENCE: Duration = Duration::from_secs(15);
const RETRY_AFTER: Duration = Duration::from_secs(1);
const HEARTBEAT: Duration = Duration::from_secs(3);
const MOMENT: Duration = Duration::from_millis(250);
const IDLE_POLL: Duration = Duration::from_millis(500);
/// A busy worker holds its next job this long, and then lets others have it.
const HELD_AHEAD: Duration = Duration::from_secs(2);

pub fn queue(db: &PgPool) -> WorkerUtils {
    WorkerUtils::new(db.clone(), SCHEMA)
}

/// Lower runs sooner.
pub fn at_priority(priority: i16) -> JobSpec {
    JobSpec { priority: Some(priority), ..JobSpec::default() }
}

/// For work that follows a submission, which would otherwise compete with fetching the next task.
pub fn in_a_moment(priority: i16) -> JobSpec {
    JobSpec { run_at: Some(chrono::Utc::now() + MOMENT), ..at_priority(priority) }
}

/// Adds a job as part of the caller's transaction.
pub async fn enqueue(
    pool: &PgPool,
    db: &mut PgConnection,
    job: impl TaskHandler,
    spec: JobSpec,
) -> Result<()> {
    queue(pool).with_executor(db).add_job(job, spec).await.map_err(anyhow::Error::from)?;
    Ok(())
}

/// The library wants its extensions printable.
#[derive(Clone)]
struct Shared(App);

impl std::fmt::Debug for Shared {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("App")
    }
}

pub fn app(context: &WorkerContext) -> App {
    context.get_ext::<Shared>().expect("every worker is given the app").0.clone()
}

/// Works until `stop`. Each kind of job has its own worker, so that an hour of training holds up
/// neither recognition nor autocorrection.
pub async fn run(app: &App, stop: &CancellationToken) {
    let work = |define: fn(WorkerOptions) -> WorkerOptions, concurrency| {
        work(app, stop, define, concurrency)
    };
    let with_models = async {
        if stop.run_until_cancelled(app.help.recognizer.wait()).await.is_some() {
            tokio::join!(
                work(|jobs| jobs.define_job::<Recognize>().define_job::<Bundle<Recognize>>(), 2),
                work(
                    |jobs| jobs
                        .define_job::<correct::Correct>()
                        .define_job::<crate::demo::Simulate>(),
                    1
                ),
                work(|jobs| jobs.define_job::<train::Train>(), 1),
                work(crate::plans::slow_jobs, 1),
            );
        }
    };
    tokio::join!(
        with_models,
        work(|jobs| crate::analysis::jobs(crate::plans::jobs(jobs)), 2),
        work(|jobs| jobs.define_job::<import::Import>().define_job::<purge::Purge>(), 2),
        work(|jobs| jobs.define_job::<webhook::Deliver>(), 4)
    );
}

/// Without a local queue, each slot takes only one job a second from a backlog. Without a delay,
/// which any new job cuts short, an empty local queue asks the database without a pause.
fn local_queue() -> LocalQueueConfig {
    let delay = RefetchDelayConfig::default().with_duration(IDLE_POLL).with_max_abort_threshold(1);
    LocalQueueConfig::default().with_size(1).with_ttl(HELD_AHEAD).with_refetch_delay(delay)
}

/// A worker ends when it loses the database, so another takes its place.
async fn work(
    app: &App,
    stop: &CancellationToken,
    define: fn(WorkerOptions) -> WorkerOptions,
    concurrency: usize,
) {
    while !stop.is_cancelled() {
        let options = define(WorkerOptions::default())
            .pg_pool(app.db.clone())
            .schema(SCHEMA)
            .concurrency(concurrency)
            .local_queue(local_queue())
            .add_extension(Shared(app.clone()))
            .heartbeat_interval(HEARTBEAT)
            .sweep_interval(HEARTBEAT)
            .sweep_threshold(SILENCE)
            .recovery_delay(Duration::ZERO)
            .listen_os_shutdown_signals(false)
            .shutdown_signal(stop.clone().cancelled_owned())
            .shutdown_grace_period(Duration::from_secs(1))
            .shutdown_interrupted_job_retry_delay(Duration::ZERO);
        if let Err(error) = async { anyhow::Ok(options.init().await?.run().await?) }.await {
            tracing::warn!("a worker has stopped, and will start again: {error}");
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }
}
