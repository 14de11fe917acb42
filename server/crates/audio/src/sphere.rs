//! NIST SPHERE, uncompressed: a text header, then samples.

use std::collections::HashMap;
use std::io::Read;

use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::codecs::audio::well_known::{
    CODEC_ID_PCM_ALAW, CODEC_ID_PCM_MULAW, CODEC_ID_PCM_S16BE, CODEC_ID_PCM_S16LE,
};
use symphonia::core::packet::Packet;
use symphonia::core::units::{Duration, Timestamp};

use crate::{Error, MAX_CHANNELS};

pub const MAGIC: &[u8; 8] = b"NIST_1A\n";
const LONGEST_HEADER: u64 = 1 << 20;
const PACKET_FRAMES: u64 = 4_096;

pub struct Sphere {
    samples: std::io::Take<Box<dyn Read>>,
    frame_bytes: u64,
    pub parameters: AudioCodecParameters,
    /// As the header states it.
    pub frames: Option<u64>,
}

impl Sphere {
    /// `file` has been read up to the end of [`MAGIC`].
    pub fn open(mut file: Box<dyn Read>) -> Result<Self, Error> {
        let damaged = |what: &str| Error::Damaged(format!("its SPHERE header has no valid {what}"));
        let mut text = |length: u64| {
            let mut bytes = Vec::new();
            file.by_ref()
                .take(length)
                .read_to_end(&mut bytes)
                .map(|_| String::from_utf8_lossy(&bytes).into_owned())
                .map_err(|_| damaged("end"))
        };
        let length: u64 = text(8)?
            .trim()
            .parse()
            .ok()
            .filter(|length| (16..=LONGEST_HEADER).contains(length))
            .ok_or_else(|| damaged("length"))?;
        let header = text(length - 16)?;
        // Each line is a name, a type and a value.
        let fields: HashMap<&str, &str> = header
            .lines()
            .filter_map(|line| line.split_once(' '))
            .filter_map(|(name, rest)| Some((name, rest.split_once(' ')?.1.trim())))
            .collect();
        let number = |name: &str| {
            fields.get(name).and_then(|value| value.parse::<f64>().ok()).map(|number| number as u64)
        };
        let coding = fields.get("sample_coding").copied().unwrap_or("pcm");
        let (codec, sample_bytes) =
            match (coding, number("sample_n_bytes"), fields.get("sample_byte_format").copied()) {
                ("pcm", Some(2), Some("10")) => (CODEC_ID_PCM_S16BE, 2),
                ("pcm", Some(2), Some("01") | None) => (CODEC_ID_PCM_S16LE, 2),
                ("ulaw" | "mu-law", ..) => (CODEC_ID_PCM_MULAW, 1),
                ("alaw", ..) => (CODEC_ID_PCM_ALAW, 1),
                _ => {
                    return Err(Error::Unsupported(format!(
                        "SPHERE coded as {coding}; sph2pipe converts it"
                    )));
                }
            };
        let channels = number("channel_count")
            .filter(|count| (1..=MAX_CHANNELS as u64).contains(count))
            .ok_or_else(|| damaged("channel_count"))?;
        let rate = number("sample_rate")
            .and_then(|rate| u32::try_from(rate).ok())
            .filter(|&rate| rate > 0)
            .ok_or_else(|| damaged("sample_rate"))?;
        let mut parameters = AudioCodecParameters::new();
        parameters
            .for_codec(codec)
            .with_sample_rate(rate)
            .with_channels(Channels::Discrete(channels as u16))
            .with_bits_per_sample(16)
            .with_max_frames_per_packet(PACKET_FRAMES);
        let (frames, frame_bytes) =
            (number("sample_count").filter(|&count| count > 0), channels * sample_bytes);
        Ok(Self {
            samples: file
                .take(frames.map_or(u64::MAX, |frames| frames.saturating_mul(frame_bytes))),
            frame_bytes,
            parameters,
            frames,
        })
    }

    pub fn next_packet(&mut self) -> Result<Option<Packet>, Error> {
        let mut bytes = Vec::new();
        let read =
            self.samples.by_ref().take(PACKET_FRAMES * self.frame_bytes).read_to_end(&mut bytes);
        let frames =
            read.map_err(|error| Error::Damaged(error.to_string()))? as u64 / self.frame_bytes;
        bytes.truncate((frames * self.frame_bytes) as usize);
        Ok((frames > 0).then(|| Packet::new(0, Timestamp::ZERO, Duration::from(frames), bytes)))
    }
}
