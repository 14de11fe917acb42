//! What goes wrong?

use axum::Form;
use axum::extract::State;
use axum::response::{Redirect, Response};
use copilot::material::{Cause, has_content};
use serde::Deserialize;
use transcript::score::Count;

use super::chart::Chart;
use super::format::{Format, count, counted};
use super::groups::{self, Group, STAGES, UNSCORED, stage_name};
use super::link::Link;
use super::report::Report;
use super::table::{Rows, Table};
use super::view::View;
use crate::App;
use crate::analysis::facts::cause_tag;
use crate::error::Result;
use crate::store::analysis::facts;
use crate::store::analysis::search::{self, Slip};
use crate::store::analysis::totals::{Cut, PROJECT};
use crate::store::settings;
use crate::web::access::{Lead, Member};

/// Confusions are counted in this many of the latest scored submissions.
const SAMPLE: i64 = 15_000;
const SLIPS_LISTED: i64 = 200;
/// An annotator sees a confusion only if it is in so many of their texts that it gives away no
/// clip's reference.
const FEWEST_OWN_TEXTS: i64 = 3;
const NO_WORDS: &str = "(nothing)";

pub async fn slips(view: &View) -> Result<Vec<Slip>> {
    let mut slips = search::slips(&view.app.db, &view.search(), SAMPLE, SLIPS_LISTED).await?;
    slips.retain(|slip| !view.is_own || slip.texts >= FEWEST_OWN_TEXTS);
    Ok(slips)
}

/// The wanted words and the typed ones, unless the slip is a name.
pub fn sides(slip: &str) -> Option<[&str; 2]> {
    let (wanted, typed) = slip.split_once('\t')?;
    Some([wanted, typed].map(|words| if words.is_empty() { NO_WORDS } else { words }))
}

fn counts(view: &View, mut rows: Rows<&Slip>, glossary: Option<&[String]>) -> Table {
    let first = view.kind.stages().start;
    if first < 3 {
        let title = format!("In {} texts", STAGES[first].to_lowercase());
        rows = rows.count(&title, |slip| slip.at_first as f64);
    }
    if view.whole().scored[Count::SCORED] > SAMPLE as f64 {
        rows = rows.note(format!(
            "Counted in the latest {} scored submissions of the period.",
            count(SAMPLE as f64)
        ));
    }
    rows = rows.count("In final texts", |slip| slip.at_last as f64);
    if let Some(glossary) = glossary {
        rows = rows
            .terms(glossary, |slip| slip.slip.split('\t').next().filter(|said| has_content(said)));
    }
    rows.clips(|slip| view.clips_with("slip", &slip.slip))
        .against(view.against())
        .page_rows(10)
        .done()
}

/// With a `glossary`, there are buttons that add to it.
pub fn confusions(view: &View, slips: &[Slip], glossary: Option<&[String]>) -> Table {
    let pairs: Vec<&Slip> = slips.iter().filter(|slip| sides(&slip.slip).is_some()).collect();
    let side =
        |side: usize| move |slip: &&Slip| sides(&slip.slip).unwrap_or_default()[side].to_string();
    let rows = Rows::new("confusions", "Commonest confusions", &pairs)
        .text("Said", side(0))
        .text("Typed", side(1));
    counts(view, rows, glossary)
}

fn names(view: &View, slips: &[Slip], glossary: Option<&[String]>) -> Table {
    let names: Vec<&Slip> = slips.iter().filter(|slip| sides(&slip.slip).is_none()).collect();
    counts(
        view,
        Rows::new("names", "Missed names", &names).text("Name", |name| name.slip.clone()),
        glossary,
    )
}

fn answer(view: &View, causes: &[Group]) -> Vec<String> {
    let errors = |cause: &Group| cause.sums.scored[Count::ERRORS[3]];
    let all: f64 = causes.iter().map(errors).sum();
    let [first, second, ..] = causes else { return vec![UNSCORED.into()] };
    if all == 0.0 {
        return vec!["The final texts have no errors.".into()];
    }
    let share = |cause: &Group| format!("“{}” ({:.0}%)", cause.name, 100.0 * errors(cause) / all);
    let then =
        if errors(second) > 0.0 { format!(", and then {}", share(second)) } else { String::new() };
    let mut answer = vec![format!(
        "The final texts have {}. The commonest cause is {}{then}.",
        counted(all, "error"),
        share(first)
    )];
    let changes = causes.iter().filter(|_| view.kind.has_raw()).filter_map(|cause| {
        let change =
            cause.sums.scored.relative_change(0, 3).filter(|change| change.is_below(0.0))?;
        Some((&cause.name, change))
    });
    if let Some((name, change)) = changes.min_by(|(_, a), (_, b)| a.value.total_cmp(&b.value)) {
        answer.push(format!(
            "Help does most for “{name}”: those errors change by {}.",
            Format::Relative.sentence(change)
        ));
    }
    answer
}

pub async fn page(State(app): State<App>, member: Member, link: Link) -> Result<Response> {
    let view = View::open(app, member, link, PROJECT).await?;
    let (totals, slips, glossary) = tokio::try_join!(
        view.totals(view.of_cut(Cut::Cause)),
        slips(&view),
        facts::glossary(&view.app.db, view.project()),
    )?;
    let group = |(key, sums)| {
        let cause = Cause::ALL[key as usize];
        Group {
            key,
            name: cause.label().into(),
            sums,
            clips: view.clips_with("only", cause_tag(cause)),
        }
    };
    let mut causes: Vec<Group> =
        view.pool_by(&totals, |total| total.key).into_iter().map(group).collect();
    causes.retain(|cause| cause.sums.scored[Count::WORDS] > 0.0);
    causes.sort_by_key(|cause| -cause.sums.scored[Count::ERRORS[3]] as i64);

    let rates = groups::table("causes", "Word error rate by cause", "Cause", &causes)
        .count("Final errors", |cause| cause.sums.scored[Count::ERRORS[3]])
        .stages(&view)
        .chart(Chart::Dots)
        .note("Rules assign the causes (below). A reviewer can correct one on its clip's page.");
    let mut tables = vec![rates.done()];
    if view.kind.stages().len() > 1 {
        let mut effects =
            groups::table("effects", "What each stage does to each cause", "Cause", &causes);
        for stage in view.kind.stages().skip(1) {
            let title = format!("{}, in points", stage_name(view.kind, stage));
            effects = effects
                .figure(&title, Format::Points, |cause| cause.sums.scored.change(stage - 1, stage));
        }
        if view.kind.has_raw() {
            effects = effects.figure("In all, relative", Format::Relative, |cause| {
                cause.sums.scored.relative_change(0, 3)
            });
        }
        tables.push(effects.against(view.against()).done());
    }
    let glossary = view.member.project.role.manages().then_some(&glossary[..]);
    tables.extend([confusions(&view, &slips, glossary), names(&view, &slips, glossary)]);
    let report = Report {
        page: "errors",
        title: "What goes wrong?".into(),
        answer: answer(&view, &causes),
        tables,
        legend: Cause::ALL.map(|cause| (cause.label(), cause.rule())).into(),
        selects: view.selects(),
        ..Report::default()
    };
    view.respond(report).await
}

#[derive(Deserialize)]
pub struct TermForm {
    term: String,
}

pub async fn add_to_glossary(
    State(app): State<App>,
    Lead(lead): Lead,
    link: Link,
    Form(form): Form<TermForm>,
) -> Result<Redirect> {
    settings::add_to_glossary(&app.db, lead.project.id, &form.term).await?;
    Ok(Redirect::to(&link.at(Link::dashboard(lead.project.id, "errors")).to_string()))
}
