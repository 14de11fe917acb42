//! Word alignment. Every measure and every label derives from these steps.

use std::collections::HashMap;
use std::ops::Range;

/// The cost of one edit. It is large so that small bonuses can only break ties.
const EDIT: u64 = 1 << 20;
/// Regions with more pairs than this keep their first pairing.
const MOST_PAIRS_COMPARED: usize = 2_500;

/// One step through typed words and the words that they are compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Match(usize, usize),
    Substitute(usize, usize),
    /// A typed word with no counterpart.
    Extra(usize),
    /// A word of the other text that was not typed.
    Missing(usize),
}

impl Step {
    pub fn typed(self) -> Option<usize> {
        match self {
            Self::Match(typed, _) | Self::Substitute(typed, _) | Self::Extra(typed) => Some(typed),
            Self::Missing(_) => None,
        }
    }

    pub fn other(self) -> Option<usize> {
        match self {
            Self::Match(_, other) | Self::Substitute(_, other) | Self::Missing(other) => {
                Some(other)
            }
            Self::Extra(_) => None,
        }
    }

    pub fn is_match(self) -> bool {
        matches!(self, Self::Match(..))
    }

    fn shifted(self, typed: usize, other: usize) -> Self {
        match self {
            Self::Match(i, j) => Self::Match(typed + i, other + j),
            Self::Substitute(i, j) => Self::Substitute(typed + i, other + j),
            Self::Extra(i) => Self::Extra(typed + i),
            Self::Missing(j) => Self::Missing(other + j),
        }
    }
}

/// A longest run of steps in which the two texts differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub steps: Range<usize>,
    pub typed: Range<usize>,
    pub other: Range<usize>,
}

pub fn regions(steps: &[Step]) -> Vec<Region> {
    let mut found = Vec::new();
    let (mut step, mut typed, mut other) = (0, 0, 0);
    for run in steps.chunk_by(|a, b| a.is_match() == b.is_match()) {
        let region = Region {
            steps: step..step + run.len(),
            typed: typed..typed + run.iter().filter_map(|step| step.typed()).count(),
            other: other..other + run.iter().filter_map(|step| step.other()).count(),
        };
        (step, typed, other) = (region.steps.end, region.typed.end, region.other.end);
        if !run[0].is_match() {
            found.push(region);
        }
    }
    found
}

/// An alignment with the fewest edits, and among those the most matches.
pub fn align(typed: &[impl AsRef<str>], other: &[impl AsRef<str>]) -> Vec<Step> {
    align_around(typed, other, &Openings::default())
}

pub fn distance(typed: &[impl AsRef<str>], other: &[impl AsRef<str>]) -> usize {
    align(typed, other).iter().filter(|step| !step.is_match()).count()
}

/// Where the typed text is known to leave words out.
#[derive(Default)]
pub struct Openings {
    /// Places between typed words, by the index of the word after.
    pub gaps: Vec<usize>,
    /// The typist has not reached the end.
    pub end: bool,
}

impl Openings {
    fn missing_cost(&self, place: usize, length: usize) -> u64 {
        match (self.end && place == length, self.gaps.contains(&place)) {
            (true, _) => 0,
            // Or else the word after a gap of several would pass for a wrong first one, with the rest still to come.
            (_, true) if self.end => EDIT / 6,
            (_, true) => EDIT / 4 * 3,
            _ => EDIT,
        }
    }
}

fn align_around<A: AsRef<str>, B: AsRef<str>>(
    typed: &[A],
    other: &[B],
    openings: &Openings,
) -> Vec<Step> {
    let (left, right) = numbered(typed, other);
    let pair = |i: usize, j: usize| if left[i] == right[j] { 0 } else { EDIT + 1 };
    let missing = |place| openings.missing_cost(place, left.len());
    cheapest(left.len(), right.len(), &Costs { pair, missing, extra: EDIT, ties: Ties::PairLast })
}

/// Numbers that are equal where a typed word and another are.
pub(crate) fn numbered<A: AsRef<str>, B: AsRef<str>>(
    typed: &[A],
    other: &[B],
) -> (Vec<usize>, Vec<usize>) {
    let numbers: HashMap<&str, usize> = typed.iter().map(A::as_ref).zip(0..).collect();
    let number = |word: &str| *numbers.get(word).unwrap_or(&usize::MAX);
    (
        typed.iter().map(|word| number(word.as_ref())).collect(),
        other.iter().map(|word| number(word.as_ref())).collect(),
    )
}

/// What a scorer charges for each edit. Each also breaks ties as its namesake does, so that
/// substitutions, deletions and insertions agree with it one by one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Weights {
    /// One for each edit, as in jiwer.
    #[default]
    Unit,
    Sclite,
}

impl Weights {
    /// For a substitution, and for a deletion or an insertion.
    pub(crate) fn costs(self) -> (u64, u64) {
        match self {
            Self::Unit => (1, 1),
            Self::Sclite => (4, 3),
        }
    }
}

