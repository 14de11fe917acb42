//! The paper's studies: how well errors are found and repaired, and what an annotator would gain.
//!
//! Texts are compared as spoken words, so "Mr." for "mister" is no error here.

use std::ops::{AddAssign, Range};

use anyhow::Result;
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use transcript::align::{Region, align, distance, regions};

use crate::checker::Progress;
use crate::comparison::Comparison;
use crate::filler::asked::MOST_WORDS;
use crate::lexicon::{Word, same, texts};
use crate::{Context, Copilot, Correction};

/// The chances, from the paper, that an annotator rejects a false highlight or adds a missed one.
pub const MASK_CORRECTION_RATES: [f64; 5] = [0.0, 0.1, 0.3, 0.6, 1.0];

/// The studies that take long, and so run only when asked for.
#[derive(Clone, Copy, Default)]
pub struct Studies {
    pub filling: bool,
    pub simulation: bool,
    pub replay: bool,
}

/// Part and whole.
#[derive(Clone, Copy, Default)]
pub(crate) struct Share(pub usize, pub usize);

impl Share {
    pub fn percent(self) -> Option<f64> {
        (self.1 > 0).then(|| (1e4 * self.0 as f64 / self.1 as f64).round() / 100.0)
    }
}

#[derive(Clone, Copy)]
enum Measure {
    Typed,
    Recognizer,
    Corrected,
    Untouched,
    Precision,
    Recall,
    FalseFlags,
    DiffPrecision,
    DiffRecall,
    DiffFalseFlags,
    First,
    Offered,
    Flicker,
    /// One for each mask correction rate, from here on.
    Simulated,
}

/// Counts that add up over transcriptions.
#[derive(Clone, Default)]
pub struct Tally {
    shares: [Share; Measure::Simulated as usize + MASK_CORRECTION_RATES.len()],
    /// Each typed word's probability of being wrong, and whether it is.
    scores: Vec<(f32, bool)>,
}

impl AddAssign<&Self> for Tally {
    fn add_assign(&mut self, other: &Self) {
        for (mine, theirs) in self.shares.iter_mut().zip(other.shares) {
            *mine = Share(mine.0 + theirs.0, mine.1 + theirs.1);
        }
        self.scores.extend(&other.scores);
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let mut total = Self::default();
        tallies.for_each(|tally| total += &tally);
        total
    }
}

/// All in percent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Detection {
    /// Highlighted words that are wrong, or beside missing words.
    pub precision: Option<f64>,
    /// Wrong places that have a highlight.
    pub recall: Option<f64>,
    pub f1: Option<f64>,
    /// Wrong highlights in 100 words.
    pub false_flags: Option<f64>,
}

/// All in percent, but for the counts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub transcriptions: usize,
    pub words: usize,
    pub typed_wer: Option<f64>,
    pub recognizer_wer: Option<f64>,
    pub corrected_wer: Option<f64>,
    pub untouched: Option<f64>,
    pub checker: Detection,
    pub auc: Option<f64>,
    /// Highlighting every difference from the recogniser.
    pub diff: Detection,
    pub fill_top1: Option<f64>,
    pub fill_top5: Option<f64>,
    /// Right words that showed a highlight which later went away by itself.
    pub flicker: Option<f64>,
    /// The WER after filling, at each mask correction rate.
    pub simulated_wer: Vec<(f64, f64)>,
}

impl Tally {
    fn count(&mut self, measure: Measure, part: usize, whole: usize) {
        let share = &mut self.shares[measure as usize];
        *share = Share(share.0 + part, share.1 + whole);
    }

    fn detect(
        &mut self,
        [precision, recall, false_flags]: [Measure; 3],
        flagged: &[bool],
        errors: &[Range<usize>],
    ) {
        let flags = flagged.iter().filter(|flagged| **flagged).count();
        let right = (0..flagged.len())
            .filter(|&word| flagged[word] && errors.iter().any(|error| error.contains(&word)))
            .count();
        self.count(precision, right, flags);
        self.count(
            recall,
            errors.iter().filter(|error| flagged[(*error).clone()].contains(&true)).count(),
            errors.len(),
        );
        self.count(false_flags, flags - right, flagged.len());
    }

