//! The names that identity rests on, such as a consumer's name or a route's `caller`.
//!
//! Under a new one, what was done before would be done again. So the database remembers them, and a start
//! that changes one is refused until an operator accepts that.

mod accept;
mod keys;
mod review;
mod subject;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, bail};
use onceward::admin::{Admin, Names};
use onceward::{Database, KeyStore};

pub use self::accept::Acceptance;
use self::review::{Change, Review};
use self::subject::Subject;
use crate::config::Config;
use crate::usage;

/// How often a node reads the names afresh, when others that start with it keep changing them.
const MAX_TRIES: usize = 100;

/// Where to look for what rests on a name.
#[derive(Debug)]
pub struct Stores {
    pub database: Admin,
    /// With the gateway's key store, which may be Redis.
    with_keys: Admin,
    keys: KeyStore,
}

impl Stores {
    pub fn new(db: &Database, keys: KeyStore, dry_run: bool) -> Self {
        let with_keys = Admin::new(db).key_store(keys.clone());
        Self { database: Admin::new(db).dry_run(dry_run), with_keys, keys }
    }
}

/// For each consumer that was renamed, the name that its marks are stored under.
#[derive(Debug, Default)]
pub struct StoredNames(BTreeMap<String, String>);

impl StoredNames {
    fn read(config: &Config, names: &Names) -> Result<Self> {
        let first_name =
            |name: &String| names.get(&Subject::Renamed(name.clone()).to_string())?.first().cloned();
        let renamed = config.consumers.keys().filter_map(|name| Some((name.clone(), first_name(name)?)));
        let stored = Self(renamed.collect());
        let mut users = BTreeMap::new();
        for name in config.consumers.keys() {
            if let Some(other) = users.insert(stored.of(name), name) {
                return Err(usage(anyhow!(
                    "consumers.{other} and consumers.{name} would share the marks of {:?}, since that was \
                     renamed; give the new consumer a name that has never been used",
                    stored.of(name)
                )));
            }
        }
        Ok(stored)
    }

    pub fn of<'a>(&'a self, consumer: &'a str) -> &'a str {
        self.0.get(consumer).map_or(consumer, String::as_str)
    }
}

/// Remembers the config's names for a node that starts, unless one of them is a change.
pub async fn remember(config: &Config, stores: &Stores) -> Result<StoredNames> {
    remember_some(config, stores, |_| true).await
}

/// Like [`remember`], for a command that only handles events.
pub async fn remember_consumers(config: &Config, stores: &Stores) -> Result<StoredNames> {
    remember_some(config, stores, |subject| matches!(subject, Subject::Events(_) | Subject::EventIds(_)))
        .await
}

/// What `subject` was at first. If it is new, that is `first`, unless another node is quicker.
pub async fn remember_once(
    admin: &Admin,
    subject: &str,
    first: impl Future<Output = Result<BTreeSet<String>>>,
) -> Result<BTreeSet<String>> {
    if let Some(known) = admin.names().await?.remove(subject) {
        return Ok(known);
    }
    let first = first.await?;
    for _ in 0..MAX_TRIES {
        let known = admin.names().await?;
        let mut next = known.clone();
        let kept = next.entry(subject.to_owned()).or_insert_with(|| first.clone()).clone();
        if admin.remember_names(&known, &next).await? {
            return Ok(kept);
        }
    }
    bail!("other nodes keep changing the stored names")
}

async fn remember_some(
    config: &Config,
    stores: &Stores,
    counts: fn(&Subject) -> bool,
) -> Result<StoredNames> {
    for _ in 0..MAX_TRIES {
        let known = stores.database.names().await?;
        let Review { stored, next, changes } = Review::of(config, &known, stores, counts).await?;
        refuse(&changes)?;
        if next == known || stores.database.remember_names(&known, &next).await? {
            return Ok(stored);
        }
    }
    bail!("other nodes keep changing the stored names; try again")
}

fn refuse(changes: &[Change]) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    let lines: String =
        changes.iter().map(|change| format!("\n  {change}, so {}", change.subject.danger())).collect();
    Err(usage(anyhow!(
        "this config changes what the database knows things by:{lines}\nChange it back, or run `onceward names \
         accept --operator NAME --reason WHY` with this config. If another node is meant to go on with the old \
         names, add --beside."
    )))
}
