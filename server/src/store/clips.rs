//! Recordings, clips, their references and their evidence.

use serde_json::Value;
use sqlx::{PgConnection, PgExecutor, PgPool};

use super::projects::Sensitivity;
use crate::error::Result;
use crate::objects::ClipAudio;

#[derive(Clone, Copy)]
pub struct Recording {
    pub frames: i64,
    pub channels: i16,
}

pub async fn recording(db: &PgPool, hash: &str) -> Result<Option<Recording>> {
    Ok(sqlx::query_as!(Recording, "SELECT frames, channels FROM recordings WHERE hash = $1", hash)
        .fetch_optional(db)
        .await?)
}

pub async fn add_recording(db: &PgPool, hash: &str, recording: Recording) -> Result<()> {
    sqlx::query!(
        "INSERT INTO recordings VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        hash,
        recording.frames,
        recording.channels
    )
    .execute(db)
    .await?;
    Ok(())
}

/// What an import says of a clip, apart from its audio.
#[derive(Clone, Default)]
pub struct Details {
    pub name: String,
    pub file_name: String,
    pub speaker: Option<String>,
    pub gold: Option<String>,
    pub recognizer_text: Option<String>,
    pub imported_text: Option<String>,
    /// Existing transcriptions, each after its author.
    pub authored: Vec<(String, String)>,
    pub metadata: serde_json::Map<String, Value>,
}

/// Adds the clip, unless the project has one of that name, or had one that has been cut anew.
pub async fn add(
    db: &mut PgConnection,
    project: i64,
    details: &Details,
    audio: &ClipAudio,
) -> Result<Option<i64>> {
    let insert = sqlx::query_scalar!(
        "INSERT INTO clips (project_id, name, file_name, recording_hash, start_frame, end_frame, channel,
                            speaker, recognizer_text, imported_text, metadata)
         SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11
         WHERE NOT EXISTS (SELECT FROM clips WHERE project_id = $1 AND name = $2 AND replaced_at IS NOT NULL)
         ON CONFLICT DO NOTHING RETURNING id",
        project, details.name, details.file_name, audio.recording_hash, audio.frames.start as i64, audio.frames.end as i64,
        audio.channel.map(|channel| channel as i16), details.speaker, details.recognizer_text, details.imported_text,
        Value::Object(details.metadata.clone())
    );
    Ok(insert.fetch_optional(db).await?)
}

/// Adds what a later import knows of a clip. Returns its id, unless the name belongs to other audio.
pub async fn complete(
    db: &mut PgConnection,
    project: i64,
    details: &Details,
    audio: Option<&ClipAudio>,
) -> Result<Option<i64>> {
    let update = sqlx::query_scalar!(
        "UPDATE clips SET speaker = coalesce($7, speaker), recognizer_text = coalesce($8, recognizer_text),
                          imported_text = coalesce(imported_text, $9), metadata = metadata || $10
         WHERE project_id = $1 AND name = $2 AND (replaced_at IS NULL OR replaced_at IS NOT NULL AND $8::text IS NULL AND $9::text IS NULL)
           AND ($3::text IS NULL OR (recording_hash, start_frame, end_frame) = ($3, $4, $5) AND channel IS NOT DISTINCT FROM $6)
         RETURNING id",
        project, details.name, audio.map(|audio| audio.recording_hash.as_str()), audio.map(|audio| audio.frames.start as i64), audio.map(|audio| audio.frames.end as i64),
        audio.and_then(|audio| audio.channel).map(|channel| channel as i16), details.speaker, details.recognizer_text, details.imported_text,
        Value::Object(details.metadata.clone())
    );
    Ok(update.fetch_optional(db).await?)
}

/// All that the help on a clip may rest on. It holds no reference and nobody's work.
#[derive(Clone)]
pub struct Clip {
    pub id: i64,
    pub project_id: i64,
    pub name: String,
    pub audio: ClipAudio,
    pub recognizer_text: Option<String>,
    /// Whose evidence is ready.
    pub recognizer: Option<String>,
    pub recognition_failed: bool,
    /// The one that the lead has named, if any.
    pub project_recognizer: Option<String>,
    pub is_english: bool,
    pub sensitivity: Sensitivity,
    pub settings_version: i32,
    /// The project's own model, unless that has seen this clip's gold.
    pub model_version: Option<String>,
}

