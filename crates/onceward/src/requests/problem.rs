//! The answers that Onceward gives in place of the upstream's.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, Response, StatusCode};

use super::code::Code;
use super::style::Style;
use crate::model::status::RELEASE;
use crate::transport::Body;

/// An RFC 9457 problem with a `code`.
///
/// A service under the layer, such as a proxy, answers with a problem to say that it could not reach its own upstream
/// or does not know what happened there. The layer acts on that, and gives the problem in its route's [`Style`].
#[derive(Clone, Debug)]
pub struct Problem {
    pub(super) code: Code,
    pub(super) detail: String,
    retry_after: Option<Duration>,
}

impl Problem {
    /// 503: nothing was sent, so the key is released.
    pub fn upstream_unreachable(detail: impl fmt::Display) -> Self {
        Self::new(Code::UpstreamUnreachable, detail)
    }

    /// 502: the request may have run, so the key becomes unknown.
    pub fn outcome_unknown(detail: impl fmt::Display) -> Self {
        Self::new(Code::OutcomeUnknown, detail)
    }

    /// The problem as `application/problem+json`.
    pub fn into_response(self) -> Response<Body> {
        let mut response = self.render(Style::Ietf);
        response.extensions_mut().insert(self);
        response
    }

    pub(super) fn new(code: Code, detail: impl fmt::Display) -> Self {
        let passing = code.is_not_run() || matches!(code, Code::InFlight | Code::Accepted);
        Self { code, detail: detail.to_string(), retry_after: passing.then_some(Duration::ZERO) }
    }

    pub(super) fn retry_after(self, retry_after: Option<Duration>) -> Self {
        Self { retry_after, ..self }
    }

    pub(super) fn caller_missing(what: impl fmt::Display) -> Self {
        Self::new(Code::CallerMissing, format_args!("A request with a key needs {what}."))
    }

    pub(super) fn overloaded() -> Self {
        Self::new(Code::Overloaded, "The request was not run. Retry it with the same key.")
    }

    /// The cause is logged and not returned, because it may name hosts that the client must not see.
    pub(super) fn store_unavailable(error: crate::Error) -> Self {
        tracing::warn!(%error, "the key store is unavailable");
        Self::new(Code::StoreUnavailable, "The request was not run. Retry it with the same key.")
    }

    pub(super) fn render(&self, style: Style) -> Response<Body> {
        let contract = style.contract();
        let (status, name, title) = self.code.describe();
        let special = contract.errors.iter().find(|(codes, ..)| codes.contains(&self.code));
        let (status, template) =
            special.map_or((status, contract.any_error), |(_, status, body)| (*status, *body));
        let detail = match contract.media_type {
            "text/xml" => self.detail.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
            _ => serde_json::Value::from(&*self.detail).to_string(),
        };
        // The detail goes in last, because it may quote the client.
        let body = template.replace("$status", &status.to_string()).replace("$code", name);
        let body = body
            .replace("$CODE", &name.to_ascii_uppercase())
            .replace("$title", title)
            .replace("$detail", &detail);

        let mut response = Response::new(Body::from(Bytes::from(body)));
        *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(contract.media_type));
        if let Some(wait) = self.retry_after {
            headers.insert(RETRY_AFTER, (wait.as_secs() + 1).into());
        }
        if self.code == Code::TokenInvalid {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static(r#"Bearer error="invalid_token""#));
        }
        if self.code.is_not_run() {
            headers.insert(RELEASE, HeaderValue::from_static("true"));
        }
        if let Some(name) = contract.retry_header {
            headers.insert(
                name,
                HeaderValue::from_static(if self.retry_after.is_some() { "true" } else { "false" }),
            );
        }
        response
    }
}
