//! Text logic with no I/O: words with spans, alignment, error rates and the four stages.

pub mod activity;
pub mod align;
pub mod consensus;
pub mod guide;
pub mod label;
pub mod log;
mod numbers;
pub mod score;
pub mod spoken;
pub mod stages;
pub mod style;
pub mod token;

/// The longest transcript, in bytes: about twice what fits in the longest clip.
pub const MAX_TEXT_BYTES: usize = 64 * 1024;