    /// The chance that a wrong word scores above a right one.
    fn auc(&self) -> Option<f64> {
        let mut scores = self.scores.clone();
        scores.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut right, mut wrong, mut ordered) = (0, 0, 0);
        for (_, is_wrong) in scores {
            if is_wrong { (wrong, ordered) = (wrong + 1, ordered + right) } else { right += 1 }
        }
        Share(ordered, right * wrong).percent()
    }

    pub fn report(&self) -> Report {
        let percent = |measure: Measure| self.shares[measure as usize].percent();
        let detection = |measures: [Measure; 3]| {
            let [precision, recall, false_flags] = measures.map(percent);
            let f1 = precision
                .zip(recall)
                .map(|(p, r)| (200.0 * p * r / (p + r).max(1e-9)).round() / 100.0);
            Detection { precision, recall, f1, false_flags }
        };
        let simulated =
            MASK_CORRECTION_RATES.into_iter().zip(&self.shares[Measure::Simulated as usize..]);
        Report {
            transcriptions: self.shares[Measure::Untouched as usize].1,
            words: self.shares[Measure::Typed as usize].1,
            typed_wer: percent(Measure::Typed),
            recognizer_wer: percent(Measure::Recognizer),
            corrected_wer: percent(Measure::Corrected),
            untouched: percent(Measure::Untouched),
            checker: detection(CHECKER),
            auc: self.auc(),
            diff: detection(DIFF),
            fill_top1: percent(Measure::First),
            fill_top5: percent(Measure::Offered),
            flicker: percent(Measure::Flicker),
            simulated_wer: simulated
                .filter_map(|(rate, share)| Some((rate, share.percent()?)))
                .collect(),
        }
    }
}

const CHECKER: [Measure; 3] = [Measure::Precision, Measure::Recall, Measure::FalseFlags];
const DIFF: [Measure; 3] = [Measure::DiffPrecision, Measure::DiffRecall, Measure::DiffFalseFlags];

/// The typed words that stand for a region: its own, or else its two neighbours.
fn touched(region: &Region, words: usize) -> Range<usize> {
    let typed = region.typed.clone();
    if typed.is_empty() { typed.start.saturating_sub(1)..words.min(typed.start + 1) } else { typed }
}

