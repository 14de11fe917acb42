//! What is counted of one submission, and sums of that from which any pooled figure follows.

use std::ops::{Index, IndexMut};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{Errors, Estimate, Hits, Ratio};

/// A stage is 0 for raw, 1 for checker, 2 for filler and 3 for final.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count(usize);

impl Count {
    pub const SUBMISSIONS: Self = Self(0);
    pub const SCORED: Self = Self(1);
    pub const WORDS: Self = Self(2);
    pub const ERRORS: [Self; 4] = Self::run(3);
    pub const SUBSTITUTIONS: [Self; 4] = Self::run(7);
    pub const DELETIONS: [Self; 4] = Self::run(11);
    pub const INSERTIONS: [Self; 4] = Self::run(15);
    pub const AUDIO_MS: Self = Self(19);
    pub const ACTIVE_MS: Self = Self(20);
    pub const HIGHLIGHTS_SHOWN: Self = Self(21);
    pub const HIGHLIGHTS_TAKEN: Self = Self(22);
    pub const HIGHLIGHTS_DISMISSED: Self = Self(23);
    pub const FILLS_OFFERED: Self = Self(24);
    pub const FILLS_ACCEPTED: Self = Self(25);
    pub const FLAGGED: Self = Self(26);
    pub const FLAGGED_WRONG: Self = Self(27);
    pub const WRONG_PLACES: Self = Self(28);
    pub const PLACES_FLAGGED: Self = Self(29);
    /// Texts with fewer, and with more, errors at the final stage than raw.
    pub const IMPROVED: Self = Self(30);
    pub const WORSENED: Self = Self(31);
    /// Texts whose raw stage had no error; those that ended with some; their words; those errors.
    pub const RIGHT: Self = Self(32);
    pub const SPOILED: Self = Self(33);
    pub const RIGHT_WORDS: Self = Self(34);
    pub const SPOILING_ERRORS: Self = Self(35);
    const ALL: usize = 36;

    const fn run(first: usize) -> [Self; 4] {
        [Self(first), Self(first + 1), Self(first + 2), Self(first + 3)]
    }
}

/// The pairs of counts whose products are summed: those that meet in a ratio.
static PRODUCTS: LazyLock<Vec<(Count, Count)>> = LazyLock::new(|| {
    let [raw, checker, filler, last] = Count::ERRORS;
    let groups: [&[Count]; 5] = [
        &[Count::WORDS, raw, checker, filler, last],
        &[Count::AUDIO_MS, Count::ACTIVE_MS],
        &[Count::FLAGGED, Count::FLAGGED_WRONG],
        &[Count::WRONG_PLACES, Count::PLACES_FLAGGED],
        &[Count::RIGHT_WORDS, Count::SPOILING_ERRORS],
    ];
    let mut pairs = Vec::new();
    for group in groups {
        for (n, &a) in group.iter().enumerate() {
            pairs.extend(group[n..].iter().map(|&b| (a, b)));
        }
    }
    pairs
});

/// One submission's. It is stored as this array, so the places of the counts are fixed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Counts(pub Vec<i64>);

impl Default for Counts {
    fn default() -> Self {
        let mut counts = Self(vec![0; Count::ALL]);
        counts[Count::SUBMISSIONS] = 1;
        counts
    }
}

impl Index<Count> for Counts {
    type Output = i64;

    fn index(&self, count: Count) -> &i64 {
        &self.0[count.0]
    }
}

impl IndexMut<Count> for Counts {
    fn index_mut(&mut self, count: Count) -> &mut i64 {
        &mut self.0[count.0]
    }
}

impl Counts {
    /// Errors at each stage, in a reference of so many words.
    pub fn set_errors(&mut self, words: i64, errors: [i64; 4]) {
        let [raw, .., last] = errors;
        let was_right = i64::from(raw == 0);
        for (count, value) in Count::ERRORS.into_iter().zip(errors).chain([
            (Count::SCORED, 1),
            (Count::WORDS, words),
            (Count::IMPROVED, (last < raw).into()),
            (Count::WORSENED, (last > raw).into()),
            (Count::RIGHT, was_right),
            (Count::SPOILED, was_right * i64::from(last > 0)),
            (Count::RIGHT_WORDS, was_right * words),
            (Count::SPOILING_ERRORS, was_right * last),
        ]) {
            self[count] = value;
        }
    }

