//! Is it fair?

use axum::extract::State;
use axum::response::Response;
use transcript::score::{Count, Estimate};

use super::chart::Chart;
use super::format::{Format, counted, listed};
use super::groups::{self, Group, UNSCORED};
use super::link::Link;
use super::report::{Report, Select};
use super::table::{Rows, Table};
use super::view::View;
use crate::App;
use crate::analysis::cohorts::MEASURES;
use crate::error::Result;
use crate::store::analysis::facts::{self, Cohort};
use crate::store::analysis::totals::{Cut, PROJECT};
use crate::web::access::Analyst;

const COHORTS_NAMED: usize = 3;
const COHORTS_SHOWN: usize = 12;

/// Metadata first, and then what is measured, with its bands in their order.
pub async fn cohorts(view: &View) -> Result<Vec<Cohort>> {
    let mut cohorts = facts::cohorts(&view.app.db, view.project()).await?;
    cohorts.sort_by_cached_key(|cohort| {
        let field = MEASURES.iter().position(|measure| measure.field == cohort.field)?;
        Some((field, MEASURES[field].bands.iter().position(|(band, _)| *band == cohort.value)))
    });
    Ok(cohorts)
}

pub fn field_select<'a>(
    label: &'static str,
    fields: impl Iterator<Item = &'a str>,
    chosen: &str,
) -> Select {
    let options = fields.map(|field| (field.into(), field.into())).collect();
    Select { name: "field", label, options, chosen: chosen.into() }
}

struct Field<'a> {
    name: &'a str,
    cohorts: Vec<Group>,
}

impl Field<'_> {
    /// The cohorts with the lowest and the highest final rate, among two or more with enough data.
    fn extremes(&self) -> Option<[(&Group, Estimate); 2]> {
        let rates = self.cohorts.iter().filter_map(|one| Some((one, one.sums.scored.wer(3)?)));
        let mut rates: Vec<_> = rates.filter(|(_, wer)| wer.interval.is_some()).collect();
        rates.sort_by(|(_, a), (_, b)| a.value.total_cmp(&b.value));
        (rates.len() > 1).then(|| [rates[0], rates[rates.len() - 1]])
    }
}

fn summary(view: &View, fields: &[Field]) -> Table {
    let fields: Vec<_> =
        fields.iter().filter_map(|field| Some((field, field.extremes()?))).collect();
    let mut rows = Rows::new("fields", "The widest gap in each field, in the final text", &fields)
        .text("Field", |(field, _)| field.name);
    for (end, title) in ["Lowest", "Highest"].into_iter().enumerate() {
        rows = rows
            .text(title, |(_, ends)| ends[end].0.name.clone())
            .count(&format!("{title}: words"), |(_, ends)| ends[end].0.sums.scored[Count::WORDS])
            .figure(&format!("{title}: rate"), Format::Percent, |(_, ends)| Some(ends[end].1));
    }
    let page = |field: &Field| view.page("fairness").with("field", field.name);
    rows.pages(|(field, _)| page(field))
        .clips(|(field, _)| Some(page(field)))
        .against(view.against())
        .done()
}

/// Each cohort's change from raw to final, under its field's name and its own.
fn changes<'a>(view: &View, fields: &'a [Field]) -> Vec<(String, &'a Group, Estimate)> {
    let of_field = |field: &'a Field| {
        field.cohorts.iter().filter_map(|cohort| {
            let change = cohort.sums.scored.change(0, 3).filter(|one| one.interval.is_some())?;
            Some((format!("{}: {}", field.name, cohort.name), cohort, change))
        })
    };
    fields.iter().filter(|_| view.kind.has_raw()).flat_map(of_field).collect()
}

