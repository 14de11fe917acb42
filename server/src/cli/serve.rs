//! `htec serve`

use std::fs::File;
use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use super::Global;
use crate::help::Help;
use crate::objects::Objects;
use crate::store::{Database, DatabaseOptions, accounts};
use crate::{App, demo, jobs, web};

/// How long requests under way may take to finish when the server stops.
const GRACE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Arguments {
    /// Add a demo project, and print a sign-in link for each role
    #[arg(long)]
    demo: bool,
    #[arg(long, env = "HTEC_LISTEN", default_value = "127.0.0.1:8080", value_name = "ADDR")]
    listen: String,
    #[command(flatten)]
    access: crate::Access,
    #[command(flatten)]
    database: DatabaseOptions,
}

pub async fn run(arguments: Arguments, global: &Global) -> Result<()> {
    let filter = EnvFilter::try_from_default_env()
        .unwrap_or_else(|_| "warn,htec=info,symphonia=error".into());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_ansi(std::io::stderr().is_terminal())
        .with_writer(std::io::stderr)
        .init();
    let (stop, signal) = (CancellationToken::new(), super::stop_signal()?);
    let stopper = stop.clone();
    tokio::spawn(async move {
        signal.await;
        stopper.cancel();
    });

    let listener = TcpListener::bind(&arguments.listen)
        .await
        .with_context(|| format!("cannot listen on {}", arguments.listen))?;
    let address = listener.local_addr()?;
    ensure!(
        !arguments.demo || address.ip().is_loopback(),
        "demo links need no password, so --demo listens only on a loopback address"
    );
    let data = global.data()?;
    let (help, objects) = (Arc::new(Help::new(global.models())?), Objects::open(&data)?);
    let lock = File::create(data.join("serve.lock"))?;
    lock.try_lock()
        .ok()
        .with_context(|| format!("another htec is already serving {}", data.display()))?;
    let loader = help.clone();
    tokio::spawn(async move { loader.load().await });

    let Some(database) =
        stop.run_until_cancelled(Database::open(&arguments.database, &data)).await.transpose()?
    else {
        return Ok(());
    };
    let app = App {
        db: database.pool.clone(),
        objects,
        help,
        data: data.into(),
        access: Arc::new(arguments.access),
    };
    let links = if arguments.demo { demo::prepare(&app).await? } else { Vec::new() };
    println!("htec is serving at http://{address}");
    for link in &links {
        println!("{}: http://{address}/demo/{}", link.role.key(), link.token);
    }
    if let Some(token) = accounts::invite_first_lead(&app.db).await? {
        println!("Make the first lead's account at http://{address}/join/{token}");
    }

    // Without this, a small reply can wait 40 ms for the one before it to be acknowledged.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let serve = axum::serve(listener, web::router(app.clone(), links))
        .with_graceful_shutdown(stop.clone().cancelled_owned());
    let work = async {
        tokio::try_join!(async { anyhow::Ok(serve.await?) }, jobs::run(app, stop.clone()))
    };
    let overdue = async {
        stop.cancelled().await;
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        result = work => result.map(drop),
        () = overdue => Ok(()),
    }
}
