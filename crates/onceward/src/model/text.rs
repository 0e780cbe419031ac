//! Limits on the text that identifies things. PostgreSQL's functions check the same limits.

use crate::error::{Error, Result};

/// Types, consumers, providers, units and scopes.
pub(crate) const MAX_NAME: usize = 100;
/// With the other limits, this keeps an encoded effect key within one PostgreSQL index entry.
pub(crate) const MAX_EVENT_ID: usize = 500;
/// Accounts, recipients and ordering keys.
pub(crate) const MAX_ID: usize = 255;
/// Stored error messages and reasons.
pub(crate) const MAX_MESSAGE: usize = 2000;

/// Fails for text that is empty, longer than `max` bytes, or holds a NUL, which PostgreSQL cannot store.
pub(crate) fn check(what: &str, text: &str, max: usize) -> Result<()> {
    match text.len() {
        0 => Err(Error::invalid(format_args!("the {what} is empty"))),
        len if len > max => {
            Err(Error::invalid(format_args!("the {what} is {len} bytes long; the limit is {max}")))
        }
        _ if text.contains('\0') => Err(Error::invalid(format_args!("the {what} contains a NUL"))),
        _ => Ok(()),
    }
}

/// `text` as something that every store accepts: cut to `max` bytes, with no NUL.
pub(crate) fn storable(text: &str, max: usize) -> String {
    text[..text.floor_char_boundary(max)].replace('\0', "\u{fffd}")
}
