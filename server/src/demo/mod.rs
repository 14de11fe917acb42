//! The demo project: sentences in synthetic voices, some typed by simulated annotators.

mod simulate;

use anyhow::{Context, ensure};
use futures_util::TryStreamExt;
use sqlx::PgConnection;

use crate::App;
use crate::formats::rows;
use crate::import::sources::Sources;
use crate::import::{Cutting, Importer, Target};
use crate::store::accounts::{self, NewUser};
use crate::store::analysis::progress::progress;
use crate::store::projects::{self, Role};
use crate::store::{credentials, new_token, tasks};
pub use simulate::Simulate;

const PROJECT: &str = "demo";
const MANIFEST: &str = "clips.jsonl";
/// The column with what a simulated annotator types first. Clips that have it come first.
const FIRST_PASS: &str = "simulated_first_pass";
/// Each one's name, and the chance that they act on a highlight.
const SIMULATED: [(&str, f32); 3] = [
    ("Simulated annotator A", 1.0),
    ("Simulated annotator B", 0.7),
    ("Simulated annotator C", 0.5),
];

#[derive(rust_embed::Embed)]
#[folder = "server/demo"]
struct Files;

/// Signs in without a password, until the server stops.
#[derive(Clone)]
pub struct Link {
    pub role: Role,
    pub user: i64,
    pub project: i64,
    pub token: String,
}

/// Makes the project, or whatever an earlier start left unmade.
pub async fn prepare(app: &App) -> anyhow::Result<Vec<Link>> {
    let mut transaction = app.db.begin().await?;
    let existing = projects::named(&mut *transaction, PROJECT).await?;
    let is_ours = accounts::credentials(&mut *transaction, &email("Demo lead")).await?.is_some();
    ensure!(
        existing.is_none() || is_ours,
        "this data folder has a project of its own named \"{PROJECT}\": give the demo another folder with --data"
    );
    let project = match existing {
        Some(project) => project,
        None => projects::create_for_owners(&mut transaction, PROJECT).await?,
    };
    let mut links = Vec::new();
    for role in [Role::Annotator, Role::Lead, Role::Researcher] {
        let user = member(&mut transaction, project, &format!("Demo {}", role.key()), role).await?;
        if role == Role::Lead {
            accounts::make_owner(&mut transaction, user).await?;
        }
        links.push(Link { role, user, project, token: new_token()? });
    }
    transaction.commit().await?;

    let manifest = Files::get(MANIFEST).context("the demo has no manifest")?.data;
    let rows = rows::rows(&manifest[..]).collect::<Result<Vec<_>, _>>()?;
    if progress(&app.db, project).await?.clips < rows.len() as i64 {
        import(app, project).await?;
    }
    let mut transaction = app.db.begin().await?;
    if accounts::credentials(&mut *transaction, &email(SIMULATED[0].0)).await?.is_none() {
        for (row, (name, diligence)) in rows.iter().zip(SIMULATED.into_iter().cycle()) {
            let Some(typed) = row.text(&[FIRST_PASS])? else { break };
            let annotator = member(&mut transaction, project, name, Role::Annotator).await?;
            let pass = tasks::claim(&mut transaction, project, annotator)
                .await?
                .context("a demo clip is missing")?;
            let job =
                Simulate { pass, annotator, diligence, typed, said: row.required(&["gold"])? };
            crate::jobs::enqueue(&app.db, &mut transaction, job, Default::default()).await?;
        }
    }
    transaction.commit().await?;
    Ok(links)
}

/// Outside the demo, its accounts keep no way in.
pub async fn shut_out(app: &App) -> anyhow::Result<()> {
    for user in accounts::demo_accounts(&app.db).await? {
        credentials::shut_out(&app.db, user).await?;
    }
    Ok(())
}

fn email(name: &str) -> String {
    format!("{}@demo.invalid", name.to_lowercase().replace(' ', "-"))
}

async fn member(
    db: &mut PgConnection,
    project: i64,
    name: &str,
    role: Role,
) -> anyhow::Result<i64> {
    let email = email(name);
    let user = match accounts::credentials(&mut *db, &email).await? {
        Some(known) => known.id,
        None => {
            accounts::create_user(&mut *db, NewUser { email: &email, name, password_hash: None })
                .await?
        }
    };
    projects::add_member(db, project, user, role).await?;
    Ok(user)
}

async fn import(app: &App, project: i64) -> anyhow::Result<()> {
    let folder = tempfile::tempdir_in(&app.data)?;
    for (name, file) in Files::iter().filter_map(|name| Some((name.clone(), Files::get(&name)?))) {
        std::fs::write(folder.path().join(&*name), file.data)?;
    }
    let sources = Sources::open(
        &folder.path().join(MANIFEST),
        Default::default(),
        Default::default(),
        &app.data,
    )?;
    let importer = Importer {
        db: &app.db,
        objects: &app.objects,
        scratch: &app.data,
        cutting: Cutting::DEFAULT,
    };
    let batches: Vec<_> =
        importer.run(Target::Project(project), sources.entries()).try_collect().await?;
    ensure!(
        batches.iter().all(|(_, problems)| problems.is_empty()),
        "the demo's clips did not import"
    );
    Ok(())
}
