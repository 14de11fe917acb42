//! Importing by command, while the server runs.

use reqwest::{Method, StatusCode, header};
use serde_json::json;

use crate::support::{Server, Workspace, demo_clip, failed, fixture, succeeded, typing};

#[tokio::test]
async fn rows_slice_one_file_and_gold_can_come_later() {
    let server = Server::without_models().await;
    let call = fixture("audio/call.ogg");
    let rows = |gold: Option<&str>| {
        [
            json!({ "audio_filepath": call, "channel": 0, "duration": 1.5, "gold": gold, "locale": "ελληνικά" }),
            json!({ "audio_filepath": call, "channel": 1, "offset": 1.0, "duration": 0.5 }),
        ]
    };
    let lead = server.lead_of(&rows(None)).await;
    lead.call(&format!("{}/submit", lead.next_pass().await), &typing("Stop the muse.")).await;

    let second = lead.next_pass().await;
    let heard = lead.get("/clips/2/audio").await.bytes().await.unwrap();
    let span = audio::Span { offset: 1.0, duration: Some(0.5), channel: Some(1) };
    let mut samples =
        audio::Recording::decode(std::fs::File::open(&call).unwrap()).unwrap().clip(span).unwrap();
    samples.extend([0; 4_000]);
    assert_eq!(heard, audio::wav(&samples));
    for (first, last) in [(0, 1), (41, 100), (101, 16_050), (16_045, heard.len() - 1)] {
        let request = lead
            .request(Method::GET, "/clips/2/audio")
            .header(header::RANGE, format!("bytes={first}-{last}"));
        let part = request.send().await.unwrap();
        assert_eq!(
            (part.status(), part.bytes().await.unwrap()),
            (StatusCode::PARTIAL_CONTENT, heard.slice(first..=last))
        );
    }
    lead.call(&format!("{second}/submit"), &typing("six")).await;

    assert!(server.workspace.export("work")[0]["final_wer"].is_null());
    assert_eq!(
        server.workspace.import("WORK", &rows(Some("stop the music"))).trim(),
        "Imported 0 clips; 1 got new gold; 1 already there."
    );
    let exported = server.workspace.export("work");
    assert_eq!(
        (&exported[0]["metadata"], &exported[0]["final_wer"]),
        (&json!({ "locale": "ελληνικά" }), &json!(1.0 / 3.0))
    );
    assert_eq!(
        [&exported[1]["offset"], &exported[1]["duration"], &exported[1]["channel"]],
        [&json!(1.0), &json!(0.5), &json!(1)]
    );
}

#[test]
fn a_folder_imports_and_bad_rows_are_named() {
    let workspace = Workspace::new();
    std::fs::create_dir_all(workspace.path("audio/inner")).unwrap();
    std::fs::copy(demo_clip(1), workspace.path("audio/inner/ONE.OPUS")).unwrap();
    for passed_over in ["audio/notes.txt", "audio/._ONE.opus"] {
        std::fs::write(workspace.path(passed_over), "no audio").unwrap();
    }
    assert_eq!(
        succeeded(workspace.run(&["import", "audio", "--project", "p"])).trim(),
        "Imported 1 clip."
    );

    let rows = [
        json!({ "audio_filepath": "gone.wav" }),
        json!({ "audio_filepath": "audio/notes.txt" }),
        json!({ "audio_filepath": demo_clip(2), "gold": "a\0b" }),
        json!({ "audio_filepath": demo_clip(2), "offset": 99 }),
        json!({ "audio_filepath": demo_clip(2), "id": "inner/ONE.OPUS" }),
        json!({ "audio_filepath": "silent.wav" }),
        json!({ "audio_filepath": demo_clip(2) }),
    ];
    std::fs::write(workspace.path("silent.wav"), audio::wav(&[0; 8_000])).unwrap();
    workspace.write("mixed.jsonl", &rows);
    let report = failed(workspace.run(&["import", "mixed.jsonl", "--project", "p"]));
    assert!(report.contains("Imported 1 clip; 6 not imported."), "{report}");
    for (line, cause) in (1..).zip([
        "cannot read",
        "not audio",
        "NUL",
        "outside the recording",
        "with other audio",
        "silent",
    ]) {
        assert!(
            report.lines().any(|text| text.starts_with(&format!("mixed.jsonl, line {line}"))
                && text.contains(cause)),
            "{report}"
        );
    }

    workspace.write("bad.jsonl", &rows[..2]);
    failed(workspace.run(&["import", "bad.jsonl", "--project", "never"]));
    assert!(
        failed(workspace.run(&["export", "--project", "never"]))
            .contains("there is no project named \"never\"")
    );
}
