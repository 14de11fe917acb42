//! A row of any table, and the usual names of their columns. Every manifest is read through here.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Context;
use audio::Span;
use serde_json::{Map, Value};
use transcript::MAX_TEXT_BYTES;

use super::LineError;

pub const ID: &[&str] = &["id", "clip_id", "utt_id", "utterance_id", "segment_id"];
pub const TEXT: &[&str] = &["text", "sentence", "transcript", "transcription"];
pub const GOLD: &[&str] = &["gold", "reference", "ground_truth"];
pub const AUDIO: &[&str] = &[
    "audio_filepath",
    "audio",
    "audio_path",
    "audio_file",
    "file_name",
    "filename",
    "wav_filename",
    "filepath",
    "file_path",
    "path",
    "file",
    "wav",
];
pub const RECOGNIZER_TEXT: &[&str] = &["asr_text", "pred_text"];
pub const SPEAKER: &[&str] = &["speaker", "speaker_id", "client_id"];
pub const ANNOTATOR: &[&str] = &["annotator", "worker", "transcriber"];
pub const OFFSET: &[&str] = &["offset", "start", "start_time"];
pub const DURATION: &[&str] = &["duration"];
pub const END: &[&str] = &["end", "end_time"];
pub const CHANNEL: &[&str] = &["channel"];

type Result<T> = std::result::Result<T, LineError>;

pub struct Row {
    pub line: usize,
    fields: Map<String, Value>,
}

/// Part of an audio file.
#[derive(Clone, Debug, PartialEq)]
pub struct AudioSource {
    pub path: PathBuf,
    pub span: Span,
}

pub fn rows(file: impl Read) -> impl Iterator<Item = Result<Row>> {
    super::lines(file).map(|line| line.and_then(|(line, text)| Row::parse(line, &text)))
}

/// Converts every row of a file, or names the first that is bad. `convert` also gets the folder
/// that relative paths start from.
pub fn read<T>(
    path: &Path,
    mut convert: impl FnMut(Row, &Path) -> Result<T>,
) -> anyhow::Result<Vec<T>> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut read = || {
        anyhow::Ok(
            super::table::Input::open(path)?
                .rows(&[])?
                .map(|row| convert(row?, folder))
                .collect::<Result<_>>()?,
        )
    };
    read().with_context(|| path.display().to_string())
}

/// Column names match whatever their case, and with a space or hyphen for an underscore.
pub fn is_named(key: &str, name: &str) -> bool {
    let plain =
        |byte: u8| if matches!(byte, b' ' | b'-') { b'_' } else { byte.to_ascii_lowercase() };
    key.trim().len() == name.len() && key.trim().bytes().map(plain).eq(name.bytes().map(plain))
}

/// A column's name, or where that is the default for text or audio, all the usual names of that.
pub fn names_for(column: &str) -> Vec<&str> {
    [TEXT, AUDIO].into_iter().find(|usual| usual[0] == column).map_or(vec![column], <[_]>::to_vec)
}

pub fn is_usual(key: &str) -> bool {
    let usual = [
        ID,
        TEXT,
        GOLD,
        AUDIO,
        RECOGNIZER_TEXT,
        SPEAKER,
        ANNOTATOR,
        OFFSET,
        DURATION,
        END,
        CHANNEL,
    ];
    usual.into_iter().flatten().any(|name| is_named(key, name))
}

/// Reads 62.5, 62,5 and 1:02.5. A bare 1,234 could be either of two numbers, and is not read.
pub fn seconds(text: &str) -> Option<f64> {
    let text = text.trim();
    let is_ambiguous = text.split_once(',').is_some_and(|(whole, part)| {
        part.len() == 3 && whole.parse::<u16>().is_ok_and(|whole| (1..1000).contains(&whole))
    });
    let number = |part: &str| {
        part.replacen(',', ".", 1)
            .parse::<f64>()
            .ok()
            .filter(|number| number.is_finite() && number.is_sign_positive())
    };
    let total = text.splitn(3, ':').try_fold(0.0, |total, part| Some(60.0 * total + number(part)?));
    total.filter(|_| !is_ambiguous)
}

