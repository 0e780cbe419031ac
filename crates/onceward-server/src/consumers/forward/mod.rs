//! `forward`: relaying an event's own bytes to its receiver, under one key.

mod relayed;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use http::{HeaderName, HeaderValue, Request, Response};
use onceward::outbox::HttpProvider;
use onceward::transport::Endpoint;
use onceward::{Attempt, Database, OnUnknown, Outcome, Provider, Retry, Worker};

use self::relayed::Relayed;
pub(super) use self::relayed::effect;
use super::signature::{Signer, Webhook};
use super::stored_names::StoredNames;
use crate::config::consumers::forward_type;
use crate::config::providers::Header;
use crate::config::values::Secret;
use crate::config::{Config, values};
use crate::redaction::redacted;
use crate::{standard_webhooks, styles, traces};

const MAX_ANSWER: usize = 4 * 1024;
const FOR_EVER: Retry = Retry::new(u32::MAX, Duration::from_secs(1), Duration::from_secs(10 * 60));

pub fn worker(config: &Config, db: &Database, stored: &StoredNames) -> Result<Worker> {
    let mut builder = config.worker_builder(db);
    for (name, consumer) in &config.consumers {
        let Some(url) = &consumer.forward else { continue };
        let endpoint = values::endpoint(url.expose(), consumer.forward_ca_file.as_deref(), None);
        let endpoint = endpoint.with_context(|| format!("consumers.{name}.forward"))?;
        let on_unknown = consumer.forward_on_unknown.unwrap_or_default();
        let forward = Forward {
            plain: HttpProvider::new(endpoint.clone()),
            endpoint,
            signer: Signer::of(consumer)?,
            headers: consumer.forward_headers.clone(),
            key_ttl: consumer.forward_key_ttl.map(|ttl| ttl.0),
            on_unknown,
        };
        let relay = traces::effect_type(&forward_type(stored.of(name)), forward);
        builder = builder.effect(relay.retry(FOR_EVER).on_unknown(on_unknown));
    }
    Ok(builder.build()?)
}

struct Forward {
    endpoint: Endpoint,
    /// A plain HTTP provider at the same URL, for the methods that do not depend on the event.
    plain: HttpProvider,
    signer: Option<Signer>,
    headers: BTreeMap<Header, Secret>,
    key_ttl: Option<Duration>,
    on_unknown: OnUnknown,
}

impl Forward {
    fn request(&self, attempt: &Attempt) -> Result<Request<Bytes>> {
        let relayed: Relayed = attempt.json()?;
        let (body, key) = (relayed.body()?, styles::PLAIN.fit(attempt.key()));
        let Relayed { mut headers, query, .. } = relayed;
        headers.extend(traces::headers(attempt).map(|(name, value)| (name.to_owned(), value)));
        let id = headers.get("svix-id").cloned().unwrap_or_else(|| standard_webhooks::id(&key));
        headers.entry("webhook-id".to_owned()).or_insert(id);
        headers.insert("idempotency-key".to_owned(), key);
        headers.extend(
            self.headers.iter().map(|(name, value)| (name.0.clone(), value.expose().trim().to_owned())),
        );

        let mut request = Request::post(self.url_with(query.as_deref())).body(Bytes::from(body))?;
        add_headers(&mut request, headers);
        if let Some(signer) = &self.signer {
            let webhook = Webhook { uri: request.uri(), headers: request.headers(), body: request.body() };
            let proof = signer.sign(&webhook, jiff::Timestamp::now().as_second())?;
            add_headers(&mut request, proof);
        }
        Ok(request)
    }

    /// The sender's parameters follow those of the config, and cannot replace them.
    fn url_with(&self, senders_query: Option<&str>) -> String {
        let url = self.endpoint.url().to_string();
        let (place, own) = url.split_once('?').unwrap_or((&url, ""));
        let name =
            |pair: &str| form_urlencoded::parse(pair.as_bytes()).next().map(|(name, _)| name.into_owned());
        let is_new = |pair: &&str| own.split('&').all(|own| name(own) != name(pair));
        let token = self.signer.as_ref().and_then(Signer::parameter);
        let added =
            senders_query.iter().flat_map(|query| query.split('&')).chain(token.as_deref()).filter(is_new);
        let query = Vec::from_iter([own].into_iter().filter(|own| !own.is_empty()).chain(added)).join("&");
        if query.is_empty() { url.clone() } else { format!("{place}?{query}") }
    }

    fn without_secrets(&self, answer: Response<Bytes>) -> Response<Bytes> {
        let secrets = self.headers.values().map(|value| value.expose().trim());
        let secrets = secrets.chain(self.signer.as_ref().and_then(Signer::token));
        answer.map(|body| redacted(&String::from_utf8_lossy(&body), secrets).into())
    }
}

/// A broker allows headers that HTTP does not. Those are left out.
fn add_headers(request: &mut Request<Bytes>, headers: impl IntoIterator<Item = (String, String)>) {
    for (name, value) in headers {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            request.headers_mut().insert(name, value);
        }
    }
}

impl Provider for Forward {
    fn prepare(&self, attempt: &Attempt) -> Result<Vec<u8>, String> {
        self.plain.prepare(attempt)
    }

    fn readdress(&self, attempt: &Attempt) -> Option<Vec<u8>> {
        self.plain.readdress(attempt)
    }

    fn key_ttl(&self) -> Option<Duration> {
        self.key_ttl
    }

    async fn probe(&self) -> bool {
        self.plain.probe().await
    }

    async fn send(&self, attempt: &Attempt) -> Outcome {
        let rests_on_key = attempt.in_doubt() && self.on_unknown != OnUnknown::Repeat;
        if rests_on_key && !self.prepare(attempt).is_ok_and(|today| today.starts_with(attempt.prepared())) {
            return Outcome::refused(
                "not sent again: the URL has changed, so the receiver may not know the key",
            );
        }
        let request = match self.request(attempt) {
            Ok(request) => request,
            Err(error) => return Outcome::refused(format_args!("this is not a forwarded event: {error:#}")),
        };
        let answered =
            self.endpoint.call(request, attempt.timeout(), MAX_ANSWER, || attempt.holds_lease()).await;
        match answered.map(|answer| self.without_secrets(answer)) {
            // These statuses would fail another effect. Here they mean that the receiver needs fixing, so the effect is
            // retried.
            Ok(answer) if matches!(answer.status().as_u16(), 307 | 308 | 400..=408 | 410..=499) => {
                Outcome::not_applied(format_args!("the receiver answered {}", answer.status()))
                    .http_response(&answer)
            }
            result => Outcome::from_http(&result, true),
        }
    }
}
