//! The results of one action on many records.

use onceward::ErrorKind;
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Results {
    pub done: Vec<String>,
    pub refused: Vec<Refusal>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Refusal {
    pub key: String,
    pub detail: String,
}

impl Results {
    /// Records one result. "Not allowed" and "not found" are recorded too, so that the action can go on to other
    /// records. Any other error, such as an outage, is returned.
    pub fn note<T>(&mut self, key: String, result: onceward::Result<T>) -> onceward::Result<()> {
        match result {
            Ok(_) => self.done.push(key),
            Err(error) if matches!(error.kind(), ErrorKind::Refused | ErrorKind::NotFound) => {
                self.refused.push(Refusal { key, detail: error.to_string() });
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub fn refuse(&mut self, key: String, why: &str) {
        self.refused.push(Refusal { detail: format!("{key}: {why}"), key });
    }
}
