//! Training as the command and the job both do it: hold speakers back, train, compare old and new.

use std::collections::BTreeSet;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use copilot::evaluate::{Report, Studies, Tally};
use copilot::train::{Clip, Observer, Plan, Update, hold_back, train};
use copilot::{Context, Copilot, Domain, Hearing, Settings};
use rayon::prelude::*;
use recognizer::Evidence;
use serde::{Deserialize, Serialize};
use sqlx::PgPool;

use crate::error::Result;
use crate::objects::Objects;
use crate::store::{clips, models};

const FEWEST_CLIPS: usize = 10;
/// A project's latest clips are enough, and bound the time and memory that training takes.
pub const MOST_CLIPS: i64 = 20_000;
const HELD_BACK_SHARE: f32 = 0.1;
/// Of each held-back clip, so that comparing takes much less time than training.
const TRANSCRIPTIONS_COMPARED: usize = 2;

/// The shipped model and the new one, on speakers that the new one did not train on.
#[derive(Serialize, Deserialize)]
pub struct Comparison {
    pub trained_clips: usize,
    pub held_back_clips: usize,
    pub held_back_speakers: Vec<String>,
    pub shipped: Report,
    pub new: Report,
}

pub struct Trained {
    pub weights: Vec<u8>,
    pub comparison: Comparison,
    /// For each clip given.
    is_held_back: Vec<bool>,
}

/// Whether clips by these speakers are enough to train on.
pub fn check(speakers: &[&str]) -> anyhow::Result<()> {
    let (clips, distinct) = (speakers.len(), speakers.iter().collect::<BTreeSet<_>>().len());
    ensure!(
        clips >= FEWEST_CLIPS && distinct > 1,
        "Training needs at least {FEWEST_CLIPS} clips with both gold and a transcript, by 2 or more speakers; there are {clips} by {distinct}"
    );
    Ok(())
}

/// A folder for one run's checkpoints, which goes when the run succeeds.
pub fn checkpoints(data: &Path, run: &str) -> anyhow::Result<PathBuf> {
    let folder = data.join("checkpoints").join(run);
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    Ok(folder)
}

pub fn run(
    shipped: &Copilot,
    clips: Vec<Clip>,
    plan: &Plan,
    observer: Observer,
) -> anyhow::Result<Trained> {
    let speakers: Vec<&str> = clips.iter().map(|clip| clip.speaker.as_str()).collect();
    check(&speakers)?;
    let is_held_back = hold_back(&speakers, HELD_BACK_SHARE, plan.seed);
    let (mut kept, mut held_back) = (Vec::new(), Vec::new());
    for (clip, &is_held_back) in clips.into_iter().zip(&is_held_back) {
        if is_held_back { &mut held_back } else { &mut kept }.push(clip);
    }
    let weights = train(shipped.pretrained(), &kept, &held_back, plan, observer)?;
    let new = Copilot::load(shipped.pretrained().clone(), &weights)?;
    let compare = |copilot, done| {
        observer(Update { stage: "comparing old and new", done, losses: None })?;
        evaluate(copilot, &held_back)
    };
    let comparison = Comparison {
        trained_clips: kept.len(),
        held_back_clips: held_back.len(),
        held_back_speakers: held_back
            .iter()
            .map(|clip| clip.speaker.clone())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect(),
        shipped: compare(shipped, 0.0)?,
        new: compare(&new, 0.5)?,
    };
    if let Some(checkpoints) = &plan.checkpoints {
        std::fs::remove_dir_all(checkpoints)?;
    }
    Ok(Trained { weights, comparison, is_held_back })
}

fn evaluate(copilot: &Copilot, clips: &[Clip]) -> anyhow::Result<Report> {
    let domain = Domain::default();
    let of_clip = |clip: &Clip| {
        let hearing = Hearing::new(
            copilot.pretrained(),
            clip.posteriors.first().cloned().map(Evidence::new),
            None,
        )?;
        let context = Context { hearing: &hearing, domain: &domain, settings: Settings::default() };
        let studies = Studies { filling: true, ..Studies::default() };
        let texts = clip.transcriptions.iter().rev().take(TRANSCRIPTIONS_COMPARED);
        texts.map(|text| copilot.evaluate(text, &clip.gold, &context, studies, 0)).sum()
    };
    Ok(clips
        .par_iter()
        .map(of_clip)
        .collect::<anyhow::Result<Vec<Tally>>>()?
        .into_iter()
        .sum::<Tally>()
        .report())
}

/// The project's clips with gold and a transcript, and their ids. Those not yet recognised teach
/// from their text alone.
pub async fn project_clips(
    db: &PgPool,
    objects: &Objects,
    project: i64,
) -> Result<(Vec<i64>, Vec<Clip>)> {
    let mut found = (Vec::new(), Vec::new());
    for models::Material { clip_id, speaker, gold, transcriptions } in
        models::material(db, project, MOST_CLIPS).await?
    {
        let clip = clips::clip(db, clip_id).await?;
        let posteriors = objects.clip_evidence(&clip).await?.into_iter().collect();
        found.extend([(clip_id, Clip { speaker, gold, transcriptions, posteriors })]);
    }
    Ok(found)
}

impl Trained {
    /// Adds the model to the project, without switching to it. Returns its version.
    pub async fn store(
        &self,
        db: &PgPool,
        objects: &Objects,
        project: i64,
        model: Option<i64>,
        clips: &[i64],
    ) -> Result<String> {
        let version = objects.put_weights(self.weights.clone()).await?;
        let trained_on: Vec<i64> = clips
            .iter()
            .zip(&self.is_held_back)
            .filter(|(_, held)| !**held)
            .map(|(clip, _)| *clip)
            .collect();
        models::finish(db, project, model, &version, &self.comparison, &trained_on).await?;
        Ok(version)
    }
}
