//! JSON Lines exports, streamed a page at a time so that memory stays flat.

use futures_util::{Stream, stream};
use serde_json::{Value, json};
use sqlx::PgPool;
use transcript::score::score;
use transcript::stages::Stages;

use crate::error::Result;
use crate::store::{corrections, submissions};

const PAGE_ROWS: i64 = 1_000;

/// `page` gets the id of the last row so far, and returns the next rows with their ids.
fn paged<Page: Future<Output = Result<Vec<(i64, Value)>>>>(
    page: impl Fn(i64) -> Page,
) -> impl Stream<Item = Result<String>> {
    stream::try_unfold(0, move |after| {
        let rows = page(after);
        async move {
            let rows = rows.await?;
            Ok(rows
                .last()
                .map(|(last, _)| (rows.iter().map(|(_, row)| format!("{row}\n")).collect(), *last)))
        }
    })
}

/// A row for each submission.
pub fn stages(db: PgPool, project: i64) -> impl Stream<Item = Result<String>> {
    paged(move |after| {
        let db = db.clone();
        async move {
            Ok(submissions::exported(&db, project, after, PAGE_ROWS)
                .await?
                .into_iter()
                .map(|row| (row.submission_id, stages_row(row)))
                .collect())
        }
    })
}

fn stages_row(row: submissions::Exported) -> Value {
    let wer = row.gold.as_ref().map(|gold| {
        let texts = [row.raw.as_ref(), Some(&row.checker), Some(&row.filler), Some(&row.last)];
        Stages::NAMES
            .iter()
            .zip(texts)
            .map(|(stage, text)| (*stage, json!(text.and_then(|text| score(gold, text).rate()))))
            .collect::<Value>()
    });
    json!({
        "id": row.name,
        "annotator": row.annotator,
        "raw": row.raw,
        "checker": row.checker,
        "filler": row.filler,
        "final": row.last,
        "gold": row.gold,
        "wer": wer,
        "autocorrected": row.autocorrected,
        "mode": row.mode,
    "primed": row.is_primed,
    "purpose": row.purpose,
    "version": row.version,
    "style_version": row.guide_version,
    "comments": row.comments,
        "submission_id": row.submission_id,
        "annotator_id": row.annotator_id,
        "audio_filepath": row.file_name,
        "offset": audio::seconds(row.start_frame as u64),
        "duration": audio::seconds((row.end_frame - row.start_frame) as u64),
        "channel": row.channel,
        "speaker": row.speaker,
        "active_seconds": row.active_ms as f64 / 1e3,
        "model_version": row.model_version,
        "recognizer": row.recognizer,
        "submitted_at": row.submitted_at,
        "metadata": row.metadata,
    })
}

/// A row for each transcript of an autocorrection run.
pub fn corrections(db: PgPool, run: i64) -> impl Stream<Item = Result<String>> {
    let row = |row: corrections::Correction| {
        let fields = json!({
            "id": row.name,
            "annotator": row.annotator,
            "submission_id": row.submission_id,
            "original": row.original,
            "corrected": row.corrected,
            "model_version": row.model_version,
        });
        (row.id, fields)
    };
    paged(move |after| {
        let db = db.clone();
        async move {
            Ok(corrections::list(&db, run, false, after, PAGE_ROWS)
                .await?
                .into_iter()
                .map(row)
                .collect())
        }
    })
}
