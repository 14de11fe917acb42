//! `htec import`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};

use super::Global;
use crate::import::{Cutting, Importer, Target, sources};
use crate::objects::Objects;
use crate::store::{Database, DatabaseOptions, projects};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder of audio, one audio file, or a JSON Lines manifest
    path: PathBuf,
    /// It is created if there is none of this name
    #[arg(long, value_name = "NAME")]
    project: String,
    #[command(flatten)]
    cutting: Cutting,
    #[command(flatten)]
    database: DatabaseOptions,
}

pub async fn run(arguments: Arguments, global: &Global) -> Result<()> {
    let (path, name) = (&arguments.path, projects::checked_name(&arguments.project)?);
    let file =
        std::fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let entries: Box<dyn Iterator<Item = _> + Send> = if path.is_dir() {
        Box::new(sources::folder(path))
    } else if sources::has_extension(path, audio::EXTENSIONS) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into();
        Box::new([Ok(sources::audio_file(name, path.clone()))].into_iter())
    } else {
        let folder = path.parent().unwrap_or(Path::new(""));
        Box::new(sources::manifest(file, |audio| Ok(folder.join(audio))))
    };
    let data = global.data()?;
    let (objects, database) =
        (Objects::open(&data)?, Database::open(&arguments.database, &data).await?);
    let target =
        projects::named(&database.pool, name).await?.map_or(Target::New(name), Target::Project);
    let progress = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("{spinner} {pos} clips read")?);
    let report = Importer {
        db: &database.pool,
        objects: &objects,
        scratch: &data,
        cutting: arguments.cutting,
    }
    .run(target, entries, &progress)
    .await?;
    progress.finish_and_clear();

    ensure!(progress.position() > 0, "{} holds no clips", path.display());
    for problem in &report.problems {
        eprintln!("{}: {}", problem.place, problem.cause);
    }
    println!("{}", report.summary());
    ensure!(
        report.failed == 0,
        "some clips were not imported; mend them and import again, which adds nothing twice"
    );
    Ok(())
}
