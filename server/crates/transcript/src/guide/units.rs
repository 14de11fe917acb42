//! The words of a text as they are scored. What the guide settles is evened out on both sides, so
//! a reference in another style costs nobody errors.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::Guide;
use super::pieces::Class;
use crate::token::{Kind, fold, tokens, words};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unit {
    /// What is compared. It is empty for the unclear tag.
    pub text: String,
    /// In bytes. Several units may share one, as the words of "$25" do.
    pub span: Range<usize>,
}

impl Unit {
    pub fn is_unclear(&self) -> bool {
        self.text.is_empty()
    }
}

impl AsRef<str> for Unit {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

impl Guide {
    pub fn units(&self, text: &str) -> Vec<Unit> {
        self.read(text, self.is_form_scored)
    }

    /// The units without regard to case and punctuation, even where those are scored.
    pub fn words(&self, text: &str) -> Vec<Unit> {
        self.read(text, false)
    }

    fn read(&self, text: &str, keeps_form: bool) -> Vec<Unit> {
        let form = |written: &str| match keeps_form {
            true => written.nfc().map(|c| if c == '’' { '\'' } else { c }).collect(),
            false => fold(written),
        };
        let mut units = Vec::new();
        for piece in self.pieces(text).into_iter().filter(|piece| !self.omits(&piece.class)) {
            let mut add = |text: String| units.push(Unit { text, span: piece.span.clone() });
            match piece.class {
                Class::Word | Class::Filler | Class::Repeat => add(form(piece.text)),
                Class::CutOff => {
                    let stem =
                        tokens(piece.text).into_iter().find(|token| token.kind == Kind::Word);
                    stem.into_iter().for_each(|stem| add(form(stem.text)));
                }
                Class::Spelling(own) => words(own).into_iter().for_each(add),
                Class::Figure(said) => said.into_iter().for_each(add),
                Class::Unclear => add(String::new()),
                Class::Mark if keeps_form => add(piece.text.into()),
                Class::Mark | Class::Tag | Class::Gap => {}
            }
        }
        units
    }
}
