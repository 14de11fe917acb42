//! Gathers what might belong in a gap, and measures how well each fits the audio.

use std::ops::Range;

use recognizer::AnyLetters;
use transcript::align::{Openings, Step, align_similar};

use super::Gap;
use crate::Context;
use crate::lexicon::{COMMON, Word, same};

/// The beam and the results of the search among known words, and of the free one that finds names.
/// A person sees five candidates and not one, so for them both are twice as wide.
const SEARCHES: [[usize; 2]; 2] = [[24, 10], [6, 3]];
const HOMOPHONES: usize = 2;
const NEIGHBOURS: usize = 7;
/// Longer gaps take whole versions only: the typist's, the recogniser's or the checker's mix.
const LONGEST_SEARCHED: usize = 7;
/// Beyond this many words, the audio is not scored.
const LONGEST_SCORED: usize = 40;
/// Unmatched typed words on one side of a gap that are still worth aligning.
const MOST_CONTEXT: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Given,
    Search,
    Neighbour,
    Project,
    TextModel,
}

#[derive(Clone)]
pub struct Candidate {
    pub words: Vec<Word>,
    pub origin: Origin,
    /// The log likelihood of the audio.
    pub acoustic: f32,
    /// The log probability by the text model, once it has been asked.
    pub textual: Option<f32>,
}

/// A stretch of the text, and the heard words that go with it.
#[derive(Clone)]
pub struct Slot {
    pub words: Vec<Word>,
    pub heard: Range<usize>,
    /// Typist and recogniser agree on it.
    pub is_anchor: bool,
}

impl Slot {
    /// A slot for each step.
    pub fn all(steps: &[Step], words: &[Word]) -> Vec<Self> {
        let heard = recognizer::nn::consecutive(
            steps.iter().map(|step| usize::from(step.other().is_some())),
        );
        let slot = |(step, heard): (&Step, _)| Self {
            words: step.typed().map(|word| words[word].clone()).into_iter().collect(),
            heard,
            is_anchor: step.is_match(),
        };
        steps.iter().zip(heard).map(slot).collect()
    }
}

/// Where a gap lies among the words as they now stand.
pub struct Place {
    /// The text on each side.
    pub text: [Vec<Word>; 2],
    /// How many of those words lie between the gap and the nearest anchor.
    loose: [usize; 2],
    anchors: [bool; 2],
    /// The heard words between the anchors.
    region: Range<usize>,
    /// Those that line up with the gap itself.
    pub heard: Range<usize>,
}

impl Place {
    const WORDS_AROUND: usize = 12;

    /// `open` says that no typed word follows what was heard in the gap.
    pub fn new(before: &[Slot], heard: Range<usize>, after: &[Slot], open: bool) -> Self {
        let left: Vec<&Slot> =
            before.iter().rev().take_while(|slot| !slot.is_anchor).take(MOST_CONTEXT).collect();
        let right: Vec<&Slot> =
            after.iter().take_while(|slot| !slot.is_anchor && !open).take(MOST_CONTEXT).collect();
        let count = |slots: &[&Slot]| slots.iter().map(|slot| slot.words.len()).sum::<usize>();
        let loose = [count(&left), count(&right)];
        let mut earlier: Vec<Word> = before
            .iter()
            .rev()
            .flat_map(|slot| slot.words.iter().rev())
            .take(Self::WORDS_AROUND.max(loose[0]))
            .cloned()
            .collect();
        earlier.reverse();
        let later = after
            .iter()
            .flat_map(|slot| &slot.words)
            .take(Self::WORDS_AROUND.max(loose[1]))
            .cloned()
            .collect();
        let is_anchor = |slot: Option<&Slot>| slot.is_some_and(|slot| slot.is_anchor);
        Self {
            text: [earlier, later],
            loose,
            anchors: [
                is_anchor(before.iter().rev().nth(left.len())),
                !open && is_anchor(after.get(right.len())),
            ],
            region: left.last().map_or(heard.start, |slot| slot.heard.start)
                ..right.last().map_or(heard.end, |slot| slot.heard.end),
            heard,
        }
    }

    pub fn is_anchored(&self) -> bool {
        self.loose == [0, 0]
    }

    fn pattern<'a>(
        &self,
        context: &Context<'a>,
    ) -> Option<(&'a recognizer::Evidence, recognizer::Pattern)> {
        let [before, after] = &self.text;
        let loose = [&before[before.len() - self.loose[0]..], &after[..self.loose[1]]];
        context
            .hearing
            .pattern(self.region.clone(), self.anchors, loose)
            .filter(|_| self.region.len() <= LONGEST_SCORED)
    }

    /// Scores new candidates against the audio, and adds them.
    pub fn admit(
        &self,
        candidates: &mut Vec<Candidate>,
        new: Vec<(Origin, Vec<Word>)>,
        limit: usize,
        context: &Context,
    ) {
        let pattern = self.pattern(context);
        for (origin, words) in new {
            if words.len() <= limit && !candidates.iter().any(|known| same(&known.words, &words)) {
                let acoustic =
                    pattern.as_ref().map_or(0.0, |(evidence, pattern)| match words.len() {
                        ..=LONGEST_SCORED => {
                            evidence.posteriors.likelihood(pattern, &context.hearing.spell(&words))
                        }
                        _ => -1e3,
                    });
                candidates.push(Candidate { words, origin, acoustic, textual: None });
            }
        }
    }
}

