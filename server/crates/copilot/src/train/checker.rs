//! Turns clips into lessons, in every setting that the models serve, and trains Trans-Checker on them.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use candle_core::{D, Tensor};
use fastrand::Rng;
use recognizer::Evidence;
use recognizer::nn::matrix;
use transcript::align::align_similar;
use transcript::label::{Label, labels};

use super::optimize::{self, Run, Task};
use super::{Clip, Observer};
use crate::checker::features::{self, Input, Side};
use crate::checker::network::{self, Window};
use crate::comparison::Comparison;
use crate::lexicon::Word;
use crate::network::Parameters;
use crate::{Context, Copilot, Domain, Hearing, Settings};

/// How often an epoch shows the gold as if typed, for each transcription of the clip.
const GOLD_WEIGHT: f32 = 0.25;
/// Of one clip in one setting, in an epoch. All its texts share the recogniser's errors, which the
/// network would otherwise learn by heart.
const MOST_SHOWINGS: f32 = 6.0;
const UNFINISHED_SHARE: f32 = 0.12;
const IMPORTED_TEXT_SHARE: f32 = 0.08;
const DOMAIN_SHARE: f32 = 0.25;
/// How often each embedding is hidden.
const HIDDEN_PHONEMES: f32 = 0.1;
const HIDDEN_MEANING: f32 = 0.1;
const HIDDEN_MEANING_WITH_AUDIO: f32 = 0.5;

/// Two n-gram models, each of half the speakers, so that a clip can be given one that never saw it.
pub struct Domains {
    halves: [Domain; 2],
    none: Domain,
}

impl Domains {
    fn half(clip: &Clip) -> usize {
        clip.speaker.bytes().map(usize::from).sum::<usize>() % 2
    }

    pub fn new(clips: &[Clip]) -> Self {
        let of_other_half = |half| {
            clips
                .iter()
                .filter(|clip| Self::half(clip) != half)
                .map(|clip| &clip.gold)
                .collect::<Vec<_>>()
        };
        Self {
            halves: [0, 1].map(|half| Domain::from_texts(&of_other_half(half))),
            none: Domain::default(),
        }
    }
}

/// One typed text in one setting.
pub struct Lesson<'a> {
    pub text: String,
    pub gold: Arc<[Word]>,
    pub hearing: Arc<Hearing>,
    domain: &'a Domain,
    pub unfinished: bool,
    pub weight: f32,
    pub input: Input,
    /// For each position. A heard word is `K` if it was said, and `S` if not.
    targets: Vec<Label>,
}

impl Lesson<'_> {
    pub fn context(&self) -> Context<'_> {
        Context { hearing: &self.hearing, domain: self.domain, settings: Settings::default() }
    }
}

pub fn lessons<'a>(
    copilot: &Copilot,
    clips: &[Clip],
    domains: &'a Domains,
    rng: &mut Rng,
    observer: Observer,
) -> Result<Vec<Lesson<'a>>> {
    let seed = rng.u64(..);
    let of_clip = |n: usize, clip: &Clip| {
        clip_lessons(copilot, clip, domains, Rng::with_seed(seed.wrapping_add(n as u64)))
    };
    Ok(optimize::map("reading the clips", clips, observer, of_clip)?
        .into_iter()
        .flatten()
        .collect())
}

/// Each distinct text, the gold too, with how often an epoch shows it.
fn weighted_texts(clip: &Clip) -> Vec<(&str, f32)> {
    let count = clip.transcriptions.len() as f32;
    let scale = (MOST_SHOWINGS / (count * (1.0 + GOLD_WEIGHT))).min(1.0);
    let typed = clip.transcriptions.iter().map(|text| (text, scale));
    let mut distinct: BTreeMap<Vec<String>, (&str, f32)> = BTreeMap::new();
    for (text, weight) in typed.chain([(&clip.gold, GOLD_WEIGHT * count * scale)]) {
        distinct.entry(transcript::token::words(text)).or_insert((text, 0.0)).1 += weight;
    }
    distinct.into_values().collect()
}

