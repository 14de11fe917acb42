//! Evidence for the file commands: from the cache, or else from the recogniser.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use audio::{Recording, Span};
use rayon::prelude::*;
use recognizer::{Opinion, Posteriors, Recognizer, WHISPER, Whisper};
use tokio::sync::OnceCell;

use crate::formats::rows::AudioSource;
use crate::models::Models;
use crate::objects::{AudioKey, Objects, content_hash};

/// Rows to take at a time: an interrupted run loses no more work than this.
pub const CHUNK_ROWS: usize = 256;
/// Files that one thread decodes and holds at a time.
const FILES_TOGETHER: usize = 8;

pub struct Listener {
    models: Models,
    objects: Objects,
    name: String,
    /// Loaded only when the cache falls short.
    recognizer: OnceCell<Recognizer>,
    whisper: OnceCell<Whisper>,
}

fn decode(path: &Path) -> Result<Recording> {
    Ok(Recording::decode(File::open(path)?)?)
}

pub fn samples(source: &AudioSource) -> Result<Vec<i16>> {
    Ok(decode(&source.path)?.clip(source.span)?)
}

/// The spans of each file, with the places of their sources.
fn by_file<'a>(
    sources: impl Iterator<Item = (usize, &'a AudioSource)>,
) -> Vec<(&'a Path, Vec<(usize, Span)>)> {
    let mut files: BTreeMap<&Path, Vec<_>> = BTreeMap::new();
    sources.for_each(|(n, source)| files.entry(&source.path).or_default().push((n, source.span)));
    files.into_iter().collect()
}

fn keys(path: &Path, spans: &[(usize, Span)]) -> Result<Vec<(usize, AudioKey)>> {
    let hash = content_hash(path)?;
    if spans.iter().all(|(_, span)| *span == Span::default()) {
        return Ok(spans.iter().map(|(n, _)| (*n, AudioKey::whole(&hash))).collect());
    }
    let recording = decode(path)?;
    let key = |&(n, span): &(usize, Span)| {
        Ok((n, AudioKey::part(&hash, recording.length(), recording.frames(span)?, span.channel)))
    };
    spans.iter().map(key).collect()
}

impl Listener {
    pub fn new(models: &Models, data: &Path) -> Result<Self> {
        Ok(Self {
            name: models.recognizer_name()?,
            models: models.clone(),
            objects: Objects::open(data)?,
            recognizer: OnceCell::new(),
            whisper: OnceCell::new(),
        })
    }

    async fn recognizer(&self) -> Result<&Recognizer> {
        self.recognizer.get_or_try_init(|| self.models.recognizer(&self.name)).await
    }

    /// What Whisper hears.
    pub async fn second_opinion(&self, source: &AudioSource) -> Result<Opinion> {
        let in_file = || source.path.display().to_string();
        let (_, key) = keys(&source.path, &[(0, source.span)]).with_context(in_file)?.remove(0);
        if let Some(opinion) = self.objects.opinion(WHISPER, &key).await? {
            return Ok(opinion);
        }
        let load = async || Whisper::load(&self.models.folder(WHISPER).await?);
        let whisper = self.whisper.get_or_try_init(load).await?;
        let opinion = whisper.transcribe(&samples(source).with_context(in_file)?)?;
        self.objects.put_opinion(WHISPER, &key, &opinion).await?;
        Ok(opinion)
    }

    /// Evidence for audio that is in no file.
    pub async fn listen_to(&self, clips: &[Vec<i16>]) -> Result<Vec<Posteriors>> {
        let keys: Vec<AudioKey> =
            clips.iter().map(|samples| AudioKey::of_samples(samples)).collect();
        let mut found = Vec::new();
        for key in &keys {
            found.push(self.objects.evidence(&self.name, key).await?);
        }
        let missing: Vec<usize> = (0..clips.len()).filter(|&n| found[n].is_none()).collect();
        if !missing.is_empty() {
            let heard = self
                .recognizer()
                .await?
                .recognize(&missing.iter().map(|&n| &clips[n][..]).collect::<Vec<_>>())?;
            for (n, posteriors) in missing.into_iter().zip(heard) {
                self.objects.put_evidence(&keys[n], &posteriors).await?;
                found[n] = Some(posteriors);
            }
        }
        Ok(found.into_iter().flatten().collect())
    }

    pub async fn listen(
        &self,
        sources: &[Option<&AudioSource>],
    ) -> Result<Vec<Option<Posteriors>>> {
        let given = || sources.iter().enumerate().filter_map(|(n, source)| Some((n, (*source)?)));
        let files = by_file(given());
        let keys = files
            .par_iter()
            .map(|(path, spans)| keys(path, spans).with_context(|| path.display().to_string()));
        let keys: HashMap<usize, AudioKey> =
            keys.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();

        let (mut found, mut missing) = (HashMap::new(), Vec::new());
        let mut seen = HashSet::new();
        for (n, source) in given().filter(|(n, _)| seen.insert(&keys[n])) {
            match self.objects.evidence(&self.name, &keys[&n]).await? {
                Some(posteriors) => drop(found.insert(&keys[&n], posteriors)),
                None => missing.push((n, source)),
            }
        }
        if !missing.is_empty() {
            let recognizer = self.recognizer().await?;
            let files = by_file(missing.into_iter());
            let heard = files
                .par_chunks(FILES_TOGETHER)
                .with_max_len(1)
                .map(|files| recognize(recognizer, files));
            for (n, posteriors) in heard.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
                self.objects.put_evidence(&keys[&n], &posteriors).await?;
                found.insert(&keys[&n], posteriors);
            }
        }
        Ok((0..sources.len()).map(|n| keys.get(&n).map(|key| found[key].clone())).collect())
    }
}

fn recognize(
    recognizer: &Recognizer,
    files: &[(&Path, Vec<(usize, Span)>)],
) -> Result<Vec<(usize, Posteriors)>> {
    let mut clips = Vec::new();
    for (path, spans) in files {
        let cut = |recording: Recording| {
            spans
                .iter()
                .map(|&(n, span)| Ok((n, recording.clip(span)?)))
                .collect::<Result<Vec<_>>>()
        };
        clips.extend(decode(path).and_then(cut).with_context(|| path.display().to_string())?);
    }
    let heard =
        recognizer.recognize(&clips.iter().map(|(_, samples)| &samples[..]).collect::<Vec<_>>())?;
    Ok(clips.iter().map(|(n, _)| *n).zip(heard).collect())
}
