//! The co-pilot's answers as JSON, with offsets in code points.

use copilot::Flag;
use serde::Serialize;
use transcript::label::Label;
use transcript::token::code_points;

#[derive(Serialize)]
pub struct FlagJson {
    start: usize,
    end: usize,
    label: Label,
    probability: f64,
}

impl FlagJson {
    pub fn all(text: &str, flags: &[Flag]) -> Vec<Self> {
        let convert = |flag: &Flag| Self {
            start: code_points(text, flag.span.start),
            end: code_points(text, flag.span.end),
            label: flag.label,
            probability: (f64::from(flag.probability) * 1e3).round() / 1e3,
        };
        flags.iter().map(convert).collect()
    }
}
