//! SRT and WebVTT.

use std::io::{self, Read, Write};
use std::ops::Range;

use serde_json::json;

use super::rows::{Row, seconds};
use super::{LineError, Text};

const LARGEST_FILE_MB: u64 = 20;
/// What subtitles use for looks. Others, such as `<unk>`, are the transcriber's tags.
const STYLE_TAGS: &[&str] = &["b", "i", "u", "c", "v", "font", "lang", "ruby", "rt"];
const ENTITIES: [(&str, &str); 6] = [
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&nbsp;", " "),
    ("&lrm;", "\u{200e}"),
    ("&rlm;", "\u{200f}"),
    ("&amp;", "&"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Srt,
    WebVtt,
}

/// A row for each cue.
pub fn rows(file: impl Read, audio: &str) -> io::Result<Vec<Result<Row, LineError>>> {
    let mut text = String::new();
    Text::new(file)
        .take(LARGEST_FILE_MB << 20)
        .read_to_string(&mut text)
        .map_err(|_| io::Error::other("it is not UTF-8 text: save it as UTF-8"))?;
    if text.len() as u64 == LARGEST_FILE_MB << 20 {
        return Err(io::Error::other(format!("subtitles hold at most {LARGEST_FILE_MB} MB")));
    }
    let lines: Vec<&str> = text.lines().collect();
    let is_timing = |n: &usize| {
        lines[*n].contains("-->")
            && lines[*n].trim_start().starts_with(|c: char| c.is_ascii_digit())
    };
    let cue = |at: usize| {
        let (start, rest) = lines[at].split_once("-->").unwrap_or_default();
        let times = [start, rest.split_whitespace().next().unwrap_or("")]
            .map(|time| seconds(time).filter(|_| time.contains(':')));
        let [Some(start), Some(end)] = times else {
            return Err(LineError {
                line: at + 1,
                cause: "its times are not like 00:01:02,500 --> 00:01:04,000".into(),
            });
        };
        // Some files have no empty line before the next cue's number.
        let is_next = |n: &usize| {
            is_timing(n)
                || n + 1 < lines.len()
                    && is_timing(&(n + 1))
                    && lines[*n].trim().parse::<u32>().is_ok()
        };
        let payload: Vec<&str> = (at + 1..lines.len())
            .take_while(|n| !lines[*n].trim().is_empty() && !is_next(n))
            .map(|n| lines[n].trim())
            .collect();
        let unescape = |text: String| match lines[0].starts_with("WEBVTT") {
            true => ENTITIES
                .iter()
                .fold(text, |text, (entity, character)| text.replace(entity, character)),
            false => text,
        };
        let (words, speaker) = plain(&payload.join("\n"));
        Row::new(
            at + 1,
            json!({ "audio_filepath": audio, "offset": start, "end": end, "transcript": unescape(words), "speaker": speaker.map(unescape) }),
        )
    };
    let cues: Vec<_> = (0..lines.len()).filter(is_timing).map(cue).collect();
    if cues.is_empty() { Err(io::Error::other("it has no cues")) } else { Ok(cues) }
}

/// A cue's text without its markup, and its first voice.
fn plain(mut payload: &str) -> (String, Option<String>) {
    let (mut text, mut speaker) = (String::new(), None);
    while let Some(open) = payload.find(['<', '{']) {
        let is_brace = payload[open..].starts_with('{');
        let inside = payload[open + 1..]
            .split_once(if is_brace { '}' } else { '>' })
            .map(|(inside, _)| inside);
        let name = |inside: &str| {
            inside.trim_start_matches('/').split([' ', '.']).next().unwrap_or("").to_lowercase()
        };
        let markup = inside.filter(|inside| match is_brace {
            true => inside.starts_with('\\'),
            false => {
                STYLE_TAGS.contains(&&*name(inside))
                    || inside.contains(':') && seconds(inside).is_some()
            }
        });
        text += &payload[..open + usize::from(markup.is_none())];
        payload = &payload[open + 1 + markup.map_or(0, |inside| inside.len() + 1)..];
        let voice =
            markup.filter(|inside| name(inside) == "v").and_then(|inside| inside.split_once(' '));
        speaker = speaker.or(voice.map(|(_, name)| name.trim().to_string()));
    }
    (text + payload, speaker)
}

pub struct Cue<'a> {
    pub seconds: Range<f64>,
    pub speaker: Option<&'a str>,
    /// The text in pieces, each with the time at which it starts.
    pub words: Vec<(f64, &'a str)>,
}

impl Dialect {
    fn time(self, seconds: f64) -> String {
        let (all, point) =
            ((seconds * 1e3).round() as u64, if self == Self::Srt { ',' } else { '.' });
        format!(
            "{:02}:{:02}:{:02}{point}{:03}",
            all / 3_600_000,
            all / 60_000 % 60,
            all / 1000 % 60,
            all % 1000
        )
    }

    /// `cues` are in order of their starts.
    pub fn write(self, file: &mut dyn Write, cues: &[Cue]) -> io::Result<()> {
        let escape = |text: &str| match self {
            Self::WebVtt => text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
            Self::Srt => text.replace("-->", "-- >"),
        };
        if self == Self::WebVtt {
            write!(file, "WEBVTT\n\n")?;
        }
        for (number, cue) in (1..).zip(cues) {
            let voice = cue
                .speaker
                .filter(|_| self == Self::WebVtt)
                .map(|name| format!("<v {}>", escape(&name.replace(['\n', '\r'], " "))));
            let (mut payload, mut last) = (voice.unwrap_or_default(), cue.seconds.start);
            for &(start, piece) in &cue.words {
                // Each time must lie after the one before, and inside the cue.
                if self == Self::WebVtt && last + 0.002 < start && start + 0.002 < cue.seconds.end {
                    payload += &format!("<{}>", self.time(start));
                    last = start;
                }
                payload += &escape(piece);
            }
            let lines: Vec<&str> = payload
                .split(['\n', '\r'])
                .map(str::trim)
                .filter(|line| !line.is_empty())
                .collect();
            write!(
                file,
                "{number}\n{} --> {}\n{}\n\n",
                self.time(cue.seconds.start),
                self.time(cue.seconds.end),
                lines.join("\n")
            )?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::rows;

    fn read(file: &[u8]) -> Vec<(f64, String, Option<String>)> {
        let fields = |row: Row| {
            let offset = row.audio(rows::AUDIO, "".as_ref()).ok()??.span.offset;
            Some((offset, row.required(rows::TEXT).ok()?, row.filled(rows::SPEAKER).ok()?))
        };
        rows(file, "a.wav").unwrap_or_default().into_iter().flatten().filter_map(fields).collect()
    }

    #[test]
    fn markup_goes_and_the_transcribers_tags_stay() {
        let srt = "1\r\n00:00:01,500 --> 00:00:02,000 X1:4\r\n{\\an8}<i>Yes</i> <unk>\r\n{laugh}\r\n2\r\n0:01:02.5 --> 0:01:03\r\n42\r\n";
        assert_eq!(
            read(srt.as_bytes()),
            [(1.5, "Yes <unk>\n{laugh}".into(), None), (62.5, "42".into(), None)]
        );
        let vtt = "WEBVTT\n\nNOTE a note\n\nintro\n00:01.000 --> 00:02.000 align:left\n<v.loud Ana B>R&amp;D <00:01.500>&lt;3</v>\n";
        assert_eq!(read(vtt.as_bytes()), [(1.0, "R&D <3".into(), Some("Ana B".into()))]);
    }

    #[test]
    fn any_text_round_trips_through_webvtt_and_any_damage_is_no_panic() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let parts = ["ж", "日", "<i>", "&amp;", "-->", "{", "\"", ", x", "x\nx", "1"];
            let text: String = (0..rng.usize(1..6)).map(|_| *rng.choice(&parts).unwrap()).collect();
            let mut file = Vec::new();
            Dialect::WebVtt
                .write(
                    &mut file,
                    &[Cue {
                        seconds: 3661.25..3663.0,
                        speaker: Some("A>B"),
                        words: vec![(3662.0, &text)],
                    }],
                )
                .unwrap();
            assert_eq!(read(&file), [(3661.25, text, Some("A>B".into()))]);
            let place = rng.usize(..file.len());
            file[place] = rng.u8(..128);
            read(&file);
        }
    }
}