pub(crate) fn align_weighted(
    typed: &[impl AsRef<str>],
    other: &[impl AsRef<str>],
    weights: Weights,
) -> Vec<Step> {
    let (left, right) = numbered(typed, other);
    let (mut start, mut end, mut ties) = (0, 0, Ties::Sclite);
    if weights == Weights::Unit {
        // jiwer sets the common start and end aside first, which decides some ties.
        let same = |(a, b): &(&usize, &usize)| a == b;
        start = left.iter().zip(&right).take_while(same).count();
        end = left[start..].iter().rev().zip(right[start..].iter().rev()).take_while(same).count();
        ties = Ties::Jiwer;
    }
    let (rows, columns) = (left.len() - start - end, right.len() - start - end);
    let (substitution, extra) = weights.costs();
    let pair = |i: usize, j: usize| substitution * u64::from(left[start + i] != right[start + j]);
    let middle = cheapest(rows, columns, &Costs { pair, missing: |_| extra, extra, ties });
    ((0..start).map(|n| Step::Match(n, n)))
        .chain(middle.into_iter().map(|step| step.shifted(start, start)))
        .chain((0..end).map(|n| Step::Match(start + rows + n, start + columns + n)))
        .collect()
}

/// Like [`align`], but where the texts differ, similar words pair up, and two words in the wrong
/// order are two substitutions (the transposition of Damerau-Levenshtein).
pub fn align_similar(
    typed: &[impl AsRef<str>],
    other: &[impl AsRef<str>],
    openings: &Openings,
) -> Vec<Step> {
    let mut rough = align_around(typed, other, openings);
    let same = |i: usize, j: usize| typed[i].as_ref() == other[j].as_ref();
    let mut steps = Vec::with_capacity(rough.len());
    let mut done = 0;
    for region in regions(&rough) {
        steps.extend(&rough[done..region.steps.start]);
        done = region.steps.end;
        let (i, j) = (region.typed.start, region.other.start);
        if region.typed.len() * region.other.len() > MOST_PAIRS_COMPARED {
            steps.extend(&rough[region.steps]);
            continue;
        }
        let pair = |a: usize, b: usize| {
            let unlike = 1.0 - similarity(typed[i + a].as_ref(), other[j + b].as_ref());
            1 + (0.95 * unlike * EDIT as f32) as u64
        };
        let missing = |place| openings.missing_cost(i + place, typed.len());
        let costs = Costs { pair, missing, extra: EDIT, ties: Ties::PairLast };
        let paired = cheapest(region.typed.len(), region.other.len(), &costs).into_iter();
        steps.extend(paired.map(|step| match step.shifted(i, j) {
            Step::Match(a, b) | Step::Substitute(a, b) if same(a, b) => Step::Match(a, b),
            Step::Match(a, b) => Step::Substitute(a, b),
            step => step,
        }));
    }
    steps.extend(rough.drain(done..));

    let mut result: Vec<Step> = Vec::with_capacity(steps.len());
    for step in steps {
        result.push(step);
        let transposed = match result[..] {
            [.., Step::Extra(i), Step::Match(_, j), Step::Missing(last)] if same(i, last) => (i, j),
            [.., Step::Missing(j), Step::Match(i, _), Step::Extra(last)] if same(last, j) => (i, j),
            _ => continue,
        };
        let (i, j) = transposed;
        if !(openings.end && i + 2 == typed.len()) {
            result.truncate(result.len() - 3);
            result.extend([Step::Substitute(i, j), Step::Substitute(i + 1, j + 1)]);
        }
    }
    result
}

/// From 0 for nothing in common to 1 for equal.
pub fn similarity(a: &str, b: &str) -> f32 {
    let longest = a.chars().count().max(b.chars().count()).max(1);
    1.0 - strsim::osa_distance(a, b) as f32 / longest as f32
}

/// How many of the first `words` best stand in for `target`: at least one, if there is one.
pub fn closest_prefix(target: &[impl AsRef<str>], words: &[impl AsRef<str>]) -> usize {
    let letters: String = target.iter().map(|word| word.as_ref().to_lowercase()).collect();
    let unlikeness = |&count: &usize| {
        let prefix: String =
            words[..count].iter().map(|word| word.as_ref().to_lowercase()).collect();
        (strsim::levenshtein(&letters, &prefix), count.abs_diff(target.len()))
    };
    (1..=words.len().min(target.len() + 2)).min_by_key(unlikeness).unwrap_or(0)
}

#[derive(Clone, Copy)]
enum Move {
    Pair,
    Extra,
    Missing,
}

/// Which of several equally cheap last moves is taken.
#[derive(Clone, Copy, PartialEq)]
enum Ties {
    /// Missing, extra, pair.
    PairLast,
    /// Missing, substitution, extra, match.
    Jiwer,
    /// Pair, extra, missing.
    Sclite,
}

struct Costs<Pair, Missing> {
    pair: Pair,
    missing: Missing,
    extra: u64,
    ties: Ties,
}

