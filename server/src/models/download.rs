//! Downloads one file: resumed if it was cut off, and checked before it gets its name.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use reqwest::{StatusCode, header};
use serde::Deserialize;
use tokio::io::AsyncWriteExt;

use crate::objects::content_hash;

#[derive(Clone, Deserialize)]
pub struct PinnedFile {
    pub name: String,
    pub bytes: u64,
    pub sha256: String,
}

/// Does nothing if the file is already in `folder`.
pub async fn download(
    url: &str,
    file: &PinnedFile,
    folder: &Path,
    bar: &ProgressBar,
) -> Result<()> {
    let target = folder.join(&file.name);
    let is_there = || target.metadata().is_ok_and(|found| found.len() == file.bytes);
    if is_there() {
        return Ok(());
    }
    std::fs::create_dir_all(folder)?;
    let partial = folder.join(format!("{}.incomplete", file.name));
    let handle = std::fs::File::options().create(true).append(true).open(&partial)?;
    // Another htec may be fetching the same file.
    let handle = tokio::task::spawn_blocking(move || handle.lock().map(|()| handle)).await??;
    if is_there() {
        return Ok(());
    }

    let mut received = handle.metadata()?.len();
    let mut handle = tokio::fs::File::from_std(handle);
    if received < file.bytes {
        let mut request = client()?.get(url);
        if received > 0 {
            request = request.header(header::RANGE, format!("bytes={received}-"));
        }
        let mut response = request.send().await?.error_for_status()?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            received = 0;
            handle.set_len(0).await?;
        }
        bar.reset();
        bar.set_length(file.bytes);
        let receive = async {
            while let Some(chunk) = response.chunk().await?.filter(|_| received <= file.bytes) {
                handle.write_all(&chunk).await?;
                received += chunk.len() as u64;
                bar.set_position(received);
            }
            anyhow::Ok(())
        };
        let outcome = receive.await;
        bar.finish_and_clear();
        handle.flush().await?;
        handle.sync_all().await?;
        outcome?;
    }
    let hashed = partial.clone();
    if tokio::task::spawn_blocking(move || content_hash(&hashed)).await?? != file.sha256 {
        std::fs::remove_file(&partial)?;
        bail!("its checksum is wrong");
    }
    Ok(std::fs::rename(partial, target)?)
}

fn client() -> reqwest::Result<reqwest::Client> {
    crate::install_tls();
    let builder =
        reqwest::Client::builder().user_agent(concat!("htec/", env!("CARGO_PKG_VERSION")));
    builder.connect_timeout(Duration::from_secs(30)).read_timeout(Duration::from_secs(300)).build()
}
