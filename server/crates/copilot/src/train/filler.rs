//! Trains Trans-Filler's scorer on gaps where typists really erred, and on those that Trans-Checker opens.

use std::ops::Range;

use anyhow::Result;
use candle_core::{D, Device, Tensor};
use fastrand::Rng;
use recognizer::nn::{consecutive, matrix};
use transcript::align::{Step, align, distance, regions};

use super::checker::Lesson;
use super::optimize::{Run, Task};
use crate::comparison::Comparison;
use crate::filler::asked::{MOST_WORDS, Sheet};
use crate::filler::candidates::{Candidate, Slot, gather};
use crate::filler::scorer::{self, Input};
use crate::filler::{Gap, needs_text_model, unattended};
use crate::lexicon::{Word, same};
use crate::network::Parameters;
use crate::{Copilot, Decoder};

/// Of the places where a typist erred: how many become a gap, with audio and without.
const ASKED_SHARE: [f32; 2] = [0.35, 0.06];
/// People also swap words that were right, and put gaps where nothing was said.
const NEEDLESS_GAP_SHARE: f32 = 0.015;
const UNTOLD_SWAP_SHARE: f32 = 0.1;
/// Gaps that leave the checker in no doubt teach little, so only some are kept.
const CERTAIN_DOUBT: f32 = 0.97;
const CERTAIN_SHARE: f32 = 0.2;
/// Text alone opens many gaps, and few of them can be mended.
const TEXT_ONLY_SHARE: f32 = 0.7;
/// One wrong word for another is no gain. Always teaching so would make the scorer too timid.
const TYPED_WINS_TIES: f32 = 0.3;
const GATHERED_WEIGHT: f32 = 1.3;
const EPOCHS: [usize; 2] = [1, 5];
const HIDDEN_PHONEMES: f32 = 0.6;

struct Problem<'a> {
    lesson: &'a Lesson<'a>,
    gap: Gap,
    truth: Vec<Word>,
    candidates: Vec<Candidate>,
    weight: f32,
    typed_wins_ties: bool,
}

struct Example {
    input: Input,
    /// Whether each candidate is as good as any.
    best: Vec<bool>,
    weight: f32,
}

impl Problem<'_> {
    fn example(&self, candidates: &[Candidate], decoder: Decoder) -> Option<Example> {
        let errors: Vec<usize> =
            candidates.iter().map(|candidate| distance(&candidate.words, &self.truth)).collect();
        let fewest = *errors.iter().min()?;
        let is_unattended = self.gap.doubt.is_some();
        // Where nothing beats the typed words, as good is only what is as long: deleting a wrong
        // word leaves the error count as it was, but is no repair.
        let is_tie = is_unattended && distance(&self.gap.swapped, &self.truth) == fewest;
        let is_best =
            |(candidate, errors): (&Candidate, &usize)| match (is_tie, self.typed_wins_ties) {
                (true, true) => same(&candidate.words, &self.gap.swapped),
                (true, false) => {
                    *errors == fewest && candidate.words.len() == self.gap.swapped.len()
                }
                (false, _) => *errors == fewest,
            };
        (is_unattended || fewest == 0).then(|| Example {
            input: Input::new(&self.gap, candidates, decoder, &self.lesson.context()),
            best: candidates.iter().zip(&errors).map(is_best).collect(),
            weight: self.weight,
        })
    }
}

/// The gold words that belong where `typed` stands. Words missing at its edges count if it has no
/// words itself, or if they cannot be told from its own errors.
fn truth(steps: &[Step], typed: Range<usize>, gold: &[Word]) -> Vec<Word> {
    let mut place = 0;
    let belongs = |step: &&Step| {
        let inside = if step.typed().is_some() {
            typed.contains(&place)
        } else {
            (typed.start..=typed.end).contains(&place)
        };
        place += usize::from(step.typed().is_some());
        inside
    };
    steps
        .iter()
        .filter(belongs)
        .filter_map(|step| step.other())
        .map(|word| gold[word].clone())
        .collect()
}

fn problems<'a>(
    copilot: &Copilot,
    lesson: &'a Lesson<'a>,
    mut rng: Rng,
) -> Result<Vec<Problem<'a>>> {
    let context = lesson.context();
    let comparison = Comparison::new(&lesson.text, &lesson.hearing, false);
    let words = &comparison.words;
    let mut found = Vec::new();
    let typed_wins_ties = rng.f32() < TYPED_WINS_TIES;
    let mut pose = |gap: Gap, truth, weight| {
        found.push(Problem {
            lesson,
            candidates: gather(&gap, &context),
            gap,
            truth,
            weight,
            typed_wins_ties,
        })
    };

    let verdict = copilot.judge_input(&lesson.input, &comparison, &context)?;
    let slots = Slot::all(&comparison.steps, words);
    let similar = transcript::align::align_similar(words, &lesson.gold, &Default::default());
    let places = consecutive(slots.iter().map(|slot| slot.words.len()));
    for (steps, doubt) in unattended::doubts(&comparison, &verdict, &context) {
        let share = match lesson.hearing.text() {
            None => TEXT_ONLY_SHARE,
            Some(_) if doubt.probability > CERTAIN_DOUBT => CERTAIN_SHARE,
            Some(_) => 1.0,
        };
        // Gathering is slow, so a gap of little weight is seldom gathered, and then counts in full.
        if rng.f32() < share * (GATHERED_WEIGHT * lesson.weight).min(1.0) {
            let typed = places[steps.start].start..places[steps.end - 1].end;
            pose(
                unattended::gap(&slots, steps, doubt, &comparison, &context),
                truth(&similar, typed, &lesson.gold),
                (GATHERED_WEIGHT * lesson.weight).max(1.0),
            );
        }
    }

    let share = ASKED_SHARE[usize::from(lesson.hearing.text().is_none())];
    let errors = regions(&align(words, &lesson.gold));
    let mut asked: Vec<_> = errors
        .iter()
        .filter(|region| region.other.len() <= MOST_WORDS)
        .map(|region| (region.typed.clone(), lesson.gold[region.other.clone()].to_vec()))
        .collect();
    asked.retain(|_| rng.f32() < share);
    if rng.f32() < NEEDLESS_GAP_SHARE {
        let start = rng.usize(..=words.len());
        let typed = start..words.len().min(start + rng.usize(..2));
        asked.push((typed.clone(), truth(&similar, typed, &lesson.gold)));
    }
    for (typed, truth) in asked {
        let around = |words: &[Word]| crate::lexicon::texts(words).join(" ");
        let text = format!("{} ? {}", around(&words[..typed.start]), around(&words[typed.end..]));
        let swapped =
            if rng.f32() < UNTOLD_SWAP_SHARE { Vec::new() } else { words[typed].to_vec() };
        pose(
            Sheet::new(&Comparison::new(&text, &lesson.hearing, false)).gap(0, swapped, &context),
            truth,
            1.0,
        );
    }
    Ok(found)
}

