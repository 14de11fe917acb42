//! How often a judge is right.

use std::iter::Sum;
use std::ops::{Add, Sub};

/// A new judge is taken to have this record: that of a hasty crowd worker, over two clips.
const PRIOR: Record = Record { errors: 8.0, words: 40.0 };

/// A judge's latest clips, which are compared with at least as many before them.
const LATEST_CLIPS: usize = 10;
/// A decline is a rise in the error rate of at least this much, and of so many standard errors.
const LEAST_DECLINE: f32 = 0.05;
const STANDARD_ERRORS: f32 = 2.5;

/// Errors against gold, or those expected from what the other judges wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Record {
    pub errors: f32,
    pub words: f32,
}

impl Record {
    /// Of one clip. Text pasted from elsewhere counts as all wrong, and no worse.
    pub fn new(errors: f32, words: f32) -> Self {
        let words = words.max(errors.min(1.0));
        Self { errors: errors.min(words), words }
    }

    /// The share of the judge's next words that are expected to be right.
    pub fn rating(self) -> f32 {
        let all = self + PRIOR;
        1.0 - all.errors / all.words
    }
}

/// Whether the latest of these error rates are clearly higher than the earlier ones.
fn has_risen(rates: &[f32]) -> bool {
    let halves = <[_; 2]>::from(rates.split_at(rates.len() - LATEST_CLIPS));
    let [(before, first), (after, second)] = halves.map(|rates| {
        let count = rates.len() as f32;
        let mean = rates.iter().sum::<f32>() / count;
        (mean, rates.iter().map(|rate| (rate - mean).powi(2)).sum::<f32>() / (count - 1.0) / count)
    });
    after - before >= LEAST_DECLINE.max(STANDARD_ERRORS * (first + second).sqrt())
}

/// A judge's earlier and latest clips, if the latest are clearly worse. Each comes with the mean
/// errors of other people on it, since a run of hard clips is no decline.
pub fn decline(clips: &[(Record, f32)]) -> Option<[Record; 2]> {
    let earlier = clips.len().checked_sub(LATEST_CLIPS).filter(|&count| count >= LATEST_CLIPS)?;
    let rates = |(record, others): &(Record, f32)| {
        let words = record.words.max(1.0);
        (record.errors / words, (record.errors - others) / words)
    };
    let (own, beyond_others): (Vec<f32>, Vec<f32>) = clips.iter().map(rates).unzip();
    let halves = <[_; 2]>::from(clips.split_at(earlier));
    (has_risen(&own) && has_risen(&beyond_others))
        .then(|| halves.map(|clips| clips.iter().map(|clip| clip.0).sum()))
}

impl Add for Record {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { errors: self.errors + other.errors, words: self.words + other.words }
    }
}

impl Sub for Record {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { errors: self.errors - other.errors, words: self.words - other.words }
    }
}

impl Sum for Record {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Add::add)
    }
}
