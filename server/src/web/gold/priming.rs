//! Whether help bends transcripts towards a recogniser: its WER against aided and unaided references.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;
use axum::routing::get;
use transcript::guide::Guide;
use transcript::score::{Errors, Reference};

use crate::App;
use crate::error::Result;
use crate::store::references::{self, Compared};
use crate::store::settings;
use crate::web::access::Analyst;
use crate::web::page::{self, Frame, render};

const LATEST_REFERENCES: i64 = 1_000;

pub fn router() -> Router<App> {
    Router::new().route("/projects/{project}/priming", get(show))
}

struct Figure {
    clips: usize,
    errors: Errors,
}

impl Figure {
    /// Of a recogniser's texts, each against the text beside it.
    fn of<'a>(guide: &Guide, pairs: impl Iterator<Item = (&'a Compared, Reference)>) -> Self {
        let errors: Vec<Errors> =
            pairs.map(|(row, reference)| guide.compare(&reference, &row.heard).errors()).collect();
        Self { clips: errors.len(), errors: errors.into_iter().sum() }
    }

    fn wer(&self) -> String {
        page::percent(self.errors.rate().map(|rate| 100.0 * rate))
    }
}

/// Each pair is unaided, then aided.
struct Recognizer {
    name: String,
    same_clips: [Figure; 2],
    all: [Figure; 2],
}

impl Recognizer {
    fn of<'a>(guide: &Guide, rows: &'a [Compared]) -> Self {
        let made = |row: &'a Compared| {
            (row, Reference::stored(&row.reference, row.alternatives.as_deref()))
        };
        let with = |is_aided| rows.iter().filter(move |row| row.is_aided == is_aided);
        let paired =
            with(false).filter_map(|row| Some((row, Reference::plain(row.aided_text.as_ref()?))));
        Self {
            name: rows[0].recognizer.clone(),
            same_clips: [
                Figure::of(guide, paired.clone().map(|(row, _)| made(row))),
                Figure::of(guide, paired),
            ],
            all: [false, true].map(|is_aided| Figure::of(guide, with(is_aided).map(made))),
        }
    }

    fn shift(&self) -> String {
        let [unaided, aided] = self.same_clips.each_ref().map(|figure| figure.errors.rate());
        aided.zip(unaided).map_or("–".into(), |(aided, unaided)| {
            format!("{:+.2} points", 100.0 * (aided - unaided))
        })
    }
}

#[derive(Template)]
#[template(path = "gold/priming.html")]
struct PrimingPage {
    frame: Frame,
    project: i64,
    is_lead: bool,
    recognizers: Vec<Recognizer>,
}

async fn show(State(app): State<App>, Analyst(member): Analyst) -> Result<Response> {
    let (project, is_lead) = (member.project.id, member.project.role.manages());
    let rows = references::compared(&app.db, project, LATEST_REFERENCES).await?;
    let guide = settings::guide(&app.db, project).await?;
    let score = move || {
        rows.chunk_by(|a, b| a.recognizer == b.recognizer)
            .map(|rows| Recognizer::of(&guide, rows))
            .collect()
    };
    let recognizers = tokio::task::spawn_blocking(score).await.map_err(anyhow::Error::from)?;
    render(PrimingPage { frame: member.frame("plan"), project, is_lead, recognizers })
}
