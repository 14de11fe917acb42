//! Correcting a draft: alternatives for a word, repairs beside a correction, and the order of visits.
//!
//! Nothing is kept between calls. The caller says which spans of the text a person has confirmed,
//! in bytes; an empty span at a word's edge marks a deleted word.

mod collection;
mod decode;
mod order;
mod rank;
mod simulate;

use std::ops::Range;

pub use collection::Collection;
pub use order::Order;
pub use simulate::{Effort, EffortReport};

/// New text for a span of the old, with the spaces that it calls for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replacement {
    /// In bytes.
    pub span: Range<usize>,
    pub text: String,
}

impl Replacement {
    /// Removes a word with the space or hyphen before it, or else the one after, if the wider span
    /// `is_free`.
    fn deletion(text: &str, word: Range<usize>, is_free: impl Fn(&Range<usize>) -> bool) -> Self {
        let left = text[..word.start].ends_with([' ', '-']).then(|| word.start - 1..word.end);
        let right = text[word.end..].starts_with([' ', '-']).then(|| word.start..word.end + 1);
        let span = left.into_iter().chain(right).find(is_free).unwrap_or(word);
        Self { span, text: String::new() }
    }
}

/// Whether two spans share a byte, or one is empty and lies strictly inside the other.
fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

fn is_confirmed(span: &Range<usize>, confirmed: &[Range<usize>]) -> bool {
    confirmed.iter().any(|own| overlap(own, span))
}
