//! How often a judge is right.

use std::iter::Sum;
use std::ops::{Add, Sub};

/// A new judge is taken to have this record: that of a hasty crowd worker, over two clips.
const PRIOR: Record = Record { errors: 8.0, words: 40.0 };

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
