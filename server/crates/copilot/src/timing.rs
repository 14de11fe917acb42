//! When each typed word is said.

use std::ops::Range;

use recognizer::Evidence;
use recognizer::nn::consecutive;
use transcript::align::{Openings, Step, align_similar};
use transcript::spoken::{Speech, Spoken, speech};
use transcript::token::{Kind, fold, tokens};

/// A spike marks an instant of its sound. In running speech the word may have begun a frame and
/// this many seconds earlier.
const ONSET_SECONDS: f32 = 0.06;
/// How far a word may reach into a pause before its first spike, and after its last.
const PAUSE_SECONDS: [f32; 2] = [0.22, 0.35];

#[derive(Clone, Debug, PartialEq)]
pub struct TimedWord {
    /// In bytes.
    pub span: Range<usize>,
    /// From the start of the clip.
    pub seconds: Range<f32>,
}

/// A time for each word token of a text, which may be wrong in places or only begun.
///
/// Times are wide enough to play the whole word, so neighbours overlap a little. Starts and ends
/// never run backwards.
pub fn word_times(text: &str, evidence: &Evidence) -> Vec<TimedWord> {
    let heard = every_word(&evidence.text(), &[]).words;
    let typed = every_word(text, &heard);
    let clock = Clock::new(evidence);
    let (mut times, mut heard_bytes) = (Vec::new(), 0);
    for run in lined_up(&typed, &heard).chunk_by(|a, b| a.is_match() == b.is_match()) {
        let is_paired = run.iter().all(|step| step.typed().and(step.other()).is_some());
        for steps in run.chunks(if is_paired { 1 } else { run.len() }) {
            let lengths = steps.iter().filter_map(|step| step.typed());
            let shares = consecutive(lengths.map(|word| typed.words[word].text.len()));
            let letters = shares.last().map_or(0, |share| share.end);
            let bytes = heard_for(steps, letters, &heard).unwrap_or(heard_bytes..heard_bytes);
            times.extend(shares.into_iter().map(|share| clock.share(&bytes, share, letters)));
            heard_bytes = steps
                .iter()
                .rev()
                .find_map(|step| step.other())
                .map_or(heard_bytes, |word| heard[word].span.end);
        }
    }
    let mut last = 0.0..0.0;
    let time = |span: Range<usize>| {
        let own = &times[within(&typed.words, &span)];
        last = own[0].start.max(last.start)..own[own.len() - 1].end.max(last.end);
        TimedWord { span, seconds: last.clone() }
    };
    word_spans(text).map(time).collect()
}

fn word_spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    tokens(text).into_iter().filter(|token| token.kind == Kind::Word).map(|token| token.span)
}

/// The words that were read from some part of `span`.
pub(crate) fn within(words: &[Spoken], span: &Range<usize>) -> Range<usize> {
    words.partition_point(|word| word.span.end <= span.start)
        ..words.partition_point(|word| word.span.start < span.end)
}

/// The spoken words, with the hesitations and cut-off words that comparisons leave out. In another
/// language those are real words, as "er" and "um" are in German.
pub(crate) fn every_word(text: &str, heard: &[Spoken]) -> Speech {
    let Speech { mut words, mut holes } = speech(text, heard);
    let left_out: Vec<Spoken> = word_spans(text)
        .filter(|span| within(&words, span).is_empty())
        .map(|span| Spoken::new(&fold(&text[span.clone()]), span))
        .collect();
    words.extend(left_out);
    words.sort_by_key(|word| word.span.start);
    holes.iter_mut().for_each(|hole| hole.place = within(&words, &hole.span).start);
    Speech { words, holes }
}

/// The text may stop anywhere, unless it skips ahead to the last word heard.
fn lined_up(typed: &Speech, heard: &[Spoken]) -> Vec<Step> {
    let align = |end| {
        let gaps = typed.holes.iter().map(|hole| hole.place).collect();
        align_similar(&typed.words, heard, &Openings { gaps, end })
    };
    let steps = align(true);
    let is_adrift =
        steps.iter().rfind(|step| step.typed().is_some()).is_some_and(|step| !step.is_match());
    let ends_alike = typed.words.last().zip(heard.last()).is_some_and(|(a, b)| a.key == b.key);
    if is_adrift && ends_alike { align(false) } else { steps }
}

/// The bytes of heard text that stand for the typed `letters` of these steps. Heard words at either
/// end that the letters have no need of were skipped, or are yet to be typed.
fn heard_for(mut steps: &[Step], letters: usize, heard: &[Spoken]) -> Option<Range<usize>> {
    let length = |step: &Step| step.other().map_or(0, |word| heard[word].text.len());
    let mut left: usize = steps.iter().map(length).sum();
    let mut is_spare = |step: &Step| {
        // Spellings of one sound differ in length, so three quarters will do.
        let is_spare = step.typed().is_none() && 4 * (left - length(step)) >= 3 * letters;
        left -= if is_spare { length(step) } else { 0 };
        is_spare
    };
    steps = &steps[..steps.len() - steps.iter().rev().take_while(|step| is_spare(step)).count()];
    steps = &steps[steps.iter().take_while(|step| is_spare(step)).count()..];
    let mut words = steps.iter().filter_map(|step| step.other()).map(|word| &heard[word].span);
    let first = words.next()?;
    Some(first.start..words.next_back().unwrap_or(first).end)
}

