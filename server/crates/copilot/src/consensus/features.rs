//! What the networks are told of each vote, of each choice and of the clip.

use std::collections::HashMap;
use std::ops::Range;

use transcript::consensus::{Choice, Network, Slot, entropy};

use crate::Hearing;
use crate::lexicon::Word;
use crate::network::Features;

pub const VOTE_WIDTH: usize = 24;
pub const CHOICE_WIDTH: usize = 63;
pub const PROSPECTS_WIDTH: usize = 27;
/// The most judgments in training. More than these share the same total weight.
const MOST_VOTES: usize = 7;
/// A longer difference from the recogniser is not a matter of where words divide.
const LONGEST_PHRASE: usize = 5;
/// The log likelihood, beside the recogniser's own words, of what was not heard at all.
const UNHEARD: f32 = -100.0;

/// A slot whose rows differ. Its last choice stands for all that no row has.
pub struct Contest {
    pub slot: usize,
    pub choices: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Written,
    /// Only recognisers have these three.
    CommonWord,
    RareWord,
    Silence,
    Unknown,
}

/// A network as numbers.
#[derive(Default)]
pub struct Case {
    pub contests: Vec<Contest>,
    pub votes: Vec<f32>,
    /// For each vote, the choice that it is for.
    pub ballots: Vec<u32>,
    pub choices: Vec<f32>,
    standings: Vec<Standing>,
    summary: Features,
}

/// A row's run of slots in which it differs from the recogniser.
#[derive(Clone, Copy, Default)]
struct Phrase {
    fit: f32,
    likeness: [f32; 2],
    words: usize,
}

struct Scene<'a> {
    network: &'a Network,
    hearing: &'a Hearing,
    words: Vec<Vec<Word>>,
    /// The rows that vote. The main recogniser speaks through the acoustic features instead.
    voters: Range<usize>,
    /// For each slot, and for the end: how many heard words come before it.
    heard_before: Vec<usize>,
    fits: HashMap<(Range<usize>, Vec<String>), f32>,
}

