//! Checks that an operator's "not applied" is about the effect's latest attempt.
//!
//! Resolving an effect as not applied sends it again, and it may become unknown again. The same command, repeated
//! from a list or a shell's history, would then send it a third time, on evidence about the first attempt.

use std::time::Duration;

use crate::error::{Error, Result};
use crate::model::effect::OutcomeKind;
use crate::model::time::Time;
use crate::store::operations::Operations;

/// How far an operator's clock may be ahead of the store's.
const CLOCK_SKEW: Duration = Duration::from_secs(5);

/// For a resolution that names no attempt and no time: fails if the effect was also unknown on an earlier occasion.
/// `doubted_from` is the first of the attempts that are in doubt now. Call this with the effect locked.
pub(super) async fn check_first(db: &mut dyn Operations, effect: i64, doubted_from: u32) -> Result<()> {
    let mut earlier = db.attempts(effect).await?;
    earlier
        .retain(|attempt| attempt.number < doubted_from && attempt.outcome == OutcomeKind::Unknown.as_str());
    let Some(last) = earlier.last() else { return Ok(()) };
    Err(Error::refused(format_args!(
        "it was unknown after attempt {}, and has been sent since; read the provider's records again, and give \
         the effect's last attempt, or the time when you read them",
        last.number
    )))
}

/// Fails if an attempt ended after `as_of`, when the provider's records were read. Call this with the effect locked.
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
