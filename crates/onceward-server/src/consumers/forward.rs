//! `forward`: relaying an event's own bytes to its receiver, under one key.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use bytes::Bytes;
use http::{HeaderName, HeaderValue, Request};
use onceward::outbox::{EffectType, HttpProvider};
use onceward::transport::Endpoint;
use onceward::{Attempt, Database, Effect, OnUnknown, Outcome, Provider, Retry, Worker};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::message::Message;
use super::signature::Signer;
use super::stored_names::StoredNames;
use crate::config::consumers::{ITEM, forward_type};
use crate::config::{Config, values};
use crate::{standard_webhooks, styles};

/// In base64 and with its headers, this fits in an effect's payload.
const MAX_BODY: usize = 700 * 1024;
const MAX_ANSWER: usize = 4 * 1024;
const FOR_EVER: Retry = Retry::new(u32::MAX, Duration::from_secs(1), Duration::from_secs(10 * 60));
const RELAYED_PREFIXES: [&str; 3] = ["x-github-", "ce-", "content-type"];
/// Some AMQP clients put a character set in `content-encoding`, which an HTTP server would not accept.
const HTTP_CODINGS: [&str; 5] = ["gzip", "x-gzip", "deflate", "br", "zstd"];
const SHARED_IDS: [&str; 2] = ["ce-id", "x-github-delivery"];
const ESCAPED_IN_ATTRIBUTES: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'%');

/// The payload of the effect. This is stored.
#[derive(Deserialize, Serialize)]
struct Relayed {
    headers: BTreeMap<String, String>,
    body_base64: String,
}

pub(super) fn effect(consumer: &str, event_id: &str, event: &Message) -> Result<Effect> {
    let size = event.body.len();
    ensure!(size <= MAX_BODY, "the body is {size} bytes long; the limit for forward is {MAX_BODY}");
    let headers = relayed_headers(event_id, event);
    let payload = Relayed { headers, body_base64: BASE64_STANDARD.encode(&event.body) };
    Ok(Effect::new(forward_type(consumer), event_id).json(&payload)?)
}

fn relayed_headers(event_id: &str, event: &Message) -> BTreeMap<String, String> {
    let mut headers = event.plain_headers();
    // The items of a batch all came under one id, and a receiver would take them for repeats.
    let is_whole = event.header(ITEM).is_none();
    headers.retain(|name, value| match name.as_str() {
        "webhook-id" => is_whole,
        "content-encoding" => {
            is_whole && HTTP_CODINGS.iter().any(|coding| value.eq_ignore_ascii_case(coding))
        }
        _ => RELAYED_PREFIXES.iter().any(|start| name.starts_with(start)),
    });
    for (_, id) in headers.iter_mut().filter(|(name, _)| !is_whole && SHARED_IDS.contains(&name.as_str())) {
        event_id.clone_into(id);
    }
    for (_, value) in headers.iter_mut().filter(|(name, _)| name.starts_with("ce-")) {
        *value = utf8_percent_encode(value, ESCAPED_IN_ATTRIBUTES).to_string();
    }
    headers
}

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
            key_ttl: consumer.forward_key_ttl.map(|ttl| ttl.0),
            on_unknown,
        };
        let relay = EffectType::new(forward_type(stored.of(name)), forward);
        builder = builder.effect(relay.retry(FOR_EVER).on_unknown(on_unknown));
    }
    Ok(builder.build()?)
}

struct Forward {
    endpoint: Endpoint,
    /// A plain HTTP provider at the same URL, for the methods that do not depend on the event.
    plain: HttpProvider,
    signer: Option<Signer>,
    key_ttl: Option<Duration>,
    on_unknown: OnUnknown,
}

impl Forward {
    fn request(&self, attempt: &Attempt) -> Result<Request<Bytes>> {
        let Relayed { mut headers, body_base64 } = attempt.json()?;
        let body = BASE64_STANDARD.decode(body_base64)?;
        let key = styles::PLAIN.fit(attempt.key());
        headers.extend(attempt.traceparent().map(|trace| ("traceparent".to_owned(), trace.to_owned())));
        let id =
            headers.entry("webhook-id".to_owned()).or_insert_with(|| standard_webhooks::id(&key)).clone();
        headers.insert("idempotency-key".to_owned(), key);
        let proof =
            self.signer.iter().flat_map(|signer| signer.sign(&id, &body, jiff::Timestamp::now().as_second()));
        headers.extend(proof.map(|(name, value)| (name.to_owned(), value)));

        let mut request = Request::post(self.endpoint.url()).body(Bytes::from(body))?;
        // A broker allows headers that HTTP does not.
        let fit = |(name, value): (String, String)| {
            Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
        };
        request.headers_mut().extend(headers.into_iter().filter_map(fit));
        Ok(request)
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
        match self.endpoint.call(request, attempt.timeout(), MAX_ANSWER, || attempt.holds_lease()).await {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_coding_that_http_knows_is_relayed() {
        let relayed = |coding: &str| {
            let event = Message::new([("content-encoding", coding)], Bytes::new());
            relayed_headers("evt-1", &event).remove("content-encoding")
        };
        assert_eq!([relayed("GZIP"), relayed("utf-8")], [Some("GZIP".to_owned()), None]);
    }
}
