//! Whether a clip has been judged enough.

use serde::Serialize;

use super::{Network, Slot};

/// So many equal first answers accept a text at once.
const UNANIMOUS: usize = 3;
/// Below this entropy, in bits a word, a text is accepted whatever else is expected of it.
const CERTAIN: f32 = 0.002;
/// A decision is narrow if a rival has this share of the winner's votes.
const NARROW: f32 = 0.6;

/// The one setting between cost and quality, from 1 (fewest judgments) to 5 (fewest errors).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dial(u8);

struct Limits {
    fewest_judgments: usize,
    most_judgments: usize,
    /// Another judge is asked if they are expected to mend this many errors.
    price: f32,
    /// A text that more judges would not mend goes to selection from this entropy on.
    selection_entropy: f32,
}

impl Default for Dial {
    fn default() -> Self {
        Self(3)
    }
}

impl Dial {
    pub fn new(step: u8) -> Option<Self> {
        (1..=5).contains(&step).then_some(Self(step))
    }

    fn limits(self) -> Limits {
        let (fewest_judgments, most_judgments, price, selection_entropy) = match self.0 {
            1 => (1, 3, 0.6, 0.6),
            2 => (1, 5, 0.25, 0.4),
            3 => (1, 7, 0.125, 0.25),
            4 => (2, 7, 0.05, 0.15),
            _ => (3, 7, 0.02, 0.1),
        };
        Limits { fewest_judgments, most_judgments, price, selection_entropy }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Next {
    Accept,
    /// Another person should transcribe the clip.
    Judge,
    /// Other people should pick among its versions.
    Select,
}

impl Network {
    /// A rough gain from the votes alone: another judge mends half of the narrow decisions.
    pub fn gain_by_votes(&self) -> f32 {
        let is_narrow = |slot: &&Slot| {
            let least = NARROW * slot.choices[slot.winner()].probability;
            slot.choices.iter().filter(|choice| choice.probability >= least).count() > 1
        };
        self.slots.iter().filter(is_narrow).count() as f32 / 2.0
    }

    /// `gain` is the errors that another judge is expected to mend.
    pub fn next(&self, dial: Dial, gain: f32) -> Next {
        let (limits, judgments) = (dial.limits(), self.people().count());
        let is_undisputed = !self.slots.iter().any(|slot| slot.is_disputed());
        let entropy = self.entropy();
        if judgments >= UNANIMOUS && is_undisputed {
            Next::Accept
        } else if judgments < limits.fewest_judgments || self.rows.len() < 2 {
            Next::Judge
        } else if entropy < CERTAIN {
            Next::Accept
        } else if gain >= limits.price && judgments < limits.most_judgments {
            Next::Judge
        } else if entropy >= limits.selection_entropy {
            Next::Select
        } else {
            Next::Accept
        }
    }
}
