//! The log of calls, whether or not they were acted on.

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::limits::{MAX_RECORDS, MAX_TEXT_BYTES};
use super::{Intent, Service};
use crate::{Action, Fault};

/// What became of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CallResult {
    /// The call is in the journal, even if a fault then changed or dropped its answer.
    Acted,
    /// Its key had been used, so nothing was done.
    Replayed,
    InFlight,
    Mismatch,
    Invalid,
    /// A fault prevented the call, or is still delaying it.
    Fault,
    /// The call only read.
    Lookup,
}

#[derive(Clone, Debug, Serialize)]
pub struct Call {
    number: usize,
    at: Timestamp,
    service: Service,
    method: String,
    path: String,
    key: Option<String>,
    result: CallResult,
    fault: Option<Action>,
}

impl Call {
    fn text_bytes(&self) -> usize {
        self.path.len() + self.key.as_ref().map_or(0, String::len)
    }
}

/// The most recent calls. Unlike the journal, this log drops its oldest records, and then no longer starts at 1.
#[derive(Debug, Default)]
pub struct CallLog {
    calls: VecDeque<Arc<Call>>,
    dropped: usize,
    text_bytes: usize,
}

impl CallLog {
    /// Returns the call's number.
    pub fn record(&mut self, intent: &Intent, result: CallResult, fault: Option<&Fault>) -> usize {
        let number = self.dropped + self.calls.len() + 1;
        let call = Call {
            number,
            at: Timestamp::now(),
            service: intent.service,
            method: intent.method.clone(),
            path: intent.path.clone(),
            key: intent.key.clone(),
            result,
            fault: fault.map(|fault| fault.action),
        };
        self.text_bytes += call.text_bytes();
        self.calls.push_back(Arc::new(call));

        while (self.calls.len() > MAX_RECORDS || self.text_bytes > MAX_TEXT_BYTES)
            && let Some(oldest) = self.calls.pop_front()
        {
            self.text_bytes -= oldest.text_bytes();
            self.dropped += 1;
        }
        number
    }

    /// Gives a call its final result. Calls are recorded on arrival, so that a test can wait for one.
    pub fn set_result(&mut self, number: usize, result: CallResult) {
        let index = number.checked_sub(self.dropped + 1);
        if let Some(call) = index.and_then(|index| self.calls.get_mut(index)) {
            Arc::make_mut(call).result = result;
        }
    }

    /// The calls numbered above `number`.
    pub fn after(&self, number: usize) -> Vec<Arc<Call>> {
        self.calls.iter().skip(number.saturating_sub(self.dropped)).cloned().collect()
    }
}
