//! Reads any table as rows: JSON Lines, a JSON array, CSV, TSV or xlsx, gzipped or not. The content
//! says which, and memory does not grow with the file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::rows::{self, Row};
use super::{LONGEST_LINE_BYTES, LineError, Text, spreadsheet, workbook};

/// A title and notes may stand above the header.
const HEADER_WITHIN_ROWS: usize = 30;
/// Tabs come first, so that a table of one column keeps its commas.
const SEPARATORS: [u8; 4] = [b'\t', b',', b';', b'|'];

pub type Rows = Box<dyn Iterator<Item = Result<Row, LineError>> + Send>;
/// Each record's line and cells.
pub type Records = Box<dyn Iterator<Item = Result<(usize, Vec<String>), LineError>> + Send>;

/// A file that can be read again from its start, even if it came through a pipe.
#[derive(Clone)]
pub struct Input(Arc<File>);

impl Input {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        if !file.metadata()?.is_file() {
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut file, &mut copy)?;
            file = copy;
        }
        Ok(Self(Arc::new(file)))
    }

    fn bytes(&self) -> io::Result<Arc<File>> {
        let mut file = self.0.clone();
        file.rewind().map(|()| file)
    }

    fn starts_with(&self, magic: &[u8]) -> io::Result<bool> {
        let mut start = Vec::new();
        self.bytes()?.take(magic.len() as u64).read_to_end(&mut start)?;
        Ok(start == magic)
    }

    pub fn text(&self) -> io::Result<Text<Box<dyn Read + Send>>> {
        Ok(Text::new(match self.starts_with(b"\x1f\x8b")? {
            true => Box::new(flate2::read::MultiGzDecoder::new(self.bytes()?)),
            false => Box::new(self.bytes()?),
        }))
    }

    /// `wanted` are names of columns, besides the usual ones, that mark the header.
    pub fn rows(&self, wanted: &[&str]) -> io::Result<Rows> {
        if self.starts_with(b"\xd0\xcf\x11\xe0")? {
            return Err(io::Error::other(
                "it is an old or encrypted Excel file: save it as xlsx or CSV",
            ));
        }
        if self.starts_with(b"PK\x03\x04")? {
            let sheets = 0..workbook::sheet_count(self.bytes()?)?;
            return table(
                sheets,
                |sheet, most| Ok(workbook::records(self.bytes()?, sheet, most)),
                wanted,
                false,
            );
        }
        let mut start = BufReader::new(self.text()?.take(1 << 16))
            .bytes()
            .flatten()
            .filter(|byte| !byte.is_ascii_whitespace());
        match (start.next(), start.next()) {
            (Some(b'{') | None, _) => Ok(Box::new(rows::rows(self.text()?))),
            (Some(b'['), Some(b'{' | b']')) => Ok(array(self.text()?)),
            _ => table(SEPARATORS, |separator, most| self.records(separator, most), wanted, true),
        }
    }

    /// Common Voice and many scripts write TSV with no quoting, so that a quotation mark is just
    /// text. It shows in a cell that starts with one and is not quoted as a spreadsheet would do it.
    fn has_literal_quotes(&self) -> io::Result<bool> {
        let is_literal = |cell: &str, is_last: bool| {
            let Some(rest) = cell.strip_prefix('"').map(|rest| rest.replace("\"\"", "")) else {
                return cell == "client_id";
            };
            // A quoted cell may go on in the next line, or hold a tab.
            rest.find('"').is_some_and(|close| close + 1 < rest.len())
                || !is_last && !rest.contains('"')
        };
        let mut width = 0;
        Ok(super::lines(self.text()?).flatten().any(|(_, line)| {
            let cells: Vec<&str> = line.split('\t').collect();
            width = if width < 2 { cells.len() } else { width };
            cells.len() == width
                && width > 1
                && (0..width).any(|n| is_literal(cells[n], n + 1 == width))
        }))
    }

    fn records(&self, separator: u8, most: usize) -> io::Result<Records> {
        let is_quoted = separator != b'\t' || most < usize::MAX || !self.has_literal_quotes()?;
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(separator).quoting(is_quoted).has_headers(false).flexible(true);
        let mut reader = Some(builder.from_reader(self.text()?.chain(&b"\n"[..]).take(0)));
        let next = move || {
            let (csv, mut record) = (reader.as_mut()?, csv::ByteRecord::new());
            let first = csv.position().line() as usize;
            csv.get_mut().set_limit(LONGEST_LINE_BYTES);
            let cause = match csv.read_byte_record(&mut record) {
                Ok(false) => return None,
                Ok(true) if csv.get_ref().limit() == 0 => {
                    "it does not end: is a quotation mark left open?".into()
                }
                Err(error) => error.to_string(),
                Ok(true) => {
                    let inside = record.as_slice().iter().filter(|&&byte| byte == b'\n').count();
                    let line =
                        (csv.position().line() as usize - 1).saturating_sub(inside).max(first);
                    let cells = record.iter().map(|cell| {
                        str::from_utf8(cell).map(|cell| spreadsheet::text(cell).into())
                    });
                    return Some(
                        cells
                            .collect::<Result<_, _>>()
                            .map(|cells| (line, cells))
                            .map_err(|_| LineError::not_text(line)),
                    );
                }
            };
            reader = None;
            Some(Err(LineError { line: first, cause }))
        };
        Ok(Box::new(std::iter::from_fn(next).take(most)))
    }
}

