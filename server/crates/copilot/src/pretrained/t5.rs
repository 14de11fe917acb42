//! T5 with a decoder that grows a tree of continuations, so that candidates share their work.

use candle_core::{Result, Tensor};
use recognizer::nn::{
    Activation, Heads, Linear, Norm, Weights, attend, matrix, residual, with_values,
};

use super::rows;

pub const WIDTH: usize = 512;
const LAYERS: usize = 6;
const HEADS: usize = 8;
const BUCKETS: usize = 32;
const LONGEST_DISTANCE: f32 = 128.0;
const EPSILON: f32 = 1e-6;

#[derive(Clone, Default)]
struct Memory {
    keys: Vec<f32>,
    values: Vec<f32>,
}

struct Attention {
    norm: Norm,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
}

impl Attention {
    fn load(weights: &Weights, layer: &str, kind: &str) -> Result<Self> {
        let linear = |name: &str| weights.quantized(&format!("{layer}.{kind}.{name}"));
        let norm = weights.norm(&format!("{layer}.layer_norm"), EPSILON)?;
        Ok(Self {
            norm,
            query: linear("q")?,
            key: linear("k")?,
            value: linear("v")?,
            output: linear("o")?,
        })
    }

    fn remember(&self, input: &Tensor, memory: &mut Memory) -> Result<()> {
        with_values(input, |input| {
            let [keys, values] =
                Linear::apply_each([&self.key, &self.value], input, Activation::Identity)?;
            memory.keys.extend(keys);
            memory.values.extend(values);
            Ok(())
        })?
    }

    /// `bias` takes a head, a query and a key.
    fn recall(
        &self,
        input: &Tensor,
        memory: &Memory,
        bias: impl Fn(usize, usize, usize) -> f32 + Sync,
    ) -> Result<Tensor> {
        let queries = with_values(input, |input| self.query.apply(input, Activation::Identity))??;
        let parts = [&queries, &memory.keys, &memory.values].map(|values| Heads {
            values,
            width: WIDTH,
            count: HEADS,
        });
        let keys = parts[1].rows();
        let mixed = attend(parts, |head, scores| {
            scores
                .iter_mut()
                .enumerate()
                .for_each(|(n, score)| *score += bias(head, n / keys, n % keys));
            Ok(())
        })?;
        matrix(self.output.apply(&mixed, Activation::Identity)?, WIDTH)
    }
}

struct Block {
    own: Attention,
    cross: Option<Attention>,
    norm: Norm,
    expand: Linear,
    project: Linear,
}

struct Stack {
    blocks: Vec<Block>,
    /// `[BUCKETS, HEADS]`
    distance_bias: Vec<f32>,
    norm: Norm,
}

impl Stack {
    fn load(weights: &Weights, name: &str) -> Result<Self> {
        let is_decoder = name == "decoder";
        let block = |n| {
            let layer = |part: usize| format!("{name}.block.{n}.layer.{part}");
            let last = layer(1 + usize::from(is_decoder));
            Ok(Block {
                own: Attention::load(weights, &layer(0), "SelfAttention")?,
                cross: is_decoder
                    .then(|| Attention::load(weights, &layer(1), "EncDecAttention"))
                    .transpose()?,
                norm: weights.norm(&format!("{last}.layer_norm"), EPSILON)?,
                expand: weights.quantized(&format!("{last}.DenseReluDense.wi"))?,
                project: weights.quantized(&format!("{last}.DenseReluDense.wo"))?,
            })
        };
        Ok(Self {
            blocks: (0..LAYERS).map(block).collect::<Result<_>>()?,
            distance_bias: weights.values(&format!(
                "{name}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
            ))?,
            norm: weights.norm(&format!("{name}.final_layer_norm"), EPSILON)?,
        })
    }

