//! One reference from several people's texts.
//!
//! The texts, and what recognisers heard, are aligned into one confusion network. Recognisers vote,
//! but a choice that no person made can never win.

mod alignment;
mod conduct;
mod decision;
mod rating;
mod sites;
#[cfg(test)]
mod tests;
mod writing;

use std::ops::Range;

pub use conduct::{Concern, Conduct};
pub use decision::{Dial, Next};
pub use rating::{Record, decline};
pub use sites::{Reading, Site};
pub use writing::{Alternative, Ambiguity, Consensus};

use crate::spoken::{Spoken, speech, spoken};
use crate::token::{Kind, fold, tokens};

/// How much of a vote hangs on agreeing with the others: enough to break a tie, and no more.
const TIE_BREAK: f32 = 0.01;

/// One version of a clip.
#[derive(Clone, Copy, Debug)]
pub struct Voice<'a> {
    pub text: &'a str,
    /// The share of its words that are expected to be right: a rating, or a confidence.
    pub trust: f32,
    pub is_person: bool,
}

impl<'a> Voice<'a> {
    pub fn person(text: &'a str, rating: f32) -> Self {
        Self { text, trust: rating, is_person: true }
    }

    pub fn recognizer(text: &'a str, confidence: f32) -> Self {
        Self { text, trust: confidence, is_person: false }
    }
}

/// A voice as words.
#[derive(Clone, Debug)]
pub struct Row {
    pub text: String,
    pub trust: f32,
    pub is_person: bool,
    pub words: Vec<Spoken>,
    /// For each word, whether it is a tag, a hesitation or cut off. Recognisers have no say there.
    pub is_markup: Vec<bool>,
}

impl Row {
    fn new(voice: &Voice, heard: &[Spoken]) -> Self {
        let said = speech(voice.text, heard).words;
        let is_said = |span: &Range<usize>| {
            let next = said.partition_point(|word| word.span.end <= span.start);
            said.get(next).is_some_and(|word| word.span.start < span.end)
        };
        let markup: Vec<_> = tokens(voice.text)
            .into_iter()
            .filter(|token| matches!(token.kind, Kind::Word | Kind::Tag))
            .filter(|token| voice.is_person && !is_said(&token.span))
            .map(|token| (Spoken::new(&fold(token.text), token.span), true))
            .collect();
        let mut all: Vec<_> = said.into_iter().map(|word| (word, false)).chain(markup).collect();
        all.sort_by_key(|(word, _)| word.span.start);
        let (words, is_markup) = all.into_iter().unzip();
        let &Voice { text, trust, is_person } = voice;
        Self { text: text.into(), trust, is_person, words, is_markup }
    }

    /// Grows with the log odds of being right, and is never negative.
    fn weight(&self) -> f32 {
        let trust = self.trust.clamp(0.05, 1.0);
        (trust / (1.02 - trust)).ln_1p()
    }
}

/// What some of the rows have in a slot.
#[derive(Clone, Debug)]
pub struct Choice {
    /// Empty for no word.
    pub key: String,
    pub rows: Vec<usize>,
    /// How many of those rows are people's.
    pub people: usize,
    pub probability: f32,
}

/// One place in the speech. Its probabilities may sum to less than 1: all its choices can be wrong.
#[derive(Clone, Debug)]
pub struct Slot {
    /// For each row, which of its words stands here.
    pub cells: Vec<Option<usize>>,
    pub choices: Vec<Choice>,
}

impl Slot {
    /// The likeliest choice that a person made.
    pub fn winner(&self) -> usize {
        let merit = |&n: &usize| (self.choices[n].people > 0, self.choices[n].probability);
        let by_merit = |a: &usize, b: &usize| {
            merit(a).partial_cmp(&merit(b)).unwrap_or(std::cmp::Ordering::Equal)
        };
        (0..self.choices.len()).rev().max_by(by_merit).unwrap_or(0)
    }

    pub fn choice_of(&self, row: usize) -> &Choice {
        let made = self.choices.iter().find(|choice| choice.rows.contains(&row));
        made.expect("every row makes one choice")
    }

    /// Whether people differ here.
    pub fn is_disputed(&self) -> bool {
        self.choices.iter().filter(|choice| choice.people > 0).count() > 1
    }

    /// Whether no choice was made by more people than any other.
    pub fn is_tied(&self) -> bool {
        let most = self.choices.iter().map(|choice| choice.people).max();
        self.choices.iter().filter(|choice| Some(choice.people) == most).count() > 1
    }
}

/// The entropy in bits of choices with these probabilities, and of the rest as one more.
pub fn entropy(probabilities: impl Iterator<Item = f32> + Clone) -> f32 {
    let rest = 1.0 - probabilities.clone().sum::<f32>();
    probabilities.chain([rest]).filter(|&p| p > 1e-5).map(|p| -p * p.log2()).sum()
}

#[derive(Clone, Debug)]
pub struct Network {
    pub rows: Vec<Row>,
    pub slots: Vec<Slot>,
}

