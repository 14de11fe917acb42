//! Who did how much?

use std::collections::HashMap;

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{Redirect, Response};
use chrono::Utc;
use serde::Deserialize;
use transcript::score::{Count, Sums};

use super::chart::Chart;
use super::format::{Format, counted};
use super::groups::pace;
use super::link::Link;
use super::people::{EVERYONE, page_of};
use super::report::{Figure, Report};
use super::table::Rows;
use super::view::{self, ANY, View};
use crate::App;
use crate::error::{Error, Result};
use crate::store::analysis::periods::{self, Frozen, Ledger};
use crate::store::analysis::totals::PROJECT;
use crate::store::analysis::{Kind, Period, facts};
use crate::web::access::{Analyst, Lead};
use crate::web::page::moment;

const MINUTE_MS: f64 = 60e3;

#[derive(Default)]
struct Done {
    /// In every kind of work.
    all: Sums,
    /// In the chosen kind, against the chosen reference.
    scored: Sums,
    reworked: f64,
    reopened_ms: f64,
}

impl Done {
    fn accepted_minutes(&self) -> f64 {
        (self.all[Count::AUDIO_MS] - self.reopened_ms).max(0.0) / MINUTE_MS
    }
}

/// By person, with everyone together as 0.
fn tally(view: &View, ledger: &Ledger) -> HashMap<i64, Done> {
    let mut people: HashMap<i64, Done> = HashMap::from([(0, Done::default())]);
    for total in ledger.totals.iter().filter(|total| Kind::WORKED.contains(&total.kind)) {
        for key in [0, total.key] {
            let done = people.entry(key).or_default();
            done.all.add(&total.sums, 1.0);
            if total.kind == Kind::Rework {
                done.reworked += total.sums[Count::SUBMISSIONS];
            }
            if total.kind == view.kind && view.bases.contains(&total.basis) {
                done.scored.add(&total.sums, 1.0);
            }
        }
    }
    for (&person, &milliseconds) in &ledger.reopened_ms {
        if people.contains_key(&person) {
            for key in [0, person] {
                people.entry(key).or_default().reopened_ms += milliseconds as f64;
            }
        }
    }
    people
}

async fn live(view: &View, people: Option<&[i64]>) -> Result<Ledger> {
    periods::ledger(&mut *view.app.db.acquire().await?, view.project(), view.period, people).await
}

/// For a person's own page.
pub async fn accepted(view: &View, person: i64) -> Result<Figure> {
    let done = tally(view, &live(view, Some(&[person])).await?).remove(&0).unwrap_or_default();
    let [audio, active] = [done.accepted_minutes(), done.all[Count::ACTIVE_MS] / MINUTE_MS]
        .map(|minutes| format!("{} min", Format::Number(1).short(minutes)));
    Ok(Figure {
        label: "Accepted audio",
        value: audio,
        note: format!("in {active} of work, in any mode"),
    })
}

#[derive(Template)]
#[template(path = "dashboard/freeze.html")]
struct FreezeSection<'a> {
    page: Link,
    link: &'a Link,
    frozen: &'a [Frozen],
    is_lead: bool,
}

fn link_to(project: i64, period: Period) -> Link {
    Link::dashboard(project, "work").with("from", period.first).with("to", period.last)
}

