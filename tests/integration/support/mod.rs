//! Runs htec as a user would.

pub mod loopback;
mod process;
mod server;
pub mod simulated;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use htec::models::{DEFAULT_RECOGNIZER, ModelOptions, Models};
use serde_json::Value;
use tempfile::TempDir;

pub use process::Process;
pub use server::{PASSWORD, Person, Server, typing};

pub const HTEC: &str = env!("CARGO_BIN_EXE_htec");

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// A demo clip, in a synthetic voice. `server/demo/clips.jsonl` has the sentences.
pub fn demo_clip(number: usize) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("server/demo/{number:02}.opus"))
}

pub fn models() -> Models {
    Models::new(ModelOptions { recognizer: DEFAULT_RECOGNIZER.into(), models: None })
}

/// The text from `start` up to the next tag or white space.
#[track_caller]
pub fn found<'a>(page: &'a str, start: &str) -> &'a str {
    page[page.find(start).unwrap_or_else(|| panic!("no {start} in {page}"))..]
        .split(['<', '&', '\n'])
        .next()
        .unwrap()
}

#[track_caller]
pub fn eventually(what: &str, is_so: impl AsyncFn() -> bool) -> impl Future<Output = ()> {
    let (started, caller) = (std::time::Instant::now(), std::panic::Location::caller());
    async move {
        while !is_so().await {
            assert!(started.elapsed().as_secs() < 120, "{caller}: waited in vain for {what}");
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
    }
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
pub fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// What a command that has to fail printed.
#[track_caller]
pub fn failed(output: Output) -> String {
    assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stdout));
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

/// A scratch folder with a data folder inside. It is closed to other users, as root's home is.
pub struct Workspace(TempDir);

impl Workspace {
    pub fn new() -> Self {
        Self::inside(&std::env::temp_dir())
    }

    pub fn inside(folder: &Path) -> Self {
        let closed = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        Self(tempfile::Builder::new().permissions(closed).tempdir_in(folder).unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Keeps the private database running, so that each command need not start it.
    pub async fn postgres(&self) -> htec::postgres::PrivatePostgres {
        std::fs::create_dir_all(self.path("data")).unwrap();
        htec::postgres::PrivatePostgres::start(&self.path("data"), None).await.unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(HTEC);
        command
            .args(arguments)
            .arg("--data")
            .arg(self.path("data"))
            .current_dir(self.0.path())
            .env_remove("DATABASE_URL")
            .env_remove("HTEC_STORE");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    pub fn write(&self, name: &str, rows: &[Value]) {
        std::fs::write(
            self.path(name),
            rows.iter().map(|row| format!("{row}\n")).collect::<String>(),
        )
        .unwrap();
    }

    /// Runs a file command on the rows.
    #[track_caller]
    pub fn answers(&self, arguments: &[&str], rows: &[Value]) -> Vec<Value> {
        self.write("in.jsonl", rows);
        succeeded(self.run(&[arguments, &["in.jsonl", "-o", "out.jsonl"]].concat()));
        json_lines(&std::fs::read_to_string(self.path("out.jsonl")).unwrap())
    }

    #[track_caller]
    pub fn import(&self, project: &str, rows: &[Value]) -> String {
        self.write("manifest.jsonl", rows);
        succeeded(self.run(&["import", "manifest.jsonl", "--project", project]))
    }

    #[track_caller]
    pub fn export(&self, project: &str) -> Vec<Value> {
        json_lines(&succeeded(self.run(&["export", "--project", project, "--format", "jsonl"])))
    }
}
