//! The queue, drafts and submissions, through the endpoints that the editor calls.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use reqwest::StatusCode;
use serde_json::{Value, json};

use crate::support::{Server, demo_clip, typing};

fn clips(count: usize) -> Vec<Value> {
    (0..count)
        .map(|id| json!({ "id": id, "audio_filepath": demo_clip(20), "gold": "stop the music" }))
        .collect()
}

fn appending(base: usize, parts: &[(usize, &str)]) -> Value {
    let event = |&(at, text): &(usize, &str)| json!({ "at": at, "type": "edit", "start": at, "end": at, "text": text });
    json!({ "base": base, "events": parts.iter().map(event).collect::<Vec<_>>() })
}

#[tokio::test]
async fn saves_and_submits_can_be_repeated_but_never_overwrite() {
    let server = Server::without_models().await;
    let lead = server.lead_of(&clips(2)).await;
    let pass = lead.next_pass().await;
    let status = async |action: &str, body: Value| {
        lead.post(&format!("{pass}/{action}"), &body).await.0.as_u16()
    };

    assert_eq!(status("revisions", appending(0, &[(0, "stop")])).await, 200);
    assert_eq!(
        status("revisions", appending(0, &[(0, "stop"), (4, " the")])).await,
        200,
        "the first reply was lost"
    );
    assert_eq!(status("revisions", appending(0, &[(0, "stop")])).await, 200, "a late copy");
    assert_eq!(status("revisions", appending(1, &[(4, " a")])).await, 409, "an older tab");
    assert_eq!(status("submit", appending(1, &[])).await, 409, "an older tab that typed nothing");
    assert_eq!(status("revisions", appending(2, &[(99, "x")])).await, 422);
    assert_eq!(status("submit", appending(2, &[(8, " ?")])).await, 422, "an open gap");
    assert_eq!(lead.next_pass().await, pass);
    assert!(server.workspace.export("work").is_empty());

    let last = appending(2, &[(8, " muse")]);
    assert_eq!(join_all([(); 3].map(|()| status("submit", last.clone()))).await, [200; 3]);
    assert_eq!(status("revisions", appending(3, &[(0, "late ")])).await, 409);
    let exported = server.workspace.export("work");
    assert_eq!((exported.len(), &exported[0]["final"]), (1, &json!("stop the muse")));
    let logged: i64 = sqlx::query_scalar("SELECT sum(jsonb_array_length(events)) FROM revisions")
        .fetch_one(&server.db)
        .await
        .unwrap();
    assert_eq!(logged, 3);
}

#[tokio::test]
async fn each_task_goes_to_one_person_and_comes_back_when_they_leave() {
    let server = Server::without_models().await;
    let lead = server.lead_of(&clips(6)).await;
    let mut team = Vec::new();
    for name in 0..6 {
        team.push(server.member(&lead, "annotator", &name.to_string()).await);
    }
    let nothing = json!({});
    let claims =
        join_all(team.iter().chain(&team).map(|person| person.call("/projects/1/next", &nothing)))
            .await;
    assert_eq!(claims[..6], claims[6..], "two tabs get the same clip");
    assert_eq!(
        claims
            .iter()
            .filter_map(|claim| claim["task"]["name"].as_str())
            .collect::<BTreeSet<_>>()
            .len(),
        6
    );
    assert_eq!(
        lead.call("/projects/1/next", &nothing).await,
        json!({ "task": null, "reserved": true, "reason": null })
    );

    let pass = |n: usize, action: &str| format!("/passes/{}/{action}", claims[n]["task"]["pass"]);
    for (n, person) in team.iter().enumerate().skip(2) {
        person.call(&pass(n, "submit"), &typing("stop")).await;
    }
    assert_eq!(
        team[1].call(&pass(1, "skip"), &typing("")).await["task"],
        Value::Null,
        "a skipped clip does not come back"
    );
    lead.call(&format!("{}/submit", lead.next_pass().await), &typing("stop")).await;

    sqlx::query("UPDATE tasks SET available_at = now() WHERE available_at IS NOT NULL")
        .execute(&server.db)
        .await
        .unwrap();
    let last =
        lead.call(&format!("{}/submit", lead.next_pass().await), &typing("taken over")).await;
    assert_eq!(last, json!({ "task": null, "reserved": false, "reason": null, "feedback": null }));
    team[0].call(&pass(0, "submit"), &typing("late but kept")).await;
    assert_eq!(server.workspace.export("work").len(), 7);
}

