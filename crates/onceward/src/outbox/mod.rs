//! Outside calls that happen once: enqueue an effect in your transaction, and a worker applies it.
//!
//! ```
//! use onceward::{Attempt, Effect, Outcome, Provider, Worker, outbox};
//!
//! struct Sms;
//!
//! impl Provider for Sms {
//!     async fn send(&self, attempt: &Attempt) -> Outcome {
//!         println!("sending {} under the key {}", attempt.payload(), attempt.key());
//!         Outcome::applied()
//!     }
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let db = onceward::Database::connect(&format!("sqlite://{}/db", folder.path().display())).await?;
//! db.transaction(async |mut tx| {
//!     outbox::enqueue(&mut tx, Effect::new("receipt", "order-10042").json("Thank you")?).await
//! }).await?;
//!
//! let worker = Worker::builder(&db).provider("receipt", Sms).build()?;
//! // A service calls `worker.run(shutdown)`.
//! assert_eq!(worker.run_due().await?, 1);
//! # Ok(()) }
//! ```

#[cfg(feature = "http-client")]
mod http;
mod provider;
mod worker;

#[cfg(feature = "http-client")]
pub use self::http::HttpProvider;
pub use self::provider::{Attempt, Provider};
pub use self::worker::{CallEnd, EffectType, Flow, Poll, RemoteCall, RemoteWorkers, Worker, WorkerBuilder};
use crate::error::Result;
pub use crate::model::effect::{Effect, EffectState, Enqueued, Finding, Outcome};
use crate::store::database::Database;
use crate::store::tx::{Transaction, operations, trace_of};

/// Adds `effect` to the outbox. It is sent if, and only after, the transaction commits.
pub async fn enqueue(tx: &mut impl Transaction, effect: Effect) -> Result<Enqueued> {
    let effect = effect.or_trace(trace_of(tx)).checked()?;
    operations(tx).await?.enqueue_one(&effect).await
}

/// Adds `effect` to the outbox in a commit of its own, which is the quickest way to have it sent.
///
/// An effect that goes with writes of yours belongs in their transaction: see [`enqueue`]. On SQLite,
/// calling this while you hold a transaction waits for that transaction, and fails.
pub async fn enqueue_alone(db: &Database, effect: Effect) -> Result<Enqueued> {
    db.enqueue_alone(effect.checked()?).await
}
