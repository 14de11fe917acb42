//! Decodes recordings into the one form that the models and the player share: 16-bit samples at 16 kHz.

mod decode;
mod degrade;
mod opus;
mod resample;
mod segment;
mod sphere;

use std::ops::Range;

pub use decode::{Decoder, Recording};
pub use degrade::degrade;
pub use segment::segments;

/// Samples a second, in all decoded audio.
pub const RATE: u32 = 16_000;
pub const PEAKS_A_SECOND: u32 = 100;
pub const MAX_CLIP_SECONDS: f64 = 30.0 * 60.0;
pub const MAX_RECORDING_SECONDS: f64 = 6.0 * 3600.0;
pub const MAX_CHANNELS: usize = 8;
/// File name endings that mark audio in a folder.
pub const EXTENSIONS: &[&str] = &[
    "aac", "aif", "aifc", "aiff", "flac", "m4a", "mka", "mp3", "mp4", "oga", "ogg", "opus", "sph",
    "wav", "webm",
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
    #[error("it is silent throughout")]
    Silent,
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
    pub fn stretch(&self, length: u64, channels: u16) -> Result<Range<u64>, Error> {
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
        Ok(frames)
    }

    /// Like [`Self::stretch`], for what is to be one clip.
    pub fn frames(&self, length: u64, channels: u16) -> Result<Range<u64>, Error> {
        let frames = self.stretch(length, channels)?;
        if seconds(frames.end - frames.start) > MAX_CLIP_SECONDS {
            return Err(Error::Span(format!(
                "a clip lasts at most {} minutes: cut it with offset and duration",
                MAX_CLIP_SECONDS / 60.0
            )));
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

/// What goes before this many mono samples in a WAV file.
pub fn wav_header(samples: u32) -> Vec<u8> {
    const PCM_MONO: [u8; 4] = [1, 0, 1, 0];
    const TWO_BYTES_OF_16_BITS: [u8; 4] = [2, 0, 16, 0];
    let number = u32::to_le_bytes;
    let riff = [*b"RIFF", number(36 + 2 * samples), *b"WAVE"];
    let format =
        [*b"fmt ", number(16), PCM_MONO, number(RATE), number(2 * RATE), TWO_BYTES_OF_16_BITS];
    [&riff[..], &format, &[*b"data", number(2 * samples)]].concat().concat()
}

/// Mono samples as a WAV file.
pub fn wav(samples: &[i16]) -> Vec<u8> {
    [wav_header(samples.len() as u32), to_bytes(samples)].concat()
}

/// Samples as little-endian bytes, the form in which they are stored.
pub fn to_bytes(samples: &[i16]) -> Vec<u8> {
    samples.iter().flat_map(|sample| sample.to_le_bytes()).collect()
}

pub fn from_bytes(bytes: &[u8]) -> Vec<i16> {
    bytes.as_chunks().0.iter().map(|&sample| i16::from_le_bytes(sample)).collect()
}

/// The loudest sample in each hundredth of a second, on a scale that leaves quiet speech visible.
pub fn peaks(samples: &[i16]) -> impl Iterator<Item = u8> {
    samples.chunks((RATE / PEAKS_A_SECOND) as usize).map(|stretch| {
        let loudest = stretch.iter().map(|sample| sample.unsigned_abs()).max().unwrap_or(0);
        (255.0 * (f32::from(loudest) / 32768.0).sqrt()).round() as u8
    })
}
