//! Three strided convolutions that turn 10 ms mel frames into 80 ms encoder frames.

use candle_core::Result;

use crate::nn::{Activation, Linear, Weights, accumulate, vectorized, with_values};

/// A 3 by 3 kernel for each channel, with stride 2 and padding 1.
struct Depthwise {
    /// `[9, channels]`
    taps: Vec<f32>,
    bias: Vec<f32>,
}

impl Depthwise {
    fn load(weights: &Weights, layer: &str) -> Result<Self> {
        let taps = weights.tensor(&format!("{layer}.weight"))?.flatten_from(1)?.t()?;
        Ok(Self {
            taps: taps.flatten_all()?.to_vec1()?,
            bias: weights.values(&format!("{layer}.bias"))?,
        })
    }

    /// Appends one output time step, from the three input steps around it. Each is
    /// `[bands, depth]`, where a depth of 1 feeds every channel.
    fn step(&self, inputs: [Option<&[f32]>; 3], bands: usize, output: &mut Vec<f32>) {
        let channels = self.bias.len();
        vectorized(
            #[inline(always)]
            || {
                for centre in (0..bands).step_by(2) {
                    let start = output.len();
                    output.extend_from_slice(&self.bias);
                    let sum = &mut output[start..];
                    for (tap, weights) in self.taps.chunks_exact(channels).enumerate() {
                        let band = (centre + tap % 3).checked_sub(1).filter(|&band| band < bands);
                        let (Some(input), Some(band)) = (inputs[tap / 3], band) else { continue };
                        if input.len() == bands {
                            let value = input[band];
                            sum.iter_mut()
                                .zip(weights)
                                .for_each(|(sum, weight)| *sum += value * weight);
                        } else {
                            accumulate(sum, &input[band * channels..][..channels], weights);
                        }
                    }
                }
            },
        );
    }

    fn forward(&self, input: &[f32], bands: usize) -> Vec<f32> {
        let steps: Vec<&[f32]> = input.chunks_exact(bands * self.bias.len()).collect();
        let mut output = Vec::new();
        for centre in (0..steps.len()).step_by(2) {
            self.step(around(&steps, centre), bands, &mut output);
        }
        output
    }
}

fn around<'a>(steps: &[&'a [f32]], centre: usize) -> [Option<&'a [f32]>; 3] {
    [centre.wrapping_sub(1), centre, centre + 1].map(|step| steps.get(step).copied())
}

pub struct Subsampling {
    depthwise: [Depthwise; 3],
    pointwise: [Linear; 2],
    output: Linear,
}

impl Subsampling {
    pub fn load(weights: &Weights, scale: f64) -> Result<Self> {
        let layer = |n: usize| format!("encoder.subsampling.layers.{n}");
        let depthwise = |n| Depthwise::load(weights, &layer(n));
        let pointwise = [weights.linear(&layer(3))?, weights.linear(&layer(6))?];

        // The checkpoint expects channels before bands; these kernels keep channels last.
        let matrix = (weights.tensor("encoder.subsampling.linear.weight")? * scale)?;
        let matrix =
            matrix.reshape((matrix.dim(0)?, pointwise[1].outputs(), ()))?.transpose(1, 2)?;
        let bias = (weights.tensor("encoder.subsampling.linear.bias")? * scale)?.to_vec1()?;
        let output = with_values(&matrix, |matrix| Linear::float(matrix, bias))?;
        Ok(Self { depthwise: [depthwise(0)?, depthwise(2)?, depthwise(5)?], pointwise, output })
    }

    pub fn forward(&self, mel: &[f32], bands: usize) -> Result<Vec<f32>> {
        let [first, second, third] = &self.depthwise;
        let mel: Vec<&[f32]> = mel.chunks_exact(bands).collect();
        // The first layer's output is 2 MB a second, so it is made just as the second needs it.
        let wide = |step: usize| {
            (2 * step < mel.len()).then(|| {
                let mut values = Vec::with_capacity(bands / 2 * first.bias.len());
                first.step(around(&mel, 2 * step), bands, &mut values);
                vectorized(|| Activation::Relu.apply(&mut values));
                values
            })
        };
        let (mut hidden, mut before) = (Vec::new(), None);
        for centre in (0..mel.len().div_ceil(2)).step_by(2) {
            let (middle, after) = (wide(centre), wide(centre + 1));
            second.step([&before, &middle, &after].map(Option::as_deref), bands / 2, &mut hidden);
            before = after;
        }
        let hidden = self.pointwise[0].apply(&hidden, Activation::Relu)?;
        let hidden =
            self.pointwise[1].apply(&third.forward(&hidden, bands / 4), Activation::Relu)?;
        self.output.apply(&hidden, Activation::Identity)
    }
}
