//! Asks T5 what belongs between two stretches of text, with either of the paper's two decoders.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use recognizer::nn::{Linear, Weights, log_softmax};
use serde::{Deserialize, Serialize};

use super::t5::{T5, Tree, WIDTH};
use super::{Pieces, rows};
use crate::lexicon::{Word, best};

/// Words of context on each side. More costs time and hardly changes the answer.
const CONTEXT_WORDS: usize = 9;
const LIKELIEST_WORDS: usize = 3;
/// Words that resemble a typed or heard version are taken from this many of the likeliest.
const WORDS_COMPARED: usize = 300;
const RESEMBLING_WORDS: usize = 3;
const LONGEST_GENERATED: usize = 3;
/// The log probability of a piece that the model is not asked about.
const UNSCORED_PIECE: f32 = -6.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decoder {
    /// No text model.
    None,
    /// One step, which proposes and judges a single word.
    OneWord,
    /// Word after word, until the model closes the gap.
    #[default]
    SeveralWords,
}

pub struct Infiller {
    model: T5,
    pieces: Pieces,
    /// Scores only the pieces of lower-case English, which is all that spoken words need.
    head: Linear,
    columns: HashMap<u32, usize>,
    /// The pieces that are whole words, by their columns.
    words: Vec<(usize, Word)>,
    start: [u32; 2],
    end: u32,
}

/// The decoder's tree, with the log probabilities of what follows each node.
struct Decoding<'a> {
    infiller: &'a Infiller,
    tree: Tree<'a>,
    next: Vec<Vec<f32>>,
}

impl Decoding<'_> {
    fn grow(&mut self, paths: &[Vec<u32>]) -> Result<()> {
        let paths: Vec<Vec<u32>> =
            paths.iter().map(|path| [&self.infiller.start[..], path].concat()).collect();
        if let Some(hidden) = self.tree.grow(&paths)? {
            let mut rows = self.infiller.head.forward(&hidden)?.to_vec2()?;
            rows.iter_mut().for_each(|row| log_softmax(row));
            self.next.extend(rows);
        }
        Ok(())
    }

    /// The head's row after `path`, or nothing if the tree has not grown that far.
    fn row(&self, path: &[u32]) -> &[f32] {
        let node = self
            .tree
            .paths
            .iter()
            .position(|known| known.get(self.infiller.start.len()..) == Some(path));
        node.map_or(&[], |node| &self.next[node])
    }

    fn after(&self, path: &[u32], piece: u32) -> f32 {
        self.infiller
            .columns
            .get(&piece)
            .and_then(|&column| self.row(path).get(column))
            .copied()
            .unwrap_or(UNSCORED_PIECE)
    }

    fn score(&self, path: &[u32], decoder: Decoder) -> f32 {
        let closes = if decoder == Decoder::SeveralWords {
            self.after(path, self.infiller.end)
        } else {
            0.0
        };
        let opens =
            if path.is_empty() && decoder == Decoder::OneWord { UNSCORED_PIECE } else { 0.0 };
        (0..path.len()).map(|n| self.after(&path[..n], path[n])).sum::<f32>() + closes + opens
    }

    fn likeliest_words(&self, path: &[u32], most: usize) -> Vec<(f32, &Word)> {
        let row = self.row(path);
        let mut words: Vec<(f32, &Word)> =
            self.infiller.words.iter().map(|(column, word)| (row[*column], word)).collect();
        words.select_nth_unstable_by(most, |a, b| b.0.total_cmp(&a.0));
        best(words[..most].iter().map(|&scored| (scored.0, scored)), most)
    }
}

