//! `htec export`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Global, output};
use crate::export::{Destination, Export, Options};
use crate::import::sources::has_extension;
use crate::objects::Objects;
use crate::store::{Database, DatabaseOptions, projects};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_name = "NAME")]
    project: String,
    /// A file; for a format of many files, a new folder or a .zip [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    database: DatabaseOptions,
}

pub async fn existing_project(database: &Database, name: &str) -> Result<i64> {
    projects::named(&database.pool, name)
        .await?
        .with_context(|| format!("there is no project named \"{name}\""))
}

pub async fn run(arguments: Arguments, global: &Global) -> Result<()> {
    let Arguments { project, output, options, database } = arguments;
    let (data, is_many) = (global.data()?, options.format.single_file().is_none());
    let folder = output
        .clone()
        .filter(|path| is_many && !has_extension(path, &["zip"]) && path != Path::new("-"));
    if let Some(folder) = &folder {
        ensure!(
            !has_extension(folder, &["srt", "vtt", "textgrid", "json", "jsonl"]),
            "this format is many files: name a folder or a .zip"
        );
        let is_free =
            folder.read_dir().map_or(!folder.exists(), |mut entries| entries.next().is_none());
        ensure!(is_free, "{} is there already: name a new or empty folder", folder.display());
    }
    ensure!(
        !is_many || output.is_some() || !std::io::stdout().is_terminal(),
        "this format is many files: name a folder or a .zip with -o"
    );
    let database = Database::open(&database, &data).await?;
    let export = Export::new(
        &database.pool,
        &Objects::open(&data)?,
        existing_project(&database, &project).await?,
        options,
    )
    .await?;
    let write = move || match folder {
        Some(folder) => export
            .write(Destination::Folder(&folder))
            .inspect_err(|_| drop(std::fs::remove_dir_all(folder))),
        None => {
            let mut output = output::Output::create(output.as_deref())?;
            export.write(Destination::Stream(&mut output.file))?;
            output.finish()
        }
    };
    tokio::task::spawn_blocking(write).await?
}
