//! `correct`, `fill` and `score`, on synthetic voices.

use serde_json::{Value, json};

use crate::support::{Workspace, demo_clip, failed, fixture, json_lines, succeeded};

fn row(clip: usize, text: &str) -> Value {
    json!({ "id": text, "text": text, "audio_filepath": demo_clip(clip) })
}

fn flagged(text: &str, answer: &Value) -> Vec<String> {
    let span = |flag: &Value| ["start", "end"].map(|edge| flag[edge].as_u64().unwrap() as usize);
    let word = |[start, end]: [usize; 2]| text.chars().take(end).skip(start).collect();
    answer["flags"].as_array().unwrap().iter().map(span).map(word).collect()
}

#[test]
fn right_texts_are_left_alone_in_any_style() {
    let rows = [
        row(19, "Um, tell Nadia that, uh, the meeting has moved."),
        row(19, "um tell nadia that er the meeting has moved [noise]"),
        row(16, "Mr. Lee paid $25 today, OK?"),
        row(16, "mister lee paid twenty five dollars today okay"),
        row(16, "MISTER LEE  paid 25 dollars today -- okay"),
        row(5, "The train to Boston leaves at 9:15."),
        row(20, "Stop the music!"),
        row(21, "How long does it take to drive from Denver to Santa Fe?"),
        row(15, "Open the [unclear] window and start the dishwasher."),
    ];
    // The recogniser mishears both names: one is in the glossary, and the other is still not changed.
    let (workspace, name) = (Workspace::new(), "Send the revised schedule to Priya and Daniel.");
    std::fs::write(workspace.path("glossary.txt"), "Nadia").unwrap();
    let with_glossary = workspace.answers(&["correct", "--glossary", "glossary.txt"], &rows[..2]);
    let answers = workspace.answers(&["correct"], &[&rows[2..], &[row(12, name)]].concat());
    assert_eq!(answers[answers.len() - 1]["corrected"], name);
    for (row, answer) in rows.iter().zip([with_glossary, answers].concat()) {
        assert_eq!(
            (&answer["id"], &answer["corrected"], &answer["flags"]),
            (&row["id"], &row["text"], &json!([])),
            "{answer}"
        );
    }
}

#[test]
fn errors_are_flagged_and_mended_in_the_style_of_the_text() {
    let cases = [
        (
            row(15, "😀 Open the chicken window, and start the dishwasher!"),
            "chicken",
            "😀 Open the kitchen window, and start the dishwasher!",
        ),
        (row(16, "Mr. Lee paid $95 today, OK?"), "$95", "Mr. Lee paid $25 today, OK?"),
        (
            row(4, "Turn off the lights in the hallway."),
            "the",
            "Turn off the lights in the upstairs hallway.",
        ),
        (
            row(17, "book a big round table for six people on friday evening"),
            "big",
            "book a table for six people on friday evening",
        ),
        (
            json!({ "text": "open the kitchin window", "asr_text": "Open the kitchen window." }),
            "kitchin",
            "open the kitchen window",
        ),
        (
            json!({ "text": "I will recieve the letter tomorrow" }),
            "recieve",
            "I will receive the letter tomorrow",
        ),
    ];
    let answers = Workspace::new().answers(&["correct"], &cases.clone().map(|(row, ..)| row));
    for ((row, wrong, corrected), answer) in cases.iter().zip(&answers) {
        assert!(
            flagged(row["text"].as_str().unwrap(), answer).contains(&wrong.to_string()),
            "{answer}"
        );
        assert_eq!(answer["corrected"], *corrected);
    }
    assert_eq!(answers[2]["flags"][0]["label"], "KR");
    assert_eq!(answers[0]["asr_text"], "open the kitchen window and start the dishwasher");
    assert!(answers[5].get("asr_text").is_none());
}

#[test]
fn one_model_serves_another_recogniser_a_channel_and_a_text_of_any_length() {
    let workspace = Workspace::new();
    let answers = workspace.answers(
        &["correct", "--recognizer", "wav2vec2-base-960h"],
        &[row(15, "open the chicken window and start the dishwasher")],
    );
    assert!(
        answers[0]["corrected"].as_str().unwrap().starts_with("open the kitchen window"),
        "{}",
        answers[0]
    );

    let channel = |channel| json!({ "text": "", "audio_filepath": fixture("audio/call.ogg"), "channel": channel });
    let sentence = "please write down the right address this time ";
    let long = json!({ "text": format!("{}please write dwon the right address this time {}", sentence.repeat(150), sentence.repeat(99)), "asr_text": sentence.repeat(250) });
    let answers = workspace.answers(&["correct"], &[channel(0), channel(1), long.clone()]);
    assert_eq!(answers[0]["corrected"], "stop the music");
    assert_eq!(answers[1]["corrected"], "book a table for six people on friday evening");
    assert_eq!(flagged(long["text"].as_str().unwrap(), &answers[2]), ["dwon"]);
}

