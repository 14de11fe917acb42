//! Work across a long recording: cutting its segments anew, and replacing a phrase in all of them.
//!
//! A clip's bounds never change. New clips replace it, and the annotator's pass goes on in one of them.

use std::ops::Range;

use audio::{MAX_CLIP_SECONDS, RATE};
use serde::Deserialize;
use sqlx::PgConnection;
use transcript::log::{self, Action, Event, Source};
use transcript::token::{code_points, find};

use crate::error::{Error, Result};
use crate::jobs::recognize;
use crate::objects::ClipAudio;
use crate::store::passes::{self, Pass, State};
use crate::store::segments::{self, Neighbour};
use crate::store::tasks::{self, Purpose};
use crate::store::{clips, projects};
use crate::work::{self, Revision};
use crate::{App, plans};

const SHORTEST_FRAMES: u64 = RATE as u64 / 5;

/// Times are seconds from the start of the clip, and may lie in its context.
#[derive(Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub enum Recut {
    /// The text after the caret goes with the second part.
    Split {
        at: f64,
        caret: usize,
    },
    MoveStart {
        at: f64,
    },
    MoveEnd {
        at: f64,
    },
    MergeNext,
    /// A second speaker who talks at the same time gets a clip of their own.
    Overlap {
        from: f64,
        to: f64,
        speaker: String,
    },
}

/// What a segment's name has after its file's.
pub fn name_suffix(frames: &Range<u64>, channel: Option<u16>) -> String {
    let channel = channel.map_or(String::new(), |channel| format!("#{channel}"));
    format!("@{:.2}-{:.2}{channel}", audio::seconds(frames.start), audio::seconds(frames.end))
}

fn fixed() -> Error {
    Error::invalid(
        "Other work rests on this segment's bounds, so they cannot move. Leave a comment instead.",
    )
}

/// Appends edits to a log, each a span of code points and its new text.
fn edit(events: &mut Vec<Event>, edits: impl IntoIterator<Item = (usize, usize, String)>) {
    let at = events.last().map_or(0, |event| event.at);
    // No highlight has prompted these.
    events.push(Event { at, action: Action::Highlights { shown: Vec::new() } });
    let action = |(start, end, text)| Action::Edit { start, end, text, source: Source::Typed };
    events.extend(edits.into_iter().map(|edit| Event { at, action: action(edit) }));
}

struct Cutter<'a> {
    app: &'a App,
    db: &'a mut PgConnection,
    pass: &'a Pass,
    audio: ClipAudio,
}

