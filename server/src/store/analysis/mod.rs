//! Each submission's facts, the totals made of them, and the rest of what dashboards read.

pub mod facts;
pub mod periods;
pub mod progress;
pub mod queue;
pub mod search;
pub mod totals;
pub mod trials;
pub mod work;

use std::ops::Range;

use chrono::NaiveDate;

use super::choices;

// Kinds of work are never pooled, since their stages mean different things.
choices!(Kind as "work_kind" {
    Live = "live" "Live help",
    BlindFirst = "blind_first" "Blind first, then help",
    Draft = "draft" "Corrected drafts (primed)",
    Off = "off" "No help",
    Control = "control" "Control (no help, at random)",
    Selection = "selection" "Selection among others' texts",
    Rework = "rework" "Rework",
    Imported = "imported" "Imported transcriptions",
});
// What a submission is scored against.
choices!(Basis as "basis" {
    Gold = "gold" "gold",
    Adjudicated = "adjudicated" "adjudicated text",
    Consensus = "consensus" "consensus without the person scored",
    Reviewed = "reviewed" "a reviewer's edits (not independent)",
    Unscored = "unscored" "nothing",
});

impl Kind {
    /// All that was done in htec, and so counts towards progress and pay.
    pub const WORKED: &[Self] = Self::ALL.split_last().unwrap().1;

    /// The stages that can differ from one another.
    pub fn stages(self) -> Range<usize> {
        match self {
            Self::Live | Self::BlindFirst => 0..4,
            Self::Draft => 1..4,
            _ => 3..4,
        }
    }

    pub fn has_raw(self) -> bool {
        self.stages().start == 0
    }
}

impl Basis {
    /// A reviewer starts from the annotator's own text, so their edits stay out of rankings.
    pub const INDEPENDENT: &[Self] = &[Self::Gold, Self::Adjudicated, Self::Consensus];
}

/// Days in UTC, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    pub first: NaiveDate,
    pub last: NaiveDate,
}

impl Period {
    pub const ALWAYS: Self = Self {
        first: NaiveDate::from_ymd_opt(1900, 1, 1).unwrap(),
        last: NaiveDate::from_ymd_opt(9999, 12, 31).unwrap(),
    };

    pub fn days(self) -> i64 {
        (self.last - self.first).num_days() + 1
    }

    pub fn contains(self, day: NaiveDate) -> bool {
        (self.first..=self.last).contains(&day)
    }

    pub fn within(self, other: Self) -> Self {
        Self { first: self.first.max(other.first), last: self.last.min(other.last) }
    }
}