impl Scene<'_> {
    fn word(&self, slot: usize, row: usize) -> Option<&Word> {
        self.network.slots.get(slot)?.cells[row].map(|word| &self.words[row][word])
    }

    fn heard(&self, slots: Range<usize>) -> Range<usize> {
        self.heard_before[slots.start]..self.heard_before[slots.end]
    }

    fn share(&self, choice: &Choice) -> f32 {
        let votes = choice.rows.iter().filter(|row| self.voters.contains(row));
        votes.count() as f32 / self.voters.len().max(1) as f32
    }

    /// How much better than the recogniser's own words these fit the audio there, in nats.
    fn fit(&mut self, heard: Range<usize>, words: &[Word]) -> f32 {
        let hearing = self.hearing;
        let Some((evidence, pattern)) = hearing.pattern(heard.clone(), [true; 2], [&[], &[]])
        else {
            return 0.0;
        };
        let mut likelihood = |words: &[Word]| {
            let entry = self.fits.entry((heard.clone(), hearing.spell(words)));
            *entry.or_insert_with_key(|(_, words)| evidence.posteriors.likelihood(&pattern, words))
        };
        (likelihood(words) - likelihood(&hearing.words[heard.clone()])).max(UNHEARD)
    }

    fn phrases(&mut self, row: usize) -> Vec<Phrase> {
        let slots = &self.network.slots;
        let mut phrases = vec![Phrase { likeness: [1.0; 2], ..Phrase::default() }; slots.len()];
        if self.voters.start == 0 {
            return phrases;
        }
        let is_shared =
            |slot: &Slot| slot.cells[0].is_some() && slot.choice_of(0).rows.contains(&row);
        let mut end = 0;
        for run in slots.chunk_by(|a, b| is_shared(a) == is_shared(b)) {
            end += run.len();
            let range = end - run.len()..end;
            if is_shared(&run[0]) {
                continue;
            }
            let words: Vec<Word> =
                range.clone().filter_map(|slot| self.word(slot, row).cloned()).collect();
            let heard = self.heard(range.clone());
            let length = words.len().max(heard.len());
            let own = Word::joined(&self.hearing.words[heard.clone()]);
            phrases[range].fill(Phrase {
                likeness: Word::joined(&words).likeness(&own),
                fit: if length > LONGEST_PHRASE { UNHEARD } else { self.fit(heard, &words) },
                words: length,
            });
        }
        phrases
    }

    /// Signs of how careful this row's writer is.
    fn habits(&self, row: usize) -> Features {
        let (network, words) = (self.network, &self.words[row]);
        let own = &network.rows[row];
        let longest = self.words.iter().map(Vec::len).max().unwrap_or(0);
        let share = |count: usize| count as f32 / (words.len() + 2) as f32;
        let heard =
            |slot: &&Slot| slot.cells[row].is_some() && slot.choice_of(0).rows.contains(&row);
        let heard = network.slots.iter().filter(heard).count() * self.voters.start;
        let support = network.support(row, 0..network.slots.len());
        let mut habits = Features::default();
        habits.values([1.0, 4.0 * (own.trust - 0.8), support, share(heard)]);
        habits.odds([own.trust, support.min(0.98)]);
        habits.values([4.0 * share(words.iter().filter(|word| !word.is_known).count())]);
        habits.values([words.len() as f32 / longest.max(1) as f32]);
        habits.flags([own.text.contains(char::is_uppercase), own.text.contains([',', '.', '?'])]);
        habits
    }

    fn vote(&self, slot: usize, row: usize, features: &mut Features) {
        let slots = &self.network.slots;
        let support = |before: usize, after: usize| {
            let after = slot + 1..slots.len().min(slot + 1 + after);
            [slot.saturating_sub(before)..slot, after].map(|range| self.network.support(row, range))
        };
        // Someone who skips a stretch has said nothing about any one word of it.
        let skipped = |range: &mut dyn Iterator<Item = usize>| {
            let empty = range.take(12).take_while(|&n| slots[n].cells[row].is_none());
            empty.filter(|&n| self.share(slots[n].choice_of(row)) <= 0.6).count()
        };
        let cell = slots[slot].cells[row];
        let written = cell.map_or("", |word| {
            &self.network.rows[row].text[self.network.rows[row].words[word].span.clone()]
        });
        features.values(support(1, 1)).values(support(3, 3));
        features.counts([skipped(&mut (0..slot).rev()), skipped(&mut (slot + 1..slots.len()))]);
        features
            .flags([cell.is_none(), written.starts_with(char::is_uppercase) && cell != Some(0)]);
        features.flags([self.word(slot, row).is_some_and(|word| !word.is_known)]);
        features.counts([self.voters.len()]);
    }

    /// The shares of votes, in this slot and its neighbours, for a word that this row has in two
    /// parts; for two parts that it has as one word; and for its word one slot away.
    fn divisions(&self, slot: usize, row: usize) -> [f32; 3] {
        let slots = &self.network.slots;
        let near = slot.saturating_sub(1)..slots.len().min(slot + 2);
        let Some(index) = slots[slot].cells[row] else { return [0.0; 3] };
        let words = &self.words[row];
        let is_joined = |whole: &str, first: &Word, second: &Word| {
            whole.strip_prefix(&first.key) == Some(&second.key)
        };
        let pairs = words[index.saturating_sub(1)..words.len().min(index + 2)].windows(2);
        let (mut shares, each) = ([0.0; 3], 1.0 / self.words.len() as f32);
        for (n, other) in near.flat_map(|n| (0..self.words.len()).map(move |other| (n, other))) {
            let Some(at) = slots[n].cells[other].filter(|_| other != row) else { continue };
            let (theirs, next) = (&self.words[other][at], self.words[other].get(at + 1));
            let found = [
                pairs.clone().any(|pair| is_joined(&theirs.key, &pair[0], &pair[1])),
                next.is_some_and(|next| is_joined(&words[index].key, theirs, next)),
                n != slot && theirs.key == words[index].key,
            ];
            shares.iter_mut().zip(found).for_each(|(share, is)| *share += each * f32::from(is));
        }
        shares
    }

    /// What all of a slot's choices share.
    fn setting(&self, slot: usize) -> Features {
        let (slots, hearing) = (&self.network.slots, self.hearing);
        let heard = self.heard(slot..slot + 1);
        let leading = |n: usize| {
            let choices = slots.get(n).into_iter().flat_map(|slot| &slot.choices);
            choices.map(|choice| self.share(choice)).reduce(f32::max).unwrap_or(1.0)
        };
        let is_filled =
            |n: usize| slots.get(n).is_some_and(|slot| !slot.choices[slot.winner()].key.is_empty());
        let mut features = Features::default();
        features.flags([true, hearing.text().is_some(), hearing.evidence().is_some()]);
        features.flags([slot == 0, slot + 1 == slots.len(), !heard.is_empty()]);
        features.flags([is_filled(slot.wrapping_sub(1)), is_filled(slot + 1)]);
        features.counts([self.voters.len(), slots[slot].choices.len()]);
        features.values([1.0 / self.voters.len().max(1) as f32]);
        features.values([slot.wrapping_sub(1), slot, slot + 1].map(leading));
        features.odds([if self.voters.start > 0 { self.network.rows[0].trust } else { 0.5 }]);
        features.odds(if heard.is_empty() { [0.5; 3] } else { hearing.certainty(heard.start) });
        features.values([hearing.room(heard.clone()).min(1.5)]);
        let word = hearing.words[heard].first();
        features.values(word.map_or([0.0; 2], |word| [word.rarity, word.prior / 10.0]));
        features
    }

    fn choice(&mut self, slot: usize, choice: &Choice, features: &mut Features) {
        let (network, row) = (self.network, choice.rows[0]);
        let word = self.word(slot, row).cloned();
        let heard = self.heard(slot..slot + 1);
        let is_heard = self.voters.start > 0 && row == 0;
        features.flags([false, word.is_none(), is_heard, choice.rows.len() == 1 && is_heard]);
        features.values([self.share(choice), choice.probability]);
        features.counts([choice.rows.len() - usize::from(is_heard)]);
        features.nats(self.fit(heard.clone(), word.as_slice()));
        let Some(word) = word else { return };
        features.flags([
            word.is_known,
            word.is_name,
            word.key.contains('\''),
            word.key.ends_with('s'),
        ]);
        features.flags([
            word.key.ends_with("ed"),
            word.key == "the",
            word.key == "a",
            word.key == "and",
        ]);
        features.values([word.rarity, word.prior / 10.0]).counts([word.key.len()]);
        let own = self.hearing.words[heard].first();
        let likeness = own.map_or([0.0; 2], |own| word.likeness(own));
        features.values(likeness).flags([likeness[1] == 1.0]);
        // A misspelling is half a vote for the word that it resembles.
        let (mut near, mut contained, mut commoner) = ([0.0; 4], [0.0; 2], 0.0_f32);
        for rival in network.slots[slot].choices.iter().filter(|rival| rival.key != choice.key) {
            let Some(other) = self.word(slot, rival.rows[0]) else { continue };
            let ([letters, sound], share) = (word.likeness(other), self.share(rival));
            let gains =
                [letters, sound, letters.powi(3) * f32::from(!other.is_known), sound.powi(6)];
            near.iter_mut().zip(gains).for_each(|(total, gain)| *total += share * gain);
            contained[0] += share * f32::from(other.key.contains(&word.key));
            contained[1] += share * f32::from(word.key.contains(&other.key));
            commoner = commoner.max((other.prior - word.prior) * letters.max(sound) / 5.0);
        }
        features.values(near).values(contained).values([commoner]);
        features.values(self.divisions(slot, row));
        let is_same = |other: &&Word| other.key == word.key;
        let elsewhere = self.words[row].iter().filter(is_same).count() - 1;
        let repeats = [slot.wrapping_sub(1), slot + 1].map(|n| self.word(n, row));
        features.flags([elsewhere > 0, repeats.iter().flatten().any(is_same)]);
    }
}

