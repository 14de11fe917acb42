//! Does the co-pilot help?

use askama::Template;
use axum::Form;
use axum::extract::State;
use axum::response::{Redirect, Response};
use serde::Deserialize;
use transcript::score::{Count, Estimate, Sums};

use super::format::{Format, count, counted};
use super::groups::{self, UNSCORED, pace};
use super::link::Link;
use super::report::Report;
use super::table::{Rows, Table};
use super::view::{ANY, Pooled, View};
use crate::App;
use crate::analysis::facts::trial_tag;
use crate::error::{Error, Result};
use crate::store::analysis::Kind;
use crate::store::analysis::totals::{Cut, PROJECT, Total, Wanted};
use crate::store::analysis::trials::{self, Trial};
use crate::web::access::{Analyst, Lead};

/// Beyond half, the helped tasks would be the smaller group.
const LARGEST_SHARE: i32 = 50;
const HELPED: [Kind; 3] = [Kind::Live, Kind::BlindFirst, Kind::Draft];

/// The tasks of one trial that had one kind of help, and those that were drawn to have none.
struct Arms<'a> {
    trial: &'a Trial,
    kind: Kind,
    helped: Pooled,
    control: Pooled,
}

impl Arms<'_> {
    fn errors(&self) -> Option<Estimate> {
        Some(self.helped.scored.wer(3)?.minus(self.control.scored.wer(3)?))
    }

    fn time(&self) -> Option<Estimate> {
        Some(pace(&self.helped.all)?.minus(pace(&self.control.all)?))
    }
}

fn arms<'a>(view: &View, trials: &'a [Trial], totals: &[Total]) -> Vec<Arms<'a>> {
    let pooled = |trial: &Trial, kind| {
        view.pool(totals.iter().filter(|total| total.key == trial.id && total.kind == kind))
    };
    let both = |(trial, kind)| Arms {
        trial,
        kind,
        helped: pooled(trial, kind),
        control: pooled(trial, Kind::Control),
    };
    let all = trials.iter().flat_map(|trial| HELPED.map(|kind| (trial, kind))).map(both);
    all.filter(|arms| arms.helped.all[Count::SUBMISSIONS] > 0.0).collect()
}

fn trial_tables(view: &View, arms: &[Arms], totals: &[Total]) -> [Table; 2] {
    let start = |id, title| {
        let name = |arms: &Arms| {
            let Trial { percent, started_at, ended_at, .. } = arms.trial;
            let end = ended_at.map_or("now".into(), |end| end.date_naive().to_string());
            format!(
                "{}, {percent}% without, {} to {end}",
                arms.kind.label(),
                started_at.date_naive()
            )
        };
        Rows::new(id, title, arms).text("Trial", name).clips(|arms| {
            Some(view.clips_with("mode", arms.kind.key())?.with("only", trial_tag(arms.trial.id)))
        })
    };
    let control = Kind::Control.key();
    let errors = start("trial", "With and without help, at random: final word error rate")
        .count("Words without", |arms| arms.control.scored[Count::WORDS])
        .opens("mode", control)
        .figure("Without help", Format::Percent, |arms| arms.control.scored.wer(3))
        .opens("mode", control)
        .count("Words with", |arms| arms.helped.scored[Count::WORDS])
        .figure("With help", Format::Percent, |arms| arms.helped.scored.wer(3))
        .figure("Difference in points", Format::Points, Arms::errors)
        .opens("mode", ANY)
        .against(format!("Both groups, {}", view.references(totals)));
    let time =
        start("trial-speed", "With and without help, at random: minutes for a minute of audio")
            .count("Tasks without", |arms| arms.control.all[Count::SUBMISSIONS])
            .opens("mode", control)
            .figure("Without help", Format::Measure(2), |arms| pace(&arms.control.all))
            .opens("mode", control)
            .count("Tasks with", |arms| arms.helped.all[Count::SUBMISSIONS])
            .figure("With help", Format::Measure(2), |arms| pace(&arms.helped.all))
            .figure("Difference", Format::Difference(2), Arms::time)
            .opens("mode", ANY);
    [errors.done(), time.done()]
}

/// A title, its figure, what that is a share of, and the submissions that it opens.
type Share = (&'static str, Option<Estimate>, (Count, &'static str), &'static str);

fn shares(view: &View, id: &'static str, title: &str, sums: &Sums, shares: Vec<Share>) -> Table {
    let shares: Vec<Share> =
        shares.into_iter().filter(|(_, figure, ..)| figure.is_some()).collect();
    Rows::new(id, title, &shares)
        .text("Measure", |(title, ..)| *title)
        .figure("Share", Format::Percent, |(_, figure, ..)| *figure)
        .text("Of", |&(.., (whole, noun), _)| counted(sums[whole], noun))
        .clips(|(.., tag)| view.clips_with("only", tag))
        .against(view.against())
        .done()
}

