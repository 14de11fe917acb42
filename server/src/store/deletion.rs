//! Deleting clips and projects for good.

use sqlx::{PgConnection, PgExecutor, PgPool};

use crate::error::Result;
use crate::objects::AudioKey;

pub struct Doomed {
    pub name: String,
    pub submissions: i64,
    /// Other clips, in any project, are cut from the same recording.
    pub shares_recording: bool,
    /// The clip, and the replaced ones that it has come from.
    pub clips: Vec<i64>,
}

pub async fn doomed(db: impl PgExecutor<'_>, project: i64, clip: i64) -> Result<Doomed> {
    let query = sqlx::query_as!(
        Doomed,
        r#"SELECT name, clips AS "clips!",
                  (SELECT count(*) FROM passes p JOIN submissions s ON s.pass_id = p.id WHERE p.clip_id = c.id) AS "submissions!",
                  EXISTS (SELECT FROM clips o WHERE o.recording_hash = c.recording_hash AND o.id <> ALL(clips)) AS "shares_recording!"
           FROM clips c, LATERAL (SELECT c.id || ARRAY(
               SELECT id FROM clips old WHERE (old.recording_hash, old.project_id) = (c.recording_hash, $1) AND replaced_at IS NOT NULL
                 AND (old.start_frame < c.end_frame AND c.start_frame < old.end_frame OR NOT EXISTS (
                     SELECT FROM clips o WHERE (o.recording_hash, o.project_id) = (c.recording_hash, $1) AND o.replaced_at IS NULL AND o.id <> c.id))
           ) AS clips) gone
           WHERE c.project_id = $1 AND c.id = $2 AND c.replaced_at IS NULL"#,
        project,
        clip
    );
    Ok(query.fetch_one(db).await?)
}

pub async fn some_clips(db: &mut PgConnection, project: i64, most: i64) -> Result<Vec<i64>> {
    let query = sqlx::query_scalar!(
        "SELECT id FROM clips WHERE project_id = $1 ORDER BY id LIMIT $2",
        project,
        most
    );
    Ok(query.fetch_all(db).await?)
}

