//! Several people's transcripts of each clip: a row a clip with a list of judgments, or crowd-kit's
//! table of a row a judgment, as CSV, TSV or JSON Lines.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail};
use serde_json::Value;

use super::LineError;
use super::rows::{self, Row};

const TASK: &[&str] = &["task", "id"];
const WORKER: &[&str] = &["worker", "annotator"];
const MOST_JUDGMENTS: usize = 100;
/// A title and notes may stand above the header.
const HEADER_WITHIN_ROWS: usize = 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Judgment {
    pub annotator: Option<String>,
    pub text: String,
}

pub struct Judged {
    pub id: Value,
    pub judgments: Vec<Judgment>,
    /// The clip's first row, for its other columns.
    pub row: Row,
}

/// The clips in the order in which they first appear. `column` names the list of judgments.
pub fn read(path: &Path, column: &str) -> anyhow::Result<Vec<Judged>> {
    let read = || parse(&std::fs::read(path)?, column);
    read().with_context(|| path.display().to_string())
}

fn parse(file: &[u8], column: &str) -> anyhow::Result<Vec<Judged>> {
    let rows = match super::lines(file).next().transpose()? {
        Some((_, line)) if !line.trim_start().starts_with(['{', '[']) => table(file)?,
        _ => rows::rows(file).collect::<Result<_, _>>()?,
    };
    let (mut clips, mut places) = (Vec::<Judged>::new(), HashMap::new());
    for row in rows {
        let (line, id) = (row.line, row.get(TASK).cloned());
        let id = id.unwrap_or_else(|| line.to_string().into());
        let place = if row.has(&[column]) {
            clips.push(Judged { id, judgments: listed(&row, column)?, row });
            clips.len() - 1
        } else if let Some(task) = row.filled(TASK)?.filter(|_| row.has(rows::TEXT)) {
            let (judgment, task) = (judgment(&row)?, task.trim().to_string());
            let id = if id.is_string() { task.clone().into() } else { id };
            let place = *places.entry(task).or_insert_with(|| {
                clips.push(Judged { id, judgments: Vec::new(), row });
                clips.len() - 1
            });
            clips[place].judgments.push(judgment);
            place
        } else {
            bail!(row.error(format!("it has no \"{column}\", nor a \"task\" and a \"text\"")));
        };
        if clips[place].judgments.len() > MOST_JUDGMENTS {
            bail!(LineError {
                line,
                cause: format!("a clip takes {MOST_JUDGMENTS} judgments at most")
            });
        }
    }
    Ok(clips)
}

/// Tables save an empty transcript as a missing value.
fn judgment(row: &Row) -> Result<Judgment, LineError> {
    if !row.has(rows::TEXT) {
        return Err(row.error("a judgment has no \"text\""));
    }
    let annotator = row.filled(WORKER)?.map(|name| name.trim().into());
    Ok(Judgment { annotator, text: row.text(rows::TEXT)?.unwrap_or_default() })
}

fn listed(row: &Row, column: &str) -> Result<Vec<Judgment>, LineError> {
    let Some(Value::Array(items)) = row.get(&[column]) else {
        return Err(row.error(format!("\"{column}\" is not a list")));
    };
    let item = |item: &Value| match item {
        Value::Object(_) => judgment(&Row::parse(row.line, &item.to_string())?),
        text => judgment(&Row::parse(row.line, &serde_json::json!({ "text": text }).to_string())?),
    };
    items.iter().map(item).collect()
}

fn as_row(
    line: usize,
    header: &csv::StringRecord,
    cells: &csv::StringRecord,
) -> Result<Row, LineError> {
    let fields = header.iter().zip(cells).map(|(name, cell)| (name.to_string(), cell.into()));
    Row::parse(line, &Value::Object(fields.collect()).to_string())
}