fn holds_nul(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains('\0'),
        Value::Array(items) => items.iter().any(holds_nul),
        Value::Object(fields) => {
            fields.iter().any(|(key, value)| key.contains('\0') || holds_nul(value))
        }
        _ => false,
    }
}

impl Row {
    pub fn new(line: usize, fields: Value) -> Result<Self> {
        let cause = match fields {
            _ if holds_nul(&fields) => "it holds a NUL character",
            Value::Object(fields) => return Ok(Self { line, fields }),
            _ => "JSON Lines has one {…} object on each line",
        };
        Err(LineError { line, cause: cause.into() })
    }

    pub fn parse(line: usize, text: &str) -> Result<Self> {
        let damaged = |error: serde_json::Error| {
            let reason = error.to_string();
            let reason = reason.split(" at line").next().unwrap_or_default();
            LineError {
                line,
                cause: format!(
                    "it is not one whole JSON object ({reason}, at column {})",
                    error.column()
                ),
            }
        };
        Self::new(line, serde_json::from_str(text).map_err(damaged)?)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.keys().map(String::as_str)
    }

    pub fn into_fields(self) -> Map<String, Value> {
        self.fields
    }

    /// `what` names the type for people.
    pub fn into<T: serde::de::DeserializeOwned>(self, what: &str) -> Result<T> {
        serde_json::from_value(self.fields.into()).map_err(|error| LineError {
            line: self.line,
            cause: format!("it is not {what} ({error})"),
        })
    }

    pub fn error(&self, cause: impl ToString) -> LineError {
        LineError { line: self.line, cause: cause.to_string() }
    }

    /// Whether it has one of these columns, even if that is empty.
    pub fn has(&self, names: &[&str]) -> bool {
        self.fields.keys().any(|key| names.iter().any(|name| is_named(key, name)))
    }

    /// The first of these columns that has a value.
    pub fn get(&self, names: &[&str]) -> Option<&Value> {
        let named = |name: &&str| {
            self.fields.iter().find(|(key, value)| is_named(key, name) && !value.is_null())
        };
        names.iter().find_map(named).map(|(_, value)| value)
    }

    pub fn text(&self, names: &[&str]) -> Result<Option<String>> {
        self.get(names).map(|value| self.as_text(value, names[0])).transpose()
    }

    /// Like [`Self::text`], where an empty cell means that there is none.
    pub fn filled(&self, names: &[&str]) -> Result<Option<String>> {
        Ok(self.text(names)?.filter(|text| !text.trim().is_empty()))
    }

    pub fn required(&self, names: &[&str]) -> Result<String> {
        self.text(names)?.ok_or_else(|| self.error(format!("it has no \"{}\"", names[0])))
    }

    /// A column that holds one text, or a list of texts or of objects with a `text`.
    pub fn texts(&self, names: &[&str]) -> Result<Vec<String>> {
        match self.get(names) {
            Some(Value::Array(items)) => items
                .iter()
                .map(|item| self.as_text(item.get("text").unwrap_or(item), names[0]))
                .collect(),
            _ => Ok(self.text(names)?.into_iter().collect()),
        }
    }

    fn as_text(&self, value: &Value, name: &str) -> Result<String> {
        match value {
            Value::String(text) if text.len() > MAX_TEXT_BYTES => {
                Err(self.error(format!("\"{name}\" is longer than {} KB", MAX_TEXT_BYTES / 1024)))
            }
            Value::String(text) => Ok(text.clone()),
            Value::Number(number) => Ok(number.to_string()),
            _ => Err(self.error(format!("\"{name}\" is not text"))),
        }
    }

