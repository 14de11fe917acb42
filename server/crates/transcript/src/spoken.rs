//! Turns written text into the words that were said, so that "Mr. Lee paid $25" and
//! "mister lee paid twenty five dollars" compare as equal.

use std::ops::Range;

use crate::numbers::{self, CURRENCIES, SCALES};
use crate::token::{Kind, Token, fold, is_unclear, tokens};

/// Written forms and how they may be said, the usual way first.
const READINGS: &[(&str, &[&str])] = &[
    ("%", &["percent", "per cent"]),
    ("&", &["and"]),
    ("+", &["plus"]),
    ("@", &["at"]),
    ("°", &["degrees", "degree"]),
    ("ave", &["avenue", "ave"]),
    ("capt", &["captain"]),
    ("cm", &["centimeters", "centimeter"]),
    ("dr", &["doctor", "drive"]),
    ("etc", &["et cetera", "etcetera"]),
    ("ft", &["feet", "foot", "fort"]),
    ("jr", &["junior"]),
    ("kg", &["kilograms", "kilogram", "kilos"]),
    ("km", &["kilometers", "kilometer"]),
    ("lb", &["pound", "pounds"]),
    ("lbs", &["pounds"]),
    ("lt", &["lieutenant"]),
    ("mg", &["milligrams", "milligram"]),
    ("mph", &["miles per hour", "miles an hour"]),
    ("mr", &["mister"]),
    ("mrs", &["missus"]),
    ("ms", &["ms", "miss", "miz"]),
    ("mt", &["mount"]),
    ("o", &["oh", "o"]),
    ("ok", &["okay"]),
    ("percent", &["percent", "per cent"]),
    ("prof", &["professor", "prof"]),
    ("rd", &["road"]),
    ("sgt", &["sergeant"]),
    ("sr", &["senior"]),
    ("st", &["saint", "street"]),
    ("vs", &["versus"]),
];
/// Written as one word or as two, with no difference in meaning.
const JOINED: &[&str] = &[
    "anyone", "cannot", "email", "everyone", "forever", "goodbye", "online", "someone", "today",
    "tomorrow", "tonight", "wifi",
];
/// The start of a British spelling, and its American twin.
const SPELLINGS: &str = "ardour:ardor armour:armor behaviour:behavior candour:candor clamour:clamor \
    colour:color dishonour:dishonor endeavour:endeavor favour:favor fervour:fervor flavour:flavor \
    harbour:harbor honour:honor humour:humor labour:labor neighbour:neighbor odour:odor parlour:parlor \
    rumour:rumor saviour:savior savour:savor splendour:splendor valour:valor vapour:vapor vigour:vigor \
    centre:center centimetre:centimeter fibre:fiber kilometre:kilometer litre:liter metre:meter \
    theatre:theater apologis:apologiz organis:organiz realis:realiz recognis:recogniz cancelled:canceled \
    travelled:traveled traveller:traveler travelling:traveling defence:defense licence:license \
    offence:offense grey:gray";
/// Style guides disagree on these, and so do recognisers, so they are never compared.
const HESITATIONS: &[&str] =
    &["er", "erm", "hm", "hmm", "mhm", "mm", "mmm", "uh", "uhh", "uhm", "um", "umm"];
const HESITATION_TWINS: &[&str] = &["a", "ah", "eh", "huh", "oh"];

/// A word as said. Several may share the span of one written form, such as "$25".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spoken {
    pub text: String,
    /// Equal for spellings of the same word.
    pub key: String,
    pub span: Range<usize>,
}

impl Spoken {
    pub fn new(text: &str, span: Range<usize>) -> Self {
        let mut pairs =
            SPELLINGS.split(' ').filter(|pair| pair.as_bytes().first() == text.as_bytes().first());
        let american = |pair: &str| {
            let (british, american) = pair.split_once(':')?;
            Some(format!("{american}{}", text.strip_prefix(british)?))
        };
        Self {
            key: pairs.find_map(american).unwrap_or_else(|| text.into()),
            text: text.into(),
            span,
        }
    }
}

impl AsRef<str> for Spoken {
    fn as_ref(&self) -> &str {
        &self.key
    }
}

