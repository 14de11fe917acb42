//! The dashboards, read as a lead would: through their pages and their CSV.

use std::collections::HashMap;
use std::time::Duration;

use reqwest::StatusCode;
use serde_json::{Value, json};
use sqlx::AssertSqlSafe;

use crate::support::{Person, Server, demo_clip, typing};

const DASHBOARD: &str = "/projects/1/dashboard";
const PAGES: [&str; 8] =
    ["", "/people", "/work", "/copilot", "/errors", "/fairness", "/material", "/submissions"];

fn clip(id: usize, gold: Option<&str>) -> Value {
    json!({ "id": id, "audio_filepath": demo_clip(20), "duration": 1.2, "gold": gold })
}

async fn sql(server: &Server, statements: &str) {
    sqlx::raw_sql(AssertSqlSafe(statements.to_string())).execute(&server.db).await.unwrap();
}

/// Waits until every changed clip is scored.
async fn scored(server: &Server) {
    for _ in 0..600 {
        let waiting = sqlx::query("SELECT FROM analysis_queue").fetch_optional(&server.db);
        if waiting.await.unwrap().is_none() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("clips are left unscored");
}

/// The path of a pass over this very clip. The queue is closed, so that it hands out no others.
async fn pass(server: &Server, name: &str, clip: usize, mode: &str) -> String {
    sql(server, "UPDATE tasks SET available_at = NULL").await;
    let insert = sqlx::query_scalar::<_, i64>(
        "INSERT INTO passes (task_id, clip_id, annotator_id, mode, is_helped, is_control)
         SELECT min(t.id), c.id, u.id, replace($3, 'control', 'off')::mode, $3 = 'live', $3 = 'control'
         FROM clips c JOIN tasks t ON t.clip_id = c.id, users u WHERE c.name = $1 AND u.name = $2 GROUP BY c.id, u.id RETURNING id",
    );
    let insert = insert.bind(clip.to_string()).bind(name).bind(mode);
    format!("/passes/{}", insert.fetch_one(&server.db).await.unwrap())
}

async fn submit(person: &Person, pass: &str, revision: &Value) {
    person.call(&format!("{pass}/submit"), revision).await;
}

/// Types the text, and takes a suggestion for one highlighted word of it.
fn helped(text: &str, word: &str, suggestion: &str) -> Value {
    let (start, end) = text.find(word).map(|start| (start, start + word.len())).unwrap();
    json!({ "base": 0, "events": [
        { "at": 1000, "type": "edit", "start": 0, "end": 0, "text": text },
        { "at": 2000, "type": "highlights", "shown": [{ "start": start, "end": end, "label": "S" }] },
        { "at": 6000, "type": "edit", "start": start, "end": end, "text": suggestion, "source": "suggestion" },
    ] })
}

type Row = HashMap<String, String>;

/// A table's rows, by their first cell.
async fn table(reader: &Person, page: &str) -> HashMap<String, Row> {
    let text = reader.page(&format!("{DASHBOARD}{page}")).await;
    let mut file = csv::Reader::from_reader(text.as_bytes());
    let headers = file.headers().unwrap().clone();
    let row = |record: csv::Result<csv::StringRecord>| {
        let record = record.unwrap();
        let cells = headers.iter().zip(&record).map(|(name, cell)| (name.into(), cell.into()));
        (record[0].to_string(), cells.collect())
    };
    file.records().map(row).collect()
}

#[track_caller]
fn cells<const N: usize>(row: &Row, names: [&str; N]) -> [String; N] {
    names.map(|name| row.get(name).unwrap_or_else(|| panic!("{name} is not in {row:?}")).clone())
}

#[tokio::test]
async fn figures_are_pooled_agree_everywhere_and_follow_the_reference() {
    const NAME: &str = "=1+1 <b>";
    let server = Server::without_models().await;
    let long = "word ".repeat(99);
    let golds = [Some("yes"), Some(&*long), Some("[noise]"), None];
    let lead = server.lead_of(&[0, 1, 2, 3].map(|id| clip(id, golds[id]))).await;
    for page in PAGES {
        assert!(!lead.page(&format!("{DASHBOARD}{page}")).await.contains("NaN"), "{page}");
    }
    let annotator = server.member(&lead, "annotator", NAME).await;
    let first = pass(&server, NAME, 0, "live").await;
    submit(&annotator, &first, &typing("no")).await;
    for (id, text) in [(1, &*long), (2, ""), (3, "anything")] {
        submit(&annotator, &pass(&server, NAME, id, "live").await, &typing(text)).await;
    }
    submit(&lead, &pass(&server, "Lead", 1, "off").await, &typing("")).await;
    scored(&server).await;

    let figures = ["Submitted", "Words", "Final (%)", "Final (%) low", "Scored"];
    let people = table(&lead, "/people?csv=people").await;
    let against = "Live help, against gold (100 words)";
    assert_eq!(cells(&people[&format!("'{NAME}")], figures), ["4", "100", "1", "", against]);
    let modes = table(&lead, "?csv=modes").await;
    assert_eq!(cells(&modes["No help"], ["Raw (%)", "Final (%)"]), ["", "100"], "never pooled");
    for page in PAGES.into_iter().chain(["/people/2", "/clips/1", "/clips/3", "/clips/4"]) {
        let text = lead.page(&format!("{DASHBOARD}{page}")).await;
        assert!(!text.contains("NaN") && !text.contains("<b>"), "{page}");
    }

    // A frozen period keeps its figures through new gold and rework.
    let today = chrono::Utc::now().date_naive();
    let (from, to) = (today.pred_opt().unwrap().to_string(), today.to_string());
    let freeze = async |from: &str, to: &str| {
        lead.form(&format!("{DASHBOARD}/work"), &[("from", from), ("to", to)]).await.status()
    };
    assert_eq!(freeze(&from, &to).await, StatusCode::SEE_OTHER);
    for (from, to) in [(&*to, &*to), ("", "2000-01-01"), ("2000-01-02", "2000-01-01"), ("1", "2")] {
        assert_eq!(freeze(from, to).await, StatusCode::UNPROCESSABLE_ENTITY, "{from} to {to}");
    }
    server.workspace.import("work", &[clip(3, Some("give me the latest news"))]);
    sql(&server, "UPDATE passes SET state = 'open' WHERE id = 1").await;
    scored(&server).await;
    let paid = ["Accepted audio minutes", "Reworked", "Words"];
    let work = async |period: &str| {
        cells(&table(&lead, &format!("/work?csv=work&{period}")).await["Everyone"], paid)
    };
    assert_eq!(work("").await, ["0.08", "0", "105"], "work that is open again is not accepted");
    let mended = json!({ "at": 3000, "type": "edit", "start": 0, "end": 2, "text": "yes" });
    submit(&annotator, &first, &json!({ "base": 1, "events": [mended] })).await;
    scored(&server).await;
    assert_eq!(work("").await, ["0.1", "1", "105"], "rework is scored apart, and paid once");
    assert_eq!(work(&format!("from={from}&to={to}")).await, ["0.1", "0", "100"]);
    lead.form(&format!("{DASHBOARD}/work/1/thaw"), &[]).await;
    assert_eq!(work(&format!("from={from}&to={to}")).await, ["0.1", "1", "105"]);

    let listed = table(&lead, "/submissions?csv=submissions").await;
    assert_eq!(cells(&listed["3"], ["S", "D", "I"]), ["1", "4", "0"]);
    let diff = lead.page(&format!("{DASHBOARD}/clips/4")).await;
    assert!(diff.contains("1 substituted, 4 deleted, 0 inserted"));
    assert_eq!(diff.matches("class=\"deleted\"").count(), 4 * 4);
    let exported = server.workspace.export("work");
    let row = exported.iter().find(|row| row["id"] == "3").unwrap();
    assert_eq!(
        ["substitutions", "deletions", "insertions"].map(|kind| &row[format!("final_{kind}")]),
        [1, 4, 0]
    );

    // A new style rule rescores by itself.
    assert_eq!(
        lead.set_style(&[("spellings", "news, anything")]).await.status(),
        StatusCode::SEE_OTHER
    );
    scored(&server).await;
    let listed = table(&lead, "/submissions?csv=submissions").await;
    assert_eq!(cells(&listed["3"], ["S", "D", "I"]), ["0", "4", "0"]);

    for bad in ["?from=soon", "?mode=fast", "/submissions?before=1", "/people?people-page=x"] {
        let status = lead.get(&format!("{DASHBOARD}{bad}")).await.status();
        assert_eq!(status, StatusCode::UNPROCESSABLE_ENTITY, "{bad}");
    }
}

#[tokio::test]
async fn nobody_is_scored_against_their_own_text_or_shown_a_hidden_reference() {
    let server = Server::without_models().await;
    let lead = server.lead_of(&[clip(0, None), clip(1, None), clip(2, Some("secret zebra"))]).await;
    let texts = [("A", "call chris now"), ("B", "call chris now"), ("C", "tall chris now")];
    let mut team = Vec::new();
    for (name, text) in texts {
        let person = server.member(&lead, "annotator", name).await;
        submit(&person, &pass(&server, name, 0, "off").await, &typing(text)).await;
        team.push(person);
    }
    for id in [1, 2] {
        submit(&team[0], &pass(&server, "A", id, "off").await, &typing("alone")).await;
    }
    // The reference of clip 0 has what only C wrote, and that of clip 1 is A's text.
    sql(
        &server,
        "INSERT INTO clip_references (clip_id, version, source, text) VALUES (1, 9, 'consensus', 'tall chris now'), (2, 9, 'consensus', 'alone');
         INSERT INTO reference_passes SELECT r.id, p.id FROM clip_references r JOIN passes p USING (clip_id) WHERE version = 9 AND state = 'submitted';
         INSERT INTO analysis_queue (project_id, clip_id) VALUES (1, 1), (1, 2);
         SELECT graphile_worker.add_job('analyze', '{\"project\": 1}')",
    )
    .await;
    scored(&server).await;
    let people = table(&lead, "/people?csv=people&reference=consensus").await;
    assert_eq!(cells(&people["A"], ["Words", "Substituted"]), ["3", "0"]);
    assert_eq!(cells(&people["C"], ["Words", "Substituted"]), ["3", "1"]);
    assert!(people["C"]["Scored"].contains("consensus without the person scored (9 words)"));

    assert!(lead.page(&format!("{DASHBOARD}/people/2")).await.contains("secret zebra"));
    for query in ["", "?csv=confusions", "?person=4&reference=gold"] {
        let own = team[0].page(&format!("/projects/1/me{query}")).await;
        assert!(!own.contains("zebra") && !own.contains("/dashboard/submissions"), "{query}");
    }
    for page in PAGES.into_iter().chain(["/people/2", "/clips/1"]) {
        let status = team[0].get(&format!("{DASHBOARD}{page}")).await.status();
        assert_eq!(status, StatusCode::FORBIDDEN, "{page}");
    }
    let reviewer = server.member(&lead, "reviewer", "R").await;
    for page in ["/errors", "/errors?reference=gold", "/submissions?reference=any", "/clips/1"] {
        let text = reviewer.page(&format!("{DASHBOARD}{page}")).await;
        assert!(!text.contains("zebra") && !text.contains("alone"), "{page}");
    }
    assert_eq!(reviewer.get(&format!("{DASHBOARD}/clips/3")).await.status(), StatusCode::FORBIDDEN);
}

#[tokio::test]
async fn help_is_judged_by_stage_cause_cohort_and_trial() {
    let server = Server::without_models().await;
    let clips: Vec<Value> = (0..24)
        .map(|id| {
            let mut clip = clip(id, Some("fly to london now"));
            clip["locale"] = json!(if id < 12 { "north" } else { "south" });
            clip
        })
        .collect();
    let lead = server.lead_of(&clips).await;
    let set_share = async |percent| {
        lead.form(&format!("{DASHBOARD}/copilot"), &[("percent", percent)]).await.status()
    };
    assert_eq!(set_share("51").await, StatusCode::UNPROCESSABLE_ENTITY);
    assert_eq!(set_share("20").await, StatusCode::SEE_OTHER);
    let share = sqlx::query_scalar::<_, f32>("SELECT control_share FROM projects");
    assert_eq!(share.fetch_one(&server.db).await.unwrap(), 0.2);
    let other = server.member(&lead, "annotator", "B").await;
    for id in 0..24 {
        let revision = match id < 12 {
            true => helped("fly to linden now", "linden", "london"),
            false => helped("fly to london now", "now", "cow"),
        };
        submit(&lead, &pass(&server, "Lead", id, "live").await, &revision).await;
        submit(&other, &pass(&server, "B", id, "control").await, &typing("fly to")).await;
    }
    scored(&server).await;

    let stages = table(&lead, "/copilot?csv=stages").await;
    assert_eq!(cells(&stages["Checker"], ["Word error rate (%)", "Substituted"]), ["12.5", "12"]);
    let harm = table(&lead, "/copilot?csv=harm").await;
    assert_eq!(
        cells(&harm["Right texts that ended wrong"], ["Share (%)", "Of"]),
        ["100", "12 texts"]
    );
    let highlights = table(&lead, "/copilot?csv=highlights").await;
    let share = |of: &str| &highlights.iter().find(|(name, _)| name.starts_with(of)).unwrap().1["Share (%)"];
    assert_eq!([share("Precision"), share("Recall")], ["50", "100"]);
    let trial = table(&lead, "/copilot?csv=trial").await.into_values().next().unwrap();
    assert_eq!(cells(&trial, ["Without help (%)", "Difference in points"]), ["50", "-37.5"]);
    assert!(trial["Difference in points high"].parse::<f64>().unwrap() < 0.0);

    let harmed = table(&lead, "/fairness?csv=harmed").await;
    assert_eq!(harmed.keys().collect::<Vec<_>>(), ["locale: south"]);
    let frequency = table(&lead, "/fairness?csv=cohorts&field=Utterance+frequency").await;
    assert_eq!(frequency["Frequent: in 3 clips or more"]["Words"], "96", "the first two as well");

    let final_errors =
        async |cause: &str| table(&lead, "/errors?csv=causes").await[cause]["Final errors"].clone();
    assert_eq!([final_errors("Misheard").await, final_errors("Spelling").await], ["12", "0"]);
    let correct = async |typed| {
        let form = [("wanted", "now"), ("typed", typed), ("cause", "Spelling")];
        lead.form(&format!("{DASHBOARD}/clips/24"), &form).await.status()
    };
    assert_eq!(correct("sow").await, StatusCode::UNPROCESSABLE_ENTITY);
    assert_eq!(correct("cow").await, StatusCode::SEE_OTHER);
    scored(&server).await;
    assert_eq!([final_errors("Misheard").await, final_errors("Spelling").await], ["11", "1"]);
    let names = table(&lead, "/errors?csv=names").await;
    assert_eq!(cells(&names["London"], ["In raw texts", "In final texts"]), ["12", "0"]);
    for (query, found) in [("only=spelling", 1), ("slip=london%09linden", 12), ("only=trial-1", 24)]
    {
        assert_eq!(
            table(&lead, &format!("/submissions?csv=submissions&{query}")).await.len(),
            found
        );
    }
    assert_eq!(
        table(&lead, "/material?csv=words&field=locale").await["north"]["Function words (%)"],
        "25"
    );

    // Any period is made of whole months and single days.
    sql(
        &server,
        "UPDATE submissions SET submitted_at = '2020-01-20 12:00Z'::timestamptz + (id - 1) * interval '1 day';
         INSERT INTO analysis_queue (project_id, clip_id) SELECT 1, id FROM clips;
         SELECT graphile_worker.add_job('analyze', '{\"project\": 1}')",
    )
    .await;
    scored(&server).await;
    for (period, days) in [
        ("", "48"),
        ("from=2020-02-01&to=2020-02-29", "29"),
        ("from=2020-01-30&to=2020-03-02", "33"),
        ("from=2020-02-02&to=2020-02-28", "27"),
        ("from=2020-03-01", "7"),
        ("to=2020-01-31", "12"),
        ("from=2021-01-01", "0"),
    ] {
        let work = table(&lead, &format!("/work?csv=work&{period}")).await;
        assert_eq!(work["Everyone"]["Submitted"], days, "{period}");
    }
}

#[tokio::test]
async fn progress_is_counted_as_clips_tasks_and_evidence_come_and_go() {
    let server = Server::without_models().await;
    let lead = server.lead_of(&[0, 1, 2, 3].map(|id| clip(id, None))).await;
    submit(&lead, &lead.next_pass().await, &typing("done")).await;
    sql(
        &server,
        "INSERT INTO evidence VALUES (1, 'a', NULL), (2, 'a', NULL), (3, 'a', 'it is too loud');
         INSERT INTO evidence VALUES (1, 'b', NULL); DELETE FROM evidence WHERE recognizer = 'b' OR clip_id = 2;
         UPDATE clips SET replaced_at = now() WHERE id = 1; DELETE FROM tasks WHERE clip_id = 4",
    )
    .await;
    let counted = sqlx::query_as::<_, (Vec<i64>, Vec<i64>)>(
        "SELECT ARRAY[sum(clips), sum(frames), sum(heard), sum(open_tasks), sum(open_frames)]::bigint[],
                (SELECT ARRAY[3, 3 * 19200, 1, count(*), 19200 * count(*)] FROM tasks WHERE available_at IS NOT NULL) FROM progress",
    );
    let (kept, real) = counted.fetch_one(&server.db).await.unwrap();
    assert_eq!(kept, real);
    assert_eq!(table(&lead, "?csv=attention").await["2"]["Detail"], "it is too loud");
}
