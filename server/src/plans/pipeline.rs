//! Takes a clip one step further after a pass ends. Each step starts from what is stored, so it can
//! be repeated.

use graphile_worker::{IntoTaskHandlerResult, TaskHandler, WorkerContext};
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;
use transcript::consensus::{Network, Slot};
use transcript::token::words;

use super::checks::{self, Doubt};
use super::{Urgency, adaptive, advance, enqueue};
use crate::error::Result;
use crate::jobs::backlog::{self, ClipJob};
use crate::store::clips;
use crate::store::plans::{self, Case, State, Version};
use crate::store::references::{self, Made, Source};
use crate::store::tasks::{self, Purpose};
use crate::{App, analysis, jobs};

/// Two people pick in selection, and a third if they differ.
const PICKS: [usize; 2] = [2, 3];

#[derive(Serialize, Deserialize)]
pub struct Advance {
    pub clip: i64,
    pub is_reported: bool,
}

impl TaskHandler for Advance {
    const IDENTIFIER: &'static str = "advance";

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        let app = jobs::app(&context);
        let mut db = app.db.begin().await?;
        if self.advance(&app, &mut db).await? {
            enqueue(&app.db, &mut db, Doubt::of(self.clip), Urgency::Review).await?;
        }
        Result::Ok(db.commit().await?)
    }
}

/// The same for clips that an import has brought text for.
#[derive(Serialize, Deserialize)]
pub struct AdvanceImported {
    pub project: i64,
    pub clips: Vec<i64>,
}

impl TaskHandler for AdvanceImported {
    const IDENTIFIER: &'static str = "advance_imported";

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        let (app, mut doubted) = (jobs::app(&context), Vec::new());
        let mut db = app.db.begin().await?;
        for clip in clips::existing(&mut db, &self.clips).await? {
            let is_doubted = Advance { clip, is_reported: false }.advance(&app, &mut db).await?;
            doubted.extend(is_doubted.then_some(clip));
        }
        backlog::add::<Doubt>(&app.db, &mut db, self.project, &doubted).await?;
        Result::Ok(db.commit().await?)
    }
}

/// The texts that may go into a clip's reference.
pub struct Judged {
    pub blind: Vec<Version>,
    pub picks: Vec<Version>,
}

impl Judged {
    pub async fn of(db: &mut PgConnection, clip: i64) -> Result<Self> {
        let versions = plans::versions(db, clip).await?;
        let with = |purpose| {
            versions.iter().filter(|version| version.purpose == purpose).cloned().collect()
        };
        Ok(Self { blind: with(Purpose::Reference), picks: with(Purpose::Selection) })
    }

    pub fn all(&self) -> impl Iterator<Item = &Version> {
        self.blind.iter().chain(&self.picks)
    }

    pub fn passes(&self) -> Vec<i64> {
        self.all().map(|version| version.pass).collect()
    }
}

fn equals(versions: &[Version]) -> Network {
    Network::of_equals(&versions.iter().map(|version| &version.text).collect::<Vec<_>>())
}

/// Gives the clip its reference, and ends its case.
pub async fn settle(
    app: &App,
    db: &mut PgConnection,
    case: &Case,
    judged: &Judged,
    made: &Made<'_>,
) -> Result<()> {
    references::add(db, case.clip, made).await?;
    let judgments = judged.all().count() as i32;
    plans::settle(db, case.clip, Some(judgments), equals(&judged.blind).agreement()).await?;
    tasks::withdraw_judging(db, case.clip).await?;
    advance(&app.db, db, case.clip).await?;
    let reference = serde_json::json!({ "id": case.name, "text": made.consensus.text });
    jobs::webhook::announce(&app.db, db, case.project, "reference.created", reference).await?;
    analysis::clips_changed(&app.db, db, &[case.clip]).await
}

impl Advance {
    /// Returns whether the clip has new work for a reviewer.
    async fn advance(&self, app: &App, db: &mut PgConnection) -> Result<bool> {
        let case = plans::lock_case(db, self.clip).await?;
        let is_doubted = checks::check(db, case.clip).await?;
        let enough = plans::get(&mut *db, case.project).await?.reports_to_retire;
        let report = plans::prevailing_report(db, case.clip, enough).await?;
        match (case.is_live, report.filter(|_| self.is_reported), case.state, case.blind_passes) {
            (false, ..) => {}
            (_, Some(reason), ..) => plans::retire(db, case.clip, reason).await?,
            (_, _, Some(State::Collecting), None)
                if tasks::unfinished(db, case.clip, Purpose::Reference).await? == 0 =>
            {
                enqueue(&app.db, db, adaptive::Weigh { clip: case.clip }, Urgency::Decision)
                    .await?;
            }
            (_, _, Some(State::Collecting), Some(passes)) => {
                vote(app, db, &case, Purpose::Reference, [passes as usize; 2]).await?;
            }
            (_, _, Some(State::Selecting), _) => {
                vote(app, db, &case, Purpose::Selection, PICKS).await?
            }
            _ => {}
        }
        Ok(is_doubted)
    }
}

/// Takes the majority of the passes for this purpose. A tie asks for more, up to `most`, and then
/// goes to the adjudicator.
async fn vote(
    app: &App,
    db: &mut PgConnection,
    case: &Case,
    purpose: Purpose,
    [fewest, most]: [usize; 2],
) -> Result<()> {
    // Counted first: a pass that is submitted in between must not look like one that is missing.
    let unfinished = tasks::unfinished(db, case.clip, purpose).await?;
    let judged = Judged::of(db, case.clip).await?;
    let votes = if purpose == Purpose::Selection { &judged.picks } else { &judged.blind };
    let network = equals(votes);
    let is_tied = network.slots.iter().any(Slot::is_tied);
    let wanted = if is_tied && votes.len() >= fewest { most } else { fewest };
    if votes.len() < wanted {
        for _ in votes.len() + unfinished..wanted {
            tasks::add(db, case.project, case.clip, purpose).await?;
        }
        Ok(())
    } else if is_tied {
        tasks::withdraw_judging(db, case.clip).await?;
        plans::dispute(db, case.clip).await
    } else {
        let majority = network.consensus();
        // A proposal that the picks confirm keeps its alternatives.
        let confirmed = case
            .proposal
            .as_deref()
            .filter(|proposal| words(&proposal.text) == words(&majority.text));
        let (consensus, passes) = (confirmed.unwrap_or(&majority), &judged.passes());
        settle(
            app,
            db,
            case,
            &judged,
            &Made { source: Source::Consensus, consensus, passes, decided_by: None },
        )
        .await
    }
}
