//! English words: how common they are, how they sound, and which are alike.

use std::collections::HashMap;
use std::sync::LazyLock;

use transcript::align::similarity;
use transcript::spoken::Spoken;

use crate::phonemes::{encode, letter_to_sound};

const TABLE: &str = include_str!("../../../../models/lexicon.tsv");
/// The SCOWL size given to words that only CMUdict has, most of them surnames.
const UNLISTED: u8 = 99;
/// Rarer words are not worth proposing.
const LARGEST_PROPOSED_SIZE: u8 = 50;

struct Entry {
    written: &'static str,
    size: u8,
    rank: u16,
    arpabet: &'static str,
}

impl Entry {
    /// An estimate of the word's log probability, by Zipf's law or else by its SCOWL list.
    fn prior(&self) -> f32 {
        match (self.rank, self.written.len()) {
            (_, 1) if matches!(self.written, "a" | "i" | "I") => -4.0,
            (0, _) if self.written.contains('\'') && self.size <= 35 => -8.0,
            (0, _) => -11.5 - f32::from(self.size) / 18.0,
            (rank, _) => -2.6 - f32::from(rank).ln() - if self.size > 50 { 2.0 } else { 0.0 },
        }
    }
}

static ENTRIES: LazyLock<HashMap<String, Entry>> = LazyLock::new(|| {
    let parse = |line: &'static str| {
        let mut fields = line.split('\t');
        let written = fields.next()?;
        let entry = Entry {
            written,
            size: fields.next()?.parse().ok()?,
            rank: fields.next()?.parse().ok()?,
            arpabet: fields.next()?,
        };
        Some((written.to_ascii_lowercase(), entry))
    };
    TABLE.lines().map(|line| parse(line).expect("the lexicon has four columns")).collect()
});

/// The words that may be proposed, sorted so that ties break the same way on every run.
static COMMON: LazyLock<Vec<(Signature, Word)>> = LazyLock::new(|| {
    let common = ENTRIES.iter().filter(|(_, entry)| entry.size <= LARGEST_PROPOSED_SIZE);
    let mut words: Vec<Word> = common.map(|(text, _)| Word::new(text)).collect();
    words.sort_unstable_by(|a, b| a.text.cmp(&b.text));
    words.into_iter().map(|word| (Signature::of(&word), word)).collect()
});

/// Reads the tables now, so that the first request does not wait for them.
pub fn load() {
    LazyLock::force(&COMMON);
}

#[derive(Clone, Debug)]
pub struct Word {
    pub text: String,
    /// Equal for spellings of the same word.
    pub key: String,
    pub phonemes: String,
    /// Its log probability in English, roughly.
    pub prior: f32,
    /// From 0 for the commonest words to 1 for those in no list.
    pub rarity: f32,
    pub is_known: bool,
    pub is_name: bool,
}

impl Word {
    pub fn new(text: &str) -> Self {
        let stem = text.strip_suffix("'s").filter(|_| !ENTRIES.contains_key(text));
        let entry = ENTRIES.get(stem.unwrap_or(text));
        let phonemes = match entry.filter(|entry| !entry.arpabet.is_empty()) {
            Some(entry) => encode(entry.arpabet) + &stem.map_or(String::new(), |_| encode("Z")),
            None => letter_to_sound(text),
        };
        Self {
            key: Spoken::new(text, 0..0).key,
            text: text.into(),
            phonemes,
            prior: entry.map_or(-20.0, Entry::prior) - if stem.is_some() { 3.0 } else { 0.0 },
            rarity: entry.map_or(1.0, |entry| f32::from(entry.size.min(80)) / 100.0),
            is_known: entry.is_some_and(|entry| entry.size < UNLISTED),
            is_name: entry.is_some_and(|entry| entry.written.starts_with(char::is_uppercase)),
        }
    }