pub async fn page(
    State(app): State<App>,
    Analyst(member): Analyst,
    link: Link,
) -> Result<Response> {
    let view = View::open(app, member, link, PROJECT).await?;
    let (db, project) = (&view.app.db, view.project());
    let (mut ledger, frozen, names) = tokio::try_join!(
        live(&view, None),
        periods::frozen(db, project),
        facts::people(db, project)
    )?;
    let now = tally(&view, &ledger);
    let this = frozen.iter().find(|frozen| frozen.period() == view.period);
    if let Some(this) = this {
        ledger = periods::frozen_ledger(db, this.id).await?;
    }
    let mut people = tally(&view, &ledger);
    for &person in now.keys() {
        people.entry(person).or_default();
    }
    let mut people: Vec<(i64, Done)> = people.into_iter().collect();
    people.sort_by(|(a, one), (b, other)| {
        other.accepted_minutes().total_cmp(&one.accepted_minutes()).then(a.cmp(b))
    });

    let mut rows = Rows::new("work", "Work by annotator, in every mode", &people)
        .text("Annotator", |(key, _)| names.get(key).map_or(EVERYONE, String::as_str))
        .count("Submitted", |(_, done)| done.all[Count::SUBMISSIONS] - done.reworked)
        .count("Reworked", |(_, done)| done.reworked)
        .opens("mode", Kind::Rework.key())
        .number("Accepted audio minutes", 1, |(_, done)| Some(done.accepted_minutes()))
        .charted()
        .chart(Chart::Dots)
        .number("Minutes open again", 1, |(_, done)| Some(done.reopened_ms / MINUTE_MS));
    if this.is_some() {
        rows = rows.number("Minutes accepted since freezing", 1, |(key, done)| {
            Some(now.get(key).map_or(0.0, Done::accepted_minutes) - done.accepted_minutes())
        });
    }
    let scored = ledger.totals.iter().filter(|total| total.kind == view.kind);
    let list = view.clips_with("mode", ANY).map(|list| list.with("reference", ANY));
    let rows = rows
        .number("Active minutes", 1, |(_, done)| Some(done.all[Count::ACTIVE_MS] / MINUTE_MS))
        .figure("Minutes for a minute of audio", Format::Measure(1), |(_, done)| pace(&done.all))
        .count("Words", |(_, done)| done.scored[Count::WORDS])
        .opens("mode", view.kind.key())
        .figure("Final word error rate", Format::Percent, |(_, done)| done.scored.wer(3))
        .opens("mode", view.kind.key())
        .pages(|(key, _)| page_of(&view, *key))
        .clips(|(key, _)| Some(list.clone()?.with("person", if *key == 0 { String::new() } else { key.to_string() })))
        .against(format!("Error rates: {}, {}", view.kind.label(), view.references(scored)))
        .note("A clip's audio counts once for each person, on the day (UTC) of their first submission, unless it is open again for rework. Active time includes rework.")
        .with_total();

    let (number, everyone) = (Format::Number(1), &people[0].1);
    let form = FreezeSection {
        page: Link::dashboard(project, "work"),
        link: &view.link,
        frozen: &frozen,
        is_lead: view.member.project.role.manages(),
    };
    let report = Report {
        page: "work",
        title: "Who did how much?".into(),
        answer: vec![format!(
            "{} had {} minutes of audio accepted, in {} hours of active time.",
            counted((people.len() - 1) as f64, "annotator"),
            number.short(everyone.accepted_minutes()),
            number.short(everyone.all[Count::ACTIVE_MS] / MINUTE_MS / 60.0),
        )],
        notice: this.map(|this| {
            let (by, at) = (&this.frozen_by, moment(&this.frozen_at));
            format!("Frozen by {by} on {at}. Later references, style rules and reviews do not change this table.")
        }),
        tables: vec![rows.done()],
        selects: view.selects(),
        form: form.render().map_err(anyhow::Error::from)?,
        ..Report::default()
    };
    view.respond(report).await
}

#[derive(Deserialize)]
pub struct FreezeForm {
    from: String,
    to: String,
}

pub async fn freeze(
    State(app): State<App>,
    Lead(lead): Lead,
    Form(form): Form<FreezeForm>,
) -> Result<Redirect> {
    let project = lead.project.id;
    let period =
        view::period(&Link::to(String::new()).with("from", &form.from).with("to", &form.to))?;
    if form.from.is_empty() || period.last > Utc::now().date_naive() {
        return Err(Error::invalid(
            "A frozen period has a first and a last day, and ends today at the latest.",
        ));
    }
    if !crate::analysis::catch_up(&app, project).await? {
        return Err(Error::invalid(
            "Scores are being worked out again. Freeze the period when that is done.",
        ));
    }
    periods::freeze(&app.db, project, period, lead.user.id).await?;
    Ok(Redirect::to(&link_to(project, period).to_string()))
}

pub async fn thaw(
    State(app): State<App>,
    _: Lead,
    Path((project, period)): Path<(i64, i64)>,
) -> Result<Redirect> {
    periods::thaw(&app.db, project, period).await?;
    Ok(Redirect::to(&Link::dashboard(project, "work").to_string()))
}
