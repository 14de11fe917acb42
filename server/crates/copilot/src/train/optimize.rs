//! The training loop: seeded batches, AdamW, checkpoints and progress.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use candle_core::{Tensor, Var};
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use fastrand::Rng;
use rayon::prelude::*;

use super::{Clip, Observer, Plan, Update};
use crate::network::Parameters;

/// Each batch is split this many ways, on any machine, so that a seed always gives the same weights.
const SHARDS: usize = 2;
const WEIGHT_DECAY: f64 = 0.3;
const WARM_UP: f64 = 0.03;
/// Going on from trained weights takes smaller steps, so that little is forgotten.
const FINE_TUNING_RATE: f64 = 0.1;

pub trait Task: Sync {
    type Example: Sync;
    /// The prefix of the parameters that it trains.
    const NETWORK: &str;
    const SHARD_SIZE: usize;
    const RATE: f64;

    /// Examples of like size share a batch, which saves padding.
    fn size(example: &Self::Example) -> usize;
    /// The summed loss and its number of terms. With `noise`, inputs are hidden at random.
    fn loss(
        parameters: &Parameters,
        examples: &[&Self::Example],
        noise: Option<Rng>,
    ) -> Result<(Tensor, usize)>;
}

pub struct Run<'a> {
    pub plan: &'a Plan,
    observer: Observer<'a>,
    /// Names the checkpoints, so that a run never resumes from another's.
    fingerprint: u64,
}

impl<'a> Run<'a> {
    pub fn new(plan: &'a Plan, clips: &[Clip], observer: Observer<'a>) -> Self {
        let mut hasher = DefaultHasher::new();
        (
            plan.seed,
            plan.epochs,
            plan.text_model_gaps,
            plan.start.as_ref().map(|start| start.version()),
        )
            .hash(&mut hasher);
        clips.iter().for_each(|clip| {
            (&clip.gold, &clip.transcriptions, clip.posteriors.len()).hash(&mut hasher)
        });
        Self { plan, observer, fingerprint: hasher.finish() }
    }

    /// `examples` pairs each with how often it is seen in an epoch, on average.
    pub fn fit<T: Task>(
        &self,
        stage: &'static str,
        parameters: &mut Parameters,
        examples: &[(f32, &T::Example)],
        held_back: &[&T::Example],
        epochs: usize,
    ) -> Result<()> {
        let checkpoint = |epoch: usize| {
            let name = format!(
                "{:016x}-{}-{epoch}.safetensors",
                self.fingerprint,
                stage.replace(' ', "-")
            );
            self.plan.checkpoints.as_ref().map(|folder| folder.join(name))
        };
        let saved = (1..=epochs)
            .rev()
            .find_map(|epoch| Some((epoch, std::fs::read(checkpoint(epoch)?).ok()?)));
        let first = saved.as_ref().map_or(0, |(epoch, _)| *epoch);
        if let Some((_, bytes)) = saved {
            *parameters = Parameters::read(&bytes, &crate::shapes())?;
        }
        let mut variables = Vec::new();
        for (_, tensor) in parameters.0.iter_mut().filter(|(name, _)| name.starts_with(T::NETWORK))
        {
            variables.push(Var::from_tensor(&tensor.copy()?)?);
            *tensor = variables[variables.len() - 1].as_tensor().clone();
        }
        let rate = T::RATE * if self.plan.start.is_some() { FINE_TUNING_RATE } else { 1.0 };
        let settings =
            ParamsAdamW { beta2: 0.99, weight_decay: WEIGHT_DECAY, ..Default::default() };
        let mut optimizer = AdamW::new(variables.clone(), settings)?;

        for epoch in first..epochs {
            let mut rng = Rng::with_seed(self.plan.seed.wrapping_add(1 + epoch as u64));
            let batches = batches::<T>(examples, &mut rng);
            let (mut total, mut terms) = (0.0, 0);
            for (n, batch) in batches.iter().enumerate() {
                let done = (epoch as f64 + (n as f64 + 0.5) / batches.len() as f64) / epochs as f64;
                optimizer
                    .set_learning_rate(rate * (done / WARM_UP).min((1.0 - done) / (1.0 - WARM_UP)));
                let shards: Vec<_> = batch
                    .chunks(batch.len().div_ceil(SHARDS))
                    .map(|shard| (shard, rng.fork()))
                    .collect();
                let backward = |(shard, noise): (&[&T::Example], Rng)| {
                    let (loss, terms) = T::loss(parameters, shard, Some(noise))?;
                    anyhow::Ok((loss.to_scalar::<f32>()?, terms, loss.backward()?))
                };
                let mut results =
                    shards.into_par_iter().map(backward).collect::<Result<Vec<_>>>()?;
                total += results.iter().map(|result| result.0).sum::<f32>();
                terms += results.iter().map(|result| result.1).sum::<usize>();
                let (.., mut gradients) = results.remove(0);
                for variable in &variables {
                    // candle cuts some gradients silently, which would leave a layer untrained.
                    let mut sum =
                        gradients.remove(variable).context("a parameter got no gradient")?;
                    for gradient in results.iter().filter_map(|result| result.2.get(variable)) {
                        sum = (sum + gradient)?;
                    }
                    gradients.insert(variable, sum.detach());
                }
                optimizer.step(&gradients)?;
                (self.observer)(Update { stage, done: done as f32, losses: None })?;
            }
            let losses =
                Some([total / terms.max(1) as f32, mean_loss::<T>(parameters, held_back)?]);
            (self.observer)(Update { stage, done: (epoch + 1) as f32 / epochs as f32, losses })?;
            if let Some(path) = checkpoint(epoch + 1) {
                let partial = path.with_extension("partial");
                std::fs::write(&partial, parameters.to_bytes()?)?;
                std::fs::rename(partial, path)?;
            }
        }
        parameters.0.values_mut().for_each(|tensor| *tensor = tensor.detach());
        Ok(())
    }

