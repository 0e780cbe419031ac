//! BigQuery's `insertAll`: a key for each row, and failures reported inside a 200.

use std::time::Duration;

use serde_json::{Value, json};

use super::contract::{FAULT, Style};
use super::{Answer, Request, google};

const LONGEST_INSERT_ID: usize = 128;
const MAX_ROWS: usize = 10_000;

pub struct BigQuery;

impl Style for BigQuery {
    fn key(&self, row: &Request) -> Option<String> {
        row.text_at("/insertId").filter(|id| !id.is_empty()).map(str::to_owned)
    }

    fn retention(&self, _: &Request) -> Option<Duration> {
        Some(Duration::from_mins(1))
    }

    /// The path names the table.
    fn scope(&self, row: &Request) -> String {
        row.path().to_owned()
    }

    fn check(&self, row: &Request, _: Option<&str>) -> Result<(), Answer> {
        flaw(row.json()).map_or(Ok(()), |message| Err(self.error(400, &message)))
    }

    fn acted(&self, _: &Request, _: u64) -> Answer {
        Answer::empty(200)
    }

    fn split(&self, request: &Request) -> Result<Vec<Request>, Answer> {
        let rows = request.json()["rows"].as_array().map_or(&[][..], Vec::as_slice);
        if !(1..=MAX_ROWS).contains(&rows.len()) {
            return Err(self.error(400, &format!("rows must be a list of 1 to {MAX_ROWS} rows")));
        }
        // One bad row stops the good ones, unless the caller has asked otherwise.
        if request.json()["skipInvalidRows"] != true && rows.iter().any(|row| flaw(row).is_some()) {
            let errors = rows.iter().enumerate().map(|(index, row)| match flaw(row) {
                Some(message) => row_error(index, "invalid", &message),
                None => row_error(index, "stopped", "another row is invalid"),
            });
            return Err(response(errors.collect()));
        }
        Ok(rows.iter().map(|row| request.item(row.clone())).collect())
    }

    fn join(&self, _: &Request, answers: Vec<Answer>) -> Answer {
        let failures = answers.iter().enumerate().filter(|(_, answer)| !answer.is_success());
        let errors = failures.map(|(index, answer)| {
            let error = &answer.to_json()["error"];
            let reason = if error["code"] == 400 { "invalid" } else { "backendError" };
            row_error(index, reason, error["message"].as_str().unwrap_or_default())
        });
        response(errors.collect())
    }

    fn coded(&self, status: u16, code: &str) -> Answer {
        Answer::json(
            status,
            match status {
                ..300 => json!({ "insertErrors": [row_error(0, code, FAULT)] }),
                _ => json!({ "error": { "code": status, "message": FAULT, "errors": [{ "reason": code }] } }),
            },
        )
    }

    fn error(&self, status: u16, message: &str) -> Answer {
        google::error(status, message)
    }
}

fn flaw(row: &Value) -> Option<String> {
    if !row["json"].is_object() {
        return Some("a row must have an object named json".to_owned());
    }
    let is_too_long = row["insertId"].as_str()?.chars().count() > LONGEST_INSERT_ID;
    is_too_long.then(|| format!("insertId is over {LONGEST_INSERT_ID} characters"))
}

fn row_error(index: usize, reason: &str, message: &str) -> Value {
    json!({ "index": index, "errors": [{ "reason": reason, "message": message }] })
}

fn response(errors: Vec<Value>) -> Answer {
    let mut body = json!({ "kind": "bigquery#tableDataInsertAllResponse" });
    if !errors.is_empty() {
        body["insertErrors"] = errors.into();
    }
    Answer::json(200, body)
}
