//! The `htec` command line.

mod assist;
mod backup;
mod consensus;
mod doctor;
mod eval;
mod export;
mod import;
mod listener;
mod output;
mod score;
mod serve;
mod service;
mod study;
mod train;

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::{CommandFactory, Parser};
use serde::de::{DeserializeOwned, IntoDeserializer};
use tokio::signal::unix::{SignalKind, signal};

use crate::models::{ModelOptions, Models};

/// A co-pilot for people who transcribe speech.
#[derive(Parser)]
#[command(name = "htec", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(clap::Args)]
struct Global {
    /// Holds the private database, audio and caches [default: htec in the platform's data folder]
    #[arg(long, global = true, env = "HTEC_DATA", value_name = "DIR")]
    data: Option<PathBuf>,
    #[command(flatten)]
    models: ModelOptions,
}

impl Global {
    fn data(&self) -> Result<PathBuf> {
        let data = self.data.clone().or_else(|| Some(dirs::data_dir()?.join("htec")));
        Ok(std::path::absolute(data.context("there is no data folder: name one with --data")?)?)
    }

    fn models(&self) -> Models {
        Models::new(self.models.clone())
    }
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run the web application
    Serve(serve::Arguments),
    /// Do background work for servers that share the database and the store
    Worker(service::Arguments),
    /// Add audio to a project, with any manifests, gold and transcriptions
    Import(import::Arguments),
    /// Write a project's work as a table, a training set, subtitles or for sclite
    Export(export::Arguments),
    /// Flag and correct the errors in a file of transcripts
    Correct(assist::Arguments),
    /// Propose words for each "?" in a file of transcripts
    Fill(assist::Arguments),
    /// Make one reference from several people's transcripts of each clip
    Consensus(consensus::Arguments),
    /// Give the word error rate of one file against another
    Score(score::Arguments),
    /// Train Trans-Checker and Trans-Filler on your own transcriptions
    Train(train::Arguments),
    /// Fit the weights of `htec consensus` on judged clips with gold
    TrainConsensus(consensus::Training),
    /// Measure both models on transcriptions with gold
    Eval(eval::Arguments),
    /// Copy the database, audio and trained models to a folder, even while htec runs
    Backup(backup::Arguments),
    /// Fill a new data folder or an empty database from a backup
    Restore(backup::Arguments),
    /// Check the data folder, the database, the store and the models
    Doctor(doctor::Arguments),
    /// Print a link with which someone can choose a new password
    ResetPassword(doctor::Reset),
    /// Print the script that completes htec's commands in a shell
    Completions { shell: clap_complete::Shell },
}

/// Parses an option by the name that its value has in JSON.
pub(crate) fn named<T: DeserializeOwned>(name: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(name.into_deserializer())
}

pub fn run() -> Result<()> {
    let Cli { command, global } = Cli::parse();
    rayon::ThreadPoolBuilder::new().num_threads(crate::cores()).build_global()?;
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(async {
        match command {
            Command::Serve(arguments) => serve::run(arguments, &global).await,
            Command::Worker(arguments) => service::work(arguments, &global).await,
            Command::Import(arguments) => interruptible(import::run(arguments, &global)).await,
            Command::Export(arguments) => interruptible(export::run(arguments, &global)).await,
            Command::Correct(arguments) => assist::correct(arguments, &global).await,
            Command::Fill(arguments) => assist::fill(arguments, &global).await,
            Command::Consensus(arguments) => consensus::run(arguments, &global).await,
            Command::Score(arguments) => score::run(arguments),
            Command::Train(arguments) => train::run(arguments, &global).await,
            Command::TrainConsensus(arguments) => consensus::train(arguments, &global).await,
            Command::Eval(arguments) => eval::run(arguments, &global).await,
            Command::Backup(arguments) => interruptible(backup::backup(arguments, &global)).await,
            Command::Restore(arguments) => interruptible(backup::restore(arguments, &global)).await,
            Command::Doctor(arguments) => interruptible(doctor::run(arguments, &global)).await,
            Command::ResetPassword(arguments) => {
                interruptible(doctor::reset_password(arguments, &global)).await
            }
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "htec", &mut script);
                Ok(std::io::Write::write_all(&mut std::io::stdout(), &script)?)
            }
        }
    });
    // A model may still be loading on a blocking thread, and nobody needs it now.
    runtime.shutdown_background();
    // A reader such as `head` has simply seen enough.
    result.or_else(|error| match error.root_cause().downcast_ref::<std::io::Error>() {
        Some(cause) if cause.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        _ => Err(error),
    })
}

/// Resolves on Ctrl-C, or when the system asks the process to end.
fn stop_signal() -> Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Lets a command that is interrupted stop its private Postgres on the way out.
async fn interruptible(command: impl Future<Output = Result<()>>) -> Result<()> {
    let stop = stop_signal()?;
    tokio::select! {
        result = command => result,
        () = stop => bail!("interrupted"),
    }
}
