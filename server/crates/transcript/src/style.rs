//! Writes spoken words in the case and number style of the text around them.

use std::ops::Range;

use crate::numbers::{self, CURRENCIES};
use crate::token::{Kind, fold, tokens};

/// The habits that a text shows.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    shouts: bool,
    /// Sentences start with a capital.
    sentences: bool,
    /// Names have capitals.
    capitals: bool,
    digits: bool,
}

impl Style {
    pub fn of(text: &str) -> Self {
        let tokens = tokens(text);
        let words: Vec<&str> = tokens
            .iter()
            .filter(|token| token.kind == Kind::Word)
            .map(|token| token.text)
            .collect();
        let has = |test: fn(char) -> bool| words.iter().filter(|word| word.contains(test)).count();
        let capitals = has(char::is_uppercase) > 0;
        let ends_with_stop =
            tokens.last().is_some_and(|last| last.kind == Kind::Mark && ".!?".contains(last.text));
        let opening = tokens.iter().find(|token| matches!(token.kind, Kind::Word | Kind::Gap));
        let sentences = match opening {
            Some(first) if first.kind == Kind::Word => first.text.starts_with(char::is_uppercase),
            _ => capitals || ends_with_stop,
        };
        let spelled = words
            .iter()
            .map(|word| fold(word))
            .filter(|word| word != "one" && numbers::is_number_word(word));
        Self {
            shouts: has(char::is_uppercase) > 1 && has(char::is_lowercase) == 0,
            sentences,
            capitals: capitals || sentences,
            digits: has(|c| c.is_ascii_digit()) > spelled.count(),
        }
    }

    /// Writes `words` to follow `before` and stand in for `replaced`. `name` gives the spelling of
    /// words that have their own capitals.
    pub fn write(
        &self,
        words: &[String],
        before: &str,
        replaced: &str,
        name: impl Fn(&str) -> Option<String>,
    ) -> String {
        let digits = match fold(replaced) {
            replaced if replaced.contains(|c: char| c.is_ascii_digit()) => true,
            replaced if replaced.split([' ', '-']).any(numbers::is_number_word) => false,
            _ => self.digits && words != ["one"],
        };
        let words = if digits { with_digits(words, replaced) } else { words.to_vec() };
        let replaces_capital = replaced.starts_with(char::is_uppercase);
        let cased = |word: String| match &*word {
            _ if !(self.capitals || replaces_capital) => word,
            "i" | "i'm" | "i'll" | "i've" | "i'd" => capitalized(&word),
            _ => name(&word).unwrap_or(word),
        };
        let text = words.into_iter().map(cased).collect::<Vec<_>>().join(" ");
        let keeps_capital = replaces_capital
            && (starts_sentence(before)
                || !text.contains(char::is_uppercase) && !is_pronoun(replaced));
        if self.shouts {
            text.to_uppercase()
        } else if keeps_capital || self.sentences && replaced.is_empty() && starts_sentence(before)
        {
            capitalized(&text)
        } else {
            text
        }
    }
}

fn is_pronoun(text: &str) -> bool {
    text.split([' ', '\'', '’']).next() == Some("I")
}

pub(crate) fn starts_sentence(before: &str) -> bool {
    let before = before.trim_end_matches(|c: char| c.is_whitespace() || "\"“‘(".contains(c));
    before.is_empty() || before.ends_with(['.', '!', '?'])
}

pub fn capitalized(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

pub(crate) fn with_digits(mut words: &[String], replaced: &str) -> Vec<String> {
    let mut written = Vec::new();
    while let Some(first) = words.first() {
        let Some((number, length)) = numbers::parse(words) else {
            written.push(first.clone());
            words = &words[1..];
            continue;
        };
        words = &words[length..];
        let unit = words.first().map_or("", |unit| unit.trim_end_matches('s'));
        // Pounds may be a weight, so that sign returns only where it stood.
        let sign = CURRENCIES
            .iter()
            .find(|(sign, name, _)| *name == unit && (*sign != "£" || replaced.contains('£')));
        let minutes = numbers::parse(words)
            .filter(|(minutes, _)| replaced.contains(':') && (10..60).contains(minutes));
        let (text, more) = match (sign, minutes) {
            (Some((sign, ..)), _) => (format!("{sign}{number}"), 1),
            (_, Some((minutes, length))) => (format!("{number}:{minutes}"), length),
            _ if unit == "percent" => (format!("{number}%"), 1),
            _ => (number.to_string(), 0),
        };
        written.push(text);
        words = &words[more..];
    }
    written
}

/// Replaces a span with `words`, and adds or removes just the space that this calls for.
pub fn splice(text: &mut String, mut span: Range<usize>, words: &str) {
    let (before, after) = (&text[..span.start], &text[span.end..]);
    let mut words = words.to_string();
    if words.is_empty() && !span.is_empty() {
        if before.ends_with(' ') && !after.starts_with(char::is_alphanumeric) {
            span.start -= 1;
        } else if after.starts_with(' ') && !before.ends_with(char::is_alphanumeric) {
            span.end += 1;
        }
    } else if !words.is_empty() {
        if before.ends_with(char::is_alphanumeric) && !words.starts_with(' ') {
            words.insert(0, ' ');
        }
        if after.starts_with(|c: char| {
            c.is_alphanumeric() || CURRENCIES.iter().any(|(sign, ..)| sign.starts_with(c))
        }) {
            words.push(' ');
        }
    }
    text.replace_range(span, &words);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fills_follow_the_text_around_them() {
        for (text, swapped, said, written) in [
            ("call ? now", "", "chris", "chris"),
            ("Call ? now", "", "chris", "Chris"),
            ("Call ? now", "", "them", "them"),
            ("CALL ? NOW", "", "them", "THEM"),
            ("Stop. ? now.", "", "go home", "Go home"),
            ("? the lights.", "", "dim", "Dim"),
            ("Then ? left", "", "i", "I"),
            ("Then ? left", "I", "he", "he"),
            ("pay 10 and then ?", "", "twenty five dollars", "$25"),
            ("pay ten and then ?", "", "twenty five dollars", "twenty five dollars"),
            ("at ?", "7:15", "seven fifty", "7:50"),
        ] {
            let said: Vec<String> = said.split(' ').map(String::from).collect();
            let name = |word: &str| (word == "chris").then(|| "Chris".to_string());
            let before = &text[..text.find('?').unwrap()];
            assert_eq!(Style::of(text).write(&said, before, swapped, name), written, "{text}");
        }
    }

    #[test]
    fn splicing_mends_only_the_space_at_the_edit() {
        for (text, span, words, expected) in [
            ("a  b c", 3..4, "", "a  c"),
            ("a b, c", 2..3, "", "a, c"),
            ("a b", 0..1, "", "b"),
            ("a b.", 3..3, "c", "a b c."),
            ("b\tc", 0..0, "a", "a b\tc"),
        ] {
            let mut text = text.to_string();
            splice(&mut text, span, words);
            assert_eq!(text, expected);
        }
    }
}
