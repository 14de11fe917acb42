//! How is the project going?

use axum::extract::State;
use axum::response::Response;
use chrono::{Days, Utc};
use transcript::score::Count;

use super::chart::Chart;
use super::format::{Format, count, counted};
use super::groups::{self, STAGES};
use super::link::Link;
use super::people;
use super::report::{Figure, Report};
use super::table::{Rows, Table};
use super::view::{ANY, View};
use crate::App;
use crate::error::Result;
use crate::store::analysis::progress::{self, Concern, Progress};
use crate::store::analysis::totals::{self, PROJECT, Wanted};
use crate::store::analysis::{Kind, Period};
use crate::web::access::Analyst;
use crate::web::page::duration;

/// The expected finish goes by this many of the last days.
const RECENT_DAYS: u64 = 7;
const CONCERNS_OF_A_KIND: i64 = 200;
const FRAMES_A_MILLISECOND: f64 = audio::RATE as f64 / 1e3;

/// The frames of audio that were transcribed here in the period.
async fn frames_done(view: &View, period: Period) -> Result<f64> {
    let totals = view.totals(Wanted { period, kinds: Kind::WORKED, ..view.of_subject() }).await?;
    Ok(view.pool(&totals).all[Count::AUDIO_MS] * FRAMES_A_MILLISECOND)
}

/// Frames a day, over the recent days since work began.
async fn frames_a_day(view: &View) -> Result<f64> {
    let today = Utc::now().date_naive();
    let begun = totals::span(&view.app.db, view.project(), PROJECT, Period::ALWAYS).await?;
    let first = begun.map_or(today, |begun| begun.first.min(today));
    let recent = Period { first: first.max(today - Days::new(RECENT_DAYS - 1)), last: today };
    Ok(frames_done(view, recent).await? / recent.days() as f64)
}

fn answer(progress: &Progress, done: f64, frames_a_day: f64) -> Vec<String> {
    let left = progress.open_frames as f64;
    if progress.clips == 0 {
        return vec!["The project has no clips yet. Add audio on the Clips page.".into()];
    } else if progress.open_tasks == 0 {
        return vec!["All the work in the queue is done.".into()];
    }
    let share = (100.0 * done / (done + left)).floor();
    let days = (left / frames_a_day).ceil() as u64;
    let finish = match Utc::now().date_naive().checked_add_days(Days::new(days.saturating_sub(1))) {
        Some(day) if days < 36_500 => {
            format!(
                "At the recent pace of {} of audio a day, it should be finished by {day}.",
                duration(frames_a_day as i64)
            )
        }
        _ => format!(
            "Too little was submitted in the last {RECENT_DAYS} days to say when it will be finished."
        ),
    };
    vec![format!(
        "{share}% of the work is done, and {} of audio is left. {finish}",
        duration(left as i64)
    )]
}

fn by_mode(view: &View) -> Table {
    let modes = view.pool_by(&view.slices, |slice| slice.kind as usize);
    let modes: Vec<_> = modes.into_iter().map(|(kind, sums)| (Kind::ALL[kind], sums)).collect();
    let mut rows = Rows::new("modes", "Word error rate by mode", &modes)
        .text("Mode", |(kind, _)| kind.label())
        .count("Submitted", |(_, sums)| sums.all[Count::SUBMISSIONS])
        .opens("reference", ANY)
        .count("Words", |(_, sums)| sums.scored[Count::WORDS]);
    for (stage, title) in STAGES.into_iter().enumerate() {
        rows = rows.figure(title, Format::Percent, |(kind, sums)| {
            sums.scored.wer(stage).filter(|_| kind.stages().contains(&stage))
        });
    }
    rows.figure("Change in points", Format::Points, |(kind, sums)| {
        sums.scored.change(0, 3).filter(|_| kind.has_raw())
    })
    .pages(|(kind, _)| view.page("people").with("mode", kind.key()))
    .clips(|(kind, _)| view.clips_with("mode", kind.key()))
    .against(format!("Each mode on its own, {}", view.references(&view.slices)))
    .note("With live help, the raw text is estimated by undoing what the help prompted.")
    .done()
}

fn attention(view: &View, concerns: &[Concern]) -> Table {
    Rows::new("attention", "Clips that need attention", concerns)
        .text("Clip", |concern| concern.clip.clone())
        .text("Why", |concern| concern.reason.clone())
        .text("Detail", |concern| concern.detail.clone())
        .pages(|concern| Link::dashboard(view.project(), &format!("clips/{}", concern.clip_id)))
        .page_rows(8)
        .done()
}

pub async fn page(
    State(app): State<App>,
    Analyst(member): Analyst,
    link: Link,
) -> Result<Response> {
    let view = View::open(app, member, link, PROJECT).await?;
    let (db, project) = (&view.app.db, view.project());
    let (progress, concerns, done, frames_a_day, (step, mut times), people) = tokio::try_join!(
        progress::progress(db, project),
        progress::concerns(db, project, CONCERNS_OF_A_KIND),
        frames_done(&view, Period::ALWAYS),
        frames_a_day(&view),
        groups::over_time(&view, Kind::WORKED, false),
        people::ranked(&view),
    )?;
    for time in &mut times {
        time.clips = time.clips.take().map(|list| list.with("mode", ANY).with("reference", ANY));
    }
    let hours = |count| move |time: &groups::Group| Some(time.sums.all[count] / 3.6e6);
    let output =
        groups::table("output", format!("Hours of audio a {}", step.name()), "From", &times)
            .submitted()
            .number("Hours of audio", 2, hours(Count::AUDIO_MS))
            .charted()
            .number("Active hours", 2, hours(Count::ACTIVE_MS))
            .chart(Chart::Bars);

    let figure = |label, value, note| Figure { label, value, note };
    let notice =
        view.app.help.status().map(|status| format!("{status} Everything else works meanwhile."));
    let report = Report {
        title: "How is the project going?".into(),
        answer: answer(&progress, done, frames_a_day),
        figures: vec![
            figure(
                "Clips",
                count(progress.clips as f64),
                format!("{} of audio", duration(progress.frames)),
            ),
            figure("Transcribed", duration(done as i64), "counting every pass".into()),
            figure(
                "In the queue",
                counted(progress.open_tasks as f64, "task"),
                format!("{} being worked on", count(progress.held_tasks as f64)),
            ),
            figure(
                "Recognition backlog",
                counted(progress.unheard as f64, "clip"),
                "not heard yet".into(),
            ),
        ],
        tables: vec![
            output.done(),
            by_mode(&view),
            people::accuracy(&view, &people).page_rows(6).done(),
            attention(&view, &concerns),
        ],
        selects: view.selects(),
        is_busy: notice.is_some() || progress.unheard > 0,
        notice,
        warnings: view
            .member
            .project
            .role
            .manages()
            .then(|| format!("/projects/{project}/judges/warnings")),
        ..Report::default()
    };
    view.respond(report).await
}
