//! What the edit log says of how a text came about: listening, pasting, and help taken.

use std::ops::Range;

use crate::log::{self, Action, Event, LogError, Source};
use crate::token::{Kind, tokens};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Activity {
    /// Milliseconds of the clip that were played at least once.
    pub heard_ms: u64,
    pub highlights_dismissed: usize,
    /// Gaps at which candidates were shown.
    pub fills_offered: usize,
    pub fills_accepted: usize,
    /// Words of the final text that were pasted.
    pub pasted_words: usize,
    /// The words of the final text that the co-pilot wrote, by their place among all its words.
    pub copilot_words: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Byte {
    source: Source,
    has_offer: bool,
}

impl Activity {
    pub fn of(events: &[Event]) -> Result<Self, LogError> {
        let (mut activity, mut text) = (Self::default(), String::new());
        let (mut bytes, mut played) = (Vec::<Byte>::new(), Vec::<Range<u64>>::new());
        for event in events {
            match &event.action {
                Action::Edit { start, end, text: new, source } => {
                    let span = log::bytes(&text, *start, *end)?;
                    let byte = Byte { source: *source, has_offer: false };
                    bytes.splice(span.clone(), std::iter::repeat_n(byte, new.len()));
                    text.replace_range(span, new);
                    activity.fills_accepted += usize::from(*source == Source::Fill);
                }
                Action::Offer { start, .. } => {
                    if let Some(gap) = bytes.get_mut(log::bytes(&text, *start, *start)?.start) {
                        activity.fills_offered += usize::from(!gap.has_offer);
                        gap.has_offer = true;
                    }
                }
                Action::Dismiss { .. } => activity.highlights_dismissed += 1,
                Action::Played { from, to } => played.push(*from..*to),
                _ => {}
            }
        }
        played.sort_by_key(|span| span.start);
        let mut reached = 0;
        for span in played {
            activity.heard_ms += span.end.saturating_sub(span.start.max(reached));
            reached = reached.max(span.end);
        }
        let words = tokens(&text).into_iter().filter(|token| token.kind == Kind::Word);
        for (place, word) in words.enumerate() {
            // A word that the annotator went on to edit is their own.
            let all = |test: fn(Source) -> bool| {
                bytes[word.span.clone()].iter().all(|byte| test(byte.source))
            };
            activity.pasted_words += usize::from(all(|source| source == Source::Pasted));
            activity.copilot_words.extend(all(Source::is_copilot).then_some(place));
        }
        Ok(activity)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_what_was_heard_pasted_and_taken() {
        let edit =
            |start, end, text: &str, source| Action::Edit { start, end, text: text.into(), source };
        let offer = Action::Offer { start: 8, candidates: vec!["chris".into()] };
        let actions = [
            Action::Played { from: 0, to: 900 },
            Action::Played { from: 500, to: 1200 },
            Action::Played { from: 2000, to: 2100 },
            edit(0, 0, "né call ", Source::Pasted),
            edit(8, 8, "?", Source::Typed),
            offer.clone(),
            offer,
            edit(8, 9, "chris lea", Source::Fill),
            edit(16, 17, "e", Source::Typed),
            Action::Dismiss { start: 0, end: 2 },
        ];
        let expected = Activity {
            heard_ms: 1300,
            highlights_dismissed: 1,
            fills_offered: 1,
            fills_accepted: 1,
            pasted_words: 2,
            copilot_words: vec![2],
        };
        assert_eq!(Activity::of(&actions.map(|action| Event { at: 0, action })), Ok(expected));
    }
}