impl Network {
    /// Aligns the voices, and weighs each slot's choices by their votes. Numbers and titles are
    /// read the way that the first recogniser heard them.
    pub fn new(voices: &[Voice]) -> Self {
        let first = voices.iter().position(|voice| !voice.is_person);
        let heard = first.map_or(Vec::new(), |first| spoken(voices[first].text));
        let row = |(n, voice)| Row::new(voice, if Some(n) == first { &[] } else { &heard });
        let rows: Vec<Row> = voices.iter().enumerate().map(row).collect();
        let slot = |cells: Vec<Option<usize>>| {
            let mut choices: Vec<Choice> = Vec::new();
            for (n, (row, cell)) in rows.iter().zip(&cells).enumerate() {
                let key = cell.map_or("", |word| &row.words[word].key);
                let known = choices.iter().position(|choice| choice.key == key);
                let at = known.unwrap_or_else(|| {
                    let key = key.into();
                    choices.push(Choice { key, rows: Vec::new(), people: 0, probability: 0.0 });
                    choices.len() - 1
                });
                choices[at].rows.push(n);
                choices[at].people += usize::from(row.is_person);
            }
            Slot { cells, choices }
        };
        let slots = alignment::columns(&rows).into_iter().map(slot).collect();
        let mut network = Self { rows, slots };
        network.count_votes();
        network
    }

    /// People who are trusted alike.
    pub fn of_equals(texts: &[impl AsRef<str>]) -> Self {
        let rating = Record::default().rating();
        Self::new(
            &texts.iter().map(|text| Voice::person(text.as_ref(), rating)).collect::<Vec<_>>(),
        )
    }

    fn count_votes(&mut self) {
        let weights: Vec<f32> = (self.rows.iter().enumerate())
            .map(|(n, row)| row.weight() * (1.0 + TIE_BREAK * self.support(n, 0..self.slots.len())))
            .collect();
        for n in 0..self.slots.len() {
            let is_markup = self.has_markup(&self.slots[n]);
            let weight = |row: usize| {
                if is_markup && !self.rows[row].is_person { 0.0 } else { weights[row] }
            };
            let total: f32 = (0..weights.len()).map(weight).sum();
            for choice in &mut self.slots[n].choices {
                choice.probability =
                    choice.rows.iter().map(|&row| weight(row)).sum::<f32>() / total;
            }
        }
    }

    pub fn word(&self, slot: &Slot, row: usize) -> Option<&Spoken> {
        slot.cells[row].map(|word| &self.rows[row].words[word])
    }

    pub fn has_markup(&self, slot: &Slot) -> bool {
        (self.rows.iter().zip(&slot.cells))
            .any(|(row, cell)| cell.is_some_and(|word| row.is_markup[word]))
    }

    /// The rows that are people's.
    pub fn people(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.rows.len()).filter(|&row| self.rows[row].is_person)
    }

    /// In these slots, the share of the other rows' words, and of this row's, on which they agree.
    pub fn support(&self, row: usize, slots: Range<usize>) -> f32 {
        let (mut agreed, mut compared) = (0, 0);
        for slot in &self.slots[slots] {
            let (mine, others) = (slot.choice_of(row), self.rows.len() - 1);
            if mine.key.is_empty() {
                compared += others + 1 - mine.rows.len();
            } else {
                (agreed, compared) = (agreed + mine.rows.len() - 1, compared + others);
            }
        }
        (agreed as f32 + 0.5) / (compared as f32 + 0.5)
    }

    fn length(&self) -> usize {
        self.slots.iter().filter(|slot| !slot.choices[slot.winner()].key.is_empty()).count()
    }

    /// The entropy of the distribution over texts, in bits for each word of the consensus. What no
    /// person wrote costs a bit more, however sure the recognisers are of it.
    pub fn entropy(&self) -> f32 {
        let bits = |slot: &Slot| {
            let written = slot.choices.iter().filter(|choice| choice.people > 0);
            let written = written.map(|choice| choice.probability);
            entropy(written.clone()) + (1.0 - written.sum::<f32>()).max(0.0)
        };
        self.slots.iter().map(bits).sum::<f32>() / self.length().max(1) as f32
    }

    /// The errors that a row is expected to have.
    pub fn record(&self, row: usize) -> Record {
        let errors = self.slots.iter().map(|slot| 1.0 - slot.choice_of(row).probability).sum();
        Record::new(errors, self.length() as f32)
    }

    /// The share of people's words that the consensus has too. It takes two people to agree.
    pub fn agreement(&self) -> Option<f32> {
        let people = self.people().count();
        let differing = |slot: &Slot| people - slot.choices[slot.winner()].people;
        let differing: usize = self.slots.iter().map(differing).sum();
        (people > 1)
            .then(|| (1.0 - differing as f32 / (people * self.length().max(1)) as f32).max(0.0))
    }

    /// What `gold` has in each slot, and how many of its words fall between slots.
    pub fn truth(&self, gold: &str) -> (Vec<String>, usize) {
        let heard = self.rows.iter().find(|row| !row.is_person).map_or(&[][..], |row| &row.words);
        let gold = Row::new(&Voice::person(gold, 1.0), heard);
        let columns: Vec<_> = self.slots.iter().map(|slot| &slot.cells[..]).collect();
        let steps = alignment::path(&self.rows, &columns, &gold.words);
        let keys: Vec<String> = (steps.iter().filter(|step| step.typed().is_some()))
            .map(|step| step.other().map_or(String::new(), |word| gold.words[word].key.clone()))
            .collect();
        let between = steps.len() - keys.len();
        (keys, between)
    }
}

/// The majority text of people who are trusted alike, from their texts alone. A tie goes to whoever
/// agrees most with the others.
pub fn majority(texts: &[impl AsRef<str>]) -> String {
    Network::of_equals(texts).consensus().text
}
