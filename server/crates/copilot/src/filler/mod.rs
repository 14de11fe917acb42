//! Trans-Filler: ranks what may belong in a gap. `asked` fills the gaps that a person made, and
//! `unattended` those that Trans-Checker opens.

pub mod asked;
pub mod candidates;
pub mod scorer;
pub mod unattended;

use anyhow::Result;
use recognizer::nn::log_softmax;
use transcript::style::{Style, capitalized};

use crate::lexicon::{Word, best, same, texts};
use crate::{Context, Copilot, Decoder};
use candidates::{Candidate, Origin, Place};
use scorer::Input;
use unattended::Doubt;

/// The text model is slow, so it is asked only when the first choice is less sure than this.
const SURE_ENOUGH: f32 = 0.9;
/// It then judges this many of the likeliest candidates.
const SHORTLIST: usize = 10;
const FIRST_OPINION_SHARE: f32 = 0.25;
/// It reads phrases, not passages.
const LONGEST_CONSULTED: usize = 5;
/// Training has no glossaries, so a term's advantage is set by hand, in nats.
const GLOSSARY_BONUS: f32 = 5.0;

pub struct Gap {
    pub place: Place,
    pub swapped: Vec<Word>,
    /// The most words that it may take.
    pub limit: usize,
    /// Trans-Checker's opinion, in unattended correction.
    pub doubt: Option<Doubt>,
    /// How much the whole text differs from what was heard.
    pub disagreement: f32,
}

/// Candidates with their probabilities, likeliest first.
pub type Ranking = Vec<(f32, Candidate)>;

impl Copilot {
    pub(crate) fn rank(&self, gap: &Gap, context: &Context) -> Result<Ranking> {
        let ranking =
            self.rank_these(gap, candidates::gather(gap, context), Decoder::None, context)?;
        let decoder = context.settings.decoder;
        if decoder == Decoder::None || !needs_text_model(&ranking) {
            return Ok(ranking);
        }
        let mut second =
            self.rank_these(gap, self.consult(gap, &ranking, decoder, context)?, decoder, context)?;
        // Few training gaps had the text model, so the first opinion keeps a share.
        for (probability, candidate) in &mut second {
            let first = ranking.iter().find(|(_, known)| same(&known.words, &candidate.words));
            // With nothing heard or swapped, only "nothing" was on the table, and not on its merits.
            if first.is_some() && ranking.len() == 1 && context.hearing.text().is_none() {
                *probability = 0.0;
                continue;
            }
            *probability +=
                FIRST_OPINION_SHARE * (first.map_or(0.0, |(first, _)| *first) - *probability);
        }
        second.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(second)
    }

    pub(crate) fn rank_these(
        &self,
        gap: &Gap,
        candidates: Vec<Candidate>,
        decoder: Decoder,
        context: &Context,
    ) -> Result<Ranking> {
        let input = Input::new(gap, &candidates, decoder, context);
        // The mean of the opinions with and without phonemes is steadier than either.
        let views = [(&input, context.settings.phonemes), (&input, false)];
        let mut scores: Vec<f32> = scorer::scores(&self.parameters, &views, None)?
            .reshape((views.len(), ()))?
            .mean(0)?
            .to_vec1()?;
        for (score, candidate) in scores.iter_mut().zip(&candidates) {
            if context.domain.in_glossary(&candidate.words).contains(&true) {
                *score += GLOSSARY_BONUS;
            }
        }
        log_softmax(&mut scores);
        let count = candidates.len();
        Ok(best(
            scores
                .into_iter()
                .zip(candidates)
                .map(|(score, candidate)| (score, (score.exp(), candidate))),
            count,
        ))
    }

    /// The likeliest candidates and the text model's own, all with its opinion.
    pub(crate) fn consult(
        &self,
        gap: &Gap,
        ranking: &Ranking,
        decoder: Decoder,
        context: &Context,
    ) -> Result<Vec<Candidate>> {
        let is_kept = |(rank, (_, candidate)): &(usize, &(f32, Candidate))| {
            *rank < SHORTLIST
                || candidate.origin == Origin::Project
                || same(&candidate.words, &gap.swapped)
        };
        let mut candidates: Vec<Candidate> = ranking
            .iter()
            .enumerate()
            .filter(is_kept)
            .map(|(_, (_, candidate))| candidate.clone())
            .collect();
        let mut phrases: Vec<Vec<Word>> =
            candidates.iter().map(|candidate| candidate.words.clone()).collect();
        let [before, after] = &gap.place.text;
        let scores = self.pretrained.infiller.consult(
            [before, after],
            &[&gap.swapped, &context.hearing.words[gap.place.heard.clone()]],
            &mut phrases,
            decoder,
        )?;
        let proposals = phrases[candidates.len()..]
            .iter()
            .map(|words| (Origin::TextModel, words.clone()))
            .collect();
        gap.place.admit(&mut candidates, proposals, gap.limit, context);
        for candidate in &mut candidates {
            candidate.textual =
                phrases.iter().position(|words| same(words, &candidate.words)).map(|n| scores[n]);
        }
        Ok(candidates)
    }
}

pub fn needs_text_model(ranking: &Ranking) -> bool {
    // A lone candidate is sure only for want of rivals.
    (ranking[0].0 < SURE_ENOUGH || ranking.len() == 1)
        && ranking
            .iter()
            .take(SHORTLIST)
            .all(|(_, candidate)| candidate.words.len() <= LONGEST_CONSULTED)
}

/// Writes spoken words as they should stand after `before`, in place of `replaced`.
pub fn write(
    words: &[Word],
    style: Style,
    before: &str,
    replaced: &str,
    context: &Context,
) -> String {
    let name = |text: &str| {
        let is_name = words.iter().any(|word| word.text == text && word.is_name);
        context.domain.spelling(text).or_else(|| is_name.then(|| capitalized(text)))
    };
    style.write(&texts(words), before, replaced, name)
}
