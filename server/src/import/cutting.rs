//! Turns what was imported into clips: as it is, by channel, or cut at its pauses.

use audio::Span;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::objects::{ClipAudio, Objects};
use crate::recording::name_suffix;
use crate::store::clips::{Details, Recording};

/// Shorter files are clips as they stand.
const LONGEST_UNCUT_SECONDS: f64 = 120.0;
const SEGMENT_SECONDS: u32 = 20;

#[derive(Clone, Copy, Serialize, Deserialize, clap::Args)]
#[command(next_help_heading = "Long recordings")]
pub struct Cutting {
    /// Keep each file as one clip; by default, one over two minutes is cut at its pauses
    #[arg(long)]
    pub whole: bool,
    /// Cut every longer file into segments of at most this many seconds [default: 20]
    #[arg(long, value_name = "N", conflicts_with = "whole", value_parser = clap::value_parser!(u32).range(3..=1800))]
    pub segment_seconds: Option<u32>,
    /// Make clips of each channel by itself, as for calls with one speaker a channel
    #[arg(long)]
    pub by_channel: bool,
}

impl Cutting {
    pub const DEFAULT: Self = Self { whole: false, segment_seconds: None, by_channel: false };

    /// An entry that brings text or times of its own is never cut.
    pub async fn clips(
        self,
        span: Span,
        details: &Details,
        recording_hash: String,
        recording: Recording,
        objects: &Objects,
    ) -> Result<std::result::Result<Vec<(Details, ClipAudio)>, String>> {
        let (length, channels) = (recording.frames as u64, recording.channels as u16);
        let has_text = details.gold.is_some()
            || details.imported_text.is_some()
            || !details.authored.is_empty()
            || details.recognizer_text.is_some();
        let is_long =
            audio::seconds(length) > self.segment_seconds.map_or(LONGEST_UNCUT_SECONDS, f64::from);
        let is_cut = !self.whole
            && !has_text
            && is_long
            && span.stretch(length, channels).is_ok_and(|frames| frames == (0..length));
        let frames = match if is_cut { Ok(0..length) } else { span.frames(length, channels) } {
            Ok(frames) => frames,
            Err(error) => return Ok(Err(error.to_string())),
        };
        let is_parted = self.by_channel && !has_text && span.channel.is_none() && channels > 1;
        let wanted = if is_parted { (0..channels).map(Some).collect() } else { vec![span.channel] };
        let mut clips = Vec::new();
        for channel in wanted {
            let whole = ClipAudio {
                recording_hash: recording_hash.clone(),
                recording_frames: length,
                channels,
                frames: frames.clone(),
                channel,
            };
            let parts = match is_cut {
                true => audio::segments(
                    &objects.peaks(whole.clone()).await?,
                    length,
                    self.segment_seconds.unwrap_or(SEGMENT_SECONDS),
                ),
                false => vec![frames.clone()],
            };
            for frames in parts {
                let mut details = details.clone();
                if is_cut || is_parted {
                    details.name += &name_suffix(&frames, channel.filter(|_| is_parted));
                }
                if is_parted {
                    details.speaker = channel.map(|channel| format!("Channel {}", channel + 1));
                }
                clips.push((details, ClipAudio { frames, ..whole.clone() }));
            }
        }
        clips.sort_by_key(|(_, audio)| audio.frames.start);
        Ok(if clips.is_empty() { Err("it is silent".into()) } else { Ok(clips) })
    }
}
