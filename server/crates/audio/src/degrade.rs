//! Makes speech harder to recognise, to give training more of the recogniser's errors.

use std::f32::consts::{FRAC_1_SQRT_2, TAU};

use crate::RATE;

const TELEPHONE_BAND_HERTZ: [f32; 2] = [300.0, 3400.0];

/// Mixes in other `voices`, together `decibels` below the speech, and keeps the telephone band.
pub fn degrade(speech: &[i16], voices: &[Vec<i16>], decibels: f32) -> Vec<i16> {
    let loudness = |samples: &[i16]| {
        (samples.iter().map(|&x| f32::from(x).powi(2)).sum::<f32>() / samples.len() as f32)
            .sqrt()
            .max(1.0)
    };
    let each = loudness(speech) * 10_f32.powf(-decibels / 20.0) / (voices.len() as f32).sqrt();
    let mut mixed: Vec<f32> = speech.iter().map(|&sample| sample.into()).collect();
    for voice in voices {
        let gain = each / loudness(voice);
        // From its middle, since a clip tends to start with silence.
        let babble = voice.iter().cycle().skip(voice.len() / 2);
        mixed.iter_mut().zip(babble).for_each(|(sum, &sample)| *sum += gain * f32::from(sample));
    }
    butterworth(&mut mixed, TELEPHONE_BAND_HERTZ[0], -1.0);
    butterworth(&mut mixed, TELEPHONE_BAND_HERTZ[1], 1.0);
    mixed.into_iter().map(|sample| sample as i16).collect()
}

/// A second-order low pass, or with a `sign` of -1 a high pass.
fn butterworth(samples: &mut [f32], hertz: f32, sign: f32) {
    let (sine, cosine) = (TAU * hertz / RATE as f32).sin_cos();
    let (damping, edge) = (sine * FRAC_1_SQRT_2, (1.0 - sign * cosine) / 2.0);
    let (mut inputs, mut outputs) = ([0.0; 2], [0.0; 2]);
    for sample in samples {
        let fed = edge * (*sample + 2.0 * sign * inputs[0] + inputs[1]);
        let output =
            (fed + 2.0 * cosine * outputs[0] - (1.0 - damping) * outputs[1]) / (1.0 + damping);
        (inputs, outputs) = ([*sample, inputs[0]], [output, outputs[0]]);
        *sample = output;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_telephone_band_passes_and_voices_come_in_at_their_level() {
        let tone = |hertz: f32| {
            (0..RATE)
                .map(|n| (1e4 * (TAU * hertz * n as f32 / RATE as f32).sin()) as i16)
                .collect::<Vec<_>>()
        };
        let peak = |samples: Vec<i16>| {
            samples[samples.len() / 2..].iter().map(|sample| sample.unsigned_abs()).max().unwrap()
        };
        assert!(peak(degrade(&tone(1_100.0), &[], 0.0)) > 9_500);
        assert!(
            peak(degrade(&tone(50.0), &[], 0.0)) < 500
                && peak(degrade(&tone(7_000.0), &[], 0.0)) < 500
        );
        assert!((900..1_400).contains(&peak(degrade(&tone(50.0), &[tone(1_100.0)], 20.0))));
    }
}
