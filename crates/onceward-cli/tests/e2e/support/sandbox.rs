//! The sandbox, as a process of its own.

use std::path::Path;

use serde_json::Value;

use super::process::{Node, onceward};
use super::{Answer, eventually, get, post};

pub struct Sandbox(Node);

impl Sandbox {
    pub async fn start(folder: &Path, options: &[&str]) -> Self {
        let any = "127.0.0.1:0";
        Self(
            Node::start(
                onceward(folder)
                    .args(["sandbox", "--listen", any, "--shop", any, "--smtp", any])
                    .args(options),
            )
            .await,
        )
    }

    /// The URL of `shop`, `provider` or `smtp`.
    pub fn url(&self, service: &str) -> String {
        self.0.url(service, "")
    }

    /// One of its lists: `journal`, `calls` or `lookups`.
    pub async fn list(&self, name: &str) -> Vec<Value> {
        let answer = Answer::to(get(self.0.url("provider", &format!("/_sandbox/{name}")))).await;
        serde_json::from_slice(&answer.body).unwrap()
    }

    /// How many things were really done.
    pub async fn done(&self) -> usize {
        self.list("journal").await.len()
    }

    /// Waits until a list has at least `count` items, and returns them.
    pub async fn wait_for(&self, name: &str, count: usize) -> Vec<Value> {
        let what = format!("the sandbox's {name} has {count} items");
        eventually(&what, async || Some(self.list(name).await).filter(|items| items.len() >= count)).await
    }

    pub async fn add_fault(&self, fault: Value) {
        let answer = Answer::to(post(self.0.url("provider", "/_sandbox/faults")).json(&fault)).await;
        assert!(answer.status < 300, "{answer:?}");
    }

    /// Also ends hangs.
    pub async fn clear_faults(&self) {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        assert!(Answer::to(client.delete(self.0.url("provider", "/_sandbox/faults"))).await.status < 300);
    }
}
