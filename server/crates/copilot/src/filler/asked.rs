//! Fills the gaps that a person made, one an iteration, each seeing the earlier fills.

use std::ops::Range;

use anyhow::Result;
use transcript::align::closest_prefix;
use transcript::label::Label;
use transcript::style::{Style, splice};
use transcript::token::{Kind, tokens};

use super::candidates::{Candidate, Place, Slot};
use super::{Gap, Ranking, write};
use crate::comparison::Comparison;
use crate::lexicon::{Word, best, same, texts};
use crate::{Context, Copilot};

/// A run of adjacent gaps takes no more, so that question marks cannot fetch the recogniser's text.
pub const MOST_WORDS: usize = 5;
pub const OFFERED: usize = 5;
/// Gaps further before the one asked about are out of the models' sight, and need no filling first.
const EARLIER_GAP_BYTES: usize = 40;

#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    /// Where the gap stands, in bytes.
    pub span: Range<usize>,
    /// Best first. An empty one means that nothing was said.
    pub candidates: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Filling {
    /// The text with each gap's first choice.
    pub text: String,
    pub offers: Vec<Offer>,
}

/// The text as slots, in which each run of gaps is one.
pub struct Sheet {
    slots: Vec<Slot>,
    /// Each run's slot, and the places of its gaps in the text.
    runs: Vec<(usize, Vec<Range<usize>>)>,
    disagreement: f32,
    unfinished: bool,
}

impl Sheet {
    pub fn new(comparison: &Comparison) -> Self {
        let mut rest = Slot::all(&comparison.steps, &comparison.words).into_iter().peekable();
        let (mut slots, mut runs, mut words) = (Vec::<Slot>::new(), Vec::new(), 0);
        for opening in comparison.openings.iter().filter(|opening| !opening.gaps.is_empty()) {
            while let Some(slot) = rest.next_if(|_| words < opening.words.start) {
                words += slot.words.len();
                slots.push(slot);
            }
            let start = slots.last().map_or(0, |slot| slot.heard.end);
            let stand_ins: Vec<Word> =
                rest.by_ref().take(opening.words.len()).flat_map(|slot| slot.words).collect();
            words += stand_ins.len();
            runs.push((slots.len(), opening.gaps.clone()));
            slots.push(Slot {
                heard: start..start + stand_ins.len(),
                words: stand_ins,
                is_anchor: false,
            });
        }
        slots.extend(rest);
        Self {
            slots,
            runs,
            disagreement: comparison.disagreement(),
            unfinished: comparison.unfinished,
        }
    }

    /// The whole of a run as one gap.
    pub fn gap(&self, run: usize, swapped: Vec<Word>, context: &Context) -> Gap {
        let (slot, gaps) = &self.runs[run];
        let (before, after) = (&self.slots[..*slot], &self.slots[slot + 1..]);
        let mut heard = self.slots[*slot].heard.clone();
        let at_open_end = self.unfinished && after.is_empty();
        let open = at_open_end || heard.len() > MOST_WORDS;
        if open {
            // The speech runs on, so the gap takes what it seems to ask for.
            let wanted = if at_open_end {
                closest_prefix(&swapped, &context.hearing.words[heard.clone()]).max(gaps.len())
            } else {
                MOST_WORDS
            };
            heard.end = heard.end.min(heard.start + wanted.min(MOST_WORDS));
        }
        let disagreement = if context.hearing.text().is_some() { self.disagreement } else { 0.0 };
        Gap {
            place: Place::new(before, heard, after, open),
            swapped,
            limit: MOST_WORDS,
            doubt: None,
            disagreement,
        }
    }
}

impl Copilot {
    /// Fills every gap of a finished text. `swapped` is what stood at each, where that is known.
    pub fn fill(&self, text: &str, swapped: &[String], context: &Context) -> Result<Filling> {
        self.fill_within(text, swapped, false, 0..text.len(), context)
    }

    /// The candidates for the gap at byte `gap` of a text that is still being typed.
    pub fn offer(
        &self,
        text: &str,
        swapped: &[String],
        gap: usize,
        context: &Context,
    ) -> Result<Vec<String>> {
        self.offer_at(text, swapped, true, gap, context)
    }

