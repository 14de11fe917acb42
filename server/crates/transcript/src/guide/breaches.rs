//! Where a text departs from the guide, and the fix for each place.

use std::ops::Range;

use super::pieces::{Class, Piece};
use super::{Case, CutOffs, Guide, Numbers, Punctuation, tag_name};
use crate::align::similarity;
use crate::numbers;
use crate::style::{capitalized, splice, starts_sentence, with_digits};
use crate::token::{fold, words};

const PUNCTUATION: &str = ".,;:!?…\"“”„«»¿¡()。，、！？؟،؛।";
const STOPS: &str = ".!?…-–—。！？؟।\"”»)";
/// A word can break the rules of spelling, numbers, case and punctuation in turn.
const MOST_FIXES_A_WORD: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breach {
    /// In bytes.
    pub span: Range<usize>,
    pub rule: &'static str,
    /// What should stand there.
    pub fix: String,
}

impl Guide {
    /// In order, and never overlapping: a place that breaks two rules shows the second once the
    /// first is fixed.
    pub fn breaches(&self, text: &str, is_finished: bool) -> Vec<Breach> {
        let pieces = self.pieces(text);
        let mut found: Vec<Breach> = Vec::new();
        for at in 0..pieces.len() {
            let rest = &pieces[at..];
            if found.last().is_some_and(|last| rest[0].span.start < last.span.end) {
                continue;
            }
            let breach = self
                .wording(rest)
                .or_else(|| self.number(rest, text))
                .or_else(|| self.letter_case(&rest[0], text))
                .or_else(|| self.marks(rest, text, is_finished));
            found.extend(breach);
        }
        found
    }

    /// `words` as the guide wants them between `before` and `after`.
    pub fn conform(&self, before: &str, words: &str, after: &str) -> String {
        let mut text = format!("{before}{words}{after}");
        for _ in 0..MOST_FIXES_A_WORD {
            let end = text.len() - after.len();
            let mut inside = text[before.len()..end].to_string();
            for breach in self.breaches(&text, false).into_iter().rev() {
                if before.len() <= breach.span.start && breach.span.end <= end {
                    let span = breach.span.start - before.len()..breach.span.end - before.len();
                    let end = span.end.min(inside.len());
                    splice(&mut inside, span.start..end, &breach.fix);
                }
            }
            if inside == text[before.len()..end] {
                break;
            }
            text = format!("{before}{inside}{after}");
        }
        text[before.len()..text.len() - after.len()].into()
    }

    fn wording(&self, pieces: &[Piece]) -> Option<Breach> {
        let Piece { class, text, span } = &pieces[0];
        if self.omits(class) {
            let rule = match class {
                Class::Filler => "Clean verbatim leaves fillers out",
                Class::Repeat => "Clean verbatim leaves repeats out",
                _ => "Cut-off words are left out",
            };
            let comma = pieces.get(1).filter(|next| next.text == "," && *class != Class::Repeat);
            let end = comma.map_or(span.end, |comma| comma.span.end);
            return Some(Breach { span: span.start..end, rule, fix: String::new() });
        }
        let (rule, fix) = match class {
            Class::CutOff if self.cut_offs == CutOffs::Hyphen => (
                "A cut-off word ends in one hyphen",
                format!("{}-", text.trim_end_matches(['-', '–', '—'])),
            ),
            Class::Spelling(own) if fold(own).trim_end_matches('.') != fold(text) => {
                let keeps_capital =
                    text.starts_with(char::is_uppercase) && text.contains(char::is_lowercase);
                (
                    "The project's spelling",
                    if keeps_capital { capitalized(own) } else { own.to_string() },
                )
            }
            Class::Unclear => ("The project's tag for unclear speech", retag(text, &self.unclear)),
            Class::Tag if !self.tags.is_empty() => {
                let likeness = |tag: &&String| similarity(&tag_name(tag), &tag_name(text));
                let known = self.tags.iter().map(|tag| &tag.text).chain([&self.unclear]);
                let nearest = known.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
                ("Not one of the project's tags", retag(text, nearest))
            }
            _ => return None,
        };
        (fix != *text).then(|| Breach { span: span.clone(), rule, fix })
    }

