//! An annotator's work on a pass: saving the edit log, and submitting it.

use serde::Deserialize;
use sqlx::PgConnection;
use transcript::log::{self, Action, Event};
use transcript::stages::stages;
use transcript::token::{Kind, tokens};

use crate::App;
use crate::error::{Error, Result};
use crate::store::passes::{self, Draft, Pass, State};
use crate::store::projects::Mode;
use crate::store::{clips, submissions};

/// Several times what the longest clip takes to type.
const MOST_EVENTS: usize = 250_000;

/// Events that follow the first `base` of the log.
#[derive(Deserialize)]
pub struct Revision {
    pub base: usize,
    pub events: Vec<Event>,
}

/// A revision may arrive twice, or overlap the last one, if a reply was lost. One that contradicts
/// the stored log comes from another tab, and is refused.
async fn append(db: &mut PgConnection, pass: &Pass, revision: &Revision) -> Result<Draft> {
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

pub async fn save(app: &App, pass: &Pass, revision: &Revision) -> Result<()> {
    let mut transaction = app.db.begin().await?;
    append(&mut transaction, pass, revision).await?;
    Ok(transaction.commit().await?)
}

/// Stores the rest of the log and the four stages together. Sending it again changes nothing.
pub async fn submit(app: &App, pass: &Pass, revision: &Revision) -> Result<()> {
    let mut transaction = app.db.begin().await?;
    let draft = append(&mut transaction, pass, revision).await?;
    let unseen = draft.event_count as usize != revision.base + revision.events.len();
    match draft.state {
        State::Submitted if !unseen => return Ok(()),
        State::Open if !unseen => {}
        _ => return Err(Error::Conflict),
    }
    if tokens(&draft.text).iter().any(|token| token.kind == Kind::Gap) {
        return Err(Error::invalid(
            "A gap is still open. Fill it, mark it unclear or make it punctuation.",
        ));
    }
    let events = passes::events(&mut *transaction, pass.id).await?;
    let active_ms = events.last().map_or(0, |event| i64::try_from(event.at).unwrap_or(i64::MAX));
    let mode = pass.mode.into();
    let stages = tokio::task::spawn_blocking(move || stages(mode, &events))
        .await
        .map_err(anyhow::Error::from)??;
    let clip = clips::clip(&mut *transaction, pass.clip_id).await?;
    let version = app.help.version(&clip).filter(|_| pass.mode != Mode::Off);
    let recognizer = clip.recognizer.as_deref().filter(|_| version.is_some());
    let provenance =
        submissions::Provenance { active_ms, model_version: version.as_deref(), recognizer };
    submissions::add(&mut transaction, pass, &stages, provenance).await?;
    passes::close(&mut transaction, pass.id, State::Submitted).await?;
    Ok(transaction.commit().await?)
}

/// Hands the clip back for someone else. What was typed stays in the log.
pub async fn skip(app: &App, pass: &Pass, revision: &Revision) -> Result<()> {
    let mut transaction = app.db.begin().await?;
    append(&mut transaction, pass, revision).await?;
    passes::close(&mut transaction, pass.id, State::Skipped).await?;
    Ok(transaction.commit().await?)
}
