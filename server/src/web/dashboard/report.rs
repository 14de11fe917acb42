//! The one page that every dashboard is.

use askama::Template;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use chrono::{Datelike, Days, Months, Utc};

use super::chart::Shape;
use super::format::count;
use super::link::Link;
use super::table::{Shown, Table};
use super::view::{ANY, FILTERS, View};
use crate::error::{Error, Result};
use crate::store::analysis::{Basis, Kind, queue};
use crate::web::page::{Frame, render};

/// Each page's path and title, and whether reviewers may open it.
const PAGES: [(&str, &str, bool); 7] = [
    ("", "Progress", false),
    ("people", "Annotators", false),
    ("work", "Work done", false),
    ("copilot", "Co-pilot", false),
    ("errors", "Errors", true),
    ("fairness", "Fairness", false),
    ("material", "Material", false),
];

pub struct Figure {
    pub label: &'static str,
    pub value: String,
    pub note: String,
}

pub struct Select {
    pub name: &'static str,
    pub label: &'static str,
    /// Each one's value and label.
    pub options: Vec<(String, String)>,
    pub chosen: String,
}

#[derive(Default)]
pub struct Report {
    /// The path of its tab.
    pub page: &'static str,
    pub title: String,
    /// Sentences that answer the page's question.
    pub answer: Vec<String>,
    pub notice: Option<String>,
    /// Where the plan's warnings are fetched from.
    pub warnings: Option<String>,
    pub figures: Vec<Figure>,
    /// Those without rows are left out.
    pub tables: Vec<Table>,
    /// Terms and what they mean.
    pub legend: Vec<(&'static str, &'static str)>,
    /// Filters besides the period.
    pub selects: Vec<Select>,
    /// HTML that follows the tables.
    pub form: String,
    /// It will soon have changed.
    pub is_busy: bool,
}

#[derive(Template)]
#[template(path = "dashboard/report.html")]
struct ReportPage<'a> {
    frame: Frame,
    tabs: Vec<Tab>,
    report: Report,
    tables: Vec<Shown>,
    link: &'a Link,
    /// Parameters that the filter form has no field for.
    kept: Vec<&'a (String, String)>,
    periods: Vec<(&'static str, Link)>,
    waiting: Option<String>,
    glossary: Link,
}

pub struct Tab {
    pub title: &'static str,
    pub link: Link,
    pub is_current: bool,
}

impl View {
    pub fn frame(&self) -> Frame {
        let analyzes = self.member.project.role.analyzes();
        self.member.frame(if analyzes { "dashboard" } else { "me" })
    }

    pub fn tabs(&self, current: &str) -> Vec<Tab> {
        let role = self.member.project.role;
        let pages = PAGES.iter().filter(|(.., open)| role.analyzes() || role.reviews() && *open);
        let tab = |&(path, title, _): &(&str, &'static str, bool)| {
            let mut link = self.page(path);
            link.parameters.retain(|(_, value)| value != ANY);
            Tab { title, link, is_current: path == current }
        };
        let mut tabs: Vec<Tab> = pages.map(tab).collect();
        if role.analyzes() {
            let link = Link::to(format!("/projects/{}/priming", self.project()));
            tabs.push(Tab { title: "Priming", link, is_current: false });
        } else if role.reviews() {
            let link = Link::to(format!("/projects/{}/me", self.project()));
            tabs.insert(0, Tab { title: "My work", link, is_current: self.is_own });
        }
        tabs
    }

    /// The filters for the kind of work and the reference, with the choices that have submissions.
    pub fn selects(&self) -> Vec<Select> {
        let has = |kind: Kind| kind == self.kind || self.slices.iter().any(|s| s.kind == kind);
        let kinds = Kind::ALL.iter().filter(|kind| has(**kind));
        let bases = Basis::ALL.iter().filter(|&&basis| {
            let is_present = self.slices.iter().any(|slice| slice.basis == basis);
            (is_present || self.bases == [basis]) && basis != Basis::Unscored && self.may_see(basis)
        });
        let bases = bases.map(|basis| (basis.key().into(), basis.label().into()));
        vec![
            Select {
                name: "mode",
                label: "Mode",
                options: kinds.map(|kind| (kind.key().into(), kind.label().into())).collect(),
                chosen: self.kind.key().into(),
            },
            Select {
                name: "reference",
                label: "Scored against",
                options: [(String::new(), "any independent reference".into())]
                    .into_iter()
                    .chain(bases)
                    .collect(),
                chosen: self.link.get("reference").unwrap_or_default().into(),
            },
        ]
    }

    fn periods(&self) -> Vec<(&'static str, Link)> {
        let today = Utc::now().date_naive();
        let month = today - Days::new(today.day0().into());
        let link = |from: String, to: String| {
            self.link.clone().with("before", "").with("from", from).with("to", to)
        };
        let days =
            |from: chrono::NaiveDate, to: chrono::NaiveDate| link(from.to_string(), to.to_string());
        vec![
            ("7 days", days(today - Days::new(6), today)),
            ("This month", days(month, today)),
            ("Last month", days(month - Months::new(1), month - Days::new(1))),
            ("All time", link(String::new(), String::new())),
        ]
    }

    /// The page, or with `csv` in its address, that table of it.
    pub async fn respond(&self, mut report: Report) -> Result<Response> {
        let tables = std::mem::take(&mut report.tables);
        if let Some(id) = self.link.get("csv") {
            let table = tables.iter().find(|table| table.id == id).ok_or(Error::NotFound)?;
            let headers = [
                (header::CONTENT_TYPE, "text/csv; charset=utf-8".into()),
                (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{}.csv\"", table.id)),
            ];
            return Ok((headers, table.csv(&self.link)?).into_response());
        }
        let waiting = queue::length(&self.app.db, self.project(), queue::MOST_COUNTED).await?;
        report.is_busy |= waiting > 0;
        let has_field = |name: &str| report.selects.iter().any(|select| select.name == name);
        let kept = (self.link.parameters.iter()).filter(|(name, _)| {
            !(FILTERS[2..].contains(&&**name)
                || has_field(name)
                || name == "before"
                || name.ends_with("-page"))
        });
        let tables = tables.into_iter().filter(|table| !table.is_empty());
        render(ReportPage {
            frame: self.frame(),
            tabs: self.tabs(report.page),
            tables: tables.map(|table| table.show(&self.link)).collect::<Result<_>>()?,
            link: &self.link,
            kept: kept.collect(),
            periods: self.periods(),
            waiting: (waiting > 0).then(|| {
                count(waiting as f64) + if waiting == queue::MOST_COUNTED { " or more" } else { "" }
            }),
            glossary: self.link.clone().at(Link::dashboard(self.project(), "glossary")),
            report,
        })
    }
}