impl Case {
    pub fn new(network: &Network, hearing: &Hearing) -> Self {
        let voters = usize::from(hearing.text().is_some())..network.rows.len();
        let mut heard_before = vec![0];
        for slot in &network.slots {
            let is_heard = voters.start > 0 && slot.cells[0].is_some();
            heard_before.push(heard_before[heard_before.len() - 1] + usize::from(is_heard));
        }
        let words = network.rows.iter().map(|row| Word::of(&row.words)).collect();
        let fits = HashMap::new();
        let mut scene =
            Scene { network, hearing, words, voters: voters.clone(), heard_before, fits };
        let voters: Vec<_> = voters.map(|row| (scene.habits(row), scene.phrases(row))).collect();
        let scale = (MOST_VOTES as f32 / voters.len() as f32).min(1.0);

        let mut case = Self::default();
        for (n, slot) in network.slots.iter().enumerate() {
            if slot.choices.len() < 2 || network.has_markup(slot) {
                continue;
            }
            let (setting, first) = (scene.setting(n), case.standings.len());
            for choice in &slot.choices {
                let mut best: Option<Phrase> = None;
                for &row in &choice.rows {
                    let Some(voter) = row.checked_sub(scene.voters.start) else { continue };
                    let (mut vote, phrase) = (voters[voter].0.clone(), voters[voter].1[n]);
                    scene.vote(n, row, &mut vote);
                    vote.values([(phrase.fit / 10.0).tanh()]).values(phrase.likeness);
                    vote.counts([phrase.words]);
                    case.votes.extend(vote.0.iter().map(|value| value * scale));
                    case.ballots.push(case.standings.len() as u32);
                    best = best.filter(|best| best.fit >= phrase.fit).or(Some(phrase));
                }
                let (mut features, best) = (setting.clone(), best.unwrap_or_default());
                features.nats(best.fit).values(best.likeness).counts([best.words]);
                scene.choice(n, choice, &mut features);
                let standing = match scene.word(n, choice.rows[0]) {
                    _ if choice.people > 0 => Standing::Written,
                    Some(word) if word.rarity <= 0.35 => Standing::CommonWord,
                    Some(_) => Standing::RareWord,
                    None => Standing::Silence,
                };
                case.push(features, standing);
            }
            let mut unknown = setting;
            // It has no phrase, and sets the flag that every real choice begins by clearing.
            unknown.values([0.0; 6]).flags([true]);
            case.push(unknown, Standing::Unknown);
            case.contests.push(Contest { slot: n, choices: first..case.standings.len() });
        }
        let supports = network.people().map(|row| network.support(row, 0..network.slots.len()));
        let judgments = network.people().count();
        case.summary.flags([true, hearing.text().is_some(), hearing.evidence().is_some()]);
        case.summary
            .flags([judgments == 1, judgments == 2])
            .values([judgments.min(7) as f32 / 4.0]);
        case.summary.counts([network.slots.len(), case.contests.len()]);
        case.summary.values([supports.clone().sum::<f32>() / judgments.max(1) as f32]);
        case.summary.values([supports.fold(0.0, f32::max)]).odds([hearing.mean_certainty()]);
        case
    }

