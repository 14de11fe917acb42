//! Autocorrection: Trans-Checker opens gaps, and Trans-Filler closes each, often with what was there.

use std::ops::Range;

use anyhow::Result;
use transcript::align::{Step, align_similar, distance};
use transcript::style::{Style, splice};

use super::candidates::{Place, Slot};
use super::{Gap, Ranking, write};
use crate::checker::{Flag, Verdict, review};
use crate::comparison::Comparison;
use crate::lexicon::{Word, best, same};
use crate::{Context, Copilot, Hearing};
use transcript::label::Label;

/// Where typist and recogniser differ, the typist is believed without more ado below this doubt.
const LEAST_DOUBT: f32 = 0.06;
/// With no second version to point at a place, a word has to be this doubtful.
const LEAST_LONE_DOUBT: f32 = 0.25;
/// A change must be expected to remove this many errors, since it may also spoil a right text.
const LEAST_GAIN: f32 = 0.03;
/// See [`trust`]. The certainties are the recogniser's, over a whole clip.
const CLEAR_TRUST: f32 = 0.55;
const HARD_TRUST: f32 = 1.1;
const TEXT_ONLY_TRUST: f32 = 0.55;
const WORDLESS_TRUST_SHARE: f32 = 0.45;
const CLEAR_CERTAINTY: f32 = 0.95;
const HARD_CERTAINTY: f32 = 0.85;
/// The most uncertain steps of a gap are also tried the other way round.
const STEPS_FLIPPED: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct Correction {
    pub text: String,
    /// The highlights of the original text.
    pub flags: Vec<Flag>,
}

/// Trans-Checker's opinion of a gap.
pub struct Doubt {
    /// That the typed words are not all right.
    pub probability: f32,
    /// Word-by-word choices between typed and heard, likeliest first.
    pub mixes: Vec<Vec<Word>>,
    /// Each typed or heard word, and the probability that it was said.
    said: Vec<(String, f32)>,
}

/// A step's typed and heard word with the chance that each was said, and the chance of each side.
type Choice<'a> = ([Option<(&'a Word, f32)>; 2], f32, f32);

impl Doubt {
    fn new(steps: &[Step], comparison: &Comparison, verdict: &Verdict, context: &Context) -> Self {
        let choice = |step: &Step| {
            let typed = step
                .typed()
                .map(|word| (&comparison.words[word], verdict.chance(word, Label::keeps_word)));
            let heard = step
                .other()
                .filter(|_| !step.is_match())
                .map(|word| (&context.hearing.words[word], verdict.heard[word]));
            let chance = |own: Option<(&Word, f32)>, other: Option<(&Word, f32)>| {
                own.map_or_else(|| 1.0 - other.map_or(0.0, |other| other.1), |own| own.1)
            };
            ([typed, heard], chance(typed, heard), chance(heard, typed))
        };
        let choices: Vec<_> = steps.iter().map(choice).collect();
        let mix = |flipped: Option<usize>| {
            let word = |(n, (words, typed, heard)): (usize, &Choice)| {
                // Without a rival, a doubted word stays for its respellings to start from.
                let takes_heard =
                    heard > typed && context.hearing.text().is_some() && !steps[n].is_match();
                words[usize::from(takes_heard != (flipped == Some(n)))]
                    .map(|(word, _)| word.clone())
            };
            choices.iter().enumerate().filter_map(word).collect()
        };
        let uncertain = best(
            choices.iter().enumerate().map(|(n, (_, typed, heard))| (-(typed - heard).abs(), n)),
            STEPS_FLIPPED,
        );
        Self {
            probability: choices.iter().map(|(_, typed, _)| 1.0 - typed).fold(0.0, f32::max),
            mixes: [None].into_iter().chain(uncertain.into_iter().map(Some)).map(mix).collect(),
            said: choices
                .iter()
                .flat_map(|(words, ..)| words)
                .flatten()
                .map(|(word, p)| (word.key.clone(), *p))
                .collect(),
        }
    }

    /// The log probability, by the checker, that just these of the gap's words were said.
    pub fn agreement(&self, words: &[Word]) -> f32 {
        let mut unused: Vec<&str> = words.iter().map(|word| word.key.as_str()).collect();
        let term = |(key, said): &(String, f32)| {
            let taken = unused.iter().position(|word| word == key).map(|at| unused.swap_remove(at));
            (if taken.is_some() { *said } else { 1.0 - said }).max(1e-3).ln()
        };
        self.said.iter().map(term).sum()
    }
}

