//! `htec score`: the word error rate of one file against another.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use transcript::MAX_TEXT_BYTES;
use transcript::guide::Guide;
use transcript::score::{Comparison, Errors, Reference, Scorer, Weights};

use crate::formats::rows::{self, Row};
use crate::formats::table::Input;
use crate::formats::{self, LineError, trn};

#[derive(clap::Args)]
pub struct Arguments {
    /// The reference: JSON Lines rows of id and text, or trn. It may have alternatives: { ok / okay / @ }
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
    /// Add the character error rate
    #[arg(long)]
    cer: bool,
    /// Add each speaker's results: by the "speaker" column, or else by the id up to its first - or _
    #[arg(long)]
    speakers: bool,
    /// Add each transcript's alignment with its reference
    #[arg(long)]
    alignments: bool,
    /// What a substitution, a deletion and an insertion cost in the alignment
    #[arg(long, default_value = "unit")]
    weights: WeightsName,
    /// The column that holds the reference
    #[arg(long, default_value = "text", value_name = "NAME")]
    ref_column: String,
    /// The column that holds the transcript, such as "final" in an export
    #[arg(long, default_value = "text", value_name = "NAME")]
    hyp_column: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum WeightsName {
    /// 1, 1 and 1, as in jiwer
    Unit,
    /// 4, 3 and 3
    Sclite,
}

struct Entry {
    line: usize,
    text: String,
    speaker: Option<String>,
    is_trn: bool,
}

fn read(path: &Path, column: &str) -> Result<BTreeMap<String, Entry>> {
    let input = Input::open(path)?;
    let lines = || {
        anyhow::Ok(
            formats::lines(input.text()?)
                .filter(|line| !line.as_ref().is_ok_and(|(_, text)| trn::is_comment(text))),
        )
    };
    let from_trn = |line: Result<(usize, String), LineError>| {
        let (line, text) = line?;
        let cause = match trn::parse(&text) {
            Some((_, words)) if words.len() > MAX_TEXT_BYTES => {
                format!("it is longer than {} KB", MAX_TEXT_BYTES / 1024)
            }
            Some((id, words)) => {
                return Ok((
                    id.to_string(),
                    Entry { line, text: words.into(), speaker: None, is_trn: true },
                ));
            }
            None => "it is not \"words (id)\"".into(),
        };
        Err(LineError { line, cause })
    };
    let from_row = |row: Result<Row, LineError>| {
        let row = row?;
        let entry = Entry {
            line: row.line,
            text: row.required(&rows::names_for(column))?,
            speaker: row.filled(rows::SPEAKER)?,
            is_trn: false,
        };
        Ok((row.required(rows::ID)?.trim().to_string(), entry))
    };
    // A table's title may end in brackets too, but its header does not.
    let is_trn =
        lines()?.take(2).all(|line| line.is_ok_and(|(_, text)| trn::parse(&text).is_some()));
    let found: Vec<Result<_, LineError>> = if is_trn {
        lines()?.map(from_trn).collect()
    } else {
        input.rows(&[column])?.map(from_row).collect()
    };
    let mut entries = BTreeMap::new();
    for one in found {
        let (id, entry) = one?;
        let line = entry.line;
        if entries.insert(id.clone(), entry).is_some() {
            return Err(LineError { line, cause: format!("the id {id} stands twice") }.into());
        }
    }
    Ok(entries)
}

#[derive(Default)]
struct Total {
    errors: Errors,
    /// Wrong characters and all characters, if they were asked for.
    characters: Option<(usize, usize)>,
}

impl Total {
    fn add(&mut self, other: &Self) {
        self.errors = [self.errors, other.errors].into_iter().sum();
        let (wrong, all) = self.characters.unwrap_or_default();
        self.characters = other.characters.map(|other| (wrong + other.0, all + other.1));
    }

    fn cer(&self) -> Option<f64> {
        self.characters.filter(|(_, all)| *all > 0).map(|(wrong, all)| wrong as f64 / all as f64)
    }

    /// An object that starts with `fields`.
    fn json(&self, mut fields: Value) -> Value {
        let Errors { words, substitutions, deletions, insertions } = self.errors;
        let counts = [
            ("words", words),
            ("errors", self.errors.total()),
            ("substitutions", substitutions),
            ("deletions", deletions),
            ("insertions", insertions),
        ];
        counts.into_iter().for_each(|(name, count)| fields[name] = count.into());
        fields["wer"] = self.errors.rate().into();
        if let Some((wrong, all)) = self.characters {
            fields["characters"] = all.into();
            fields["character_errors"] = wrong.into();
            fields["cer"] = self.cer().into();
        }
        fields
    }