impl Infiller {
    pub fn load(folder: &Path) -> Result<Self> {
        let weights = Weights::open(&folder.join("model.safetensors"))?;
        let (model, pieces) = rayon::join(|| T5::load(&weights), || Pieces::load(folder));
        let (model, pieces) = (model?, pieces?);
        let end = pieces.id("<extra_id_1>")?;
        let is_plain = |piece: &str| {
            piece == "▁I" || piece.chars().all(|c| matches!(c, 'a'..='z' | '\'' | '▁'))
        };
        let mut kept: Vec<(u32, String)> = pieces
            .0
            .get_vocab(true)
            .into_iter()
            .filter(|(piece, id)| is_plain(piece) || *id == end)
            .map(|(piece, id)| (id, piece))
            .collect();
        kept.sort_unstable();
        // T5 ties its head to its embeddings, and scales the hidden state down to match.
        let mut head = rows(&model.embeddings, WIDTH, kept.iter().map(|(id, _)| *id));
        head.iter_mut().for_each(|weight| *weight /= (WIDTH as f32).sqrt());
        let words = kept.iter().enumerate().filter_map(|(column, (_, piece))| {
            Some((column, Word::new(&piece.strip_prefix('▁')?.to_lowercase())))
        });
        Ok(Self {
            head: Linear::quantized(&head, vec![0.0; kept.len()]),
            columns: kept.iter().map(|(id, _)| *id).zip(0..).collect(),
            words: words
                .filter(|(_, word)| {
                    word.rarity <= 0.5 && (word.text.len() > 1 || word.prior > -5.0)
                })
                .collect(),
            start: [pieces.id("<pad>")?, pieces.id("<extra_id_0>")?],
            end,
            model,
            pieces,
        })
    }

    fn path(&self, words: &[Word]) -> Result<Vec<u32>> {
        let written = |word: &Word| match word.text.strip_prefix('i') {
            Some(rest) if rest.is_empty() || rest.starts_with('\'') => format!("I{rest}"),
            _ => word.text.clone(),
        };
        Ok(words
            .iter()
            .map(|word| self.pieces.of(&written(word)))
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    /// Adds the model's own proposals to `candidates`, and returns the log probability of each.
    pub fn consult(
        &self,
        [before, after]: [&[Word]; 2],
        versions: &[&[Word]],
        candidates: &mut Vec<Vec<Word>>,
        decoder: Decoder,
    ) -> Result<Vec<f32>> {
        let mut input = self.path(&before[before.len().saturating_sub(CONTEXT_WORDS)..])?;
        input.push(self.start[1]);
        input.extend(self.path(&after[..after.len().min(CONTEXT_WORDS)])?);
        input.extend([self.pieces.id(".")?, self.pieces.id("</s>")?]);
        let mut decoding =
            Decoding { infiller: self, tree: self.model.encode(&input)?, next: Vec::new() };
        decoding.grow(&[Vec::new()])?;

        let likeliest = decoding.likeliest_words(&[], WORDS_COMPARED);
        let resembling = |version: &&[Word]| {
            let whole = Word::joined(version);
            let merit = |&(score, word): &(f32, _)| {
                (score + 6.0 * whole.likeness(word).iter().sum::<f32>(), word)
            };
            best(likeliest.iter().map(merit), RESEMBLING_WORDS)
        };
        let proposed = likeliest[..LIKELIEST_WORDS]
            .iter()
            .map(|&(_, word)| word)
            .chain(versions.iter().flat_map(resembling));
        let mut phrase = vec![likeliest[0].1.clone()];
        let offer = |candidates: &mut Vec<Vec<Word>>, words: Vec<Word>| {
            if !candidates.iter().any(|known| crate::lexicon::same(known, &words)) {
                candidates.push(words);
            }
        };
        proposed.for_each(|word| offer(candidates, vec![word.clone()]));

        let paths = |candidates: &[Vec<Word>]| {
            candidates.iter().map(|words| self.path(words)).collect::<Result<Vec<_>>>()
        };
        let steps = if decoder == Decoder::SeveralWords { LONGEST_GENERATED } else { 0 };
        for _ in 0..steps {
            decoding.grow(&paths(candidates)?)?;
            let path = self.path(&phrase)?;
            let (score, next) = decoding.likeliest_words(&path, 1)[0];
            if phrase.len() == LONGEST_GENERATED || score < decoding.after(&path, self.end) {
                break;
            }
            phrase.push(next.clone());
            offer(candidates, phrase.clone());
        }
        Ok(paths(candidates)?.iter().map(|path| decoding.score(path, decoder)).collect())
    }
}