/// A place where the text leaves speech out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hole {
    /// The index of the word after it.
    pub place: usize,
    pub span: Range<usize>,
    /// A gap asks for words; the unclear tag does not.
    pub is_gap: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Speech {
    pub words: Vec<Spoken>,
    pub holes: Vec<Hole>,
}

/// Where a written form can be said in several ways, this takes the one that `heard` has.
pub fn speech(text: &str, heard: &[Spoken]) -> Speech {
    let tokens = tokens(text);
    let mut speech = Speech::default();
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let is_gap = token.kind == Kind::Gap;
        if is_gap || is_unclear(token.text) {
            speech.holes.push(Hole { place: speech.words.len(), span: token.span.clone(), is_gap });
        }
        let (length, readings) = readings(&tokens[at..], heard);
        let span = token.span.start..tokens[at + length - 1].span.end;
        let reading = likeliest(&readings, heard, speech.words.len());
        speech.words.extend(reading.split_whitespace().map(|word| Spoken::new(word, span.clone())));
        at += length;
    }
    speech
}

/// Whether a folded word is a short form, such as "mr".
pub(crate) fn is_abbreviation(word: &str) -> bool {
    word != "ok" && word != "percent" && READINGS.iter().any(|(written, _)| *written == word)
}

/// The spoken words of a text with nothing to compare it to.
pub fn spoken(text: &str) -> Vec<Spoken> {
    speech(text, &[]).words
}

/// How many tokens the next written form takes, and the ways to say it.
fn readings(tokens: &[Token], heard: &[Spoken]) -> (usize, Vec<String>) {
    let first = fold(tokens[0].text);
    let word = |n: usize| {
        tokens.get(n).filter(|token| token.kind == Kind::Word).map(|token| fold(token.text))
    };
    let is = |n: usize, text: &str| tokens.get(n).is_some_and(|token| token.text == text);
    let touches =
        |n: usize| tokens.get(n).is_some_and(|token| token.span.start == tokens[n - 1].span.end);
    let is_number = |word: &String| word.starts_with(|c: char| c.is_ascii_digit());
    let was_heard = |word: &str| heard.iter().any(|heard| heard.key == word);

    if let Some((_, unit, hundredth)) = CURRENCIES.iter().find(|(sign, ..)| *sign == first)
        && let Some(amount) = word(1).filter(is_number)
    {
        let scale = word(2).filter(|word| SCALES.iter().any(|(name, _)| name == word));
        return (
            2 + usize::from(scale.is_some()),
            numbers::money(&amount, scale.as_deref(), unit, hundredth),
        );
    }
    if tokens[0].kind == Kind::Word {
        let second = 1 + usize::from(is(1, "-"));
        let joined = word(second).map(|next| format!("{first}{next}"));
        let is_hyphenated = second == 2 && touches(1) && touches(2);
        if let Some(joined) = joined
            .filter(|joined| JOINED.contains(&&**joined) || is_hyphenated && was_heard(joined))
        {
            return (second + 1, vec![joined]);
        }
        let is_cut_off = is(1, "-") && touches(1) && !touches(2) && !is_number(&first);
        if HESITATIONS.contains(&&*first) {
            // The recogniser may have written it as a word that sounds like it.
            let next = (1..3).find_map(word);
            let is_here = |n: &usize| {
                HESITATION_TWINS.contains(&&*heard[*n].key)
                    && heard.get(n + 1).map(|word| &word.text) == next.as_ref()
            };
            return (
                1,
                (0..heard.len()).find(is_here).map(|n| heard[n].text.clone()).into_iter().collect(),
            );
        }
        if is_cut_off && !was_heard(&first) {
            return (1, Vec::new());
        }
        // "p.m." and "U.S.A." may be heard as one word.
        let is_initial = |n: usize| {
            word(2 * n).is_some_and(|word| word.len() == 1)
                && (n == 0 || is(2 * n - 1, ".") && touches(2 * n))
        };
        let initials: Vec<String> =
            (0..).take_while(|&n| is_initial(n)).filter_map(|n| word(2 * n)).collect();
        if initials.len() > 1 {
            return (2 * initials.len() - 1, vec![initials.join(" "), initials.concat()]);
        }
    }
    if let Some((_, readings)) = READINGS.iter().find(|(written, _)| *written == first) {
        return (1, readings.iter().map(|&reading| reading.into()).collect());
    }
    let spelled = |letters: &str| letters.chars().map(String::from).collect::<Vec<_>>().join(" ");
    let readings = match (tokens[0].kind, first.find(|c: char| c.is_ascii_digit())) {
        (Kind::Word, Some(digit)) => {
            let (letters, number) = first.split_at(digit);
            let with_letters =
                |number| [format!("{letters} {number}"), format!("{} {number}", spelled(letters))];
            numbers::readings(number).into_iter().flat_map(with_letters).collect()
        }
        (Kind::Word, None)
            if (2..=5).contains(&first.len())
                && first.split("").all(|letter| letter.is_empty() || was_heard(letter)) =>
        {
            vec![first.clone(), spelled(&first)]
        }
        (Kind::Word, None) => vec![first],
        _ => Vec::new(),
    };
    (1, readings)
}

