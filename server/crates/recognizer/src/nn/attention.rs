//! Multi-head attention over one sequence, with the scores open to the caller.

use candle_core::{Error, Result};
use rayon::prelude::*;
use rten_gemm::{GemmInputA, GemmInputB, GemmOptions};
use rten_simd::SimdOp;
use rten_tensor::{NdTensorView, prelude::*};
use rten_vecmath::Softmax;

use super::FLOAT_GEMM;

/// Rows of `count` heads side by side.
#[derive(Clone, Copy)]
pub struct Heads<'a> {
    pub values: &'a [f32],
    pub width: usize,
    pub count: usize,
}

impl<'a> Heads<'a> {
    pub fn rows(&self) -> usize {
        self.values.len() / self.width
    }

    /// One head as `[rows, size]`.
    pub fn head(&self, head: usize) -> NdTensorView<'a, f32, 2> {
        let size = self.width / self.count;
        NdTensorView::from_data([self.rows(), self.width], self.values)
            .slice((.., head * size..(head + 1) * size))
    }
}

pub fn multiply(left: NdTensorView<f32, 2>, right: NdTensorView<f32, 2>) -> Result<Vec<f32>> {
    let mut output = vec![0.0; left.size(0) * right.size(1)];
    let (left, right) = (GemmInputA::Unpacked(left), GemmInputB::Unpacked(right));
    FLOAT_GEMM
        .with(|gemm| gemm.gemm(&mut output, left, right, GemmOptions::default()))
        .map_err(Error::wrap)?;
    Ok(output)
}

/// `adjust` gets each head's `[queries, keys]` dot products, to scale, bias or mask them.
pub fn attend(
    [queries, keys, values]: [Heads; 3],
    adjust: impl Fn(usize, &mut [f32]) -> Result<()> + Sync,
) -> Result<Vec<f32>> {
    let one_head = |head| {
        let mut scores = multiply(queries.head(head), keys.head(head).transposed())?;
        adjust(head, &mut scores)?;
        for row in scores.chunks_exact_mut(keys.rows()) {
            Softmax::new_mut(row).dispatch();
        }
        multiply(
            NdTensorView::from_data([queries.rows(), keys.rows()], &scores[..]),
            values.head(head),
        )
    };
    // Handing a short sequence's heads to other threads costs more than it saves.
    let together = if queries.rows() < 64 { queries.count } else { 1 };
    let heads = (0..queries.count).into_par_iter().with_min_len(together).map(one_head);
    let heads: Vec<Vec<f32>> = heads.collect::<Result<_>>()?;
    let size = values.width / values.count;
    let mut output = Vec::with_capacity(queries.rows() * values.width);
    for row in 0..queries.rows() {
        heads.iter().for_each(|head| output.extend_from_slice(&head[row * size..][..size]));
    }
    Ok(output)
}
