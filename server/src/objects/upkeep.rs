//! Removing objects, copying them all for a backup, and checking that the store works.

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::buffered::BufWriter;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStoreExt};
use tokio::io::AsyncWriteExt;

use super::Objects;
use crate::store::deletion::Unused;

const AT_ONCE: usize = 8;
const BY_RECOGNIZER: [&str; 2] = ["evidence", "opinions"];
const KINDS: [&str; 6] = ["originals", "audio", "evidence", "opinions", "weights", "uploads"];

/// A missing object as none.
pub(super) fn found<T>(result: object_store::Result<T>) -> Result<Option<T>> {
    match result {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        result => Ok(Some(result?)),
    }
}

impl Objects {
    async fn remove(&self, paths: Vec<Path>) -> Result<()> {
        let mut removed = self.store.delete_stream(stream::iter(paths).map(Ok).boxed());
        while let Some(result) = removed.next().await {
            found(result)?;
        }
        Ok(())
    }

    pub async fn remove_unused(&self, unused: &Unused) -> Result<()> {
        let mut paths: Vec<Path> = Vec::new();
        for kind in BY_RECOGNIZER {
            for folder in self.store.list_with_delimiter(Some(&kind.into())).await?.common_prefixes
            {
                paths.extend(unused.spans.iter().map(|span| folder.clone().join(span.0.as_str())));
            }
        }
        for hash in &unused.recordings {
            paths.extend([format!("originals/{hash}").into(), format!("audio/{hash}").into()]);
        }
        self.remove(paths).await
    }

    pub async fn remove_weights(&self, version: &str) -> Result<()> {
        self.remove(vec![format!("weights/{version}").into()]).await
    }

    pub async fn remove_upload(&self, name: &str) -> Result<()> {
        self.remove(vec![format!("uploads/{name}").into()]).await
    }

    async fn size(&self, path: &Path) -> Result<Option<u64>> {
        Ok(found(self.store.head(path).await)?.map(|object| object.size))
    }

    pub async fn has_recording(&self, hash: &str) -> Result<bool> {
        Ok(self.size(&format!("audio/{hash}").into()).await?.is_some())
    }

    /// Fails if the store does not answer. A listing tells a missing bucket from a missing object.
    pub async fn ping(&self) -> Result<()> {
        self.store.list_with_delimiter(Some(&"weights".into())).await?;
        Ok(())
    }

    pub async fn try_writing(&self) -> Result<()> {
        let path = Path::from("probe");
        self.store.put(&path, "htec".into()).await?;
        self.remove(vec![path]).await
    }

    fn all(&self) -> impl futures_util::Stream<Item = Result<ObjectMeta>> {
        stream::iter(KINDS).flat_map(|kind| self.store.list(Some(&kind.into()))).err_into()
    }

    /// Copies what `target` lacks, and returns how many objects that was. An object's name is its
    /// content's, so one that is there needs no comparing.
    pub async fn copy_to(&self, target: &Self) -> Result<usize> {
        let copy = |object: ObjectMeta| async move {
            let path = &object.location;
            if target.size(path).await? == Some(object.size) {
                return Ok(0);
            }
            let Some(source) = found(self.store.get(path).await)? else { return Ok(0) };
            let (mut blocks, mut copy) =
                (source.into_stream(), BufWriter::new(target.store.clone(), path.clone()));
            while let Some(block) = blocks.try_next().await? {
                copy.put(block).await?;
            }
            copy.shutdown().await.with_context(|| format!("cannot write {path}")).map(|()| 1)
        };
        let copied = self.all().map_ok(copy).try_buffer_unordered(AT_ONCE);
        copied.try_fold(0, async |sum, one| Ok(sum + one)).await
    }

    /// Removes what `source` no longer has.
    pub async fn keep_only(&self, source: &Self) -> Result<()> {
        let check = |object: ObjectMeta| async move {
            match source.size(&object.location).await? {
                Some(_) => Ok(()),
                None => self.remove(vec![object.location]).await,
            }
        };
        self.all().try_for_each_concurrent(AT_ONCE, check).await
    }
}
