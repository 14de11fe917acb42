//! Fits the networks on judged clips with gold, replaying each clip's judgments one at a time.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use fastrand::Rng;
use recognizer::{Evidence, Posteriors};
use transcript::consensus::{Record, Voice};
use transcript::score::score;

use super::close_calls::{self, CloseCall};
use super::features::Case;
use super::{Arbiter, network_of, networks};
use crate::network::Parameters;
use crate::train::optimize::{Run, Task};
use crate::train::{Observer, Plan, hold_back};
use crate::{Hearing, Pretrained};

const EPOCHS: usize = 8;
const HELD_BACK: f32 = 0.08;
/// One clip in so many is also replayed with the recogniser's text alone, as if imported.
const IMPORTED_EVERY: usize = 6;
/// The share of replays in which nobody has a rating yet.
const UNRATED: f32 = 0.15;
/// The most clips on which the slow text model is consulted.
const TEXT_MODEL_CLIPS: usize = 1_000;
/// What a judge after the next would mend counts this much, and so on.
const DISCOUNT: f32 = 0.4;

pub struct Clip {
    pub speaker: String,
    pub gold: String,
    /// Who wrote what.
    pub judgments: Vec<(Option<String>, String)>,
    /// One for each recording of the clip, such as a clean and a noisy one.
    pub posteriors: Vec<Posteriors>,
}

/// A clip after some of its judgments.
struct Lesson {
    case: Case,
    /// The right choice of each contest.
    answers: Vec<usize>,
    /// The errors outside the contests.
    settled_errors: usize,
}

struct Choices;

impl Task for Choices {
    type Example = Lesson;
    const NETWORK: &str = "choices";
    const SHARD_SIZE: usize = 24;
    const RATE: f64 = 4e-3;

    fn size(_: &Lesson) -> usize {
        0
    }

    fn loss(
        weights: &Parameters,
        lessons: &[&Lesson],
        noise: Option<Rng>,
    ) -> Result<(Tensor, usize)> {
        let (mut answers, mut offset) = (Vec::new(), 0);
        for lesson in lessons {
            answers.extend(lesson.answers.iter().map(|answer| (offset + answer) as u32));
            offset += lesson.case.contests.last().map_or(0, |contest| contest.choices.end);
        }
        let cases: Vec<&Case> = lessons.iter().map(|lesson| &lesson.case).collect();
        let (count, answers) = (answers.len(), Tensor::new(answers, &Device::Cpu)?);
        let all = networks::log_probabilities(weights, &cases, noise)?;
        Ok((all.index_select(&answers, 0)?.sum_all()?.neg()?, count))
    }
}

struct Gain;

impl Task for Gain {
    /// The prospects, and the errors that further judges did mend.
    type Example = (Vec<f32>, f32);
    const NETWORK: &str = "gain";
    const SHARD_SIZE: usize = 128;
    const RATE: f64 = 4e-3;

    fn size(_: &Self::Example) -> usize {
        0
    }

    /// Poisson's loss, which unlike the squared error attends to small gains.
    fn loss(
        weights: &Parameters,
        examples: &[&Self::Example],
        _: Option<Rng>,
    ) -> Result<(Tensor, usize)> {
        let prospects = examples.iter().flat_map(|example| example.0.clone()).collect();
        let mended = Tensor::from_iter(examples.iter().map(|example| example.1), &Device::Cpu)?;
        let logs = networks::log_gains(weights, prospects)?;
        Ok(((logs.exp()? - (logs * mended)?)?.sum_all()?, examples.len()))
    }
}

struct Language;

impl Task for Language {
    /// A close call, and which of its choices is right.
    type Example = (CloseCall, usize);
    const NETWORK: &str = "language";
    const SHARD_SIZE: usize = 8;
    const RATE: f64 = 3e-2;

    fn size(_: &Self::Example) -> usize {
        0
    }

