//! Adjudication and the review of single passes.

use serde_json::{Value, json};

use crate::plans::{advanced, clips, next, plan, references, rows, submit, team};
use crate::support::{Person, Server, typing};

const SCREEN: &str = "/projects/1/review/1";

/// Opens the screen, and gives a verdict with its stamp.
async fn verdict(reviewer: &Person, path: &str, mut verdict: Value) -> Value {
    let page = reviewer.page(path).await;
    verdict["stamp"] = page.split("data-stamp=\"").nth(1).unwrap().split('"').next().into();
    verdict
}

#[tokio::test]
async fn an_adjudicator_settles_a_tie_once_and_may_allow_two_readings() {
    let server = Server::without_models().await;
    let lead = server.lead_of(&clips(1)).await;
    plan(&lead, "blind", &[("blind_passes", "2")]).await;
    let (judges, reviewer) =
        (team(&server, &lead, 2).await, server.member(&lead, "reviewer", "Reviewer").await);
    submit(&judges[0], "call <b>Chris</b> now").await;
    assert_eq!(reviewer.get(SCREEN).await.status(), 422, "a judge is still to come");
    submit(&judges[1], "call <b>Kris</b> now").await;
    advanced(&server).await;
    assert_eq!(judges[0].get(SCREEN).await.status(), 403);
    assert_eq!(
        reviewer.get("/projects/1/review/next?queue=adjudication").await.headers()["location"],
        SCREEN
    );
    assert!(!reviewer.page(SCREEN).await.contains("<b>"));
    let held = lead.get("/projects/1/review/next?queue=adjudication").await;
    assert_eq!(held.headers()["location"], "/projects/1/review");

    let both = |start: usize| {
        let options = ["Kris", "Chris"].map(|text| json!({ "text": text, "weight": 0.5 }));
        json!({ "action": "accept", "text": "call Kris now", "alternatives": [{ "start": start, "end": 9, "options": options }] })
    };
    assert_eq!(reviewer.post(SCREEN, &verdict(&reviewer, SCREEN, both(99)).await).await.0, 422);
    let stale = verdict(&lead, SCREEN, json!({ "action": "accept", "text": "call Cris" })).await;
    reviewer.call(SCREEN, &verdict(&reviewer, SCREEN, both(5)).await).await;
    assert_eq!(lead.post(SCREEN, &stale).await.0, 422);
    assert_eq!(references(&server).await, ["adjudicated: call { Kris / Chris } now"]);
    assert_eq!(rows(&server, "SELECT errors::text FROM pass_checks").await, ["0", "0"]);

    lead.call(
        SCREEN,
        &verdict(&lead, SCREEN, json!({ "action": "accept", "text": "call Cris" })).await,
    )
    .await;
    let decisions = "SELECT u.name || ': ' || text FROM reviews r JOIN users u ON u.id = reviewer_id ORDER BY r.id";
    assert_eq!(rows(&server, decisions).await, ["Reviewer: call Kris now", "Lead: call Cris"]);
}

#[tokio::test]
async fn single_passes_come_worst_first_and_can_be_sent_back() {
    let server = Server::start().await;
    let lead = server.lead_of(&clips(3)).await;
    let annotator = server.member(&lead, "annotator", "Annotator").await;
    let said = "Open the kitchen window and start the dishwasher.";
    for text in [said, "Open the chicken window and stop the dish.", &said.replace("start", "stop")]
    {
        submit(&annotator, text).await;
    }
    server.settle().await;
    let queue = async || {
        advanced(&server).await;
        let page = lead.page("/projects/1/review").await;
        let waiting = page.split("Decisions").next().unwrap().split("href=\"review/").skip(1);
        waiting
            .map(|rest| rest.chars().next().unwrap())
            .filter(char::is_ascii_digit)
            .collect::<String>()
    };
    assert_eq!(queue().await, "231");

    let decide = async |clip: usize, body: Value| {
        let path = format!("/projects/1/review/{clip}");
        lead.post(&path, &verdict(&lead, &path, body).await).await.0
    };
    assert_eq!(
        decide(2, json!({ "action": "send_back", "text": "" })).await,
        422,
        "it needs a comment"
    );
    decide(2, json!({ "action": "send_back", "text": "", "comment": "Listen to the end." })).await;
    assert_eq!(decide(3, json!({ "action": "accept", "text": "open ? now" })).await, 422);
    decide(3, json!({ "action": "accept", "text": said })).await;
    decide(1, json!({ "action": "accept", "text": said })).await;
    assert_eq!(queue().await, "");
    let task = next(&annotator).await["task"].take();
    assert_eq!(
        (&task["name"], &task["comments"][0]["text"]),
        (&json!("c2"), &json!("Listen to the end."))
    );
    let mut rework = typing("Yes. ");
    rework["base"] = 1.into();
    annotator.call(&format!("/passes/{}/submit", task["pass"]), &rework).await;
    assert_eq!(queue().await, "2");

    assert_eq!(references(&server).await, vec![format!("reviewed: {said}"); 2]);
    assert_eq!(
        rows(&server, "SELECT decision::text FROM reviews ORDER BY id").await,
        ["sent_back", "fixed", "accepted"]
    );
    let rated = "SELECT pass_id::text FROM pass_checks WHERE reference_id IS NOT NULL";
    assert!(rows(&server, rated).await.is_empty(), "reviewed text rates nobody");
    server.settle().await;
}
