//! The error format that Google's APIs share.

use serde_json::json;

use super::Answer;

pub fn error(status: u16, message: &str) -> Answer {
    let name = match status {
        400 => "INVALID_ARGUMENT",
        401 => "UNAUTHENTICATED",
        403 => "PERMISSION_DENIED",
        404 => "NOT_FOUND",
        409 => "ABORTED",
        429 => "RESOURCE_EXHAUSTED",
        500 => "INTERNAL",
        503 => "UNAVAILABLE",
        504 => "DEADLINE_EXCEEDED",
        _ => "UNKNOWN",
    };
    named_error(status, name, message)
}

pub fn named_error(status: u16, name: &str, message: &str) -> Answer {
    let error = json!({ "code": status, "status": name, "message": message });
    Answer::json(status, json!({ "error": error }))
}
