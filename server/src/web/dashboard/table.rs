//! One kind of table for every dashboard. It sorts, pages, draws its chart and downloads as CSV.

use std::cmp::Ordering;
use std::collections::HashSet;

use transcript::score::Estimate;

use super::chart::{Chart, Drawing, Series};
use super::format::{Format, NOTHING, count};
use super::link::Link;
use crate::error::Result;
use crate::formats::spreadsheet;

#[derive(Default)]
struct Cell {
    text: String,
    figure: Option<Estimate>,
    /// It is a term that the glossary has.
    is_known: bool,
}

struct Column {
    title: String,
    format: Format,
    cells: Vec<Cell>,
    /// A parameter that its links add to those of the rows.
    opens: Option<(&'static str, String)>,
    is_charted: bool,
}

pub struct Table {
    pub id: &'static str,
    title: String,
    /// The mode and the reference of its figures.
    against: String,
    note: String,
    columns: Vec<Column>,
    /// Where a row's first cell leads, and where its figures do.
    pages: Vec<Link>,
    clips: Vec<Link>,
    chart: Option<Chart>,
    page_rows: usize,
    /// The first row is the total, and stays first.
    has_total: bool,
    /// Its rows are one page of a longer list, which may go on here.
    continuation: Option<Option<Link>>,
}

/// Makes a table from rows, a column at a time.
pub struct Rows<'a, T> {
    rows: &'a [T],
    table: Table,
}

impl<'a, T> Rows<'a, T> {
    pub fn new(id: &'static str, title: impl ToString, rows: &'a [T]) -> Self {
        let table = Table {
            id,
            title: title.to_string(),
            against: String::new(),
            note: String::new(),
            columns: Vec::new(),
            pages: Vec::new(),
            clips: Vec::new(),
            chart: None,
            page_rows: 25,
            has_total: false,
            continuation: None,
        };
        Self { rows, table }
    }

    fn set(mut self, change: impl FnOnce(&mut Table)) -> Self {
        change(&mut self.table);
        self
    }

    fn last(self, change: impl FnOnce(&mut Column)) -> Self {
        self.set(|table| change(table.columns.last_mut().expect("a column comes first")))
    }

    fn column(self, title: &str, format: Format, cell: impl Fn(&T) -> Cell) -> Self {
        let (title, cells) = (title.into(), self.rows.iter().map(cell).collect());
        let column = Column { title, format, cells, opens: None, is_charted: false };
        self.set(|table| table.columns.push(column))
    }

    pub fn text<S: ToString>(self, title: &str, text: impl Fn(&T) -> S) -> Self {
        self.column(title, Format::Text, |row| Cell {
            text: text(row).to_string(),
            ..Cell::default()
        })
    }

    /// A button that adds the row's term, if it has one, unless the glossary has it already.
    pub fn terms(self, glossary: &[String], term: impl Fn(&T) -> Option<&str>) -> Self {
        let known: HashSet<String> = glossary.iter().map(|term| term.to_lowercase()).collect();
        self.column("Glossary", Format::Term, |row| {
            let text = term(row).unwrap_or_default().to_string();
            Cell { is_known: known.contains(&text.to_lowercase()), text, figure: None }
        })
    }

    pub fn figure(self, title: &str, format: Format, of: impl Fn(&T) -> Option<Estimate>) -> Self {
        self.column(title, format, |row| Cell { figure: of(row), ..Cell::default() })
    }

    pub fn number(self, title: &str, decimals: usize, of: impl Fn(&T) -> Option<f64>) -> Self {
        let exact = |value| Estimate { value, interval: None };
        self.figure(title, Format::Number(decimals), |row| of(row).map(exact))
    }

    pub fn count(self, title: &str, of: impl Fn(&T) -> f64) -> Self {
        self.number(title, 0, |row| Some(of(row)))
    }

    /// The last column's figures open with this parameter.
    pub fn opens(self, name: &'static str, value: &str) -> Self {
        self.last(|column| column.opens = Some((name, value.into())))
    }

    /// The last column is in the chart.
    pub fn charted(self) -> Self {
        self.last(|column| column.is_charted = true)
    }

    pub fn chart(self, chart: Chart) -> Self {
        self.set(|table| table.chart = Some(chart))
    }

    pub fn pages(mut self, link: impl Fn(&T) -> Link) -> Self {
        self.table.pages = self.rows.iter().map(link).collect();
        self
    }

    /// Where the figures of a row lead, if the reader may go there.
    pub fn clips(mut self, link: impl Fn(&T) -> Option<Link>) -> Self {
        self.table.clips = self.rows.iter().map_while(link).collect();
        self
    }

