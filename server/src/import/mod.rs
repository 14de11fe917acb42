//! Brings clips into a project. Each row goes in whole or not at all, and a bad one harms no other.

pub mod archive;
pub mod columns;
mod cutting;
mod ingest;
pub mod locate;
pub mod sources;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use futures_util::{Stream, StreamExt, stream};
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use sqlx::{Connection, PgConnection, PgPool};

use crate::error::Result;
use crate::formats::rows::AudioSource;
use crate::jobs::backlog;
use crate::jobs::recognize::Recognize;
use crate::objects::{ClipAudio, Objects};
use crate::store::clips::{self, Details};
use crate::store::{imports, projects, references, refresh_statistics};
use crate::{analysis, plans};
pub use cutting::Cutting;

/// Rows share a transaction until there are this many, or they have waited this long.
const BATCH_ROWS: usize = 200;
const BATCH_PATIENCE: Duration = Duration::from_secs(1);

pub struct Entry {
    /// Where the user can find it: a line or a file.
    pub place: String,
    /// With none, it adds to a clip that the project has.
    pub audio: Option<AudioSource>,
    pub details: Details,
}

#[derive(Serialize)]
pub struct Problem {
    pub place: String,
    pub cause: String,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    /// Those read so far.
    pub rows: usize,
    pub added: usize,
    /// Clips that the project had, whose gold is new.
    pub new_gold: usize,
    pub present: usize,
    /// Transcriptions with an author.
    pub transcriptions: usize,
    pub failed: usize,
}