/// The reading that best matches a stretch of `heard`; of equals the longest, then the nearest to
/// `place`, then the usual one.
fn likeliest<'a>(readings: &'a [String], heard: &[Spoken], place: usize) -> &'a str {
    if readings.len() < 2 {
        return readings.first().map_or("", String::as_str);
    }
    let fit = |reading: &&String| {
        let words: Vec<&str> = reading.split_whitespace().collect();
        let at = |start: usize| {
            let matches = words
                .iter()
                .zip(&heard[start..])
                .filter(|(word, heard)| **word == heard.key)
                .count();
            let merit = 3 * matches as isize - 2 * (words.len() - matches) as isize;
            (matches > 0).then(|| (-merit, start.abs_diff(place)))
        };
        (0..heard.len()).filter_map(at).min().unwrap_or((0, 0))
    };
    readings.iter().min_by_key(fit).map_or("", String::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(text: &str, heard: &str) -> String {
        let words = speech(text, &spoken(heard)).words;
        words.iter().map(|word| word.key.as_str()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn written_forms_equal_the_speech() {
        for (written, said) in [
            ("Mr. Lee paid $25 today, OK?", "mister lee paid twenty five dollars to day okay"),
            ("Dr. Kim lives on Elm St.", "doctor kim lives on elm street"),
            ("Wake me at 7:30 a.m.", "wake me at seven thirty am"),
            ("Um, the FBI's, uh, colour TV [noise]", "the fbi's color t v"),
            ("Room 204 on May 5, 2019", "room two oh four on may fifth twenty nineteen"),
            ("It rose 15% to $2 million", "it rose fifteen per cent to two million dollars"),
            ("Um, say that, uh, it moved", "um say that ah it moved"),
            ("I tr- tried the e-mail", "i tried the email"),
        ] {
            assert_eq!(keys(written, said), keys(said, ""), "{written}");
        }
    }

    #[test]
    fn a_wrong_number_stays_wrong() {
        assert_eq!(keys("$26", "twenty five dollars"), "twenty six dollars");
    }

    #[test]
    fn words_and_holes_keep_their_spans() {
        let text = "Pay $25 ? [unclear] now";
        let Speech { words, holes } = speech(text, &[]);
        assert_eq!(&text[words[2].span.clone()], "$25");
        assert_eq!(
            holes.iter().map(|hole| (hole.place, hole.is_gap)).collect::<Vec<_>>(),
            [(4, true), (4, false)]
        );
    }

    #[test]
    fn any_text_gives_spans_in_order() {
        let parts = [
            "$",
            "£",
            "9",
            "0",
            "999999999",
            ".",
            ":",
            ",",
            "-",
            " ",
            "a",
            "é",
            "to",
            "day",
            "th",
            "?",
            "٣",
        ];
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..3000 {
            let text: String = (0..rng.usize(..10)).map(|_| *rng.choice(&parts).unwrap()).collect();
            let words = speech(&text, &spoken("nine a today")).words;
            assert!(
                words
                    .iter()
                    .all(|word| text.get(word.span.clone()).is_some() && !word.text.is_empty())
            );
            assert!(words.is_sorted_by_key(|word| word.span.start), "{text}");
        }
    }
}
