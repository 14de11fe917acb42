//! wav2vec2 CTC: convolutions over the waveform, a transformer and a linear head.
//!
//! Both layouts load: the base one, and the large one that normalises before each step.

use std::path::Path;

use anyhow::Result;
use candle_core::Tensor;
use rayon::prelude::*;
use serde::Deserialize;

use crate::nn::{Activation, EncoderLayer, Linear, Norm, Weights, matrix, with_values};
use crate::{AcousticModel, Vocabulary, read_json};

#[derive(Deserialize)]
struct Config {
    conv_stride: Vec<usize>,
    do_stable_layer_norm: bool,
    feat_extract_norm: String,
    layer_norm_eps: f32,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    pad_token_id: usize,
}

#[derive(Deserialize)]
struct Preprocessor {
    do_normalize: bool,
}

/// A convolution over time, as a linear layer over windows of `[time, channels]` rows.
struct Convolution {
    linear: Linear,
    kernel: usize,
    stride: usize,
}

impl Convolution {
    /// `weights` is `[outputs, inputs, kernel]`.
    fn new(weights: &Tensor, bias: Vec<f32>, stride: usize) -> Result<Self> {
        let linear =
            with_values(&weights.transpose(1, 2)?, |weights| Linear::float(weights, bias))?;
        Ok(Self { linear, kernel: weights.dim(2)?, stride })
    }

    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let width = input.dim(1)?;
        let output = with_values(input, |input| {
            let windows: Vec<&[f32]> =
                input.windows(self.kernel * width).step_by(self.stride * width).collect();
            let blocks = windows
                .par_chunks(256)
                .map(|block| self.linear.apply(&block.concat(), Activation::Identity));
            blocks.collect::<Result<Vec<_>, _>>()
        })??;
        Ok(matrix(output.concat(), self.linear.outputs())?)
    }
}

enum FeatureNorm {
    None,
    EachFrame(Norm),
    EachChannel(Norm),
}

pub struct Wav2Vec2 {
    normalize_input: bool,
    extractor: Vec<(Convolution, FeatureNorm)>,
    projection_norm: Norm,
    projection: Linear,
    /// One convolution for each group of channels.
    position: Vec<Convolution>,
    norm: Norm,
    norm_last: bool,
    layers: Vec<EncoderLayer>,
    head: Linear,
    vocabulary: Vocabulary,
}

impl Wav2Vec2 {
    pub fn load(folder: &Path, weights: &Weights) -> Result<Self> {
        let config: Config = read_json(&folder.join("config.json"))?;
        let preprocessor: Preprocessor = read_json(&folder.join("preprocessor_config.json"))?;
        let extractor = config.conv_stride.iter().enumerate().map(|(n, &stride)| {
            let layer = format!("wav2vec2.feature_extractor.conv_layers.{n}");
            let kernel = weights.tensor(&format!("{layer}.conv.weight"))?;
            let bias = weights.bias(&format!("{layer}.conv"), kernel.dim(0)?)?;
            let norm = || weights.norm(&format!("{layer}.layer_norm"), 1e-5);
            let norm = match (config.feat_extract_norm.as_str(), n) {
                ("layer", _) => FeatureNorm::EachFrame(norm()?),
                (_, 0) => FeatureNorm::EachChannel(norm()?),
                _ => FeatureNorm::None,
            };
            Ok((Convolution::new(&kernel, bias, stride)?, norm))
        });
        let layers =
            (0..config.num_hidden_layers).into_par_iter().map(|n| layer(weights, &config, n));
        let head = weights.linear("lm_head")?;
        let pieces = read_json(&folder.join("vocab.json"))?;
        Ok(Self {
            normalize_input: preprocessor.do_normalize,
            extractor: extractor.collect::<Result<_>>()?,
            projection_norm: weights
                .norm("wav2vec2.feature_projection.layer_norm", config.layer_norm_eps)?,
            projection: weights.linear("wav2vec2.feature_projection.projection")?,
            position: position(weights)?,
            norm: weights.norm("wav2vec2.encoder.layer_norm", config.layer_norm_eps)?,
            norm_last: config.do_stable_layer_norm,
            layers: layers.collect::<Result<_>>()?,
            vocabulary: Vocabulary::new(pieces, head.outputs(), config.pad_token_id, '|'),
            head,
        })
    }