impl Report {
    pub fn summary(&self) -> String {
        let others = [
            (
                self.transcriptions,
                if self.transcriptions == 1 {
                    "existing transcription"
                } else {
                    "existing transcriptions"
                },
            ),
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

#[derive(Clone, Copy)]
pub enum Target<'a> {
    Project(i64),
    /// Made with its first clip, so that a failed import leaves nothing behind.
    New(&'a str),
}

type NewClip = (Details, Option<ClipAudio>);
/// A row's place, and its clips.
type Prepared = std::result::Result<(String, Vec<NewClip>), Problem>;

/// The clips that a batch has touched, by what follows for them.
#[derive(Default)]
struct Touched {
    added: Vec<i64>,
    /// They have new gold or transcriptions.
    with_text: Vec<i64>,
    /// Even with no new text, a speaker or metadata may have changed their cohorts.
    to_score: Vec<i64>,
}

pub struct Importer<'a> {
    pub db: &'a PgPool,
    pub objects: &'a Objects,
    /// For decoded audio on its way to the store.
    pub scratch: &'a Path,
    pub cutting: Cutting,
}

impl<'a> Importer<'a> {
    /// After each batch, gives the report so far and that batch's problems.
    pub fn run(
        &'a self,
        target: Target<'a>,
        entries: impl Iterator<Item = std::result::Result<Entry, Problem>> + Send + 'a,
    ) -> impl Stream<Item = Result<(Report, Vec<Problem>)>> + Send + Unpin + 'a {
        let recent = std::sync::Arc::new(Cache::new(256));
        let prepare = move |entry| {
            let recent = recent.clone();
            async move { self.prepare(entry, &recent).await }
        };
        let prepared =
            stream::iter(entries).map(prepare).buffered(4 * crate::cores()).fuse().boxed();
        let step = move |(mut prepared, mut target, mut report): (
            stream::BoxStream<'a, Result<Prepared>>,
            _,
            Report,
        )| async move {
            let (mut batch, started) = (Vec::new(), Instant::now());
            while batch.len() < BATCH_ROWS
                && (batch.is_empty() || started.elapsed() < BATCH_PATIENCE)
            {
                let Some(next) = prepared.next().await else { break };
                batch.push(next?);
            }
            if batch.is_empty() {
                return Ok(None);
            }
            let problems = self.add_batch(&mut target, batch, &mut report).await?;
            Ok(Some(((report, problems), (prepared, target, report))))
        };
        stream::try_unfold((prepared, target, Report::default()), step).boxed()
    }

    async fn prepare(
        &self,
        entry: std::result::Result<Entry, Problem>,
        recent: &Cache<PathBuf, ingest::Ingested>,
    ) -> Result<Prepared> {
        let (place, source, details) = match entry {
            Ok(Entry { place, audio: Some(source), details }) => (place, source, details),
            Ok(Entry { place, audio: None, details }) => {
                return Ok(Ok((place, vec![(details, None)])));
            }
            Err(problem) => return Ok(Err(problem)),
        };
        let clips =
            match recent.get_or_insert_async(&source.path, self.ingest(&source.path)).await? {
                Ok((hash, recording)) => {
                    self.cutting.clips(source.span, &details, hash, recording, self.objects).await?
                }
                Err(cause) => Err(cause),
            };
        Ok(match clips {
            Ok(clips) => Ok((
                place,
                clips.into_iter().map(|(details, audio)| (details, Some(audio))).collect(),
            )),
            Err(cause) => Err(Problem { place, cause }),
        })
    }

    async fn add_batch(
        &self,
        target: &mut Target<'_>,
        batch: Vec<Prepared>,
        report: &mut Report,
    ) -> Result<Vec<Problem>> {
        let mut transaction = self.db.begin().await?;
        let project = match *target {
            Target::Project(project) => project,
            Target::New(name) => projects::create_for_owners(&mut transaction, name).await?,
        };
        let (rows, mut problems, mut touched) = (batch.len(), Vec::new(), Touched::default());
        for prepared in batch {
            let (place, clips) = match prepared {
                Ok(row) => row,
                Err(problem) => {
                    problems.push(problem);
                    continue;
                }
            };
            let refusal = match &clips[..] {
                // A clip that is refused has written nothing, so one alone needs no savepoint.
                [clip] => add(&mut transaction, project, clip, report, &mut touched).await?,
                _ => add_all(&mut transaction, project, &clips, report, &mut touched).await?,
            };
            problems.extend(refusal.map(|cause| Problem { place, cause }));
        }
        if problems.len() < rows {
            let db = &mut *transaction;
            plans::clips_added(self.db, db, project, &touched.added).await?;
            backlog::add::<Recognize>(self.db, db, project, &touched.added).await?;
            plans::advance_later(self.db, db, project, &touched.with_text).await?;
            analysis::clips_changed(self.db, db, &touched.to_score).await?;
            transaction.commit().await?;
            *target = Target::Project(project);
            refresh_statistics(self.db).await?;
        }
        (report.rows, report.failed) = (report.rows + rows, report.failed + problems.len());
        Ok(problems)
    }
}

/// Adds all of the clips, or returns why none was added.
async fn add_all(
    db: &mut PgConnection,
    project: i64,
    clips: &[NewClip],
    report: &mut Report,
    touched: &mut Touched,
) -> Result<Option<String>> {
    let (mut savepoint, mut counted, mut own) = (db.begin().await?, *report, Touched::default());
    for clip in clips {
        if let Some(cause) = add(&mut savepoint, project, clip, &mut counted, &mut own).await? {
            return Ok(savepoint.rollback().await.map(|()| Some(cause))?);
        }
    }
    savepoint.commit().await?;
    *report = counted;
    touched.added.extend(own.added);
    touched.with_text.extend(own.with_text);
    touched.to_score.extend(own.to_score);
    Ok(None)
}

/// Returns why the clip cannot be added, if it cannot.
async fn add(
    db: &mut PgConnection,
    project: i64,
    (details, audio): &NewClip,
    report: &mut Report,
    touched: &mut Touched,
) -> Result<Option<String>> {
    let name = &details.name;
    let added = match audio {
        Some(audio) => clips::add(db, project, details, audio).await?,
        None => None,
    };
    let clip = match added {
        Some(clip) => Some(clip),
        None => clips::complete(db, project, details, audio.as_ref()).await?,
    };
    let Some(clip) = clip else {
        return Ok(Some(match audio {
            Some(_) => format!("the project has a clip named \"{name}\" with other audio"),
            None => format!("it names no audio, and the project has no clip named \"{name}\""),
        }));
    };
    let has_new_gold = match &details.gold {
        Some(gold) => references::set_gold(db, clip, gold).await? && added.is_none(),
        None => false,
    };
    if has_new_gold {
        plans::gold_added(db, clip).await?;
    }
    let mut transcriptions = 0;
    for (author, text) in &details.authored {
        transcriptions +=
            usize::from(imports::add_transcription(db, project, clip, author, text).await?);
    }
    let has_new_text = has_new_gold || transcriptions > 0;
    touched.added.extend(added);
    touched.with_text.extend(has_new_text.then_some(clip));
    touched.to_score.extend((added.is_none() || has_new_text).then_some(clip));
    report.added += usize::from(added.is_some());
    report.new_gold += usize::from(has_new_gold);
    report.transcriptions += transcriptions;
    report.present += usize::from(added.is_none() && !has_new_text);
    Ok(None)
}
