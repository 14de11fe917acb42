//! The places where versions differ, for people to compare.

use std::ops::Range;

use super::{Network, Slot};

/// What some rows have at a site, as the first of them wrote it.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub text: String,
    pub rows: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub slots: Range<usize>,
    /// In bytes of the consensus.
    pub span: Range<usize>,
    /// What the consensus has comes first.
    pub readings: Vec<Reading>,
}

impl Network {
    /// Runs of slots that differ. A run holds whole written forms, and ends between two words
    /// where the rows take other sides, so that "upon" and "up on" are one question.
    fn differences(&self) -> Vec<Range<usize>> {
        let differs =
            |slot: &Slot| slot.is_disputed() || slot.choices.len() > 1 && !self.has_markup(slot);
        let mut units: Vec<Range<usize>> = Vec::new();
        let mut unfinished = vec![false; self.rows.len()];
        for (n, slot) in self.slots.iter().enumerate() {
            match units.last_mut().filter(|_| unfinished.contains(&true)) {
                Some(unit) => unit.end = n + 1,
                None => units.push(n..n + 1),
            }
            for (row, word) in
                slot.cells.iter().enumerate().filter_map(|(row, cell)| Some((row, (*cell)?)))
            {
                unfinished[row] = self.form((row, word)).end > word + 1;
            }
        }
        units.retain(|unit| self.slots[unit.clone()].iter().any(differs));
        let sides = |slot: usize| self.slots[slot].choices.iter().map(|choice| &choice.rows);
        let is_empty =
            |slot: usize| self.slots[slot].choices[self.slots[slot].winner()].key.is_empty();
        let goes_on = |last, next| is_empty(last) || is_empty(next) || sides(last).eq(sides(next));
        units
            .chunk_by(|a, b| a.end == b.start && goes_on(a.end - 1, b.start))
            .map(|run| run[0].start..run[run.len() - 1].end)
            .collect()
    }

    /// A row's bytes in these slots, if it has words there.
    fn span(&self, row: usize, slots: Range<usize>) -> Option<Range<usize>> {
        let words = self.slots[slots].iter().filter_map(|slot| self.word(slot, row));
        words.map(|word| word.span.clone()).reduce(|first, last| first.start..last.end)
    }

    /// The consensus must have a person's text to stand on.
    pub fn sites(&self) -> Vec<Site> {
        let winners = self.winners();
        let (text, spans) = self.write(&winners);
        let site = |slots: Range<usize>| {
            let filled = spans[slots.clone()].iter().filter(|span| !span.is_empty()).cloned();
            let span = filled.reduce(|first, last| first.start..last.end);
            let span = span.unwrap_or_else(|| spans[slots.start].clone());
            let is_word = |key: &&str| !key.is_empty();
            let won = winners[slots.clone()].iter().map(|choice| &*choice.key).filter(is_word);
            let mut keys = vec![won.collect::<Vec<_>>()];
            let mut readings = vec![Reading { text: text[span.clone()].into(), rows: Vec::new() }];
            for (n, row) in self.rows.iter().enumerate() {
                let own = self.slots[slots.clone()].iter().map(|slot| &*slot.choice_of(n).key);
                let own: Vec<&str> = own.filter(is_word).collect();
                match keys.iter().position(|known| *known == own) {
                    Some(known) => readings[known].rows.push(n),
                    None => {
                        let text = self.span(n, slots.clone()).map_or("", |span| &row.text[span]);
                        readings.push(Reading { text: text.into(), rows: vec![n] });
                        keys.push(own);
                    }
                }
            }
            Site { slots, span, readings }
        };
        self.differences().into_iter().map(site).filter(|site| site.readings.len() > 1).collect()
    }

    /// The bytes of a row's text where another row differs. They are empty where it lacks words.
    pub fn differing(&self, row: usize) -> Vec<Range<usize>> {
        let (mut done, mut reached) = (0, 0);
        let span = |slots: Range<usize>| {
            let before = self.span(row, reached..slots.start).map_or(done, |span| span.end);
            let span = self.span(row, slots.clone()).unwrap_or(before..before);
            (done, reached) = (span.end, slots.end);
            span
        };
        self.differences().into_iter().map(span).collect()
    }
}
