//! The person behind an action.

use super::text::{self, MAX_ID, MAX_MESSAGE};
use crate::error::Result;

/// Who orders an action, and why. Both go in the audit log.
#[derive(Clone, Debug)]
pub struct Operator {
    pub(crate) name: String,
    pub(crate) reason: String,
}

impl Operator {
    /// Fails if the name or the reason is blank, or longer than 255 and 2,000 bytes.
    pub fn new(name: &str, reason: &str) -> Result<Self> {
        let (name, reason) = (name.trim(), reason.trim());
        text::check("operator's name", name, MAX_ID)?;
        text::check("reason", reason, MAX_MESSAGE)?;
        Ok(Self { name: name.to_owned(), reason: reason.to_owned() })
    }
}
