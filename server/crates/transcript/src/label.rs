//! The seven labels of Trans-Checker, and how a reference gives them to typed words.

use serde::{Deserialize, Serialize};

use crate::align::{Step, regions};

/// Keep, delete or substitute a word; `L` and `R` add that words are missing to its left or right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Label {
    K,
    D,
    S,
    KL,
    KR,
    SL,
    SR,
}

impl Label {
    pub const ALL: [Self; 7] = [Self::K, Self::D, Self::S, Self::KL, Self::KR, Self::SL, Self::SR];

    pub fn keeps_word(self) -> bool {
        matches!(self, Self::K | Self::KL | Self::KR)
    }

    pub fn missing_left(self) -> bool {
        matches!(self, Self::KL | Self::SL)
    }

    pub fn missing_right(self) -> bool {
        matches!(self, Self::KR | Self::SR)
    }

    pub fn without_missing(self) -> Self {
        match self {
            Self::KL | Self::KR => Self::K,
            Self::SL | Self::SR => Self::S,
            other => other,
        }
    }
}

/// A label for each typed word. Missing words go to a wrong word beside them, or else to the word
/// before.
pub fn labels(steps: &[Step]) -> Vec<Label> {
    let label = |step: &Step| match step {
        Step::Match(..) => Some(Label::K),
        Step::Substitute(..) => Some(Label::S),
        Step::Extra(_) => Some(Label::D),
        Step::Missing(_) => None,
    };
    let mut labels: Vec<Label> = steps.iter().filter_map(label).collect();
    for region in regions(steps) {
        let mut place = region.typed.start;
        for step in &steps[region.steps] {
            if step.typed().is_some() {
                place += 1;
                continue;
            }
            let to_next = place == region.typed.start && (!region.typed.is_empty() || place == 0);
            if let Some(label) = labels.get_mut(if to_next { place } else { place - 1 }) {
                *label = match (label.keeps_word(), to_next) {
                    (true, true) => Label::KL,
                    (true, false) => Label::KR,
                    (false, true) => Label::SL,
                    (false, false) => Label::SR,
                };
            }
        }
    }
    labels
}

#[cfg(test)]
mod tests {
    use super::Label::*;
    use crate::align::align_similar;
    use crate::token::words;

    #[test]
    fn labels_name_the_repair() {
        for (typed, gold, expected) in [
            ("give my latest muse", "give me the latest news", vec![K, SR, K, S]),
            ("play the the song", "play the song", vec![K, K, D, K]),
            ("the lights", "dim the lights now", vec![KL, KR]),
            ("call cris", "call dear chris", vec![K, SL]),
            ("it turn off", "turn it off", vec![S, S, K]),
            ("", "hello", vec![]),
        ] {
            let steps = align_similar(&words(typed), &words(gold), &Default::default());
            assert_eq!(super::labels(&steps), expected, "{typed}");
        }
    }
}
