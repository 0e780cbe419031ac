//! Event ids as they are stored. Providers remember these, so their format can never change.

use crate::error::{Error, Result};
use crate::model::digest::Digest;
use crate::model::text::{self, MAX_EVENT_ID, MAX_NAME};
use crate::model::time::Time;

/// How many bytes are kept from the start of an id that is too long to store.
const HEAD: usize = 400;

/// The id to store in the mark. `id` is the producer's, and may have any length.
pub(crate) fn of_mark(id: &str) -> Result<String> {
    text::check("event id", id, usize::MAX)?;
    Ok(fitted(id.to_owned()))
}

/// The id for the event's entries and effects: `[prefix.]id[@accepted_at]`.
pub(crate) fn of_effects(prefix: &str, id: &str, accepted_at: Option<Time>) -> String {
    let dot = if prefix.is_empty() { "" } else { "." };
    let time = accepted_at.map(|time| format!("@{}", time.0)).unwrap_or_default();
    fitted(format!("{prefix}{dot}{id}{time}"))
}

/// An id of entries and effects without its `@accepted_at`, and that time.
pub(crate) fn without_time(id: &str) -> (&str, Option<Time>) {
    let is_time = |digits: &str| digits.len() == 13 && digits.bytes().all(|byte| byte.is_ascii_digit());
    match id.rsplit_once('@') {
        Some((start, digits)) if is_time(digits) => (start, digits.parse().ok().map(Time)),
        _ => (id, None),
    }
}

/// A prefix has no dot, so no two prefixes can give the same id.
pub(crate) fn check_prefix(prefix: &str) -> Result<()> {
    if prefix.len() > MAX_NAME || !prefix.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-') {
        return Err(Error::invalid(format_args!(
            "a prefix is up to {MAX_NAME} letters, digits, `_` and `-`"
        )));
    }
    Ok(())
}

fn fitted(id: String) -> String {
    if id.len() <= MAX_EVENT_ID {
        return id;
    }
    format!("{}...{}", &id[..id.floor_char_boundary(HEAD)], Digest::of("event id", &[id.as_bytes()]))
}
