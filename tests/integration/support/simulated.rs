//! Simulated annotators who, like the editor, send a request again until it is answered.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::{Method, header};
use serde_json::{Value, json};
use sqlx::PgPool;
use tokio_util::sync::CancellationToken;

use super::{Person, demo_clip, eventually};

const WORDS: usize = 5;

/// The text of each pass that was acknowledged as submitted.
pub type Submitted = BTreeMap<i64, String>;

/// Tries the servers in turn. A refusal is final, and fails the test.
async fn insist(person: &mut Person, servers: &[String], path: &str, body: Value) -> Value {
    for server in servers.iter().cycle().take(2_000) {
        person.address = server.clone();
        let request =
            person.request(Method::POST, path).header(header::CONTENT_TYPE, "application/json");
        if let Ok(answer) = request.body(body.to_string()).send().await
            && let status = answer.status()
            && let Ok(text) = answer.text().await
            && !status.is_server_error()
        {
            assert!(status.is_success(), "{path}: {status} {text}");
            return serde_json::from_str(&text).unwrap();
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("{path} was never answered");
}

/// Each save sends only its own event, so the server refuses it if an acknowledged one is lost.
pub async fn annotate(
    mut person: Person,
    servers: Vec<String>,
    stop: CancellationToken,
) -> Submitted {
    let mut submitted = Submitted::new();
    while !stop.is_cancelled() {
        let next = insist(&mut person, &servers, "/projects/1/next", json!({})).await;
        let Some(pass) = next["task"]["pass"].as_i64() else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let mut text = String::new();
        for n in 0..WORDS {
            let (end, word) = (text.len(), format!("p{pass}w{n} "));
            let event = json!({ "at": 1000 * (n + 1), "type": "edit", "start": end, "end": end, "text": word });
            let path =
                format!("/passes/{pass}/{}", if n + 1 < WORDS { "revisions" } else { "submit" });
            insist(&mut person, &servers, &path, json!({ "base": n, "events": [event] })).await;
            text += &word;
            tokio::time::sleep(Duration::from_millis(30)).await;
        }
        assert_eq!(submitted.insert(pass, text.trim().into()), None, "pass {pass} came back");
    }
    submitted
}

/// Uploads a manifest of this many clips with gold, and returns the path of its preview.
pub async fn upload_clips(lead: &Person, clips: usize) -> String {
    let row = |n| {
        format!(
            "{}\n",
            json!({ "id": format!("uploaded {n}"), "audio_filepath": "ü 1%.opus", "gold": "some words" })
        )
    };
    let (manifest, audio) =
        ((0..clips).map(row).collect::<String>(), std::fs::read(demo_clip(19)).unwrap());
    let answer = lead
        .upload(&[("in/list.jsonl", manifest.as_bytes()), ("in/ü 1%.opus", &audio)])
        .await
        .unwrap();
    assert_eq!(answer.status(), 303);
    answer.headers()[header::LOCATION].to_str().unwrap().into()
}

/// The database holds just what was acknowledged, once, and the jobs have dealt with all of it.
pub async fn assert_kept(db: &PgPool, submitted: &Submitted, clips: i64) {
    let count =
        async |query: &'static str| sqlx::query_scalar::<_, i64>(query).fetch_one(db).await.ok();
    // Jobs that need models wait for them.
    let left = "SELECT count(*) FROM graphile_worker.jobs WHERE task_identifier IN ('import', 'analyze', 'advance', 'advance_imported')";
    eventually("the jobs to finish", async || count(left).await == Some(0)).await;
    let stored: Vec<(i64, String)> =
        sqlx::query_as("SELECT pass_id, trim(final) FROM submissions ORDER BY pass_id")
            .fetch_all(db)
            .await
            .unwrap();
    assert!(!stored.is_empty());
    assert_eq!(stored, Vec::from_iter(submitted.clone()));
    let found = [
        count("SELECT count(*) FROM facts").await,
        count("SELECT sum(jsonb_array_length(events)) FROM revisions").await,
        count("SELECT count(*) FROM clips").await,
        count("SELECT count(*) FROM imports WHERE state <> 'done'").await,
    ];
    assert_eq!(found, [stored.len() as i64, (WORDS * stored.len()) as i64, clips, 0].map(Some));
}
