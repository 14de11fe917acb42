//! Work plans, the queue and judges, with simulated judges on the endpoints that the editor calls.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{Person, Server, demo_clip, typing};

const SAID: &str = "Open the kitchen window and start the dishwasher.";

pub fn clips(count: usize) -> Vec<Value> {
    (1..=count)
        .map(|id| json!({ "id": format!("c{id}"), "audio_filepath": demo_clip(15) }))
        .collect()
}

pub async fn team(server: &Server, lead: &Person, count: usize) -> Vec<Person> {
    let mut team = Vec::new();
    for n in 0..count {
        team.push(server.member(lead, "annotator", &format!("Judge {n}")).await);
    }
    team
}

/// Sets a plan for every clip, without an ordinary pass unless `more` asks for one.
pub async fn plan(lead: &Person, kind: &str, more: &[(&str, &str)]) -> u16 {
    let usual = [
        ("sample_percent", "100"),
        ("blind_passes", "3"),
        ("quality_dial", "3"),
        ("reports_to_retire", "2"),
    ];
    let fields: BTreeMap<_, _> =
        usual.into_iter().chain([("kind", kind)]).chain(more.iter().copied()).collect();
    lead.form("/projects/1/plan", &Vec::from_iter(fields)).await.status().as_u16()
}

/// Waits for the jobs that need no model.
pub async fn advanced(server: &Server) {
    let left = "SELECT last_error FROM graphile_worker.jobs WHERE task_identifier LIKE 'advance%'";
    loop {
        let errors: Vec<Option<String>> =
            sqlx::query_scalar(left).fetch_all(&server.db).await.unwrap();
        assert!(errors.iter().all(Option::is_none), "{errors:?}");
        if errors.is_empty() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// The rows of a query that gives one text each.
pub async fn rows(server: &Server, query: &'static str) -> Vec<String> {
    advanced(server).await;
    sqlx::query_scalar(query).fetch_all(&server.db).await.unwrap()
}

pub async fn references(server: &Server) -> Vec<String> {
    rows(server, "SELECT concat_ws(': ', source, coalesce(alternatives, text)) FROM clip_references ORDER BY id").await
}

pub async fn next(person: &Person) -> Value {
    person.call("/projects/1/next", &json!({})).await
}

pub async fn submit(person: &Person, text: &str) -> Value {
    person.call(&format!("{}/submit", person.next_pass().await), &typing(text)).await
}

fn joined(parts: &Value, only_differing: bool) -> String {
    let parts =
        parts.as_array().unwrap().iter().filter(|part| !only_differing || part["differs"] == true);
    parts.map(|part| part["text"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn a_tenth_is_sampled_and_a_team_of_one_is_not_left_waiting() {
    let server = Server::without_models().await;
    let lead = server.lead_of(&clips(20)).await;
    let tasks = "SELECT purpose || ' ' || count(*) FROM tasks GROUP BY purpose ORDER BY purpose";
    assert_eq!(rows(&server, tasks).await, ["ordinary 20", "reference 2"]);
    assert_eq!(plan(&lead, "blind", &[("blind_passes", "9")]).await, 422);
    plan(&lead, "blind", &[("sample_percent", "50")]).await;
    assert_eq!(rows(&server, tasks).await, ["ordinary 10", "reference 30"]);
    plan(&lead, "adaptive", &[("sample_percent", "10"), ("keeps_ordinary", "true")]).await;
    assert_eq!(rows(&server, tasks).await, ["ordinary 20", "reference 2"]);

    let annotator = server.member(&lead, "annotator", "Alone").await;
    for _ in 0..20 {
        assert_eq!(next(&annotator).await["task"]["mode"], "live");
        submit(&annotator, SAID).await;
    }
    assert_eq!(next(&annotator).await["task"], Value::Null);
    assert!(lead.page("/projects/1/plan").await.contains("too small for this plan"));
    let waiting = async || lead.page("/projects/1/review").await.matches("Nobody is left").count();
    assert_eq!(waiting().await, 2);
    let newcomer = server.member(&lead, "annotator", "New").await;
    assert_eq!((waiting().await, &next(&newcomer).await["task"]["mode"]), (0, &json!("off")));
}

#[tokio::test]
async fn twenty_people_share_three_blind_passes_exactly_and_see_nobodys_text() {
    let server = Server::without_models().await;
    let lead = server.lead_of(&clips(9)).await;
    plan(&lead, "blind", &[]).await;
    let team = team(&server, &lead, 20).await;
    let first = join_all(team.iter().map(next)).await;
    assert!(first.iter().all(|reply| reply["task"]["mode"] == "off"));
    let work = async |(n, person): (usize, &Person)| {
        while let reply = next(person).await
            && !reply["task"].is_null()
        {
            assert!(!reply.to_string().contains("secret"), "{reply}");
            // On one clip all three differ, and on the others each errs in a place of their own.
            let mut words = vec!["secret".to_string(); 20];
            words[if reply["task"]["name"] == "c9" { 0 } else { n }] = "x".repeat(n + 1);
            let words: Vec<String> =
                words.iter().zip('a'..).map(|(word, end)| format!("{word}{end}")).collect();
            submit(person, &words.join(" ")).await;
        }
    };
    join_all(team.iter().enumerate().map(work)).await;
    let judges =
        "SELECT count(DISTINCT annotator_id) || ' of ' || count(*) FROM passes GROUP BY clip_id";
    assert_eq!(rows(&server, judges).await, ["3 of 3"; 9]);
    let majority = ('a'..='t').map(|end| format!("secret{end}")).collect::<Vec<_>>().join(" ");
    assert_eq!(references(&server).await, vec![format!("consensus: {majority}"); 8]);
    assert_eq!(lead.page("/projects/1/review").await.matches("judges are tied").count(), 1);
    assert!(lead.page("/projects/1/plan").await.contains("<dd>95.0%"));
}

#[tokio::test]
async fn the_lead_directs_the_queue_and_reports_retire_a_clip() {
    let server = Server::without_models().await;
    let lead = server.lead_of(&clips(4)).await;
    let team = team(&server, &lead, 3).await;
    let direct = async |prefix, priority, assignee| {
        let fields = [("prefix", prefix), ("priority", priority), ("assignee", assignee)];
        lead.form("/projects/1/plan/queue", &fields).await.status().as_u16()
    };
    let (second_judge, stranger) = ("3", "99");
    assert_eq!(direct("c1", "0", stranger).await, 422);
    direct("c1", "-1", second_judge).await;
    direct("c4", "1", "0").await;
    let skip = async |person: &Person| {
        let name = next(person).await["task"]["name"].take();
        let report = json!({ "base": 0, "events": [], "report": "no_speech" });
        person.call(&format!("{}/skip", person.next_pass().await), &report).await;
        name
    };
    assert_eq!([skip(&team[0]).await, skip(&team[2]).await], ["c4", "c4"]);
    let retired = "SELECT name FROM clips WHERE retired_as = 'no_speech'";
    assert_eq!(rows(&server, retired).await, ["c4"]);
    assert_eq!(submit(&team[0], SAID).await["task"], Value::Null, "c1 is someone else's");
    assert_eq!(next(&team[1]).await["task"]["name"], "c1");

    lead.form("/projects/1/plan/retired/4/restore", &[]).await;
    assert!(rows(&server, retired).await.is_empty());
    assert_eq!(submit(&team[1], SAID).await["task"]["name"], "c4");
}

#[tokio::test]
async fn the_adaptive_plan_asks_until_a_clip_is_settled_and_then_lets_others_pick() {
    let server = Server::start().await;
    let lead = server.lead_of(&clips(1)).await;
    plan(&lead, "adaptive", &[("keeps_ordinary", "true"), ("uses_whisper", "true")]).await;
    let team = team(&server, &lead, 5).await;
    let judge = async |n: usize, text: &str| {
        submit(&team[n], text).await;
        server.settle().await;
    };
    let (chicken, stop) = (SAID.replace("kitchen", "chicken"), SAID.replace("start", "stop"));
    judge(0, &stop).await;
    judge(1, &chicken).await;
    assert!(references(&server).await.is_empty());
    judge(2, &stop).await;
    assert_eq!(references(&server).await, [format!("consensus: {SAID}")]);
    let makers = "SELECT p.purpose::text FROM reference_passes JOIN passes p ON p.id = pass_id";
    assert_eq!(rows(&server, makers).await, ["reference"; 2]);
    let priming = lead.page("/projects/1/priming").await;
    assert!(
        priming.contains("whisper-base") && priming.matches("+12.50 points").count() == 2,
        "{priming}"
    );

    server.workspace.import("work", &clips(2));
    plan(&lead, "adaptive", &[("quality_dial", "1")]).await;
    for (n, text) in ["Open the chicken win.", "Often a kitten willow!", "Hope and the kitsch end."]
        .iter()
        .enumerate()
    {
        judge(n, text).await;
    }
    let variants = next(&team[3]).await["task"]["variants"].take();
    let texts: Vec<String> =
        variants.as_array().unwrap().iter().map(|parts| joined(parts, false)).collect();
    let right = texts
        .iter()
        .find(|text| text.contains("kitchen window"))
        .expect("the recogniser's is among them");
    let is_playable = |part: &Value| {
        part["differs"] == true && part["seconds"][1].as_f64() > part["seconds"][0].as_f64()
    };
    assert!(
        texts.len() > 2 && variants[0].as_array().unwrap().iter().any(is_playable),
        "{variants}"
    );
    judge(3, right).await;
    judge(4, right).await;
    assert_eq!(references(&server).await[1], format!("consensus: {right}"));
}

#[tokio::test]
async fn tests_qualify_give_feedback_once_and_show_a_decline() {
    let server = Server::without_models().await;
    let with_gold = |mut clip: Value| {
        clip["gold"] = SAID.into();
        clip
    };
    let lead = server.lead_of(&clips(40).into_iter().map(with_gold).collect::<Vec<_>>()).await;
    let [good, bad, shirker] = &team(&server, &lead, 3).await[..] else { unreachable!() };
    lead.form("/projects/1/test-items", &[("count", "11"), ("prefix", "c3")]).await;
    let testing =
        [("qualification_items", "2"), ("pass_mark_percent", "90"), ("test_percent", "50")];
    lead.form("/projects/1/judges", &testing).await;

    assert!(!next(bad).await.to_string().contains("kitchen"));
    let feedback =
        submit(bad, "open the chicken window and start dishwasher").await["feedback"].take();
    assert_eq!(feedback["summary"], "That was a test clip: 2 errors in 8 words.");
    assert_eq!(
        [joined(&feedback["typed"], true), joined(&feedback["wanted"], true)],
        ["chicken", "kitchenthe"]
    );
    assert_eq!(joined(&feedback["wanted"], false), SAID);
    let failed = submit(bad, SAID).await;
    assert!(failed["task"].is_null() && failed["reason"].is_string(), "{failed}");
    assert_eq!(rows(&server, "SELECT is_locked::text FROM passes").await, ["true"; 2]);
    lead.form("/projects/1/judges/3", &[("standing", "qualified")]).await;
    assert!(!next(bad).await["task"].is_null());
    for _ in 0..11 {
        shirker.call(&format!("{}/skip", shirker.next_pass().await), &typing("")).await;
    }
    assert!(next(shirker).await["reason"].is_string(), "skipping is no way to pass");

    let mut tests = 0;
    for n in 0..24 {
        tests += usize::from(
            !submit(good, if n < 14 { SAID } else { "Open the window." }).await["feedback"]
                .is_null(),
        );
    }
    assert!(
        (3..=11).contains(&tests),
        "{tests} tests, each given once, and no feedback on other gold"
    );
    advanced(&server).await;
    let warnings = lead.page("/projects/1/judges/warnings").await;
    assert!(warnings.contains("Judge 0</strong> has got worse: 62.50% errors"), "{warnings}");
}

#[tokio::test]
async fn someone_who_accepts_everything_is_singled_out_and_a_careful_one_is_not() {
    let server = Server::without_models().await;
    let lead = server.lead_of(&clips(10)).await;
    plan(&lead, "blind", &[("aids_references", "true")]).await;
    for (n, person) in team(&server, &lead, 3).await.iter().enumerate() {
        let (word, source) = if n == 0 { ("chicken", "fill") } else { ("kitchen", "typed") };
        let events = json!([
            { "at": 4_000, "type": "played", "from": 0, "to": 4_000 },
            { "at": 15_000, "type": "edit", "start": 0, "end": 0, "text": SAID.replace("kitchen", "?") },
            { "at": 16_000, "type": "offer", "start": 9, "candidates": ["chicken", "kitten"] },
            { "at": 17_000, "type": "edit", "start": 9, "end": 10, "text": word, "source": source },
        ]);
        for _ in 0..10 {
            person
                .call(
                    &format!("{}/submit", person.next_pass().await),
                    &json!({ "base": 0, "events": events }),
                )
                .await;
        }
    }
    advanced(&server).await;
    let page = lead.page("/projects/1/judges").await;
    assert!(page.contains("Judge 0</strong> kept 10 of 10 wrong suggestions"), "{page}");
    assert_eq!(page.matches("<li><strong").count(), 1);
}