pub async fn clip(db: impl PgExecutor<'_>, id: i64) -> Result<Clip> {
    let row = sqlx::query!(
        r#"SELECT c.project_id, c.name, c.recording_hash, c.start_frame, c.end_frame, c.channel, c.recognizer_text,
                  r.frames, r.channels, p.sensitivity AS "sensitivity: Sensitivity", p.settings_version,
                  p.recognizer AS project_recognizer, p.guide->>'language' AS language,
                  (SELECT recognizer FROM evidence WHERE clip_id = c.id AND error IS NULL ORDER BY created_at DESC LIMIT 1),
                  EXISTS (SELECT FROM evidence WHERE clip_id = c.id AND error IS NOT NULL) AS "recognition_failed!",
                  (SELECT version FROM models m WHERE m.id = p.model_id
                   AND NOT EXISTS (SELECT FROM model_clips WHERE model_id = m.id AND clip_id = c.id)) AS model_version
           FROM clips c JOIN recordings r ON r.hash = c.recording_hash JOIN projects p ON p.id = c.project_id
           WHERE c.id = $1"#,
        id
    )
    .fetch_one(db)
    .await?;
    Ok(Clip {
        id,
        project_id: row.project_id,
        name: row.name,
        audio: ClipAudio {
            recording_hash: row.recording_hash,
            recording_frames: row.frames as u64,
            channels: row.channels as u16,
            frames: row.start_frame as u64..row.end_frame as u64,
            channel: row.channel.map(|channel| channel as u16),
        },
        recognizer_text: row.recognizer_text,
        recognizer: row.recognizer,
        recognition_failed: row.recognition_failed,
        project_recognizer: row.project_recognizer,
        is_english: row.language.as_deref().is_none_or(transcript::guide::is_english),
        sensitivity: row.sensitivity,
        settings_version: row.settings_version,
        model_version: row.model_version,
    })
}

/// Those who judge work may hear any clip of their project; an annotator, those that they have had
/// or are about to get.
pub async fn may_hear(db: &PgPool, clip: i64, user: i64) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM clips c JOIN memberships m ON m.project_id = c.project_id AND m.user_id = $2
               WHERE c.id = $1 AND (m.role <> 'annotator'
                   OR EXISTS (SELECT FROM passes WHERE clip_id = $1 AND annotator_id = $2)
                   OR EXISTS (SELECT FROM tasks WHERE clip_id = $1 AND promised_to = $2))) AS "may!""#,
        clip,
        user
    );
    Ok(query.fetch_one(db).await?)
}

/// A person's transcription that came with the import.
pub async fn imported_text(db: &PgPool, clip: i64) -> Result<Option<String>> {
    Ok(sqlx::query_scalar!("SELECT coalesce(imported_text, (
             SELECT p.draft FROM passes p JOIN users u ON u.id = p.annotator_id WHERE p.clip_id = $1 AND u.is_imported ORDER BY p.id LIMIT 1))
         FROM clips WHERE id = $1", clip)
        .fetch_one(db)
        .await?)
}

/// For a change of recogniser. Returns the clips to recognise again, unfinished ones first.
pub async fn forget_evidence(db: &mut PgConnection, project: i64) -> Result<Vec<i64>> {
    let query = sqlx::query_scalar!(
        "WITH forgotten AS (DELETE FROM evidence e USING clips c WHERE c.id = e.clip_id AND c.project_id = $1)
         SELECT id FROM clips c WHERE project_id = $1 AND replaced_at IS NULL
         ORDER BY EXISTS (SELECT FROM tasks WHERE clip_id = c.id AND available_at IS NOT NULL) DESC, id",
        project
    );
    Ok(query.fetch_all(db).await?)
}

/// Records nothing if the project has changed its recogniser or language since `clip` was read.
pub async fn record_evidence(
    db: &PgPool,
    clip: &Clip,
    recognizer: &str,
    error: Option<&str>,
) -> Result<()> {
    let mut transaction = db.begin().await?;
    sqlx::query!("SELECT id FROM projects WHERE id = $1 FOR SHARE", clip.project_id)
        .fetch_one(&mut *transaction)
        .await?;
    let now = self::clip(&mut *transaction, clip.id).await?;
    if (&now.project_recognizer, now.is_english) == (&clip.project_recognizer, clip.is_english) {
        sqlx::query!(
            "INSERT INTO evidence (clip_id, recognizer, error) VALUES ($1, $2, $3)
             ON CONFLICT (clip_id, recognizer) DO UPDATE SET error = $3, created_at = now()",
            clip.id,
            recognizer,
            error
        )
        .execute(&mut *transaction)
        .await?;
    }
    Ok(transaction.commit().await?)
}

/// Those that have not been deleted, in the same order. They cannot be until the transaction ends.
pub async fn existing(db: &mut PgConnection, clips: &[i64]) -> Result<Vec<i64>> {
    let query = sqlx::query_scalar!(
        "SELECT id FROM clips WHERE id = ANY($1) ORDER BY array_position($1, id) FOR KEY SHARE",
        clips
    );
    Ok(query.fetch_all(db).await?)
}
