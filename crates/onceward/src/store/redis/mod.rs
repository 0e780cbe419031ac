//! Request keys and locks in Redis or Valkey.
//!
//! The client may send a command again, so each write is safe to run twice.

mod batch;
mod connection;
mod hazards;
mod names;
mod record;
mod scan;
mod target;

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::future::{BoxFuture, try_join_all};
use redis::{Cmd, Script};

use self::batch::{Batched, Batcher};
use self::connection::{ManagedConnection, call_of};
use self::hazards::Hazards;
use self::names::Names;
use self::scan::Scan;
use self::target::Target;
use super::background::Background;
use super::group_commit::GroupCommit;
use super::keys::contract::{KeyReply, KeyWrite, Keys, Selection};
use crate::error::{Error, Result};
use crate::model::digest::Digest;
use crate::model::request::{Change, Claim, Record, RequestId, RequestState};
use crate::model::time::{Time, millis};
use crate::model::token::Token;

static READ: LazyLock<Script> = LazyLock::new(|| {
    Script::new(concat!(include_str!("clock.lua"), "return { now, redis.call('GET', KEYS[1]) }"))
});
static READ_START: LazyLock<Script> =
    LazyLock::new(|| Script::new(concat!(include_str!("clock.lua"), include_str!("read_start.lua"))));
static LOCK: LazyLock<Script> =
    LazyLock::new(|| Script::new(concat!(include_str!("clock.lua"), include_str!("lock.lua"))));

/// Longer than a command can linger in a network.
const WITHDRAWN_SECONDS: u32 = 60 * 60;
const STARTS_AT_A_TIME: usize = 1000;
/// Few, since an answer may have several MiB.
const WHOLE_RECORDS_AT_A_TIME: usize = 32;

pub(super) struct RedisKeys {
    connection: Arc<ManagedConnection>,
    /// `None` in a cluster, where a script may touch one slot, and a slow node must not hold up the others.
    group: Option<GroupCommit<Batcher>>,
}

impl RedisKeys {
    pub async fn connect(url: &str, accept_lost_keys: bool, background: &Background) -> Result<Self> {
        // With two crypto providers linked in and none chosen, rustls would panic.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let target = Target::parse(url)?;
        let is_cluster = matches!(target, Target::Cluster(_));
        let connection = Arc::new(ManagedConnection::new(target));
        connection.command::<()>(&redis::cmd("PING"), None).await?;
        if !accept_lost_keys {
            Hazards::of_every_master(&connection).await?.require_safe_settings()?;
        }
        background.service(Arc::clone(&connection).follow_sentinels());
        let group =
            (!is_cluster).then(|| GroupCommit::start(Batcher(Arc::clone(&connection)), false, background));
        Ok(Self { connection, group })
    }

    async fn write(&self, write: KeyWrite) -> Result<KeyReply> {
        let Some(group) = &self.group else {
            return Box::pin(batch::run_alone(&self.connection, &write)).await;
        };
        match group.submit(write).await? {
            Batched::Replied(reply) => reply,
            // Unless Redis says otherwise, the batch may have got as far as this write.
            Batched::Returned(write) => Box::pin(batch::run_alone(&self.connection, &write))
                .await
                .map_err(|error| if error.may_still_run() { error.perhaps_written() } else { error }),
        }
    }

    async fn set_lock(&self, name: Digest, token: Token, lease: i64) -> Result<Option<i64>> {
        let mut call = call_of(&LOCK, 1, Cmd::new());
        self.connection.script(&LOCK, call.arg((names::lock(name), token.0, lease))).await
    }

    async fn read_named(&self, script: &Script, name: &[u8]) -> Result<Option<Record>> {
        let mut call = call_of(script, 1, Cmd::new());
        let (now, stored): (i64, Option<Vec<u8>>) = self.connection.script(script, call.arg(name)).await?;
        stored.map(|stored| record::decode(stored.into(), Time(now))).transpose()
    }

    /// Adds the named records to `page`, which keeps only the first `limit` records that match `selection`.
    async fn collect(
        &self,
        names: Vec<String>,
        selection: &Selection,
        page: &mut BTreeMap<RequestId, Record>,
    ) -> Result<()> {
        for names in names.chunks(STARTS_AT_A_TIME) {
            let reads =
                Vec::from_iter(names.iter().map(|name| self.read_named(&READ_START, name.as_bytes())));
            for record in try_join_all(reads).await?.into_iter().flatten() {
                let has_key = selection.key.as_ref().is_none_or(|key| *key == record.id.key);
                let in_state =
                    record.state().is_some_and(|state| selection.state.is_none_or(|wanted| wanted == state));
                let recent = selection.since.is_none_or(|since| record.now.since(record.created_at) <= since);
                let is_next = selection.after.as_ref().is_none_or(|after| record.id > *after);
                if has_key && in_state && recent && is_next {
                    page.insert(record.id.clone(), record);
                }
                if page.len() > selection.limit {
                    page.pop_last();
                }
            }
        }
        Ok(())
    }
}