#[tokio::test]
async fn help_follows_the_typing_the_mode_and_the_glossary() {
    let server = Server::start().await;
    let clip = |id| json!({ "id": id, "audio_filepath": demo_clip(15) });
    let lead = server.lead_of(&[clip(1), clip(2), clip(3)]).await;
    server.settle().await;
    let check = async |pass: &str, text: &str, finished: bool| {
        let body = json!({ "text": text, "caret": (!finished).then_some(text.len()) });
        lead.call(&format!("{pass}/check"), &body).await
    };
    let starts = |review: Value| {
        review["flags"]
            .as_array()
            .unwrap()
            .iter()
            .map(|flag| flag["start"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    let offer = async |pass: &str, text: &str| {
        let body = json!({ "events": typing(text)["events"], "gap": text.find('?') });
        lead.call(&format!("{pass}/fill"), &body).await["candidates"].take()
    };
    let configure = async |mode, glossary| {
        lead.form(
            "/projects/1/settings",
            &[("mode", mode), ("sensitivity", "normal"), ("glossary", glossary)],
        )
        .await
    };

    let live = lead.next_pass().await;
    for unfinished in ["", "open the kitc", "open the kitchen ", "open the chicken"] {
        let review = check(&live, unfinished, false).await;
        assert_eq!(
            (&review["flags"], &review["speechLeft"], &review["basis"]),
            (&json!([]), &Value::Null, &json!("audio")),
            "{unfinished}"
        );
    }
    assert_eq!(starts(check(&live, "open the kitchyn window ", false).await), [9]);
    assert!(starts(check(&live, "open the ? window and ", false).await).is_empty());
    let review = check(&live, "open the kitchen window", true).await;
    assert!(
        (1.0..2.5).contains(&review["speechLeft"]["seconds"].as_f64().unwrap())
            && review["flags"][0]["label"] == "KR",
        "{review}"
    );
    assert_eq!(
        offer(&live, "open the ?").await[0],
        "kitchen",
        "an open end gets one word, not the rest"
    );
    let missing = json!({ "text": "open the window and", "highlight": { "start": 5, "end": 8, "label": "KR" }, "finished": false });
    assert_eq!(
        lead.call(&format!("{live}/suggest"), &missing).await["candidates"][0],
        "the kitchen"
    );

    configure("blind_first", "Kitchyn").await;
    assert!(starts(check(&live, "open the kitchyn window ", false).await).is_empty());
    assert!(
        offer(&live, "Open the ? window").await.as_array().unwrap().contains(&json!("Kitchyn"))
    );
    lead.call(&format!("{live}/submit"), &typing("open")).await;

    let blind = lead.next_pass().await;
    let is_helped = async |pass: &str| {
        lead.post(&format!("{pass}/check"), &json!({ "text": "" })).await.0 == StatusCode::OK
    };
    let done = json!({ "base": 0, "events": [{ "at": 1, "type": "done" }] });
    assert!(!is_helped(&blind).await);
    lead.call(&format!("{blind}/revisions"), &done).await;
    assert!(is_helped(&blind).await);
    configure("off", "").await;
    lead.call(&format!("{blind}/submit"), &done).await;

    let off = lead.next_pass().await;
    lead.call(&format!("{off}/revisions"), &done).await;
    assert!(!is_helped(&off).await);
    lead.call(&format!("{off}/submit"), &done).await;
    let helped: Vec<_> = server
        .workspace
        .export("work")
        .iter()
        .map(|row| (row["mode"].clone(), row["model_version"].is_string()))
        .collect();
    assert_eq!(
        helped,
        [(json!("live"), true), (json!("blind_first"), true), (json!("off"), false)]
    );
    server.settle().await;
    assert_eq!(
        lead.page("/projects/1/dashboard?csv=modes").await.lines().count(),
        1 + 3,
        "modes are never pooled"
    );
}
