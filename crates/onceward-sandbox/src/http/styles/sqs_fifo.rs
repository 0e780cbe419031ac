//! Amazon SQS FIFO queues, in the JSON protocol: a repeat is accepted and not delivered.

use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::contract::{FAULT, Style, only, uuid};
use super::{Answer, Request};

const SEND: &str = "AmazonSQS.SendMessage";
const SEND_BATCH: &str = "AmazonSQS.SendMessageBatch";
const LONGEST_ID: usize = 128;
const LARGEST_BATCH: usize = 10;

pub struct SqsFifo;

impl Style for SqsFifo {
    /// Every queue here has content-based deduplication switched on.
    fn key(&self, message: &Request) -> Option<String> {
        let explicit = message.text_at("/MessageDeduplicationId").map(str::to_owned);
        explicit.or_else(|| Some(hex::encode(Sha256::digest(message.text_at("/MessageBody")?))))
    }

    fn retention(&self, _: &Request) -> Option<Duration> {
        Some(Duration::from_mins(5))
    }

    fn scope(&self, message: &Request) -> String {
        message.text_at("/QueueUrl").unwrap_or_default().to_owned()
    }

    fn check(&self, message: &Request, key: Option<&str>) -> Result<(), Answer> {
        for name in ["QueueUrl", "MessageBody", "MessageGroupId"] {
            if message.json()[name].as_str().is_none_or(str::is_empty) {
                return Err(coded_error(400, "MissingParameter", &format!("{name} must be a string")));
            }
        }
        let key = key.unwrap_or_default();
        if (1..=LONGEST_ID).contains(&key.len()) && key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Ok(());
        }
        let rule = format!("1 to {LONGEST_ID} ASCII letters, digits and punctuation marks");
        Err(self.error(400, &format!("MessageDeduplicationId must be {rule}")))
    }

    fn acted(&self, _: &Request, serial: u64) -> Answer {
        amz_json(200, &json!({ "MessageId": uuid(serial), "SequenceNumber": format!("{serial:020}") }))
    }

    fn split(&self, request: &Request) -> Result<Vec<Request>, Answer> {
        match request.header("x-amz-target").as_deref() {
            Some(SEND) => Ok(vec![request.clone()]),
            Some(SEND_BATCH) => split_batch(request),
            _ => {
                let message = format!("X-Amz-Target must be {SEND} or {SEND_BATCH}");
                Err(coded_error(400, "InvalidAction", &message))
            }
        }
    }

    fn join(&self, request: &Request, answers: Vec<Answer>) -> Answer {
        if request.header("x-amz-target").as_deref() != Some(SEND_BATCH) {
            return only(answers);
        }
        let (mut successful, mut failed) = (Vec::new(), Vec::new());
        for (entry, answer) in entries(request).iter().zip(answers) {
            let mut result = answer.to_json();
            if answer.is_success() {
                result["Id"] = entry["Id"].clone();
                successful.push(result);
            } else {
                let code = result["__type"].as_str().and_then(|name| name.rsplit('#').next());
                failed.push(json!({
                    "Id": entry["Id"],
                    "Code": code,
                    "Message": result["message"],
                    "SenderFault": code != Some("InternalFailure"),
                }));
            }
        }
        amz_json(200, &json!({ "Successful": successful, "Failed": failed }))
    }

    fn coded(&self, status: u16, code: &str) -> Answer {
        coded_error(status, code, FAULT)
    }

    fn error(&self, status: u16, message: &str) -> Answer {
        let code = match status {
            401 | 403 => "AccessDeniedException",
            429 => "RequestThrottled",
            500.. => "InternalFailure",
            _ => "InvalidParameterValue",
        };
        coded_error(status, code, message)
    }
}

fn entries(batch: &Request) -> &[Value] {
    batch.json()["Entries"].as_array().map_or(&[], Vec::as_slice)
}

/// Gives each entry its batch's queue, which makes it a whole `SendMessage`.
fn split_batch(batch: &Request) -> Result<Vec<Request>, Answer> {
    let entries = entries(batch);
    if entries.is_empty() {
        return Err(coded_error(400, "EmptyBatchRequest", "Entries must have a message"));
    }
    if entries.len() > LARGEST_BATCH {
        let message = format!("Entries may have at most {LARGEST_BATCH} messages");
        return Err(coded_error(400, "TooManyEntriesInBatchRequest", &message));
    }
    let messages = entries.iter().enumerate().map(|(index, entry)| {
        if !entry["Id"].is_string() {
            return Err(coded_error(400, "InvalidBatchEntryId", "every entry must have an Id"));
        }
        if entries[..index].iter().any(|earlier| earlier["Id"] == entry["Id"]) {
            return Err(coded_error(400, "BatchEntryIdsNotDistinct", "two entries share an Id"));
        }
        let mut message = entry.clone();
        message["QueueUrl"] = batch.json()["QueueUrl"].clone();
        Ok(batch.item(message))
    });
    messages.collect()
}

fn coded_error(status: u16, code: &str, message: &str) -> Answer {
    amz_json(status, &json!({ "__type": format!("com.amazonaws.sqs#{code}"), "message": message }))
}

fn amz_json(status: u16, body: &Value) -> Answer {
    Answer::new(status, "application/x-amz-json-1.0", body.to_string())
}