    pub fn against(self, against: String) -> Self {
        self.set(|table| table.against = against)
    }

    pub fn note(self, note: impl ToString) -> Self {
        self.set(|table| table.note = note.to_string())
    }

    pub fn page_rows(self, rows: usize) -> Self {
        self.set(|table| table.page_rows = rows)
    }

    pub fn with_total(self) -> Self {
        self.set(|table| table.has_total = true)
    }

    pub fn continued(self, next: Option<Link>) -> Self {
        self.page_rows(usize::MAX).set(|table| table.continuation = Some(next))
    }

    pub fn done(self) -> Table {
        self.table
    }
}

pub struct Heading {
    pub title: String,
    pub is_text: bool,
    pub link: Option<Link>,
    /// As `aria-sort` has it.
    pub order: Option<&'static str>,
}

pub struct ShownCell {
    pub text: String,
    pub interval: Option<String>,
    pub class: &'static str,
    pub link: Option<Link>,
    pub is_term: bool,
}

/// One page of a table, ready for the template.
pub struct Shown {
    pub id: &'static str,
    pub title: String,
    pub against: String,
    pub note: String,
    pub drawing: Option<Drawing>,
    /// The chart says it all, so the table starts closed.
    pub is_folded: bool,
    pub headings: Vec<Heading>,
    pub rows: Vec<Vec<ShownCell>>,
    pub has_total: bool,
    pub place: Option<String>,
    pub turns: Vec<(&'static str, Link)>,
    pub csv: Link,
}

impl Column {
    fn key(&self) -> String {
        let words = self.title.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty());
        words.collect::<Vec<_>>().join("-").to_lowercase()
    }

    /// Figures with too little data come last in either order, so that they top no ranking.
    fn compare(&self, a: usize, b: usize, is_descending: bool) -> Ordering {
        let (a, b) = (&self.cells[a], &self.cells[b]);
        let doubt =
            |cell: &Cell| cell.figure.map_or(2, |figure| u8::from(figure.interval.is_none()));
        let order = match a.figure.zip(b.figure) {
            Some((a, b)) => a.value.total_cmp(&b.value),
            None => a.text.to_lowercase().cmp(&b.text.to_lowercase()),
        };
        doubt(a).cmp(&doubt(b)).then(if is_descending { order.reverse() } else { order })
    }
}

impl Table {
    pub fn is_empty(&self) -> bool {
        self.columns[0].cells.len() <= usize::from(self.has_total)
    }

    fn parameter(&self, name: &str) -> String {
        format!("{}-{name}", self.id)
    }

    /// The column that the address sorts by, and whether from the top down.
    fn sorting(&self, link: &Link) -> Option<(usize, bool)> {
        let wanted = link.get(&self.parameter("sort"))?;
        let key = wanted.trim_start_matches('-');
        Some((self.columns.iter().position(|column| column.key() == key)?, key != wanted))
    }

