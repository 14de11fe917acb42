//! A project's word error rates for programs: the figures of the dashboard's annotator table.

use std::collections::BTreeMap;

use serde::Serialize;
use sqlx::PgPool;
use transcript::score::{Count, Estimate, Sums};
use transcript::stages::Stages;

use crate::error::Result;
use crate::store::analysis::totals::{self, Cut, Wanted};
use crate::store::analysis::{Basis, Kind, Period, facts};

/// One annotator's work of one kind against one kind of reference, or with no annotator, everyone's.
#[derive(Serialize)]
pub struct Summary {
    mode: Kind,
    reference: Basis,
    annotator_id: Option<i64>,
    annotator: Option<String>,
    submissions: i64,
    words: i64,
    /// By name, the stages that the mode has.
    stages: BTreeMap<&'static str, Stage>,
}

#[derive(Serialize)]
struct Stage {
    substitutions: i64,
    deletions: i64,
    insertions: i64,
    wer: Option<Estimate>,
}

fn stage(sums: &Sums, stage: usize) -> (&'static str, Stage) {
    let [substitutions, deletions, insertions] =
        [Count::SUBSTITUTIONS, Count::DELETIONS, Count::INSERTIONS]
            .map(|of| sums[of[stage]] as i64);
    (Stages::NAMES[stage], Stage { substitutions, deletions, insertions, wer: sums.wer(stage) })
}

pub async fn of(db: &PgPool, project: i64) -> Result<Vec<Summary>> {
    let (names, mut summaries) = (facts::people(db, project).await?, Vec::new());
    for cut in [Cut::Project, Cut::Person] {
        let (period, kinds, bases) = (Period::ALWAYS, Kind::ALL, Basis::ALL);
        let wanted = Wanted { project, period, cut, keys: None, kinds, bases, step: None };
        summaries.extend(totals::get(db, wanted).await?.into_iter().map(|total| Summary {
            mode: total.kind,
            reference: total.basis,
            annotator_id: (cut == Cut::Person).then_some(total.key),
            annotator: names.get(&total.key).cloned(),
            submissions: total.sums[Count::SUBMISSIONS] as i64,
            words: total.sums[Count::WORDS] as i64,
            stages: total.kind.stages().map(|number| stage(&total.sums, number)).collect(),
        }));
    }
    summaries.sort_by_key(|one| (one.mode as usize, one.reference as usize, one.annotator_id));
    Ok(summaries)
}
