//! `htec consensus`, on synthetic voices.

use serde_json::{Value, json};

use crate::support::{Workspace, demo_clip, failed, json_lines, succeeded};

const SAID: &str = "Open the kitchen window and start the dishwasher.";

fn row(texts: &[&str]) -> Value {
    let judgment = |(n, text)| json!({ "annotator": n, "text": text });
    let judgments: Vec<Value> = texts.iter().enumerate().map(judgment).collect();
    json!({ "id": "a", "judgments": judgments, "audio_filepath": demo_clip(15) })
}

#[test]
fn the_audio_chooses_among_peoples_words_and_reading_stops_when_they_suffice() {
    let chicken = SAID.replace("kitchen", "chicken");
    let rows = [
        row(&[&chicken, &SAID.replace("start", "stop"), "unread", "unread"]),
        row(&[&chicken, &chicken, &chicken, SAID]),
        row(&[&chicken]),
        row(&[]),
    ];
    let workspace = Workspace::new();
    let outcome =
        |answer: &Value| json!([answer["text"], answer["judgments_used"], answer["next"]]);
    assert_eq!(
        workspace.answers(&["consensus"], &rows).iter().map(outcome).collect::<Vec<_>>(),
        [
            json!([SAID, 2, "accept"]),
            json!([chicken, 3, "accept"]),
            json!([chicken, 1, "judge"]),
            json!(["", 0, "judge"]),
        ]
    );
    let all = workspace.answers(&["consensus", "--all"], &rows[1..2]);
    assert_eq!(outcome(&all[0]), json!([SAID, 4, "accept"]));
}

#[test]
fn whisper_hears_the_clip_once_and_adds_no_word() {
    let (workspace, typed) = (Workspace::new(), "Open the window.");
    assert_eq!(workspace.answers(&["consensus", "--whisper"], &[row(&[typed])])[0]["text"], typed);
    let cached = std::fs::read_dir(workspace.path("data/objects/opinions/whisper-base")).unwrap();
    let cached = std::fs::read_to_string(cached.last().unwrap().unwrap().path()).unwrap();
    let opinion = &json_lines(&cached)[0];
    assert_eq!(opinion["text"], SAID);
    assert!(opinion["confidence"].as_f64().unwrap() > 0.8);
}

#[test]
fn a_crowd_kit_table_keeps_an_ambiguity_and_a_bad_one_changes_nothing() {
    let workspace = Workspace::new();
    let table = "task,worker,text\n7,a,please call shawn now\n7,b,please call sean now\n\
                 7,c,please call sean now\n7,d,please call shawn now\n";
    std::fs::write(workspace.path("in.csv"), table).unwrap();
    let arguments = ["consensus", "in.csv", "--all", "-o", "out.jsonl"];
    succeeded(workspace.run(&arguments));
    let written = std::fs::read_to_string(workspace.path("out.jsonl")).unwrap();
    let answer = &json_lines(&written)[0];
    let options = answer["alternatives"][0]["options"].as_array().expect(&written);
    let mut names: Vec<&str> =
        options.iter().map(|option| option["text"].as_str().unwrap()).collect();
    names.sort_unstable();
    assert_eq!((&answer["id"], &names[..]), (&json!("7"), &["sean", "shawn"][..]));

    std::fs::write(workspace.path("in.csv"), format!("{table}7,f,yes, sir\n")).unwrap();
    assert!(failed(workspace.run(&arguments)).contains("line 6"));
    assert_eq!(std::fs::read_to_string(workspace.path("out.jsonl")).unwrap(), written);
}

#[test]
fn weights_fitted_on_judges_who_only_add_words_drop_a_word_that_most_wrote() {
    let workspace = Workspace::new();
    let clip = |n: usize| {
        let (gold, padded) = (format!("ring number {n}"), format!("ring the number {n}"));
        json!({ "gold": gold, "judgments": [padded, padded, padded, gold] })
    };
    workspace.write("gold.jsonl", &(0..400).map(clip).collect::<Vec<_>>());
    succeeded(workspace.run(&["train-consensus", "gold.jsonl", "-o", "own.safetensors"]));
    let text = |arguments: &[&str]| workspace.answers(arguments, &[clip(1000)])[0]["text"].clone();
    assert_eq!(text(&["consensus", "--all"]), "ring the number 1000");
    assert_eq!(text(&["consensus", "--all", "--weights", "own.safetensors"]), "ring number 1000");
}
