//! A linear layer with prepacked weights, in `f32` or in int8.

use candle_core::{Error, Result, Tensor};
use rayon::prelude::*;
use rten_gemm::{
    BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmUninitOptions, PackedBMatrix, QuantParams,
};
use rten_simd::SimdOp;
use rten_tensor::NdTensorView;
use rten_vecmath::MinMax;

use super::weights::quantize_matrix;
use super::{Activation, matrix, round_to_byte, vectorized, with_values};

/// Rows that one thread takes at a time outside the matrix product.
const ROWS_PER_TASK: usize = 32;

enum Packed {
    Float(PackedBMatrix<f32>),
    Int8 { weights: PackedBMatrix<i8>, scales: Vec<f32> },
}

pub struct Linear {
    packed: Packed,
    bias: Vec<f32>,
    inputs: usize,
}

impl Linear {
    /// `weights` is `[outputs, inputs]`, and `bias` has one value an output.
    pub fn float(weights: &[f32], bias: Vec<f32>) -> Self {
        let inputs = weights.len() / bias.len();
        let view = NdTensorView::from_data([bias.len(), inputs], weights);
        let packed = Packed::Float(GemmExecutor::<f32>::new().prepack_b(view.transposed()));
        Self { packed, bias, inputs }
    }

    /// `weights` is `[inputs, outputs]`, which packs fastest, with one scale an output.
    pub fn int8(weights: &[i8], scales: Vec<f32>, bias: Vec<f32>) -> Self {
        let inputs = weights.len() / bias.len();
        let view = NdTensorView::from_data([inputs, bias.len()], weights);
        let weights = GemmExecutor::<u8, i8, i32>::new().prepack_b(view);
        Self { packed: Packed::Int8 { weights, scales }, bias, inputs }
    }

    /// Like [`Self::float`], but converts the weights to int8 first.
    pub fn quantized(weights: &[f32], bias: Vec<f32>) -> Self {
        let (levels, scales) = quantize_matrix(weights, bias.len());
        Self::int8(&levels, scales, bias)
    }

    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    pub fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self.activated(input, Activation::Identity)
    }

    pub fn activated(&self, input: &Tensor, activation: Activation) -> Result<Tensor> {
        let output = with_values(input, |input| self.apply(input, activation))??;
        matrix(output, self.outputs())
    }

    pub fn apply(&self, input: &[f32], activation: Activation) -> Result<Vec<f32>> {
        match &self.packed {
            Packed::Float(weights) => self.apply_float(weights, input, activation),
            Packed::Int8 { weights, scales } => self.apply_int8(weights, scales, input, activation),
        }
    }

    fn apply_float(
        &self,
        weights: &PackedBMatrix<f32>,
        input: &[f32],
        activation: Activation,
    ) -> Result<Vec<f32>> {
        let rows = input.len() / self.inputs;
        let input = GemmInputA::Unpacked(NdTensorView::from_data([rows, self.inputs], input));
        let options =
            GemmUninitOptions { bias: Some(BiasVector::Row(&self.bias)), ..Default::default() };
        let mut output = product(rows * self.outputs(), input, weights, options)?;
        activation.apply(&mut output);
        Ok(output)
    }

    fn apply_int8(
        &self,
        weights: &PackedBMatrix<i8>,
        scales: &[f32],
        input: &[f32],
        activation: Activation,
    ) -> Result<Vec<f32>> {
        let (rows, width) = (input.len() / self.inputs, self.outputs());
        let (levels, steps, zero_points) = quantize_rows(input, self.inputs);
        let levels =
            GemmInputA::Unpacked(NdTensorView::from_data([rows, self.inputs], &levels[..]));
        let a_quant = Some(QuantParams { zero_point: &zero_points });
        let options = GemmUninitOptions { a_quant, ..Default::default() };
        let sums: Vec<i32> = product(rows * width, levels, weights, options)?;

        // Each sum turns into its float in place, which saves a pass over fresh memory.
        let mut output: Vec<f32> = bytemuck::cast_vec(sums);
        let tasks = output.par_chunks_mut(width).zip(steps).with_min_len(ROWS_PER_TASK);
        tasks.for_each(|(row, step)| {
            vectorized(
                #[inline(always)]
                || {
                    for ((value, scale), bias) in row.iter_mut().zip(scales).zip(&self.bias) {
                        *value = value.to_bits() as i32 as f32 * step * scale + bias;
                    }
                },
            );
            activation.apply(row);
        });
        Ok(output)
    }
}

fn product<A, B, Out>(
    length: usize,
    input: GemmInputA<A>,
    weights: &PackedBMatrix<B>,
    options: GemmUninitOptions<A, B, Out>,
) -> Result<Vec<Out>>
where
    A: rten_gemm::GemmInT,
    B: rten_gemm::GemmInT,
    Out: rten_gemm::GemmOutT,
    GemmExecutor<A, B, Out>: Default,
{
    let mut output = Vec::with_capacity(length);
    let room = &mut output.spare_capacity_mut()[..length];
    let product =
        GemmExecutor::new().gemm_uninit(room, input, GemmInputB::Packed(weights), options);
    product.map_err(Error::wrap)?;
    // SAFETY: `gemm_uninit` succeeded, so it has written all `length` values.
    unsafe { output.set_len(length) };
    Ok(output)
}

/// Maps each row onto 0 to 255 by its own range. Returns the levels, and each row's step and zero.
fn quantize_rows(input: &[f32], width: usize) -> (Vec<u8>, Vec<f32>, Vec<u8>) {
    let mut levels = vec![0; input.len()];
    let (steps, zero_points) = input
        .chunks_exact(width)
        .zip(levels.chunks_exact_mut(width))
        .map(|(row, levels)| {
            let (low, high) = MinMax::new(row).dispatch();
            let step = ((high.max(0.0) - low.min(0.0)) / 255.0).max(1e-12);
            let zero = (-low.min(0.0) / step).round() as u8;
            let (gain, shift) = (1.0 / step, f32::from(zero));
            vectorized(
                #[inline(always)]
                || {
                    for (level, value) in levels.iter_mut().zip(row) {
                        *level = round_to_byte((value * gain + shift).clamp(0.0, 255.0));
                    }
                },
            );
            (step, zero)
        })
        .unzip();
    (levels, steps, zero_points)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn int8_agrees_with_float_even_where_a_kernel_could_saturate() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (rows, inputs, outputs) in [(1, 64, 16), (7, 1030, 33), (70, 256, 100)] {
            // Large values of one sign are the worst case for 16-bit pair sums.
            let mut large = |n: usize| (0..n).map(|_| 0.8 + rng.f32() / 5.0).collect::<Vec<_>>();
            let (weights, input, bias) =
                (large(inputs * outputs), large(rows * inputs), large(outputs));
            let exact =
                Linear::float(&weights, bias.clone()).apply(&input, Activation::Silu).unwrap();
            let rough = Linear::quantized(&weights, bias).apply(&input, Activation::Silu).unwrap();
            assert_eq!(rough.len(), rows * outputs);
            assert!(exact.iter().zip(&rough).all(|(a, b)| (a - b).abs() < 0.005 * a));
        }
    }
}
