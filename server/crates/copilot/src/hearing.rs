//! What the recognisers made of a clip, prepared once and then used for every keystroke.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use recognizer::nn::consecutive;
use recognizer::{Evidence, Pattern};
use transcript::spoken::{Spoken, speech, spoken};

use crate::Pretrained;
use crate::lexicon::Word;

#[derive(Default)]
pub struct Hearing {
    /// The recogniser's text, if there is any.
    text: Option<String>,
    pub(crate) spoken: Vec<Spoken>,
    pub(crate) words: Vec<Word>,
    pub(crate) vectors: Arc<[i8]>,
    evidence: Option<Evidence>,
    /// For each word, the words of the evidence that it was read from.
    origins: Vec<Range<usize>>,
    /// By key, the words that the recogniser spells its own way, such as "mr" and "to day".
    spellings: HashMap<String, String>,
    /// Imported recogniser text, where there is evidence too.
    pub(crate) second_opinion: Vec<Word>,
}

impl Hearing {
    /// With neither evidence nor imported text, the models work from the typed text alone.
    pub fn new(
        pretrained: &Pretrained,
        evidence: Option<Evidence>,
        imported: Option<&str>,
    ) -> Result<Self> {
        let text = evidence.as_ref().map(Evidence::text).or(imported.map(String::from));
        let heard = spoken(text.as_deref().unwrap_or(""));
        let words = Word::of(&heard);
        let spans = consecutive(
            evidence.iter().flat_map(|evidence| &evidence.words).map(|word| word.text.len() + 1),
        );
        let at = |byte: usize| spans.partition_point(|span| span.end <= byte);
        let stands_alone =
            heard.chunk_by(|a, b| a.span == b.span).filter(|words| words.len() == 1).flatten();
        let spellings = stands_alone.filter_map(|word| {
            Some((word.key.clone(), text.as_ref()?[word.span.clone()].to_string()))
        });
        Ok(Self {
            spellings: spellings.filter(|(key, spelling)| key != spelling).collect(),
            origins: heard.iter().map(|word| at(word.span.start)..at(word.span.end) + 1).collect(),
            vectors: pretrained.encoder.encode(&words)?.into(),
            second_opinion: Word::said_in(imported.filter(|_| evidence.is_some()).unwrap_or("")),
            spoken: heard,
            words,
            text,
            evidence,
        })
    }

    /// The same hearing as if only the recogniser's text had been imported.
    pub fn without_acoustics(&self) -> Self {
        Self {
            text: self.text.clone(),
            spoken: self.spoken.clone(),
            words: self.words.clone(),
            vectors: self.vectors.clone(),
            ..Self::default()
        }
    }

    /// The words that a text says, read the way they were heard where it can be read several ways.
    pub(crate) fn read(&self, text: &str) -> Vec<Word> {
        Word::of(&speech(text, &self.spoken).words)
    }

    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    pub fn evidence(&self) -> Option<&Evidence> {
        self.evidence.as_ref()
    }

    /// The letters to listen for.
    pub(crate) fn spelling(&self, word: &Word) -> String {
        self.spellings.get(&word.key).unwrap_or(&word.text).clone()
    }

    pub(crate) fn spell(&self, words: &[Word]) -> Vec<String> {
        words.iter().map(|word| self.spelling(word)).collect()
    }

    /// When a word starts, in seconds.
    pub(crate) fn start(&self, word: usize) -> Option<f32> {
        Some(self.evidence()?.start(self.origins.get(word)?.start))
    }

    /// The probabilities of a word's least likely piece, of the word in its slot of the confusion
    /// network, and of its strongest rival there.
    pub(crate) fn certainty(&self, word: usize) -> [f32; 3] {
        let Some(evidence) = &self.evidence else { return [0.5; 3] };
        let heard = &evidence.words[self.origins[word].start];
        let share = |own: bool| {
            heard
                .alternatives
                .iter()
                .find(|(text, _)| (*text == heard.text) == own)
                .map_or(0.0, |(_, p)| *p)
        };
        [heard.confidence, share(true), share(false)]
    }

    /// How wide the confusion network is at a word: the entropy of its slot, in nats.
    pub(crate) fn width(&self, word: usize) -> f32 {
        let Some(evidence) = &self.evidence else { return 0.0 };
        let slot = &evidence.words[self.origins[word].start].alternatives;
        let shares = || slot.iter().map(|(_, p)| p.max(f32::MIN_POSITIVE));
        // What the slot does not list is spread over branches no likelier than its last.
        let unlisted = (1.0 - shares().sum::<f32>()).max(0.0) * shares().fold(1.0, f32::min).ln();
        -shares().map(|p| p * p.ln()).sum::<f32>() - unlisted
    }

    /// Whether a hesitation was heard among these words or beside them. It has frames but no word.
    pub(crate) fn hesitates(&self, words: Range<usize>) -> bool {
        let all = self.evidence.as_ref().map_or(0, |evidence| evidence.words.len());
        (words.start..=words.end).any(|word| {
            let before = word.checked_sub(1).map_or(0, |before| self.origins[before].end);
            before < self.origins.get(word).map_or(all, |own| own.start)
        })
    }

    pub(crate) fn mean_certainty(&self) -> f32 {
        ((0..self.words.len()).map(|word| self.certainty(word)[1]).sum::<f32>() + 0.9)
            / (self.words.len() + 1) as f32
    }

    /// Seconds from the end of the word before these to the start of the word after.
    pub(crate) fn room(&self, words: Range<usize>) -> f32 {
        let pattern = self.pattern(words, [false; 2], [&[], &[]]);
        pattern.map_or(0.0, |(evidence, pattern)| {
            pattern.frames.len() as f32 * evidence.posteriors.frame_seconds
        })
    }

    /// The audio of `words`, to be matched by `context` around a hole. Each of `anchors` takes in
    /// the heard word on that side too, since a word's edges are uncertain.
    pub(crate) fn pattern(
        &self,
        words: Range<usize>,
        anchors: [bool; 2],
        context: [&[Word]; 2],
    ) -> Option<(&Evidence, Pattern)> {
        let evidence = self.evidence.as_ref()?;
        let all = evidence.words.len();
        let left = words.start.checked_sub(1).map_or(0..0, |word| self.origins[word].clone());
        let right = self.origins.get(words.end).cloned().unwrap_or(all..all);
        let left = if anchors[0] { left } else { left.end..left.end };
        let right = if anchors[1] { right } else { right.start..right.start };
        let as_heard = |words: &Range<usize>| {
            evidence.words[words.clone()].iter().map(|word| word.text.clone()).collect()
        };
        let pattern = Pattern {
            frames: evidence.frames_around(left.start..right.end.max(left.start)),
            before: [as_heard(&left), self.spell(context[0])].concat(),
            after: [self.spell(context[1]), as_heard(&right)].concat(),
        };
        Some((evidence, pattern))
    }
}
