//! Running the binary.

use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::answer::TOKENS;

const LIMIT: Duration = Duration::from_secs(120);

/// `ONCEWARD_TEST_BINARY` names another build, to see a new test fail on the code before its fix.
pub(super) fn onceward(folder: &Path) -> Command {
    let binary = std::env::var_os("ONCEWARD_TEST_BINARY");
    in_folder(Command::new(binary.unwrap_or_else(|| env!("CARGO_BIN_EXE_onceward").into())), folder)
}

pub(super) fn in_folder(mut command: Command, folder: &Path) -> Command {
    command
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    command
}

/// A command that has ended.
#[derive(Debug)]
pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub async fn of(command: &mut Command) -> Self {
        Self::within(LIMIT, command).await
    }

    pub async fn within(limit: Duration, command: &mut Command) -> Self {
        let output =
            timeout(limit, command.kill_on_drop(true).output()).await.expect("the command hung").unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// The output of a command that must have worked.
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.code, 0, "{self:?}");
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

/// A long-running process. Dropping it kills it.
pub struct Node {
    child: Child,
    urls: Value,
    log: Arc<Mutex<String>>,
}

impl Node {
    /// Starts `command` with `--json`, and waits for the line that gives its URLs.
    pub async fn start(command: &mut Command) -> Self {
        let mut child = command.arg("--json").spawn().unwrap();
        let log = Arc::new(Mutex::new(String::new()));
        let (mut errors, kept) = (BufReader::new(child.stderr.take().unwrap()).lines(), Arc::clone(&log));
        let logging = tokio::spawn(async move {
            while let Ok(Some(line)) = errors.next_line().await {
                *kept.lock().unwrap() += &format!("{line}\n");
            }
        });
        let first = timeout(LIMIT, BufReader::new(child.stdout.take().unwrap()).lines().next_line()).await;
        let Ok(Ok(Some(line))) = first else {
            let _ = timeout(Duration::from_secs(1), logging).await;
            panic!("it did not start:\n{}", log.lock().unwrap());
        };
        let node = Self { child, urls: serde_json::from_str(&line).unwrap(), log };
        TOKENS.lock().unwrap().extend(node.token().map(|token| (node.url("admin", ""), token)));
        node
    }

    /// Where it said that its token is, if it made one.
    pub fn token_file(&self) -> Option<&Path> {
        self.urls["token_file"].as_str().map(Path::new)
    }

    pub fn token(&self) -> Option<String> {
        self.token_file().map(|file| std::fs::read_to_string(file).unwrap().trim().to_owned())
    }

    /// The URL of `path` on one of its ports, such as `gateway`.
    pub fn url(&self, port: &str, path: &str) -> String {
        format!("{}{path}", self.urls[port].as_str().unwrap_or_else(|| panic!("it has no {port}")))
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    /// `kill -9`.
    pub async fn kill(mut self) {
        self.child.kill().await.unwrap();
    }

    /// Sends a signal such as `STOP`, `CONT` or `TERM`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id().unwrap());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Sends SIGHUP, and waits until it has loaded or refused its config.
    pub async fn reload(&self) {
        let count = || self.log().matches("reloaded").count();
        let before = count();
        self.signal("HUP");
        super::eventually("it has read its config", async || (count() > before).then_some(())).await;
    }

    /// Waits for it to end, and returns its exit status.
    pub async fn exit_code(mut self) -> Option<i32> {
        timeout(LIMIT, self.child.wait()).await.expect("it did not end").unwrap().code()
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        TOKENS.lock().unwrap().remove(self.urls["admin"].as_str().unwrap_or_default());
        if std::thread::panicking() {
            eprintln!(
                "log of {}:\n{}",
                self.urls,
                self.log.lock().map(|log| log.clone()).unwrap_or_default()
            );
        }
    }
}