    /// Fits on the first set and calibrates on the second, with each example at its own weight.
    pub fn fit_calibrated<T: Task>(
        &self,
        stage: &'static str,
        parameters: &mut Parameters,
        sets: [&[T::Example]; 2],
        weight: impl Fn(&T::Example) -> f32,
        epochs: usize,
    ) -> Result<()> {
        let [examples, held_back] =
            sets.map(|set| set.iter().map(|one| (weight(one), one)).collect::<Vec<_>>());
        let held_back = draw(&held_back, &mut Rng::with_seed(self.plan.seed));
        self.fit::<T>(stage, parameters, &examples, &held_back, epochs)?;
        calibrate::<T>(parameters, &held_back)
    }

    pub fn map<In: Sync, Out: Send>(
        &self,
        stage: &'static str,
        items: &[In],
        work: impl Fn(usize, &In) -> Result<Out> + Sync,
    ) -> Result<Vec<Out>> {
        map(stage, items, self.observer, work)
    }
}

/// Works through `items` in parallel, reporting progress.
pub fn map<In: Sync, Out: Send>(
    stage: &'static str,
    items: &[In],
    observer: Observer,
    work: impl Fn(usize, &In) -> Result<Out> + Sync,
) -> Result<Vec<Out>> {
    let finished = AtomicUsize::new(0);
    let one = |(n, item)| {
        let done = (finished.fetch_add(1, Ordering::Relaxed) + 1) as f32 / items.len() as f32;
        observer(Update { stage, done, losses: None })?;
        work(n, item)
    };
    items.par_iter().enumerate().with_max_len(8).map(one).collect()
}

/// Each example as many times as its weight says, on average.
fn draw<'a, Example>(examples: &[(f32, &'a Example)], rng: &mut Rng) -> Vec<&'a Example> {
    examples
        .iter()
        .flat_map(|&(weight, example)| std::iter::repeat_n(example, (weight + rng.f32()) as usize))
        .collect()
}

fn batches<'a, T: Task>(
    examples: &[(f32, &'a T::Example)],
    rng: &mut Rng,
) -> Vec<Vec<&'a T::Example>> {
    let mut drawn = draw(examples, rng);
    rng.shuffle(&mut drawn);
    drawn.sort_by_key(|example| T::size(example));
    let mut batches: Vec<_> = drawn.chunks(SHARDS * T::SHARD_SIZE).map(<[_]>::to_vec).collect();
    rng.shuffle(&mut batches);
    batches
}

fn mean_loss<T: Task>(parameters: &Parameters, examples: &[&T::Example]) -> Result<f32> {
    let mut sorted = examples.to_vec();
    sorted.sort_by_key(|example| T::size(example));
    let loss = |shard: &[&T::Example]| {
        let (loss, terms) = T::loss(parameters, shard, None)?;
        anyhow::Ok((loss.to_scalar::<f32>()?, terms))
    };
    let losses = sorted.par_chunks(T::SHARD_SIZE).map(loss).collect::<Result<Vec<_>>>()?;
    Ok(losses.iter().map(|loss| loss.0).sum::<f32>()
        / losses.iter().map(|loss| loss.1).sum::<usize>().max(1) as f32)
}

/// Scales the network's head so that its probabilities fit the held-back examples best.
fn calibrate<T: Task>(parameters: &mut Parameters, held_back: &[&T::Example]) -> Result<()> {
    let name = format!("{}.head", T::NETWORK);
    let (head, mut best) =
        (parameters.get(&name).clone(), (mean_loss::<T>(parameters, held_back)?, 1.0));
    for scale in [0.95, 0.9, 0.85, 0.8, 0.7] {
        parameters.0.insert(name.clone(), (&head * scale)?);
        match mean_loss::<T>(parameters, held_back)? {
            loss if loss < best.0 => best = (loss, scale),
            _ => break,
        }
    }
    parameters.0.insert(name, (head * best.1)?);
    Ok(())
}
