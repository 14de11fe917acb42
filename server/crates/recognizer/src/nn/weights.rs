//! Reads safetensors checkpoints, and converts their large matrices to int8.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Result, Tensor};
use rayon::prelude::*;

use super::{Linear, Norm};

pub struct Weights(MmapedSafetensors, PathBuf);

impl Weights {
    pub fn open(path: &Path) -> Result<Self> {
        // SAFETY: checkpoints are put in place by renaming, and never written again.
        Ok(Self(unsafe { MmapedSafetensors::new(path)? }, path.into()))
    }

    /// Another mapping of the file. What is read through it leaves memory when it is dropped.
    pub fn reopen(&self) -> Result<Self> {
        Self::open(&self.1)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.get(name).is_ok()
    }

    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        self.0.load(name, &Device::Cpu)?.to_dtype(DType::F32)
    }

    pub fn values(&self, name: &str) -> Result<Vec<f32>> {
        self.tensor(name)?.flatten_all()?.to_vec1()
    }

    /// The layer's bias, or zeros where it has none.
    pub fn bias(&self, layer: &str, outputs: usize) -> Result<Vec<f32>> {
        let name = format!("{layer}.bias");
        if self.has(&name) { self.values(&name) } else { Ok(vec![0.0; outputs]) }
    }

    /// A linear layer or pointwise convolution, in int8 if the checkpoint holds it so.
    pub fn linear(&self, layer: &str) -> Result<Linear> {
        let name = format!("{layer}.weight");
        if self.has(&format!("{name}.scales")) {
            let scales = self.values(&format!("{name}.scales"))?;
            let bias = self.bias(layer, scales.len())?;
            return Ok(Linear::int8(bytemuck::cast_slice(self.0.get(&name)?.data()), scales, bias));
        }
        let outputs = self.0.get(&name)?.shape()[0];
        Ok(Linear::float(&self.values(&name)?, self.bias(layer, outputs)?))
    }

    /// A linear layer of a small model, which converts to int8 quickly enough to do so at each start.
    pub fn quantized(&self, layer: &str) -> Result<Linear> {
        let weights = self.tensor(&format!("{layer}.weight"))?;
        let bias = self.bias(layer, weights.dim(0)?)?;
        super::with_values(&weights, |weights| Linear::quantized(weights, bias))
    }

    pub fn norm(&self, layer: &str, epsilon: f32) -> Result<Norm> {
        let bias = format!("{layer}.bias");
        Ok(Norm {
            weight: self.values(&format!("{layer}.weight"))?,
            bias: self.has(&bias).then(|| self.values(&bias)).transpose()?,
            epsilon,
        })
    }
}

/// Writes a copy of a checkpoint in which the matrices that `chosen` names are int8.
pub fn quantize(source: &Path, target: &Path, chosen: impl Fn(&str) -> bool + Sync) -> Result<()> {
    let weights = Weights::open(source)?;
    let names: Vec<String> = weights.0.tensors().into_iter().map(|(name, _)| name).collect();
    let convert = |name: String| {
        let tensor = weights.tensor(&name)?;
        let is_matrix = matches!(tensor.dims(), [_, _] | [_, _, 1]) && name.ends_with(".weight");
        if !(is_matrix && chosen(&name)) {
            return Ok(vec![(name, tensor)]);
        }
        let (outputs, inputs) = (tensor.dim(0)?, tensor.dim(1)?);
        let (levels, scales) =
            super::with_values(&tensor, |values| quantize_matrix(values, outputs))?;
        // candle has no signed bytes, so the file holds their bits.
        let levels = Tensor::from_vec(
            bytemuck::cast_vec::<i8, u8>(levels),
            (inputs, outputs),
            &Device::Cpu,
        )?;
        Ok(vec![(format!("{name}.scales"), Tensor::new(scales, &Device::Cpu)?), (name, levels)])
    };
    let converted: Vec<_> = names.into_par_iter().map(convert).collect::<Result<_>>()?;
    let converted: HashMap<String, Tensor> = converted.into_iter().flatten().collect();

    let folder = target.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let partial = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
    candle_core::safetensors::save(&converted, &partial)?;
    std::fs::File::open(&partial)?.sync_all()?;
    Ok(partial.persist(target).map_err(|failure| failure.error)?)
}

/// Turns `[outputs, inputs]` floats into `[inputs, outputs]` levels and a scale for each output.
///
/// Without VNNI, x86 adds each two neighbouring products in 16 bits. Scaling so that two
/// neighbouring weights sum to at most 128 rules out saturation, keeps more precision than 7-bit
/// weights, and gives the same sums on every processor.
pub(super) fn quantize_matrix(weights: &[f32], outputs: usize) -> (Vec<i8>, Vec<f32>) {
    let inputs = weights.len() / outputs;
    let reach = |pair: &[f32]| {
        pair.iter().fold(pair.iter().sum::<f32>().abs(), |most, w| most.max(w.abs()))
    };
    let scales: Vec<f32> = weights
        .chunks_exact(inputs)
        .map(|row| row.chunks(2).map(reach).fold(1e-12, f32::max) / 127.0)
        .collect();
    let mut levels = vec![0; weights.len()];
    // Transposing a few outputs at a time stays within the cache.
    for first in (0..outputs).step_by(16) {
        for input in 0..inputs {
            for output in first..outputs.min(first + 16) {
                levels[input * outputs + output] =
                    super::round_to_byte(weights[output * inputs + input] / scales[output]) as i8;
            }
        }
    }
    (levels, scales)
}
