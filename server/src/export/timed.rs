//! Formats with a file a recording and a time for each word: subtitles and Praat's TextGrid.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;

use anyhow::Result;
use copilot::timing::word_times;
use recognizer::Evidence;
use sqlx::PgConnection;
use transcript::token::{Kind, tokens};

use super::archive::Archive;
use super::{Export, Format, Names};
use crate::formats::subtitles::{Cue, Dialect};
use crate::store::exports::Clip;

/// Two lines of a subtitle, and the longest that one usually stays.
const CUE_CHARACTERS: usize = 84;
const CUE_SECONDS: f64 = 7.0;
const SHORTEST_WORD_SECONDS: f64 = 0.01;

/// Its bytes in the text, and its seconds in the recording.
pub type Word = (Range<usize>, Range<f64>);

impl Export {
    /// Each word of `text`, one after the other. Without evidence they share the clip by their place in the text.
    pub(super) fn words(&self, clip: &Clip, text: &str) -> Result<Vec<Word>> {
        let stored = clip
            .recognizer
            .as_ref()
            .map(|name| self.runtime.block_on(self.objects.evidence(name, &clip.audio().key())));
        let Range { start, end } = clip.seconds();
        let mut words: Vec<Word> = match stored.transpose()?.flatten() {
            Some(posteriors) => {
                let timed = word_times(&self.guide.for_models(text), &Evidence::new(posteriors));
                timed
                    .into_iter()
                    .map(|word| {
                        (
                            word.span,
                            start + f64::from(word.seconds.start)
                                ..start + f64::from(word.seconds.end),
                        )
                    })
                    .collect()
            }
            None => {
                let spans: Vec<_> = tokens(text)
                    .into_iter()
                    .filter(|token| token.kind == Kind::Word)
                    .map(|token| token.span)
                    .collect();
                let (first, last) = (
                    spans.first().map_or(0, |span| span.start),
                    spans.last().map_or(0, |span| span.end),
                );
                let time = |byte: usize| {
                    start + (end - start) * (byte - first) as f64 / (last - first) as f64
                };
                spans
                    .into_iter()
                    .map(|span| (span.clone(), time(span.start)..time(span.end)))
                    .collect()
            }
        };
        // Times made for listening overlap, and a word that was not heard may have none.
        let (count, mut reached) = (words.len(), start);
        let least = SHORTEST_WORD_SECONDS.min((end - start) / count as f64);
        for n in 0..count {
            let latest = end - least * (count - n - 1) as f64;
            let from = words[n].1.start.min(latest - least).max(reached);
            reached = words[n]
                .1
                .end
                .min(words.get(n + 1).map_or(end, |next| next.1.start))
                .min(latest)
                .max(from + least);
            words[n].1 = from..reached;
        }
        Ok(words)
    }

    pub(super) fn timed(&self, db: &mut PgConnection, archive: &mut Archive) -> Result<()> {
        let (mut names, mut recording) = (Names::default(), Vec::<(Clip, Vec<Word>)>::new());
        let mut write = |clips: &mut Vec<(Clip, Vec<Word>)>| {
            clips.sort_by_key(|(clip, _)| clip.start_frame);
            let Some(name) = clips.first().map(|(clip, _)| names.claim(&clip.recording_stem()))
            else {
                return Ok(());
            };
            let subtitles = |dialect: Dialect, file: &mut dyn Write| {
                let mut all: Vec<Cue> =
                    clips.iter().flat_map(|(clip, words)| cues(clip, words)).collect();
                all.sort_by(|a, b| a.seconds.start.total_cmp(&b.seconds.start));
                Ok(dialect.write(file, &all)?)
            };
            match self.options.format {
                Format::Srt => {
                    archive.add(&format!("{name}.srt"), |file| subtitles(Dialect::Srt, file))
                }
                Format::Vtt => {
                    archive.add(&format!("{name}.vtt"), |file| subtitles(Dialect::WebVtt, file))
                }
                _ => archive.add(&format!("{name}.TextGrid"), |file| text_grid(file, clips)),
            }
        };
        self.each_clip(db, None, |mut clip| {
            if recording.last().is_some_and(|(last, _)| last.recording_hash != clip.recording_hash)
            {
                write(&mut std::mem::take(&mut recording))?;
            }
            clip.speaker = self.speaker(clip.speaker.as_deref());
            let words = self.words(&clip, &clip.text)?;
            recording.extend((!clip.text.trim().is_empty()).then_some((clip, words)));
            Ok(())
        })?;
        write(&mut recording)
    }
}

