//! Reads what is to be imported: a folder of audio, or a manifest that names it.

use std::io::Read;
use std::path::{Path, PathBuf};

use audio::Span;

use super::{Entry, Problem};
use crate::formats::LineError;
use crate::formats::rows::{self, AudioSource, Row};
use crate::store::clips::Details;

const GOLD: &[&str] = &["gold"];
const TRANSCRIPT: &[&str] = &["transcript", "transcription"];
const LONGEST_NAME_BYTES: usize = 1_000;

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| {
        extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension))
    })
}

pub fn audio_file(name: String, path: PathBuf) -> Entry {
    let details = Details { name: name.clone(), file_name: name.clone(), ..Details::default() };
    Entry { place: name, audio: AudioSource { path, span: Span::default() }, details }
}

/// Each audio file in the folder and below it, in order of name. Hidden files are passed over.
pub fn folder(root: &Path) -> impl Iterator<Item = Result<Entry, Problem>> + Send + use<> {
    let root = root.to_path_buf();
    let walk = walkdir::WalkDir::new(&root).follow_links(true).sort_by_file_name().into_iter();
    let visible = walk.filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
    });
    visible.filter_map(move |entry| match entry {
        Ok(entry) => {
            let name = entry.path().strip_prefix(&root).ok()?.to_string_lossy().into();
            let is_audio =
                entry.file_type().is_file() && has_extension(entry.path(), audio::EXTENSIONS);
            is_audio.then(|| Ok(audio_file(name, entry.into_path())))
        }
        Err(error) => Some(Err(Problem {
            place: error.path().unwrap_or(&root).display().to_string(),
            cause: error.to_string(),
        })),
    })
}

/// `locate` turns a path as the manifest has it into a file that may be read.
pub fn manifest(
    file: impl Read + Send,
    locate: impl Fn(&Path) -> Result<PathBuf, String> + Send,
) -> impl Iterator<Item = Result<Entry, Problem>> + Send {
    rows::rows(file).map(move |row| {
        let problem = |error: LineError| Problem {
            place: format!("line {}", error.line),
            cause: error.cause,
        };
        row.and_then(|row| entry(row, &locate)).map_err(problem)
    })
}

fn entry(row: Row, locate: impl Fn(&Path) -> Result<PathBuf, String>) -> Result<Entry, LineError> {
    let written = row
        .audio(rows::AUDIO, Path::new(""))?
        .ok_or_else(|| row.error("it has no \"audio_filepath\""))?;
    let (file_name, span) = (written.path.to_string_lossy().into_owned(), written.span);
    // Several rows may slice one file, so its path alone is no name.
    let offset = if span.offset > 0.0 { format!("@{}", span.offset) } else { String::new() };
    let channel = span.channel.map_or(String::new(), |channel| format!("#{channel}"));
    let name = row
        .filled(rows::ID)?
        .map_or(format!("{file_name}{offset}{channel}"), |id| id.trim().into());
    if name.len() > LONGEST_NAME_BYTES {
        return Err(row.error(format!("its id is longer than {LONGEST_NAME_BYTES} bytes")));
    }
    // In NeMo's manifests "text" is the reference; beside "gold" it can only be someone's transcript.
    let (gold, transcript) = if row.has(GOLD) {
        (GOLD.to_vec(), [TRANSCRIPT, rows::TEXT].concat())
    } else {
        (rows::TEXT.to_vec(), TRANSCRIPT.to_vec())
    };
    Ok(Entry {
        place: format!("line {} ({file_name})", row.line),
        audio: AudioSource { path: locate(&written.path).map_err(|cause| row.error(cause))?, span },
        details: Details {
            name,
            file_name,
            speaker: row.filled(rows::SPEAKER)?,
            gold: row.filled(&gold)?,
            recognizer_text: row.filled(rows::RECOGNIZER_TEXT)?,
            imported_text: row.filled(&transcript)?,
            metadata: row.rest(&[
                rows::ID,
                rows::AUDIO,
                rows::SPEAKER,
                rows::RECOGNIZER_TEXT,
                rows::TEXT,
                GOLD,
                TRANSCRIPT,
            ]),
        },
    })
}
