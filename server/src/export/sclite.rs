//! sclite's trn, stm and ctm. They hold the words as htec scores them, so no tag or bracket of the
//! text can pass for sclite's own syntax.

use std::io::Write;

use anyhow::Result;
use sqlx::PgConnection;
use transcript::score::Reference;

use super::{Export, Format, Names, plain_name};
use crate::store::exports::Clip;

impl Export {
    /// Each place of the text, with its wordings.
    fn places(&self, clip: &Clip) -> Vec<Vec<String>> {
        let scored = |wording: &String| {
            let words = self.guide.words(wording).into_iter().filter(|word| !word.is_unclear());
            words.map(|word| word.text).collect::<Vec<_>>().join(" ")
        };
        let reference = Reference::stored(&clip.text, clip.alternatives.as_deref());
        let places =
            reference.wordings().map(|wordings| wordings.iter().map(scored).collect::<Vec<_>>());
        places.filter(|wordings| wordings.iter().any(|wording| !wording.is_empty())).collect()
    }

    pub(super) fn sclite(&self, db: &mut PgConnection, file: &mut dyn Write) -> Result<()> {
        let (mut names, mut recording) = (Names::default(), (String::new(), String::new()));
        self.each_clip(db, None, |clip| {
            if recording.0 != clip.recording_hash {
                recording = (clip.recording_hash.clone(), names.claim(&clip.recording_stem()));
            }
            let (name, channel) =
                (&recording.1, char::from(b'A' + clip.channel.unwrap_or(0) as u8));
            let speaker = self
                .speaker(clip.speaker.as_deref())
                .map_or(name.clone(), |speaker| plain_name(&speaker));
            let (places, seconds) = (self.places(&clip), clip.seconds());
            let written = |wordings: &Vec<String>| match &wordings[..] {
                [only] => only.clone(),
                all => format!(
                    "{{ {} }}",
                    all.iter()
                        .map(|one| if one.is_empty() { "@" } else { one })
                        .collect::<Vec<_>>()
                        .join(" / ")
                ),
            };
            let text = places.iter().map(written).collect::<Vec<_>>().join(" ");
            match self.options.format {
                Format::Trn => {
                    writeln!(file, "{text} ({speaker}-{:09}-{})", clip.id, plain_name(&clip.name))?
                }
                Format::Stm => writeln!(
                    file,
                    "{name} {channel} {speaker} {:.3} {:.3} {text}",
                    seconds.start, seconds.end
                )?,
                _ => self.ctm(file, &format!("{name} {channel}"), &clip, &places)?,
            }
            Ok(())
        })
    }

    /// Alternatives share the time of the first that has words.
    fn ctm(
        &self,
        file: &mut dyn Write,
        source: &str,
        clip: &Clip,
        places: &[Vec<String>],
    ) -> Result<()> {
        let timed: Vec<&str> = places
            .iter()
            .filter_map(|wordings| wordings.iter().find(|one| !one.is_empty()))
            .map(String::as_str)
            .collect();
        let (words, mut done) = (self.words(clip, &timed.join(" "))?, 0);
        for (wordings, timed) in places.iter().zip(timed) {
            let own =
                &words[done.min(words.len())..words.len().min(done + timed.split(' ').count())];
            done += own.len();
            let (Some(first), Some(last)) = (own.first(), own.last()) else { continue };
            for (n, wording) in wordings.iter().enumerate() {
                if wordings.len() > 1 {
                    writeln!(
                        file,
                        "{source} * * {}",
                        if n == 0 { "<ALT_BEGIN>" } else { "<ALT>" }
                    )?;
                }
                let each = (last.1.end - first.1.start) / wording.split(' ').count() as f64;
                for (n, word) in wording.split(' ').enumerate() {
                    let (start, length) = match own.get(n).filter(|_| wording == timed) {
                        Some((_, seconds)) => (seconds.start, seconds.end - seconds.start),
                        None => (first.1.start + each * n as f64, each),
                    };
                    writeln!(
                        file,
                        "{source} {start:.3} {length:.3} {}",
                        if word.is_empty() { "@" } else { word }
                    )?;
                }
            }
            if wordings.len() > 1 {
                writeln!(file, "{source} * * <ALT_END>")?;
            }
        }
        Ok(())
    }
}
