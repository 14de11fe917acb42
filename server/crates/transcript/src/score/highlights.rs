//! How well the highlights of one pass pointed at the errors of its raw text.

use std::collections::HashSet;

use super::Comparison;
use crate::align::regions;
use crate::log::{self, Action, Event, HighlightKind, LogError};
use crate::token::{Kind, fold, tokens, words};

/// Enough text on either side of a highlight to hold the word next to it.
const CONTEXT_BYTES: usize = 120;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hits {
    /// Words that were ever highlighted, and those that are wrong or beside missing words.
    pub flagged: usize,
    pub flagged_wrong: usize,
    /// Runs of errors, and those with a highlight.
    pub wrong_places: usize,
    pub places_flagged: usize,
}

impl Hits {
    /// The text moves under a highlight, so its word is found in `raw` by a neighbour on either side.
    pub fn of(events: &[Event], raw: &str, comparison: &Comparison) -> Result<Self, LogError> {
        let seen = highlighted(events)?;
        let raw: Vec<_> = tokens(raw).into_iter().filter(|t| t.kind == Kind::Word).collect();
        let word = |n: usize| raw.get(n).map_or(String::new(), |token| fold(token.text));
        let is_flagged: Vec<bool> = (comparison.typed.iter())
            .map(|unit| {
                let n = raw.partition_point(|token| token.span.end <= unit.span.start);
                seen.contains(&(Side::Before, word(n), word(n.wrapping_sub(1))))
                    || seen.contains(&(Side::After, word(n), word(n + 1)))
            })
            .collect();

        let (mut hits, mut is_wrong) = (Self::default(), vec![false; is_flagged.len()]);
        for region in regions(&comparison.steps) {
            let beside = usize::from(region.other.len() > region.typed.len());
            let place = region.typed.start.saturating_sub(beside)
                ..(region.typed.end + beside).min(is_wrong.len());
            hits.wrong_places += 1;
            hits.places_flagged += usize::from(is_flagged[place.clone()].contains(&true));
            is_wrong[place].fill(true);
        }
        for (is_flagged, is_wrong) in is_flagged.into_iter().zip(is_wrong) {
            hits.flagged += usize::from(is_flagged);
            hits.flagged_wrong += usize::from(is_flagged && is_wrong);
        }
        Ok(hits)
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Side {
    Before,
    After,
}

/// Each word that Trans-Checker highlighted, with each of its neighbours at the time.
fn highlighted(events: &[Event]) -> Result<HashSet<(Side, String, String)>, LogError> {
    let (mut text, mut seen) = (String::new(), HashSet::new());
    for event in events {
        log::apply(&mut text, std::slice::from_ref(event))?;
        let Action::Highlights { shown } = &event.action else { continue };
        for highlight in shown.iter().filter(|shown| shown.kind != HighlightKind::Style) {
            let span = log::bytes(&text, highlight.start, highlight.end)?;
            let from = text.floor_char_boundary(span.start.saturating_sub(CONTEXT_BYTES));
            let to = text.floor_char_boundary(span.end + CONTEXT_BYTES);
            let mut run = vec![words(&text[from..span.start]).pop().unwrap_or_default()];
            run.extend(words(&text[span.clone()]));
            let next = words(&text[span.end..to]).into_iter().next();
            let is_last = next.is_none();
            run.push(next.unwrap_or_default());
            for three in run.windows(3) {
                seen.insert((Side::Before, three[1].clone(), three[0].clone()));
                // The end of an unfinished text is no neighbour.
                if !(is_last && three[2].is_empty()) {
                    seen.insert((Side::After, three[1].clone(), three[2].clone()));
                }
            }
        }
    }
    Ok(seen)
}
