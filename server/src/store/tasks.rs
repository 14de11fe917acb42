//! The queue. A task is one wanted pass over a clip.

use sqlx::{PgConnection, PgPool};

use super::choices;
use super::judges::{self, Admission};
use crate::error::Result;

/// A task returns to the queue this long after its last save. A promise lapses as soon.
pub const LEASE_MINUTES: i32 = 30;
/// Someone who starts on a long recording is promised this many of its next segments.
const SEGMENTS_PROMISED: i64 = 20;

choices!(Purpose as "purpose" {
    Ordinary = "ordinary" "Ordinary",
    Reference = "reference" "For a reference",
    Selection = "selection" "Selection",
    Test = "test" "Test item",
});

pub async fn add(db: &mut PgConnection, project: i64, clip: i64, purpose: Purpose) -> Result<i64> {
    Ok(add_each(db, project, &[clip], purpose).await?[0])
}

/// Each task has the priority of its clip's others.
pub async fn add_each(
    db: &mut PgConnection,
    project: i64,
    clips: &[i64],
    purpose: Purpose,
) -> Result<Vec<i64>> {
    let insert = sqlx::query_scalar!(
        "INSERT INTO tasks (project_id, clip_id, purpose, priority)
         SELECT $1, clip, $3, coalesce((SELECT priority FROM tasks WHERE clip_id = clip ORDER BY id DESC LIMIT 1), 0)
         FROM unnest($2::bigint[]) AS clip RETURNING id",
        project, clips, purpose as Purpose
    );
    Ok(insert.fetch_all(db).await?)
}

pub async fn unfinished(db: &mut PgConnection, clip: i64, purpose: Purpose) -> Result<usize> {
    let query = sqlx::query_scalar!(
        r#"SELECT count(*) AS "count!" FROM tasks WHERE clip_id = $1 AND purpose = $2 AND available_at IS NOT NULL"#,
        clip,
        purpose as Purpose
    );
    Ok(query.fetch_one(db).await? as usize)
}

/// Ends the clip's tasks that would make its reference.
pub async fn withdraw_judging(db: &mut PgConnection, clip: i64) -> Result<()> {
    sqlx::query!("UPDATE tasks SET available_at = NULL WHERE clip_id = $1 AND purpose IN ('reference', 'selection')", clip)
        .execute(db)
        .await?;
    Ok(())
}

/// Ends the clip's unfinished tasks.
pub async fn withdraw(db: &mut PgConnection, clip: i64) -> Result<()> {
    sqlx::query!("UPDATE tasks SET available_at = NULL WHERE clip_id = $1", clip)
        .execute(db)
        .await?;
    Ok(())
}

/// Locks the task that the annotator should get next: one promised to them, else one assigned to
/// them, else one promised to nobody, else any. Nobody gets a clip twice.
async fn first_free(db: &mut PgConnection, project: i64, annotator: i64) -> Result<Option<i64>> {
    // A small team leaves many tasks that it has had at the head, and CASE passes those cheaply.
    let query = sqlx::query_scalar!(
        "SELECT coalesce(
             (SELECT id FROM tasks t WHERE project_id = $1 AND available_at <= now() AND promised_to = $2 AND may_take(t, $2)
              ORDER BY priority DESC, (SELECT start_frame FROM clips WHERE id = t.clip_id), clip_id, purpose LIMIT 1 FOR UPDATE SKIP LOCKED),
             (SELECT id FROM tasks t WHERE project_id = $1 AND available_at <= now() AND assigned_to = $2 AND may_take(t, $2)
              ORDER BY priority DESC, clip_id, purpose LIMIT 1 FOR UPDATE SKIP LOCKED),
             (SELECT id FROM tasks t WHERE project_id = $1 AND available_at <= now()
                AND (promised_to IS NULL OR promised_at < now() - make_interval(mins => $3))
                AND CASE WHEN EXISTS (SELECT FROM passes WHERE clip_id = t.clip_id AND annotator_id = $2) THEN false ELSE may_take(t, $2) END
              ORDER BY priority DESC, clip_id, purpose LIMIT 1 FOR UPDATE SKIP LOCKED),
             (SELECT id FROM tasks t WHERE project_id = $1 AND available_at <= now()
                AND CASE WHEN EXISTS (SELECT FROM passes WHERE clip_id = t.clip_id AND annotator_id = $2) THEN false ELSE may_take(t, $2) END
              ORDER BY priority DESC, clip_id, purpose LIMIT 1 FOR UPDATE SKIP LOCKED))",
        project, annotator, LEASE_MINUTES
    );
    Ok(query.fetch_one(db).await?)
}

