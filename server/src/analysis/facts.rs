//! Turns a clip's submissions into the facts that totals and searches are made of.

use std::collections::{BTreeMap, HashMap};

use copilot::material::{Cause, Speech, missed_names};
use transcript::guide::Guide;
use transcript::log::Event;
use transcript::score::{Count, Counts, Hits};

use super::scoring::Scored;
use crate::store::analysis::facts::Fact;
use crate::store::analysis::search::SLIP_STAGES;
use crate::store::analysis::work::{Work, WorkedClip};
use crate::store::analysis::{Basis, Kind};

/// A longer confusion is unlikely to come again.
const SLIP_WORDS: usize = 3;
const SLIP_BYTES: usize = 200;
/// A reference is in doubt if two or more people are scored against it, and each has this many
/// errors and this rate.
pub const DOUBTFUL: (i64, f64) = (3, 0.3);

/// What submissions can be searched for: its name in a URL, its title, and the count that shows it.
pub const TAGS: &[(&str, &str, Count)] = &[
    ("errors", "Errors in the final text", Count::ERRORS[3]),
    ("improved", "Fewer errors after help", Count::IMPROVED),
    ("worsened", "More errors after help", Count::WORSENED),
    ("right", "Right before help", Count::RIGHT),
    ("spoiled", "Right before help, wrong after", Count::SPOILED),
    ("highlighted", "Highlights shown", Count::HIGHLIGHTS_SHOWN),
    ("filled", "Fills offered", Count::FILLS_OFFERED),
];

pub fn cause_tag(cause: Cause) -> String {
    format!("{cause:?}").to_lowercase()
}

pub fn trial_tag(trial: i64) -> String {
    format!("trial-{trial}")
}

/// What a clip's reference says of it.
pub struct Said {
    pub words: String,
    /// Only in English.
    pub speech: Option<Speech>,
    pub is_doubtful: bool,
}

/// `logs` has the edit log of each submission whose highlights are to be judged. The facts have no
/// cohorts yet.
pub fn of(
    clip: &WorkedClip,
    logs: &HashMap<i64, Vec<Event>>,
    guide: &Guide,
) -> (Vec<Fact>, Option<Said>) {
    let facts: Vec<Fact> = clip
        .work
        .iter()
        .map(|work| fact(clip, work, logs.get(&work.submission_id), guide))
        .collect();
    let said = clip.reference.as_ref().map(|reference| {
        let judged = facts.iter().filter(|fact| fact.basis != Basis::Unscored);
        let mut judged = judged.filter(|fact| fact.kind != Kind::Rework).map(|fact| &fact.counts);
        let is_far = |counts: &Counts| {
            let errors = counts[Count::ERRORS[3]];
            errors >= DOUBTFUL.0 && errors as f64 >= DOUBTFUL.1 * counts[Count::WORDS] as f64
        };
        let words: Vec<String> = guide.units(&reference.text).into_iter().map(|u| u.text).collect();
        Said {
            words: words.join(" "),
            speech: guide.is_english().then(|| Speech::of(&reference.text)),
            is_doubtful: judged.clone().count() > 1 && judged.all(is_far),
        }
    });
    (facts, said)
}

fn fact(clip: &WorkedClip, work: &Work, log: Option<&Vec<Event>>, guide: &Guide) -> Fact {
    let mut fact = Fact {
        submission_id: work.submission_id,
        clip_id: clip.id,
        annotator_id: work.annotator_id,
        trial_id: work.trial_id,
        day: work.day,
        kind: work.kind,
        basis: Basis::Unscored,
        cohorts: Vec::new(),
        tags: work.trial_id.map(trial_tag).into_iter().collect(),
        slips: Vec::new(),
        counts: Counts::default(),
        causes: Vec::new(),
    };
    fact.counts[Count::ACTIVE_MS] = work.active_ms;
    // A clip's audio counts once, however often it is reworked.
    if work.kind != Kind::Rework {
        fact.counts[Count::AUDIO_MS] = clip.frames * 1000 / i64::from(audio::RATE);
    }
    let help = [
        Count::HIGHLIGHTS_SHOWN,
        Count::HIGHLIGHTS_TAKEN,
        Count::HIGHLIGHTS_DISMISSED,
        Count::FILLS_OFFERED,
        Count::FILLS_ACCEPTED,
    ];
    for (count, &value) in help.into_iter().zip(&work.help) {
        fact.counts[count] = value.into();
    }

    if let Some(scored) = clip.score(work, guide) {
        fact.basis = scored.basis;
        fact.counts.set_stages(scored.errors());
        if work.kind.has_raw() {
            // The log goes on with any rework.
            let log = log.map_or(&[][..], Vec::as_slice);
            let own = log.iter().take_while(|event| event.at <= work.active_ms as u64).count();
            let hits = Hits::of(&log[..own], &work.texts[0], &scored.stages[0]);
            fact.counts.set_hits(hits.unwrap_or_default());
        }
        add_mistakes(&mut fact, clip, &scored, guide);
    }
    let tags = TAGS.iter().filter(|(.., count)| fact.counts[*count] > 0);
    fact.tags.extend(tags.map(|(tag, ..)| tag.to_string()));
    fact
}

fn add_mistakes(fact: &mut Fact, clip: &WorkedClip, scored: &Scored, guide: &Guide) {
    let stages = fact.kind.stages();
    let mut errors = [[0; 4]; Cause::ALL.len()];
    // For each slip, a bit for the first stage and one for the final.
    let mut slips: BTreeMap<String, usize> = BTreeMap::new();
    for stage in stages.clone() {
        let comparison = &scored.stages[stage];
        let bits = usize::from(stage == stages.start) | usize::from(stage == 3) << 1;
        for mistake in comparison.mistakes() {
            errors[clip.cause(&mistake, guide) as usize][stage] += mistake.errors as i32;
            if bits > 0 {
                let confusion = format!("{}\t{}", mistake.wanted, mistake.typed);
                let confusion = (mistake.errors <= SLIP_WORDS).then_some(confusion);
                for slip in missed_names(&mistake, comparison, guide).into_iter().chain(confusion) {
                    *slips.entry(slip).or_default() |= bits;
                }
            }
        }
    }
    let present = Cause::ALL.into_iter().filter(|&cause| errors[cause as usize] != [0; 4]);
    fact.tags.extend(present.map(cause_tag));
    fact.causes = errors.concat();
    fact.slips = (slips.into_iter().filter(|(slip, _)| slip.len() <= SLIP_BYTES))
        .map(|(slip, bits)| format!("{}{slip}", SLIP_STAGES[bits - 1]))
        .collect();
}
