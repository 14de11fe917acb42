//! Layer normalisation over each row.

use candle_core::{Result, Tensor};
use rten_simd::SimdOp;
use rten_vecmath::{ExtendInit, Normalize, NormalizeOptions, Sum, SumSquareSub};

use super::{matrix, with_values};

pub struct Norm {
    pub weight: Vec<f32>,
    /// Without a bias this is RMS normalisation, which does not centre.
    pub bias: Option<Vec<f32>>,
    pub epsilon: f32,
}

impl Norm {
    pub fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let width = self.weight.len();
        let mut output = Vec::with_capacity(input.elem_count());
        with_values(input, |input| {
            for row in input.chunks_exact(width) {
                let mean = match self.bias {
                    Some(_) => Sum::new(row).dispatch() / width as f32,
                    None => 0.0,
                };
                let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
                let options = || NormalizeOptions {
                    pre_scale_bias: mean,
                    scale: 1.0 / (variance + self.epsilon).sqrt(),
                    element_scale: Some(&self.weight),
                    bias: 0.0,
                    element_bias: self.bias.as_deref(),
                };
                output.extend_init(|room| {
                    Normalize::new(row, &mut room[..width], options()).dispatch()
                });
            }
        })?;
        matrix(output, width)
    }
}
