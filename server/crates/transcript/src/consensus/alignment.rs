//! Aligns many texts at once: each is fitted to the columns of the others.

use super::Row;
use crate::align::{Step, align};
use crate::spoken::Spoken;

/// The cost of a word opposite no word. Two words with nothing in common cost 1.
const GAP: f32 = 0.7;
/// What two different words cost however alike they look.
const DIFFERENT: f32 = 0.35;
/// How far the search strays from a plain alignment, in words. It keeps long texts cheap.
const BAND: usize = 16;

/// For each row, the word that it has there.
type Column = Vec<Option<usize>>;

pub fn columns(rows: &[Row]) -> Vec<Column> {
    let mut columns: Vec<Column> = Vec::new();
    // The first rows were placed before the others could show where they belong.
    let again = if rows.len() > 2 { rows.len() - 1 } else { 0 };
    for (turn, row) in (0..rows.len()).chain(0..again).enumerate() {
        columns.iter_mut().for_each(|column| column[row] = None);
        columns.retain(|column| column.iter().any(Option::is_some));
        let placed = turn.min(rows.len() - 1);
        let steps = fit(&profiles(rows, &columns, placed), &rows[row].words);
        let mut old = columns.into_iter();
        let column = |step: Step| {
            let known = step.typed().and_then(|_| old.next());
            let mut column = known.unwrap_or_else(|| vec![None; rows.len()]);
            column[row] = step.other();
            column
        };
        columns = steps.into_iter().map(column).collect();
    }
    columns
}

/// Steps through finished columns, as the typed side, and through `words`.
pub fn path(rows: &[Row], columns: &[&[Option<usize>]], words: &[Spoken]) -> Vec<Step> {
    fit(&profiles(rows, columns, rows.len()), words)
}

/// A word with its letters and pairs of letters hashed into bits, which compare far faster than an
/// edit distance.
struct Shape<'a> {
    key: &'a str,
    bits: u128,
}

impl<'a> Shape<'a> {
    fn of(key: &'a str) -> Self {
        let (mut bits, mut last) = (0, 0);
        for letter in key.chars().map(u32::from).chain([0]) {
            bits |= u128::from(letter != 0) << (letter % 32);
            bits |= 1 << (32 + (last * 37 + letter) % 96);
            last = letter;
        }
        Self { key, bits }
    }

    fn cost(&self, other: &Self) -> f32 {
        if self.bits == other.bits && self.key == other.key {
            return 0.0;
        }
        let shared = 2 * (self.bits & other.bits).count_ones();
        let likeness = shared as f32 / (self.bits.count_ones() + other.bits.count_ones()) as f32;
        1.0 - (1.0 - DIFFERENT) * likeness
    }
}

/// A column's distinct words, each with the share of rows that have it.
struct Profile<'a> {
    words: Vec<(Shape<'a>, f32)>,
    filled: f32,
}

impl Profile<'_> {
    /// Halfway between the mean over the rows and the best of them, so that a word finds its twin
    /// even among many others.
    fn cost(&self, word: &Shape) -> f32 {
        let (mut mean, mut least) = ((1.0 - self.filled) * GAP, 1.0_f32);
        for (shape, share) in &self.words {
            let cost = shape.cost(word);
            (mean, least) = (mean + share * cost, least.min(cost));
        }
        mean.midpoint(least)
    }

    fn commonest(&self) -> &str {
        self.words.iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or("", |(shape, _)| shape.key)
    }
}

fn profiles<'a>(
    rows: &'a [Row],
    columns: &[impl AsRef<[Option<usize>]>],
    placed: usize,
) -> Vec<Profile<'a>> {
    let share = 1.0 / placed.max(1) as f32;
    let profile = |column: &[Option<usize>]| {
        let mut profile = Profile { words: Vec::new(), filled: 0.0 };
        for word in rows.iter().zip(column).filter_map(|(row, cell)| row.words.get((*cell)?)) {
            profile.filled += share;
            match profile.words.iter_mut().find(|(shape, _)| shape.key == word.key) {
                Some((_, total)) => *total += share,
                None => profile.words.push((Shape::of(&word.key), share)),
            }
        }
        profile
    };
    columns.iter().map(|column| profile(column.as_ref())).collect()
}

fn fit(profiles: &[Profile], words: &[Spoken]) -> Vec<Step> {
    // For each count of columns, the counts of words that are searched.
    let mut reach = vec![(0, 0)];
    for step in align(&profiles.iter().map(Profile::commonest).collect::<Vec<_>>(), words) {
        let at = reach.len() - 1;
        let count = reach[at].1 + usize::from(step.other().is_some());
        match step.typed() {
            Some(_) => reach.push((count, count)),
            None => reach[at].1 = count,
        }
    }
    let first = |i: usize| reach[i].0.saturating_sub(BAND);
    let shapes: Vec<Shape> = words.iter().map(|word| Shape::of(&word.key)).collect();
    let mut table: Vec<Vec<(f32, Option<Step>)>> = Vec::with_capacity(reach.len());
    for (i, &(_, last)) in reach.iter().enumerate() {
        let mut row: Vec<(f32, Option<Step>)> = Vec::new();
        for j in first(i)..=words.len().min(last + BAND) {
            let above =
                |j: usize| Some(table[i.checked_sub(1)?].get(j.checked_sub(first(i - 1))?)?.0);
            let moves = [
                j.checked_sub(1).and_then(above).map(|cost| {
                    (cost + profiles[i - 1].cost(&shapes[j - 1]), Step::Substitute(i - 1, j - 1))
                }),
                above(j).map(|cost| (cost + GAP * profiles[i - 1].filled, Step::Extra(i - 1))),
                row.last().map(|(cost, _)| (cost + GAP, Step::Missing(j - 1))),
            ];
            let best = moves.into_iter().flatten().min_by(|a, b| a.0.total_cmp(&b.0));
            row.push(best.map_or((0.0, None), |(cost, step)| (cost, Some(step))));
        }
        table.push(row);
    }
    let (mut i, mut j, mut steps) = (profiles.len(), words.len(), Vec::new());
    while let Some(step) = table[i][j - first(i)].1 {
        (i, j) = (step.typed().unwrap_or(i), step.other().unwrap_or(j));
        steps.push(step);
    }
    steps.reverse();
    steps
}
