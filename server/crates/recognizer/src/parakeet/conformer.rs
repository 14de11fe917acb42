//! One Conformer block: half a feed-forward step, attention, convolution, and the other half.

use std::ops::Range;

use candle_core::{Result, Tensor};
use rten_simd::SimdUnaryOp;

use crate::nn::{
    Activation, Heads, Linear, Norm, Weights, accumulate, attend, matrix, multiply, residual,
    vectorized, with_values,
};

const EPSILON: f32 = 1e-5;

/// What the blocks share for one batch.
pub struct Batch {
    /// The rows of each clip.
    pub clips: Vec<Range<usize>>,
    /// Sinusoids for the distances from the longest clip's last frame down to its negative.
    pub distances: Tensor,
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
    query: Linear,
    key: Linear,
    value: Linear,
    distance: Linear,
    output: Linear,
    content_bias: Vec<f32>,
    distance_bias: Vec<f32>,
    heads: usize,
}

impl Attention {
    fn load(weights: &Weights, block: &str) -> Result<Self> {
        let linear = |name: &str| weights.linear(&format!("{block}.self_attn.{name}_proj"));
        Ok(Self {
            norm: weights.norm(&format!("{block}.norm_self_att"), EPSILON)?,
            query: linear("q")?,
            key: linear("k")?,
            value: linear("v")?,
            distance: linear("relative_k")?,
            output: linear("o")?,
            content_bias: weights.values(&format!("{block}.self_attn.bias_u"))?,
            distance_bias: weights.values(&format!("{block}.self_attn.bias_v"))?,
            heads: weights.tensor(&format!("{block}.self_attn.bias_u"))?.dim(0)?,
        })
    }

    fn forward(&self, input: &Tensor, batch: &Batch) -> Result<Tensor> {
        let width = self.content_bias.len();
        let input = self.norm.forward(input)?;
        let project =
            |layer: &Linear, input| with_values(input, |x| layer.apply(x, Activation::Identity))?;
        let queries = project(&self.query, &input)?;
        let (keys, values) = (project(&self.key, &input)?, project(&self.value, &input)?);
        let distances = project(&self.distance, &batch.distances)?;
        let biased = |bias: &[f32]| {
            let mut sums = Vec::with_capacity(queries.len());
            for row in queries.chunks_exact(width) {
                sums.extend(row.iter().zip(bias).map(|(query, bias)| query + bias));
            }
            sums
        };
        let (by_content, by_distance) = (biased(&self.content_bias), biased(&self.distance_bias));
        let scale = ((width / self.heads) as f32).sqrt().recip();
        let zero = distances.len() / width / 2;

        let mut mixed = Vec::with_capacity(queries.len());
        for clip in &batch.clips {
            let length = clip.len();
            let heads = |values, rows: &Range<usize>| self.heads_of(values, rows);
            let reach = heads(&distances, &(zero + 1 - length..zero + length));
            let asking = heads(&by_distance, clip);
            let parts = [heads(&by_content, clip), heads(&keys, clip), heads(&values, clip)];
            mixed.extend(attend(parts, |head, scores| {
                let by_distance = multiply(asking.head(head), reach.head(head).transposed())?;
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

    fn forward(&self, input: &Tensor, batch: &Batch) -> Result<Tensor> {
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
                for clip in &batch.clips {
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
    pub fn load(weights: &Weights, index: usize) -> Result<Self> {
        let block = format!("encoder.layers.{index}");
        Ok(Self {
            before: FeedForward::load(weights, &block, 1)?,
            attention: Attention::load(weights, &block)?,
            convolution: Convolution::load(weights, &block)?,
            after: FeedForward::load(weights, &block, 2)?,
            norm: weights.norm(&format!("{block}.norm_out"), EPSILON)?,
        })
    }

    pub fn forward(&self, hidden: &Tensor, batch: &Batch) -> Result<Tensor> {
        let hidden = self.before.forward(hidden)?;
        let hidden = residual(&hidden, &self.attention.forward(&hidden, batch)?, 1.0)?;
        let hidden = residual(&hidden, &self.convolution.forward(&hidden, batch)?, 1.0)?;
        self.norm.forward(&self.after.forward(&hidden)?)
    }
}
