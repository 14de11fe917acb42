//! Where uploads wait for their import: in the data folder and, if other machines share the object
//! store, packed in there too.

use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempDir};
use tokio::task::spawn_blocking;
use walkdir::WalkDir;
use zip::write::SimpleFileOptions;

use crate::App;
use crate::import::archive;
use crate::store::deletion;

const SWEEP_INTERVAL: Duration = Duration::from_secs(600);
/// An upload that no import names is still arriving if it has changed within this time.
const ABANDONED_SECONDS: i64 = 3_600;

fn root(app: &App) -> PathBuf {
    app.data.join("uploads")
}

pub fn new_folder(app: &App) -> Result<TempDir> {
    std::fs::DirBuilder::new().mode(0o700).recursive(true).create(root(app))?;
    Ok(tempfile::Builder::new().prefix("upload-").rand_bytes(16).tempdir_in(root(app))?)
}

/// Lets other machines have the upload.
pub async fn share(app: &App, name: &str) -> Result<()> {
    if !app.objects.is_shared() {
        return Ok(());
    }
    let (folder, scratch) = (root(app).join(name), new_folder(app)?);
    let packed = NamedTempFile::new_in(&scratch)?;
    let packed = spawn_blocking(move || pack(&folder, packed)).await??;
    app.objects.put_upload(name, packed.path()).await
}

fn pack(folder: &Path, file: NamedTempFile) -> Result<NamedTempFile> {
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let mut zip = zip::ZipWriter::new(file);
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if entry.file_type().is_file() {
            zip.start_file(
                entry.path().strip_prefix(folder)?.to_string_lossy(),
                options.large_file(true),
            )?;
            std::io::copy(&mut std::fs::File::open(entry.path())?, &mut zip)?;
        }
    }
    Ok(zip.finish()?)
}

/// The upload's folder on this machine, after fetching it if it arrived at another.
pub async fn folder(app: &App, name: &str) -> Result<PathBuf> {
    let folder = root(app).join(name);
    if !folder.exists() && app.objects.is_shared() {
        let scratch = new_folder(app)?;
        let (packed, unpacked) = (scratch.path().join("packed"), scratch.path().join("files"));
        app.objects.get_upload(name, &packed).await.context("cannot fetch the upload")?;
        let unpacked =
            spawn_blocking(move || archive::unpack(&packed, &unpacked).map(|()| unpacked))
                .await??;
        // Another request may have fetched it meanwhile.
        std::fs::rename(unpacked, &folder)
            .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(folder)
}

pub async fn remove(app: &App, name: &str) -> Result<()> {
    // It is gone already if a job runs a second time, and other machines sweep their own copies.
    let _ = tokio::fs::remove_dir_all(root(app).join(name)).await;
    app.objects.remove_upload(name).await
}

/// Clears this machine of uploads that a crash cut off, or that were imported elsewhere. Never returns.
pub async fn sweep(app: &App) -> std::convert::Infallible {
    loop {
        if let Ok(staged) = deletion::staged_uploads(&app.db).await {
            let root = root(app);
            spawn_blocking(move || remove_abandoned(&root, &staged));
        }
        tokio::time::sleep(SWEEP_INTERVAL).await;
    }
}

fn remove_abandoned(root: &Path, staged: &[String]) {
    let long_ago = chrono::Utc::now().timestamp() - ABANDONED_SECONDS;
    let is_old =
        |file: walkdir::DirEntry| file.metadata().is_ok_and(|file| file.mtime() < long_ago);
    for folder in std::fs::read_dir(root).into_iter().flatten().flatten() {
        if !staged.iter().any(|name| folder.file_name() == name.as_str())
            && WalkDir::new(folder.path()).into_iter().flatten().all(is_old)
        {
            let _ = std::fs::remove_dir_all(folder.path());
        }
    }
}
