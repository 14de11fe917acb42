//! Help from the recogniser's evidence alone, for languages that the trained models do not know.

use std::ops::Range;

use recognizer::{AnyLetters, Evidence, Pattern};
use transcript::align::{Openings, align_similar, regions};
use transcript::label::Label;
use transcript::token::{Kind, fold, is_unclear, tokens};

use crate::filler::asked::{MOST_WORDS, OFFERED};
use crate::{Context, Flag, Review};

/// Typed words that fit the audio this much worse than the heard ones, in nats, are as likely wrong
/// as right. Recognisers are overconfident, so the odds move slowly from there.
const EVEN_ODDS: f32 = 12.0;
const NATS_AN_ODD: f32 = 5.0;

/// The typed words lined up with the heard ones.
struct Lineup<'a> {
    evidence: &'a Evidence,
    typed: Vec<String>,
    spans: Vec<Range<usize>>,
    /// For each gap or unclear tag, its byte and the word after it.
    holes: Vec<(usize, usize)>,
    /// The typed and the heard words of each place where they differ.
    differences: Vec<(Range<usize>, Range<usize>)>,
}

impl<'a> Lineup<'a> {
    fn new(text: &str, unfinished: bool, evidence: &'a Evidence) -> Self {
        let (mut typed, mut spans, mut holes) = (Vec::new(), Vec::new(), Vec::new());
        for token in tokens(text) {
            if token.kind == Kind::Word {
                typed.push(fold(token.text));
                spans.push(token.span);
            } else if token.kind == Kind::Gap || is_unclear(token.text) {
                holes.push((token.span.start, typed.len()));
            }
        }
        let heard: Vec<String> = evidence.words.iter().map(|word| fold(&word.text)).collect();
        let openings =
            Openings { gaps: holes.iter().map(|hole| hole.1).collect(), end: unfinished };
        let found = regions(&align_similar(&typed, &heard, &openings));
        let differences = found.into_iter().map(|region| (region.typed, region.other)).collect();
        Self { evidence, typed, spans, holes, differences }
    }

    fn heard(&self, words: Range<usize>) -> Vec<String> {
        self.evidence.words[words].iter().map(|word| word.text.clone()).collect()
    }

    /// A word's edges are uncertain, so its neighbours are matched too.
    fn pattern(&self, heard: &Range<usize>) -> Pattern {
        let wide = heard.start.saturating_sub(1)..self.evidence.words.len().min(heard.end + 1);
        Pattern {
            before: self.heard(wide.start..heard.start),
            after: self.heard(heard.end..wide.end),
            frames: self.evidence.frames_around(wide),
        }
    }
}

pub fn review(text: &str, unfinished: bool, context: &Context) -> Review {
    let mut review = Review::default();
    let Some(evidence) = context.hearing.evidence() else { return review };
    let lineup = Lineup::new(text, unfinished, evidence);
    for (typed, heard) in &lineup.differences {
        let words = &lineup.typed[typed.clone()];
        let is_open = lineup.holes.iter().any(|hole| (typed.start..=typed.end).contains(&hole.1));
        let is_last = typed.end == lineup.typed.len();
        // How digits are said is particular to each language.
        if is_open
            || is_last && unfinished
            || words.iter().any(|word| word.contains(char::is_numeric))
        {
            continue;
        }
        let fit = |words: &[String]| evidence.posteriors.likelihood(&lineup.pattern(heard), words);
        let odds = (fit(&lineup.heard(heard.clone())) - fit(words) - EVEN_ODDS) / NATS_AN_ODD;
        let probability = 1.0 / (1.0 + (-odds).exp());
        if probability < context.settings.sensitivity.threshold(true) {
            continue;
        }
        if is_last && heard.len() > typed.len() {
            (review.speech_left, review.speech_left_at) = (true, Some(evidence.start(heard.start)));
        }
        let (flagged, label) = match (typed.is_empty(), heard.is_empty()) {
            (true, _) if typed.start == 0 => (0..lineup.typed.len().min(1), Label::KL),
            (true, _) => (typed.start - 1..typed.start, Label::KR),
            (_, true) => (typed.clone(), Label::D),
            _ => (typed.clone(), Label::S),
        };
        for span in &lineup.spans[flagged] {
            if review.flags.last().is_none_or(|last| last.span != *span) {
                review.flags.push(Flag { span: span.clone(), label, probability });
            }
        }
    }
    review
}

/// The candidates for the gap at byte `gap`.
pub fn offer(text: &str, unfinished: bool, gap: usize, context: &Context) -> Vec<String> {
    let Some(evidence) = context.hearing.evidence() else { return Vec::new() };
    let lineup = Lineup::new(text, unfinished, evidence);
    let Some(&(_, place)) = lineup.holes.iter().find(|hole| hole.0 == gap) else {
        return Vec::new();
    };
    let around =
        lineup.differences.iter().find(|(typed, _)| (typed.start..=typed.end).contains(&place));
    let Some((typed, heard)) = around else { return vec![String::new()] };
    // Other wrong words at this place keep a heard word each.
    let start = heard.end.min(heard.start + place - typed.start);
    let is_at_open_end = unfinished && place == lineup.typed.len();
    let room = if is_at_open_end { 1 } else { MOST_WORDS };
    let end = heard.end.saturating_sub(typed.end - place).clamp(start, start + room);
    let found = evidence.posteriors.search(&lineup.pattern(&(start..end)), OFFERED, &AnyLetters);
    let short = found.into_iter().filter(|words| words.len() <= MOST_WORDS);
    short.take(OFFERED).map(|words| words.join(" ")).collect()
}
