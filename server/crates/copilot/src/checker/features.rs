//! Trans-Checker's input: a position for each typed word, and for each heard word that differs.

use std::sync::Arc;

use transcript::align::{Region, Step, regions};

use crate::Context;
use crate::comparison::Comparison;
use crate::lexicon::Word;
use crate::network::Features;

pub const WIDTH: usize = 104;
/// Of a long run of untyped words, only this many at each end get a position.
const MISSING_SHOWN: usize = 3;
/// A region longer than this is no near miss, and is not scored against the audio.
const MOST_STEPS_SCORED: usize = 14;
const FAR_OFF_NATS: f32 = -80.0;
/// How far ahead an unfinished text may have skipped.
const LOOK_AHEAD_WORDS: usize = 15;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Typed(usize),
    Heard(usize),
}

#[derive(Clone)]
pub struct Input {
    pub positions: Vec<Side>,
    /// `[positions, WIDTH]`
    pub features: Vec<f32>,
    pub phonemes: Vec<String>,
    /// The encoder's vectors of the typed words, and of the heard ones.
    pub vectors: [Arc<[i8]>; 2],
}

/// How the typed words of a region fare against the heard ones.
#[derive(Clone, Default)]
struct Contest {
    features: Features,
    /// Log likelihood of the typed words, less that of the heard ones.
    nats: f32,
    /// The same for each step alone.
    step_nats: Vec<f32>,
}

impl Contest {
    const WIDTH: usize = 18;

    fn new(region: &Region, comparison: &Comparison, context: &Context) -> Self {
        let hearing = context.hearing;
        let (typed, heard) =
            (&comparison.words[region.typed.clone()], &hearing.words[region.other.clone()]);
        let steps = &comparison.steps[region.steps.clone()];
        let is_open = comparison.unfinished && region.steps.end == comparison.steps.len();
        let (mut nats, mut step_nats) = (0.0, vec![0.0; steps.len()]);
        match hearing.pattern(region.other.clone(), [true, !is_open], [&[], &[]]) {
            Some(_) if steps.len() > MOST_STEPS_SCORED => {
                (nats, step_nats) = (FAR_OFF_NATS, vec![FAR_OFF_NATS / 4.0; steps.len()])
            }
            Some((evidence, pattern)) => {
                let fit = |as_typed: &dyn Fn(usize) -> bool| {
                    let word = |(n, step): (usize, &Step)| match as_typed(n) {
                        true => step.typed().map(|word| hearing.spelling(&comparison.words[word])),
                        false => step.other().map(|word| hearing.spelling(&hearing.words[word])),
                    };
                    evidence.posteriors.likelihood(
                        &pattern,
                        &steps.iter().enumerate().filter_map(word).collect::<Vec<_>>(),
                    )
                };
                let base = fit(&|_| false);
                nats = fit(&|_| true) - base;
                let alone = |step| if steps.len() == 1 { nats } else { fit(&|n| n == step) - base };
                step_nats = (0..steps.len()).map(alone).collect();
            }
            None => {}
        }
        let (before, after) =
            (&comparison.words[..region.typed.start], &comparison.words[region.typed.end..]);
        let gain = |words| context.domain.gain(before, words, after);
        let prior = |words: &[Word]| words.iter().map(|word| word.prior).sum::<f32>();
        let likeness = Word::joined(typed).likeness(&Word::joined(heard));
        let least_sure =
            region.other.clone().map(|word| hearing.certainty(word)[1]).reduce(f32::min);
        let mut features = Features::default();
        features
            .counts([typed.len(), heard.len()])
            .values(likeness)
            .flags(likeness.map(|likeness| likeness == 1.0))
            .flags([
                is_open,
                typed.iter().any(|word| !word.is_known),
                heard.iter().any(|word| !word.is_known),
            ])
            .nats(nats)
            .odds([least_sure.unwrap_or(0.5)])
            .values([
                (nats / steps.len() as f32 / 10.0).tanh(),
                hearing.room(region.other.clone()).ln_1p(),
            ])
            .values([
                ((prior(typed) - prior(heard)) / 10.0).tanh(),
                ((gain(typed) - gain(heard)) / 5.0).tanh(),
            ])
            .flags([true]);
        Self { features, nats, step_nats }
    }
}

