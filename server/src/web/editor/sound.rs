//! A clip's sound for the player: the very samples that the recogniser heard.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;

use crate::App;
use crate::error::Result;
use crate::store::clips;
use crate::web::access::OwnPass;

const PEAKS: usize = 1_500;

async fn samples(app: &App, OwnPass(pass): OwnPass) -> Result<Vec<i16>> {
    Ok(app.objects.samples(&clips::clip(&app.db, pass.clip_id).await?.audio).await?)
}

pub async fn audio(State(app): State<App>, pass: OwnPass, headers: HeaderMap) -> Result<Response> {
    let wav = Bytes::from(audio::wav(&samples(&app, pass).await?));
    let kind = [(header::CONTENT_TYPE, "audio/wav"), (header::ACCEPT_RANGES, "bytes")];
    let Some(asked) = headers.get(header::RANGE).and_then(|range| range.to_str().ok()) else {
        return Ok((kind, wav).into_response());
    };
    let length = wav.len();
    let ranges = http_range_header::parse_range_header(asked)
        .and_then(|ranges| ranges.validate(length as u64));
    Ok(match ranges.as_deref() {
        Ok([range]) => {
            let (first, last) = (*range.start() as usize, *range.end() as usize);
            let part = [(header::CONTENT_RANGE, format!("bytes {first}-{last}/{length}"))];
            (StatusCode::PARTIAL_CONTENT, kind, part, wav.slice(first..=last)).into_response()
        }
        Ok(_) => (kind, wav).into_response(),
        Err(_) => (
            StatusCode::RANGE_NOT_SATISFIABLE,
            [(header::CONTENT_RANGE, format!("bytes */{length}"))],
        )
            .into_response(),
    })
}

pub async fn peaks(State(app): State<App>, pass: OwnPass) -> Result<Json<Vec<u16>>> {
    Ok(Json(audio::peaks(&samples(&app, pass).await?, PEAKS)))
}
