//! The clips of one recording: their neighbours, their speakers, and replacing them.

use std::ops::Range;

use sqlx::{PgConnection, PgExecutor, PgPool};

use super::passes::Pass;
use crate::error::Result;

pub struct Neighbour {
    pub id: i64,
    pub start_frame: i64,
    pub end_frame: i64,
    pub is_same_channel: bool,
    pub speaker: Option<String>,
    /// Only the annotator's own, since they may yet get the clip as a blind pass.
    pub own_text: Option<String>,
}

/// The recording's other clips that reach into `frames`, in order.
pub async fn neighbours(
    db: impl PgExecutor<'_>,
    pass: &Pass,
    frames: Range<u64>,
) -> Result<Vec<Neighbour>> {
    let query = sqlx::query_as!(
        Neighbour,
        r#"SELECT c.id, c.start_frame, c.end_frame, c.channel IS NOT DISTINCT FROM here.channel AS "is_same_channel!", c.speaker,
                  (SELECT draft FROM passes WHERE clip_id = c.id AND annotator_id = $2 AND state IN ('open', 'submitted')) AS own_text
           FROM clips here JOIN clips c ON (c.recording_hash, c.project_id) = (here.recording_hash, here.project_id)
           WHERE here.id = $1 AND c.id <> $1 AND c.replaced_at IS NULL AND c.start_frame <= $4 AND c.end_frame >= $3
             AND (c.start_frame, c.end_frame) <> (here.start_frame, here.end_frame)
           ORDER BY c.start_frame LIMIT 50"#,
        pass.clip_id,
        pass.annotator_id,
        frames.start as i64,
        frames.end as i64
    );
    Ok(query.fetch_all(db).await?)
}

pub struct Speakers {
    pub own: Option<String>,
    pub in_recording: Vec<String>,
}

pub async fn speakers(db: &PgPool, clip: i64) -> Result<Speakers> {
    let query = sqlx::query_as!(
        Speakers,
        r#"SELECT speaker AS own, ARRAY(
               SELECT DISTINCT speaker FROM clips c WHERE (c.recording_hash, c.project_id) = (here.recording_hash, here.project_id)
                 AND speaker IS NOT NULL AND replaced_at IS NULL ORDER BY 1 LIMIT 50) AS "in_recording!"
           FROM clips here WHERE id = $1"#,
        clip
    );
    Ok(query.fetch_one(db).await?)
}

pub async fn set_speaker(db: impl PgExecutor<'_>, clip: i64, speaker: Option<&str>) -> Result<()> {
    sqlx::query!("UPDATE clips SET speaker = $2 WHERE id = $1", clip, speaker).execute(db).await?;
    Ok(())
}

/// Locks the clip and its tasks, and says whether nothing rests on its bounds: no reference, no
/// imported text, and no work but the unsubmitted pass `except`.
pub async fn lock_if_free(db: &mut PgConnection, clip: i64, except: i64) -> Result<bool> {
    sqlx::query!("SELECT t.id FROM clips c JOIN tasks t ON t.clip_id = c.id WHERE c.id = $1 FOR NO KEY UPDATE", clip)
        .fetch_all(&mut *db)
        .await?;
    let query = sqlx::query_scalar!(
        r#"SELECT replaced_at IS NULL AND imported_text IS NULL AND recognizer_text IS NULL
              AND NOT EXISTS (SELECT FROM clip_references WHERE clip_id = $1)
              AND NOT EXISTS (SELECT FROM passes p WHERE clip_id = $1
                  AND (state = 'open' AND id <> $2 OR EXISTS (SELECT FROM submissions WHERE pass_id = p.id))) AS "is_free!"
           FROM clips WHERE id = $1"#,
        clip,
        except
    );
    Ok(query.fetch_one(db).await?)
}

pub async fn mark_replaced(db: &mut PgConnection, clip: i64) -> Result<()> {
    sqlx::query!("UPDATE clips SET replaced_at = now() WHERE id = $1", clip).execute(db).await?;
    Ok(())
}

/// A new clip like `original`, with other bounds. Its name is the file's, with `suffix`, and with a
/// number too where another clip has that name.
pub async fn add_like(
    db: &mut PgConnection,
    original: i64,
    frames: Range<u64>,
    suffix: &str,
) -> Result<i64> {
    let insert = sqlx::query_scalar!(
        "INSERT INTO clips (project_id, name, file_name, recording_hash, start_frame, end_frame, channel, speaker, metadata)
         SELECT project_id,
                file_name || $4 || CASE WHEN EXISTS (
                    SELECT FROM clips WHERE project_id = c.project_id AND name = c.file_name || $4 AND replaced_at IS NULL)
                THEN '+' || (SELECT max(id) FROM clips) ELSE '' END,
                file_name, recording_hash, $2, $3, channel, speaker, metadata
         FROM clips c WHERE id = $1 RETURNING id",
        original, frames.start as i64, frames.end as i64, suffix
    );
    Ok(insert.fetch_one(db).await?)
}

/// Lets the new pass go on as the old one was, with its comments. Returns false if the plan gave it
/// another purpose.
pub async fn continue_pass(db: &mut PgConnection, old: i64, new: i64) -> Result<bool> {
    let update = sqlx::query!(
        "WITH moved AS (UPDATE comments SET pass_id = $2 WHERE pass_id = $1)
         UPDATE passes p SET mode = old.mode, is_control = old.is_control, is_helped = old.mode IN ('live', 'draft'),
                             changed_at = clock_timestamp()
         FROM passes old WHERE old.id = $1 AND p.id = $2 AND p.purpose = old.purpose",
        old, new
    );
    Ok(update.execute(db).await?.rows_affected() > 0)
}

/// The annotator's other submitted passes over the recording that they may still change, locked.
pub async fn own_submitted(db: &mut PgConnection, pass: &Pass) -> Result<Vec<(i64, String)>> {
    let query = sqlx::query!(
        "SELECT p.id, p.draft FROM clips here
         JOIN clips c ON (c.recording_hash, c.project_id) = (here.recording_hash, here.project_id)
         JOIN passes p ON p.clip_id = c.id AND p.annotator_id = $2 AND p.state = 'submitted' AND NOT p.is_locked
         WHERE here.id = $1 AND c.id <> $1
           AND p.draft = (SELECT final FROM submissions WHERE pass_id = p.id ORDER BY version DESC LIMIT 1)
         ORDER BY c.start_frame FOR UPDATE OF p",
        pass.clip_id, pass.annotator_id
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|row| (row.id, row.draft)).collect())
}
