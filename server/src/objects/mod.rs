//! Audio, evidence and trained weights, stored by content hash.

mod s3;
mod upkeep;

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::{ObjectStore, ObjectStoreExt};
use recognizer::{Opinion, Posteriors};
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;

use crate::store::clips::Clip;

const SAMPLE_BYTES: u64 = 2;
/// Audio leaves this much of the disk free, so that Postgres can go on saving what people type.
const RESERVE_MB: u64 = 256;

/// The free bytes of the folder's disk. It counts as full once they are down to the reserve.
pub fn room(folder: &Path) -> Result<u64> {
    let disk = nix::sys::statvfs::statvfs(folder)?;
    let free = disk.blocks_available() as u64 * disk.fragment_size() as u64;
    if free < RESERVE_MB << 20 {
        let full = std::io::Error::from(std::io::ErrorKind::StorageFull);
        return Err(full)
            .context(format!("{} has less than {RESERVE_MB} MB free", folder.display()));
    }
    Ok(free)
}

/// The SHA-256 of a file, in hex.
pub fn content_hash(path: &Path) -> std::io::Result<String> {
    let (mut file, mut hasher, mut block) = (File::open(path)?, Sha256::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut block)? {
            0 => return Ok(hex::encode(hasher.finalize())),
            length => hasher.update(&block[..length]),
        }
    }
}

/// Names a clip's audio, and so its evidence.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AudioKey(String);

impl AudioKey {
    pub fn whole(recording_hash: &str) -> Self {
        Self(recording_hash.into())
    }

    pub fn of_samples(samples: &[i16]) -> Self {
        Self(hex::encode(Sha256::digest(audio::to_bytes(samples))))
    }

    pub fn part(
        recording_hash: &str,
        length: u64,
        frames: Range<u64>,
        channel: Option<u16>,
    ) -> Self {
        let span = if frames == (0..length) {
            String::new()
        } else {
            format!("-{}-{}", frames.start, frames.end)
        };
        let channel = channel.map_or(String::new(), |channel| format!("-c{channel}"));
        Self(format!("{recording_hash}{span}{channel}"))
    }
}

/// A clip within a stored recording.
#[derive(Clone, Debug)]
pub struct ClipAudio {
    pub recording_hash: String,
    pub recording_frames: u64,
    pub channels: u16,
    pub frames: Range<u64>,
    pub channel: Option<u16>,
}

impl ClipAudio {
    pub fn length(&self) -> u64 {
        self.frames.end - self.frames.start
    }

    pub fn milliseconds(&self) -> u64 {
        self.length() * 1000 / u64::from(audio::RATE)
    }

    /// Its frames with as much of the recording on either side as an annotator can hear.
    pub fn with_context(&self) -> Range<u64> {
        const CONTEXT: u64 = 10 * audio::RATE as u64;
        self.frames.start.saturating_sub(CONTEXT)
            ..self.recording_frames.min(self.frames.end + CONTEXT)
    }

    /// The same audio a minute at a time, so that memory stays flat.
    pub fn blocks(self) -> impl Iterator<Item = Self> {
        const BLOCK: u64 = 60 * audio::RATE as u64;
        let starts = self.frames.clone().step_by(BLOCK as usize);
        starts.map(move |start| Self {
            frames: start..self.frames.end.min(start + BLOCK),
            ..self.clone()
        })
    }

    pub fn key(&self) -> AudioKey {
        AudioKey::part(
            &self.recording_hash,
            self.recording_frames,
            self.frames.clone(),
            self.channel,
        )
    }
}

#[derive(Clone)]
pub struct Objects {
    store: Arc<dyn ObjectStore>,
    is_shared: bool,
}

impl Objects {
    /// The store that `HTEC_STORE` names, or else the one in the data folder.
    pub fn open(data: &Path) -> Result<Self> {
        let local = Self::in_folder(data)?;
        match std::env::var("HTEC_STORE").ok().filter(|address| !address.is_empty()) {
            Some(address) => Ok(Self {
                store: s3::open(&address).context("cannot use HTEC_STORE")?,
                is_shared: true,
            }),
            None => Ok(local),
        }
    }

    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    pub fn in_folder(data: &Path) -> Result<Self> {
        let folder = data.join("objects");
        let mut builder = std::fs::DirBuilder::new();
        // Audio is often confidential, so other users of the machine stay out.
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        std::fs::create_dir_all(data)
            .and_then(|()| builder.recursive(true).create(&folder))
            .with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(Self {
            store: Arc::new(LocalFileSystem::new_with_prefix(folder)?.with_fsync(true)),
            is_shared: false,
        })
    }

