//! A config's names, held against those that the database remembers.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::Result;
use onceward::admin::{Names, RequestState};
use tokio::sync::OnceCell;

use super::route::Keys;
use super::subject::{self, IN_DATABASE, Subject};
use super::{StoredNames, Stores};
use crate::config::Config;

pub(super) struct Review {
    pub stored: StoredNames,
    /// The remembered names, with the config's added.
    pub next: Names,
    /// Those that could make something happen twice.
    pub changes: Vec<Change>,
}

/// A subject has lost a name and gained another. Nodes may have different configs, so either alone is no change.
#[derive(Debug)]
pub(super) struct Change {
    pub subject: Subject,
    pub from: BTreeSet<String>,
    pub to: BTreeSet<String>,
}

impl Review {
    pub async fn of(
        config: &Config,
        known: &Names,
        stores: &Stores,
        counts: fn(&Subject) -> bool,
    ) -> Result<Self> {
        let stored = StoredNames::read(config, known)?;
        let (mut next, mut found) = (known.clone(), Vec::new());
        for (subject, names) in subject::all(config, &stored, known)? {
            if !counts(&subject) {
                continue;
            }
            let remembered = next.entry(subject.to_string()).or_insert_with(|| match &subject {
                Subject::Route(route) => route.inherited(known),
                _ => BTreeSet::new(),
            });
            let change = Change { subject, from: &*remembered - &names, to: &names - &*remembered };
            remembered.extend(names);
            if !change.from.is_empty() && !change.to.is_empty() {
                found.push(change);
            }
        }
        let (mut changes, keys) = (Vec::new(), OnceCell::new());
        for change in found {
            if change.matters(stores, &keys, &next).await? {
                changes.push(change);
            } else {
                change.apply(&mut next);
            }
        }
        Ok(Self { stored, next, changes })
    }
}

impl Change {
    /// False if nothing that is stored rests on the old names.
    async fn matters(&self, stores: &Stores, keys: &OnceCell<Keys>, known: &Names) -> Result<bool> {
        let Stores { database, with_keys } = stores;
        Ok(match &self.subject {
            Subject::Events(_) | Subject::Renamed(_) => true,
            Subject::EventIds(consumer) => database.has_marks(consumer).await?,
            Subject::Provider(_) => database
                .providers()
                .await?
                .iter()
                .any(|provider| provider.paused && self.from.contains(&provider.name)),
            Subject::Route(route) => {
                route.has_any(keys.get_or_try_init(|| Keys::read(with_keys, None)).await?, known)
            }
            // A Redis that the config no longer names cannot be asked.
            Subject::KeyStore(_) => {
                !self.from.contains(IN_DATABASE) || !Keys::read(database, None).await?.is_empty()
            }
        })
    }

    /// Whether unknown keys would be left where no retry finds them.
    pub async fn strands_doubt(&self, stores: &Stores, known: &Names) -> Result<bool> {
        let unknown = |admin| Keys::read(admin, Some(RequestState::Unknown));
        Ok(match &self.subject {
            Subject::Route(route) => route.has_any(&unknown(&stores.with_keys).await?, known),
            Subject::KeyStore(_) => {
                self.from.contains(IN_DATABASE) && !unknown(&stores.database).await?.is_empty()
            }
            _ => false,
        })
    }

    pub fn apply(&self, names: &mut Names) {
        names.entry(self.subject.to_string()).or_default().retain(|name| !self.from.contains(name));
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed = |names: &BTreeSet<String>| {
            Vec::from_iter(names.iter().map(|name| format!("`{name}`"))).join(" and ")
        };
        write!(f, "{} was {} and is now {}", self.subject, listed(&self.from), listed(&self.to))
    }
}
