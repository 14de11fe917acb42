//! A reference, which may allow several wordings: `call { chris / kris } { now / @ }`.

use super::{Scorer, Weights};
use crate::align::{align, numbered};
use crate::consensus::Network;
use crate::guide::{Guide, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SyntaxError {
    #[error("its alternatives have a {{ with no }}")]
    Unclosed,
    #[error("its alternatives are nested: write each wording out, as in {{ a b / a c / d }}")]
    Nested,
}

#[derive(Clone, Debug, PartialEq)]
struct Place {
    /// At least one. An empty one means no word.
    options: Vec<String>,
    /// It is one of sclite's `(um)`, and the second option is empty.
    is_optional: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reference(Vec<Place>);

impl Reference {
    pub fn plain(text: &str) -> Self {
        Self(vec![Place { options: vec![text.into()], is_optional: false }])
    }

    /// A text, and the same with alternatives if it has any.
    pub fn stored(text: &str, alternatives: Option<&str>) -> Self {
        let parsed = alternatives.and_then(|written| Self::parse(written, false).ok());
        parsed.unwrap_or_else(|| Self::plain(text))
    }

    /// Braces and slashes are syntax only between spaces, so `{laugh}` stays a tag. With
    /// `optional_words`, so are the brackets of `(um)`.
    pub fn parse(text: &str, optional_words: bool) -> Result<Self, SyntaxError> {
        let open = || Place { options: vec![String::new()], is_optional: false };
        let (mut places, mut place, mut is_inside) = (Vec::new(), open(), false);
        for token in text.split_whitespace() {
            let optional = token.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
            match (token, is_inside, optional.filter(|_| optional_words)) {
                ("{", true, _) => return Err(SyntaxError::Nested),
                ("{", false, _) | ("}", true, _) => {
                    places.push(std::mem::replace(&mut place, open()));
                    is_inside = !is_inside;
                }
                ("/", true, _) => place.options.push(String::new()),
                ("@", true, _) => {}
                (_, false, Some(word)) => {
                    let options = vec![word.into(), String::new()];
                    places.push(std::mem::replace(&mut place, open()));
                    places.push(Place { options, is_optional: true });
                }
                _ => {
                    let last = place.options.len() - 1;
                    append(&mut place.options[last], token);
                }
            }
        }
        places.push(place);
        if is_inside { Err(SyntaxError::Unclosed) } else { Ok(Self(places)) }
    }

    /// Each place in turn, with its one or more wordings.
    pub fn wordings(&self) -> impl Iterator<Item = &[String]> {
        self.0.iter().map(|place| &place.options[..])
    }

    /// What these people's texts make together, if there are at least two. Two have no majority, so
    /// where they differ, either is right.
    pub fn of_people(guide: &Guide, texts: &[&str]) -> Option<Self> {
        match texts {
            [] | [_] => None,
            [first, second] => Some(Self::either(guide, [first, second])),
            _ => {
                let consensus = Network::of_equals(texts).consensus();
                Some(Self::stored(&consensus.text, consensus.sclite().as_deref()))
            }
        }
    }

    fn either(guide: &Guide, texts: [&str; 2]) -> Self {
        let scorer = Scorer { guide: Some(guide), weights: Weights::Unit };
        let [first, second] = texts.map(|text| scorer.words(text));
        let word = |words: &[Unit], at: Option<usize>| {
            at.map_or(String::new(), |at| words[at].text.clone())
        };
        let place = |step: crate::align::Step| {
            let mut options = vec![word(&first, step.typed()), word(&second, step.other())];
            // Of a word and no word, the word comes first, and so wins a tie.
            options.sort_by_key(String::is_empty);
            options.dedup();
            Place { options, is_optional: false }
        };
        Self(align(&first, &second).into_iter().map(place).collect())
    }

    /// The wording that is cheapest to turn into `typed`, and how many optional words it leaves out.
    pub(super) fn closest(&self, scorer: &Scorer, typed: &[Unit]) -> (String, usize) {
        let choices = match self.0.iter().any(|place| place.options.len() > 1) {
            true => self.choose(scorer, typed),
            false => vec![0; self.0.len()],
        };
        let (mut text, mut waived) = (String::new(), 0);
        for (place, choice) in self.0.iter().zip(choices) {
            append(&mut text, &place.options[choice]);
            if place.is_optional && choice > 0 {
                waived += scorer.words(&place.options[0]).len();
            }
        }
        (text, waived)
    }

    /// An edit distance that goes through each place by its cheapest option.
    fn choose(&self, scorer: &Scorer, typed: &[Unit]) -> Vec<usize> {
        /// Costs are scaled by this, so that a cost of 1 only breaks ties.
        const SCALE: u64 = 1 << 20;
        let (substitution, gap) = scorer.weights.costs();
        let (substitution, gap) = (substitution * SCALE, gap * SCALE);
        let options: Vec<Vec<Vec<Unit>>> = (self.0.iter())
            .map(|place| place.options.iter().map(|option| scorer.words(option)).collect())
            .collect();
        let all: Vec<&Unit> = options.iter().flatten().flatten().collect();
        let (typed, all) = numbered(typed, &all);
        let mut all = all.into_iter();

        let mut costs: Vec<u64> = (0..=typed.len() as u64).map(|words| words * gap).collect();
        // For each place and each count of typed words after it: the option, and the count before it.
        let mut trails: Vec<Vec<(u32, u32)>> = Vec::new();
        for (place, options) in self.0.iter().zip(&options) {
            let mut best = vec![(u64::MAX, (0, 0)); costs.len()];
            for (option, words) in options.iter().enumerate() {
                // sclite charges two thirds of a deletion for an optional word.
                let toll = match (words.is_empty(), place.is_optional, scorer.weights) {
                    (true, true, Weights::Sclite) => gap / 3 * 2,
                    (is_empty, ..) => u64::from(is_empty),
                };
                let mut row: Vec<(u64, u32)> = costs.iter().map(|c| c + toll).zip(0..).collect();
                for word in all.by_ref().take(words.len()) {
                    let mut diagonal = row[0];
                    row[0].0 += gap;
                    for n in 1..row.len() {
                        let edit = substitution * u64::from(typed[n - 1] != word);
                        let moves = [(diagonal, edit), (row[n - 1], gap), (row[n], gap)];
                        let moves = moves.map(|((cost, from), edit)| (cost + edit, from));
                        diagonal = row[n];
                        row[n] = moves.into_iter().min_by_key(|(cost, _)| *cost).unwrap_or(row[n]);
                    }
                }
                for (best, (cost, from)) in best.iter_mut().zip(row) {
                    *best = (*best).min((cost, (option as u32, from)));
                }
            }
            let trail;
            (costs, trail) = best.into_iter().unzip();
            trails.push(trail);
        }
        let (mut choices, mut at) = (vec![0; trails.len()], typed.len());
        for (choice, trail) in choices.iter_mut().zip(&trails).rev() {
            (*choice, at) = (trail[at].0 as usize, trail[at].1 as usize);
        }
        choices
    }
}

fn append(text: &mut String, words: &str) {
    if !text.is_empty() && !words.is_empty() {
        text.push(' ');
    }
    text.push_str(words);
}
