//! Who gets in, and what is kept on record.

use reqwest::{Method, StatusCode, header};
use serde_json::json;

use crate::support::{
    PASSWORD, Person, Process, Server, Workspace, demo_clip, failed, found, succeeded, typing,
};

#[tokio::test]
async fn links_work_once_and_passwords_are_hashed() {
    let server = Server::without_models().await;
    let mut stranger = server.stranger();
    let account =
        |password| [("name", "Other"), ("email", "other@example.org"), ("password", password)];
    assert_eq!(stranger.get("/healthz").await.status(), StatusCode::OK);
    assert_eq!(
        stranger.form(&server.setup_link, &account("short")).await.status(),
        StatusCode::UNPROCESSABLE_ENTITY
    );
    let lead = server.lead_of(&[json!({ "audio_filepath": demo_clip(20) })]).await;
    assert!(lead.page("/projects/1/dashboard").await.contains("A model did not load"));

    let (used, withdrawn) = (lead.invitation("annotator").await, lead.invitation("lead").await);
    server.join(&used, "Annotator").await;
    lead.form("/projects/1/invitations/3/withdraw", &[]).await;
    for link in [&server.setup_link, &used, &withdrawn] {
        assert_eq!(
            stranger.form(link, &account("long enough to pass")).await.status(),
            StatusCode::UNPROCESSABLE_ENTITY
        );
    }
    let hashes: Vec<String> =
        sqlx::query_scalar("SELECT password_hash FROM users").fetch_all(&server.db).await.unwrap();
    assert!(
        hashes.len() == 2
            && hashes[0] != hashes[1]
            && hashes.iter().all(|hash| hash.starts_with("$argon2id$"))
    );

    assert_eq!(
        stranger.sign_in("Annotator", Some("a wrong password"), "/").await.status(),
        StatusCode::UNPROCESSABLE_ENTITY
    );
    let signed_in = stranger.sign_in("Annotator", None, "//elsewhere.example").await;
    assert_eq!(signed_in.headers()[header::LOCATION], "/");
    stranger.keep_session(&signed_in);
    assert_eq!(stranger.get("/").await.headers()[header::LOCATION], "/projects/1/transcribe");
    stranger.form("/sign-out", &[]).await;
    assert_eq!(stranger.get("/").await.status(), StatusCode::UNAUTHORIZED);

    assert!(
        failed(server.workspace.run(&["serve", "--listen", "127.0.0.1:0"]))
            .contains("another htec is already serving")
    );
}

#[tokio::test]
async fn guesses_are_limited_and_a_reset_lets_the_person_back_in() {
    let server = Server::without_models().await;
    let lead = server.lead_of(&[json!({ "audio_filepath": demo_clip(20) })]).await;
    let (annotator, mut browser) =
        (server.member(&lead, "annotator", "A").await, server.stranger());
    let token = annotator.api_token().await;
    for name in ["A", "nobody"] {
        let guesses = (0..14).map(|_| browser.sign_in(name, Some("a wrong guess"), "/"));
        let answers = futures_util::future::join_all(guesses).await;
        assert_eq!(answers.iter().filter(|answer| answer.status() == 429).count(), 4, "{name}");
    }
    assert_eq!(browser.sign_in("A", None, "/").await.status(), 429);
    assert_eq!(browser.sign_in("Lead", None, "/").await.status(), 303);

    let page = lead.form("/accounts/2", &[("action", "reset")]).await.text().await.unwrap();
    let link = found(&page, "/reset/");
    assert_eq!(browser.form(link, &[("password", "short")]).await.status(), 422);
    browser.keep_session(&browser.form(link, &[("password", "the second password")]).await);
    assert_eq!(browser.form(link, &[("password", "somebody else's")]).await.status(), 422);
    assert_eq!([annotator.get("/").await.status(), by_token(&server, &token).await], [401, 401]);

    let mut other = server.stranger();
    other.keep_session(&other.sign_in("A", Some("the second password"), "/").await);
    for (current, status) in [(PASSWORD, 422), ("the second password", 200)] {
        let form = [("current", current), ("password", "the third password")];
        assert_eq!(browser.form("/account", &form).await.status(), status);
    }
    assert_eq!(other.get("/").await.status(), 401);
    assert_eq!(other.sign_in("A", Some("the third password"), "/").await.status(), 303);

    let printed = succeeded(
        server.workspace.run(&["reset-password", &format!("{}@example.org", hex::encode("Lead"))]),
    );
    assert_eq!(
        other
            .form(found(&printed, "/reset/"), &[("password", "the lead's new one")])
            .await
            .status(),
        303
    );

    sqlx::query("UPDATE password_attempts SET attempts = 100").execute(&server.db).await.unwrap();
    assert_eq!(other.sign_in("somebody new", None, "/").await.status(), 429);
    let proxied = other
        .request(Method::POST, "/sign-in")
        .header("X-Forwarded-For", "127.0.0.1, 192.0.2.7")
        .header("X-Forwarded-Proto", "https")
        .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
    sqlx::query("DELETE FROM password_attempts WHERE key <> sha256('from 127.0.0.1')")
        .execute(&server.db)
        .await
        .unwrap();
    let answer =
        proxied.body("email=41@example.org&password=the+third+password").send().await.unwrap();
    let cookie = answer.headers()[header::SET_COOKIE].to_str().unwrap();
    assert!(["; Secure", "; HttpOnly", "; SameSite=Lax"].iter().all(|part| cookie.contains(part)));
}

