//! An HTTP provider whose requests are rendered from templates.

use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use http::{HeaderName, Request, header};
use onceward::transport::Endpoint;
use onceward::{Attempt, Outcome, Provider};
use serde::{Deserialize, Serialize};

use crate::config::{effects, providers};
use crate::template::{Template, json};

const DEFAULT_KEY_TTL: Duration = Duration::from_secs(24 * 60 * 60);
/// The most of an answer's body that is read and kept.
const MAX_BODY: usize = 64 * 1024;

pub struct Http {
    endpoint: Endpoint,
    key: Option<(HeaderName, Duration)>,
    path: Option<Template>,
}

/// What a generation's first send freezes. This is stored.
#[derive(Deserialize, Serialize)]
struct Prepared {
    path: String,
    body: String,
}

impl Http {
    pub fn new(endpoint: &Endpoint, provider: &providers::Provider, effect: &effects::Effect) -> Self {
        let ttl = provider.key_ttl.map_or(DEFAULT_KEY_TTL, |ttl| ttl.0);
        let key = provider.key.as_ref().map(|providers::Key::Header(name)| (name.0.clone(), ttl));
        Self { endpoint: endpoint.clone(), key, path: effect.path.clone() }
    }

    fn render(&self, attempt: &Attempt) -> Result<Vec<u8>> {
        let context = minijinja::context! {
            type => attempt.kind(),
            event_id => attempt.event_id(),
            recipient => attempt.recipient(),
            key => attempt.key(),
            payload => json::parse(attempt.payload().as_bytes()).context("payload")?,
        };
        let base = self.endpoint.url().path();
        let path = self.path.as_ref().map(|path| path.path(base, &context)).transpose().context("path")?;
        let path = path.map_or_else(|| base.to_owned(), |path| path.to_string());
        Ok(serde_json::to_vec(&Prepared { path, body: attempt.payload().to_owned() })?)
    }

    fn request(&self, attempt: &Attempt) -> Result<Request<Bytes>> {
        let Prepared { path, body } = serde_json::from_slice(attempt.prepared())?;
        let mut request = Request::post(path).header(header::CONTENT_TYPE, "application/json");
        if let Some((name, _)) = &self.key {
            request = request.header(name, attempt.key());
        }
        Ok(request.body(body.into())?)
    }
}

impl Provider for Http {
    fn prepare(&self, attempt: &Attempt) -> Result<Vec<u8>, String> {
        self.render(attempt).map_err(|error| format!("{error:#}"))
    }

    async fn send(&self, attempt: &Attempt) -> Outcome {
        let request = match self.request(attempt) {
            Ok(request) => request,
            Err(error) => return Outcome::refused(format_args!("cannot make the request: {error:#}")),
        };
        let result = self.endpoint.call(request, attempt.timeout(), MAX_BODY, || attempt.holds_lease()).await;
        Outcome::of_http(&result, self.key.is_some())
    }

    fn key_ttl(&self) -> Option<Duration> {
        self.key.as_ref().map(|(_, ttl)| *ttl)
    }
}
