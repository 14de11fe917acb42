//! The lower layers of MiniLM, which give Trans-Checker each word's meaning in context.

use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use recognizer::nn::{EncoderLayer, Norm, Weights, consecutive, matrix, with_values};

use super::{Pieces, rows};
use crate::lexicon::Word;

pub const WIDTH: usize = 384;
/// The upper two of its six layers were tuned to describe whole sentences, not words.
const LAYERS: usize = 4;
const HEADS: usize = 12;
const EPSILON: f32 = 1e-12;

pub struct Encoder {
    pieces: Pieces,
    embeddings: Vec<f32>,
    /// With the embedding of the first segment added.
    positions: Vec<f32>,
    norm: Norm,
    layers: Vec<EncoderLayer>,
}

impl Encoder {
    /// With at most six pieces a word, this stays within the model's 512 positions.
    pub const WINDOW_WORDS: usize = 80;
    /// Steps for each unit of a stored vector. Bytes let a training set's vectors fit in memory.
    pub const STEPS: f32 = 32.0;

    pub fn load(folder: &Path) -> Result<Self> {
        let weights = Weights::open(&folder.join("model.safetensors"))?;
        let layer = |n| {
            let name = |part: &str| format!("encoder.layer.{n}.{part}");
            let linear = |part| weights.quantized(&name(part));
            Ok(EncoderLayer {
                inputs: [
                    linear("attention.self.query")?,
                    linear("attention.self.key")?,
                    linear("attention.self.value")?,
                ],
                output: linear("attention.output.dense")?,
                attention_norm: weights.norm(&name("attention.output.LayerNorm"), EPSILON)?,
                expand: linear("intermediate.dense")?,
                project: linear("output.dense")?,
                output_norm: weights.norm(&name("output.LayerNorm"), EPSILON)?,
                heads: HEADS,
                norm_first: false,
            })
        };
        let segment = weights.values("embeddings.token_type_embeddings.weight")?;
        let mut positions = weights.values("embeddings.position_embeddings.weight")?;
        positions
            .iter_mut()
            .zip(segment[..WIDTH].iter().cycle())
            .for_each(|(position, segment)| *position += segment);
        Ok(Self {
            pieces: Pieces::load(folder)?,
            embeddings: weights.values("embeddings.word_embeddings.weight")?,
            positions,
            norm: weights.norm("embeddings.LayerNorm", EPSILON)?,
            layers: (0..LAYERS).map(layer).collect::<Result<_>>()?,
        })
    }

    /// `[words, WIDTH]`: the mean over each word's pieces.
    pub fn encode(&self, words: &[Word]) -> Result<Vec<i8>> {
        let windows = words.par_chunks(Self::WINDOW_WORDS).map(|window| self.encode_window(window));
        Ok(windows.collect::<Result<Vec<_>>>()?.concat())
    }

    fn encode_window(&self, words: &[Word]) -> Result<Vec<i8>> {
        let pieces: Vec<Vec<u32>> =
            words.iter().map(|word| self.pieces.of(&word.text)).collect::<Result<_>>()?;
        let ids = [vec![self.pieces.id("[CLS]")?], pieces.concat(), vec![self.pieces.id("[SEP]")?]]
            .concat();
        let mut embedded = rows(&self.embeddings, WIDTH, ids);
        embedded.iter_mut().zip(&self.positions).for_each(|(value, position)| *value += position);
        let mut hidden = self.norm.forward(&matrix(embedded, WIDTH)?)?;
        for layer in &self.layers {
            hidden = layer.forward(&hidden)?;
        }
        let mut vectors = Vec::with_capacity(words.len() * WIDTH);
        with_values(&hidden, |hidden| {
            for word in consecutive(pieces.iter().map(Vec::len)) {
                let sum = |column: usize| {
                    word.clone().map(|piece| hidden[(piece + 1) * WIDTH + column]).sum::<f32>()
                };
                vectors.extend(
                    (0..WIDTH).map(|column| (sum(column) * Self::STEPS / word.len() as f32) as i8),
                );
            }
        })?;
        Ok(vectors)
    }
}
