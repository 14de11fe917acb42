//! Scores against references, and the totals that dashboards show.

use sqlx::{PgConnection, PgPool};
use transcript::score::{Errors, score};

use super::projects::Mode;
use crate::error::Result;

/// Scores each submission of the clip that lacks a score against its current reference.
pub async fn rescore(db: &mut PgConnection, clip: i64) -> Result<()> {
    // Otherwise a submission and a new reference that arrive together could miss each other.
    sqlx::query!("SELECT id FROM clips WHERE id = $1 FOR NO KEY UPDATE", clip)
        .fetch_one(&mut *db)
        .await?;
    let unscored = sqlx::query!(
        r#"SELECT s.id, ARRAY[coalesce(s.raw, s.checker), s.checker, s.filler, s.final] AS "texts!", r.id AS "reference!", r.text AS "gold!"
           FROM passes p JOIN submissions s ON s.pass_id = p.id JOIN current_references r ON r.clip_id = $1
           WHERE p.clip_id = $1 AND NOT EXISTS (SELECT FROM scores WHERE submission_id = s.id AND reference_id = r.id)"#,
        clip
    );
    for row in unscored.fetch_all(&mut *db).await? {
        let errors: Vec<Errors> = row.texts.iter().map(|text| score(&row.gold, text)).collect();
        let each = |count: fn(&Errors) -> usize| {
            errors.iter().map(|errors| count(errors) as i32).collect::<Vec<_>>()
        };
        sqlx::query!(
            "INSERT INTO scores VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (submission_id) DO UPDATE
             SET reference_id = $2, words = $3, substitutions = $4, deletions = $5, insertions = $6",
            row.id, row.reference, errors[0].words as i32,
            &each(|errors| errors.substitutions), &each(|errors| errors.deletions), &each(|errors| errors.insertions)
        )
        .execute(&mut *db)
        .await?;
    }
    Ok(())
}

/// One annotator's pooled errors in one mode, or with no name, everyone's.
pub struct Totals {
    pub mode: Mode,
    pub annotator: Option<String>,
    pub submitted: i64,
    pub scored: i64,
    pub words: i64,
    /// At each stage.
    pub errors: Vec<i64>,
}

pub async fn totals(db: &PgPool, project: i64) -> Result<Vec<Totals>> {
    let query = sqlx::query_as!(
        Totals,
        r#"SELECT p.mode AS "mode!: Mode", (SELECT name FROM users WHERE id = p.annotator_id) AS annotator,
                  count(*) AS "submitted!", count(words) AS "scored!", coalesce(sum(words), 0) AS "words!",
                  ARRAY[coalesce(sum(substitutions[1] + deletions[1] + insertions[1]), 0),
                        coalesce(sum(substitutions[2] + deletions[2] + insertions[2]), 0),
                        coalesce(sum(substitutions[3] + deletions[3] + insertions[3]), 0),
                        coalesce(sum(substitutions[4] + deletions[4] + insertions[4]), 0)] AS "errors!"
           FROM submissions s JOIN passes p ON p.id = s.pass_id LEFT JOIN scores ON submission_id = s.id
           WHERE s.project_id = $1 GROUP BY p.mode, ROLLUP (p.annotator_id) ORDER BY 1, 2 NULLS LAST"#,
        project
    );
    Ok(query.fetch_all(db).await?)
}
