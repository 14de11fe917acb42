//! `htec eval`: the paper's studies on any manifest with gold.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::AddAssign;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use copilot::draft::{Collection, Effort};
use copilot::evaluate::{Studies, Tally};
use copilot::{Context, Copilot, Domain, Hearing, Settings};
use rayon::prelude::*;
use recognizer::Evidence;
use serde_json::{Map, Value, json};

use super::assist::CopilotOptions;
use super::listener::{CHUNK_ROWS, Listener};
use super::study::{Columns, Item};
use super::{Global, output};
use crate::formats;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Study {
    /// Put a gap at each real error: is the right filling first, or among five?
    Fill,
    /// The WER that an annotator reaches at each mask correction rate
    Simulation,
    /// Type each text word by word: do highlights come and go?
    Replay,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Input {
    /// Everything from the recogniser
    Recognizer,
    /// The recogniser's posteriors, but not its text
    Acoustics,
    Phonemes,
    Encoder,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Drafts {
    /// The recogniser's text
    Recognizer,
    /// The transcriptions, as if they had been imported
    Typed,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// JSON Lines rows with gold and transcriptions. If any row has audio, rows without are skipped
    manifest: PathBuf,
    #[command(flatten)]
    columns: Columns,
    /// Slower studies to add
    #[arg(long, value_delimiter = ',')]
    study: Vec<Study>,
    /// In place of the other studies, simulate a person who corrects these drafts, in each order
    #[arg(long, conflicts_with = "study")]
    drafts: Option<Drafts>,
    /// Text of the same domain, a document a line. It stands for a project's text collection, and
    /// for its accepted text
    #[arg(long, value_name = "FILE")]
    collection: Option<PathBuf>,
    /// Inputs to hide from the models, to see what they contribute
    #[arg(long, value_delimiter = ',')]
    without: Vec<Input>,
    /// Also report for each value of these columns
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    by: Vec<String>,
    /// Take every Nth row only
    #[arg(long, default_value = "1", value_name = "N")]
    every: std::num::NonZeroUsize,
    /// Take at most this many transcriptions of each clip
    #[arg(long, value_name = "N")]
    first: Option<usize>,
    #[command(flatten)]
    copilot: CopilotOptions,
}

/// Nothing for all rows, or a column and its value.
type Cohort<'a> = Option<(&'a str, String)>;

pub async fn run(arguments: Arguments, global: &Global) -> Result<()> {
    let items = match arguments.drafts {
        Some(Drafts::Recognizer) => arguments.columns.without_typed().read(&arguments.manifest)?,
        _ => arguments.columns.read(&arguments.manifest)?,
    };
    let documents = arguments.collection.as_deref().map(documents).transpose()?.unwrap_or_default();
    let (copilot, domain, mut settings) = arguments.copilot.load(global).await?;
    (settings.phonemes, settings.encoder) =
        (arguments.uses(Input::Phonemes), arguments.uses(Input::Encoder));
    let domain = domain.with_texts(&documents);
    let bench = Bench { arguments: &arguments, global, copilot: &copilot, domain, settings };
    let first = arguments.first.unwrap_or(usize::MAX);

    let Some(drafts) = arguments.drafts else {
        let runs = |study| arguments.study.contains(&study);
        let studies = Studies {
            filling: runs(Study::Fill),
            simulation: runs(Study::Simulation),
            replay: runs(Study::Replay),
        };
        let measure = |item: &Item, context: &Context| {
            let evaluate = |text: &String| {
                copilot.evaluate(text, &item.gold, context, studies, item.row.line as u64)
            };
            item.transcriptions.iter().take(first).map(evaluate).sum::<Result<Tally>>()
        };
        for (cohort, tally) in bench.tally(&items, measure).await? {
            print(&cohort, json!(tally.report()));
        }
        return Ok(());
    };
    let collection = Collection::new(&documents);
    let measure = |item: &Item, context: &Context| {
        let texts: Vec<&str> = match drafts {
            Drafts::Typed => item.transcriptions.iter().take(first).map(String::as_str).collect(),
            Drafts::Recognizer => vec![context.hearing.text().ok_or_else(|| {
                item.row
                    .error("it has no draft: give it audio or \"asr_text\", or use --drafts typed")
            })?],
        };
        let mut effort = Effort::default();
        for text in texts {
            effort += &copilot.simulate_correcting(text, &item.gold, &collection, context)?;
        }
        Ok(effort)
    };
    for (cohort, effort) in bench.tally(&items, measure).await? {
        effort.reports().for_each(|report| print(&cohort, json!(report)));
    }
    Ok(())
}

fn documents(path: &Path) -> Result<Vec<String>> {
    let read = || formats::lines(File::open(path)?).map(|line| Ok(line?.1)).collect::<Result<_>>();
    read().with_context(|| path.display().to_string())
}

fn print(cohort: &Cohort, figures: Value) {
    let cohort = cohort.as_ref().map_or(json!("all"), |(column, value)| json!({ *column: value }));
    let mut report = Map::from_iter([("cohort".into(), cohort)]);
    if let Value::Object(figures) = figures {
        report.extend(figures);
    }
    println!("{}", Value::Object(report));
}

impl Arguments {
    fn uses(&self, input: Input) -> bool {
        !self.without.contains(&input)
    }
}

/// What every study needs.
struct Bench<'a> {
    arguments: &'a Arguments,
    global: &'a Global,
    copilot: &'a Copilot,
    domain: Domain,
    settings: Settings,
}

impl<'a> Bench<'a> {
    /// Hears each chosen row, measures it, and adds the result to its cohorts.
    async fn tally<T: Default + Send + for<'b> AddAssign<&'b T>>(
        &self,
        items: &[Item],
        measure: impl Fn(&Item, &Context) -> Result<T> + Sync,
    ) -> Result<BTreeMap<Cohort<'a>, T>> {
        let Self { arguments, global, copilot, ref domain, settings } = *self;
        let has_audio = items.iter().any(|item| !item.audio.is_empty());
        let items: Vec<&Item> = items
            .iter()
            .filter(|item| item.audio.is_empty() != has_audio)
            .step_by(arguments.every.get())
            .collect();
        let listens = arguments.uses(Input::Recognizer);
        let listener = Listener::new(&global.models(), &global.data()?)?;
        let mut cohorts: BTreeMap<Cohort, T> = BTreeMap::new();
        let bar = output::progress("Evaluating", items.len());
        for chunk in items.chunks(CHUNK_ROWS) {
            let sources: Vec<_> =
                chunk.iter().map(|item| item.audio.first().filter(|_| listens)).collect();
            let heard = listener.listen(&sources).await?;
            let tallies = chunk.par_iter().zip(heard).with_max_len(4).map(|(item, posteriors)| {
                let imported = item.recognizer_text.as_deref().filter(|_| listens);
                let mut hearing =
                    Hearing::new(copilot.pretrained(), posteriors.map(Evidence::new), imported)?;
                if !arguments.uses(Input::Acoustics) {
                    hearing = hearing.without_acoustics();
                }
                measure(item, &Context { hearing: &hearing, domain, settings })
            });
            for (item, tally) in chunk.iter().zip(tallies.collect::<Result<Vec<_>>>()?) {
                *cohorts.entry(None).or_default() += &tally;
                for column in &arguments.by {
                    let value = item.row.get(&[column]).map_or(String::new(), |value| {
                        value.as_str().map_or(value.to_string(), String::from)
                    });
                    *cohorts.entry(Some((column, value))).or_default() += &tally;
                }
            }
            bar.inc(chunk.len() as u64);
        }
        Ok(cohorts)
    }
}
