//! What scoring starts from: clips with their references, their submissions, and corrected causes.

use chrono::NaiveDate;
use copilot::material::Cause;
use serde_json::Value;
use sqlx::PgConnection;

use super::{Basis, Kind};
use crate::error::Result;

pub struct Work {
    pub submission_id: i64,
    pub pass_id: i64,
    pub clip_id: i64,
    pub annotator_id: i64,
    pub annotator: String,
    pub version: i32,
    pub kind: Kind,
    pub trial_id: Option<i64>,
    pub day: NaiveDate,
    /// The four stages. A corrected draft has no raw one, and the checker's stands in.
    pub texts: Vec<String>,
    /// Its pass went into the clip's reference, or its annotator decided that reference.
    pub made_reference: bool,
    pub is_selection: bool,
    /// Since the version before.
    pub active_ms: i64,
    /// Highlights shown, taken and dismissed, and fills offered and accepted, since the version before.
    pub help: Vec<i32>,
}

pub struct Correction {
    pub wanted: String,
    pub typed: String,
    pub cause: Cause,
}

pub struct Reference {
    pub basis: Basis,
    pub text: String,
    pub alternatives: Option<String>,
}

pub struct WorkedClip {
    pub id: i64,
    pub frames: i64,
    pub speaker: Option<String>,
    pub metadata: Value,
    pub reference: Option<Reference>,
    /// Oldest first.
    pub work: Vec<Work>,
    /// Newest first.
    pub corrections: Vec<Correction>,
}

/// Those of the clips that are the project's, in the order of their ids.
pub async fn on_clips(db: &mut PgConnection, project: i64, ids: &[i64]) -> Result<Vec<WorkedClip>> {
    let rows = sqlx::query!(
        r#"SELECT c.id, c.end_frame - c.start_frame AS "frames!", c.speaker, c.metadata, r.id AS "reference?",
                  r.source::text::basis AS "basis?: Basis", r.text AS "text?", r.alternatives
           FROM clips c LEFT JOIN LATERAL (SELECT * FROM clip_references WHERE clip_id = c.id ORDER BY version DESC LIMIT 1) r ON true
           WHERE c.project_id = $1 AND c.id = ANY($2) ORDER BY c.id"#,
        project,
        ids
    )
    .fetch_all(&mut *db)
    .await?;
    let ids: Vec<i64> = rows.iter().map(|row| row.id).collect();
    let references: Vec<Option<i64>> = rows.iter().map(|row| row.reference).collect();
    let mut clips: Vec<WorkedClip> = (rows.into_iter())
        .map(|row| WorkedClip {
            id: row.id,
            frames: row.frames,
            speaker: row.speaker,
            metadata: row.metadata,
            reference: (row.basis.zip(row.text)).map(|(basis, text)| Reference {
                basis,
                text,
                alternatives: row.alternatives,
            }),
            work: Vec::new(),
            corrections: Vec::new(),
        })
        .collect();
    let place = |clip: i64| ids.partition_point(|&id| id < clip);

    let work = sqlx::query_as!(
        Work,
        r#"SELECT s.id AS submission_id, s.pass_id, p.clip_id, p.annotator_id, u.name AS annotator, s.version,
                  (CASE WHEN s.version > 1 THEN 'rework' WHEN p.purpose = 'selection' THEN 'selection'
                        WHEN u.is_imported THEN 'imported' WHEN p.is_control THEN 'control' ELSE p.mode::text END)::work_kind AS "kind!: Kind",
                  (SELECT max(id) FROM trials t WHERE t.project_id = s.project_id AND p.purpose = 'ordinary' AND s.version = 1
                     AND tstzrange(t.started_at, t.ended_at) @> p.started_at) AS trial_id,
                  (s.submitted_at AT TIME ZONE 'UTC')::date AS "day!",
                  ARRAY[coalesce(s.raw, s.checker), s.checker, s.filler, s.final] AS "texts!",
                  EXISTS (SELECT FROM reference_passes WHERE reference_id = c.reference AND pass_id = p.id)
                      OR EXISTS (SELECT FROM clip_references WHERE id = c.reference AND decided_by = p.annotator_id) AS "made_reference!",
                  p.purpose = 'selection' AS "is_selection!",
                  greatest(s.active_ms - coalesce(lag(s.active_ms) OVER versions, 0), 0) AS "active_ms!",
                  ARRAY[s.highlights_shown - coalesce(lag(s.highlights_shown) OVER versions, 0),
                        s.highlights_taken - coalesce(lag(s.highlights_taken) OVER versions, 0),
                        s.highlights_dismissed - coalesce(lag(s.highlights_dismissed) OVER versions, 0),
                        s.fills_offered - coalesce(lag(s.fills_offered) OVER versions, 0),
                        s.fills_accepted - coalesce(lag(s.fills_accepted) OVER versions, 0)] AS "help!"
           FROM unnest($1::bigint[], $2::bigint[]) c (id, reference) JOIN passes p ON p.clip_id = c.id
           JOIN submissions s ON s.pass_id = p.id JOIN users u ON u.id = p.annotator_id
           WINDOW versions AS (PARTITION BY s.pass_id ORDER BY s.version) ORDER BY s.id"#,
        &ids,
        &references as _
    );
    for work in work.fetch_all(&mut *db).await? {
        clips[place(work.clip_id)].work.push(work);
    }

    let corrections = sqlx::query!(
        "SELECT clip_id, wanted, typed, cause FROM cause_corrections WHERE clip_id = ANY($1) ORDER BY id DESC",
        &ids
    );
    for row in corrections.fetch_all(db).await? {
        let cause = Cause::ALL[row.cause as usize];
        let correction = Correction { wanted: row.wanted, typed: row.typed, cause };
        clips[place(row.clip_id)].corrections.push(correction);
    }
    Ok(clips)
}

pub async fn correct_cause(
    db: &mut PgConnection,
    clip: i64,
    reviewer: i64,
    correction: &Correction,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO cause_corrections (clip_id, wanted, typed, cause, reviewer_id) VALUES ($1, $2, $3, $4, $5)",
        clip, correction.wanted, correction.typed, correction.cause as i16, reviewer
    )
    .execute(db)
    .await?;
    Ok(())
}
