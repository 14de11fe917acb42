//! Trans-Filler's trained scorer: a network that ranks the candidates of a gap.

use anyhow::Result;
use candle_core::Tensor;
use fastrand::Rng;
use recognizer::nn::matrix;

use super::Gap;
use super::candidates::{Candidate, Origin};
use crate::lexicon::{Word, same};
use crate::network::{Features, Parameters, SOUND_WIDTH, Shape, jitter, sound_shapes};
use crate::{Context, Decoder};

const FEATURES: usize = 82;
const WIDTH: usize = 96;
const JITTER: f32 = 0.1;

pub fn shapes() -> Vec<Shape> {
    let shape = |name: &str, rows, columns, gain| (format!("filler.{name}"), rows, columns, gain);
    let mut shapes = vec![
        shape("input", FEATURES + 2 * SOUND_WIDTH, WIDTH, 1.4),
        shape("expand", WIDTH, WIDTH, 1.4),
        shape("project", WIDTH, WIDTH, 0.5),
        shape("head", WIDTH, 1, 0.5),
    ];
    shapes.extend(sound_shapes("filler"));
    shapes
}

#[derive(Clone)]
pub struct Input {
    /// `[candidates, FEATURES]`
    features: Vec<f32>,
    phonemes: Vec<String>,
    swapped_phonemes: String,
}

impl Input {
    pub fn new(gap: &Gap, candidates: &[Candidate], decoder: Decoder, context: &Context) -> Self {
        let (place, hearing) = (&gap.place, context.hearing);
        let [before, after] = &place.text;
        let (swapped, heard) = (&gap.swapped[..], &hearing.words[place.heard.clone()]);
        let least_sure =
            place.heard.clone().map(|word| hearing.certainty(word)[1]).reduce(f32::min);
        let rivals = [swapped, heard].map(|words| (words, Word::joined(words)));
        let mut shared = Features::default();
        shared
            .flags([
                true,
                hearing.text().is_some(),
                hearing.evidence().is_some(),
                gap.doubt.is_some(),
                context.domain.has_phrases(),
            ])
            .flags([
                decoder == Decoder::OneWord,
                decoder == Decoder::SeveralWords,
                place.is_anchored(),
                before.is_empty(),
                after.is_empty(),
            ])
            .flags([
                swapped.is_empty(),
                heard.is_empty(),
                same(swapped, heard),
                swapped.iter().any(|word| !word.is_known),
                heard.iter().any(|word| !word.is_known),
            ])
            .counts([swapped.len(), heard.len()])
            .odds([
                least_sure.unwrap_or(0.5),
                hearing.mean_certainty(),
                gap.doubt.as_ref().map_or(0.5, |doubt| doubt.probability),
            ])
            .values([2.0 * gap.disagreement])
            .values(rivals[0].1.likeness(&rivals[1].1));

        let prior = |words: &[Word]| words.iter().map(|word| word.prior).sum::<f32>();
        let measures = |candidate: &Candidate| {
            let agreement =
                gap.doubt.as_ref().map_or(0.0, |doubt| doubt.agreement(&candidate.words));
            [
                candidate.acoustic,
                candidate.textual.unwrap_or(0.0),
                context.domain.gain(before, &candidate.words, after),
                agreement,
            ]
        };
        let measures: Vec<[f32; 4]> = candidates.iter().map(measures).collect();
        let best: [f32; 4] =
            std::array::from_fn(|n| measures.iter().map(|all| all[n]).fold(f32::MIN, f32::max));
        let as_typed = candidates
            .iter()
            .position(|candidate| same(&candidate.words, swapped))
            .map_or(best, |n| measures[n]);

        let (mut rows, mut phonemes) = (Features::default(), Vec::new());
        for (candidate, own) in candidates.iter().zip(&measures) {
            let words = &candidate.words[..];
            let joined = Word::joined(words);
            let is_in =
                |word: &Word, others: &[Word]| others.iter().any(|other| other.key == word.key);
            let repeats = |mine: Option<&Word>, beside: Option<&Word>| {
                mine.zip(beside).is_some_and(|(a, b)| a.key == b.key)
            };
            rows.values(shared.0.iter().copied())
                .flags([0, 1, 2].map(|length| words.len() == length))
                .flags(
                    [Origin::Search, Origin::Neighbour, Origin::Project, Origin::TextModel]
                        .map(|origin| candidate.origin == origin),
                )
                .flags([
                    words.iter().any(|word| !word.is_known),
                    words.iter().any(|word| word.rarity == 1.0),
                    words.iter().any(|word| word.is_name),
                ])
                .flags([
                    joined.text.contains('\''),
                    repeats(words.first(), before.last()),
                    repeats(words.last(), after.first()),
                ])
                .flags([words
                    .iter()
                    .any(|word| word.prior < -9.0 && (is_in(word, before) || is_in(word, after)))])
                .counts([
                    words.len(),
                    words
                        .iter()
                        .filter(|word| !is_in(word, swapped) && !is_in(word, heard))
                        .count(),
                ])
                .values([
                    words.iter().map(|word| word.rarity).fold(0.0, f32::max),
                    words.iter().map(|word| word.prior).fold(0.0, f32::min) / 10.0,
                ])
                .values([
                    ((prior(words) - prior(swapped)) / 12.0).tanh(),
                    ((prior(words) - prior(heard)) / 12.0).tanh(),
                ])
                .values([candidate
                    .textual
                    .map_or(0.0, |textual| ((textual - prior(words)) / 10.0).tanh())])
                .values([
                    (own[0] - best[0]).max(-40.0) / 10.0,
                    (own[1] - best[1]).max(-40.0) / 10.0,
                ]);
            for n in 0..4 {
                rows.nats(own[n] - best[n]).values([((own[n] - as_typed[n]) / 8.0).tanh()]);
            }
            for (rival, rival_joined) in &rivals {
                let likeness = joined.likeness(rival_joined);
                let edits =
                    (1.0 - likeness[0]) * joined.text.len().max(rival_joined.text.len()) as f32;
                rows.values(likeness)
                    .flags(likeness.map(|likeness| likeness == 1.0))
                    .flags([
                        same(words, rival),
                        words.len() == rival.len(),
                        joined.text.chars().next() == rival_joined.text.chars().next(),
                    ])
                    .counts([
                        words.iter().filter(|word| is_in(word, rival)).count(),
                        edits.round() as usize,
                    ])
                    .values([
                        ((joined.text.len() as f32 - rival_joined.text.len() as f32) / 4.0).tanh()
                    ]);
            }
            phonemes.push(joined.phonemes);
            assert_eq!(rows.0.len(), phonemes.len() * FEATURES);
        }
        let [(_, swapped), _] = rivals;
        Self { features: rows.0, phonemes, swapped_phonemes: swapped.phonemes }
    }

