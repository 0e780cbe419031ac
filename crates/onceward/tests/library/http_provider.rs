//! `HttpProvider`, against a real server.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use http::{HeaderMap, HeaderName, StatusCode, Uri};
use onceward::outbox::{self, EffectState, HttpProvider};
use onceward::transport::Endpoint;
use onceward::{Effect, Worker, testing};
use tokio::net::TcpListener;

use crate::support::{Fresh, on_databases};

on_databases!(doubt_is_settled_under_the_same_key, doubt_is_not_sent_to_another_address);

/// Answers its first call with 500, and the rest with 201.
struct Service {
    url: String,
    calls: Arc<Mutex<Vec<String>>>,
}

impl Service {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let service =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), calls: Arc::default() };
        let calls = Arc::clone(&service.calls);
        let answer = async move |uri: Uri, headers: HeaderMap, body: String| {
            let mut calls = calls.lock().unwrap();
            calls.push(format!("{uri} {} {body}", headers["request-id"].to_str().unwrap()));
            let status =
                if calls.len() == 1 { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::CREATED };
            // A random backoff may be so short that the first turn would make the second call too.
            (status, [("retry-after", "60")])
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        service
    }

    /// Gives an effect one turn at each path. Returns how it ends, and the calls that arrived.
    async fn send_to(self, fresh: &Fresh, paths: [&str; 2]) -> (EffectState, Vec<String>) {
        outbox::enqueue_alone(&fresh.db, Effect::new("sms", "e1").json("hi").unwrap()).await.unwrap();
        for path in paths {
            let provider = HttpProvider::new(Endpoint::new(&format!("{}{path}", self.url)).unwrap())
                .keyed(HeaderName::from_static("request-id"), Duration::from_secs(3600));
            testing::run_now(&Worker::builder(&fresh.db).provider("sms", provider).build().unwrap())
                .await
                .unwrap();
        }
        (fresh.admin.effect("sms:e1").await.unwrap().state, self.calls.lock().unwrap().clone())
    }
}

async fn doubt_is_settled_under_the_same_key(fresh: Fresh) {
    let (state, calls) = Service::start().await.send_to(&fresh, ["/v1", "/v1"]).await;
    assert_eq!((state, calls), (EffectState::Succeeded, vec![r#"/v1 sms:e1 "hi""#.to_owned(); 2]));
}

async fn doubt_is_not_sent_to_another_address(fresh: Fresh) {
    let (state, calls) = Service::start().await.send_to(&fresh, ["/v1", "/v2"]).await;
    assert_eq!((state, calls), (EffectState::Unknown, vec![r#"/v1 sms:e1 "hi""#.to_owned()]));
}