    pub fn all(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Self> {
        texts.into_iter().map(|text| Self::new(text.as_ref())).collect()
    }

    /// The words run together, as one unknown word.
    pub fn joined(words: &[Self]) -> Self {
        let text: String = words.iter().map(|word| word.text.as_str()).collect();
        Self {
            phonemes: words.iter().map(|word| word.phonemes.as_str()).collect(),
            ..Self::new(&text)
        }
    }

    /// How alike the two are in letters, and in sound.
    pub fn likeness(&self, other: &Self) -> [f32; 2] {
        // Long runs are never near misses, and comparing them would take long.
        if self.text.len().max(other.text.len()) > 80 {
            return [f32::from(self.text == other.text); 2];
        }
        [similarity(&self.text, &other.text), similarity(&self.phonemes, &other.phonemes)]
    }

    /// Common words that look or sound like this one, likeliest first.
    pub fn neighbours(&self, most: usize) -> Vec<Self> {
        let mine = Signature::of(self);
        let near = COMMON
            .iter()
            .filter(|(signature, word)| mine.is_near(signature) && word.text != self.text);
        let merit = |word: &Word| 14.0 * self.likeness(word).iter().sum::<f32>() + 0.6 * word.prior;
        best(near.map(|(_, word)| (merit(word), word)), most).into_iter().cloned().collect()
    }

    /// The likeliest way to cut this into two known words.
    pub fn split(&self) -> Option<Vec<Self>> {
        let halves = self.text.char_indices().skip(1).map(|(at, _)| self.text.split_at(at));
        let known = halves
            .filter_map(|(a, b)| Some((ENTRIES.get(a)?.prior() + ENTRIES.get(b)?.prior(), [a, b])));
        best(known, 1).pop().map(Self::all)
    }
}

impl AsRef<str> for Word {
    fn as_ref(&self) -> &str {
        &self.key
    }
}

pub fn texts(words: &[Word]) -> Vec<String> {
    words.iter().map(|word| word.text.clone()).collect()
}

pub fn same(a: &[Word], b: &[Word]) -> bool {
    a.iter().map(|word| &word.key).eq(b.iter().map(|word| &word.key))
}

/// The items of highest merit, best first.
pub fn best<T>(items: impl IntoIterator<Item = (f32, T)>, most: usize) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort_by(|a, b| b.0.total_cmp(&a.0));
    items.into_iter().take(most).map(|(_, item)| item).collect()
}

/// For letters and for phonemes: the set used, the first and the count. It rules out most of the
/// lexicon without an edit distance.
struct Signature([(u64, u8, u8); 2]);

impl Signature {
    fn of(word: &Word) -> Self {
        Self([&word.text, &word.phonemes].map(|symbols| {
            let set = symbols.bytes().fold(0, |set, symbol| set | 1 << (symbol % 64));
            (set, symbols.bytes().next().unwrap_or(0), symbols.len().min(255) as u8)
        }))
    }

    fn is_near(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(
            |(&(mine, first, length), &(theirs, their_first, their_length))| {
                let slack = if length > 5 && first == their_first { 2 } else { 1 };
                length.abs_diff(their_length) <= slack
                    && (mine & !theirs).count_ones().max((theirs & !mine).count_ones())
                        <= slack.into()
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letter_to_sound_is_close_to_cmudict() {
        let sample =
            ENTRIES.iter().filter(|(_, entry)| entry.size <= 20 && !entry.arpabet.is_empty());
        let likeness: Vec<f32> = sample
            .map(|(text, entry)| similarity(&letter_to_sound(text), &encode(entry.arpabet)))
            .collect();
        let mean = likeness.iter().sum::<f32>() / likeness.len() as f32;
        assert!(mean > 0.8, "only {mean}");
        assert_eq!(Word::new("nite").phonemes, Word::new("night").phonemes);
        assert_eq!(Word::new("фон").phonemes, "");
    }

    #[test]
    fn neighbours_look_or_sound_alike() {
        for (typed, meant) in
            [("recieve", "receive"), ("there", "their"), ("dont", "don't"), ("fone", "phone")]
        {
            assert!(
                Word::new(typed).neighbours(5).iter().any(|word| word.text == meant),
                "{typed}"
            );
        }
        assert_eq!(texts(&Word::new("inthe").split().unwrap()), ["in", "the"]);
    }
}
