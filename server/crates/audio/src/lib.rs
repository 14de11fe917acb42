//! Decodes recordings into the one form that the models and the player share: 16-bit samples at 16 kHz.

mod decode;
mod degrade;
mod opus;
mod resample;

use std::io::Cursor;
use std::ops::Range;

pub use decode::{Decoder, Recording};
pub use degrade::degrade;

/// Samples a second, in all decoded audio.
pub const RATE: u32 = 16_000;
pub const MAX_CLIP_SECONDS: f64 = 30.0 * 60.0;
pub const MAX_RECORDING_SECONDS: f64 = 6.0 * 3600.0;
pub const MAX_CHANNELS: usize = 8;
/// File name endings that mark audio in a folder.
pub const EXTENSIONS: &[&str] = &[
    "aac", "aif", "aifc", "aiff", "flac", "m4a", "mka", "mp3", "mp4", "oga", "ogg", "opus", "wav",
    "webm",
];

/// Manifests round their times. A clip that ends within this of its recording's end ends there.
const END_SLACK_SECONDS: Range<f64> = -0.02..0.5;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not audio in a format that htec reads ({0})")]
    Unsupported(String),
    #[error("the audio is damaged or cut off ({0})")]
    Damaged(String),
    #[error("it holds no audio")]
    Empty,
    #[error("the recording is longer than {} hours", MAX_RECORDING_SECONDS / 3600.0)]
    TooLong,
    #[error("{0}")]
    Span(String),
}

/// The part of a recording that a clip covers, in seconds. No channel means a mix of all.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Span {
    pub offset: f64,
    pub duration: Option<f64>,
    pub channel: Option<u16>,
}

impl Span {
    /// The frames covered in a recording of `length` frames.
    pub fn frames(&self, length: u64, channels: u16) -> Result<Range<u64>, Error> {
        let total = seconds(length);
        let end = self.duration.map_or(total, |duration| self.offset + duration);
        let refuse = |reason: String| Err(Error::Span(reason));
        if let Some(channel) = self.channel.filter(|&channel| channel >= channels) {
            return refuse(format!(
                "there is no channel {channel}: the recording has {channels}, counted from 0"
            ));
        }
        if self.offset < 0.0 || self.duration.is_some_and(|duration| duration <= 0.0) {
            return refuse("the offset is negative or the duration is not positive".into());
        }
        let frame = |time: f64| ((time * f64::from(RATE)).round() as u64).min(length);
        let frames = frame(self.offset)..if end - total > END_SLACK_SECONDS.start {
            length
        } else {
            frame(end)
        };
        if frames.is_empty() || end - total > END_SLACK_SECONDS.end {
            return refuse(format!(
                "the clip ({:.2} to {end:.2} s) lies outside the recording ({total:.2} s)",
                self.offset
            ));
        }
        if seconds(frames.end - frames.start) > MAX_CLIP_SECONDS {
            return refuse(format!(
                "a clip lasts at most {} minutes: cut it with offset and duration",
                MAX_CLIP_SECONDS / 60.0
            ));
        }
        Ok(frames)
    }
}

pub fn seconds(frames: u64) -> f64 {
    frames as f64 / f64::from(RATE)
}

/// One channel of interleaved samples, or the mean of all.
pub fn mono(interleaved: &[i16], channels: u16, channel: Option<u16>) -> Vec<i16> {
    let frames = interleaved.chunks_exact(channels.into());
    match channel {
        Some(channel) => frames.map(|frame| frame[usize::from(channel)]).collect(),
        None => frames
            .map(|frame| frame.iter().map(|&sample| i32::from(sample)).sum::<i32>())
            .map(|sum| (sum / i32::from(channels)) as i16)
            .collect(),
    }
}

/// Mono samples as a WAV file.
pub fn wav(samples: &[i16]) -> Vec<u8> {
    let spec = hound::WavSpec {
        channels: 1,
        sample_rate: RATE,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut file = Cursor::new(Vec::new());
    let mut write = || {
        let mut wav = hound::WavWriter::new(&mut file, spec)?;
        let mut block = wav.get_i16_writer(samples.len() as u32);
        samples.iter().for_each(|&sample| block.write_sample(sample));
        block.flush()?;
        wav.finalize()
    };
    write().expect("writing to memory does not fail");
    file.into_inner()
}

/// Samples as little-endian bytes, the form in which they are stored.
pub fn to_bytes(samples: &[i16]) -> Vec<u8> {
    samples.iter().flat_map(|sample| sample.to_le_bytes()).collect()
}

pub fn from_bytes(bytes: &[u8]) -> Vec<i16> {
    bytes.as_chunks().0.iter().map(|&sample| i16::from_le_bytes(sample)).collect()
}

/// The loudest sample in each of at most `count` equal stretches.
pub fn peaks(samples: &[i16], count: usize) -> Vec<u16> {
    let count = count.min(samples.len());
    let stretch = |n: usize| &samples[n * samples.len() / count..(n + 1) * samples.len() / count];
    (0..count)
        .map(|n| stretch(n).iter().map(|sample| sample.unsigned_abs()).max().unwrap_or(0))
        .collect()
}
