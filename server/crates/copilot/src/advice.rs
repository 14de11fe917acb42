//! The co-pilot under a project's style guide: what the editor highlights, and how fills are written.

use std::ops::Range;

use anyhow::Result;
use transcript::align::{Openings, Step, align_similar};
use transcript::guide::{Guide, Unit, Verbatim};
use transcript::label::Label;
use transcript::log::HighlightKind;
use transcript::token::{Kind, fold, tokens};

use crate::checker::word_being_typed;
use crate::lexicon::Word;
use crate::{Context, Copilot, Flag, Memory, Progress, Review};

#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub flag: Flag,
    pub kind: HighlightKind,
    /// For a style breach: the rule, and what should stand there.
    pub fix: Option<(&'static str, String)>,
}

pub struct Advice {
    /// In order, and never overlapping.
    pub notes: Vec<Note>,
    pub speech_left: bool,
    pub speech_left_at: Option<f32>,
}

fn style_note(span: Range<usize>, label: Label, rule: &'static str, fix: String) -> Note {
    Note {
        flag: Flag { span, label, probability: 1.0 },
        kind: HighlightKind::Style,
        fix: Some((rule, fix)),
    }
}

impl Copilot {
    pub fn advise(
        &self,
        text: &str,
        progress: Progress,
        guide: &Guide,
        context: &Context,
        memory: &Memory,
    ) -> Result<Advice> {
        let is_finished = progress == Progress::Finished;
        let Review { mut flags, speech_left, speech_left_at } =
            self.check_again(&guide.for_models(text), progress, context, memory)?;
        let heard = context.hearing.text().unwrap_or("");
        let lineup = |guide: &Guide| Lineup::new(guide, text, heard, is_finished);
        if guide.evens_out_wording() && !flags.is_empty() {
            let (plain, guided) = (lineup(&Guide::default()), lineup(guide));
            flags.retain(|flag| plain.agrees_at(&flag.span) || !guided.agrees_at(&flag.span));
        }

        // Where notes overlap, the first here wins: a wrong word is not worth restyling.
        let mut found = Vec::new();
        let misspelled =
            if guide.is_english() { misspellings(text, guide, context) } else { Vec::new() };
        let (removals, breaches): (Vec<_>, Vec<_>) =
            guide.breaches(text, is_finished).into_iter().partition(|breach| breach.fix.is_empty());
        found.extend(
            removals
                .into_iter()
                .map(|breach| style_note(breach.span, Label::D, breach.rule, breach.fix)),
        );
        found.extend(flags.into_iter().map(|flag| {
            let is_misspelled =
                !flag.label.keeps_word() && misspelled.iter().any(|(span, _)| *span == flag.span);
            Note {
                flag,
                kind: if is_misspelled { HighlightKind::Spelling } else { HighlightKind::Doubt },
                fix: None,
            }
        }));
        found.extend(misspelled.into_iter().filter(|(_, is_surname)| !is_surname).map(
            |(span, _)| Note {
                flag: Flag { span, label: Label::S, probability: 1.0 },
                kind: HighlightKind::Spelling,
                fix: None,
            },
        ));
        found.extend(
            breaches
                .into_iter()
                .map(|breach| style_note(breach.span, Label::S, breach.rule, breach.fix)),
        );
        if guide.verbatim == Verbatim::Full {
            found.extend(lineup(guide).missed_fillers(text, guide));
        }

        let being_typed = match progress {
            Progress::Typing { caret } => word_being_typed(text, caret),
            Progress::Finished => None,
        };
        let mut notes: Vec<Note> = Vec::new();
        for note in found {
            let Range { start, end } = note.flag.span;
            let place = notes.partition_point(|other| other.flag.span.end <= start);
            let is_free = notes.get(place).is_none_or(|other| end <= other.flag.span.start);
            if is_free
                && being_typed.as_ref().is_none_or(|word| end < word.start || word.end < start)
            {
                notes.insert(place, note);
            }
        }
        Ok(Advice { notes, speech_left, speech_left_at })
    }
}

