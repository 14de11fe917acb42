//! The plain transformer layer of BERT and wav2vec2.

use candle_core::{Result, Tensor};

use super::{Activation, Heads, Linear, Norm, attend, matrix, residual, with_values};

pub struct EncoderLayer {
    /// Query, key and value.
    pub inputs: [Linear; 3],
    pub output: Linear,
    pub attention_norm: Norm,
    pub expand: Linear,
    pub project: Linear,
    pub output_norm: Norm,
    pub heads: usize,
    /// Whether each step normalises its input, not its sum.
    pub norm_first: bool,
}

impl EncoderLayer {
    /// Transforms one sequence.
    pub fn forward(&self, hidden: &Tensor) -> Result<Tensor> {
        let hidden = self.step(hidden, &self.attention_norm, |input| self.attention(input))?;
        self.step(&hidden, &self.output_norm, |input| {
            self.project.forward(&self.expand.activated(input, Activation::Gelu)?)
        })
    }

    fn step(
        &self,
        hidden: &Tensor,
        norm: &Norm,
        change: impl Fn(&Tensor) -> Result<Tensor>,
    ) -> Result<Tensor> {
        if self.norm_first {
            residual(hidden, &change(&norm.forward(hidden)?)?, 1.0)
        } else {
            norm.forward(&residual(hidden, &change(hidden)?, 1.0)?)
        }
    }

    fn attention(&self, input: &Tensor) -> Result<Tensor> {
        let width = self.output.outputs();
        let parts = with_values(input, |input| {
            Linear::apply_each(self.inputs.each_ref(), input, Activation::Identity)
        })??;
        let scale = ((width / self.heads) as f32).sqrt().recip();
        let parts = parts.each_ref().map(|values| Heads { values, width, count: self.heads });
        let mixed = attend(parts, |_, scores| {
            scores.iter_mut().for_each(|score| *score *= scale);
            Ok(())
        })?;
        matrix(self.output.apply(&mixed, Activation::Identity)?, width)
    }
}
