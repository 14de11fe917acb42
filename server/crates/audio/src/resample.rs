//! Streams any rate to [`RATE`] without shifting or shortening the audio.

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler as _};

use crate::RATE;

pub struct Resampler {
    /// Absent where the rate is already right.
    filter: Option<Fft<f32>>,
    rate: u32,
    channels: usize,
    pending: Vec<f32>,
    delay_left: usize,
    frames_in: u64,
    frames_out: u64,
}

impl Resampler {
    pub fn new(rate: u32, channels: usize) -> Self {
        let filter = (rate != RATE).then(|| {
            Fft::new(rate as usize, RATE as usize, 1024, channels, FixedSync::Both)
                .expect("both rates are positive")
        });
        Self {
            delay_left: filter.as_ref().map_or(0, Fft::output_delay),
            filter,
            rate,
            channels,
            pending: Vec::new(),
            frames_in: 0,
            frames_out: 0,
        }
    }

    pub fn push(&mut self, interleaved: &[f32]) -> Vec<f32> {
        self.frames_in += (interleaved.len() / self.channels) as u64;
        self.filter(interleaved)
    }

    /// The tail that the filter still holds.
    pub fn finish(mut self) -> Vec<f32> {
        let wanted = (self.frames_in * u64::from(RATE)).div_ceil(self.rate.into());
        let missing = wanted.saturating_sub(self.frames_out) as usize * self.channels;
        let silence = vec![0.0; 1024 * self.channels];
        let mut tail = Vec::new();
        while tail.len() < missing {
            tail.extend(self.filter(&silence));
        }
        tail.truncate(missing);
        tail
    }

    fn filter(&mut self, interleaved: &[f32]) -> Vec<f32> {
        let channels = self.channels;
        let mut output = Vec::new();
        match &mut self.filter {
            None => output.extend_from_slice(interleaved),
            Some(filter) => {
                self.pending.extend_from_slice(interleaved);
                let (taken, given) = (filter.input_frames_next(), filter.output_frames_next());
                let mut block = vec![0.0; given * channels];
                for chunk in self.pending.chunks_exact(taken * channels) {
                    let sized = "the buffers have the sizes that the filter asked for";
                    let from = InterleavedSlice::new(chunk, channels, taken).expect(sized);
                    let mut to =
                        InterleavedSlice::new_mut(&mut block, channels, given).expect(sized);
                    filter.process_into_buffer(&from, &mut to, None).expect(sized);
                    output.extend_from_slice(&block);
                }
                self.pending.drain(..self.pending.len() - self.pending.len() % (taken * channels));
            }
        }
        let delay = self.delay_left.min(output.len() / channels);
        self.delay_left -= delay;
        output.drain(..delay * channels);
        self.frames_out += (output.len() / channels) as u64;
        output
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tone_keeps_its_length_pitch_and_phase_at_any_rate() {
        let tone =
            |rate: u32, n: usize| (n as f32 * 440.0 * std::f32::consts::TAU / rate as f32).sin();
        for rate in [8_000, 11_025, 16_000, 22_050, 44_100, 48_000, 96_000] {
            let input: Vec<f32> = (0..rate as usize).map(|n| tone(rate, n)).collect();
            let mut resampler = Resampler::new(rate, 1);
            let mut output: Vec<f32> = input.chunks(777).flat_map(|c| resampler.push(c)).collect();
            output.extend(resampler.finish());
            assert_eq!(output.len(), RATE as usize, "at {rate} Hz");
            let worst =
                (500..15_500).map(|n| (output[n] - tone(RATE, n)).abs()).fold(0.0, f32::max);
            // A shift of one sample would make it 0.17.
            assert!(worst < 0.15, "off by {worst} at {rate} Hz");
        }
    }
}
