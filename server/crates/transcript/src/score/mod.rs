//! Word error rate: one scorer for pages, exports and commands.

mod estimate;
mod grid;
mod highlights;
mod mistakes;
mod reference;
mod sums;
#[cfg(test)]
mod tests;

use std::iter::Sum;

use serde::Serialize;

pub use crate::align::Weights;
use crate::align::{Step, align_weighted, regions};
use crate::guide::{Guide, Unit};
pub use estimate::{Estimate, FEWEST_TEXTS, Ratio};
pub use grid::{Column, grid};
pub use highlights::Hits;
pub use mistakes::Mistake;
pub use reference::{Reference, SyntaxError};
pub use sums::{Count, Counts, Sums};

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

/// Scores under the default guide: without regard to case, punctuation and tags.
pub fn score(reference: &str, transcript: &str) -> Errors {
    Guide::default().compare(&Reference::plain(reference), transcript).errors()
}

impl Guide {
    pub fn compare(&self, reference: &Reference, transcript: &str) -> Comparison {
        Scorer { guide: Some(self), weights: Weights::Unit }.compare(reference, transcript)
    }
}

#[derive(Clone, Copy)]
pub struct Scorer<'a> {
    /// With none, words are compared as they stand between white space.
    pub guide: Option<&'a Guide>,
    pub weights: Weights,
}

impl Scorer<'_> {
    fn units(&self, text: &str) -> Vec<Unit> {
        let as_written = |word: &str| {
            let start = word.as_ptr().addr() - text.as_ptr().addr();
            Unit { text: word.into(), span: start..start + word.len() }
        };
        match self.guide {
            Some(guide) => guide.units(text),
            None => text.split_whitespace().map(as_written).collect(),
        }
    }

    fn words(&self, text: &str) -> Vec<Unit> {
        self.units(text).into_iter().filter(|unit| !unit.is_unclear()).collect()
    }

    /// The unclear tag is a missing word in a transcript. In a reference, it leaves what was typed
    /// there unscored.
    pub fn compare(&self, reference: &Reference, transcript: &str) -> Comparison {
        let mut typed = self.words(transcript);
        let (reference, waived) = reference.closest(self, &typed);
        let (mut wanted, mut unclear) = (Vec::new(), Vec::new());
        for unit in self.units(&reference) {
            if unit.is_unclear() { unclear.push(wanted.len()) } else { wanted.push(unit) }
        }
        let mut steps = align_weighted(&typed, &wanted, self.weights);
        if !unclear.is_empty() {
            excuse(&mut typed, &mut steps, &unclear);
        }
        Comparison { reference, wanted, typed, steps, waived }
    }
}

/// Takes out the extra words that stand at one of the `unclear` places of the reference.
fn excuse(typed: &mut Vec<Unit>, steps: &mut Vec<Step>, unclear: &[usize]) {
    let mut is_excused = vec![false; typed.len()];
    for region in regions(steps) {
        let next = unclear.partition_point(|&place| place < region.other.start);
        if unclear.get(next).is_some_and(|&place| place <= region.other.end) {
            for step in &steps[region.steps] {
                if let Step::Extra(word) = step {
                    is_excused[*word] = true;
                }
            }
        }
    }
    let mut gone = 0;
    steps.retain_mut(|step| match step {
        Step::Extra(word) if is_excused[*word] => {
            gone += 1;
            false
        }
        Step::Match(word, _) | Step::Substitute(word, _) | Step::Extra(word) => {
            *word -= gone;
            true
        }
        Step::Missing(_) => true,
    });
    let mut is_excused = is_excused.into_iter();
    typed.retain(|_| is_excused.next() == Some(false));
}

/// A transcript aligned with a reference. Every count and every diff derives from it.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// The reference's text, with the alternatives that suit the transcript best.
    pub reference: String,
    /// Their spans are in `reference`.
    pub wanted: Vec<Unit>,
    /// The words that were scored. Their spans are in the transcript.
    pub typed: Vec<Unit>,
    pub steps: Vec<Step>,
    /// Optional words that were left out. As in sclite, they count as right.
    waived: usize,
}

impl Comparison {
    pub fn errors(&self) -> Errors {
        let count = |kind: fn(&&Step) -> bool| self.steps.iter().filter(kind).count();
        Errors {
            words: self.wanted.len() + self.waived,
            substitutions: count(|step| matches!(step, Step::Substitute(..))),
            deletions: count(|step| matches!(step, Step::Missing(_))),
            insertions: count(|step| matches!(step, Step::Extra(_))),
        }
    }

    /// The reference's word and the transcript's at each step.
    pub fn pairs(&self) -> impl Iterator<Item = [Option<&str>; 2]> {
        self.steps.iter().map(|step| {
            let wanted = step.other().map(|word| self.wanted[word].as_ref());
            [wanted, step.typed().map(|word| self.typed[word].as_ref())]
        })
    }

    /// The edit distance in characters, and the characters of the reference. As in jiwer, the space
    /// between two words is one.
    pub fn character_errors(&self) -> (usize, usize) {
        let [wanted, typed] =
            [&self.wanted, &self.typed].map(|words| joined(words).chars().collect::<Vec<char>>());
        (strsim::generic_levenshtein(&wanted, &typed), wanted.len())
    }
}

fn joined(words: &[Unit]) -> String {
    words.iter().map(Unit::as_ref).collect::<Vec<_>>().join(" ")
}
