//! The text as a row of cells, each knowing what stands in its place at every stage.

use std::ops::Range;

use super::{Change, Stages};
use crate::align::{Step, align_similar, closest_prefix, regions, similarity};
use crate::label::Label;
use crate::log::Source;
use crate::token::{Kind, Token, tokens};

#[derive(Clone, Default, PartialEq)]
enum Role {
    #[default]
    Plain,
    Gap {
        swapped: String,
        offered: bool,
    },
    /// Whatever took the place of a gap after an offer.
    Fill,
}

#[derive(Clone, Default)]
struct Cell {
    /// One token of the current text, or empty once that is deleted.
    now: String,
    raw: String,
    checker: String,
    filler: String,
    role: Role,
}

impl Cell {
    fn typed(text: &str) -> Self {
        Self {
            now: text.into(),
            raw: text.into(),
            checker: text.into(),
            filler: text.into(),
            role: Role::Plain,
        }
    }

    fn was_offered(&self) -> bool {
        matches!(self.role, Role::Fill | Role::Gap { offered: true, .. })
    }
}

/// Who gets the credit for a word's change.
#[derive(Clone, Copy, PartialEq)]
enum Credit {
    /// The annotator, in the first pass: it shows at every stage.
    Typist,
    Checker,
    /// An edit to a fill, or a second thought after a blind pass.
    FinalOnly,
}

#[derive(Default)]
pub struct Cells {
    cells: Vec<Cell>,
    frozen: bool,
}

/// A change as tokens: `old` became `new`.
struct Rewrite<'a> {
    change: &'a Change,
    old: &'a [Token<'a>],
    new: &'a [Token<'a>],
    /// The highlights on the unchanged words just before and after.
    beside: [Option<Label>; 2],
    /// Nothing but punctuation follows, so the annotator may simply have gone on typing.
    at_end: bool,
}

impl Change {
    fn label(&self, token: &Token) -> Option<Label> {
        let overlaps =
            |span: &Range<usize>| span.start < token.span.end && token.span.start < span.end;
        self.noticed.iter().find(|shown| overlaps(&shown.span)).map(|shown| shown.label)
    }
}

impl Cells {
    /// Ends the first pass: the current text becomes the start of every stage.
    pub fn freeze(&mut self) {
        self.cells.retain(|cell| !cell.now.is_empty());
        for cell in &mut self.cells {
            *cell = Cell { role: std::mem::take(&mut cell.role), ..Cell::typed(&cell.now) };
        }
        self.frozen = true;
    }

    pub fn offer(&mut self, text: &str, start: usize, first_choice: Option<&String>) {
        let index = tokens(text).iter().position(|token| token.span.start == start);
        let cell = index
            .and_then(|index| self.cells.iter_mut().filter(|cell| !cell.now.is_empty()).nth(index));
        if let (Some(Cell { role: Role::Gap { offered, .. }, filler, .. }), Some(choice)) =
            (cell, first_choice)
        {
            *offered = true;
            filler.clone_from(choice);
        }
    }

    pub fn swapped(&self) -> Vec<String> {
        let swapped = |cell: &Cell| match &cell.role {
            Role::Gap { swapped, .. } => Some(swapped.clone()),
            _ => None,
        };
        self.cells.iter().filter_map(swapped).collect()
    }

