//! Ranks what may have been said in place of a few words of a draft.

use anyhow::Result;
use recognizer::nn::log_softmax;

use crate::filler::Gap;
use crate::filler::candidates::{Candidate, Origin, gather};
use crate::lexicon::{Word, best, same};
use crate::{Context, Copilot, Decoder};

// The weights of a log-linear model, fitted to the words beside simulated corrections.
const ACOUSTIC: f32 = 0.38;
const FILLER: f32 = 0.38;
const LEXICON: f32 = 0.12;
const PROJECT: f32 = 0.09;
const TEXT_MODEL: f32 = 0.2;
const EACH_WORD: f32 = 0.13;
const EACH_UNKNOWN_WORD: f32 = -0.73;
const UNCHANGED: f32 = 1.0;
const SHORTER: f32 = -0.8;
/// For each word dropped that the recogniser does not have: someone had a reason to write it. Crowd
/// transcripts ask for -1.5, but an imported draft may be far better than those.
const EACH_IMPORTED_WORD_LOST: f32 = -4.0;
/// Training has no glossaries, so a term's advantage is set by hand.
const GLOSSARY: f32 = 2.0;
/// The text model is slow, so it judges only a lead smaller than this, among this many candidates.
const CLOSE_CALL: f32 = 1.5;
const SHORTLIST: usize = 6;

impl Copilot {
    /// The gap's candidates with their probabilities, likeliest first. `imported` are those of its
    /// present words that the recogniser does not have.
    pub(super) fn rank_for_draft(
        &self,
        gap: &Gap,
        imported: &[&Word],
        context: &Context,
    ) -> Result<Vec<(f32, Vec<Word>)>> {
        let [before, after] = &gap.place.text;
        let is_english = context.settings.is_english;
        let mut candidates = gather(gap, context);
        candidates.retain(|candidate| is_english || candidate.origin != Origin::Neighbour);
        let prior = |words: &[Word]| words.iter().map(|word| word.prior).sum::<f32>();
        let score = |(filler, Candidate { words, acoustic, .. }): (f32, Candidate)| {
            let lost = imported.iter().filter(|own| words.iter().all(|word| word.key != own.key));
            let mut score = ACOUSTIC * acoustic
                + PROJECT * context.domain.gain(before, &words, after)
                + UNCHANGED * f32::from(same(&words, &gap.swapped))
                + SHORTER * f32::from(words.len() < gap.swapped.len())
                + EACH_IMPORTED_WORD_LOST * lost.count() as f32
                + GLOSSARY * f32::from(context.domain.in_glossary(&words).contains(&true));
            if is_english {
                score += FILLER * filler.max(1e-9).ln()
                    + LEXICON * prior(&words)
                    + EACH_WORD * words.len() as f32
                    + EACH_UNKNOWN_WORD * words.iter().filter(|word| !word.is_known).count() as f32;
            }
            (score, (score, words))
        };
        let ranking = self.rank_these(gap, candidates, Decoder::None, context)?;
        let (mut scores, mut phrases): (Vec<f32>, Vec<Vec<Word>>) =
            best(ranking.into_iter().map(score), SHORTLIST).into_iter().unzip();

        let is_close = scores.get(1).is_some_and(|second| scores[0] - second < CLOSE_CALL);
        if is_close && is_english && context.settings.decoder != Decoder::None {
            let infiller = &self.pretrained.infiller;
            let textual =
                infiller.consult([before, after], &[], &mut phrases, Decoder::SeveralWords)?;
            for ((score, words), textual) in scores.iter_mut().zip(&phrases).zip(textual) {
                *score += TEXT_MODEL * (textual - prior(words));
            }
        }
        log_softmax(&mut scores);
        let ranked =
            scores.into_iter().zip(phrases).map(|(score, words)| (score, (score.exp(), words)));
        Ok(best(ranked, SHORTLIST))
    }
}
