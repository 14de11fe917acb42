//! What a project knows of its own language: a glossary, and an n-gram model of its accepted text.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::lexicon::{Word, best};

/// Frequent pairs of words of at most this many phonemes ("you know") become one unit.
const SHORT_WORD_PHONEMES: usize = 4;
const COMPOUND_SHARE: f32 = 0.001;
const COMPOUND_LEAST_COUNT: usize = 10;
/// For unigrams, bigrams and trigrams: how many observations the lower order is worth.
const SMOOTHING: [f32; 3] = [20_000.0, 60.0, 15.0];

struct Term {
    written: String,
    words: Vec<Word>,
}

/// Counts of unit sequences of length 0 to 3, by hash.
#[derive(Clone, Default)]
struct Counts(HashMap<u64, u32>);

impl Counts {
    fn add(&mut self, units: &[Unit]) {
        for end in 1..=units.len() {
            for start in end.saturating_sub(3)..=end {
                *self.0.entry(hash(&units[start..end])).or_default() += 1;
            }
        }
    }
}

struct Unit {
    hash: u64,
    prior: f32,
}

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn hash(units: &[Unit]) -> u64 {
    units.iter().fold(0, |so_far, unit| hash_of((so_far, unit.hash)))
}

#[derive(Default)]
struct Phrases {
    compounds: HashSet<u64>,
    counts: Counts,
    /// The project's words that the lexicon would not propose.
    rare_words: Vec<Word>,
}

impl Phrases {
    fn units(&self, mut words: &[Word]) -> Vec<Unit> {
        let mut units = Vec::new();
        while let [first, rest @ ..] = words {
            let pair = rest.first().map(|next| (hash_of((&first.key, &next.key)), next));
            let (unit, length) = match pair.filter(|(hash, _)| self.compounds.contains(hash)) {
                Some((hash, next)) => (Unit { hash, prior: first.prior + next.prior }, 2),
                None => (Unit { hash: hash_of(&first.key), prior: first.prior }, 1),
            };
            units.push(unit);
            words = &words[length..];
        }
        units
    }
}

#[derive(Clone, Default)]
pub struct Domain {
    glossary: Arc<Vec<Term>>,
    phrases: Arc<Phrases>,
    held_out: Counts,
}

impl Domain {
    pub fn from_texts(accepted: &[impl AsRef<str>]) -> Self {
        let texts: Vec<Vec<Word>> =
            accepted.iter().map(|text| Word::said_in(text.as_ref())).collect();
        let mut pairs: HashMap<u64, usize> = HashMap::new();
        for pair in texts.iter().flat_map(|words| words.windows(2)) {
            if pair.iter().all(|word| word.phonemes.len() <= SHORT_WORD_PHONEMES) {
                *pairs.entry(hash_of((&pair[0].key, &pair[1].key))).or_default() += 1;
            }
        }
        let total: usize = texts.iter().map(Vec::len).sum();
        let frequent = COMPOUND_LEAST_COUNT.max((total as f32 * COMPOUND_SHARE) as usize);
        let rare: BTreeMap<_, _> = texts
            .iter()
            .flatten()
            .filter(|word| word.rarity > 0.5)
            .map(|word| (&word.key, word))
            .collect();
        let mut phrases = Phrases {
            compounds: pairs
                .into_iter()
                .filter(|&(_, count)| count >= frequent)
                .map(|(pair, _)| pair)
                .collect(),
            counts: Counts::default(),
            rare_words: rare.into_values().cloned().collect(),
        };
        for words in &texts {
            let units = phrases.units(words);
            phrases.counts.add(&units);
        }
        Self { phrases: Arc::new(phrases), ..Self::default() }
    }

    /// The same glossary, with the n-grams of these texts.
    pub fn with_texts(&self, accepted: &[impl AsRef<str>]) -> Self {
        Self { glossary: self.glossary.clone(), ..Self::from_texts(accepted) }
    }

    pub fn with_glossary(&self, terms: &[impl AsRef<str>]) -> Self {
        let terms = terms.iter().map(|term| Term {
            written: term.as_ref().into(),
            words: Word::said_in(term.as_ref()),
        });
        Self {
            glossary: Arc::new(terms.filter(|term| !term.words.is_empty()).collect()),
            ..self.clone()
        }
    }

    /// The same domain as if these accepted texts had never been counted, so that work on a clip
    /// cannot reach the help given on it.
    pub fn without(&self, accepted: &[impl AsRef<str>]) -> Self {
        let mut domain = self.clone();
        for text in accepted {
            domain.held_out.add(&self.phrases.units(&Word::said_in(text.as_ref())));
        }
        domain
    }