/// Takes all work on them too, and notes their audio for [`take_discarded`].
pub async fn delete_clips(db: &mut PgConnection, clips: &[i64]) -> Result<()> {
    // The triggers that count a project's progress need the clip to outlast its tasks and evidence.
    sqlx::query!("DELETE FROM tasks WHERE clip_id = ANY($1)", clips).execute(&mut *db).await?;
    sqlx::query!("DELETE FROM evidence WHERE clip_id = ANY($1)", clips).execute(&mut *db).await?;
    sqlx::query!("UPDATE clips SET replaced_at = now() WHERE id = ANY($1)", clips)
        .execute(&mut *db)
        .await?;
    sqlx::query!(
        "WITH gone AS (DELETE FROM clips WHERE id = ANY($1) RETURNING *)
         INSERT INTO discarded_audio (recording_hash, recording_frames, start_frame, end_frame, channel)
         SELECT hash, frames, start_frame, end_frame, channel FROM gone JOIN recordings ON hash = recording_hash",
        clips
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Takes the project from everyone at once, and frees its name. A job deletes the rest.
pub async fn close_project(db: &mut PgConnection, project: i64) -> Result<()> {
    sqlx::query!(
        "WITH m AS (DELETE FROM memberships WHERE project_id = $1), i AS (DELETE FROM invitations WHERE project_id = $1),
              w AS (DELETE FROM webhooks WHERE project_id = $1)
         UPDATE projects SET name = 'being deleted ' || gen_random_uuid() WHERE id = $1",
        project
    )
    .execute(db)
    .await?;
    Ok(())
}

/// What the object store holds for this project alone.
pub struct Belongings {
    pub weights: Vec<String>,
    pub uploads: Vec<String>,
}

pub async fn delete_project(db: &mut PgConnection, project: i64) -> Result<Belongings> {
    let belongings = sqlx::query_as!(
        Belongings,
        r#"SELECT ARRAY(SELECT version FROM models WHERE project_id = $1 AND version IS NOT NULL
                        EXCEPT SELECT version FROM models WHERE project_id <> $1) AS "weights!",
                  ARRAY(SELECT upload FROM staged_uploads WHERE project_id = $1) AS "uploads!""#,
        project
    );
    let belongings = belongings.fetch_one(&mut *db).await?;
    sqlx::query!("DELETE FROM projects WHERE id = $1", project).execute(&mut *db).await?;
    sqlx::query!(
        "WITH counted AS (DELETE FROM progress WHERE project_id = $1)
         DELETE FROM users WHERE is_imported AND email LIKE '%@' || $1::bigint || '.imported.invalid'",
        project
    )
    .execute(db)
    .await?;
    Ok(belongings)
}

/// Backups and the clearing of the object store take turns, so that a backup finds all the audio
/// that its rows name.
pub async fn lock_objects(db: &mut PgConnection) -> Result<()> {
    sqlx::query("SELECT pg_advisory_xact_lock(hashtext('htec objects'))").execute(db).await?;
    Ok(())
}

/// What no clip uses any more.
pub struct Unused {
    pub spans: Vec<AudioKey>,
    pub recordings: Vec<String>,
}

/// Returns nothing once all is cleared. The recordings stay locked until the transaction ends.
pub async fn take_discarded(db: &mut PgConnection, most: i64) -> Result<Option<Unused>> {
    let take = sqlx::query!(
        r#"DELETE FROM discarded_audio d WHERE id IN (SELECT id FROM discarded_audio ORDER BY id LIMIT $1)
           RETURNING recording_hash, recording_frames, start_frame, end_frame, channel, EXISTS (
               SELECT FROM clips c WHERE (c.recording_hash, c.start_frame, c.end_frame) = (d.recording_hash, d.start_frame, d.end_frame)
                 AND c.channel IS NOT DISTINCT FROM d.channel) AS "is_used!""#,
        most
    );
    let taken = take.fetch_all(&mut *db).await?;
    if taken.is_empty() {
        return Ok(None);
    }
    let hashes: Vec<String> = taken.iter().map(|row| row.recording_hash.clone()).collect();
    let recordings = sqlx::query_scalar!(
        "DELETE FROM recordings WHERE hash = ANY($1) AND NOT EXISTS (SELECT FROM clips WHERE recording_hash = hash) RETURNING hash",
        &hashes
    );
    let spans = taken.iter().filter(|row| !row.is_used).map(|row| {
        let (frames, channel) = (
            row.start_frame as u64..row.end_frame as u64,
            row.channel.map(|channel| channel as u16),
        );
        AudioKey::part(&row.recording_hash, row.recording_frames as u64, frames, channel)
    });
    Ok(Some(Unused { spans: spans.collect(), recordings: recordings.fetch_all(db).await? }))
}

/// The uploads that an import still needs.
pub async fn staged_uploads(db: &PgPool) -> Result<Vec<String>> {
    Ok(sqlx::query_scalar!(r#"SELECT upload AS "upload!" FROM staged_uploads"#)
        .fetch_all(db)
        .await?)
}

/// Waiting jobs for what is gone would only fail, again and again. The queue has no call for this.
pub async fn drop_jobs(db: &mut PgConnection, project: Option<i64>) -> Result<()> {
    sqlx::query(
        "DELETE FROM graphile_worker._private_jobs WHERE (payload->>'project')::bigint = $1
            OR payload->>'clip' IS NOT NULL AND NOT EXISTS (SELECT FROM clips WHERE id = (payload->>'clip')::bigint)
            OR payload->>'pass' IS NOT NULL AND NOT EXISTS (SELECT FROM passes WHERE id = (payload->>'pass')::bigint)",
    )
    .bind(project)
    .execute(db)
    .await?;
    Ok(())
}
