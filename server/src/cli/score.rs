//! `htec score`: the word error rate of one file against another.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use transcript::score::{Errors, score, score_exact};

use crate::formats::rows::{self, Row};
use crate::formats::{self, LineError, trn};

#[derive(clap::Args)]
pub struct Arguments {
    /// The reference: JSON Lines rows of id and text, or trn
    #[arg(value_name = "REF")]
    reference: PathBuf,
    /// The transcripts to score, in either format
    #[arg(value_name = "HYP")]
    transcripts: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Count differences of case and punctuation too
    #[arg(long)]
    exact: bool,
    /// The column that holds the reference
    #[arg(long, default_value = "text", value_name = "NAME")]
    ref_column: String,
    /// The column that holds the transcript, such as "final" in an export
    #[arg(long, default_value = "text", value_name = "NAME")]
    hyp_column: String,
}

fn read(path: &Path, column: &str) -> Result<BTreeMap<String, String>> {
    let mut texts = BTreeMap::new();
    for line in formats::lines(std::fs::File::open(path)?) {
        let (line, text) = line?;
        let (id, words) = match trn::parse(&text) {
            Some((id, words)) => (id.to_string(), words.to_string()),
            None if text.trim_start().starts_with(['{', '[']) => {
                let row = Row::parse(line, &text)?;
                (row.required(rows::ID)?.trim().to_string(), row.required(&[column])?)
            }
            None => bail!(LineError {
                line,
                cause: "it is neither a JSON object nor \"words (id)\"".into()
            }),
        };
        if texts.insert(id.clone(), words).is_some() {
            bail!(LineError { line, cause: format!("the id {id} stands twice") });
        }
    }
    Ok(texts)
}

pub fn run(arguments: Arguments) -> Result<()> {
    let read = |path: &Path, column| read(path, column).with_context(|| path.display().to_string());
    let references = read(&arguments.reference, &arguments.ref_column)?;
    let transcripts = read(&arguments.transcripts, &arguments.hyp_column)?;
    ensure!(!references.is_empty(), "{} has no rows", arguments.reference.display());
    if let Some(id) = transcripts.keys().find(|id| !references.contains_key(*id)) {
        bail!("{} has no reference for the id {id}", arguments.reference.display());
    }
    let absent = references.len() - transcripts.len();
    if absent > 0 {
        eprintln!(
            "htec: {absent} of {} references have no transcript; their words count as deletions",
            references.len()
        );
    }
    let score = if arguments.exact { score_exact } else { score };
    let errors: Errors = references
        .iter()
        .map(|(id, reference)| score(reference, transcripts.get(id).map_or("", String::as_str)))
        .sum();
    let Errors { words, substitutions, deletions, insertions } = errors;
    let (total, wer) = (errors.total(), errors.rate());
    if arguments.json {
        let report = json!({ "words": words, "errors": total, "substitutions": substitutions, "deletions": deletions, "insertions": insertions, "wer": wer });
        println!("{report}");
    } else {
        let wer = wer.map_or("undefined".into(), |rate| format!("{:.2}%", 100.0 * rate));
        println!(
            "WER {wer}: {total} errors in {words} words ({substitutions} substitutions, {deletions} deletions, {insertions} insertions)"
        );
    }
    Ok(())
}
