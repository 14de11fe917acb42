//! Weighs the choices of a confusion network by who made them, the lexicon and the audio, and
//! estimates what another judge would mend.

mod close_calls;
mod features;
mod networks;
pub mod train;

use anyhow::Result;
use transcript::consensus::{Dial, Network, Next, Voice};

use crate::lexicon::texts;
use crate::network::Parameters;
use crate::{Hearing, Pretrained};
use features::Case;

const SHIPPED_WEIGHTS: &[u8] = include_bytes!("../../../../../models/consensus.safetensors");
/// Imported recogniser text comes with no confidence of its own.
const IMPORTED_CONFIDENCE: f32 = 0.85;

#[derive(Clone)]
pub struct Arbiter(Parameters);

pub struct Weighed {
    pub network: Network,
    /// The errors that another judge is expected to mend.
    pub gain: f32,
}

impl Weighed {
    /// For languages other than English, which the weights know nothing of.
    pub fn by_votes(hearing: &Hearing, voices: &[Voice]) -> Self {
        let network = network_of(hearing, voices);
        Self { gain: network.gain_by_votes(), network }
    }

    pub fn next(&self, dial: Dial) -> Next {
        self.network.next(dial, self.gain)
    }
}

/// The main recogniser, if there is one, is the first row.
fn network_of(hearing: &Hearing, voices: &[Voice]) -> Network {
    let confidence = hearing.evidence().map_or(IMPORTED_CONFIDENCE, |_| hearing.mean_certainty());
    let imported = texts(&hearing.second_opinion).join(" ");
    let main = hearing.text().map(|text| Voice::recognizer(text, confidence));
    let second = (!imported.is_empty()).then(|| Voice::recognizer(&imported, IMPORTED_CONFIDENCE));
    Network::new(&main.into_iter().chain(voices.iter().copied()).chain(second).collect::<Vec<_>>())
}

impl Arbiter {
    pub fn shipped() -> Result<Self> {
        Self::load(SHIPPED_WEIGHTS)
    }

    /// `weights` is a safetensors file, as [`train::train`] writes it.
    pub fn load(weights: &[u8]) -> Result<Self> {
        Ok(Self(Parameters::read(weights, &networks::shapes())?))
    }

    /// `voices` are the judgments, and the texts of any recognisers that `hearing` lacks.
    pub fn weigh(&self, hearing: &Hearing, voices: &[Voice]) -> Result<Weighed> {
        let mut network = network_of(hearing, voices);
        let case = Case::new(&network, hearing);
        let probabilities = networks::probabilities(&self.0, &case)?;
        for contest in &case.contests {
            let choices = &mut network.slots[contest.slot].choices;
            for (choice, &p) in choices.iter_mut().zip(&probabilities[contest.choices.clone()]) {
                choice.probability = p;
            }
        }
        Ok(Weighed { network, gain: networks::gain(&self.0, case.prospects(&probabilities))? })
    }

    /// Lets the text model settle close calls. It is slow, so it is for the last round alone.
    pub fn finish(&self, pretrained: &Pretrained, network: &mut Network) -> Result<()> {
        for call in close_calls::find(network, pretrained)? {
            let choices = &mut network.slots[call.slot].choices;
            let total: f32 = call.choices.iter().map(|&n| choices[n].probability).sum();
            for (&n, share) in call.choices.iter().zip(call.log_shares(&self.0)?.to_vec1::<f32>()?)
            {
                choices[n].probability = total * share.exp();
            }
        }
        Ok(())
    }
}
