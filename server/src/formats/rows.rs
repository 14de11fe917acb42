//! JSON Lines rows, and the usual names of their columns. Every manifest is read through here.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Context;
use audio::Span;
use serde_json::{Map, Value};
use transcript::MAX_TEXT_BYTES;

use super::LineError;

pub const ID: &[&str] = &["id"];
pub const TEXT: &[&str] = &["text"];
pub const AUDIO: &[&str] = &["audio_filepath"];
pub const RECOGNIZER_TEXT: &[&str] = &["asr_text", "pred_text"];
pub const SPEAKER: &[&str] = &["speaker"];
const SPAN: [&str; 3] = ["offset", "duration", "channel"];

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
            rows(std::fs::File::open(path)?)
                .map(|row| convert(row?, folder))
                .collect::<Result<_>>()?,
        )
    };
    read().with_context(|| path.display().to_string())
}

/// Column names match whatever their case, and with a space or hyphen for an underscore.
fn is_named(key: &str, name: &str) -> bool {
    key.trim().replace([' ', '-'], "_").eq_ignore_ascii_case(&name.replace([' ', '-'], "_"))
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
    pub fn parse(line: usize, text: &str) -> Result<Self> {
        let cause = match serde_json::from_str(text) {
            Ok(value) if holds_nul(&value) => "it holds a NUL character".into(),
            Ok(Value::Object(fields)) => return Ok(Self { line, fields }),
            Ok(_) => "JSON Lines has one {…} object on each line".into(),
            Err(error) => {
                let reason = error.to_string();
                let reason = reason.split(" at line").next().unwrap_or_default();
                format!("it is not one whole JSON object ({reason}, at column {})", error.column())
            }
        };
        Err(LineError { line, cause })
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
    pub fn texts(&self, name: &str) -> Result<Vec<String>> {
        match self.get(&[name]) {
            Some(Value::Array(items)) => items
                .iter()
                .map(|item| self.as_text(item.get("text").unwrap_or(item), name))
                .collect(),
            _ => Ok(self.text(&[name])?.into_iter().collect()),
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

    fn parsed<T: std::str::FromStr>(
        &self,
        name: &str,
        is_valid: fn(&T) -> bool,
        kind: &str,
    ) -> Result<Option<T>> {
        let parse = |text: String| {
            text.trim()
                .parse()
                .ok()
                .filter(is_valid)
                .ok_or_else(|| self.error(format!("\"{name}\" is {text}, not {kind}")))
        };
        self.filled(&[name])?.map(parse).transpose()
    }

    /// The audio in one of the columns `names`. A relative path starts at `folder`.
    pub fn audio(&self, names: &[&str], folder: &Path) -> Result<Option<AudioSource>> {
        let Some(path) = self.filled(names)? else { return Ok(None) };
        let [offset, duration, channel] = SPAN;
        let seconds = |name| {
            self.parsed(name, |time: &f64| time.is_finite() && *time >= 0.0, "seconds such as 1.5")
        };
        // Tables with empty cells save whole numbers as 1.0.
        let channel = self.parsed(
            channel,
            |n: &f64| n.fract() == 0.0 && (0.0..1e3).contains(n),
            "a channel counted from 0",
        )?;
        let span = Span {
            offset: seconds(offset)?.unwrap_or(0.0),
            duration: seconds(duration)?,
            channel: channel.map(|n| n as u16),
        };
        Ok(Some(AudioSource { path: folder.join(path.trim().replace('\\', "/")), span }))
    }

    /// The columns that are neither in `used` nor part of the audio's span.
    pub fn rest(self, used: &[&[&str]]) -> Map<String, Value> {
        let used = [&used.concat()[..], &SPAN].concat();
        self.fields
            .into_iter()
            .filter(|(key, _)| !used.iter().any(|name| is_named(key, name)))
            .collect()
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
    fn a_bad_row_is_named_and_the_rest_is_unharmed() {
        let file = b"{\"a\": \"\\ud800\"}\n{\"a\": [\"\\u0000\"]}\n\n[1]\n{\"a\": \"\xff\"}\n{\"audio_filepath\": \"a\", \"offset\": \"1,5\"}\n{}";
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
