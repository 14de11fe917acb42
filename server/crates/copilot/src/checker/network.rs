//! Trans-Checker's trained layers, on top of the frozen encoder.

use std::ops::Range;

use anyhow::Result;
use candle_core::{D, Device, Tensor};
use fastrand::Rng;
use recognizer::nn::matrix;
use transcript::label::Label;

use super::features::{self, Input, Side};
use crate::network::{Parameters, SOUND_WIDTH, Shape, jitter, sound_shapes};
use crate::pretrained::{self, Encoder};

const WIDTH: usize = 96;
const INNER_WIDTH: usize = 192;
/// A narrow waist keeps the network from learning the training sentences by heart.
const MEANING_WIDTH: usize = 48;
const LAYERS: usize = 2;
/// For each head, the offset that it looks at first and how fast its interest fades from there.
const HEADS: [(f32, f32); 4] = [(-1.0, 1.5), (1.0, 1.5), (0.0, 0.4), (0.0, 0.0)];
const FEATURE_JITTER: f32 = 0.17;
const MEANING_JITTER: f32 = 0.8;
pub const MOST_POSITIONS: usize = 128;

pub fn shapes() -> Vec<Shape> {
    let shape = |name: &str, rows, columns, gain| (format!("checker.{name}"), rows, columns, gain);
    let mut shapes = vec![
        shape("meaning", pretrained::WIDTH, MEANING_WIDTH, 1.0),
        shape("positions", MOST_POSITIONS, WIDTH, 0.2),
        shape("input.expand", features::WIDTH + MEANING_WIDTH + SOUND_WIDTH, INNER_WIDTH, 1.4),
        shape("input.project", INNER_WIDTH, WIDTH, 1.4),
        shape("head", WIDTH, Label::ALL.len(), 0.3),
    ];
    for layer in 0..LAYERS {
        shapes.extend(
            ["query", "key", "value"]
                .map(|name| shape(&format!("{layer}.{name}"), WIDTH, WIDTH, 0.7)),
        );
        shapes.extend([
            shape(&format!("{layer}.output"), WIDTH, WIDTH, 0.3),
            shape(&format!("{layer}.expand"), WIDTH, INNER_WIDTH, 1.4),
            shape(&format!("{layer}.project"), INNER_WIDTH, WIDTH, 0.3),
        ]);
    }
    shapes.extend(sound_shapes("checker"));
    shapes
}

/// At most [`MOST_POSITIONS`] of an input, and which embeddings the network may use.
pub struct Window<'a> {
    pub input: &'a Input,
    pub positions: Range<usize>,
    pub phonemes: bool,
    pub meaning: bool,
}

/// `[windows * longest, labels]` logits; shorter windows are padded.
pub fn logits(
    parameters: &Parameters,
    windows: &[Window],
    mut noise: Option<&mut Rng>,
) -> Result<Tensor> {
    let longest = windows.iter().map(|window| window.positions.len()).max().unwrap_or(0);
    let (mut features, mut meanings, mut phonemes, mut bias) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (n, &Window { input, ref positions, .. }) in windows.iter().enumerate() {
        features.extend(
            &input.features[positions.start * features::WIDTH..positions.end * features::WIDTH],
        );
        if windows[n].phonemes {
            phonemes.extend(input.phonemes[positions.clone()].iter().map(String::as_str));
        }
        for side in input.positions[positions.clone()].iter().filter(|_| windows[n].meaning) {
            let (vectors, word) = match *side {
                Side::Typed(word) => (&input.vectors[0], word),
                Side::Heard(word) => (&input.vectors[1], word),
            };
            meanings.extend(
                vectors[word * pretrained::WIDTH..][..pretrained::WIDTH]
                    .iter()
                    .map(|&value| f32::from(value) / Encoder::STEPS),
            );
        }
        let rows = (n + 1) * longest;
        features.resize(rows * features::WIDTH, 0.0);
        meanings.resize(rows * pretrained::WIDTH, 0.0);
        phonemes.resize(rows, "");
        for ((offset, fading), query) in
            HEADS.iter().flat_map(|&head| (0..longest).map(move |query| (head, query)))
        {
            bias.extend(
                (0..positions.len())
                    .map(|key| -fading * (key as f32 - query as f32 - offset).abs().min(12.0)),
            );
            bias.resize(bias.len() + longest - positions.len(), -30.0);
        }
    }
    jitter(&mut features, FEATURE_JITTER, noise.as_deref_mut());
    jitter(&mut meanings, MEANING_JITTER, noise);
    let linear = |name: &str, input: &Tensor| parameters.linear(&format!("checker.{name}"), input);
    let embeddings = [
        matrix(features, features::WIDTH)?,
        linear("meaning", &matrix(meanings, pretrained::WIDTH)?)?,
        parameters.sounds("checker", &phonemes)?,
    ];
    let places: Vec<u32> = (0..longest as u32).cycle().take(phonemes.len()).collect();
    let places =
        parameters.get("checker.positions").index_select(&Tensor::new(places, &Device::Cpu)?, 0)?;
    let mut hidden = (linear(
        "input.project",
        &linear("input.expand", &Tensor::cat(&embeddings, 1)?)?.relu()?,
    )? + places)?;

    let bias =
        Tensor::from_vec(bias, (windows.len(), HEADS.len(), longest, longest), &Device::Cpu)?;
    let size = WIDTH / HEADS.len();
    for layer in 0..LAYERS {
        let linear = |name: &str, input: &Tensor| linear(&format!("{layer}.{name}"), input);
        let heads = |name| {
            anyhow::Ok(
                linear(name, &hidden)?
                    .reshape((windows.len(), longest, HEADS.len(), size))?
                    .transpose(1, 2)?
                    .contiguous()?,
            )
        };
        let scores =
            ((heads("query")?.matmul(&heads("key")?.t()?)? / (size as f64).sqrt())? + &bias)?;
        // `softmax_last_dim` would cut the gradient.
        let mixed = candle_nn::ops::softmax(&scores, D::Minus1)?.matmul(&heads("value")?)?;
        hidden = (&hidden + linear("output", &mixed.transpose(1, 2)?.reshape(((), WIDTH))?)?)?;
        hidden = (&hidden + linear("project", &linear("expand", &hidden)?.relu()?)?)?;
    }
    linear("head", &hidden)
}
