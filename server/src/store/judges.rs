//! How well each person works: their checked passes, test items and qualification.

use serde::Deserialize;
use sqlx::types::Json;
use sqlx::{PgConnection, PgExecutor, PgPool};
use transcript::consensus::{Conduct, Record};

use super::choices;
use super::plans::check_limits;
use crate::error::Result;

/// Ratings and warnings rest on this many of someone's latest passes, so that people can change.
pub const LATEST_PASSES: i64 = 200;

choices!(Standing as "standing" {
    Untested = "untested" "Not tested",
    Qualified = "qualified" "Qualified",
    Paused = "paused" "Paused",
});

#[derive(Deserialize)]
pub struct Testing {
    pub qualification_items: i32,
    pub pass_mark_percent: i32,
    pub test_percent: i32,
}

pub async fn testing(db: impl PgExecutor<'_>, project: i64) -> Result<Testing> {
    let query = sqlx::query_as!(
        Testing,
        "SELECT qualification_items, pass_mark_percent, test_percent FROM projects WHERE id = $1",
        project
    );
    Ok(query.fetch_one(db).await?)
}

pub async fn save_testing(db: &PgPool, project: i64, testing: &Testing) -> Result<()> {
    check_limits([
        ("The length of the test", testing.qualification_items, [0, 20]),
        ("The pass mark", testing.pass_mark_percent, [50, 100]),
        ("The share of hidden tests", testing.test_percent, [0, 50]),
    ])?;
    sqlx::query!(
        "UPDATE projects SET qualification_items = $2, pass_mark_percent = $3, test_percent = $4 WHERE id = $1",
        project, testing.qualification_items, testing.pass_mark_percent, testing.test_percent
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn standing(db: impl PgExecutor<'_>, project: i64, user: i64) -> Result<Standing> {
    let query = sqlx::query_scalar!(
        r#"SELECT standing AS "standing: Standing" FROM memberships WHERE project_id = $1 AND user_id = $2"#,
        project,
        user
    );
    Ok(query.fetch_one(db).await?)
}

pub async fn set_standing(
    db: impl PgExecutor<'_>,
    project: i64,
    user: i64,
    standing: Standing,
) -> Result<()> {
    sqlx::query!(
        "UPDATE memberships SET standing = $3 WHERE project_id = $1 AND user_id = $2",
        project,
        user,
        standing as Standing
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Test items are named by their clips.
pub enum Admission {
    Paused,
    Qualifying(i64),
    Working { hidden_test: Option<i64> },
}

/// What the person may be given next. This marks a qualification test that has come to its end.
pub async fn admit(db: &mut PgConnection, project: i64, user: i64) -> Result<Admission> {
    let next = sqlx::query!(
        r#"SELECT m.standing AS "standing: Standing", p.pass_mark_percent, p.qualification_items,
                  random() * 100 < p.test_percent AS "is_test_due!", m.role = 'annotator' AS "is_tested!",
                  (SELECT id FROM clips c WHERE project_id = $1 AND is_test_item AND replaced_at IS NULL AND retired_as IS NULL
                     AND NOT EXISTS (SELECT FROM passes WHERE clip_id = c.id AND annotator_id = $2)
                     AND NOT EXISTS (SELECT FROM review_visits WHERE clip_id = c.id AND user_id = $2)
                   ORDER BY random() LIMIT 1) AS item
           FROM memberships m JOIN projects p ON p.id = m.project_id WHERE m.project_id = $1 AND m.user_id = $2"#,
        project,
        user
    );
    let next = next.fetch_one(&mut *db).await?;
    let hidden_test = next.item.filter(|_| next.is_tested && next.is_test_due);
    match next.standing {
        Standing::Paused => return Ok(Admission::Paused),
        Standing::Untested if next.is_tested && next.qualification_items > 0 => {}
        _ => return Ok(Admission::Working { hidden_test }),
    }
    let tests = sqlx::query!(
        r#"SELECT count(*) AS "given!", count(k.errors) AS "done!", coalesce(sum(k.errors), 0) AS "errors!", coalesce(sum(k.words), 0) AS "words!"
           FROM passes p JOIN tasks t ON t.id = p.task_id LEFT JOIN pass_checks k ON k.pass_id = p.id
           WHERE t.project_id = $1 AND p.annotator_id = $2 AND p.purpose = 'test'"#,
        project,
        user
    );
    let tests = tests.fetch_one(&mut *db).await?;
    let wanted = i64::from(next.qualification_items);
    match next.item {
        Some(item) if tests.done < wanted => return Ok(Admission::Qualifying(item)),
        None if tests.given == 0 => return Ok(Admission::Working { hidden_test }),
        _ => {}
    }
    // Skipping every item is no way to pass.
    let has_passed = tests.done >= wanted.min(tests.given)
        && 100.0 * (tests.words - tests.errors) >= next.pass_mark_percent as f32 * tests.words;
    set_standing(
        db,
        project,
        user,
        if has_passed { Standing::Qualified } else { Standing::Paused },
    )
    .await?;
    Ok(if has_passed { Admission::Working { hidden_test: None } } else { Admission::Paused })
}

/// Makes up to `count` more test items of clips with gold or an adjudicated reference, whose names
/// begin with `prefix`. Clips that nobody has had come first, since anyone can be given those.
pub async fn add_test_items(db: &PgPool, project: i64, prefix: &str, count: i32) -> Result<u64> {
    check_limits([("The number of items", count, [1, 1_000])])?;
    let update = sqlx::query!(
        "UPDATE clips SET is_test_item = true WHERE id IN (
             SELECT id FROM clips c WHERE project_id = $1 AND starts_with(name, $2) AND NOT is_test_item
               AND replaced_at IS NULL AND retired_as IS NULL
               AND (SELECT source FROM clip_references WHERE clip_id = c.id ORDER BY version DESC LIMIT 1) IN ('gold', 'adjudicated')
             ORDER BY EXISTS (SELECT FROM passes WHERE clip_id = c.id), random() LIMIT $3)",
        project, prefix, i64::from(count)
    );
    Ok(update.execute(db).await?.rows_affected())
}

pub async fn remove_test_item(db: &PgPool, project: i64, clip: i64) -> Result<()> {
    sqlx::query!(
        "UPDATE clips SET is_test_item = false WHERE project_id = $1 AND id = $2",
        project,
        clip
    )
    .execute(db)
    .await?;
    Ok(())
}

pub struct TestItem {
    pub id: i64,
    pub name: String,
    pub taken: i64,
    pub wer: Option<f64>,
}

/// Those that people fail most come first: their references may be what is wrong.
pub async fn test_items(db: &PgPool, project: i64) -> Result<Vec<TestItem>> {
    let query = sqlx::query_as!(
        TestItem,
        r#"SELECT c.id, c.name, count(k.errors) AS "taken!", 100 * sum(k.errors)::float8 / nullif(sum(k.words), 0) AS wer
           FROM clips c LEFT JOIN passes p ON p.clip_id = c.id AND p.purpose = 'test' LEFT JOIN pass_checks k ON k.pass_id = p.id
           WHERE c.project_id = $1 AND c.is_test_item AND c.replaced_at IS NULL GROUP BY c.id ORDER BY 4 DESC NULLS LAST, c.name"#,
        project
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn lock_pass(db: &mut PgConnection, pass: i64) -> Result<()> {
    sqlx::query!("UPDATE passes SET is_locked = true WHERE id = $1", pass).execute(db).await?;
    Ok(())
}

/// Whether the submission has been checked against this reference.
pub async fn is_checked(
    db: &mut PgConnection,
    pass: i64,
    submission: i64,
    reference: Option<i64>,
) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM pass_checks WHERE pass_id = $1 AND submission_id = $2
                          AND reference_id IS NOT DISTINCT FROM $3) AS "is!""#,
        pass,
        submission,
        reference
    );
    Ok(query.fetch_one(db).await?)
}

pub async fn save_check(
    db: &mut PgConnection,
    submission: i64,
    conduct: &Conduct,
    score: Option<(i64, Record)>,
) -> Result<()> {
    let (reference, record) = score.unzip();
    sqlx::query!(
        "INSERT INTO pass_checks (pass_id, project_id, annotator_id, submission_id, conduct, reference_id, errors, words)
         SELECT p.id, s.project_id, p.annotator_id, s.id, $2, $3, $4, $5 FROM submissions s JOIN passes p ON p.id = s.pass_id WHERE s.id = $1
         ON CONFLICT (pass_id) DO UPDATE SET submission_id = $1, conduct = $2, reference_id = $3, errors = $4, words = $5",
        submission, Json(conduct) as _, reference, record.map(|record| record.errors), record.map(|record| record.words)
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn save_expected_errors(db: &PgPool, pass: i64, errors: f32) -> Result<()> {
    sqlx::query!("UPDATE pass_checks SET expected_errors = $2 WHERE pass_id = $1", pass, errors)
        .execute(db)
        .await?;
    Ok(())
}

pub struct Scored {
    pub record: Record,
    /// The mean of the other passes over the clip, or 0.
    pub others_errors: f32,
    /// Against gold, and not against peers.
    pub is_gold: bool,
}

/// The person's latest passes on clips with a reference, oldest first.
pub async fn scored(db: impl PgExecutor<'_>, project: i64, user: i64) -> Result<Vec<Scored>> {
    let query = sqlx::query!(
        r#"SELECT k.errors AS "errors!", k.words AS "words!", r.source = 'gold' OR p.purpose = 'test' AS "is_gold!",
                  (SELECT coalesce(avg(errors), 0)::real FROM pass_checks
                   WHERE reference_id = k.reference_id AND pass_id <> k.pass_id) AS "others_errors!"
           FROM pass_checks k JOIN clip_references r ON r.id = k.reference_id JOIN passes p ON p.id = k.pass_id
           WHERE k.project_id = $1 AND k.annotator_id = $2 AND k.reference_id IS NOT NULL ORDER BY k.submission_id DESC LIMIT $3"#,
        project,
        user,
        LATEST_PASSES
    );
    let rows = query.fetch_all(db).await?.into_iter().rev();
    Ok(rows
        .map(|row| Scored {
            record: Record { errors: row.errors, words: row.words },
            others_errors: row.others_errors,
            is_gold: row.is_gold,
        })
        .collect())
}

/// Over the person's latest passes. Wrong suggestions show only against a reference, which few
/// clips have, so they are counted over the latest passes that have one.
pub async fn conduct(db: &PgPool, project: i64, user: i64) -> Result<Conduct> {
    let latest = async |is_scored: bool| {
        let query = sqlx::query_scalar!(
            r#"SELECT conduct AS "conduct: Json<Conduct>" FROM pass_checks
               WHERE project_id = $1 AND annotator_id = $2 AND (reference_id IS NOT NULL OR NOT $3) ORDER BY submission_id DESC LIMIT $4"#,
            project,
            user,
            is_scored,
            LATEST_PASSES
        );
        query
            .fetch_all(db)
            .await
            .map(|all| all.into_iter().map(|conduct| conduct.0).sum::<Conduct>())
    };
    let Conduct { wrong_offered, wrong_kept, .. } = latest(true).await?;
    Ok(Conduct { wrong_offered, wrong_kept, ..latest(false).await? })
}

pub struct Member {
    pub id: i64,
    pub name: String,
    pub standing: Standing,
}

/// The annotators, and whoever else has submitted work.
pub async fn members(db: &PgPool, project: i64) -> Result<Vec<Member>> {
    let query = sqlx::query_as!(
        Member,
        r#"SELECT u.id, u.name, m.standing AS "standing: Standing" FROM memberships m JOIN users u ON u.id = m.user_id
           WHERE m.project_id = $1 AND (m.role = 'annotator' OR EXISTS (SELECT FROM pass_checks WHERE project_id = $1 AND annotator_id = u.id))
           ORDER BY lower(u.name)"#,
        project
    );
    Ok(query.fetch_all(db).await?)
}
