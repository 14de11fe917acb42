//! The submissions behind a figure.

use axum::extract::State;
use axum::response::Response;
use copilot::material::Cause;
use transcript::score::{Count, Counts};

use super::errors::sides;
use super::groups::STAGES;
use super::link::Link;
use super::report::{Report, Select};
use super::table::Rows;
use super::view::{ANY, View};
use crate::App;
use crate::analysis::facts::{TAGS, cause_tag};
use crate::error::{Error, Result};
use crate::store::analysis::search::{self, Found, Search};
use crate::store::analysis::totals::{Cut, PROJECT};
use crate::store::analysis::{Basis, facts};
use crate::web::access::Member;

const PAGE_ROWS: i64 = 50;
/// A download holds this many. The export has them all.
const CSV_ROWS: i64 = 10_000;

/// The filters that have no field of their own, in words.
async fn description(view: &View, search: &Search) -> Result<Vec<String>> {
    let (db, mut parts) = (&view.app.db, Vec::new());
    if let Some(person) = search.person {
        let name = facts::people(db, view.project()).await?.remove(&person);
        parts.push(format!("by {}", name.ok_or(Error::NotFound)?));
    }
    if let Some(id) = search.cohort {
        let cohort = facts::cohorts(db, view.project()).await?.into_iter().find(|one| one.id == id);
        parts.push(
            cohort
                .map(|one| format!("in “{}: {}”", one.field, one.value))
                .ok_or(Error::NotFound)?,
        );
    }
    parts.extend(search.slip.as_deref().map(|slip| match sides(slip) {
        Some([wanted, typed]) => format!("with “{typed}” for “{wanted}”"),
        None => format!("that missed “{slip}”"),
    }));
    Ok(parts)
}

fn selects(view: &View) -> Vec<Select> {
    let mut selects = view.selects();
    for (select, label) in selects.iter_mut().zip(["Any mode", "anything or nothing"]) {
        select.options.push((ANY.into(), label.into()));
        if view.link.get(select.name) == Some(ANY) {
            select.chosen = ANY.into();
        }
    }
    let chosen = view.link.get("only").unwrap_or_default().to_string();
    let mut options = vec![(String::new(), "All".to_string())];
    options.extend(TAGS.iter().map(|&(tag, label, _)| (tag.into(), label.into())));
    options.extend(Cause::ALL.map(|cause| (cause_tag(cause), format!("Cause: {}", cause.label()))));
    if !options.iter().any(|(tag, _)| *tag == chosen) {
        options.push((chosen.clone(), chosen.replace('-', " ")));
    }
    selects.push(Select { name: "only", label: "Show", options, chosen });
    selects
}

pub async fn page(State(app): State<App>, member: Member, link: Link) -> Result<Response> {
    let (person, cohort) = (link.parsed("person")?, link.parsed("cohort")?);
    let subject = (person.map(|id| (Cut::Person, id))).or(cohort.map(|id| (Cut::Cohort, id)));
    let view = View::open(app, member, link, subject.unwrap_or(PROJECT)).await?;
    let place = |text: &str| {
        let (day, submission) = text.split_once('_')?;
        Some((day.parse().ok().filter(|day| view.period.contains(*day))?, submission.parse().ok()?))
    };
    let search = Search {
        // A cohort may have ended long ago, and the search need not look past it.
        period: view.span().await?.unwrap_or(view.period),
        cohort,
        tags: view.link.get("only").map(String::from).into_iter().collect(),
        slip: view.link.get("slip").map(String::from),
        before: view.link.read("before", place)?,
        ..view.search()
    };
    let most = if view.link.get("csv").is_some() { CSV_ROWS } else { PAGE_ROWS };
    let (found, description) = tokio::try_join!(
        search::submissions(&view.app.db, &search, most),
        description(&view, &search)
    )?;
    let next = (found.get(most as usize - 1)).map(|last| {
        view.link.clone().with("before", format!("{}_{}", last.day, last.submission_id))
    });

    let found: Vec<(Counts, Found)> =
        found.into_iter().map(|mut one| (Counts(std::mem::take(&mut one.counts)), one)).collect();
    let scored = |count| {
        move |(counts, one): &(Counts, Found)| {
            (one.basis != Basis::Unscored).then_some(counts[count] as f64)
        }
    };
    let mut rows = Rows::new("submissions", "Newest first", &found)
        .text("Clip", |(_, one)| one.clip.clone())
        .text("Annotator", |(_, one)| one.annotator.clone())
        .text("Day", |(_, one)| one.day);
    // A reviewer may yet have to transcribe one of these clips.
    if view.member.project.role.analyzes() {
        rows = rows.text("Final text", |(_, one)| one.text.clone());
    }
    let is_any = view.link.get("mode") == Some(ANY);
    if is_any {
        rows = rows.text("Mode", |(_, one)| one.kind.key().replace('_', " "));
    }
    rows =
        rows.text("Against", |(_, one)| one.basis.key()).number("Words", 0, scored(Count::WORDS));
    for stage in if is_any { 3..4 } else { view.kind.stages() } {
        rows = rows.number(&format!("{} errors", STAGES[stage]), 0, scored(Count::ERRORS[stage]));
    }
    let clip = |(_, one): &(Counts, Found)| {
        Link::dashboard(
            view.project(),
            &format!("clips/{}#submission-{}", one.clip_id, one.submission_id),
        )
    };
    let rows = rows
        .number("S", 0, scored(Count::SUBSTITUTIONS[3]))
        .number("D", 0, scored(Count::DELETIONS[3]))
        .number("I", 0, scored(Count::INSERTIONS[3]))
        .note("S, D and I are the final text's substitutions, deletions and insertions.")
        .pages(clip)
        .continued(next);
    let report = Report {
        page: "submissions",
        title: format!("Submissions {}", description.join(" ")).trim_end().into(),
        answer: found
            .is_empty()
            .then(|| "No submission fits these filters.".into())
            .into_iter()
            .collect(),
        tables: vec![rows.done()],
        selects: selects(&view),
        ..Report::default()
    };
    view.respond(report).await
}
