//! The edit log: what an annotator typed, was shown and picked. Offsets are in code points.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::MAX_TEXT_BYTES;
use crate::label::Label;
use crate::token::byte_offset;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Milliseconds of the annotator's time on this clip.
    pub at: u64,
    #[serde(flatten)]
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Action {
    /// Replaces `start..end` with `text`.
    Edit {
        start: usize,
        end: usize,
        text: String,
        #[serde(default)]
        source: Source,
    },
    /// The highlights now on screen, in place of all earlier ones.
    Highlights { shown: Vec<Highlight> },
    /// Trans-Filler's candidates shown for the gap at `start`, best first.
    Offer { start: usize, candidates: Vec<String> },
    /// Trans-Filler's candidates shown as suggestions for the highlight at `start`.
    Suggestions { start: usize, candidates: Vec<String> },
    /// The annotator says that the blind first pass is done.
    Done,
    /// The annotator tried to submit, and was told that speech is left.
    Reminder,
    /// The annotator does not want this place highlighted again.
    Dismiss { start: usize, end: usize },
    /// The annotator accepts these words of a draft as they stand.
    Confirm { start: usize, end: usize },
    /// This part of the clip was played, in milliseconds.
    Played { from: u64, to: u64 },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    #[default]
    Typed,
    Pasted,
    /// A suggestion taken at a highlight.
    Suggestion,
    /// A candidate accepted at a gap.
    Fill,
    /// The fix of a style breach.
    Style,
    /// The text that a draft starts from.
    Draft,
    /// A draft's unconfirmed words, decoded again.
    Redecoded,
    /// One of the variants shown for selection.
    Variant,
}

impl Source {
    /// A model chose the words.
    pub fn is_copilot(self) -> bool {
        matches!(self, Self::Suggestion | Self::Fill | Self::Redecoded)
    }

    /// Help wrote the edit, whole.
    pub(crate) fn is_picked(self) -> bool {
        self.is_copilot() || self == Self::Style
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HighlightKind {
    /// Trans-Checker doubts the word.
    #[default]
    Doubt,
    /// It does, and the word is in no dictionary.
    Spelling,
    Style,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Highlight {
    pub start: usize,
    pub end: usize,
    pub label: Label,
    #[serde(default)]
    pub kind: HighlightKind,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LogError {
    #[error("the edit log points outside the text")]
    OutsideText,
    #[error("a transcript holds at most {} KB", MAX_TEXT_BYTES / 1024)]
    TooLong,
    #[error("a transcript cannot hold a NUL character")]
    Nul,
}

/// Code points as a span of bytes.
pub fn bytes(text: &str, start: usize, end: usize) -> Result<Range<usize>, LogError> {
    let first = byte_offset(text, start).ok_or(LogError::OutsideText)?;
    let length = end.checked_sub(start).and_then(|length| byte_offset(&text[first..], length));
    Ok(first..first + length.ok_or(LogError::OutsideText)?)
}

/// Checks that `events` fit `text`, and applies their edits to it.
pub fn apply(text: &mut String, events: &[Event]) -> Result<(), LogError> {
    for event in events {
        match &event.action {
            Action::Edit { text: new, .. } if new.contains('\0') => return Err(LogError::Nul),
            Action::Edit { start, end, text: new, .. } => {
                text.replace_range(bytes(text, *start, *end)?, new)
            }
            Action::Highlights { shown } => {
                shown.iter().try_for_each(|shown| bytes(text, shown.start, shown.end).map(drop))?;
            }
            Action::Offer { start, candidates } | Action::Suggestions { start, candidates } => {
                bytes(text, *start, *start)?;
                if candidates.iter().any(|candidate| candidate.contains('\0')) {
                    return Err(LogError::Nul);
                }
            }
            Action::Dismiss { start, end } | Action::Confirm { start, end } => {
                bytes(text, *start, *end)?;
            }
            Action::Done | Action::Reminder | Action::Played { .. } => {}
        }
        if text.len() > MAX_TEXT_BYTES {
            return Err(LogError::TooLong);
        }
    }
    Ok(())
}