/// The runs of steps that are doubtful enough to open.
pub fn doubts(
    comparison: &Comparison,
    verdict: &Verdict,
    context: &Context,
) -> Vec<(Range<usize>, Doubt)> {
    let has_text = context.hearing.text().is_some();
    let is_open = |step: &Step| {
        let is_doubted = |word| 1.0 - verdict.chance(word, Label::keeps_word) > LEAST_LONE_DOUBT;
        has_text && !step.is_match() || step.typed().is_some_and(is_doubted)
    };
    // Text alone can mend only one slip at a time, unless a stray space has cut a word in two.
    let belong_together = |a: &Step, b: &Step| {
        let is_one_word = |(a, b): (usize, usize)| Word::joined(&comparison.words[a..=b]).is_known;
        is_open(a) == is_open(b) && (has_text || a.typed().zip(b.typed()).is_some_and(is_one_word))
    };
    let runs =
        recognizer::nn::consecutive(comparison.steps.chunk_by(belong_together).map(<[Step]>::len));
    let runs = runs.into_iter().filter(|run| is_open(&comparison.steps[run.start]));
    let doubts = runs
        .map(|run| (run.clone(), Doubt::new(&comparison.steps[run], comparison, verdict, context)));
    doubts.filter(|(_, doubt)| doubt.probability > LEAST_DOUBT).collect()
}

pub fn gap(
    slots: &[Slot],
    steps: Range<usize>,
    doubt: Doubt,
    comparison: &Comparison,
    context: &Context,
) -> Gap {
    let heard = slots[steps.start].heard.start..slots[steps.end - 1].heard.end;
    Gap {
        place: Place::new(&slots[..steps.start], heard, &slots[steps.end..], false),
        swapped: slots[steps].iter().flat_map(|slot| slot.words.clone()).collect(),
        limit: usize::MAX,
        doubt: Some(doubt),
        disagreement: if context.hearing.text().is_some() {
            comparison.disagreement()
        } else {
            0.0
        },
    }
}

/// What spoiling right words counts for, beside mending wrong ones. Training shows much gold as if
/// typed, so the scorer's own trust in the typist is too high, unless the audio is hard.
/// That excess is greatest where the recogniser offers nothing, or no known word, for the gap.
fn trust(hearing: &Hearing, gap: &Gap) -> f32 {
    if hearing.text().is_none() {
        return TEXT_ONLY_TRUST;
    }
    let hardness = ((CLEAR_CERTAINTY - hearing.mean_certainty())
        / (CLEAR_CERTAINTY - HARD_CERTAINTY))
        .clamp(0.0, 1.0);
    let heard = &hearing.words[gap.place.heard.clone()];
    let is_wordless = heard.is_empty() || heard.iter().any(|word| !word.is_known);
    (CLEAR_TRUST + (HARD_TRUST - CLEAR_TRUST) * hardness)
        * if is_wordless { WORDLESS_TRUST_SHARE } else { 1.0 }
}

/// The candidate with the fewest expected errors, if it is enough better than the typed words.
fn choose<'a>(ranking: &'a Ranking, typed: &[Word], trust: f32) -> Option<&'a [Word]> {
    let likely = || ranking.iter().take_while(|(probability, _)| *probability > 0.005);
    let risk = |words: &[Word]| {
        let weight = |truth: &[Word]| if same(truth, typed) { trust } else { 1.0 };
        likely()
            .map(|(probability, truth)| {
                probability * weight(&truth.words) * distance(words, &truth.words) as f32
            })
            .sum::<f32>()
    };
    let gains =
        likely().map(|(_, candidate)| (risk(typed) - risk(&candidate.words), &candidate.words[..]));
    best(gains.filter(|(gain, _)| *gain > LEAST_GAIN), 1).pop()
}

impl Copilot {
    /// Corrects a finished text. What it leaves alone keeps its case, punctuation and spacing.
    pub fn correct(&self, text: &str, context: &Context) -> Result<Correction> {
        let comparison = Comparison::new(text, context.hearing, false);
        self.correct_judged(text, &comparison, &self.judge(&comparison, context)?, context)
    }

    pub(crate) fn correct_judged(
        &self,
        text: &str,
        comparison: &Comparison,
        verdict: &Verdict,
        context: &Context,
    ) -> Result<Correction> {
        let in_glossary = context.domain.in_glossary(&comparison.words);
        let mut slots = Slot::all(&comparison.steps, &comparison.words);
        for (steps, doubt) in doubts(comparison, verdict, context) {
            let terms: Vec<&Word> = comparison.steps[steps.clone()]
                .iter()
                .filter_map(|step| step.typed())
                .filter(|&word| in_glossary[word])
                .map(|word| &comparison.words[word])
                .collect();
            let gap = gap(&slots, steps.clone(), doubt, comparison, context);
            let mut ranking = self.rank(&gap, context)?;
            ranking.retain(|(_, candidate)| {
                terms.iter().all(|term| candidate.words.iter().any(|word| word.key == term.key))
            });
            if let Some(words) = choose(&ranking, &gap.swapped, trust(context.hearing, &gap)) {
                slots[steps.clone()]
                    .iter_mut()
                    .for_each(|slot| (slot.words, slot.is_anchor) = (Vec::new(), false));
                slots[steps.start].words = words.to_vec();
            }
        }
        let corrected: Vec<Word> = slots.into_iter().flat_map(|slot| slot.words).collect();
        Ok(Correction {
            text: rewrite(text, comparison, &corrected, context),
            flags: review(comparison, verdict, context).flags,
        })
    }
}

