//! Listens to a clip once and leaves [`Evidence`], which typed text is then checked against.

mod ctc;
mod evidence;
pub mod nn;
mod parakeet;
mod posteriors;
mod wav2vec2;
mod whisper;

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail};
use audio::RATE;
use candle_core::Tensor;
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use ctc::{AnyLetters, Pattern, Spelling};
pub use evidence::{Evidence, HeardWord};
use nn::Weights;
pub use posteriors::{Posteriors, Vocabulary};
pub use whisper::{Opinion, WHISPER, Whisper};

/// Attention grows with the square of the length, so longer clips are heard in windows.
const LONGEST_WINDOW: usize = 40 * RATE as usize;
const WINDOW_CONTEXT: usize = 4 * RATE as usize;
/// Enough audio to spread the cost of reading the weights, little enough to stay in the cache.
const BATCH_SAMPLES: usize = 30 * RATE as usize;
/// Shorter clips are padded with silence, so that every model yields frames.
const SHORTEST_CLIP: usize = RATE as usize / 5;

trait AcousticModel: Send + Sync {
    fn vocabulary(&self) -> &Vocabulary;
    fn frame_samples(&self) -> usize;
    /// `[frames, vocabulary]` for each clip.
    fn logits(&self, clips: &[&[f32]]) -> Result<Vec<Tensor>>;
}

pub struct Recognizer {
    name: String,
    model: Box<dyn AcousticModel>,
}

/// Part of a clip: the samples to hear, and the frames of the result to keep.
struct Window {
    samples: Vec<f32>,
    kept: Range<usize>,
}

impl Recognizer {
    /// Loads the `transformers` model in `folder`, with the weights in `checkpoint`: the folder's
    /// own, or what [`Self::quantize`] made of them. Evidence carries `name`.
    pub fn load(name: &str, folder: &Path, checkpoint: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Config {
            model_type: String,
        }
        let config: Config = read_json(&folder.join("config.json"))?;
        let weights = Weights::open(checkpoint)?;
        let model: Box<dyn AcousticModel> = match config.model_type.as_str() {
            "parakeet_ctc" => Box::new(parakeet::Parakeet::load(folder, &weights)?),
            "wav2vec2" => Box::new(wav2vec2::Wav2Vec2::load(folder, &weights)?),
            other => bail!("htec runs parakeet_ctc and wav2vec2 recognisers, not {other}"),
        };
        Ok(Self { name: name.into(), model })
    }

    /// Converts the encoder layers to int8. The first and last layers are cheap, and stay exact.
    pub fn quantize(source: &Path, target: &Path) -> Result<()> {
        Ok(nn::quantize(source, target, |name| name.contains("encoder.layers."))?)
    }

    /// Recognises mono clips on all threads of the current rayon pool.
    pub fn recognize(&self, clips: &[&[i16]]) -> Result<Vec<Posteriors>> {
        let windows = clips
            .iter()
            .enumerate()
            .flat_map(|(n, clip)| self.windows(clip).map(move |window| (n, window)));
        let mut batches: Vec<Vec<(usize, Window)>> = Vec::new();
        let mut room = 0;
        for (clip, window) in windows {
            if window.samples.len() > room {
                batches.push(Vec::new());
                room = BATCH_SAMPLES;
            }
            room = room.saturating_sub(window.samples.len());
            batches.last_mut().expect("the first window opens a batch").push((clip, window));
        }
        let hear = |batch: &Vec<(usize, Window)>| {
            self.model
                .logits(&batch.iter().map(|(_, window)| &window.samples[..]).collect::<Vec<_>>())
        };
        let logits: Vec<Vec<Tensor>> =
            batches.par_iter().with_max_len(1).map(hear).collect::<Result<_>>()?;

        let frame_seconds = self.model.frame_samples() as f32 / RATE as f32;
        let mut results = vec![Posteriors::new(&self.name, frame_seconds); clips.len()];
        for ((clip, window), logits) in batches.iter().flatten().zip(logits.into_iter().flatten()) {
            let frames =
                logits.to_vec2()?.into_iter().take(window.kept.end).skip(window.kept.start);
            results[*clip].extend(frames, self.model.vocabulary());
        }
        Ok(results)
    }

    fn windows(&self, clip: &[i16]) -> impl Iterator<Item = Window> {
        let frame = self.model.frame_samples();
        let context = WINDOW_CONTEXT.next_multiple_of(frame);
        let count = if clip.len() <= LONGEST_WINDOW {
            1
        } else {
            clip.len().div_ceil(LONGEST_WINDOW - 2 * context)
        };
        let step = clip.len().div_ceil(count).next_multiple_of(frame);
        (0..count).map(move |n| {
            let heard =
                (n * step).saturating_sub(context)..clip.len().min((n + 1) * step + context);
            let first = (n * step - heard.start) / frame;
            let mut samples: Vec<f32> =
                clip[heard].iter().map(|&sample| f32::from(sample) / 32768.0).collect();
            samples.resize(samples.len().max(SHORTEST_CLIP), 0.0);
            Window { samples, kept: first..first + step / frame }
        })
    }
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}