/// Leases the annotator's next task, which may be a test item, and returns their new pass.
pub async fn claim(db: &mut PgConnection, project: i64, annotator: i64) -> Result<Option<i64>> {
    let (test, task) = match judges::admit(db, project, annotator).await? {
        Admission::Paused => (None, None),
        Admission::Qualifying(clip) => (Some(clip), None),
        Admission::Working { hidden_test } => {
            let task = first_free(db, project, annotator).await?;
            (hidden_test.filter(|_| task.is_some()), task)
        }
    };
    let task = match (test, task) {
        (Some(clip), _) => add(db, project, clip, Purpose::Test).await?,
        (None, Some(task)) => task,
        (None, None) => return Ok(None),
    };
    begin(db, task, annotator).await.map(Some)
}

/// Leases this task, and returns the new pass.
pub async fn begin(db: &mut PgConnection, task: i64, annotator: i64) -> Result<i64> {
    let insert = sqlx::query_scalar!(
        "WITH leased AS (
             UPDATE tasks SET available_at = now() + make_interval(mins => $3), promised_to = NULL WHERE id = $1 RETURNING *),
         drawn AS MATERIALIZED (
             SELECT t.id, t.clip_id, t.purpose, p.mode,
                    t.purpose = 'ordinary' OR t.purpose = 'reference' AND p.aids_references AS is_aided,
                    t.purpose = 'ordinary' AND p.mode <> 'off' AND random() < p.control_share AS is_control
             FROM leased t JOIN projects p ON p.id = t.project_id)
         INSERT INTO passes (task_id, clip_id, annotator_id, purpose, is_control, mode, is_helped)
         SELECT id, clip_id, $2, purpose, is_control, used, used IN ('live', 'draft')
         FROM drawn, LATERAL (SELECT CASE WHEN is_control OR NOT is_aided THEN 'off' ELSE mode END AS used) m
         RETURNING id",
        task, annotator, LEASE_MINUTES
    );
    Ok(insert.fetch_one(db).await?)
}

/// Sets aside what should follow `clip` for the annotator, without holding it from others: the next
/// segments of its recording, or else the next task. Returns the clip that they will likely get.
pub async fn promise(db: &PgPool, project: i64, annotator: i64, clip: i64) -> Result<Option<i64>> {
    let mut transaction = db.begin().await?;
    sqlx::query!(
        "UPDATE tasks SET promised_to = $1, promised_at = now() WHERE id IN (
             SELECT t.id FROM clips here
             JOIN clips c ON (c.recording_hash, c.project_id) = (here.recording_hash, here.project_id) AND c.start_frame > here.start_frame
             JOIN tasks t ON t.clip_id = c.id AND t.purpose = 'ordinary' AND t.available_at <= now() AND may_take(t, $1)
             WHERE here.id = $2 AND (t.promised_to IS NULL OR t.promised_to = $1 OR t.promised_at < now() - make_interval(mins => $4))
             ORDER BY c.start_frame LIMIT $3 FOR UPDATE OF t SKIP LOCKED)",
        annotator, clip, SEGMENTS_PROMISED, LEASE_MINUTES
    )
    .execute(&mut *transaction)
    .await?;
    let task = first_free(&mut transaction, project, annotator).await?;
    let update = sqlx::query_scalar!(
        "UPDATE tasks SET promised_to = $2, promised_at = now() WHERE id = $1 RETURNING clip_id",
        task,
        annotator
    );
    let clip = update.fetch_optional(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(clip)
}

/// Whether tasks that the annotator could do are held by others.
pub async fn any_reserved(db: &PgPool, project: i64, annotator: i64) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM tasks t WHERE project_id = $1 AND available_at IS NOT NULL AND purpose <> 'test'
               AND NOT EXISTS (SELECT FROM passes WHERE clip_id = t.clip_id AND annotator_id = $2 AND state <> 'open')
               AND NOT EXISTS (SELECT FROM review_visits WHERE clip_id = t.clip_id AND user_id = $2)) AS "any!""#,
        project,
        annotator
    );
    Ok(query.fetch_one(db).await?)
}

