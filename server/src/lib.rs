//! The htec application: commands, web pages, storage and background jobs.

mod analysis;
pub mod cli;
mod demo;
mod error;
mod formats;
mod help;
mod import;
mod jobs;
pub mod models;
mod objects;
mod plans;
pub mod postgres;
mod recording;
mod store;
mod training;
mod web;
mod work;

use std::sync::Arc;

/// What pages and jobs share.
#[derive(Clone)]
struct App {
    db: sqlx::PgPool,
    objects: objects::Objects,
    help: Arc<help::Help>,
    data: Arc<std::path::Path>,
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
