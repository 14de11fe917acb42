//! Decodes words of a draft again, under the pattern of the words around them.

use std::ops::Range;

use anyhow::Result;
use transcript::align::{Step, align_similar, similarity};
use transcript::style::Style;

use super::{Replacement, is_confirmed, overlap};
use crate::comparison::Comparison;
use crate::filler::candidates::{Place, Slot};
use crate::filler::{Gap, write};
use crate::lexicon::{Word, same};
use crate::{Context, Copilot};

/// How many words on each side of a correction are decoded again. Further off, the correction tells
/// nothing new.
const REACH: usize = 2;
/// How many words a decoding may add.
const MOST_ADDED: usize = 2;
/// The rarity from which a recogniser seldom spells a word right.
const RARE: f32 = 0.5;
/// A rare word that is this like a corrected one is taken for its misspelling.
const ALIKE: f32 = 0.65;

/// A draft lined up with what was heard.
struct Draft<'a> {
    text: &'a str,
    confirmed: &'a [Range<usize>],
    context: &'a Context<'a>,
    style: Style,
    comparison: Comparison,
    /// A slot for each step, with the words as they now stand.
    slots: Vec<Slot>,
    /// The step of each word.
    steps: Vec<usize>,
}

impl<'a> Draft<'a> {
    fn new(text: &'a str, confirmed: &'a [Range<usize>], context: &'a Context) -> Self {
        let comparison = Comparison::new(text, context.hearing, false);
        let steps = comparison.steps.iter().enumerate().filter(|(_, step)| step.typed().is_some());
        Self {
            text,
            confirmed,
            context,
            style: Style::of(text),
            slots: Slot::all(&comparison.steps, &comparison.words),
            steps: steps.map(|(at, _)| at).collect(),
            comparison,
        }
    }

    fn span(&self, word: usize) -> Option<&Range<usize>> {
        self.comparison.spans.get(word)?.as_ref()
    }

    /// The words in a span, or else the place between two words where it lies.
    fn words_in(&self, span: &Range<usize>) -> Range<usize> {
        let all = self.steps.len();
        let first = (0..all).find(|&word| self.span(word).is_some_and(|own| own.end > span.start));
        let last = (0..all).rfind(|&word| self.span(word).is_some_and(|own| overlap(own, span)));
        first.unwrap_or(all)..last.map(|last| last + 1).or(first).unwrap_or(all)
    }

    /// Whether a word may change. A written form of several words, such as "$25", stays whole, and
    /// whoever wrote an imported draft knew its names and rare words better than a recogniser.
    fn is_free(&self, word: usize) -> bool {
        self.span(word).is_some_and(|span| {
            let Word { is_name, rarity, .. } = self.comparison.words[word];
            let stands_alone =
                [word.wrapping_sub(1), word + 1].map(|other| self.span(other) != Some(span));
            !is_confirmed(span, self.confirmed)
                && stands_alone == [true; 2]
                && (self.was_heard(word) || !(is_name || rarity > RARE || self.is_term(word)))
        })
    }

    fn is_term(&self, word: usize) -> bool {
        self.context.domain.in_glossary(&self.comparison.words[word..=word])[0]
    }

    fn was_heard(&self, word: usize) -> bool {
        self.comparison.steps[self.steps[word]].is_match()
    }

    /// Whether the person deleted something between this word and the one before.
    fn has_deletion_before(&self, word: usize) -> bool {
        let start = self.span(word.wrapping_sub(1)).map_or(0, |span| span.end);
        let between = start..=self.span(word).map_or(self.text.len(), |span| span.start);
        self.confirmed.iter().any(|span| span.is_empty() && between.contains(&span.start))
    }

    fn slots_of(&self, words: &Range<usize>) -> Range<usize> {
        self.steps[words.start]..self.steps[words.end - 1] + 1
    }

    fn heard_at(&self, words: &Range<usize>) -> Range<usize> {
        let slots = self.slots_of(words);
        self.slots[slots.start].heard.start..self.slots[slots.end - 1].heard.end
    }

    /// What may have been said in place of these words, likeliest first.
    fn decode(&self, copilot: &Copilot, words: &Range<usize>) -> Result<Vec<(f32, Vec<Word>)>> {
        let slots = self.slots_of(words);
        // The frames of a deleted word are left over, and would only bring it back.
        let may_grow = !(words.start..=words.end).any(|word| self.has_deletion_before(word));
        let gap = Gap {
            place: Place::new(
                &self.slots[..slots.start],
                self.heard_at(words),
                &self.slots[slots.end..],
                false,
            ),
            swapped: self.comparison.words[words.clone()].to_vec(),
            limit: words.len() + if may_grow { MOST_ADDED } else { 0 },
            doubt: None,
            disagreement: self.comparison.disagreement(),
        };
        let imported = words.clone().filter(|&word| !self.was_heard(word));
        let imported: Vec<&Word> = imported.map(|word| &self.comparison.words[word]).collect();
        copilot.rank_for_draft(&gap, &imported, self.context)
    }

    /// Writes words for a span of the text, in its style.
    fn write(&self, words: &[Word], span: &Range<usize>) -> String {
        let words = Word::all(self.context.hearing.spell(words));
        write(&words, self.style, &self.text[..span.start], &self.text[span.clone()], self.context)
    }

