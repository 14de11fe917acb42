//! The same speech in the formats that people have.

use std::io::Cursor;

use audio::{Error, Recording, Span};

use crate::support::fixture;

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(fixture(&format!("audio/{name}"))).unwrap()
}

fn decode(bytes: Vec<u8>) -> Result<Vec<i16>, Error> {
    Recording::decode(Cursor::new(bytes))?.clip(Span::default())
}

#[test]
fn every_format_gives_the_same_sound_at_the_same_time() {
    let clean = decode(bytes("speech.wav")).unwrap();
    let dot = |a: &[i16], b: &[i16]| {
        a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>()
    };
    for name in [
        "mulaw-8k.wav",
        "adpcm.wav",
        "24-bit.flac",
        "vbr-44k.mp3",
        "aac.m4a",
        "vorbis.ogg",
        "celt.opus",
        "opus.webm",
        "piped.wav",
        "headerless.mp3",
        "mulaw.sph",
        "big-endian.sph",
        "speech.aiff",
        "video.mp4",
    ] {
        let decoded = decode(bytes(name)).unwrap();
        // Some codecs add a block of silence at either end.
        let (fit, lag) = (0..1_200)
            .map(|lag| (dot(&clean, &decoded[lag..]), lag))
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .unwrap();
        let likeness = fit / (dot(&clean, &clean) * dot(&decoded, &decoded)).sqrt();
        assert!(
            likeness > 0.85
                && (lag <= 1 || ["aac.m4a", "headerless.mp3", "video.mp4"].contains(&name)),
            "{name}: likeness {likeness} at a lag of {lag}"
        );
        assert!(
            (clean.len() - 2..clean.len() + 2_100).contains(&decoded.len()),
            "{name}: {} samples",
            decoded.len()
        );
    }
    assert_eq!(decode(audio::wav(&clean)).unwrap(), clean);
}

#[test]
fn a_file_that_is_no_good_is_named_with_its_cause() {
    assert!(matches!(decode(Vec::new()), Err(Error::Empty)));
    assert!(matches!(decode(audio::wav(&[])), Err(Error::Empty)));
    assert!(matches!(decode(b"just some notes".repeat(50)), Err(Error::Unsupported(_))));
    for name in ["speech.wav", "24-bit.flac", "celt.opus", "vbr-44k.mp3"] {
        let mut cut = bytes(name);
        cut.truncate(cut.len() * 3 / 4);
        assert!(matches!(decode(cut), Err(Error::Damaged(_) | Error::Empty)), "{name}");
    }
}

#[test]
fn a_span_must_lie_in_its_recording() {
    let call = Recording::decode(Cursor::new(bytes("call.ogg"))).unwrap();
    let clip = |offset, duration, channel| {
        call.clip(Span { offset, duration, channel }).map(|samples| samples.len())
    };
    assert_eq!(clip(1.0, Some(0.5), Some(1)).unwrap(), 8_000);
    for refused in [
        clip(60.0, None, None),
        clip(0.0, Some(60.0), None),
        clip(0.0, Some(0.0), None),
        clip(0.0, None, Some(2)),
    ] {
        assert!(matches!(refused, Err(Error::Span(_))));
    }
}
