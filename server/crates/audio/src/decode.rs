//! Reads a file block by block, so that memory does not grow with its length.

use std::io::ErrorKind::UnexpectedEof;
use std::io::Read;
use std::ops::Range;

use symphonia::core::codecs::audio::well_known::{CODEC_ID_MP3, CODEC_ID_OPUS};
use symphonia::core::codecs::audio::{AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error as SymphoniaError;
use symphonia::core::formats::well_known::FORMAT_ID_WAVE;
use symphonia::core::formats::{FormatReader, TrackType, probe::Hint};
use symphonia::core::io::{MediaSource, MediaSourceStream};
use symphonia::core::packet::Packet;
use symphonia::core::units::Duration;

use crate::opus::Opus;
use crate::resample::Resampler;
use crate::sphere::{self, Sphere};
use crate::{Error, MAX_CHANNELS, MAX_RECORDING_SECONDS, RATE, Span};

/// A stated length may count this much of the codec's own padding.
const PADDING_SECONDS: f64 = 0.2;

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

enum Format {
    /// With the id of its audio track.
    Container(Box<dyn FormatReader>, u32),
    Sphere(Box<Sphere>),
}

pub struct Decoder {
    format: Format,
    codec: Codec,
    /// The length in seconds that the file claims.
    stated: Option<f64>,
    is_length_guessed: bool,
    is_open_wav: bool,
}

impl Decoder {
    pub fn open(mut source: impl MediaSource + 'static) -> Result<Self, Error> {
        if source.byte_len() == Some(0) {
            return Err(Error::Empty);
        }
        let unsupported = |error: SymphoniaError| Error::Unsupported(error.to_string());
        let codec_for = |params: &symphonia::core::codecs::audio::AudioCodecParameters| {
            let codec = symphonia::default::get_codecs()
                .make_audio_decoder(params, &AudioDecoderOptions::default());
            codec.map(Codec::Symphonia).map_err(unsupported)
        };
        // SPHERE files are often named .wav, so their content decides.
        let mut magic = Vec::new();
        source
            .by_ref()
            .take(sphere::MAGIC.len() as u64)
            .read_to_end(&mut magic)
            .map_err(|error| damaged(error.into()))?;
        if magic == sphere::MAGIC {
            let sphere = Box::new(Sphere::open(Box::new(source))?);
            let stated = sphere
                .frames
                .zip(sphere.parameters.sample_rate)
                .map(|(frames, rate)| frames as f64 / f64::from(rate));
            let codec = codec_for(&sphere.parameters)?;
            return Ok(Self {
                format: Format::Sphere(sphere),
                codec,
                stated,
                is_length_guessed: false,
                is_open_wav: false,
            });
        }
        source.rewind().map_err(|error| damaged(error.into()))?;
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
            codec_for(params)?
        };
        // Without its encoder's header, an MP3's length is only guessed from the first frames.
        let is_length_guessed = params.codec == CODEC_ID_MP3 && track.delay.is_none();
        let stated = track
            .num_frames
            .filter(|_| !is_length_guessed)
            .zip(params.sample_rate)
            .map(|(frames, rate)| frames as f64 / f64::from(rate));
        let is_open_wav = stated.is_none() && format.format_info().format == FORMAT_ID_WAVE;
        let track = track.id;
        Ok(Self {
            format: Format::Container(format, track),
            codec,
            stated,
            is_length_guessed,
            is_open_wav,
        })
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
        while let Some(packet) = self.next_packet()? {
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
        let length = crate::seconds(written);
        match self.stated.filter(|stated| length < stated - PADDING_SECONDS) {
            Some(stated) => {
                Err(Error::Damaged(format!("it ends after {length:.1} of {stated:.1} seconds"))
                    .into())
            }
            None => Ok((written, channels as u16)),
        }
    }

    fn next_packet(&mut self) -> Result<Option<Packet>, Error> {
        let (format, track) = match &mut self.format {
            Format::Container(format, track) => (format, *track),
            Format::Sphere(sphere) => return sphere.next_packet(),
        };
        loop {
            return match format.next_packet() {
                Ok(Some(packet)) if packet.track_id != track => continue,
                Ok(Some(mut packet)) if self.is_length_guessed => {
                    // symphonia would drop what lies beyond its guess.
                    packet.trim_end = Duration::ZERO;
                    Ok(Some(packet))
                }
                // A WAV that was written to a pipe has no length, and just ends.
                Err(SymphoniaError::IoError(error))
                    if error.kind() == UnexpectedEof && self.is_open_wav =>
                {
                    Ok(None)
                }
                other => other.map_err(damaged),
            };
        }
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
