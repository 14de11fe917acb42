//! Long recordings: cutting them, moving the cuts, and work across their segments.

use reqwest::StatusCode;
use serde_json::{Value, json};

use crate::support::{Person, Server, demo_clip, fixture, succeeded, typing};

/// Six sentences, with a second's pause after each. Returns where each lies.
async fn project(server: &Server) -> (Person, Vec<[f64; 2]>) {
    let (mut samples, mut sentences) = (Vec::new(), Vec::new());
    for number in 1..=6 {
        let sentence =
            audio::Recording::decode(std::fs::File::open(demo_clip(number)).unwrap()).unwrap();
        let start = audio::seconds(samples.len() as u64);
        samples.extend(sentence.clip(audio::Span::default()).unwrap());
        sentences.push([start, audio::seconds(samples.len() as u64)]);
        samples.extend([0; audio::RATE as usize]);
    }
    std::fs::write(server.workspace.path("long.wav"), audio::wav(&samples)).unwrap();
    assert_eq!(import(server), "Imported 6 clips.\n");
    let lead = server.join(&server.setup_link, "Lead").await;
    (lead, sentences)
}

fn import(server: &Server) -> String {
    succeeded(server.workspace.run(&[
        "import",
        "long.wav",
        "--project",
        "work",
        "--segment-seconds",
        "5",
    ]))
}

async fn bounds(server: &Server) -> Vec<(i64, i64)> {
    let query = "SELECT start_frame, end_frame FROM clips WHERE replaced_at IS NULL ORDER BY 1, 2";
    sqlx::query_as(query).fetch_all(&server.db).await.unwrap()
}

async fn recut(person: &Person, task: &Value, recut: Value) -> (StatusCode, Value) {
    let body =
        json!({ "base": task["events"].as_array().unwrap().len(), "events": [], "recut": recut });
    let (status, mut answer) = person.post(&format!("/passes/{}/recut", task["pass"]), &body).await;
    (status, answer["task"].take())
}

/// As the editor does it, which first asks for the clip to preload.
async fn submit(person: &Person, task: &Value) -> Value {
    person.call(&format!("/passes/{}/upcoming", task["pass"]), &json!({})).await;
    let body = json!({ "base": task["events"].as_array().unwrap().len(), "events": [] });
    person.call(&format!("/passes/{}/submit", task["pass"]), &body).await["task"].take()
}

async fn with_text(person: &Person, text: &str) -> Value {
    let pass = person.next_pass().await;
    person.call(&format!("{pass}/revisions"), &typing(text)).await;
    serde_json::from_str(&person.page(&pass).await).unwrap()
}

#[tokio::test]
async fn cuts_fall_in_pauses_and_can_move_without_losing_speech_or_text() {
    let server = Server::without_models().await;
    let (lead, sentences) = project(&server).await;
    let cut = bounds(&server).await;
    for (&(start, end), [from, to]) in cut.iter().zip(sentences) {
        assert!(
            audio::seconds(start as u64) <= from + 0.1 && to - 0.1 <= audio::seconds(end as u64)
        );
    }

    let task = with_text(&lead, "Set a timer for twenty five minutes").await;
    let (_, first) =
        recut(&lead, &task, json!({ "change": "split", "at": 1.0, "caret": 11 })).await;
    assert_eq!(
        (&first["seconds"], &first["neighbours"][0]["text"]),
        (&json!(1.0), &json!("for twenty five minutes"))
    );
    assert_eq!(
        recut(&lead, &task, json!({ "change": "merge_next" })).await.0,
        StatusCode::CONFLICT
    );
    let second = submit(&lead, &first).await;
    assert_eq!(second["offset"], 1.0);
    for refused in [
        json!({ "change": "move_start", "at": -0.5 }),
        json!({ "change": "split", "at": 0.0, "caret": 0 }),
    ] {
        assert_eq!(recut(&lead, &second, refused).await.0, StatusCode::UNPROCESSABLE_ENTITY);
    }
    let (_, merged) = recut(&lead, &second, json!({ "change": "merge_next" })).await;
    let (_, moved) = recut(&lead, &merged, json!({ "change": "move_end", "at": 4.0 })).await;
    let now = bounds(&server).await;
    assert_eq!(now[..3], [(0, 16_000), (16_000, 80_000), (80_000, cut[2].1)]);
    assert_eq!(now[3..], cut[3..]);

    lead.call(&format!("/passes/{}/speaker", moved["pass"]), &json!({ "speaker": "Ана" })).await;
    let (_, same) = recut(
        &lead,
        &moved,
        json!({ "change": "overlap", "from": 1.0, "to": 2.0, "speaker": "B" }),
    )
    .await;
    let overlap = submit(&lead, &same).await;
    assert_eq!(overlap["speakers"], json!(["B", "Ана"]));
    assert_eq!(submit(&lead, &overlap).await["offset"], 5.0);
    let rows = server.workspace.export("work");
    let rows: Vec<Value> = rows
        .iter()
        .map(|row| json!([row["offset"], row["duration"], row["speaker"], row["raw"]]))
        .collect();
    assert_eq!(
        rows,
        [
            json!([0.0, 1.0, null, "Set a timer"]),
            json!([1.0, 4.0, "Ана", "for twenty five minutes"]),
            json!([2.0, 1.0, "B", ""])
        ]
    );
    assert_eq!(import(&server), "Imported 0 clips; 6 already there.\n");
}

