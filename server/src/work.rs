//! An annotator's work on a pass: saving the edit log, and submitting it.

use serde::Deserialize;
use serde_json::json;
use sqlx::PgConnection;
use transcript::activity::Activity;
use transcript::guide::Guide;
use transcript::log::{self, Action, Event, LogError};
use transcript::stages::{Stages, stages, tally};

use crate::error::{Error, Result};
use crate::jobs::{recognize, webhook};
use crate::store::passes::{self, Draft, Pass, Report, State};
use crate::store::projects::Mode;
use crate::store::submissions::{self, Submission};
use crate::store::{clips, settings, tasks};
use crate::{App, analysis, plans};

/// Several times what the longest clip takes to type.
const MOST_EVENTS: usize = 250_000;

/// This many clips from the one just taken are recognised ahead of the rest.
const TASKS_AWAITED: i64 = 4;

/// The pass that the annotator is to work on, if there is any.
pub async fn next(app: &App, project: i64, annotator: i64) -> Result<Option<Pass>> {
    let Some(pass) = passes::resume_or_claim(&app.db, project, annotator).await? else {
        return Ok(None);
    };
    let pass = passes::own(&app.db, pass, annotator).await?;
    for clip in tasks::unheard_from(&app.db, project, pass.task_id, TASKS_AWAITED).await? {
        recognize::hurry_once(app, clip).await?;
    }
    Ok(Some(pass))
}

/// Events that follow the first `base` of the log.
#[derive(Deserialize)]
pub struct Revision {
    pub base: usize,
    pub events: Vec<Event>,
}

/// A revision may arrive twice, or overlap the last one, if a reply was lost. One that contradicts
/// the stored log comes from another tab, and is refused.
pub async fn append(db: &mut PgConnection, pass: &Pass, revision: &Revision) -> Result<Draft> {
    let mut draft = passes::lock_draft(db, pass.id).await?;
    let known = (draft.event_count as usize).checked_sub(revision.base).ok_or(Error::Conflict)?;
    let (repeated, new) = revision.events.split_at(known.min(revision.events.len()));
    if !repeated.is_empty()
        && !passes::events(&mut *db, pass.id).await?[revision.base..].starts_with(repeated)
    {
        return Err(Error::Conflict);
    }
    if new.is_empty() {
        return Ok(draft);
    }
    if draft.state != State::Open {
        return Err(Error::Conflict);
    }
    if revision.base + revision.events.len() > MOST_EVENTS {
        return Err(Error::invalid("This clip's edit log is full."));
    }
    log::apply(&mut draft.text, new)?;
    let starts_help =
        pass.mode == Mode::BlindFirst && new.iter().any(|event| event.action == Action::Done);
    passes::append(db, pass.id, new, &draft.text, starts_help).await?;
    draft.event_count += new.len() as i32;
    Ok(draft)
}

/// Like [`append`], but the revision has to end the log, so that the annotator has seen all of it.
pub async fn append_last(db: &mut PgConnection, pass: &Pass, revision: &Revision) -> Result<Draft> {
    let draft = append(db, pass, revision).await?;
    let is_last = draft.event_count as usize == revision.base + revision.events.len();
    if is_last { Ok(draft) } else { Err(Error::Conflict) }
}

pub async fn save(app: &App, pass: &Pass, revision: &Revision) -> Result<()> {
    let mut transaction = app.db.begin().await?;
    append(&mut transaction, pass, revision).await?;
    Ok(transaction.commit().await?)
}

/// Stores the rest of the log and the four stages together. Sending it again changes nothing.
pub async fn submit(app: &App, pass: &Pass, revision: &Revision) -> Result<()> {
    let mut transaction = app.db.begin().await?;
    let draft = append_last(&mut transaction, pass, revision).await?;
    match draft.state {
        State::Submitted => return Ok(()),
        State::Open => submit_locked(app, &mut transaction, pass, &draft.text).await?,
        _ => return Err(Error::Conflict),
    }
    Ok(transaction.commit().await?)
}

/// Submits an open pass whose whole log is stored. A reopened one that is unchanged gets no new version.
pub async fn submit_locked(
    app: &App,
    db: &mut PgConnection,
    pass: &Pass,
    text: &str,
) -> Result<()> {
    let guide = settings::guide(&mut *db, pass.project_id).await?;
    if !guide.gaps(text).is_empty() {
        return Err(Error::invalid(
            "A gap is still open. Fill it, mark it unclear or make it punctuation.",
        ));
    }
    if submissions::latest_text(&mut *db, pass.id).await?.as_deref() != Some(text) {
        let (events, mode) = (passes::events(&mut *db, pass.id).await?, pass.mode);
        let submission = tokio::task::spawn_blocking(move || derive(mode, events, &guide));
        let mut submission = submission.await.map_err(anyhow::Error::from)??;
        let clip = clips::clip(&mut *db, pass.clip_id).await?;
        let version = app.help.version(&clip).filter(|_| pass.mode != Mode::Off);
        submission.model_version = version.as_deref();
        submission.recognizer = clip.recognizer.as_deref().filter(|_| version.is_some());
        submission.activity.heard_ms = submission.activity.heard_ms.min(clip.audio.milliseconds());
        let id = submissions::add(db, pass, &submission).await?;
        let news = json!({ "submission_id": id, "pass_id": pass.id, "id": clip.name, "annotator_id": pass.annotator_id, "final": text });
        webhook::announce(&app.db, db, pass.project_id, "submission.created", news).await?;
    }
    end(app, db, pass, State::Submitted, None).await?;
    analysis::clips_changed(&app.db, db, &[pass.clip_id]).await
}

fn derive(
    mode: Mode,
    mut events: Vec<Event>,
    guide: &Guide,
) -> std::result::Result<Submission<'static>, LogError> {
    guide.trade_gaps_in(&mut events);
    let traded = stages(mode.into(), &events)?;
    let [raw, checker, filler, r#final] = traded.texts().map(|text| guide.trade_gaps(text));
    Ok(Submission {
        stages: Stages { raw, checker, filler, r#final },
        activity: Activity::of(&events)?,
        highlights: tally(mode.into(), &events)?,
        active_ms: events.last().map_or(0, |event| event.at.min(u32::MAX.into()) as i64),
        model_version: None,
        recognizer: None,
    })
}

async fn end(
    app: &App,
    db: &mut PgConnection,
    pass: &Pass,
    state: State,
    report: Option<Report>,
) -> Result<()> {
    passes::set_state(db, pass.id, state, report).await?;
    tasks::release(db, pass.id).await?;
    plans::pass_ended(app, db, pass, state).await
}

/// Hands the clip back, with or without a reason. What was typed stays in the log, and a reopened
/// pass keeps its last submission.
pub async fn skip(
    app: &App,
    pass: &Pass,
    revision: &Revision,
    report: Option<Report>,
) -> Result<()> {
    let mut transaction = app.db.begin().await?;
    if append(&mut transaction, pass, revision).await?.state == State::Open {
        let state = match (submissions::latest_text(&mut *transaction, pass.id).await?, report) {
            (Some(_), Some(_)) => {
                return Err(Error::invalid(
                    "This clip is submitted already. Leave a comment instead.",
                ));
            }
            (Some(_), None) => State::Submitted,
            (None, Some(_)) => State::Reported,
            (None, None) => State::Skipped,
        };
        end(app, &mut transaction, pass, state, report).await?;
    }
    Ok(transaction.commit().await?)
}