    fn text(&self) -> String {
        let percent = |rate: Option<f64>| {
            rate.map_or("undefined".into(), |rate| format!("{:.2}%", 100.0 * rate))
        };
        let Errors { words, substitutions, deletions, insertions } = self.errors;
        let (wer, total) = (percent(self.errors.rate()), self.errors.total());
        let cer = self.characters.map_or(String::new(), |(wrong, all)| {
            format!("; CER {}: {wrong} errors in {all} characters", percent(self.cer()))
        });
        format!(
            "WER {wer}: {total} errors in {words} words ({substitutions} substitutions, {deletions} deletions, {insertions} insertions){cer}"
        )
    }
}

/// The reference over the transcript, and under them the kind of each error.
fn diagram(comparison: &Comparison) -> String {
    let mut lines = ["REF:", "HYP:", "    "].map(String::from);
    for pair in comparison.pairs() {
        let kind = match pair {
            [None, _] => "I",
            [_, None] => "D",
            [wanted, typed] if wanted != typed => "S",
            _ => "",
        };
        let width = pair.iter().flatten().map(|word| word.chars().count()).max().unwrap_or(1);
        let stars = "*".repeat(width);
        let cells = [pair[0].unwrap_or(&stars), pair[1].unwrap_or(&stars), kind];
        for (line, cell) in lines.iter_mut().zip(cells) {
            *line += &format!(" {cell}{}", " ".repeat(width - cell.chars().count()));
        }
    }
    lines.map(|line| format!("{}\n", line.trim_end())).concat()
}

pub fn run(arguments: Arguments) -> Result<()> {
    let name = arguments.reference.display();
    let read = |path: &Path, column| read(path, column).with_context(|| path.display().to_string());
    let references = read(&arguments.reference, &arguments.ref_column)?;
    let transcripts = read(&arguments.transcripts, &arguments.hyp_column)?;
    ensure!(!references.is_empty(), "{name} has no rows");
    if let Some(id) = transcripts.keys().find(|id| !references.contains_key(*id)) {
        bail!("{name} has no reference for the id {id}");
    }
    let absent = references.len() - transcripts.len();
    if absent > 0 {
        eprintln!(
            "htec: {absent} of {} references have no transcript; their words count as deletions",
            references.len()
        );
    }

    let guide = Guide::default();
    let weights = match arguments.weights {
        WeightsName::Unit => Weights::Unit,
        WeightsName::Sclite => Weights::Sclite,
    };
    let scorer = Scorer { guide: (!arguments.exact).then_some(&guide), weights };
    let (mut total, mut speakers) = (Total::default(), BTreeMap::<&str, Total>::new());
    let (mut alignments, mut text) = (Vec::new(), String::new());
    for (id, entry) in &references {
        let reference = Reference::parse(&entry.text, entry.is_trn)
            .with_context(|| format!("{name}: line {}", entry.line))?;
        let transcript = transcripts.get(id);
        let comparison = scorer.compare(&reference, transcript.map_or("", |entry| &entry.text));
        let characters = arguments.cer.then(|| comparison.character_errors());
        let one = Total { errors: comparison.errors(), characters };
        total.add(&one);
        if arguments.speakers {
            let named = entry.speaker.as_deref().or_else(|| transcript?.speaker.as_deref());
            speakers.entry(named.unwrap_or(trn::speaker(id)).trim()).or_default().add(&one);
        }
        if arguments.alignments && arguments.json {
            let mut fields = one.json(json!({ "id": id }));
            fields["pairs"] = json!(comparison.pairs().collect::<Vec<_>>());
            alignments.push(fields);
        } else if arguments.alignments {
            text += &format!("{id}: {}\n{}\n", one.text(), diagram(&comparison));
        }
    }

    if arguments.json {
        let mut report = total.json(json!({}));
        if arguments.speakers {
            let one = |(speaker, total): (_, &Total)| total.json(json!({ "speaker": speaker }));
            report["speakers"] = speakers.iter().map(one).collect();
        }
        if arguments.alignments {
            report["alignments"] = alignments.into();
        }
        text = report.to_string();
    } else {
        text.extend(
            speakers.iter().map(|(speaker, total)| format!("{speaker}: {}\n", total.text())),
        );
        text += &total.text();
    }
    Ok(writeln!(std::io::stdout(), "{text}")?)
}
