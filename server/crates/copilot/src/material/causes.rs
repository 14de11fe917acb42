//! The HTEC paper's five causes of error, assigned by rules. The first rule that fits wins.

use transcript::align::similarity;
use transcript::guide::Guide;
use transcript::score::{Comparison, Mistake};
use transcript::style::capitalized;
use transcript::token::words;

use super::{is_name, is_rare};
use crate::lexicon::Word;

/// A longer mistake is speech that was missed, whatever words it holds.
const MOST_WORDS: usize = 4;
const FORMS_OF_ONE_WORD: &[&[&str]] = &[
    &["a", "an", "the"],
    &["am", "is", "are", "was", "were", "be", "been"],
    &["has", "have", "had"],
    &["do", "does", "did", "done"],
    &["will", "would", "shall", "should"],
    &["can", "could"],
    &["may", "might"],
    &["this", "these"],
    &["that", "those"],
    &["who", "whom"],
    &["man", "men"],
    &["woman", "women"],
    &["come", "came"],
    &["become", "became"],
    &["say", "says", "said"],
];
const ENDINGS: &[&str] = &["", "e", "s", "es", "'s", "ed", "ing", "ly"];
const CONTRACTIONS: &[(&str, &[&str])] = &[
    ("can't", &["cannot", "can not"]),
    ("won't", &["will not"]),
    ("gonna", &["going to"]),
    ("wanna", &["want to"]),
    ("n't", &[" not"]),
    ("'m", &[" am"]),
    ("'re", &[" are"]),
    ("'ve", &[" have"]),
    ("'ll", &[" will", " shall"]),
    ("'d", &[" would", " had"]),
    ("'s", &[" is", " has", " us"]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Convention,
    Domain,
    Spelling,
    Grammar,
    Misheard,
}

impl Cause {
    /// In the order in which their rules are tried. Stored causes are places in this list.
    pub const ALL: [Self; 5] =
        [Self::Convention, Self::Domain, Self::Spelling, Self::Grammar, Self::Misheard];

    pub fn label(self) -> &'static str {
        match self {
            Self::Convention => "Conventions",
            Self::Domain => "Domain knowledge",
            Self::Spelling => "Spelling",
            Self::Grammar => "Grammar",
            Self::Misheard => "Misheard",
        }
    }

    pub fn rule(self) -> &'static str {
        match self {
            Self::Convention => {
                "The same speech, written another way: spacing, case, punctuation, numbers, abbreviations, British or American spelling, or fillers."
            }
            Self::Domain => "The reference has a name or a rare word there, in at most four words.",
            Self::Spelling => {
                "The typed words sound the same, or one is in no dictionary and most letters agree."
            }
            Self::Grammar => {
                "Not written as spoken: another form of the word, a contraction, a repeat, or the same words in another order."
            }
            Self::Misheard => "Everything else, with longer stretches that were left out.",
        }
    }

    /// The lexicon is English, so other languages get the rules that look at letters alone.
    pub fn of(mistake: &Mistake, guide: &Guide) -> Self {
        let [wanted, typed] = [&mistake.wanted, &mistake.typed].map(|text| {
            words(text).into_iter().filter(|word| !guide.fillers.contains(word)).collect::<Vec<_>>()
        });
        let [said, heard] = [&mistake.wanted, &mistake.typed]
            .map(|text| if guide.is_english() { Word::said_in(text) } else { Vec::new() });
        let keys = |words: &[Word]| words.iter().map(|word| &*word.key).collect::<String>();
        let sounds = |words: &[Word]| words.iter().map(|word| &*word.phonemes).collect::<String>();
        let is_alike = |least| similarity(&wanted.concat(), &typed.concat()) >= least;

        if wanted.concat() == typed.concat() || !said.is_empty() && keys(&said) == keys(&heard) {
            Self::Convention
        } else if wanted.len().max(typed.len()) > MOST_WORDS {
            Self::Misheard
        } else if said.iter().any(|word| is_name(word) || is_rare(word)) {
            Self::Domain
        } else if match guide.is_english() {
            true if !said.is_empty() && sounds(&said) == sounds(&heard) => true,
            true => heard.iter().any(|word| !word.is_known) && is_alike(0.6),
            false => is_alike(0.75),
        } {
            Self::Spelling
        } else if is_reworded(&wanted, &typed, &mistake.after)
            || guide.is_english() && is_another_form(&wanted.join(" "), &typed.join(" "))
        {
            Self::Grammar
        } else {
            Self::Misheard
        }
    }
}

