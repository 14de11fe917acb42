//! The account that Postgres runs under: ours, or an unprivileged one, since it refuses to be root.

use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use nix::unistd::{Uid, User};

pub struct Account(Option<User>);

/// A folder by a path that the account can follow.
pub struct Reachable {
    pub path: PathBuf,
    _descriptor: Option<OwnedFd>,
}

impl Account {
    pub fn choose() -> Result<Self> {
        if !Uid::effective().is_root() {
            return Ok(Self(None));
        }
        let user = ["postgres", "nobody"]
            .into_iter()
            .find_map(|name| User::from_name(name).ok().flatten());
        Ok(Self(Some(user.context(
            "Postgres does not run as root, and there is no user \"postgres\" or \"nobody\"",
        )?)))
    }

    pub fn is_own(&self) -> bool {
        self.0.is_none()
    }

    pub fn name(&self) -> &str {
        self.0.as_ref().map_or("this user", |user| &user.name)
    }

    pub fn give(&self, path: &Path) -> Result<()> {
        let Some(user) = &self.0 else { return Ok(()) };
        Ok(std::os::unix::fs::chown(path, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?)
    }

    /// Root's home is closed to other users. An inherited descriptor lets Postgres into its own
    /// folder without opening any folder above it.
    pub fn reach(&self, folder: &Path) -> Result<Reachable> {
        if self.is_own() {
            return Ok(Reachable { path: folder.into(), _descriptor: None });
        }
        // Unlike the original, a duplicate stays open in child processes.
        let descriptor = nix::unistd::dup(std::fs::File::open(folder)?)?;
        Ok(Reachable {
            path: format!("/proc/self/fd/{}", descriptor.as_raw_fd()).into(),
            _descriptor: Some(descriptor),
        })
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        // Its own process group keeps Ctrl-C from reaching it before the server has finished.
        command.current_dir("/").env("LC_ALL", "C").stdin(Stdio::null()).process_group(0);
        if let Some(user) = &self.0 {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }

    /// Returns what the command printed.
    pub fn run(&self, command: &mut Command) -> Result<String> {
        let program = command.get_program().display().to_string();
        let output =
            command.output().with_context(|| format!("{} cannot run {program}", self.name()))?;
        ensure!(
            output.status.success(),
            "{program} failed: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }
}