    fn parsed<T>(
        &self,
        names: &[&str],
        parse: fn(&str) -> Option<T>,
        kind: &str,
    ) -> Result<Option<T>> {
        let parse = |text: String| {
            parse(text.trim())
                .ok_or_else(|| self.error(format!("\"{}\" is {text}, not {kind}", names[0])))
        };
        self.filled(names)?.map(parse).transpose()
    }

    /// The audio in one of the columns `names`. A relative path starts at `folder`.
    pub fn audio(&self, names: &[&str], folder: &Path) -> Result<Option<AudioSource>> {
        let Some(path) = self.filled(names)? else { return Ok(None) };
        let time = |names| self.parsed(names, seconds, "seconds such as 1.5");
        // Tables with empty cells save whole numbers as 1.0.
        let whole = |text: &str| {
            text.parse().ok().filter(|n: &f64| n.fract() == 0.0 && (0.0..1e3).contains(n))
        };
        let offset = time(OFFSET)?.unwrap_or(0.0);
        let span = Span {
            offset,
            duration: time(DURATION)?.or(time(END)?.map(|end| end - offset)),
            channel: self.parsed(CHANNEL, whole, "a channel counted from 0")?.map(|n| n as u16),
        };
        Ok(Some(AudioSource { path: folder.join(path.trim().replace('\\', "/")), span }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn audio_of(file: &[u8]) -> Vec<Result<Option<AudioSource>>> {
        rows(file).map(|row| row?.audio(AUDIO, Path::new("base"))).collect()
    }

    #[test]
    fn files_as_people_save_them_read_like_clean_ones() {
        let clean = "{\"audio_filepath\": \"a/é.wav\", \"offset\": 1.5, \"channel\": 1}\n";
        let messy = "\u{feff}\r\n{\"Audio Filepath\": \"a\\\\é.wav\", \"OFFSET\": \" 1.5\", \"duration\": \"\", \"channel\": 1.0}\r\n \r\n";
        let utf16: Vec<u8> = messy.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert!(matches!(audio_of(clean.as_bytes())[..], [Ok(Some(_))]));
        assert_eq!(audio_of(messy.as_bytes()), audio_of(clean.as_bytes()));
        assert_eq!(audio_of(clean.replace('\n', "\r").repeat(2).as_bytes()).len(), 2);
        assert_eq!(audio_of(&utf16), audio_of(clean.as_bytes()));
    }

    #[test]
    fn times_are_read_as_people_write_them() {
        let read = ["62.5", " 62,5", "1:02.5", "0:01:02,500", "1,234", "-1", "1:2:3:4", "inf"]
            .map(seconds);
        assert_eq!(read, [Some(62.5), Some(62.5), Some(62.5), Some(62.5), None, None, None, None]);
    }

    #[test]
    fn a_bad_row_is_named_and_the_rest_is_unharmed() {
        let file = b"{\"a\": \"\\ud800\"}\n{\"a\": [\"\\u0000\"]}\n\n[1]\n{\"a\": \"\xff\"}\n{\"audio_filepath\": \"a\", \"offset\": \"1,500\"}\n{}";
        let lines: Vec<_> =
            audio_of(file).into_iter().map(|row| row.err().map(|error| error.line)).collect();
        assert_eq!(lines, [Some(1), Some(2), Some(4), Some(5), Some(6), None]);
    }

    #[test]
    fn any_text_round_trips_and_any_damage_is_an_error_not_a_panic() {
        let mut rng = fastrand::Rng::with_seed(9);
        for _ in 0..500 {
            let text: String = (0..rng.usize(..12))
                .map(|_| if rng.bool() { rng.char('\u{1}'..'~') } else { rng.char('\u{1}'..) })
                .collect();
            let mut file = serde_json::json!({ "text": text }).to_string().into_bytes();
            assert_eq!(rows(&file[..]).next().unwrap().unwrap().required(TEXT), Ok(text));
            file.truncate(rng.usize(1..file.len()));
            assert!(rows(&file[..]).all(|row| row.is_err()));
        }
    }
}
