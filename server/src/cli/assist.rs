//! `htec correct` and `htec fill`: the co-pilot on files, with no server or database.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use copilot::{Context, Copilot, Decoder, Domain, Hearing, Sensitivity, Settings};
use rayon::prelude::*;
use recognizer::Evidence;
use serde_json::{Value, json};
use transcript::token::{Kind, tokens};

use super::listener::{CHUNK_ROWS, Listener};
use super::{Global, named, output};
use crate::formats::rows::{self, AudioSource, Row};
use crate::formats::{self, LineError};
use crate::help::wire::FlagJson;

#[derive(clap::Args)]
pub struct CopilotOptions {
    /// How readily to flag: low, normal or high
    #[arg(long, default_value = "normal", value_parser = named::<Sensitivity>)]
    sensitivity: Sensitivity,
    /// The filler's text model: none, one-word or several-words
    #[arg(long, default_value = "several-words", value_parser = named::<Decoder>)]
    decoder: Decoder,
    /// Weights from `htec train`, in place of the shipped ones
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// Names and terms that are right as written, one a line
    #[arg(long, value_name = "FILE")]
    glossary: Option<PathBuf>,
}

impl CopilotOptions {
    pub async fn load(&self, global: &Global) -> Result<(Copilot, Domain, Settings)> {
        let terms = |path: &PathBuf| {
            let read = || {
                formats::lines(std::fs::File::open(path)?)
                    .map(|line| Ok(line?.1))
                    .collect::<Result<Vec<_>>>()
            };
            read().with_context(|| path.display().to_string())
        };
        let glossary = self.glossary.as_ref().map(terms).transpose()?.unwrap_or_default();
        let pretrained = global.models().pretrained().await?;
        let copilot = match &self.weights {
            Some(path) => {
                let load = || Copilot::load(pretrained, &std::fs::read(path)?);
                load().with_context(|| path.display().to_string())?
            }
            None => Copilot::shipped(pretrained)?,
        };
        let settings = Settings {
            sensitivity: self.sensitivity,
            decoder: self.decoder,
            ..Settings::default()
        };
        Ok((copilot, Domain::default().with_glossary(&glossary), settings))
    }
}

#[derive(clap::Args)]
pub struct Arguments {
    /// A table (JSON Lines, CSV, TSV or xlsx) of id, text and, optionally, audio_filepath, offset, duration and channel
    input: PathBuf,
    /// Where to write the answers [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    copilot: CopilotOptions,
}

struct Request {
    id: Value,
    text: String,
    audio: Option<AudioSource>,
    recognizer_text: Option<String>,
    swapped: Vec<String>,
}

/// The row's audio, which must exist, so that a long run does not fail near its end.
pub fn existing_audio(
    row: &Row,
    columns: &[&str],
    folder: &Path,
) -> Result<Option<AudioSource>, LineError> {
    match row.audio(columns, folder)? {
        Some(audio) if !audio.path.is_file() => {
            Err(row.error(format!("there is no file {}", audio.path.display())))
        }
        audio => Ok(audio),
    }
}

fn request(row: Row, folder: &Path) -> Result<Request, LineError> {
    let (text, swapped) = (row.required(rows::TEXT)?, row.texts(&["swapped"])?);
    let gaps = tokens(&text).iter().filter(|token| token.kind == Kind::Gap).count();
    if swapped.len() > gaps {
        return Err(row.error(format!(
            "\"swapped\" has {} entries, but the text has {gaps} gaps",
            swapped.len()
        )));
    }
    Ok(Request {
        id: row.get(rows::ID).cloned().unwrap_or_else(|| row.line.to_string().into()),
        audio: existing_audio(&row, rows::AUDIO, folder)?,
        recognizer_text: row.filled(rows::RECOGNIZER_TEXT)?,
        text,
        swapped,
    })
}

pub async fn correct(arguments: Arguments, global: &Global) -> Result<()> {
    answer_rows(arguments, global, |copilot, request, context| {
        let correction = copilot.correct(&request.text, context)?;
        let mut answer = json!({ "id": request.id, "corrected": correction.text });
        if let Some(heard) = context.hearing.text() {
            answer["asr_text"] = heard.into();
        }
        answer["flags"] = json!(FlagJson::all(&request.text, &correction.flags));
        Ok(answer)
    })
    .await
}

pub async fn fill(arguments: Arguments, global: &Global) -> Result<()> {
    answer_rows(arguments, global, |copilot, request, context| {
        let filling = copilot.fill(&request.text, &request.swapped, context)?;
        let gaps: Vec<Value> =
            filling.offers.iter().map(|offer| json!({ "candidates": offer.candidates })).collect();
        Ok(json!({ "id": request.id, "filled": filling.text, "gaps": gaps }))
    })
    .await
}

async fn answer_rows(
    arguments: Arguments,
    global: &Global,
    answer: impl Fn(&Copilot, &Request, &Context) -> Result<Value> + Sync,
) -> Result<()> {
    let requests = rows::read(&arguments.input, request)?;
    output::write_to(arguments.output.as_deref(), async |file| {
        let (copilot, domain, settings) = arguments.copilot.load(global).await?;
        let listener = Listener::new(&global.models(), &global.data()?)?;
        let bar = output::progress("Working", requests.len());
        for chunk in requests.chunks(CHUNK_ROWS) {
            let heard = listener
                .listen(&chunk.iter().map(|request| request.audio.as_ref()).collect::<Vec<_>>())
                .await?;
            let answers =
                chunk.par_iter().zip(heard).with_max_len(4).map(|(request, posteriors)| {
                    let hearing = Hearing::new(
                        copilot.pretrained(),
                        posteriors.map(Evidence::new),
                        request.recognizer_text.as_deref(),
                    )?;
                    answer(
                        &copilot,
                        request,
                        &Context { hearing: &hearing, domain: &domain, settings },
                    )
                });
            for answer in answers.collect::<Result<Vec<_>>>()? {
                writeln!(file, "{answer}")?;
            }
            bar.inc(chunk.len() as u64);
        }
        Ok(())
    })
    .await
}