    fn clip_logits(&self, samples: &[f32]) -> Result<Tensor> {
        let mut hidden = matrix(samples.to_vec(), 1)?;
        if self.normalize_input {
            hidden = over_time(
                &hidden,
                &Norm { weight: vec![1.0], bias: Some(vec![0.0]), epsilon: 1e-7 },
            )?;
        }
        for (convolution, norm) in &self.extractor {
            hidden = convolution.forward(&hidden)?;
            hidden = gelu(&match norm {
                FeatureNorm::None => hidden,
                FeatureNorm::EachFrame(norm) => norm.forward(&hidden)?,
                FeatureNorm::EachChannel(norm) => over_time(&hidden, norm)?,
            })?;
        }
        hidden = self.projection.forward(&self.projection_norm.forward(&hidden)?)?;
        hidden = (&hidden + self.positions(&hidden)?)?;
        if !self.norm_last {
            hidden = self.norm.forward(&hidden)?;
        }
        for layer in &self.layers {
            hidden = layer.forward(&hidden)?;
        }
        if self.norm_last {
            hidden = self.norm.forward(&hidden)?;
        }
        Ok(self.head.forward(&hidden)?)
    }

    fn positions(&self, hidden: &Tensor) -> Result<Tensor> {
        let kernel = self.position[0].kernel;
        let groups = hidden
            .pad_with_zeros(0, kernel / 2, (kernel - 1) / 2)?
            .chunk(self.position.len(), 1)?;
        let groups = self
            .position
            .iter()
            .zip(&groups)
            .map(|(convolution, group)| convolution.forward(group));
        gelu(&Tensor::cat(&groups.collect::<Result<Vec<_>>>()?, 1)?)
    }
}

fn layer(weights: &Weights, config: &Config, index: usize) -> Result<EncoderLayer> {
    let name = |part: &str| format!("wav2vec2.encoder.layers.{index}.{part}");
    let linear = |part| weights.linear(&name(part));
    Ok(EncoderLayer {
        inputs: [
            linear("attention.q_proj")?,
            linear("attention.k_proj")?,
            linear("attention.v_proj")?,
        ],
        output: linear("attention.out_proj")?,
        attention_norm: weights.norm(&name("layer_norm"), config.layer_norm_eps)?,
        expand: linear("feed_forward.intermediate_dense")?,
        project: linear("feed_forward.output_dense")?,
        output_norm: weights.norm(&name("final_layer_norm"), config.layer_norm_eps)?,
        heads: config.num_attention_heads,
        norm_first: config.do_stable_layer_norm,
    })
}

/// The grouped position convolution, which checkpoints store as a gain and a direction.
fn position(weights: &Weights) -> Result<Vec<Convolution>> {
    let name = |part: &str| format!("wav2vec2.encoder.pos_conv_embed.conv.{part}");
    let parts = if weights.has(&name("weight_g")) {
        ["weight_g", "weight_v"]
    } else {
        ["parametrizations.weight.original0", "parametrizations.weight.original1"]
    };
    let (gain, direction) = (weights.tensor(&name(parts[0]))?, weights.tensor(&name(parts[1]))?);
    let kernel =
        direction.broadcast_mul(&(gain / direction.sqr()?.sum_keepdim((0, 1))?.sqrt()?)?)?;
    let (outputs, group) = (kernel.dim(0)?, kernel.dim(1)?);
    let bias = weights.values(&name("bias"))?;
    let convolution = |first| {
        Convolution::new(&kernel.narrow(0, first, group)?, bias[first..][..group].to_vec(), 1)
    };
    (0..outputs).step_by(group).map(convolution).collect()
}

/// Normalises each channel over the whole clip.
fn over_time(hidden: &Tensor, norm: &Norm) -> Result<Tensor> {
    let (length, width) = hidden.dims2()?;
    let mut values: Vec<f32> = hidden.flatten_all()?.to_vec1()?;
    let mut moments = vec![(0.0, 0.0); width];
    for row in values.chunks_exact(width) {
        for ((mean, square), &value) in moments.iter_mut().zip(row) {
            *mean += f64::from(value) / length as f64;
            *square += f64::from(value).powi(2) / length as f64;
        }
    }
    let line = |(channel, (mean, square)): (usize, &(f64, f64))| {
        let gain = norm.weight[channel] / ((square - mean * mean) as f32 + norm.epsilon).sqrt();
        (gain, norm.bias.as_ref().map_or(0.0, |bias| bias[channel]) - *mean as f32 * gain)
    };
    let lines: Vec<(f32, f32)> = moments.iter().enumerate().map(line).collect();
    for row in values.chunks_exact_mut(width) {
        row.iter_mut()
            .zip(&lines)
            .for_each(|(value, (gain, shift))| *value = *value * gain + shift);
    }
    Ok(matrix(values, width)?)
}

fn gelu(hidden: &Tensor) -> Result<Tensor> {
    let mut values = hidden.flatten_all()?.to_vec1()?;
    Activation::Gelu.apply(&mut values);
    Ok(matrix(values, hidden.dim(1)?)?)
}

impl AcousticModel for Wav2Vec2 {
    fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    fn frame_samples(&self) -> usize {
        self.extractor.iter().map(|(convolution, _)| convolution.stride).product()
    }

    fn logits(&self, clips: &[&[f32]]) -> Result<Vec<Tensor>> {
        clips.iter().map(|clip| self.clip_logits(clip)).collect()
    }
}
