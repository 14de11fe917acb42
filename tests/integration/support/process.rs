//! An `htec serve` or `htec worker` that a test can stop, kill and start again.

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

pub struct Process {
    command: Command,
    /// None once it is killed.
    running: Option<(Child, BufReader<ChildStdout>)>,
    /// A server's, as `http://…`. It stays the same when the server starts again.
    pub address: String,
}

impl Process {
    pub fn start(mut command: Command) -> Self {
        command.env("HTEC_LISTEN", "127.0.0.1:0").stdout(Stdio::piped());
        let mut process = Self { command, running: None, address: String::new() };
        process.restart();
        process
    }

    pub fn restart(&mut self) {
        self.kill();
        let mut child = self.command.spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        self.running = Some((child, output));
        self.address = self.link();
        self.command.env("HTEC_LISTEN", self.address.trim_start_matches("http://"));
    }

    /// The last word of the next line that it prints.
    pub fn link(&mut self) -> String {
        let mut line = String::new();
        self.running.as_mut().unwrap().1.read_line(&mut line).unwrap();
        line.split_whitespace().last().expect("htec has ended").into()
    }

    pub fn kill(&mut self) {
        if let Some((mut child, _)) = self.running.take() {
            assert_eq!(child.try_wait().unwrap(), None, "htec ended by itself");
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }

    /// The most memory that it has held, in megabytes.
    pub fn peak_memory(&self) -> u64 {
        let status = std::fs::read_to_string(format!(
            "/proc/{}/status",
            self.running.as_ref().unwrap().0.id()
        ))
        .unwrap();
        super::found(&status, "VmHWM").split_whitespace().nth(1).unwrap().parse::<u64>().unwrap()
            >> 10
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some((mut child, _output)) = self.running.take() {
            if child.try_wait().unwrap().is_none() {
                kill(Pid::from_raw(child.id() as i32), Signal::SIGTERM).unwrap();
            }
            let status = child.wait().unwrap();
            assert!(status.success() || std::thread::panicking(), "htec ended with {status}");
        }
    }
}
