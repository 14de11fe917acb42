//! What each column of an import means: by its usual name, or as the user maps it.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Entry;
use crate::formats::rows::{self, Row, is_named};
use crate::formats::{LineError, judgments};
use crate::store::clips::Details;

const LONGEST_NAME_BYTES: usize = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Id,
    Audio,
    Gold,
    Transcript,
    Annotator,
    Judgments,
    AsrText,
    Speaker,
    Offset,
    Duration,
    End,
    Channel,
    Metadata,
    Ignored,
}

/// Each role with its key, its wording and its usual names.
pub const ROLES: [(Role, &str, &str, &[&str]); 14] = [
    (Role::Id, "id", "Clip name", rows::ID),
    (Role::Audio, "audio", "Audio file", rows::AUDIO),
    (Role::Gold, "gold", "Gold", rows::GOLD),
    (
        Role::Transcript,
        "transcript",
        "Existing transcription",
        &["final", "transcript", "transcription"],
    ),
    (Role::Annotator, "annotator", "Its author", rows::ANNOTATOR),
    (Role::Judgments, "judgments", "List of transcriptions", &["judgments"]),
    (Role::AsrText, "asr_text", "Recogniser text", rows::RECOGNIZER_TEXT),
    (Role::Speaker, "speaker", "Speaker", rows::SPEAKER),
    (Role::Offset, "offset", "Start, in seconds", rows::OFFSET),
    (Role::Duration, "duration", "Duration, in seconds", rows::DURATION),
    (Role::End, "end", "End, in seconds", rows::END),
    (Role::Channel, "channel", "Channel, from 0", rows::CHANNEL),
    (Role::Metadata, "metadata", "Metadata", &[]),
    (Role::Ignored, "ignored", "Leave out", &[]),
];

/// The columns that the user has given a role.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Columns(pub Vec<(String, Role)>);

impl Columns {
    pub const MOST: usize = 200;

    /// Reads `NAME=ROLE`.
    pub fn parse(mapping: &str) -> Result<(String, Role), String> {
        let known = mapping.rsplit_once('=').and_then(|(name, role)| {
            Some((name.trim().into(), ROLES.iter().find(|(_, key, ..)| *key == role.trim())?.0))
        });
        known.ok_or_else(|| {
            format!(
                "map a column as NAME=ROLE, with one of {}",
                ROLES.map(|(_, key, ..)| key).join(", ")
            )
        })
    }

    /// The role of each of the row's columns, in order. No two have the same, metadata aside.
    pub fn roles(&self, row: &Row) -> Vec<Role> {
        let names: Vec<&str> = row.names().collect();
        let mapped = |name: &&str| {
            self.0.iter().find(|(column, _)| is_named(name, column)).map(|(_, role)| *role)
        };
        let mut roles: Vec<Option<Role>> = names.iter().map(mapped).collect();
        let give = |roles: &mut [Option<Role>], role: Role, usual: &[&str]| {
            let free = |wanted: &&str| {
                (0..names.len()).find(|&n| roles[n].is_none() && is_named(names[n], wanted))
            };
            if let Some(n) = usual.iter().find_map(free).filter(|_| !roles.contains(&Some(role))) {
                roles[n] = Some(role);
            }
        };
        // In an audiofolder, "transcription" is the reference.
        if row.has(&["file_name"])
            && !row.has(rows::ANNOTATOR)
            && !row.has(rows::GOLD)
            && !row.has(&["text", "sentence"])
        {
            give(&mut roles, Role::Gold, &["transcription"]);
        }
        ROLES.iter().for_each(|(role, _, _, usual)| give(&mut roles, *role, usual));
        // In NeMo's manifests "text" is the reference; beside gold or an author, it is someone's transcript.
        let is_someones =
            roles.contains(&Some(Role::Annotator)) && !roles.contains(&Some(Role::Transcript));
        if !is_someones {
            give(&mut roles, Role::Gold, rows::TEXT);
        }
        give(&mut roles, Role::Transcript, rows::TEXT);
        // The rest of htec's own exports describes work, not the clip.
        let is_export = row.has(&["submission_id"]);
        let other = |name: &str| {
            if is_export && name != "metadata" || name == "text_source" {
                Role::Ignored
            } else {
                Role::Metadata
            }
        };
        roles.into_iter().zip(&names).map(|(role, name)| role.unwrap_or(other(name))).collect()
    }