impl Keys for RedisKeys {
    fn claim(&self, claim: Arc<Claim>) -> BoxFuture<'_, Result<Option<Record>>> {
        Box::pin(async move {
            match self.write(KeyWrite::Claim(claim)).await? {
                KeyReply::Rival(record) => Ok(Some(*record)),
                KeyReply::Done => Ok(None),
                KeyReply::Missed => Err(Error::unavailable("the claim was withdrawn")),
            }
        })
    }

    fn read<'a>(&'a self, id: &'a RequestId) -> BoxFuture<'a, Result<Option<Record>>> {
        Box::pin(async move { self.read_named(&READ, &Names::of(&id.key).record(id)).await })
    }

    fn withdraw(&self, claim: Arc<Claim>) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let mut bar = redis::cmd("SETEX");
            bar.arg(Names::of(&claim.id.key).withdrawn(claim.token).deref()).arg(WITHDRAWN_SECONDS).arg(1);
            self.connection.command::<()>(&bar, None).await?;
            self.change(claim.id.clone(), claim.token, Change::Release).await.map(drop)
        })
    }

    fn change(&self, id: RequestId, token: Token, change: Change) -> BoxFuture<'_, Result<bool>> {
        Box::pin(async move {
            Ok(matches!(self.write(KeyWrite::Change(id, token, change)).await?, KeyReply::Done))
        })
    }

    fn lock(&self, name: Digest, token: Token, lease: Duration) -> BoxFuture<'_, Result<Option<i64>>> {
        Box::pin(self.set_lock(name, token, millis(lease).max(1)))
    }

    fn unlock(&self, name: Digest, token: Token) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move { self.set_lock(name, token, 0).await.map(drop) })
    }

    /// Open records have an index. Any other list scans every key on the server.
    fn list<'a>(&'a self, selection: &'a Selection) -> BoxFuture<'a, Result<Vec<Record>>> {
        Box::pin(async move {
            let mut page = BTreeMap::new();
            if let (None, Some(RequestState::Processing | RequestState::Unknown)) =
                (&selection.key, selection.state)
            {
                for shard in 0..=u8::MAX {
                    let open =
                        self.connection.command(redis::cmd("SMEMBERS").arg(names::open(shard)), None).await?;
                    self.collect(open, selection, &mut page).await?;
                }
                return Ok(page.into_values().collect());
            }
            let pattern =
                selection.key.as_ref().map_or(names::ALL_RECORDS.into(), |key| Names::of(key).records());
            let mut scan = Scan::new(&self.connection, &pattern).await?;
            while let Some(names) = scan.next().await? {
                self.collect(names, selection, &mut page).await?;
            }
            Ok(page.into_values().collect())
        })
    }

    fn scan<'a>(&'a self, visit: &'a mut (dyn FnMut(Record) + Send)) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let mut scan = Scan::new(&self.connection, names::ALL_RECORDS.as_bytes()).await?;
            while let Some(names) = scan.next().await? {
                for names in names.chunks(WHOLE_RECORDS_AT_A_TIME) {
                    let reads =
                        Vec::from_iter(names.iter().map(|name| self.read_named(&READ, name.as_bytes())));
                    try_join_all(reads).await?.into_iter().flatten().for_each(&mut *visit);
                }
            }
            Ok(())
        })
    }

    fn ping(&self) -> BoxFuture<'_, Result<()>> {
        // A write that changes nothing. It fails on a replica, and on a server that is full or cannot save.
        Box::pin(async {
            self.connection.command(redis::cmd("SET").arg((names::NEVER_SET, "", "XX")), None).await
        })
    }

    fn process_id(&self) -> BoxFuture<'_, Result<Option<String>>> {
        Box::pin(async {
            let mut ids = Vec::new();
            for master in self.connection.masters().await? {
                let info: String = hazards::if_allowed(&self.connection, &redis::cmd("INFO"), master).await?;
                ids.extend(hazards::field(&info, "run_id").map(str::to_owned));
            }
            Ok(ids.into_iter().min())
        })
    }

    fn hazards(&self) -> BoxFuture<'_, Result<Vec<String>>> {
        Box::pin(async { Ok(Hazards::of_every_master(&self.connection).await?.all()) })
    }
}
