//! The files that htec reads and writes.

pub mod export;
pub mod judgments;
pub mod rows;
pub mod spreadsheet;
pub mod trn;

use std::io::{BufRead, BufReader, Read};

/// Far more than the longest transcript with its metadata.
const LONGEST_LINE_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct LineError {
    pub line: usize,
    pub cause: String,
}

/// The lines that are not blank, with their numbers. A byte order mark names the encoding; without
/// one it is UTF-8.
pub fn lines(file: impl Read) -> impl Iterator<Item = Result<(usize, String), LineError>> {
    let decoder = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file);
    let (mut reader, mut line) = (Some(BufReader::new(decoder)), 0);
    let next = move || {
        line += 1;
        let mut bytes = Vec::new();
        let cause = match reader.as_mut()?.take(LONGEST_LINE_BYTES).read_until(b'\n', &mut bytes) {
            Ok(0) => return None,
            Ok(length) if (length as u64) < LONGEST_LINE_BYTES => {
                let not_text = |_| LineError {
                    line,
                    cause: "it is not UTF-8 text: save the file as UTF-8".into(),
                };
                return Some(String::from_utf8(bytes).map(|text| (line, text)).map_err(not_text));
            }
            Ok(_) => format!("it is longer than {} MB", LONGEST_LINE_BYTES >> 20),
            Err(error) => error.to_string(),
        };
        reader = None;
        Some(Err(LineError { line, cause }))
    };
    std::iter::from_fn(next).flat_map(|read| match read {
        // Some spreadsheets on the Mac end their lines with a carriage return alone.
        Ok((line, text)) => text
            .split('\r')
            .filter(|part| !part.trim().is_empty())
            .map(|part| Ok((line, part.into())))
            .collect(),
        Err(error) => vec![Err(error)],
    })
}
