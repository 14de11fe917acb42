//! Review by a person: adjudicating the judges' versions of a clip, or going over a single pass.

use recognizer::Evidence;
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;
use transcript::MAX_TEXT_BYTES;
use transcript::consensus::{Ambiguity, Consensus, Network, Record, Voice};
use transcript::token::code_points;

use super::pipeline::{Judged, settle};
use super::shown::{Times, with_evidence};
use super::{Urgency, adaptive, enqueue};
use crate::App;
use crate::error::{Error, Result};
use crate::store::passes::{self, Report};
use crate::store::plans::{self, Case, Version};
use crate::store::references::{self, Made, Reference, Source};
use crate::store::reviews::{self, Decision, Review};
use crate::store::tasks::{self, Purpose};
use crate::store::{comments, settings};

/// What a reviewer has before them.
pub struct Subject {
    pub case: Case,
    /// The single pass under review. Without one, this is an adjudication.
    pub work: Option<Version>,
    pub judged: Judged,
    pub reference: Option<Reference>,
    /// The reviewer's own ordinary pass over the clip.
    own: Option<i64>,
}

impl Subject {
    /// Locks the clip, and refuses what the reviewer should not see.
    async fn find(db: &mut PgConnection, project: i64, clip: i64, reviewer: i64) -> Result<Self> {
        let case = plans::lock_case(db, clip).await?;
        let reference = references::current(&mut *db, clip).await?;
        let source = reference.as_ref().map(|reference| reference.source);
        if case.project != project || source == Some(Source::Gold) {
            return Err(Error::NotFound);
        }
        let access = reviews::access(db, clip, reviewer).await?;
        let mut ordinary = plans::versions(&mut *db, clip).await?;
        ordinary.retain(|version| version.purpose == Purpose::Ordinary);
        let own = ordinary
            .iter()
            .find(|version| version.annotator_id == reviewer)
            .map(|version| version.pass);
        let is_work =
            case.state.is_none() && source != Some(Source::Adjudicated) && !ordinary.is_empty();
        let work = ordinary
            .into_iter()
            .find(|version| is_work && version.annotator_id != reviewer && !version.is_reopened);
        let is_ready = access.awaits_adjudication || access.has_visited || reference.is_some();
        let refusal = match () {
            () if !case.is_live => "This clip has been retired or cut anew.",
            () if access.has_open_pass => {
                "You are transcribing this clip. Submit or skip it first."
            }
            () if is_work && work.is_none() => {
                "This work is your own, or is back with its annotator."
            }
            () if !is_work && !is_ready => "This clip is still being transcribed.",
            () => {
                return Ok(Self {
                    judged: Judged::of(db, clip).await?,
                    case,
                    work,
                    reference,
                    own,
                });
            }
        };
        Err(Error::invalid(refusal))
    }

    /// Changes when someone else decides, or the annotator submits again.
    pub fn stamp(&self) -> String {
        let reference = self.reference.as_ref().map_or(0, |reference| reference.id);
        format!("{reference}-{}", self.work.as_ref().map_or(0, |work| work.submission))
    }
}

#[derive(Serialize)]
pub struct Reading {
    pub text: String,
    /// The labels of the versions that have it.
    pub by: Vec<String>,
}

#[derive(Serialize)]
pub struct Site {
    /// In code points of the text.
    pub start: usize,
    pub end: usize,
    pub seconds: Option<[f32; 2]>,
    pub readings: Vec<Reading>,
}

pub struct Cell {
    pub text: String,
    /// The site that it is part of, and whether it differs from the text there.
    pub site: Option<(usize, bool)>,
}

/// The versions side by side, and the text that the reviewer starts from.
pub struct Comparison {
    pub text: String,
    pub sites: Vec<Site>,
    pub rows: Vec<(String, Vec<Cell>)>,
}

/// With a `base`, the text is that, and the other versions only show where they differ.
fn compare(
    base: Option<(String, String)>,
    others: Vec<(String, String)>,
    evidence: Option<&Evidence>,
) -> Comparison {
    let (has_base, trust) = (base.is_some(), Record::default().rating());
    let (labels, texts): (Vec<String>, Vec<String>) = base.into_iter().chain(others).unzip();
    let voice = |(row, text)| Voice { text, trust, is_person: row == 0 || !has_base };
    let network =
        Network::new(&texts.iter().map(String::as_str).enumerate().map(voice).collect::<Vec<_>>());
    let (text, sites) = (network.consensus().text, network.sites());
    let cell = |row: usize, slot: usize| {
        let place = sites.partition_point(|site| site.slots.end <= slot);
        let site = sites.get(place).filter(|site| site.slots.contains(&slot));
        Cell {
            text: network
                .word(&network.slots[slot], row)
                .map_or(String::new(), |word| word.text.clone()),
            site: site.map(|site| (place, !site.readings[0].rows.contains(&row))),
        }
    };
    let cells = |row| (0..network.slots.len()).map(|slot| cell(row, slot)).collect();
    let rows = labels.iter().enumerate().map(|(row, label)| (label.clone(), cells(row))).collect();
    let times = Times::of(&text, evidence);
    let sites = sites.into_iter().map(|site| Site {
        start: code_points(&text, site.span.start),
        end: code_points(&text, site.span.end),
        seconds: times.around(&site.span),
        readings: (site.readings.into_iter())
            .map(|reading| Reading {
                by: reading.rows.iter().map(|&row| labels[row].clone()).collect(),
                text: reading.text,
            })
            .collect(),
    });
    Comparison { sites: sites.collect(), text, rows }
}

