//! `htec import`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use indicatif::{ProgressBar, ProgressStyle};

use super::Global;
use crate::formats::spreadsheet;
use crate::import::columns::{Columns, Role};
use crate::import::locate::Reach;
use crate::import::sources::Sources;
use crate::import::{Cutting, Importer, Report, Target};
use crate::objects::Objects;
use crate::store::{Database, DatabaseOptions, projects};

/// More would only scroll the first away.
const PROBLEMS_PRINTED: usize = 200;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder, a zip file, an audio file, a table or manifest, or subtitles
    path: PathBuf,
    /// It is created if there is none of this name
    #[arg(long, value_name = "NAME")]
    project: String,
    /// What a column holds: id, audio, gold, transcript, annotator, judgments, asr_text, speaker,
    /// offset, duration, end, channel, metadata or ignored
    #[arg(long, value_name = "NAME=ROLE", value_parser = Columns::parse)]
    column: Vec<(String, Role)>,
    /// Write each bad row's place and cause to this CSV file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    cutting: Cutting,
    #[command(flatten)]
    database: DatabaseOptions,
}

pub async fn run(arguments: Arguments, global: &Global) -> Result<()> {
    let (path, name, data) =
        (&arguments.path, projects::checked_name(&arguments.project)?, global.data()?);
    let objects = Objects::open(&data)?;
    let sources = Sources::open(path, Columns(arguments.column), Reach::default(), &data)
        .with_context(|| path.display().to_string())?;
    let mut report_file = arguments
        .report
        .map(csv::Writer::from_path)
        .transpose()
        .context("cannot write the report")?;
    report_file.iter_mut().try_for_each(|csv| csv.write_record(["place", "cause"]))?;
    let database = Database::open(&arguments.database, &data).await?;
    let target =
        projects::named(&database.pool, name).await?.map_or(Target::New(name), Target::Project);
    let progress = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("{spinner} {pos} rows read")?);
    let importer = Importer {
        db: &database.pool,
        objects: &objects,
        scratch: &data,
        cutting: arguments.cutting,
    };
    let (mut batches, mut report) = (importer.run(target, sources.entries()), Report::default());
    while let Some((so_far, problems)) = batches.try_next().await? {
        for (earlier, problem) in (report.failed..).zip(problems) {
            if earlier < PROBLEMS_PRINTED {
                progress.suspend(|| eprintln!("{}: {}", problem.place, problem.cause));
            }
            report_file.iter_mut().try_for_each(|csv| {
                csv.write_record([
                    &*spreadsheet::cell(&problem.place),
                    &spreadsheet::cell(&problem.cause),
                ])
            })?;
        }
        report = so_far;
        progress.set_position(report.rows as u64);
    }
    report_file.iter_mut().try_for_each(csv::Writer::flush)?;
    progress.finish_and_clear();
    ensure!(report.rows > 0, "{} holds no clips", path.display());
    println!("{}", report.summary());
    ensure!(
        report.failed == 0,
        "some rows were not imported; mend them and import again, which adds nothing twice"
    );
    Ok(())
}
