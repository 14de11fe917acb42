//! Finds what there is to import at a path, and reads all of it as rows.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::columns::Columns;
use super::locate::{Reach, Search};
use super::{Entry, Problem, archive};
use crate::formats::rows::{self, Row};
use crate::formats::table::{Input, Rows};
use crate::formats::{kaldi, label_studio, lhotse, subtitles};

const TABLES: &[&str] = &["csv", "tsv", "xlsx", "xls", "json", "jsonl", "ndjson", "gz"];
const SUBTITLES: &[&str] = &["srt", "vtt"];
/// These are tried too, so that one which cannot be read is named and not passed over.
const OTHER_SOUND: &[&str] = &[
    "3gp", "ac3", "amr", "ape", "au", "avi", "caf", "dss", "gsm", "m4b", "mkv", "mov", "mp2",
    "shn", "spx", "wma", "wmv", "wv",
];
/// Common Voice's lists of what failed or awaits its review.
const UNVALIDATED: &[&str] = &["invalidated.tsv", "other.tsv"];

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| {
        extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension))
    })
}

fn is_sound(path: &Path) -> bool {
    has_extension(path, audio::EXTENSIONS) || has_extension(path, OTHER_SOUND)
}

/// Each path starts at the root of the import.
enum Manifest {
    Table(PathBuf),
    Kaldi(PathBuf),
    Lhotse(PathBuf),
    Subtitles(PathBuf),
    Audio(PathBuf),
    /// Every audio file under the root, but for these.
    Folder(BTreeSet<PathBuf>),
}

pub struct Sources {
    root: PathBuf,
    manifests: Vec<Manifest>,
    reach: Reach,
    pub columns: Columns,
    _unpacked: Option<tempfile::TempDir>,
}

/// A row, with its place for people and the manifest that it is from.
type Found<'a> = Result<(String, &'a Manifest, Row), Problem>;

impl Manifest {
    fn path(&self) -> &Path {
        match self {
            Self::Table(path)
            | Self::Kaldi(path)
            | Self::Lhotse(path)
            | Self::Subtitles(path)
            | Self::Audio(path) => path,
            Self::Folder(_) => Path::new(""),
        }
    }

    fn named(path: PathBuf) -> Self {
        match path.file_name().unwrap_or_default().to_string_lossy() {
            name if name == "wav.scp" => Self::Kaldi(path),
            name if name.contains("supervisions") && name.contains(".json") => Self::Lhotse(path),
            _ if has_extension(&path, SUBTITLES) => Self::Subtitles(path),
            _ if is_sound(&path) => Self::Audio(path),
            _ => Self::Table(path),
        }
    }
}

impl Sources {
    /// A zip file is unpacked under `scratch`.
    pub fn open(path: &Path, columns: Columns, reach: Reach, scratch: &Path) -> Result<Self> {
        let mut path = std::path::absolute(reach.resolve(path).with_context(|| "cannot read it")?)?;
        let (mut unpacked, mut reach) = (None, reach);
        if has_extension(&path, &["zip"]) && path.is_file() {
            let folder = unpacked.insert(tempfile::tempdir_in(scratch)?).path();
            archive::unpack(&path, folder)?;
            (path, reach) = (folder.into(), Reach::only([folder]));
        }
        let (root, file) = match path.parent().zip(path.file_name()).filter(|_| !path.is_dir()) {
            Some((folder, name)) => (folder.into(), Some(name)),
            None => (path.clone(), None),
        };
        let mut sources = Self { root, manifests: Vec::new(), reach, columns, _unpacked: unpacked };
        sources.manifests =
            file.map_or_else(|| sources.discover(), |name| vec![Manifest::named(name.into())]);
        Ok(sources)
    }

    /// The files under the root, in order of name, without hidden ones.
    fn files(&self) -> impl Iterator<Item = Result<PathBuf, walkdir::Error>> + Send + use<> {
        let (root, walk) = (
            self.root.clone(),
            walkdir::WalkDir::new(&self.root).follow_links(true).sort_by_file_name(),
        );
        let visible = walk.into_iter().filter_entry(|entry| {
            entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
        });
        let files = visible
            .filter(|entry| entry.as_ref().map_or(true, |entry| entry.file_type().is_file()));
        files.map(move |entry| {
            entry.map(|entry| entry.path().strip_prefix(&root).unwrap_or(entry.path()).into())
        })
    }

