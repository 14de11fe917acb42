//! Log-mel features, as `ParakeetFeatureExtractor` in `transformers` makes them.

use std::f64::consts::TAU;
use std::sync::Arc;

use audio::RATE;
use realfft::{RealFftPlanner, RealToComplex};

pub const HOP: usize = 160;
const WINDOW: usize = 400;
const FFT: usize = 512;
const PRE_EMPHASIS: f32 = 0.97;
const LOG_GUARD: f32 = 1.0 / (1 << 24) as f32;

pub struct Mel {
    fft: Arc<dyn RealToComplex<f32>>,
    window: Vec<f32>,
    /// Each band's first frequency bin, and its weights from there.
    bands: Vec<(usize, Vec<f32>)>,
}

impl Mel {
    pub fn new(bands: usize) -> Self {
        let hann = |n: usize| (0.5 - 0.5 * (TAU * n as f64 / (WINDOW - 1) as f64).cos()) as f32;
        Self {
            fft: RealFftPlanner::new().plan_fft_forward(FFT),
            window: (0..WINDOW).map(hann).collect(),
            bands: slaney_bands(bands),
        }
    }

    pub fn bands(&self) -> usize {
        self.bands.len()
    }

    /// `[frames, bands]`, each band normalised over the clip.
    pub fn features(&self, samples: &[f32]) -> Vec<f32> {
        let mut padded = vec![0.0; WINDOW / 2];
        padded.push(samples[0]);
        padded.extend(samples.windows(2).map(|pair| pair[1] - PRE_EMPHASIS * pair[0]));
        padded.extend([0.0; WINDOW / 2]);

        let (mut frame, mut spectrum) = (self.fft.make_input_vec(), self.fft.make_output_vec());
        let mut scratch = self.fft.make_scratch_vec();
        let mut features = Vec::new();
        for piece in padded.windows(WINDOW).step_by(HOP).take(samples.len() / HOP) {
            frame.fill(0.0);
            crate::nn::accumulate(&mut frame, piece, &self.window);
            self.fft
                .process_with_scratch(&mut frame, &mut spectrum, &mut scratch)
                .expect("the plan made these buffers");
            features.extend(self.bands.iter().map(|(first, weights)| {
                let bins = spectrum[*first..].iter().zip(weights);
                (bins.map(|(bin, weight)| bin.norm_sqr() * weight).sum::<f32>() + LOG_GUARD).ln()
            }));
        }
        for band in 0..self.bands() {
            let column =
                || features[band..].iter().step_by(self.bands()).map(|&value| f64::from(value));
            let count = column().len() as f64;
            let mean = column().sum::<f64>() / count;
            let deviation =
                (column().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt();
            for value in features[band..].iter_mut().step_by(self.bands()) {
                *value = ((f64::from(*value) - mean) / (deviation + 1e-5)) as f32;
            }
        }
        features
    }
}

/// Triangles of equal area on Slaney's scale, which is linear below 1 kHz and logarithmic above.
fn slaney_bands(count: usize) -> Vec<(usize, Vec<f32>)> {
    let (nyquist, step) = (f64::from(RATE) / 2.0, 6.4_f64.ln() / 27.0);
    let top = 15.0 + (nyquist / 1000.0).ln() / step;
    let edge = |n: usize| match top * n as f64 / (count + 1) as f64 {
        mel if mel < 15.0 => mel * 200.0 / 3.0,
        mel => 1000.0 * (step * (mel - 15.0)).exp(),
    };
    let band = |n| {
        let (low, centre, high) = (edge(n), edge(n + 1), edge(n + 2));
        let weight = |bin: usize| {
            let hertz = bin as f64 * f64::from(RATE) / FFT as f64;
            let height = ((hertz - low) / (centre - low)).min((high - hertz) / (high - centre));
            (height * 2.0 / (high - low)) as f32
        };
        let first = (0..=FFT / 2).find(|&bin| weight(bin) > 0.0).unwrap_or(0);
        (first, (first..=FFT / 2).map(weight).take_while(|&weight| weight > 0.0).collect())
    };
    (0..count).map(band).collect()
}
