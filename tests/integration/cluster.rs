//! Several machines, as processes with data folders of their own, on one Postgres and one S3 server.

use std::time::Duration;

use serde_json::json;
use sqlx::{ConnectOptions, PgPool};
use tokio_util::sync::CancellationToken;

use crate::support::{
    Person, Process, Workspace, demo_clip, eventually, failed, found, simulated, succeeded,
};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "it needs the S3 server that tests/drills starts"]
async fn two_servers_and_two_workers_carry_on_when_one_of_each_is_killed() {
    let endpoint = std::env::var("HTEC_TEST_S3").unwrap();
    assert!(endpoint.starts_with("http://127.0.0.1:"));
    let home = Workspace::new();
    let postgres = home.postgres().await;
    let (url, db) = (
        postgres.options().unwrap().to_url_lossy(),
        PgPool::connect_with(postgres.options().unwrap()).await.unwrap(),
    );
    let machines = [(); 5].map(|()| Workspace::new());
    let on = |machine: usize, arguments: &[&str]| {
        let mut command = machines[machine].command(arguments);
        command
            .env("DATABASE_URL", url.as_str())
            .env("HTEC_STORE", "s3://htec/team")
            .env("AWS_ENDPOINT", &endpoint)
            .envs([
                ("AWS_ACCESS_KEY_ID", "drill"),
                ("AWS_SECRET_ACCESS_KEY", "drill-secret"),
                ("AWS_ALLOW_HTTP", "true"),
                ("RUST_LOG", "error"),
            ]);
        command
    };
    let mut doctor = on(4, &["doctor", "--no-models"]);
    succeeded(doctor.output().unwrap());
    assert!(
        failed(doctor.env("AWS_SECRET_ACCESS_KEY", "wrong").output().unwrap())
            .contains("PROBLEM  object store")
    );
    let clip = |id: usize| json!({ "id": id, "audio_filepath": demo_clip(1 + id % 4), "gold": "some words" });
    machines[4].write("list.jsonl", &(0..100).map(clip).collect::<Vec<_>>());
    succeeded(on(4, &["import", "list.jsonl", "--project", "work"]).output().unwrap());

    let serve =
        |machine| Process::start(on(machine, &["serve", "--no-jobs", "--models", "nowhere"]));
    let (mut first, mut second) = (serve(0), serve(1));
    let mut lead = Person::at(&first.address).join(found(&second.link(), "/join/"), "Lead").await;
    let (stop, mut annotators) = (CancellationToken::new(), tokio::task::JoinSet::new());
    for name in ["A", "B", "C"] {
        let person =
            Person::at(&second.address).join(&lead.invitation("annotator").await, name).await;
        annotators.spawn(simulated::annotate(
            person,
            vec![first.address.clone(), second.address.clone()],
            stop.clone(),
        ));
    }
    let preview = simulated::upload_clips(&lead, 600).await;
    lead.address = second.address.clone();
    assert!(lead.page(&preview).await.contains("uploaded 1"));
    lead.form(&preview, &[("action", "start")]).await;

    let count = async |query: &'static str| {
        sqlx::query_scalar::<_, i64>(query).fetch_one(&db).await.unwrap()
    };
    let mut doomed = Process::start(on(2, &["worker"]));
    eventually("the import to begin", async || count("SELECT count(*) FROM clips").await > 100)
        .await;
    let _survivor = Process::start(on(3, &["worker"]));
    doomed.kill();
    first.kill();
    assert_eq!(count("SELECT count(*) FROM imports WHERE state = 'running'").await, 1);
    tokio::time::sleep(Duration::from_secs(2)).await;
    stop.cancel();
    let submitted = annotators.join_all().await.into_iter().flatten().collect();
    simulated::assert_kept(&db, &submitted, 700).await;
    eventually("recognition", async || {
        count("SELECT count(*) FROM evidence WHERE error IS NULL").await == 700
    })
    .await;
    for path in [
        "/readyz",
        "/clips/1/audio",
        &format!("/clips/{}/peaks", count("SELECT max(id) FROM clips").await),
    ] {
        assert_eq!(lead.get(path).await.status(), 200, "{path}");
    }
    assert!(
        machines
            .iter()
            .all(|machine| machine.path("data/objects").read_dir().unwrap().count() == 0)
    );

    // Five recordings, each as it came, decoded and recognised; then none.
    let backup = || succeeded(on(4, &["backup", "backup"]).output().unwrap());
    assert!(backup().contains(" 15 new objects"));
    let alone = Workspace::new();
    succeeded(alone.run(&["restore", machines[4].path("backup").to_str().unwrap()]));
    assert_eq!(alone.export("work").len(), submitted.len());
    lead.form("/projects/1/delete", &[("name", "work")]).await;
    eventually("the purge", async || count("SELECT count(*) FROM projects").await == 0).await;
    backup();
    let files = walkdir::WalkDir::new(machines[4].path("backup/objects")).into_iter().flatten();
    assert_eq!(files.filter(|file| file.file_type().is_file()).count(), 0);
    println!("{} submissions were kept", submitted.len());
}
