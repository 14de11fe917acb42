//! `htec doctor` and `htec reset-password`: for an operator when something is wrong.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Global;
use crate::objects::{self, Objects};
use crate::store::{Database, DatabaseOptions, accounts, audit, credentials, health};
use crate::web::accounts::provider::ProviderOptions;

const RECORDINGS_SAMPLED: i64 = 100;

#[derive(clap::Args)]
pub struct Arguments {
    /// Do not load the models, which downloads any that are missing
    #[arg(long)]
    no_models: bool,
    #[command(flatten)]
    database: DatabaseOptions,
    #[command(flatten)]
    provider: ProviderOptions,
}

pub async fn run(arguments: Arguments, global: &Global) -> Result<()> {
    let mut problems = 0;
    let mut report = |part: &str, outcome: Result<String>| match outcome {
        Ok(finding) => println!("ok       {part}: {finding}"),
        Err(error) => {
            problems += 1;
            println!("PROBLEM  {part}: {error:#}");
        }
    };
    let data = global.data()?;
    report("data folder", folder(&data));
    report("object store", store(&data).await);
    match Database::connect(&arguments.database, &data).await {
        Ok(database) => {
            report("database", schema(&database).await);
            if health::is_used(&database.pool).await? {
                report("audio", audio(&database, &data).await);
                report("jobs", jobs(&database).await);
            }
        }
        Err(error) => report("database", Err(error)),
    }
    if let Some(provider) = arguments.provider.provider()? {
        let found = provider.endpoints().await;
        report("OpenID Connect", found.map(|_| "the provider answers".into()));
    }
    if !arguments.no_models {
        let models = global.models();
        report("text models", models.pretrained().await.map(|_| "loaded".into()));
        let recognizer = async {
            let name = models.recognizer_name()?;
            models.recognizer(&name).await.map(|_| format!("loaded {name}"))
        };
        report("recogniser", recognizer.await);
    }
    ensure!(problems == 0, "{problems} of the checks failed");
    Ok(())
}

fn folder(data: &Path) -> Result<String> {
    std::fs::create_dir_all(data)
        .and_then(|()| tempfile::tempfile_in(data))
        .with_context(|| format!("cannot write to {}", data.display()))?;
    Ok(format!("{}, with {:.1} GB free", data.display(), objects::room(data)? as f64 / 1e9))
}

async fn store(data: &Path) -> Result<String> {
    let objects = Objects::open(data)?;
    objects.try_writing().await?;
    Ok(format!("{}, writable", if objects.is_shared() { "S3" } else { "in the data folder" }))
}

async fn schema(database: &Database) -> Result<String> {
    let waiting = match database.pending_migrations().await? {
        0 => "up to date".into(),
        count => format!("{count} migrations will run at the next start"),
    };
    Ok(format!("Postgres {}, {waiting}", health::version(&database.pool).await?))
}

async fn audio(database: &Database, data: &Path) -> Result<String> {
    let (objects, hashes) =
        (Objects::open(data)?, health::some_recordings(&database.pool, RECORDINGS_SAMPLED).await?);
    for hash in &hashes {
        ensure!(
            objects.has_recording(hash).await?,
            "the store lacks recording {hash}: check --data and HTEC_STORE, or restore a backup"
        );
    }
    Ok(format!("all {} recordings sampled are in the store", hashes.len()))
}

async fn jobs(database: &Database) -> Result<String> {
    let backlog = health::backlog(&database.pool).await?;
    let failing: Vec<_> = backlog
        .iter()
        .filter(|of| of.failing > 0)
        .map(|of| format!("{} of kind {}", of.failing, of.kind))
        .collect();
    ensure!(
        failing.is_empty(),
        "{} have failed; the server's log has the causes",
        failing.join(", ")
    );
    Ok(format!("{} waiting, none failing", backlog.iter().map(|of| of.jobs).sum::<i64>()))
}

#[derive(clap::Args)]
pub struct Reset {
    email: String,
    #[command(flatten)]
    database: DatabaseOptions,
}

pub async fn reset_password(Reset { email, database }: Reset, global: &Global) -> Result<()> {
    let database = Database::open(&database, &global.data()?).await?;
    let account =
        accounts::credentials(&database.pool, &email).await?.filter(|known| known.can_sign_in);
    let user = account.with_context(|| format!("there is no active account for {email}"))?.id;
    let token = credentials::begin_reset(&database.pool, user).await?;
    audit::record(&database.pool, None, None, "made a reset link by command", &email).await?;
    println!(
        "Within {} hours, add this to the server's address: /reset/{token}",
        credentials::RESET_HOURS
    );
    Ok(())
}
