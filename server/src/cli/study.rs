//! Manifests of transcriptions with gold, as `htec train` and `htec eval` read them.

use std::path::Path;

use anyhow::{Result, ensure};

use super::assist::existing_audio;
use crate::formats::rows::{self, AudioSource, Row};

#[derive(clap::Args)]
pub struct Columns {
    /// The columns of people's transcriptions: each a text, or a list of texts or of objects with a text
    #[arg(long, value_delimiter = ',', default_value = "text", value_name = "NAMES")]
    typed: Vec<String>,
    /// The columns that name audio files
    #[arg(long, value_delimiter = ',', default_value = "audio_filepath", value_name = "NAMES")]
    audio: Vec<String>,
}

pub struct Item {
    pub gold: String,
    pub transcriptions: Vec<String>,
    pub audio: Vec<AudioSource>,
    pub recognizer_text: Option<String>,
    pub speaker: Option<String>,
    pub row: Row,
}

impl Columns {
    /// For a study that needs no transcriptions.
    pub fn without_typed(&self) -> Self {
        Self { typed: Vec::new(), audio: self.audio.clone() }
    }

    pub fn read(&self, manifest: &Path) -> Result<Vec<Item>> {
        let items = rows::read(manifest, |row, folder| {
            let audio = self.audio.iter().filter_map(|column| {
                existing_audio(&row, &rows::names_for(column), folder).transpose()
            });
            Ok(Item {
                gold: row.required(rows::GOLD)?,
                transcriptions: self
                    .typed
                    .iter()
                    .map(|column| row.texts(&rows::names_for(column)))
                    .collect::<Result<Vec<_>, _>>()?
                    .concat(),
                audio: audio.collect::<Result<_, _>>()?,
                recognizer_text: row.filled(rows::RECOGNIZER_TEXT)?,
                speaker: row.filled(rows::SPEAKER)?,
                row,
            })
        })?;
        for column in &self.typed {
            let is_used = items.iter().any(|item| item.row.get(&[column]).is_some());
            ensure!(
                is_used,
                "no row of {} has \"{column}\": name the transcriptions' columns with --typed",
                manifest.display()
            );
        }
        for column in self.audio.iter().filter(|column| !rows::AUDIO.contains(&column.as_str())) {
            ensure!(
                items.iter().any(|item| item.row.get(&[column]).is_some()),
                "no row of {} has \"{column}\"",
                manifest.display()
            );
        }
        Ok(items)
    }
}
