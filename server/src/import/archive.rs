//! Unpacks a zip file, within limits, and never outside its folder.

use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

const MOST_FILES: usize = 200_000;
const LARGEST_GB: u64 = 50;
/// Audio hardly packs, and tables to about a tenth.
const MOST_EXPANSION: u64 = 100;
const ALWAYS_ALLOWED_BYTES: u64 = 100 << 20;

/// A name from an archive or a browser as a path inside a folder. Hidden files have none.
pub fn inside(name: &str) -> Result<Option<PathBuf>> {
    let path = PathBuf::from(name.replace('\\', "/"));
    let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    ensure!(
        path.components().all(is_plain) && !name.contains('\0'),
        "the file name {name:?} points outside its folder"
    );
    let is_hidden = |part: &std::ffi::OsStr| {
        part != "." && part.as_encoded_bytes().starts_with(b".") || part == "__MACOSX"
    };
    Ok(Some(path).filter(|path| path.file_name().is_some() && !path.iter().any(is_hidden)))
}

pub fn create(folder: &Path, name: &Path) -> Result<File> {
    let path = folder.join(name);
    let create = || {
        std::fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| File::create_new(&path))
    };
    create().with_context(|| format!("cannot keep {}", name.display()))
}

pub fn unpack(archive: &Path, folder: &Path) -> Result<()> {
    let file = File::open(archive)?;
    let packed = file.metadata()?.len();
    let mut archive = zip::ZipArchive::new(std::io::BufReader::new(file))
        .context("the zip file is damaged or cut off")?;
    ensure!(archive.len() <= MOST_FILES, "a zip file holds at most {MOST_FILES} files");
    let sizes = (0..archive.len())
        .map(|n| Ok(archive.by_index_raw(n)?.size()))
        .collect::<Result<Vec<_>>>()?;
    ensure!(
        sizes.into_iter().fold(0, u64::saturating_add)
            <= (packed * MOST_EXPANSION).clamp(ALWAYS_ALLOWED_BYTES, LARGEST_GB << 30),
        "a zip file unpacks to at most {MOST_EXPANSION} times its size, and {LARGEST_GB} GB"
    );
    for n in 0..archive.len() {
        let entry = archive.by_index(n).context("the zip file cannot be read")?;
        if let Some(name) = inside(&entry.name()?)?.filter(|_| entry.is_file()) {
            let (stated, mut file) = (entry.size(), create(folder, &name)?);
            // One byte more lets the reader reach the end, where it checks the checksum.
            let written = std::io::copy(&mut entry.take(stated + 1), &mut file)
                .with_context(|| format!("cannot unpack {}", name.display()))?;
            ensure!(written == stated, "{} is not the size that the zip file says", name.display());
        }
    }
    Ok(())
}
