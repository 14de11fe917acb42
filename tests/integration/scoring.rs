//! `htec score`. The expected figures are those of jiwer and of sclite.

use serde_json::{Value, json};

use crate::support::{Workspace, failed, json_lines, succeeded};

const REFERENCES: &str = ";; a comment\n\
    a b c x y (ann-1)\n\
    call { chris / kris } { now / @ } (ann-2)\n\
    well (um) the cat sat (bob_1)\n";
const TRANSCRIPTS: &str = "x y d e f (ann-1)\ncall kris (ann-2)\nwell the bat sat down (bob_1)\n";

fn score(references: &str, options: &[&str]) -> std::process::Output {
    let workspace = Workspace::new();
    std::fs::write(workspace.path("ref.trn"), references).unwrap();
    std::fs::write(workspace.path("hyp.trn"), TRANSCRIPTS).unwrap();
    workspace.run(&[&["score", "ref.trn", "hyp.trn"], options].concat())
}

fn counts(report: &Value) -> [u64; 4] {
    ["words", "substitutions", "deletions", "insertions"].map(|name| report[name].as_u64().unwrap())
}

#[test]
fn score_gives_characters_speakers_and_alignments_under_either_weights() {
    let report = |options| json_lines(&succeeded(score(REFERENCES, options))).remove(0);
    assert_eq!(counts(&report(&["--json", "--weights", "sclite"])), [12, 1, 3, 4]);

    let unit = report(&["--json", "--cer", "--speakers", "--alignments"]);
    assert_eq!(counts(&unit), [12, 6, 0, 1]);
    assert_eq!([&unit["character_errors"], &unit["characters"]], [11, 34]);
    let speakers = unit["speakers"].as_array().unwrap();
    assert_eq!([&speakers[0]["speaker"], &speakers[1]["speaker"]], ["ann", "bob"]);
    assert_eq!(speakers.iter().map(counts).collect::<Vec<_>>(), [[7, 5, 0, 0], [5, 1, 0, 1]]);
    assert_eq!(unit["alignments"][1]["pairs"], json!([["call", "call"], ["kris", "kris"]]));

    let text = succeeded(score(REFERENCES, &["--alignments"]));
    let diagram =
        "REF: well the cat sat ****\nHYP: well the bat sat down\n              S       I\n";
    assert!(text.contains(diagram), "{text}");
    let unclosed = failed(score(&REFERENCES.replace("@ }", "@"), &[]));
    assert!(unclosed.contains("ref.trn: line 3") && unclosed.contains("{ with no }"), "{unclosed}");
}
