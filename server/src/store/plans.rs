//! A project's work plan, and the cases of the clips that it samples.

use serde::Deserialize;
use sqlx::types::Json;
use sqlx::{PgConnection, PgExecutor, PgPool};
use transcript::consensus::Consensus;

use super::choices;
use super::passes::Report;
use super::tasks::Purpose;
use crate::error::{Error, Result};

choices!(Kind as "plan_kind" {
    Single = "single" "One pass",
    Blind = "blind" "Blind passes",
    Adaptive = "adaptive" "Adaptive",
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "case_state", rename_all = "snake_case")]
pub enum State {
    Collecting,
    Selecting,
    Disputed,
    Settled,
}

/// A form leaves out the boxes that are not ticked.
#[derive(Deserialize)]
pub struct Plan {
    pub kind: Kind,
    pub sample_percent: i32,
    pub blind_passes: i32,
    pub quality_dial: i32,
    #[serde(default)]
    pub keeps_ordinary: bool,
    #[serde(default)]
    pub aids_references: bool,
    #[serde(default)]
    pub uses_whisper: bool,
    pub reports_to_retire: i32,
}

/// Refuses a setting outside its limits.
pub fn check_limits<const N: usize>(settings: [(&str, i32, [i32; 2]); N]) -> Result<()> {
    match settings.into_iter().find(|(_, value, [least, most])| !(least..=most).contains(&value)) {
        Some((name, _, [least, most])) => {
            Err(Error::Invalid(format!("{name} is a number from {least} to {most}.")))
        }
        None => Ok(()),
    }
}

pub async fn get(db: impl PgExecutor<'_>, project: i64) -> Result<Plan> {
    let query = sqlx::query_as!(
        Plan,
        r#"SELECT plan AS "kind: Kind", sample_percent, blind_passes, quality_dial, keeps_ordinary, aids_references,
                  uses_whisper, reports_to_retire FROM projects WHERE id = $1"#,
        project
    );
    Ok(query.fetch_one(db).await?)
}

pub async fn save(db: &mut PgConnection, project: i64, plan: &Plan) -> Result<()> {
    check_limits([
        ("The share of clips", plan.sample_percent, [1, 100]),
        ("The number of passes", plan.blind_passes, [2, 7]),
        ("The dial", plan.quality_dial, [1, 5]),
        ("The number of reports", plan.reports_to_retire, [1, 5]),
    ])?;
    sqlx::query!(
        "UPDATE projects SET plan = $2, sample_percent = $3, blind_passes = $4, quality_dial = $5, keeps_ordinary = $6,
                             aids_references = $7, uses_whisper = $8, reports_to_retire = $9 WHERE id = $1",
        project, plan.kind as Kind, plan.sample_percent, plan.blind_passes, plan.quality_dial, plan.keeps_ordinary,
        plan.aids_references, plan.uses_whisper, plan.reports_to_retire
    )
    .execute(db)
    .await?;
    Ok(())
}

pub struct Opened {
    pub clip: i64,
    pub first_tasks: i32,
    pub keeps_ordinary: bool,
}

/// Opens a case for each sampled clip that needs one, among the clips with these first and last ids.
pub async fn open_cases(
    db: &mut PgConnection,
    project: i64,
    clips: [i64; 2],
) -> Result<Vec<Opened>> {
    let insert = sqlx::query_as!(
        Opened,
        r#"INSERT INTO cases (clip_id, project_id, blind_passes)
           SELECT c.id, p.id, CASE WHEN p.plan = 'blind' THEN p.blind_passes END FROM clips c JOIN projects p ON p.id = c.project_id
           WHERE p.id = $1 AND c.id BETWEEN $2 AND $3 AND p.plan <> 'single' AND sample_rank(c.id) < p.sample_percent
             AND c.replaced_at IS NULL AND c.retired_as IS NULL AND NOT EXISTS (SELECT FROM clip_references WHERE clip_id = c.id)
           ORDER BY c.id ON CONFLICT DO NOTHING
           RETURNING clip_id AS clip, coalesce(blind_passes, 1) AS "first_tasks!",
                     (SELECT keeps_ordinary FROM projects WHERE id = $1) AS "keeps_ordinary!""#,
        project,
        clips[0],
        clips[1]
    );
    Ok(insert.fetch_all(db).await?)
}

