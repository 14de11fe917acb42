//! Several people's transcripts of each clip: a row a clip with a list of judgments, or crowd-kit's
//! table of a row a judgment, in any kind of table.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, bail};
use serde_json::Value;

use super::LineError;
use super::rows::{self, Row};
use super::table::{Input, Rows};

const TASK: &[&str] = &["task", "id"];
const MOST_JUDGMENTS: usize = 100;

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
    let read = || parse(Input::open(path)?.rows(TASK)?, column);
    read().with_context(|| path.display().to_string())
}

fn parse(rows: Rows, column: &str) -> anyhow::Result<Vec<Judged>> {
    let (mut clips, mut places) = (Vec::<Judged>::new(), HashMap::new());
    for row in rows {
        let row = row?;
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
    let annotator = row.filled(rows::ANNOTATOR)?.map(|name| name.trim().into());
    Ok(Judgment { annotator, text: row.text(rows::TEXT)?.unwrap_or_default() })
}

pub fn listed(row: &Row, column: &str) -> Result<Vec<Judgment>, LineError> {
    let Some(Value::Array(items)) = row.get(&[column]) else {
        return Err(row.error(format!("\"{column}\" is not a list")));
    };
    let item = |item: &Value| match item {
        Value::Object(_) => judgment(&Row::new(row.line, item.clone())?),
        text => judgment(&Row::new(row.line, serde_json::json!({ "text": text }))?),
    };
    items.iter().map(item).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clips(file: impl AsRef<[u8]>) -> Result<Vec<(Value, Vec<Judgment>)>, String> {
        let stored = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&stored, file).unwrap();
        let clips =
            read(stored.path(), "judgments").map_err(|error| error.root_cause().to_string())?;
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
            ("clip,who,words\na,b,c\n", "line 2: it has no"),
            ("{\"judgments\": [{\"words\": \"yes\"}]}", "line 1: a judgment has no"),
        ] {
            assert!(clips(file).unwrap_err().starts_with(cause), "{:?}", clips(file));
        }
    }
}
