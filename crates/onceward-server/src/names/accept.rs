//! Accepting the name changes that stop a node from starting.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use onceward::admin::{Admin, Names, Operator};

use super::review::{Change, Review};
use super::stores::Stores;
use super::subject::Subject;
use crate::config::Config;

/// An operator's confirmation that the config's names are right.
#[derive(Debug)]
pub struct Acceptance {
    known: Names,
    next: Names,
    /// A sentence for each accepted change. Empty if the config changes nothing.
    pub told: Vec<String>,
    /// The new names of paused providers.
    pub to_pause: BTreeSet<String>,
}

impl Acceptance {
    /// With `beside`, the old names stay too, as those of other consumers, gateways or providers.
    pub async fn prepare(config: &Config, stores: &Stores, beside: bool) -> Result<Self> {
        let admin = &stores.database;
        let known = admin.names().await?;
        let (mut renamed, mut told) = (known.clone(), Vec::new());
        if !beside {
            let Review { changes, .. } = Review::of(config, &known, stores, |_| true).await?;
            for (old, new) in renames(&changes) {
                let is_used = known.contains_key(&Subject::EventIds(new.clone()).to_string());
                if !is_used && !config.consumers.contains_key(old) && !admin.has_marks(new).await? {
                    renamed.insert(Subject::Renamed(new.clone()).to_string(), [old.clone()].into());
                    told.push(format!(
                        "consumers.{new} takes over the marks and effects of {old}, which stay stored as {old}"
                    ));
                }
            }
        }
        let Review { mut next, changes, .. } = Review::of(config, &renamed, stores, |_| true).await?;
        let mut to_pause = BTreeSet::new();
        for change in changes {
            if beside {
                told.push(format!("{change}, and both stay; between the two, {}", change.subject.danger()));
                continue;
            }
            ensure!(
                !change.strands_open_keys(stores).await?,
                "{change}, and some of those requests are running or unknown; let them end, and settle \
                 them first with `onceward requests resolve`"
            );
            change.apply(&mut next);
            if matches!(change.subject, Subject::Provider(_)) {
                told.push(format!("{change}, and stays paused"));
                to_pause.extend(change.to);
            } else {
                told.push(format!("{change}, so {}", change.subject.danger()));
            }
        }
        Ok(Self { known, next, told, to_pause })
    }

    pub async fn commit(&self, admin: &Admin, by: &Operator) -> Result<()> {
        let is_current = admin.accept_names(&self.known, &self.next, &self.told.join("; "), by).await?;
        ensure!(is_current, "a node has changed the stored names meanwhile; run this again");
        Ok(())
    }
}

/// The one-to-one renames, as (old name, new name): all of the old consumer's events go to the new consumer, which
/// takes over from no other.
fn renames(changes: &[Change]) -> Vec<(&String, &String)> {
    let moves = changes.iter().filter(|change| matches!(change.subject, Subject::Events(_)));
    let pairs = moves
        .flat_map(|change| change.from.iter().flat_map(|old| change.to.iter().map(move |new| (old, new))));
    let pairs = BTreeSet::from_iter(pairs);
    let is_alone = |(old, new): &&(&String, &String)| {
        pairs.iter().filter(|pair| pair.0 == *old || pair.1 == *new).count() == 1
    };
    pairs.iter().filter(is_alone).copied().collect()
}
