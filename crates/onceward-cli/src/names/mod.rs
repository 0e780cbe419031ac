//! The names that identity rests on, such as a consumer's name or a route's `caller`.
//!
//! Under a new one, what was done before would be done again. So the database remembers them, and a start
//! that changes one is refused until an operator accepts that.

mod review;
mod subject;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, bail, ensure};
use onceward::admin::{Admin, Names, Operator};

use self::review::{Change, Review};
use self::subject::Subject;
use crate::config::Config;
use crate::usage;

/// How often a node reads the names afresh, when others that start with it keep changing them.
const MAX_TRIES: usize = 100;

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
pub async fn remember(config: &Config, admin: &Admin) -> Result<StoredNames> {
    remember_some(config, admin, |_| true).await
}

/// Like [`remember`], for a command that only handles events.
pub async fn remember_consumers(config: &Config, admin: &Admin) -> Result<StoredNames> {
    remember_some(config, admin, |subject| matches!(subject, Subject::Events(_) | Subject::EventIds(_))).await
}

async fn remember_some(config: &Config, admin: &Admin, counts: fn(&Subject) -> bool) -> Result<StoredNames> {
    for _ in 0..MAX_TRIES {
        let known = admin.names().await?;
        let Review { stored, next, changes } = Review::of(config, &known, admin, counts).await?;
        refuse(&changes)?;
        if next == known || admin.remember_names(&known, &next).await? {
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

/// An operator's word that the config's names are right.
#[derive(Debug)]
pub struct Acceptance {
    known: Names,
    next: Names,
    /// What is accepted, a sentence each. Empty if the config changes nothing.
    pub told: Vec<String>,
    /// The new names of paused providers.
    pub to_pause: BTreeSet<String>,
}

impl Acceptance {
    /// With `beside`, the old names stay too, as those of other consumers, gateways or providers.
    pub async fn prepare(config: &Config, admin: &Admin, beside: bool) -> Result<Self> {
        let known = admin.names().await?;
        let (mut renamed, mut told) = (known.clone(), Vec::new());
        if !beside {
            let Review { changes, .. } = Review::of(config, &known, admin, |_| true).await?;
            for (old, new) in renames(&changes) {
                let is_used = known.contains_key(&Subject::EventIds(new.clone()).to_string());
                if !is_used && !config.consumers.contains_key(old) && !admin.has_marks(new).await? {
                    renamed.insert(Subject::Renamed(new.clone()).to_string(), [old.clone()].into());
                    told.push(format!(
                        "consumers.{new} goes on with the marks and effects of {old}, under that name"
                    ));
                }
            }
        }
        let Review { mut next, changes, .. } = Review::of(config, &renamed, admin, |_| true).await?;
        let mut to_pause = BTreeSet::new();
        for change in changes {
            if beside {
                told.push(format!("{change}, and both stay"));
                continue;
            }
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

/// Each consumer whose events all go to one other, which takes those of no third: its name, and that one's.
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