    pub fn len(&self) -> usize {
        self.phonemes.len()
    }
}

/// A score for each candidate of each input, in one column. The flag lets an input's phonemes in.
pub fn scores(
    parameters: &Parameters,
    inputs: &[(&Input, bool)],
    noise: Option<&mut Rng>,
) -> Result<Tensor> {
    let (mut features, mut own, mut swapped) = (Vec::new(), Vec::new(), Vec::new());
    for &(input, phonemes) in inputs {
        features.extend(&input.features);
        own.extend(input.phonemes.iter().map(|own| if phonemes { own } else { "" }));
        swapped.resize(own.len(), if phonemes { &input.swapped_phonemes[..] } else { "" });
    }
    jitter(&mut features, JITTER, noise);
    let sounds = parameters.sounds("filler", &[own, swapped].concat())?.chunk(2, 0)?;
    let embeddings = [matrix(features, FEATURES)?, sounds[0].clone(), (&sounds[0] - &sounds[1])?];
    let linear = |name: &str, input: &Tensor| parameters.linear(&format!("filler.{name}"), input);
    let hidden = linear("input", &Tensor::cat(&embeddings, 1)?)?.relu()?;
    let hidden = (&hidden + linear("project", &linear("expand", &hidden)?.relu()?)?)?;
    Ok(linear("head", &hidden)?.squeeze(1)?)
}