#[test]
fn gaps_are_filled_from_the_audio() {
    let cases = [
        (
            row(15, "Open the ? window and start the dishwasher."),
            "Open the kitchen window and start the dishwasher.",
        ),
        (
            row(15, "? the kitchen ? ? start the ?."),
            "Open the kitchen window and start the dishwasher.",
        ),
        (row(20, "STOP ? THE MUSIC"), "STOP THE MUSIC"),
        (
            row(17, "Book a table for 6 people on ? evening?"),
            "Book a table for 6 people on Friday evening?",
        ),
        (row(1, "set a timer for ? minutes"), "set a timer for twenty five minutes"),
        (row(21, "? ? ? ? ? ? ? ?"), "how long does it take"),
        (
            json!({ "text": "thank you very ? for your help", "swapped": ["mach"] }),
            "thank you very much for your help",
        ),
    ];
    let answers = Workspace::new().answers(&["fill"], &cases.clone().map(|(row, _)| row));
    for ((_, filled), answer) in cases.iter().zip(&answers) {
        assert_eq!(answer["filled"], *filled, "{answer}");
        assert!(
            answer["gaps"]
                .as_array()
                .unwrap()
                .iter()
                .all(|gap| (1..=5).contains(&gap["candidates"].as_array().unwrap().len()))
        );
    }
    assert_eq!(answers[1]["gaps"].as_array().unwrap().len(), 4);
    assert_eq!(answers[2]["gaps"][0]["candidates"][0], "");
}

#[test]
fn each_decoder_proposes_words_from_text_alone() {
    let (workspace, rows) =
        (Workspace::new(), [json!({ "text": "he opened the ? and went outside" })]);
    let offered = |decoder| {
        workspace.answers(&["fill", "--decoder", decoder], &rows)[0]["gaps"][0]["candidates"]
            .as_array()
            .unwrap()
            .contains(&json!("door"))
    };
    assert_eq!(["none", "one-word", "several-words"].map(offered), [false, true, true]);
}

#[test]
fn bad_input_is_named_and_leaves_the_output_as_it_was() {
    let workspace = Workspace::new();
    std::fs::write(workspace.path("out.jsonl"), "earlier results").unwrap();
    std::fs::write(workspace.path("notes.wav"), "not audio").unwrap();
    for (bad, cause) in [
        (json!({ "id": 2 }), "line 2: it has no \"text\""),
        (json!({ "text": "a", "audio_filepath": "gone.wav" }), "line 2: there is no file gone.wav"),
        (json!({ "text": "a".repeat(70_000) }), "line 2: \"text\" is longer than 64 KB"),
        (json!({ "text": "a", "audio_filepath": "notes.wav" }), "notes.wav: it is not audio"),
    ] {
        workspace.write("in.jsonl", &[json!({ "text": "fine" }), bad]);
        let message = failed(workspace.run(&["correct", "in.jsonl", "-o", "out.jsonl"]));
        assert!(message.contains(cause), "{message}");
        assert_eq!(
            std::fs::read_to_string(workspace.path("out.jsonl")).unwrap(),
            "earlier results"
        );
    }
}

#[test]
fn score_pools_errors_across_json_lines_and_trn() {
    let workspace = Workspace::new();
    workspace.write(
        "ref.jsonl",
        &[
            json!({ "id": 1, "text": "Give me the latest news." }),
            json!({ "id": "b", "text": "Stop it" }),
        ],
    );
    let score = |transcripts: &str| {
        std::fs::write(workspace.path("hyp.trn"), transcripts).unwrap();
        workspace.run(&["score", "ref.jsonl", "hyp.trn", "--json"])
    };
    assert_eq!(
        json_lines(&succeeded(score("stop it now (b)\ngive my latest news (1)\n"))),
        [
            json!({ "words": 7, "errors": 3, "substitutions": 1, "deletions": 1, "insertions": 1, "wer": 3.0 / 7.0 })
        ]
    );
    assert_eq!(json_lines(&succeeded(score("stop it (b)")))[0]["deletions"], 5);
    assert!(failed(score("a (b)\na (b)")).contains("line 2: the id b stands twice"));
    assert!(failed(score("a (c)")).contains("no reference for the id c"));
}
