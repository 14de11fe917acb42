//! The latest submissions behind a figure, and what is counted from a bounded number of them.

use chrono::NaiveDate;
use sqlx::{PgPool, Postgres, QueryBuilder};

use super::{Basis, Kind, Period};
use crate::error::Result;

/// A slip starts with one of these: it is in the first stage, in the final one, or in both. A
/// confusion goes on with the wanted words, a tab and the typed ones; a missed name with the name.
pub const SLIP_STAGES: [char; 3] = ['r', 'f', 'b'];

#[derive(Clone)]
pub struct Search {
    pub project: i64,
    pub period: Period,
    /// Any of these.
    pub slices: Vec<(Kind, Basis)>,
    pub person: Option<i64>,
    pub cohort: Option<i64>,
    /// All of these.
    pub tags: Vec<String>,
    /// Without its first letter.
    pub slip: Option<String>,
    /// The day and submission that the list goes on from.
    pub before: Option<(NaiveDate, i64)>,
}

impl Search {
    /// A query that starts with `latest`, the newest facts that fit. Each slice is read on its own
    /// in the order of its index, so that a rare one is as quick as a common one.
    fn latest(&self, columns: &str, most: i64) -> QueryBuilder<Postgres> {
        let order = format!(" ORDER BY day DESC, submission_id DESC LIMIT {most})");
        let select = format!("(SELECT day, submission_id, {columns} FROM facts WHERE ");
        let mut query = QueryBuilder::new(format!("WITH latest AS ({select}false)"));
        for &(kind, basis) in &self.slices {
            query.push(format!(" UNION ALL {select}project_id = ")).push_bind(self.project);
            query.push(" AND kind = ").push_bind(kind).push(" AND basis = ").push_bind(basis);
            query.push(" AND day BETWEEN ").push_bind(self.period.first);
            query.push(" AND ").push_bind(self.period.last);
            if let Some(person) = self.person {
                query.push(" AND annotator_id = ").push_bind(person);
            }
            if let Some(cohort) = self.cohort {
                query.push(" AND cohorts @> ").push_bind([cohort]);
            }
            if !self.tags.is_empty() {
                query.push(" AND tags @> ").push_bind(&self.tags);
            }
            if let Some(slip) = &self.slip {
                query.push(" AND slips && ").push_bind(SLIP_STAGES.map(|at| format!("{at}{slip}")));
            }
            if let Some((day, submission)) = self.before {
                query.push(" AND (day, submission_id) < (").push_bind(day);
                query.push(", ").push_bind(submission).push(")");
            }
            query.push(&order);
        }
        query.push(order);
        query
    }
}

#[derive(sqlx::FromRow)]
pub struct Found {
    pub submission_id: i64,
    pub day: NaiveDate,
    pub clip_id: i64,
    pub clip: String,
    pub annotator: String,
    pub kind: Kind,
    pub basis: Basis,
    pub counts: Vec<i64>,
    pub text: String,
}

pub async fn submissions(db: &PgPool, search: &Search, most: i64) -> Result<Vec<Found>> {
    let mut query = search.latest("clip_id, annotator_id, kind, basis, counts", most);
    query.push(
        " SELECT latest.*, (SELECT name FROM clips WHERE id = clip_id) AS clip,
                 (SELECT name FROM users WHERE id = annotator_id) AS annotator,
                 (SELECT final FROM submissions WHERE id = submission_id) AS text
          FROM latest ORDER BY day DESC, submission_id DESC",
    );
    Ok(query.build_query_as().persistent(false).fetch_all(db).await?)
}

/// In how many submissions it stands.
#[derive(sqlx::FromRow)]
pub struct Slip {
    pub slip: String,
    pub texts: i64,
    pub at_first: i64,
    pub at_last: i64,
}

/// The `most` commonest confusions, and as many names, in the latest `sample` submissions.
pub async fn slips(db: &PgPool, search: &Search, sample: i64, most: i64) -> Result<Vec<Slip>> {
    let mut query = search.latest("slips", sample);
    let commonest = |test| {
        format!(
            "(SELECT * FROM counted WHERE strpos(slip, E'\\t') {test} ORDER BY texts DESC, slip LIMIT {most})"
        )
    };
    query.push(format!(
        ", counted AS (
               SELECT substr(slip, 2) AS slip, count(*) AS texts, count(*) FILTER (WHERE slip NOT LIKE 'f%') AS at_first,
                      count(*) FILTER (WHERE slip NOT LIKE 'r%') AS at_last
               FROM (SELECT unnest(slips) AS slip FROM latest) each GROUP BY 1)
         {} UNION ALL {}",
        commonest("> 0"),
        commonest("= 0")
    ));
    Ok(query.build_query_as().persistent(false).fetch_all(db).await?)
}

/// The text and the cohorts of the clips worked on last. A clip with no reference gives a final text.
pub async fn texts(db: &PgPool, search: &Search, most: i64) -> Result<Vec<(String, Vec<i64>)>> {
    /// A clip may have about this many passes.
    const PASSES: i64 = 8;
    let mut query = search.latest("clip_id, cohorts", PASSES * most);
    query.push(format!(
        " SELECT coalesce((SELECT text FROM clip_references WHERE clip_id = c.clip_id ORDER BY version DESC LIMIT 1),
                          (SELECT final FROM submissions WHERE id = c.submission_id)), cohorts
          FROM (SELECT * FROM (SELECT DISTINCT ON (clip_id) * FROM latest ORDER BY clip_id, submission_id DESC) each
                ORDER BY day DESC, submission_id DESC LIMIT {most}) c"
    ));
    Ok(query.build_query_as().persistent(false).fetch_all(db).await?)
}
