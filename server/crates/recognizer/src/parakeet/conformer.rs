//! One Conformer block: half a feed-forward step, attention, convolution, and the other half.

use std::ops::Range;

use candle_core::{Result, Tensor};
use rten_simd::SimdUnaryOp;
use rten_tensor::{NdTensor, NdTensorView, prelude::*};

use crate::nn::{
    Activation, Heads, Linear, Norm, Weights, accumulate, attend, matrix, multiply, residual,
    vectorized, with_values,
};

const EPSILON: f32 = 1e-5;

/// The frames of the longest window that can be heard.
const MOST_FRAMES: usize = crate::LONGEST_WINDOW / super::FRAME_SAMPLES + 2;

/// Sinusoids for the distances from `MOST_FRAMES - 1` down to its negative.
pub fn distances(width: usize) -> Vec<f32> {
    let rates: Vec<f32> =
        (0..width).step_by(2).map(|n| 10_000_f32.powf(-(n as f32) / width as f32)).collect();
    let distances = (1 - MOST_FRAMES as i32..MOST_FRAMES as i32).rev();
    let angles =
        distances.flat_map(|distance| rates.iter().map(move |rate| distance as f32 * rate));
    angles.flat_map(|angle| [angle.sin(), angle.cos()]).collect()
}

struct FeedForward {
    norm: Norm,
    expand: Linear,
    project: Linear,
}

impl FeedForward {
    fn load(weights: &Weights, block: &str, n: usize) -> Result<Self> {
        Ok(Self {
            norm: weights.norm(&format!("{block}.norm_feed_forward{n}"), EPSILON)?,
            expand: weights.linear(&format!("{block}.feed_forward{n}.linear1"))?,
            project: weights.linear(&format!("{block}.feed_forward{n}.linear2"))?,
        })
    }

    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let hidden = self.expand.activated(&self.norm.forward(input)?, Activation::Silu)?;
        residual(input, &self.project.forward(&hidden)?, 0.5)
    }
}

/// Attention with relative positions, as in Transformer-XL.
struct Attention {
    norm: Norm,
    /// Query, key and value.
    inputs: [Linear; 3],
    /// `[width, distances]`: the key of each distance, which is the same for every clip.
    distances: NdTensor<f32, 2>,
    output: Linear,
    content_bias: Vec<f32>,
    distance_bias: Vec<f32>,
    heads: usize,
}

impl Attention {
    fn load(weights: &Weights, block: &str, distances: &[f32]) -> Result<Self> {
        let linear = |name: &str| weights.linear(&format!("{block}.self_attn.{name}_proj"));
        let distances = linear("relative_k")?.apply(distances, Activation::Identity)?;
        let shape = [2 * MOST_FRAMES - 1, distances.len() / (2 * MOST_FRAMES - 1)];
        Ok(Self {
            norm: weights.norm(&format!("{block}.norm_self_att"), EPSILON)?,
            inputs: [linear("q")?, linear("k")?, linear("v")?],
            distances: NdTensorView::from_data(shape, &distances[..]).transposed().to_tensor(),
            output: linear("o")?,
            content_bias: weights.values(&format!("{block}.self_attn.bias_u"))?,
            distance_bias: weights.values(&format!("{block}.self_attn.bias_v"))?,
            heads: weights.tensor(&format!("{block}.self_attn.bias_u"))?.dim(0)?,
        })
    }

    fn forward(&self, input: &Tensor, clips: &[Range<usize>]) -> Result<Tensor> {
        let width = self.content_bias.len();
        let [queries, keys, values] = with_values(&self.norm.forward(input)?, |input| {
            Linear::apply_each(self.inputs.each_ref(), input, Activation::Identity)
        })??;
        let biased = |bias: &[f32]| {
            let mut sums = Vec::with_capacity(queries.len());
            for row in queries.chunks_exact(width) {
                sums.extend(row.iter().zip(bias).map(|(query, bias)| query + bias));
            }
            sums
        };
        let (by_content, by_distance) = (biased(&self.content_bias), biased(&self.distance_bias));
        let size = width / self.heads;

        let mut mixed = Vec::with_capacity(queries.len());
        for clip in clips {
            let length = clip.len();
            let heads = |values, rows: &Range<usize>| self.heads_of(values, rows);
            let asking = heads(&by_distance, clip);
            let parts = [heads(&by_content, clip), heads(&keys, clip), heads(&values, clip)];
            mixed.extend(attend(parts, |head, scores| {
                let reach = MOST_FRAMES - length..MOST_FRAMES - 1 + length;
                let reach = self.distances.slice((head * size..(head + 1) * size, reach));
                let by_distance = multiply(asking.head(head), reach)?;
                let scale = (size as f32).sqrt().recip();
                let rows =
                    scores.chunks_exact_mut(length).zip(by_distance.chunks_exact(2 * length - 1));
                for (query, (scores, by_distance)) in rows.enumerate() {
                    for (score, extra) in scores.iter_mut().zip(&by_distance[length - 1 - query..])
                    {
                        *score = (*score + extra) * scale;
                    }
                }
                Ok(())
            })?);
        }
        matrix(self.output.apply(&mixed, Activation::Identity)?, width)
    }