async fn by_token(server: &Server, token: &str) -> StatusCode {
    server
        .stranger()
        .request(Method::GET, "/api/v1/projects")
        .bearer_auth(token)
        .send()
        .await
        .unwrap()
        .status()
}

#[tokio::test]
async fn a_lead_looks_after_only_their_own_people_and_all_is_on_record() {
    let server = Server::without_models().await;
    let owner = server.lead_of(&[json!({ "audio_filepath": demo_clip(20) })]).await;
    let lead = server.member(&owner, "lead", "L").await;
    let many = |note: String| async {
        lead.form("/projects/1/people", &[("role", "annotator"), ("note", &{ note })]).await
    };
    assert_eq!(many("someone\n".repeat(501)).await.status(), 422);
    let page = many("A\ta@example.org\r\n\r\nB\r\n".into()).await.text().await.unwrap();
    let links: Vec<_> =
        page.match_indices("/join/").map(|(at, _)| found(&page[at..], "/join/")).collect();
    assert_eq!((links.len(), server.count("invitations").await), (2, 2));
    let (annotator, shared) = (server.join(links[0], "A").await, server.join(links[1], "B").await);

    let act = async |who: &Person, user: i32, action| {
        who.form(&format!("/accounts/{user}"), &[("action", action)]).await
    };
    let early_link = act(&lead, 4, "reset").await.text().await.unwrap();
    owner.form("/projects", &[("name", "other")]).await;
    let page =
        owner.form("/projects/2/people", &[("role", "annotator")]).await.text().await.unwrap();
    assert_eq!(shared.form(found(&page, "/join/"), &[]).await.status(), 303);
    assert_eq!(lead.get(found(&early_link, "/reset/")).await.status(), 422);
    for (user, action, status) in
        [(1, "reset", 404), (2, "deactivate", 404), (4, "reset", 404), (3, "make_owner", 403)]
    {
        assert_eq!(act(&lead, user, action).await.status(), status, "{action} {user}");
    }

    let (token, pass) = (annotator.api_token().await, annotator.next_pass().await);
    assert_eq!(by_token(&server, &token).await, 200);
    act(&lead, 3, "deactivate").await;
    assert_eq!([annotator.get(&pass).await.status(), by_token(&server, &token).await], [401, 401]);
    assert!(annotator.sign_in("A", None, "/").await.text().await.unwrap().contains("deactivated"));
    assert_eq!(server.count("team WHERE user_id = 3").await, 0);
    act(&lead, 3, "reactivate").await;
    assert_eq!(
        [annotator.sign_in("A", None, "/").await.status(), by_token(&server, &token).await],
        [303, 401]
    );
    assert_eq!(server.count("team WHERE user_id = 3").await, 1);

    lead.form("/projects", &[("name", "led alone")]).await;
    lead.page("/projects/1/export/file").await;
    lead.form("/projects/1/people/3", &[("role", "reviewer")]).await;
    act(&owner, 2, "deactivate").await;
    owner.page("/projects/3/people").await;
    let (of_project, of_server) =
        (owner.page("/projects/1/audit").await, owner.page("/audit").await);
    for entry in ["invited", "joined", "exported", "41@example.org to reviewer"] {
        assert!(of_project.contains(entry) && of_server.contains(entry), "{entry}");
    }
    for entry in [
        "signed in",
        "deactivated an account",
        "made a reset link",
        "made an API token",
        "led alone",
    ] {
        assert!(!of_project.contains(entry) && of_server.contains(entry), "{entry}");
    }
}