/// Reads the table in whichever of the `ways` finds the best header: the one with the most usual
/// names, and then the most cells.
fn table<Way: Copy>(
    ways: impl IntoIterator<Item = Way>,
    records: impl Fn(Way, usize) -> io::Result<Records>,
    wanted: &[&str],
    is_delimited: bool,
) -> io::Result<Rows> {
    type Merit = (usize, usize);
    let mut best: Option<(Merit, Way, usize, Vec<String>)> = None;
    for way in ways {
        for (line, cells) in records(way, HEADER_WITHIN_ROWS)?.flatten() {
            let known = cells.iter().filter(|cell| {
                rows::is_usual(cell) || wanted.iter().any(|name| rows::is_named(cell, name))
            });
            let merit =
                (known.count(), cells.iter().filter(|cell| !cell.trim().is_empty()).count());
            if best.as_ref().map_or(merit.1 > 0, |(most, ..)| merit > *most) {
                best = Some((merit, way, line, cells));
            }
        }
    }
    let Some((_, way, header_line, header)) = best else {
        return Err(io::Error::other("it is neither a table nor UTF-8 text"));
    };
    let is_twice = |n: &usize| {
        rows::is_usual(&header[*n])
            && header[..*n].iter().any(|name| rows::is_named(name, &header[*n]))
    };
    if let Some(n) = (0..header.len()).find(is_twice) {
        return Err(io::Error::other(format!(
            "line {header_line}: two columns are named \"{}\"",
            header[n].trim()
        )));
    }
    let below = records(way, usize::MAX)?.filter(move |record| {
        record.as_ref().map_or_else(|error| error.line, |(line, _)| *line) > header_line
    });
    Ok(Box::new(below.filter_map(move |record| {
        record.and_then(|(line, cells)| row(line, cells, &header, is_delimited)).transpose()
    })))
}

fn row(
    line: usize,
    mut cells: Vec<String>,
    header: &[String],
    is_delimited: bool,
) -> Result<Option<Row>, LineError> {
    let is_blank = |cell: &String| cell.trim().is_empty();
    if cells.iter().all(is_blank) || cells == header {
        return Ok(None);
    }
    let width = header.iter().rposition(|name| !is_blank(name)).map_or(0, |last| last + 1);
    let is_row = |text: &str| {
        width > 1
            && SEPARATORS
                .iter()
                .any(|&separator| text.split(char::from(separator)).count() == header.len())
    };
    // A cell that was closed properly ends before its last line does.
    let swallows = |cell: &String| {
        (cell.ends_with("\n\n") || cells.len() != header.len()) && cell.lines().skip(1).any(is_row)
    };
    let cause = if !is_delimited {
        None
    } else if cells.iter().any(swallows)
        || cells
            .iter()
            .any(|cell| cell.lines().skip(1).filter(|text| is_row(text)).count() > 1 && width > 2)
    {
        Some("a quotation mark opens a cell that swallows the next rows: double it, and quote the cell".into())
    } else if cells.len() < width || !cells.iter().skip(width).all(is_blank) {
        Some(format!("it has {} cells, but the header has {width}", cells.len()))
    } else {
        None
    };
    if let Some(cause) = cause {
        return Err(LineError { line, cause });
    }
    cells.resize(width, String::new());
    let fields = header.iter().zip(cells).filter(|(name, _)| !is_blank(name));
    Row::new(line, fields.map(|(name, cell)| (name.trim(), cell)).collect()).map(Some)
}

/// Counts the lines that have been read.
struct Counted<R>(BufReader<R>, usize);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1 += buffer[..length].iter().filter(|&&byte| byte == b'\n').count();
        Ok(length)
    }
}

