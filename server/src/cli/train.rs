//! `htec train`: trains both models, and compares them with the shipped ones on held-back speakers.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use copilot::Copilot;
use copilot::train::{Clip, Plan, Update};
use rayon::prelude::*;

use super::listener::{self, CHUNK_ROWS, Listener};
use super::study::{Columns, Item};
use super::{Global, export, output};
use crate::formats::rows::AudioSource;
use crate::objects::Objects;
use crate::store::{Database, DatabaseOptions};
use crate::training::{self, Trained};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true))]
pub struct Arguments {
    /// JSON Lines rows with gold, transcriptions and, if known, audio and a speaker
    #[arg(group = "source", requires = "output")]
    manifest: Option<PathBuf>,
    /// Train on a project's gold and transcripts, and add the model to its Models page
    #[arg(long, group = "source", value_name = "NAME")]
    project: Option<String>,
    /// Where to write the weights
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    columns: Columns,
    /// Start from random weights, not from the shipped ones
    #[arg(long)]
    from_scratch: bool,
    #[arg(long, default_value_t = Plan::default().seed)]
    seed: u64,
    /// Passes over the checker's examples
    #[arg(long, default_value_t = Plan::default().epochs)]
    epochs: usize,
    /// The most gaps on which the slow text model is consulted
    #[arg(long, default_value_t = Plan::default().text_model_gaps, value_name = "N")]
    text_model_gaps: usize,
    /// Also train on a copy with babble of one in N of the manifest's clips
    #[arg(long, value_name = "N", conflicts_with = "project")]
    noisy_copies: Option<NonZeroUsize>,
    #[command(flatten)]
    database: DatabaseOptions,
}

pub async fn run(arguments: Arguments, global: &Global) -> Result<()> {
    let data = global.data()?;
    let train = async || match (&arguments.manifest, &arguments.project) {
        (Some(manifest), _) => {
            train(manifest_clips(manifest, &arguments, global).await?, &arguments, global).await
        }
        (None, name) => {
            let (objects, database) =
                (Objects::open(&data)?, Database::open(&arguments.database, &data).await?);
            let project =
                export::existing_project(&database, name.as_deref().unwrap_or_default()).await?;
            let (ids, clips) = training::project_clips(&database.pool, &objects, project).await?;
            let trained = train(clips, &arguments, global).await?;
            let version = trained.store(&database.pool, &objects, project, None, &ids).await?;
            eprintln!(
                "Added model {version}. A lead can switch to it on the project's Models page."
            );
            Ok(trained)
        }
    };
    let report = |trained: &Trained| {
        serde_json::to_string(&trained.comparison).map(|comparison| println!("{comparison}"))
    };
    match &arguments.output {
        // The file is opened first, so that a bad path does not cost a whole training run.
        Some(path) => {
            output::write_to(Some(path), async |file| {
                let trained = train().await?;
                file.write_all(&trained.weights)?;
                Ok(report(&trained)?)
            })
            .await
        }
        None => Ok(report(&train().await?)?),
    }
}

async fn manifest_clips(
    manifest: &Path,
    arguments: &Arguments,
    global: &Global,
) -> Result<Vec<Clip>> {
    let items = arguments.columns.read(manifest)?;
    let listener = Listener::new(&global.models(), &global.data()?)?;
    let (bar, mut clips) = (output::progress("recognising", items.len()), Vec::new());
    for chunk in items.chunks(CHUNK_ROWS) {
        let sources: Vec<_> = chunk.iter().flat_map(|item| &item.audio).map(Some).collect();
        let mut heard = listener.listen(&sources).await?.into_iter().flatten();
        clips.extend(chunk.iter().map(|item| {
            Clip {
                // With no speaker, at least the clips of one file stay together.
                speaker: (item.speaker.clone())
                    .or_else(|| Some(item.audio.first()?.path.display().to_string()))
                    .unwrap_or_else(|| format!("line {}", item.row.line)),
                gold: item.gold.clone(),
                transcriptions: item.transcriptions.clone(),
                posteriors: heard.by_ref().take(item.audio.len()).collect(),
            }
        }));
        bar.inc(chunk.len() as u64);
    }
    if let Some(every) = arguments.noisy_copies {
        add_noisy_copies(&items, &mut clips, every.get(), &listener).await?;
    }
    Ok(clips)
}

/// The recogniser errs seldom on clean audio, which leaves few lessons in when to trust the person.
async fn add_noisy_copies(
    items: &[Item],
    clips: &mut [Clip],
    every: usize,
    listener: &Listener,
) -> Result<()> {
    const VOICES: usize = 4;
    const DECIBELS: std::ops::Range<u8> = 4..13;
    let sources: Vec<&AudioSource> = items.iter().filter_map(|item| item.audio.first()).collect();
    let chosen: Vec<usize> =
        (0..items.len()).filter(|&n| items[n].audio.len() == 1).step_by(every).collect();
    let noisy = |&n: &usize| {
        let mut rng = fastrand::Rng::with_seed(n as u64);
        let voices = (0..VOICES)
            .map(|_| listener::samples(sources[rng.usize(..sources.len())]))
            .collect::<Result<Vec<_>>>()?;
        Ok(audio::degrade(
            &listener::samples(&items[n].audio[0])?,
            &voices,
            rng.u8(DECIBELS).into(),
        ))
    };
    let bar = output::progress("recognising noisy copies", chosen.len());
    for chunk in chosen.chunks(CHUNK_ROWS / 4) {
        let heard =
            listener.listen_to(&chunk.par_iter().map(noisy).collect::<Result<Vec<_>>>()?).await?;
        chunk.iter().zip(heard).for_each(|(&n, posteriors)| clips[n].posteriors.push(posteriors));
        bar.inc(chunk.len() as u64);
    }
    Ok(())
}

async fn train(clips: Vec<Clip>, arguments: &Arguments, global: &Global) -> Result<Trained> {
    const STEPS: usize = 1_000;
    let pretrained = global.models().pretrained().await?;
    let shipped = match Copilot::shipped(pretrained.clone()) {
        // After a change to the networks, the shipped weights do not fit until this run replaces them.
        Err(_) if arguments.from_scratch => {
            Copilot::untrained(pretrained, &mut fastrand::Rng::with_seed(arguments.seed))?
        }
        shipped => shipped?,
    };
    let source = format!("{:?}", (&arguments.manifest, &arguments.project, &arguments.output));
    let plan = Plan {
        seed: arguments.seed,
        epochs: arguments.epochs,
        text_model_gaps: arguments.text_model_gaps,
        start: (!arguments.from_scratch).then(|| shipped.clone()),
        checkpoints: Some(training::checkpoints(
            &global.data()?,
            &copilot::version_of(source.as_bytes()),
        )?),
    };
    let (bar, started) = (output::progress("", STEPS), std::time::Instant::now());
    training::run(&shipped, clips, &plan, &|Update { stage, done, losses }| {
        bar.set_message(stage);
        bar.set_position((done * STEPS as f32) as u64);
        if let Some([seen, held_back]) = losses {
            let (seconds, percent) = (started.elapsed().as_secs(), 100.0 * done);
            bar.suspend(|| {
                eprintln!(
                    "{seconds} s, {stage}, {percent:.0}%: loss {seen:.4}, held back {held_back:.4}"
                )
            });
        }
        Ok(())
    })
}
