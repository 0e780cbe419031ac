//! All that the sandbox remembers.
//!
//! One lock guards it and is never held across an await. Checking a key, acting and saving the answer are
//! therefore one step, and the journal's order is the true order.

mod calls;
mod faults;
mod journal;
mod keys;
mod limits;

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::broadcast;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use self::calls::{CallLog, CallResult};
pub use self::faults::{Faults, FiredFault, MAX_FAULTS, Reply};
pub use self::journal::{Entry, Intent, Journal, Service};
pub use self::keys::{Digest, Keys, Slot, digest};
pub use self::limits::MAX_RECORDS;

/// How far a follower of the journal may fall behind before it skips entries.
const FOLLOWER_BACKLOG: usize = 1024;

/// The error once the journal is full. Dropping old entries to make room would hide duplicates.
pub const FULL: &str = "the sandbox is full; empty it with DELETE /_sandbox/journal";

#[derive(Debug)]
pub struct World {
    /// Replaces every style's own retention.
    pub key_ttl: Option<Duration>,
    state: Mutex<State>,
    followers: broadcast::Sender<Arc<Entry>>,
    stopped: CancellationToken,
}

/// What has happened since the last reset.
#[derive(Debug)]
pub struct State {
    pub journal: Journal,
    pub calls: CallLog,
    pub lookups: CallLog,
    pub keys: Keys,
    pub faults: Faults,
    /// The `later…` and `toomany…` recipients that have had their one error reply.
    pub deferred: HashSet<Digest>,
    was_reset: CancellationToken,
}

impl World {
    pub fn new(key_ttl: Option<Duration>) -> Self {
        let followers = broadcast::Sender::new(FOLLOWER_BACKLOG);
        Self {
            key_ttl,
            state: Mutex::new(State::new(followers.clone())),
            followers,
            stopped: CancellationToken::new(),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the lock again after a delay, unless the sandbox was reset meanwhile: a call left over from
    /// one test must not act in the next.
    pub async fn lock_after(&self, fired: &FiredFault) -> Option<MutexGuard<'_, State>> {
        fired.pause().await;
        let state = self.lock();
        (!fired.was_reset()).then_some(state)
    }

    pub fn reset(&self) {
        let mut state = self.lock();
        state.was_reset.cancel();
        let old = std::mem::replace(&mut *state, State::new(self.followers.clone()));
        // Freeing a long journal takes a while, and nobody need wait for it.
        drop(state);
        drop(old);
    }

    /// The entries that are written from now on.
    pub fn follow(&self) -> broadcast::Receiver<Arc<Entry>> {
        self.followers.subscribe()
    }

    /// Runs a task until it ends or the sandbox stops.
    pub fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<Option<T>> {
        tokio::spawn(self.stopped.clone().run_until_cancelled_owned(task))
    }

    pub fn stop_on_drop(&self) -> DropGuard {
        self.stopped.clone().drop_guard()
    }
}

impl State {
    fn new(followers: broadcast::Sender<Arc<Entry>>) -> Self {
        let was_reset = CancellationToken::new();
        Self {
            journal: Journal::new(followers),
            calls: CallLog::default(),
            lookups: CallLog::default(),
            keys: Keys::default(),
            faults: Faults::new(was_reset.clone()),
            deferred: HashSet::new(),
            was_reset,
        }
    }

    pub fn is_full(&self) -> bool {
        self.journal.is_full() || self.keys.is_full()
    }
}
