//! Backups, the data of earlier releases, and `htec doctor`.

use serde_json::json;
use sqlx::{ConnectOptions, Executor};

use crate::support::{
    Person, Process, Server, Workspace, demo_clip, failed, fixture, json_lines, succeeded, typing,
};

#[tokio::test]
async fn a_running_server_moves_to_an_external_database() {
    let server = Server::without_models().await;
    let clip =
        |id| json!({ "id": id, "audio_filepath": demo_clip(id), "gold": "tab\there \\N ünï" });
    let mut lead = server.lead_of(&[clip(1), clip(2)]).await;
    lead.call(&format!("{}/submit", lead.next_pass().await), &typing("tab\there\n\\. ünï")).await;
    let open = lead.next_pass().await;
    lead.call(&format!("{open}/revisions"), &typing("half done")).await;
    let (old, new) = (&server.workspace, Workspace::new());
    std::fs::create_dir(old.path("data/objects/weights")).unwrap();
    for version in ["kept", "deleted"] {
        std::fs::write(old.path("data/objects/weights").join(version), version).unwrap();
    }
    let folder = old.path("backup").display().to_string();
    assert!(succeeded(old.run(&["backup", &folder])).contains(" 6 new objects"));
    std::fs::remove_file(old.path("data/objects/weights/deleted")).unwrap();
    crate::support::eventually("scores", async || server.count("facts").await == 1).await;
    assert!(succeeded(old.run(&["backup", &folder])).contains(" 0 new objects"));
    assert!(failed(old.run(&["backup", "data"])).contains("holds other things"));
    assert!(failed(old.run(&["restore", &folder])).contains("this database is in use"));

    // An ordinary role, as a managed Postgres gives.
    server.db.execute("CREATE ROLE team LOGIN PASSWORD 'team'").await.unwrap();
    server.db.execute("CREATE DATABASE team OWNER team").await.unwrap();
    let url = (*server.db.connect_options())
        .clone()
        .username("team")
        .password("team")
        .database("team")
        .to_url_lossy();
    let command = |arguments: &[&str]| {
        new.command(&[arguments, &["--database-url", url.as_str(), "--models", "nowhere"]].concat())
    };
    let run = |arguments: &[&str]| command(arguments).output().unwrap();
    assert!(failed(run(&["doctor"])).contains("PROBLEM  text models"));
    let whole = std::fs::read(old.path("backup/database.zip")).unwrap();
    let at = whole.windows(5).position(|name| name == b"users").unwrap() + 40;
    std::fs::write(
        old.path("backup/database.zip"),
        [&whole[..at], b"rot", &whole[at + 3..]].concat(),
    )
    .unwrap();
    assert!(failed(run(&["restore", &folder])).contains("cannot restore users"));
    std::fs::write(old.path("backup/database.zip"), whole).unwrap();
    assert!(succeeded(run(&["restore", &folder])).contains(" 5 objects"));
    assert_eq!(json_lines(&succeeded(run(&["export", "--project", "work"]))), old.export("work"));
    assert_eq!(std::fs::read_to_string(new.path("data/objects/weights/kept")).unwrap(), "kept");
    let report = succeeded(run(&["doctor", "--no-models"]));
    let jobs = server.count("graphile_worker.jobs").await;
    assert!(
        report.contains("all 2 recordings") && report.contains(&format!("{jobs} waiting")),
        "{report}"
    );

    let audio = lead.get("/clips/2/audio").await.bytes().await.unwrap();
    let moved = Process::start(command(&["serve"]));
    lead.address = moved.address.clone();
    assert_eq!(lead.get("/clips/2/audio").await.bytes().await.unwrap(), audio);
    lead.call(&format!("{open}/submit"), &json!({ "base": 1, "events": [] })).await;
    assert_eq!(
        json_lines(&succeeded(run(&["export", "--project", "work"])))[1]["final"],
        "half done"
    );
    std::fs::remove_dir_all(new.path("data/objects/audio")).unwrap();
    assert!(failed(run(&["doctor", "--no-models"])).contains("the store lacks recording"));

    server
        .db
        .execute(
            "INSERT INTO _sqlx_migrations VALUES (9999, 'from the future', now(), true, '', 0)",
        )
        .await
        .unwrap();
    assert!(
        failed(old.run(&["export", "--project", "work"]))
            .contains("a newer htec has used this database")
    );
    succeeded(old.run(&["backup", &folder]));
    assert!(failed(run(&["restore", &folder])).contains("a newer htec made this backup"));
}

#[tokio::test]
async fn the_data_of_every_release_opens() {
    let releases: Vec<_> =
        fixture("releases").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!releases.is_empty());
    for release in releases {
        let workspace = Workspace::new();
        let _postgres = workspace.postgres().await;
        succeeded(workspace.run(&["restore", release.to_str().unwrap()]));
        let server = Process::start(workspace.command(&["serve", "--models", "nowhere"]));
        let mut lead = Person::at(&server.address);
        lead.keep_session(&lead.sign_in("Lead", None, "/").await);
        assert!(lead.page("/projects/1/dashboard").await.contains("25.0"));
        assert_eq!(lead.get("/clips/1/audio").await.status(), 200);
        let task = lead.call("/projects/1/next", &json!({})).await["task"].take();
        assert_eq!(task["events"][0]["text"], "half done");
        lead.call(&format!("/passes/{}/submit", task["pass"]), &json!({ "base": 1, "events": [] }))
            .await;
        let finals: Vec<_> =
            workspace.export("work").iter().map(|row| row["final"].clone()).collect();
        assert_eq!(finals, ["a b c e", "half done"]);
    }
}

/// `cargo test --test integration store_the_data_of_this_release -- --ignored`
#[tokio::test]
#[ignore = "it writes a fixture; run it for each release"]
async fn store_the_data_of_this_release() {
    let server = Server::start().await;
    let clip = |id| json!({ "id": id, "audio_filepath": demo_clip(20), "duration": 1.0, "gold": "a b c d" });
    let lead = server.lead_of(&[clip(1), clip(2)]).await;
    lead.call(&format!("{}/submit", lead.next_pass().await), &typing("a b c e")).await;
    lead.call(&format!("{}/revisions", lead.next_pass().await), &typing("half done")).await;
    server.settle().await;
    let folder = fixture(concat!("releases/", env!("CARGO_PKG_VERSION")));
    succeeded(server.workspace.run(&["backup", folder.to_str().unwrap()]));
}
