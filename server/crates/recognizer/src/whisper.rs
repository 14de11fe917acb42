//! Whisper, from candle-transformers. It leaves no posteriors, only a second opinion.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use candle_core::{Device, IndexOp, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::whisper::{self as spec, Config, model};
use serde::{Deserialize, Serialize};
use tokenizers::Tokenizer;

use crate::nn::log_softmax;
use crate::read_json;

/// The model that gives second opinions.
pub const WHISPER: &str = "whisper-base";
/// Nobody speaks faster. A decoder that gets this far is repeating itself.
const MOST_TOKENS_A_SECOND: usize = 10;
/// A long clip is cut at its quietest tenth of a second within this many of a window's end.
const CUT_WITHIN_TENTHS: usize = 60;
const TENTH: usize = spec::SAMPLE_RATE / 10;

/// What a recogniser heard, as text alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opinion {
    pub text: String,
    /// The mean probability of its tokens.
    pub confidence: f32,
}

pub struct Whisper {
    model: model::Whisper,
    tokenizer: Tokenizer,
    filters: Vec<f32>,
    /// Start, English, transcribe, no timestamps.
    prompt: [u32; 4],
    end: u32,
    device: Device,
}

impl Whisper {
    /// Loads a multilingual `transformers` Whisper, to hear English.
    pub fn load(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Preprocessor {
            mel_filters: Vec<Vec<f32>>,
        }
        let config: Config = read_json(&folder.join("config.json"))?;
        let preprocessor: Preprocessor = read_json(&folder.join("preprocessor_config.json"))?;
        let tokenizer =
            Tokenizer::from_file(folder.join("tokenizer.json")).map_err(|error| anyhow!(error))?;
        let id =
            |token| tokenizer.token_to_id(token).with_context(|| format!("Whisper has no {token}"));
        let weights = std::fs::read(folder.join("model.safetensors"))?;
        let device = Device::cuda_if_available(0)?;
        let weights = VarBuilder::from_buffered_safetensors(weights, spec::DTYPE, &device)?;
        Ok(Self {
            device,
            model: model::Whisper::load(&weights, config)?,
            filters: preprocessor.mel_filters.concat(),
            prompt: [
                id(spec::SOT_TOKEN)?,
                id("<|en|>")?,
                id(spec::TRANSCRIBE_TOKEN)?,
                id(spec::NO_TIMESTAMPS_TOKEN)?,
            ],
            end: id(spec::EOT_TOKEN)?,
            tokenizer,
        })
    }

    pub fn transcribe(&self, mut clip: &[i16]) -> Result<Opinion> {
        let mut decoded = Vec::new();
        while !clip.is_empty() {
            let window;
            (window, clip) = clip.split_at(cut(clip));
            decoded.extend(self.decode(window)?);
        }
        let (tokens, probabilities): (Vec<u32>, Vec<f32>) = decoded.into_iter().unzip();
        let text = self.tokenizer.decode(&tokens, true).map_err(|error| anyhow!(error))?;
        let confidence = probabilities.iter().sum::<f32>() / probabilities.len().max(1) as f32;
        Ok(Opinion { text: text.trim().into(), confidence })
    }

    /// Greedy search in one window: each token, and its probability.
    fn decode(&self, window: &[i16]) -> Result<Vec<(u32, f32)>> {
        // The copy shares the weights, and has its own cache.
        let mut model = self.model.clone();
        let mut samples: Vec<f32> =
            window.iter().map(|&sample| f32::from(sample) / 32768.0).collect();
        samples.resize(spec::N_SAMPLES, 0.0);
        let mel = spec::audio::pcm_to_mel(&model.config, &samples, &self.filters);
        let bands = model.config.num_mel_bins;
        let mel =
            Tensor::from_vec(mel, (1, bands, ()), &self.device)?.narrow(2, 0, spec::N_FRAMES)?;
        let heard = model.encoder.forward(&mel, true)?;

        let (mut tokens, mut decoded) = (self.prompt.to_vec(), Vec::new());
        for step in 0..MOST_TOKENS_A_SECOND * window.len().div_ceil(spec::SAMPLE_RATE) {
            let input = Tensor::new(&tokens[..], &self.device)?.unsqueeze(0)?;
            let hidden = model.decoder.forward(&input, &heard, step == 0)?;
            let logits = model.decoder.final_linear(&hidden.narrow(1, tokens.len() - 1, 1)?)?;
            // Special tokens come after the end token.
            let mut scores: Vec<f32> = logits.i((0, 0, ..=self.end as usize))?.to_vec1()?;
            let suppressed = model.config.suppress_tokens.iter().filter(|&&token| token < self.end);
            suppressed.for_each(|&token| scores[token as usize] = -1e4);
            log_softmax(&mut scores);
            let best = (0..).zip(scores).max_by(|a, b| a.1.total_cmp(&b.1));
            let Some((token, score)) = best.filter(|(token, _)| *token != self.end) else { break };
            tokens.push(token);
            decoded.push((token, score.exp()));
        }
        Ok(decoded)
    }
}

/// Where the first window ends.
fn cut(clip: &[i16]) -> usize {
    if clip.len() <= spec::N_SAMPLES {
        return clip.len();
    }
    let loudness = |end: &usize| -> u32 {
        clip[end - TENTH..*end].iter().map(|sample| u32::from(sample.unsigned_abs())).sum()
    };
    let ends = (0..CUT_WITHIN_TENTHS).map(|tenths| spec::N_SAMPLES - tenths * TENTH);
    ends.min_by_key(loudness).unwrap_or(spec::N_SAMPLES) - TENTH / 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_clip_is_cut_in_a_pause() {
        let mut clip = vec![900; 40 * spec::SAMPLE_RATE];
        let pause = 270 * TENTH..272 * TENTH;
        clip[pause.clone()].fill(3);
        assert!(pause.contains(&cut(&clip)));
        assert_eq!(cut(&clip[..TENTH]), TENTH);
    }
}