    fn loss(
        weights: &Parameters,
        examples: &[&Self::Example],
        _: Option<Rng>,
    ) -> Result<(Tensor, usize)> {
        let logs =
            examples.iter().map(|(call, right)| Ok(call.log_shares(weights)?.get(*right)?));
        Ok((
            Tensor::stack(&logs.collect::<Result<Vec<_>>>()?, 0)?.sum_all()?.neg()?,
            examples.len(),
        ))
    }
}

/// Each judge's record on each of their clips.
type Records<'a> = HashMap<&'a str, Vec<(usize, Record)>>;

/// The clip's judgments in a random order.
fn voices<'a>(n: usize, clip: &'a Clip, records: &Records, rng: &mut Rng) -> Vec<Voice<'a>> {
    // Ratings rest on some of the judge's other clips, as they do while work goes on.
    let known = if rng.f32() < UNRATED { 0.0 } else { rng.f32().sqrt() };
    let mut voices: Vec<Voice> = (clip.judgments.iter())
        .map(|(judge, text)| {
            let all = judge.iter().flat_map(|judge| &records[&**judge]);
            let some = all.filter(|(other, _)| *other != n && rng.f32() < known);
            Voice::person(text, some.map(|(_, record)| *record).sum::<Record>().rating())
        })
        .collect();
    rng.shuffle(&mut voices);
    voices
}

fn hearing(pretrained: &Pretrained, posteriors: &Posteriors) -> Result<Hearing> {
    Hearing::new(pretrained, Some(Evidence::new(posteriors.clone())), None)
}

fn replay(clip: &Clip, hearing: &Hearing, voices: &[Voice]) -> Vec<Lesson> {
    let lesson = |count: usize| {
        let network = network_of(hearing, &voices[..count]);
        let (case, (truth, between)) = (Case::new(&network, hearing), network.truth(&clip.gold));
        let mut is_wrong: Vec<bool> = (network.slots.iter().zip(&truth))
            .map(|(slot, right)| slot.choices[slot.winner()].key != *right)
            .collect();
        let mut answers = Vec::new();
        for contest in &case.contests {
            let choices = &network.slots[contest.slot].choices;
            let right = choices.iter().position(|choice| choice.key == truth[contest.slot]);
            answers.push(contest.choices.start + right.unwrap_or(choices.len()));
            is_wrong[contest.slot] = false;
        }
        Lesson {
            case,
            answers,
            settled_errors: between + is_wrong.iter().filter(|is| **is).count(),
        }
    };
    (1..=voices.len()).map(lesson).collect()
}

fn gains(weights: &Parameters, replay: &[Lesson]) -> Result<Vec<(Vec<f32>, f32)>> {
    let (mut examples, mut later): (_, Option<(f32, f32)>) = (Vec::new(), None);
    for Lesson { case, answers, settled_errors } in replay.iter().rev() {
        let probabilities = networks::probabilities(weights, case)?;
        let wrong = (case.contests.iter().zip(answers))
            .filter(|(contest, answer)| case.winner(contest, &probabilities) != Some(**answer));
        let errors = (settled_errors + wrong.count()) as f32;
        let gain = later.map(|(left, gain)| (1.0 - DISCOUNT) * (errors - left) + DISCOUNT * gain);
        examples.extend(gain.map(|gain| (case.prospects(&probabilities), gain)));
        later = Some((errors, gain.unwrap_or(0.0)));
    }
    Ok(examples)
}

