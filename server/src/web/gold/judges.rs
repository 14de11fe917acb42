//! Each judge's rating and conduct, the warnings that follow from them, and the tests.

use askama::Template;
use axum::extract::{Path, State};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Form, Router};
use serde::Deserialize;
use transcript::consensus::{Concern, Conduct, Record, decline};

use super::{count, share};
use crate::App;
use crate::error::{Error, Result};
use crate::store::judges::{self, LATEST_PASSES, Scored, Standing, TestItem, Testing};
use crate::store::reviews;
use crate::web::access::Lead;
use crate::web::page::{self, Frame, render, to_tab};

pub fn router() -> Router<App> {
    Router::new()
        .route("/projects/{project}/judges", get(show).post(change_testing))
        .route("/projects/{project}/judges/warnings", get(warnings))
        .route("/projects/{project}/judges/{user}", post(set_standing))
        .route("/projects/{project}/test-items", post(add_items))
        .route("/projects/{project}/test-items/{clip}/remove", post(remove_item))
}

struct Judge {
    member: judges::Member,
    scored: Vec<Scored>,
    conduct: Conduct,
}

fn error_rate(record: Record) -> String {
    page::percent((record.words > 0.0).then(|| f64::from(100.0 * record.errors / record.words)))
}

impl Judge {
    fn rating(&self) -> String {
        let record: Record = self.scored.iter().map(|scored| scored.record).sum();
        if self.scored.is_empty() {
            "–".into()
        } else {
            format!("{:.0}", 100.0 * record.rating())
        }
    }

    /// The error rate and the number of clips, against gold or against peers.
    fn against(&self, is_gold: bool) -> (String, usize) {
        let scored = self.scored.iter().filter(|scored| scored.is_gold == is_gold);
        (error_rate(scored.clone().map(|scored| scored.record).sum()), scored.count())
    }

    fn has(&self, concern: Concern) -> bool {
        self.conduct.concerns().contains(&concern)
    }

    /// Each goes on from the judge's name.
    fn warnings(&self) -> Vec<String> {
        let Conduct {
            submissions,
            unheard,
            too_fast,
            offered,
            kept,
            wrong_offered,
            wrong_kept,
            ..
        } = self.conduct;
        let describe = |concern| match concern {
            Concern::AcceptsWrong => {
                format!("kept {wrong_kept} of {wrong_offered} wrong suggestions.")
            }
            Concern::AcceptsAll => {
                format!("took the co-pilot's first choice {kept} times in {offered}.")
            }
            Concern::Unheard => format!(
                "submitted {unheard} of {submissions} clips without playing half of the audio."
            ),
            Concern::Pasted => format!(
                "pasted {} of their words.",
                share(self.conduct.pasted_words, self.conduct.words)
            ),
            Concern::TooFast => {
                format!("entered {too_fast} of {submissions} texts faster than anyone types.")
            }
        };
        let clips: Vec<_> =
            self.scored.iter().map(|scored| (scored.record, scored.others_errors)).collect();
        let declined = decline(&clips).map(|records| {
            let [before, after] = records.map(error_rate);
            format!("has got worse: {after} errors on the latest scored clips, after {before}.")
        });
        declined.into_iter().chain(self.conduct.concerns().into_iter().map(describe)).collect()
    }
}

async fn all(app: &App, project: i64) -> Result<Vec<Judge>> {
    let mut all = Vec::new();
    for member in judges::members(&app.db, project).await? {
        let (scored, conduct) = tokio::try_join!(
            judges::scored(&app.db, project, member.id),
            judges::conduct(&app.db, project, member.id)
        )?;
        all.push(Judge { member, scored, conduct });
    }
    Ok(all)
}

#[derive(Template)]
#[template(path = "gold/judges.html")]
struct JudgesPage {
    frame: Frame,
    project: i64,
    judges: Vec<Judge>,
    testing: Testing,
    items: Vec<TestItem>,
}

async fn show(State(app): State<App>, Lead(lead): Lead) -> Result<Response> {
    let project = lead.project.id;
    render(JudgesPage {
        frame: lead.frame("plan"),
        judges: all(&app, project).await?,
        testing: judges::testing(&app.db, project).await?,
        items: judges::test_items(&app.db, project).await?,
        project,
    })
}

/// For the pages that a lead opens first.
#[derive(Template)]
#[template(path = "gold/warnings.html")]
struct WarningsSection {
    project: i64,
    judges: Vec<Judge>,
    adjudications: i64,
}

async fn warnings(State(app): State<App>, Lead(lead): Lead) -> Result<Response> {
    let project = lead.project.id;
    let mut judges = all(&app, project).await?;
    judges
        .retain(|judge| judge.member.standing != Standing::Paused && !judge.warnings().is_empty());
    render(WarningsSection {
        project,
        judges,
        adjudications: reviews::count_adjudications(&app.db, project).await?,
    })
}

async fn change_testing(
    State(app): State<App>,
    Lead(lead): Lead,
    Form(testing): Form<Testing>,
) -> Result<Response> {
    judges::save_testing(&app.db, lead.project.id, &testing).await?;
    Ok(to_tab(lead.project.id, "judges"))
}

#[derive(Deserialize)]
struct StandingForm {
    standing: Standing,
}

async fn set_standing(
    State(app): State<App>,
    _: Lead,
    Path((project, user)): Path<(i64, i64)>,
    Form(form): Form<StandingForm>,
) -> Result<Response> {
    judges::set_standing(&app.db, project, user, form.standing).await?;
    Ok(to_tab(project, "judges"))
}

#[derive(Deserialize)]
struct ItemsForm {
    count: i32,
    #[serde(default)]
    prefix: String,
}

async fn add_items(
    State(app): State<App>,
    Lead(lead): Lead,
    Form(form): Form<ItemsForm>,
) -> Result<Response> {
    match judges::add_test_items(&app.db, lead.project.id, form.prefix.trim(), form.count).await? {
        0 => Err(Error::invalid(
            "No such clip is left. A test item needs imported gold or an adjudicated reference.",
        )),
        _ => Ok(to_tab(lead.project.id, "judges")),
    }
}

async fn remove_item(
    State(app): State<App>,
    _: Lead,
    Path((project, clip)): Path<(i64, i64)>,
) -> Result<Response> {
    judges::remove_test_item(&app.db, project, clip).await?;
    Ok(to_tab(project, "judges"))
}
