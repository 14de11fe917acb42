//! Signs in the edit log that someone leans on the co-pilot, or does not do the work.

use std::iter::Sum;

use serde::{Deserialize, Serialize};

use crate::activity::Activity;
use crate::align::align;
use crate::log::{self, Action, Event, LogError, Source};
use crate::spoken::{Spoken, speech, spoken};
use crate::token::{tokens, words};

/// About 240 words a minute, beyond the fastest typists.
const MOST_CHARACTERS_A_SECOND: u64 = 20;
/// Shorter texts can be typed in one burst.
const SHORTEST_TIMED: u64 = 20;

/// Counts over some submissions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conduct {
    pub submissions: usize,
    /// Less than half of the clip was played.
    pub unheard: usize,
    pub too_fast: usize,
    pub words: usize,
    pub copilot_words: usize,
    pub pasted_words: usize,
    /// The co-pilot's first choices, and those that the final text kept.
    pub offered: usize,
    pub kept: usize,
    /// The same, of those that a reference shows to be wrong.
    pub wrong_offered: usize,
    pub wrong_kept: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concern {
    AcceptsWrong,
    AcceptsAll,
    Unheard,
    Pasted,
    TooFast,
}

/// A first choice, and whether the reference lacks any of its words there.
struct Offer {
    start: usize,
    words: Vec<String>,
    is_wrong: bool,
}

impl Offer {
    fn new(text: &str, start: usize, candidate: &str, reference: Option<&[Spoken]>) -> Self {
        let is_wrong = reference.is_some_and(|reference| {
            let end = start + tokens(&text[start..]).first().map_or(0, |token| token.span.end);
            let filled =
                speech(&[&text[..start], candidate, &text[end..]].concat(), reference).words;
            let is_offered =
                |word: usize| (start..start + candidate.len()).contains(&filled[word].span.start);
            align(&filled, reference)
                .iter()
                .any(|step| !step.is_match() && step.typed().is_some_and(is_offered))
        });
        Self { start, words: words(candidate), is_wrong }
    }
}

impl Conduct {
    /// Of one submission with this log, on a clip of `clip_ms`.
    pub fn of(events: &[Event], clip_ms: u64, reference: Option<&str>) -> Result<Self, LogError> {
        let reference = reference.map(spoken);
        let (mut text, mut typed, mut offers) = (String::new(), 0, Vec::<Offer>::new());
        for event in events {
            log::apply(&mut text, std::slice::from_ref(event))?;
            match &event.action {
                Action::Edit { text, source: Source::Typed, .. } => {
                    typed += text.chars().count() as u64
                }
                Action::Offer { start, candidates } | Action::Suggestions { start, candidates } => {
                    let start = log::bytes(&text, *start, *start)?.start;
                    // A list that is shown again, or brought up to date, is the same offer.
                    offers.pop_if(|last| last.start == start);
                    let offer =
                        |first: &String| Offer::new(&text, start, first, reference.as_deref());
                    offers.extend(
                        candidates.first().map(offer).filter(|offer| !offer.words.is_empty()),
                    );
                }
                _ => {}
            }
        }
        let (activity, all) = (Activity::of(events)?, words(&text));
        let taken: Vec<&String> = activity.copilot_words.iter().map(|&place| &all[place]).collect();
        let is_kept = |offer: &&Offer| offer.words.iter().all(|word| taken.contains(&word));
        let wrong = offers.iter().filter(|offer| offer.is_wrong);
        let active_ms = events.last().map_or(0, |event| event.at);
        Ok(Self {
            submissions: 1,
            unheard: usize::from(activity.heard_ms < clip_ms / 2),
            too_fast: usize::from(
                typed >= SHORTEST_TIMED && typed * 1000 / MOST_CHARACTERS_A_SECOND > active_ms,
            ),
            words: all.len(),
            copilot_words: taken.len(),
            pasted_words: activity.pasted_words,
            offered: offers.len(),
            kept: offers.iter().filter(is_kept).count(),
            wrong_offered: wrong.clone().count(),
            wrong_kept: wrong.filter(is_kept).count(),
        })
    }

    /// Each takes both a large share and enough cases to rule out chance.
    pub fn concerns(&self) -> Vec<Concern> {
        let rules = [
            (Concern::AcceptsWrong, self.wrong_kept, self.wrong_offered, 10, 85),
            (Concern::AcceptsAll, self.kept, self.offered, 40, 97),
            (Concern::Unheard, self.unheard, self.submissions, 3, 20),
            (Concern::Pasted, self.pasted_words, self.words, 30, 25),
            (Concern::TooFast, self.too_fast, self.submissions, 3, 20),
        ];
        let applies =
            |&(_, part, whole, least, percent): &(Concern, usize, usize, usize, usize)| {
                part >= least && 100 * part >= percent * whole
            };
        rules.into_iter().filter(applies).map(|rule| rule.0).collect()
    }
}

impl Sum for Conduct {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            submissions: a.submissions + b.submissions,
            unheard: a.unheard + b.unheard,
            too_fast: a.too_fast + b.too_fast,
            words: a.words + b.words,
            copilot_words: a.copilot_words + b.copilot_words,
            pasted_words: a.pasted_words + b.pasted_words,
            offered: a.offered + b.offered,
            kept: a.kept + b.kept,
            wrong_offered: a.wrong_offered + b.wrong_offered,
            wrong_kept: a.wrong_kept + b.wrong_kept,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn conduct(actions: &[Action], step_ms: u64) -> Conduct {
        let event = |(n, action): (u64, &Action)| Event { at: n * step_ms, action: action.clone() };
        let events: Vec<Event> = (1..).zip(actions).map(event).collect();
        Conduct::of(&events, 2000, Some("please call mister lee in the morning")).unwrap()
    }

    #[test]
    fn only_a_wrong_choice_that_stays_counts_against_someone() {
        let edit =
            |start, end, text: &str, source| Action::Edit { start, end, text: text.into(), source };
        let offer = |start, first: &str| Action::Offer {
            start,
            candidates: vec![first.into(), "x".into()],
        };
        let mut actions = vec![
            edit(0, 0, "please call ? ? in the morning", Source::Typed),
            offer(12, "Mr"),
            edit(12, 13, "Mr", Source::Fill),
            offer(15, "leigh"),
            offer(15, "lea"),
            edit(15, 16, "lea", Source::Fill),
        ];
        let hasty = conduct(&actions, 100);
        assert_eq!(
            (hasty.offered, hasty.kept, hasty.wrong_offered, hasty.wrong_kept),
            (2, 2, 1, 1)
        );
        let ten = |conduct| [conduct; 10].into_iter().sum::<Conduct>().concerns();
        assert_eq!(ten(hasty), [Concern::AcceptsWrong, Concern::Unheard, Concern::TooFast]);
        assert_eq!(hasty.concerns(), [], "one clip proves nothing");

        actions.extend([Action::Played { from: 0, to: 1900 }, edit(17, 18, "e", Source::Typed)]);
        let careful = conduct(&actions, 1000);
        assert_eq!((careful.copilot_words, careful.wrong_offered, careful.wrong_kept), (1, 1, 0));
        assert_eq!(ten(careful), []);
        let pasted = edit(0, 0, "please call mister lee in the morning", Source::Pasted);
        assert_eq!(
            ten(conduct(&[Action::Played { from: 0, to: 2000 }, pasted], 1)),
            [Concern::Pasted]
        );
    }
}
