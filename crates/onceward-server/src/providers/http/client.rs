//! The client for one HTTP provider. At each call it adds the URL, variables and credentials to a stored request.

use anyhow::{Context, Result};
use bytes::Bytes;
use http::header::{HOST, USER_AGENT};
use http::uri::PathAndQuery;
use http::{HeaderName, HeaderValue, Request, Response, StatusCode};
use onceward::Attempt;
use onceward::transport::{Endpoint, Failure};
use percent_encoding::utf8_percent_encode;
use sha2::{Digest, Sha256};
use tokio::time::{Instant, timeout_at};

use super::rendered::Rendered;
use crate::config::providers::{Encoding, PROBE_TIMEOUT, Provider};
use crate::config::values::{self, Secret};
use crate::providers::auth::Auth;
use crate::providers::secrets::Variables;
use crate::redaction::redacted;
use crate::styles::Quirk;
use crate::template::{NEVER_IN_A_URL, html_escaped, json_escaped, url_escaped};
use crate::traces;

/// The most of an answer's body that is read.
const MAX_BODY: usize = 1024 * 1024;
/// A part of the provider's URL that is this long is taken for a token.
const SHORTEST_URL_TOKEN: usize = 20;

pub struct Client {
    endpoint: Endpoint,
    auth: Auth,
    probe: Option<PathAndQuery>,
    /// A digest of the provider's address. Version 1 compares it too, so what goes into it cannot change.
    pub(super) key_holder: String,
    /// A digest of the credentials and the URL's query, which may identify the account. It is never stored whole.
    pub(super) identity: [u8; 32],
}

pub struct Answer {
    /// The answer as received, which decides the outcome.
    pub whole: Response<Bytes>,
    /// The answer with echoed secrets redacted, which is stored.
    pub kept: Response<Bytes>,
}

impl Client {
    pub fn new(provider: &Provider) -> Result<Self> {
        let ca_file = provider.ca_file.as_deref();
        let endpoint =
            values::endpoint(provider.url.expose(), ca_file, provider.idle_timeout).context("url")?;
        let auth = Auth::new(provider.auth.as_ref(), ca_file).context("auth")?;
        let probe = provider.circuit.probe.as_ref().map(|path| {
            let path =
                path.expose().parse::<PathAndQuery>().ok().filter(|path| path.as_str().starts_with('/'));
            path.context("circuit.probe must be a path such as \"/health\"")
        });
        let mut holder = Sha256::new_with_prefix(endpoint.url().authority().map_or("", |host| host.as_str()));
        holder.update(endpoint.url().path());
        if provider.style().quirk == Some(Quirk::KeyPerCredential) {
            auth.secrets().iter().for_each(|secret| holder.update(secret.expose()));
            Variables::of(provider, provider.headers.values())
                .values()
                .for_each(|value| holder.update(value));
        }
        let identity =
            Sha256::new_with_prefix(auth.identity()).chain_update(endpoint.url().query().unwrap_or_default());
        Ok(Self {
            identity: identity.finalize().into(),
            probe: probe.transpose()?,
            key_holder: hex::encode(&holder.finalize()[..8]),
            endpoint,
            auth,
        })
    }

    pub(super) fn under_base(&self, path: &str) -> String {
        match (self.endpoint.url().path(), path) {
            (base, "") => base.to_owned(),
            (base, path) => format!("{}/{}", base.trim_end_matches('/'), path.trim_start_matches('/')),
        }
    }

