//! Who needs help? And each person's own page.

use axum::extract::{Path, State};
use axum::response::Response;
use transcript::score::{Count, Estimate};

use super::chart::Chart;
use super::format::{Format, NOTHING, count, counted, listed};
use super::groups::{self, Group, UNSCORED, pace};
use super::link::Link;
use super::report::{Figure, Report};
use super::table::Rows;
use super::view::{ANY, Pooled, View};
use super::{errors, work};
use crate::App;
use crate::error::{Error, Result};
use crate::store::analysis::facts;
use crate::store::analysis::totals::{Cut, PROJECT};
use crate::web::access::{Analyst, Transcriber};

pub const EVERYONE: &str = "Everyone";
const PEOPLE_NAMED: usize = 3;

/// Everyone together, and then each person. Those who most surely make many errors come first.
pub async fn ranked(view: &View) -> Result<Vec<Group>> {
    let (totals, mut names) = tokio::try_join!(
        view.totals(view.of_cut(Cut::Person)),
        facts::people(&view.app.db, view.project())
    )?;
    let list = view.clips();
    let group = |(key, sums): (i64, Pooled)| {
        let surely = sums.scored.wer(3).map(|wer| (wer.interval.map(|[low, _]| low), wer.value));
        let clips = list.clone().map(|list| list.with("person", key));
        (surely, Group { key, name: names.remove(&key).unwrap_or_default(), sums, clips })
    };
    let mut people: Vec<_> =
        view.pool_by(&totals, |total| total.key).into_iter().map(group).collect();
    people.sort_by(|(a, _), (b, _)| b.partial_cmp(a).unwrap_or(std::cmp::Ordering::Equal));
    let everyone = Group { key: 0, name: EVERYONE.into(), sums: view.whole(), clips: list };
    Ok([everyone].into_iter().chain(people.into_iter().map(|(_, person)| person)).collect())
}

pub fn page_of(view: &View, person: i64) -> Link {
    view.page(&if person == 0 { "people".into() } else { format!("people/{person}") })
}

fn table<'a>(view: &View, id: &'static str, title: &str, people: &'a [Group]) -> Rows<'a, Group> {
    groups::table(id, title, "Annotator", people).pages(|one| page_of(view, one.key)).with_total()
}

pub fn accuracy<'a>(view: &View, people: &'a [Group]) -> Rows<'a, Group> {
    table(view, "people", "Word error rate by annotator", people).submitted().words().stages(view)
}

fn answer(people: &[Group]) -> Vec<String> {
    let Some(team) = people[0].sums.scored.wer(3) else { return vec![UNSCORED.into()] };
    let rates = people[1..].iter().filter_map(|one| Some((&one.name, one.sums.scored.wer(3)?)));
    let behind: Vec<_> = rates.clone().filter(|(_, wer)| wer.is_above(team.value)).collect();
    let mut named: Vec<String> = (behind.iter().take(PEOPLE_NAMED))
        .map(|(name, wer)| format!("{name} ({})", Format::Percent.short(wer.value)))
        .collect();
    if behind.len() > PEOPLE_NAMED {
        named.push(counted((behind.len() - PEOPLE_NAMED) as f64, "other"));
    }
    let known = rates.filter(|(_, wer)| wer.interval.is_some()).count();
    let mut answer = vec![format!(
        "The team's final word error rate is {}. {}",
        Format::Percent.sentence(team),
        match &named[..] {
            [] => "Nobody is clearly above it.".into(),
            _ => format!("Clearly above it: {}.", listed(&named)),
        }
    )];
    if known + 1 < people.len() {
        let (unknown, all) =
            (count((people.len() - 1 - known) as f64), count((people.len() - 1) as f64));
        answer.push(format!(
            "There is too little data to judge {unknown} of {all}: it takes ten scored submissions."
        ));
    }
    answer
}

