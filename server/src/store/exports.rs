//! What exports read. Each query streams, so that memory stays flat.

use chrono::{DateTime, NaiveDate, Utc};
use futures_util::stream::BoxStream;
use serde_json::Value;
use sqlx::{PgConnection, PgPool};

use super::projects::Mode;
use super::tasks::Purpose;
use crate::error::Result;
use crate::objects::ClipAudio;

pub type Rows<'a, T> = BoxStream<'a, sqlx::Result<T>>;

/// The first four choose among submissions, and so among the clips that have such a submission.
#[derive(Clone, Default)]
pub struct Filter {
    pub annotator: Option<String>,
    pub mode: Option<Mode>,
    pub since: Option<NaiveDate>,
    pub until: Option<NaiveDate>,
    pub with_reference: bool,
    /// A metadata field and its value.
    pub field: Option<(String, String)>,
}

impl Filter {
    fn field(&self) -> (Option<&str>, Option<&str>) {
        self.field.as_ref().map(|(name, value)| (name.as_str(), value.as_str())).unzip()
    }
}

pub async fn secret(db: &PgPool, project: i64) -> Result<String> {
    Ok(sqlx::query_scalar!(
        r#"SELECT secret::text AS "secret!" FROM projects WHERE id = $1"#,
        project
    )
    .fetch_one(db)
    .await?)
}

pub struct Submission {
    pub submission_id: i64,
    pub pass_id: i64,
    pub clip_id: i64,
    pub name: String,
    pub annotator: String,
    pub annotator_id: i64,
    pub raw: Option<String>,
    pub checker: String,
    pub filler: String,
    pub last: String,
    pub mode: Mode,
    pub purpose: Purpose,
    pub is_control: bool,
    pub version: i32,
    pub guide_version: i32,
    pub comments: Vec<String>,
    pub reference: Option<String>,
    pub reference_source: Option<String>,
    pub reference_version: Option<i32>,
    pub autocorrected: Option<String>,
    pub file_name: String,
    pub start_frame: i64,
    pub end_frame: i64,
    pub channel: Option<i16>,
    pub speaker: Option<String>,
    pub active_ms: i64,
    pub heard_ms: i64,
    pub model_version: Option<String>,
    pub recognizer: Option<String>,
    pub started_at: DateTime<Utc>,
    pub submitted_at: DateTime<Utc>,
    pub metadata: Value,
}

/// In the order in which they came, or clip by clip.
pub fn submissions<'a>(
    db: &'a mut PgConnection,
    project: i64,
    filter: &Filter,
    by_clip: bool,
) -> Rows<'a, Submission> {
    let (field, value) = filter.field();
    let query = sqlx::query_as!(
        Submission,
        r#"SELECT s.id AS submission_id, p.id AS pass_id, c.id AS clip_id, c.name, u.name AS annotator, u.id AS annotator_id,
                  s.raw, s.checker, s.filler, s.final AS last, p.mode AS "mode: Mode", p.purpose AS "purpose: Purpose", p.is_control,
                  s.version, s.guide_version, ARRAY(SELECT text FROM comments WHERE pass_id = p.id ORDER BY id) AS "comments!",
                  r.text AS "reference?", r.source::text AS "reference_source?", r.version AS "reference_version?",
                  (SELECT corrected FROM corrections WHERE submission_id = s.id ORDER BY id DESC LIMIT 1) AS autocorrected,
                  c.file_name, c.start_frame, c.end_frame, c.channel, c.speaker,
                  s.active_ms, s.heard_ms, s.model_version, s.recognizer, p.started_at, s.submitted_at, c.metadata
           FROM submissions s JOIN passes p ON p.id = s.pass_id JOIN clips c ON c.id = p.clip_id JOIN users u ON u.id = p.annotator_id
           LEFT JOIN LATERAL (SELECT * FROM clip_references WHERE clip_id = c.id ORDER BY version DESC LIMIT 1) r ON true
           WHERE s.project_id = $1 AND is_chosen(s, p, u, $2, $3, $4, $5)
             AND (NOT $6 OR r.id IS NOT NULL) AND ($7::text IS NULL OR c.metadata->>$7 = $8)
           ORDER BY CASE WHEN $9 THEN c.id END, s.id"#,
        project,
        filter.annotator,
        filter.mode as Option<Mode>,
        filter.since,
        filter.until,
        filter.with_reference,
        field,
        value,
        by_clip
    );
    query.fetch(db)
}

pub struct Clip {
    pub id: i64,
    pub name: String,
    pub file_name: String,
    pub recording_hash: String,
    pub recording_frames: i64,
    pub channels: i16,
    pub start_frame: i64,
    pub end_frame: i64,
    pub channel: Option<i16>,
    pub speaker: Option<String>,
    pub metadata: Value,
    /// Whose evidence is ready.
    pub recognizer: Option<String>,
    pub text: String,
    pub alternatives: Option<String>,
    /// "gold", "consensus", "adjudicated", "reviewed", "submitted" or "imported".
    pub source: String,
}

