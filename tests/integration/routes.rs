//! Every route, with every role and with none.

use std::collections::BTreeSet;
use std::path::Path;

use reqwest::{Method, header};
use serde_json::json;

use crate::support::{Server, demo_clip, found, simulated, typing};

/// A route, who may GET it, and who may POST to it. A dash means that it has no such method.
///
/// A is the annotator who holds the pass over clip 1, B another annotator, V a reviewer, R a
/// researcher, L a lead, O the owner, N the lead of another project, and S a stranger.
const ROUTES: &str = "
    /clips/{clip}/audio                        AVRLO    -
    /clips/{clip}/peaks                        AVRLO    -
    /api/v1/clips/{clip}/audio                 AVRLO    -
    /healthz                                   ABVRLONS -
    /readyz                                    ABVRLONS -
    /metrics                                   nobody   nobody
    /static/{*path}                            ABVRLONS -
    /api                                       ABVRLONS -
    /sign-in                                   ABVRLONS ABVRLONS
    /sign-in/provider                          nobody   -
    /sign-in/provider/return                   nobody   -
    /join/{token}                              ABVRLONS ABVRLONS
    /reset/{token}                             ABVRLONS ABVRLONS
    /demo/{token}                              nobody   -
    /                                          ABVRLON  -
    /account                                   ABVRLON  ABVRLON
    /preferences                               -        ABVRLON
    /tokens                                    ABVRLON  ABVRLON
    /tokens/{token}/revoke                     -        ABVRLON
    /accounts                                  LON      -
    /accounts/{user}                           -        LON
    /audit                                     O        -
    /projects                                  -        ABVRLON
    ~                                          ABVRLO   -
    ~/transcribe                               ABVLO    -
    ~/me                                       ABVLO    -
    ~/next                                     -        ABVLO
    ~/reopen                                   -        ABVLO
    ~/clips                                    LO       -
    ~/clips/{clip}/delete                      LO       LO
    ~/delete                                   LO       LO
    ~/audit                                    LO       -
    ~/imports                                  -        LO
    ~/imports/{import}                         LO       LO
    ~/imports/{import}/problems.csv            LO       -
    ~/people                                   LO       LO
    ~/people/{user}                            -        LO
    ~/invitations/{invitation}/withdraw        -        LO
    ~/settings                                 LO       LO
    ~/settings/style                           LO       LO
    ~/settings/webhooks                        LO       LO
    ~/settings/webhooks/{webhook}/remove       -        LO
    ~/models                                   LO       LO
    ~/models/active                            -        LO
    ~/plan                                     LO       LO
    ~/plan/queue                               -        LO
    ~/plan/retired/{clip}/restore              -        LO
    ~/judges                                   LO       LO
    ~/judges/warnings                          LO       -
    ~/judges/{user}                            -        LO
    ~/test-items                               -        LO
    ~/test-items/{clip}/remove                 -        LO
    ~/review                                   VLO      -
    ~/review/next                              VLO      -
    ~/review/{clip}                            VLO      VLO
    ~/priming                                  RLO      -
    ~/export                                   RLO      -
    ~/export/file                              RLO      -
    ~/corrections                              RLO      LO
    ~/corrections.jsonl                        RLO      -
    ~/dashboard                                RLO      -
    ~/dashboard/people                         RLO      -
    ~/dashboard/people/{person}                RLO      -
    ~/dashboard/work                           RLO      LO
    ~/dashboard/work/{period}/thaw             -        LO
    ~/dashboard/copilot                        RLO      LO
    ~/dashboard/errors                         VRLO     -
    ~/dashboard/glossary                       -        LO
    ~/dashboard/fairness                       RLO      -
    ~/dashboard/material                       RLO      -
    ~/dashboard/submissions                    VRLO     -
    ~/dashboard/clips/{clip}                   RLO      VLO
    /passes/{pass}                             A        -
    /passes/{pass}/draft                       nobody   -
    /passes/{pass}/visit                       -        A
    /passes/{pass}/upcoming                    -        A
    /passes/{pass}/times                       -        A
    /passes/{pass}/comments                    -        A
    /passes/{pass}/speaker                     -        A
    /passes/{pass}/replace                     -        A
    /passes/{pass}/recut                       -        A
    /passes/{pass}/check                       -        A
    /passes/{pass}/fill                        -        A
    /passes/{pass}/suggest                     -        A
    /passes/{pass}/revisions                   -        A
    /passes/{pass}/submit                      -        A
    /passes/{pass}/skip                        -        A
    /api/v1/projects                           ABVRLON  ABVRLON
    /api/v1~/imports                           -        LO
    /api/v1~/imports/{import}                  LO       -
    /api/v1~/imports/{import}/problems.csv     LO       -
    /api/v1~/metrics                           RLO      -
    /api/v1~/export                            RLO      -
    /api/v1~/tasks/next                        -        ABVLO
    /api/v1/passes/{pass}/check                -        A
    /api/v1/passes/{pass}/fill                 -        A
    /api/v1/passes/{pass}/submit               -        A
    /api/v1/passes/{pass}/skip                 -        A
    /sign-out                                  -        ABVRLONS";
const PROJECT: &str = "/projects/{project}";