    fn count(&self, units: &[Unit]) -> f32 {
        let count = |counts: &Counts| counts.0.get(&hash(units)).copied().unwrap_or(0);
        count(&self.phrases.counts).saturating_sub(count(&self.held_out)) as f32
    }

    pub(crate) fn has_phrases(&self) -> bool {
        self.count(&[]) > 0.0
    }

    pub(crate) fn has_seen(&self, word: &Word) -> bool {
        self.has_phrases() && self.count(&self.phrases.units(std::slice::from_ref(word))) > 0.0
    }

    /// How much likelier `words` and their neighbours are here than in English at large, in nats.
    pub(crate) fn gain(&self, before: &[Word], words: &[Word], after: &[Word]) -> f32 {
        if !self.has_phrases() {
            return 0.0;
        }
        let window =
            [&before[before.len().saturating_sub(2)..], words, &after[..after.len().min(2)]]
                .concat();
        let units = self.phrases.units(&window);
        let gain_at = |last: usize| {
            let orders = SMOOTHING.iter().enumerate().take(last + 1);
            let probability = orders.fold(units[last].prior.exp(), |lower, (history, weight)| {
                let first = last - history;
                (self.count(&units[first..=last]) + weight * lower)
                    / (self.count(&units[first..last]) + weight)
            });
            probability.ln() - units[last].prior
        };
        (0..units.len()).map(gain_at).sum()
    }

    /// Which of `words` spell out a glossary term.
    pub(crate) fn in_glossary(&self, words: &[Word]) -> Vec<bool> {
        let mut found = vec![false; words.len()];
        for term in self.glossary.iter() {
            for (start, window) in words.windows(term.words.len()).enumerate() {
                let is_part = |(typed, own): (&Word, &Word)| {
                    typed.key == own.key || typed.key.strip_suffix("'s") == Some(&own.key)
                };
                if window.iter().zip(&term.words).all(is_part) {
                    found[start..][..window.len()].fill(true);
                }
            }
        }
        found
    }

    /// A glossary word as the lead wrote it.
    pub(crate) fn spelling(&self, word: &str) -> Option<String> {
        let mut written =
            self.glossary.iter().flat_map(|term| transcript::token::tokens(&term.written));
        written
            .find(|token| transcript::token::fold(token.text) == word)
            .map(|token| token.text.into())
    }

    /// Glossary terms and rare project words that resemble `heard`.
    pub(crate) fn resembling(&self, heard: &Word, most: usize) -> Vec<Vec<Word>> {
        let terms = self
            .glossary
            .iter()
            .map(|term| (Word::joined(&term.words).likeness(heard), &term.words[..]));
        let rare = self
            .phrases
            .rare_words
            .iter()
            .filter(|word| word.text.len().abs_diff(heard.text.len()) <= 3);
        let rare = rare.map(|word| (word.likeness(heard), std::slice::from_ref(word)));
        let merit = |[letters, sound]: [f32; 2]| letters.max(sound);
        let alike = terms.chain(
            rare.filter(|(likeness, word)| merit(*likeness) >= 0.6 && self.has_seen(&word[0])),
        );
        let alike = alike
            .map(|(likeness, words)| (merit(likeness), words))
            .filter(|(merit, _)| *merit >= 0.5);
        best(alike, most).into_iter().map(<[Word]>::to_vec).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gain(domain: &Domain, word: &str) -> f32 {
        domain.gain(&Word::said_in("please call"), &Word::said_in(word), &[])
    }

    #[test]
    fn accepted_text_raises_its_own_phrases_until_it_is_held_out() {
        let domain = Domain::from_texts(&["please call Zorbek", "dim the lights"]);
        assert!(gain(&domain, "zorbek") > gain(&domain, "zorbeck") + 5.0);
        assert_eq!(domain.resembling(&Word::new("zorbeck"), 3).len(), 1);

        let held_out = domain.without(&["please call Zorbek"]);
        assert_eq!(
            gain(&held_out, "zorbek"),
            gain(&Domain::from_texts(&["dim the lights"]), "zorbek")
        );
        assert!(held_out.resembling(&Word::new("zorbeck"), 3).is_empty());
    }

    #[test]
    fn frequent_short_pairs_are_one_unit() {
        let domain = Domain::from_texts(&["you know extraordinary circumstances"; 10]);
        assert_eq!(
            domain.phrases.units(&Word::said_in("you know extraordinary circumstances")).len(),
            3
        );
    }
}
