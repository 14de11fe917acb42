//! What the posteriors say: the best text with word times, and a confusion network.

use std::ops::Range;

use crate::{AnyLetters, Pattern, Posteriors};

const ALTERNATIVES: usize = 6;

pub struct HeardWord {
    pub text: String,
    /// From its first piece to its last.
    pub frames: Range<usize>,
    /// For each byte of the text, the frame that emitted it.
    pub spikes: Vec<usize>,
    /// The probability of its least likely piece.
    pub confidence: f32,
    /// Its slot of the confusion network: what may have been said there, likeliest first.
    pub alternatives: Vec<(String, f32)>,
}

pub struct Evidence {
    pub posteriors: Posteriors,
    pub words: Vec<HeardWord>,
}

impl Evidence {
    pub fn new(posteriors: Posteriors) -> Self {
        let mut evidence = Self { words: best_path(&posteriors), posteriors };
        for word in 0..evidence.words.len() {
            evidence.words[word].alternatives = evidence.alternatives(word);
        }
        evidence
    }

    pub fn text(&self) -> String {
        self.words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
    }

    /// The frames of these words, and of the silence on either side.
    pub fn frames_around(&self, words: Range<usize>) -> Range<usize> {
        let start = words.start.checked_sub(1).map_or(0, |before| self.words[before].frames.end);
        start..self.words.get(words.end).map_or(self.posteriors.len(), |after| after.frames.start)
    }

    /// When a word starts, in seconds.
    pub fn start(&self, word: usize) -> f32 {
        self.words[word].frames.start as f32 * self.posteriors.frame_seconds
    }

    fn alternatives(&self, word: usize) -> Vec<(String, f32)> {
        let slot = Pattern {
            frames: self.frames_around(word..word + 1),
            before: Vec::new(),
            after: Vec::new(),
        };
        let weigh = |words: Vec<String>| {
            (words.join(" "), self.posteriors.likelihood(&slot, &words).exp().min(1.0))
        };
        let mut alternatives: Vec<_> = self
            .posteriors
            .search(&slot, ALTERNATIVES, &AnyLetters)
            .into_iter()
            .map(weigh)
            .collect();
        alternatives.sort_by(|a, b| b.1.total_cmp(&a.1));
        alternatives
    }
}

fn best_path(posteriors: &Posteriors) -> Vec<HeardWord> {
    let mut words: Vec<HeardWord> = Vec::new();
    let (mut last, mut word_ended) = (None, true);
    for frame in 0..posteriors.len() {
        let best = posteriors.pieces(frame).next().filter(|&(_, p)| p > posteriors.blank(frame));
        let repeats = std::mem::replace(&mut last, best.map(|(piece, _)| piece)) == last;
        let Some((piece, p)) = best else { continue };
        let letters = posteriors.piece(piece);
        word_ended |= letters.starts_with(' ') && !repeats;
        if letters.trim().is_empty() {
            continue;
        }
        if std::mem::take(&mut word_ended) {
            words.push(HeardWord {
                text: String::new(),
                frames: frame..frame,
                spikes: Vec::new(),
                confidence: 1.0,
                alternatives: Vec::new(),
            });
        }
        let word = words.last_mut().expect("the first piece starts a word");
        word.frames.end = frame + 1;
        if !repeats {
            word.text += letters.trim();
            word.spikes.resize(word.text.len(), frame);
            word.confidence = word.confidence.min(p as f32);
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letters_and_pieces_both_give_words_with_times() {
        let pieces: &[&[_]] =
            &[&[], &[(" a", 0.9)], &[(" a", 0.9)], &[("ll", 0.6), ("t", 0.3)], &[(" on", 1.0)]];
        let letters = ["a", "l", "", "l", "l", " ", " ", "o", "n", " "]
            .map(|letter| vec![(letter, 0.9); letter.len()]);
        let evidence = Evidence::new(Posteriors::from_frames(pieces));
        assert_eq!((evidence.text(), evidence.words[0].frames.clone()), ("all on".into(), 1..4));
        assert_eq!(evidence.words[0].spikes, [1, 3, 3]);
        let slot: Vec<&str> =
            evidence.words[0].alternatives.iter().map(|(text, _)| text.as_str()).collect();
        assert_eq!(slot[..2], ["all", "at"]);
        let evidence =
            Evidence::new(Posteriors::from_frames(&letters.each_ref().map(Vec::as_slice)));
        assert_eq!((evidence.text(), evidence.words[1].frames.clone()), ("all on".into(), 7..9));
        assert_eq!(evidence.words[1].alternatives[0].0, "on");
    }

    #[test]
    fn posteriors_survive_storage_and_damage_is_noticed() {
        let posteriors = Posteriors::from_frames(&[&[(" a", 0.9), ("é", 0.01)], &[]]);
        let bytes = posteriors.to_bytes();
        assert_eq!(Posteriors::from_bytes(&bytes).unwrap(), posteriors);
        assert!((0..bytes.len()).all(|cut| Posteriors::from_bytes(&bytes[..cut]).is_err()));
    }
}
