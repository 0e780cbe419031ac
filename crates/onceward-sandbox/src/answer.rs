//! An HTTP answer that can be saved and given again.

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderName, HeaderValue, Response, StatusCode};
use http_body_util::Full;
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Answer {
    status: StatusCode,
    headers: Vec<(HeaderName, HeaderValue)>,
    body: Bytes,
}

impl Answer {
    pub fn empty(status: u16) -> Self {
        Self {
            status: StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
            headers: Vec::new(),
            body: Bytes::new(),
        }
    }

    pub fn new(status: u16, media_type: &'static str, body: String) -> Self {
        Self {
            headers: vec![(CONTENT_TYPE, HeaderValue::from_static(media_type))],
            body: body.into(),
            ..Self::empty(status)
        }
    }

    pub fn json(status: u16, body: impl Serialize) -> Self {
        match serde_json::to_string(&body) {
            Ok(body) => Self::new(status, "application/json", body),
            Err(error) => Self::problem(500, &error.to_string()),
        }
    }

    /// An RFC 9457 problem.
    pub fn problem(status: u16, detail: &str) -> Self {
        let title = StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
        let body = json!({ "title": title.unwrap_or("Error"), "status": status, "detail": detail });
        Self::new(status, "application/problem+json", body.to_string())
    }

    /// Adds a header, if there is a value and a header can hold it. `name` is in lower case.
    pub fn with_header<'a>(mut self, name: &'static str, value: impl Into<Option<&'a str>>) -> Self {
        if let Some(Ok(value)) = value.into().map(HeaderValue::from_str) {
            self.headers.push((HeaderName::from_static(name), value));
        }
        self
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub fn is_success(&self) -> bool {
        self.status.is_success()
    }

    /// The body, or null if it is not JSON.
    pub fn to_json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn into_response(self) -> Response<Full<Bytes>> {
        let mut response = Response::new(Full::new(self.body));
        *response.status_mut() = self.status;
        response.headers_mut().extend(self.headers);
        response
    }
}

/// Runs work that grows with the journal off the runtime's threads, so that it delays no other call.
pub async fn off_runtime(work: impl FnOnce() -> Answer + Send + 'static) -> Answer {
    let answer = tokio::task::spawn_blocking(work).await;
    answer.unwrap_or_else(|error| Answer::problem(500, &error.to_string()))
}
