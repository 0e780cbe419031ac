//! Whether "it was not applied" still holds.
//!
//! Saying so sends the effect again, and it may become unknown again. The same words, repeated from a list
//! or a shell's history, would then send it a third time on evidence about the first.

use std::time::Duration;

use crate::error::{Error, Result};
use crate::model::effect::Action;
use crate::model::time::Time;
use crate::store::sql::connection::Connection;
use crate::store::sql::{audit, effects};

/// How far an operator's clock may be ahead of the store's.
const CLOCK_SKEW: Duration = Duration::from_secs(5);

/// Call it with the effect locked. `as_of` is when the provider's records were read, if the operator said.
pub(super) async fn check(db: &mut dyn Connection, key: &str, as_of: Option<Time>, now: Time) -> Result<()> {
    let Some(as_of) = as_of else {
        let Some(earlier) = audit::latest(db, Action::ResolveNotApplied.name(), key).await? else {
            return Ok(());
        };
        return Err(Error::refused(format_args!(
            "{} resolved it at {}, and it has become unknown again since; read the provider's records \
             afresh, and say as of what time it was not applied",
            earlier.operator, earlier.at
        )));
    };
    if as_of > now + CLOCK_SKEW {
        return Err(Error::invalid(format_args!("{as_of} is in the future; it is now {now}")));
    }
    let id = effects::find(db, key).await?.id;
    match effects::attempts(db, id).await?.last() {
        Some(last) if last.finished_at > as_of => Err(Error::refused(format_args!(
            "its last attempt ended at {}, so records as of {as_of} cannot show that it was not applied",
            last.finished_at
        ))),
        _ => Ok(()),
    }
}
