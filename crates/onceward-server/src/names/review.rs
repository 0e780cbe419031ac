//! Comparing a config's names with those that the database remembers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::{Result, anyhow};
use onceward::admin::{Names, RequestRecord};

use super::keys::Keys;
use super::stores::Stores;
use super::subject::{self, IN_DATABASE, Subject};
use crate::config::Config;
use crate::consumers::StoredNames;
use crate::gateway::Table;
use crate::usage::usage;

pub(super) struct Review {
    pub stored: StoredNames,
    /// The remembered names, with the config's added.
    pub next: Names,
    /// The changes that could make something happen twice.
    pub changes: Vec<Change>,
}

/// A subject has lost one name and gained another. Nodes may have different configs, so a loss or a gain alone is not a
/// change.
#[derive(Debug)]
pub(super) struct Change {
    pub subject: Subject,
    pub from: BTreeSet<String>,
    pub to: BTreeSet<String>,
    /// For routes, a request that the change would affect.
    example: Option<String>,
}

impl Review {
    pub async fn of(
        config: &Config,
        known: &Names,
        stores: &Stores,
        counts: fn(&Subject) -> bool,
    ) -> Result<Self> {
        let stored = stored_names(config, known)?;
        let (mut next, mut changes) = (known.clone(), Vec::new());
        for (subject, given) in subject::all(config, &stored, stores.keys.process_id().await?)? {
            if !counts(&subject) {
                continue;
            }
            let mut before = match known.get(&subject.to_string()) {
                Some(names) => names.clone(),
                None => inherited(&subject, &given, config, known, stores).await?,
            };
            // A Redis is the same store if its URL or its process id is known. Its other URLs stay stored.
            let is_known_store = matches!(subject, Subject::KeyStore(_)) && !before.is_disjoint(&given.names);
            before.retain(|name| !(is_known_store && name.starts_with(subject::REDIS_PROCESS)));
            next.insert(subject.to_string(), &before | &given.names);
            let (from, to) = (&before - &given.names, &given.names - &before);
            let mut change = Change { subject, from, to, example: None };
            if is_known_store || change.from.is_empty() || change.to.is_empty() {
                continue;
            }
            if change.affects_records(stores).await? {
                changes.push(change);
            } else {
                change.apply(&mut next);
            }
        }
        Ok(Self { stored, next, changes })
    }
}

/// The earlier names of a subject that has no stored names yet.
async fn inherited(
    subject: &Subject,
    given: &subject::Given,
    config: &Config,
    known: &Names,
    stores: &Stores,
) -> Result<BTreeSet<String>> {
    let formerly = given.formerly.as_ref().and_then(|former| known.get(&former.to_string()));
    let mut names = formerly.cloned().unwrap_or_default();
    match subject {
        Subject::Events(_) => names.retain(|name| !config.consumers.contains_key(name)),
        // Version 1 remembered no routes, but a key in doubt shows whether it had the defaults.
        Subject::Routes(_) if !known.keys().any(|subject| subject.starts_with(subject::ROUTES)) => {
            let keys = Keys::open(&stores.database, RequestRecord::has_default_identity).await?;
            let defaults = serde_json::to_string(&Table::default())?;
            for table in &given.names {
                names.extend(keys.moved(&defaults, table)?.map(|_| defaults.clone()));
            }
        }
        _ => {}
    }
    Ok(names)
}

impl Change {
    /// False if no stored record depends on the old names.
    async fn affects_records(&mut self, Stores { database, with_keys, .. }: &Stores) -> Result<bool> {
        Ok(match &self.subject {
            Subject::Events(_) | Subject::Renamed(_) => true,
            Subject::EventIds(consumer) => database.has_marks(consumer).await?,
            Subject::Provider(_) => database
                .providers()
                .await?
                .iter()
                .any(|provider| provider.paused && self.from.contains(&provider.name)),
            Subject::Routes(_) => {
                let keys = Keys::some(with_keys).await?;
                // If several route tables were accepted with `--beside`, the new table may replace any one of them.
                for old in self.from.clone() {
                    self.example = self.moved(&keys, &old)?;
                    if self.example.is_none() {
                        self.from = [old].into();
                        break;
                    }
                }
                self.example.is_some()
            }
            // A Redis that the config no longer names cannot be asked.
            Subject::KeyStore(_) => {
                !self.from.contains(IN_DATABASE) || !Keys::some(database).await?.is_empty()
            }
        })
    }

    /// Whether running or unknown keys would be left where no retry finds them.
    pub async fn strands_open_keys(&self, stores: &Stores) -> Result<bool> {
        Ok(match &self.subject {
            Subject::Routes(_) => {
                let keys = Keys::open(&stores.with_keys, |_| true).await?;
                let moved = self.from.iter().map(|old| self.moved(&keys, old));
                moved.collect::<Result<Vec<_>>>()?.iter().any(Option::is_some)
            }
            Subject::KeyStore(_) => {
                self.from.contains(IN_DATABASE) && !Keys::open(&stores.database, |_| true).await?.is_empty()
            }
            _ => false,
        })
    }

    fn moved(&self, keys: &Keys, old_table: &str) -> Result<Option<String>> {
        self.to.first().map_or(Ok(None), |table| keys.moved(old_table, table))
    }

    pub fn apply(&self, names: &mut Names) {
        names.entry(self.subject.to_string()).or_default().retain(|name| !self.from.contains(name));
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(example) = &self.example {
            return write!(f, "in {}, {example}", self.subject);
        }
        let listed = |names: &BTreeSet<String>| {
            Vec::from_iter(names.iter().map(|name| format!("`{name}`"))).join(" and ")
        };
        write!(f, "{} was {} and is now {}", self.subject, listed(&self.from), listed(&self.to))
    }
}

/// The name that a renamed consumer's records are stored under.
pub fn first_name<'a>(names: &'a Names, consumer: &str) -> Option<&'a str> {
    names.get(&Subject::Renamed(consumer.to_owned()).to_string())?.first().map(String::as_str)
}

fn stored_names(config: &Config, names: &Names) -> Result<StoredNames> {
    let stored = StoredNames(
        config
            .consumers
            .keys()
            .filter_map(|name| Some((name.clone(), first_name(names, name)?.to_owned())))
            .collect(),
    );
    let mut users = BTreeMap::new();
    for name in config.consumers.keys() {
        if let Some(other) = users.insert(stored.of(name), name) {
            return Err(usage(anyhow!(
                "consumers.{other} and consumers.{name} would share the marks of {:?}, since that consumer \
                 was renamed; give the new consumer a name that has never been used",
                stored.of(name)
            )));
        }
    }
    Ok(stored)
}
