//! Who gets in, and what each role may open.

use reqwest::{Method, StatusCode, header};
use serde_json::json;

use crate::support::{Server, demo_clip, failed, typing};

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
async fn each_role_reaches_only_its_own_routes() {
    let server = Server::without_models().await;
    let clip = |id| json!({ "id": id, "audio_filepath": demo_clip(20), "gold": "secret gold", "asr_text": "secret guess" });
    let lead = server.lead_of(&[clip("a"), clip("b"), clip("c")]).await;
    let (annotator, researcher) = (
        server.member(&lead, "annotator", "A").await,
        server.member(&lead, "researcher", "R").await,
    );
    let outsider = server.member(&lead, "annotator", "O").await;
    lead.form("/projects/1/people/4", &[]).await;
    assert!(!annotator.call("/projects/1/next", &json!({})).await.to_string().contains("secret"));

    let people = [
        ("A", &annotator),
        ("R", &researcher),
        ("L", &lead),
        ("O", &outsider),
        ("S", &server.stranger()),
    ];
    for (route, allowed) in [
        ("GET /projects/1/transcribe", "AL"),
        ("POST /projects/1/next", "AL"),
        ("GET /projects/1/dashboard", "RL"),
        ("GET /projects/1/export", "RL"),
        ("GET /projects/1/export/file", "RL"),
        ("GET /tokens", "ARLO"),
        ("GET /api", "ARLOS"),
        ("GET /projects/1/settings/webhooks", "L"),
        ("POST /projects/1/settings/webhooks", "L"),
        ("POST /projects/1/settings/webhooks/1/remove", "L"),
        ("GET /projects/1/corrections", "RL"),
        ("POST /projects/1/corrections", "L"),
        ("GET /projects/1/corrections.jsonl", "RL"),
        ("GET /projects/1/clips", "L"),
        ("POST /projects/1/imports", "L"),
        ("POST /projects/1/imports/1", "L"),
        ("GET /projects/1/people", "L"),
        ("POST /projects/1/people", "L"),
        ("POST /projects/1/people/2", "L"),
        ("POST /projects/1/invitations/9/withdraw", "L"),
        ("GET /projects/1/settings", "L"),
        ("POST /projects/1/settings", "L"),
        ("GET /projects/1/models", "L"),
        ("POST /projects/1/models", "L"),
        ("POST /projects/1/models/active", "L"),
        ("GET /passes/1", "A"),
        ("GET /projects/1/settings/style", "L"),
        ("POST /projects/1/settings/style", "L"),
        ("POST /projects/1/reopen", "AL"),
        ("GET /clips/1/audio", "ARL"),
        ("GET /clips/1/peaks", "ARL"),
        ("GET /clips/3/audio", "RL"),
        ("GET /passes/1/draft", ""),
        ("POST /passes/1/upcoming", "A"),
        ("POST /passes/1/times", "A"),
        ("POST /passes/1/visit", "A"),
        ("POST /passes/1/comments", "A"),
        ("POST /passes/1/speaker", "A"),
        ("POST /passes/1/replace", "A"),
        ("POST /passes/1/recut", "A"),
        ("POST /passes/1/check", "A"),
        ("POST /passes/1/fill", "A"),
        ("POST /passes/1/suggest", "A"),
        ("POST /passes/1/revisions", "A"),
        ("POST /passes/1/submit", "A"),
        ("POST /passes/1/skip", "A"),
    ] {
        let (method, path) = route.split_once(' ').unwrap();
        for (name, person) in people {
            let status =
                person.request(method.parse().unwrap(), path).send().await.unwrap().status();
            assert_eq!(
                ![401, 403, 404].contains(&status.as_u16()),
                allowed.contains(name),
                "{route} by {name}: {status}"
            );
        }
    }
    assert_eq!(
        annotator.form("/projects", &[("name", "mine")]).await.status(),
        StatusCode::FORBIDDEN
    );
    let forged = annotator
        .request(Method::POST, "/passes/1/submit")
        .header("Sec-Fetch-Site", "cross-site")
        .header(header::CONTENT_TYPE, "application/json");
    assert_eq!(
        forged.body(typing("forged").to_string()).send().await.unwrap().status(),
        StatusCode::FORBIDDEN
    );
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