struct Scorer;

impl Task for Scorer {
    type Example = Example;
    const NETWORK: &'static str = "filler";
    const SHARD_SIZE: usize = 32;
    const RATE: f64 = 3e-3;

    fn size(_: &Example) -> usize {
        0
    }

    fn loss(
        parameters: &Parameters,
        examples: &[&Example],
        mut noise: Option<Rng>,
    ) -> Result<(Tensor, usize)> {
        let inputs: Vec<_> = examples
            .iter()
            .map(|example| {
                (&example.input, noise.as_mut().is_none_or(|rng| rng.f32() >= HIDDEN_PHONEMES))
            })
            .collect();
        let scores = scorer::scores(parameters, &inputs, noise.as_mut())?;
        let widest = examples.iter().map(|example| example.input.len()).max().unwrap_or(1);
        let (mut order, mut padding, mut wanted) = (Vec::new(), Vec::new(), Vec::new());
        for (example, rows) in
            examples.iter().zip(consecutive(examples.iter().map(|example| example.input.len())))
        {
            order.extend((0..widest).map(|n| (rows.start + n).min(rows.end - 1) as u32));
            padding.extend((0..widest).map(|n| if n < rows.len() { 0.0 } else { -50.0 }));
            wanted.extend((0..widest).map(|n| f32::from(example.best.get(n) == Some(&true))));
        }
        let table =
            (scores.index_select(&Tensor::new(order, &Device::Cpu)?, 0)?.reshape(((), widest))?
                + matrix(padding, widest)?)?;
        let right = (candle_nn::ops::softmax(&table, D::Minus1)? * matrix(wanted, widest)?)?
            .sum(D::Minus1)?;
        Ok(((right + 1e-6)?.log()?.sum_all()?.neg()?, examples.len()))
    }
}

/// The scorer first learns without the text model. It then shows which gaps would call for one, and
/// learns again with those added.
pub fn train(
    copilot: &mut Copilot,
    lessons: &[Lesson],
    held_back: &[Lesson],
    run: &Run,
) -> Result<()> {
    let mut sets = Vec::new();
    for lessons in [lessons, held_back] {
        let finished: Vec<&Lesson> = lessons.iter().filter(|lesson| !lesson.unfinished).collect();
        let rng = |n: usize| Rng::with_seed(run.plan.seed ^ (n as u64) << 20);
        let problems = run.map("gathering candidates", &finished, |n, lesson| {
            problems(copilot, lesson, rng(n))
        })?;
        let mut problems: Vec<Problem> = problems.into_iter().flatten().collect();
        rng(0).shuffle(&mut problems);
        let examples = run.map("describing candidates", &problems, |_, problem| {
            Ok(problem.example(&problem.candidates, Decoder::None))
        })?;
        sets.push((problems, examples.into_iter().flatten().collect::<Vec<_>>()));
    }
    let fit = |stage, copilot: &mut Copilot, sets: &[(Vec<Problem>, Vec<Example>)], epochs| {
        let (sets, weight) = ([&*sets[0].1, &sets[1].1], |example: &Example| example.weight);
        run.fit_calibrated::<Scorer>(stage, &mut copilot.parameters, sets, weight, epochs)
    };
    fit("training Trans-Filler", copilot, &sets, EPOCHS[0])?;

    let (problems, examples) = &mut sets[0];
    let rank = |problem: &Problem| {
        copilot.rank_these(
            &problem.gap,
            problem.candidates.clone(),
            Decoder::None,
            &problem.lesson.context(),
        )
    };
    let mut unsure = Vec::new();
    for problem in problems.iter() {
        if unsure.len() == run.plan.text_model_gaps {
            break;
        }
        unsure.extend(
            Some(rank(problem)?).filter(needs_text_model).map(|ranking| (problem, ranking)),
        );
    }
    let consulted = run.map("consulting the text model", &unsure, |n, (problem, ranking)| {
        let decoder = if n % 5 == 0 { Decoder::OneWord } else { Decoder::SeveralWords };
        let candidates =
            copilot.consult(&problem.gap, ranking, decoder, &problem.lesson.context())?;
        Ok(problem
            .example(&candidates, decoder)
            .map(|example| Example { weight: 1.5 * example.weight, ..example }))
    })?;
    examples.extend(consulted.into_iter().flatten());
    fit("training Trans-Filler with the text model", copilot, &sets, EPOCHS[1])
}
