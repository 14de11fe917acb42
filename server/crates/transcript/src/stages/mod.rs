//! Derives the raw, checker, filler and final text from the edit log. `docs/stages.md` has the rules.
//!
//! This file groups keystrokes into changes; `cells` credits each change to the stages.

mod cells;
#[cfg(test)]
mod tests;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::label::Label;
use crate::log::{self, Action, Event, LogError, Source};
use cells::Cells;

/// A highlight cannot have prompted a change that began sooner than this after it appeared.
const NOTICE_MILLISECONDS: u64 = 500;

/// When a project's annotators get help.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Live,
    BlindFirst,
    Off,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Stages {
    pub raw: String,
    pub checker: String,
    pub filler: String,
    pub r#final: String,
}

impl Stages {
    pub const NAMES: [&str; 4] = ["raw", "checker", "filler", "final"];

    pub fn texts(&self) -> [&str; 4] {
        [&self.raw, &self.checker, &self.filler, &self.r#final]
    }
}

pub fn stages(mode: Mode, events: &[Event]) -> Result<Stages, LogError> {
    let Replay { text, cells, blind_text, .. } = Replay::of(mode, events)?;
    let mut stages = cells.stages(&text);
    if let Some(blind_text) = blind_text {
        stages.raw = blind_text;
    }
    Ok(stages)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Highlights that stood long enough to be noticed, or were acted on sooner.
    pub shown: usize,
    /// Those whose word was then changed, or got the words that it was said to lack.
    pub taken: usize,
}

pub fn tally(mode: Mode, events: &[Event]) -> Result<Tally, LogError> {
    Ok(Replay::of(mode, events)?.tally)
}

/// The words that were swapped for each gap in the current text, in order.
pub fn swapped(events: &[Event]) -> Result<Vec<String>, LogError> {
    Ok(Replay::of(Mode::Live, events)?.cells.swapped())
}

#[derive(Clone)]
struct Shown {
    span: Range<usize>,
    label: Label,
    since: u64,
    /// What the tally has of it already.
    counted: Tally,
}

/// Consecutive edits at one place.
struct Change {
    /// The text when it began.
    before: String,
    /// The highlights that could be noticed then.
    noticed: Vec<Shown>,
    /// What it covers in the current text.
    span: Range<usize>,
    source: Source,
    last_inserted: bool,
    /// It began at a highlight or a gap.
    prompted: bool,
}

struct Replay {
    text: String,
    cells: Cells,
    shown: Vec<Shown>,
    change: Option<Change>,
    helping: bool,
    blind_text: Option<String>,
    tally: Tally,
}

impl Replay {
    fn of(mode: Mode, events: &[Event]) -> Result<Self, LogError> {
        log::apply(&mut String::new(), events)?;
        let mut replay = Self {
            text: String::new(),
            cells: Cells::default(),
            shown: Vec::new(),
            change: None,
            helping: mode == Mode::Live,
            blind_text: None,
            tally: Tally::default(),
        };
        for event in events {
            replay.count(event);
            match &event.action {
                Action::Edit { start, end, text, source } => {
                    let span = log::bytes(&replay.text, *start, *end)?;
                    replay.edit(
                        span,
                        text,
                        if replay.helping { *source } else { Source::Typed },
                        event.at,
                    );
                }
                Action::Highlights { shown } if replay.helping => replay.show(shown, event.at)?,
                Action::Offer { start, candidates } if replay.helping => {
                    replay.commit();
                    let gap = log::bytes(&replay.text, *start, *start)?.start;
                    replay.cells.offer(&replay.text, gap, candidates.first());
                }
                Action::Done if mode == Mode::BlindFirst && !replay.helping => {
                    replay.commit();
                    replay.cells.freeze();
                    replay.helping = true;
                    replay.blind_text = Some(replay.text.clone());
                }
                Action::Reminder => replay.commit(),
                _ => {}
            }
        }
        replay.commit();
        if !replay.helping {
            replay.cells.freeze();
        }
        Ok(replay)
    }

