//! Correcting a draft: the one kind of pass in which the annotator sees the recogniser's text.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};
use transcript::token::code_points;

use super::help::checked;
use crate::App;
use crate::error::{Error, Result};
use crate::help::wire::SpanJson;
use crate::store::clips::{self, Clip};
use crate::store::passes::Pass;
use crate::store::projects::Mode;
use crate::store::settings::{self, DraftSource};
use crate::web::access::OwnPass;

async fn clip(app: &App, pass: &Pass) -> Result<Clip> {
    if pass.mode == Mode::Draft {
        clips::clip(&app.db, pass.clip_id).await
    } else {
        Err(Error::Forbidden)
    }
}

/// The text to start from, or null while the recogniser has yet to hear the clip.
pub async fn start(State(app): State<App>, OwnPass(pass): OwnPass) -> Result<Json<Value>> {
    let clip = clip(&app, &pass).await?;
    if settings::get(&app.db, pass.project_id).await?.draft_source == DraftSource::Imported
        && let Some(imported) =
            clips::imported_text(&app.db, clip.id).await?.or(clip.recognizer_text.clone())
    {
        return Ok(Json(json!({ "text": imported })));
    }
    if clip.recognizer.is_none() && !clip.recognition_failed {
        return Ok(Json(json!({ "text": null })));
    }
    let assistant = app.assistant(&clip).await?;
    let heard = assistant.context().hearing.text().unwrap_or("");
    Ok(Json(json!({ "text": assistant.guide.conform("", heard, "") })))
}

#[derive(Deserialize)]
pub struct VisitRequest {
    text: String,
    confirmed: Vec<SpanJson>,
    /// The correction just made, if any.
    edited: Option<SpanJson>,
}

/// What decoding again changes after a correction; failing that, the word to visit next.
pub async fn visit(
    State(app): State<App>,
    OwnPass(pass): OwnPass,
    Json(request): Json<VisitRequest>,
) -> Result<Json<Value>> {
    let (clip, VisitRequest { text, confirmed, edited }) = (clip(&app, &pass).await?, request);
    checked(&text)?;
    let confirmed = confirmed
        .iter()
        .take(text.len() + 1)
        .map(|span| span.bytes(&text))
        .collect::<Result<Vec<_>>>()?;
    let edited = edited.map(|span| span.bytes(&text)).transpose()?;
    let (assistant, (order, collection)) =
        tokio::try_join!(app.assistant(&clip), app.help.languages.visiting(&app, &clip))?;
    let visit = move || {
        let (copilot, context, guide) = (&assistant.copilot, assistant.context(), &assistant.guide);
        let plain = guide.for_models(&text);
        if let Some(edited) = edited {
            let changes = copilot.redecode(&plain, &confirmed, edited, &context)?.into_iter().map(|change| {
                let (before, after) = (&text[..change.span.start], &text[change.span.end..]);
                let [start, end] = [change.span.start, change.span.end].map(|byte| code_points(&text, byte));
                json!({ "start": start, "end": end, "text": guide.conform(before, &change.text, after) })
            });
            return Ok(json!({ "changes": changes.collect::<Vec<_>>() }));
        }
        let visits = copilot.visits(&plain, &confirmed, order, &collection, &context)?;
        Ok(
            json!({ "left": visits.len(), "next": SpanJson::all(&text, visits.into_iter().take(1)).first() }),
        )
    };
    app.help.threads.interactive(visit).await.map(Json)
}