impl Clip {
    pub fn audio(&self) -> ClipAudio {
        ClipAudio {
            recording_hash: self.recording_hash.clone(),
            recording_frames: self.recording_frames as u64,
            channels: self.channels as u16,
            frames: self.start_frame as u64..self.end_frame as u64,
            channel: self.channel.map(|channel| channel as u16),
        }
    }
}

/// The clips that have the wanted `text`: "best", "reference" or a stage. They come recording by
/// recording, or in the order of `speakers`, where a recording stands for an unnamed speaker.
///
/// The best text is the reference, or else the latest submission, or else an imported transcript. A
/// stage is that of the first submission, an ordinary one if there is any.
pub fn clips<'a>(
    db: &'a mut PgConnection,
    project: i64,
    filter: &Filter,
    text: &str,
    speakers: Option<&[String]>,
) -> Rows<'a, Clip> {
    let (field, value) = filter.field();
    let query = sqlx::query_as!(
        Clip,
        r#"SELECT c.id, c.name, c.file_name, c.recording_hash, g.frames AS recording_frames, g.channels, c.start_frame, c.end_frame,
                  c.channel, c.speaker, c.metadata, t.text AS "text!", r.alternatives AS "alternatives?", t.source AS "source!",
                  (SELECT recognizer FROM evidence WHERE clip_id = c.id AND error IS NULL ORDER BY created_at DESC LIMIT 1)
           FROM clips c JOIN recordings g ON g.hash = c.recording_hash
           LEFT JOIN unnest($10::text[]) WITH ORDINALITY AS k (speaker, place) ON k.speaker = coalesce(c.speaker, c.recording_hash)
           LEFT JOIN LATERAL (SELECT * FROM clip_references WHERE clip_id = c.id ORDER BY version DESC LIMIT 1) known ON true
           LEFT JOIN LATERAL (SELECT known.* WHERE $9 IN ('best', 'reference')) r ON true
           LEFT JOIN LATERAL (
               SELECT s.* FROM passes p JOIN submissions s ON s.pass_id = p.id JOIN users u ON u.id = p.annotator_id
               WHERE p.clip_id = c.id AND is_chosen(s, p, u, $2, $3, $4, $5)
               ORDER BY p.purpose <> 'ordinary', CASE WHEN $9 = 'best' THEN -s.id ELSE s.id END LIMIT 1) s ON true,
           LATERAL (SELECT CASE $9 WHEN 'best' THEN coalesce(r.text, s.final, c.imported_text) WHEN 'reference' THEN r.text
                                   WHEN 'raw' THEN s.raw WHEN 'checker' THEN s.checker WHEN 'filler' THEN s.filler ELSE s.final END AS text,
                           coalesce(r.source::text, CASE WHEN s.id IS NULL THEN 'imported' ELSE 'submitted' END) AS source) t
           WHERE c.project_id = $1 AND c.replaced_at IS NULL AND t.text IS NOT NULL AND ($10 IS NULL OR k.place IS NOT NULL)
             AND (s.id IS NOT NULL OR num_nonnulls($2, $3, $4, $5) = 0)
             AND (NOT $6 OR known.id IS NOT NULL) AND ($7::text IS NULL OR c.metadata->>$7 = $8)
           ORDER BY k.place, CASE WHEN $10 IS NULL THEN c.recording_hash END, CASE WHEN $10 IS NULL THEN coalesce(c.channel, 0) END,
                    CASE WHEN $10 IS NULL THEN c.start_frame END, c.id"#,
        project,
        filter.annotator,
        filter.mode as Option<Mode>,
        filter.since,
        filter.until,
        filter.with_reference,
        field,
        value,
        text,
        speakers
    );
    query.fetch(db)
}

pub struct Latest {
    pub clip_id: i64,
    pub annotator_id: i64,
    pub annotator: String,
    pub text: String,
}

/// Each pass's latest chosen text on these clips.
pub async fn latest_texts(db: &PgPool, clips: &[i64], filter: &Filter) -> Result<Vec<Latest>> {
    let query = sqlx::query_as!(
        Latest,
        "SELECT DISTINCT ON (p.id) p.clip_id, p.annotator_id, u.name AS annotator, s.final AS text
         FROM passes p JOIN submissions s ON s.pass_id = p.id JOIN users u ON u.id = p.annotator_id
         WHERE p.clip_id = ANY($1) AND is_chosen(s, p, u, $2, $3, $4, $5) ORDER BY p.id, s.version DESC",
        clips, filter.annotator, filter.mode as Option<Mode>, filter.since, filter.until
    );
    Ok(query.fetch_all(db).await?)
}
