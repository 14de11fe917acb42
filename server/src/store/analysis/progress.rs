//! How far a project is, and which of its clips need attention.

use sqlx::PgPool;

use crate::error::Result;
use crate::store::passes::Report;

pub struct Progress {
    pub clips: i64,
    pub frames: i64,
    /// Clips that the recogniser has not come to.
    pub unheard: i64,
    pub open_tasks: i64,
    pub open_frames: i64,
    /// Open tasks that someone holds.
    pub held_tasks: i64,
}

pub async fn progress(db: &PgPool, project: i64) -> Result<Progress> {
    let query = sqlx::query_as!(
        Progress,
        r#"SELECT coalesce(sum(clips), 0)::bigint AS "clips!", coalesce(sum(frames), 0)::bigint AS "frames!",
                  greatest(sum(clips - heard), 0)::bigint AS "unheard!", coalesce(sum(open_tasks), 0)::bigint AS "open_tasks!",
                  coalesce(sum(open_frames), 0)::bigint AS "open_frames!",
                  (SELECT count(DISTINCT task_id) FROM passes p WHERE state = 'open' AND purpose <> 'test' AND (
                      SELECT project_id = $1 AND available_at > now() FROM tasks WHERE id = p.task_id)) AS "held_tasks!"
           FROM progress WHERE project_id = $1"#,
        project
    );
    Ok(query.fetch_one(db).await?)
}

pub struct Concern {
    pub clip_id: i64,
    pub clip: String,
    pub reason: String,
    pub detail: String,
}

/// The newest `most` of each kind.
pub async fn concerns(db: &PgPool, project: i64, most: i64) -> Result<Vec<Concern>> {
    /// Skips are counted among this many of the latest.
    const SKIPS: i64 = 5_000;
    let query = sqlx::query!(
        r#"SELECT clip_id AS "clip_id!", (SELECT name FROM clips WHERE id = clip_id) AS "clip!", reason AS "reason!",
                  detail AS "detail!", report AS "report: Report" FROM (
               (SELECT p.clip_id, 'Reported' AS reason, (SELECT name FROM users WHERE id = p.annotator_id) AS detail, p.report FROM passes p
                WHERE state = 'reported' AND (SELECT project_id = $1 AND replaced_at IS NULL FROM clips WHERE id = p.clip_id)
                ORDER BY id DESC LIMIT $2)
               UNION ALL
               (SELECT p.clip_id, 'Comment', (SELECT name FROM users WHERE id = author_id) || ': ' || m.text, NULL
                FROM comments m, LATERAL (SELECT * FROM passes WHERE id = m.pass_id LIMIT 1) p
                WHERE p.annotator_id = m.author_id AND (SELECT project_id = $1 FROM clips WHERE id = p.clip_id) ORDER BY m.id DESC LIMIT $2)
               UNION ALL
               (SELECT clip_id, 'Skipped', 'By ' || count(*) || ' people', NULL
                FROM (SELECT id, clip_id FROM passes WHERE state = 'skipped' ORDER BY id DESC LIMIT $3) p GROUP BY clip_id
                HAVING count(*) > 1 AND EXISTS (SELECT FROM tasks WHERE clip_id = p.clip_id AND project_id = $1 AND available_at IS NOT NULL)
                ORDER BY max(id) DESC LIMIT $2)
               UNION ALL
               (SELECT clip_id, 'Recognition failed', error, NULL FROM evidence e
                WHERE error IS NOT NULL AND (SELECT project_id = $1 AND replaced_at IS NULL FROM clips WHERE id = e.clip_id)
                ORDER BY created_at DESC LIMIT $2)
               UNION ALL
               (SELECT clip_id, 'Everyone is far from the reference',
                       (SELECT left(text, 100) FROM clip_references WHERE clip_id = f.clip_id ORDER BY version DESC LIMIT 1), NULL
                FROM clip_facts f WHERE project_id = $1 AND is_doubtful ORDER BY clip_id DESC LIMIT $2)) concerns"#,
        project,
        most,
        SKIPS
    );
    let concerns = query.fetch_all(db).await?.into_iter().map(|row| Concern {
        clip_id: row.clip_id,
        clip: row.clip,
        reason: row.reason,
        detail: match row.report {
            Some(report) => format!("{}: {}", row.detail, report.label()),
            None => row.detail,
        },
    });
    Ok(concerns.collect())
}