    /// Where manifests name audio, just that is imported; otherwise all audio, with its subtitles.
    fn discover(&self) -> Vec<Manifest> {
        let is_manifest = |manifest: &Manifest| match manifest {
            Manifest::Table(path) => {
                let is_superseded = has_extension(path, &["tsv"])
                    && (UNVALIDATED.iter().any(|name| path.ends_with(name))
                        || !path.ends_with("validated.tsv")
                            && self.root.join(path).with_file_name("validated.tsv").exists());
                let names_audio = |row: Row| {
                    self.columns.entry(row, String::new()).is_ok_and(|entry| entry.audio.is_some())
                };
                has_extension(path, TABLES)
                    && !is_superseded
                    && self
                        .read(manifest)
                        .is_ok_and(|rows| rows.take(20).flatten().any(names_audio))
            }
            Manifest::Audio(_) => false,
            _ => true,
        };
        let (mut manifests, mut tables, mut has_audio) = (Vec::new(), Vec::new(), false);
        for manifest in self.files().flatten().map(Manifest::named) {
            match manifest {
                _ if is_manifest(&manifest) => manifests.push(manifest),
                Manifest::Table(ref path) if has_extension(path, TABLES) => tables.push(manifest),
                _ => has_audio |= matches!(manifest, Manifest::Audio(_)),
            }
        }
        // Its columns may only need mapping, or it may bring gold for clips that are there.
        let mentions_audio = |table: &Manifest| {
            let first = self.read(table).ok().and_then(|mut rows| rows.find_map(Result::ok));
            first.is_some_and(|row| {
                row.into_fields()
                    .values()
                    .any(|value| value.as_str().is_some_and(|text| is_sound(text.trim().as_ref())))
            })
        };
        if manifests.is_empty() {
            manifests
                .extend(tables.into_iter().filter(|table| !has_audio || mentions_audio(table)));
        }
        if manifests.iter().all(|manifest| matches!(manifest, Manifest::Subtitles(_))) {
            let subtitled = manifests.iter().filter_map(|manifest| {
                Some(manifest.path().with_file_name(self.audio_for(manifest.path()).ok()?))
            });
            manifests.push(Manifest::Folder(subtitled.collect()));
        }
        manifests
    }

    /// The name of the audio beside a subtitle file: `talk.mp3` for `talk.srt` or `talk.en.srt`.
    fn audio_for(&self, subtitles: &Path) -> io::Result<String> {
        let (path, extensions) =
            (self.root.join(subtitles), audio::EXTENSIONS.iter().chain(OTHER_SOUND));
        let extensions: Vec<String> = extensions
            .flat_map(|extension| [extension.to_string(), extension.to_uppercase()])
            .collect();
        let mut names = [path.clone(), path.with_extension("")].into_iter().flat_map(|stem| {
            extensions.iter().map(move |extension| stem.with_extension(extension))
        });
        let found = names
            .find(|path| path.is_file())
            .ok_or_else(|| io::Error::other("no audio file of the same name lies beside it"))?;
        Ok(found.file_name().unwrap_or_default().to_string_lossy().into())
    }

