//! A config's names, held against those that the database remembers.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::Result;
use onceward::admin::{Admin, Names};

use super::StoredNames;
use super::subject::{self, Subject};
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
        admin: &Admin,
        counts: fn(&Subject) -> bool,
    ) -> Result<Self> {
        let stored = StoredNames::read(config, known)?;
        let (mut next, mut changes) = (known.clone(), Vec::new());
        for (subject, names) in
            subject::all(config, &stored).into_iter().filter(|(subject, _)| counts(subject))
        {
            let remembered = next.entry(subject.to_string()).or_default();
            let change = Change { subject, from: &*remembered - &names, to: &names - &*remembered };
            remembered.extend(names);
            if change.from.is_empty() || change.to.is_empty() {
                continue;
            }
            if change.matters(admin).await? {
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
    async fn matters(&self, admin: &Admin) -> Result<bool> {
        Ok(match &self.subject {
            Subject::Events(_) | Subject::Renamed(_) => true,
            Subject::EventIds(consumer) => admin.has_marks(consumer).await?,
            Subject::Provider(_) => admin
                .providers()
                .await?
                .iter()
                .any(|provider| provider.paused && self.from.contains(&provider.name)),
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
