//! Reads a file block by block, so that memory does not grow with its length.

use std::ops::Range;

use symphonia::core::codecs::audio::well_known::CODEC_ID_OPUS;
use symphonia::core::codecs::audio::{AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error as SymphoniaError;
use symphonia::core::formats::{FormatReader, TrackType, probe::Hint};
use symphonia::core::io::{MediaSource, MediaSourceStream};
use symphonia::core::packet::Packet;

use crate::opus::Opus;
use crate::resample::Resampler;
use crate::{Error, MAX_CHANNELS, MAX_RECORDING_SECONDS, RATE, Span};

enum Codec {
    Opus(Box<Opus>),
    Symphonia(Box<dyn AudioDecoder>),
}

impl Codec {
    /// Decodes a packet into `samples`, and returns its rate and channel count.
    fn decode(&mut self, packet: &Packet, samples: &mut Vec<f32>) -> Result<(u32, usize), Error> {
        match self {
            Self::Opus(opus) => Ok((RATE, opus.decode(packet, samples)?)),
            Self::Symphonia(codec) => {
                let audio = codec.decode(packet).map_err(damaged)?;
                audio.copy_to_vec_interleaved(samples);
                Ok((audio.spec().rate(), audio.spec().channels().count()))
            }
        }
    }
}

pub struct Decoder {
    format: Box<dyn FormatReader>,
    track: u32,
    codec: Codec,
}

impl Decoder {
    pub fn open(source: impl MediaSource + 'static) -> Result<Self, Error> {
        if source.byte_len() == Some(0) {
            return Err(Error::Empty);
        }
        let unsupported = |error: SymphoniaError| Error::Unsupported(error.to_string());
        let stream = MediaSourceStream::new(Box::new(source), Default::default());
        let format = symphonia::default::get_probe()
            .probe(&Hint::new(), stream, Default::default(), Default::default())
            .map_err(unsupported)?;
        let track = format.default_track(TrackType::Audio).ok_or(Error::Empty)?;
        let params = track.codec_params.as_ref().and_then(|params| params.audio());
        let params = params.ok_or_else(|| Error::Unsupported("unknown codec".into()))?;
        let codec = if params.codec == CODEC_ID_OPUS {
            Codec::Opus(Box::new(Opus::new(params)?))
        } else {
            let options = AudioDecoderOptions::default();
            let codec = symphonia::default::get_codecs().make_audio_decoder(params, &options);
            Codec::Symphonia(codec.map_err(unsupported)?)
        };
        Ok(Self { track: track.id, format, codec })
    }

    /// Hands each block of interleaved samples to `sink`, and returns the frame and channel counts.
    pub fn run<E: From<Error>>(
        mut self,
        mut sink: impl FnMut(&[i16]) -> Result<(), E>,
    ) -> Result<(u64, u16), E> {
        let mut stream: Option<((u32, usize), Resampler)> = None;
        let (mut samples, mut written) = (Vec::new(), 0);
        let mut emit = |block: Vec<f32>, channels: usize| {
            written += (block.len() / channels) as u64;
            if crate::seconds(written) > MAX_RECORDING_SECONDS {
                return Err(Error::TooLong.into());
            }
            let block: Vec<i16> = block.iter().map(|x| (x * 32768.0).round() as i16).collect();
            sink(&block)
        };
        while let Some(packet) = self.format.next_packet().map_err(damaged)? {
            if packet.track_id != self.track {
                continue;
            }
            let shape = self.codec.decode(&packet, &mut samples)?;
            let (first, resampler) = match &mut stream {
                Some(stream) => stream,
                None => stream.insert((shape, resampler_for(shape)?)),
            };
            if *first != shape {
                return Err(Error::Unsupported("its rate or channels change midway".into()).into());
            }
            emit(resampler.push(&samples), shape.1)?;
        }
        let ((_, channels), resampler) = stream.ok_or(Error::Empty)?;
        emit(resampler.finish(), channels)?;
        if written == 0 {
            return Err(Error::Empty.into());
        }
        Ok((written, channels as u16))
    }
}

fn resampler_for((rate, channels): (u32, usize)) -> Result<Resampler, Error> {
    if !(1..=MAX_CHANNELS).contains(&channels) || !(1_000..=768_000).contains(&rate) {
        return Err(Error::Unsupported(format!("{channels} channels at {rate} Hz")));
    }
    Ok(Resampler::new(rate, channels))
}

fn damaged(error: SymphoniaError) -> Error {
    Error::Damaged(error.to_string())
}

/// A whole recording in memory.
pub struct Recording {
    samples: Vec<i16>,
    channels: u16,
}

impl Recording {
    pub fn decode(source: impl MediaSource + 'static) -> Result<Self, Error> {
        let mut samples = Vec::new();
        let (_, channels) = Decoder::open(source)?.run(|block| {
            samples.extend_from_slice(block);
            Ok::<_, Error>(())
        })?;
        Ok(Self { samples, channels })
    }

    pub fn length(&self) -> u64 {
        self.samples.len() as u64 / u64::from(self.channels)
    }

    pub fn frames(&self, span: Span) -> Result<Range<u64>, Error> {
        span.frames(self.length(), self.channels)
    }

    pub fn clip(&self, span: Span) -> Result<Vec<i16>, Error> {
        let (width, frames) = (usize::from(self.channels), self.frames(span)?);
        let samples = &self.samples[frames.start as usize * width..frames.end as usize * width];
        Ok(crate::mono(samples, self.channels, span.channel))
    }
}