    /// Its audio has the path as written.
    pub fn entry(&self, row: Row, place: String) -> Result<Entry, LineError> {
        let (roles, line, mut fields, mut metadata) =
            (self.roles(&row), row.line, Map::new(), Map::new());
        for ((name, value), role) in row.into_fields().into_iter().zip(roles) {
            let nested = match &value {
                Value::String(text) if name == "metadata" => {
                    serde_json::from_str::<Map<_, _>>(text)
                        .ok()
                        .filter(|_| !text.contains("\\u0000"))
                }
                value => value.as_object().filter(|_| name == "metadata").cloned(),
            };
            match (role, nested) {
                (Role::Ignored, _) => {}
                (Role::Metadata, Some(nested)) => metadata.extend(nested),
                (Role::Metadata, None) => {
                    metadata.extend((!value.is_null() && value != "").then_some((name, value)))
                }
                _ => {
                    let (_, key, ..) = ROLES[role as usize];
                    if fields.insert(key.into(), value).is_some() {
                        return Err(LineError {
                            line,
                            cause: format!("two columns are mapped to {key}"),
                        });
                    }
                }
            }
        }
        let row = Row::new(line, fields.into())?;
        let audio = row.audio(rows::AUDIO, Path::new(""))?;
        let file_name =
            audio.as_ref().map_or(String::new(), |audio| audio.path.to_string_lossy().into());
        let name = match (row.filled(rows::ID)?, &audio) {
            (Some(id), _) => id.trim().into(),
            // Several rows may slice one file, so its path alone is no name.
            (None, Some(audio)) => {
                let offset = if audio.span.offset > 0.0 {
                    format!("@{}", audio.span.offset)
                } else {
                    String::new()
                };
                format!(
                    "{file_name}{offset}{}",
                    audio.span.channel.map_or(String::new(), |channel| format!("#{channel}"))
                )
            }
            (None, None) => {
                return Err(
                    row.error("it names no audio: call that column \"audio_filepath\", or map it")
                );
            }
        };
        if name.len() > LONGEST_NAME_BYTES {
            return Err(row.error(format!("its id is longer than {LONGEST_NAME_BYTES} bytes")));
        }
        let mut texts = if row.filled(&["judgments"]).is_ok_and(|list| list.is_none()) {
            Vec::new()
        } else {
            judgments::listed(&row, "judgments")?
        };
        let annotator = row.filled(rows::ANNOTATOR)?.map(|name| name.trim().into());
        let text = if annotator.is_some() {
            row.text(&["transcript"])?
        } else {
            row.filled(&["transcript"])?
        };
        texts.extend(text.map(|text| judgments::Judgment { annotator, text }));
        let (authored, unsigned): (Vec<_>, Vec<_>) =
            texts.into_iter().partition(|text| text.annotator.is_some());
        let details = Details {
            name,
            speaker: row.filled(rows::SPEAKER)?.map(|speaker| speaker.trim().into()),
            gold: row.filled(rows::GOLD)?,
            recognizer_text: row.filled(rows::RECOGNIZER_TEXT)?,
            imported_text: unsigned.into_iter().next().map(|unsigned| unsigned.text),
            authored: authored
                .into_iter()
                .filter_map(|text| Some((text.annotator?, text.text)))
                .collect(),
            metadata,
            file_name,
        };
        Ok(Entry { place, audio, details })
    }
}
