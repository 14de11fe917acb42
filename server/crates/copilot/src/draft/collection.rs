//! A collection of text from the domain, and how well a draft's words fit in with it.

use std::collections::HashMap;

use transcript::token::words;

/// Documents are compared with a draft in passages of this many words.
const PASSAGE_WORDS: usize = 100;
/// A word with this share of all words, and this count, says nothing of the subject. Counting finds
/// such words in any language.
const FUNCTION_WORD_SHARE: f32 = 0.001;
const FUNCTION_WORD_LEAST_COUNT: usize = 20;
/// A long draft changes its subject, so it is compared in stretches of this many content words.
const STRETCH_WORDS: usize = 12;
/// Co-occurrence looks this many content words back, and pays this factor for each that it drops.
const HISTORY_WORDS: usize = 2;
const BACK_OFF: f32 = 0.4;

#[derive(Default)]
struct Entry {
    is_function_word: bool,
    /// Inverse passage frequency.
    weight: f32,
    /// Where it occurs, in order.
    passages: Vec<u32>,
    documents: Vec<u32>,
}

#[derive(Default)]
pub struct Collection {
    entries: HashMap<String, Entry>,
    /// The length of each passage's vector of weights.
    norms: Vec<f32>,
    documents: usize,
}

/// A word's place in the draft, and its entry if the collection has it.
type ContentWord<'a> = (usize, Option<&'a Entry>);

impl Collection {
    pub fn new(documents: &[impl AsRef<str>]) -> Self {
        let mut counted: HashMap<String, (usize, Entry)> = HashMap::new();
        let (mut passages, mut total) = (0, 0);
        for (text, document) in documents.iter().zip(0..) {
            for passage in words(text.as_ref()).chunks_mut(PASSAGE_WORDS) {
                total += passage.len();
                for word in passage {
                    let (count, entry) = counted.entry(std::mem::take(word)).or_default();
                    *count += 1;
                    for (places, place) in
                        [(&mut entry.passages, passages), (&mut entry.documents, document)]
                    {
                        if places.last() != Some(&place) {
                            places.push(place);
                        }
                    }
                }
                passages += 1;
            }
        }
        let frequent = FUNCTION_WORD_LEAST_COUNT.max((total as f32 * FUNCTION_WORD_SHARE) as usize);
        let mut entries = HashMap::with_capacity(counted.len());
        // Sums of f64 do not show the order of the map, once they are rounded to f32.
        let mut squares = vec![0.0; passages as usize];
        for (word, (count, mut entry)) in counted {
            if count >= frequent {
                entry = Entry { is_function_word: true, ..Entry::default() };
            } else {
                entry.weight = (passages as f32 / entry.passages.len() as f32).ln_1p();
            }
            entry
                .passages
                .iter()
                .for_each(|&n| squares[n as usize] += f64::from(entry.weight).powi(2));
            entries.insert(word, entry);
        }
        let norms = squares.into_iter().map(|square| square.sqrt() as f32).collect();
        Self { entries, norms, documents: documents.len() }
    }

    fn content_words(&self, words: &[&str]) -> Vec<ContentWord<'_>> {
        let all = words.iter().map(|word| self.entries.get(*word)).enumerate();
        all.filter(|(_, entry)| !entry.is_some_and(|entry| entry.is_function_word)).collect()
    }

    /// For each content word, the cosine between its stretch of the draft and the closest passage
    /// that has the word. Words that the collection lacks get 0, and function words 1.
    pub(super) fn closeness(&self, words: &[&str]) -> Vec<f32> {
        let mut closeness = vec![1.0; words.len()];
        for stretch in self.content_words(words).chunks(STRETCH_WORDS) {
            let (mut products, mut square) = (vec![0.0; self.norms.len()], 0.0);
            for entry in stretch.iter().filter_map(|(_, entry)| *entry) {
                square += entry.weight.powi(2);
                entry.passages.iter().for_each(|&n| products[n as usize] += entry.weight.powi(2));
            }
            let cosine =
                |&n: &u32| products[n as usize] / self.norms[n as usize] / f32::sqrt(square);
            for (place, entry) in stretch {
                let passages = entry.iter().flat_map(|entry| &entry.passages);
                closeness[*place] = passages.map(cosine).fold(0.0, f32::max);
            }
        }
        closeness
    }

    /// For each content word, the share of documents with the content words before it that have it
    /// too, backing off to fewer of those. Words that the collection lacks get 0, and function words 1.
    pub(super) fn co_occurrence(&self, words: &[&str]) -> Vec<f32> {
        let (mut shares, content) = (vec![1.0; words.len()], self.content_words(words));
        let sharing = |words: &[ContentWord]| {
            let lists: Vec<&[u32]> = words
                .iter()
                .map(|(_, entry)| entry.map_or(&[][..], |entry| &entry.documents))
                .collect();
            let is_in_all =
                |document: &&u32| lists.iter().all(|list| list.binary_search(document).is_ok());
            let shortest = lists.iter().min_by_key(|list| list.len());
            shortest.map_or(self.documents, |list| list.iter().filter(is_in_all).count())
        };
        for (n, (place, _)) in content.iter().enumerate() {
            let share = |first: usize| {
                let (together, dropped) =
                    (sharing(&content[first..=n]), HISTORY_WORDS - (n - first));
                (together > 0).then(|| {
                    BACK_OFF.powi(dropped as i32) * together as f32
                        / sharing(&content[first..n]) as f32
                })
            };
            shares[*place] = (n.saturating_sub(HISTORY_WORDS)..=n).find_map(share).unwrap_or(0.0);
        }
        shares
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_from_another_subject_fits_less_and_an_unknown_one_least() {
        let documents =
            ["The ship raised the anchor, the sail.", "The baker bought the flour at the sale."];
        let collection = Collection::new(&documents.repeat(4));
        for measure in [Collection::closeness, Collection::co_occurrence] {
            let fit = |last| measure(&collection, &["the", "ship", "raised", "anchor", last]);
            let [sail, sale, unknown] = ["sail", "sale", "sayl"].map(|last| fit(last)[4]);
            assert!(sail > sale && sale > unknown, "{sail} {sale} {unknown}");
            assert_eq!(fit("sail")[0], 1.0, "a function word");
            assert_eq!(measure(&Collection::default(), &["the", "ship"]), [0.0; 2]);
        }
    }
}
