//! Typed words lined up with heard words: the common input of Trans-Checker and Trans-Filler.

use std::ops::Range;

use transcript::align::{Openings, Step, align_similar};
use transcript::spoken::{Speech, speech};

use crate::hearing::Hearing;
use crate::lexicon::Word;

/// A run of adjacent gaps or unclear tags.
pub struct Opening {
    /// Where the gaps among them stand in the text.
    pub gaps: Vec<Range<usize>>,
    /// The heard words that stand in for it, among the comparison's words.
    pub words: Range<usize>,
}

pub struct Comparison {
    /// The typed words as spoken, with heard words standing in at each opening.
    pub words: Vec<Word>,
    /// Where each word stands in the text. Stand-ins have no place.
    pub spans: Vec<Option<Range<usize>>>,
    /// Against the heard words. With nothing heard, every word is extra.
    pub steps: Vec<Step>,
    pub openings: Vec<Opening>,
    /// The typist has not reached the end, so the steps stop where the text does.
    pub unfinished: bool,
}

impl Comparison {
    pub fn new(text: &str, hearing: &Hearing, unfinished: bool) -> Self {
        let Speech { words: typed, holes } = speech(text, &hearing.spoken);
        let openings =
            Openings { gaps: holes.iter().map(|hole| hole.place).collect(), end: unfinished };
        let mut steps = align_similar(&typed, &hearing.spoken, &openings).into_iter().peekable();
        let mut holes = holes.chunk_by(|a, b| a.place == b.place).peekable();
        let mut this = Self {
            words: Vec::new(),
            spans: Vec::new(),
            steps: Vec::new(),
            openings: Vec::new(),
            unfinished,
        };
        for place in 0..=typed.len() {
            let (run, first) = (holes.next_if(|run| run[0].place == place), this.words.len());
            while let Some(Step::Missing(heard)) = steps.next_if(|step| step.typed().is_none()) {
                if run.is_some() {
                    this.steps.push(Step::Match(this.words.len(), heard));
                    this.words.push(hearing.words[heard].clone());
                    this.spans.push(None);
                } else if !(unfinished && place == typed.len()) {
                    this.steps.push(Step::Missing(heard));
                }
            }
            if let Some(run) = run {
                let gaps =
                    run.iter().filter(|hole| hole.is_gap).map(|hole| hole.span.clone()).collect();
                this.openings.push(Opening { gaps, words: first..this.words.len() });
            }
            if let Some(step) = steps.next() {
                let word = this.words.len();
                this.steps.push(match step {
                    Step::Match(_, heard) => Step::Match(word, heard),
                    Step::Substitute(_, heard) => Step::Substitute(word, heard),
                    _ => Step::Extra(word),
                });
                this.words.push(Word::new(&typed[place].text));
                this.spans.push(Some(typed[place].span.clone()));
            }
        }
        this
    }

    /// How many heard words the text has got through.
    pub fn reached(&self) -> usize {
        self.steps.iter().filter_map(|step| step.other()).count()
    }

    /// Whether an opening lies just before this word.
    pub fn opens_before(&self, word: usize) -> bool {
        self.openings.iter().any(|opening| opening.words.start == word || opening.words.end == word)
    }

    /// The share of steps in which typist and recogniser differ.
    pub fn disagreement(&self) -> f32 {
        self.steps.iter().filter(|step| !step.is_match()).count() as f32
            / (self.steps.len() + 2) as f32
    }
}