    /// Makes one call. The attempt's timeout covers both the call and fetching an access token.
    pub(super) async fn call(
        &self,
        rendered: &Rendered,
        variables: &Variables,
        in_headers: &[Secret],
        attempt: &Attempt,
        may_send: impl Fn() -> bool + Sync,
    ) -> Result<Answer, Failure> {
        let deadline = Instant::now() + attempt.timeout();
        let not_sent = |error: anyhow::Error| Failure::not_sent(format!("not sent: {error:#}"));
        let mut request = self.request(rendered, variables).map_err(not_sent)?;
        if !request.headers().contains_key("traceparent") {
            let headers = traces::headers(attempt);
            request.headers_mut().extend(
                headers.filter_map(|(name, value)| {
                    Some((HeaderName::from_static(name), value.try_into().ok()?))
                }),
            );
        }
        let signed = timeout_at(deadline, self.auth.sign(&mut request, attempt.key())).await;
        let token = signed.context("timed out while getting an access token").flatten().map_err(not_sent)?;

        let time_left = deadline.saturating_duration_since(Instant::now());
        let whole = self.endpoint.call(request, time_left, MAX_BODY, may_send).await?;
        if let Some(token) = token.as_ref().filter(|_| whole.status() == StatusCode::UNAUTHORIZED) {
            self.auth.forget(token);
        }
        let url = self.endpoint.url().path_and_query().map_or("", PathAndQuery::as_str);
        let in_url = url.split(['/', '?', '&', '=']).filter(|part| part.len() >= SHORTEST_URL_TOKEN);
        let credentials =
            self.auth.secrets().iter().chain(&token).chain(in_headers).map(|secret| secret.expose());
        let kept = without(&whole, &Vec::from_iter(credentials.chain(variables.values()).chain(in_url)));
        Ok(Answer { whole, kept })
    }

    fn request(&self, rendered: &Rendered, variables: &Variables) -> Result<Request<Bytes>> {
        let url = self.endpoint.url();
        // In the path a variable may be several segments, as the rest of the template may.
        let path =
            variables.fill(&rendered.path, |value| utf8_percent_encode(value, NEVER_IN_A_URL).to_string())?;
        let mut target = self.under_base(&path);
        for query in [url.query().unwrap_or_default(), &variables.fill(&rendered.query, url_escaped)?] {
            if !query.is_empty() {
                target = format!("{target}{}{query}", if target.contains('?') { '&' } else { '?' });
            }
        }
        let escape = match rendered.encoding {
            Encoding::Json => json_escaped,
            Encoding::Form | Encoding::AwsQuery => url_escaped,
            Encoding::Xml => html_escaped,
            Encoding::Text => str::to_owned,
        };
        let mut uri = url.clone().into_parts();
        uri.path_and_query = Some(target.parse().context("path")?);
        let mut request = Request::builder()
            .method(rendered.method.as_str())
            .uri(uri)
            .header(HOST, url.authority().map_or("", |host| host.as_str()))
            .header(USER_AGENT, "onceward")
            .body(Bytes::from(variables.fill(&rendered.body, escape)?))?;
        for (name, value) in &rendered.headers {
            let value = HeaderValue::try_from(variables.fill(value, str::to_owned)?);
            let value = value.with_context(|| format!("headers.{name}"))?;
            request.headers_mut().insert(HeaderName::try_from(name)?, value);
        }
        Ok(request)
    }

    /// Whether the provider is up. The probe sends no credentials and avoids the URL's own path, where even a GET may
    /// have an effect.
    pub(super) async fn probe(&self) -> bool {
        let request = self.probe.clone().map_or_else(|| Request::head("/"), Request::get);
        let Ok(request) = request.body(Bytes::new()) else { return false };
        let Ok(answer) = self.endpoint.call(request, PROBE_TIMEOUT, 0, || true).await else { return false };
        match self.probe {
            Some(_) => answer.status().is_success(),
            None => !answer.status().is_server_error() || answer.status() == StatusCode::NOT_IMPLEMENTED,
        }
    }
}

fn without(answer: &Response<Bytes>, secrets: &[&str]) -> Response<Bytes> {
    if secrets.is_empty() {
        return answer.clone();
    }
    let clean = |bytes: &[u8]| redacted(&String::from_utf8_lossy(bytes), secrets.iter().copied());
    let mut kept = answer.clone().map(|body| Bytes::from(clean(&body)));
    for value in kept.headers_mut().values_mut() {
        *value = clean(value.as_bytes()).try_into().unwrap_or(HeaderValue::from_static(""));
    }
    kept
}