/// Turns bytes of the recogniser's text into seconds.
struct Clock {
    /// When each byte was emitted. A space goes with the word after it.
    spikes: Vec<f32>,
    frame: f32,
    duration: f32,
}

impl Clock {
    fn new(evidence: &Evidence) -> Self {
        let frame = evidence.posteriors.frame_seconds;
        let spikes =
            evidence.words.iter().flat_map(|word| word.spikes[..1].iter().chain(&word.spikes));
        Self {
            spikes: spikes.skip(1).map(|&spike| spike as f32 * frame).collect(),
            frame,
            duration: evidence.posteriors.len() as f32 * frame,
        }
    }

    /// The time of a part of `bytes`, given as a `share` of `whole`. With no bytes, it is that share
    /// of the pause where they would stand.
    fn share(&self, bytes: &Range<usize>, share: Range<usize>, whole: usize) -> Range<f32> {
        let (onset, [lead, tail]) = (self.frame + ONSET_SECONDS, PAUSE_SECONDS);
        let end_before =
            |byte: usize| byte.checked_sub(1).map_or(0.0, |byte| self.spikes[byte] + self.frame);
        let start_of = |byte: usize| self.spikes.get(byte).copied().unwrap_or(self.duration);
        let (start, end) = if bytes.is_empty() {
            let (from, to) = (end_before(bytes.start), start_of(bytes.start));
            let at = |part: usize| from + (to - from).max(0.0) * part as f32 / whole as f32;
            (at(share.start) - onset, at(share.end) + self.frame)
        } else {
            let first = bytes.start + bytes.len() * share.start / whole;
            let after = bytes.start + (bytes.len() * share.end).div_ceil(whole);
            (
                end_before(first).clamp(start_of(first) - lead.max(onset), start_of(first) - onset),
                (start_of(after) + self.frame / 2.0)
                    .clamp(end_before(after), end_before(after) + tail),
            )
        };
        start.max(0.0)..end.min(self.duration)
    }
}

#[cfg(test)]
mod tests {
    use recognizer::Posteriors;

    use super::*;

    /// Each word is one piece, and takes five frames: 0.4 seconds. A hyphen joins two pieces.
    fn evidence(heard: &str) -> Evidence {
        let heard: String = heard.split_whitespace().flat_map(|word| ["- ", word]).collect();
        let frames = |piece| [vec![], vec![], vec![(piece, 0.99)], vec![], vec![]];
        let frames: Vec<Vec<_>> = heard.split('-').skip(1).flat_map(frames).collect();
        Evidence::new(Posteriors::from_frames(
            &frames.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        ))
    }

    /// Each typed word with the numbers of the spikes that it covers.
    fn covered(text: &str, heard: &str) -> String {
        let spikes = |word: TimedWord| {
            let own = (0..20).filter(|&n| word.seconds.contains(&(0.4 * n as f32 + 0.22)));
            format!(
                "{}{}",
                &text[word.span.clone()],
                own.map(|n| n.to_string()).collect::<String>()
            )
        };
        word_times(text, &evidence(heard)).into_iter().map(spikes).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn words_find_their_sound_whatever_was_typed() {
        for (text, heard, expected) in [
            ("Um, pay $20 [noise] now!", "um pay twenty dollars now", "Um0 pay1 2023 now4"),
            ("the dug", "the dog saw the dug hole", "the0 dug1"),
            ("the dishwasher", "the dish washer is on", "the0 dishwasher12"),
            ("the dish washer is", "the dish-washer is on", "the0 dish1 washer2 is3"),
            (
                "one more kitchin light",
                "one more of those kitchen light",
                "one0 more1 kitchin4 light5",
            ),
            ("one ? five six", "one two three four five six", "one0 five4 six5"),
            ("one five", "one two three four five", "one0 five4"),
            ("Er geht um 8", "er geht um acht", "Er0 geht1 um2 83"),
            ("你好，世界。", "你-好-世-界", "你好01 世界23"),
        ] {
            assert_eq!(covered(text, heard), expected);
        }
        let [call, unheard, now] = &word_times("call him now", &evidence("call now"))[..] else {
            panic!("there are three words")
        };
        assert!(
            call.seconds.start < unheard.seconds.start && unheard.seconds.end < now.seconds.end
        );
        assert!(unheard.seconds.start < 0.24 && 0.56 < unheard.seconds.end, "{unheard:?}");
    }

    #[test]
    fn every_word_of_any_text_gets_a_time_in_order() {
        let parts = [
            "a", "to", "day", "um", "é", "日本", "$", "25", "%", "tr-", " ?", "[x]", ".", " ", " ",
            " ",
        ];
        let mut rng = fastrand::Rng::with_seed(9);
        for _ in 0..2000 {
            let mut text =
                || (0..rng.usize(..14)).map(|_| *rng.choice(&parts).unwrap()).collect::<String>();
            let (text, evidence) = (text(), evidence(&text().replace('-', "")));
            let times = word_times(&text, &evidence);
            let duration = evidence.posteriors.len() as f32 * 0.08;
            assert!(times.iter().map(|word| word.span.clone()).eq(word_spans(&text)));
            assert!(times.is_sorted_by_key(|word| word.seconds.start), "{text}");
            assert!(times.is_sorted_by_key(|word| word.seconds.end), "{text}");
            for TimedWord { seconds, .. } in times {
                assert!(0.0 <= seconds.start && seconds.end <= duration, "{text}");
                assert!(seconds.start < seconds.end || duration == 0.0, "{text}");
            }
        }
    }
}
