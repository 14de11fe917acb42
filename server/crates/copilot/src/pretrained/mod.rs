//! The two pretrained text models. They stay frozen, so every trained version shares them.

mod encoder;
mod infiller;
mod t5;

use std::path::Path;

use anyhow::{Result, anyhow};
use tokenizers::Tokenizer;

use crate::lexicon::Word;
pub use encoder::{Encoder, WIDTH};
pub use infiller::{Decoder, Infiller};

pub struct Pretrained {
    pub(crate) encoder: Encoder,
    pub(crate) infiller: Infiller,
}

impl Pretrained {
    /// Loads all-MiniLM-L6-v2 and t5-small from their folders.
    pub fn load(encoder: &Path, infiller: &Path) -> Result<Self> {
        let models = || rayon::join(|| Encoder::load(encoder), || Infiller::load(infiller));
        let ((encoder, infiller), ()) = rayon::join(models, crate::lexicon::load);
        Ok(Self { encoder: encoder?, infiller: infiller? })
    }

    /// The encoder's vector for each word of a text.
    pub fn word_vectors(&self, text: &str) -> Result<Vec<Vec<f32>>> {
        let vectors = self.encoder.encode(&Word::said_in(text))?;
        Ok(vectors
            .chunks(WIDTH)
            .map(|vector| vector.iter().map(|&value| f32::from(value) / Encoder::STEPS).collect())
            .collect())
    }

    /// The text model's log probability of `candidate` between two texts.
    pub fn infill_score(&self, context: [&str; 2], candidate: &str) -> Result<f32> {
        let [before, after] = context.map(Word::said_in);
        Ok(self.infiller.consult(
            [&before, &after],
            &[],
            &mut vec![Word::said_in(candidate)],
            Decoder::SeveralWords,
        )?[0])
    }
}

/// Cuts single words into a model's pieces.
struct Pieces(Tokenizer);

impl Pieces {
    /// Keyboard mashing would otherwise cost a token a letter.
    const MOST_A_WORD: usize = 6;

    fn load(folder: &Path) -> Result<Self> {
        let mut tokenizer =
            Tokenizer::from_file(folder.join("tokenizer.json")).map_err(|error| anyhow!(error))?;
        tokenizer.with_padding(None);
        Ok(Self(tokenizer))
    }

    fn of(&self, word: &str) -> Result<Vec<u32>> {
        let encoding = self.0.encode_fast(word, false).map_err(|error| anyhow!(error))?;
        Ok(encoding.get_ids().iter().copied().take(Self::MOST_A_WORD).collect())
    }

    fn id(&self, token: &str) -> Result<u32> {
        self.0.token_to_id(token).ok_or_else(|| anyhow!("the tokenizer has no {token}"))
    }
}

/// Rows of an embedding table.
fn rows(table: &[f32], width: usize, ids: impl IntoIterator<Item = u32>) -> Vec<f32> {
    ids.into_iter().flat_map(|id| &table[id as usize * width..][..width]).copied().collect()
}
