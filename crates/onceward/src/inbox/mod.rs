//! Handling each event once, however often it is delivered.
//!
//! One transaction marks the event as processed and holds everything that the handler writes.
//! Handlers make no outside calls: they enqueue effects.
//!
//! ```
//! use onceward::inbox::{self, Delivery, Handled};
//! use onceward::{Consumer, Effect, Entry, Event, Tx, ledger, outbox};
//!
//! #[derive(serde::Deserialize, serde::Serialize)]
//! struct Paid { member: String, amount: i64 }
//!
//! async fn settle(mut tx: Tx, event: Event<Paid>) -> Result<(), inbox::Error> {
//!     let paid = event.data();
//!     let entry = Entry::new("point", event.id()).amount(&paid.member, paid.amount / 100);
//!     if !ledger::post(&mut tx, entry).await?.is_posted() {
//!         return Err(inbox::Error::refuse("the points were not posted"));
//!     }
//!     outbox::enqueue(&mut tx, Effect::new("receipt", event.id()).json(paid)?).await?;
//!     Ok(())
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let db = onceward::Database::connect(&format!("sqlite://{}/db", folder.path().display())).await?;
//! let consumer = Consumer::builder(&db, "settlement").build(settle)?;
//! let delivery = Delivery::new("evt-1", r#"{"member":"user-100","amount":12000}"#);
//! // Any `Ok` is safe to acknowledge.
//! assert_eq!(consumer.handle(&delivery).await?, Handled::Processed);
//! assert_eq!(consumer.handle(&delivery).await?, Handled::Duplicate);
//! # Ok(()) }
//! ```

mod batch;
mod builder;
mod consumer;
mod error;
mod event;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod handled;
mod plan;
mod planner;
mod process;
#[cfg(test)]
mod properties;
mod set_aside;
mod settings;

pub use builder::ConsumerBuilder;
pub use consumer::Consumer;
pub use error::Error;
pub use event::{Delivery, Event};
pub use handled::Handled;
pub use plan::Plan;

/// The event id under which a consumer with this `prefix`, and no window, stores the entries and effects of the event `id`.
pub fn stored_event_id(prefix: &str, id: &str) -> crate::Result<String> {
    use crate::model::event_id;
    Ok(event_id::of_effects(prefix, &event_id::of_mark(id)?, None))
}
