//! A simulated person who knows the gold text and corrects a draft, a word a step.

use std::ops::{AddAssign, Range};

use anyhow::Result;
use serde::Serialize;
use transcript::align::{Step, align_similar, distance};
use transcript::spoken::{Spoken, speech};

use super::{Collection, Order, Replacement, is_confirmed};
use crate::evaluate::Share;
use crate::lexicon::{Word, same};
use crate::timing::within;
use crate::{Context, Copilot};

/// The numbers of steps after which the errors are counted.
const STEPS: [usize; 4] = [1, 3, 10, 20];

/// One way of working, in counts that add up over drafts.
#[derive(Clone, Copy, Default)]
struct Work {
    /// The errors left after each of `STEPS`, for visits and for corrections.
    errors: [[usize; STEPS.len()]; 2],
    /// The visits and the corrections that it took to leave no error.
    totals: [usize; 2],
}

/// What it takes to correct some drafts.
#[derive(Clone, Default)]
pub struct Effort {
    drafts: usize,
    words: usize,
    errors: usize,
    /// Wrong words whose repair is among their alternatives.
    offered: Share,
    /// For each order, without and with re-decoding.
    work: [[Work; 2]; Order::ALL.len()],
}

/// All in percent of the gold words, but for the counts and `offered`.
#[derive(Clone, Debug, Serialize)]
pub struct EffortReport {
    pub order: Order,
    pub redecoding: bool,
    pub drafts: usize,
    pub words: usize,
    pub draft_wer: Option<f64>,
    /// A visit is any step, also one to a word that proves right.
    pub wer_after_visits: Vec<(usize, Option<f64>)>,
    /// A correction is a step that changes the text.
    pub wer_after_corrections: Vec<(usize, Option<f64>)>,
    /// The steps until no error is left.
    pub visits: Option<f64>,
    pub corrections: Option<f64>,
    /// Wrong words whose repair is among their alternatives.
    pub offered: Option<f64>,
}

impl AddAssign<&Self> for Effort {
    fn add_assign(&mut self, other: &Self) {
        self.drafts += other.drafts;
        self.words += other.words;
        self.errors += other.errors;
        self.offered = Share(self.offered.0 + other.offered.0, self.offered.1 + other.offered.1);
        for (mine, theirs) in self.work.as_flattened_mut().iter_mut().zip(other.work.as_flattened())
        {
            let counts = mine.errors.as_flattened_mut().iter_mut().chain(&mut mine.totals);
            let more = theirs.errors.as_flattened().iter().chain(&theirs.totals);
            counts.zip(more).for_each(|(count, more)| *count += more);
        }
    }
}

impl Effort {
    pub fn reports(&self) -> impl Iterator<Item = EffortReport> {
        let percent = |count| Share(count, self.words).percent();
        let report = move |order, redecoding, work: Work| {
            let [wer_after_visits, wer_after_corrections] =
                work.errors.map(|errors| STEPS.into_iter().zip(errors.map(percent)).collect());
            EffortReport {
                order,
                redecoding,
                drafts: self.drafts,
                words: self.words,
                draft_wer: percent(self.errors),
                wer_after_visits,
                wer_after_corrections,
                visits: percent(work.totals[0]),
                corrections: percent(work.totals[1]),
                offered: self.offered.percent(),
            }
        };
        (Order::ALL.into_iter().zip(self.work)).flat_map(move |(order, [off, on])| {
            [report(order, false, off), report(order, true, on)]
        })
    }
}

/// The draft as it stands, and how it compares with the gold.
struct Desk<'a> {
    text: String,
    confirmed: Vec<Range<usize>>,
    gold: &'a [Spoken],
    heard: &'a [Spoken],
    words: Vec<Spoken>,
    steps: Vec<Step>,
}

impl<'a> Desk<'a> {
    fn new(draft: &str, gold: &'a [Spoken], heard: &'a [Spoken]) -> Self {
        let mut desk = Self {
            text: String::new(),
            confirmed: Vec::new(),
            gold,
            heard,
            words: Vec::new(),
            steps: Vec::new(),
        };
        desk.apply(&Replacement { span: 0..0, text: draft.into() });
        desk
    }

    fn apply(&mut self, Replacement { span, text }: &Replacement) {
        self.text.replace_range(span.clone(), text);
        let moved = |at: usize| at.max(span.end) - span.len() + text.len();
        for own in self.confirmed.iter_mut().filter(|own| own.end > span.start) {
            *own =
                if own.start < span.start { own.start } else { moved(own.start) }..moved(own.end);
        }
        self.words = speech(&self.text, self.heard).words;
        self.steps = align_similar(&self.words, self.gold, &Default::default());
    }

    fn errors(&self) -> usize {
        distance(&self.words, self.gold)
    }

