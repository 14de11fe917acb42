//! Model downloads, against a server on loopback.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode, header};
use axum::routing::get;
use htec::models::download::{PinnedFile, download};
use indicatif::ProgressBar;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::{Workspace, failed, loopback, models, succeeded};

const CONTENT: &[u8] = b"the weights of a very small model";

#[tokio::test]
async fn a_download_resumes_is_checked_and_happens_once() {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    let ranged = move |headers: HeaderMap| async move {
        let range = headers.get(header::RANGE).map(|range| range.to_str().unwrap());
        let from = range
            .map_or(0, |range| range.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap());
        log.lock().unwrap().push(from);
        (if from > 0 { StatusCode::PARTIAL_CONTENT } else { StatusCode::OK }, &CONTENT[from..])
    };
    let routes = Router::new()
        .route("/ranged", get(ranged))
        .route("/whole", get(CONTENT))
        .route("/altered", get(CONTENT.to_ascii_uppercase()));
    let (address, folder, bar) =
        (loopback::serve(routes).await, tempfile::tempdir().unwrap(), ProgressBar::hidden());
    let fetch = async |route: &str, already: &[u8]| {
        let file = PinnedFile {
            name: route.into(),
            bytes: CONTENT.len() as u64,
            sha256: hex::encode(Sha256::digest(CONTENT)),
        };
        std::fs::write(folder.path().join(format!("{route}.incomplete")), already).unwrap();
        let result = download(&format!("{address}/{route}"), &file, folder.path(), &bar).await;
        (result.err().map(|error| error.to_string()), std::fs::read(folder.path().join(route)).ok())
    };

    for route in ["ranged", "ranged", "whole"] {
        assert_eq!(fetch(route, &CONTENT[..10]).await, (None, Some(CONTENT.to_vec())));
    }
    assert_eq!(*asked.lock().unwrap(), [10]);
    assert_eq!(bar.length(), Some(CONTENT.len() as u64));
    assert_eq!(fetch("altered", b"").await, (Some("its checksum is wrong".into()), None));
}

#[tokio::test(flavor = "multi_thread")]
async fn models_load_from_a_folder_when_the_hub_has_none() {
    let (workspace, empty_hub) = (Workspace::new(), loopback::serve(Router::new()).await);
    workspace.write("in.jsonl", &[json!({ "text": "hello there" })]);
    let correct = |flags: &[&str]| {
        let mut command = workspace.command(&["correct", "in.jsonl"]);
        command
            .args(flags)
            .env("HF_ENDPOINT", &empty_hub)
            .env("HF_HUB_CACHE", workspace.path("cache"))
            .output()
            .unwrap()
    };
    assert!(
        failed(correct(&[]))
            .contains("cannot download tokenizer.json of sentence-transformers/all-MiniLM-L6-v2")
    );

    std::fs::create_dir(workspace.path("own")).unwrap();
    for name in ["all-MiniLM-L6-v2", "t5-small"] {
        std::os::unix::fs::symlink(
            models().folder(name).await.unwrap(),
            workspace.path("own").join(name),
        )
        .unwrap();
    }
    assert!(succeeded(correct(&["--models", "own"])).contains("\"corrected\":\"hello there\""));
}