#[tokio::test]
async fn a_phrase_is_replaced_in_ones_own_segments_and_rework_is_a_new_version() {
    let server = Server::without_models().await;
    let (lead, _) = project(&server).await;
    let other = server.member(&lead, "annotator", "Other").await;
    for (person, text) in
        [(&lead, "Ann met Anna and ann"), (&other, "Ann secretly"), (&lead, "nobody")]
    {
        submit(person, &with_text(person, text).await).await;
    }
    let task = with_text(&lead, "😀 ANN").await;
    assert!(task.to_string().contains("nobody") && !task.to_string().contains("secretly"));
    let replace = format!("/passes/{}/replace", task["pass"]);
    let found = lead
        .call(&replace, &json!({ "text": "😀 ANN", "phrase": "ann", "replacement": "Anne" }))
        .await;
    assert_eq!(found, json!({ "here": [{ "start": 2, "end": 5 }], "elsewhere": 2, "segments": 1 }));

    let reopened = lead.call("/projects/1/reopen", &json!({})).await["task"].take();
    assert_eq!(
        (&reopened["isRework"], &submit(&lead, &reopened).await["pass"]),
        (&json!(true), &task["pass"])
    );
    let pass =
        format!("/passes/{}", lead.call("/projects/1/reopen", &json!({})).await["task"]["pass"]);
    lead.call(&format!("{pass}/comments"), &json!({ "text": "a door slams" })).await;
    let mut revision = typing("almost ");
    revision["base"] = 1.into();
    lead.call(&format!("{pass}/submit"), &revision).await;
    let rows = server.workspace.export("work");
    let versions: Vec<Value> =
        rows.iter().map(|row| json!([row["version"], row["final"]])).collect();
    assert_eq!(
        versions[1..],
        [
            json!([1, "Ann secretly"]),
            json!([1, "nobody"]),
            json!([2, "Anne met Anna and Anne"]),
            json!([2, "almost nobody"])
        ]
    );
    assert_eq!(rows[4]["comments"], json!(["a door slams"]));
}

#[tokio::test]
async fn each_channel_of_a_call_is_heard_and_transcribed_alone() {
    let server = Server::without_models().await;
    let call = fixture("audio/call.ogg");
    succeeded(server.workspace.run(&[
        "import",
        call.to_str().unwrap(),
        "--project",
        "work",
        "--by-channel",
    ]));
    let lead = server.join(&server.setup_link, "Lead").await;
    let annotator = server.member(&lead, "annotator", "A").await;
    let task = annotator.call("/projects/1/next", &json!({})).await["task"].take();
    assert_eq!((&task["channel"], &task["speaker"]), (&json!(0), &json!("Channel 1")));

    assert_eq!(annotator.get("/clips/2/audio").await.status(), StatusCode::NOT_FOUND);
    assert_eq!(
        annotator.call(&format!("/passes/{}/upcoming", task["pass"]), &json!({})).await["clip"],
        2
    );
    let sound =
        async |path| annotator.get(path).await.error_for_status().unwrap().bytes().await.unwrap();
    assert_ne!(sound("/clips/1/audio").await, sound("/clips/2/audio").await);
    assert_eq!(sound("/clips/1/audio?channel=1").await, sound("/clips/2/audio").await);
    // A promise holds nothing back from someone who has no other work.
    assert_eq!(lead.call("/projects/1/next", &json!({})).await["task"]["clip"], 2);
}