/// Removes the cases that nobody has begun, with their tasks.
pub async fn drop_unbegun_cases(db: &mut PgConnection, project: i64) -> Result<()> {
    // A task that is leased meanwhile fails the test of its time, and stays.
    sqlx::query!(
        "DELETE FROM tasks t WHERE project_id = $1 AND purpose = 'reference' AND available_at <= now()
           AND NOT EXISTS (SELECT FROM passes WHERE clip_id = t.clip_id AND purpose = 'reference')",
        project
    )
    .execute(&mut *db)
    .await?;
    sqlx::query!(
        "DELETE FROM cases k WHERE project_id = $1 AND state = 'collecting'
           AND NOT EXISTS (SELECT FROM tasks WHERE clip_id = k.clip_id AND purpose = 'reference')",
        project
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Gives an ordinary task to each clip that should have one, and takes unbegun ones from the rest.
pub async fn mend_ordinary_tasks(db: &mut PgConnection, project: i64) -> Result<()> {
    sqlx::query!(
        "WITH wanted AS (
             SELECT c.id, p.keeps_ordinary OR NOT EXISTS (SELECT FROM cases WHERE clip_id = c.id) AS is_wanted
             FROM clips c JOIN projects p ON p.id = c.project_id WHERE p.id = $1 AND c.replaced_at IS NULL AND c.retired_as IS NULL),
         dropped AS (
             DELETE FROM tasks t USING wanted WHERE t.clip_id = wanted.id AND NOT is_wanted AND t.purpose = 'ordinary'
               AND t.available_at <= now() AND NOT EXISTS (SELECT FROM passes WHERE task_id = t.id))
         INSERT INTO tasks (project_id, clip_id) SELECT $1, id FROM wanted
         WHERE is_wanted AND NOT EXISTS (SELECT FROM tasks WHERE clip_id = wanted.id AND purpose = 'ordinary')",
        project
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Where a clip stands.
pub struct Case {
    pub clip: i64,
    pub project: i64,
    pub name: String,
    /// Neither replaced nor retired.
    pub is_live: bool,
    /// None for a clip outside the sample.
    pub state: Option<State>,
    pub blind_passes: Option<i32>,
    pub proposal: Option<Json<Consensus>>,
    pub variants: Vec<String>,
}

pub async fn case(db: impl PgExecutor<'_>, clip: i64) -> Result<Case> {
    let query = sqlx::query_as!(
        Case,
        r#"SELECT c.id AS clip, c.project_id AS project, c.name, c.replaced_at IS NULL AND c.retired_as IS NULL AS "is_live!",
                  k.state AS "state?: State", k.blind_passes, k.proposal AS "proposal: Json<Consensus>",
                  coalesce(k.variants, '{}') AS "variants!"
           FROM clips c LEFT JOIN cases k ON k.clip_id = c.id WHERE c.id = $1"#,
        clip
    );
    Ok(query.fetch_one(db).await?)
}

/// Whatever decides on a clip holds this lock until its transaction ends.
pub async fn lock_case(db: &mut PgConnection, clip: i64) -> Result<Case> {
    sqlx::query!("SELECT id FROM clips WHERE id = $1 FOR NO KEY UPDATE", clip)
        .fetch_one(&mut *db)
        .await?;
    case(db, clip).await
}

pub async fn dispute(db: &mut PgConnection, clip: i64) -> Result<()> {
    sqlx::query!("UPDATE cases SET state = 'disputed' WHERE clip_id = $1", clip)
        .execute(db)
        .await?;
    Ok(())
}

pub async fn begin_selection(
    db: &mut PgConnection,
    clip: i64,
    proposal: &Consensus,
    variants: &[String],
) -> Result<()> {
    sqlx::query!(
        "UPDATE cases SET state = 'selecting', proposal = $2, variants = $3 WHERE clip_id = $1",
        clip,
        Json(proposal) as _,
        variants
    )
    .execute(db)
    .await?;
    Ok(())
}

/// A case that imported gold ends has no count of judgments.
pub async fn settle(
    db: &mut PgConnection,
    clip: i64,
    judgments: Option<i32>,
    agreement: Option<f32>,
) -> Result<()> {
    sqlx::query!(
        "UPDATE cases SET state = 'settled', judgments = coalesce($2, judgments), agreement = coalesce($3, agreement) WHERE clip_id = $1",
        clip, judgments, agreement
    )
    .execute(db)
    .await?;
    Ok(())
}

/// The latest text of a pass.
#[derive(Clone)]
pub struct Version {
    pub pass: i64,
    pub submission: i64,
    pub annotator_id: i64,
    pub annotator: String,
    pub purpose: Purpose,
    pub is_reopened: bool,
    pub text: String,
}

pub async fn versions(db: impl PgExecutor<'_>, clip: i64) -> Result<Vec<Version>> {
    let query = sqlx::query_as!(
        Version,
        r#"SELECT p.id AS pass, s.id AS "submission!", p.annotator_id, u.name AS annotator, p.purpose AS "purpose: Purpose",
                  p.state = 'open' AS "is_reopened!", s.final AS "text!"
           FROM passes p JOIN latest_submissions s ON s.pass_id = p.id JOIN users u ON u.id = p.annotator_id
           WHERE p.clip_id = $1 ORDER BY p.id"#,
        clip
    );
    Ok(query.fetch_all(db).await?)
}

/// The commonest report on the clip, if it has enough of them and more than it has transcripts.
pub async fn prevailing_report(
    db: &mut PgConnection,
    clip: i64,
    enough: i32,
) -> Result<Option<Report>> {
    let query = sqlx::query_scalar!(
        r#"SELECT mode() WITHIN GROUP (ORDER BY report) AS "report!: Report" FROM passes WHERE clip_id = $1 AND purpose <> 'test'
           HAVING count(report) >= $2 AND count(report) > count(*) FILTER (WHERE state = 'submitted')"#,
        clip,
        i64::from(enough)
    );
    Ok(query.fetch_optional(db).await?)
}

pub async fn retire(db: &mut PgConnection, clip: i64, reason: Report) -> Result<()> {
    sqlx::query!("UPDATE clips SET retired_as = $2 WHERE id = $1", clip, reason as Report)
        .execute(&mut *db)
        .await?;
    super::tasks::withdraw(db, clip).await
}

/// Brings a retired clip back, with its ordinary task if that was never done.
pub async fn restore(db: &mut PgConnection, project: i64, clip: i64) -> Result<()> {
    sqlx::query!(
        "WITH restored AS (
             UPDATE clips SET retired_as = NULL WHERE project_id = $1 AND id = $2 AND retired_as IS NOT NULL RETURNING id),
         reopened AS (
             UPDATE tasks t SET available_at = now() FROM restored WHERE t.clip_id = restored.id AND t.purpose = 'ordinary'
               AND NOT EXISTS (SELECT FROM passes p JOIN submissions s ON s.pass_id = p.id WHERE p.task_id = t.id))
         SELECT id FROM restored",
        project, clip
    )
    .fetch_one(db)
    .await?;
    Ok(())
}

pub struct Retired {
    pub id: i64,
    pub name: String,
    pub reason: Report,
}

pub async fn retired(db: &PgPool, project: i64, after: i64, limit: i64) -> Result<Vec<Retired>> {
    let query = sqlx::query_as!(
        Retired,
        r#"SELECT id, name, retired_as AS "reason!: Report" FROM clips
           WHERE project_id = $1 AND retired_as IS NOT NULL AND replaced_at IS NULL AND id > $2 ORDER BY id LIMIT $3"#,
        project,
        after,
        limit
    );
    Ok(query.fetch_all(db).await?)
}

pub struct Progress {
    pub sampled: i64,
    pub settled: i64,
    pub collecting: i64,
    pub selecting: i64,
    pub judgments: Option<f64>,
    pub agreement_percent: Option<f64>,
    pub team: i64,
}

pub async fn progress(db: &PgPool, project: i64) -> Result<Progress> {
    let query = sqlx::query_as!(
        Progress,
        r#"SELECT count(*) AS "sampled!", count(*) FILTER (WHERE state = 'settled') AS "settled!",
                  count(*) FILTER (WHERE state = 'collecting') AS "collecting!", count(*) FILTER (WHERE state = 'selecting') AS "selecting!",
                  avg(judgments)::float8 AS judgments, 100 * avg(agreement) AS agreement_percent,
                  (SELECT count(*) FROM team WHERE project_id = $1) AS "team!"
           FROM cases k JOIN clips c ON c.id = k.clip_id WHERE k.project_id = $1 AND c.replaced_at IS NULL AND c.retired_as IS NULL"#,
        project
    );
    Ok(query.fetch_one(db).await?)
}

/// Whether a clip that the annotator has not had is between two rounds, and may want another judge.
pub async fn any_undecided(db: &PgPool, project: i64, annotator: i64) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM cases k JOIN clips c ON c.id = k.clip_id
               WHERE k.project_id = $1 AND k.state IN ('collecting', 'selecting') AND c.replaced_at IS NULL AND c.retired_as IS NULL
                 AND NOT EXISTS (SELECT FROM tasks WHERE clip_id = c.id AND available_at IS NOT NULL)
                 AND NOT EXISTS (SELECT FROM passes WHERE clip_id = c.id AND annotator_id = $2)) AS "any!""#,
        project,
        annotator
    );
    Ok(query.fetch_one(db).await?)
}

pub struct HeardText {
    pub recognizer: String,
    pub text: String,
    /// Only a second opinion has one.
    pub confidence: Option<f32>,
}

pub async fn heard_texts(db: impl PgExecutor<'_>, clip: i64) -> Result<Vec<HeardText>> {
    let query = sqlx::query_as!(
        HeardText,
        "SELECT recognizer, text, confidence FROM heard_texts WHERE clip_id = $1",
        clip
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn add_heard_text(db: &PgPool, clip: i64, heard: &HeardText) -> Result<()> {
    sqlx::query!(
        "INSERT INTO heard_texts VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        clip,
        heard.recognizer,
        heard.text,
        heard.confidence
    )
    .execute(db)
    .await?;
    Ok(())
}
