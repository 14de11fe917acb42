//! A project's style guide: the one definition behind style highlights, fills and scoring.

mod breaches;
mod pieces;
#[cfg(test)]
mod tests;
mod units;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::log::{Action, Event};
use crate::token::{Kind, UNCLEAR_TAG, tokens, words};
pub use breaches::Breach;
pub use units::Unit;

/// The characters that can ask for a gap. None of them can be part of a word or open a tag.
pub const GAP_CHARACTERS: &str = "?#*^~_|=";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verbatim {
    #[default]
    Any,
    Full,
    /// Without fillers, repeats and cut-off words.
    Clean,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CutOffs {
    #[default]
    Any,
    Hyphen,
    Omit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Numbers {
    #[default]
    Any,
    Words,
    Digits,
    DigitsFromTen,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Case {
    #[default]
    Any,
    Sentence,
    Lower,
    Upper,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Punctuation {
    #[default]
    Any,
    Required,
    None,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tag {
    pub text: String,
    pub meaning: String,
}

/// Groups of spellings that mean the same, the project's own first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Vec<String>>", into = "Vec<Vec<String>>")]
pub struct Spellings {
    groups: Vec<Vec<String>>,
    /// By first word: each spelling's words and group, longest first.
    index: HashMap<String, Vec<(Vec<String>, usize)>>,
}

impl From<Vec<Vec<String>>> for Spellings {
    fn from(groups: Vec<Vec<String>>) -> Self {
        let mut index: HashMap<String, Vec<(Vec<String>, usize)>> = HashMap::new();
        for (group, spellings) in groups.iter().enumerate() {
            for words in spellings.iter().map(|spelling| words(spelling)) {
                if let Some(first) = words.first() {
                    index.entry(first.clone()).or_default().push((words, group));
                }
            }
        }
        index.values_mut().for_each(|all| all.sort_by_key(|(words, _)| !words.len()));
        Self { groups, index }
    }
}

impl From<Spellings> for Vec<Vec<String>> {
    fn from(spellings: Spellings) -> Self {
        spellings.groups
    }
}

impl Spellings {
    pub fn groups(&self) -> &[Vec<String>] {
        &self.groups
    }
}

/// The default sets no rule, and scores words without regard to case and punctuation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Guide {
    /// A BCP 47 tag.
    pub language: String,
    pub verbatim: Verbatim,
    /// Folded.
    pub fillers: Vec<String>,
    pub cut_offs: CutOffs,
    pub numbers: Numbers,
    pub case: Case,
    pub punctuation: Punctuation,
    /// Case and punctuation count in the word error rate.
    pub is_form_scored: bool,
    /// With none listed, any tag is allowed.
    pub tags: Vec<Tag>,
    pub unclear: String,
    pub spellings: Spellings,
    pub gap: char,
}

impl Default for Guide {
    fn default() -> Self {
        Self {
            language: "en".into(),
            verbatim: Verbatim::Any,
            fillers: words("uh uhh um umm uhm er erm hm hmm"),
            cut_offs: CutOffs::Any,
            numbers: Numbers::Any,
            case: Case::Any,
            punctuation: Punctuation::Any,
            is_form_scored: false,
            tags: Vec::new(),
            unclear: UNCLEAR_TAG.into(),
            spellings: Spellings::default(),
            gap: '?',
        }
    }
}

/// What stands between a tag's brackets, before any time or note: "inaudible" in `[Inaudible 3:45]`.
fn tag_name(tag: &str) -> String {
    let inside = &tag[1..tag.len() - 1];
    let end = inside.find(|c: char| c.is_ascii_digit() || c == ':').filter(|&end| end > 0);
    inside[..end.unwrap_or(inside.len())].trim().to_lowercase()
}

/// Whether `text` is one tag and nothing else.
pub fn is_tag(text: &str) -> bool {
    matches!(&tokens(text)[..], [tag] if tag.kind == Kind::Tag && tag.text == text && text.len() > 2)
}

pub fn is_english(language: &str) -> bool {
    language.split('-').next().is_some_and(|code| ["en", "eng"].contains(&&*code.to_lowercase()))
}

impl Guide {
    pub fn is_english(&self) -> bool {
        is_english(&self.language)
    }

    /// Whether some texts with different words score as equal.
    pub fn evens_out_wording(&self) -> bool {
        self.verbatim == Verbatim::Clean
            || self.cut_offs == CutOffs::Omit
            || !self.spellings.groups.is_empty()
    }

    /// Whether a folded word is among the guide's fillers or spellings.
    pub fn names(&self, word: &str) -> bool {
        self.fillers.iter().any(|filler| filler == word) || self.spellings.index.contains_key(word)
    }

    fn is_unclear(&self, tag: &str) -> bool {
        crate::token::is_unclear(tag) || tag_name(tag) == tag_name(&self.unclear)
    }

    /// Trades the project's gap character and "?", which is the gap everywhere else in htec. Doing
    /// it twice restores the text, and no offset moves.
    pub fn trade_gaps(&self, text: &str) -> String {
        let trade = |c| match c {
            '?' => self.gap,
            _ if c == self.gap => '?',
            _ => c,
        };
        text.chars().map(trade).collect()
    }

    /// [`Self::trade_gaps`] on all that a log typed and offered.
    pub fn trade_gaps_in(&self, events: &mut [Event]) {
        for event in events {
            let texts = match &mut event.action {
                Action::Edit { text, .. } => std::slice::from_mut(text),
                Action::Offer { candidates, .. } => candidates,
                _ => continue,
            };
            texts.iter_mut().for_each(|text| *text = self.trade_gaps(text));
        }
    }

    /// The text with the gap and unclear tag that the models know, byte for byte as long.
    pub fn for_models(&self, text: &str) -> String {
        let mut plain = self.trade_gaps(text);
        for tag in tokens(text).into_iter().filter(|token| token.kind == Kind::Tag) {
            if tag.text.len() > 2 && self.is_unclear(tag.text) {
                let padding = " ".repeat(tag.text.len() - 3);
                plain.replace_range(tag.span, &format!("[?{padding}]"));
            }
        }
        plain
    }

    /// Undoes [`Self::for_models`] on what a model made of `original`. Models leave tags alone.
    pub fn from_models(&self, text: &str, original: &str) -> String {
        let tags = |text| {
            tokens(text).into_iter().filter(|token| token.kind == Kind::Tag).collect::<Vec<_>>()
        };
        let mut restored = self.trade_gaps(text);
        for (tag, was) in tags(text).into_iter().zip(tags(original)).rev() {
            restored.replace_range(tag.span, was.text);
        }
        restored
    }

    /// Where the gaps are, in bytes.
    pub fn gaps(&self, text: &str) -> Vec<usize> {
        let traded = self.trade_gaps(text);
        let gaps = tokens(&traded).into_iter().filter(|token| token.kind == Kind::Gap);
        gaps.map(|gap| gap.span.start).collect()
    }
}
