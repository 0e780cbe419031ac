//! HTTP as a provider: what each phase and status means for an effect.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use http::{Method, Request, Response, StatusCode};
use onceward_util::headers::is_secret;
use serde::Serialize;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::provider::{Attempt, Provider};
use crate::model::effect::{Finding, Outcome};
use crate::model::{digest, status};
use crate::transport::{Endpoint, Failure};

/// The most of an answer's body that is read and kept.
const MAX_BODY: usize = 64 * 1024;
/// Few services take a longer key.
const MAX_KEY: usize = 255;
const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");
const TRACESTATE: HeaderName = HeaderName::from_static("tracestate");
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// Posts each effect's payload to one URL, as JSON.
///
/// If the URL or a header changes while an effect is in doubt, the effect becomes unknown: another address
/// or account may not know its key.
#[derive(Clone, Debug)]
#[must_use]
pub struct HttpProvider {
    endpoint: Endpoint,
    headers: HeaderMap,
    key: Option<(HeaderName, Duration)>,
}

impl HttpProvider {
    /// A provider for a service that takes no keys, until [`keyed`](Self::keyed) says otherwise.
    pub fn new(endpoint: Endpoint) -> Self {
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        Self { endpoint, headers, key: None }
    }

    /// The service takes a key in `header`, and remembers it for `ttl`. A key of over 255 bytes is sent as its SHA-256,
    /// in hexadecimal.
    pub fn keyed(self, header: HeaderName, ttl: Duration) -> Self {
        Self { key: Some((header, ttl)), ..self }
    }

    /// Adds a header to every request. It is never stored or logged, so it may be a credential.
    pub fn header(mut self, name: HeaderName, mut value: HeaderValue) -> Self {
        value.set_sensitive(true);
        self.headers.insert(name, value);
        self
    }

    /// The URL's host and path. This is stored, so it is a digest: a path may hold a token.
    fn address(&self) -> digest::Digest {
        let url = self.endpoint.url();
        let host = url.authority().map_or("", |host| host.as_str());
        digest::Digest::of("address", &[host.as_bytes(), url.path().as_bytes()])
    }

    /// A 4-byte digest of the headers and query, which may hold credentials. That is enough to detect a change, and too
    /// short to reveal them.
    fn account(&self) -> [u8; 4] {
        let mut parts =
            Vec::from_iter(self.headers.iter().map(|(name, value)| [name.as_ref(), value.as_bytes()]));
        parts.sort_unstable();
        parts.push([b"?", self.endpoint.url().query().unwrap_or_default().as_bytes()]);
        let [.., a, b, c, d] = digest::Digest::of("account", parts.as_flattened()).0;
        [a, b, c, d]
    }

    /// The address followed by the account. Release 0.1 stored only the address.
    fn destination(&self) -> Vec<u8> {
        [&self.address().0[..], &self.account()].concat()
    }

    fn request(&self, method: Method, body: Bytes) -> Request<Bytes> {
        let mut request = Request::new(body);
        *request.method_mut() = method;
        *request.uri_mut() = self.endpoint.url().clone();
        *request.headers_mut() = self.headers.clone();
        request
    }
}

impl Provider for HttpProvider {
    fn prepare(&self, _: &Attempt) -> Result<Vec<u8>, String> {
        Ok(self.destination())
    }

    fn readdress(&self, attempt: &Attempt) -> Option<Vec<u8>> {
        Some(self.destination()).filter(|destination| destination != attempt.prepared())
    }