/// Changes as little of the written text as it takes to make it say `corrected`.
fn rewrite(text: &str, comparison: &Comparison, corrected: &[Word], context: &Context) -> String {
    let steps = align_similar(&comparison.words, corrected, &Default::default());
    let span = |step: &Step| step.typed().and_then(|word| comparison.spans[word].clone());
    // A written form such as "$25" is rewritten whole. So is the first word, if its capital moves.
    let mut changed: Vec<bool> = steps.iter().map(|step| !step.is_match()).collect();
    for n in (1..steps.len()).chain((1..steps.len()).rev()) {
        let own_span = |n: usize| {
            steps[n..].iter().find_map(|step| step.typed().map(|_| span(step))).flatten()
        };
        let last_span =
            steps[..n].iter().rev().find_map(|step| step.typed().map(|_| span(step))).flatten();
        if changed[n - 1] != changed[n] && last_span.is_some() && last_span == own_span(n) {
            changed[n - 1..=n].fill(true);
        }
    }
    let opening = steps.iter().take_while(|step| !step.is_match()).count();
    let only =
        |side: fn(Step) -> Option<usize>| steps[..opening].iter().all(|&step| side(step).is_none());
    let is_plain = |step: &Step| {
        span(step).is_some_and(|span| text[span].chars().skip(1).all(char::is_lowercase))
    };
    if opening > 0
        && (only(Step::typed) || only(Step::other))
        && steps.get(opening).is_some_and(is_plain)
    {
        changed[opening] = true;
    }

    let mut edits: Vec<(Range<usize>, Vec<Word>)> = Vec::new();
    let first = steps.iter().find_map(span).map_or(text.trim_end().len(), |span| span.start);
    let (mut end, mut continues) = (first, false);
    for (step, &changed) in steps.iter().zip(&changed) {
        let own = span(step).unwrap_or(end..end);
        if changed {
            // Punctuation and tags between two changed words stay where they are.
            let adjoins = text
                .get(end..own.start)
                .is_none_or(|between| between.trim_matches([' ', '-']).is_empty());
            if !(continues && adjoins) {
                edits.push((own.clone(), Vec::new()));
            }
            if let Some((span, words)) = edits.last_mut() {
                *span = if Range::is_empty(span) { own.clone() } else { span.start..own.end };
                words.extend(step.other().map(|word| corrected[word].clone()));
            }
        }
        (end, continues) = (own.end, changed);
    }
    let (style, mut result) = (Style::of(text), text.to_string());
    for (span, words) in edits.into_iter().rev() {
        let written = write(&words, style, &text[..span.start], &text[span.clone()], context);
        splice(&mut result, span, &written);
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Domain, Settings};
    use transcript::spoken::spoken;

    fn rewritten(text: &str, said: &str) -> String {
        let (hearing, domain) = (Hearing::default(), Domain::default());
        let context = Context { hearing: &hearing, domain: &domain, settings: Settings::default() };
        rewrite(
            text,
            &Comparison::new(text, &hearing, false),
            &Word::all(said.split_whitespace()),
            &context,
        )
    }

    #[test]
    fn only_the_corrected_words_change() {
        for (text, said, expected) in [
            (
                "Mr. Lee  paid $26 today, OK?",
                "mister lee paid twenty five dollars today okay",
                "Mr. Lee  paid $25 today, OK?",
            ),
            ("It costs $20.", "it costs twenty five dollars", "It costs $25."),
            ("Turn it.", "turn it off", "Turn it off."),
            ("The lights, please", "dim the lights please", "Dim the lights, please"),
            ("So then we left", "then we left", "Then we left"),
            ("Coll, um [noise] kris!", "call chris", "Call, um [noise] Chris!"),
            ("go to to bed", "go to bed", "go to bed"),
            ("", "hello there", "hello there"),
        ] {
            assert_eq!(rewritten(text, said), expected);
        }
    }

    #[test]
    fn any_rewrite_says_the_corrected_words() {
        let (words, marks) =
            (["ant", "Bee", "cat", "dog's", "Élan"], [" ", " ", ", ", "  ", " [x] ", ". "]);
        let mut rng = fastrand::Rng::with_seed(8);
        for _ in 0..1000 {
            let mut text = || {
                (0..rng.usize(..7))
                    .flat_map(|_| [*rng.choice(&words).unwrap(), *rng.choice(&marks).unwrap()])
                    .collect::<String>()
            };
            let (typed, said) = (text(), text());
            let keys = |text: &str| {
                spoken(text).into_iter().map(|word| word.key).collect::<Vec<_>>().join(" ")
            };
            assert_eq!(keys(&rewritten(&typed, &keys(&said))), keys(&said), "{typed:?}");
            assert_eq!(rewritten(&typed, &keys(&typed)), typed);
        }
    }
}