pub fn gather(gap: &Gap, context: &Context) -> Vec<Candidate> {
    let (place, hearing) = (&gap.place, context.hearing);
    let heard = &hearing.words[place.heard.clone()];
    let mut found = vec![
        (Origin::Given, heard.to_vec()),
        (Origin::Given, gap.swapped.clone()),
        (Origin::Given, Vec::new()),
    ];
    let mixes = gap.doubt.as_ref().map_or(Vec::new(), |doubt| doubt.mixes.clone());
    let likeliest = mixes.first().unwrap_or(&gap.swapped).clone();
    found.extend(mixes.into_iter().map(|mix| (Origin::Given, mix)));
    found
        .extend(second_opinion(place, &hearing.second_opinion).map(|words| (Origin::Given, words)));

    if place.region.len().max(gap.swapped.len()) <= LONGEST_SEARCHED {
        if let Some((evidence, pattern)) = place.pattern(context) {
            let widening = if gap.doubt.is_none() { 2 } else { 1 };
            let [known, free] = SEARCHES.map(|sizes| sizes.map(|size| widening * size));
            let known =
                evidence.posteriors.search(&pattern, known[0], &*COMMON).into_iter().take(known[1]);
            let free = evidence
                .posteriors
                .search(&pattern, free[0], &AnyLetters)
                .into_iter()
                .take(free[1]);
            found.extend(
                known.chain(free).map(|words| (Origin::Search, Word::said_in(&words.join(" ")))),
            );
        }
        if gap.doubt.is_none() {
            let region = &hearing.words[place.region.clone()];
            let parts = (1..=region.len())
                .flat_map(|length| region.windows(length))
                .filter(|part| part.len().abs_diff(heard.len()) <= 1);
            found
                .extend((heard.len() == 2).then(|| (Origin::Neighbour, vec![Word::joined(heard)])));
            found.extend(parts.map(|part| (Origin::Given, part.to_vec())));
        }
        let versions: &[&[Word]] =
            if same(&likeliest, heard) { &[heard] } else { &[&likeliest, heard] };
        for version in versions.iter().filter(|version| !version.is_empty()) {
            found.extend(respellings(version).into_iter().map(|words| (Origin::Neighbour, words)));
            let whole = Word::joined(version);
            found.extend(
                context
                    .domain
                    .resembling(&whole, 3)
                    .into_iter()
                    .map(|words| (Origin::Project, words)),
            );
        }
    }
    let mut candidates = Vec::new();
    place.admit(&mut candidates, found, gap.limit, context);
    candidates
}

/// What imported recogniser text has between the words on either side.
fn second_opinion(place: &Place, opinion: &[Word]) -> Option<Vec<Word>> {
    let [before, after] = &place.text;
    let openings = Openings { gaps: vec![before.len()], end: true };
    let (mut typed, mut words) = (0, Vec::new());
    for step in align_similar(&[&before[..], after].concat(), opinion, &openings) {
        match step {
            Step::Missing(word) if typed == before.len() => words.push(opinion[word].clone()),
            _ => typed += usize::from(step.typed().is_some()),
        }
    }
    (!words.is_empty()).then_some(words)
}

/// The words with their rarest one spelled otherwise, or with a space added or removed.
fn respellings(words: &[Word]) -> Vec<Vec<Word>> {
    let replace = |range: Range<usize>, new: &[Word]| {
        [&words[..range.start], new, &words[range.end..]].concat()
    };
    let mut found = Vec::new();
    if let Some((at, rarest)) =
        words.iter().enumerate().min_by(|a, b| a.1.prior.total_cmp(&b.1.prior))
    {
        found.extend(
            rarest.neighbours(NEIGHBOURS).into_iter().map(|word| replace(at..at + 1, &[word])),
        );
        found.extend(
            rarest.homophones(HOMOPHONES).into_iter().map(|word| replace(at..at + 1, &[word])),
        );
        found.extend(
            rarest
                .text
                .strip_suffix('s')
                .filter(|stem| stem.len() > 2 && !stem.ends_with('\''))
                .map(|stem| replace(at..at + 1, &[Word::new(&format!("{stem}'s"))])),
        );
        found.extend(rarest.split().map(|halves| replace(at..at + 1, &halves)));
    }
    for (at, pair) in words.windows(2).enumerate() {
        let joined = Word::joined(pair);
        if joined.is_known {
            found.push(replace(at..at + 2, &[Word::new(&joined.text)]));
        } else if words.len() == 2 {
            found.extend(joined.neighbours(2).into_iter().map(|word| vec![word]));
        }
    }
    found
}
