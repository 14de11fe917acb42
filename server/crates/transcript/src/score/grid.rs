//! Several texts laid out under one reference, word by word.

use super::Comparison;
use crate::align::{Step, align};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    /// Which wanted word of the last comparison heads it. None heads extra words.
    pub wanted: Option<usize>,
    /// The step that each comparison has here.
    pub steps: Vec<Option<Step>>,
}

/// Holds every step of every comparison, in order. They may differ in the alternatives that they took.
pub fn grid(comparisons: &[Comparison]) -> Vec<Column> {
    let Some(last) = comparisons.last() else { return Vec::new() };
    let empty = |wanted| Column { wanted, steps: vec![None; comparisons.len()] };
    // Odd slots are the reference's words, and even ones the places around them.
    let mut slots: Vec<Vec<Column>> = (0..=2 * last.wanted.len())
        .map(|slot| if slot % 2 == 1 { vec![empty(Some(slot / 2))] } else { Vec::new() })
        .collect();
    for (row, comparison) in comparisons.iter().enumerate() {
        let heads: Vec<Option<usize>> = (align(&comparison.wanted, &last.wanted).into_iter())
            .filter_map(|step| step.typed().map(|_| step.other()))
            .collect();
        let (mut between, mut used) = (0, 0);
        for &step in &comparison.steps {
            if let Some(head) = step.other().and_then(|word| heads[word]) {
                slots[2 * head + 1][0].steps[row] = Some(step);
                (between, used) = (2 * head + 2, 0);
            } else {
                if slots[between].len() == used {
                    slots[between].push(empty(None));
                }
                slots[between][used].steps[row] = Some(step);
                used += 1;
            }
        }
    }
    slots.concat()
}
