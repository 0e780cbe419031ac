//! The key store's handle.

pub(crate) mod contract;
pub(super) mod in_database;
mod recent;

use std::fmt;
use std::sync::Arc;

use tokio::time::Instant;

use self::contract::Keys;
pub(crate) use self::recent::CACHE_LIFE;
use self::recent::Recent;
use super::background::Background;
use crate::error::Result;
use crate::model::request::{Claim, Record, RequestId};

/// Where request keys and locks are kept: a [`Database`](crate::Database), or Redis.
///
/// Clones are cheap and share everything.
#[derive(Clone)]
pub struct KeyStore {
    pub(crate) keys: Arc<dyn Keys>,
    pub(crate) background: Arc<Background>,
    recent: Arc<Recent>,
}

impl KeyStore {
    pub(super) fn new(keys: impl Keys + 'static, background: Arc<Background>) -> Self {
        Self { keys: Arc::new(keys), background, recent: Arc::default() }
    }

    /// The key's record, if this process has recently seen that it is completed.
    pub(crate) fn recall(&self, id: &RequestId) -> Option<Arc<Record>> {
        self.recent.get(id)
    }

    /// [`Keys::claim`]. If the claim loses to a completed record, that record is cached for [`recall`](Self::recall).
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
    /// If the server loses a key, a retry runs the request again. So this fails with
    /// [`Invalid`](crate::ErrorKind::Invalid) if the server reports settings other than `appendonly yes`,
    /// `appendfsync always` and `maxmemory-policy noeviction`.
    #[cfg(feature = "redis")]
    pub async fn redis(url: &str) -> Result<Self> {
        Self::open_redis(url, false).await
    }

    /// Like [`redis`](Self::redis), whatever the server's settings.
    #[cfg(feature = "redis")]
    pub async fn redis_accepting_lost_keys(url: &str) -> Result<Self> {
        Self::open_redis(url, true).await
    }

    /// Boxed, so that the driver is compiled in this crate and not in the caller's.
    #[cfg(feature = "redis")]
    fn open_redis(url: &str, accept_lost_keys: bool) -> futures_util::future::BoxFuture<'_, Result<Self>> {
        Box::pin(async move {
            let background = Arc::new(Background::default());
            let keys = super::redis::RedisKeys::connect(url, accept_lost_keys, &background).await.map_err(
                |error| {
                    error.context(format_args!("cannot open the key store at {}", super::url::redacted(url)))
                },
            )?;
            Ok(Self::new(keys, background))
        })
    }

    /// The server's settings under which it could forget a key, a sentence for each.
    pub async fn hazards(&self) -> Result<Vec<String>> {
        self.keys.hazards().await
    }

    /// Redis's `run_id`, which tells whether two addresses lead to one server. It changes when the server restarts.
    /// `None` for a database, and for a server that does not show it.
    pub async fn process_id(&self) -> Result<Option<String>> {
        self.keys.process_id().await
    }

    /// Waits up to a minute for requests in flight, then stops the background tasks.
    pub async fn close(&self) {
        self.background.close().await;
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
