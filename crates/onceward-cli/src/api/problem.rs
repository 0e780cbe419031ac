//! Errors of the admin API and the intake, as RFC 9457 problems, and the inputs that cause them.

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::response::{IntoResponse, Response};
use http::request::Parts;
use http::{StatusCode, header};
use http_body_util::BodyExt;
use onceward::ErrorKind;
use serde::de::DeserializeOwned;

use crate::template::number;
use crate::text;

#[derive(Debug)]
pub struct Problem {
    status: StatusCode,
    code: &'static str,
    detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, detail: impl ToString) -> Self {
        Self { status, code, detail: detail.to_string() }
    }

    pub fn invalid(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "request_invalid", detail)
    }

    pub fn not_found(detail: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", detail)
    }

    pub fn too_large(limit: usize) -> Self {
        Self::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "request_too_large",
            format!("The body is over the limit of {limit} bytes."),
        )
    }

    pub fn overloaded(why: &str) -> Self {
        let detail = format!("{why} Nothing was done, so it is safe to retry.");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "overloaded", detail)
    }

    /// The cause goes to the log: it may name hosts that are no business of the sender's.
    pub fn unavailable(error: onceward::Error) -> Self {
        tracing::warn!(%error, "the database is unavailable");
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "store_unavailable",
            "The database is unavailable. It is safe to retry.",
        )
    }
}

impl From<onceward::Error> for Problem {
    fn from(error: onceward::Error) -> Self {
        match error.kind() {
            ErrorKind::Invalid => Self::invalid(error),
            ErrorKind::NotFound => Self::not_found(error),
            ErrorKind::Refused => Self::new(StatusCode::CONFLICT, "refused", error),
            ErrorKind::Unavailable => Self::unavailable(error),
            _ => Self::new(StatusCode::INTERNAL_SERVER_ERROR, "store_failed", error),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, code, detail } = self;
        let body = serde_json::json!({
            "title": status.canonical_reason(), "status": status.as_u16(), "code": code, "detail": detail,
        });
        let retry_after = (status == StatusCode::SERVICE_UNAVAILABLE).then_some([(header::RETRY_AFTER, "1")]);
        let challenge = (code == "token_invalid").then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (
            status,
            retry_after,
            challenge,
            [(header::CONTENT_TYPE, "application/problem+json")],
            body.to_string(),
        )
            .into_response()
    }
}

/// A JSON body, whatever its `Content-Type` says.
#[derive(Debug)]
pub struct Input<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Input<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        // It has been read already, within its limits, by `body::buffer`.
        let body = request.into_body().collect().await.map_err(Problem::invalid)?.to_bytes();
        let json = text::decode(&body)
            .map_err(|error| Problem::invalid(format!("The body cannot be read: {error}")))?;
        serde_json::from_str(&json)
            .map(Self)
            .map_err(|error| Problem::invalid(format!("The body is not as expected: {error}")))
    }
}

/// A query string.
#[derive(Debug)]
pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|error| Problem::invalid(error.body_text()))
    }
}

/// An id given as a string or as a number, which is never rounded.
#[derive(Debug, serde::Deserialize)]
#[serde(try_from = "Box<serde_json::value::RawValue>")]
pub struct Id(pub String);

impl TryFrom<Box<serde_json::value::RawValue>> for Id {
    type Error = &'static str;

    fn try_from(json: Box<serde_json::value::RawValue>) -> Result<Self, Self::Error> {
        match json.get().as_bytes()[0] {
            b'-' | b'0'..=b'9' => Ok(Self(number::as_id(json.get().to_owned()))),
            _ => serde_json::from_str(json.get()).map(Self).map_err(|_| "an id must be a string or a number"),
        }
    }
}