fn table(file: &[u8]) -> anyhow::Result<Vec<Row>> {
    super::lines(file).try_for_each(|line| line.map(drop))?;
    let mut text = String::new();
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .build(file)
        .read_to_string(&mut text)?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    for separator in [b',', b'\t', b';', b'|'] {
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(separator).has_headers(false).flexible(true);
        let mut records = reader.from_reader(text.as_bytes()).into_records();
        let is_header = |names: &csv::StringRecord| {
            as_row(0, names, names).is_ok_and(|row| row.has(TASK) && row.has(rows::TEXT))
        };
        let Some(header) = records.by_ref().take(HEADER_WITHIN_ROWS).flatten().find(is_header)
        else {
            continue;
        };
        let mut rows = Vec::new();
        for record in records {
            let cells = record?;
            let line = cells.position().map_or(0, |position| position.line() as usize);
            let fault = |cause: &str| LineError { line, cause: cause.into() };
            let is_blank = |cell: &str| cell.trim().is_empty();
            let is_row = |line: &str| line.split(char::from(separator)).count() == header.len();
            if cells.iter().all(is_blank) || cells == header {
                continue;
            } else if cells.iter().any(|cell| cell.lines().skip(1).any(is_row)) {
                bail!(fault(
                    "a quotation mark opens a cell that swallows the next rows: double it, and quote the cell"
                ));
            } else if cells.len() < header.len() || !cells.iter().skip(header.len()).all(is_blank) {
                bail!(fault(&format!(
                    "it has {} cells, but the header has {}",
                    cells.len(),
                    header.len()
                )));
            }
            rows.push(as_row(line, &header, &cells)?);
        }
        return Ok(rows);
    }
    bail!("it is neither JSON Lines nor a table with the columns task, worker and text")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clips(file: impl AsRef<[u8]>) -> Result<Vec<(Value, Vec<Judgment>)>, String> {
        let clips = parse(file.as_ref(), "judgments").map_err(|error| error.to_string())?;
        Ok(clips.into_iter().map(|clip| (clip.id, clip.judgments)).collect())
    }

    #[test]
    fn tables_as_people_save_them_read_like_rows() {
        let rows = r#"{"id": "a", "judgments": [{"annotator": "1", "text": "é, \"so\""}, {"annotator": 2, "text": ""}]}
            {"task": "b", "worker": "1", "text": "two\nlines"}"#;
        let clean = "task,worker,text\na,1,\"é, \"\"so\"\"\"\nb,1,\"two\nlines\"\na,2,\n";
        let messy = "\u{feff}Batch 7\r\n\r\nText;Worker ;TASK\r\n\"é, \"\"so\"\"\";1;a \r\n;;\r\n\"two\r\nlines\";1;b\r\n;2;a";
        assert_eq!(clips(rows).unwrap().len(), 2);
        assert_eq!(clips(clean), clips(rows));
        assert_eq!(clips(messy), clips(rows));
        assert_eq!(
            clips(messy.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()),
            clips(rows)
        );
    }

    #[test]
    fn a_damaged_table_is_refused_with_its_line() {
        for (file, cause) in [
            ("task,worker,text\na,1,yes, sir\n", "line 2: it has 4 cells"),
            ("task\tworker\ttext\na\t1\t\"yes\na\t2\tno\n", "line 2: a quotation mark"),
            ("task,worker,text\na,1,yes\n,2,no\n", "line 3: it has no"),
            ("clip,who,words\n", "it is neither"),
            ("{\"judgments\": [{\"words\": \"yes\"}]}", "line 1: a judgment has no"),
        ] {
            assert!(clips(file).unwrap_err().starts_with(cause), "{:?}", clips(file));
        }
    }

    #[test]
    fn any_text_round_trips_through_a_table() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..300 {
            let text: String = (0..rng.usize(..9))
                .filter_map(|_| rng.choice(['a', 'ж', '"', ',', ';', '\t', ' ']))
                .collect();
            let mut writer = csv::Writer::from_writer(Vec::new());
            [["task", "text"], ["t", &text]]
                .iter()
                .for_each(|row| writer.write_record(row).unwrap());
            assert_eq!(clips(writer.into_inner().unwrap()).unwrap()[0].1[0].text, text);
        }
    }
}
