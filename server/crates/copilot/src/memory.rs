//! What one check of a clip leaves for the next. Most keystrokes only lengthen the word being typed,
//! which is not judged; and in a long text, most windows of the encoder stay as they were.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use rayon::prelude::*;

use crate::Review;
use crate::lexicon::{Word, texts};
use crate::pretrained::Encoder;

/// Use one only with the same weights, hearing, glossary and settings.
#[derive(Default)]
pub struct Memory {
    /// The settled text, whether it was unfinished, and its review.
    review: Mutex<Option<(String, bool, Review)>>,
    windows: Mutex<Vec<(Vec<String>, Vec<i8>)>>,
}

fn open<T>(lock: &Mutex<T>) -> MutexGuard<'_, T> {
    lock.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Memory {
    pub(crate) fn review(
        &self,
        text: &str,
        unfinished: bool,
        judge: impl FnOnce() -> Result<Review>,
    ) -> Result<Review> {
        if let Some((.., review)) =
            open(&self.review).as_ref().filter(|known| known.0 == text && known.1 == unfinished)
        {
            return Ok(review.clone());
        }
        let review = judge()?;
        *open(&self.review) = Some((text.into(), unfinished, review.clone()));
        Ok(review)
    }

    pub(crate) fn encode(&self, encoder: &Encoder, words: &[Word]) -> Result<Vec<i8>> {
        let known = std::mem::take(&mut *open(&self.windows));
        let encode = |(n, window): (usize, &[Word])| match (known.get(n), texts(window)) {
            (Some(known), texts) if known.0 == texts => Ok(known.clone()),
            (_, texts) => Ok((texts, encoder.encode(window)?)),
        };
        let windows = words
            .par_chunks(Encoder::WINDOW_WORDS)
            .enumerate()
            .map(encode)
            .collect::<Result<Vec<_>>>()?;
        let vectors = windows.iter().flat_map(|(_, vectors)| vectors).copied().collect();
        *open(&self.windows) = windows;
        Ok(vectors)
    }
}
