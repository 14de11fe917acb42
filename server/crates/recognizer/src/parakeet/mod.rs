//! Parakeet CTC: a FastConformer encoder under a linear head.

mod conformer;
mod mel;
mod subsampling;

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use candle_core::Tensor;
use rayon::prelude::*;
use serde::Deserialize;

use crate::nn::{Linear, Weights, matrix};
use crate::{AcousticModel, Vocabulary, read_json};
use conformer::Block;
use mel::Mel;
use subsampling::Subsampling;

const FRAME_SAMPLES: usize = 8 * mel::HOP;

#[derive(Deserialize)]
struct Config {
    encoder_config: EncoderConfig,
    pad_token_id: usize,
}

#[derive(Deserialize)]
struct EncoderConfig {
    hidden_size: usize,
    num_hidden_layers: usize,
    num_mel_bins: usize,
    scale_input: bool,
}

#[derive(Deserialize)]
struct Tokenizer {
    model: TokenizerModel,
}

#[derive(Deserialize)]
struct TokenizerModel {
    vocab: HashMap<String, usize>,
}

pub struct Parakeet {
    mel: Mel,
    subsampling: Subsampling,
    blocks: Vec<Block>,
    head: Linear,
    width: usize,
    vocabulary: Vocabulary,
}

impl Parakeet {
    pub fn load(folder: &Path, weights: &Weights) -> Result<Self> {
        let Config { encoder_config: config, pad_token_id } =
            read_json(&folder.join("config.json"))?;
        let tokenizer: Tokenizer = read_json(&folder.join("tokenizer.json"))?;
        let scale = if config.scale_input { (config.hidden_size as f64).sqrt() } else { 1.0 };
        let distances = conformer::distances(config.hidden_size);
        let blocks = (0..config.num_hidden_layers)
            .into_par_iter()
            .map(|n| Block::load(&weights.reopen()?, n, &distances));
        let head = weights.linear("ctc_head")?;
        Ok(Self {
            mel: Mel::new(config.num_mel_bins),
            subsampling: Subsampling::load(weights, scale)?,
            blocks: blocks.collect::<Result<_, _>>()?,
            vocabulary: Vocabulary::new(tokenizer.model.vocab, head.outputs(), pad_token_id, '▁'),
            head,
            width: config.hidden_size,
        })
    }
}

impl AcousticModel for Parakeet {
    fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    fn frame_samples(&self) -> usize {
        FRAME_SAMPLES
    }

    fn logits(&self, clips: &[&[f32]]) -> Result<Vec<Tensor>> {
        let frames = clips
            .par_iter()
            .map(|clip| self.subsampling.forward(&self.mel.features(clip), self.mel.bands()));
        let frames: Vec<Vec<f32>> = frames.collect::<Result<_, _>>()?;
        let clips = crate::nn::consecutive(frames.iter().map(|frames| frames.len() / self.width));
        let mut hidden = matrix(frames.concat(), self.width)?;
        for block in &self.blocks {
            hidden = block.forward(&hidden, &clips)?;
        }
        let logits = self.head.forward(&hidden)?;
        clips.iter().map(|rows| Ok(logits.narrow(0, rows.start, rows.len())?)).collect()
    }
}
