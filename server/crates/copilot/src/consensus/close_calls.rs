//! Asks the text model about the few slots where people's choices are about equally likely.

use anyhow::Result;
use candle_core::Tensor;
use recognizer::nn::matrix;
use transcript::consensus::{Network, Slot};

use crate::lexicon::Word;
use crate::network::Parameters;
use crate::{Decoder, Pretrained};

pub const WIDTH: usize = 8;
/// A choice this likely beside the winner is worth the text model's time.
const CLOSE: f32 = 0.2;
/// The model sees no further than this on either side.
const CONTEXT_SLOTS: usize = 24;

pub struct CloseCall {
    pub slot: usize,
    pub choices: Vec<usize>,
    features: Vec<f32>,
}

pub fn find(network: &Network, pretrained: &Pretrained) -> Result<Vec<CloseCall>> {
    let word = |slot: &Slot, choice: usize| {
        let word = network.word(slot, slot.choices[choice].rows[0]);
        word.filter(|_| !network.has_markup(slot)).map(|word| Word::new(&word.text))
    };
    let winners = |slots: &[Slot]| -> Vec<Word> {
        slots.iter().filter_map(|slot| word(slot, slot.winner())).collect()
    };
    let is_heard = f32::from(network.rows.iter().any(|row| !row.is_person));
    let (slots, mut calls) = (&network.slots, Vec::new());
    for (n, slot) in slots.iter().enumerate().filter(|(_, slot)| !network.has_markup(slot)) {
        let least = CLOSE * slot.choices[slot.winner()].probability;
        let is_close =
            |&n: &usize| slot.choices[n].people > 0 && slot.choices[n].probability > least;
        let choices: Vec<usize> = (0..slot.choices.len()).filter(is_close).collect();
        if choices.len() < 2 {
            continue;
        }
        let before = winners(&slots[n.saturating_sub(CONTEXT_SLOTS)..n]);
        let after = winners(&slots[n + 1..slots.len().min(n + CONTEXT_SLOTS)]);
        let mut words: Vec<Vec<Word>> =
            choices.iter().map(|&choice| Vec::from_iter(word(slot, choice))).collect();
        let scores = pretrained.infiller.consult(
            [&before, &after],
            &[],
            &mut words,
            Decoder::SeveralWords,
        )?;
        let best = scores[..choices.len()].iter().copied().fold(f32::MIN, f32::max);
        let row = |((&choice, words), score): ((&usize, &Vec<Word>), &f32)| -> [f32; WIDTH] {
            let fit = ((score - best) / 8.0).tanh();
            let (prior, is_unknown) =
                words.first().map_or((0.0, false), |word| (word.prior, !word.is_known));
            let (is_empty, known) =
                (f32::from(words.is_empty()), slot.choices[choice].probability.ln());
            [
                known,
                3.0 * fit,
                3.0 * fit * is_heard,
                is_empty,
                is_empty * is_heard,
                prior / 5.0,
                prior / 5.0 * is_heard,
                f32::from(is_unknown),
            ]
        };
        let features = choices.iter().zip(&words).zip(&scores).flat_map(row).collect();
        calls.push(CloseCall { slot: n, choices, features });
    }
    Ok(calls)
}

impl CloseCall {
    /// How its choices share the probability that they hold together.
    pub fn log_shares(&self, parameters: &Parameters) -> Result<Tensor> {
        let scores = parameters.linear("language.head", &matrix(self.features.clone(), WIDTH)?)?;
        Ok(candle_nn::ops::log_softmax(&scores.flatten_all()?, 0)?)
    }
}
