//! Reads a text as the guide sees it. Highlights and scoring both start here, so they cannot disagree.

use std::ops::Range;

use super::{CutOffs, Guide, Numbers, Verbatim};
use crate::numbers;
use crate::spoken::spoken;
use crate::token::{Kind, Token, fold, tokens};

/// Said twice running in fluent speech.
const FLUENT_REPEATS: &[&str] = &["had", "that", "very", "no", "bye", "so", "oh"];

#[derive(Clone, Debug, PartialEq)]
pub enum Class<'a> {
    Word,
    Filler,
    /// A word that the speaker broke off. Its piece includes the dash.
    CutOff,
    /// The word before, again.
    Repeat,
    /// One of a group of spellings, with the project's own.
    Spelling(&'a str),
    /// Written with digits, with the words that it says.
    Figure(Vec<String>),
    Tag,
    Unclear,
    Gap,
    Mark,
}

pub struct Piece<'a> {
    pub class: Class<'a>,
    pub text: &'a str,
    pub span: Range<usize>,
}

impl Guide {
    pub(super) fn pieces<'a>(&'a self, text: &'a str) -> Vec<Piece<'a>> {
        let (tokens, gaps) = (tokens(text), self.gaps(text));
        let reads_numbers = self.numbers != Numbers::Any && self.is_english();
        let said = if reads_numbers { spoken(text) } else { Vec::new() };
        let (mut pieces, mut at, mut last_word) = (Vec::new(), 0, String::new());
        while let Some(token) = tokens.get(at) {
            let first = said.partition_point(|word| word.span.start < token.span.start);
            let figure: Vec<_> = said[first..]
                .iter()
                .take_while(|word| word.span.start == token.span.start)
                .collect();
            let is_figure = |span: &Range<usize>| {
                text[span.clone()].contains(|c: char| c.is_ascii_digit() || c == '%')
            };
            let (class, end) = match (token.kind, figure.first()) {
                (_, Some(word)) if is_figure(&word.span) => (
                    Class::Figure(figure.iter().map(|word| word.text.clone()).collect()),
                    word.span.end,
                ),
                (Kind::Word, _) => self.word(&tokens[at..], text, &last_word),
                (Kind::Tag, _) if self.is_unclear(token.text) => (Class::Unclear, token.span.end),
                (Kind::Tag, _) => (Class::Tag, token.span.end),
                _ if gaps.binary_search(&token.span.start).is_ok() => (Class::Gap, token.span.end),
                _ => (Class::Mark, token.span.end),
            };
            match class {
                Class::Word => last_word = fold(token.text),
                Class::Filler | Class::CutOff | Class::Repeat => {}
                Class::Mark if token.text == "," => {}
                _ => last_word.clear(),
            }
            let span = token.span.start..end;
            at += tokens[at..].iter().take_while(|token| token.span.start < end).count();
            pieces.push(Piece { class, text: &text[span.clone()], span });
        }
        pieces
    }

    /// The class of the word that starts `tokens`, and where its piece ends.
    fn word(&self, tokens: &[Token], text: &str, last_word: &str) -> (Class<'_>, usize) {
        let (word, end) = (fold(tokens[0].text), tokens[0].span.end);
        let rest = text[end..].trim_start_matches(['-', '–', '—']);
        if end + rest.len() < text.len() && !rest.starts_with(char::is_alphanumeric) {
            return (Class::CutOff, text.len() - rest.len());
        }
        for (spelling, group) in self.spellings.index.get(&word).into_iter().flatten() {
            let run = tokens.iter().filter(|token| !matches!(token.text, "-" | "."));
            let run: Vec<&Token> = run.take(spelling.len()).collect();
            if run.iter().map(|token| fold(token.text)).eq(spelling.iter().cloned()) {
                let own = &self.spellings.groups[*group][0];
                if !self.fillers.contains(&fold(own)) || self.verbatim != Verbatim::Clean {
                    return (Class::Spelling(own), run[run.len() - 1].span.end);
                }
                return (Class::Filler, run[run.len() - 1].span.end);
            }
        }
        // "uh-huh" and "uh-oh" are words.
        let is_hyphenated =
            text[end..].starts_with('-') || text[..tokens[0].span.start].ends_with('-');
        let may_repeat = || {
            FLUENT_REPEATS.contains(&&*word)
                || numbers::is_number_word(&word)
                || word.contains(char::is_numeric)
                || word.chars().count() == 1 && word != "i" && word != "a"
        };
        let class = if is_hyphenated {
            Class::Word
        } else if self.fillers.contains(&word) {
            Class::Filler
        } else if word == last_word && !may_repeat() {
            Class::Repeat
        } else {
            Class::Word
        };
        (class, end)
    }

    /// Whether the project wants such pieces left out.
    pub(super) fn omits(&self, class: &Class) -> bool {
        match class {
            Class::CutOff if self.cut_offs == CutOffs::Omit => true,
            Class::Filler | Class::Repeat | Class::CutOff => self.verbatim == Verbatim::Clean,
            _ => false,
        }
    }
}
