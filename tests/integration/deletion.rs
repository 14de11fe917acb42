//! Deleting for good.

use serde_json::json;

use crate::support::{Server, demo_clip, eventually, simulated, typing};

#[tokio::test]
async fn what_only_a_deleted_clip_or_project_used_goes_with_it() {
    let server = Server::without_models().await;
    let clip =
        |id, file, gold| json!({ "id": id, "audio_filepath": demo_clip(file), "gold": gold });
    let imported = json!({ "id": "old", "audio_filepath": demo_clip(3), "annotator": "Earlier", "transcript": "text" });
    let lead = server
        .lead_of(&[
            clip("alone", 1, "one two"),
            clip("shared", 2, "a b c d"),
            clip("open", 3, "x"),
            imported,
        ])
        .await;
    server.workspace.import("other", &[clip("shared", 2, "a b c d")]);
    for text in ["wrong words", "a b c e"] {
        lead.call(&format!("{}/submit", lead.next_pass().await), &typing(text)).await;
    }
    simulated::upload_clips(&lead, 1).await;
    let folder = |name: &str| server.workspace.path("data").join(name);
    std::fs::create_dir_all(folder("objects/evidence/model")).unwrap();
    for recording in folder("objects/audio").read_dir().unwrap() {
        std::fs::write(folder("objects/evidence/model").join(recording.unwrap().file_name()), "")
            .unwrap();
    }
    let stored = || {
        ["objects/audio", "objects/originals", "objects/evidence/model", "uploads"]
            .map(|name| folder(name).read_dir().unwrap().count())
    };
    let purged = async || {
        let jobs = "graphile_worker.jobs WHERE task_identifier IN ('purge', 'analyze')";
        eventually("the purge", async || server.count(jobs).await == 0).await
    };
    purged().await;
    assert!(lead.page("/projects/1/dashboard").await.contains("50.0"));

    for (path, name) in [("/projects/1/clips/1/delete", "shared"), ("/projects/1/delete", "other")]
    {
        assert_eq!(lead.form(path, &[("name", name)]).await.status(), 422);
    }
    assert_eq!(lead.form("/projects/2/clips/1/delete", &[("name", "alone")]).await.status(), 404);
    assert_eq!(stored(), [3, 3, 3, 1]);
    assert!(lead.page("/projects/1/clips/2/delete").await.contains("its audio stays"));
    for (id, name) in [(1, "alone"), (3, "open")] {
        assert_eq!(
            lead.form(&format!("/projects/1/clips/{id}/delete"), &[("name", name)]).await.status(),
            303
        );
    }
    purged().await;
    assert_eq!(stored(), [2, 2, 2, 1]);
    let dashboard = lead.page("/projects/1/dashboard").await;
    assert!(dashboard.contains("25.0") && !dashboard.contains("50.0"));
    let progress = sqlx::query_as(
        "SELECT sum(clips)::bigint, sum(open_tasks)::bigint FROM progress WHERE project_id = 1",
    );
    let open = server.count("tasks WHERE project_id = 1 AND available_at IS NOT NULL").await;
    assert_eq!(progress.fetch_one(&server.db).await.ok(), Some((2_i64, open)));

    assert_eq!(lead.form("/projects/1/delete", &[("name", "work")]).await.status(), 303);
    assert_eq!(lead.get("/projects/1/clips").await.status(), 404);
    purged().await;
    assert_eq!(stored(), [1, 1, 1, 0]);
    for (rows, left) in [
        ("projects", 1),
        ("clips", 1),
        ("users", 1),
        ("revisions", 0),
        ("totals", 0),
        ("progress WHERE project_id = 1", 0),
        ("graphile_worker.jobs WHERE task_identifier = 'recognize_bundle'", 1),
        ("audit_log WHERE action LIKE 'deleted %'", 3),
    ] {
        assert_eq!(server.count(rows).await, left, "{rows}");
    }
    assert_eq!(lead.get("/clips/5/audio").await.status(), 200);
}
