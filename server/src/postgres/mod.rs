//! A private Postgres in the data folder. The first htec process to need it starts it, and the last
//! to finish stops it.

mod account;
mod binaries;

use std::fs::File;
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{ConnectOptions, Connection};

use account::Account;

const USER: &str = "htec";
const PAUSE: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(30);

pub struct PrivatePostgres {
    folder: PathBuf,
    programs: PathBuf,
    account: Account,
    /// Held while starting or stopping.
    turn: File,
    /// Shared by every process that uses the database.
    users: File,
}

impl PrivatePostgres {
    /// `programs` is a folder of Postgres programs, or `download`; by default the machine's are found.
    pub async fn start(data: &Path, programs: Option<&Path>) -> Result<Self> {
        let folder = data.join("postgres");
        std::fs::create_dir_all(data)
            .with_context(|| format!("cannot create {}", data.display()))?;
        std::fs::DirBuilder::new().mode(0o700).recursive(true).create(&folder)?;
        let (turn, users) =
            (File::create(folder.join("turn.lock"))?, File::create(folder.join("users.lock"))?);
        turn.lock()?;
        users.lock_shared()?;

        let account = Account::choose()?;
        let major = std::fs::read_to_string(folder.join("cluster/PG_VERSION"))
            .ok()
            .and_then(|text| text.trim().parse().ok());
        let programs = binaries::find(programs, major, &account, data).await?;
        let this = Self { folder, programs, account, turn, users };
        if major.is_none() {
            this.initialize()?;
        }
        this.launch().await?;
        this.turn.unlock()?;
        Ok(this)
    }

    /// Starts it again after a crash.
    pub async fn revive(&self) -> Result<()> {
        while self.turn.try_lock().is_err() {
            tokio::time::sleep(PAUSE).await;
        }
        let launched = self.launch().await;
        self.turn.unlock()?;
        launched
    }

    /// After a crash, old processes may take a moment to go, or Postgres may be recovering by itself.
    async fn launch(&self) -> Result<()> {
        let (started, old_port) = (Instant::now(), self.port().ok());
        while self.ping().await.is_err() {
            // The old port lets the processes that use it find it again.
            let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
            let port = bind(old_port.unwrap_or(0)).or_else(|_| bind(0))?.local_addr()?.port();
            let settings = format!(
                "-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c log_min_error_statement=panic -c log_error_verbosity=terse -c jit=off"
            );
            match self.control(&["start", "--options", &settings]) {
                Err(_) if old_port.is_some() && started.elapsed() < PATIENCE => {
                    tokio::time::sleep(PAUSE).await
                }
                result => {
                    let log = self.folder.join("postgres.log");
                    return result
                        .with_context(|| format!("cannot start Postgres; see {}", log.display()));
                }
            }
        }
        Ok(())
    }

    fn port(&self) -> Result<u16> {
        // The fourth line of this file is the port.
        let running = std::fs::read_to_string(self.folder.join("cluster/postmaster.pid"))?;
        Ok(running.lines().nth(3).context("Postgres has not named its port")?.trim().parse()?)
    }

    pub fn is_listening(&self) -> bool {
        self.port().is_ok_and(|port| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok())
    }

    pub fn options(&self) -> Result<PgConnectOptions> {
        let password = std::fs::read_to_string(self.folder.join("password"))?;
        let options = PgConnectOptions::new_without_pgpass()
            .host("127.0.0.1")
            .port(self.port()?)
            .ssl_mode(PgSslMode::Disable);
        Ok(options.username(USER).password(&password).database("postgres"))
    }

    async fn ping(&self) -> Result<()> {
        Ok(self.options()?.connect().await?.close().await?)
    }

    fn initialize(&self) -> Result<()> {
        let password = self.folder.join("password");
        let mut file =
            File::options().write(true).create(true).truncate(true).mode(0o600).open(&password)?;
        file.write_all(crate::store::new_token()?.as_bytes())?;
        file.sync_all()?;
        self.account.give(&self.folder)?;
        self.account.give(&password)?;

        // It gets its name only when whole, so that an interrupted start can simply be repeated.
        let partial = self.folder.join("cluster.partial");
        if partial.exists() {
            std::fs::remove_dir_all(&partial)?;
        }
        let folder = self.account.reach(&self.folder)?;
        let mut initdb = self.account.command(&self.programs.join("initdb"));
        initdb.args(["--username", USER, "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]);
        self.account.run(
            initdb
                .arg("--pwfile")
                .arg(folder.path.join("password"))
                .arg(folder.path.join("cluster.partial")),
        )?;
        Ok(std::fs::rename(partial, self.folder.join("cluster"))?)
    }

    fn control(&self, arguments: &[&str]) -> Result<()> {
        let folder = self.account.reach(&self.folder)?;
        let mut command = self.account.command(&self.programs.join("pg_ctl"));
        command.args(["--wait", "--timeout=300", "--pgdata"]).arg(folder.path.join("cluster"));
        self.account
            .run(command.arg("--log").arg(folder.path.join("postgres.log")).args(arguments))
            .map(drop)
    }
}

impl Drop for PrivatePostgres {
    fn drop(&mut self) {
        let is_last = self.turn.lock().and_then(|()| self.users.unlock()).is_ok()
            && self.users.try_lock().is_ok();
        let is_running = self.folder.join("cluster/postmaster.pid").exists();
        if is_last
            && is_running
            && let Err(error) = self.control(&["stop", "--mode=fast"])
        {
            eprintln!("htec: cannot stop the private Postgres: {error:#}");
        }
    }
}
