//! Turns the winning words back into text, as their writers spelled and punctuated them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Choice, Network, Slot};
use crate::token::{Kind, code_points, fold, tokens};

/// A rival stays as an alternative if two people made it, and it is this likely beside the winner.
const RIVAL_ODDS: f32 = 0.4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alternative {
    /// Empty for no word.
    pub text: String,
    pub weight: f64,
}

/// A place that can be written in several ways.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ambiguity {
    /// In code points of the text.
    pub start: usize,
    pub end: usize,
    /// What the text has comes first. The weights sum to 1.
    pub options: Vec<Alternative>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Consensus {
    pub text: String,
    pub alternatives: Vec<Ambiguity>,
}

impl Consensus {
    /// Whether the alternatives are in order, and each begins with what the text has there.
    pub fn is_sound(&self) -> bool {
        let letters: Vec<char> = self.text.chars().collect();
        let fits = |Ambiguity { start, end, options }: &Ambiguity| {
            let there = letters.get(*start..*end).map(String::from_iter);
            options.len() > 1 && there.as_ref() == Some(&options[0].text)
        };
        self.alternatives.iter().all(fits)
            && self.alternatives.windows(2).all(|pair| pair[0].end <= pair[1].start)
    }

    /// The words in sclite's syntax, `call { chris / kris } now`, if any place is ambiguous.
    pub fn sclite(&self) -> Option<String> {
        let plain = |text: String| {
            let is_syntax = |text: &str| matches!(text, "{" | "}" | "/" | "@");
            let mut plain = text.clone();
            for token in tokens(&text) {
                if token.kind == Kind::Mark && is_syntax(token.text) {
                    plain.replace_range(token.span, " ");
                }
            }
            plain
        };
        let (mut rest, mut at, mut written) = (self.text.chars(), 0, String::new());
        for Ambiguity { start, end, options } in &self.alternatives {
            written += &plain(rest.by_ref().take(start - at).collect());
            rest.by_ref().take(end - start).for_each(drop);
            at = *end;
            let spell = |option: &Alternative| match plain(option.text.clone()).trim() {
                "" => "@".to_string(),
                text => text.to_string(),
            };
            written +=
                &format!(" {{ {} }} ", options.iter().map(spell).collect::<Vec<_>>().join(" / "));
        }
        written += &plain(rest.collect());
        (!self.alternatives.is_empty())
            .then(|| written.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

/// A word of a row.
type Cell = (usize, usize);

impl Network {
    pub fn consensus(&self) -> Consensus {
        if self.people().next().is_none() {
            return Consensus::default();
        }
        let winners = self.winners();
        let ((text, spans), wins) = (self.write(&winners), self.wins(&winners));
        let ambiguity = |((slot, winner), span): ((&Slot, &Choice), Range<usize>)| {
            let options = self.options(slot, winner, &wins)?;
            let [start, end] = [span.start, span.end].map(|at| code_points(&text, at));
            Some(Ambiguity { start, end, options })
        };
        let alternatives =
            self.slots.iter().zip(winners).zip(spans).filter_map(ambiguity).collect();
        Consensus { text, alternatives }
    }

    /// Up to `most` distinct texts for people to pick from: the consensus, the likeliest text with
    /// the recognisers' words too, and the best of what people wrote.
    pub fn variants(&self, most: usize) -> Vec<String> {
        let likeliest = self.slots.iter().filter_map(|slot| {
            slot.choices.iter().max_by(|a, b| a.probability.total_cmp(&b.probability))
        });
        let mut people: Vec<usize> = self.people().collect();
        people.sort_by(|&a, &b| self.record(a).errors.total_cmp(&self.record(b).errors));
        let own =
            people.iter().map(|&row| self.slots.iter().map(|slot| slot.choice_of(row)).collect());
        let mut paths: Vec<Vec<&Choice>> = Vec::new();
        let keys = |path: &[&Choice]| -> Vec<String> {
            path.iter().map(|choice| choice.key.clone()).filter(|key| !key.is_empty()).collect()
        };
        for path in [self.winners(), likeliest.collect()].into_iter().chain(own) {
            if paths.len() < most && paths.iter().all(|known| keys(known) != keys(&path)) {
                paths.push(path);
            }
        }
        paths.iter().map(|path| self.write(path).0).collect()
    }

    pub(super) fn winners(&self) -> Vec<&Choice> {
        self.slots.iter().map(|slot| &slot.choices[slot.winner()]).collect()
    }

    /// For each row, how many of these choices it made.
    fn wins(&self, path: &[&Choice]) -> Vec<usize> {
        let mut wins = vec![0; self.rows.len()];
        path.iter().flat_map(|choice| &choice.rows).for_each(|&row| wins[row] += 1);
        wins
    }

    /// The text of one choice in each slot, and each slot's bytes in it.
    pub(super) fn write(&self, path: &[&Choice]) -> (String, Vec<Range<usize>>) {
        let wins = self.wins(path);
        let sources: Vec<Option<Cell>> = self
            .slots
            .iter()
            .zip(path)
            .map(|(slot, choice)| self.source(slot, choice, &wins))
            .collect();
        let chosen: Vec<Cell> = sources.iter().flatten().copied().collect();
        let (mut text, mut spans, mut done) = (String::new(), Vec::new(), 0);
        // The last word written, and the words still covered by its written form.
        let (mut last, mut covered): (Option<Cell>, usize) = (None, 0);
        for source in sources {
            let mut start = text.len();
            if let Some((row, word)) = source {
                if covered == 0 {
                    let form = self.form((row, word));
                    let is_whole = (form.clone().map(|word| (row, word)))
                        .eq(chosen[done..].iter().copied().take(form.len()));
                    text += &self.joint(last, source);
                    start = text.len();
                    text += match is_whole {
                        true => self.written((row, word)),
                        false => &self.rows[row].words[word].text,
                    };
                    covered = if is_whole { form.len() } else { 1 };
                }
                (last, covered, done) = (source, covered - 1, done + 1);
            }
            spans.push(start..text.len());
        }
        text += self.joint(last, None).trim_end();
        (text, spans)
    }

    /// Whose word is copied: one with the commonest spelling, from the person closest to the result.
    fn source(&self, slot: &Slot, choice: &Choice, wins: &[usize]) -> Option<Cell> {
        let cells =
            choice.rows.iter().filter(|&&row| self.rows[row].is_person || choice.people == 0);
        let cells: Vec<(Cell, String)> = (cells.filter_map(|&row| Some((row, slot.cells[row]?))))
            .map(|cell| (cell, fold(self.written(cell))))
            .collect();
        let merit = |((row, _), spelling): &&(Cell, String)| {
            let alike = cells.iter().filter(|(_, other)| other == spelling).count();
            (alike, !spelling.contains(char::is_numeric), wins[*row], std::cmp::Reverse(*row))
        };
        cells.iter().max_by_key(merit).map(|(cell, _)| *cell)
    }

    fn written(&self, (row, word): Cell) -> &str {
        &self.rows[row].text[self.rows[row].words[word].span.clone()]
    }

    /// The words that share this one's written form, such as "$25".
    pub(super) fn form(&self, (row, word): Cell) -> Range<usize> {
        let (words, start) = (&self.rows[row].words, self.rows[row].words[word].span.start);
        words.partition_point(|other| other.span.start < start)
            ..words.partition_point(|other| other.span.start <= start)
    }

    /// What a row has between the word before `place` and the word at it.
    fn between(&self, row: usize, place: usize) -> &str {
        let row = &self.rows[row];
        let start = place.checked_sub(1).map_or(0, |before| row.words[before].span.end);
        let end = row.words.get(place).map_or(row.text.len(), |word| word.span.start);
        row.text.get(start..end).unwrap_or("")
    }

    /// The punctuation and space between two words of the result.
    fn joint(&self, left: Option<Cell>, right: Option<Cell>) -> String {
        let after = left.map_or("", |(row, word)| self.between(row, word + 1));
        let before = right.map_or("", |(row, word)| self.between(row, word));
        let follows = left.is_some_and(|(row, word)| {
            right == Some((row, word + 1)) && self.form((row, word)).end == word + 1
        });
        if follows {
            return after.into();
        }
        let is_last = left.is_some_and(|(row, word)| word + 1 == self.rows[row].words.len());
        if right.is_none() && is_last {
            return after.into();
        }
        let is_first = right.is_some_and(|(_, word)| word == 0);
        if left.is_none() && is_first {
            return before.trim_start().into();
        }
        let closing = after.split(char::is_whitespace).next().filter(|_| after != "-");
        let opening = before.rsplit_once(char::is_whitespace).map_or("", |(_, marks)| marks);
        [closing.unwrap_or(""), if left.is_some() { " " } else { "" }, opening].concat()
    }

    fn options(&self, slot: &Slot, winner: &Choice, wins: &[usize]) -> Option<Vec<Alternative>> {
        let is_rival = |choice: &&Choice| {
            choice.key != winner.key
                && choice.people > 1
                && choice.probability >= RIVAL_ODDS * winner.probability
        };
        let kept: Vec<&Choice> =
            std::iter::once(winner).chain(slot.choices.iter().filter(is_rival)).collect();
        let total: f32 = kept.iter().map(|choice| choice.probability).sum();
        let option = |choice: &&Choice| {
            let source = self.source(slot, choice, wins);
            // Half of "$25" cannot be swapped for something else.
            source.is_none_or(|cell| self.form(cell).len() == 1).then(|| Alternative {
                text: source.map_or("", |cell| self.written(cell)).into(),
                weight: f64::from(100.0 * choice.probability / total).round() / 100.0,
            })
        };
        (kept.len() > 1).then(|| kept.iter().map(option).collect())?
    }
}
