//! Constrained CTC decoding: how well given words fit some frames, and which words fit a hole.
//!
//! Both work on letters and sum over every way to cut them into the recogniser's pieces, so they
//! need no tokenizer and serve any recogniser.

use std::collections::HashMap;
use std::ops::Range;

use crate::Posteriors;

/// The search drops hypotheses that are less likely than the best by this factor.
const PRUNED_BELOW: f64 = 1e-7;

/// The words that a search may spell.
pub trait Spelling {
    fn starts_word(&self, letters: &str) -> bool;
    fn is_word(&self, letters: &str) -> bool;
}

pub struct AnyLetters;

impl Spelling for AnyLetters {
    fn starts_word(&self, _: &str) -> bool {
        true
    }

    fn is_word(&self, _: &str) -> bool {
        true
    }
}

fn last_word(text: &str) -> &str {
    text.rsplit(' ').next().unwrap_or_default()
}

/// Frames that hold the words `before`, then a hole, then the words `after`.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub frames: Range<usize>,
    pub before: Vec<String>,
    pub after: Vec<String>,
}

fn spelled<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    words.into_iter().flat_map(|word| [" ", word]).collect()
}

/// The mass of a hypothesis, by how its last frame ends.
#[derive(Clone, Copy, Default)]
struct Mass {
    blank: f64,
    piece: f64,
    last: Option<u16>,
}

impl Posteriors {
    /// The log probability of the pattern with `words` in its hole.
    pub fn likelihood(&self, pattern: &Pattern, words: &[String]) -> f32 {
        let text = spelled(pattern.before.iter().chain(words).chain(&pattern.after));
        let done = self.completions(pattern.frames.clone(), text.as_bytes(), false);
        done[pattern.frames.len()].max(-1e4) as f32
    }

    /// The likeliest fillings of the hole, best first. An empty one means that nothing was said.
    pub fn search(
        &self,
        pattern: &Pattern,
        width: usize,
        spelling: &impl Spelling,
    ) -> Vec<Vec<String>> {
        let frames = pattern.frames.clone();
        let opened = self.completions(frames.clone(), spelled(&pattern.before).as_bytes(), false);
        let closed =
            self.completions(frames.clone().rev(), spelled(&pattern.after).as_bytes(), true);
        let mut found: HashMap<String, f64> = HashMap::new();
        let mut beam: Vec<(String, Mass)> = Vec::new();
        // Context that fits badly would make every mass underflow, so its cost is factored out.
        let scale = opened.iter().copied().fold(f64::MIN, f64::max);
        for step in 0..=frames.len() {
            beam.retain(|(text, _)| !text.is_empty());
            beam.push((
                String::new(),
                Mass { blank: (opened[step] - scale).exp(), ..Mass::default() },
            ));
            for (text, mass) in beam
                .iter()
                .filter(|(text, _)| last_word(text).is_empty() || spelling.is_word(last_word(text)))
            {
                let score = (mass.blank + mass.piece).ln() + scale + closed[frames.len() - step];
                let best = found.entry(text.trim().into()).or_insert(f64::NEG_INFINITY);
                *best = best.max(score);
            }
            if step < frames.len() {
                beam = self.advance(
                    &beam,
                    frames.start + step,
                    pattern.before.is_empty(),
                    width,
                    spelling,
                );
            }
        }
        let mut found: Vec<(String, f64)> =
            found.into_iter().filter(|(_, score)| score.is_finite()).collect();
        found.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        found
            .iter()
            .take(width)
            .map(|(text, _)| text.split_whitespace().map(String::from).collect())
            .collect()
    }

