//! The htec application: commands, web pages, storage and background jobs.

mod analysis;
mod api;
pub mod cli;
mod demo;
mod error;
mod export;
mod formats;
mod help;
mod import;
mod jobs;
pub mod models;
mod monitor;
mod objects;
mod plans;
pub mod postgres;
mod recording;
mod store;
mod training;
mod uploads;
mod web;
mod work;

use std::sync::Arc;

pub use import::sources::Sources;

/// What pages and jobs share.
#[derive(Clone)]
struct App {
    db: sqlx::PgPool,
    objects: objects::Objects,
    help: Arc<help::Help>,
    data: Arc<std::path::Path>,
    access: Arc<Access>,
}

/// What the operator lets leads reach through the server.
#[derive(clap::Args)]
#[command(next_help_heading = "Access")]
struct Access {
    /// A folder on the server that imports through the browser and the API may read
    #[arg(long, env = "HTEC_IMPORT_ROOT", value_name = "DIR")]
    import_root: Option<std::path::PathBuf>,
    /// Hosts on a private network that webhooks may be sent to
    #[arg(long, env = "HTEC_WEBHOOK_HOST", value_name = "HOST", value_delimiter = ',')]
    webhook_host: Vec<String>,
}

/// How many threads can run at once.
fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Chooses the cipher library for HTTPS. Call it before making a client.
#[expect(deprecated, reason = "ring lacks post-quantum ciphers, but sqlx links it already")]
pub fn install_tls() {
    // An error only means that it is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}
