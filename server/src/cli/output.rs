//! Where a command's results and progress go.

use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};

/// A file, or standard output if none is named. A file appears, or changes, only once it is finished.
pub struct Output {
    pub file: BufWriter<Box<dyn Write + Send>>,
    partial: Option<(tempfile::TempPath, std::path::PathBuf)>,
}

impl Output {
    pub fn create(path: Option<&Path>) -> Result<Self> {
        let cannot_write = || format!("cannot write {}", path.unwrap_or(Path::new("-")).display());
        let mut partial = None;
        let file: Box<dyn Write + Send> = match path.filter(|path| *path != Path::new("-")) {
            None => Box::new(std::io::stdout()),
            Some(device) if device.exists() && !device.is_file() => {
                Box::new(std::fs::File::create(device).with_context(cannot_write)?)
            }
            Some(path) => {
                let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
                let permissions = target
                    .metadata()
                    .map_or(std::fs::Permissions::from_mode(0o666), |old| old.permissions());
                let file = tempfile::Builder::new()
                    .permissions(permissions)
                    .tempfile_in(target.parent().unwrap_or(&target));
                let (file, name) = file.with_context(cannot_write)?.into_parts();
                partial = Some((name, target));
                Box::new(file)
            }
        };
        Ok(Self { file: BufWriter::new(file), partial })
    }

    pub fn finish(mut self) -> Result<()> {
        self.file.flush().context("cannot write the output")?;
        self.partial.map_or(Ok(()), |(name, target)| {
            name.persist(&target).with_context(|| format!("cannot write {}", target.display()))
        })
    }
}

pub async fn write_to(
    path: Option<&Path>,
    write: impl AsyncFnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let mut output = Output::create(path)?;
    write(&mut output.file).await?;
    output.finish()
}

/// Shown only on a terminal.
pub fn progress(message: &'static str, length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% {eta}")
        .expect("the template is valid");
    ProgressBar::new(length as u64)
        .with_style(style)
        .with_message(message)
        .with_finish(indicatif::ProgressFinish::AndClear)
}
