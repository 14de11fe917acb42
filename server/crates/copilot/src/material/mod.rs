//! What makes speech hard to transcribe, and why a word went wrong.

mod causes;

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use transcript::guide::Guide;
use transcript::score::Ratio;
use transcript::token::words;

use crate::Domain;
use crate::lexicon::Word;
use crate::phonemes::encode;
pub use causes::{Cause, missed_names};

/// Articles, pronouns, prepositions, conjunctions and auxiliaries.
static FUNCTION_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "a about above across after against all along although am among an and another any are around as \
     at be because been before behind being below between both but by can could did do does down during \
     each either every for from had has have he her hers herself him himself his how i if in into is it \
     its itself may me might mine must my myself neither no nor not of off on onto or our ours out over \
     shall she should since so some than that the their theirs them themselves then there these they \
     this those though through till to toward towards under unless until up upon us was we were what \
     when where whether which while who whom whose why will with within without would yet you your yours \
     yourself ain aren couldn didn doesn don hadn hasn haven isn shouldn wasn weren won wouldn"
        .split(' ')
        .collect()
});
/// Coverage is given for this many of the material's most frequent words.
pub const TOP_WORDS: [usize; 2] = [100, 1_000];

fn is_function_word(word: &str) -> bool {
    FUNCTION_WORDS.contains(word.split('\'').next().unwrap_or_default())
}

/// Whether it has more than English function words.
pub fn has_content(text: &str) -> bool {
    !words(text).iter().all(|word| is_function_word(word))
}

/// A word of no common English word list.
fn is_rare(word: &Word) -> bool {
    word.rarity > 0.5 && word.text.starts_with(char::is_alphabetic)
}

fn is_name(word: &Word) -> bool {
    let is_letter = word.text.split('\'').next().is_some_and(|stem| stem.len() == 1)
        && word.text.len() <= "i'll".len();
    (word.is_name || !word.is_known) && word.text.starts_with(char::is_alphabetic) && !is_letter
}

/// What an English text says of its speech.
pub struct Speech {
    pub vowels: usize,
    pub has_rare_word: bool,
}

impl Speech {
    pub fn of(text: &str) -> Self {
        static VOWELS: LazyLock<String> =
            LazyLock::new(|| encode("AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW"));
        let words = Word::said_in(text);
        let phonemes = words.iter().flat_map(|word| word.phonemes.chars());
        Self {
            vowels: phonemes.filter(|phoneme| VOWELS.contains(*phoneme)).count(),
            has_rare_word: words.iter().any(|word| is_rare(word) || is_name(word)),
        }
    }
}

/// The counts of one text. Those that need the lexicon are 0 in other languages than English.
#[derive(Default)]
pub struct Measured {
    words: f64,
    letters: f64,
    fillers: f64,
    covered: [f64; 2],
    /// Words as they are said, without fillers. The rest counts these.
    said: f64,
    function_words: f64,
    rare_words: f64,
    phonemes: f64,
    /// In nats: by the word frequencies of English, and by the trigrams of the other texts.
    surprise: [f64; 2],
}

/// Each half of the texts is judged by a language model of the other half.
pub fn measure(texts: &[String], guide: &Guide) -> Vec<Measured> {
    let written: Vec<Vec<String>> = texts.iter().map(|text| words(text)).collect();
    let mut frequencies: HashMap<&str, usize> = HashMap::new();
    written.iter().flatten().for_each(|word| *frequencies.entry(word).or_default() += 1);
    let mut ranked: Vec<_> = frequencies.into_iter().collect();
    ranked.sort_unstable_by_key(|&(word, count)| (!count, word));
    let ranks: HashMap<&str, usize> = ranked.into_iter().map(|(word, _)| word).zip(0..).collect();

    let half = |first| Domain::from_texts(&texts.iter().skip(first).step_by(2).collect::<Vec<_>>());
    let models = guide.is_english().then(|| [half(1), half(0)]);
    let measure_one = |(n, (text, written)): (usize, (&String, &Vec<String>))| {
        let count =
            |test: &dyn Fn(&String) -> bool| written.iter().filter(|w| test(w)).count() as f64;
        let mut one = Measured {
            words: written.len() as f64,
            letters: written.iter().map(|word| word.chars().count() as f64).sum(),
            fillers: count(&|word| guide.fillers.contains(word)),
            covered: TOP_WORDS.map(|top| count(&|word| ranks[word.as_str()] < top)),
            ..Measured::default()
        };
        if let Some(models) = &models {
            let said = Word::said_in(text);
            for word in &said {
                one.said += 1.0;
                one.function_words += f64::from(is_function_word(&word.text));
                one.rare_words += f64::from(is_rare(word) || is_name(word));
                one.phonemes += word.phonemes.len() as f64;
                one.surprise[0] -= f64::from(word.prior);
            }
            one.surprise[1] = one.surprise[0] - f64::from(models[n % 2].gain(&[], &said, &[]));
        }
        one
    };
    texts.iter().zip(&written).enumerate().map(measure_one).collect()
}

/// Measurements pooled over texts.
#[derive(Default)]
pub struct Material {
    pub texts: usize,
    pub words: usize,
    pub fillers: Ratio,
    pub function_words: Ratio,
    pub rare_words: Ratio,
    pub letters_a_word: Ratio,
    pub phonemes_a_word: Ratio,
    pub coverage: [Ratio; 2],
    /// Logarithms of perplexity.
    pub english_nats_a_word: Ratio,
    pub nats_a_word: Ratio,
    pub nats_a_phoneme: Ratio,
}

impl Material {
    pub fn add(&mut self, text: &Measured) {
        self.texts += 1;
        self.words += text.words as usize;
        self.fillers.add(text.fillers, text.words);
        self.letters_a_word.add(text.letters, text.words);
        for (coverage, covered) in self.coverage.iter_mut().zip(text.covered) {
            coverage.add(covered, text.words);
        }
        self.function_words.add(text.function_words, text.said);
        self.rare_words.add(text.rare_words, text.said);
        self.phonemes_a_word.add(text.phonemes, text.said);
        self.english_nats_a_word.add(text.surprise[0], text.said);
        self.nats_a_word.add(text.surprise[1], text.said);
        self.nats_a_phoneme.add(text.surprise[1], text.phonemes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn material(texts: &[String], guide: &Guide) -> Material {
        let mut material = Material::default();
        measure(texts, guide).iter().for_each(|text| material.add(text));
        material
    }

    #[test]
    fn counts_fillers_function_words_and_phonemes() {
        let texts = ["Um, the cat isn't here".to_string()];
        let english = material(&texts, &Guide::default());
        let shares = [english.fillers, english.function_words, english.phonemes_a_word];
        assert_eq!(shares.map(|ratio| ratio.rate().unwrap().value), [0.2, 0.5, 3.25]);
        assert_eq!(Speech::of("a banana for $2").vowels, 8);

        let german = material(&texts, &Guide { language: "de".into(), ..Guide::default() });
        assert!(german.fillers.rate().is_some() && german.nats_a_word.rate().is_none());
    }

    #[test]
    fn perplexity_falls_with_repetition_but_no_text_predicts_itself() {
        let nats = |texts: &[String]| {
            let material = material(texts, &Guide::default());
            [material.english_nats_a_word, material.nats_a_word].map(|r| r.rate().unwrap().value)
        };
        let [english, own] = nats(&vec!["turn the kitchen lights off".into(); 200]);
        assert!(own < english - 3.0, "{own} against {english}");
        let [english, own] = nats(&["purple giraffes whistle".into(), "seven frozen lakes".into()]);
        assert!(own >= english);
    }
}
