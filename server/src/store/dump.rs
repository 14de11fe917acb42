//! The whole database as a zip file of Postgres' `COPY` text, and back.
//!
//! It needs no `pg_dump` and no superuser, and goes between any two versions of Postgres. The schema
//! is not in it: restoring runs the migrations that the backup names, and then any later ones.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};

use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, PgConnection, PgPool, Postgres, Transaction};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::database::MIGRATOR;

const MANIFEST: &str = "manifest.json";
/// The queue's tables are its library's to change, so jobs are kept as the calls that add them.
const JOBS: &str = "waiting_jobs";
const WAITING_JOBS: &str = "SELECT identifier, payload, run_at, max_attempts, key, priority
    FROM graphile_worker._private_jobs j JOIN graphile_worker._private_tasks t ON t.id = j.task_id WHERE attempts < max_attempts ORDER BY j.id";

#[derive(Serialize, Deserialize)]
struct Manifest {
    /// The checksum of each migration that the database has had.
    migrations: BTreeMap<i64, String>,
    sequences: BTreeMap<String, i64>,
}

/// Quoted by Postgres, and so safe in a statement.
async fn tables(db: &mut PgConnection) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar(
        "SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = current_schema() AND tablename <> '_sqlx_migrations' ORDER BY 1",
    )
    .fetch_all(db)
    .await
}

async fn execute(db: &mut PgConnection, statement: String) -> sqlx::Result<()> {
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(db).await.map(drop)
}

/// Writes the database as it is at one moment, while others go on using it.
pub async fn write(pool: &PgPool, file: &mut File) -> Result<()> {
    let mut db = pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?;
    let tables = tables(&mut db).await?;
    ensure!(
        !tables.is_empty(),
        "htec has never used this database, so there is nothing to back up"
    );
    let migrations =
        sqlx::query_as("SELECT version, encode(checksum, 'hex') FROM _sqlx_migrations");
    let sequences = sqlx::query_as(
        "SELECT sequencename::text, last_value FROM pg_sequences WHERE schemaname = current_schema() AND last_value IS NOT NULL",
    );
    let manifest = Manifest {
        migrations: migrations.fetch_all(&mut *db).await?.into_iter().collect(),
        sequences: sequences.fetch_all(&mut *db).await?.into_iter().collect(),
    };
    let (mut zip, options) = (ZipWriter::new(file), SimpleFileOptions::default().large_file(true));
    zip.start_file(MANIFEST, options)?;
    serde_json::to_writer(&mut zip, &manifest)?;
    let sources = tables.iter().map(|table| (table.as_str(), table.clone()));
    for (name, source) in sources.chain([(JOBS, format!("({WAITING_JOBS})"))]) {
        zip.start_file(name, options)?;
        let mut rows = db.copy_out_raw(&format!("COPY {source} TO STDOUT")).await?;
        while let Some(row) = rows.try_next().await? {
            zip.write_all(&row)?;
        }
    }
    zip.finish()?;
    Ok(())
}

/// Fills an empty database. Nothing shows until the caller commits.
pub async fn read(pool: &PgPool, file: File) -> Result<Transaction<'static, Postgres>> {
    let mut zip = ZipArchive::new(file).context("the backup is damaged")?;
    let manifest: Manifest = serde_json::from_reader(zip.by_name(MANIFEST)?)?;
    let known: BTreeMap<i64, String> = MIGRATOR
        .iter()
        .map(|migration| (migration.version, hex::encode(&migration.checksum)))
        .collect();
    for (version, checksum) in &manifest.migrations {
        let own = known.get(version).context("a newer htec made this backup: upgrade htec")?;
        ensure!(own == checksum, "the htec that made this backup had another migration {version}");
    }
    let mut db = pool.begin().await?;
    ensure!(
        tables(&mut db).await?.is_empty(),
        "this database is in use: restore into a new data folder or an empty database"
    );
    crate::jobs::queue(pool).migrate().await?;
    let version = manifest.migrations.keys().last().context("the backup is damaged")?;
    MIGRATOR.run_to(*version, &mut *db).await?;

    // Rows come in any order, and already hold what the triggers would add.
    let tables = tables(&mut db).await?;
    let keys: Vec<(String, String, String)> = sqlx::query_as(
        "SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid) FROM pg_constraint
         WHERE contype = 'f' AND connamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())",
    )
    .fetch_all(&mut *db)
    .await?;
    for (table, name, _) in &keys {
        execute(&mut db, format!("ALTER TABLE {table} DROP CONSTRAINT {name}")).await?;
    }
    execute(
        &mut db,
        format!("CREATE TEMPORARY TABLE {JOBS} ON COMMIT DROP AS {WAITING_JOBS} WITH NO DATA"),
    )
    .await?;
    for table in tables.iter().map(String::as_str).chain([JOBS]) {
        execute(&mut db, format!("ALTER TABLE {table} DISABLE TRIGGER USER; TRUNCATE {table}"))
            .await?;
        let rows = zip.by_name(table).with_context(|| format!("the backup has no {table}"))?;
        copy_in(&mut db, table, rows).await.with_context(|| format!("cannot restore {table}"))?;
        execute(&mut db, format!("ALTER TABLE {table} ENABLE TRIGGER USER; ANALYZE {table}"))
            .await?;
    }
    for (table, name, definition) in &keys {
        execute(&mut db, format!("ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")).await?;
    }
    for (sequence, value) in &manifest.sequences {
        sqlx::query("SELECT setval(quote_ident($1), $2)")
            .bind(sequence)
            .bind(value)
            .execute(&mut *db)
            .await?;
    }
    let add = "graphile_worker.add_job(identifier, payload, run_at => run_at, max_attempts => max_attempts, job_key => key, priority => priority)";
    execute(&mut db, format!("SELECT count(*) FROM {JOBS}, {add} added")).await?;
    Ok(db)
}

async fn copy_in(db: &mut PgConnection, table: &str, mut rows: impl Read) -> Result<()> {
    let (mut copy, mut block) =
        (db.copy_in_raw(&format!("COPY {table} FROM STDIN")).await?, vec![0; 1 << 16]);
    loop {
        match rows.read(&mut block)? {
            0 => return Ok(copy.finish().await.map(drop)?),
            length => _ = copy.send(&block[..length]).await?,
        }
    }
}