#[tokio::test]
async fn the_demo_lets_in_only_this_machine_and_only_while_it_runs() {
    let workspace = Workspace::new();
    let _postgres = workspace.postgres().await;
    let serve =
        |flags: &[&str]| workspace.command(&[&["serve", "--models", "nowhere"], flags].concat());
    let mut demo = Process::start(serve(&["--demo"]));
    let (link, mut browser) = (demo.link(), Person::at(&demo.address));
    let proxied = browser.request(Method::GET, &link).header("X-Forwarded-For", "192.0.2.7");
    assert_eq!(proxied.send().await.unwrap().status(), 404);
    browser.keep_session(&browser.get(&link).await);
    browser.page("/projects/1/transcribe").await;
    demo.kill();

    let plain = Process::start(serve(&[]));
    browser.address = plain.address.clone();
    assert_eq!(browser.get("/projects/1/transcribe").await.status(), 401);
    assert_eq!(browser.get(found(&link, "/demo/")).await.status(), 404);
}

#[tokio::test]
async fn logs_are_json_and_hold_no_transcript_or_secret() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let server = Server::start_with(|command| {
        command
            .args(["--models", "nowhere", "--log", "json", "--monitor", "127.0.0.1:0"])
            .env("RUST_LOG", "debug")
            .stderr(log.reopen().unwrap())
    })
    .await;
    let lead =
        server.lead_of(&[json!({ "audio_filepath": demo_clip(20), "gold": "golden words" })]).await;
    let (token, pass) = (lead.api_token().await, lead.next_pass().await);
    by_token(&server, &token).await;
    lead.post(&format!("{pass}/revisions"), &typing("typed words \0")).await;
    lead.post(&format!("{pass}/revisions"), &json!({ "base": "typed words" })).await;
    lead.call(&format!("{pass}/submit"), &typing("typed words")).await;
    lead.form("/sign-in", &[("email", PASSWORD), ("password", PASSWORD)]).await;
    lead.page("/projects/1/export/file").await;

    let read = |path: &std::path::Path| std::fs::read_to_string(path).unwrap();
    let lines = crate::support::json_lines(&read(log.path()));
    assert!(lines.iter().any(|line| line["route"] == "/join/{token}" && line["status"] == 303));
    let all = read(log.path())
        + &read(&server.workspace.path("data/postgres/postgres.log"))
        + &lead.page("/audit").await;
    let database_password = read(&server.workspace.path("data/postgres/password"));
    for secret in [
        "golden words",
        "typed words",
        PASSWORD,
        &token,
        found(&server.setup_link, "/join/"),
        &database_password,
    ] {
        assert!(!all.contains(secret), "{secret}");
    }

    let address = lines
        .iter()
        .find_map(|line| line["message"].as_str()?.strip_prefix("metrics are at "))
        .unwrap();
    let metrics = lead.page(address).await;
    for line in [
        "htec_database_up 1",
        "htec_models_ready 0",
        "htec_jobs{kind=\"recognize_bundle\"} 1",
        "htec_request_seconds_bucket{route=\"/passes/{pass}/submit\",status=\"200\",le=\"+Inf\"} 1",
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line} in {metrics}");
    }
}

#[tokio::test]
async fn what_users_write_stays_text() {
    const MARKUP: &str = "<script>\"'; DROP TABLE users; --";
    let server = Server::without_models().await;
    server.workspace.import(
        MARKUP,
        &[json!({ "id": MARKUP, "audio_filepath": demo_clip(20), "gold": MARKUP })],
    );
    let lead = server.join(&server.setup_link, MARKUP).await;
    lead.call(&format!("{}/submit", lead.next_pass().await), &typing(MARKUP)).await;
    lead.form(
        "/projects/1/settings",
        &[("mode", "live"), ("sensitivity", "high"), ("glossary", MARKUP)],
    )
    .await;
    for tab in ["dashboard", "clips", "people", "settings"] {
        let page = lead.page(&format!("/projects/1/{tab}")).await;
        assert!(page.contains("DROP TABLE") && !page.contains("<script>"), "{tab}");
    }
    let export = lead.get("/projects/1/export/file").await;
    assert_eq!(
        export.headers()[header::CONTENT_DISPOSITION].to_str().unwrap().matches(['"', ';']).count(),
        3
    );
    assert_eq!(crate::support::json_lines(&export.text().await.unwrap())[0]["final"], MARKUP);
}
