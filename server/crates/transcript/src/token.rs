//! Splits typed text into words, tags, gaps and marks, each with its place in the text.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// What an annotator writes for speech that they cannot make out, unless the project has its own tag.
pub const UNCLEAR_TAG: &str = "[unclear]";
/// An opening bracket with no close within this many characters is just a bracket.
const LONGEST_TAG: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// `[noise]`, `<unk>` or `{laugh}`.
    Tag,
    /// A question mark that asks Trans-Filler for words.
    Gap,
    /// One character of punctuation, or a symbol.
    Mark,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// In bytes.
    pub span: Range<usize>,
}

pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut found = Vec::new();
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let (kind, length) = if is_letter(first) {
            (Kind::Word, word_length(rest))
        } else if let Some(length) = tag_length(rest) {
            (Kind::Tag, length)
        } else if first == '?'
            && text[..start].chars().next_back().is_none_or(char::is_whitespace)
            && !rest[1..].starts_with(char::is_alphanumeric)
        {
            (Kind::Gap, 1)
        } else {
            (Kind::Mark, first.len_utf8())
        };
        if !first.is_whitespace() {
            found.push(Token { kind, text: &rest[..length], span: start..start + length });
        }
        start += length;
    }
    found
}

/// Whether a token is [`UNCLEAR_TAG`] or `[?]`.
pub fn is_unclear(token: &str) -> bool {
    token.eq_ignore_ascii_case(UNCLEAR_TAG)
        || token.strip_prefix("[?").is_some_and(|rest| rest.trim_start() == "]")
}

/// Where `phrase` stands as whole words, in any letter case.
pub fn find(text: &str, phrase: &str) -> Vec<Range<usize>> {
    let wanted: Vec<String> = tokens(phrase).iter().map(|token| fold(token.text)).collect();
    let mut found: Vec<Range<usize>> = Vec::new();
    for run in tokens(text).windows(wanted.len().max(1)) {
        let is_free = found.last().is_none_or(|last| last.end <= run[0].span.start);
        if is_free && run.iter().map(|token| fold(token.text)).eq(wanted.iter().cloned()) {
            found.push(run[0].span.start..run[run.len() - 1].span.end);
        }
    }
    found
}

/// The words as they are scored: folded, without tags or punctuation.
pub fn words(text: &str) -> Vec<String> {
    let words = tokens(text).into_iter().filter(|token| token.kind == Kind::Word);
    words.map(|token| fold(token.text)).collect()
}

/// Lower case, composed accents and a straight apostrophe.
pub fn fold(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase().replace('`', "'");
    }
    word.to_lowercase().nfc().map(|c| if is_apostrophe(c) { '\'' } else { c }).collect()
}

/// Turns a byte offset into code points, the unit of every offset that leaves htec.
pub fn code_points(text: &str, byte: usize) -> usize {
    text[..byte].chars().count()
}

/// Turns code points into a byte offset, if the text is that long.
pub fn byte_offset(text: &str, code_points: usize) -> Option<usize> {
    text.char_indices().map(|(byte, _)| byte).chain([text.len()]).nth(code_points)
}

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() && !is_apostrophe(c)
}

fn is_apostrophe(c: char) -> bool {
    matches!(c, '\'' | '’' | '`' | 'ʼ')
}

fn word_length(text: &str) -> usize {
    let mut previous = ' ';
    for (at, c) in text.char_indices() {
        let next = || text[at + c.len_utf8()..].chars().next().unwrap_or(' ');
        let joins = match c {
            '.' | ',' | ':' => previous.is_ascii_digit() && next().is_ascii_digit(),
            // Zero-width joiners shape letters inside Persian and Indic words.
            '\u{200c}' | '\u{200d}' => is_letter(next()),
            _ if is_apostrophe(c) => is_letter(next()),
            _ => is_letter(c) || is_combining_mark(c),
        };
        if !joins {
            return at;
        }
        previous = c;
    }
    text.len()
}

fn tag_length(text: &str) -> Option<usize> {
    let close = match text.as_bytes()[0] {
        b'[' => ']',
        b'<' if text[1..].starts_with(|c: char| c.is_alphabetic() || c == '/') => '>',
        b'{' if text[1..].starts_with(char::is_alphabetic) => '}',
        _ => return None,
    };
    let mut inside = text.char_indices().take(LONGEST_TAG).take_while(|&(_, c)| c != '\n');
    inside.find(|&(_, c)| c == close).map(|(at, _)| at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_mark_is_a_gap_only_on_its_own() {
        for (text, gaps) in [
            ("are you ready?", 0),
            ("really??", 0),
            ("what?!", 0),
            ("are you ? today", 1),
            ("i saw ? ? there", 2),
            ("i saw ?, then left", 1),
            ("?Speaker 2:", 0),
            ("[word?] [what ?]", 0),
            ("are you ready ?", 1),
            ("? first", 1),
        ] {
            assert_eq!(tokens(text).iter().filter(|t| t.kind == Kind::Gap).count(), gaps, "{text}");
        }
    }

    #[test]
    fn words_stay_whole_and_match_across_spellings_of_unicode() {
        assert_eq!(words("नमस्ते दुनिया।"), ["नमस्ते", "दुनिया"]);
        assert_eq!(words("Cafe\u{301} DON’T"), words("café don't"));
        assert_eq!(
            words("'tis 3.5, well-known [inaudible 00:03:45] <unk>"),
            ["tis", "3.5", "well", "known"]
        );
        assert_eq!(words("a < b and c > d [ open"), ["a", "b", "and", "c", "d", "open"]);
    }

    #[test]
    fn a_phrase_is_found_as_whole_words() {
        assert_eq!(find("Ann, anna and ANN", "ann"), [0..3, 14..17]);
        assert_eq!(find("no no no no no", "no  no"), [0..5, 6..11]);
        assert_eq!(find("ann", " "), []);
    }

    #[test]
    fn tokens_cover_everything_but_white_space() {
        let alphabet: Vec<char> = "ab É'’?[]<>{}.,1\n😀\u{301}न्\u{200d}ʼ".chars().collect();
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..3000 {
            let text: String =
                (0..rng.usize(..20)).map(|_| *rng.choice(&alphabet).unwrap()).collect();
            let mut end = 0;
            for token in tokens(&text) {
                assert!(text[end..token.span.start].trim().is_empty(), "{text:?}");
                assert_eq!(&text[token.span.clone()], token.text);
                end = token.span.end;
                assert_eq!(byte_offset(&text, code_points(&text, end)), Some(end));
            }
            assert!(text[end..].trim().is_empty(), "{text:?}");
        }
    }
}
