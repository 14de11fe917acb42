//! Other tools' formats, in and out. `tests/readers` loads the exports with the tools themselves.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Workspace, demo_clip, failed, fixture, json_lines, succeeded};

const TEXTS: [&str; 4] = ["Привет, \"мир\"", "=مرحبا بكم", "日本語 {laugh} a & <b2>", "two\nlines"];

fn write(workspace: &Workspace, name: &str, content: impl AsRef<[u8]>) {
    let path = workspace.path(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

fn copy_clip(workspace: &Workspace, number: usize, name: &str) {
    write(workspace, name, std::fs::read(demo_clip(number)).unwrap());
}

fn export(workspace: &Workspace, project: &str, options: &[&str]) -> String {
    succeeded(workspace.run(&[&["export", "--project", project], options].concat()))
}

/// The project's clips as a NeMo manifest has them, in order of their text.
fn clips(workspace: &Workspace, project: &str) -> Vec<Value> {
    let folder = format!("seen-{project}");
    export(workspace, project, &["--format", "nemo", "--held-out", "0", "-o", &folder]);
    let mut rows = json_lines(
        &std::fs::read_to_string(workspace.path(&folder).join("train_manifest.json")).unwrap(),
    );
    rows.sort_by_key(|row| row["text"].to_string());
    rows
}

fn fields(rows: &[Value], names: &[&str]) -> Vec<Value> {
    rows.iter().map(|row| names.iter().map(|name| row[name].clone()).collect()).collect()
}

#[tokio::test]
async fn each_format_that_goes_both_ways_round_trips() {
    let workspace = Workspace::new();
    let _postgres = workspace.postgres().await;
    copy_clip(&workspace, 9, "talk.opus");
    let row = |n: usize| {
        json!({ "id": format!("é/{n}"), "audio_filepath": "talk.opus", "offset": n as f64 / 2.0, "duration": 0.5, "speaker": format!("s{n}"),
                "gold": TEXTS[n], "annotator": "Ана", "transcript": TEXTS[3 - n], "locale": "ελ" })
    };
    assert_eq!(
        workspace.import("from", &[0, 1, 2, 3].map(row)),
        "Imported 4 clips; 4 existing transcriptions.\n"
    );
    let (original, work) = (clips(&workspace, "from"), workspace.export("from"));
    let all = ["id", "text", "duration", "speaker", "text_source", "metadata"];
    for (format, output, kept) in [
        ("jsonl", "work.jsonl", &all[..]),
        ("csv", "work.csv", &all),
        ("nemo", "nemo.zip", &all),
        ("audiofolder", "audiofolder", &all),
        ("label-studio", "tasks.zip", &all),
        ("lhotse", "lhotse", &all[..5]),
        ("kaldi", "kaldi.zip", &all[2..5]),
        ("vtt", "vtt", &all[1..4]),
        ("srt", "srt", &all[1..3]),
    ] {
        export(&workspace, "from", &["--format", format, "-o", output]);
        if format == output && kept.len() < 4 {
            copy_clip(&workspace, 9, &format!("{output}/talk.opus"));
        }
        let import = || succeeded(workspace.run(&["import", output, "--project", format]));
        assert!(import().starts_with("Imported 4 clips"), "{format}");
        assert_eq!(import(), "Imported 0 clips; 4 already there.\n");
        let back = clips(&workspace, format);
        assert_eq!(fields(&back, kept), fields(&original, kept), "{format}");
        if ["jsonl", "csv", "label-studio"].contains(&format) {
            let names = ["id", "annotator", "final", "final_wer"];
            assert_eq!(
                fields(&workspace.export(format), &names),
                fields(&work, &names),
                "{format}"
            );
        } else if format == "kaldi" {
            assert_eq!(back[0]["text"], original[0]["text"]);
        }
    }
    assert!(std::fs::read_to_string(workspace.path("work.csv")).unwrap().contains(",'=مرحبا"));
    assert!(
        export(&workspace, "from", &["--format", "stm"])
            .contains("talk A s2 1.000 1.500 日本語 a\n")
    );

    let hidden = export(
        &workspace,
        "from",
        &["--pseudonyms", "--metadata", "locale=ελ", "--annotator", "Ана"],
    );
    assert!(
        json_lines(&hidden).len() == 4 && !hidden.contains("Ана") && !hidden.contains("\"s0\"")
    );
    for filter in [
        ["--until", "2001-01-01"],
        ["--mode", "live"],
        ["--metadata", "locale=en"],
        ["--annotator", "nobody"],
    ] {
        assert_eq!(
            export(&workspace, "from", &filter)
                + &export(&workspace, "from", &[&filter[..], &["--format", "trn"]].concat()),
            ""
        );
    }
}

#[tokio::test]
async fn what_other_tools_write_is_read_and_their_commands_are_refused() {
    let workspace = Workspace::new();
    let _postgres = workspace.postgres().await;
    let import = |path: &str, more: &[&str]| {
        workspace.run(&[&["import", path, "--project", path], more].concat())
    };

    copy_clip(&workspace, 1, "voice/clips/a.opus");
    write(
        &workspace,
        "voice/validated.tsv",
        "client_id\tpath\tsentence\tage\nc1\ta.opus\t\"Set a timer\ttwenties\n",
    );
    write(
        &workspace,
        "voice/invalidated.tsv",
        "client_id\tpath\tsentence\tage\nc2\tb.opus\tWrong\t\n",
    );
    succeeded(import("voice", &[]));
    assert_eq!(
        fields(&clips(&workspace, "voice"), &["text", "speaker", "metadata"]),
        [json!(["\"Set a timer", "c1", { "age": "twenties" }])]
    );

    copy_clip(&workspace, 2, "recipe/wav/r.opus");
    write(&workspace, "recipe/data/train/wav.scp", "r wav/r.opus\npiped touch ran |\n");
    write(&workspace, "recipe/data/train/segments", "s-1 r 0.5 1.5\ns-2 piped 0 1\n");
    write(&workspace, "recipe/data/train/text", "s-1 add  flour\n");
    assert!(
        failed(import("recipe/data/train", &[]))
            .contains("line 2: its wav.scp entry is a shell command")
    );

    let recording = |kind| json!({ "id": "r", "sources": [{ "type": kind, "channels": [0, 1], "source": fixture("audio/call.ogg") }] });
    let supervision =
        json!({ "id": "s", "start": 0.25, "duration": 0.5, "channel": 1, "text": "six" });
    let cut = |kind| json!({ "id": "c", "type": "MultiCut", "start": 1.0, "duration": 1.0, "channel": [0, 1], "recording": recording(kind), "supervisions": [supervision] });
    workspace.write("cuts.jsonl", &[cut("file"), cut("command")]);
    assert!(failed(import("cuts.jsonl", &[])).contains("line 2: its audio is a command"));
    assert_eq!(
        export(&workspace, "cuts.jsonl", &["--format", "stm"]),
        "call B call 1.250 1.750 six\n"
    );

    let region = |kind, value: Value| json!({ "id": "x", "type": kind, "value": { "start": 0.5, "end": 1.0, "channel": 0, "text": value, "labels": value } });
    let work = json!([{ "completed_by": 7, "result": [region("labels", json!(["Agent"])), region("textarea", json!(["Call"]))] }, { "was_cancelled": true, "result": [] }]);
    write(
        &workspace,
        "studio/export.json",
        format!(
            "{:#}",
            json!([{ "id": 1, "data": { "url": "/data/upload/3/0a1b2c3d-my%20call.opus" }, "annotations": work }])
        ),
    );
    copy_clip(&workspace, 3, "studio/sound/my call.opus");
    succeeded(import("studio", &[]));
    assert_eq!(
        fields(&workspace.export("studio"), &["annotator", "final", "speaker", "offset"]),
        [json!(["Label Studio user 7", "Call", "Agent", 0.5])]
    );

    // Its first sheet holds notes; the second has a title above the header, and times as Excel keeps them.
    std::fs::copy(fixture("clips.xlsx"), workspace.path("clips.xlsx")).unwrap();
    copy_clip(&workspace, 4, "a.opus");
    succeeded(import("clips.xlsx", &["--column", "Wortlaut=transcript"]));
    write(&workspace, "later.csv", "ID;Reference\n7;Turn off\n8;Nothing\n");
    let later = failed(workspace.run(&[
        "import",
        "later.csv",
        "--project",
        "clips.xlsx",
        "--report",
        "report.csv",
    ]));
    assert!(
        later.contains("1 got new gold")
            && std::fs::read_to_string(workspace.path("report.csv"))
                .unwrap()
                .contains("later.csv, line 3")
    );
    let seen = fields(&clips(&workspace, "clips.xlsx"), &["id", "text", "duration", "metadata"]);
    assert_eq!(seen, [json!(["7", "Turn off", 1.5, { "Recorded": "2024-03-01" }])]);
    assert!(
        succeeded(workspace.run(&[
            "score",
            "later.csv",
            "later.csv",
            "--ref-column",
            "reference",
            "--hyp-column",
            "reference"
        ]))
        .contains("0 errors in 3 words")
    );
}

#[test]
fn a_zip_file_stays_inside_its_folder_and_its_limits() {
    let workspace = Workspace::new();
    for (name, megabytes, cause) in
        [("../out.wav", 0, "points outside"), ("zeros.wav", 101, "100 times its size")]
    {
        let mut zip = zip::ZipWriter::new(std::fs::File::create(workspace.path("in.zip")).unwrap());
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&vec![0; megabytes << 20]).unwrap();
        zip.finish().unwrap();
        assert!(failed(workspace.run(&["import", "in.zip", "--project", "p"])).contains(cause));
    }
    assert!(!workspace.path("data/out.wav").exists());
}
