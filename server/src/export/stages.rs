//! A row for each submission, with the same columns as JSON Lines, CSV and Parquet; and the edit log.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use parquet::basic::Compression;
use parquet::column::writer::ColumnWriter;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use serde::Serializer;
use serde_json::{Value, json};
use sqlx::PgConnection;
use transcript::score::Errors;

use super::{Export, Format};
use crate::analysis::scoring;
use crate::formats::spreadsheet;
use crate::store::exports::{self, Submission};
use crate::store::passes;
use crate::store::projects::Mode;
use crate::store::tasks::Purpose;

const ROW_GROUP_ROWS: usize = 10_000;

struct Row {
    work: Submission,
    /// What it was scored against, and the errors at each stage.
    score: Option<(&'static str, [Errors; 4])>,
}

impl Row {
    fn errors(&self, stage: usize) -> Option<Errors> {
        self.score.filter(|_| stage > 0 || self.work.raw.is_some()).map(|(_, errors)| errors[stage])
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Text,
    Whole,
    Number,
    Truth,
}
use Kind::{Number, Text, Truth, Whole};

type Column = (&'static str, Kind, fn(&Row) -> Value);

const COLUMNS: &[Column] = &[
    ("id", Text, |row| json!(row.work.name)),
    ("annotator", Text, |row| json!(row.work.annotator)),
    ("raw", Text, |row| json!(row.work.raw)),
    ("checker", Text, |row| json!(row.work.checker)),
    ("filler", Text, |row| json!(row.work.filler)),
    ("final", Text, |row| json!(row.work.last)),
    ("gold", Text, |row| {
        json!(
            row.work
                .reference
                .as_ref()
                .filter(|_| row.work.reference_source.as_deref() == Some("gold"))
        )
    }),
    ("reference", Text, |row| json!(row.work.reference)),
    ("reference_source", Text, |row| json!(row.work.reference_source)),
    ("reference_version", Whole, |row| json!(row.work.reference_version)),
    ("scored_against", Text, |row| json!(row.score.map(|(basis, _)| basis))),
    ("words", Whole, |row| json!(row.errors(3).map(|errors| errors.words))),
    ("raw_errors", Whole, |row| json!(row.errors(0).map(|errors| errors.total()))),
    ("checker_errors", Whole, |row| json!(row.errors(1).map(|errors| errors.total()))),
    ("filler_errors", Whole, |row| json!(row.errors(2).map(|errors| errors.total()))),
    ("final_errors", Whole, |row| json!(row.errors(3).map(|errors| errors.total()))),
    ("raw_wer", Number, |row| json!(row.errors(0).and_then(|errors| errors.rate()))),
    ("checker_wer", Number, |row| json!(row.errors(1).and_then(|errors| errors.rate()))),
    ("filler_wer", Number, |row| json!(row.errors(2).and_then(|errors| errors.rate()))),
    ("final_wer", Number, |row| json!(row.errors(3).and_then(|errors| errors.rate()))),
    ("final_substitutions", Whole, |row| json!(row.errors(3).map(|errors| errors.substitutions))),
    ("final_deletions", Whole, |row| json!(row.errors(3).map(|errors| errors.deletions))),
    ("final_insertions", Whole, |row| json!(row.errors(3).map(|errors| errors.insertions))),
    ("autocorrected", Text, |row| json!(row.work.autocorrected)),
    ("mode", Text, |row| json!(row.work.mode)),
    ("purpose", Text, |row| json!(row.work.purpose)),
    ("primed", Truth, |row| {
        json!(row.work.mode == Mode::Draft || row.work.purpose == Purpose::Selection)
    }),
    ("control", Truth, |row| json!(row.work.is_control)),
    ("submission_id", Whole, |row| json!(row.work.submission_id)),
    ("pass_id", Whole, |row| json!(row.work.pass_id)),
    ("version", Whole, |row| json!(row.work.version)),
    ("annotator_id", Whole, |row| json!(Some(row.work.annotator_id).filter(|&id| id > 0))),
    ("audio_filepath", Text, |row| json!(row.work.file_name)),
    ("offset", Number, |row| json!(audio::seconds(row.work.start_frame as u64))),
    ("duration", Number, |row| {
        json!(audio::seconds((row.work.end_frame - row.work.start_frame) as u64))
    }),
    ("channel", Whole, |row| json!(row.work.channel)),
    ("speaker", Text, |row| json!(row.work.speaker)),
    ("active_seconds", Number, |row| json!(row.work.active_ms as f64 / 1e3)),
    ("heard_seconds", Number, |row| json!(row.work.heard_ms as f64 / 1e3)),
    ("started_at", Text, |row| json!(row.work.started_at)),
    ("submitted_at", Text, |row| json!(row.work.submitted_at)),
    ("style_version", Whole, |row| json!(row.work.guide_version)),
    ("model_version", Text, |row| json!(row.work.model_version)),
    ("recognizer", Text, |row| json!(row.work.recognizer)),
    ("comments", Text, |row| json!(row.work.comments)),
    ("metadata", Text, |row| row.work.metadata.clone()),
];

/// Lists and objects are written as JSON.
fn cell(value: Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text),
        other => Some(other.to_string()),
    }
}

impl Export {
    pub(super) fn submissions<'a>(
        &'a self,
        db: &'a mut PgConnection,
        by_clip: bool,
    ) -> impl Iterator<Item = Result<Vec<Submission>>> + 'a {
        self.pages(exports::submissions(db, self.project, &self.options.filter(), by_clip)).map(
            |page| {
                let mut page = page?;
                for work in page.iter_mut().filter(|_| self.options.pseudonyms) {
                    work.annotator = self.alias(
                        "annotator",
                        &std::mem::take(&mut work.annotator_id).to_string(),
                        "",
                    );
                    (work.speaker, work.comments) =
                        (self.speaker(work.speaker.as_deref()), Vec::new());
                }
                Ok(page)
            },
        )
    }

    fn rows(&self, page: Vec<Submission>) -> Result<Vec<Row>> {
        let clips: Vec<i64> =
            page.iter().filter(|work| work.reference.is_some()).map(|work| work.clip_id).collect();
        let scores = if clips.is_empty() {
            HashMap::new()
        } else {
            self.runtime.block_on(scoring::scores(&self.db, self.project, &clips))?
        };
        let row = |work: Submission| Row {
            score: scores
                .get(&work.submission_id)
                .map(|scored| (scored.basis.key(), scored.errors())),
            work,
        };
        Ok(page.into_iter().map(row).collect())
    }

    pub(super) fn stages(
        &self,
        db: &mut PgConnection,
        file: &mut (dyn Write + Send),
    ) -> Result<()> {
        let mut pages = self.submissions(db, false).map(|page| self.rows(page?));
        match self.options.format {
            Format::Parquet => parquet(pages, file),
            Format::Csv => {
                file.write_all(spreadsheet::BYTE_ORDER_MARK)?;
                let mut csv = csv::Writer::from_writer(file);
                csv.write_record(COLUMNS.iter().map(|(name, ..)| name))?;
                for page in pages {
                    for row in page? {
                        let cells =
                            COLUMNS.iter().map(|(_, _, get)| cell(get(&row)).unwrap_or_default());
                        csv.write_record(cells.map(|cell| spreadsheet::cell(&cell).into_owned()))?;
                    }
                }
                Ok(csv.flush()?)
            }
            _ => pages.try_for_each(|page| {
                let mut lines = Vec::new();
                for row in page? {
                    serde_json::Serializer::new(&mut lines)
                        .collect_map(COLUMNS.iter().map(|(name, _, get)| (name, get(&row))))?;
                    lines.push(b'\n');
                }
                Ok(file.write_all(&lines)?)
            }),
        }
    }

    /// A row for each pass that has a chosen submission.
    pub(super) fn log(&self, db: &mut PgConnection, file: &mut dyn Write) -> Result<()> {
        let (mut clip, mut written) = (0, Vec::new());
        for page in self.submissions(db, true) {
            for work in page? {
                if std::mem::replace(&mut clip, work.clip_id) != work.clip_id {
                    written.clear();
                }
                if !written.contains(&work.pass_id) {
                    written.push(work.pass_id);
                    let events = self.runtime.block_on(passes::events(&self.db, work.pass_id))?;
                    writeln!(
                        file,
                        "{}",
                        json!({ "id": work.name, "pass_id": work.pass_id, "annotator": work.annotator, "mode": work.mode, "events": events })
                    )?;
                }
            }
        }
        Ok(())
    }
}

