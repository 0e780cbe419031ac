//! The contract of a store for request keys and locks. SQL and Redis implement it, and one
//! conformance suite holds both to it.

#[cfg(test)]
mod conformance;
mod recent;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::Instant;

use self::recent::Recent;
use super::background::Background;
use super::database::Database;
use super::sql::Sql;
use crate::error::Result;
use crate::model::digest::Digest;
use crate::model::request::{Change, Claim, Record, RequestId, RequestState};
use crate::model::token::Token;

/// Which records to list. Only those that still count are listed, with only the start of their answers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    pub key: Option<String>,
    pub state: Option<RequestState>,
    pub since: Option<Duration>,
    /// Lists are in the order of their ids, and start after this one.
    pub after: Option<RequestId>,
    pub limit: usize,
}

/// A member of a store's batch.
#[derive(Clone)]
pub(super) enum Write {
    Claim(Arc<Claim>),
    Change(RequestId, Token, Change),
}

pub(super) enum Reply {
    Done,
    /// A change was fenced out, or a claim neither won nor met a record.
    Missed,
    Rival(Box<Record>),
}

impl Write {
    pub fn token(&self) -> Token {
        match self {
            Self::Claim(claim) => claim.token,
            Self::Change(_, token, _) => *token,
        }
    }

    /// The size of its answer, beside which the rest is small.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Change(.., Change::Complete { answer } | Change::Settle { answer, .. }) => answer.len(),
            _ => 0,
        }
    }
}

/// Every method is atomic, is durable when it returns, and can be repeated with the same result.
pub(crate) trait Keys: Send + Sync {
    /// `None` if the claim won. Otherwise the record that beat it: the caller's own if there is one.
    fn claim(&self, claim: Arc<Claim>) -> BoxFuture<'_, Result<Option<Record>>>;

    fn read<'a>(&'a self, id: &'a RequestId) -> BoxFuture<'a, Result<Option<Record>>>;

    /// Undoes a claim that may or may not have been written, even one that is still on its way.
    fn withdraw(&self, claim: Arc<Claim>) -> BoxFuture<'_, Result<()>>;

    /// Whether the record was under `token`, in a state that allows the change.
    fn change(&self, id: RequestId, token: Token, change: Change) -> BoxFuture<'_, Result<bool>>;

    /// The lock's fence number, which grows with every holder, or `None` if another holds it.
    fn lock(&self, name: Digest, token: Token, lease: Duration) -> BoxFuture<'_, Result<Option<i64>>>;

    fn unlock(&self, name: Digest, token: Token) -> BoxFuture<'_, Result<()>>;

    fn list<'a>(&'a self, selection: &'a Selection) -> BoxFuture<'a, Result<Vec<Record>>>;

    /// Fails unless the store would take a write now.
    fn ping(&self) -> BoxFuture<'_, Result<()>>;

    /// Settings of the server under which it could forget a key.
    fn hazards(&self) -> BoxFuture<'_, Result<Vec<String>>>;

    fn process_id(&self) -> BoxFuture<'_, Result<Option<String>>> {
        Box::pin(async { Ok(None) })
    }
}

/// Where request keys and locks are kept: a [`Database`], or Redis.
///
/// Clones are cheap and share everything.
#[derive(Clone)]
pub struct KeyStore {
    pub(crate) keys: Arc<dyn Keys>,
    pub(crate) background: Arc<Background>,
    /// The database, if the keys are in one.
    pub(crate) sql: Option<Arc<Sql>>,
    recent: Arc<Recent>,
}

impl KeyStore {
    pub(super) fn new(keys: impl Keys + 'static, background: Arc<Background>, sql: Option<Arc<Sql>>) -> Self {
        Self { keys: Arc::new(keys), background, sql, recent: Arc::default() }
    }

    /// The key's record, if this process has seen lately that it is completed.
    pub(crate) fn recall(&self, id: &RequestId) -> Option<Arc<Record>> {
        self.recent.get(id)
    }

    /// [`Keys::claim`]. A completed record that it meets is kept for [`recall`](Self::recall).
    pub(crate) async fn claim(&self, claim: &Arc<Claim>) -> Result<Option<Arc<Record>>> {
        let asked_at = Instant::now();
        let rival = self.keys.claim(Arc::clone(claim)).await?.map(Arc::new);
        Ok(rival.inspect(|rival| self.recent.keep(rival, asked_at)))
    }

    /// Connects to Redis or Valkey.
    ///
    /// | URL | Connects to |
    /// |---|---|
    /// | `redis://[user:password@]host:port[/db]` | one server |
    /// | `redis+cluster://[user:password@]host:port,host:port` | a cluster, by any of its nodes |
    /// | `redis+sentinel://[user:password@]host:port,host:port/name[/db]` | the master that the sentinels name |
    ///
    /// `rediss` in place of `redis` means TLS. Sentinels with a password of their own take
    /// `?sentinel_password=…`.
    ///
    /// A key that the server loses runs again. So this fails with [`Invalid`](crate::ErrorKind::Invalid) if it
    /// shows other settings than `appendonly yes`, `appendfsync always` and `maxmemory-policy noeviction`.
    #[cfg(feature = "redis")]
    pub async fn redis(url: &str) -> Result<Self> {
        Self::open_redis(url, false).await
    }

    /// Like [`redis`](Self::redis), whatever the server's settings.
    #[cfg(feature = "redis")]
    pub async fn redis_accepting_lost_keys(url: &str) -> Result<Self> {
        Self::open_redis(url, true).await
    }

    #[cfg(feature = "redis")]
    async fn open_redis(url: &str, accept_lost_keys: bool) -> Result<Self> {
        let background = Arc::new(Background::default());
        let keys =
            super::redis::RedisKeys::connect(url, accept_lost_keys, &background).await.map_err(|error| {
                error.context(format_args!("cannot open the key store at {}", super::url::redacted(url)))
            })?;
        Ok(Self::new(keys, background, None))
    }

    /// The server's settings under which it could forget a key, a sentence for each.
    pub async fn hazards(&self) -> Result<Vec<String>> {
        self.keys.hazards().await
    }

    /// For Redis, an id that is the same at every address until the server restarts, if it shows one.
    #[doc(hidden)]
    pub async fn process_id(&self) -> Result<Option<String>> {
        self.keys.process_id().await
    }

    /// Waits up to a minute for requests in flight, then stops the background tasks.
    pub async fn close(&self) {
        self.background.close().await;
    }
}

impl From<&Database> for KeyStore {
    fn from(db: &Database) -> Self {
        db.keys.clone()
    }
}

impl From<&Self> for KeyStore {
    fn from(store: &Self) -> Self {
        store.clone()
    }
}

impl fmt::Debug for KeyStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyStore").finish_non_exhaustive()
    }
}
