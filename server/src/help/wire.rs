//! The co-pilot's answers as JSON, with offsets in code points.

use std::ops::Range;

use copilot::timing::TimedWord;
use copilot::{Flag, Note};
use serde::{Deserialize, Serialize};
use transcript::label::Label;
use transcript::log::{self, HighlightKind};
use transcript::token::code_points;

use crate::error::Result;

#[derive(Serialize, Deserialize)]
pub struct SpanJson {
    start: usize,
    end: usize,
}

impl SpanJson {
    fn new(text: &str, bytes: &Range<usize>) -> Self {
        Self { start: code_points(text, bytes.start), end: code_points(text, bytes.end) }
    }

    pub fn all(text: &str, spans: impl IntoIterator<Item = Range<usize>>) -> Vec<Self> {
        spans.into_iter().map(|span| Self::new(text, &span)).collect()
    }

    pub fn bytes(&self, text: &str) -> Result<Range<usize>> {
        Ok(log::bytes(text, self.start, self.end)?)
    }
}

#[derive(Serialize)]
pub struct FlagJson {
    #[serde(flatten)]
    span: SpanJson,
    label: Label,
    probability: f64,
}

fn rounded(value: f32) -> f64 {
    (f64::from(value) * 1e3).round() / 1e3
}

impl FlagJson {
    fn new(text: &str, flag: &Flag) -> Self {
        Self {
            span: SpanJson::new(text, &flag.span),
            label: flag.label,
            probability: rounded(flag.probability),
        }
    }

    pub fn all(text: &str, flags: &[Flag]) -> Vec<Self> {
        flags.iter().map(|flag| Self::new(text, flag)).collect()
    }
}

#[derive(Serialize)]
pub struct Seconds {
    from: f64,
    to: f64,
}

/// When the words that reach into `span` are said. A span between words gets the one on each side.
pub fn seconds(times: &[TimedWord], span: &Range<usize>) -> Option<Seconds> {
    let first = times.partition_point(|word| word.span.end <= span.start);
    let after = times.partition_point(|word| word.span.start < span.end);
    let words = if first < after {
        &times[first..after]
    } else {
        &times[first.saturating_sub(1)..times.len().min(first + 1)]
    };
    Some(Seconds {
        from: rounded(words.first()?.seconds.start),
        to: rounded(words.last()?.seconds.end),
    })
}

#[derive(Serialize)]
pub struct NoteJson {
    #[serde(flatten)]
    flag: FlagJson,
    kind: HighlightKind,
    rule: Option<&'static str>,
    fix: Option<String>,
    seconds: Option<Seconds>,
}

impl NoteJson {
    pub fn all(text: &str, notes: Vec<Note>, times: &[TimedWord]) -> Vec<Self> {
        let convert = |Note { flag, kind, fix }| {
            let (rule, fix) = Option::unzip(fix);
            // Missing words lie between this word and its neighbour.
            let Range { start, end } = flag.span;
            let reach = start.saturating_sub(2 * usize::from(flag.label.missing_left()))
                ..end + 3 * usize::from(flag.label.missing_right());
            Self {
                flag: FlagJson::new(text, &flag),
                kind,
                rule,
                fix,
                seconds: seconds(times, &reach),
            }
        };
        notes.into_iter().map(convert).collect()
    }
}
