//! Reads Lhotse's manifests: supervisions with their recordings, or cuts.

use std::collections::HashMap;
use std::io;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::LineError;
use super::rows::Row;
use super::table::Rows;

#[derive(Deserialize)]
struct Source {
    r#type: String,
    channels: Vec<u16>,
    source: Value,
}

#[derive(Deserialize)]
struct Recording {
    id: String,
    sources: Vec<Source>,
    transforms: Option<Vec<Value>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Channels {
    One(u16),
    Several(Vec<u16>),
}

#[derive(Deserialize)]
struct Supervision {
    id: String,
    #[serde(default)]
    recording_id: String,
    start: f64,
    duration: f64,
    channel: Option<Channels>,
    text: Option<String>,
    speaker: Option<String>,
    language: Option<String>,
    gender: Option<String>,
    custom: Option<Map<String, Value>>,
}

#[derive(Deserialize)]
struct Cut {
    #[serde(flatten)]
    whole: Supervision,
    recording: Recording,
    supervisions: Vec<Supervision>,
}

impl Supervision {
    /// Its times count from `origin`.
    fn row(self, line: usize, recording: &Recording, origin: f64) -> Result<Row, LineError> {
        let refuse = |cause: &str| LineError { line, cause: cause.into() };
        let channels = match self.channel {
            Some(Channels::Several(channels)) => channels,
            Some(Channels::One(channel)) => vec![channel],
            None => vec![0],
        };
        let source = recording
            .sources
            .iter()
            .find(|source| channels.iter().all(|channel| source.channels.contains(channel)));
        let source =
            source.ok_or_else(|| refuse("no one file of its recording has its channels"))?;
        if source.r#type != "file" {
            return Err(refuse(&format!(
                "its audio is a {}, and htec reads only files",
                source.r#type
            )));
        }
        if recording.transforms.iter().flatten().any(|transform| transform["name"] != "Resample") {
            return Err(refuse(
                "its recording has transforms, so the file is not what it describes",
            ));
        }
        let channel = source
            .channels
            .iter()
            .position(|channel| channels == [*channel] && source.channels.len() > 1);
        let mut metadata = self.custom.unwrap_or_default();
        metadata.extend(
            [("language", self.language), ("gender", self.gender)]
                .into_iter()
                .filter_map(|(name, value)| Some((name.into(), value?.into()))),
        );
        let fields = json!({
            "id": self.id, "audio_filepath": source.source, "offset": origin + self.start, "duration": self.duration,
            "channel": channel, "text": self.text, "speaker": self.speaker, "metadata": metadata,
        });
        Row::new(line, fields)
    }
}

pub fn is_cut(row: &Row) -> bool {
    row.has(&["supervisions", "tracks"])
        && row.get(&["type"]).and_then(Value::as_str).is_some_and(|kind| kind.ends_with("Cut"))
}

/// A row for each supervision, or one for a cut that has none.
pub fn cut_rows(row: Row) -> Vec<Result<Row, LineError>> {
    let line = row.line;
    match row.into::<Cut>("a cut of one recording") {
        Err(error) => vec![Err(error)],
        Ok(Cut { whole, recording, supervisions }) if supervisions.is_empty() => {
            vec![whole.row(line, &recording, 0.0)]
        }
        Ok(Cut { whole, recording, supervisions }) => {
            supervisions.into_iter().map(|one| one.row(line, &recording, whole.start)).collect()
        }
    }
}

pub fn supervision_rows(supervisions: Rows, recordings: Rows) -> io::Result<Rows> {
    let recordings = recordings.map(|row| {
        row?.into::<Recording>("a recording").map(|recording| (recording.id.clone(), recording))
    });
    let recordings: HashMap<_, _> = recordings
        .collect::<Result<_, _>>()
        .map_err(|error| io::Error::other(format!("its recordings, {error}")))?;
    Ok(Box::new(supervisions.map(move |row| {
        let row = row?;
        let (line, supervision) = (row.line, row.into::<Supervision>("a supervision")?);
        let unknown = || LineError {
            line,
            cause: format!("there is no recording {}", supervision.recording_id),
        };
        let recording = recordings.get(&supervision.recording_id).ok_or_else(unknown)?;
        supervision.row(line, recording, 0.0)
    })))
}
