//! What `htec serve` and `htec worker` share, and `htec worker` itself.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use super::Global;
use crate::help::Help;
use crate::objects::Objects;
use crate::store::{Database, DatabaseOptions};
use crate::{App, jobs, monitor, uploads};

/// How long requests under way may take to finish when the process stops.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Also answer /metrics, /healthz and /readyz at this address
    #[arg(long, env = "HTEC_MONITOR", value_name = "ADDR")]
    monitor: Option<String>,
    /// JSON adds a line for each request
    #[arg(long, env = "HTEC_LOG", default_value = "text", value_name = "FORMAT")]
    log: LogFormat,
    #[command(flatten)]
    access: crate::Access,
    #[command(flatten)]
    database: DatabaseOptions,
}

pub async fn listen(address: &str) -> Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

fn start_log(format: LogFormat) {
    let log = |more: &str| {
        let filter = EnvFilter::try_from_default_env()
            .unwrap_or_else(|_| format!("warn,htec=info,symphonia=error{more}").into());
        tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr)
    };
    // A log on a full disk must not take the server down with it.
    match format {
        LogFormat::Text => {
            log("").log_internal_errors(false).with_ansi(std::io::stderr().is_terminal()).init()
        }
        LogFormat::Json => {
            log(",requests=info").log_internal_errors(false).json().flatten_event(true).init()
        }
    }
}

pub struct Service {
    pub app: App,
    pub stop: CancellationToken,
    database: Database,
}

impl Service {
    /// Returns none if the process is told to stop meanwhile.
    pub async fn start(
        arguments: Arguments,
        global: &Global,
        data: PathBuf,
    ) -> Result<Option<Self>> {
        start_log(arguments.log);
        let (stop, signal) = (CancellationToken::new(), super::stop_signal()?);
        let stopper = stop.clone();
        tokio::spawn(async move {
            signal.await;
            stopper.cancel();
        });
        let (help, objects) = (Arc::new(Help::new(global.models())?), Objects::open(&data)?);
        let loader = help.clone();
        tokio::spawn(async move { loader.load().await });
        let opening = stop.run_until_cancelled(Database::open(&arguments.database, &data));
        let Some(database) = opening.await.transpose()? else { return Ok(None) };
        let (db, access) = (database.pool.clone(), Arc::new(arguments.access));
        let app = App { db, objects, help, data: data.into(), access };
        if let Some(address) = &arguments.monitor {
            let listener = listen(address).await?;
            tracing::info!("metrics are at http://{}/metrics", listener.local_addr()?);
            tokio::spawn(axum::serve(listener, monitor::router(app.clone())).into_future());
        }
        Ok(Some(Self { app, stop, database }))
    }

    /// Runs `work`, which is to end soon after `stop`.
    pub async fn run(&self, work: impl Future<Output = Result<()>>) -> Result<()> {
        let overdue = async {
            self.stop.cancelled().await;
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            result = work => result,
            () = overdue => Ok(()),
            never = self.database.watch() => match never {},
            never = uploads::sweep(&self.app) => match never {},
        }
    }
}

pub async fn work(arguments: Arguments, global: &Global) -> Result<()> {
    let Some(service) = Service::start(arguments, global, global.data()?).await? else {
        return Ok(());
    };
    println!("htec is working on jobs");
    let work = async {
        jobs::run(&service.app, &service.stop).await;
        Ok(())
    };
    service.run(work).await
}