fn parquet(
    pages: impl Iterator<Item = Result<Vec<Row>>>,
    file: &mut (dyn Write + Send),
) -> Result<()> {
    let field = |(name, kind, _): &Column| match kind {
        Text => format!("optional binary {name} (STRING);"),
        Whole => format!("optional int64 {name};"),
        Number => format!("optional double {name};"),
        Truth => format!("optional boolean {name};"),
    };
    let schema = parquet::schema::parser::parse_message_type(&format!(
        "message submission {{ {} }}",
        COLUMNS.iter().map(field).collect::<String>()
    ))?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let (mut writer, mut rows, mut pages) = (
        SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties))?,
        Vec::new(),
        pages.peekable(),
    );
    while let Some(page) = pages.next() {
        rows.extend(page?);
        if rows.len() < ROW_GROUP_ROWS && pages.peek().is_some() {
            continue;
        }
        let mut group = writer.next_row_group()?;
        for (_, _, get) in COLUMNS {
            let Some(mut column) = group.next_column()? else { break };
            let values: Vec<Value> = rows.iter().map(get).collect();
            let levels: Vec<i16> = values.iter().map(|value| (!value.is_null()).into()).collect();
            let present = Some(&levels[..]);
            match column.untyped() {
                ColumnWriter::Int64ColumnWriter(column) => column.write_batch(
                    &Vec::from_iter(values.iter().filter_map(Value::as_i64)),
                    present,
                    None,
                ),
                ColumnWriter::DoubleColumnWriter(column) => column.write_batch(
                    &Vec::from_iter(values.iter().filter_map(Value::as_f64)),
                    present,
                    None,
                ),
                ColumnWriter::BoolColumnWriter(column) => column.write_batch(
                    &Vec::from_iter(values.iter().filter_map(Value::as_bool)),
                    present,
                    None,
                ),
                ColumnWriter::ByteArrayColumnWriter(column) => column.write_batch(
                    &Vec::from_iter(
                        values.into_iter().filter_map(cell).map(|text| text.into_bytes().into()),
                    ),
                    present,
                    None,
                ),
                _ => unreachable!("the schema has only these four types"),
            }?;
            column.close()?;
        }
        group.close()?;
        rows.clear();
    }
    Ok(writer.close().map(drop)?)
}
