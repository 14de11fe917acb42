//! Groups a comparison's errors into what a person would call one mistake.

use std::ops::Range;

use super::{Comparison, joined};
use crate::align::{Step, regions, similarity};

/// Words this alike are a mistake of their own, even beside other wrong words.
const ALIKE: f32 = 0.6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    /// The scored words on each side, between spaces. One side may be empty.
    pub wanted: String,
    pub typed: String,
    /// Which of the comparison's wanted words.
    pub place: Range<usize>,
    /// The typed word before it.
    pub after: String,
    pub errors: usize,
}

impl Comparison {
    /// Their errors add up to the comparison's.
    pub fn mistakes(&self) -> Vec<Mistake> {
        let mut found = Vec::new();
        for region in regions(&self.steps) {
            let letters = |words| joined(words).replace(' ', "");
            let is_respaced = letters(&self.typed[region.typed.clone()])
                == letters(&self.wanted[region.other.clone()]);
            let stands_alone = |step: &Step| match *step {
                Step::Substitute(typed, wanted) if !is_respaced => {
                    similarity(&self.typed[typed].text, &self.wanted[wanted].text) >= ALIKE
                }
                _ => false,
            };
            // In "everyone" for "every one", the alike pair and its neighbour belong together.
            let is_short = region.typed.len() + region.other.len() <= 3;
            let (mut typed, mut wanted) = (region.typed.start, region.other.start);
            let together = |a: &Step, b: &Step| is_short || !stands_alone(a) && !stands_alone(b);
            for run in self.steps[region.steps].chunk_by(together) {
                let place = wanted..wanted + run.iter().filter_map(|step| step.other()).count();
                let words = typed..typed + run.iter().filter_map(|step| step.typed()).count();
                (typed, wanted) = (words.end, place.end);
                found.push(Mistake {
                    wanted: joined(&self.wanted[place.clone()]),
                    after: joined(&self.typed[words.start.saturating_sub(1)..words.start]),
                    typed: joined(&self.typed[words]),
                    place,
                    errors: run.len(),
                });
            }
        }
        found
    }
}
