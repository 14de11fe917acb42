//! Training sets: one text a clip, cut audio, and splits that share no speaker.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use sqlx::PgConnection;

use super::archive::{Archive, Spool};
use super::{Export, Format, Names, plain_name};
use crate::store::exports::Clip;

const HELD_OUT_PERCENT: u8 = 10;
const MOST_HELD_OUT_PERCENT: u8 = 40;
const SPLITS: [&str; 3] = ["train", "dev", "test"];

/// A recording stands for a speaker who has no name.
fn speaker_of(clip: &Clip) -> &str {
    clip.speaker.as_deref().unwrap_or(&clip.recording_hash)
}

/// The speakers of each split. They are taken in the order of their hashes, so a project that grows
/// keeps most of its held-out speakers. Train keeps at least one.
fn split(seconds: BTreeMap<String, f64>, percent: u8) -> [Vec<String>; 3] {
    let wanted = seconds.values().sum::<f64>() * f64::from(percent) / 100.0;
    let mut speakers: Vec<(String, f64)> = seconds.into_iter().collect();
    speakers.sort_by_cached_key(|(speaker, _)| Sha256::digest(speaker));
    let mut held_out = || {
        let (mut taken, mut room) = (Vec::new(), wanted);
        let mut left = speakers.len();
        speakers.retain(|(speaker, seconds)| {
            let fits = left > 1 && *seconds < 2.0 * room;
            if fits {
                taken.push(speaker.clone());
                (room, left) = (room - seconds, left - 1);
            }
            !fits
        });
        let smallest = (0..speakers.len()).min_by(|&a, &b| speakers[a].1.total_cmp(&speakers[b].1));
        if let Some(smallest) = smallest.filter(|_| taken.is_empty() && percent > 0 && left > 1) {
            taken.push(speakers.remove(smallest).0);
        }
        taken
    };
    let (test, dev) = (held_out(), held_out());
    [speakers.into_iter().map(|(speaker, _)| speaker).collect(), dev, test]
}

impl Export {
    fn is_speech(&self, clip: &Clip) -> bool {
        let units = self.guide.units(&clip.text);
        !units.is_empty() && !units.iter().any(|unit| unit.is_unclear())
    }

    pub(super) fn corpus(&self, db: &mut PgConnection, archive: &mut Archive) -> Result<()> {
        let mut seconds = BTreeMap::<String, f64>::new();
        self.each_clip(db, None, |clip| {
            if self.is_speech(&clip) {
                *seconds.entry(speaker_of(&clip).into()).or_default() +=
                    audio::seconds(clip.audio().length());
            }
            Ok(())
        })?;
        anyhow::ensure!(
            !seconds.is_empty(),
            crate::error::Error::invalid("No clip has such a text yet.")
        );
        let mut names = Names::default();
        let ids: BTreeMap<String, String> = seconds
            .keys()
            .map(|speaker| (speaker.clone(), names.claim(&self.alias("speaker", speaker, speaker))))
            .collect();
        let percent = self.options.held_out.unwrap_or(HELD_OUT_PERCENT).min(MOST_HELD_OUT_PERCENT);
        for (name, mut speakers) in SPLITS
            .into_iter()
            .zip(split(seconds, percent))
            .filter(|(_, speakers)| !speakers.is_empty())
        {
            // Kaldi wants its files sorted bytewise, by speaker and by utterance alike. The hyphen
            // after the speaker sorts before any character of a plain name.
            speakers.sort_by_key(|speaker| &ids[speaker]);
            let paths: Vec<String> = match self.options.format {
                Format::Nemo => vec![format!("{name}_manifest.json")],
                Format::Kaldi => ["wav.scp", "text", "utt2spk", "spk2utt"]
                    .map(|file| format!("{name}/{file}"))
                    .into(),
                Format::Lhotse => {
                    ["recordings", "supervisions"].map(|kind| format!("{kind}_{name}.jsonl")).into()
                }
                _ => vec![format!("{name}/metadata.jsonl")],
            };
            let (mut files, mut last_speaker) =
                (paths.iter().map(|_| Spool::new()).collect::<Result<Vec<_>>>()?, None);
            self.each_clip(db, Some(&speakers), |clip| {
                if !self.is_speech(&clip) {
                    return Ok(());
                }
                let speaker = &ids[speaker_of(&clip)];
                let id = format!("{speaker}-{:09}-{}", clip.id, plain_name(&clip.name));
                let path = format!("{name}/audio/{id}.wav");
                self.add_audio(archive, &path, &clip)?;
                let is_new_speaker = last_speaker.replace(speaker) != Some(speaker);
                let lines = match self.options.format {
                    Format::Kaldi => {
                        let text = clip.text.split_whitespace().collect::<Vec<_>>().join(" ");
                        let opening = if speakers.first().map(|first| &ids[first]) == Some(speaker)
                        {
                            ""
                        } else {
                            "\n"
                        };
                        let utterance = if is_new_speaker {
                            format!("{opening}{speaker} {id}")
                        } else {
                            format!(" {id}")
                        };
                        vec![
                            format!("{id} {}\n", archive.locate(&path)),
                            format!("{id} {text}\n"),
                            format!("{id} {speaker}\n"),
                            utterance,
                        ]
                    }
                    _ => self
                        .manifest_rows(&clip, &id, &path, archive)
                        .iter()
                        .map(|row| format!("{row}\n"))
                        .collect(),
                };
                files
                    .iter_mut()
                    .zip(lines)
                    .try_for_each(|(file, line)| Ok(file.file().write_all(line.as_bytes())?))
            })?;
            if let Some(spk2utt) = files.get_mut(3) {
                writeln!(spk2utt.file())?;
            }
            paths.iter().zip(files).try_for_each(|(path, file)| archive.add_spool(path, file))?;
        }
        Ok(())
    }