    /// Adds the edits that make these free words say `said`. Marks between them stay.
    fn rewrite(&self, words: &Range<usize>, said: &[Word], edits: &mut Vec<Replacement>) {
        let spans: Vec<&Range<usize>> = words.clone().filter_map(|word| self.span(word)).collect();
        let steps = align_similar(&self.comparison.words[words.clone()], said, &Default::default());
        // Added words go with the next word, or at the end with the last.
        let last = steps.iter().rposition(|step| step.typed().is_some()).unwrap_or(0);
        let mut first = 0;
        for (at, step) in steps.iter().enumerate() {
            let Some(word) = step.typed() else { continue };
            let (span, own) =
                (spans[word].clone(), &steps[first..if at == last { steps.len() } else { at + 1 }]);
            first = at + 1;
            let new = |steps: &[Step]| -> Vec<Word> {
                steps
                    .iter()
                    .filter_map(|step| step.other())
                    .map(|word| said[word].clone())
                    .collect()
            };
            let edit = match own.iter().position(|step| step.is_match()) {
                Some(_) if own.len() == 1 => continue,
                Some(kept) => {
                    let parts = [
                        self.write(&new(&own[..kept]), &(span.start..span.start)),
                        self.text[span.clone()].into(),
                        self.write(&new(&own[kept + 1..]), &(span.end..span.end)),
                    ];
                    Replacement { span, text: parts.join(" ").trim().into() }
                }
                None if new(own).is_empty() => Replacement::deletion(self.text, span, |wider| {
                    !is_confirmed(wider, self.confirmed) && !is_taken(wider, edits)
                }),
                None => Replacement { text: self.write(&new(own), &span), span },
            };
            edits.push(edit);
        }
    }

    /// Gives a corrected word to the other places where the recogniser made the same of it, or a
    /// rare word like it.
    fn spread(&self, corrected: usize, edits: &mut Vec<Replacement>) {
        let (words, domain) = (&self.comparison.words, self.context.domain);
        let (Step::Substitute(_, heard), Some(typed)) =
            (self.comparison.steps[self.steps[corrected]], self.span(corrected))
        else {
            return;
        };
        let (right, misheard) = (&words[corrected], &self.context.hearing.words[heard]);
        let name = self.text[typed.clone()].trim_end_matches("'s");
        for (other, word) in words.iter().enumerate().filter(|(_, word)| word.rarity > RARE) {
            let is_misspelling = (word.key == misheard.key
                || similarity(&word.key, &right.key) >= ALIKE)
                && stem(word) != stem(right)
                && self.is_free(other)
                && !domain.has_seen(word)
                && !self.is_term(other);
            let is_open = |span: &&Range<usize>| is_misspelling && !is_taken(span, edits);
            let Some(span) = self.span(other).filter(is_open) else { continue };
            let mut text = match right.is_name || !right.is_known {
                true => name.to_string(),
                false => self.write(&Word::said_in(name), span),
            };
            let ending = if word.key == misheard.key { right } else { word };
            text.extend(ending.text.ends_with("'s").then_some("'s"));
            edits.push(Replacement { span: span.clone(), text });
        }
    }
}

/// Without the ending of a plural or a possessive.
fn stem(word: &Word) -> &str {
    word.key.trim_end_matches(['s', '\''])
}

fn is_taken(span: &Range<usize>, edits: &[Replacement]) -> bool {
    edits.iter().any(|edit| overlap(&edit.span, span))
}

impl Copilot {
    /// The repairs that follow from a correction, in order and apart. `edited` is the span that the
    /// person has just typed, picked or deleted. Neither it nor a `confirmed` span changes.
    pub fn redecode(
        &self,
        text: &str,
        confirmed: &[Range<usize>],
        edited: Range<usize>,
        context: &Context,
    ) -> Result<Vec<Replacement>> {
        let mut edits = Vec::new();
        if context.hearing.evidence().is_none() {
            return Ok(edits);
        }
        let confirmed = [confirmed, std::slice::from_ref(&edited)].concat();
        let mut draft = Draft::new(text, &confirmed, context);
        let corrected = draft.words_in(&edited);
        let is_free = |word: &usize| draft.is_free(*word);
        let left = (0..corrected.start).rev().take(REACH).take_while(is_free).count();
        let right = (corrected.end..).take(REACH).take_while(is_free).count();
        for words in [corrected.start - left..corrected.start, corrected.end..corrected.end + right]
        {
            // Speech that no candidate could account for would be given to the wrong words.
            let is_crowded = |heard: Range<usize>| {
                heard.len() > REACH + MOST_ADDED || context.hearing.hesitates(heard)
            };
            if words.is_empty() || is_crowded(draft.heard_at(&words)) {
                continue;
            }
            let (_, said) = draft.decode(self, &words)?.swap_remove(0);
            let known = edits.len();
            draft.rewrite(&words, &said, &mut edits);
            if edits.len() > known {
                let slots = draft.slots_of(&words);
                for slot in &mut draft.slots[slots.clone()] {
                    (slot.words, slot.is_anchor) = (Vec::new(), false);
                }
                draft.slots[slots.start].words = said;
            }
        }
        // In another language every word is rare, and like its own inflections.
        if corrected.len() == 1 && context.settings.is_english {
            draft.spread(corrected.start, &mut edits);
        }
        edits.sort_by_key(|edit| edit.span.start);
        Ok(edits)
    }

    /// What else may have been said at the word in `span`, with its probability, likeliest first.
    /// An empty one means that nothing was said.
    pub fn alternatives(
        &self,
        text: &str,
        span: Range<usize>,
        context: &Context,
    ) -> Result<Vec<(String, f32)>> {
        let draft = Draft::new(text, &[], context);
        let words = draft.words_in(&span);
        if words.is_empty()
            || context.hearing.evidence().is_none()
            || text.get(span.clone()).is_none()
        {
            return Ok(Vec::new());
        }
        let present = &draft.comparison.words[words.clone()];
        let ranking = draft.decode(self, &words)?.into_iter();
        let others = ranking.filter(|(_, said)| !same(said, present));
        Ok(others.map(|(probability, said)| (draft.write(&said, &span), probability)).collect())
    }
}
