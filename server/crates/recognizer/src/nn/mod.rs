//! Inference kernels behind candle tensors, shared by every pretrained network in htec.
//!
//! Activations are `[rows, width]` in `f32`. A batch is its sequences one after another,
//! so nothing is padded, and a result never depends on what else is in the batch.

mod attention;
mod encoder;
mod linear;
mod norm;
mod weights;

use std::ops::Range;

use candle_core::{Device, Result, Storage, Tensor, bail};
use rten_gemm::GemmExecutor;
use rten_simd::{Isa, SimdOp, SimdUnaryOp};

pub use attention::{Heads, attend, multiply};
pub use encoder::EncoderLayer;
pub use linear::Linear;
pub use norm::Norm;
pub use weights::{Weights, quantize};

thread_local! {
    // Making one runs `cpuid`, which takes tens of microseconds in a virtual machine.
    static FLOAT_GEMM: GemmExecutor<f32> = GemmExecutor::new();
    static INT8_GEMM: GemmExecutor<u8, i8, i32> = GemmExecutor::new();
}

#[derive(Clone, Copy)]
pub enum Activation {
    Identity,
    Relu,
    Gelu,
    Silu,
}

impl Activation {
    #[inline(always)]
    pub fn apply(self, values: &mut [f32]) {
        match self {
            Self::Identity => {}
            Self::Relu => values.iter_mut().for_each(|value| *value = value.max(0.0)),
            Self::Gelu => rten_vecmath::Gelu {}.map_mut(values),
            Self::Silu => rten_vecmath::Silu {}.map_mut(values),
        }
    }
}

/// Lends a tensor's values to a kernel without copying them.
pub fn with_values<R>(tensor: &Tensor, kernel: impl FnOnce(&[f32]) -> R) -> Result<R> {
    let tensor = tensor.contiguous()?;
    let (storage, layout) = tensor.storage_and_layout();
    let Storage::Cpu(storage) = &*storage else { bail!("the kernels run on the CPU") };
    Ok(kernel(&storage.as_slice()?[layout.start_offset()..][..tensor.elem_count()]))
}

pub fn matrix(values: Vec<f32>, width: usize) -> Result<Tensor> {
    let rows = values.len() / width;
    Tensor::from_vec(values, (rows, width), &Device::Cpu)
}

pub fn log_softmax(values: &mut [f32]) {
    rten_vecmath::LogSoftmax::new_mut(values).dispatch();
}

/// The rows of each sequence in a batch, given their lengths.
pub fn consecutive(lengths: impl IntoIterator<Item = usize>) -> Vec<Range<usize>> {
    let mut end = 0;
    let place = |length| {
        end += length;
        end - length..end
    };
    lengths.into_iter().map(place).collect()
}

/// Runs plain loops with the widest vector instructions that this processor has.
#[inline(always)]
pub fn vectorized<R>(loops: impl FnOnce() -> R) -> R {
    struct Loops<F>(F);
    impl<R, F: FnOnce() -> R> SimdOp for Loops<F> {
        type Output = R;
        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> R {
            self.0()
        }
    }
    Loops(loops).dispatch()
}

/// The low byte of the nearest integer. Unlike `round` and `as`, this vectorises: adding 1.5 * 2^23
/// leaves the integer in the last bits of the float.
#[inline(always)]
fn round_to_byte(value: f32) -> u8 {
    (value + 12_582_912.0).to_bits() as u8
}

/// `hidden + weight * change`. candle's own sum wakes a pool of spinning threads, which
/// takes time from the other clips and from typing.
pub fn residual(hidden: &Tensor, change: &Tensor, weight: f32) -> Result<Tensor> {
    let sums = with_values(hidden, |hidden| {
        with_values(change, |change| {
            hidden.iter().zip(change).map(|(a, b)| a + weight * b).collect()
        })
    })??;
    matrix(sums, hidden.dim(1)?)
}

/// `sum += values * weights`, element by element: one tap of a depthwise convolution.
#[inline(always)]
pub fn accumulate(sum: &mut [f32], values: &[f32], weights: &[f32]) {
    for ((sum, value), weight) in sum.iter_mut().zip(values).zip(weights) {
        *sum += value * weight;
    }
}
