//! Google's BigQuery and Cloud Tasks.

use std::time::Duration;

use serde_json::Value as Json;

use super::style::{KEYED, Quirk, Style, json};
use super::{Call, Meaning, Reply};

pub const BIGQUERY: Style = Style {
    name: "bigquery",
    key: || json("/rows/*/insertId"),
    takes_key: |call| call.ends_with("insertAll"),
    longest: 128,
    key_ttl: Duration::from_mins(1),
    caveat: Some("drops repeated rows only on a best-effort basis"),
    // So that a call that times out can be repeated twice within that minute.
    timeout: Duration::from_secs(15),
    success: Some(rows),
    error,
    ..KEYED
};

pub const CLOUD_TASKS: Style = Style {
    name: "cloud-tasks",
    key: || json("/task/name"),
    longest: 500,
    allows: |byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte),
    key_ttl: Duration::from_hours(1),
    quirk: Some(Quirk::TaskName),
    success: Some(|_, _| None),
    error: |reply| match reply.text("/error/status") {
        "ALREADY_EXISTS" => Some(Meaning::Exists),
        _ => error(reply),
    },
    ..KEYED
};

fn rows(call: &Call<'_>, reply: &Reply<'_>) -> Option<Meaning> {
    let failed = Some(reply.all("/insertErrors/*")).filter(|failed| !failed.is_empty())?;
    let sent: Json = serde_json::from_str(call.body).unwrap_or_default();
    let all = sent["rows"].as_array().map_or(usize::MAX, Vec::len);
    let is_final = |row: &&Json| {
        matches!(
            row["errors"][0]["reason"].as_str(),
            Some("invalid" | "invalidQuery" | "notImplemented" | "parseError" | "row-too-large" | "stopped")
        )
    };
    match failed.iter().all(is_final) {
        true => Meaning::of_batch(failed.len(), all, "rows"),
        false => Meaning::doubtful(&format!("{} of {all} rows may not have been inserted", failed.len())),
    }
}

fn error(reply: &Reply<'_>) -> Option<Meaning> {
    match (reply.text("/error/errors/0/reason"), reply.text("/error/status")) {
        (reason @ ("rateLimitExceeded" | "quotaExceeded"), _) => Meaning::temporary(reason),
        (reason @ ("backendError" | "internalError" | "timeout"), _) | (_, reason @ "CANCELLED") => {
            Meaning::doubtful(reason)
        }
        // These concern one table or queue. An error about the whole project or our token has a reason in its details.
        (reason @ ("accessDenied" | "notImplemented"), _) => Meaning::declined(reason),
        ("", status @ "PERMISSION_DENIED") if !is_of_the_project(reply) => Meaning::declined(status),
        _ => None,
    }
}

fn is_of_the_project(reply: &Reply<'_>) -> bool {
    let reasons = reply.all("/error/details/*/reason");
    reasons.iter().any(|reason| reason.as_str() != Some("IAM_PERMISSION_DENIED"))
}