    fn order(&self, link: &Link) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.columns[0].cells.len()).collect();
        if let Some((column, is_descending)) = self.sorting(link) {
            let first = usize::from(self.has_total).min(order.len());
            order[first..].sort_by(|&a, &b| self.columns[column].compare(a, b, is_descending));
        }
        order
    }

    fn cell(&self, row: usize, place: usize) -> ShownCell {
        let column = &self.columns[place];
        let (Cell { text, figure, is_known }, format) = (&column.cells[row], column.format);
        let class = match figure {
            _ if format.is_text() => "text",
            Some(figure) if format.has_interval() && figure.interval.is_none() => "number faint",
            Some(figure) if format.is_change() && figure.is_below(0.0) => "number better",
            Some(figure) if format.is_change() && figure.is_above(0.0) => "number worse",
            _ => "number",
        };
        let link = match (place, figure, &column.opens) {
            (0, ..) => self.pages.get(row).cloned(),
            (_, None, _) => None,
            (.., None) => self.clips.get(row).cloned(),
            (.., Some((name, value))) => self.clips.get(row).map(|to| to.clone().with(name, value)),
        };
        ShownCell {
            text: match figure {
                Some(figure) => format.short(figure.value),
                None if *is_known => "in the glossary".into(),
                None if format.is_text() => text.clone(),
                None => NOTHING.into(),
            },
            interval: figure.filter(|_| format.has_interval()).map(|one| format.interval(one)),
            class,
            link,
            is_term: format == Format::Term && !is_known && !text.is_empty(),
        }
    }

    fn drawing(&self, chart: Chart, rows: &[usize]) -> Option<Drawing> {
        // The total of plain numbers would dwarf the other rows.
        let is_summed = self.columns.iter().any(|one| one.is_charted && !one.format.has_interval());
        let rows = rows.strip_prefix(&[0]).filter(|_| self.has_total && is_summed).unwrap_or(rows);
        let labels: Vec<&str> = rows.iter().map(|&row| &*self.columns[0].cells[row].text).collect();
        let series = self.columns.iter().filter(|column| column.is_charted).map(|column| Series {
            name: &column.title,
            format: column.format,
            figures: rows.iter().map(|&row| column.cells[row].figure).collect(),
        });
        chart.draw(&labels, &series.collect::<Vec<_>>())
    }

    pub fn show(self, link: &Link) -> Result<Shown> {
        let (order, sorting) = (self.order(link), self.sorting(link));
        let (sort, page_name) = (self.parameter("sort"), self.parameter("page"));
        let pages = order.len().div_ceil(self.page_rows).max(1);
        let page = link.parsed::<usize>(&page_name)?.unwrap_or(1).clamp(1, pages);
        let first = (page - 1) * self.page_rows;
        let rows = &order[first..order.len().min(first.saturating_add(self.page_rows))];

        let heading = |(place, column): (usize, &Column)| {
            let order = sorting.filter(|(by, _)| *by == place).map(|(_, down)| down);
            let descends = order.map_or(!column.format.is_text(), |down| !down);
            let by = format!("{}{}", if descends { "-" } else { "" }, column.key());
            let sorts = self.continuation.is_none() && column.format != Format::Term;
            Heading {
                title: column.title.clone(),
                is_text: column.format.is_text(),
                link: sorts.then(|| link.clone().with(&sort, by).with(&page_name, "")),
                order: order.map(|down| if down { "descending" } else { "ascending" }),
            }
        };
        let mut turns = Vec::new();
        turns.extend((page > 1).then(|| ("Previous", link.clone().with(&page_name, page - 1))));
        turns.extend((page < pages).then(|| ("Next", link.clone().with(&page_name, page + 1))));
        turns.extend(self.continuation.clone().flatten().map(|next| ("Older", next)));
        let is_over_time = self.chart.is_some_and(|chart| chart != Chart::Dots);
        let charted = if is_over_time { &(0..order.len()).collect::<Vec<_>>() } else { rows };
        let drawing = self.chart.and_then(|chart| self.drawing(chart, charted));
        let cells = |&row: &usize| (0..self.columns.len()).map(|n| self.cell(row, n)).collect();
        Ok(Shown {
            is_folded: is_over_time && drawing.is_some() && sorting.is_none() && page == 1,
            drawing,
            headings: self.columns.iter().enumerate().map(heading).collect(),
            rows: rows.iter().map(cells).collect(),
            has_total: self.has_total && page == 1,
            place: (pages > 1).then(|| format!("Page {page} of {}", count(pages as f64))),
            turns,
            csv: link.clone().with("csv", self.id),
            id: self.id,
            title: self.title,
            against: self.against,
            note: self.note,
        })
    }

    /// Every row, with each end of an interval in a column of its own.
    pub fn csv(&self, link: &Link) -> anyhow::Result<Vec<u8>> {
        let columns = || self.columns.iter().filter(|column| column.format != Format::Term);
        let against = Some(&self.against).filter(|against| !against.is_empty());
        let mut writer = csv::Writer::from_writer(spreadsheet::BYTE_ORDER_MARK.to_vec());
        let mut record = Vec::new();
        for Column { title, format, .. } in columns() {
            let title = match format.scale().1 {
                "%" => format!("{title} (%)"),
                _ => title.clone(),
            };
            let ends = ["low", "high"].map(|end| format!("{title} {end}"));
            record.push(spreadsheet::cell(&title).into_owned());
            record.extend(ends.into_iter().filter(|_| format.has_interval()));
        }
        writer.write_record(record.iter().map(String::as_str).chain(against.map(|_| "Scored")))?;
        for row in self.order(link) {
            record.clear();
            for Column { format, cells, .. } in columns() {
                let Cell { text, figure, .. } = &cells[row];
                let number = |value: Option<f64>| {
                    let rounded = |value: f64| (value * format.scale().0 * 1e4).round() / 1e4 + 0.0;
                    value.map_or(String::new(), |value| rounded(value).to_string())
                };
                record.push(match format.is_text() {
                    true => spreadsheet::cell(text).into_owned(),
                    false => number(figure.map(|figure| figure.value)),
                });
                if format.has_interval() {
                    let ends = figure.and_then(|figure| figure.interval);
                    record.extend([0, 1].map(|end| number(ends.map(|ends| ends[end]))));
                }
            }
            writer.write_record(record.iter().chain(against))?;
        }
        Ok(writer.into_inner()?)
    }
}
