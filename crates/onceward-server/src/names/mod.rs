//! The settings that stored records are looked up by, such as a consumer's name or a route's `caller`. Each is called a
//! name.
//!
//! Under a new name, finished work would be done again. So the database remembers the names, and a node whose config
//! changes one does not start until an operator accepts the change.

mod accept;
mod keys;
mod review;
mod stores;
mod subject;

use std::collections::BTreeSet;

use anyhow::{Result, anyhow, bail};
use onceward::admin::Admin;

pub use self::accept::Acceptance;
pub use self::review::first_name;
use self::review::{Change, Review};
pub use self::stores::Stores;
use self::subject::Subject;
use crate::config::Config;
use crate::consumers::StoredNames;
use crate::usage::usage;

/// How many times a node rereads the names, when other nodes that are starting keep changing them.
const MAX_TRIES: usize = 100;

/// Stores the config's names as a node starts. Fails if the config changes a stored name.
pub async fn remember(config: &Config, stores: &Stores) -> Result<StoredNames> {
    remember_some(config, stores, |_| true).await
}

/// Like [`remember`], for a command that only handles events.
pub async fn remember_consumers(config: &Config, stores: &Stores) -> Result<StoredNames> {
    remember_some(config, stores, |subject| matches!(subject, Subject::Events(_) | Subject::EventIds(_)))
        .await
}

/// The stored names of `subject`. If it has none, stores `first`, unless another node stores its own sooner.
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
        forbid_changes(&changes)?;
        if next == known || stores.database.remember_names(&known, &next).await? {
            return Ok(stored);
        }
    }
    bail!("other nodes keep changing the stored names; try again")
}

fn forbid_changes(changes: &[Change]) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    let lines: String =
        changes.iter().map(|change| format!("\n  {change}, so {}", change.subject.danger())).collect();
    Err(usage(anyhow!(
        "this config changes names that stored records are looked up by:{lines}\nChange it back, or run \
         `onceward names accept --operator NAME --reason WHY` with this config. If another node is meant to \
         keep using the old names, add --beside."
    )))
}
