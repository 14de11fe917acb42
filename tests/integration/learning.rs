//! Training, evaluation and autocorrection, on the demo's clips.

use serde_json::{Value, json};

use crate::support::{Server, Workspace, demo_clip, json_lines, succeeded, typing};

/// The demo clips that have a scripted first pass, as a person's transcript.
fn transcribed() -> Vec<Value> {
    let rows =
        json_lines(&std::fs::read_to_string(demo_clip(1).with_file_name("clips.jsonl")).unwrap());
    let with_text = |(row, number): (Value, usize)| {
        let text = row.get("simulated_first_pass")?;
        Some(
            json!({ "id": row["id"], "audio_filepath": demo_clip(number), "gold": row["gold"], "speaker": row["speaker"], "text": text }),
        )
    };
    rows.into_iter().zip(1..).filter_map(with_text).collect()
}

#[test]
fn training_is_seeded_and_learns_and_eval_reports_the_studies() {
    let workspace = Workspace::new();
    workspace.write("clips.jsonl", &transcribed());
    let train = |seed: &str, epochs: &str| {
        let output = workspace.run(&[
            "train",
            "clips.jsonl",
            "--from-scratch",
            "--seed",
            seed,
            "--epochs",
            epochs,
            "-o",
            "weights",
        ]);
        let log = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(
            json_lines(&succeeded(output))[0]["held_back_speakers"].as_array().unwrap().len(),
            1
        );
        (std::fs::read(workspace.path("weights")).unwrap(), log)
    };
    let (weights, log) = train("1", "30");
    let losses = log.lines().filter(|line| line.contains("Trans-Checker"));
    let losses: Vec<f32> =
        losses.map(|line| line.split("loss ").nth(1).unwrap()[..6].parse().unwrap()).collect();
    assert!(losses[29] < losses[0] / 2.0, "{log}");
    assert!(train("1", "30").0 == weights && train("2", "30").0 != weights);

    let eval = |flags: &[&str]| {
        json_lines(&succeeded(workspace.run(&[&["eval", "clips.jsonl"], flags].concat())))
    };
    let reports = eval(&["--study", "fill,simulation,replay", "--by", "speaker"]);
    let figure = |pointer: &str| reports[0].pointer(pointer).and_then(Value::as_f64).unwrap();
    assert_eq!(
        reports.iter().map(|report| report["transcriptions"].clone()).collect::<Vec<_>>(),
        [14, 7, 7]
    );
    assert!(
        figure("/corrected_wer") < figure("/typed_wer") / 2.0
            && figure("/simulated_wer/4/1") <= figure("/simulated_wer/0/1"),
        "{}",
        reports[0]
    );
    assert!(
        figure("/auc") > 90.0
            && figure("/checker/f1") > 75.0
            && figure("/fill_top5") > 85.0
            && figure("/flicker") < 3.0,
        "{}",
        reports[0]
    );
    assert_ne!(eval(&["--weights", "weights"])[0]["auc"], reports[0]["auc"]);
}

#[tokio::test]
async fn a_project_autocorrects_trains_switches_and_rolls_back() {
    let server = Server::start().await;
    let lead = server.lead_of(&transcribed()).await;
    lead.form("/projects/1/corrections", &[]).await;
    server.settle().await;
    let page = lead.page("/projects/1/corrections").await;
    assert!(
        page.contains("autocorrection lowers the word error rate")
            && page.contains("<del>conchairto.</del> <ins>concerto.</ins>"),
        "{page}"
    );
    let corrections = json_lines(&lead.page("/projects/1/corrections.jsonl").await);
    assert!(
        corrections
            .iter()
            .map(|row| &row["original"])
            .eq(transcribed().iter().map(|row| &row["text"]))
    );

    lead.form("/projects/1/models", &[]).await;
    server.settle().await;
    assert!(
        lead.page("/projects/1/models").await.contains("Compared on 7 clips of held-back speakers")
    );
    let own: String =
        sqlx::query_scalar("SELECT version FROM models").fetch_one(&server.db).await.unwrap();
    // The two voices alternate, so of each two clips the model has trained on one.
    for choice in [&[("model", "1")][..], &[]] {
        lead.form("/projects/1/models/active", choice).await;
        for _ in 0..2 {
            let pass = lead.next_pass().await;
            lead.call(&format!("{pass}/check"), &json!({ "text": "set" })).await;
            lead.call(&format!("{pass}/submit"), &typing("set")).await;
        }
    }
    let by_own: Vec<bool> =
        server.workspace.export("work").iter().map(|row| row["model_version"] == own).collect();
    assert!(by_own[0] != by_own[1] && by_own[2..] == [false, false], "{by_own:?}");
    assert!(
        succeeded(server.workspace.run(&["train", "--project", "work"]))
            .contains("\"trained_clips\":7")
    );
    assert_eq!(lead.page("/projects/1/models").await.matches("Switch to this model").count(), 2);
}
