//! `htec consensus`, the adaptive pipeline on files, and `htec train-consensus`, which fits it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use copilot::Hearing;
use copilot::consensus::train::Clip;
use copilot::consensus::{Arbiter, Weighed};
use copilot::train::Update;
use rayon::prelude::*;
use recognizer::{Evidence, Opinion};
use serde_json::json;
use transcript::consensus::{Dial, Network, Next, Record, Voice};

use super::assist::existing_audio;
use super::listener::{CHUNK_ROWS, Listener};
use super::{Global, output};
use crate::formats::judgments::{self, Judged};
use crate::formats::rows::{self, AudioSource};

/// Ratings are brought up to date after so many clips.
const CLIPS_TOGETHER: usize = CHUNK_ROWS / 4;

#[derive(clap::Args)]
pub struct Arguments {
    /// JSON Lines rows of id, judgments and, optionally, audio_filepath; or a table of task, worker and text
    input: PathBuf,
    /// Where to write the references [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Read every judgment, even once a clip is settled
    #[arg(long)]
    all: bool,
    /// From 1 for the fewest judgments to 5 for the fewest errors
    #[arg(long, default_value = "3", value_parser = dial, value_name = "1-5")]
    quality: Dial,
    /// Let Whisper vote too, which takes some seconds a clip
    #[arg(long)]
    whisper: bool,
    /// Weights from `htec train-consensus`, in place of the shipped ones
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
}

fn dial(step: &str) -> Result<Dial, &'static str> {
    step.parse().ok().and_then(Dial::new).ok_or("it is a whole number from 1 to 5")
}

struct Request {
    clip: Judged,
    audio: Option<AudioSource>,
    recognizer_text: Option<String>,
}

fn folder(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

/// Each judge's record in all, and on each clip.
#[derive(Default)]
struct Ratings<'a> {
    totals: HashMap<&'a str, Record>,
    by_clip: HashMap<(&'a str, usize), Record>,
}

impl<'a> Ratings<'a> {
    /// From the judge's other clips.
    fn of(&self, judge: Option<&'a str>, clip: usize) -> f32 {
        let all = judge.and_then(|judge| self.totals.get(judge)).copied().unwrap_or_default();
        let here = judge.and_then(|judge| self.by_clip.get(&(judge, clip))).copied();
        (all - here.unwrap_or_default()).rating()
    }

    fn note(&mut self, judge: &'a str, clip: usize, record: Record) {
        let earlier = self.by_clip.insert((judge, clip), record).unwrap_or_default();
        let total = self.totals.entry(judge).or_default();
        *total = *total + record - earlier;
    }
}

struct Pipeline<'a> {
    arguments: &'a Arguments,
    arbiter: Arbiter,
    ratings: Ratings<'a>,
}

impl<'a> Pipeline<'a> {
    fn settle(
        &self,
        n: usize,
        clip: &'a Judged,
        hearing: &Hearing,
        opinion: Option<&Opinion>,
    ) -> Result<Weighed> {
        let mut used = if self.arguments.all { clip.judgments.len() } else { 1 };
        loop {
            let people = clip.judgments.iter().take(used).map(|judgment| {
                Voice::person(&judgment.text, self.ratings.of(judgment.annotator.as_deref(), n))
            });
            let hidden =
                opinion.map(|opinion| Voice::recognizer(&opinion.text, opinion.confidence));
            let weighed = self.arbiter.weigh(hearing, &people.chain(hidden).collect::<Vec<_>>())?;
            if used >= clip.judgments.len() || weighed.next(self.arguments.quality) != Next::Judge {
                return Ok(weighed);
            }
            used += 1;
        }
    }

    fn rate(&mut self, n: usize, clip: &'a Judged, network: &Network) {
        for (row, judgment) in network.people().zip(&clip.judgments) {
            if let Some(judge) = judgment.annotator.as_deref().filter(|_| network.rows.len() > 1) {
                self.ratings.note(judge, n, network.record(row));
            }
        }
    }
}

