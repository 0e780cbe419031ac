//! The sandbox as its callers see it, over loopback sockets.

mod batches;
mod control;
mod faults;
mod lifecycle;
mod shop_and_provider;
mod smtp;
mod styles;

use std::time::Duration;

use http::{HeaderMap, Request};
use http_body_util::{BodyExt, Full};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::task::JoinHandle;

use super::{Options, Sandbox};

/// Far longer than anything should take, so that only a bug reaches it.
const PATIENCE: Duration = Duration::from_secs(30);

const FORM: &str = "application/x-www-form-urlencoded";

/// A request that can be sent any number of times, each on a connection of its own.
#[derive(Clone, Debug)]
struct Call {
    address: std::net::SocketAddr,
    method: &'static str,
    path: String,
    headers: Vec<(&'static str, String)>,
    body: String,
}

#[derive(Debug)]
struct Heard {
    status: u16,
    headers: HeaderMap,
    body: String,
}

impl Call {
    fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    fn key(self, key: &str) -> Self {
        self.header("idempotency-key", key)
    }

    fn body(self, body: impl ToString) -> Self {
        Self { body: body.to_string(), ..self }
    }

    fn form(self, body: &str) -> Self {
        self.header("content-type", FORM).body(body)
    }

    /// `None` if the connection closed with no answer.
    async fn try_send(&self) -> Option<Heard> {
        let mut request = Request::builder().method(self.method).uri(&self.path);
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let request = request.body(Full::new(bytes::Bytes::from(self.body.clone()))).unwrap();
        let stream = TcpStream::connect(self.address).await.unwrap();
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.unwrap();
        tokio::spawn(connection);

        let response = tokio::time::timeout(PATIENCE, sender.send_request(request)).await.unwrap();
        let (head, body) = response.ok()?.into_parts();
        let body = String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap();
        Some(Heard { status: head.status.as_u16(), headers: head.headers, body })
    }

    async fn send(&self) -> Heard {
        self.try_send().await.expect("the connection closed with no answer")
    }

    fn send_in_background(&self) -> JoinHandle<Option<Heard>> {
        let call = self.clone();
        tokio::spawn(async move { call.try_send().await })
    }
}

impl Heard {
    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }
}

async fn start() -> Sandbox {
    Sandbox::start(&Options::ephemeral()).await.unwrap()
}

impl Sandbox {
    fn provider(&self, method: &'static str, path: &str) -> Call {
        let path = path.to_owned();
        Call { address: self.provider, method, path, headers: Vec::new(), body: String::new() }
    }

    fn shop(&self, method: &'static str, path: &str) -> Call {
        Call { address: self.shop, ..self.provider(method, path) }
    }

    async fn post_fault(&self, fault: Value) {
        let heard = self.provider("POST", "/_sandbox/faults").body(fault).send().await;
        assert_eq!(heard.status, 201, "{}", heard.body);
    }

    async fn list(&self, resource: &str) -> Vec<Value> {
        let heard = self.provider("GET", &format!("/_sandbox/{resource}")).send().await;
        serde_json::from_str(&heard.body).unwrap()
    }

    async fn results(&self) -> Vec<Value> {
        self.list("calls").await.iter().map(|call| call["result"].clone()).collect()
    }

    async fn wait_for_results(&self, expected: &[&str]) {
        let polling = async {
            while self.results().await != expected {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        if tokio::time::timeout(PATIENCE, polling).await.is_err() {
            assert_eq!(self.results().await, expected);
        }
    }
}