    /// The step of a word that is missing beside a confirmed one.
    fn missing_beside(&self) -> Option<usize> {
        let is_settled = |at: usize| {
            let word = self.steps.get(at).and_then(|step| step.typed());
            word.is_some_and(|word| is_confirmed(&self.words[word].span, &self.confirmed))
        };
        (0..self.steps.len()).find(|&at| {
            self.steps[at].typed().is_none()
                && (is_settled(at.wrapping_sub(1)) || is_settled(at + 1))
        })
    }

    /// The first step that is wrong in this span.
    fn wrong_in(&self, span: &Range<usize>) -> Option<usize> {
        let own = within(&self.words, span);
        self.steps.iter().position(|step| {
            !step.is_match() && step.typed().is_some_and(|word| own.contains(&word))
        })
    }

    /// Mends one step, and returns the span that this confirms.
    fn correct(&mut self, at: usize) -> Range<usize> {
        let right = self.steps[at].other().map(|word| self.gold[word].text.as_str());
        let edit = match self.steps[at].typed() {
            Some(wrong) => {
                let span = self.words[wrong].span.clone();
                let said = within(&self.words, &span).filter_map(|word| {
                    if word == wrong { right } else { Some(&self.words[word].text) }
                });
                match said.collect::<Vec<_>>().join(" ") {
                    text if text.is_empty() => Replacement::deletion(&self.text, span, |_| true),
                    text => Replacement { span, text },
                }
            }
            None => {
                let before = self.steps[..at].iter().rev().find_map(|step| step.typed());
                let (end, right) =
                    (before.map_or(0, |word| self.words[word].span.end), right.unwrap_or(""));
                let text = if before.is_some() { format!(" {right}") } else { format!("{right} ") };
                Replacement { span: end..end, text }
            }
        };
        self.apply(&edit);
        let start = edit.span.start + usize::from(edit.text.starts_with(' '));
        let typed = start..start + edit.text.trim().len();
        self.confirmed.push(typed.clone());
        typed
    }
}

impl Copilot {
    /// Corrects a draft in every order, without and with re-decoding.
    pub fn simulate_correcting(
        &self,
        draft: &str,
        gold: &str,
        collection: &Collection,
        context: &Context,
    ) -> Result<Effort> {
        let heard = &context.hearing.spoken;
        let gold = speech(gold, heard).words;
        let desk = || Desk::new(draft, &gold, heard);
        let start = desk();
        let mut effort =
            Effort { drafts: 1, words: gold.len(), errors: start.errors(), ..Effort::default() };
        for step in start.steps.iter().filter(|step| !step.is_match()) {
            let Some(word) = step.typed() else { continue };
            let right = Word::all(step.other().map(|word| &gold[word].text));
            let offers = self.alternatives(draft, start.words[word].span.clone(), context)?;
            let is_offered =
                offers.iter().any(|(text, _)| same(&context.hearing.read(text), &right));
            effort.offered =
                Share(effort.offered.0 + usize::from(is_offered), effort.offered.1 + 1);
        }
        for (order, work) in Order::ALL.into_iter().zip(&mut effort.work) {
            for (redecoding, work) in [false, true].into_iter().zip(work) {
                *work = self.work(desk(), order, redecoding, collection, context)?;
            }
        }
        Ok(effort)
    }

    fn work(
        &self,
        mut desk: Desk,
        order: Order,
        redecoding: bool,
        collection: &Collection,
        context: &Context,
    ) -> Result<Work> {
        let mut errors = desk.errors();
        // The errors after each visit, and after each correction.
        let mut curves = [vec![errors], vec![errors]];
        let mut visits = None;
        // A gold word may read otherwise once it is typed, and so never come right.
        let most_visits = 2 * (desk.words.len() + desk.gold.len());
        while errors > 0 && curves[0].len() <= most_visits {
            let mut wrong = desk.missing_beside();
            if wrong.is_none() {
                if visits.is_none() {
                    let spans =
                        self.visits(&desk.text, &desk.confirmed, order, collection, context)?;
                    visits = Some(spans.into_iter());
                }
                match visits.as_mut().and_then(Iterator::next) {
                    Some(span) => {
                        wrong = desk.wrong_in(&span);
                        desk.confirmed.extend(wrong.is_none().then_some(span));
                    }
                    None => wrong = desk.steps.iter().position(|step| !step.is_match()),
                }
            }
            if let Some(step) = wrong {
                let edited = desk.correct(step);
                if redecoding {
                    let repairs = self.redecode(&desk.text, &desk.confirmed, edited, context)?;
                    repairs.iter().rev().for_each(|repair| desk.apply(repair));
                }
                (errors, visits) = (desk.errors(), None);
                curves[1].push(errors);
            }
            curves[0].push(errors);
        }
        Ok(Work {
            errors: curves
                .each_ref()
                .map(|curve| STEPS.map(|steps| *curve.get(steps).unwrap_or(&errors))),
            totals: curves.map(|curve| curve.len() - 1),
        })
    }
}