fn is_reworded(wanted: &[String], typed: &[String], after: &str) -> bool {
    let is_repeat = wanted.len() + typed.len() == 1 && [wanted, typed].concat() == words(after);
    let [wanted, typed] = [wanted, typed].map(|words| {
        let mut sorted = words.to_vec();
        sorted.sort();
        sorted
    });
    is_repeat || wanted == typed
}

fn is_another_form(wanted: &str, typed: &str) -> bool {
    let contracts = |short: &str, long: &str| {
        CONTRACTIONS.iter().any(|(contracted, whole)| {
            whole.iter().any(|whole| short.replacen(contracted, whole, 1) == long)
        })
    };
    let are_forms = |(a, b): (&str, &str)| {
        stems(a).any(|stem| stems(b).any(|other| other == stem))
            || FORMS_OF_ONE_WORD.iter().any(|forms| forms.contains(&a) && forms.contains(&b))
    };
    let [these, those] = [wanted, typed].map(|text| text.split(' '));
    contracts(wanted, typed)
        || contracts(typed, wanted)
        || these.clone().count() == those.clone().count() && these.zip(those).all(are_forms)
}

fn stems(word: &str) -> impl Iterator<Item = &str> {
    ENDINGS.iter().filter_map(|ending| word.strip_suffix(ending)).filter(|stem| stem.len() > 2)
}

/// The names that a mistake got wrong, as a glossary would spell them. In English these are the
/// lexicon's names and the words that it lacks; elsewhere, capitalised words inside a sentence.
pub fn missed_names(mistake: &Mistake, comparison: &Comparison, guide: &Guide) -> Vec<String> {
    if mistake.place.len() > MOST_WORDS || Cause::of(mistake, guide) == Cause::Convention {
        return Vec::new();
    }
    let name = |unit: &transcript::guide::Unit| {
        let written = &comparison.reference[unit.span.clone()];
        let has_own_case =
            written.contains(char::is_uppercase) && written.contains(char::is_lowercase);
        let before = comparison.reference[..unit.span.start].trim_end();
        let word = Word::new(&unit.text.to_lowercase());
        let spelled = match (guide.is_english(), has_own_case) {
            (true, _) if !is_name(&word) => return None,
            (false, true) if before.ends_with(|c: char| c.is_alphanumeric() || c == ',') => {
                written.into()
            }
            (false, _) => return None,
            (true, true) => written.into(),
            (true, false) => capitalized(&word.text),
        };
        Some(spelled.strip_suffix("'s").unwrap_or(&spelled).to_string())
    };
    comparison.wanted[mistake.place.clone()].iter().filter_map(name).collect()
}

#[cfg(test)]
mod tests {
    use transcript::score::Reference;

    use super::*;

    #[test]
    fn each_rule_claims_its_mistakes() {
        let guide = Guide::default();
        for (reference, typed, cause) in [
            ("not to day", "not today", Cause::Convention),
            ("mister lee has twenty five", "mr lee has 25", Cause::Convention),
            ("the colour", "um the color", Cause::Convention),
            ("play it by ArrDee", "play it by hardy", Cause::Domain),
            ("to london", "to", Cause::Domain),
            ("we receive it", "we recieve it", Cause::Spelling),
            ("over there", "over their", Cause::Spelling),
            ("he walked home", "he walks home", Cause::Grammar),
            ("she is making tea", "she was make tea", Cause::Grammar),
            ("i do not know", "i don't know", Cause::Grammar),
            ("i i know", "i know", Cause::Grammar),
            ("the latest news", "the latest muse", Cause::Misheard),
            ("go to london and stay there", "go", Cause::Misheard),
        ] {
            let mistakes = guide.compare(&Reference::plain(reference), typed).mistakes();
            let causes: Vec<_> = mistakes.iter().map(|one| Cause::of(one, &guide)).collect();
            assert!(
                !causes.is_empty() && causes.iter().all(|&one| one == cause),
                "{typed}: {causes:?}"
            );
        }
    }

    #[test]
    fn names_keep_their_spelling() {
        let names = |language: &str, reference, typed| {
            let guide = Guide { language: language.into(), ..Guide::default() };
            let comparison = guide.compare(&Reference::plain(reference), typed);
            let of = |mistake| missed_names(&mistake, &comparison, &guide);
            comparison.mistakes().into_iter().flat_map(of).collect::<Vec<_>>()
        };
        assert_eq!(names("en", "I'm by ArrDee in london", "am by hardy in"), ["ArrDee", "London"]);
        assert_eq!(names("fr", "Appelle donc Zoé", "appel donc zoo"), ["Zoé"]);
    }
}