    pub fn apply(&mut self, change: &Change, text: &str) {
        let (before, after) = (tokens(&change.before), tokens(text));
        let same = |(a, b): &(&Token, &Token)| a.text == b.text && a.kind == b.kind;
        // Tokens on either side of the change are untouched, unless it ran into them.
        let head = before
            .iter()
            .zip(&after)
            .take_while(|pair| same(pair) && pair.1.span.end <= change.span.start)
            .count();
        let tail = (before[head..].iter().rev().zip(after[head..].iter().rev()))
            .take_while(|pair| same(pair) && pair.1.span.start >= change.span.end)
            .count();
        let (old, new) = (&before[head..before.len() - tail], &after[head..after.len() - tail]);

        // Deleted cells that still hold an earlier stage stay in front of the cell that follows them.
        let live: Vec<usize> =
            (0..self.cells.len()).filter(|&n| !self.cells[n].now.is_empty()).collect();
        let place = |token: usize| live.get(head + token).copied().unwrap_or(self.cells.len());
        let names = |tokens: &[Token]| {
            tokens
                .iter()
                .map(|token| format!("{}{}", token.kind as u8, token.text))
                .collect::<Vec<_>>()
        };
        let steps = align_similar(&names(old), &names(new), &Default::default());
        let mut edits = Vec::new();
        for region in regions(&steps) {
            let (first, end) = (head + region.typed.start, head + region.typed.end);
            let rewrite = Rewrite {
                change,
                old: &old[region.typed.clone()],
                new: &new[region.other],
                beside: [first.wrapping_sub(1), end]
                    .map(|n| before.get(n).and_then(|token| change.label(token))),
                at_end: before[end..].iter().all(|token| token.kind == Kind::Mark),
            };
            let start = place(region.typed.start);
            let cells = start..if region.typed.is_empty() {
                start
            } else {
                place(region.typed.end - 1) + 1
            };
            edits.push((cells, rewrite));
        }
        for (cells, rewrite) in edits.into_iter().rev() {
            let (old, gone): (Vec<Cell>, Vec<Cell>) =
                self.cells.drain(cells.clone()).partition(|cell| !cell.now.is_empty());
            let mut new = self.rewrite(old, &rewrite);
            // A wholesale rewrite also drops what earlier help had removed there.
            new.extend(gone.into_iter().filter(|_| self.frozen));
            self.cells.splice(cells.start..cells.start, new);
        }
    }

    fn own_credit(&self) -> Credit {
        if self.frozen { Credit::FinalOnly } else { Credit::Typist }
    }

    fn rewrite(&self, mut old: Vec<Cell>, rewrite: &Rewrite) -> Vec<Cell> {
        if let Some(gap) = rewrite.new.iter().position(|token| token.kind == Kind::Gap) {
            // Words typed before the gap take the place of as many old ones; the rest were swapped.
            let kept = gap.min(old.len().saturating_sub(1));
            let swapped = old.split_off(kept);
            let mut cells = self.rewrite(
                old,
                &Rewrite { old: &rewrite.old[..kept], new: &rewrite.new[..gap], ..*rewrite },
            );
            cells.push(swap(&swapped));
            cells.extend(self.rewrite(
                Vec::new(),
                &Rewrite { old: &[], new: &rewrite.new[gap + 1..], beside: [None; 2], ..*rewrite },
            ));
            return cells;
        }
        let is_gap = |cell: &Cell| matches!(cell.role, Role::Gap { .. });
        if old.len() == 1
            && is_gap(&old[0])
            && rewrite.new.first().is_some_and(|token| token.text == "?")
        {
            // The gap was a question mark all along.
            old[0] = Cell {
                now: "?".into(),
                filler: old[0].checker.clone(),
                ..std::mem::take(&mut old[0])
            };
            old[0].role = Role::Plain;
            let mut cells = credit(old.pop(), None, self.own_credit());
            cells.extend(
                rewrite.new.iter().flat_map(|token| credit(None, Some(token), self.own_credit())),
            );
            return cells;
        }

        let credit_of = |n: usize| match rewrite.change.source {
            Source::Suggestion | Source::Style | Source::Redecoded => Credit::Checker,
            _ if old[n].was_offered() => Credit::FinalOnly,
            _ if rewrite.change.label(&rewrite.old[n]).is_some() => Credit::Checker,
            _ => self.own_credit(),
        };
        let credits: Vec<Credit> = (0..old.len()).map(credit_of).collect();
        let texts = |tokens: &[Token]| {
            tokens.iter().map(|token| token.text.to_string()).collect::<Vec<_>>()
        };
        let is_picked = rewrite.change.source.is_picked();
        let last_label =
            rewrite.old.last().map_or(rewrite.beside[0], |token| rewrite.change.label(token));

        // At the end of the text, a repair runs on into new typing: split it where it fits best.
        let runs_on = rewrite.at_end && !is_picked && !last_label.is_some_and(Label::missing_right);
        let repair = if runs_on {
            let expected = old.iter().flat_map(|cell| {
                if cell.was_offered() { &cell.filler } else { &cell.now }.split(' ')
            });
            let expected: Vec<&str> = expected.collect();
            if old.is_empty() { 0 } else { closest_prefix(&expected, &texts(rewrite.new)) }
        } else {
            rewrite.new.len()
        };
        let added_credit = |before: Option<usize>, after: Option<usize>| {
            let beside = [before, after].into_iter().flatten().filter_map(|n| credits.get(n));
            match beside.copied().find(|credit| *credit != self.own_credit()) {
                Some(credit) => credit,
                None if old.is_empty()
                    && (is_picked || rewrite.beside.iter().any(Option::is_some)) =>
                {
                    Credit::Checker
                }
                None => self.own_credit(),
            }
        };
        let mut cells = Vec::new();
        let mut next = 0_usize;
        for step in
            align_similar(&texts(rewrite.old), &texts(&rewrite.new[..repair]), &Default::default())
        {
            let token = step.other().map(|n| &rewrite.new[n]);
            if let Step::Missing(_) = step {
                let fills = [next.wrapping_sub(1), next]
                    .iter()
                    .any(|&n| old.get(n).is_some_and(Cell::was_offered));
                let added = credit(None, token, added_credit(next.checked_sub(1), Some(next)));
                cells.extend(added.into_iter().map(|cell| Cell {
                    role: if fills { Role::Fill } else { Role::Plain },
                    ..cell
                }));
            } else {
                cells.extend(credit(Some(old[next].clone()), token, credits[next]));
                next += 1;
            }
        }
        cells.extend(
            rewrite.new[repair..]
                .iter()
                .flat_map(|token| credit(None, Some(token), self.own_credit())),
        );
        cells
    }