pub async fn page(
    State(app): State<App>,
    Analyst(member): Analyst,
    link: Link,
) -> Result<Response> {
    let view = View::open(app, member, link, PROJECT).await?;
    let (cohorts, totals) =
        tokio::try_join!(cohorts(&view), view.totals(view.of_cut(Cut::Cohort)))?;
    let (mut pooled, list) = (view.pool_by(&totals, |total| total.key), view.clips());
    let mut group = |cohort: &Cohort| {
        let sums = pooled.remove(&cohort.id).filter(|sums| sums.scored[Count::WORDS] > 0.0)?;
        let clips = list.clone().map(|list| list.with("cohort", cohort.id));
        Some(Group { key: cohort.id, name: cohort.value.clone(), sums, clips })
    };
    let mut fields: Vec<Field> = (cohorts.chunk_by(|a, b| a.field == b.field))
        .map(|run| Field {
            name: &run[0].field,
            cohorts: run.iter().filter_map(&mut group).collect(),
        })
        .filter(|field| !field.cohorts.is_empty())
        .collect();

    // Bands keep their order. Other cohorts come largest first, and fields with few of them do.
    let is_measured = |field: &Field| MEASURES.iter().any(|measure| measure.field == field.name);
    for field in fields.iter_mut().filter(|field| !is_measured(field)) {
        field.cohorts.sort_by_key(|cohort| -cohort.sums.scored[Count::WORDS] as i64);
    }
    fields
        .sort_by_key(|field| if is_measured(field) { COHORTS_SHOWN } else { field.cohorts.len() });

    let changes = changes(&view, &fields);
    let mut harmed: Vec<_> = changes.iter().filter(|(.., change)| change.is_above(0.0)).collect();
    harmed.sort_by(|(.., a), (.., b)| b.value.total_cmp(&a.value));
    let named: Vec<String> = (harmed.iter().take(COHORTS_NAMED))
        .map(|(name, _, change)| format!("“{name}” by {}", Format::Points.sentence(*change)))
        .collect();
    let judged = counted(changes.len() as f64, "cohort");
    let helped = changes.iter().filter(|(.., change)| change.is_below(0.0)).count();
    let mut answer = vec![match () {
        () if fields.is_empty() => UNSCORED.into(),
        () if !view.kind.has_raw() => {
            "This mode has no raw text, so cohorts are compared by their final text alone.".into()
        }
        () if changes.is_empty() => {
            "It is too early to say: no cohort has ten scored submissions.".into()
        }
        () if harmed.is_empty() => format!(
            "The co-pilot makes no cohort clearly worse. Of {judged} with enough data, it clearly helps {helped}."
        ),
        () => format!(
            "Of {judged} with enough data, the co-pilot clearly helps {helped} and makes {} worse.",
            harmed.len()
        ),
    }];
    let called_out = Rows::new("harmed", "Cohorts that the co-pilot makes worse", &harmed)
        .text("Cohort", |(name, ..)| name.clone())
        .count("Words", |(_, cohort, _)| cohort.sums.scored[Count::WORDS])
        .figure("Raw", Format::Percent, |(_, cohort, _)| cohort.sums.scored.wer(0))
        .figure("Final", Format::Percent, |(_, cohort, _)| cohort.sums.scored.wer(3))
        .figure("Change in points", Format::Points, |(.., change)| Some(*change))
        .opens("only", "worsened")
        .clips(|(_, cohort, _)| cohort.clips.clone())
        .against(view.against());

    let (mut tables, mut selects) = (vec![called_out.done()], view.selects());
    let chosen = (fields.iter().find(|field| Some(field.name) == view.link.get("field")))
        .or_else(|| fields.iter().find(|field| field.extremes().is_some()))
        .or(fields.first());
    if let Some(field @ Field { name, cohorts }) = chosen {
        answer.extend(field.extremes().map(|ends| {
            let [low, high] = ends.map(|(cohort, wer)| {
                format!("{} for “{}”", Format::Percent.short(wer.value), cohort.name)
            });
            format!("By “{name}”, the final word error rate runs from {low} to {high}.")
        }));
        let rows =
            groups::table("cohorts", format!("Word error rate by “{name}”"), "Cohort", cohorts);
        tables.push(rows.words().stages(&view).chart(Chart::Dots).page_rows(COHORTS_SHOWN).done());
        selects.insert(0, field_select("Field", fields.iter().map(|field| field.name), name));
    }
    tables.push(summary(&view, &fields));
    let report = Report {
        page: "fairness",
        title: "Is it fair?".into(),
        answer,
        notice: (!named.is_empty())
            .then(|| format!("Help raises the word error rate of {}.", listed(&named))),
        tables,
        selects,
        ..Report::default()
    };
    view.respond(report).await
}