/// An adjudicator sees neither names nor a recogniser's text, which would both sway them.
pub async fn open(
    app: &App,
    project: i64,
    clip: i64,
    reviewer: i64,
) -> Result<(Subject, Comparison)> {
    let mut transaction = app.db.begin().await?;
    let subject = Subject::find(&mut transaction, project, clip, reviewer).await?;
    reviews::visit(&mut transaction, clip, reviewer).await?;
    transaction.commit().await?;

    let numbered = |label: &str, versions: &[Version]| -> Vec<(String, String)> {
        (1..)
            .zip(versions)
            .map(|(n, version)| (format!("{label} {n}"), version.text.clone()))
            .collect()
    };
    let work = subject.work.as_ref().map(|work| ("Annotator".to_string(), work.text.clone()));
    let mut others = [
        Vec::from_iter(work),
        numbered("Judge", &subject.judged.blind),
        numbered("Pick", &subject.judged.picks),
    ]
    .concat();
    let is_work = subject.work.is_some();
    let reference = subject
        .reference
        .as_ref()
        .map(|reference| ("Reference".to_string(), reference.text.clone()));
    let base = reference.or_else(|| is_work.then(|| others.remove(0)));
    let comparison = with_evidence(app, clip, move |evidence| {
        let heard = evidence.filter(|_| is_work);
        others.extend(heard.map(|evidence| ("Recogniser".to_string(), evidence.text())));
        compare(base, others, evidence)
    });
    Ok((subject, comparison.await?))
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    Accept {
        #[serde(default)]
        alternatives: Vec<Ambiguity>,
    },
    SendBack,
    Retire {
        reason: Report,
    },
}

#[derive(Deserialize)]
pub struct Verdict {
    stamp: String,
    text: String,
    #[serde(default)]
    comment: String,
    #[serde(flatten)]
    action: Action,
}

pub async fn decide(
    app: &App,
    project: i64,
    clip: i64,
    reviewer: i64,
    verdict: Verdict,
) -> Result<()> {
    let mut transaction = app.db.begin().await?;
    let db = &mut *transaction;
    let subject = Subject::find(db, project, clip, reviewer).await?;
    let (text, comment) = (verdict.text.trim_end(), verdict.comment.trim());
    let mut is_current = verdict.stamp == subject.stamp();
    if let Some(work) = &subject.work {
        is_current &= passes::lock_draft(db, work.pass).await?.state == passes::State::Submitted;
    }
    if !is_current {
        return Err(Error::invalid(
            "This clip has changed since you opened it. Load the page again; your text is kept.",
        ));
    }
    if text.len() + comment.len() > MAX_TEXT_BYTES {
        return Err(Error::Invalid(format!("A text holds at most {} KB.", MAX_TEXT_BYTES / 1024)));
    }
    if let Some(work) = &subject.work
        && (!comment.is_empty() || matches!(verdict.action, Action::SendBack))
    {
        comments::add(&mut *db, work.pass, reviewer, comment).await?;
    }
    let decision = match verdict.action {
        Action::Accept { alternatives } => {
            accept(app, db, &subject, reviewer, &Consensus { text: text.into(), alternatives })
                .await?
        }
        Action::SendBack => {
            let work = subject.work.as_ref().filter(|_| subject.reference.is_none());
            let work = work.ok_or_else(|| {
                Error::invalid("Only a single pass that is not yet accepted can be sent back.")
            })?;
            let gone = |_| Error::invalid("Its annotator no longer transcribes in this project.");
            passes::own(&mut *db, work.pass, work.annotator_id).await.map_err(gone)?;
            passes::set_state(db, work.pass, passes::State::Open, None).await?;
            Decision::SentBack
        }
        Action::Retire { reason } => {
            plans::retire(db, clip, reason).await.map(|()| Decision::Retired)?
        }
    };
    let submission = subject.work.as_ref().map(|work| work.submission);
    reviews::add(db, &Review { clip, submission, reviewer, decision, text, comment }).await?;
    Ok(transaction.commit().await?)
}

async fn accept(
    app: &App,
    db: &mut PgConnection,
    subject: &Subject,
    reviewer: i64,
    consensus: &Consensus,
) -> Result<Decision> {
    let Subject { case, work, judged, own, .. } = subject;
    if consensus.text.is_empty() {
        return Err(Error::invalid("Type what is said. If nothing is, retire the clip."));
    }
    if !consensus.is_sound() {
        return Err(Error::invalid("The alternatives do not fit the text."));
    }
    if !settings::guide(&mut *db, case.project).await?.gaps(&consensus.text).is_empty() {
        return Err(Error::invalid("A gap is still open. Fill it, or mark it unclear."));
    }
    // Nobody is scored against a reference that they wrote.
    let passes: Vec<i64> = judged
        .passes()
        .into_iter()
        .chain(*own)
        .chain(work.as_ref().map(|work| work.pass))
        .collect();
    let (source, decision) = match work {
        None => (Source::Adjudicated, Decision::Adjudicated),
        Some(work) if work.text.trim() == consensus.text.trim() => {
            (Source::Reviewed, Decision::Accepted)
        }
        Some(_) => (Source::Reviewed, Decision::Fixed),
    };
    settle(
        app,
        db,
        case,
        judged,
        &Made { source, consensus, passes: &passes, decided_by: Some(reviewer) },
    )
    .await?;
    if case.state.is_none() {
        tasks::withdraw(db, case.clip).await?;
        enqueue(&app.db, db, adaptive::Listen { clip: case.clip }, Urgency::Backlog).await?;
    }
    Ok(decision)
}
