//! The groups that a clip belongs to: one for each metadata field, and one for each measurement.

use std::collections::HashMap;

use serde_json::Value;
use sqlx::PgConnection;

use super::facts::Said;
use crate::App;
use crate::error::Result;
use crate::store::analysis::facts::{self, ClipFact, Sound};
use crate::store::analysis::work::WorkedClip;
use crate::store::clips;

/// A longer value is free text, and a longer name is no field.
const LONGEST_LABEL: usize = 60;

pub struct Measure {
    pub field: &'static str,
    /// Each band's name and upper end.
    pub bands: &'static [(&'static str, f32)],
}

impl Measure {
    fn band(&self, value: f32) -> (&'static str, &'static str) {
        let band = self.bands.iter().find(|(_, end)| value < *end);
        (self.field, band.unwrap_or(&self.bands[self.bands.len() - 1]).0)
    }
}

const ANY: f32 = f32::INFINITY;
const LENGTH: Measure = Measure {
    field: "Clip length",
    bands: &[("Under 3 s", 3.0), ("3 to 10 s", 10.0), ("10 to 30 s", 30.0), ("30 s or more", ANY)],
};
const RATE: Measure = Measure {
    field: "Speaking rate",
    bands: &[
        ("Slow: to 4 vowels a second", 4.0),
        ("Medium", 5.0),
        ("Fast: from 5 vowels a second", ANY),
    ],
};
const NOISE: Measure = Measure {
    field: "Background noise",
    bands: &[("Noisy: under 20 dB", 20.0), ("Some noise", 30.0), ("Quiet: from 30 dB", ANY)],
};
const FREQUENCY: Measure = Measure {
    field: "Utterance frequency",
    bands: &[("Rare: in 1 or 2 clips", 1.0), ("Frequent: in 3 clips or more", ANY)],
};
const VOCABULARY: Measure = Measure {
    field: "Vocabulary",
    bands: &[("Common words only", 1.0), ("Has a name or rare word", ANY)],
};
pub const MEASURES: [Measure; 5] = [FREQUENCY, VOCABULARY, RATE, LENGTH, NOISE];

/// Remembers the cohorts that one batch has looked up.
pub struct Cohorts<'a> {
    app: &'a App,
    project: i64,
    ids: HashMap<(String, String), Option<i64>>,
}

impl<'a> Cohorts<'a> {
    pub fn new(app: &'a App, project: i64) -> Self {
        Self { app, project, ids: HashMap::new() }
    }

    pub async fn of(
        &mut self,
        db: &mut PgConnection,
        clip: &WorkedClip,
        said: Option<Said>,
    ) -> Result<Vec<i64>> {
        let mut measured = vec![LENGTH.band(audio::seconds(clip.frames as u64) as f32)];
        if let Some(Said { words, speech, is_doubtful }) = said {
            let sound = self.sound(db, clip.id).await?;
            let fact = ClipFact { clip: clip.id, sound, words: &words, is_doubtful };
            measured.push(FREQUENCY.band(facts::put_clip(db, self.project, fact).await?.into()));
            if sound.speech_seconds > 0.0 {
                measured.push(NOISE.band(sound.clarity_decibels));
                let rate = |speech: &copilot::material::Speech| {
                    speech.vowels as f32 / sound.speech_seconds
                };
                measured.extend(speech.as_ref().map(|speech| RATE.band(rate(speech))));
            }
            measured.extend(speech.map(|speech| VOCABULARY.band(speech.has_rare_word.into())));
        }
        let measured = measured.into_iter().map(|(field, band)| (field.into(), band.into(), true));
        let labels = labels(clip).map(|(field, value)| (field, value, false));

        let mut ids = Vec::new();
        for (field, value, is_measured) in measured.chain(labels).collect::<Vec<_>>() {
            let key: (String, String) = (field, value);
            let id = match self.ids.get(&key) {
                Some(&id) => id,
                None => facts::cohort(db, self.project, (&key.0, &key.1), is_measured).await?,
            };
            self.ids.insert(key, id);
            ids.extend(id.filter(|id| !ids.contains(id)));
        }
        Ok(ids)
    }

    async fn sound(&self, db: &mut PgConnection, clip: i64) -> Result<Sound> {
        if let Some(known) = facts::sound(db, clip).await? {
            return Ok(known);
        }
        // Lost audio must not stop a project's scoring.
        let peaks = self.app.objects.peaks(clips::clip(db, clip).await?.audio).await;
        let peaks = peaks.inspect_err(|error| tracing::warn!("clip {clip}: {error:#}"));
        Ok(sound_of(&peaks.unwrap_or_default()))
    }
}

/// The speaker, and each metadata field that holds a short text, a number or a truth value.
fn labels(clip: &WorkedClip) -> impl Iterator<Item = (String, String)> {
    let fields = clip.metadata.as_object().into_iter().flatten();
    let fields = fields.filter_map(|(field, value)| match value {
        Value::String(text) => Some((field.clone(), text.trim().to_string())),
        Value::Number(_) | Value::Bool(_) => Some((field.clone(), value.to_string())),
        _ => None,
    });
    let is_label = |text: &str| (1..=LONGEST_LABEL).contains(&text.chars().count());
    (clip.speaker.iter().map(|speaker| ("speaker".to_string(), speaker.clone())))
        .chain(fields)
        .filter(move |(field, value)| is_label(field) && is_label(value))
}

/// The loud twentieth of a clip is taken for speech, and the quiet tenth for its background.
fn sound_of(peaks: &[u8]) -> Sound {
    let mut sorted = peaks.to_vec();
    sorted.sort_unstable();
    let level = |share: usize| f32::from(*sorted.get(sorted.len() * share / 100).unwrap_or(&0));
    let (loud, quiet) = (level(95), level(10).max(1.0));
    // Peaks are square roots of the amplitude. Speech is within 16 dB of its loud level.
    let is_speech = |&peak: &u8| f32::from(peak) > 0.4 * loud;
    let span = peaks.iter().position(is_speech).zip(peaks.iter().rposition(is_speech));
    Sound {
        speech_seconds: span
            .map_or(0.0, |(first, last)| (last + 1 - first) as f32 / audio::PEAKS_A_SECOND as f32),
        clarity_decibels: 40.0 * (loud.max(1.0) / quiet).log10(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn speech_is_timed_without_its_silence_and_set_against_its_background() {
        let sound = sound_of(&[vec![20; 100], vec![200; 150], vec![20; 50]].concat());
        assert_eq!((sound.speech_seconds, sound.clarity_decibels), (1.5, 40.0));
        assert_eq!(sound_of(&[0; 100]).speech_seconds, 0.0);
        assert_eq!(sound_of(&[]).speech_seconds, 0.0);
    }
}