/// Searches a band around the diagonal, so that long texts with few errors take little time.
fn cheapest(
    rows: usize,
    columns: usize,
    costs: &Costs<impl Fn(usize, usize) -> u64, impl Fn(usize) -> u64>,
) -> Vec<Step> {
    const FIRST_BAND: usize = 32;
    let (cost, steps) = within_band(rows, columns, FIRST_BAND, costs);
    // A path that leaves a band has more extra words than the band is wide.
    let needed = ((cost / costs.extra) as usize).min(rows);
    if needed <= FIRST_BAND { steps } else { within_band(rows, columns, needed, costs).1 }
}

fn within_band(
    rows: usize,
    columns: usize,
    band: usize,
    costs: &Costs<impl Fn(usize, usize) -> u64, impl Fn(usize) -> u64>,
) -> (u64, Vec<Step>) {
    let &Costs { ref pair, ref missing, extra, ties } = costs;
    const FAR: u64 = u64::MAX / 2;
    let first = |i: usize| i.saturating_sub(band + rows.saturating_sub(columns));
    let last = |i: usize| columns.min(i + band + columns.saturating_sub(rows));
    let (mut above, mut row) = (vec![FAR; columns + 1], vec![FAR; columns + 1]);
    let (mut moves, mut row_starts) = (Vec::new(), Vec::with_capacity(rows + 1));
    for i in 0..=rows {
        std::mem::swap(&mut above, &mut row);
        row_starts.push(moves.len());
        let (skip, mut left) = (missing(i), FAR);
        for j in first(i)..=last(i) {
            let mut best = (if i + j == 0 { 0 } else { left + skip }, Move::Missing);
            if above[j] + extra < best.0 + u64::from(ties == Ties::Sclite) {
                best = (above[j] + extra, Move::Extra);
            }
            if i > 0 && j > 0 {
                let edit = pair(i - 1, j - 1);
                let wins_tie = ties == Ties::Sclite
                    || ties == Ties::Jiwer && edit > 0 && matches!(best.1, Move::Extra);
                if above[j - 1] + edit < best.0 + u64::from(wins_tie) {
                    best = (above[j - 1] + edit, Move::Pair);
                }
            }
            (row[j], left) = (best.0, best.0);
            moves.push(best.1);
        }
    }
    let (mut i, mut j, mut steps) = (rows, columns, Vec::new());
    while i + j > 0 {
        let step = match moves[row_starts[i] + j - first(i)] {
            Move::Pair if pair(i - 1, j - 1) == 0 => Step::Match(i - 1, j - 1),
            Move::Pair => Step::Substitute(i - 1, j - 1),
            Move::Extra => Step::Extra(i - 1),
            Move::Missing => Step::Missing(j - 1),
        };
        (i, j) = (step.typed().unwrap_or(i), step.other().unwrap_or(j));
        steps.push(step);
    }
    steps.reverse();
    (row[columns], steps)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::token::words;

    fn random_words(rng: &mut fastrand::Rng, most: usize) -> Vec<String> {
        (0..rng.usize(..most))
            .map(|_| rng.char('a'..='e').to_string().repeat(rng.usize(1..3)))
            .collect()
    }

    #[test]
    fn alignments_are_minimal_and_visit_every_word_in_order() {
        let mut rng = fastrand::Rng::with_seed(3);
        for round in 0..600 {
            let most = if round % 10 == 0 { 300 } else { 12 };
            let (typed, other) = (random_words(&mut rng, most), random_words(&mut rng, most));
            assert_eq!(distance(&typed, &other), strsim::generic_levenshtein(&typed, &other));
            let openings = Openings { gaps: vec![rng.usize(..=typed.len())], end: rng.bool() };
            let [unit, sclite] =
                [Weights::Unit, Weights::Sclite].map(|by| align_weighted(&typed, &other, by));
            let edits = unit.iter().filter(|step| !step.is_match()).count();
            assert_eq!(edits, distance(&typed, &other));
            let similar = align_similar(&typed, &other, &openings);
            for steps in [align(&typed, &other), similar, unit, sclite] {
                assert!(steps.iter().filter_map(|step| step.typed()).eq(0..typed.len()));
                assert!(steps.iter().filter_map(|step| step.other()).eq(0..other.len()));
                assert!(steps.iter().all(|step| match *step {
                    Step::Match(i, j) => typed[i] == other[j],
                    _ => true,
                }));
            }
        }
    }

    #[test]
    fn unfinished_text_lines_up_with_the_start() {
        let open = Openings { end: true, ..Default::default() };
        let steps = align_similar(&words("the dug"), &words("the dog saw the dug hole"), &open);
        assert_eq!(steps[..2], [Step::Match(0, 0), Step::Substitute(1, 1)]);
    }

    #[test]
    fn missing_words_fall_into_the_gap() {
        let gap = Openings { gaps: vec![1], end: false };
        let steps = align_similar(&words("he said"), &words("he said he said"), &gap);
        assert_eq!(regions(&steps), [Region { steps: 1..3, typed: 1..1, other: 1..3 }]);
    }
}
