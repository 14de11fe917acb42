//! A project's style guide, its language, and correcting drafts, through the editor's endpoints.

use reqwest::StatusCode;
use serde_json::{Value, json};

use crate::support::{Person, Server, demo_clip, typing};

fn clips(numbers: &[usize]) -> Vec<Value> {
    numbers
        .iter()
        .map(|&n| json!({ "id": n.to_string(), "audio_filepath": demo_clip(n) }))
        .collect()
}

/// Each highlight of a finished text: its words, its kind and its fix.
async fn highlights(person: &Person, pass: &str, text: &str) -> Vec<(String, String, Value)> {
    let review = person.call(&format!("{pass}/check"), &json!({ "text": text })).await;
    let describe = |flag: &Value| {
        let [start, end] = ["start", "end"].map(|end| flag[end].as_u64().unwrap() as usize);
        (
            text.chars().take(end).skip(start).collect(),
            flag["kind"].as_str().unwrap().into(),
            flag["fix"].clone(),
        )
    };
    review["flags"].as_array().unwrap().iter().map(describe).collect()
}

async fn fills(person: &Person, pass: &str, text: &str, gap: usize) -> Value {
    let request = json!({ "events": typing(text)["events"], "gap": gap });
    person.call(&format!("{pass}/fill"), &request).await["candidates"].take()
}

fn note(words: &str, kind: &str, fix: Option<&str>) -> (String, String, Value) {
    (words.into(), kind.into(), json!(fix))
}

#[tokio::test]
async fn one_guide_drives_highlights_fills_and_submits() {
    let server = Server::start().await;
    let lead = server.lead_of(&clips(&[1, 19])).await;
    for (field, value, cause) in [
        ("tags", "noise", "does not start with a tag"),
        ("language", "English", "as a code"),
        ("recognizer", "/etc", "no such recogniser"),
    ] {
        let refused = lead.set_style(&[(field, value)]).await;
        assert_eq!(refused.status(), StatusCode::UNPROCESSABLE_ENTITY);
        assert!(refused.text().await.unwrap().contains(cause));
    }
    let rules = [
        ("numbers", "digits"),
        ("case", "sentence"),
        ("gap", "#"),
        ("unclear", "[inaudible]"),
        ("spellings", "mins = minutes"),
        ("guidelines", "<b>Be brief</b>"),
    ];
    lead.set_style(&rules).await;
    server.settle().await;
    let page = lead.page("/projects/1/transcribe").await;
    assert!(page.contains("Be brief") && page.contains("In digits") && !page.contains("<b>Be"));

    let pass = lead.next_pass().await;
    assert_eq!(
        highlights(&lead, &pass, "set a timmer for twenty five minutes").await,
        [
            note("set", "style", Some("Set")),
            note("timmer", "spelling", None),
            note("twenty five", "style", Some("25")),
            note("minutes", "style", Some("mins"))
        ]
    );
    for right in ["Set a timer for 25 mins ?", "Set a [inaudible] 25 mins"] {
        assert_eq!(highlights(&lead, &pass, right).await, [], "{right}");
    }
    assert_eq!(fills(&lead, &pass, "Set a timer for # minutes", 16).await[0], "25");
    let submit = format!("{pass}/submit");
    assert_eq!(
        lead.post(&submit, &typing("Set a # mins")).await.0,
        StatusCode::UNPROCESSABLE_ENTITY
    );
    lead.call(&submit, &typing("Set a timer ? yes")).await;
    let row = &server.workspace.export("work")[0];
    assert_eq!((&row["raw"], &row["style_version"]), (&json!("Set a timer ? yes"), &json!(2)));

    let (pass, text) = (lead.next_pass().await, "tell nadia that um the the meeting has moved");
    lead.set_style(&[("verbatim", "clean")]).await;
    let found = highlights(&lead, &pass, text).await;
    assert!(
        found.contains(&note("um", "style", Some("")))
            && found.contains(&note("the", "style", Some(""))),
        "{found:?}"
    );
}

#[tokio::test]
async fn another_language_gets_help_only_from_the_recogniser_that_the_lead_names() {
    let server = Server::start().await;
    let lead = server.lead_of(&clips(&[15])).await;
    lead.set_style(&[("language", "de")]).await;
    server.settle().await;
    let (pass, wrong) =
        (lead.next_pass().await, "open the Küchenfenster window and start the dishwasher");
    assert_eq!(highlights(&lead, &pass, wrong).await, []);
    assert_eq!(fills(&lead, &pass, "open the ? window", 9).await, json!([]));
    for tab in ["corrections", "models"] {
        assert!(
            lead.form(&format!("/projects/1/{tab}"), &[])
                .await
                .text()
                .await
                .unwrap()
                .contains("only in English")
        );
    }

    // An English model stands in for the operator's own, in a folder as theirs would be.
    let folder = server.workspace.path("data/recognizers");
    std::fs::create_dir(&folder).unwrap();
    let model = crate::support::models().folder("wav2vec2-base-960h").await.unwrap();
    std::os::unix::fs::symlink(model, folder.join("own")).unwrap();
    lead.set_style(&[("language", "de"), ("recognizer", "own")]).await;
    server.settle().await;
    assert_eq!(highlights(&lead, &pass, wrong).await[0], note("Küchenfenster", "doubt", None));
    assert_eq!(fills(&lead, &pass, "open the ? window", 9).await[0], "kitchen");
    lead.call(&format!("{pass}/submit"), &typing(wrong)).await;
    assert!(
        server.workspace.export("work")[0]["recognizer"].as_str().unwrap().starts_with("local-")
    );
}

#[tokio::test]
async fn only_a_draft_pass_sees_the_recognisers_text_and_it_is_marked_primed() {
    let server = Server::start().await;
    let mut rows = clips(&[20, 15, 17]);
    rows[2]["transcript"] = "Book a cable".into();
    let lead = server.lead_of(&rows).await;
    server.settle().await;
    let pass = lead.next_pass().await;
    assert_eq!(lead.get(&format!("{pass}/draft")).await.status(), StatusCode::FORBIDDEN);
    let settings = [
        ("mode", "draft"),
        ("sensitivity", "normal"),
        ("glossary", ""),
        ("draft_source", "imported"),
    ];
    let no_collection = [&settings[..], &[("draft_order", "co_occurrence")]].concat();
    assert_eq!(
        lead.form("/projects/1/settings", &no_collection).await.status(),
        StatusCode::UNPROCESSABLE_ENTITY
    );
    lead.form("/projects/1/settings", &settings).await;
    lead.call(&format!("{pass}/submit"), &typing("stop the music")).await;

    for draft in ["open the kitchen window and start the dishwasher", "Book a cable"] {
        let pass = lead.next_pass().await;
        assert_eq!(lead.page(&format!("{pass}/draft")).await, json!({ "text": draft }).to_string());
        lead.call(&format!("{pass}/submit"), &typing(draft)).await;
    }
    let rows = server.workspace.export("work");
    let marks: Vec<_> =
        rows.iter().map(|row| (row["primed"] == true, row["raw"].is_null())).collect();
    assert_eq!(marks, [(false, false), (true, true), (true, true)]);
}
