//! Reads a Kaldi data folder: `wav.scp`, and where they exist `segments`, `text` and `utt2spk`.

use std::collections::HashMap;
use std::io;

use serde_json::json;

use super::LineError;
use super::rows::Row;
use super::table::{Input, Rows};

fn pairs(
    file: &Input,
) -> io::Result<impl Iterator<Item = Result<(usize, String, String), LineError>> + Send + use<>> {
    Ok(super::lines(file.text()?).map(|line| {
        let (line, text) = line?;
        let (key, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
        Ok((line, key.into(), rest.trim().into()))
    }))
}

/// `open` gives a file of the folder, if it is there. Rows have the lines of `segments`, or without
/// that of `wav.scp`.
pub fn rows(open: impl Fn(&str) -> io::Result<Option<Input>>) -> io::Result<Rows> {
    let table = |name: &str| {
        let mut table = HashMap::new();
        for pair in open(name)?.as_ref().map(pairs).transpose()?.into_iter().flatten() {
            let (line, key, value) =
                pair.map_err(|error| io::Error::other(format!("{name}, {error}")))?;
            if table.insert(key, value).is_some() {
                return Err(io::Error::other(format!("{name}, line {line}: its id stands twice")));
            }
        }
        Ok(table)
    };
    let (audio, texts, speakers) = (table("wav.scp")?, table("text")?, table("utt2spk")?);
    let segments = open("segments")?;
    let is_segmented = segments.is_some();
    let list = segments.or(open("wav.scp")?).ok_or(io::ErrorKind::NotFound)?;
    Ok(Box::new(pairs(&list)?.map(move |pair| {
        let (line, id, rest) = pair?;
        let refuse = |cause: String| Err(LineError { line, cause });
        let (recording, start, end, channel) = match rest.split_whitespace().collect::<Vec<_>>()[..] {
            _ if !is_segmented => (&*id, None, None, None),
            [recording, start, end, ref channel @ ..] if channel.len() < 2 => {
                // An end of -1 is the recording's.
                (recording, Some(start), Some(end).filter(|end| end.parse() != Ok(-1.0)), channel.first().copied())
            }
            _ => return refuse("a segment has an id, a recording, a start and an end".into()),
        };
        match audio.get(recording) {
            None => refuse(format!("wav.scp has no recording {recording}")),
            Some(path) if path.ends_with('|') => refuse("its wav.scp entry is a shell command, which htec does not run: name the file itself".into()),
            Some(path) => Row::new(
                line,
                json!({ "id": id, "audio_filepath": path, "offset": start, "end": end, "channel": channel, "text": texts.get(&id), "speaker": speakers.get(&id) }),
            ),
        }
    })))
}
