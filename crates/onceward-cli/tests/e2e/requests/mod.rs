//! The gateway.

mod answers;
mod callers;
mod crashes;
mod credentials;
mod destinations;
mod locks;
mod methods;
mod names;
mod paths;
mod proxy;
mod redirects;
mod redis;
mod retries;
mod send;
mod settings;
mod stores;
mod styles;
mod unknown;
mod upgrade;

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::support::{Answer, Node, World, eventually, post};

impl World {
    /// Configures a gateway in front of the shop. `settings` follow in its section.
    fn gateway(&self, settings: &str) {
        self.gateway_to("$SHOP", settings);
    }

    fn gateway_to(&self, upstream: &str, settings: &str) {
        let store = self.redis.as_ref().map(|url| format!("store = {url:?}\naccept_lost_keys = true"));
        let store = store.unwrap_or_default();
        self.configure(&format!(
            "[gateway]\nlisten = \"$ANY\"\nupstream = {upstream:?}\n{store}\n{settings}"
        ));
    }

    /// A key of this test's own: tests share the Redis servers.
    fn key(&self, name: &str) -> String {
        format!("{}-{name}", self.unique)
    }

    fn keyed(&self, node: &Node, path: &str, key: &str) -> RequestBuilder {
        post(node.url("gateway", path)).header("idempotency-key", self.key(key))
    }

    /// The order that most tests send, and retry.
    fn purchase(&self, node: &Node) -> RequestBuilder {
        self.keyed(node, "/orders", "k").json(&json!({ "amount": 12000 }))
    }

    async fn shop_fault(&self, when: &str, action: &str, mut rest: Value) {
        (rest["service"], rest["when"], rest["action"]) = ("shop".into(), when.into(), action.into());
        self.sandbox.add_fault(rest).await;
    }

    /// Starts the order, and returns once the shop has charged for it and is holding its answer back.
    async fn stalled_purchase(
        &self,
        node: &Node,
    ) -> tokio::task::JoinHandle<reqwest::Result<reqwest::Response>> {
        let done = self.sandbox.done().await;
        self.shop_fault("after", "hang", json!({})).await;
        let request = tokio::spawn(self.purchase(node).send());
        self.sandbox.wait_for("journal", done + 1).await;
        request
    }
}

fn with_headers(request: RequestBuilder, headers: &[(&str, &str)]) -> RequestBuilder {
    headers.iter().fold(request, |request, (name, value)| request.header(*name, *value))
}

fn with_method(request: RequestBuilder, method: &str) -> RequestBuilder {
    let (client, request) = request.build_split();
    let mut request = request.unwrap();
    *request.method_mut() = method.parse().unwrap();
    RequestBuilder::from_parts(client, request)
}

async fn summary(request: RequestBuilder) -> String {
    Answer::to(request).await.summary()
}

/// Retries for as long as the answer is one of `passing`, and returns the first that is not.
async fn retry_past(passing: &[&str], request: RequestBuilder) -> Answer {
    let ask = async || {
        Some(Answer::to(request.try_clone().unwrap()).await)
            .filter(|answer| !passing.contains(&&*answer.summary()))
    };
    eventually(&format!("the answer is none of {passing:?}"), ask).await
}
