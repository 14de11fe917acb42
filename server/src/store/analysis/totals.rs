//! Sums of facts. One table and one query serve every cut of them.

use std::collections::HashMap;

use chrono::{Datelike, Days, Months, NaiveDate};
use serde::{Deserialize, Serialize};
use sqlx::{PgConnection, PgExecutor, PgPool, QueryBuilder};
use transcript::score::{Count, Counts, Sums};

use super::facts::Fact;
use super::{Basis, Kind, Period};
use crate::error::Result;

/// What a total's key is the id of. The project's own is 0, and a cause's is its place among the causes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, sqlx::Type)]
#[sqlx(type_name = "cut", rename_all = "snake_case")]
pub enum Cut {
    Project,
    Person,
    Cohort,
    Cause,
    Trial,
}

/// The project, or one person or cohort of it.
pub type Subject = (Cut, i64);
pub const PROJECT: Subject = (Cut::Project, 0);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    subject: Subject,
    day: NaiveDate,
    is_month: bool,
    /// Places among the kinds and among the bases.
    slice: (usize, usize),
}

/// What facts that come and go do to the totals.
#[derive(Default)]
pub struct Changes(HashMap<Place, Sums>);

impl Changes {
    /// With -1 `times`, it takes the fact out.
    pub fn add(&mut self, fact: &Fact, times: f64) {
        let mut add = |subject, sums: &Sums| {
            for (day, is_month) in [(fact.day, false), (month_of(fact.day), true)] {
                let slice = (fact.kind as usize, fact.basis as usize);
                self.0.entry(Place { subject, day, is_month, slice }).or_default().add(sums, times);
            }
        };
        let sums = fact.counts.sums();
        ([PROJECT, (Cut::Person, fact.annotator_id)].into_iter())
            .chain(fact.cohorts.iter().map(|&cohort| (Cut::Cohort, cohort)))
            .chain(fact.trial_id.map(|trial| (Cut::Trial, trial)))
            .for_each(|subject| add(subject, &sums));
        for (errors, cause) in fact.causes.as_chunks::<4>().0.iter().zip(0..) {
            let mut counts = Counts::default();
            counts.set_errors(fact.counts[Count::WORDS], errors.map(i64::from));
            add((Cut::Cause, cause), &counts.sums());
        }
    }

    pub async fn apply(self, db: &mut PgConnection, project: i64) -> Result<()> {
        let (places, sums): (Vec<Place>, Vec<Sums>) =
            self.0.into_iter().filter(|(_, sums)| !sums.is_zero()).unzip();
        fn column<T>(places: &[Place], field: fn(&Place) -> T) -> Vec<T> {
            places.iter().map(field).collect()
        }
        sqlx::query!(
            "INSERT INTO totals
             SELECT $1, key, cut, day, kind, basis, is_month, ($8::float8[])[(n - 1) * $9::int + 1 : n * $9::int]
             FROM unnest($2::bigint[], $3::cut[], $4::date[], $5::work_kind[], $6::basis[], $7::boolean[])
                  WITH ORDINALITY AS t (key, cut, day, kind, basis, is_month, n)
             ON CONFLICT (project_id, cut, is_month, day, key, kind, basis)
             DO UPDATE SET sums = ARRAY(SELECT a + b FROM unnest(totals.sums, excluded.sums) AS t (a, b))",
            project,
            &column(&places, |place| place.subject.1),
            column(&places, |place| place.subject.0) as _,
            &column(&places, |place| place.day),
            column(&places, |place| Kind::ALL[place.slice.0]) as _,
            column(&places, |place| Basis::ALL[place.slice.1]) as _,
            &column(&places, |place| place.is_month),
            &sums.into_iter().flat_map(|sums| sums.0).collect::<Vec<f64>>(),
            Sums::default().0.len() as i32
        )
        .execute(db)
        .await?;
        Ok(())
    }
}

fn month_of(day: NaiveDate) -> NaiveDate {
    day - Days::new(day.day0().into())
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Total {
    pub key: i64,
    pub kind: Kind,
    pub basis: Basis,
    /// The first of its day, week or month, if totals were asked for over time.
    pub day: NaiveDate,
    pub sums: Sums,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Day,
    Week,
    Month,
}

impl Step {
    pub fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
        }
    }

    pub fn period_from(self, first: NaiveDate) -> Period {
        let next = match self {
            Self::Day => first + Days::new(1),
            Self::Week => first + Days::new(7),
            Self::Month => first + Months::new(1),
        };
        Period { first, last: next - Days::new(1) }
    }
}

#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub project: i64,
    pub period: Period,
    pub cut: Cut,
    /// None means all.
    pub keys: Option<&'a [i64]>,
    pub kinds: &'a [Kind],
    pub bases: &'a [Basis],
    pub step: Option<Step>,
}

/// A total for each key, kind and basis that has submissions.
pub async fn get(db: impl PgExecutor<'_>, wanted: Wanted<'_>) -> Result<Vec<Total>> {
    let Wanted { project, period, cut, keys, kinds, bases, step } = wanted;
    // Whole months come from their own rows, and the days around them from theirs.
    let end = period.last + Days::new(1);
    let mut months = month_of(period.first - Days::new(1)) + Months::new(1)..month_of(end);
    if months.is_empty() || matches!(step, Some(Step::Day | Step::Week)) {
        months = end..end;
    }
    let ranges = [(false, period.first..months.start), (false, months.end..end), (true, months)];

    let sums: Vec<String> =
        (1..=Sums::default().0.len()).map(|n| format!("sum(sums[{n}])")).collect();
    let day = step.map_or("date '1970-01-01'".into(), |step| {
        format!("date_trunc('{}', day::timestamp)::date", step.name())
    });
    let mut query = QueryBuilder::new(format!(
        "SELECT key, kind, basis, {day}, ARRAY[{}] FROM totals WHERE project_id = ",
        sums.join(", ")
    ));
    query.push_bind(project).push(" AND cut = ").push_bind(cut);
    query.push(" AND kind = ANY(").push_bind(kinds).push(") AND basis = ANY(").push_bind(bases);
    if let Some(keys) = keys {
        query.push(") AND key = ANY(").push_bind(keys);
    }
    query.push(") AND (false");
    for (is_month, days) in ranges.into_iter().filter(|(_, days)| !days.is_empty()) {
        query.push(format!(" OR is_month = {is_month} AND day >= ")).push_bind(days.start);
        query.push(" AND day < ").push_bind(days.end);
    }
    query.push(") GROUP BY 1, 2, 3, 4 HAVING sum(sums[1]) > 0");
    // The best plan depends on the period, so none is kept.
    let rows = query.build_query_as().persistent(false).fetch_all(db).await?;
    let total = |(key, kind, basis, day, sums)| Total { key, kind, basis, day, sums: Sums(sums) };
    Ok(rows.into_iter().map(total).collect())
}

/// From the subject's first day of work in the period to its last.
pub async fn span(
    db: &PgPool,
    project: i64,
    (cut, key): Subject,
    period: Period,
) -> Result<Option<Period>> {
    let row = sqlx::query!(
        "SELECT min(day) AS first, max(day) AS last FROM totals
         WHERE project_id = $1 AND cut = $2 AND key = $3 AND is_month = false AND day BETWEEN $4 AND $5",
        project, cut as Cut, key, period.first, period.last
    )
    .fetch_one(db)
    .await?;
    Ok(row.first.zip(row.last).map(|(first, last)| Period { first, last }))
}