/// A clip that fits in one cue keeps its own bounds; a longer one is parted between words.
fn cues<'a>(clip: &'a Clip, words: &[Word]) -> Vec<Cue<'a>> {
    let (text, speaker) = (&clip.text, clip.speaker.as_deref());
    let mut cues = vec![Cue { seconds: clip.seconds(), speaker, words: Vec::new() }];
    let (mut done, mut length, mut since) = (0, 0, words.first().map_or(0.0, |word| word.1.start));
    let mut pending = clip.seconds().start;
    for (span, seconds) in words {
        // A piece starts after white space, so that opening quotes and hyphenated words stay together.
        let space = text[done..span.start].char_indices().rfind(|(_, c)| c.is_whitespace());
        let Some(start) = space.map(|(at, c)| done + at + c.len_utf8()) else { continue };
        let (piece, cue) = (&text[done..start], cues.last_mut().expect("there is always a cue"));
        cue.words.push((pending, piece));
        length += piece.chars().count();
        let ends_sentence = piece.trim_end().ends_with(['.', '?', '!'])
            && length > CUE_CHARACTERS / 2
            && text.len() - start > CUE_CHARACTERS / 4;
        if ends_sentence
            || length + text[span.clone()].chars().count() > CUE_CHARACTERS
            || seconds.end - since > CUE_SECONDS
        {
            cue.seconds.end = seconds.start;
            cues.push(Cue {
                seconds: seconds.start..clip.seconds().end,
                speaker,
                words: Vec::new(),
            });
            (length, since) = (0, seconds.start);
        }
        (done, pending) = (start, seconds.start);
    }
    cues.last_mut().expect("there is always a cue").words.push((pending, &text[done..]));
    cues
}

/// A tier of utterances and one of words for each speaker, and more where one overlaps themselves.
fn text_grid(file: &mut dyn Write, clips: &[(Clip, Vec<Word>)]) -> Result<()> {
    let mut tiers = BTreeMap::<(&str, usize), [Vec<(Range<f64>, &str)>; 2]>::new();
    for (clip, words) in clips {
        let speaker = clip.speaker.as_deref().unwrap_or("speech");
        let is_free = |layer: &usize| {
            tiers
                .get(&(speaker, *layer))
                .and_then(|[all, _]| all.last())
                .is_none_or(|(last, _)| last.end <= clip.seconds().start)
        };
        let layer = (1..).find(is_free).unwrap_or_default();
        let [utterances, all_words] = tiers.entry((speaker, layer)).or_default();
        utterances.push((clip.seconds(), &clip.text));
        all_words.extend(
            words.iter().map(|(span, seconds)| (seconds.clone(), &clip.text[span.clone()])),
        );
    }
    let length =
        clips.first().map_or(0.0, |(clip, _)| audio::seconds(clip.recording_frames as u64));
    let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
    write!(
        file,
        "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\nxmin = 0\nxmax = {length:.7}\ntiers? <exists>\nsize = {}\nitem []:\n",
        2 * tiers.len()
    )?;
    let named = tiers.into_iter().flat_map(|((speaker, layer), both)| {
        let name = if layer > 1 { format!("{speaker} {layer}") } else { speaker.into() };
        [name.clone(), format!("{name} - words")].into_iter().zip(both)
    });
    for (number, (name, labelled)) in (1..).zip(named) {
        // Praat's intervals cover the whole tier.
        let (mut intervals, mut reached) = (Vec::new(), 0.0);
        for (seconds, label) in labelled.into_iter().chain([(length..length, "")]) {
            for (end, label) in [(seconds.start, ""), (seconds.end, label)] {
                if end - reached > 1e-6 {
                    intervals.push((std::mem::replace(&mut reached, end), end, label));
                }
            }
        }
        write!(
            file,
            "    item [{number}]:\n        class = \"IntervalTier\"\n        name = {}\n",
            quoted(&name)
        )?;
        write!(
            file,
            "        xmin = 0\n        xmax = {length:.7}\n        intervals: size = {}\n",
            intervals.len()
        )?;
        for (number, (start, end, label)) in (1..).zip(intervals) {
            write!(
                file,
                "        intervals [{number}]:\n            xmin = {start:.7}\n            xmax = {end:.7}\n            text = {}\n",
                quoted(label)
            )?;
        }
    }
    Ok(())
}
