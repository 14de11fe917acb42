//! Brings clips into a project. Each goes in whole or not at all, and a bad one harms no other.

mod cutting;
pub mod sources;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use futures_util::{StreamExt, stream};
use quick_cache::sync::Cache;
use sqlx::PgPool;

use crate::error::Result;
use crate::formats::rows::AudioSource;
use crate::jobs::recognize::{self, Priority};
use crate::objects::{ClipAudio, Objects, content_hash};
use crate::store::clips::{self, Details, Recording};
use crate::store::{projects, references};
use crate::{analysis, plans};

pub use cutting::Cutting;

const PROBLEMS_KEPT: usize = 200;

pub struct Entry {
    /// Where the user can find it: a line or a file.
    pub place: String,
    pub audio: AudioSource,
    pub details: Details,
}

pub struct Problem {
    pub place: String,
    pub cause: String,
}

#[derive(Default)]
pub struct Report {
    pub added: usize,
    /// Clips that the project had, whose gold is new.
    pub new_gold: usize,
    pub present: usize,
    pub failed: usize,
    /// The first of the failures.
    pub problems: Vec<Problem>,
}

impl Report {
    pub fn summary(&self) -> String {
        let others = [
            (self.new_gold, "got new gold"),
            (self.present, "already there"),
            (self.failed, "not imported"),
        ];
        let others: String = others
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("; {count} {what}"))
            .collect();
        format!("Imported {} clip{}{others}.", self.added, if self.added == 1 { "" } else { "s" })
    }
}

pub enum Target<'a> {
    Project(i64),
    /// Made with its first clip, so that a failed import leaves nothing behind.
    New(&'a str),
}

/// A stored recording's hash and size, or why the file is no good.
type Ingested = std::result::Result<(String, Recording), String>;

pub struct Importer<'a> {
    pub db: &'a PgPool,
    pub objects: &'a Objects,
    /// For decoded audio on its way to the store.
    pub scratch: &'a Path,
    pub cutting: Cutting,
}

impl Importer<'_> {
    pub async fn run(
        &self,
        mut target: Target<'_>,
        entries: impl Iterator<Item = std::result::Result<Entry, Problem>> + Send,
        progress: &indicatif::ProgressBar,
    ) -> Result<Report> {
        let recent = &Cache::<PathBuf, Ingested>::new(256);
        let prepare = |entry: std::result::Result<Entry, Problem>| async move {
            let entry = match entry {
                Ok(entry) => entry,
                Err(problem) => return Ok(Err(problem)),
            };
            let path = &entry.audio.path;
            let clips = match recent.get_or_insert_async(path, self.ingest(path)).await? {
                Ok((hash, recording)) => {
                    self.cutting.clips(&entry, hash, recording, self.objects).await?
                }
                Err(cause) => Err(cause),
            };
            Result::Ok(match clips {
                Ok(clips) => Ok((entry.place, clips)),
                Err(cause) => Err(Problem { place: entry.place, cause }),
            })
        };
        let mut prepared = stream::iter(entries).map(prepare).buffered(2 * crate::cores()).boxed();
        let mut report = Report::default();
        while let Some(next) = prepared.next().await {
            let outcome = match next? {
                Ok((place, clips)) => self
                    .add(&mut target, &clips, &mut report)
                    .await?
                    .map(|cause| Problem { place, cause }),
                Err(problem) => Some(problem),
            };
            if let Some(problem) = outcome {
                report.failed += 1;
                report.problems.extend((report.problems.len() < PROBLEMS_KEPT).then_some(problem));
            }
            progress.inc(1);
        }
        Ok(report)
    }

    async fn ingest(&self, path: &Path) -> Result<Ingested> {
        let (file, scratch) = (path.to_path_buf(), self.scratch.to_path_buf());
        let hash = match tokio::task::spawn_blocking(move || content_hash(&file))
            .await
            .map_err(anyhow::Error::from)?
        {
            Ok(hash) => hash,
            Err(error) => return Ok(Err(format!("cannot read the audio: {error}"))),
        };
        if let Some(recording) = clips::recording(self.db, &hash).await? {
            return Ok(Ok((hash, recording)));
        }
        let file = path.to_path_buf();
        // A decoder that panics has met a damaged file.
        let decoded = tokio::task::spawn_blocking(move || decode(&file, &scratch)).await;
        let (decoded, recording) = match decoded
            .unwrap_or_else(|_| Err(audio::Error::Damaged("it cannot be decoded".into()).into()))
        {
            Ok(decoded) => decoded,
            Err(error) if error.is::<audio::Error>() => return Ok(Err(error.to_string())),
            Err(error) => return Err(error.context("cannot store decoded audio").into()),
        };
        self.objects.put_recording(&hash, path, &decoded).await?;
        clips::add_recording(self.db, &hash, recording).await?;
        Ok(Ok((hash, recording)))
    }

    /// Adds all the clips of one entry, or returns why it adds none.
    async fn add(
        &self,
        target: &mut Target<'_>,
        clips: &[(Details, ClipAudio)],
        report: &mut Report,
    ) -> Result<Option<String>> {
        let mut transaction = self.db.begin().await?;
        let project = match *target {
            Target::Project(project) => project,
            Target::New(name) => projects::create_for_owners(&mut transaction, name).await?,
        };
        let (mut new, mut new_gold) = (0, 0);
        for (details, audio) in clips {
            let added = clips::add(&mut transaction, project, details, audio).await?;
            let clip = match added {
                Some(clip) => Some(clip),
                None => clips::complete(&mut transaction, project, details, audio).await?,
            };
            let Some(clip) = clip else {
                return Ok(Some(format!(
                    "the project has a clip named \"{}\" with other audio",
                    details.name
                )));
            };
            let has_new_gold = match &details.gold {
                Some(gold) => references::set_gold(&mut transaction, clip, gold).await?,
                None => false,
            };
            if added.is_some() {
                plans::clip_added(self.db, &mut transaction, project, clip).await?;
                recognize::request(self.db, &mut transaction, clip, Priority::Imported).await?;
                new += 1;
            } else if has_new_gold {
                plans::gold_added(self.db, &mut transaction, project, clip).await?;
                analysis::clip_changed(self.db, &mut transaction, clip).await?;
                new_gold += 1;
            }
        }
        transaction.commit().await?;
        report.added += new;
        report.new_gold += new_gold;
        report.present += clips.len() - new - new_gold;
        *target = Target::Project(project);
        Ok(None)
    }
}

fn decode(path: &Path, scratch: &Path) -> anyhow::Result<(tempfile::TempPath, Recording)> {
    let (file, name) = tempfile::NamedTempFile::new_in(scratch)?.into_parts();
    let mut file = BufWriter::new(file);
    let (frames, channels) = audio::Decoder::open(File::open(path)?)?
        .run(|block| anyhow::Ok(file.write_all(&audio::to_bytes(block))?))?;
    file.flush()?;
    Ok((name, Recording { frames: frames as i64, channels: channels as i16 }))
}