    fn read(&self, manifest: &Manifest) -> io::Result<Rows> {
        let open = |path: &Path| Input::open(&self.reach.resolve(&self.root.join(path))?);
        let audio =
            |path: PathBuf| Row::new(0, json!({ "audio_filepath": path.to_string_lossy() }));
        Ok(match manifest {
            Manifest::Audio(path) => Box::new([audio(path.clone())].into_iter()),
            Manifest::Folder(except) => {
                let except = except.clone();
                Box::new(self.files().filter_map(move |file| match file {
                    Ok(path) => (is_sound(&path) && !except.contains(&path)).then(|| audio(path)),
                    Err(error) => {
                        Some(Err(crate::formats::LineError { line: 0, cause: error.to_string() }))
                    }
                }))
            }
            Manifest::Subtitles(path) => {
                let audio = path.with_file_name(self.audio_for(path)?);
                Box::new(
                    subtitles::rows(open(path)?.text()?, &audio.to_string_lossy())?.into_iter(),
                )
            }
            Manifest::Kaldi(path) => kaldi::rows(|name| match open(&path.with_file_name(name)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
                opened => opened.map(Some),
            })?,
            Manifest::Lhotse(path) => {
                let name = path
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .replace("supervisions", "recordings");
                let recordings = open(&path.with_file_name(&name))
                    .map_err(|_| io::Error::other(format!("it needs {name} beside it")))?;
                lhotse::supervision_rows(open(path)?.rows(&[])?, recordings.rows(&[])?)?
            }
            Manifest::Table(path) => {
                let mapped: Vec<&str> =
                    self.columns.0.iter().map(|(name, _)| name.as_str()).collect();
                Box::new(open(path)?.rows(&mapped)?.flat_map(|row| match row {
                    Ok(row) if lhotse::is_cut(&row) => lhotse::cut_rows(row),
                    Ok(row) if label_studio::is_task(&row) => label_studio::task_rows(row),
                    row => vec![row],
                }))
            }
        })
    }

    fn place(manifest: &Manifest, line: usize) -> String {
        let file = manifest.path().display();
        if line == 0 { file.to_string() } else { format!("{file}, line {line}") }
    }

    fn found(&self) -> impl Iterator<Item = Found<'_>> + Send {
        self.manifests.iter().flat_map(|manifest| {
            let rows = self.read(manifest).unwrap_or_else(|error| {
                Box::new(
                    [Err(crate::formats::LineError { line: 0, cause: error.to_string() })]
                        .into_iter(),
                )
            });
            rows.map(move |row| match row {
                Ok(row) => Ok((Self::place(manifest, row.line), manifest, row)),
                Err(error) => {
                    Err(Problem { place: Self::place(manifest, error.line), cause: error.cause })
                }
            })
        })
    }

    /// The rows as they are written, for a preview.
    pub fn rows(&self) -> impl Iterator<Item = Result<Row, Problem>> {
        self.found().map(|found| found.map(|(_, _, row)| row))
    }

    fn written(&self) -> impl Iterator<Item = Result<(&Manifest, Entry), Problem>> + Send {
        self.found().map(|found| {
            let (place, manifest, row) = found?;
            let place = match row.filled(rows::AUDIO) {
                Ok(Some(file)) if row.line == 0 => file,
                Ok(Some(file)) => format!("{place} ({file})"),
                _ => place,
            };
            self.columns
                .entry(row, place.clone())
                .map(|entry| (manifest, entry))
                .map_err(|error| Problem { place, cause: error.cause })
        })
    }

    pub fn entries(&self) -> impl Iterator<Item = Result<Entry, Problem>> + Send {
        let mut search = None;
        self.written().map(move |written| {
            let (manifest, mut entry) = written?;
            let Some(audio) = &mut entry.audio else { return Ok(entry) };
            let folder = match manifest {
                Manifest::Table(path) | Manifest::Kaldi(path) | Manifest::Lhotse(path) => path.parent().unwrap_or(Path::new("")),
                _ => Path::new(""),
            };
            // Each split of an audiofolder may have its own 1.wav.
            if self.manifests.len() > 1 && manifest.path().file_stem().is_some_and(|stem| stem == "metadata") {
                let file_name = folder.join(&entry.details.file_name).to_string_lossy().into_owned();
                if let Some(rest) = entry.details.name.strip_prefix(&entry.details.file_name) {
                    entry.details.name = format!("{file_name}{rest}");
                }
                entry.details.file_name = file_name;
            }
            let climbs = !matches!(manifest, Manifest::Table(path) if !path.to_string_lossy().contains("cuts"));
            let found = self.reach.beside(&audio.path, &self.root.join(folder), climbs).map_or_else(
                || {
                    let paths = || self.written().flatten().filter_map(|(_, entry)| Some(entry.audio?.path));
                    search.get_or_insert_with(|| Search::new(&self.root, self.files().flatten(), paths())).find(&audio.path, &self.reach)
                },
                Ok,
            );
            audio.path = found.map_err(|cause| Problem { place: entry.place.clone(), cause })?;
            Ok(entry)
        })
    }
}
