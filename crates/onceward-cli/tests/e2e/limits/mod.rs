//! Every limit in `docs/limits.md` that a client can reach, with the process's memory watched.
#![cfg(target_os = "linux")]

mod answers;
mod overload;
mod sizes;
mod slow;

use std::process::Stdio;
use std::time::Duration;

use reqwest::RequestBuilder;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::{Answer, Node, World, eventually, on_stores, post};

const MIB: usize = 1024 * 1024;
/// Each port, with a path on it that takes a body.
const DOORS: [(&str, &str); 3] =
    [("gateway", "/orders"), ("intake", "/events/shop"), ("admin", "/v1/effects")];

/// `$EACH` is for settings that all three sections have. The gateway's comes last, to be added to.
const CONFIG: &str = r#"
[admin]
listen = "$ANY"
$EACH

[intake]
listen = "$ANY"
$EACH

[consumers.shop]
verify = "none"
event_id = "{{ event.event_id }}"

[gateway]
listen = "$ANY"
upstream = "$SHOP"
$EACH
"#;

fn config(each: &str, rest: &str) -> String {
    CONFIG.replace("$EACH", each) + rest
}

/// A server under limits that the system enforces.
struct Capped {
    node: Node,
    status_file: String,
    peak_at_start: usize,
}

impl Capped {
    async fn start(world: &World, config: &str) -> Self {
        Self::with_descriptors(world, config, 1024).await
    }

    /// The cap on data only stops a runaway, since allocators reserve much that they never touch.
    async fn with_descriptors(world: &World, config: &str, descriptors: usize) -> Self {
        world.configure(config);
        let script =
            format!(r#"ulimit -d 4000000 && ulimit -n {descriptors} && echo $$ > pid && exec "$0" "$@""#);
        let mut command = tokio::process::Command::new("sh");
        command.args(["-c", &script, env!("CARGO_BIN_EXE_onceward"), "serve"]);
        // An allocator may keep memory for each thread, so their number must not follow the machine.
        command.env("TOKIO_WORKER_THREADS", "2").current_dir(world.folder.path());
        let node =
            Node::start(command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true)).await;
        let pid = std::fs::read_to_string(world.folder.path().join("pid")).unwrap();
        let capped = Self { node, status_file: format!("/proc/{}/status", pid.trim()), peak_at_start: 0 };
        Self { peak_at_start: capped.peak(), ..capped }
    }

    /// The most memory that it has had resident.
    fn peak(&self) -> usize {
        let status = std::fs::read_to_string(&self.status_file).unwrap();
        let kib = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
        kib.parse::<usize>().unwrap() * 1024
    }

    #[track_caller]
    fn assert_grew_less_than(&self, mib: usize) {
        let grown = self.peak().saturating_sub(self.peak_at_start) / MIB;
        assert!(grown < mib, "its memory grew by {grown} MiB");
    }

    /// A request of about `size` bytes that any door takes, once for its `id`.
    fn request(&self, (port, path): (&str, &str), id: &str, size: usize) -> RequestBuilder {
        let body = format!(r#"{{"type":"note","event_id":"{id}","payload":{{}}}}{}"#, " ".repeat(size));
        post(self.node.url(port, path)).header("idempotency-key", id).body(body)
    }

    async fn assert_serves(&self, door: (&str, &str), id: &str, size: usize) {
        let ask =
            async || Some(Answer::to(self.request(door, id, size)).await).filter(|got| got.status != 503);
        let answer = eventually(&format!("the {} has recovered", door.0), ask).await;
        assert!(answer.status < 300, "{answer:?}");
    }

    /// A connection on which `text` has been sent, for what no proper client would do.
    async fn send(&self, port: &str, text: &str) -> TcpStream {
        let mut stream =
            TcpStream::connect(self.node.url(port, "").trim_start_matches("http://")).await.unwrap();
        stream.write_all(text.as_bytes()).await.unwrap();
        stream
    }

    /// A connection on which a keyed request's head has been sent, with `last_header`.
    async fn begin(&self, (port, path): (&str, &str), last_header: &str) -> TcpStream {
        let key: u64 = rand::random();
        let token = self.node.token().unwrap_or_default();
        let head = format!(
            "POST {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\nidempotency-key: {key}\r\n{last_header}\r\n\r\n"
        );
        self.send(port, &head).await
    }
}

/// The status of the answer that comes next, or `None` if the connection ends first.
async fn status(stream: &mut (impl AsyncReadExt + Unpin)) -> Option<u16> {
    let mut start = [0; "HTTP/1.1 200".len()];
    let reading = tokio::time::timeout(Duration::from_secs(15), stream.read_exact(&mut start));
    reading.await.expect("it neither answered nor hung up").ok()?;
    Some(str::from_utf8(&start[9..]).unwrap().parse().unwrap())
}

#[track_caller]
fn assert_shed(answer: &Answer) {
    assert_eq!((&*answer.summary(), answer.header("retry-after")), ("503 overloaded", Some("1")));
}