    /// A row for each manifest of the format.
    fn manifest_rows(&self, clip: &Clip, id: &str, path: &str, archive: &Archive) -> Vec<Value> {
        let (name, text, samples) = (&clip.name, &clip.text, clip.audio().length());
        let (duration, speaker) = (audio::seconds(samples), self.speaker(clip.speaker.as_deref()));
        match self.options.format {
            Format::Nemo => vec![
                json!({ "audio_filepath": path, "duration": duration, "text": text, "id": name, "speaker": speaker, "text_source": clip.source, "metadata": clip.metadata }),
            ],
            Format::Lhotse => {
                let source =
                    json!({ "type": "file", "channels": [0], "source": archive.locate(path) });
                // Lhotse takes an object among the custom fields for one of its own manifests.
                let flat = |(name, value): (&String, &Value)| {
                    (
                        name.clone(),
                        if value.is_object() { value.to_string().into() } else { value.clone() },
                    )
                };
                let custom: Value =
                    clip.metadata.as_object().into_iter().flatten().map(flat).collect();
                vec![
                    json!({ "id": id, "sources": [source], "sampling_rate": audio::RATE, "num_samples": samples, "duration": duration, "channel_ids": [0] }),
                    json!({ "id": name, "recording_id": id, "start": 0.0, "duration": duration, "channel": 0, "text": text, "language": self.guide.language, "speaker": speaker, "custom": custom }),
                ]
            }
            // Every split must have the same types, so nothing is null and the metadata is text.
            _ => {
                let file_name = path.split_once('/').map_or(path, |(_, inside)| inside);
                vec![
                    json!({ "file_name": file_name, "text": text, "id": name, "speaker": speaker.unwrap_or_default(), "text_source": clip.source, "metadata": clip.metadata.to_string() }),
                ]
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_speaker_is_in_one_split_and_the_shares_are_near_the_wanted() {
        let mut rng = fastrand::Rng::with_seed(6);
        for count in [1, 2, 3, 10, 200] {
            let seconds: BTreeMap<String, f64> =
                (0..count).map(|n| (n.to_string(), 1.0 + 99.0 * rng.f64())).collect();
            let splits = split(seconds.clone(), 10);
            let mut all = splits.concat();
            all.sort();
            assert!(all.iter().eq(seconds.keys()));
            assert_eq!(splits.iter().filter(|split| !split.is_empty()).count(), count.min(3));
            let share = splits[2].iter().map(|speaker| seconds[speaker]).sum::<f64>()
                / seconds.values().sum::<f64>();
            assert!(!splits[0].is_empty() && (count < 200 || (0.09..0.11).contains(&share)));
            assert_eq!(split(seconds, 0)[0].len(), count);
        }
    }
}
