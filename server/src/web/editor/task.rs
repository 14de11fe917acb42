//! Gives the editor its tasks, and takes its work.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::jobs::recognize;
use crate::store::passes::{self, Pass, Report};
use crate::store::{clips, comments, segments, settings, submissions, tasks};
use crate::web::access::{OwnPass, Transcriber};
use crate::work::{self, Revision};
use crate::{App, plans};

pub async fn task(app: &App, pass: &Pass) -> Result<Value> {
    let (clip, events, guide, comments, submitted, speakers, variants) = tokio::try_join!(
        clips::clip(&app.db, pass.clip_id),
        passes::events(&app.db, pass.id),
        settings::guide(&app.db, pass.project_id),
        comments::on_pass(&app.db, pass.id),
        submissions::latest_text(&app.db, pass.id),
        segments::speakers(&app.db, pass.clip_id),
        plans::variants(app, pass),
    )?;
    let (audio, context) = (&clip.audio, clip.audio.with_context());
    let seconds = |frame: u64| audio::seconds(frame) - audio::seconds(audio.frames.start);
    let mut neighbours = Vec::new();
    if context != audio.frames {
        for other in segments::neighbours(&app.db, pass, context.clone()).await? {
            let [from, to] =
                [other.start_frame, other.end_frame].map(|frame| seconds(frame as u64));
            neighbours.push(
                json!({ "from": from, "to": to, "speaker": other.speaker, "text": other.own_text }),
            );
        }
    }
    Ok(json!({
        "pass": pass.id,
        "started": pass.started_at,
        "isOpen": pass.state == passes::State::Open,
        "isRework": submitted.is_some(),
        "mode": pass.mode,
        "events": events,
        "comments": comments,
        "variants": variants,
        "clip": clip.id,
        "name": clip.name,
        "seconds": seconds(audio.frames.end),
        "offset": audio::seconds(audio.frames.start),
        "context": { "from": seconds(context.start), "to": seconds(context.end) },
        "neighbours": neighbours,
        "channels": audio.channels,
        "channel": audio.channel,
        "speaker": speakers.own,
        "speakers": speakers.in_recording,
        "style": { "language": guide.language, "gap": guide.gap, "unclear": guide.unclear, "tags": guide.tags },
    }))
}

/// The annotator's task, or why there is none.
async fn next_task(app: &App, project: i64, annotator: i64) -> Result<Value> {
    let Some(pass) = work::next(app, project, annotator).await? else {
        let (reserved, reason) = tokio::try_join!(
            tasks::any_reserved(&app.db, project, annotator),
            plans::why_idle(app, project, annotator)
        )?;
        return Ok(json!({ "task": null, "reserved": reserved, "reason": reason }));
    };
    Ok(json!({ "task": task(app, &pass).await? }))
}

pub async fn next(State(app): State<App>, Transcriber(member): Transcriber) -> Result<Json<Value>> {
    next_task(&app, member.project.id, member.user.id).await.map(Json)
}

pub async fn show(State(app): State<App>, OwnPass(pass): OwnPass) -> Result<Json<Value>> {
    task(&app, &pass).await.map(Json)
}

pub async fn reopen(
    State(app): State<App>,
    Transcriber(member): Transcriber,
) -> Result<Json<Value>> {
    let pass = passes::reopen_last(&app.db, member.project.id, member.user.id).await?;
    let pass = pass
        .ok_or_else(|| Error::invalid("You have no submission here that can still be changed."))?;
    Ok(Json(
        json!({ "task": task(&app, &passes::own(&app.db, pass, member.user.id).await?).await? }),
    ))
}

/// The clip that will likely follow this one, for the editor to load ahead.
pub async fn upcoming(State(app): State<App>, OwnPass(pass): OwnPass) -> Result<Json<Value>> {
    // Otherwise an old pass could be used to hear clip after clip.
    if pass.state != passes::State::Open {
        return Ok(Json(Value::Null));
    }
    let Some(clip) =
        tasks::promise(&app.db, pass.project_id, pass.annotator_id, pass.clip_id).await?
    else {
        return Ok(Json(Value::Null));
    };
    let clip = clips::clip(&app.db, clip).await?;
    if clip.recognizer.is_none() && !clip.recognition_failed {
        recognize::hurry_once(&app, clip.id).await?;
    }
    Ok(Json(json!({ "clip": clip.id, "seconds": audio::seconds(clip.audio.length()) })))
}

pub async fn save(
    State(app): State<App>,
    OwnPass(pass): OwnPass,
    Json(revision): Json<Revision>,
) -> Result<Json<Value>> {
    work::save(&app, &pass, &revision).await?;
    Ok(Json(json!({})))
}

pub async fn submit(
    State(app): State<App>,
    OwnPass(pass): OwnPass,
    Json(revision): Json<Revision>,
) -> Result<Json<Value>> {
    work::submit(&app, &pass, &revision).await?;
    let mut next = next_task(&app, pass.project_id, pass.annotator_id).await?;
    next["feedback"] = json!(plans::feedback(&app, &pass).await?);
    Ok(Json(next))
}

#[derive(Deserialize)]
pub struct Skip {
    #[serde(flatten)]
    revision: Revision,
    report: Option<Report>,
}

pub async fn skip(
    State(app): State<App>,
    OwnPass(pass): OwnPass,
    Json(skip): Json<Skip>,
) -> Result<Json<Value>> {
    work::skip(&app, &pass, &skip.revision, skip.report).await?;
    next_task(&app, pass.project_id, pass.annotator_id).await.map(Json)
}

#[derive(Deserialize)]
pub struct NewComment {
    text: String,
}

pub async fn comment(
    State(app): State<App>,
    OwnPass(pass): OwnPass,
    Json(comment): Json<NewComment>,
) -> Result<Json<Value>> {
    comments::add(&app.db, pass.id, pass.annotator_id, &comment.text).await?;
    Ok(Json(json!(comments::on_pass(&app.db, pass.id).await?)))
}