fn clip_lessons<'a>(
    copilot: &Copilot,
    clip: &Clip,
    domains: &'a Domains,
    mut rng: Rng,
) -> Result<Vec<Lesson<'a>>> {
    let mut settings = vec![(Arc::new(Hearing::default()), 1.0)];
    for posteriors in &clip.posteriors {
        let hearing =
            Hearing::new(&copilot.pretrained, Some(Evidence::new(posteriors.clone())), None)?;
        settings.push((Arc::new(hearing.without_acoustics()), IMPORTED_TEXT_SHARE));
        settings.push((Arc::new(hearing), 1.0));
    }
    let texts = weighted_texts(clip);

    let mut encoded: HashMap<Vec<String>, Arc<[i8]>> = HashMap::new();
    let mut lessons = Vec::new();
    for (hearing, share) in &settings {
        let gold: Arc<[Word]> = hearing.read(&clip.gold).into();
        let heard_labels = labels(&align_similar(&hearing.words, &gold, &Default::default()));
        for &(text, weight) in &texts {
            let whole = Comparison::new(text, hearing, false);
            let typed_labels = labels(&align_similar(&whole.words, &gold, &Default::default()));
            let cut = rng
                .choice(&whole.spans)
                .cloned()
                .flatten()
                .filter(|_| rng.f32() < UNFINISHED_SHARE);
            for end in [None].into_iter().chain(cut.map(|span| Some(span.end))) {
                let (text, unfinished) = (&text[..end.unwrap_or(text.len())], end.is_some());
                let comparison = Comparison::new(text, hearing, unfinished);
                let last = comparison.words.len().wrapping_sub(1);
                if rng.f32() > *share || last >= typed_labels.len() {
                    continue;
                }
                let vectors = match encoded.entry(crate::lexicon::texts(&comparison.words)) {
                    std::collections::hash_map::Entry::Occupied(known) => known.get().clone(),
                    unknown => unknown
                        .or_insert(copilot.pretrained.encoder.encode(&comparison.words)?.into())
                        .clone(),
                };
                let domain = if rng.f32() < DOMAIN_SHARE {
                    &domains.halves[Domains::half(clip)]
                } else {
                    &domains.none
                };
                let input = features::input(
                    &comparison,
                    &Context { hearing, domain, settings: Settings::default() },
                    vectors,
                );
                let target = |side: &Side| match *side {
                    Side::Typed(word)
                        if unfinished && word == last && typed_labels[word].missing_right() =>
                    {
                        typed_labels[word].without_missing()
                    }
                    Side::Typed(word) => typed_labels[word],
                    Side::Heard(word) if heard_labels[word].keeps_word() => Label::K,
                    Side::Heard(_) => Label::S,
                };
                let targets = input.positions.iter().map(target).collect();
                lessons.push(Lesson {
                    text: text.into(),
                    gold: gold.clone(),
                    hearing: hearing.clone(),
                    domain,
                    unfinished,
                    weight,
                    input,
                    targets,
                });
            }
        }
    }
    Ok(lessons)
}

struct Example<'a> {
    lesson: &'a Lesson<'a>,
    positions: Range<usize>,
}

struct Checker<'a>(std::marker::PhantomData<&'a ()>);

impl<'a> Task for Checker<'a> {
    type Example = Example<'a>;
    const NETWORK: &'static str = "checker";
    const SHARD_SIZE: usize = 24;
    const RATE: f64 = 2e-3;

    fn size(example: &Example) -> usize {
        example.positions.len()
    }

    fn loss(
        parameters: &Parameters,
        examples: &[&Example<'a>],
        mut noise: Option<Rng>,
    ) -> Result<(Tensor, usize)> {
        let mut shown = |hidden: f32| noise.as_mut().is_none_or(|rng| rng.f32() >= hidden);
        let window = |example: &&Example<'a>| Window {
            input: &example.lesson.input,
            positions: example.positions.clone(),
            phonemes: shown(HIDDEN_PHONEMES),
            meaning: shown(if example.lesson.hearing.text().is_some() {
                HIDDEN_MEANING_WITH_AUDIO
            } else {
                HIDDEN_MEANING
            }),
        };
        let windows: Vec<Window> = examples.iter().map(window).collect();
        let logits = network::logits(parameters, &windows, noise.as_mut())?;
        let (labels, longest) = (Label::ALL.len(), logits.dim(0)? / examples.len());
        let mut wanted = vec![0.0; logits.elem_count()];
        for (n, example) in examples.iter().enumerate() {
            for (position, &label) in
                example.lesson.targets[example.positions.clone()].iter().enumerate()
            {
                wanted[(n * longest + position) * labels + label as usize] = -1.0;
            }
        }
        let loss = (candle_nn::ops::log_softmax(&logits, D::Minus1)? * matrix(wanted, labels)?)?
            .sum_all()?;
        Ok((loss, examples.iter().map(|example| example.positions.len()).sum()))
    }
}

fn examples<'a>(lessons: &'a [Lesson]) -> Vec<Example<'a>> {
    let windows = |lesson: &'a Lesson| {
        crate::checker::windows(lesson.targets.len())
            .map(move |(_, positions)| Example { lesson, positions })
    };
    lessons.iter().flat_map(windows).collect()
}

pub fn train(
    copilot: &mut Copilot,
    lessons: &[Lesson],
    held_back: &[Lesson],
    run: &Run,
) -> Result<()> {
    run.fit_calibrated::<Checker>(
        "training Trans-Checker",
        &mut copilot.parameters,
        [&examples(lessons), &examples(held_back)],
        |example| example.lesson.weight,
        run.plan.epochs,
    )
}