    /// `buckets[query][key]` is the distance bucket, or none where the key is hidden.
    fn forward(
        &self,
        mut hidden: Tensor,
        buckets: &[Vec<Option<usize>>],
        own: &mut [Memory],
        cross: &[Memory],
    ) -> Result<Tensor> {
        let bias = |head: usize, query: usize, key: usize| {
            buckets[query][key]
                .map_or(f32::NEG_INFINITY, |bucket| self.distance_bias[bucket * HEADS + head])
        };
        for (n, block) in self.blocks.iter().enumerate() {
            let input = block.own.norm.forward(&hidden)?;
            block.own.remember(&input, &mut own[n])?;
            hidden = residual(&hidden, &block.own.recall(&input, &own[n], bias)?, 1.0)?;
            if let Some(attention) = &block.cross {
                let recalled =
                    attention
                        .recall(&attention.norm.forward(&hidden)?, &cross[n], |_, _, _| 0.0)?;
                hidden = residual(&hidden, &recalled, 1.0)?;
            }
            let expanded =
                block.expand.activated(&block.norm.forward(&hidden)?, Activation::Relu)?;
            hidden = residual(&hidden, &block.project.forward(&expanded)?, 1.0)?;
        }
        self.norm.forward(&hidden)
    }
}

/// Near distances have a bucket each, and far ones share them on a log scale.
fn bucket(distance: usize, buckets: usize) -> usize {
    let exact = buckets / 2;
    let far = || {
        (distance as f32 / exact as f32).ln() / (LONGEST_DISTANCE / exact as f32).ln()
            * exact as f32
    };
    if distance < exact { distance } else { (exact + far() as usize).min(buckets - 1) }
}

pub struct T5 {
    pub embeddings: Vec<f32>,
    encoder: Stack,
    decoder: Stack,
}

impl T5 {
    pub fn load(weights: &Weights) -> Result<Self> {
        let (encoder, decoder) =
            rayon::join(|| Stack::load(weights, "encoder"), || Stack::load(weights, "decoder"));
        Ok(Self {
            embeddings: weights.values("shared.weight")?,
            encoder: encoder?,
            decoder: decoder?,
        })
    }

    pub fn encode(&self, ids: &[u32]) -> Result<Tree<'_>> {
        let place = |query: usize, key: usize| {
            Some(
                bucket(query.abs_diff(key), BUCKETS / 2)
                    + if key > query { BUCKETS / 2 } else { 0 },
            )
        };
        let buckets: Vec<Vec<_>> = (0..ids.len())
            .map(|query| (0..ids.len()).map(|key| place(query, key)).collect())
            .collect();
        let empty = vec![Memory::default(); LAYERS];
        let embedded = matrix(rows(&self.embeddings, WIDTH, ids.iter().copied()), WIDTH)?;
        let encoded = self.encoder.forward(embedded, &buckets, &mut empty.clone(), &[])?;
        let mut cross = empty.clone();
        for (attention, memory) in
            self.decoder.blocks.iter().filter_map(|block| block.cross.as_ref()).zip(&mut cross)
        {
            attention.remember(&encoded, memory)?;
        }
        Ok(Tree { model: self, own: empty, cross, paths: Vec::new() })
    }
}

pub struct Tree<'a> {
    model: &'a T5,
    own: Vec<Memory>,
    cross: Vec<Memory>,
    /// Each node as the tokens that lead to it.
    pub paths: Vec<Vec<u32>>,
}

impl Tree<'_> {
    /// Adds every new prefix of `paths` as a node, and returns the new nodes' hidden states.
    pub fn grow(&mut self, paths: &[Vec<u32>]) -> Result<Option<Tensor>> {
        let known = self.paths.len();
        for prefix in paths.iter().flat_map(|path| (1..=path.len()).map(|length| &path[..length])) {
            if !self.paths.iter().any(|path| path == prefix) {
                self.paths.push(prefix.to_vec());
            }
        }
        let new = &self.paths[known..];
        if new.is_empty() {
            return Ok(None);
        }
        let place = |query: &Vec<u32>, key: &Vec<u32>| {
            query.starts_with(key).then(|| bucket(query.len() - key.len(), BUCKETS))
        };
        let buckets: Vec<Vec<_>> = new
            .iter()
            .map(|query| self.paths.iter().map(|key| place(query, key)).collect())
            .collect();
        let embedded = matrix(
            rows(&self.model.embeddings, WIDTH, new.iter().map(|path| path[path.len() - 1])),
            WIDTH,
        )?;
        self.model.decoder.forward(embedded, &buckets, &mut self.own, &self.cross).map(Some)
    }
}
