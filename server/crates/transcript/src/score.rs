//! Word error rate: one scorer for pages, exports and commands.

use std::iter::Sum;

use serde::Serialize;

use crate::align::{Step, align, regions};
use crate::token::{Kind, fold, is_unclear, tokens, words};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Errors {
    /// Words in the reference.
    pub words: usize,
    pub substitutions: usize,
    pub deletions: usize,
    pub insertions: usize,
}

impl Errors {
    pub fn total(&self) -> usize {
        self.substitutions + self.deletions + self.insertions
    }

    /// Errors for each reference word. There is no rate without reference words.
    pub fn rate(&self) -> Option<f64> {
        (self.words > 0).then(|| self.total() as f64 / self.words as f64)
    }

    fn count(steps: &[Step]) -> Self {
        let count = |kind: fn(&&Step) -> bool| steps.iter().filter(kind).count();
        Self {
            words: count(|step| step.other().is_some()),
            substitutions: count(|step| matches!(step, Step::Substitute(..))),
            deletions: count(|step| matches!(step, Step::Missing(_))),
            insertions: count(|step| matches!(step, Step::Extra(_))),
        }
    }
}

impl Sum for Errors {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            words: a.words + b.words,
            substitutions: a.substitutions + b.substitutions,
            deletions: a.deletions + b.deletions,
            insertions: a.insertions + b.insertions,
        })
    }
}

/// Scores without regard to case, punctuation and tags. What a transcript has where the reference
/// has the unclear tag is not scored.
pub fn score(reference: &str, transcript: &str) -> Errors {
    let (mut wanted, mut unclear) = (Vec::new(), Vec::new());
    for token in tokens(reference) {
        match token.kind {
            Kind::Word => wanted.push(fold(token.text)),
            Kind::Tag if is_unclear(token.text) => unclear.push(wanted.len()),
            _ => {}
        }
    }
    let steps = align(&words(transcript), &wanted);
    let mut errors = Errors::count(&steps);
    if !unclear.is_empty() {
        for region in regions(&steps) {
            if unclear.iter().any(|place| (region.other.start..=region.other.end).contains(place)) {
                errors.insertions -= Errors::count(&steps[region.steps]).insertions;
            }
        }
    }
    errors
}

/// Scores words as they stand between white space, so that case and punctuation count.
pub fn score_exact(reference: &str, transcript: &str) -> Errors {
    let split = |text| str::split_whitespace(text).collect::<Vec<_>>();
    Errors::count(&align(&split(transcript), &split(reference)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_each_kind_of_error() {
        let errors = score("Give me the latest news.", "give my latest news now");
        assert_eq!(errors, Errors { words: 5, substitutions: 1, deletions: 1, insertions: 1 });
        assert_eq!(score_exact("Give me.", "give me.").substitutions, 1);
    }

    #[test]
    fn empty_texts_give_no_nan_and_no_false_zero() {
        assert_eq!(score("", "").rate(), None);
        assert_eq!(
            (score("[noise]", "hello").rate(), score("[noise]", "hello").insertions),
            (None, 1)
        );
        assert_eq!(score("two words", "").deletions, 2);
        assert_eq!(score("two words", "[noise]").rate(), Some(1.0));
    }

    #[test]
    fn errors_are_pooled() {
        let long = "word ".repeat(99);
        let pooled: Errors = [score("yes", "no"), score(&long, &long)].into_iter().sum();
        assert_eq!(pooled.rate(), Some(0.01));
    }

    #[test]
    fn the_unclear_tag_is_missing_in_a_transcript_and_unscored_in_a_reference() {
        assert_eq!(score("call chris now", "call [unclear] now").deletions, 1);
        assert_eq!(score("call [unclear] now", "call chris lee now").total(), 0);
        assert_eq!(score("call [unclear] now", "please call chris now").total(), 1);
    }
}