fn describe(features: &mut Features, word: Option<&Word>, context: &Context) {
    let Some(word) = word else {
        features.values([0.0; 12]);
        return;
    };
    features
        .flags([
            word.is_known,
            word.is_name,
            word.text.contains('\''),
            context.domain.has_seen(word),
        ])
        .flags([word.rarity == 1.0])
        .values([word.rarity, (word.prior + 10.0) / 6.0])
        .counts([word.text.len()]);
    // A misspelling lies close to a known word, where a name seldom does.
    let nearest = if word.is_known { None } else { word.neighbours(1).pop() };
    let likeness = nearest
        .as_ref()
        .map_or([0.0; 2], |nearest| word.likeness(nearest).map(|likeness| 4.0 * (likeness - 0.6)));
    let halves = if word.is_known { None } else { word.split() };
    let commonness =
        |words: &[Word]| words.iter().map(|word| (word.prior + 16.0) / 6.0).fold(2.0, f32::min);
    features.values(likeness).values([
        nearest.map_or(0.0, |word| commonness(&[word])),
        halves.map_or(0.0, |halves| commonness(&halves)),
    ]);
}

/// Signs, in the whole text, of how careful the typist is and how hard the audio.
fn overview(comparison: &Comparison, context: &Context, contests: &[Contest]) -> Features {
    let (words, hearing) = (&comparison.words, context.hearing);
    let share = |count: usize| 4.0 * count as f32 / (words.len() + 4) as f32;
    let worse_than = |nats: f32| contests.iter().filter(|contest| contest.nats < nats).count();
    let unsure = (0..hearing.words.len()).filter(|&word| hearing.certainty(word)[1] < 0.6).count();
    let has_text = hearing.text().is_some();
    let mut features = Features::default();
    features
        .flags([
            true,
            has_text,
            hearing.evidence().is_some(),
            comparison.unfinished,
            context.domain.has_phrases(),
        ])
        .values([
            share(words.iter().filter(|word| word.rarity == 1.0).count()),
            share(words.iter().filter(|word| !word.is_known).count()),
        ])
        .values([
            if has_text { 2.0 * comparison.disagreement() } else { 0.0 },
            4.0 * unsure as f32 / (hearing.words.len() + 4) as f32,
        ])
        .values([
            share(worse_than(-8.0)),
            share(worse_than(-16.0)),
            share(contests.len() - worse_than(-5.0)),
        ])
        .counts([words.len(), worse_than(-12.0).min(4)])
        .odds([hearing.mean_certainty()]);
    features
}