impl Cutter<'_> {
    fn frame(&self, seconds: f64) -> u64 {
        let (frame, reach) =
            (self.audio.frames.start as f64 + seconds * f64::from(RATE), self.audio.with_context());
        (frame.round() as u64).clamp(reach.start, reach.end)
    }

    /// Returns the new clip and its first task.
    async fn add(&mut self, like: i64, frames: Range<u64>) -> Result<(i64, i64)> {
        if frames.end < frames.start + SHORTEST_FRAMES
            || audio::seconds(frames.end - frames.start) > MAX_CLIP_SECONDS
        {
            return Err(Error::Invalid(format!(
                "A segment lasts from {} seconds to {} minutes. Put the playhead where the boundary belongs.",
                audio::seconds(SHORTEST_FRAMES),
                MAX_CLIP_SECONDS / 60.0
            )));
        }
        let suffix = name_suffix(&frames, self.audio.channel);
        let clip = segments::add_like(self.db, like, frames, &suffix).await?;
        recognize::hurry(&self.app.db, self.db, clip).await?;
        Ok((
            clip,
            plans::clips_added(&self.app.db, self.db, self.pass.project_id, &[clip]).await?[0],
        ))
    }

    /// Returns false, and changes nothing, if other work rests on the clip.
    async fn retire(&mut self, clip: i64) -> Result<bool> {
        let is_free = segments::lock_if_free(self.db, clip, self.pass.id).await?;
        if is_free {
            segments::mark_replaced(self.db, clip).await?;
            tasks::withdraw(self.db, clip).await?;
        }
        Ok(is_free)
    }

    /// A new clip, with a pass of the annotator's that has this log.
    async fn go_on(&mut self, frames: Range<u64>, events: Vec<Event>) -> Result<Pass> {
        let (_, task) = self.add(self.pass.clip_id, frames).await?;
        let pass = tasks::begin(self.db, task, self.pass.annotator_id).await?;
        if !segments::continue_pass(self.db, self.pass.id, pass).await? {
            return Err(fixed());
        }
        let pass = passes::own(&mut *self.db, pass, self.pass.annotator_id).await?;
        work::append(self.db, &pass, &Revision { base: 0, events }).await?;
        Ok(pass)
    }

    /// The nearest clips on the same channel that lie wholly before and wholly after this one.
    async fn beside(&mut self) -> Result<[Option<Neighbour>; 2]> {
        let Range { start, end } = self.audio.frames;
        let found =
            segments::neighbours(&mut *self.db, self.pass, self.audio.with_context()).await?;
        let (before, rest): (Vec<_>, Vec<_>) = found
            .into_iter()
            .filter(|clip| clip.is_same_channel)
            .partition(|clip| clip.end_frame as u64 <= start);
        let after = rest.into_iter().find(|clip| clip.start_frame as u64 >= end);
        Ok([before.into_iter().max_by_key(|clip| clip.end_frame), after])
    }

    /// Moves a neighbour's near end along with a boundary, so that no speech is lost or doubled.
    async fn drag(&mut self, neighbour: Option<Neighbour>, from: u64, to: u64) -> Result<()> {
        let Some(Neighbour { id, start_frame, end_frame, .. }) = neighbour else { return Ok(()) };
        let (start, end) = (start_frame as u64, end_frame as u64);
        let (adjoins, is_entered, moved) = if start >= from {
            (start == from, to > start, to..end)
        } else {
            (end == from, to < end, start..to)
        };
        if from == to || !adjoins && !is_entered {
            Ok(())
        } else if self.retire(id).await? {
            self.add(id, moved).await.map(drop)
        } else if is_entered {
            Err(Error::invalid(
                "The segment beside this one is being transcribed or is done, so the boundary cannot move into it.",
            ))
        } else {
            self.add(self.pass.clip_id, from.min(to)..from.max(to)).await.map(drop)
        }
    }

    async fn cut(&mut self, recut: Recut, text: &str) -> Result<Pass> {
        let Range { start, end } = self.audio.frames;
        let mut events = passes::events(&mut *self.db, self.pass.id).await?;
        let [before, after] = self.beside().await?;
        if !matches!(recut, Recut::Overlap { .. }) {
            if !self.retire(self.pass.clip_id).await? {
                return Err(fixed());
            }
            passes::set_state(self.db, self.pass.id, State::Replaced, None).await?;
        }
        let frames = match recut {
            Recut::Split { at, caret } => {
                let (kept, rest) = text.split_at(log::bytes(text, caret, caret)?.start);
                let mut second = Vec::new();
                if !rest.trim().is_empty() {
                    edit(&mut second, [(0, 0, rest.trim().into())]);
                    edit(
                        &mut events,
                        [(kept.trim_end().chars().count(), text.chars().count(), String::new())],
                    );
                }
                self.go_on(self.frame(at)..end, second).await?;
                start..self.frame(at)
            }
            Recut::MoveStart { at } => {
                self.drag(before, start, self.frame(at)).await?;
                self.frame(at)..end
            }
            Recut::MoveEnd { at } => {
                self.drag(after, end, self.frame(at)).await?;
                start..self.frame(at)
            }
            Recut::MergeNext => {
                let next = after.ok_or_else(|| {
                    Error::invalid("No segment follows closely enough to merge with.")
                })?;
                let own = passes::open_on(self.db, next.id, self.pass.annotator_id).await?;
                if let Some((pass, more)) = own {
                    passes::set_state(self.db, pass, State::Replaced, None).await?;
                    let length = text.chars().count();
                    edit(
                        &mut events,
                        (!more.is_empty()).then(|| (length, length, format!(" {more}"))),
                    );
                }
                if !self.retire(next.id).await? {
                    return Err(Error::invalid(
                        "The next segment is being transcribed or is done, so it cannot be merged.",
                    ));
                }
                start..next.end_frame as u64
            }
            Recut::Overlap { from, to, speaker } => {
                let (clip, task) =
                    self.add(self.pass.clip_id, self.frame(from)..self.frame(to)).await?;
                segments::set_speaker(&mut *self.db, clip, Some(projects::checked_name(&speaker)?))
                    .await?;
                tasks::begin(self.db, task, self.pass.annotator_id).await?;
                passes::set_state(self.db, self.pass.id, State::Open, None).await?;
                return passes::own(&mut *self.db, self.pass.id, self.pass.annotator_id).await;
            }
        };
        // What was played of the old clip counts from another start.
        let shift = (start as i64 - frames.start as i64) * 1000 / i64::from(RATE);
        for event in &mut events {
            if let Action::Played { from, to } = &mut event.action {
                (*from, *to) = (from.saturating_add_signed(shift), to.saturating_add_signed(shift));
            }
        }
        self.go_on(frames, events).await
    }
}

/// Returns the pass to go on with.
pub async fn recut(app: &App, pass: &Pass, revision: &Revision, recut: Recut) -> Result<Pass> {
    let mut transaction = app.db.begin().await?;
    let draft = work::append_last(&mut transaction, pass, revision).await?;
    if draft.state != State::Open {
        return Err(Error::Conflict);
    }
    if pass.purpose != Purpose::Ordinary {
        return Err(fixed());
    }
    let audio = clips::clip(&mut *transaction, pass.clip_id).await?.audio;
    let next = Cutter { app, db: &mut transaction, pass, audio }.cut(recut, &draft.text).await?;
    transaction.commit().await?;
    Ok(next)
}

/// Counts `phrase` in the annotator's other submissions on the recording: the places, and the
/// segments. With a `replacement`, each of those segments gets a new version.
pub async fn replace(
    app: &App,
    pass: &Pass,
    phrase: &str,
    replacement: Option<&str>,
) -> Result<[usize; 2]> {
    let mut transaction = app.db.begin().await?;
    let (mut places, mut changed) = (0, 0);
    for (other, text) in segments::own_submitted(&mut transaction, pass).await? {
        let found = find(&text, phrase);
        (places, changed) = (places + found.len(), changed + usize::from(!found.is_empty()));
        let Some(replacement) = replacement.filter(|_| !found.is_empty()) else { continue };
        let mut events = passes::events(&mut *transaction, other).await?;
        let base = events.len();
        let place = |span: &Range<usize>| {
            (code_points(&text, span.start), code_points(&text, span.end), replacement.into())
        };
        edit(&mut events, found.iter().rev().map(place));
        passes::set_state(&mut transaction, other, State::Open, None).await?;
        let other = passes::own(&mut *transaction, other, pass.annotator_id).await?;
        let draft = work::append(
            &mut transaction,
            &other,
            &Revision { base, events: events.split_off(base) },
        )
        .await?;
        work::submit_locked(app, &mut transaction, &other, &draft.text).await?;
    }
    transaction.commit().await?;
    Ok([places, changed])
}
