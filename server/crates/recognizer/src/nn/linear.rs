//! A linear layer with prepacked weights, in `f32` or in int8.

use candle_core::{Error, Result, Tensor};
use rayon::prelude::*;
use rten_gemm::{
    BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmUninitOptions, PackedAMatrix,
    PackedBMatrix, QuantParams,
};
use rten_tensor::NdTensorView;

use super::weights::quantize_matrix;
use super::{Activation, FLOAT_GEMM, INT8_GEMM, matrix, round_to_byte, vectorized, with_values};

/// Rows that one thread takes at a time outside the matrix product.
const ROWS_PER_TASK: usize = 32;
/// Values that are compared side by side in search of a row's range.
const LANES: usize = 32;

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
        let packed = Packed::Float(FLOAT_GEMM.with(|gemm| gemm.prepack_b(view.transposed())));
        Self { packed, bias, inputs }
    }

    /// `weights` is `[inputs, outputs]`, which packs fastest, with one scale an output.
    pub fn int8(weights: &[i8], scales: Vec<f32>, bias: Vec<f32>) -> Self {
        let inputs = weights.len() / bias.len();
        let view = NdTensorView::from_data([inputs, bias.len()], weights);
        let weights = INT8_GEMM.with(|gemm| gemm.prepack_b(view));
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
        let [output] = Self::apply_each([self], input, activation)?;
        Ok(output)
    }

    /// Several layers on one input, which is converted to int8 only once.
    pub fn apply_each<const N: usize>(
        layers: [&Self; N],
        input: &[f32],
        activation: Activation,
    ) -> Result<[Vec<f32>; N]> {
        let (mut levels, mut outputs) = (None, [const { Vec::new() }; N]);
        for (layer, output) in layers.into_iter().zip(&mut outputs) {
            *output = match &layer.packed {
                Packed::Float(weights) => layer.apply_float(weights, input, activation)?,
                Packed::Int8 { weights, scales } => {
                    let levels = levels.get_or_insert_with(|| Levels::of(input, layer.inputs));
                    layer.apply_int8(weights, scales, levels, activation)?
                }
            };
        }
        Ok(outputs)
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
        let mut output = FLOAT_GEMM
            .with(|gemm| product(gemm, rows * self.outputs(), input, weights, options))?;
        activation.apply(&mut output);
        Ok(output)
    }

    fn apply_int8(
        &self,
        weights: &PackedBMatrix<i8>,
        scales: &[f32],
        Levels { packed, steps }: &Levels,
        activation: Activation,
    ) -> Result<Vec<f32>> {
        let (input, width) = (GemmInputA::Packed(packed), self.outputs());
        let sums = INT8_GEMM
            .with(|gemm| product(gemm, steps.len() * width, input, weights, Default::default()))?;

        // Each sum turns into its float in place, which saves a pass over fresh memory.
        let mut output: Vec<f32> = bytemuck::cast_vec(sums);
        let tasks = output.par_chunks_mut(width).zip(steps).with_min_len(ROWS_PER_TASK);
        tasks.for_each(|(row, step)| {
            vectorized(
                #[inline(always)]
                || {
                    // Read through a reference, it would keep the loop from vectorising.
                    let step = *step;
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
    gemm: &GemmExecutor<A, B, Out>,
    length: usize,
    input: GemmInputA<A>,
    weights: &PackedBMatrix<B>,
    options: GemmUninitOptions<A, B, Out>,
) -> Result<Vec<Out>>
where
    A: rten_gemm::GemmInT,
    B: rten_gemm::GemmInT,
    Out: rten_gemm::GemmOutT,
{
    let mut output = Vec::with_capacity(length);
    let room = &mut output.spare_capacity_mut()[..length];
    gemm.gemm_uninit(room, input, GemmInputB::Packed(weights), options).map_err(Error::wrap)?;
    // SAFETY: `gemm_uninit` succeeded, so it has written all `length` values.
    unsafe { output.set_len(length) };
    Ok(output)
}

/// Rows mapped onto 0 to 255, each by its own range. Unless they are packed beforehand, a product
/// packs them again for each block of columns.
struct Levels {
    packed: PackedAMatrix<u8>,
    steps: Vec<f32>,
}

impl Levels {
    fn of(input: &[f32], width: usize) -> Self {
        let mut levels = vec![0; input.len()];
        let rows = input.chunks_exact(width).zip(levels.chunks_exact_mut(width));
        let (steps, zero_point): (Vec<f32>, Vec<u8>) = rows
            .map(|(row, levels)| {
                vectorized(
                    #[inline(always)]
                    || quantize_row(row, levels),
                )
            })
            .unzip();
        let levels = NdTensorView::from_data([steps.len(), width], &levels[..]);
        let packed = INT8_GEMM
            .with(|gemm| gemm.prepack_a_quantized(levels, QuantParams { zero_point: &zero_point }));
        Self { packed: packed.expect("each row has a zero point"), steps }
    }
}

/// Returns the row's step and its zero.
#[inline(always)]
fn quantize_row(row: &[f32], levels: &mut [u8]) -> (f32, u8) {
    // Unlike `min` and `max`, plain comparisons are one instruction each.
    let (lower, higher) = (|a, b| if a < b { a } else { b }, |a, b| if a > b { a } else { b });
    let (mut lows, mut highs) = ([0.0_f32; LANES], [0.0_f32; LANES]);
    let (blocks, rest) = row.as_chunks::<LANES>();
    for block in blocks {
        for lane in 0..LANES {
            lows[lane] = lower(lows[lane], block[lane]);
            highs[lane] = higher(highs[lane], block[lane]);
        }
    }
    let low = lows.iter().chain(rest).copied().fold(0.0, lower);
    let high = highs.iter().chain(rest).copied().fold(0.0, higher);
    let step = ((high - low) / 255.0).max(1e-12);
    let zero = (-low / step).round() as u8;
    let (gain, shift) = (1.0 / step, f32::from(zero));
    for (level, value) in levels.iter_mut().zip(row) {
        *level = round_to_byte((value * gain + shift).clamp(0.0, 255.0));
    }
    (step, zero)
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