/// Writes at most once a minute.
pub async fn renew_lease(db: &mut PgConnection, pass: i64) -> Result<()> {
    sqlx::query!(
        "UPDATE tasks SET available_at = now() + make_interval(mins => $2)
         WHERE id = (SELECT task_id FROM passes WHERE id = $1) AND available_at < now() + make_interval(mins => $2 - 1)",
        pass, LEASE_MINUTES
    )
    .execute(db)
    .await?;
    Ok(())
}

/// A submitted pass or a test finishes its task. Any other frees it, unless someone else has it by now.
pub async fn release(db: &mut PgConnection, pass: i64) -> Result<()> {
    sqlx::query!(
        "UPDATE tasks t SET available_at = CASE WHEN p.state <> 'submitted' AND t.purpose <> 'test' THEN now() END FROM passes p
         WHERE p.id = $1 AND t.id = p.task_id AND t.available_at IS NOT NULL
           AND (p.state = 'submitted' OR NOT EXISTS (SELECT FROM passes WHERE task_id = t.id AND id > $1 AND state = 'open'))",
        pass
    )
    .execute(db)
    .await?;
    Ok(())
}

/// The clips of a task and of the next few in the queue that have no evidence yet.
pub async fn unheard_from(db: &PgPool, project: i64, task: i64, tasks: i64) -> Result<Vec<i64>> {
    let query = sqlx::query_scalar!(
        "SELECT DISTINCT clip_id FROM (
             SELECT clip_id FROM tasks WHERE project_id = $1 AND available_at IS NOT NULL
               AND priority = (SELECT priority FROM tasks WHERE id = $2) AND clip_id >= (SELECT clip_id FROM tasks WHERE id = $2)
             ORDER BY clip_id LIMIT $3) t
         WHERE NOT EXISTS (SELECT FROM evidence e WHERE e.clip_id = t.clip_id)",
        project, task, tasks
    );
    Ok(query.fetch_all(db).await?)
}

/// Gives the unfinished clips whose names begin with `prefix` a priority, and one task of each to
/// `assignee`. Returns how many clips that is.
pub async fn direct(
    db: &PgPool,
    project: i64,
    prefix: &str,
    priority: i32,
    assignee: Option<i64>,
) -> Result<i64> {
    let update = sqlx::query_scalar!(
        r#"WITH directed AS (
               UPDATE tasks t SET priority = $3, promised_to = NULL, assigned_to = CASE WHEN t.id = (
                   SELECT min(id) FROM tasks WHERE clip_id = t.clip_id AND available_at <= now()) THEN $4::bigint END
               FROM clips c WHERE c.id = t.clip_id AND t.project_id = $1 AND t.available_at IS NOT NULL
                 AND t.purpose <> 'test' AND starts_with(c.name, $2)
               RETURNING t.clip_id)
           SELECT count(DISTINCT clip_id) AS "count!" FROM directed"#,
        project,
        prefix,
        priority,
        assignee
    );
    Ok(update.fetch_one(db).await?)
}

pub struct Group {
    pub priority: i32,
    pub assignee: Option<String>,
    pub purpose: Purpose,
    pub tasks: i64,
    pub held: i64,
}

/// The unfinished tasks, in the order in which they go out.
pub async fn groups(db: &PgPool, project: i64) -> Result<Vec<Group>> {
    let query = sqlx::query_as!(
        Group,
        r#"SELECT t.priority, u.name AS "assignee?", t.purpose AS "purpose: Purpose", count(*) AS "tasks!",
                  count(*) FILTER (WHERE t.available_at > now()) AS "held!"
           FROM tasks t LEFT JOIN users u ON u.id = t.assigned_to
           WHERE t.project_id = $1 AND t.available_at IS NOT NULL
           GROUP BY t.priority, u.id, t.purpose ORDER BY t.priority DESC, u.name, t.purpose"#,
        project
    );
    Ok(query.fetch_all(db).await?)
}
