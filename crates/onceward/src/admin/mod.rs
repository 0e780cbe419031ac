//! What operators see and do.
//!
//! Every action takes an [`Operator`], and commits together with its row in the audit log.
//!
//! ```
//! use onceward::admin::{Admin, Operator, EffectResolution};
//! use onceward::outbox::EffectState;
//! # use onceward::{Effect, Outcome, Worker, outbox, testing::FakeProvider};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let db = onceward::Database::connect(&format!("sqlite://{}/db", folder.path().display())).await?;
//! # db.transaction(async |mut tx| outbox::enqueue(&mut tx, Effect::new("sms", "evt-1")).await).await?;
//! # let sms = FakeProvider::new().then(Outcome::unknown("the connection broke"));
//! # Worker::builder(&db).provider("sms", sms).build()?.run_due().await?;
//! let admin = Admin::new(&db);
//! assert_eq!(admin.effect("sms:evt-1").await?.state, EffectState::Unknown);
//!
//! let mina = Operator::new("mina", "it is in the carrier's log")?;
//! let effect = admin.resolve_effect("sms:evt-1", EffectResolution::Applied(None), &mina).await?;
//! assert_eq!(effect.state, EffectState::Succeeded);
//! assert_eq!(admin.audit_of(&effect).await?[0].operator, "mina");
//! # Ok(()) }
//! ```

mod choices;
mod effects;
mod erasure;
mod event_ids;
mod events;
mod evidence;
mod jobs;
mod ledger;
mod ledger_reports;
mod names;
mod overview;
mod requests;
mod search;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use self::choices::{Choice, Choices};
pub use self::effects::EffectResolution;
pub use self::erasure::{Erased, Erasure, Unsettled};
pub use self::jobs::JobResolution;
pub use self::ledger::{Posting, Recomputation};
pub use self::ledger_reports::LotFilter;
pub use self::overview::{Minute, Overview, ProviderHealth, TypeHealth, UnknownRequests};
pub use self::requests::{RequestFilter, RequestRecord, RequestResolution};
pub use self::search::{SearchResults, Story};
use crate::error::Result;
pub use crate::model::operator::Operator;
pub use crate::model::records::{
    Arrival, AttemptRecord, AuditFilter, AuditRecord, Balance, BalanceCheck, Blocked, EarlyReversal,
    EffectFilter, EffectRecord, EntryRecord, ErrorGroup, EventFilter, EventRecord, EventState, FailedCalls,
    JobRecord, JobState, KeptEvent, LedgerName, Lot, LotMove, Names, Owed, ProviderRecord, StatementLine,
    StuckConsumer,
};
pub use crate::model::request::RequestState;
use crate::store::database::Database;
use crate::store::engine::{Purpose, Session};
use crate::store::keys::KeyStore;

/// The most records that one call lists. A page can have fewer, so only an empty page marks the end of a list.
pub const MAX_PAGE: usize = 1000;

/// Listings and actions on one database.
#[derive(Clone, Debug)]
#[must_use]
pub struct Admin {
    db: Database,
    keys: KeyStore,
    dry_run: bool,
    /// By consumer.
    prefixes: Arc<BTreeMap<String, String>>,
}

impl Admin {
    /// Works on `db`, and expects request keys to be stored there too.
    pub fn new(db: &Database) -> Self {
        Self { db: db.clone(), keys: db.into(), dry_run: false, prefixes: Arc::default() }
    }

    /// Looks for request keys in `store` instead. The audit log stays in the database.
    pub fn key_store(self, store: impl Into<KeyStore>) -> Self {
        Self { keys: store.into(), ..self }
    }

    /// Says that `consumer` has this [prefix](crate::inbox::ConsumerBuilder::prefix), so that a search or an erasure
    /// finds its events' entries and effects.
    pub fn prefix(mut self, consumer: impl Into<String>, prefix: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.prefixes).insert(consumer.into(), prefix.into());
        self
    }

    /// In a dry run, actions check everything and report what they would do, but change nothing.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// The audit log, from after the record with the id `after`; 0 is the start.
    pub async fn audit(&self, filter: &AuditFilter, after: i64, limit: usize) -> Result<Vec<AuditRecord>> {
        self.read().await?.audit_log(filter, after, limit.min(MAX_PAGE)).await
    }

    /// The first 1,000 actions on this effect, oldest first.
    pub async fn audit_of(&self, effect: &EffectRecord) -> Result<Vec<AuditRecord>> {
        self.audit(&AuditFilter::on("effects", &effect.key), 0, MAX_PAGE).await
    }

    fn has_keys_in_database(&self) -> bool {
        self.db.holds(&self.keys)
    }

    async fn read(&self) -> Result<Box<dyn Session>> {
        self.db.session(Purpose::Read).await
    }

    async fn write(&self) -> Result<Box<dyn Session>> {
        self.db.session(Purpose::Write).await
    }

    /// Every action commits through this, which adds its row to the audit log. A dry run commits nothing.
    async fn commit(
        &self,
        mut session: Box<dyn Session>,
        by: &Operator,
        action: &str,
        target: &str,
        detail: &str,
    ) -> Result<()> {
        session.audit(by, action, target, detail).await?;
        crate::boundary::pass("action.applied");
        if self.dry_run { Ok(()) } else { self.db.commit_and_wake(session).await }
    }
}
