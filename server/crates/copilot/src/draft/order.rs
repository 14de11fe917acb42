//! The order in which a person visits the words of a draft.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use transcript::align::Step;

use super::{Collection, is_confirmed};
use crate::comparison::Comparison;
use crate::timing::{every_word, within};
use crate::{Context, Copilot};

/// What a difference from the recogniser adds to a word's width, in nats.
const DIFFERENCE_WIDTH: f32 = 2.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    LeftToRight,
    /// Where the confusion network is widest.
    Widest,
    /// Where Trans-Checker expects an error most. It knows only English; other speech goes by width.
    #[default]
    ExpectedGain,
    /// The content words furthest from any passage of the collection.
    ClosestPassage,
    /// The content words that share fewest documents with those before them.
    CoOccurrence,
}

impl Order {
    pub const ALL: [Self; 5] = [
        Self::LeftToRight,
        Self::Widest,
        Self::ExpectedGain,
        Self::ClosestPassage,
        Self::CoOccurrence,
    ];
}

impl Copilot {
    /// The spans of the unconfirmed words, in the order to visit them. Of equals the widest comes
    /// first, and then the leftmost.
    pub fn visits(
        &self,
        text: &str,
        confirmed: &[Range<usize>],
        order: Order,
        collection: &Collection,
        context: &Context,
    ) -> Result<Vec<Range<usize>>> {
        let words = every_word(text, &context.hearing.spoken).words;
        let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
        let comparison = Comparison::new(text, context.hearing, false);
        // Comparisons leave hesitations out, so their words are numbered otherwise.
        let spread = |value: &dyn Fn(usize) -> f32| {
            let mut values = vec![0.0_f32; words.len()];
            for (word, span) in comparison.spans.iter().enumerate() {
                let own = span.as_ref().map_or(0..0, |span| within(&words, span));
                values[own].iter_mut().for_each(|own| *own = own.max(value(word)));
            }
            values
        };
        let widths = widths(&comparison, context);
        let widths = spread(&|word| widths[word]);
        let misfit = |fits: Vec<f32>| fits.into_iter().map(|fit| -fit).collect();
        let urgency: Vec<f32> = match order {
            Order::LeftToRight => (0..words.len()).map(|word| -(word as f32)).collect(),
            Order::ExpectedGain if context.settings.is_english => {
                let verdict = self.judge(&comparison, context)?;
                spread(&|word| verdict.doubt(word))
            }
            Order::Widest | Order::ExpectedGain => widths.clone(),
            Order::ClosestPassage => misfit(collection.closeness(&texts)),
            Order::CoOccurrence => misfit(collection.co_occurrence(&texts)),
        };
        let mut open: Vec<usize> =
            (0..words.len()).filter(|&word| !is_confirmed(&words[word].span, confirmed)).collect();
        open.sort_by(|&a, &b| {
            urgency[b].total_cmp(&urgency[a]).then(widths[b].total_cmp(&widths[a]))
        });
        // One written form, such as "$25", is several spoken words.
        let mut seen = HashSet::new();
        Ok(open
            .into_iter()
            .map(|word| words[word].span.clone())
            .filter(|span| seen.insert(span.start))
            .collect())
    }
}

/// The confusion network's width at each word. Where an imported draft differs from the recogniser,
/// that is one more branch.
fn widths(comparison: &Comparison, context: &Context) -> Vec<f32> {
    let steps = &comparison.steps;
    let width = |(at, step): (usize, &Step)| {
        let is_missing = |at: usize| matches!(steps.get(at), Some(Step::Missing(_)));
        let differs = !step.is_match() || is_missing(at.wrapping_sub(1)) || is_missing(at + 1);
        let own = step.other().map_or(0.0, |heard| context.hearing.width(heard));
        step.typed().map(|_| own + if differs { DIFFERENCE_WIDTH } else { 0.0 })
    };
    steps.iter().enumerate().filter_map(width).collect()
}