/// Candidates for `span` as the guide wants them written there, each once.
pub fn conformed(
    candidates: Vec<String>,
    text: &str,
    span: Range<usize>,
    guide: &Guide,
) -> Vec<String> {
    let mut written = Vec::new();
    for candidate in candidates {
        let candidate = guide.conform(&text[..span.start], &candidate, &text[span.end..]);
        if !written.contains(&candidate) && candidate != text[span.clone()] {
            written.push(candidate);
        }
    }
    written
}

/// Words in no dictionary that neither the recogniser nor the project knows. A capital inside a
/// sentence marks a name. Each comes with whether it is some rare surname, which needs the checker's doubt too.
fn misspellings(text: &str, guide: &Guide, context: &Context) -> Vec<(Range<usize>, bool)> {
    let typed: Vec<_> = tokens(text).into_iter().filter(|token| token.kind == Kind::Word).collect();
    let words = Word::all(typed.iter().map(|token| fold(token.text)));
    let in_glossary = context.domain.in_glossary(&words);
    let is_misspelled = |n: usize| {
        let (token, word) = (&typed[n], &words[n]);
        let is_plain = token
            .text
            .chars()
            .skip(usize::from(n == 0))
            .all(|c| c.is_ascii_lowercase() || c == '\'');
        !word.is_known
            && is_plain
            && word.text.len() > 2
            && !word.text.contains(char::is_numeric)
            && !in_glossary[n]
            && !context.domain.has_seen(word)
            && !context.hearing.words.iter().any(|heard| heard.key == word.key)
            && !text[token.span.end..].starts_with('-')
            && !guide.names(&word.text)
    };
    (0..typed.len())
        .filter(|&n| is_misspelled(n))
        .map(|n| (typed[n].span.clone(), words[n].is_listed()))
        .collect()
}

/// Typed and heard words as a guide scores them.
struct Lineup {
    typed: Vec<Unit>,
    heard: Vec<Unit>,
    steps: Vec<Step>,
}

impl Lineup {
    fn new(guide: &Guide, text: &str, heard: &str, is_finished: bool) -> Self {
        let (typed, heard) = (guide.words(text), guide.words(heard));
        let mut steps =
            align_similar(&typed, &heard, &Openings { gaps: Vec::new(), end: !is_finished });
        if !is_finished {
            steps.truncate(
                steps.iter().rposition(|step| step.typed().is_some()).map_or(0, |last| last + 1),
            );
        }
        Self { typed, heard, steps }
    }

    /// Whether the words there were heard, with none missing beside them.
    fn agrees_at(&self, span: &Range<usize>) -> bool {
        let is_there = |step: &Step| {
            step.typed().is_some_and(|word| {
                self.typed[word].span.start < span.end && span.start < self.typed[word].span.end
            })
        };
        (0..self.steps.len()).filter(|&n| is_there(&self.steps[n])).all(|n| {
            let is_missing = |n: usize| matches!(self.steps.get(n), Some(Step::Missing(_)));
            self.steps[n].is_match() && !is_missing(n.wrapping_sub(1)) && !is_missing(n + 1)
        })
    }

    fn missed_fillers(&self, text: &str, guide: &Guide) -> Vec<Note> {
        let note = |steps: &[Step]| {
            let &[Step::Match(word, _), Step::Missing(heard), Step::Match(..)] = steps else {
                return None;
            };
            let (span, filler) = (self.typed[word].span.clone(), &self.heard[heard].text);
            let (before, after) = text.split_at(span.end);
            let fix = || {
                format!(
                    "{}{}",
                    &text[span.clone()],
                    guide.conform(before, &format!(" {filler}"), after)
                )
            };
            guide.fillers.contains(filler).then(|| {
                style_note(
                    span.clone(),
                    Label::KR,
                    "Full verbatim keeps the filler heard here",
                    fix(),
                )
            })
        };
        self.steps.windows(3).filter_map(note).collect()
    }
}