pub async fn run(arguments: Arguments, global: &Global) -> Result<()> {
    let request = |clip: Judged| {
        let audio = existing_audio(&clip.row, rows::AUDIO, folder(&arguments.input))?;
        Ok(Request { audio, recognizer_text: clip.row.filled(rows::RECOGNIZER_TEXT)?, clip })
    };
    let requests: Result<Vec<Request>> =
        judgments::read(&arguments.input, "judgments")?.into_iter().map(request).collect();
    let requests = requests.with_context(|| arguments.input.display().to_string())?;
    let arbiter = match &arguments.weights {
        Some(path) => {
            let load = || Arbiter::load(&std::fs::read(path)?);
            load().with_context(|| path.display().to_string())?
        }
        None => Arbiter::shipped()?,
    };
    let mut pipeline = Pipeline { arguments: &arguments, arbiter, ratings: Ratings::default() };
    output::write_to(arguments.output.as_deref(), async |file| {
        let pretrained = global.models().pretrained().await?;
        let listener = Listener::new(&global.models(), &global.data()?)?;
        // With every judgment at hand, a first round rates the judges on the whole file.
        let rounds = if arguments.all { 2 } else { 1 };
        let bar = output::progress("Working", rounds * requests.len());
        let numbered: Vec<(usize, &Request)> = requests.iter().enumerate().collect();
        for (round, chunk) in (1..=rounds)
            .flat_map(|round| numbered.chunks(CLIPS_TOGETHER).map(move |chunk| (round, chunk)))
        {
            let sources: Vec<_> = chunk.iter().map(|(_, request)| request.audio.as_ref()).collect();
            let mut heard = Vec::new();
            for (posteriors, source) in listener.listen(&sources).await?.into_iter().zip(sources) {
                heard.push(match source.filter(|_| arguments.whisper) {
                    Some(source) => (posteriors, Some(listener.second_opinion(source).await?)),
                    None => (posteriors, None),
                });
            }
            let settled =
                chunk.par_iter().zip(heard).map(|(&(n, request), (posteriors, opinion))| {
                    let imported = request.recognizer_text.as_deref();
                    let hearing =
                        Hearing::new(&pretrained, posteriors.map(Evidence::new), imported)?;
                    let mut weighed =
                        pipeline.settle(n, &request.clip, &hearing, opinion.as_ref())?;
                    let next = weighed.next(arguments.quality);
                    if round == rounds {
                        pipeline.arbiter.finish(&pretrained, &mut weighed.network)?;
                    }
                    Ok((weighed.network, next))
                });
            for (&(n, request), (network, next)) in
                chunk.iter().zip(settled.collect::<Result<Vec<_>>>()?)
            {
                pipeline.rate(n, &request.clip, &network);
                if round == rounds {
                    let consensus = network.consensus();
                    let answer = json!({
                        "id": request.clip.id,
                        "text": consensus.text,
                        "alternatives": consensus.alternatives,
                        "judgments_used": network.people().count(),
                        "next": next,
                    });
                    writeln!(file, "{answer}")?;
                }
            }
            bar.inc(chunk.len() as u64);
        }
        Ok(())
    })
    .await
}

#[derive(clap::Args)]
pub struct Training {
    /// The rows of `htec consensus`, each with gold and, if known, a speaker
    manifest: PathBuf,
    /// Where to write the weights
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The column that lists the judgments
    #[arg(long, default_value = "judgments", value_name = "NAME")]
    judgments: String,
    /// The columns that name audio files
    #[arg(long, value_delimiter = ',', default_value = "audio_filepath", value_name = "NAMES")]
    audio: Vec<String>,
}

pub async fn train(arguments: Training, global: &Global) -> Result<()> {
    let read = |Judged { judgments, row, .. }| {
        let audio = (arguments.audio.iter()).filter_map(|column| {
            existing_audio(&row, &[column], folder(&arguments.manifest)).transpose()
        });
        let clip = Clip {
            speaker: row.filled(rows::SPEAKER)?.unwrap_or_else(|| format!("line {}", row.line)),
            gold: row.required(&["gold"])?,
            judgments: judgments
                .into_iter()
                .map(|judgment| (judgment.annotator, judgment.text))
                .collect(),
            posteriors: Vec::new(),
        };
        Ok((clip, audio.collect::<Result<Vec<_>, _>>()?))
    };
    let clips: Result<(Vec<Clip>, Vec<Vec<AudioSource>>)> =
        judgments::read(&arguments.manifest, &arguments.judgments)?.into_iter().map(read).collect();
    let (mut clips, audio) = clips.with_context(|| arguments.manifest.display().to_string())?;
    output::write_to(Some(&arguments.output), async |file| {
        let listener = Listener::new(&global.models(), &global.data()?)?;
        for (clips, audio) in clips.chunks_mut(CHUNK_ROWS).zip(audio.chunks(CHUNK_ROWS)) {
            let sources: Vec<_> = audio.iter().flatten().map(Some).collect();
            let mut heard = listener.listen(&sources).await?.into_iter().flatten();
            for (clip, audio) in clips.iter_mut().zip(audio) {
                clip.posteriors = heard.by_ref().take(audio.len()).collect();
            }
        }
        let (pretrained, started) =
            (global.models().pretrained().await?, std::time::Instant::now());
        let report = |Update { stage, losses, .. }| {
            if let Some([seen, held_back]) = losses {
                let seconds = started.elapsed().as_secs();
                eprintln!("{seconds} s, {stage}: loss {seen:.4}, held back {held_back:.4}");
            }
            Ok(())
        };
        Ok(file.write_all(&copilot::consensus::train::train(&pretrained, &clips, &report)?)?)
    })
    .await
}
