//! Receives uploaded files, and finds the clips among them. A manifest can name no other file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use axum::extract::Multipart;
use axum::extract::multipart::MultipartError;
use tokio::io::AsyncWriteExt;

use crate::error::{Error, Result};
use crate::import::{Cutting, Entry, Problem, sources};

const MOST_FILES: usize = 50_000;
const MANIFEST_EXTENSIONS: &[&str] = &["jsonl", "json", "ndjson"];

pub struct Upload {
    /// By the names that the browser gave. Those names never become paths here.
    files: BTreeMap<String, PathBuf>,
    pub cutting: Cutting,
}

impl Upload {
    pub async fn receive(mut form: Multipart, folder: &Path) -> Result<Self> {
        let broken = |error: MultipartError| {
            Error::Invalid(format!("The upload broke off: {}.", error.body_text()))
        };
        let (mut files, mut cutting) = (BTreeMap::new(), Cutting::DEFAULT);
        while let Some(mut field) = form.next_field().await.map_err(broken)? {
            cutting.whole |= field.name() == Some("whole");
            cutting.by_channel |= field.name() == Some("by_channel");
            let name = field.file_name().unwrap_or_default().to_string();
            if name.is_empty()
                || name.split('/').any(|part| part.starts_with('.') && part.len() > 2)
            {
                continue;
            }
            let path = folder.join(files.len().to_string());
            if files.len() == MOST_FILES {
                return Err(Error::Invalid(format!(
                    "One upload holds at most {MOST_FILES} files."
                )));
            }
            if files.insert(name.clone(), path.clone()).is_some() {
                return Err(Error::Invalid(format!("Two of the files are named {name}.")));
            }
            let mut file = tokio::fs::File::create(path).await.map_err(anyhow::Error::from)?;
            while let Some(chunk) = field.chunk().await.map_err(broken)? {
                file.write_all(&chunk).await.map_err(anyhow::Error::from)?;
            }
            file.flush().await.map_err(anyhow::Error::from)?;
        }
        Ok(Self { files, cutting })
    }

    /// The rows of its manifests, or with no manifest each file.
    pub fn entries(&self) -> Result<Vec<std::result::Result<Entry, Problem>>> {
        let mut by_file_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
        self.files.iter().for_each(|(name, path)| {
            by_file_name
                .entry(Path::new(name).file_name())
                .or_default()
                .push((Path::new(name), path))
        });
        let mut entries = Vec::new();
        for (name, path) in self
            .files
            .iter()
            .filter(|(name, _)| sources::has_extension(Path::new(name), MANIFEST_EXTENSIONS))
        {
            let folder = Path::new(name).parent().unwrap_or(Path::new(""));
            // Files that were picked one by one come without their folders.
            let locate = |wanted: &Path| {
                let named = by_file_name.get(&wanted.file_name()).map_or(&[][..], Vec::as_slice);
                let fitting = |fits: &dyn Fn(&Path) -> bool| {
                    named
                        .iter()
                        .filter(|(name, _)| fits(name))
                        .map(|(_, path)| *path)
                        .collect::<Vec<_>>()
                };
                let inside = |name: &Path| {
                    name.strip_prefix(folder).is_ok_and(|name| wanted.ends_with(name))
                };
                match (&fitting(&|name| name == folder.join(wanted))[..], &fitting(&inside)[..]) {
                    ([path], _) | (_, [path]) => Ok(path.to_path_buf()),
                    _ => Err(format!("{} is not among the uploaded files", wanted.display())),
                }
            };
            entries.extend(sources::manifest(
                std::fs::File::open(path).map_err(anyhow::Error::from)?,
                locate,
            ));
        }
        if entries.is_empty() {
            // A folder may hold anything, but a file that was picked by itself is meant as audio.
            let audio = self.files.iter().filter(|(name, _)| {
                !name.contains('/') || sources::has_extension(Path::new(name), audio::EXTENSIONS)
            });
            entries.extend(
                audio.map(|(name, path)| Ok(sources::audio_file(name.clone(), path.clone()))),
            );
        }
        refuse_shared_files(&mut entries);
        if entries.is_empty() {
            Err(Error::invalid("Choose some audio files or a folder first."))
        } else {
            Ok(entries)
        }
    }
}

/// Without its folder, one uploaded `1.wav` would pass for both `a/1.wav` and `b/1.wav`.
fn refuse_shared_files(entries: &mut [std::result::Result<Entry, Problem>]) {
    let mut meanings: BTreeMap<PathBuf, BTreeSet<String>> = BTreeMap::new();
    for entry in entries.iter().flatten() {
        meanings
            .entry(entry.audio.path.clone())
            .or_default()
            .insert(entry.details.file_name.clone());
    }
    for slot in entries {
        if let Ok(entry) = slot
            && meanings[&entry.audio.path].len() > 1
        {
            let cause =
                "files in several folders have this name: upload the folder, not single files"
                    .into();
            *slot = Err(Problem { place: entry.place.clone(), cause });
        }
    }
}