    async fn send(&self, attempt: &Attempt) -> Outcome {
        let first = attempt.prepared();
        if attempt.in_doubt() && (first.is_empty() || !self.destination().starts_with(first)) {
            return Outcome::refused(
                "not sent again: the URL or a header has changed, so the provider may not know the key",
            );
        }
        let mut request = self.request(Method::POST, attempt.payload().to_owned().into());
        for (name, value) in [(TRACEPARENT, attempt.traceparent()), (TRACESTATE, attempt.tracestate())] {
            request.headers_mut().extend(value.and_then(|value| Some((name, value.parse().ok()?))));
        }
        if let Some((header, _)) = &self.key {
            let key = attempt.key();
            let key = if key.len() <= MAX_KEY { key.to_owned() } else { hex::encode(Sha256::digest(key)) };
            let Ok(key) = key.parse() else {
                return Outcome::refused("the key does not fit in a header");
            };
            request.headers_mut().insert(header, key);
        }
        let result = self.endpoint.call(request, attempt.timeout(), MAX_BODY, || attempt.holds_lease()).await;
        Outcome::from_http(&result, self.key.is_some())
    }

    fn key_ttl(&self) -> Option<Duration> {
        self.key.as_ref().map(|(_, ttl)| *ttl)
    }

    async fn probe(&self) -> bool {
        let answer =
            self.endpoint.call(self.request(Method::HEAD, Bytes::new()), PROBE_TIMEOUT, 0, || true).await;
        answer.is_ok_and(|answer| {
            !answer.status().is_server_error() || answer.status() == StatusCode::NOT_IMPLEMENTED
        })
    }
}

impl Outcome {
    /// What the result of [`Endpoint::call`] means, with the answer kept as the response.
    ///
    /// | Outcome | When |
    /// |---|---|
    /// | applied | 2xx |
    /// | partial | 207 |
    /// | not applied | never sent; 401, 403, 408, 425, 429; 503 with `Retry-After`; `Onceward-Release: true` |
    /// | declined (`refused`) | other 4xx, 307, 308 |
    /// | unknown | no answer after sending; other 5xx and 3xx; 409 if the request was `keyed`, as it may mean "key in use" |
    pub fn from_http(result: &Result<Response<Bytes>, Failure>, keyed: bool) -> Self {
        let answer = match result {
            Ok(answer) => answer,
            Err(failure) if failure.may_have_been_sent() => return Self::unknown(failure),
            Err(failure) => return Self::not_applied(failure),
        };
        let (code, headers) = (answer.status(), answer.headers());
        let why = format_args!("the provider answered {code}");
        let outcome = match code.as_u16() {
            _ if status::NotRun::USUAL.includes(code, headers) => Self::not_applied(why),
            207 => Self::partial(format_args!("{why}, so some of it may have failed")),
            200..=299 => Self::applied(),
            409 if keyed => Self::unknown(why).key_seen(),
            307 | 308 | 400..=499 => Self::refused(why),
            _ => Self::unknown(why),
        };
        outcome.http_response(answer)
    }

    /// Keeps `answer` as the response, `{status, headers, body}`, without headers that may hold secrets. Also takes its
    /// `Retry-After`. An answer with `Idempotent-Replayed: true` is [`replayed`](Self::replayed), and no later send
    /// under its key can get a different answer.
    pub fn http_response(mut self, answer: &Response<Bytes>) -> Self {
        #[derive(Serialize)]
        struct Kept<'a, Body> {
            status: u16,
            headers: BTreeMap<&'a str, &'a str>,
            body: Body,
        }

        self.retry_after = status::retry_after(answer.headers(), SystemTime::now());
        if status::flag(answer.headers(), "idempotent-replayed") == Some(true) {
            self = self.replayed().key_spent();
        }
        let shown = answer.headers().iter().filter(|(name, _)| !is_secret(name.as_str()));
        let headers = shown.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?))).collect();
        let status = answer.status().as_u16();
        match serde_json::from_slice::<&RawValue>(answer.body()) {
            Ok(body) => self.response(&Kept { status, headers, body }),
            Err(_) => self.response(&Kept { status, headers, body: String::from_utf8_lossy(answer.body()) }),
        }
    }
}

impl Finding {
    /// Keeps `answer` as the response, as [`Outcome::http_response`] does.
    pub fn http_response(self, answer: &Response<Bytes>) -> Self {
        Self(self.0.http_response(answer))
    }
}