    fn push(&mut self, mut features: Features, standing: Standing) {
        debug_assert!(features.0.len() <= CHOICE_WIDTH, "{}", features.0.len());
        features.0.resize(CHOICE_WIDTH, 0.0);
        self.choices.extend(features.0);
        self.standings.push(standing);
    }

    /// Among the contest's choices that people made, the likeliest.
    pub fn winner(&self, contest: &Contest, probabilities: &[f32]) -> Option<usize> {
        let written = contest.choices.clone().filter(|&n| self.standings[n] == Standing::Written);
        written.max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b]))
    }

    /// Where the doubt lies. Another judge may well write a common word that only the recogniser
    /// has so far, and will hardly spell a rare name.
    pub fn prospects(&self, probabilities: &[f32]) -> Vec<f32> {
        let (mut doubts, mut bits, mut close_calls) = ([0.0_f32; 5], 0.0, 0.0);
        let mut lonely = 0.0;
        for contest in &self.contests {
            let winner = self.winner(contest, probabilities);
            for n in contest.choices.clone().filter(|&n| Some(n) != winner) {
                doubts[self.standings[n] as usize] += probabilities[n];
                if self.standings[n] == Standing::CommonWord && contest.choices.len() <= 3 {
                    lonely += probabilities[n];
                }
            }
            bits += entropy(probabilities[contest.choices.clone()].iter().copied());
            close_calls += winner.map_or(0.0, |n| probabilities[n] * (1.0 - probabilities[n]));
        }
        let mut features = self.summary.clone();
        for amount in doubts.into_iter().chain([bits, close_calls, lonely]) {
            features.values([(2.0 * amount).tanh(), amount.ln_1p()]);
        }
        features.0
    }
}
