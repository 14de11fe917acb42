//! The small networks: one for each slot's choices, one for the gain of another judge.

use anyhow::Result;
use candle_core::{DType, Device, Tensor};
use recognizer::nn::matrix;

use super::features::{CHOICE_WIDTH, Case, PROSPECTS_WIDTH, VOTE_WIDTH};
use crate::network::{Parameters, Shape, jitter};

const TALLY: usize = 12;
const HIDDEN: usize = 48;
/// Scores stay within this, so that their exponentials need no guard.
const LARGEST_SCORE: f64 = 12.0;
const JITTER: f32 = 0.05;

pub fn shapes() -> Vec<Shape> {
    [
        ("choices.votes", VOTE_WIDTH, TALLY, 1.0),
        ("choices.first", CHOICE_WIDTH + 2 * TALLY, HIDDEN, 1.4),
        ("choices.own", HIDDEN, HIDDEN, 1.0),
        ("choices.rivals", HIDDEN, HIDDEN, 0.3),
        ("choices.head", HIDDEN, 1, 0.5),
        ("language.head", super::close_calls::WIDTH, 1, 0.0),
        ("gain.first", PROSPECTS_WIDTH, HIDDEN, 1.0),
        ("gain.head", HIDDEN, 1, 0.3),
    ]
    .map(|(name, rows, columns, gain)| (name.into(), rows, columns, gain))
    .into()
}

/// The log probability of every choice of these cases, within its contest. Each vote is weighed
/// alone and added to its choice's tally, so any number of judges fits.
pub fn log_probabilities(
    parameters: &Parameters,
    cases: &[&Case],
    mut noise: Option<fastrand::Rng>,
) -> Result<Tensor> {
    let (mut votes, mut choices) = (Vec::new(), Vec::new());
    let (mut ballots, mut contests, mut count) = (Vec::new(), Vec::new(), 0_u32);
    for case in cases {
        ballots.extend(case.ballots.iter().map(|ballot| ballot + contests.len() as u32));
        for contest in &case.contests {
            contests.extend(contest.choices.clone().map(|_| count));
            count += 1;
        }
        votes.extend(&case.votes);
        choices.extend(&case.choices);
    }
    jitter(&mut votes, JITTER, noise.as_mut());
    jitter(&mut choices, JITTER, noise.as_mut());
    let total = |values: &Tensor, groups: &Tensor, count: usize| {
        Tensor::zeros((count, values.dim(1)?), DType::F32, &Device::Cpu)?
            .index_add(groups, values, 0)
    };
    let (length, ballots) = (contests.len(), Tensor::new(ballots, &Device::Cpu)?);
    let contests = Tensor::new(contests, &Device::Cpu)?;
    let over_contest =
        |values: &Tensor| total(values, &contests, count as usize)?.index_select(&contests, 0);

    let votes = parameters.linear("choices.votes", &matrix(votes, VOTE_WIDTH)?)?.relu()?;
    let tallies = (total(&votes, &ballots, length)? * 0.5)?;
    let shares = (&tallies / (over_contest(&tallies)? + 0.1)?)?;
    let input = Tensor::cat(&[matrix(choices, CHOICE_WIDTH)?, tallies, shares], 1)?;
    let own = parameters.linear("choices.first", &input)?.relu()?;
    let rivals = parameters.linear("choices.rivals", &total(&own, &contests, count as usize)?)?;
    let hidden = (parameters.linear("choices.own", &own)? + rivals.index_select(&contests, 0)?)?;
    let scores = parameters.linear("choices.head", &hidden.relu()?)?;
    let scores = ((scores / LARGEST_SCORE)?.tanh()? * LARGEST_SCORE)?;
    Ok((&scores - over_contest(&scores.exp()?)?.log()?)?.flatten_all()?)
}

pub fn probabilities(parameters: &Parameters, case: &Case) -> Result<Vec<f32>> {
    if case.contests.is_empty() {
        return Ok(Vec::new());
    }
    Ok(log_probabilities(parameters, &[case], None)?.exp()?.to_vec1()?)
}

pub fn log_gains(parameters: &Parameters, prospects: Vec<f32>) -> Result<Tensor> {
    let hidden = parameters.linear("gain.first", &matrix(prospects, PROSPECTS_WIDTH)?)?.tanh()?;
    Ok(parameters.linear("gain.head", &hidden)?.flatten_all()?)
}

pub fn gain(parameters: &Parameters, prospects: Vec<f32>) -> Result<f32> {
    Ok(log_gains(parameters, prospects)?.to_vec1::<f32>()?[0].exp())
}
