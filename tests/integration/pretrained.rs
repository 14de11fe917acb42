//! Each pretrained model against the numbers that `transformers` gives for the same input.

use std::collections::HashMap;

use recognizer::{Evidence, Posteriors, Recognizer};
use serde_json::Value;

use crate::support::{demo_clip, fixture, models};

fn reference(name: &str) -> Value {
    recognizer::read_json::<Value>(&fixture("references.json")).unwrap()[name].take()
}

fn samples(path: &std::path::Path) -> Vec<i16> {
    audio::Recording::decode(std::fs::File::open(path).unwrap())
        .unwrap()
        .clip(Default::default())
        .unwrap()
}

/// For each of the reference's pieces: its log probability there, and here.
fn paired(name: &str, posteriors: &Posteriors) -> Vec<(f64, f64)> {
    let frames: Vec<HashMap<String, f64>> = serde_json::from_value(reference(name)).unwrap();
    // `transformers` may add a frame of padding, which it masks.
    assert!((0..=1).contains(&(frames.len() - posteriors.len())));
    let pair = |frame: usize, piece: &str, expected: f64| {
        let found = posteriors.pieces(frame).find(|(number, _)| posteriors.piece(*number) == piece);
        (
            expected,
            found
                .map_or(if piece.is_empty() { posteriors.blank(frame) } else { 0.0 }, |(_, p)| p)
                .ln(),
        )
    };
    (0..posteriors.len())
        .flat_map(|n| frames[n].iter().map(move |(piece, score)| pair(n, piece, *score)))
        .collect()
}

/// `int8_error` bounds the mean difference in probability after quantising.
async fn agrees_with_transformers(name: &str, int8_error: f64) -> Recognizer {
    let (folder, speech) =
        (models().folder(name).await.unwrap(), samples(&fixture("audio/speech.wav")));
    let checkpoint = folder.join("model.safetensors");
    let exact = Recognizer::load(name, &folder, &checkpoint)
        .unwrap()
        .recognize(&[&speech])
        .unwrap()
        .remove(0);
    for (expected, found) in paired(name, &exact) {
        assert!((expected - found).abs() < 0.02, "{name} in f32: {found} against {expected}");
    }

    let scratch = tempfile::tempdir().unwrap();
    Recognizer::quantize(&checkpoint, &scratch.path().join("int8")).unwrap();
    let recognizer = Recognizer::load(name, &folder, &scratch.path().join("int8")).unwrap();
    let rough = recognizer.recognize(&[&speech]).unwrap().remove(0);
    let pairs = paired(name, &rough);
    let mean =
        pairs.iter().map(|(expected, found)| (expected.exp() - found.exp()).abs()).sum::<f64>()
            / pairs.len() as f64;
    assert!(mean < int8_error, "{name} in int8: probabilities differ by {mean} on average");
    assert_eq!(Evidence::new(rough.clone()).text(), "stop the music");

    let together = recognizer.recognize(&[&samples(&demo_clip(1)), &speech, &[0; 3]]).unwrap();
    assert_eq!(together[1], rough, "a clip's result does not depend on its batch");
    recognizer
}

#[tokio::test]
async fn wav2vec2_agrees_with_transformers() {
    // Its int8 result moves with the processor's rounding: 0.022 with AVX-512.
    agrees_with_transformers("wav2vec2-base-960h", 0.03).await;
}

#[tokio::test]
async fn parakeet_agrees_with_transformers_and_hears_long_clips_in_windows() {
    let recognizer = agrees_with_transformers("parakeet-ctc-0.6b", 0.02).await;
    let clips = [4, 6, 8, 13, 15, 17, 22].map(|number| samples(&demo_clip(number)));
    let long = [clips.concat(), clips.concat(), samples(&demo_clip(20))].concat();
    assert!(audio::seconds(long.len() as u64) > 41.0);
    let evidence = Evidence::new(recognizer.recognize(&[&long]).unwrap().remove(0));
    assert_eq!(
        evidence.text().matches("book a table for six people").count(),
        2,
        "{}",
        evidence.text()
    );
    assert_eq!(evidence.text().matches("water the plants").count(), 2);
    let before_end =
        audio::seconds(long.len() as u64) - f64::from(evidence.start(evidence.words.len() - 1));
    assert!(
        evidence.text().ends_with("stop the music") && (0.2..1.2).contains(&before_end),
        "{before_end}"
    );
}

#[tokio::test]
async fn the_text_models_agree_with_transformers() {
    let pretrained = models().pretrained().await.unwrap();
    let encoder = reference("encoder");
    let expected: Vec<Vec<f32>> = serde_json::from_value(encoder["vectors"].clone()).unwrap();
    let found = pretrained.word_vectors(encoder["text"].as_str().unwrap()).unwrap();
    assert_eq!(found.len(), expected.len());
    for (expected, found) in expected.iter().zip(&found).flat_map(|(a, b)| a.iter().zip(b)) {
        assert!((expected - found).abs() < 0.15, "MiniLM: {found} against {expected}");
    }

    let infiller = reference("infiller");
    let context = ["before", "after"].map(|side| infiller[side].as_str().unwrap());
    for (candidate, expected) in infiller["scores"].as_object().unwrap() {
        let found = pretrained.infill_score(context, candidate).unwrap();
        assert!(
            (expected.as_f64().unwrap() - f64::from(found)).abs() < 0.6,
            "T5 on {candidate}: {found} against {expected}"
        );
    }
}
