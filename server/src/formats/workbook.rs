//! The cells of an xlsx file, as text.

use std::fs::File;
use std::io::{self, BufReader};
use std::sync::{Arc, mpsc};

use calamine::{DataRef, Reader, Xlsx, XlsxError};

use super::LineError;
use super::table::Records;

/// Its strings are held in memory.
const LARGEST_UNPACKED_MB: u128 = 500;
const MOST_SHEETS: usize = 20;
const MOST_COLUMNS: usize = 1_000;

pub fn sheet_count(file: Arc<File>) -> io::Result<usize> {
    if zip::ZipArchive::new(file.clone())?
        .decompressed_size()
        .is_none_or(|size| size > LARGEST_UNPACKED_MB << 20)
    {
        return Err(io::Error::other(format!(
            "a workbook unpacks to {LARGEST_UNPACKED_MB} MB at most: save it as CSV"
        )));
    }
    let workbook = Xlsx::new(BufReader::new(file))
        .map_err(|error| io::Error::other(format!("it is not an xlsx workbook ({error})")))?;
    Ok(workbook.sheet_names().len().min(MOST_SHEETS))
}

fn text(cell: &DataRef) -> Result<String, String> {
    Ok(match cell {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::SharedString(text) => text.to_string(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        // A time with no date is a place in a recording.
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            ((time.as_f64() * 864e5).round() / 1e3).to_string()
        }
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
                .trim_end_matches(" 00:00:00")
                .into()
        }
        DataRef::Error(error) => return Err(format!("a cell shows the error {error}")),
    })
}

type Record = Result<(usize, Vec<String>), LineError>;

/// Hands each row to `take`, until that returns false.
fn read(
    file: Arc<File>,
    sheet: usize,
    mut take: impl FnMut(Record) -> bool,
) -> Result<(), XlsxError> {
    let mut workbook = Xlsx::new(BufReader::new(file))?;
    let name = workbook.sheet_names()[sheet].clone();
    let (mut cells, mut current) =
        (workbook.worksheet_cells_reader(&name)?, None::<(usize, Record)>);
    while let Some(cell) = cells.next_cell()? {
        let (line, column) = (cell.get_position().0 as usize + 1, cell.get_position().1 as usize);
        if current.take_if(|(open, _)| *open != line).is_some_and(|(_, record)| !take(record)) {
            return Ok(());
        }
        let (_, record) = current.get_or_insert((line, Ok((line, Vec::new()))));
        match (text(cell.get_value()), &mut *record) {
            (Ok(text), Ok((_, row))) if column < MOST_COLUMNS => {
                row.resize(column, String::new());
                row.push(text);
            }
            (Err(cause), _) => *record = Err(LineError { line, cause }),
            _ => {}
        }
    }
    current.map(|(_, record)| take(record));
    Ok(())
}

/// The first rows of a sheet. The library's reader borrows its workbook, so it gets a thread.
pub fn records(file: Arc<File>, sheet: usize, most: usize) -> Records {
    let (sender, receiver) = mpsc::sync_channel(64);
    std::thread::spawn(move || {
        let mut count = 0;
        let outcome = read(file, sheet, |record| {
            count += 1;
            sender.send(record).is_ok() && count < most
        });
        outcome.or_else(|error| {
            sender.send(Err(LineError { line: count + 1, cause: error.to_string() }))
        })
    });
    Box::new(receiver.into_iter())
}