    async fn get(&self, path: String) -> Result<Option<bytes::Bytes>> {
        match upkeep::found(self.store.get(&path.into()).await)? {
            Some(object) => Ok(Some(object.bytes().await?)),
            None => Ok(None),
        }
    }

    async fn put_file(&self, path: String, file: &Path) -> Result<()> {
        let mut object = BufWriter::new(self.store.clone(), path.into());
        tokio::io::copy(&mut tokio::fs::File::open(file).await?, &mut object).await?;
        Ok(object.shutdown().await?)
    }

    /// Keeps a recording as it came, and as interleaved 16-bit little-endian samples.
    pub async fn put_recording(&self, hash: &str, original: &Path, decoded: &Path) -> Result<()> {
        // The decoded file lies in the data folder.
        room(decoded.parent().unwrap_or(decoded))?;
        self.put_file(format!("originals/{hash}"), original).await?;
        self.put_file(format!("audio/{hash}"), decoded).await
    }

    pub async fn put_upload(&self, name: &str, packed: &Path) -> Result<()> {
        self.put_file(format!("uploads/{name}"), packed).await
    }

    pub async fn get_upload(&self, name: &str, packed: &Path) -> Result<()> {
        let blocks = self.store.get(&format!("uploads/{name}").into()).await?.into_stream();
        let mut file = tokio::fs::File::create(packed).await?;
        tokio::io::copy_buf(&mut tokio_util::io::StreamReader::new(blocks), &mut file).await?;
        Ok(file.flush().await?)
    }

    pub async fn samples(&self, clip: &ClipAudio) -> Result<Vec<i16>> {
        let byte = |frame: u64| frame * u64::from(clip.channels) * SAMPLE_BYTES;
        let path = format!("audio/{}", clip.recording_hash).into();
        let bytes =
            self.store.get_range(&path, byte(clip.frames.start)..byte(clip.frames.end)).await?;
        Ok(audio::mono(&audio::from_bytes(&bytes), clip.channels, clip.channel))
    }

    pub async fn peaks(&self, clip: ClipAudio) -> Result<Vec<u8>> {
        let mut peaks = Vec::new();
        for block in clip.blocks() {
            peaks.extend(audio::peaks(&self.samples(&block).await?));
        }
        Ok(peaks)
    }

    pub async fn evidence(&self, recognizer: &str, audio: &AudioKey) -> Result<Option<Posteriors>> {
        let bytes = self.get(format!("evidence/{recognizer}/{}", audio.0)).await?;
        bytes.map(|bytes| Posteriors::from_bytes(&bytes)).transpose()
    }

    /// The clip's latest evidence, if any is ready.
    pub async fn clip_evidence(&self, clip: &Clip) -> Result<Option<Posteriors>> {
        match &clip.recognizer {
            Some(recognizer) => self.evidence(recognizer, &clip.audio.key()).await,
            None => Ok(None),
        }
    }

    pub async fn put_evidence(&self, audio: &AudioKey, posteriors: &Posteriors) -> Result<()> {
        let path = format!("evidence/{}/{}", posteriors.recognizer, audio.0);
        self.store.put(&path.into(), posteriors.to_bytes().into()).await?;
        Ok(())
    }

    pub async fn opinion(&self, recognizer: &str, audio: &AudioKey) -> Result<Option<Opinion>> {
        let bytes = self.get(format!("opinions/{recognizer}/{}", audio.0)).await?;
        Ok(bytes.map(|bytes| serde_json::from_slice(&bytes)).transpose()?)
    }

    pub async fn put_opinion(
        &self,
        recognizer: &str,
        audio: &AudioKey,
        opinion: &Opinion,
    ) -> Result<()> {
        let path = format!("opinions/{recognizer}/{}", audio.0);
        self.store.put(&path.into(), serde_json::to_vec(opinion)?.into()).await?;
        Ok(())
    }

    pub async fn weights(&self, version: &str) -> Result<bytes::Bytes> {
        self.get(format!("weights/{version}"))
            .await?
            .with_context(|| format!("the weights of model {version} are gone"))
    }

    /// Returns their version.
    pub async fn put_weights(&self, weights: Vec<u8>) -> Result<String> {
        let version = copilot::version_of(&weights);
        self.store.put(&format!("weights/{version}").into(), weights.into()).await?;
        Ok(version)
    }
}