    fn number(&self, pieces: &[Piece], text: &str) -> Option<Breach> {
        let first = &pieces[0];
        let smallest = match self.numbers {
            _ if !self.is_english() => return None,
            Numbers::Any => return None,
            Numbers::Words => u64::MAX,
            Numbers::Digits => 0,
            Numbers::DigitsFromTen => 10,
        };
        if let Class::Figure(said) = &first.class {
            let is_small = first.text.parse::<u64>().is_ok_and(|number| number < smallest);
            let space =
                if text[..first.span.start].ends_with(char::is_alphanumeric) { " " } else { "" };
            return (smallest == u64::MAX || is_small).then(|| Breach {
                span: first.span.clone(),
                rule: "This number is written in words",
                fix: format!("{space}{}", said.join(" ")),
            });
        }
        if !numbers::is_number_word(&fold(first.text)) {
            return None;
        }
        let run = pieces.iter().filter(|piece| piece.text != "-");
        let run: Vec<&Piece> =
            run.take_while(|piece| piece.class == Class::Word).take(32).collect();
        let said: Vec<String> = run.iter().map(|piece| fold(piece.text)).collect();
        let (number, length) = numbers::parse(&said)?;
        // On its own, "one" is mostly a pronoun.
        (number >= smallest && number != 1).then(|| Breach {
            span: first.span.start..run[length - 1].span.end,
            rule: "This number is written in digits",
            fix: with_digits(&said[..length], "").join(" "),
        })
    }

    fn letter_case(&self, piece: &Piece, text: &str) -> Option<Breach> {
        if matches!(piece.class, Class::Tag | Class::Unclear | Class::Gap | Class::Mark) {
            return None;
        }
        let is_pronoun = || self.is_english() && piece.text.split(['\'', '’']).next() == Some("i");
        let (rule, fix) = match self.case {
            Case::Lower => ("The project writes in lower case", piece.text.to_lowercase()),
            Case::Upper => ("The project writes in capitals", piece.text.to_uppercase()),
            Case::Sentence if opens_sentence(&text[..piece.span.start]) => {
                ("A sentence starts with a capital", capitalized(piece.text))
            }
            Case::Sentence if is_pronoun() && !text[piece.span.end..].starts_with(".e") => {
                ("“I” is a capital", capitalized(piece.text))
            }
            _ => return None,
        };
        (fix != piece.text).then(|| Breach { span: piece.span.clone(), rule, fix })
    }

    fn marks(&self, pieces: &[Piece], text: &str, is_finished: bool) -> Option<Breach> {
        let is_punctuation =
            |piece: &Piece| piece.class == Class::Mark && PUNCTUATION.contains(piece.text);
        let first = &pieces[0];
        match self.punctuation {
            Punctuation::None => {
                // A highlight on the word is easier to see than one on a dot.
                let touching = pieces.windows(2).take_while(|pair| {
                    pair[0].span.end == pair[1].span.start && is_punctuation(&pair[1])
                });
                let last = touching
                    .last()
                    .map(|pair| &pair[1])
                    .or(Some(first).filter(|first| is_punctuation(first)))?;
                let kept = if is_punctuation(first) { "" } else { first.text };
                let rule = "The project writes no punctuation";
                Some(Breach { span: first.span.start..last.span.end, rule, fix: kept.into() })
            }
            Punctuation::Required if is_finished && !words(first.text).is_empty() => {
                let is_last =
                    pieces[1..].iter().all(|piece| matches!(piece.class, Class::Tag | Class::Mark));
                let is_stopped = || text[first.span.start..].contains(|c| STOPS.contains(c));
                (is_last && !is_stopped()).then(|| Breach {
                    span: first.span.start
                        ..pieces.get(1).filter(|next| next.text == ",").unwrap_or(first).span.end,
                    rule: "A transcript ends with a stop",
                    fix: format!("{}.", first.text),
                })
            }
            _ => None,
        }
    }
}

/// Unlike a full stop, the dot of "Mr." or "p.m." and an ellipsis leave the sentence open.
fn opens_sentence(before: &str) -> bool {
    let last = before.split_whitespace().next_back().unwrap_or("");
    let stem = last.strip_suffix('.');
    let is_short_form = stem.is_some_and(|stem| {
        stem.contains('.')
            || stem.chars().count() == 1
            || crate::spoken::is_abbreviation(&fold(stem))
    });
    let is_inside_word = before.ends_with('.');
    starts_sentence(before) && !is_short_form && !is_inside_word && last != "?"
}

/// `wanted`, with any time or note that `typed` has after its name.
fn retag(typed: &str, wanted: &str) -> String {
    let inside = &typed[1..typed.len() - 1];
    let note = inside.find(|c: char| c.is_ascii_digit() || c == ':').filter(|&at| at > 0);
    match note.filter(|_| tag_name(wanted).len() + 2 == wanted.len()) {
        Some(at) => {
            let (open, close) = wanted.split_at(wanted.len() - 1);
            format!("{open}{}{close}", &inside[inside[..at].trim_end().len()..])
        }
        None => wanted.into(),
    }
}
