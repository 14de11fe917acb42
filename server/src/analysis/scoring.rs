//! Which reference each submission is scored against. Totals, diffs and exports all start here.

use std::collections::HashMap;

use copilot::material::Cause;
use sqlx::PgPool;
use transcript::guide::Guide;
use transcript::score::{Comparison, Errors, Mistake, Reference};

use crate::error::Result;
use crate::store::analysis::Basis;
use crate::store::analysis::work::{self, Work, WorkedClip};
use crate::store::settings;

pub struct Scored {
    pub basis: Basis,
    pub stages: [Comparison; 4],
}

impl Scored {
    /// Stages may take alternatives of different lengths. All count the final stage's words, so that
    /// they can be paired.
    pub fn errors(&self) -> [Errors; 4] {
        let words = self.stages[3].errors().words;
        self.stages.each_ref().map(|stage| Errors { words, ..stage.errors() })
    }
}

impl WorkedClip {
    /// Nobody is scored against a reference that they helped to make, but against what the others
    /// who made it wrote. A reviewer's edit is the exception, and is kept apart as its own basis.
    fn reference_for(&self, work: &Work, guide: &Guide) -> Option<(Basis, Reference)> {
        let stored = self.reference.as_ref()?;
        // A judge in selection picks among the very texts that make the reference.
        if stored.basis != Basis::Gold && work.is_selection {
            return None;
        }
        if !work.made_reference || stored.basis == Basis::Reviewed {
            let reference = Reference::stored(&stored.text, stored.alternatives.as_deref());
            return Some((stored.basis, reference));
        }
        let is_witness = |other: &&Work| {
            let is_superseded = (self.work.iter())
                .any(|later| later.pass_id == other.pass_id && later.version > other.version);
            other.made_reference
                && other.pass_id != work.pass_id
                && !(other.is_selection || is_superseded)
        };
        let others: Vec<&str> = self.work.iter().filter(is_witness).map(|w| &*w.texts[3]).collect();
        Some((Basis::Consensus, Reference::of_people(guide, &others)?))
    }

    pub fn score(&self, work: &Work, guide: &Guide) -> Option<Scored> {
        let (basis, reference) = self.reference_for(work, guide)?;
        let last = guide.compare(&reference, &work.texts[3]);
        let stages = std::array::from_fn(|stage| match work.texts[stage] == work.texts[3] {
            true => last.clone(),
            false => guide.compare(&reference, &work.texts[stage]),
        });
        Some(Scored { basis, stages })
    }

    /// A reviewer's word outranks the rules.
    pub fn cause(&self, mistake: &Mistake, guide: &Guide) -> Cause {
        (self.corrections.iter())
            .find(|known| known.wanted == mistake.wanted && known.typed == mistake.typed)
            .map_or_else(|| Cause::of(mistake, guide), |known| known.cause)
    }
}

/// The scores of these clips' submissions as of now, by submission. Unscored ones are left out.
pub async fn scores(db: &PgPool, project: i64, clips: &[i64]) -> Result<HashMap<i64, Scored>> {
    let guide = settings::guide(db, project).await?;
    let clips = work::on_clips(&mut *db.acquire().await?, project, clips).await?;
    let score_all = move || {
        let all = clips.iter().flat_map(|clip| clip.work.iter().map(move |work| (clip, work)));
        all.filter_map(|(clip, work)| Some((work.submission_id, clip.score(work, &guide)?)))
            .collect()
    };
    Ok(tokio::task::spawn_blocking(score_all).await.map_err(anyhow::Error::from)?)
}
