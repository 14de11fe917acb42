//! Draws columns of a table as SVG. Across is in percent and down in pixels, so a chart fits any
//! width without scaling its text. Series differ in shape and line as well as in colour.

use transcript::score::Estimate;

use super::format::Format;

const ROW_HEIGHT: f64 = 30.0;
const PLOT_HEIGHT: f64 = 170.0;
const TOP: f64 = 10.0;
const MOST_DOT_ROWS: usize = 12;
const LONGEST_LABEL: usize = 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Chart {
    /// A line for each row, with its figures and their intervals, or a bar for a plain number.
    Dots,
    /// The rows from left to right.
    Lines,
    Bars,
}

pub struct Series<'a> {
    pub name: &'a str,
    pub format: Format,
    pub figures: Vec<Option<Estimate>>,
}

pub enum Shape {
    Line { class: &'static str, x: [f64; 2], y: [f64; 2] },
    Dot { class: &'static str, is_faint: bool, x: f64, y: f64, title: String },
    Bar { x: f64, y: f64, width: f64, height: f64, title: String },
    Text { anchor: &'static str, x: f64, y: f64, text: String },
}

pub struct Drawing {
    pub height: f64,
    pub shapes: Vec<Shape>,
    /// Each series' class and name.
    pub legend: Vec<(&'static str, String)>,
}

/// From 0 to a round number, in at most six steps.
fn ticks(highest: f64) -> Vec<f64> {
    let power = 10_f64.powf((highest / 4.0).log10().floor());
    let step =
        [1.0, 2.0, 2.5, 5.0].map(|n| n * power).into_iter().find(|step| highest <= 6.0 * step);
    let step = step.unwrap_or(10.0 * power);
    (0..=(highest / step).ceil() as usize).map(|n| n as f64 * step).collect()
}

impl Chart {
    /// There is no chart of one row, or of nothing but zeros.
    pub fn draw(self, labels: &[&str], series: &[Series]) -> Option<Drawing> {
        let has_figure = |&row: &usize| series.iter().any(|one| one.figures[row].is_some());
        let mut rows: Vec<usize> = (0..labels.len()).filter(has_figure).collect();
        rows.truncate(if self == Self::Dots { MOST_DOT_ROWS } else { usize::MAX });
        let figures = series.iter().flat_map(|one| rows.iter().filter_map(|&row| one.figures[row]));
        // One wide interval must not flatten the rest.
        let reach =
            |one: Estimate| one.interval.map_or(one.value, |[_, high]| high.min(1.5 * one.value));
        let highest = figures.map(reach).fold(0.0, f64::max);
        if rows.len() < 2 || highest <= 0.0 {
            return None;
        }

        let (ticks, mut shapes) = (ticks(highest), Vec::new());
        let share = |value: f64| (value / ticks[ticks.len() - 1]).min(1.0);
        let tick_label = |tick: f64| {
            let (scale, unit) = series[0].format.scale();
            format!("{}{unit}", (tick * scale * 1e4).round() / 1e4)
        };
        let is_across = self == Self::Dots;
        let height = if is_across { ROW_HEIGHT * rows.len() as f64 } else { PLOT_HEIGHT };
        let band = 93.0 / labels.len() as f64;
        // Where a value of the nth drawn row lies.
        let at = |n: usize, value: f64| match is_across {
            true => (22.0 + 75.0 * share(value), TOP + ROW_HEIGHT * (n as f64 + 0.5)),
            false => (6.0 + band * (rows[n] as f64 + 0.5), TOP + height * (1.0 - share(value))),
        };
        let foot = TOP + height + 16.0;
        for &tick in &ticks {
            let ((x, y), text) = (at(0, tick), tick_label(tick));
            shapes.extend(match is_across {
                true => [
                    Shape::Line { class: "rule", x: [x; 2], y: [TOP, TOP + height] },
                    Shape::Text { anchor: "middle", x, y: foot, text },
                ],
                false => [
                    Shape::Line { class: "rule", x: [6.0, 99.0], y: [y; 2] },
                    Shape::Text { anchor: "end", x: 5.0, y: y + 4.0, text },
                ],
            });
        }
        let mut free_from = 0.0;
        for (n, &row) in rows.iter().enumerate() {
            let ((x, y), mut text) = (at(n, 0.0), labels[row].to_string());
            if let Some((end, _)) = text.char_indices().nth(LONGEST_LABEL) {
                text.replace_range(end.., "…");
            }
            if is_across {
                shapes.push(Shape::Line { class: "guide", x: [x, 97.0], y: [y; 2] });
                shapes.push(Shape::Text { anchor: "end", x: x - 1.5, y: y + 4.0, text });
            } else if x >= free_from && x < 96.0 {
                shapes.push(Shape::Text { anchor: "middle", x, y: foot, text });
                free_from = x + 14.0;
            }
        }

        let class = |place: usize| if place + 1 < series.len() { "before" } else { "after" };
        for (place, one) in series.iter().enumerate() {
            let (class, mut last) = (class(place), None);
            let aside = place as f64 - (series.len() - 1) as f64 / 2.0;
            let at = |n, value| match (at(n, value), is_across) {
                ((x, y), true) => (x, y + 10.0 * aside),
                ((x, y), false) => (x + 0.5 * aside, y),
            };
            let line = |from: (f64, f64), to: (f64, f64), class| Shape::Line {
                class,
                x: [from.0, to.0],
                y: [from.1, to.1],
            };
            let mut dots = Vec::new();
            for (n, &row) in rows.iter().enumerate() {
                let Some(figure) = one.figures[row] else { continue };
                let (x, y) = at(n, figure.value);
                let title =
                    format!("{}, {}: {}", labels[row], one.name, one.format.short(figure.value));
                if is_across && !one.format.has_interval() {
                    let start = at(n, 0.0).0;
                    shapes.push(Shape::Bar {
                        x: start,
                        y: y - 8.0,
                        width: x - start,
                        height: 16.0,
                        title,
                    });
                    continue;
                } else if self == Self::Bars {
                    let (width, height) = (0.7 * band.min(8.0), TOP + height - y);
                    shapes.push(Shape::Bar { x: x - width / 2.0, y, width, height, title });
                    continue;
                }
                shapes.extend(figure.interval.map(|[a, b]| line(at(n, a), at(n, b), "interval")));
                if self == Self::Lines {
                    shapes.extend(last.replace((x, y)).map(|from| line(from, (x, y), class)));
                }
                dots.push(Shape::Dot { class, is_faint: figure.interval.is_none(), x, y, title });
            }
            shapes.extend(dots);
        }
        let legend = series.iter().enumerate().map(|(place, one)| (class(place), one.name.into()));
        let legend = legend.filter(|_| self != Self::Bars).collect();
        Some(Drawing { height: foot + 6.0, shapes, legend })
    }
}
