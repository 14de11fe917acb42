//! What waits for a reviewer, and every decision.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use sqlx::{PgConnection, PgExecutor, PgPool};

use super::choices;
use crate::error::Result;

/// A clip that one reviewer has opened is kept from the others for this long.
const VISIT_MINUTES: i32 = 10;

choices!(Decision as "decision" {
    Adjudicated = "adjudicated" "Adjudicated",
    Accepted = "accepted" "Accepted",
    Fixed = "fixed" "Fixed",
    SentBack = "sent_back" "Sent back",
    Retired = "retired" "Retired",
});

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Queue {
    Adjudication,
    Work,
}

pub struct Waiting {
    pub clip: i64,
    pub name: String,
    /// Why it needs an adjudicator, or whose work it is.
    pub note: String,
    pub expected_errors: Option<f32>,
    /// Another reviewer has it open.
    pub is_held: bool,
    /// How many wait in all.
    pub count: i64,
}

/// The head of a queue for this reviewer. What they have passed over, or others hold, comes last.
pub async fn waiting(
    db: &PgPool,
    project: i64,
    reviewer: i64,
    queue: Queue,
    limit: i64,
) -> Result<Vec<Waiting>> {
    let query = sqlx::query_as!(
        Waiting,
        r#"WITH queue AS (
               SELECT clip_id, CASE WHEN is_tie THEN 'The judges are tied' ELSE 'Nobody is left to judge it' END AS note,
                      NULL::real AS expected_errors
               FROM adjudications WHERE project_id = $1 AND $3
               UNION ALL
               SELECT p.clip_id, u.name, k.expected_errors
               FROM pass_checks k JOIN passes p ON p.id = k.pass_id JOIN users u ON u.id = p.annotator_id
               WHERE k.project_id = $1 AND NOT $3 AND p.purpose = 'ordinary' AND p.state = 'submitted' AND p.annotator_id <> $2
                 AND NOT EXISTS (SELECT FROM clip_references WHERE clip_id = p.clip_id)
                 AND NOT EXISTS (SELECT FROM cases WHERE clip_id = p.clip_id))
           SELECT c.id AS clip, c.name, q.note AS "note!", q.expected_errors, held.clip_id IS NOT NULL AS "is_held!", count(*) OVER () AS "count!"
           FROM queue q JOIN clips c ON c.id = q.clip_id
           LEFT JOIN review_visits mine ON mine.clip_id = c.id AND mine.user_id = $2 AND mine.visited_at > now() - make_interval(mins => $4)
           LEFT JOIN (SELECT DISTINCT clip_id FROM review_visits WHERE user_id <> $2 AND visited_at > now() - make_interval(mins => $4)) held
             ON held.clip_id = c.id
           WHERE c.replaced_at IS NULL AND c.retired_as IS NULL
             AND NOT EXISTS (SELECT FROM passes WHERE clip_id = c.id AND annotator_id = $2 AND state = 'open')
           ORDER BY 5, mine.visited_at NULLS FIRST, q.expected_errors DESC NULLS LAST, c.id LIMIT $5"#,
        project,
        reviewer,
        queue == Queue::Adjudication,
        VISIT_MINUTES,
        limit
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn count_adjudications(db: &PgPool, project: i64) -> Result<i64> {
    let query = sqlx::query_scalar!(
        r#"SELECT count(*) AS "count!" FROM adjudications WHERE project_id = $1"#,
        project
    );
    Ok(query.fetch_one(db).await?)
}

pub struct Access {
    pub awaits_adjudication: bool,
    pub has_visited: bool,
    /// The reviewer is transcribing the clip.
    pub has_open_pass: bool,
}

pub async fn access(db: &mut PgConnection, clip: i64, reviewer: i64) -> Result<Access> {
    let query = sqlx::query_as!(
        Access,
        r#"SELECT EXISTS (SELECT FROM adjudications WHERE clip_id = $1) AS "awaits_adjudication!",
                  EXISTS (SELECT FROM review_visits WHERE clip_id = $1 AND user_id = $2) AS "has_visited!",
                  EXISTS (SELECT FROM passes WHERE clip_id = $1 AND annotator_id = $2 AND state = 'open') AS "has_open_pass!""#,
        clip,
        reviewer
    );
    Ok(query.fetch_one(db).await?)
}

/// It also locks the reviewer's own pass, which they could now mend from the others.
pub async fn visit(db: &mut PgConnection, clip: i64, reviewer: i64) -> Result<()> {
    sqlx::query!(
        "WITH locked AS (UPDATE passes SET is_locked = true WHERE clip_id = $1 AND annotator_id = $2)
         INSERT INTO review_visits (clip_id, user_id) VALUES ($1, $2) ON CONFLICT (clip_id, user_id) DO UPDATE SET visited_at = now()",
        clip, reviewer
    )
    .execute(db)
    .await?;
    Ok(())
}

pub struct Review<'a> {
    pub clip: i64,
    pub submission: Option<i64>,
    pub reviewer: i64,
    pub decision: Decision,
    pub text: &'a str,
    pub comment: &'a str,
}

pub async fn add(db: &mut PgConnection, review: &Review<'_>) -> Result<()> {
    sqlx::query!(
        "INSERT INTO reviews (project_id, clip_id, submission_id, reviewer_id, decision, text, comment)
         SELECT project_id, id, $2, $3, $4, $5, $6 FROM clips WHERE id = $1",
        review.clip, review.submission, review.reviewer, review.decision as Decision, review.text, review.comment
    )
    .execute(db)
    .await?;
    Ok(())
}

pub struct Decided {
    pub id: i64,
    pub clip: i64,
    pub name: String,
    pub reviewer: String,
    pub decision: Decision,
    pub text: String,
    pub comment: String,
    pub decided_at: DateTime<Utc>,
}

/// Newest first: those before the decision `before`, on one clip or on all.
pub async fn decided(
    db: impl PgExecutor<'_>,
    project: i64,
    clip: Option<i64>,
    before: i64,
    limit: i64,
) -> Result<Vec<Decided>> {
    let query = sqlx::query_as!(
        Decided,
        r#"SELECT r.id, c.id AS clip, c.name, u.name AS reviewer, r.decision AS "decision: Decision", r.text, r.comment, r.decided_at
           FROM reviews r JOIN clips c ON c.id = r.clip_id JOIN users u ON u.id = r.reviewer_id
           WHERE r.project_id = $1 AND ($2::bigint IS NULL OR r.clip_id = $2) AND r.id < $3 ORDER BY r.id DESC LIMIT $4"#,
        project,
        clip,
        before,
        limit
    );
    Ok(query.fetch_all(db).await?)
}
