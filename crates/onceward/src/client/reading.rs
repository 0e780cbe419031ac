//! What one try says about a call, and whether another try is worth making.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::Response;
use onceward_util::json;

use crate::model::status;
use crate::transport::{Failure, Incomplete};

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Meaning {
    Done,
    MaybeDone,
    /// This try did nothing.
    NotRun,
    /// The key's saved answer is a 4xx, which shows that no try took effect.
    SavedClientError,
}

pub(super) struct Reading {
    pub meaning: Meaning,
    /// The least wait before another try, if another try could end differently.
    pub try_again: Option<Duration>,
    pub reason: String,
}

pub(super) fn read(result: &Result<Response<Bytes>, Failure>, max_response: usize) -> Reading {
    let answer = match result {
        Ok(answer) => answer,
        Err(failure) => {
            let meaning = if failure.may_have_been_sent() { Meaning::MaybeDone } else { Meaning::NotRun };
            return Reading { meaning, try_again: Some(Duration::ZERO), reason: failure.to_string() };
        }
    };
    let (code, headers) = (answer.status(), answer.headers());
    let retry_after = status::retry_after(headers, SystemTime::now());
    let replayed = status::flag(headers, "idempotent-replayed") == Some(true);
    let problem = json::at_pointer(answer.body(), "/code").and_then(json::scalar_text);
    let broke_off = answer.extensions().get::<Incomplete>().is_some() && answer.body().len() < max_response;

    let (meaning, worth_retrying) = match (code.as_u16(), problem.as_deref()) {
        (401 | 403, _) => (Meaning::NotRun, false),
        _ if status::NotRun::USUAL.includes(code, headers) => (Meaning::NotRun, true),
        (202, Some("in_flight")) => (Meaning::MaybeDone, true),
        (200..=299, _) => (Meaning::Done, broke_off),
        (400..=499, _) if replayed => (Meaning::SavedClientError, false),
        (409, Some("already_done")) => (Meaning::Done, false),
        (409, Some("credential_changed")) => (Meaning::MaybeDone, false),
        // Most APIs answer 409 while the key is in use, and that looks the same as a 409 that is final.
        (409, _) => (Meaning::MaybeDone, true),
        (400..=499, _) => (Meaning::NotRun, false),
        (_, Some("outcome_unknown")) => (Meaning::MaybeDone, retry_after.is_some()),
        (500.., _) => (Meaning::MaybeDone, !replayed),
        // This includes redirects, because a handler may redirect after it has acted.
        _ => (Meaning::MaybeDone, false),
    };
    let try_again = status::flag(headers, "stripe-should-retry").unwrap_or(worth_retrying);
    let reason =
        format!("the server answered {code}{}", if broke_off { ", but its answer broke off" } else { "" });
    Reading { meaning, try_again: try_again.then(|| retry_after.unwrap_or_default()), reason }
}

#[cfg(test)]
mod tests {
    use super::Meaning::{Done, MaybeDone, NotRun, SavedClientError};
    use super::*;

    #[test]
    fn reads_answers() {
        let replayed = ("idempotent-replayed", "true");
        let none = ("x", "");
        for (status, (name, value), code, meaning, wait) in [
            (201, none, "", Done, None),
            (202, ("retry-after", "1"), "in_flight", MaybeDone, Some(1)),
            (303, none, "", MaybeDone, None),
            (307, none, "", MaybeDone, None),
            (400, none, "", NotRun, None),
            (400, replayed, "", SavedClientError, None),
            (401, none, "", NotRun, None),
            (409, ("retry-after", "2"), "in_flight", MaybeDone, Some(2)),
            (409, ("onceward-release", "true"), "resource_locked", NotRun, Some(0)),
            (409, none, "already_done", Done, None),
            (409, none, "credential_changed", MaybeDone, None),
            (429, ("retry-after", "7"), "", NotRun, Some(7)),
            (429, ("stripe-should-retry", "false"), "", NotRun, None),
            (400, ("stripe-should-retry", "true"), "", NotRun, Some(0)),
            (500, none, "", MaybeDone, Some(0)),
            (500, replayed, "", MaybeDone, None),
            (502, none, "outcome_unknown", MaybeDone, None),
            (503, none, "", MaybeDone, Some(0)),
            (503, ("retry-after", "1"), "", NotRun, Some(1)),
        ] {
            let body = Bytes::from(format!(r#"{{"code":"{code}"}}"#));
            let reading =
                read(&Ok(Response::builder().status(status).header(name, value).body(body).unwrap()), 100);
            let expected = (meaning, wait.map(Duration::from_secs));
            assert_eq!((reading.meaning, reading.try_again), expected, "{status} {name} {code}");
        }
    }
}