    pub fn stages(&self, text: &str) -> Stages {
        let stage = |pick: fn(&Cell) -> &String| {
            let mut tokens = tokens(text).into_iter();
            let (mut written, mut end, mut skipped) = (String::new(), 0, false);
            for cell in &self.cells {
                let part = pick(cell);
                let is_word = part.starts_with(char::is_alphanumeric);
                let mut space = if is_word { " " } else { "" };
                if !cell.now.is_empty()
                    && let Some(token) = tokens.next()
                {
                    space = &text[end..token.span.start];
                    end = token.span.end;
                }
                if part.is_empty() {
                    skipped = true;
                    continue;
                }
                if written.is_empty() && (skipped || cell.now.is_empty()) {
                    space = "";
                } else if space.is_empty() && is_word && written.ends_with(char::is_alphanumeric) {
                    space = " ";
                }
                written += space;
                written += part;
            }
            written + &text[end..]
        };
        Stages {
            raw: stage(|cell| &cell.raw),
            checker: stage(|cell| &cell.checker),
            filler: stage(|cell| &cell.filler),
            r#final: text.into(),
        }
    }
}

/// A gap that keeps the deleted words for the stages before the filler.
fn swap(old: &[Cell]) -> Cell {
    let joined = |pick: fn(&Cell) -> &String| {
        let mut text = String::new();
        for part in old.iter().map(pick).filter(|part| !part.is_empty()) {
            text +=
                if text.is_empty() || !part.starts_with(char::is_alphanumeric) { "" } else { " " };
            text += part;
        }
        text
    };
    let swapped = joined(|cell| match &cell.role {
        Role::Gap { swapped, .. } => swapped,
        // Undoing a fill brings back the gap as it was.
        Role::Fill => &cell.checker,
        Role::Plain => &cell.now,
    });
    Cell {
        now: "?".into(),
        raw: joined(|cell| &cell.raw),
        checker: joined(|cell| &cell.checker),
        filler: joined(|cell| if cell.was_offered() { &cell.filler } else { &cell.checker }),
        role: Role::Gap { swapped, offered: old.iter().any(Cell::was_offered) },
    }
}

/// Changes, adds or deletes one cell, at the stages that the credit reaches.
fn credit(old: Option<Cell>, new: Option<&Token>, credit: Credit) -> Vec<Cell> {
    let now = new.map_or("", |token| token.text);
    let old = old.unwrap_or_default();
    let role = if old.was_offered() { Role::Fill } else { Role::Plain };
    let cell = match credit {
        Credit::Typist if now.is_empty() => return Vec::new(),
        // Touching up an assisted word does not make it the typist's own.
        Credit::Typist if old.raw != old.checker && similarity(&old.now, now) >= 0.5 => {
            Cell { raw: old.raw, ..Cell::typed(now) }
        }
        Credit::Typist => Cell::typed(now),
        Credit::Checker => Cell { raw: old.raw, ..Cell::typed(now) },
        Credit::FinalOnly => Cell { now: now.into(), role, ..old },
    };
    vec![cell]
}
