//! Request keys and locks in Redis or Valkey.
//!
//! Each change is one script. The cluster client re-sends commands, so each is safe to run twice.

mod hazards;
mod link;
mod names;
mod target;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::future::{BoxFuture, try_join_all};
use redis::Script;

use self::link::Link;
use self::names::Names;
use self::target::Target;
use super::background::Background;
use super::keys::{Keys, Selection};
use crate::error::{Error, Result};
use crate::model::digest::Digest;
use crate::model::request::{Change, Claim, Record, RequestId, RequestState};
use crate::model::time::{Time, millis};
use crate::model::token::Token;

macro_rules! script {
    ($($part:expr),+) => { LazyLock::new(|| Script::new(concat!(include_str!("clock.lua"), $($part),+))) };
}

static CLAIM: LazyLock<Script> = script!(include_str!("read.lua"), include_str!("claim.lua"));
static READ: LazyLock<Script> = script!(include_str!("read.lua"), "return read(KEYS[1])");
static CHANGE: LazyLock<Script> = script!(include_str!("change.lua"));
static LOCK: LazyLock<Script> = script!(include_str!("lock.lua"));

/// Longer than a command can linger in a network.
const WITHDRAWN_SECONDS: u32 = 60 * 60;
const SCAN_STEP: usize = 1000;

/// The server's time, and a record's fields.
type Stored = (i64, HashMap<String, Vec<u8>>);

pub(super) struct RedisKeys(Arc<Link>);

impl RedisKeys {
    pub async fn connect(url: &str, background: &Background) -> Result<Self> {
        // With two providers linked in and none chosen, rustls would panic.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let link = Arc::new(Link::new(Target::parse(url)?));
        link.command::<()>(&redis::cmd("PING"), None).await?;
        background.service(Arc::clone(&link).follow_sentinels());
        Ok(Self(link))
    }

    async fn set_lock(&self, name: Digest, token: Token, lease: i64) -> Result<Option<i64>> {
        self.0.script(LOCK.key(names::lock(name)).arg(token.0).arg(lease)).await
    }

    /// Adds the named records to `page`, which keeps only the first that `selection` wants.
    async fn collect(
        &self,
        names: Vec<String>,
        selection: &Selection,
        page: &mut BTreeMap<RequestId, Record>,
    ) -> Result<()> {
        for names in names.chunks(SCAN_STEP) {
            let reads = names.iter().map(async |name| self.0.script::<Stored>(&READ.key(name)).await);
            for stored in try_join_all(reads).await?.into_iter().filter(|(_, fields)| !fields.is_empty()) {
                let record = record(stored)?;
                let in_state =
                    record.state().is_some_and(|state| selection.state.is_none_or(|wanted| wanted == state));
                let recent = selection.since.is_none_or(|since| record.now.since(record.created_at) <= since);
                if in_state && recent && selection.after.as_ref().is_none_or(|after| record.id > *after) {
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
            let Claim { id, token, fingerprint, by_credential, harmless, summary, lease, timeout, ttl } =
                &*claim;
            let names = Names::of(&id.key);
            let mut script = CLAIM.key(names.record(id));
            script.key(names.open()).key(names.twin(id, *fingerprint)).key(names.withdrawn(*token));
            script.arg((token.0, by_credential, harmless, millis(*lease), millis(*timeout), millis(*ttl)));
            script.arg((&id.key, &id.scope, &id.caller.0[..], &fingerprint.0[..], summary));
            self.0.script::<Option<Stored>>(&script).await?.map(record).transpose()
        })
    }

    fn withdraw(&self, claim: Arc<Claim>) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let mut bar = redis::cmd("SETEX");
            bar.arg(Names::of(&claim.id.key).withdrawn(claim.token)).arg(WITHDRAWN_SECONDS).arg(1);
            self.0.command::<()>(&bar, None).await?;
            self.change(claim.id.clone(), claim.token, Change::Release).await.map(drop)
        })
    }

    fn change(&self, id: RequestId, token: Token, change: Change) -> BoxFuture<'_, Result<bool>> {
        Box::pin(async move {
            let names = Names::of(&id.key);
            let mut script = CHANGE.key(names.record(&id));
            script.key(names.open());
            match change {
                Change::Renew { lease } => script.arg(("renew", token.0, millis(lease))),
                Change::Start { harmless, lease, timeout } => {
                    script.arg(("start", token.0, millis(lease), millis(timeout), harmless))
                }
                Change::Complete { answer } => script.arg(("complete", token.0, &answer[..])),
                Change::Release => script.arg(("release", token.0)),
                Change::Abandon => script.arg(("abandon", token.0)),
                Change::Evict { deadline } => script.arg(("evict", token.0, deadline.0)),
                Change::Settle { answer, token: new } => script.arg(("settle", token.0, &answer[..], new.0)),
            };
            self.0.script(&script).await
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
                    let open = self.0.command(redis::cmd("SMEMBERS").arg(names::open(shard)), None).await?;
                    self.collect(open, selection, &mut page).await?;
                }
                return Ok(page.into_values().collect());
            }
            let pattern =
                selection.key.as_ref().map_or(names::ALL_RECORDS.to_owned(), |key| Names::of(key).records());
            for master in self.0.masters().await? {
                let mut cursor = Some(0u64);
                while let Some(from) = cursor {
                    let mut scan = redis::cmd("SCAN");
                    scan.arg((from, "MATCH", &pattern, "COUNT", SCAN_STEP));
                    let (next, names) = self.0.command(&scan, Some(master)).await?;
                    self.collect(names, selection, &mut page).await?;
                    cursor = Some(next).filter(|next| *next != 0);
                }
            }
            Ok(page.into_values().collect())
        })
    }

    fn ping(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async { self.0.command(&redis::cmd("PING"), None).await })
    }

    fn hazards(&self) -> BoxFuture<'_, Result<Vec<String>>> {
        Box::pin(hazards::of_every_master(&self.0))
    }
}

fn record(stored: Stored) -> Result<Record> {
    read(stored).ok_or_else(|| Error::store("a key's record in Redis is damaged"))
}

fn read((now, mut fields): Stored) -> Option<Record> {
    let answer = fields.remove("answer").map(Into::into);
    let text = |name: &str| String::from_utf8(fields.get(name)?.clone()).ok();
    let number = |name: &str| text(name)?.parse::<i64>().ok();
    let digest = |name: &str| fields.get(name)?.as_slice().try_into().ok().map(Digest);
    Some(Record {
        id: RequestId { key: text("key")?, scope: text("scope")?, caller: digest("caller")? },
        token: Token(number("token")?),
        fingerprint: digest("fingerprint")?,
        harmless: number("harmless")? == 1,
        summary: text("summary")?,
        created_at: Time(number("created_at")?),
        lease_until: Time(number("lease_until")?),
        deadline: Time(number("deadline")?),
        answer,
        expires_at: number("expires_at").map(Time),
        now: Time(now),
    })
}
