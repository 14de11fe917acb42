//! Writes a project's work in the formats that other tools load. It blocks, so run it on a thread of its own.

mod archive;
mod corpus;
mod label_studio;
mod options;
mod sclite;
mod stages;
mod timed;

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt};
use sha2::{Digest, Sha256};
use sqlx::{PgConnection, PgPool};
use tokio::runtime::Handle;
use transcript::guide::Guide;

use crate::objects::Objects;
use crate::store::exports::{self, Clip, Rows};
use crate::store::settings;
use archive::Archive;
pub use options::{Format, Options, Text};

const PAGE_ROWS: usize = 1_000;

pub enum Destination<'a> {
    /// A format of many files becomes a zip file.
    Stream(&'a mut (dyn Write + Send)),
    Folder(&'a Path),
}

pub struct Export {
    db: PgPool,
    objects: Objects,
    project: i64,
    options: Options,
    guide: Guide,
    secret: String,
    runtime: Handle,
}

impl Export {
    pub async fn new(
        db: &PgPool,
        objects: &Objects,
        project: i64,
        options: Options,
    ) -> crate::error::Result<Self> {
        let (guide, secret) =
            tokio::try_join!(settings::guide(db, project), exports::secret(db, project))?;
        Ok(Self {
            db: db.clone(),
            objects: objects.clone(),
            project,
            options,
            guide,
            secret,
            runtime: Handle::current(),
        })
    }

    pub fn write(&self, destination: Destination) -> Result<()> {
        // A slow reader must not hold one of the connections that annotators save through.
        let db = &mut self.runtime.block_on(self.db.acquire())?.detach();
        match (self.options.format, destination) {
            (Format::Jsonl | Format::Csv | Format::Parquet, Destination::Stream(file)) => {
                self.stages(db, file)
            }
            (Format::Log, Destination::Stream(file)) => self.log(db, file),
            (Format::Trn | Format::Stm | Format::Ctm, Destination::Stream(file)) => {
                self.sclite(db, file)
            }
            (format, destination) => {
                let mut archive = Archive::new(destination)?;
                match format {
                    Format::Srt | Format::Vtt | Format::Textgrid => self.timed(db, &mut archive)?,
                    Format::LabelStudio => self.label_studio(db, &mut archive)?,
                    _ => self.corpus(db, &mut archive)?,
                }
                archive.finish()
            }
        }
    }

    fn pages<'a, T: 'a>(&'a self, rows: Rows<'a, T>) -> impl Iterator<Item = Result<Vec<T>>> + 'a {
        let mut pages = rows.try_chunks(PAGE_ROWS);
        std::iter::from_fn(move || self.runtime.block_on(pages.next()))
            .map(|page| Ok(page.map_err(|error| error.1)?))
    }

    /// Calls `take` with each clip that has the wanted text.
    fn each_clip(
        &self,
        db: &mut PgConnection,
        speakers: Option<&[String]>,
        mut take: impl FnMut(Clip) -> Result<()>,
    ) -> Result<()> {
        let rows = exports::clips(
            db,
            self.project,
            &self.options.filter(),
            self.options.text.key(),
            speakers,
        );
        self.pages(rows).try_for_each(|page| page?.into_iter().try_for_each(&mut take))
    }

    /// A name as it is to be shown. A pseudonym cannot be guessed from the name, and is the same in each export.
    fn alias(&self, kind: &str, identity: &str, name: &str) -> String {
        match self.options.pseudonyms {
            true => format!(
                "{kind}_{}",
                hex::encode(&Sha256::digest(format!("{}{kind}{identity}", self.secret))[..5])
            ),
            false => name.into(),
        }
    }

    fn speaker(&self, speaker: Option<&str>) -> Option<String> {
        speaker.map(|speaker| self.alias("speaker", speaker, speaker))
    }

    fn add_audio(&self, archive: &mut Archive, path: &str, clip: &Clip) -> Result<()> {
        archive.add(path, |file| {
            file.write_all(&audio::wav_header(clip.audio().length() as u32))?;
            clip.audio().blocks().try_for_each(|block| {
                Ok(file.write_all(&audio::to_bytes(
                    &self.runtime.block_on(self.objects.samples(&block))?,
                ))?)
            })
        })
    }
}

/// Letters, digits and underscores: safe in a path, a shell and an id.
fn plain_name(name: &str) -> String {
    let plain: String = name.chars().map(|c| if c.is_alphanumeric() { c } else { '_' }).collect();
    plain[plain.ceil_char_boundary(plain.len().saturating_sub(80))..].into()
}

/// Gives each thing a plain name of its own.
#[derive(Default)]
struct Names(HashSet<String>);

impl Names {
    fn claim(&mut self, wanted: &str) -> String {
        let plain = plain_name(wanted);
        let mut numbered = (2..).map(|number| format!("{plain}_{number}"));
        std::iter::once(plain.clone())
            .chain(&mut numbered)
            .find(|name| self.0.insert(name.to_lowercase()))
            .unwrap_or_default()
    }
}

impl Clip {
    fn recording_stem(&self) -> String {
        Path::new(&self.file_name).file_stem().unwrap_or_default().to_string_lossy().into()
    }

    fn seconds(&self) -> std::ops::Range<f64> {
        audio::seconds(self.start_frame as u64)..audio::seconds(self.end_frame as u64)
    }
}
