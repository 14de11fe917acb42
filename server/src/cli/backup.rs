//! `htec backup` and `htec restore`

use std::fs::File;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::Global;
use crate::objects::Objects;
use crate::store::{Database, DatabaseOptions, audit, deletion, dump, health};

/// It gets this name last, so a folder that has it holds a whole backup.
const DATABASE: &str = "database.zip";
const PARTIAL: &str = "database.zip.partial";

#[derive(clap::Args)]
pub struct Arguments {
    /// The backup's folder
    folder: PathBuf,
    #[command(flatten)]
    database: DatabaseOptions,
}

pub async fn backup(Arguments { folder, database }: Arguments, global: &Global) -> Result<()> {
    let is_free =
        folder.read_dir().map_or(!folder.exists(), |mut entries| entries.next().is_none());
    ensure!(
        is_free || folder.join(DATABASE).exists() || folder.join(PARTIAL).exists(),
        "{} holds other things: name a new folder, or an earlier backup to bring up to date",
        folder.display()
    );
    let data = global.data()?;
    // A backup taken before an upgrade must find the database as it is, so this does not migrate.
    let (objects, database) = (Objects::open(&data)?, Database::connect(&database, &data).await?);
    let mut turn = database.pool.begin().await?;
    deletion::lock_objects(&mut turn).await?;
    let mut file = std::fs::DirBuilder::new()
        .mode(0o700)
        .recursive(true)
        .create(&folder)
        .and_then(|()| File::create(folder.join(PARTIAL)))
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    dump::write(&database.pool, &mut file).await?;
    file.sync_all()?;
    // Objects are stored before the rows that name them, so all of those are there by now.
    let copy = Objects::in_folder(&folder)?;
    let copied = objects.copy_to(&copy).await?;
    for hash in health::some_recordings(&database.pool, 1).await? {
        ensure!(
            objects.has_recording(&hash).await?,
            "this database's audio is not here: give the server's --data and HTEC_STORE"
        );
    }
    std::fs::rename(folder.join(PARTIAL), folder.join(DATABASE))?;
    copy.keep_only(&objects).await?;
    println!("Backed up the database and {copied} new objects to {}.", folder.display());
    Ok(())
}

pub async fn restore(Arguments { folder, database }: Arguments, global: &Global) -> Result<()> {
    let file = File::open(folder.join(DATABASE))
        .with_context(|| format!("{} holds no finished backup", folder.display()))?;
    let data = global.data()?;
    let (objects, database) = (Objects::open(&data)?, Database::connect(&database, &data).await?);
    let rows = dump::read(&database.pool, file).await?;
    let copied = Objects::in_folder(&folder)?.copy_to(&objects).await?;
    rows.commit().await?;
    database.migrate().await?;
    audit::record(&database.pool, None, None, "restored a backup", "").await?;
    println!("Restored the database and {copied} objects.");
    Ok(())
}