fn effects(view: &View, sums: &Sums) -> [Table; 2] {
    let of_texts = |title, part, whole, tag| (title, sums.share(part, whole), (whole, "text"), tag);
    let texts = vec![
        of_texts("Texts that ended with fewer errors", Count::IMPROVED, Count::SCORED, "improved"),
        of_texts("Texts that ended with more errors", Count::WORSENED, Count::SCORED, "worsened"),
        of_texts("Texts that were right before help", Count::RIGHT, Count::SCORED, "right"),
        of_texts("Right texts that ended wrong", Count::SPOILED, Count::RIGHT, "spoiled"),
        (
            "Final word error rate of the right texts",
            sums.harm(),
            (Count::RIGHT_WORDS, "word"),
            "spoiled",
        ),
    ];
    let highlights = vec![
        (
            "Precision: highlighted words that were wrong, or beside missing words",
            sums.precision(),
            (Count::FLAGGED, "word"),
            "highlighted",
        ),
        (
            "Recall: wrong places that had a highlight",
            sums.recall(),
            (Count::WRONG_PLACES, "place"),
            "errors",
        ),
    ];
    [
        shares(view, "harm", "Good and harm, text by text", sums, texts),
        shares(view, "highlights", "Highlights on this project", sums, highlights),
    ]
}

fn verdict(change: Estimate) -> &'static str {
    match change.interval {
        None => "It is too early to say.",
        _ if change.is_below(0.0) => "Yes.",
        _ if change.is_above(0.0) => "No, it does harm.",
        _ => "No effect can be seen so far.",
    }
}

fn answer(view: &View, sums: &Sums, newest: Option<&Arms>) -> Vec<String> {
    let mut answer = Vec::new();
    match (sums.change(0, 3), sums.wer(0).zip(sums.wer(3))) {
        (Some(change), Some((raw, last))) if view.kind.has_raw() => {
            let [raw, last] = [raw, last].map(|wer| Format::Percent.short(wer.value));
            answer.push(format!(
                "{} The word error rate goes from {raw} raw to {last} final, a change of {}. Of {} right before help, {} ended wrong.",
                verdict(change),
                Format::Points.sentence(change),
                counted(sums[Count::RIGHT], "text"),
                count(sums[Count::SPOILED]),
            ));
        }
        (Some(_), _) => {
            answer.push(format!("“{}” has no raw text to compare with.", view.kind.label()))
        }
        (None, _) => answer.push(UNSCORED.into()),
    }
    let found = |what: &str, format: Format, figure: Option<Estimate>| {
        figure.map(|figure| format!("{what} by {}", format.sentence(figure)))
    };
    let findings = newest.into_iter().flat_map(|arms| {
        [
            found("the word error rate", Format::Points, arms.errors()),
            found("the minutes for a minute of audio", Format::Difference(2), arms.time()),
        ]
    });
    match &findings.flatten().collect::<Vec<_>>()[..] {
        [] if view.kind == Kind::Live => answer.push(
            "With live help, the raw text is only an estimate. For a true control, run a share of tasks without help (below).".into(),
        ),
        [] => {}
        findings => answer.push(format!("Against tasks drawn to run without it, help changes {}.", findings.join(", and "))),
    }
    answer
}

#[derive(Template)]
#[template(path = "dashboard/control.html")]
struct ControlSection {
    page: Link,
    percent: i32,
    is_lead: bool,
}

pub async fn page(
    State(app): State<App>,
    Analyst(member): Analyst,
    link: Link,
) -> Result<Response> {
    let view = View::open(app, member, link, PROJECT).await?;
    let kinds = &[&HELPED[..], &[Kind::Control]].concat();
    let (trials, totals) = tokio::try_join!(
        trials::all(&view.app.db, view.project()),
        view.totals(Wanted { kinds, ..view.of_cut(Cut::Trial) }),
    )?;
    let (sums, arms) = (view.whole().scored, arms(&view, &trials, &totals));
    let mut tables = vec![groups::by_stage(&view)];
    tables.extend(effects(&view, &sums).into_iter().filter(|_| view.kind.has_raw()));
    tables.extend(trial_tables(&view, &arms, &totals));
    let form = ControlSection {
        page: Link::dashboard(view.project(), "copilot"),
        percent: trials
            .iter()
            .find(|trial| trial.ended_at.is_none())
            .map_or(0, |trial| trial.percent),
        is_lead: view.member.project.role.manages(),
    };
    let report = Report {
        page: "copilot",
        title: "Does the co-pilot help?".into(),
        answer: answer(&view, &sums, arms.first()),
        tables,
        selects: view.selects(),
        form: form.render().map_err(anyhow::Error::from)?,
        ..Report::default()
    };
    view.respond(report).await
}

#[derive(Deserialize)]
pub struct ShareForm {
    percent: String,
}

pub async fn set_share(
    State(app): State<App>,
    Lead(lead): Lead,
    Form(form): Form<ShareForm>,
) -> Result<Redirect> {
    let percent = form.percent.trim().parse().ok().filter(|n| (0..=LARGEST_SHARE).contains(n));
    let refusal =
        || Error::Invalid(format!("The share is a whole number from 0 to {LARGEST_SHARE}."));
    trials::set_share(&app.db, lead.project.id, percent.ok_or_else(refusal)?).await?;
    Ok(Redirect::to(&format!("{}#control", Link::dashboard(lead.project.id, "copilot"))))
}
