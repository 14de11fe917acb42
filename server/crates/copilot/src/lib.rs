//! Trans-Checker, Trans-Filler, autocorrection, and their training and evaluation.

mod acoustic;
mod advice;
mod checker;
mod comparison;
pub mod consensus;
mod domain;
pub mod draft;
pub mod evaluate;
mod filler;
mod hearing;
mod lexicon;
pub mod material;
mod memory;
mod network;
mod phonemes;
mod pretrained;
pub mod timing;
pub mod train;

use std::sync::Arc;

use anyhow::Result;
use sha2::{Digest, Sha256};

pub use advice::{Advice, Note, conformed};
pub use checker::{Flag, Progress, Review, Sensitivity};
pub use domain::Domain;
pub use filler::asked::{Filling, Offer};
pub use filler::unattended::Correction;
pub use hearing::Hearing;
pub use memory::Memory;
use network::{Parameters, Shape};
pub use pretrained::{Decoder, Pretrained};

const SHIPPED_WEIGHTS: &[u8] = include_bytes!("../../../../models/copilot.safetensors");

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub sensitivity: Sensitivity,
    pub decoder: Decoder,
    /// The trained models know only English. Other speech gets help from its evidence alone.
    pub is_english: bool,
    /// Training sometimes hides these two inputs, so that their worth can be measured.
    pub phonemes: bool,
    pub encoder: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sensitivity: Sensitivity::default(),
            decoder: Decoder::default(),
            is_english: true,
            phonemes: true,
            encoder: true,
        }
    }
}

/// All that the models know of a clip besides its typed text.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub hearing: &'a Hearing,
    pub domain: &'a Domain,
    pub settings: Settings,
}

/// One trained version of the two models.
#[derive(Clone)]
pub struct Copilot {
    pretrained: Arc<Pretrained>,
    parameters: Parameters,
    version: String,
}

fn shapes() -> Vec<Shape> {
    [checker::network::shapes(), filler::scorer::shapes()].concat()
}

/// Names weights by their content.
pub fn version_of(weights: &[u8]) -> String {
    Sha256::digest(weights)[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Copilot {
    pub fn shipped(pretrained: Arc<Pretrained>) -> Result<Self> {
        Self::load(pretrained, SHIPPED_WEIGHTS)
    }

    /// Random weights, for training to start from.
    pub fn untrained(pretrained: Arc<Pretrained>, rng: &mut fastrand::Rng) -> Result<Self> {
        Ok(Self {
            pretrained,
            parameters: Parameters::random(&shapes(), rng)?,
            version: "untrained".into(),
        })
    }

    /// `weights` is a safetensors file, as training writes it.
    pub fn load(pretrained: Arc<Pretrained>, weights: &[u8]) -> Result<Self> {
        Ok(Self {
            pretrained,
            parameters: Parameters::read(weights, &shapes())?,
            version: version_of(weights),
        })
    }

    pub fn version(&self) -> &str {
        &self.version
    }

    pub fn pretrained(&self) -> &Arc<Pretrained> {
        &self.pretrained
    }
}