    /// The stages count the same words.
    pub fn set_stages(&mut self, stages: [Errors; 4]) {
        self.set_errors(stages[3].words as i64, stages.map(|errors| errors.total() as i64));
        for (stage, errors) in stages.iter().enumerate() {
            self[Count::SUBSTITUTIONS[stage]] = errors.substitutions as i64;
            self[Count::DELETIONS[stage]] = errors.deletions as i64;
            self[Count::INSERTIONS[stage]] = errors.insertions as i64;
        }
    }

    pub fn set_hits(&mut self, hits: Hits) {
        self[Count::FLAGGED] = hits.flagged as i64;
        self[Count::FLAGGED_WRONG] = hits.flagged_wrong as i64;
        self[Count::WRONG_PLACES] = hits.wrong_places as i64;
        self[Count::PLACES_FLAGGED] = hits.places_flagged as i64;
    }

    pub fn sums(&self) -> Sums {
        let products = PRODUCTS.iter().map(|&(a, b)| self[a] as f64 * self[b] as f64);
        Sums(self.0.iter().map(|&count| count as f64).chain(products).collect())
    }
}

/// Counts, and then their products, added up over submissions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sums(pub Vec<f64>);

impl Default for Sums {
    fn default() -> Self {
        Self(vec![0.0; Count::ALL + PRODUCTS.len()])
    }
}

impl Index<Count> for Sums {
    type Output = f64;

    fn index(&self, count: Count) -> &f64 {
        &self.0[count.0]
    }
}

impl<'a> std::iter::Sum<&'a Self> for Sums {
    fn sum<I: Iterator<Item = &'a Self>>(all: I) -> Self {
        let mut total = Self::default();
        all.for_each(|sums| total.add(sums, 1.0));
        total
    }
}

impl Sums {
    /// With -1 `times`, it takes submissions out again.
    pub fn add(&mut self, other: &Self, times: f64) {
        self.0.iter_mut().zip(&other.0).for_each(|(sum, value)| *sum += times * value);
    }

    pub fn is_zero(&self) -> bool {
        self.0.iter().all(|&sum| sum == 0.0)
    }

    fn product(&self, a: Count, b: Count) -> f64 {
        let place = PRODUCTS.iter().position(|&pair| pair == (a, b) || pair == (b, a));
        self.0[Count::ALL + place.expect("the two counts are in one group")]
    }

    fn ratio(&self, texts: Count, x: Count, y: Count) -> Ratio {
        let (xx, xy, yy) = (self.product(x, x), self.product(x, y), self.product(y, y));
        Ratio { texts: self[texts], x: self[x], y: self[y], xx, xy, yy }
    }

    pub fn wer(&self, stage: usize) -> Option<Estimate> {
        self.ratio(Count::SCORED, Count::ERRORS[stage], Count::WORDS).rate()
    }

    /// The errors of stage `to` less those of `from` in the same text, over `base`.
    fn paired(&self, from: usize, to: usize, base: Count) -> Option<Estimate> {
        let (from, to) = (Count::ERRORS[from], Count::ERRORS[to]);
        let mut ratio = self.ratio(Count::SCORED, to, base);
        ratio.x -= self[from];
        ratio.xx += self.product(from, from) - 2.0 * self.product(from, to);
        ratio.xy -= self.product(from, base);
        ratio.difference()
    }

    /// The change in word error rate between two stages.
    pub fn change(&self, from: usize, to: usize) -> Option<Estimate> {
        self.paired(from, to, Count::WORDS)
    }

    /// The same as a share of the errors at the first of the two.
    pub fn relative_change(&self, from: usize, to: usize) -> Option<Estimate> {
        Some(self.paired(from, to, Count::ERRORS[from])?.map(|change| change.max(-1.0)))
    }

    /// Active time for each unit of audio.
    pub fn pace(&self) -> Option<Estimate> {
        self.ratio(Count::SUBMISSIONS, Count::ACTIVE_MS, Count::AUDIO_MS).rate()
    }

    pub fn precision(&self) -> Option<Estimate> {
        self.ratio(Count::SCORED, Count::FLAGGED_WRONG, Count::FLAGGED).share()
    }

    pub fn recall(&self) -> Option<Estimate> {
        self.ratio(Count::SCORED, Count::PLACES_FLAGGED, Count::WRONG_PLACES).share()
    }

    /// The final word error rate of texts that had been right.
    pub fn harm(&self) -> Option<Estimate> {
        self.ratio(Count::RIGHT, Count::SPOILING_ERRORS, Count::RIGHT_WORDS).rate()
    }

    pub fn share(&self, part: Count, whole: Count) -> Option<Estimate> {
        Estimate::share(self[part], self[whole])
    }
}
