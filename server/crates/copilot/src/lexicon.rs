//! English words: how common they are, how they sound, and which are alike.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use recognizer::Spelling;
use transcript::align::similarity;
use transcript::spoken::{Spoken, spoken};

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
    fn is_proposed(&self) -> bool {
        self.size <= LARGEST_PROPOSED_SIZE || self.rank > 0 && self.written.len() > 3
    }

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

/// The words that may be proposed.
pub struct Common {
    /// Sorted.
    words: Vec<Word>,
    signatures: Vec<Signature>,
    /// Every start of a word.
    prefixes: HashSet<&'static str>,
}

pub static COMMON: LazyLock<Common> = LazyLock::new(|| {
    let mut texts: Vec<&str> = ENTRIES
        .iter()
        .filter(|(_, entry)| entry.is_proposed())
        .map(|(text, _)| text.as_str())
        .collect();
    texts.sort_unstable();
    let words = Word::all(&texts);
    Common {
        signatures: words.iter().map(Signature::of).collect(),
        prefixes: texts
            .iter()
            .flat_map(|text| (0..=text.len()).map(|length| &text[..length]))
            .collect(),
        words,
    }
});

impl Spelling for Common {
    fn starts_word(&self, letters: &str) -> bool {
        self.prefixes.contains(letters.trim_end_matches("'s").trim_end_matches('\''))
    }

    fn is_word(&self, letters: &str) -> bool {
        // Word lists count every letter and much short noise as words, and a search would find them all.
        let is_sound = |entry: &Entry| {
            entry.is_proposed()
                && (entry.written.len() > 2 || entry.prior() > -11.0 && entry.size <= 35)
        };
        ENTRIES
            .get(letters)
            .or_else(|| ENTRIES.get(letters.strip_suffix("'s")?))
            .is_some_and(is_sound)
    }
}

/// Every word that CMUdict has, rare names too, by its sound.
static HOMOPHONES: LazyLock<HashMap<String, Vec<&str>>> = LazyLock::new(|| {
    let mut groups: HashMap<String, Vec<&str>> = HashMap::new();
    for (text, entry) in ENTRIES.iter().filter(|(_, entry)| !entry.arpabet.is_empty()) {
        groups.entry(encode(entry.arpabet)).or_default().push(text);
    }
    groups.values_mut().for_each(|group| group.sort_unstable());
    groups
});

/// Reads the tables now, so that the first request does not wait for them.
pub fn load() {
    LazyLock::force(&COMMON);
    LazyLock::force(&HOMOPHONES);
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
        Self::sounding(text, None)
    }

    fn sounding(text: &str, phonemes: Option<String>) -> Self {
        let stem = text.strip_suffix("'s").filter(|_| !ENTRIES.contains_key(text));
        let entry = ENTRIES.get(stem.unwrap_or(text));
        let phonemes =
            phonemes.unwrap_or_else(|| match entry.filter(|entry| !entry.arpabet.is_empty()) {
                Some(entry) => encode(entry.arpabet) + &stem.map_or(String::new(), |_| encode("Z")),
                None => letter_to_sound(text),
            });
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

    pub fn of(spoken: &[Spoken]) -> Vec<Self> {
        Self::all(spoken.iter().map(|word| &word.text))
    }

    pub fn said_in(text: &str) -> Vec<Self> {
        Self::of(&spoken(text))
    }

    /// Whether any list has it, even as a rare name.
    pub fn is_listed(&self) -> bool {
        self.rarity < 1.0
    }

    /// The words run together, as one word.
    pub fn joined(words: &[Self]) -> Self {
        let text: String = words.iter().map(|word| word.text.as_str()).collect();
        Self::sounding(&text, Some(words.iter().map(|word| word.phonemes.as_str()).collect()))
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
            .signatures
            .iter()
            .zip(&COMMON.words)
            .filter(|(signature, word)| mine.is_near(signature) && word.text != self.text);
        let merit = |word: &Word| 14.0 * self.likeness(word).iter().sum::<f32>() + 0.6 * word.prior;
        best(near.map(|(_, word)| (merit(word), word)), most).into_iter().cloned().collect()
    }

    /// Other spellings of the same sound, likeliest first.
    pub fn homophones(&self, most: usize) -> Vec<Self> {
        let others = HOMOPHONES
            .get(&self.phonemes)
            .into_iter()
            .flatten()
            .filter(|text| **text != self.text)
            .map(|text| Self::new(text));
        best(others.map(|word| (word.prior + 6.0 * similarity(&word.text, &self.text), word)), most)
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
                // Clearing the lowest bit is cheaper than counting bits on a baseline x86.
                let less_one = |bits: u64| bits & bits.wrapping_sub(1);
                let extra = [mine & !theirs, theirs & !mine].map(less_one);
                // Nearly every word fails this first test, so its branch is predicted.
                extra.map(less_one) == [0, 0]
                    && match length > 5 && first == their_first {
                        true => length.abs_diff(their_length) <= 2,
                        false => extra == [0, 0] && length.abs_diff(their_length) <= 1,
                    }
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
        assert!(texts(&Word::new("sydney").homophones(2)).contains(&"sidney".into()));
        assert_eq!(texts(&Word::new("inthe").split().unwrap()), ["in", "the"]);
    }
}