pub fn input(comparison: &Comparison, context: &Context, vectors: Arc<[i8]>) -> Input {
    let (words, steps, hearing) = (&comparison.words, &comparison.steps, context.hearing);
    let has_text = hearing.text().is_some();
    let regions = if has_text { regions(steps) } else { Vec::new() };
    let contests: Vec<Contest> =
        regions.iter().map(|region| Contest::new(region, comparison, context)).collect();
    let overview = overview(comparison, context, &contests);
    let region_at = |step: usize| {
        Some(regions.partition_point(|region| region.steps.end <= step))
            .filter(|&n| regions.get(n).is_some_and(|region| region.steps.contains(&step)))
    };
    let ahead =
        hearing.words[comparison.reached().saturating_sub(2)..].iter().take(LOOK_AHEAD_WORDS);

    let (mut positions, mut phonemes, mut row) = (Vec::new(), Vec::new(), Features::default());
    for (at, &step) in steps.iter().enumerate() {
        let is_missing = |at: usize| matches!(steps.get(at), Some(Step::Missing(_)));
        if at >= MISSING_SHOWN && (at - MISSING_SHOWN..=at + MISSING_SHOWN).all(is_missing) {
            continue;
        }
        let (typed, heard) =
            (step.typed().map(|n| &words[n]), step.other().map(|n| &hearing.words[n]));
        let region = region_at(at);
        let sides = [
            step.typed().map(Side::Typed),
            step.other().filter(|_| !step.is_match()).map(Side::Heard),
        ];
        for side in sides.into_iter().flatten() {
            let (own, rival, text, index) = match side {
                Side::Typed(n) => (typed, heard.filter(|_| !step.is_match()), words, n),
                Side::Heard(n) => (heard, typed, &hearing.words, n),
            };
            let word = &text[index];
            let is_typed = matches!(side, Side::Typed(_));
            row.values(overview.0.iter().copied())
                .flags([
                    step.is_match(),
                    is_typed && rival.is_some(),
                    has_text && heard.is_none(),
                    !is_typed && rival.is_some(),
                    typed.is_none(),
                ])
                .flags([index == 0, index + 1 == text.len(), !word.text.is_ascii()])
                .flags(
                    [index.wrapping_sub(1), index + 1]
                        .map(|n| text.get(n).is_some_and(|other| other.key == word.key)),
                )
                .flags([comparison.unfinished && ahead.clone().any(|heard| heard.key == word.key)])
                .counts([(text.len() - 1 - index).min(6)])
                .values([(context.domain.gain(
                    &text[..index],
                    &text[index..=index],
                    &text[index + 1..],
                ) / 6.0)
                    .tanh()]);
            describe(&mut row, own, context);
            describe(&mut row, rival, context);
            let likeness = rival.map_or([0.0; 2], |rival| word.likeness(rival));
            row.values(likeness)
                .flags([
                    likeness[1] == 1.0,
                    rival.is_some_and(|rival| rival.text.starts_with(&word.text)),
                    rival.is_some_and(|rival| word.text.starts_with(&rival.text)),
                ])
                .odds(step.other().map_or([0.5; 3], |heard| hearing.certainty(heard)))
                .values([step.other().map_or(0.0, |heard| hearing.room(heard..heard + 1).ln_1p())]);
            match region {
                Some(n) => row
                    .nats(contests[n].step_nats[at - regions[n].steps.start])
                    .values(contests[n].features.0.iter().copied()),
                None => row.values([0.0; 3 + Contest::WIDTH]),
            };
            // Missing words are flagged on a neighbour, which therefore has to know of them.
            for beside in [at.wrapping_sub(1), at + 1] {
                let contest = region_at(beside).map(|n| (&regions[n], &contests[n]));
                let missing = contest.filter(|_| is_missing(beside));
                let least_sure = missing.map(|(region, _)| {
                    region.other.clone().map(|word| hearing.certainty(word)[1]).fold(1.0, f32::min)
                });
                row.flags([
                    contest.is_some(),
                    missing.is_some(),
                    missing.is_some_and(|(region, _)| region.typed.is_empty()),
                ])
                .counts([missing.map_or(0, |(region, _)| region.other.len())])
                .nats(missing.map_or(0.0, |(_, contest)| contest.nats))
                .odds([least_sure.unwrap_or(0.5)]);
            }
            // A slip of the space bar: the word and a neighbour make one known word.
            let joins = |first: usize| text.get(first..first.wrapping_add(2)).map(Word::joined);
            for joined in [joins(index.wrapping_sub(1)), joins(index)] {
                let joined = joined.filter(|joined| joined.is_known);
                row.flags([joined.is_some()])
                    .values([joined.map_or(0.0, |joined| (joined.prior + 17.0) / 6.0)]);
            }
            row.flags(
                [index.wrapping_sub(1), index + 1]
                    .map(|n| text.get(n).is_some_and(|other| !other.is_known)),
            );
            positions.push(side);
            phonemes.push(word.phonemes.clone());
            assert_eq!(row.0.len(), positions.len() * WIDTH);
        }
    }
    Input { positions, features: row.0, phonemes, vectors: [vectors, hearing.vectors.clone()] }
}
