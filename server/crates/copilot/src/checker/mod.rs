//! Trans-Checker: gives each typed word one of seven labels, and decides which to highlight.

pub mod features;
pub mod network;

use std::ops::Range;

use anyhow::Result;
use recognizer::nn::log_softmax;
use serde::{Deserialize, Serialize};
use transcript::align::Step;
use transcript::label::Label;
use transcript::token::{Kind, tokens};

use crate::comparison::Comparison;
use crate::{Context, Copilot, Memory, Settings};
use features::{Input, Side};
use network::{MOST_POSITIONS, Window};

/// Positions that a window of a long text shares with each neighbour.
const OVERLAP: usize = 12;
/// The end of an unfinished text may yet line up otherwise, so a highlight there has to be sure.
const OPEN_END_THRESHOLD: f32 = 0.8;
/// One highlight is enough to draw the eye to a place. Beside a more doubtful word, the threshold
/// moves this share of the way to certainty.
const BESIDE_CAUTION: f32 = 0.35;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sensitivity {
    Low,
    #[default]
    Normal,
    High,
}

impl Sensitivity {
    /// Text alone is seldom sure of an error, so it highlights from a lower probability.
    pub(crate) fn threshold(self, heard: bool) -> f32 {
        let [low, normal, high] = if heard { [0.7, 0.35, 0.15] } else { [0.6, 0.25, 0.15] };
        match self {
            Self::Low => low,
            Self::Normal => normal,
            Self::High => high,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// More is to come. The caret is a byte offset.
    Typing {
        caret: usize,
    },
    Finished,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Flag {
    /// In bytes.
    pub span: Range<usize>,
    pub label: Label,
    /// That something is wrong here.
    pub probability: f32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Review {
    pub flags: Vec<Flag>,
    /// In a finished text: speech seems to go on after its last word.
    pub speech_left: bool,
    /// Where that speech starts, in seconds.
    pub speech_left_at: Option<f32>,
}

/// The network's opinion of a comparison.
pub struct Verdict {
    /// For each typed word, the probability of each label.
    pub labels: Vec<[f32; 7]>,
    /// For each heard word that differs from the typed text, the probability that it was said.
    pub heard: Vec<f32>,
}

impl Verdict {
    pub fn chance(&self, word: usize, of: impl Fn(Label) -> bool) -> f32 {
        Label::ALL
            .into_iter()
            .zip(self.labels[word])
            .filter(|(label, _)| of(*label))
            .map(|(_, p)| p)
            .sum()
    }

    /// The probability that anything is wrong at a word.
    pub fn doubt(&self, word: usize) -> f32 {
        self.chance(word, |label| label != Label::K)
    }

    /// Moves each label's probability to the label that `to` gives.
    fn merge(&mut self, word: usize, to: impl Fn(Label) -> Label) {
        self.labels[word] = Label::ALL.map(|target| self.chance(word, |label| to(label) == target));
    }
}

impl Copilot {
    pub fn check(&self, text: &str, progress: Progress, context: &Context) -> Result<Review> {
        self.check_again(text, progress, context, &Memory::default())
    }

    pub(crate) fn check_again(
        &self,
        text: &str,
        progress: Progress,
        context: &Context,
        memory: &Memory,
    ) -> Result<Review> {
        let (mut settled, mut being_typed) = (text, None);
        if let Progress::Typing { caret } = progress {
            being_typed = word_being_typed(text, caret);
            // Half a word at the end would only mislead the alignment.
            if let Some(word) = being_typed.as_ref().filter(|word| word.end == text.len()) {
                settled = &text[..word.start];
            }
        }
        let unfinished = progress != Progress::Finished;
        let mut review = memory.review(settled, unfinished, || {
            if !context.settings.is_english {
                return Ok(crate::acoustic::review(settled, unfinished, context));
            }
            let comparison = Comparison::new(settled, context.hearing, unfinished);
            let vectors = memory.encode(&self.pretrained.encoder, &comparison.words)?;
            let verdict = self.judge_input(
                &features::input(&comparison, context, vectors.into()),
                &comparison,
                context,
            )?;
            Ok(review(&comparison, &verdict, context))
        })?;
        review.flags.retain(|flag| {
            being_typed
                .as_ref()
                .is_none_or(|word| flag.span.end < word.start || word.end < flag.span.start)
        });
        Ok(review)
    }

    pub(crate) fn judge(&self, comparison: &Comparison, context: &Context) -> Result<Verdict> {
        let vectors = self.pretrained.encoder.encode(&comparison.words)?;
        self.judge_input(&features::input(comparison, context, vectors.into()), comparison, context)
    }

    pub(crate) fn judge_input(
        &self,
        input: &Input,
        comparison: &Comparison,
        context: &Context,
    ) -> Result<Verdict> {
        let words = comparison.words.len();
        let mut verdict = Verdict {
            labels: vec![[0.0; 7]; words],
            heard: vec![1.0; context.hearing.words.len()],
        };
        for (kept, positions) in windows(input.positions.len()) {
            let first = positions.start;
            // Training hides the encoder half the time where there is a recogniser. The mean of the
            // two opinions is steadier than either.
            let Settings { phonemes, encoder, .. } = context.settings;
            let meanings: &[bool] = if encoder && context.hearing.text().is_some() {
                &[true, false]
            } else {
                &[encoder]
            };
            let views: Vec<Window> = meanings
                .iter()
                .map(|&meaning| Window { input, positions: positions.clone(), phonemes, meaning })
                .collect();
            let logits = network::logits(&self.parameters, &views, None)?;
            let mut rows: Vec<Vec<f32>> =
                logits.reshape((views.len(), positions.len(), ()))?.mean(0)?.to_vec2()?;
            for position in kept {
                let row = &mut rows[position - first];
                log_softmax(row);
                match input.positions[position] {
                    Side::Typed(word) => {
                        verdict.labels[word] = std::array::from_fn(|label| row[label].exp())
                    }
                    Side::Heard(word) => verdict.heard[word] = row[Label::K as usize].exp(),
                }
            }
        }
        for (word, in_glossary) in
            context.domain.in_glossary(&comparison.words).into_iter().enumerate()
        {
            let open_left = comparison.opens_before(word);
            let open_right =
                comparison.opens_before(word + 1) || comparison.unfinished && word + 1 == words;
            verdict.merge(word, |label| match label {
                _ if comparison.spans[word].is_none() || in_glossary && !label.keeps_word() => {
                    Label::K
                }
                _ if open_left && label.missing_left() || open_right && label.missing_right() => {
                    label.without_missing()
                }
                _ => label,
            });
        }
        Ok(verdict)
    }
}

/// The positions that each window decides, and those that it sees.
pub fn windows(positions: usize) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    let step =
        if positions <= MOST_POSITIONS { MOST_POSITIONS } else { MOST_POSITIONS - 2 * OVERLAP };
    (0..positions).step_by(step).map(move |start| {
        (
            start..positions.min(start + step),
            start.saturating_sub(OVERLAP)..positions.min(start + step + OVERLAP),
        )
    })
}

/// The word that ends at the caret or holds it, with an apostrophe or decimal point just typed.
pub fn word_being_typed(text: &str, caret: usize) -> Option<Range<usize>> {
    let goes_on = |end: usize| {
        text.get(end..caret).is_some_and(|rest| {
            matches!(rest, "'" | "’" | "-")
                || matches!(rest, "." | "," | ":")
                    && text[..end].ends_with(|c: char| c.is_ascii_digit())
        })
    };
    let mut words = tokens(text).into_iter().filter(|token| token.kind == Kind::Word);
    let word = words.find(|word| {
        word.span.start < caret && (caret <= word.span.end || goes_on(word.span.end))
    })?;
    Some(word.span.start..word.span.end.max(caret))
}

pub fn review(comparison: &Comparison, verdict: &Verdict, context: &Context) -> Review {
    let has_text = context.hearing.text().is_some();
    let last_match = comparison.steps.iter().rposition(|step| step.is_match());
    let anchored =
        last_match.and_then(|step| comparison.steps[step].typed()).map_or(0, |word| word + 1);
    let mut flags: Vec<Flag> = Vec::new();
    for (word, span) in comparison.spans.iter().enumerate() {
        let mut threshold = context.settings.sensitivity.threshold(has_text);
        let doubt_of =
            |word: usize| if word < comparison.words.len() { verdict.doubt(word) } else { 0.0 };
        if doubt_of(word.wrapping_sub(1)).max(doubt_of(word + 1)) > verdict.doubt(word) {
            threshold += BESIDE_CAUTION * (1.0 - threshold);
        }
        let is_open = if has_text { word >= anchored } else { word + 1 == comparison.words.len() };
        if comparison.unfinished && is_open {
            threshold = threshold.max(OPEN_END_THRESHOLD);
        }
        let (Some(span), probability) = (span.clone(), verdict.doubt(word)) else { continue };
        let errors = Label::ALL.into_iter().zip(verdict.labels[word]).skip(1);
        let label = errors.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(Label::S, |(label, _)| label);
        match flags.last_mut() {
            _ if probability < threshold => {}
            // One written form, such as "$25", is several spoken words.
            Some(last) if last.span == span => {
                (last.label, last.probability) = (Label::S, last.probability.max(probability))
            }
            _ => flags.push(Flag { span, label, probability }),
        }
    }
    let untyped = comparison.steps.iter().rev().map_while(|step| match step {
        Step::Missing(heard) => Some(*heard),
        _ => None,
    });
    let untyped: Vec<usize> = untyped.collect();
    let speech_left = untyped.iter().any(|&heard| verdict.heard[heard] > 0.5);
    let speech_left_at =
        untyped.last().filter(|_| speech_left).and_then(|&heard| context.hearing.start(heard));
    Review { flags, speech_left, speech_left_at }
}
