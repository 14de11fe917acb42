//! How figures are written, in tables and in sentences.

use transcript::score::Estimate;

pub const NOTHING: &str = "–";
pub const TOO_LITTLE: &str = "too little data";

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    /// A word that one click adds to the glossary.
    Term,
    /// With so many decimals.
    Number(usize),
    /// An estimate with so many decimals.
    Measure(usize),
    Percent,
    /// A change of a rate, in percentage points.
    Points,
    /// A change as a share of what was before.
    Relative,
    /// A change of a measure.
    Difference(usize),
}

impl Format {
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Term)
    }

    pub fn has_interval(self) -> bool {
        !self.is_text() && !matches!(self, Self::Number(_))
    }

    pub fn is_change(self) -> bool {
        matches!(self, Self::Points | Self::Relative | Self::Difference(_))
    }

    /// What a value is multiplied by, and the unit that it then has.
    pub fn scale(self) -> (f64, &'static str) {
        match self {
            Self::Percent | Self::Relative => (100.0, "%"),
            Self::Points => (100.0, " points"),
            _ => (1.0, ""),
        }
    }

    /// Without its unit. `size` is the value that decides the decimals.
    fn digits(self, value: f64, size: f64) -> String {
        let decimals = match self {
            Self::Number(decimals) | Self::Measure(decimals) | Self::Difference(decimals) => {
                decimals
            }
            Self::Relative => 0,
            _ if size != 0.0 && size.abs() < 0.01 => 2,
            _ => 1,
        };
        let digits = format!("{:.decimals$}", (value * self.scale().0).abs());
        let sign = match digits.contains(|digit| ('1'..='9').contains(&digit)) {
            true if value < 0.0 => "−",
            true if self.is_change() => "+",
            _ => "",
        };
        let mut written = format!("{sign}{digits}");
        let mut end = written.find('.').unwrap_or(written.len());
        while end > sign.len() + 3 {
            end -= 3;
            written.insert(end, ',');
        }
        written
    }

    /// For a table, whose heading has any unit but the percent sign.
    pub fn short(self, value: f64) -> String {
        self.digits(value, value) + self.scale().1.trim_end_matches(" points")
    }

    pub fn interval(self, estimate: Estimate) -> String {
        estimate.interval.map_or(TOO_LITTLE.into(), |ends| {
            let size = if estimate.value == 0.0 { ends[1] } else { estimate.value };
            let [low, high] = ends.map(|end| self.digits(end, size));
            format!("{low} to {high}")
        })
    }

    pub fn sentence(self, estimate: Estimate) -> String {
        let (value, unit) = (self.digits(estimate.value, estimate.value), self.scale().1);
        let about = if estimate.interval.is_some() { "95% interval " } else { "" };
        format!("{value}{unit} ({about}{})", self.interval(estimate))
    }
}

pub fn count(value: impl Into<f64>) -> String {
    Format::Number(0).short(value.into())
}

/// "1 clip", "2,000 clips".
pub fn counted(value: f64, noun: &str) -> String {
    format!("{} {noun}{}", count(value), if value == 1.0 { "" } else { "s" })
}

/// "a", "a and b", "a, b and c".
pub fn listed(items: &[String]) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_have_signs_groups_and_no_negative_zero() {
        assert_eq!(Format::Number(1).short(1_234_567.89), "1,234,567.9");
        assert_eq!(Format::Points.short(-0.000_001), "0.00");
        assert_eq!(Format::Relative.short(-1.0), "−100%");
        let change = Estimate { value: 0.012, interval: Some([-0.004, 0.028]) };
        assert_eq!(Format::Points.sentence(change), "+1.2 points (95% interval −0.4 to +2.8)");
    }
}