    fn heads_of<'a>(&self, values: &'a [f32], rows: &Range<usize>) -> Heads<'a> {
        let width = self.content_bias.len();
        Heads { values: &values[rows.start * width..rows.end * width], width, count: self.heads }
    }
}

struct Convolution {
    norm: Norm,
    gate: Linear,
    /// `[kernel, width]`, with the batch normalisation folded in.
    taps: Vec<f32>,
    bias: Vec<f32>,
    output: Linear,
}

impl Convolution {
    fn load(weights: &Weights, block: &str) -> Result<Self> {
        let tensor = |name: &str| weights.tensor(&format!("{block}.conv.{name}"));
        let gain = (tensor("norm.weight")?
            / (tensor("norm.running_var")? + f64::from(EPSILON))?.sqrt()?)?;
        let taps = tensor("depthwise_conv.weight")?.squeeze(1)?.t()?.broadcast_mul(&gain)?;
        let bias = weights.bias(&format!("{block}.conv.depthwise_conv"), gain.dim(0)?)?;
        let centred = (Tensor::new(bias, gain.device())? - tensor("norm.running_mean")?)?;
        Ok(Self {
            norm: weights.norm(&format!("{block}.norm_conv"), EPSILON)?,
            gate: weights.linear(&format!("{block}.conv.pointwise_conv1"))?,
            taps: taps.flatten_all()?.to_vec1()?,
            bias: ((centred * gain)? + tensor("norm.bias")?)?.to_vec1()?,
            output: weights.linear(&format!("{block}.conv.pointwise_conv2"))?,
        })
    }

    fn forward(&self, input: &Tensor, clips: &[Range<usize>]) -> Result<Tensor> {
        let width = self.bias.len();
        let input = self.norm.forward(input)?;
        let mut gated = with_values(&input, |input| self.gate.apply(input, Activation::Identity))??;
        for row in gated.chunks_exact_mut(2 * width) {
            let (values, gates) = row.split_at_mut(width);
            rten_vecmath::Sigmoid {}.map_mut(gates);
            values.iter_mut().zip(gates).for_each(|(value, gate)| *value *= *gate);
        }
        let reach = self.taps.len() / width / 2;
        let mut mixed = self.bias.repeat(input.dim(0)?);
        vectorized(
            #[inline(always)]
            || {
                for clip in clips {
                    for row in clip.clone() {
                        let sum = &mut mixed[row * width..][..width];
                        for (tap, weights) in self.taps.chunks_exact(width).enumerate() {
                            if let Some(from) =
                                (row + tap).checked_sub(reach).filter(|from| clip.contains(from))
                            {
                                accumulate(sum, &gated[from * 2 * width..][..width], weights);
                            }
                        }
                    }
                }
            },
        );
        Activation::Silu.apply(&mut mixed);
        matrix(self.output.apply(&mixed, Activation::Identity)?, width)
    }
}

pub struct Block {
    before: FeedForward,
    attention: Attention,
    convolution: Convolution,
    after: FeedForward,
    norm: Norm,
}

impl Block {
    pub fn load(weights: &Weights, index: usize, distances: &[f32]) -> Result<Self> {
        let block = format!("encoder.layers.{index}");
        Ok(Self {
            before: FeedForward::load(weights, &block, 1)?,
            attention: Attention::load(weights, &block, distances)?,
            convolution: Convolution::load(weights, &block)?,
            after: FeedForward::load(weights, &block, 2)?,
            norm: weights.norm(&format!("{block}.norm_out"), EPSILON)?,
        })
    }

    /// `clips` has the rows of each.
    pub fn forward(&self, hidden: &Tensor, clips: &[Range<usize>]) -> Result<Tensor> {
        let hidden = self.before.forward(hidden)?;
        let hidden = residual(&hidden, &self.attention.forward(&hidden, clips)?, 1.0)?;
        let hidden = residual(&hidden, &self.convolution.forward(&hidden, clips)?, 1.0)?;
        self.norm.forward(&self.after.forward(&hidden)?)
    }
}
