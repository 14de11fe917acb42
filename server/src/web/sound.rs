//! A clip's sound for the players: the very samples that the recogniser heard.

use std::ops::Range;

use axum::Router;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde::Deserialize;

use super::access::Audible;
use crate::App;
use crate::error::{Error, Result};
use crate::objects::ClipAudio;

/// At other speeds, browsers may drop the last block that they stretch. This silence is that block.
const TAIL_FRAMES: u64 = audio::RATE as u64 / 4;

pub fn router() -> Router<App> {
    Router::new().route("/clips/{clip}/audio", get(audio)).route("/clips/{clip}/peaks", get(peaks))
}

#[derive(Deserialize)]
pub struct Wanted {
    /// In place of the clip's own channel, or of the mix.
    channel: Option<u16>,
    #[serde(default)]
    context: bool,
}

impl Wanted {
    fn of(&self, clip: ClipAudio) -> Result<ClipAudio> {
        if self.channel.is_some_and(|channel| channel >= clip.channels) {
            return Err(Error::NotFound);
        }
        let frames = if self.context { clip.with_context() } else { clip.frames.clone() };
        Ok(ClipAudio { frames, channel: self.channel.or(clip.channel), ..clip })
    }
}

/// These bytes of the clip's WAV file, read from the store only as they are sent.
fn wav(app: App, clip: ClipAudio, header: Vec<u8>, bytes: Range<u64>) -> Body {
    let (start, first) = (header.len() as u64, clip.frames.start);
    let (from, to) = (bytes.start, bytes.end);
    let within = move |at: u64, part: Vec<u8>| {
        let place = |byte: u64| byte.saturating_sub(at).min(part.len() as u64) as usize;
        let span = place(from)..place(to);
        Bytes::from(part).slice(span)
    };
    let tail = within(start + 2 * clip.length(), vec![0; 2 * TAIL_FRAMES as usize]);
    let head = within(0, header);
    let frame = |byte: u64| first + (byte.saturating_sub(start) / 2).min(clip.length());
    let wanted = ClipAudio { frames: frame(from)..frame(to + 1), ..clip.clone() };
    let samples = stream::iter(wanted.blocks()).then(move |block| {
        let objects = app.objects.clone();
        async move {
            let samples = objects.samples(&block).await?;
            anyhow::Ok(within(start + 2 * (block.frames.start - first), audio::to_bytes(&samples)))
        }
    });
    Body::from_stream(stream::iter([Ok(head)]).chain(samples).chain(stream::iter([Ok(tail)])))
}

pub async fn audio(
    State(app): State<App>,
    Audible(clip): Audible,
    Query(wanted): Query<Wanted>,
    headers: HeaderMap,
) -> Result<Response> {
    let clip = wanted.of(clip.audio)?;
    let frames = clip.length() + TAIL_FRAMES;
    let start = audio::wav_header(frames as u32);
    let length = start.len() as u64 + 2 * frames;
    let send = |bytes: Range<u64>| {
        let kind = [(header::CONTENT_TYPE, "audio/wav"), (header::ACCEPT_RANGES, "bytes")];
        (kind, [(header::CONTENT_LENGTH, bytes.end - bytes.start)], wav(app, clip, start, bytes))
    };
    let Some(asked) = headers.get(header::RANGE).and_then(|range| range.to_str().ok()) else {
        return Ok(send(0..length).into_response());
    };
    let ranges =
        http_range_header::parse_range_header(asked).and_then(|ranges| ranges.validate(length));
    Ok(match ranges.as_deref() {
        Ok([range]) => {
            let (first, last) = (*range.start(), *range.end());
            let part = [(header::CONTENT_RANGE, format!("bytes {first}-{last}/{length}"))];
            (StatusCode::PARTIAL_CONTENT, part, send(first..last + 1)).into_response()
        }
        Ok(_) => send(0..length).into_response(),
        Err(_) => (
            StatusCode::RANGE_NOT_SATISFIABLE,
            [(header::CONTENT_RANGE, format!("bytes */{length}"))],
        )
            .into_response(),
    })
}

/// A byte for each hundredth of a second.
async fn peaks(
    State(app): State<App>,
    Audible(clip): Audible,
    Query(wanted): Query<Wanted>,
) -> Result<Vec<u8>> {
    Ok(app.objects.peaks(wanted.of(clip.audio)?).await?)
}
