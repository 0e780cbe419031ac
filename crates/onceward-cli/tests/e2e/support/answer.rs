//! A plain HTTP client that shares no code with Onceward's, and never retries.

use std::time::Duration;

use bytes::Bytes;
use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder};
use serde_json::Value;

fn client() -> Client {
    let builder = Client::builder().no_proxy().retry(reqwest::retry::never());
    builder.redirect(reqwest::redirect::Policy::none()).timeout(Duration::from_secs(60)).build().unwrap()
}

pub fn get(url: impl AsRef<str>) -> RequestBuilder {
    client().get(url.as_ref())
}

pub fn post(url: impl AsRef<str>) -> RequestBuilder {
    client().post(url.as_ref())
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Answer {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Self { status, headers, body: response.bytes().await.unwrap() }
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// The status, then `replayed` or the problem's code if it has either: `"409 in_flight"`.
    pub fn summary(&self) -> String {
        let json: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        match (self.header("idempotent-replayed"), json["code"].as_str()) {
            (Some("true"), _) => format!("{} replayed", self.status),
            (_, Some(code)) => format!("{} {code}", self.status),
            _ => self.status.to_string(),
        }
    }
}