impl Copilot {
    pub fn evaluate(
        &self,
        text: &str,
        gold: &str,
        context: &Context,
        studies: Studies,
        seed: u64,
    ) -> Result<Tally> {
        let words_of = |text: &str| context.hearing.read(text);
        // The text's own question marks are no part of any study.
        let text = &text.replace('?', ".").replace(transcript::token::UNCLEAR_TAG, "");
        let (gold, comparison) = (words_of(gold), Comparison::new(text, context.hearing, false));
        let typed = &comparison.words;
        let mut tally = Tally::default();
        let verdict = self.judge(&comparison, context)?;
        let Correction { text: corrected, flags } =
            self.correct_judged(text, &comparison, &verdict, context)?;
        tally.count(Measure::Typed, distance(typed, &gold), gold.len());
        tally.count(Measure::Corrected, distance(&words_of(&corrected), &gold), gold.len());
        tally.count(Measure::Untouched, usize::from(corrected == *text), 1);

        let errors = regions(&align(typed, &gold));
        let wrong: Vec<Range<usize>> =
            errors.iter().map(|region| touched(region, typed.len())).collect();
        let flagged_in = |flags: &[crate::Flag]| -> Vec<bool> {
            comparison
                .spans
                .iter()
                .map(|span| flags.iter().any(|flag| Some(&flag.span) == span.as_ref()))
                .collect()
        };
        let flagged = flagged_in(&flags);
        tally.detect(CHECKER, &flagged, &wrong);
        let labels = transcript::label::labels(&transcript::align::align_similar(
            typed,
            &gold,
            &Default::default(),
        ));
        tally.scores = (0..typed.len())
            .map(|word| (verdict.doubt(word), labels[word] != transcript::label::Label::K))
            .collect();
        if context.hearing.text().is_some() {
            tally.count(Measure::Recognizer, distance(&context.hearing.words, &gold), gold.len());
            let mut differing = vec![false; typed.len()];
            for region in regions(&comparison.steps) {
                let words = touched(&region, typed.len());
                differing[if region.typed.is_empty() {
                    words.end.saturating_sub(1)..words.end
                } else {
                    words
                }]
                .fill(true);
            }
            tally.detect(DIFF, &differing, &wrong);
        }

        for region in
            errors.iter().filter(|region| studies.filling && region.other.len() <= MOST_WORDS)
        {
            let (text, swapped) = masked(typed, std::slice::from_ref(&region.typed));
            let offer = &self.fill(&text, &swapped, context)?.offers[0];
            let rank = offer
                .candidates
                .iter()
                .position(|candidate| same(&words_of(candidate), &gold[region.other.clone()]));
            tally.count(Measure::First, usize::from(rank == Some(0)), 1);
            tally.count(Measure::Offered, usize::from(rank.is_some()), 1);
        }
        for (n, rate) in
            MASK_CORRECTION_RATES.into_iter().enumerate().filter(|_| studies.simulation)
        {
            let (text, swapped) =
                masked(typed, &masks(&flagged, &errors, rate as f32, Rng::with_seed(seed)));
            let filled = self.fill(&text, &swapped, context)?.text;
            tally.shares[Measure::Simulated as usize + n] =
                Share(distance(&words_of(&filled), &gold), gold.len());
        }
        if studies.replay {
            let (mut shown, mut withdrawn) = (vec![false; typed.len()], vec![false; typed.len()]);
            let prefixes = text
                .match_indices(' ')
                .map(|(at, _)| at + 1)
                .map(|caret| self.check(&text[..caret], Progress::Typing { caret }, context));
            for now in prefixes
                .map(|review| anyhow::Ok(flagged_in(&review?.flags)))
                .chain([Ok(flagged.clone())])
            {
                let now = now?;
                (0..typed.len()).for_each(|word| withdrawn[word] |= shown[word] && !now[word]);
                shown = now;
            }
            let right = || (0..typed.len()).filter(|&word| labels[word].keeps_word());
            tally.count(
                Measure::Flicker,
                right().filter(|&word| withdrawn[word]).count(),
                right().count(),
            );
        }
        Ok(tally)
    }
}

/// What a simulated annotator turns into gaps: the places with a highlight, less the false ones
/// that they reject, plus the missed errors that they notice.
fn masks(flagged: &[bool], errors: &[Region], rate: f32, mut rng: Rng) -> Vec<Range<usize>> {
    let is_found = |error: &&Region| {
        flagged[touched(error, flagged.len())].contains(&true) | (rng.f32() < rate)
    };
    let mut masks: Vec<Range<usize>> =
        errors.iter().filter(is_found).map(|error| error.typed.clone()).collect();
    let is_false = |word: &usize| {
        flagged[*word] && !errors.iter().any(|error| touched(error, flagged.len()).contains(word))
    };
    masks.extend(
        (0..flagged.len())
            .filter(is_false)
            .filter(|_| rng.f32() >= rate)
            .map(|word| word..word + 1),
    );
    masks.sort_by_key(|mask| (mask.start, mask.end));
    masks
}

/// The text with a gap for each mask, and the words swapped out.
fn masked(words: &[Word], masks: &[Range<usize>]) -> (String, Vec<String>) {
    let (mut text, mut done) = (Vec::new(), 0);
    for mask in masks {
        text.extend(texts(&words[done..mask.start]));
        text.push("?".into());
        done = mask.end;
    }
    text.extend(texts(&words[done..]));
    (text.join(" "), masks.iter().map(|mask| texts(&words[mask.clone()]).join(" ")).collect())
}
