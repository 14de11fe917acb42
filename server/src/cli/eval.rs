//! `htec eval`: the paper's studies on any manifest with gold.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use copilot::evaluate::{Studies, Tally};
use copilot::{Context, Hearing};
use rayon::prelude::*;
use recognizer::Evidence;
use serde_json::json;

use super::assist::CopilotOptions;
use super::listener::{CHUNK_ROWS, Listener};
use super::study::{Columns, Item};
use super::{Global, output};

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

#[derive(clap::Args)]
pub struct Arguments {
    /// JSON Lines rows with gold and transcriptions. If any row has audio, rows without are skipped
    manifest: PathBuf,
    #[command(flatten)]
    columns: Columns,
    /// Slower studies to add
    #[arg(long, value_delimiter = ',')]
    study: Vec<Study>,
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

pub async fn run(arguments: Arguments, global: &Global) -> Result<()> {
    let items = arguments.columns.read(&arguments.manifest)?;
    let has_audio = items.iter().any(|item| !item.audio.is_empty());
    let items: Vec<&Item> = items
        .iter()
        .filter(|item| item.audio.is_empty() != has_audio)
        .step_by(arguments.every.get())
        .collect();
    let (copilot, domain, mut settings) = arguments.copilot.load(global).await?;
    let uses = |input| !arguments.without.contains(&input);
    (settings.phonemes, settings.encoder) = (uses(Input::Phonemes), uses(Input::Encoder));
    let runs = |study| arguments.study.contains(&study);
    let studies = Studies {
        filling: runs(Study::Fill),
        simulation: runs(Study::Simulation),
        replay: runs(Study::Replay),
    };

    let listener = Listener::new(&global.models(), &global.data()?)?;
    let mut cohorts: BTreeMap<Option<(&str, String)>, Tally> = BTreeMap::new();
    let bar = output::progress("Evaluating", items.len());
    for chunk in items.chunks(CHUNK_ROWS) {
        let sources: Vec<_> = chunk
            .iter()
            .map(|item| item.audio.first().filter(|_| uses(Input::Recognizer)))
            .collect();
        let tallies = chunk.par_iter().zip(listener.listen(&sources).await?).with_max_len(4).map(
            |(item, posteriors)| {
                let imported = item.recognizer_text.as_deref().filter(|_| uses(Input::Recognizer));
                let hearing =
                    Hearing::new(copilot.pretrained(), posteriors.map(Evidence::new), imported)?;
                let hearing =
                    if uses(Input::Acoustics) { hearing } else { hearing.without_acoustics() };
                let context = Context { hearing: &hearing, domain: &domain, settings };
                let texts = item.transcriptions.iter().take(arguments.first.unwrap_or(usize::MAX));
                texts
                    .map(|text| {
                        copilot.evaluate(text, &item.gold, &context, studies, item.row.line as u64)
                    })
                    .sum::<Result<Tally>>()
            },
        );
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
    drop(bar);
    for (cohort, tally) in cohorts {
        let mut report = json!({ "cohort": cohort.map_or(json!("all"), |(column, value)| json!({ column: value })) });
        if let (Some(report), serde_json::Value::Object(figures)) =
            (report.as_object_mut(), json!(tally.report()))
        {
            report.extend(figures);
        }
        println!("{report}");
    }
    Ok(())
}
