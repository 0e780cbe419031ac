//! Every write that Onceward makes to a database, as one trait.
//!
//! A database implements the operations that have no body here, because their rules depend on how it locks. The others
//! are a fixed series of statements: `sql/` runs them, and the database supplies their text. Reads are in `queries/`.
//! SQLite has no routines, so it replaces the operations that call one.
//! The suite in `conformance/` tests all three parts on every database.

use std::any::Any;
use std::collections::HashSet;
use std::time::Duration;

use async_trait::async_trait;

use super::keys::contract::KeyWrite;
use super::sql::connection::Connection;
pub(crate) use super::sql::events::{Closing, MarkChange, NewEvent, NewMark};
pub(crate) use super::sql::jobs::JobChange;
pub(crate) use super::sql::queue::{EffectSelection, LockedEffect, QueuePlace, Reschedule};
pub(crate) use super::sql::remote::{Declaration, DeclarationChange};
pub(crate) use super::sql::routines::IfMissing;
pub(crate) use super::sql::upkeep::Sweep;
use super::sql::{clearing, effect_types, events, jobs, keys, ledger, queue, remote, routines, upkeep};
use crate::error::Result;
use crate::model::digest::Digest;
use crate::model::effect::{Enqueued, NewEffect, Policy};
use crate::model::ledger::plain::PlainEntry;
use crate::model::ledger::{NewEntry, Posted, Recomputed, Reversed, Total};
use crate::model::operator::Operator;
use crate::model::records::Names;
use crate::model::request::{Change, RequestId};
use crate::model::token::Token;

/// Each operation runs in its caller's transaction. An operation on a batch gives a result for each member, in order,
/// as if the members had come one at a time.
#[async_trait]
pub(crate) trait Operations: Any + Send {
    /// The connection, for this module's own statements.
    fn sql(&mut self) -> &mut dyn Connection;

    /// Fails if the database has ended the caller's transaction, and would now commit each statement by itself.
    async fn require_open_transaction(&mut self) -> Result<()> {
        Ok(())
    }

    // Request keys

    /// Makes the claims and the completions among `writes`. Returns the tokens of the claims that won, and of the
    /// completions whose key was still under their token.
    async fn claim_and_complete(&mut self, writes: &[KeyWrite]) -> Result<HashSet<Token>>;

    /// Renews, starts, abandons and releases the keys that `writes` ask for. Says of each write whether it was one of
    /// those, and applied.
    async fn change_leases(&mut self, writes: &[KeyWrite]) -> Result<Vec<bool>> {
        keys::change_leases(self.sql(), writes).await
    }

    /// Whether the key was under `token`, in a state that allows the change.
    async fn change_key(&mut self, id: &RequestId, token: Token, change: &Change) -> Result<bool> {
        keys::change(self.sql(), id, token, change).await
    }

    /// The lock's fence number, or `None` if another token holds the lock.
    async fn lock_resource(&mut self, name: Digest, token: Token, lease: Duration) -> Result<Option<i64>> {
        keys::lock(self.sql(), name, token, lease).await
    }

    async fn unlock_resource(&mut self, name: Digest, token: Token) -> Result<()> {
        keys::unlock(self.sql(), name, token).await
    }

    // Events

