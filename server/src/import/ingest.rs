//! Decodes an audio file once, and stores it with its original.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use super::Importer;
use crate::error::Result;
use crate::objects::content_hash;
use crate::store::clips::{self, Recording};

/// Lossy codecs leave this much noise in digital silence.
const SILENT_SAMPLE: u16 = 8;

/// A stored recording's hash and size, or why the file is no good.
pub type Ingested = std::result::Result<(String, Recording), String>;

impl Importer<'_> {
    pub(super) async fn ingest(&self, path: &Path) -> Result<Ingested> {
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
}

fn decode(path: &Path, scratch: &Path) -> anyhow::Result<(tempfile::TempPath, Recording)> {
    let (file, name) = tempfile::NamedTempFile::new_in(scratch)?.into_parts();
    let (mut file, mut is_silent) = (BufWriter::new(file), true);
    let (frames, channels) = audio::Decoder::open(File::open(path)?)?.run(|block| {
        is_silent = is_silent && block.iter().all(|sample| sample.unsigned_abs() <= SILENT_SAMPLE);
        anyhow::Ok(file.write_all(&audio::to_bytes(block))?)
    })?;
    anyhow::ensure!(!is_silent, audio::Error::Silent);
    file.flush()?;
    Ok((name, Recording { frames: frames as i64, channels: channels as i16 }))
}