    /// One frame of prefix beam search.
    fn advance(
        &self,
        beam: &[(String, Mass)],
        frame: usize,
        at_start: bool,
        width: usize,
        spelling: &impl Spelling,
    ) -> Vec<(String, Mass)> {
        let mut next: HashMap<(String, Option<u16>), Mass> = HashMap::new();
        let mut extensions = Vec::new();
        for (text, mass) in beam {
            let same = next.entry((text.clone(), mass.last)).or_default();
            same.blank += (mass.blank + mass.piece) * self.blank(frame);
            for (piece, p) in self.pieces(frame) {
                let repeats = Some(piece) == mass.last;
                same.piece += if repeats { mass.piece * p } else { 0.0 };
                extensions.push((
                    p * if repeats { mass.blank } else { mass.blank + mass.piece },
                    text,
                    piece,
                ));
            }
        }
        // Likeliest first, so that few of them need spelling out.
        let least =
            beam.iter().map(|(_, mass)| mass.blank + mass.piece).fold(0.0, f64::max) * PRUNED_BELOW;
        extensions.retain(|(gained, ..)| *gained > least);
        extensions.sort_by(|a, b| b.0.total_cmp(&a.0));
        let spell = |(gained, text, piece): (f64, &String, u16)| {
            let letters = self.piece(piece);
            let (stem, may_follow) = match letters.starts_with(' ') {
                true => (
                    text.trim_end(),
                    last_word(text).is_empty() || spelling.is_word(last_word(text)),
                ),
                // The words before the hole are whole.
                false => (text.as_str(), at_start || !text.is_empty()),
            };
            let longer = may_follow.then(|| [stem, letters].concat())?;
            spelling.starts_word(last_word(&longer)).then_some((longer, piece, gained))
        };
        for (text, piece, gained) in extensions.into_iter().filter_map(spell).take(2 * width) {
            next.entry((text, Some(piece))).or_default().piece += gained;
        }
        let mut next: Vec<_> =
            next.into_iter().map(|((text, last), mass)| (text, Mass { last, ..mass })).collect();
        next.sort_by(|(a, x), (b, y)| {
            (y.blank + y.piece)
                .total_cmp(&(x.blank + x.piece))
                .then_with(|| (a, x.last).cmp(&(b, y.last)))
        });
        next.truncate(width);
        next
    }

    /// For each count of frames, the log probability that they spell just `text`. `backwards` reads
    /// the text from its end, for frames that run backwards.
    fn completions(
        &self,
        frames: impl Iterator<Item = usize>,
        text: &[u8],
        backwards: bool,
    ) -> Vec<f64> {
        let mut text = [text, b" "].concat();
        if backwards {
            text.reverse();
        }
        // The spaces at either end need not be emitted.
        let (length, letters_a_frame) =
            (text.len(), (self.frame_seconds * 50.0).round().max(1.0) as usize);
        let mut blank = vec![0.0; length + 1];
        blank[..2].fill(1.0);
        let mut total = blank.clone();
        // Paths whose last frame emitted a piece: where it ended, the piece, and their mass.
        let mut emitted: Vec<(usize, u16, f64)> = Vec::new();
        let finished = |total: &[f64]| total[length].max(total[length - 1]).ln();
        let (mut scale, mut done) = (0.0, vec![finished(&total)]);
        // Any few letters of one word may have been a piece that was pruned.
        let earliest_start = |end: usize| {
            let inside = |start: &usize| {
                !text[start + usize::from(!backwards)..end - usize::from(backwards)].contains(&b' ')
            };
            (end.saturating_sub(letters_a_frame)..end).find(inside).unwrap_or(end)
        };
        let earliest: Vec<usize> = (0..=length).map(earliest_start).collect();
        let mut letters = Vec::new();
        for frame in frames {
            let (stay, pruned) = (self.blank(frame), self.floor(frame));
            let mut next = Vec::new();
            for (piece, p) in self.pieces(frame) {
                letters.clear();
                letters.extend(self.piece(piece).bytes());
                if backwards {
                    letters.reverse();
                }
                let repeated = |end: usize| {
                    emitted
                        .iter()
                        .find(|path| (path.0, path.1) == (end, piece))
                        .map_or(0.0, |path| path.2)
                };
                for end in (letters.len()..=length).filter(|&end| {
                    text[end - 1] == letters[letters.len() - 1] && text[..end].ends_with(&letters)
                }) {
                    let start = end - letters.len();
                    // A second space adds nothing.
                    let held = if letters == b" " { total[end] } else { repeated(end) };
                    next.push((end, piece, p * ((total[start] - repeated(start)).max(0.0) + held)));
                }
            }
            for (end, &start) in earliest.iter().enumerate() {
                let unheard: f64 = total[start..end].iter().sum();
                blank[end] = total[end] * stay + unheard * pruned;
            }
            total.copy_from_slice(&blank);
            next.iter().for_each(|&(end, _, mass)| total[end] += mass);
            let top = total.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
            total
                .iter_mut()
                .chain(next.iter_mut().map(|path| &mut path.2))
                .for_each(|mass| *mass /= top);
            scale += top.ln();
            emitted = next;
            done.push(finished(&total) + scale);
        }
        done
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split_whitespace().map(String::from).collect()
    }

