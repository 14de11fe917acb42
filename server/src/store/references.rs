//! Each clip's versioned reference.

use sqlx::types::Json;
use sqlx::{PgConnection, PgExecutor, PgPool};
use transcript::consensus::Consensus;
use transcript::score;

use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "reference_source", rename_all = "snake_case")]
pub enum Source {
    Gold,
    Consensus,
    Adjudicated,
    /// It starts from one annotator's text, so it says nothing fair about them.
    Reviewed,
}

/// Makes `gold` the next version of the clip's reference. Returns false if it is the current one.
pub async fn set_gold(db: &mut PgConnection, clip: i64, gold: &str) -> Result<bool> {
    let insert = sqlx::query!(
        "INSERT INTO clip_references (clip_id, version, source, text)
         SELECT $1, coalesce((SELECT max(version) FROM clip_references WHERE clip_id = $1), 0) + 1, 'gold', $2
         WHERE NOT EXISTS (SELECT FROM current_references WHERE clip_id = $1 AND text = $2 AND source = 'gold')",
        clip, gold
    );
    Ok(insert.execute(db).await?.rows_affected() > 0)
}

pub struct Made<'a> {
    pub source: Source,
    pub consensus: &'a Consensus,
    /// The passes that went into it. They can no longer be reopened.
    pub passes: &'a [i64],
    pub decided_by: Option<i64>,
}

/// Adds the next version of the clip's reference.
pub async fn add(db: &mut PgConnection, clip: i64, made: &Made<'_>) -> Result<()> {
    sqlx::query!(
        "WITH added AS (
             INSERT INTO clip_references (clip_id, version, source, text, alternatives, weighted_alternatives, decided_by)
             SELECT $1, coalesce(max(version), 0) + 1, $2, $3, $4, $5, $6 FROM clip_references WHERE clip_id = $1 RETURNING id),
         locked AS (UPDATE passes SET is_locked = true WHERE id = ANY($7) RETURNING id)
         INSERT INTO reference_passes SELECT added.id, locked.id FROM added, locked",
        clip, made.source as Source, made.consensus.text, made.consensus.sclite(),
        Json(&made.consensus.alternatives) as _, made.decided_by, made.passes
    )
    .execute(db)
    .await?;
    Ok(())
}

#[derive(Clone)]
pub struct Reference {
    pub id: i64,
    pub source: Source,
    pub text: String,
    pub alternatives: Option<String>,
}

impl Reference {
    pub fn scored(&self) -> score::Reference {
        score::Reference::stored(&self.text, self.alternatives.as_deref())
    }
}

pub async fn current(db: impl PgExecutor<'_>, clip: i64) -> Result<Option<Reference>> {
    let query = sqlx::query_as!(
        Reference,
        r#"SELECT id, source AS "source: Source", text, alternatives FROM clip_references
           WHERE clip_id = $1 ORDER BY version DESC LIMIT 1"#,
        clip
    );
    Ok(query.fetch_optional(db).await?)
}

/// One recogniser's text of a clip, beside what people made of it.
pub struct Compared {
    pub recognizer: String,
    pub heard: String,
    pub reference: String,
    pub alternatives: Option<String>,
    /// Whether someone who saw the co-pilot's or a recogniser's words had a hand in the reference.
    pub is_aided: bool,
    /// A pass with help that stayed out of the reference.
    pub aided_text: Option<String>,
}

/// For the project's latest `limit` references that were made here.
pub async fn compared(db: &PgPool, project: i64, limit: i64) -> Result<Vec<Compared>> {
    let query = sqlx::query_as!(
        Compared,
        r#"SELECT h.recognizer AS "recognizer!", h.text AS "heard!", r.text AS "reference!", r.alternatives,
                  r.source = 'reviewed' OR EXISTS (SELECT FROM reference_passes x JOIN passes p ON p.id = x.pass_id
                                                   WHERE x.reference_id = r.id AND p.mode <> 'off') AS "is_aided!",
                  (SELECT s.final FROM passes p JOIN latest_submissions s ON s.pass_id = p.id
                   WHERE p.clip_id = r.clip_id AND p.purpose = 'ordinary' AND p.mode <> 'off' ORDER BY p.id LIMIT 1) AS aided_text
           FROM (SELECT r.id, r.clip_id, r.source, r.text, r.alternatives, c.recognizer_text FROM clip_references r JOIN clips c ON c.id = r.clip_id
                 WHERE c.project_id = $1 AND r.source <> 'gold'
                   AND NOT EXISTS (SELECT FROM clip_references later WHERE later.clip_id = r.clip_id AND later.version > r.version)
                 ORDER BY r.id DESC LIMIT $2) r,
           LATERAL (SELECT recognizer, text FROM heard_texts WHERE clip_id = r.clip_id
                    UNION ALL SELECT 'imported recogniser text', r.recognizer_text WHERE r.recognizer_text IS NOT NULL) h
           ORDER BY 1"#,
        project,
        limit
    );
    Ok(query.fetch_all(db).await?)
}
