//! Errors of the admin API and the intake, as RFC 9457 problems.

use axum::response::{IntoResponse, Response};
use http::{StatusCode, header};
use onceward::ErrorKind;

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

    pub fn refused(detail: impl ToString) -> Self {
        Self::new(StatusCode::CONFLICT, "refused", detail)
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

    /// The cause goes only to the log, because it may name internal hosts.
    pub fn unavailable(error: impl std::fmt::Display) -> Self {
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
            ErrorKind::Refused => Self::refused(error),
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
