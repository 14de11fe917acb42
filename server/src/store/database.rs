//! Connecting to Postgres, and bringing its schema up to date.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sqlx::PgPool;
use sqlx::migrate::Migrator;
use sqlx::postgres::PgPoolOptions;

use crate::postgres::PrivatePostgres;

pub(super) static MIGRATOR: Migrator = sqlx::migrate!("./migrations");
const WATCH_INTERVAL: Duration = Duration::from_millis(500);
const STATISTICS_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Database")]
pub struct DatabaseOptions {
    /// The Postgres to use [default: a private one in the data folder]
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    /// The programs for the private Postgres: a folder, or "download" [default: the machine's]
    #[arg(long, env = "HTEC_POSTGRES", value_name = "DIR")]
    postgres: Option<PathBuf>,
}

/// A private one stops when this is dropped.
pub struct Database {
    pub pool: PgPool,
    private: Option<PrivatePostgres>,
}

impl Database {
    /// Connects, and migrates.
    pub async fn open(options: &DatabaseOptions, data: &Path) -> Result<Self> {
        let database = Self::connect(options, data).await?;
        database.migrate().await?;
        Ok(database)
    }

    pub async fn connect(options: &DatabaseOptions, data: &Path) -> Result<Self> {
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
            // Six of them only listen for jobs.
            .max_connections(24)
            .test_before_acquire(false)
            .connect_lazy_with(connection);
        Ok(Self { pool, private })
    }

    /// Fails if the database is ahead of this binary.
    pub async fn pending_migrations(&self) -> Result<usize> {
        let applied: Vec<i64> = match super::health::is_used(&self.pool).await? {
            true => {
                sqlx::query_scalar("SELECT version FROM _sqlx_migrations")
                    .fetch_all(&self.pool)
                    .await?
            }
            false => Vec::new(),
        };
        ensure!(
            applied.iter().all(|version| MIGRATOR.version_exists(*version)),
            "a newer htec has used this database: upgrade htec, or restore an earlier backup"
        );
        Ok(MIGRATOR.iter().count() - applied.len())
    }

    pub async fn migrate(&self) -> Result<()> {
        // Two processes may start at once, and the job queue's migrations take no lock themselves.
        let mut turn = self.pool.begin().await?;
        sqlx::query("SELECT pg_advisory_xact_lock(hashtext('htec migrations'))")
            .execute(&mut *turn)
            .await?;
        self.pending_migrations().await?;
        MIGRATOR.run(&self.pool).await.context("cannot migrate the database")?;
        crate::jobs::queue(&self.pool).migrate().await.context("cannot migrate the job queue")?;
        Ok(turn.commit().await?)
    }

    /// Keeps the statistics fresh, and starts a private Postgres again if it has died. Never returns.
    pub async fn watch(&self) -> std::convert::Infallible {
        let refresh = async {
            loop {
                tokio::time::sleep(STATISTICS_INTERVAL).await;
                // Requests report a database that is away.
                let _ = refresh_statistics(&self.pool).await;
            }
        };
        tokio::join!(self.revive(), refresh).0
    }

    async fn revive(&self) -> std::convert::Infallible {
        let Some(private) = &self.private else { return std::future::pending().await };
        loop {
            tokio::time::sleep(WATCH_INTERVAL).await;
            if private.is_listening() {
                continue;
            }
            tracing::warn!("the private Postgres has stopped; starting it again");
            match private.revive().await.and_then(|()| private.options()) {
                Ok(options) => self.pool.set_connect_options(options),
                Err(error) => tracing::error!("{error:#}"),
            }
        }
    }
}

/// Analyses the tables that have doubled. Postgres would take up to a minute, and meanwhile keep
/// plans that read a whole table because it was small when they were made.
pub async fn refresh_statistics(db: &PgPool) -> sqlx::Result<()> {
    let analyze = "DO $$ DECLARE grown regclass; BEGIN
        FOR grown IN SELECT oid FROM pg_class
            WHERE CASE WHEN relkind = 'r' AND relnamespace::regnamespace::text IN (current_schema(), 'graphile_worker')
                       THEN pg_relation_size(oid) > 2 * 8192::bigint * greatest(relpages, 1) END
        LOOP EXECUTE format('ANALYZE (SKIP_LOCKED) %s', grown); END LOOP; END $$";
    sqlx::raw_sql(analyze).execute(db).await.map(drop)
}
