//! Crashes, a full disk, and input past the limits.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use reqwest::{Method, header};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::sync::CancellationToken;

use crate::support::{Server, Workspace, demo_clip, eventually, failed, simulated, typing};

/// The workspace's own Postgres, if it is up.
fn postmaster(workspace: &Workspace) -> Option<Pid> {
    let file =
        std::fs::read_to_string(workspace.path("data/postgres/cluster/postmaster.pid")).ok()?;
    Some(Pid::from_raw(file.lines().next()?.parse().ok()?))
}

/// `HTEC_KILLS` sets how many.
#[tokio::test(flavor = "multi_thread")]
async fn kills_lose_and_double_nothing() {
    let kills = std::env::var("HTEC_KILLS").map_or(6, |kills| kills.parse().unwrap());
    let mut server = Server::without_models().await;
    let clip = |id| json!({ "id": id, "audio_filepath": demo_clip(20), "gold": "some words" });
    let lead = server.lead_of(&(0..20 * kills).map(clip).collect::<Vec<_>>()).await;
    let (stop, mut annotators) = (CancellationToken::new(), tokio::task::JoinSet::new());
    for name in ["A", "B", "C"] {
        let person = server.member(&lead, "annotator", name).await;
        annotators.spawn(simulated::annotate(person, vec![server.address.clone()], stop.clone()));
    }
    lead.form(&simulated::upload_clips(&lead, 600).await, &[("action", "start")]).await;

    let (mut random, mut saved) = (fastrand::Rng::with_seed(9), 0);
    for round in 0..kills {
        let revisions = async || {
            sqlx::query_scalar("SELECT count(*) FROM revisions")
                .fetch_one(&server.db)
                .await
                .unwrap_or(0_i64)
        };
        eventually("work to go on", async || revisions().await > saved).await;
        tokio::time::sleep(Duration::from_millis(random.u64(..500))).await;
        saved = revisions().await;
        // The server, Postgres, then both.
        if round % 3 > 0 {
            kill(postmaster(&server.workspace).unwrap(), Signal::SIGKILL).unwrap();
        }
        if round % 3 != 1 {
            server.process.restart();
        }
        eventually("readiness", async || lead.get("/readyz").await.status() == 200).await;
    }
    stop.cancel();
    let submitted = annotators.join_all().await.into_iter().flatten().collect();
    simulated::assert_kept(&server.db, &submitted, 20 * kills + 600).await;
    println!("{} submissions were kept through {kills} kills", submitted.len());
}

#[tokio::test]
async fn a_backlog_of_jobs_drains_and_then_the_server_rests() {
    let server = Server::without_models().await;
    server.lead_of(&[json!({ "audio_filepath": demo_clip(20) })]).await;
    let add = r#"SELECT graphile_worker.add_job('analyze', '{"project": 1}') FROM generate_series(1, 400)"#;
    sqlx::query(add).execute(&server.db).await.unwrap();
    let left =
        async || server.count("graphile_worker.jobs WHERE task_identifier = 'analyze'").await;
    let drained = eventually("the jobs", async || left().await == 0);
    tokio::time::timeout(Duration::from_secs(100), drained).await.expect("one job for each poll");

    let looks = async || {
        tokio::time::sleep(Duration::from_secs(3)).await;
        let scans =
            "SELECT seq_scan + idx_scan FROM pg_stat_user_tables WHERE relname = '_private_jobs'";
        sqlx::query_scalar::<_, i64>(scans).fetch_one(&server.db).await.unwrap()
    };
    let (before, after) = (looks().await, looks().await);
    // Postgres may be late in counting the backlog's own scans.
    assert!(after - before < 2_500, "{} looks at an empty queue", after - before);
}

#[tokio::test]
#[ignore = "it fills the disk that HTEC_SMALL_DISK names; tests/drills makes one"]
async fn a_full_disk_is_named_and_typing_goes_on() {
    let disk = std::env::var("HTEC_SMALL_DISK").unwrap();
    let server = Server::start_in(Workspace::inside(Path::new(&disk)), |command| {
        command.args(["--models", "nowhere"])
    })
    .await;
    let clip = |id| json!({ "id": id, "audio_filepath": demo_clip(20) });
    let lead = server.lead_of(&[clip(1), clip(2)]).await;
    let waiting = simulated::upload_clips(&lead, 1).await;
    let mut filler = std::fs::File::create(server.workspace.path("filler")).unwrap();
    let mut fill = |leave_mb: u64| {
        let is_roomy = || {
            nix::sys::statvfs::statvfs(&*disk)
                .is_ok_and(|disk| disk.blocks_available() * disk.fragment_size() > leave_mb << 20)
        };
        while is_roomy() && filler.write_all(&[0; 1 << 16]).is_ok() {}
    };

    fill(100);
    let refusal = lead.upload(&[("a.opus", b"audio")]).await.unwrap();
    assert_eq!(refusal.status(), 507);
    assert!(refusal.text().await.unwrap().contains("disk is full"));
    lead.form(&waiting, &[("action", "start")]).await;
    eventually("the import to stop", async || lead.page(&waiting).await.contains("disk is full"))
        .await;
    assert!(
        failed(server.workspace.run(&["doctor", "--no-models"])).contains("less than 256 MB free")
    );
    lead.call(&format!("{}/submit", lead.next_pass().await), &typing("still saved")).await;

    let pass = lead.next_pass().await;
    fill(0);
    let mut random = fastrand::Rng::with_seed(1);
    let text: String =
        (0..30_000).map(|n| if n % 6 == 5 { ' ' } else { random.lowercase() }).collect();
    let (status, answer) = lead.post(&format!("{pass}/submit"), &typing(&text)).await;
    assert!(status == 507 && answer.to_string().contains("disk is full"), "{status} {answer}");
    filler.set_len(0).unwrap();
    eventually("saving", async || {
        lead.post(&format!("{pass}/submit"), &typing(&text)).await.0 == 200
    })
    .await;
    assert_eq!(server.count("submissions").await, 2);
}