/// The objects of a JSON array, one at a time.
fn array(text: impl Read + Send + 'static) -> Rows {
    let mut reader = Some(Counted(BufReader::new(text), 1));
    Box::new(std::iter::from_fn(move || {
        let text = reader.as_mut()?;
        let mut next = || loop {
            match text.0.fill_buf()?.first() {
                Some(b']') => return Ok(None),
                Some(b'[' | b',' | b' ' | b'\t' | b'\n') => text.read_exact(&mut [0])?,
                _ => {
                    let (line, item) = (text.1, text.by_ref().take(LONGEST_LINE_BYTES));
                    return io::Result::Ok(Some((
                        line,
                        Value::deserialize(&mut serde_json::Deserializer::from_reader(item))?,
                    )));
                }
            }
        };
        match next().transpose()? {
            Ok((line, item)) => Some(Row::new(line, item)),
            Err(error) => {
                let reason = error.to_string();
                let cause = format!(
                    "the JSON is damaged or cut off here ({})",
                    reason.split(" at line").next().unwrap_or_default()
                );
                reader.take().map(|text| Err(LineError { line: text.1, cause }))
            }
        }
    }))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn read(file: impl AsRef<[u8]>) -> Vec<Result<[String; 2], String>> {
        let mut stored = tempfile::NamedTempFile::new().unwrap();
        stored.write_all(file.as_ref()).unwrap();
        let fields = |row: Row| Ok([row.required(rows::ID)?, row.required(rows::TEXT)?]);
        match Input::open(stored.path()).unwrap().rows(&[]) {
            Ok(rows) => {
                rows.map(|row| row.and_then(fields).map_err(|error| error.to_string())).collect()
            }
            Err(error) => vec![Err(error.to_string())],
        }
    }

    #[test]
    fn tables_as_people_save_them_read_alike() {
        let expected =
            [["a", "é, \"so\""], ["b", "two\nlines"]].map(|row| Ok(row.map(String::from)));
        let messy = "\u{feff}sep=;\r\nBatch 7, checked\r\n\r\n;Sentence ;ID;\r\n0;\"é, \"\"so\"\"\";a;\r\n;;;\r\n1;\"two\r\nlines\";b;";
        let mut zipped = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        zipped.write_all(messy.as_bytes()).unwrap();
        for file in [
            "id,text\na,\"é, \"\"so\"\"\"\nb,\"two\nlines\"\n".into(),
            "id\ttext\ra\t\"é, \"\"so\"\"\"\rid\ttext\rb\t\"two\rlines\"".into(),
            "[\n {\"id\": \"a\",\n \"text\": \"é, \\\"so\\\"\"},{\"id\": \"b\", \"text\": \"two\\nlines\"}\n]".into(),
            messy.into(),
            messy.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>(),
            zipped.finish().unwrap(),
        ] {
            assert_eq!(read(&file), expected, "{}", String::from_utf8_lossy(&file));
        }
    }

    #[test]
    fn quotes_in_an_unquoted_tsv_are_text() {
        for file in [
            "client_id\tid\ttext\nx\ta\t\"Yes\"\nx\tb\t\"No\n",
            "id\ttext\tn\na\t\"Yes\"\t1\nb\t\"No\t2\n",
        ] {
            assert_eq!(
                read(file),
                [["a", "\"Yes\""], ["b", "\"No"]].map(|row| Ok(row.map(String::from)))
            );
        }
        assert_eq!(
            read("id\ttext\na\t\"Yes,\" he said")[0].as_ref().unwrap()[1],
            "\"Yes,\" he said"
        );
    }

    #[test]
    fn a_bad_row_is_named_by_its_line() {
        for (file, cause) in [
            (&b"id,text\r\n\r\na,yes, sir\r\n"[..], "line 3: it has 3 cells"),
            (b"id,text\na,\"yes\nb,no\n", "line 2: a quotation mark"),
            (b"id,text\na,caf\xe9\n", "line 2: it is not UTF-8"),
            (b"id,text\na,\0\n", "line 2: it holds a NUL"),
            (b"id,text,Text\na,b,c\n", "line 1: two columns"),
            (b"[\n{\"id\": ", "line 2: the JSON is damaged"),
        ] {
            assert!(read(file)[0].as_ref().unwrap_err().starts_with(cause), "{:?}", read(file));
        }
    }

    #[test]
    fn any_text_round_trips_and_any_damage_is_no_panic() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..300 {
            let text: String = (0..rng.usize(..9))
                .filter_map(|_| rng.choice("aж\",;\t '=-\n".chars().collect::<Vec<_>>()))
                .collect();
            let text = text.trim_end_matches('\n');
            let mut writer = csv::Writer::from_writer(Vec::new());
            [["id", "text"], ["t", &spreadsheet::cell(text)]]
                .iter()
                .for_each(|row| writer.write_record(row).unwrap());
            let mut file = writer.into_inner().unwrap();
            assert_eq!(read(&file), [Ok(["t".into(), text.into()])]);
            let place = rng.usize(..file.len());
            file[place] = rng.u8(..);
            read(&file);
        }
    }
}
