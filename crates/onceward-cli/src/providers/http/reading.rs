//! What an answer means: first by the effect's conditions, then by the style, then by its status.

use bytes::Bytes;
use http::{Response, StatusCode};
use onceward::transport::Incomplete;
use onceward::{Attempt, Outcome};
use serde_json::Value as Json;

use super::Http;
use super::link::Answer;
use super::request::Rendered;
use crate::providers::styles::{Meaning, Quirk, Sign};
use crate::template::{is_missing, json};

impl Http {
    pub(super) fn read(&self, answer: &Answer, request: &Rendered, attempt: &Attempt) -> Outcome {
        let Answer { whole, kept } = answer;
        match self.by_conditions(whole, attempt).or_else(|| self.by_style(whole, request.items)) {
            Some(outcome) => outcome.http_response(kept),
            None => Outcome::from_http(&Ok(kept.clone()), request.keyed),
        }
    }

    fn by_conditions(&self, answer: &Response<Bytes>, attempt: &Attempt) -> Option<Outcome> {
        let conditions = self.effect.conditions();
        conditions.iter().flatten().next()?;
        let said = |what: &str| format!("the provider answered {}, {what}", answer.status());
        let needs_body = conditions.iter().flatten().any(|condition| {
            condition.reads("response.body") || condition.names().iter().any(|name| name == "response")
        });
        if needs_body && answer.extensions().get::<Incomplete>().is_some() {
            return Some(Outcome::unknown(said("but the body that decides broke off or is over 1 MiB")));
        }
        let context =
            minijinja::context! { response => json::response(answer), ..self.context(attempt).ok()? };
        let results =
            conditions.map(|condition| condition.map_or(Ok(false), |condition| condition.holds(&context)));
        if let Some(error) =
            results.iter().filter_map(|result| result.as_ref().err()).find(|error| !is_missing(error))
        {
            return Some(Outcome::unknown(said(&format!("which a condition cannot judge: {error}"))));
        }
        // A field may be missing from one kind of answer. But a page of text with a 200, where JSON was
        // expected, may come from a proxy.
        let is_strange = || !answer.body().is_empty() && json::parse(answer.body()).is_err();
        let unreadable = results.iter().any(Result::is_err) && answer.status().is_success() && is_strange();
        match results.map(Result::unwrap_or_default) {
            [true, false, false] if answer.status() == StatusCode::CONFLICT => {
                Some(Outcome::applied().key_seen())
            }
            [true, false, false] => Some(Outcome::applied()),
            [true, ..] => Some(Outcome::unknown(said("for which applied_when and its opposite both hold"))),
            [_, _, true] => Some(Outcome::not_applied(said("for which retry_when holds"))),
            [_, true, _] => Some(Outcome::refused(said("for which refused_when holds"))),
            _ => unreadable.then(|| Outcome::unknown(said("with a body that the conditions cannot read"))),
        }
    }

    fn by_style(&self, answer: &Response<Bytes>, items: usize) -> Option<Outcome> {
        let body = || serde_json::from_slice::<Json>(answer.body()).ok();
        let status = answer.status();
        if status.is_success() {
            return self
                .style
                .quirk
                .filter(|quirk| *quirk == Quirk::RowErrors)
                .and_then(|_| by_rows(body(), items));
        }
        let body = body().unwrap_or_default();
        let shows = |sign: &Sign| match *sign {
            Sign::Json(pointer, code) => {
                body.pointer(pointer).and_then(Json::as_str).and_then(|name| name.rsplit('#').next())
                    == Some(code)
            }
            Sign::XmlCode(code) => {
                String::from_utf8_lossy(answer.body()).contains(&format!("<Code>{code}</Code>"))
            }
            Sign::Header(name, value) => answer.headers().get(name).is_some_and(|given| given == value),
        };
        let (_, meaning) = self.style.errors.iter().find(|(sign, _)| shows(sign))?;
        let said = |what: &str| format!("the provider answered {status}: {what}");
        Some(match meaning {
            Meaning::Exists => Outcome::applied().key_seen(),
            Meaning::InFlight => Outcome::unknown(said("the key is in use")).key_seen(),
            Meaning::Mismatch => Outcome::refused(said("the key was used for another request")).key_seen(),
            Meaning::Throttled => Outcome::not_applied(said("too many requests")),
        })
    }
}

/// BigQuery's `insertErrors`. `None` if every row went in.
fn by_rows(body: Option<Json>, rows: usize) -> Option<Outcome> {
    let Some(body) = body else {
        return Some(Outcome::unknown("the answer does not say which rows went in"));
    };
    let failed = body["insertErrors"].as_array().filter(|failed| !failed.is_empty())?;
    let is_final = |row: &Json| matches!(row["errors"][0]["reason"].as_str(), Some("invalid" | "stopped"));
    let count = format!("{} of {rows} rows", failed.len());
    Some(match failed.iter().all(is_final) {
        false => Outcome::unknown(format_args!("{count} may not have gone in")),
        true if failed.len() >= rows => Outcome::refused(format_args!("{count} were refused")),
        true => Outcome::applied().error(format_args!("{count} were refused")),
    })
}