    /// What could stand in place of a flagged word, found by putting a gap where its label says.
    pub fn suggest(
        &self,
        text: &str,
        word: Range<usize>,
        label: Label,
        finished: bool,
        context: &Context,
    ) -> Result<Vec<String>> {
        let (before, written, after) =
            (&text[..word.start], &text[word.clone()], &text[word.end..]);
        let [left, right] =
            [Label::KR, Label::KL].map(|keeps| if label == keeps { written } else { "" });
        let head = format!("{before}{left} ");
        let gapped = format!("{head}? {right}{after}");
        let mut swapped = vec![
            String::new();
            tokens(&head).iter().filter(|token| token.kind == Kind::Gap).count()
        ];
        swapped.push(if label.keeps_word() { String::new() } else { written.into() });
        let candidates = self.offer_at(&gapped, &swapped, !finished, head.len(), context)?;
        let in_place = candidates
            .iter()
            .map(|candidate| format!("{left} {candidate} {right}").trim().to_string());
        Ok(in_place.filter(|candidate| candidate != written).collect())
    }

    fn offer_at(
        &self,
        text: &str,
        swapped: &[String],
        unfinished: bool,
        gap: usize,
        context: &Context,
    ) -> Result<Vec<String>> {
        if !context.settings.is_english {
            return Ok(crate::acoustic::offer(text, unfinished, gap, context));
        }
        let offers = self
            .fill_within(
                text,
                swapped,
                unfinished,
                gap.saturating_sub(EARLIER_GAP_BYTES)..gap + 1,
                context,
            )?
            .offers;
        Ok(offers
            .into_iter()
            .find(|offer| offer.span.start == gap)
            .map_or(Vec::new(), |offer| offer.candidates))
    }

    /// Fills the runs that have a gap `within` these bytes.
    fn fill_within(
        &self,
        text: &str,
        swapped: &[String],
        unfinished: bool,
        within: Range<usize>,
        context: &Context,
    ) -> Result<Filling> {
        let mut sheet = Sheet::new(&Comparison::new(text, context.hearing, unfinished));
        let style = Style::of(text);
        let mut swapped = swapped.iter().map(String::as_str).chain(std::iter::repeat(""));
        let (mut filled, mut offers) = (text.to_string(), Vec::new());
        for run in 0..sheet.runs.len() {
            let (slot, gaps) = sheet.runs[run].clone();
            let replaced: Vec<&str> = swapped.by_ref().take(gaps.len()).collect();
            if !gaps.iter().any(|gap| within.contains(&gap.start)) {
                continue;
            }
            let said = context.hearing.read(&replaced.join(" "));
            let gap = sheet.gap(run, said, context);
            let mut ranking = self.rank(&gap, context)?;
            // The annotator has rejected the swapped words, so they return only as the best answer.
            let is_rejected = |(_, candidate): &(f32, Candidate)| {
                !gap.swapped.is_empty() && same(&candidate.words, &gap.swapped)
            };
            if let Some(rank) = ranking.iter().position(is_rejected).filter(|&rank| rank > 0) {
                ranking.remove(rank);
            }
            let mut taken: Vec<Word> = Vec::new();
            for (n, span) in gaps.iter().enumerate() {
                let choices = choices(&ranking, &taken, n + 1 == gaps.len());
                // Earlier fills have moved the gap; the text after it has not changed.
                let end = filled.len() - (text.len() - span.end);
                let start = end - span.len();
                let mut candidates: Vec<String> = Vec::new();
                for written in choices
                    .iter()
                    .map(|words| write(words, style, &filled[..start], replaced[n], context))
                {
                    if !candidates.contains(&written) {
                        candidates.push(written);
                    }
                }
                // A number that is right as spoken may have been swapped out for the way it was written.
                if !replaced[n].is_empty()
                    && candidates[0] == replaced[n]
                    && replaced[n].contains(|c: char| c.is_ascii_digit())
                {
                    candidates.insert(1, texts(choices[0]).join(" "));
                    candidates.truncate(OFFERED);
                }
                splice(&mut filled, start..end, &candidates[0]);
                taken.extend(choices[0].iter().cloned());
                offers.push(Offer { span: span.clone(), candidates });
            }
            sheet.slots[slot].words = taken;
        }
        Ok(Filling { text: filled, offers })
    }
}

/// For one gap of a run: the next word after those `taken`, or for the last gap all that remain.
fn choices<'a>(ranking: &'a Ranking, taken: &[Word], is_last: bool) -> Vec<&'a [Word]> {
    let mut choices: Vec<(f32, &[Word])> = Vec::new();
    for (probability, candidate) in ranking {
        let Some((_, rest)) =
            candidate.words.split_at_checked(taken.len()).filter(|(start, _)| same(start, taken))
        else {
            continue;
        };
        let part = if is_last { rest } else { &rest[..rest.len().min(1)] };
        match choices.iter_mut().find(|(_, known)| same(known, part)) {
            Some((total, _)) => *total += probability,
            None => choices.push((*probability, part)),
        }
    }
    best(choices, OFFERED)
}
