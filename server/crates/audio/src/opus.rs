//! symphonia demuxes Opus but cannot decode it. `ropus` is a port of libopus that needs no C tools.

use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::packet::Packet;

use crate::{Error, RATE};

/// Containers count Opus samples at 48 kHz, whatever rate is decoded.
const TICKS_PER_FRAME: usize = 48_000 / RATE as usize;

pub struct Opus {
    decoder: ropus::Decoder,
    channels: usize,
    frames_to_skip: usize,
}

impl Opus {
    pub fn new(params: &AudioCodecParameters) -> Result<Self, Error> {
        let unsupported = |reason: &str| Error::Unsupported(format!("Opus {reason}"));
        // The identification header: RFC 7845, section 5.1.
        let head = params.extra_data.as_deref().filter(|head| head.len() >= 19);
        let head = head.ok_or_else(|| unsupported("without its header"))?;
        let layout = match (head[9], head[18]) {
            (1, 0) => ropus::Channels::Mono,
            (2, 0) => ropus::Channels::Stereo,
            _ => return Err(unsupported("in surround sound")),
        };
        let mut decoder = ropus::Decoder::new(RATE, layout).map_err(damaged)?;
        decoder.set_gain(i16::from_le_bytes([head[16], head[17]]).into()).map_err(damaged)?;
        let pre_skip = u16::from_le_bytes([head[10], head[11]]);
        Ok(Self {
            decoder,
            channels: head[9].into(),
            frames_to_skip: usize::from(pre_skip) / TICKS_PER_FRAME,
        })
    }

    /// Decodes straight to [`RATE`], and returns the channel count.
    pub fn decode(&mut self, packet: &Packet, samples: &mut Vec<f32>) -> Result<usize, Error> {
        samples.resize(self.decoder.max_frame_samples_per_channel() * self.channels, 0.0);
        let decoded = self.decoder.decode_float(&packet.data, samples, ropus::DecodeMode::Normal);
        let padding = packet.trim_end.get() as usize / TICKS_PER_FRAME;
        let frames = decoded.map_err(damaged)?.saturating_sub(padding);
        let skipped = self.frames_to_skip.min(frames);
        self.frames_to_skip -= skipped;
        samples.truncate(frames * self.channels);
        samples.drain(..skipped * self.channels);
        Ok(self.channels)
    }
}

fn damaged(error: impl ToString) -> Error {
    Error::Damaged(error.to_string())
}
