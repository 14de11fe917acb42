//! `htec export`

use std::path::PathBuf;

use anyhow::{Context, Result};
use futures_util::TryStreamExt;

use super::{Global, output};
use crate::formats::export;
use crate::store::{Database, DatabaseOptions, projects};

#[derive(Clone, clap::ValueEnum)]
enum Format {
    Jsonl,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_name = "NAME")]
    project: String,
    #[arg(long, default_value = "jsonl")]
    format: Format,
    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    database: DatabaseOptions,
}

pub async fn existing_project(database: &Database, name: &str) -> Result<i64> {
    projects::named(&database.pool, name)
        .await?
        .with_context(|| format!("there is no project named \"{name}\""))
}

pub async fn run(arguments: Arguments, global: &Global) -> Result<()> {
    let database = Database::open(&arguments.database, &global.data()?).await?;
    let project = existing_project(&database, &arguments.project).await?;
    let mut pages = std::pin::pin!(match arguments.format {
        Format::Jsonl => export::stages(database.pool.clone(), project),
    });
    output::write_to(arguments.output.as_deref(), async |file| {
        while let Some(page) = pages.try_next().await? {
            file.write_all(page.as_bytes())?;
        }
        Ok(())
    })
    .await
}