fn table() -> impl Iterator<Item = (String, &'static str, &'static str)> {
    ROUTES.trim().lines().map(|line| {
        let [route, get, post] = line.split_whitespace().collect::<Vec<_>>().try_into().unwrap();
        (route.replace('~', PROJECT), get, post)
    })
}

#[test]
fn the_table_has_every_route_in_the_source() {
    let mut routes = BTreeSet::new();
    for file in walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("server/src")) {
        let path = file.unwrap().into_path();
        let source = std::fs::read_to_string(&path).unwrap_or_default();
        assert!(!source.contains(".route_service(") && !source.contains(".nest_service("));
        for call in source.split(".route(").skip(1) {
            let route = call
                .trim_start()
                .strip_prefix('"')
                .expect("a route is a literal")
                .split('"')
                .next()
                .unwrap();
            let prefix = match source.contains(".nest(") {
                true if path.ends_with("api/mod.rs") && route != "/api" => "/api/v1".into(),
                true if path.ends_with("dashboard/mod.rs") && !route.starts_with(PROJECT) => {
                    format!("{PROJECT}/dashboard")
                }
                _ => String::new(),
            };
            routes.insert(if route == "/" && !prefix.is_empty() { prefix } else { prefix + route });
        }
    }
    let differences: Vec<_> =
        routes.symmetric_difference(&table().map(|(route, ..)| route).collect()).cloned().collect();
    assert_eq!(differences, [""; 0]);
}

#[tokio::test]
async fn each_role_reaches_only_its_own_routes() {
    let server = Server::without_models().await;
    let worked = json!({ "id": "worked", "audio_filepath": demo_clip(20), "asr_text": "hidden guess", "annotator": "X", "transcript": "hidden work" });
    let plain = |id| json!({ "id": id, "audio_filepath": demo_clip(20), "gold": "hidden gold", "asr_text": "hidden guess" });
    let owner = server.lead_of(&[(0..8).map(plain).collect(), vec![worked]].concat()).await;
    let mut people = vec![('S', server.stranger(), String::new())];
    for (name, role) in
        "ABVRLN".chars().zip(["annotator", "annotator", "reviewer", "researcher", "lead", "lead"])
    {
        let person = server.member(&owner, role, &name.to_string()).await;
        people.push((name, person.clone(), person.api_token().await));
    }
    people.push(('O', owner.clone(), owner.api_token().await));
    let (annotator, outsider) = (&people[1].1, &people[6].1);
    let user = |name| format!("users WHERE id <= (SELECT id FROM users WHERE name = '{name}')");
    outsider.form("/projects", &[("name", "other")]).await;
    owner.form(&format!("/projects/1/people/{}", server.count(&user("N")).await), &[]).await;
    simulated::upload_clips(&owner, 1).await;
    assert_eq!(annotator.next_pass().await, "/passes/2");
    annotator.call("/passes/2/revisions", &typing("first draft")).await;

    assert_eq!(annotator.form("/projects", &[("name", "mine")]).await.status(), 403);
    assert_eq!(annotator.get("/api/v1/projects").await.status(), 401);
    let forged =
        annotator.request(Method::POST, "/passes/2/submit").header("Sec-Fetch-Site", "cross-site");
    assert_eq!(forged.send().await.unwrap().status(), 403);
    let page = annotator.get("/projects/1/transcribe").await;
    let policy = page.headers()[header::CONTENT_SECURITY_POLICY].to_str().unwrap();
    assert!(policy.starts_with("default-src 'self'") && !policy.contains("unsafe"));

    let (person, mut wrong) = (server.count(&user("A")).await.to_string(), Vec::new());
    for (route, get, post) in table() {
        let part = |part| match part {
            "{*path}" => "site.css",
            "{pass}" => "2",
            "{user}" | "{person}" => &person,
            "{token}" => "999",
            "{clip}" if route.contains("/review/") => "9",
            "{clip}" if route.contains("/retired/") => "8",
            _ if part.starts_with('{') => "1",
            _ => part,
        };
        let path = route.split('/').map(part).collect::<Vec<_>>().join("/");
        let absent = if route == "/metrics" { "nobody" } else { "-" };
        for (method, allowed) in
            [("GET", get), ("POST", post), ("PUT", absent), ("PATCH", absent), ("DELETE", absent)]
        {
            for (name, person, token) in &people {
                if route.contains("/retired/") {
                    let retire =
                        sqlx::query("UPDATE clips SET retired_as = 'no_speech' WHERE id = 8");
                    retire.execute(&server.db).await.unwrap();
                }
                let request = person.request(method.parse().unwrap(), &path).bearer_auth(token);
                let answer = request.send().await.unwrap();
                let (status, body) = (answer.status().as_u16(), answer.text().await.unwrap());
                let is_right = match allowed {
                    "-" => status == 405,
                    _ => {
                        status != 405
                            && status != 500
                            && [401, 403, 404].contains(&status) != allowed.contains(*name)
                    }
                };
                let leaks = |secrets: &[&str]| secrets.iter().any(|secret| body.contains(secret));
                if !is_right
                    || "ABNS".contains(*name)
                        && leaks(&["hidden gold", "hidden guess", "hidden work"])
                    || "BNS".contains(*name) && leaks(&["first draft"])
                    || *name == 'V' && leaks(&["hidden gold"])
                {
                    wrong.push(format!(
                        "{method} {route} by {name}: {status} {:.80}",
                        found(&body, "")
                    ));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
