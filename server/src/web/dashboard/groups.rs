//! The columns and tables that several pages share, whatever the rows are groups of.

use transcript::score::{Count, Estimate, FEWEST_TEXTS, Sums};

use super::chart::Chart;
use super::format::Format;
use super::link::Link;
use super::table::{Rows, Table};
use super::view::{ANY, Pooled, View};
use crate::error::Result;
use crate::store::analysis::Kind;
use crate::store::analysis::totals::{Step, Wanted};

pub const STAGES: [&str; 4] = ["Raw", "Checker", "Filler", "Final"];
pub const UNSCORED: &str = "No submission here has an independent reference yet, so there is no word error rate. Import gold, or let the plan make references.";

/// A person, a day, a cohort or a cause.
pub struct Group {
    pub key: i64,
    pub name: String,
    pub sums: Pooled,
    pub clips: Option<Link>,
}

pub fn stage_name(kind: Kind, stage: usize) -> &'static str {
    if kind == Kind::Live && stage == 0 { "Raw (estimated)" } else { STAGES[stage] }
}

/// Minutes of active time for each minute of audio. Imported work has none.
pub fn pace(sums: &Sums) -> Option<Estimate> {
    sums.pace().filter(|pace| pace.value > 0.0)
}

pub fn table<'a>(
    id: &'static str,
    title: impl ToString,
    heading: &str,
    groups: &'a [Group],
) -> Rows<'a, Group> {
    Rows::new(id, title, groups)
        .text(heading, |group| group.name.clone())
        .clips(|group| group.clips.clone())
}

impl Rows<'_, Group> {
    pub fn submitted(self) -> Self {
        self.count("Submitted", |group| group.sums.all[Count::SUBMISSIONS]).opens("reference", ANY)
    }

    pub fn words(self) -> Self {
        self.count("Words", |group| group.sums.scored[Count::WORDS])
    }

    /// The word error rate at each stage that the kind of work has, and the change over them all.
    pub fn stages(mut self, view: &View) -> Self {
        for stage in view.kind.stages() {
            let title = stage_name(view.kind, stage);
            self = self.figure(title, Format::Percent, |group| group.sums.scored.wer(stage));
            if stage == 0 || stage == 3 {
                self = self.charted();
            }
        }
        if view.kind.has_raw() {
            self = self
                .figure("Change in points", Format::Points, |group| group.sums.scored.change(0, 3));
        }
        self.against(view.against())
    }

    pub fn paced(self) -> Self {
        self.figure("Minutes for a minute of audio", Format::Measure(1), |group| {
            pace(&group.sums.all)
        })
        .opens("reference", ANY)
    }
}

impl<T> Rows<'_, T> {
    /// `of` gives a row's sums and stage.
    pub fn edits(mut self, of: impl for<'t> Fn(&'t T) -> (&'t Sums, usize)) -> Self {
        for (title, counts) in [
            ("Substituted", Count::SUBSTITUTIONS),
            ("Deleted", Count::DELETIONS),
            ("Inserted", Count::INSERTIONS),
        ] {
            self = self.number(title, 0, |row| {
                let (sums, stage) = of(row);
                (sums[Count::SCORED] > 0.0).then(|| sums[counts[stage]])
            });
        }
        self
    }
}

/// A row for each stage of the view's subject.
pub fn by_stage(view: &View) -> Table {
    let (sums, first) = (view.whole().scored, view.kind.stages().start);
    let stages = view.kind.stages().filter(|_| sums[Count::SCORED] > 0.0);
    let stages: Vec<(&Sums, usize)> = stages.map(|stage| (&sums, stage)).collect();
    let mut rows = Rows::new("stages", "Word error rate by stage", &stages)
        .text("Stage", |&(_, stage)| stage_name(view.kind, stage))
        .figure("Word error rate", Format::Percent, |(sums, stage)| sums.wer(*stage))
        .charted()
        .chart(Chart::Dots);
    if first < 3 {
        rows = rows.figure("From the stage before, in points", Format::Points, |&(sums, stage)| {
            sums.change(stage.checked_sub(1).filter(|&before| before >= first)?, stage)
        });
    }
    if view.kind.has_raw() {
        rows = rows
            .figure("From raw, relative", Format::Relative, |&(sums, stage)| {
                sums.relative_change(0, stage).filter(|_| stage > 0)
            })
            .note("Raw is the annotator's own text. Checker adds the changes made at highlights, Filler the first choice at each gap, and Final is what was submitted.");
    }
    rows.edits(|&(sums, stage)| (sums, stage))
        .clips(|_| view.clips())
        .against(view.against())
        .done()
}

/// The subject's work in these kinds for each day, week or month, whichever gives a readable chart.
/// Times without work are there too.
pub async fn over_time(view: &View, kinds: &[Kind], is_rate: bool) -> Result<(Step, Vec<Group>)> {
    let Some(span) = view.span().await? else { return Ok((Step::Day, Vec::new())) };
    let scored = view.whole().scored[Count::SCORED];
    let step = match span.days() {
        // A day with too little data for an interval shows only noise.
        15..=62 if is_rate && scored < FEWEST_TEXTS * span.days() as f64 => Step::Week,
        ..=62 => Step::Day,
        63..=250 => Step::Week,
        _ => Step::Month,
    };
    let totals = view.totals(Wanted { kinds, step: Some(step), ..view.of_subject() }).await?;
    let (mut pooled, mut groups) = (view.pool_by(&totals, |total| total.day), Vec::new());
    let mut next = pooled.keys().next().copied();
    while let Some(first) = next.filter(|_| !pooled.is_empty()) {
        let period = step.period_from(first);
        let shown = period.within(view.period);
        groups.push(Group {
            key: 0,
            name: first.format(if step == Step::Month { "%Y-%m" } else { "%Y-%m-%d" }).to_string(),
            sums: pooled.remove(&first).unwrap_or_default(),
            clips: view.clips_with("from", shown.first).map(|list| list.with("to", shown.last)),
        });
        next = period.last.succ_opt();
    }
    Ok((step, groups))
}

pub async fn wer_over_time(view: &View) -> Result<Table> {
    let (step, times) = over_time(view, std::slice::from_ref(&view.kind), true).await?;
    let rows = table("time", format!("Word error rate by {}", step.name()), "From", &times);
    let rows = rows.submitted().words().stages(view).edits(|time| (&time.sums.scored, 3)).paced();
    Ok(rows.chart(Chart::Lines).done())
}