    fn pattern(posteriors: &Posteriors, before: &str, after: &str) -> Pattern {
        Pattern { frames: 0..posteriors.len(), before: words(before), after: words(after) }
    }

    struct OnlyKris;

    impl Spelling for OnlyKris {
        fn starts_word(&self, letters: &str) -> bool {
            "kris".starts_with(letters)
        }

        fn is_word(&self, letters: &str) -> bool {
            letters == "kris"
        }
    }

    #[test]
    fn the_search_fills_the_hole_and_leaves_the_context() {
        let heard = Posteriors::from_frames(&[
            &[(" call", 1.0)],
            &[(" ch", 0.7), (" k", 0.3)],
            &[("ris", 0.9)],
            &[],
            &[(" now", 1.0)],
        ]);
        assert_eq!(
            heard.search(&pattern(&heard, "call", "now"), 8, &AnyLetters)[..2],
            [words("chris"), words("kris")]
        );
        assert_eq!(heard.search(&pattern(&heard, "call", "now"), 8, &OnlyKris)[0], words("kris"));
        assert_eq!(
            heard.search(&pattern(&heard, "call kris", "now"), 8, &AnyLetters)[0],
            words("")
        );
        assert_eq!(
            heard.search(&pattern(&heard, "", "now"), 8, &AnyLetters)[0],
            words("call chris")
        );
        let fit = |hole| heard.likelihood(&pattern(&heard, "call", "now"), &words(hole));
        assert!((fit("kris") - 0.27_f32.ln()).abs() < 0.02);
        assert!((-50.0..-15.0).contains(&fit("bob")), "unheard words are unlikely, not impossible");
    }

    #[test]
    fn likelihood_is_the_sum_over_all_paths() {
        let pieces = [" a", "a", "b", " ab", "ab"];
        let mut rng = fastrand::Rng::with_seed(7);
        for _ in 0..30 {
            let frames: Vec<Vec<(&str, f32)>> = (0..4)
                .map(|frame| {
                    // A first piece without its space would start the same word twice over.
                    pieces
                        .iter()
                        .filter(|piece| frame > 0 || piece.starts_with(' '))
                        .map(|&piece| (piece, 0.02 + 0.17 * rng.f32()))
                        .collect()
                })
                .collect();
            let heard =
                Posteriors::from_frames(&frames.iter().map(Vec::as_slice).collect::<Vec<_>>());
            let mut paths = vec![(String::new(), "", 1.0)];
            for frame in &frames {
                let blank = [("", 1.0 - frame.iter().map(|(_, p)| p).sum::<f32>())];
                let extend = |(text, last, mass): &(String, &str, f32)| {
                    let step = |&(piece, p): &(&'static str, f32)| {
                        (
                            format!("{text}{}", if piece == *last { "" } else { piece }),
                            piece,
                            mass * p,
                        )
                    };
                    frame.iter().chain(&blank).map(step).collect::<Vec<_>>()
                };
                paths = paths.iter().flat_map(extend).collect();
            }
            for text in ["a", "ab", "aab a", "ab ab"] {
                let expected: f32 =
                    paths.iter().filter(|path| path.0.trim() == text).map(|path| path.2).sum();
                let found = heard.likelihood(&pattern(&heard, "", ""), &words(text));
                assert!(
                    (found - expected.ln()).abs() < 0.02,
                    "{text}: {found} against {}",
                    expected.ln()
                );
            }
        }
    }
}