pub async fn everyone(
    State(app): State<App>,
    Analyst(member): Analyst,
    link: Link,
) -> Result<Response> {
    let view = View::open(app, member, link, PROJECT).await?;
    let (people, time) = tokio::try_join!(ranked(&view), groups::wer_over_time(&view))?;
    let accuracy = accuracy(&view, &people)
        .edits(|person| (&person.sums.scored, 3))
        .chart(Chart::Dots)
        .note("Substitutions, deletions and insertions are those of the final text.");
    let mut habits = table(&view, "habits", "Speed and use of help", &people).submitted().paced();
    if view.kind.stages().len() > 1 {
        let share = |part, whole| move |person: &Group| person.sums.all.share(part, whole);
        habits = habits
            .count("Highlights", |person| person.sums.all[Count::HIGHLIGHTS_SHOWN])
            .figure(
                "Taken",
                Format::Percent,
                share(Count::HIGHLIGHTS_TAKEN, Count::HIGHLIGHTS_SHOWN),
            )
            .figure(
                "Dismissed",
                Format::Percent,
                share(Count::HIGHLIGHTS_DISMISSED, Count::HIGHLIGHTS_SHOWN),
            )
            .count("Fills", |person| person.sums.all[Count::FILLS_OFFERED])
            .figure(
                "Accepted",
                Format::Percent,
                share(Count::FILLS_ACCEPTED, Count::FILLS_OFFERED),
            );
    }
    let habits = habits.clips(|one| one.clips.clone().map(|list| list.with("reference", ANY)));
    let report = Report {
        page: "people",
        title: "Who needs help?".into(),
        answer: answer(&people),
        tables: vec![accuracy.page_rows(15).done(), habits.page_rows(15).done(), time],
        selects: view.selects(),
        ..Report::default()
    };
    view.respond(report).await
}

pub async fn person(
    State(app): State<App>,
    Analyst(member): Analyst,
    Path((project, person)): Path<(i64, i64)>,
    link: Link,
) -> Result<Response> {
    let name = facts::people(&app.db, project).await?.remove(&person).ok_or(Error::NotFound)?;
    one_person(View::open(app, member, link, (Cut::Person, person)).await?, person, name).await
}

pub async fn own(
    State(app): State<App>,
    Transcriber(member): Transcriber,
    link: Link,
) -> Result<Response> {
    let person = member.user.id;
    one_person(View::own(app, member, link).await?, person, "My work".into()).await
}

async fn one_person(view: View, person: i64, title: String) -> Result<Response> {
    let (team, time, slips, accepted) = tokio::try_join!(
        view.totals(view.of_cut(Cut::Project)),
        groups::wer_over_time(&view),
        errors::slips(&view),
        work::accepted(&view, person),
    )?;
    let (Pooled { all, scored }, team) = (view.whole(), view.pool(&team).scored.wer(3));
    let whose = if view.is_own { "Your".into() } else { format!("{title}'s") };
    let mut answer = vec![match scored.wer(3).zip(team) {
        _ if view.slices.is_empty() => "Nothing was submitted in this period.".into(),
        Some((own, team)) => format!(
            "{whose} final word error rate is {}, over {}. The team's is {}.",
            Format::Percent.sentence(own),
            counted(scored[Count::WORDS], "word"),
            Format::Percent.short(team.value)
        ),
        None => {
            "None of this work has an independent reference yet, so there is no word error rate."
                .into()
        }
    }];
    let change = scored.change(0, 3).filter(|_| view.kind.has_raw());
    answer.extend(
        change.map(|change| format!("Help changed it by {}.", Format::Points.sentence(change))),
    );

    let estimated = |label, format: Format, figure: Option<Estimate>, of: String| Figure {
        label,
        value: figure.map_or(NOTHING.into(), |figure| format.short(figure.value)),
        note: figure.map_or(of.clone(), |figure| format!("{of} ({})", format.interval(figure))),
    };
    let share = |label, part, whole| {
        estimated(
            label,
            Format::Percent,
            all.share(part, whole),
            format!("of {}", count(all[whole])),
        )
    };
    let mut figures = vec![
        accepted,
        estimated("Minutes of work", Format::Measure(1), pace(&all), "a minute of audio".into()),
    ];
    if view.kind.stages().len() > 1 {
        figures.extend([
            share("Highlights taken", Count::HIGHLIGHTS_TAKEN, Count::HIGHLIGHTS_SHOWN),
            share("Highlights dismissed", Count::HIGHLIGHTS_DISMISSED, Count::HIGHLIGHTS_SHOWN),
            share("Fills accepted", Count::FILLS_ACCEPTED, Count::FILLS_OFFERED),
        ]);
    }
    let report = Report {
        page: "people",
        title,
        answer,
        figures,
        tables: vec![groups::by_stage(&view), time, errors::confusions(&view, &slips, None)],
        selects: view.selects(),
        ..Report::default()
    };
    view.respond(report).await
}
