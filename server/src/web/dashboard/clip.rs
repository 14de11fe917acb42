//! One clip: its audio, and each submission's stages aligned with the reference.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{Redirect, Response};
use copilot::material::Cause;
use copilot::timing::word_times;
use recognizer::Evidence;
use serde::Deserialize;
use transcript::align::Step;
use transcript::guide::Guide;
use transcript::score::{Errors, grid};

use super::format::{Format, NOTHING};
use super::groups::stage_name;
use super::link::Link;
use super::report::Tab;
use super::view::View;
use crate::App;
use crate::analysis::scoring::Scored;
use crate::error::{Error, Result};
use crate::store::analysis::Basis;
use crate::store::analysis::totals::PROJECT;
use crate::store::analysis::work::{self, Correction, Work, WorkedClip};
use crate::store::{clips, reviews, settings};
use crate::web::access::{Member, Reviewer};
use crate::web::page::{Frame, render};

/// An alignment is cut into lines of about this many letters.
const LINE_LETTERS: usize = 110;

/// One word of the reference, or a place between two, with what each stage has there.
struct Place {
    wanted: String,
    seconds: Option<f32>,
    /// The kind of each stage's error, if it has one, and its word.
    typed: Vec<(&'static str, String)>,
}

struct Stage {
    name: &'static str,
    text: String,
    errors: Option<Errors>,
}

struct Shown {
    id: i64,
    annotator: String,
    about: String,
    stages: Vec<Stage>,
    lines: Vec<Vec<Place>>,
}

struct Explained {
    wanted: String,
    typed: String,
    cause: Cause,
    is_corrected: bool,
}

#[derive(Template)]
#[template(path = "dashboard/clip.html")]
struct ClipPage {
    frame: Frame,
    tabs: Vec<Tab>,
    link: Link,
    name: String,
    clip: WorkedClip,
    submissions: Vec<Shown>,
    mistakes: Vec<Explained>,
    may_correct: bool,
}

fn rate(errors: &Errors) -> String {
    errors.rate().map_or(NOTHING.into(), |rate| Format::Percent.short(rate))
}

fn lines(work: &Work, scored: &Scored, evidence: Option<&Evidence>) -> Vec<Vec<Place>> {
    let (stages, last) = (&scored.stages[work.kind.stages()], &scored.stages[3]);
    let times = evidence.map(|evidence| word_times(&last.reference, evidence)).unwrap_or_default();
    let (mut lines, mut letters) = (vec![Vec::new()], 0);
    for column in grid(stages) {
        let typed = column.steps.iter().zip(stages).map(|(step, stage)| match *step {
            Some(Step::Match(word, _)) => ("", stage.typed[word].text.clone()),
            Some(Step::Substitute(word, _)) => ("substituted", stage.typed[word].text.clone()),
            Some(Step::Extra(word)) => ("inserted", stage.typed[word].text.clone()),
            Some(Step::Missing(_)) => ("deleted", "—".into()),
            None => ("", String::new()),
        });
        let wanted = column.wanted.map(|word| &last.wanted[word]);
        let time =
            wanted.and_then(|unit| times.iter().find(|time| time.span.end > unit.span.start));
        let place = Place {
            wanted: wanted.map(|unit| unit.text.clone()).unwrap_or_default(),
            seconds: time.map(|time| time.seconds.start),
            typed: typed.collect(),
        };
        let words = place.typed.iter().map(|(_, word)| word).chain([&place.wanted]);
        let width = 2 + words.map(|word| word.chars().count()).max().unwrap_or(0);
        letters += width;
        if letters > LINE_LETTERS {
            lines.push(Vec::new());
            letters = width;
        }
        lines.last_mut().expect("there is a first line").push(place);
    }
    lines.retain(|line| !line.is_empty());
    lines
}

/// Each submission, and each different mistake among them.
fn explain(
    clip: &WorkedClip,
    guide: &Guide,
    evidence: Option<&Evidence>,
) -> (Vec<Shown>, Vec<Explained>) {
    let (mut submissions, mut mistakes) = (Vec::new(), Vec::<Explained>::new());
    for work in &clip.work {
        let scored = clip.score(work, guide);
        let stage = |stage: usize| Stage {
            name: stage_name(work.kind, stage),
            text: work.texts[stage].clone(),
            errors: scored.as_ref().map(|scored| scored.errors()[stage]),
        };
        let against = (scored.as_ref())
            .map_or("not scored".into(), |scored| format!("against {}", scored.basis.label()));
        submissions.push(Shown {
            id: work.submission_id,
            annotator: work.annotator.clone(),
            about: format!("{}, {}, {against}", work.kind.label(), work.day),
            stages: work.kind.stages().map(stage).collect(),
            lines: scored.as_ref().map(|scored| lines(work, scored, evidence)).unwrap_or_default(),
        });
        let stages = scored.iter().flat_map(|scored| &scored.stages[work.kind.stages()]);
        for mistake in stages.flat_map(|stage| stage.mistakes()) {
            if !mistakes
                .iter()
                .any(|known| known.wanted == mistake.wanted && known.typed == mistake.typed)
            {
                let cause = clip.cause(&mistake, guide);
                let is_corrected = cause != Cause::of(&mistake, guide);
                mistakes.push(Explained {
                    wanted: mistake.wanted,
                    typed: mistake.typed,
                    cause,
                    is_corrected,
                });
            }
        }
    }
    (submissions, mistakes)
}

async fn load(
    view: &View,
    id: i64,
    evidence: Option<recognizer::Posteriors>,
) -> Result<(WorkedClip, Vec<Shown>, Vec<Explained>)> {
    let guide = settings::guide(&view.app.db, view.project()).await?;
    let clip =
        work::on_clips(&mut *view.app.db.acquire().await?, view.project(), &[id]).await?.pop();
    let clip = clip.ok_or(Error::NotFound)?;
    if !view.may_see(clip.reference.as_ref().map_or(Basis::Unscored, |reference| reference.basis)) {
        return Err(Error::Forbidden);
    }
    let explain = move || {
        let (submissions, mistakes) = explain(&clip, &guide, evidence.map(Evidence::new).as_ref());
        (clip, submissions, mistakes)
    };
    Ok(tokio::task::spawn_blocking(explain).await.map_err(anyhow::Error::from)?)
}

pub async fn page(
    State(app): State<App>,
    member: Member,
    Path((_, id)): Path<(i64, i64)>,
    link: Link,
) -> Result<Response> {
    let view = View::open(app, member, link, PROJECT).await?;
    let heard = clips::clip(&view.app.db, id).await?;
    let (clip, submissions, mistakes) =
        load(&view, id, view.app.objects.clip_evidence(&heard).await?).await?;
    if !view.member.project.role.analyzes() {
        // As on the review screen, whoever has seen the others' texts can no longer judge blind.
        let (mut db, reviewer) = (view.app.db.acquire().await?, view.member.user.id);
        if reviews::access(&mut db, id, reviewer).await?.has_open_pass {
            return Err(Error::invalid("Finish your own pass over this clip first."));
        }
        reviews::visit(&mut db, id, reviewer).await?;
    }
    render(ClipPage {
        frame: view.frame(),
        tabs: view.tabs("clips"),
        name: heard.name,
        clip,
        submissions,
        mistakes,
        may_correct: view.member.project.role.reviews(),
        link: view.link,
    })
}

#[derive(Deserialize)]
pub struct CauseForm {
    wanted: String,
    typed: String,
    cause: String,
}

pub async fn correct_cause(
    State(app): State<App>,
    Reviewer(member): Reviewer,
    Path((_, id)): Path<(i64, i64)>,
    link: Link,
    Form(CauseForm { wanted, typed, cause }): Form<CauseForm>,
) -> Result<Redirect> {
    let view = View::open(app, member, link, PROJECT).await?;
    let (.., mistakes) = load(&view, id, None).await?;
    if !mistakes.iter().any(|mistake| mistake.wanted == wanted && mistake.typed == typed) {
        return Err(Error::invalid(
            "The clip has no such mistake. Its reference may have changed.",
        ));
    }
    let cause = Cause::ALL.into_iter().find(|known| known.label() == cause);
    let cause = cause.ok_or_else(|| Error::invalid("There is no such cause."))?;
    let mut transaction = view.app.db.begin().await?;
    work::correct_cause(
        &mut transaction,
        id,
        view.member.user.id,
        &Correction { wanted, typed, cause },
    )
    .await?;
    crate::analysis::clips_changed(&view.app.db, &mut transaction, &[id]).await?;
    transaction.commit().await?;
    Ok(Redirect::to(&format!("{}#causes", view.link)))
}