/// Splits examples into those to train on, each once an epoch, and those held back.
fn split<'a, T>(examples: impl Iterator<Item = (bool, &'a T)>) -> (Vec<(f32, &'a T)>, Vec<&'a T>) {
    let (held, seen): (Vec<_>, Vec<_>) = examples.partition(|(is_held, _)| *is_held);
    (
        seen.into_iter().map(|(_, example)| (1.0, example)).collect(),
        held.into_iter().map(|(_, example)| example).collect(),
    )
}

/// Returns the weights as a safetensors file.
pub fn train(pretrained: &Pretrained, clips: &[Clip], observer: Observer) -> Result<Vec<u8>> {
    ensure!(
        clips.iter().any(|clip| clip.judgments.len() > 1),
        "training needs clips with gold and at least two judgments"
    );
    let mut records = Records::new();
    for (n, clip) in clips.iter().enumerate() {
        for (judge, text) in &clip.judgments {
            let errors = score(&clip.gold, text);
            let record = Record::new(errors.total() as f32, errors.words as f32);
            judge.iter().for_each(|judge| records.entry(judge).or_default().push((n, record)));
        }
    }
    let plan = Plan::default();
    let run = Run::new(&plan, &[], observer);
    let replays = run.map("replaying judgments", clips, |n, clip| {
        let mut hearings = vec![Hearing::default()];
        for posteriors in &clip.posteriors {
            hearings.push(hearing(pretrained, posteriors)?);
        }
        if n % IMPORTED_EVERY == 0 {
            hearings.push(hearings[hearings.len() - 1].without_acoustics());
        }
        let mut rng = Rng::with_seed(n as u64);
        let replay = |hearing| replay(clip, hearing, &voices(n, clip, &records, &mut rng));
        Ok(hearings.iter().map(replay).collect::<Vec<_>>())
    })?;
    let speakers: Vec<&str> = clips.iter().map(|clip| &*clip.speaker).collect();
    let replays: Vec<(bool, &Vec<Lesson>)> = (hold_back(&speakers, HELD_BACK, plan.seed)
        .into_iter())
    .zip(&replays)
    .flat_map(|(is_held, replays)| replays.iter().map(move |replay| (is_held, replay)))
    .collect();

    let mut weights = Parameters::random(&networks::shapes(), &mut Rng::with_seed(plan.seed))?;
    let lessons = replays.iter().flat_map(|&(is_held, replay)| {
        replay
            .iter()
            .filter(|lesson| !lesson.answers.is_empty())
            .map(move |lesson| (is_held, lesson))
    });
    let (seen, held) = split(lessons);
    run.fit::<Choices>("fitting the choices", &mut weights, &seen, &held, EPOCHS)?;

    let gains = run.map("measuring gains", &replays, |_, (_, replay)| gains(&weights, replay))?;
    let examples = (replays.iter().zip(&gains))
        .flat_map(|(&(is_held, _), gains)| gains.iter().map(move |example| (is_held, example)));
    let (seen, held) = split(examples);
    run.fit::<Gain>("fitting the gain", &mut weights, &seen, &held, EPOCHS)?;

    let arbiter = Arbiter(weights.clone());
    let sample: Vec<(usize, &Clip)> =
        clips.iter().enumerate().step_by(clips.len().div_ceil(TEXT_MODEL_CLIPS)).collect();
    let calls = run.map("consulting the text model", &sample, |_, &(n, clip)| {
        let (voices, mut calls) =
            (voices(n, clip, &records, &mut Rng::with_seed(n as u64)), Vec::new());
        let heard = clip.posteriors.last().map(|posteriors| hearing(pretrained, posteriors));
        for hearing in heard.transpose()?.into_iter().chain([Hearing::default()]) {
            let network = arbiter.weigh(&hearing, &voices)?.network;
            let truth = network.truth(&clip.gold).0;
            for call in close_calls::find(&network, pretrained)? {
                let is_right =
                    |&n: &usize| network.slots[call.slot].choices[n].key == truth[call.slot];
                calls.extend(call.choices.iter().position(is_right).map(|right| (call, right)));
            }
        }
        Ok(calls)
    })?;
    let (seen, held) = split(calls.iter().flatten().map(|call| (false, call)));
    run.fit::<Language>("fitting the text model's say", &mut weights, &seen, &held, EPOCHS)?;
    weights.to_bytes()
}
