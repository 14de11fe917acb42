//! All SQL, a file for each feature.

pub mod accounts;
pub mod analysis;
pub mod clips;
pub mod comments;
pub mod corrections;
pub mod exports;
pub mod imports;
pub mod judges;
pub mod models;
pub mod passes;
pub mod plans;
pub mod projects;
pub mod references;
pub mod reviews;
pub mod segments;
pub mod settings;
pub mod submissions;
pub mod tasks;
pub mod tokens;
pub mod webhooks;

use std::path::Path;

use anyhow::Context;
use sha2::{Digest, Sha256};
use sqlx::PgPool;
use sqlx::postgres::PgPoolOptions;

use crate::postgres::PrivatePostgres;

/// Declares an enum that Postgres, forms, JSON and templates all know by the same names.
macro_rules! choices {
    ($name:ident as $sql:literal { $($variant:ident = $key:literal $label:literal,)+ }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, sqlx::Type)]
        #[serde(rename_all = "snake_case")]
        #[sqlx(type_name = $sql, rename_all = "snake_case")]
        pub enum $name { $($variant),+ }

        #[allow(dead_code, reason = "not every enum is offered in a form")]
        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn key(self) -> &'static str {
                match self { $(Self::$variant => $key),+ }
            }

            pub fn label(self) -> &'static str {
                match self { $(Self::$variant => $label),+ }
            }
        }
    };
}
use choices;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Database")]
pub struct DatabaseOptions {
    /// The Postgres to use [default: a private one in the data folder]
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    /// The programs for the private Postgres: a folder, or "download" [default: the machine's]
    #[arg(long, env = "HTEC_POSTGRES", value_name = "DIR")]
    postgres: Option<std::path::PathBuf>,
}

/// A migrated database. A private one stops when this is dropped.
pub struct Database {
    pub pool: PgPool,
    _private: Option<PrivatePostgres>,
}

impl Database {
    pub async fn open(options: &DatabaseOptions, data: &Path) -> anyhow::Result<Self> {
        let (connection, private) =
            match options.database_url.as_deref().filter(|url| !url.is_empty()) {
                Some(url) => (url.parse().context("DATABASE_URL is not a Postgres address")?, None),
                None => {
                    let private = PrivatePostgres::start(data, options.postgres.as_deref()).await?;
                    (private.options()?, Some(private))
                }
            };
        // The pool would retry for half a minute, and then hide the cause.
        sqlx::ConnectOptions::connect(&connection).await.context("cannot connect to Postgres")?;
        let pool = PgPoolOptions::new()
            .max_connections(16)
            .test_before_acquire(false)
            .connect_lazy_with(connection);
        // Two processes may start at once, and the job queue's migrations take no lock themselves.
        let mut turn = pool.begin().await?;
        sqlx::query("SELECT pg_advisory_xact_lock(hashtext('htec migrations'))")
            .execute(&mut *turn)
            .await?;
        sqlx::migrate!("./migrations").run(&pool).await.context("cannot migrate the database")?;
        crate::jobs::queue(&pool).migrate().await.context("cannot migrate the job queue")?;
        turn.commit().await?;
        Ok(Self { pool, _private: private })
    }
}

/// 256 random bits, in hex.
pub fn new_token() -> anyhow::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| anyhow::anyhow!("the system gives no random numbers: {error}"))?;
    Ok(hex::encode(bytes))
}

/// Only this is stored, so that a copy of the database lets nobody in.
fn token_hash(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}
