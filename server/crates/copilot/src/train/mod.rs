//! Trains both networks on a CPU, from people's transcriptions of clips whose gold is known.

mod checker;
mod filler;
pub(crate) mod optimize;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use recognizer::Posteriors;

use crate::{Copilot, Pretrained};

pub struct Clip {
    pub speaker: String,
    pub gold: String,
    pub transcriptions: Vec<String>,
    /// One for each recording of the clip, such as a clean and a noisy one.
    pub posteriors: Vec<Posteriors>,
}

pub struct Plan {
    pub seed: u64,
    /// Passes over Trans-Checker's examples.
    pub epochs: usize,
    /// The most gaps on which the slow text model is consulted.
    pub text_model_gaps: usize,
    /// Weights to go on from. Without them, training starts from scratch.
    pub start: Option<Copilot>,
    /// A folder for checkpoints. A run that finds its own there goes on from them.
    pub checkpoints: Option<PathBuf>,
}

impl Default for Plan {
    fn default() -> Self {
        Self { seed: 1, epochs: 4, text_model_gaps: 12_000, start: None, checkpoints: None }
    }
}

pub struct Update {
    pub stage: &'static str,
    /// Of the stage, from 0 to 1.
    pub done: f32,
    /// At the end of an epoch: the loss on the training clips, and on the held-back ones.
    pub losses: Option<[f32; 2]>,
}

/// Hears of progress, and may stop the training with an error.
pub type Observer<'a> = &'a (dyn Fn(Update) -> Result<()> + Sync);

/// Sets whole speakers aside until they make up `share` of the clips, and marks their clips.
pub fn hold_back(speakers: &[&str], share: f32, seed: u64) -> Vec<bool> {
    let mut counts = std::collections::BTreeMap::new();
    speakers.iter().for_each(|speaker| *counts.entry(*speaker).or_insert(0) += 1);
    let mut order: Vec<(&str, usize)> = counts.into_iter().collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut order);
    // One speaker always stays, to train on.
    order.pop();
    let mut wanted = share * speakers.len() as f32;
    let is_wanted = |(_, clips): &(&str, usize)| {
        let is_wanted = wanted > 0.0;
        wanted -= *clips as f32;
        is_wanted
    };
    let held: std::collections::HashSet<&str> =
        order.into_iter().take_while(is_wanted).map(|(speaker, _)| speaker).collect();
    speakers.iter().map(|speaker| held.contains(speaker)).collect()
}

/// Returns the weights as a safetensors file. `held_back` calibrates them, and is not trained on.
pub fn train(
    pretrained: &Arc<Pretrained>,
    clips: &[Clip],
    held_back: &[Clip],
    plan: &Plan,
    observer: Observer,
) -> Result<Vec<u8>> {
    ensure!(
        clips.iter().any(|clip| !clip.transcriptions.is_empty()),
        "training needs clips with both gold and a transcription"
    );
    let mut rng = fastrand::Rng::with_seed(plan.seed);
    let untrained = Copilot::untrained(pretrained.clone(), &mut rng)?;
    let mut copilot = plan.start.clone().unwrap_or(untrained);
    let domains = checker::Domains::new(clips);
    let lessons = checker::lessons(&copilot, clips, &domains, &mut rng, observer)?;
    let held_back = checker::lessons(&copilot, held_back, &domains, &mut rng, observer)?;
    let run = optimize::Run::new(plan, clips, observer);
    checker::train(&mut copilot, &lessons, &held_back, &run)?;
    filler::train(&mut copilot, &lessons, &held_back, &run)?;
    copilot.parameters.to_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn held_back_speakers_are_whole_and_leave_some_to_train_on() {
        let names: Vec<String> = (0..200).map(|n| (n % 20).to_string()).collect();
        let speakers: Vec<&str> = names.iter().map(String::as_str).collect();
        let held = hold_back(&speakers, 0.1, 1);
        assert_eq!(held.iter().filter(|held| **held).count(), 20);
        assert!((0..200).all(|n| held[n] == held[n % 20]));
        assert_eq!(hold_back(&["only", "only"], 0.5, 1), [false, false]);
    }
}
