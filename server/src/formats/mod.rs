//! The files that htec reads and writes.

pub mod judgments;
pub mod kaldi;
pub mod label_studio;
pub mod lhotse;
pub mod rows;
pub mod spreadsheet;
pub mod subtitles;
pub mod table;
pub mod trn;
mod workbook;

use std::io::{BufRead, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

/// Far more than the longest transcript with its metadata.
const LONGEST_LINE_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct LineError {
    pub line: usize,
    pub cause: String,
}

impl LineError {
    fn not_text(line: usize) -> Self {
        Self { line, cause: "it is not UTF-8 text: save the file as UTF-8".into() }
    }
}

/// A file as UTF-8 with "\n" after each line. A byte order mark names its encoding; without one it is UTF-8.
pub struct Text<R> {
    decoded: DecodeReaderBytes<R, Vec<u8>>,
    follows_return: bool,
}

impl<R: Read> Text<R> {
    pub fn new(file: R) -> Self {
        let decoded =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
        Self { decoded, follows_return: false }
    }
}

impl<R: Read> Read for Text<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        loop {
            let (length, mut kept) = (self.decoded.read(buffer)?, 0);
            for at in 0..length {
                let byte = buffer[at];
                if !std::mem::replace(&mut self.follows_return, byte == b'\r') || byte != b'\n' {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
            }
            if kept > 0 || length == 0 {
                return Ok(kept);
            }
        }
    }
}

/// The lines that are not blank, with their numbers.
pub fn lines(file: impl Read) -> impl Iterator<Item = Result<(usize, String), LineError>> {
    let (mut reader, mut line) = (Some(BufReader::new(Text::new(file))), 0);
    let next = move || {
        line += 1;
        let mut bytes = Vec::new();
        let cause = match reader.as_mut()?.take(LONGEST_LINE_BYTES).read_until(b'\n', &mut bytes) {
            Ok(0) => return None,
            Ok(length) if (length as u64) < LONGEST_LINE_BYTES => {
                bytes.pop_if(|last| *last == b'\n');
                return Some(
                    String::from_utf8(bytes)
                        .map(|text| (line, text))
                        .map_err(|_| LineError::not_text(line)),
                );
            }
            Ok(_) => format!("it is longer than {} MB", LONGEST_LINE_BYTES >> 20),
            Err(error) => error.to_string(),
        };
        reader = None;
        Some(Err(LineError { line, cause }))
    };
    std::iter::from_fn(next)
        .filter(|read| !read.as_ref().is_ok_and(|(_, text)| text.trim().is_empty()))
}