    fn count(&mut self, event: &Event) {
        let edit = match &event.action {
            Action::Edit { start, end, source, .. } => {
                log::bytes(&self.text, *start, *end).ok().map(|span| (span, source.is_picked()))
            }
            _ => None,
        };
        for shown in &mut self.shown {
            let is_noticed = event.at >= shown.since.saturating_add(NOTICE_MILLISECONDS);
            let is_taken = edit.as_ref().is_some_and(|(span, is_picked)| {
                let changes_word = span.start < shown.span.end && shown.span.start < span.end;
                let lacks_words = shown.label.missing_left() || shown.label.missing_right();
                (is_noticed || *is_picked)
                    && (changes_word || lacks_words && touches(&shown.span, span))
            });
            let was = shown.counted;
            shown.counted.shown |= usize::from(is_noticed || is_taken);
            shown.counted.taken |= usize::from(is_taken);
            self.tally.shown += shown.counted.shown - was.shown;
            self.tally.taken += shown.counted.taken - was.taken;
        }
    }

    fn show(&mut self, highlights: &[log::Highlight], now: u64) -> Result<(), LogError> {
        let shown = highlights.iter().map(|highlight| {
            let span = log::bytes(&self.text, highlight.start, highlight.end)?;
            let old = self.shown.iter().find(|old| old.span == span);
            let (since, counted) =
                old.map_or((now, Tally::default()), |old| (old.since, old.counted));
            Ok(Shown { span, label: highlight.label, since, counted })
        });
        self.shown = shown.collect::<Result<_, _>>()?;
        Ok(())
    }

    fn edit(&mut self, span: Range<usize>, text: &str, source: Source, now: u64) {
        let noticed = |shown: &&Shown| now >= shown.since.saturating_add(NOTICE_MILLISECONDS);
        let continues = self.change.as_ref().is_some_and(|change| {
            // Turning back to delete starts afresh, since it may be a swap or answer a highlight.
            // Mending a slip inside a prompted repair does not.
            let is_repair = change.prompted && change.span.end < self.text.trim_end().len();
            let turns_back = change.last_inserted && !span.is_empty() && !is_repair;
            // So does a pause at a reminder that words are missing just there.
            let answers = self.shown.iter().filter(noticed).any(|shown| {
                shown.label.missing_right() && !change.prompted && touches(&shown.span, &span)
            });
            let adjoins = span.start <= change.span.end && change.span.start <= span.end;
            adjoins && !turns_back && !answers && !source.is_picked() && !change.source.is_picked()
        });
        if !continues {
            self.commit();
        }
        let change = self.change.get_or_insert_with(|| {
            let noticed: Vec<Shown> = self.shown.iter().filter(noticed).cloned().collect();
            let prompted = noticed.iter().any(|shown| touches(&shown.span, &span))
                || &self.text[span.clone()] == "?";
            Change {
                before: self.text.clone(),
                noticed,
                span: span.clone(),
                source,
                last_inserted: false,
                prompted,
            }
        });
        let moved = |offset: usize| offset + text.len() - span.len();
        change.span = change.span.start.min(span.start)..moved(change.span.end.max(span.end));
        change.last_inserted = !text.is_empty();

        self.shown.retain(|shown| shown.span.end <= span.start || span.end <= shown.span.start);
        for shown in self.shown.iter_mut().filter(|shown| span.end <= shown.span.start) {
            shown.span = moved(shown.span.start)..moved(shown.span.end);
        }
        self.text.replace_range(span, text);
    }

    fn commit(&mut self) {
        if let Some(change) = self.change.take() {
            self.cells.apply(&change, &self.text);
        }
    }
}

/// Whether an edit lies in a highlight, or at most a space away.
fn touches(highlight: &Range<usize>, edit: &Range<usize>) -> bool {
    edit.start <= highlight.end + 1 && highlight.start <= edit.end + 1
}