    /// Marks events as processed, for ever or for `window`. Returns whether each is new, and counts the others as
    /// duplicates. A duplicate that races the first delivery waits for that delivery's transaction.
    async fn receive(
        &mut self,
        consumer: &str,
        window: Option<Duration>,
        marks: &[NewMark<'_>],
    ) -> Result<Vec<bool>>;

    async fn change_mark(&mut self, consumer: &str, event_id: &str, change: MarkChange) -> Result<()> {
        events::change_mark(self.sql(), consumer, event_id, change).await
    }

    /// Keeps an event for an operator. It gets one record, however often it is delivered.
    async fn set_aside(&mut self, event: &NewEvent<'_>) -> Result<()> {
        events::set_aside(self.sql(), event).await
    }

    /// Closes set-aside events. Returns whether any record was in a state that allows closing.
    async fn close_set_aside(&mut self, closing: Closing<'_>) -> Result<bool> {
        events::close(self.sql(), closing).await
    }

    /// Records why `process` cannot consume, or with `None` that it can again.
    async fn report_stuck(&mut self, process: Token, consumer: &str, reason: Option<&str>) -> Result<()> {
        events::report_stuck(self.sql(), process, consumer, reason).await
    }

    // The ledger

    /// Holds the entry's accounts until the commit. A refusal is stored, so the entry is still refused after a top-up.
    async fn post(&mut self, entry: &NewEntry) -> Result<Posted> {
        routines::post(self.sql(), entry).await
    }

    /// The quick way of `post_groups`. `None`, with no entry written, if an account has lots or decimal places, or an entry
    /// has been reversed beforehand.
    async fn post_plain(&mut self, groups: &[Vec<PlainEntry<'_>>]) -> Result<Option<Vec<Option<Posted>>>>;

    async fn reverse(&mut self, kind: &str, event_id: &str, if_missing: IfMissing) -> Result<Reversed> {
        routines::reverse(self.sql(), kind, event_id, if_missing).await
    }

    async fn recompute(&mut self, total: &Total) -> Result<Recomputed> {
        routines::recompute(self.sql(), total).await
    }

    async fn declare_unit(&mut self, unit: &str, decimals: u32) -> Result<()> {
        routines::declare_unit(self.sql(), unit, decimals).await
    }

    /// Writes the expiries that are due on up to `limit` accounts, and returns how many accounts that was.
    async fn expire_accounts(&mut self, limit: usize) -> Result<usize> {
        routines::expire_accounts(self.sql(), limit).await
    }

    async fn expire_account(&mut self, account: &str, unit: &str) -> Result<()> {
        routines::expire_account(self.sql(), account, unit).await
    }

    /// Whether a reversal was waiting for this post.
    async fn withdraw_reversal(&mut self, kind: &str, event_id: &str) -> Result<bool> {
        ledger::withdraw_reversal(self.sql(), kind, event_id).await
    }

    // Jobs

    /// Whether the job was in a state that allows the change.
    async fn change_job(&mut self, key: &str, change: JobChange) -> Result<bool> {
        jobs::change(self.sql(), key, change).await
    }

    // Effects

    /// Effects with one ordering key get rising ids in commit order. Duplicates are counted.
    async fn enqueue(&mut self, effects: &[&NewEffect]) -> Result<Vec<Enqueued>> {
        routines::enqueue(self.sql(), effects).await
    }

    /// The first half of a worker's claim or report, and of an operator's action. The model then changes each
    /// effect's progress, and [`save_effects`](Self::save_effects) writes it.
    async fn lock_effects(&mut self, selection: EffectSelection<'_>) -> Result<Vec<LockedEffect>> {
        queue::lock(self.sql(), selection).await
    }

    /// Saves what has changed, with the attempts, counters and `on_finish` effects that go with it. Returns the types
    /// of the ordered effects that this has made due.
    async fn save_effects(&mut self, effects: &[(LockedEffect, &Policy)]) -> Result<Vec<String>> {
        let woken = queue::save(self.sql(), effects).await?;
        let notices = queue::finish_notices(effects)?;
        self.enqueue(&Vec::from_iter(&notices)).await.map(|_| woken)
    }

    /// Makes pending effects due now.
    async fn reschedule(&mut self, which: Reschedule<'_>) -> Result<()> {
        queue::reschedule(self.sql(), which).await
    }

    /// Records which provider applies a type, and under what policy. A type that is marked as money stays so, and a
    /// paused type stays paused.
    async fn register_type(&mut self, kind: &str, provider: &str, policy: &Policy) -> Result<()> {
        effect_types::register(self.sql(), kind, provider, policy).await
    }

    /// Clears the type's money mark. Returns whether it had one.
    async fn clear_money(&mut self, kind: &str) -> Result<bool> {
        effect_types::clear_money(self.sql(), kind).await
    }

    async fn set_paused(&mut self, provider: &str, paused: bool) -> Result<()> {
        effect_types::set_paused(self.sql(), provider, paused).await
    }

    async fn change_declaration(&mut self, change: DeclarationChange<'_>) -> Result<()> {
        remote::change_declaration(self.sql(), change).await
    }

    /// Remembers a poll's answer for `keep`. False if another copy of the poll has been given calls, or has been given none
    /// while this copy `waited`. A racing save waits for the first.
    async fn save_poll(&mut self, id: &str, calls: &str, waited: Duration, keep: Duration) -> Result<bool> {
        remote::save_poll(self.sql(), id, calls, waited, keep).await
    }

    // Upkeep

    async fn audit(&mut self, by: &Operator, action: &str, target: &str, detail: &str) -> Result<()> {
        upkeep::audit(self.sql(), by, action, target, detail).await
    }

    /// False if the stored names are no longer `old`.
    async fn replace_names(&mut self, old: &Names, new: &Names) -> Result<bool> {
        upkeep::replace_names(self.sql(), old, new).await
    }

    /// Records that a worker with this retention is running.
    async fn renew_retention(&mut self, retention: Duration) -> Result<()> {
        clearing::renew_retention(self.sql(), retention).await
    }

    /// Clears the payloads, responses and errors of those of these effects that are closed, and returns their ids.
    async fn clear_effects(&mut self, ids: &[i64]) -> Result<Vec<i64>> {
        clearing::effects(self.sql(), ids).await
    }

    /// Clears the headers, bodies and reasons of those of these set-aside events that are closed, and returns their ids.
    async fn clear_events(&mut self, ids: &[i64]) -> Result<Vec<i64>> {
        clearing::events(self.sql(), ids).await
    }

    /// Removes up to `limit` things that are no longer needed, and returns how many.
    async fn sweep(&mut self, what: Sweep<'_>, limit: usize) -> Result<usize> {
        upkeep::sweep(self.sql(), what, limit).await
    }
}

/// Batches of one.
impl dyn Operations {
    pub async fn receive_one(
        &mut self,
        consumer: &str,
        window: Option<Duration>,
        event_id: &str,
    ) -> Result<bool> {
        Ok(self.receive(consumer, window, &[NewMark { event_id, intent: None }]).await? == [true])
    }

    pub async fn enqueue_one(&mut self, effect: &NewEffect) -> Result<Enqueued> {
        Ok(self.enqueue(&[effect]).await?[0])
    }
}
