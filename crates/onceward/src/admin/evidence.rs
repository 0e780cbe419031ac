//! Whether "it was not applied" still holds.
//!
//! Saying so sends the effect again, and it may become unknown again. The same words, repeated from a list
//! or a shell's history, would then send it a third time on evidence about the first.

use std::time::Duration;

use crate::error::{Error, Result};
use crate::model::effect::OutcomeKind;
use crate::model::time::Time;
use crate::store::operations::Operations;

/// How far an operator's clock may be ahead of the store's.
const CLOCK_SKEW: Duration = Duration::from_secs(5);

/// For words that name no attempt and no time. Call it with the effect locked. `doubted_from` is the first attempt
/// of its present doubt.
pub(super) async fn check_first(db: &mut dyn Operations, effect: i64, doubted_from: u32) -> Result<()> {
    let mut earlier = db.attempts(effect).await?;
    earlier
        .retain(|attempt| attempt.number < doubted_from && attempt.outcome == OutcomeKind::Unknown.as_str());
    let Some(last) = earlier.last() else { return Ok(()) };
    Err(Error::refused(format_args!(
        "it was unknown after attempt {}, and has been sent since; read the provider's records afresh, and name \
         its last attempt, or the time of those records",
        last.number
    )))
}

/// `as_of` is when the provider's records were read. Call it with the effect locked.
pub(super) async fn check_time(db: &mut dyn Operations, key: &str, as_of: Time, now: Time) -> Result<()> {
    check_past(as_of, now)?;
    let id = db.effect(key).await?.id;
    match db.attempts(id).await?.last() {
        Some(last) if last.finished_at > as_of => Err(Error::refused(format_args!(
            "its last attempt ended at {}, so records as of {as_of} cannot show that it was not applied",
            last.finished_at
        ))),
        _ => Ok(()),
    }
}

pub(super) fn check_past(as_of: Time, now: Time) -> Result<()> {
    match as_of > now + CLOCK_SKEW {
        true => Err(Error::invalid(format_args!("{as_of} is in the future; it is now {now}"))),
        false => Ok(()),
    }
}
