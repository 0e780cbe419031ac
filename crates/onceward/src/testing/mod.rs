//! For testing your own code: see what it enqueued, and run that inline.
//!
//! ```
//! use onceward::testing::{self, FakeProvider};
//! use onceward::{Effect, Worker, outbox};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let db = onceward::Database::connect(&format!("sqlite://{}/db", folder.path().display())).await?;
//! let receipt = Effect::new("receipt", "order-10042").json("Thank you")?;
//! db.transaction(async |mut tx| outbox::enqueue(&mut tx, receipt.clone()).await).await?;
//! testing::assert_enqueued(&db, &receipt).await;
//!
//! let sms = FakeProvider::new();
//! testing::run_now(&Worker::builder(&db).provider("receipt", sms.clone()).build()?).await?;
//! assert_eq!(sms.calls()[0].key, "receipt:order-10042");
//! # Ok(()) }
//! ```

mod fake;

use onceward_util::json;

pub use self::fake::{Call, FakeProvider};
use crate::error::{ErrorKind, Result};
use crate::model::records::{EffectFilter, EffectRecord};
use crate::outbox::{Effect, Worker};
use crate::store::database::Database;
use crate::store::engine::Purpose;

/// The most effects that [`enqueued`] returns.
const MAX_LISTED: usize = 100_000;

/// The committed effects of the type `kind` in any state, oldest first, up to 100,000.
pub async fn enqueued(db: &Database, kind: &str) -> Result<Vec<EffectRecord>> {
    let filter = EffectFilter { kind: Some(kind.to_owned()), ..EffectFilter::default() };
    let (mut session, mut all) = (db.session(Purpose::List).await?, Vec::<EffectRecord>::new());
    loop {
        let after = all.last().map_or(0, |last| last.id);
        match session.effects(&filter, after, MAX_LISTED - all.len()).await? {
            page if page.is_empty() => return Ok(all),
            page => all.extend(page),
        }
    }
}

/// Returns the record of `expected`.
///
/// # Panics
///
/// Unless an effect with its key, payload and ordering key has been committed.
pub async fn assert_enqueued(db: &Database, expected: &Effect) -> EffectRecord {
    let expected = expected.clone().checked().unwrap_or_else(|error| panic!("{error}"));
    let key = &expected.key;
    let Some(found) = find(db, key).await else {
        let others = enqueued(db, &expected.kind).await.unwrap_or_default();
        let others = Vec::from_iter(others.iter().take(20).map(|other| &other.key));
        panic!("{key} was not enqueued; of its type there are {others:?}");
    };
    let payload = found.payload.as_ref().map_or("null", |payload| payload.get());
    let same = json::canonical(payload.as_bytes()) == json::canonical(expected.payload.as_bytes());
    assert!(same, "{key} has the payload {payload}, not {}", expected.payload);
    assert_eq!(found.ordering_key, expected.ordering_key, "{key} has another ordering key");
    found
}

/// Checks that `unwanted` is not in the outbox.
///
/// # Panics
///
/// If an effect with the key of `unwanted` has been committed, whatever its payload.
pub async fn assert_not_enqueued(db: &Database, unwanted: &Effect) {
    let key = unwanted.key();
    assert!(find(db, &key).await.is_none(), "{key} was enqueued");
}

/// Skips the present delay or backoff of the worker's pending effects, then works until nothing is
/// due. Returns the number of calls made.
pub async fn run_now(worker: &Worker) -> Result<usize> {
    worker.skip_waits().await?;
    worker.run_due().await
}

async fn find(db: &Database, key: &str) -> Option<EffectRecord> {
    let found = async { db.session(Purpose::Read).await?.effect(key).await };
    match found.await {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        found => Some(found.unwrap_or_else(|error| panic!("cannot read the outbox: {error}"))),
    }
}
