//! Pruned frame posteriors: all that is stored of a recogniser's work on a clip.
//!
//! They spell out their own pieces, so they can be read without the recogniser that made them.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

/// The first byte of the stored form.
const FORMAT: u8 = 1;
/// A frame keeps its likeliest pieces, down to this log probability.
const KEPT_ABOVE: f32 = -15.0;
const KEPT_PIECES: usize = 32;
/// How likely a pruned piece is taken to be, beside the least likely one kept.
const PRUNED_SHARE: f64 = 0.135;
const COST_STEPS_PER_NAT: f32 = 256.0;

/// A recogniser's outputs as text: lower case, a space where a word starts, and empty for blank.
pub struct Vocabulary {
    pieces: Vec<Option<String>>,
    blank: usize,
}

impl Vocabulary {
    pub fn new(tokens: HashMap<String, usize>, size: usize, blank: usize, boundary: char) -> Self {
        let mut pieces = vec![None; size];
        for (token, id) in tokens {
            let is_special = token.len() > 2 && token.starts_with(['<', '[']);
            if id < size && id != blank && !is_special {
                pieces[id] = Some(token.replace(boundary, " ").to_lowercase());
            }
        }
        Self { pieces, blank }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Frame {
    blank: u16,
    /// Piece and cost, likeliest first.
    pieces: Vec<(u16, u16)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Posteriors {
    /// The recogniser and its version.
    pub recognizer: String,
    pub frame_seconds: f32,
    pieces: Vec<String>,
    frames: Vec<Frame>,
}

fn cost_of(log_probability: f32) -> u16 {
    (-log_probability * COST_STEPS_PER_NAT).round() as u16
}

fn probability(cost: u16) -> f64 {
    // The searches spend much of their time here, and a kept piece has only so many costs.
    static TABLE: LazyLock<Vec<f64>> =
        LazyLock::new(|| (0..=cost_of(KEPT_ABOVE)).map(exactly).collect());
    fn exactly(cost: u16) -> f64 {
        (-f64::from(cost) / f64::from(COST_STEPS_PER_NAT)).exp()
    }
    TABLE.get(usize::from(cost)).copied().unwrap_or_else(|| exactly(cost))
}

impl Posteriors {
    pub fn new(recognizer: &str, frame_seconds: f32) -> Self {
        Self {
            recognizer: recognizer.into(),
            frame_seconds,
            pieces: Vec::new(),
            frames: Vec::new(),
        }
    }

    /// Appends frames of logits.
    pub fn extend(&mut self, logits: impl IntoIterator<Item = Vec<f32>>, vocabulary: &Vocabulary) {
        let mut known: HashMap<String, u16> = self.pieces.iter().cloned().zip(0..).collect();
        for mut frame in logits {
            crate::nn::log_softmax(&mut frame);
            let mut kept: Vec<(u16, &String)> = (vocabulary.pieces.iter().zip(&frame))
                .filter(|(_, score)| **score > KEPT_ABOVE)
                .filter_map(|(piece, &score)| Some((cost_of(score), piece.as_ref()?)))
                .collect();
            kept.sort_unstable();
            let mut number = |piece: &String| match known.get(piece) {
                Some(&number) => number,
                None => {
                    let number = self.pieces.len() as u16;
                    self.pieces.push(piece.clone());
                    known.insert(piece.clone(), number);
                    number
                }
            };
            let pieces =
                kept.iter().take(KEPT_PIECES).map(|&(cost, piece)| (number(piece), cost)).collect();
            self.frames.push(Frame { blank: cost_of(frame[vocabulary.blank]), pieces });
        }
    }

    pub fn len(&self) -> usize {
        self.frames.len()
    }

    pub fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    pub fn piece(&self, number: u16) -> &str {
        &self.pieces[usize::from(number)]
    }

    /// The probability that nothing new starts in this frame.
    pub fn blank(&self, frame: usize) -> f64 {
        probability(self.frames[frame].blank)
    }

    /// The frame's pieces and their probabilities, likeliest first.
    pub fn pieces(&self, frame: usize) -> impl Iterator<Item = (u16, f64)> {
        self.frames[frame].pieces.iter().map(|&(piece, cost)| (piece, probability(cost)))
    }

    /// The probability granted to a piece that was pruned from this frame.
    pub fn floor(&self, frame: usize) -> f64 {
        let least_kept = self.frames[frame].pieces.get(KEPT_PIECES - 1);
        probability(least_kept.map_or(cost_of(KEPT_ABOVE), |&(_, cost)| cost)) * PRUNED_SHARE
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_extend(self, vec![FORMAT]).expect("writing to memory does not fail")
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        ensure!(bytes.first() == Some(&FORMAT), "the evidence is not in format {FORMAT}");
        let posteriors: Self = postcard::from_bytes(&bytes[1..])?;
        let mut numbers = posteriors.frames.iter().flat_map(|frame| &frame.pieces);
        ensure!(
            numbers.all(|&(piece, _)| usize::from(piece) < posteriors.pieces.len()),
            "the evidence is damaged"
        );
        Ok(posteriors)
    }
}

impl Posteriors {
    /// For tests: frames of pieces and their probabilities. The rest of each frame is blank.
    pub fn from_frames(frames: &[&[(&str, f32)]]) -> Self {
        let mut pieces: Vec<&str> = frames.concat().iter().map(|(piece, _)| *piece).collect();
        pieces.sort_unstable();
        pieces.dedup();
        let tokens = pieces.iter().map(ToString::to_string).zip(0..).collect();
        let logits = frames.iter().map(|frame| {
            let share = |piece: &&str| {
                frame.iter().find(|(name, _)| name == piece).map_or(0.0, |(_, p)| *p)
            };
            let blank = 1.0 - frame.iter().map(|(_, p)| p).sum::<f32>();
            pieces.iter().map(share).chain([blank]).map(|p| p.max(1e-9).ln()).collect()
        });
        let mut posteriors = Self::new("test", 0.08);
        posteriors.extend(logits, &Vocabulary::new(tokens, pieces.len() + 1, pieces.len(), ' '));
        posteriors
    }
}