#[tokio::test]
async fn a_recogniser_that_fails_is_named_and_the_rest_goes_on() {
    let server = Server::start().await;
    let lead = server.lead_of(&[json!({ "audio_filepath": demo_clip(20) })]).await;
    let broken = server.workspace.path("data/recognizers/broken");
    std::fs::create_dir_all(&broken).unwrap();
    std::fs::write(broken.join("model.safetensors"), "no weights").unwrap();
    server.settle().await;
    assert_eq!(lead.set_style(&[("recognizer", "broken")]).await.status(), 303);
    server.workspace.import("other", &[json!({ "audio_filepath": demo_clip(19) })]);
    server.settle().await;
    assert!(lead.page("/projects/1/clips").await.contains("failed: "));
    assert!(lead.page("/projects/2/clips").await.contains(">ready<"));
    let pass = lead.next_pass().await;
    lead.call(&format!("{pass}/check"), &json!({ "text": "some words" })).await;
    lead.call(&format!("{pass}/submit"), &typing("some words")).await;
}

#[tokio::test]
async fn input_past_a_limit_is_refused_in_little_time_and_memory() {
    let server = Server::without_models().await;
    let lead = server.lead_of(&[json!({ "audio_filepath": demo_clip(20) })]).await;
    let (pass, token) = (lead.next_pass().await, lead.api_token().await);
    let help = |name: &str, value: String| format!("mode=live&sensitivity=high&{name}={value}");
    let terms = (0..5_001).map(|n| format!("term{n}%0A")).collect();
    let refusals = async {
        for (path, body, message) in [
            (format!("{pass}/revisions"), typing(&"a ".repeat(1 << 20)).to_string(), "at most"),
            (format!("{pass}/revisions"), typing(&"a".repeat(32 << 20)).to_string(), "limit"),
            (
                format!("{pass}/revisions"),
                format!("{{\"base\":0,\"events\":{}", "[".repeat(1 << 20)),
                "",
            ),
            (format!("{pass}/comments"), json!({ "text": "a".repeat(1 << 20) }).to_string(), ""),
            ("/preferences".into(), json!({ "a": "a".repeat(256 << 10) }).to_string(), "limit"),
            ("/sign-in".into(), format!("password={}", "a".repeat(16 << 10)), "limit"),
            ("/projects".into(), format!("name={}", "a".repeat(101)), "1 to 100"),
            ("/projects/1/settings".into(), help("glossary", terms), "at most"),
            (
                "/projects/1/settings".into(),
                help("glossary=&collection", "a+".repeat(3 << 20)),
                "at most",
            ),
        ] {
            let kind = if body.starts_with('{') {
                "application/json"
            } else {
                "application/x-www-form-urlencoded"
            };
            let answer = lead
                .request(Method::POST, &path)
                .header(header::CONTENT_TYPE, kind)
                .body(body)
                .send()
                .await
                .unwrap();
            assert!(
                [400, 413, 422].contains(&answer.status().as_u16()),
                "{path}: {}",
                answer.status()
            );
            assert!(answer.text().await.unwrap().contains(message), "{path}");
        }

        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        zip.start_file(
            "zeros.wav",
            zip::write::SimpleFileOptions::default().compression_level(Some(6)),
        )
        .unwrap();
        (0..101).for_each(|_| zip.write_all(&[0; 1 << 20]).unwrap());
        let answer =
            lead.upload(&[("packed.zip", &zip.finish().unwrap().into_inner())]).await.unwrap();
        assert!(answer.text().await.unwrap().contains("unpacks to at most"));

        // The refusal comes before any of the five gigabytes.
        let mut socket =
            tokio::net::TcpStream::connect(&server.address["http://".len()..]).await.unwrap();
        let head = format!(
            "POST /api/v1/projects/1/imports HTTP/1.1\r\nHost: htec\r\nAuthorization: Bearer {token}\r\nConnection: close\r\nContent-Length: 5000000000\r\n\r\n"
        );
        socket.write_all(head.as_bytes()).await.unwrap();
        let mut answer = String::new();
        socket.read_to_string(&mut answer).await.unwrap();
        assert!(answer.contains("at most 4 GB"), "{answer}");
    };
    tokio::time::timeout(Duration::from_secs(60), refusals).await.unwrap();
    assert!(server.process.peak_memory() < 300, "{} MB", server.process.peak_memory());
    assert_eq!([server.count("revisions").await, server.count("imports").await], [0, 0]);
}
