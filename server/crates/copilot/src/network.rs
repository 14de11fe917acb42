//! What the two trained networks share: their parameters, feature rows and the phoneme embedding.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, ensure};
use candle_core::{D, Device, Tensor};
use recognizer::nn::matrix;

use crate::phonemes::SYMBOLS;

/// The paper's limit on the phonemes of a word.
const MOST_PHONEMES: usize = 20;
const PHONEME_WIDTH: usize = 12;
const KERNEL: usize = 3;
pub const SOUND_WIDTH: usize = 24;

/// A matrix's name, rows, columns, and the deviation of its first values times the root of its rows.
pub type Shape = (String, usize, usize, f32);

#[derive(Clone)]
pub struct Parameters(pub BTreeMap<String, Tensor>);

impl Parameters {
    pub fn random(shapes: &[Shape], rng: &mut fastrand::Rng) -> Result<Self> {
        let mut parameters = BTreeMap::new();
        for (name, rows, columns, gain) in shapes {
            let reach = gain * (3.0 / *rows as f32).sqrt();
            let values = (0..rows * columns).map(|_| reach * (2.0 * rng.f32() - 1.0)).collect();
            parameters.insert(name.clone(), matrix(values, *columns)?);
        }
        Ok(Self(parameters))
    }

    /// Reads the matrices that `shapes` names from a safetensors file.
    pub fn read(bytes: &[u8], shapes: &[Shape]) -> Result<Self> {
        let mut stored = candle_core::safetensors::load_buffer(bytes, &Device::Cpu)?;
        let mut parameters = BTreeMap::new();
        for (name, rows, columns, _) in shapes {
            let tensor = stored.remove(name).filter(|tensor| tensor.dims() == [*rows, *columns]);
            ensure!(
                tensor.is_some(),
                "the weights have no {name} of the size that this version needs"
            );
            parameters.extend(tensor.map(|tensor| (name.clone(), tensor)));
        }
        Ok(Self(parameters))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(safetensors::serialize(&self.0, None)?)
    }

    pub fn get(&self, name: &str) -> &Tensor {
        &self.0[name]
    }

    /// No layer has a bias: a constant feature does that job, and trains faster in candle.
    pub fn linear(&self, name: &str, input: &Tensor) -> Result<Tensor> {
        Ok(input.matmul(self.get(name))?)
    }

    /// The paper's phoneme embedding: a convolution over each word's phonemes, then max pooling.
    pub fn sounds(&self, network: &str, words: &[&str]) -> Result<Tensor> {
        let mut numbers: HashMap<&str, u32> = HashMap::new();
        let longest =
            words.iter().map(|word| word.len()).max().unwrap_or(0).clamp(1, MOST_PHONEMES);
        let mut windows = Vec::new();
        let mut number = |word| {
            let count = numbers.len() as u32;
            *numbers.entry(word).or_insert_with(|| {
                let phonemes = str::as_bytes(word);
                let symbol = |at: usize| {
                    phonemes.get(at.wrapping_sub(1)).map_or(0, |&symbol| u32::from(symbol))
                };
                // Short words repeat their last window, which leaves the maximum as it is.
                let centres =
                    (0..longest).map(|centre| centre.min(phonemes.len().saturating_sub(1)));
                windows.extend(centres.flat_map(|centre| (centre..centre + KERNEL).map(symbol)));
                count
            })
        };
        let order: Vec<u32> = words.iter().map(|&word| number(word)).collect();
        let embedded = self
            .get(&format!("{network}.phonemes"))
            .index_select(&Tensor::new(windows, &Device::Cpu)?, 0)?;
        let filtered = self.linear(
            &format!("{network}.filters"),
            &embedded.reshape(((), KERNEL * PHONEME_WIDTH))?,
        )?;
        let pooled = filtered.reshape(((), longest, SOUND_WIDTH))?.max(D::Minus2)?;
        Ok(pooled.index_select(&Tensor::new(order, &Device::Cpu)?, 0)?)
    }
}

pub fn sound_shapes(network: &str) -> [Shape; 2] {
    [
        (format!("{network}.phonemes"), SYMBOLS, PHONEME_WIDTH, 3.0),
        (format!("{network}.filters"), KERNEL * PHONEME_WIDTH, SOUND_WIDTH, 1.0),
    ]
}

/// In training, moves each value that is not zero by up to `reach`. Exact values would let a
/// network recognise a training clip, and learn its answer by heart.
pub fn jitter(values: &mut [f32], reach: f32, noise: Option<&mut fastrand::Rng>) {
    let Some(rng) = noise else { return };
    for block in values.chunks_mut(8) {
        for (value, byte) in block.iter_mut().zip(rng.u64(..).to_le_bytes()) {
            *value += f32::from(*value != 0.0) * reach * (f32::from(byte) / 127.5 - 1.0);
        }
    }
}

/// Builds rows of features, each within about -1 to 1.
#[derive(Clone, Default)]
pub struct Features(pub Vec<f32>);

impl Features {
    pub fn flags<const N: usize>(&mut self, flags: [bool; N]) -> &mut Self {
        self.values(flags.map(f32::from))
    }

    pub fn values(&mut self, values: impl IntoIterator<Item = f32>) -> &mut Self {
        self.0.extend(values);
        self
    }

    pub fn counts<const N: usize>(&mut self, counts: [usize; N]) -> &mut Self {
        self.values(counts.map(|count| (count.min(60) as f32).ln_1p() / 2.0))
    }

    /// A difference of log probabilities, at a fine, a middle and a coarse scale.
    pub fn nats(&mut self, nats: f32) -> &mut Self {
        self.values([3.0, 10.0, 35.0].map(|scale| (nats / scale).tanh()))
    }

    pub fn odds(&mut self, probabilities: impl IntoIterator<Item = f32>) -> &mut Self {
        self.values(probabilities.into_iter().map(|p| ((p + 1e-4) / (1.0001 - p)).ln() / 5.0))
    }
}
