//! Where an export of many files goes: a folder, or a zip file that is sent as it is written.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::path::PathBuf;

use anyhow::Result;
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, ZipWriter};

use super::Destination;

pub enum Archive<'a> {
    Folder(PathBuf),
    Zip(Box<ZipWriter<StreamWriter<&'a mut (dyn Write + Send)>>>),
}

/// A file that grows while others are added, and is added last.
pub struct Spool(BufWriter<File>);

impl Spool {
    pub fn new() -> Result<Self> {
        Ok(Self(BufWriter::new(tempfile::tempfile()?)))
    }

    pub fn file(&mut self) -> &mut dyn Write {
        &mut self.0
    }
}

impl<'a> Archive<'a> {
    pub fn new(destination: Destination<'a>) -> Result<Self> {
        Ok(match destination {
            Destination::Folder(folder) => Self::Folder(std::path::absolute(folder)?),
            Destination::Stream(file) => Self::Zip(Box::new(ZipWriter::new_stream(file))),
        })
    }

    /// A file's path for tools that start from their working folder: absolute where that is known.
    pub fn locate(&self, path: &str) -> String {
        match self {
            Self::Folder(folder) => folder.join(path).to_string_lossy().into(),
            Self::Zip(_) => path.into(),
        }
    }

    pub fn add(
        &mut self,
        path: &str,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Folder(folder) => {
                let mut file =
                    BufWriter::new(crate::import::archive::create(folder, path.as_ref())?);
                write(&mut file)?;
                Ok(file.flush()?)
            }
            Self::Zip(zip) => {
                // Speech hardly packs, and trying would take most of the time.
                let method = if path.ends_with(".wav") {
                    CompressionMethod::Stored
                } else {
                    CompressionMethod::Deflated
                };
                zip.start_file(path, SimpleFileOptions::default().compression_method(method))?;
                write(zip)
            }
        }
    }

    pub fn add_spool(&mut self, path: &str, spool: Spool) -> Result<()> {
        let mut spooled = spool.0.into_inner()?;
        spooled.rewind()?;
        self.add(path, |file| Ok(std::io::copy(&mut spooled, file).map(drop)?))
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Folder(_) => Ok(()),
            Self::Zip(zip) => Ok(zip.finish().map(drop)?),
        }
    }
}
